local kernels = require "spec.support.kernels"
local support = require "spec.support"

support.on_each_backend("commands on one object", function(gpu)
  local churn = gpu:program(kernels.churn):kernel()

  local function churned(seed)
    local state = gpu:buffer("uint", 4096)
    state:fill(seed)
    churn:run(state, { state, 5000 })
    return state:get(4095)
  end

  it("are ordered across queues: a read after a write, and a write after a read", function()
    local other, state, copy = gpu:queue(), gpu:buffer("uint", 4096), gpu:buffer("uint", 4096)
    local busy, expected = gpu:buffer("uint", 4096), churned(0)
    churn:run(state, { state, 5000 }, { queue = other })
    assert.equal(expected, state:get(4095))
    churn:run(busy, { busy, 5000 }, { queue = other })
    copy:copy(state, { queue = other })
    state:slice(2048):fill(1)
    assert.same({ expected, 1 }, { copy:get(4095), state:get(4095, { queue = other }) })
  end)

  it("act as if on one queue, over random commands on five", function()
    local random, queues, buffers, model = support.random(5), { gpu.main_queue }, {}, {}
    local busy = support.list(5, function(i)
      queues[i + 1] = queues[i + 1] or gpu:queue()
      buffers[i + 1], model[i + 1] = gpu:buffer("int", 100), 0
      return gpu:buffer("uint", 64)
    end)
    for step = 1, 600 do
      local on, a, b, action = random(1, 5), random(1, 5), random(1, 5), random(1, 8)
      local options = { queue = queues[on] }
      if action == 1 then
        churn:run(64, { busy[on], 10000 }, options)
      elseif action == 2 then
        buffers[a]:fill(step, options)
        model[a] = step
      elseif action == 3 then
        buffers[a]:write({ step }, { offset = 99, queue = queues[on] })
        model[a] = step
      elseif action == 4 then
        buffers[a]:release()
        buffers[a], model[a] = gpu:buffer("int", 100), 0
      elseif action == 5 then
        assert.equal(model[a], buffers[a]:get(99, options), "step " .. step)
      else
        buffers[a]:copy(buffers[b], options)
        model[a] = model[b]
      end
    end
  end)
end)
