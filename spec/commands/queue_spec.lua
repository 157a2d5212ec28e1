local cs = require "computeshader"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local raises = support.raises

support.on_each_backend("queues and events", function(gpu)
  local churn = gpu:program(kernels.churn):kernel()

  local function churned(turns)
    local state = gpu:buffer("uint", 4096)
    churn:run(state, { state, turns })
    return state:get(4095)
  end

  it("order one queue after another", function()
    local first, second = gpu:queue(), gpu:queue()
    local state, copy = gpu:buffer("uint", 4096), gpu:buffer("uint", 4096)
    churn:run(state, { state, 20000 }, { queue = first })
    first:flush()
    local done = first:sync_event()
    copy:copy(state, { queue = second, after = { done } })
    assert.equal(churned(20000), copy:get(4095, { queue = second }))
    assert.same({ true, true, "SyncEvent(complete)" }, { done:ready(), done:wait(0), tostring(done) })
  end)

  it("are all waited for by the device", function()
    local other, state = gpu:queue(), gpu:buffer("uint", 4096)
    churn:run(state, { state, 20000 }, { queue = other })
    gpu:finish()
    assert.equal(churned(20000), state:get(4095))
  end)

  it("finish what a released queue still holds", function()
    local other, state = gpu:queue(), gpu:buffer("uint", 4096)
    churn:run(state, { state, 20000 }, { queue = other })
    other:release()
    assert.equal(churned(20000), state:get(4095))
  end)

  it("give a profile as the last result of any command", function()
    local buffer, image, profile = gpu:buffer("uint", 4), gpu:image("r32ui", { 2, 2 }), { profile = true }
    for _, results in ipairs({
      { churn:run(4, { buffer, 1 }, profile) },
      { churn:run(0, { buffer, 1 }, profile) },
      { buffer:fill(1, profile) },
      { buffer:write({ 1 }, profile) },
      { buffer:copy(image, profile) },
      { image:clear(1, profile) },
      { select(2, buffer:read(profile)) },
      { select(2, buffer:totable(profile)) },
      { select(2, buffer:get(0, profile)) },
      { select(2, image:get(0, 0, profile)) },
      { select(2, buffer:read_async(profile)) },
    }) do
      assert.equal(1, #results)
      assert.is_true(results[1]:time_elapsed() >= 0)
      assert.matches("^ProfileEvent%(%d+ ns%)$", tostring(results[1]))
    end
    assert.equal(0, select("#", buffer:fill(1)))
  end)

  it("give a time that the host's own encloses", function()
    local state, profile = gpu:buffer("uint", 4096), nil
    local seconds = gpu:time(function()
      profile = churn:run(state, { state, 20000 }, { profile = true })
    end)
    -- No core runs 20,000 dependent multiplications in 10 microseconds.
    assert.is_true(profile:time_elapsed() > 10000)
    assert.is_true(profile:time_elapsed() <= seconds * 1e9)
  end)

  it("refuse what is not theirs", function()
    local buffer, other = gpu:buffer("int", 1), cs.open(gpu.backend)
    for _, options in ipairs({
      { queue = other.main_queue },
      { queue = gpu },
      { after = { other.main_queue:sync_event() } },
      { after = gpu.main_queue:sync_event() },
      { after = { 1 } },
      { profile = 1 },
    }) do
      raises("argument", {}, function()
        buffer:fill(1, options)
      end)
    end
    other:release()
    raises("argument", "time-out", function()
      gpu.main_queue:sync_event():wait(-1)
    end)
    assert.equal(0, buffer:get(0))
  end)

  it("give a long loop's right result, or say that the driver cut it short", function()
    if gpu.features.loop_limit then
      raises("kernel", "cut a loop short", function()
        churned(200000)
      end)
      assert.equal(1, churned(1))
    else
      local state = gpu:buffer("uint", 4096)
      for _ = 1, 4 do
        churn:run(state, { state, 50000 })
      end
      assert.equal(state:get(0), churned(200000))
    end
  end)
end)
