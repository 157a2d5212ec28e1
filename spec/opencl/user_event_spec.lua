local kernels = require "spec.support.kernels"
local support = require "spec.support"

local raises = support.raises
local FOR_EVER, NEVER_RAN = "wait for ever behind a user event", "never ran"

support.on_backend("cl", "a user event", function(gpu)
  local saxpy = gpu:program(kernels.saxpy):kernel()

  it("holds back every kind of command, in order, until it is complete", function()
    local gate, other = gpu:user_event(), gpu:queue()
    local y, x, copy = gpu:buffer("float", 3), gpu:buffer("float", 3), gpu:image("r32f", { 3, 1 })
    y:fill(1, { after = { gate } })
    x:write({ 1, 2, 3 })
    local profile = saxpy:run(3, { y, x, 10 }, { profile = true })
    saxpy:run({ indirect = gpu:buffer("uint", { 1, 1, 1 }) }, { y, x, 100 }, { group_size = 2 })
    copy:copy(y)
    local readback, done = copy:read_async(), gpu.main_queue:sync_event()
    x:release()
    support.collect()
    gpu.main_queue:flush()
    assert.same({ 0, 0, 0 }, y:totable({ queue = other }))
    assert.same(
      { false, false, false, false },
      { gate:ready(), done:ready(), done:wait(0), readback:ready() }
    )
    assert.same({ "SyncEvent(pending)", "ProfileEvent(pending)" }, { tostring(gate), tostring(profile) })
    gate:complete()
    assert.same({ true, true, "SyncEvent(complete)" }, { gate:wait(), done:wait(), tostring(gate) })
    assert.same({ 111, 221, 31 }, readback:totable())
    assert.is_true(profile:time_elapsed() > 0)
    y:fill(5, { after = { gate } })
    assert.equal(5, y:get(0))
  end)

  it("lets a wait with a time-out run out", function()
    local now, gate = require("computeshader.core").now, gpu:user_event()
    gpu:buffer("int", 1):fill(1, { after = { gate } })
    local done, start = gpu.main_queue:sync_event(), now()
    assert.same({ false, false }, { gate:wait(0.01), done:wait(0.07) })
    assert.is_true(now() - start >= 0.08)
    gate:complete()
    assert.is_true(done:wait(100))
  end)

  it("makes every endless wait behind it raise", function()
    local gate, other, buffer = gpu:user_event(), gpu:queue(), gpu:buffer("int", 1)
    local profile = buffer:fill(1, { after = { gate }, profile = true })
    local readback, done = buffer:read_async(), gpu.main_queue:sync_event()
    buffer:fill(2, { queue = other, after = { done } })
    for _, call in ipairs({
      { gate.wait, gate },
      { done.wait, done, math.huge },
      { other.finish, other },
      { gpu.finish, gpu },
      { gpu.time, gpu, print },
      { buffer.read, buffer },
      { buffer.totable, buffer, { queue = other } },
      { readback.read, readback },
      { profile.time_elapsed, profile },
    }) do
      raises("argument", FOR_EVER, function()
        call[1](call[2], call[3])
      end)
    end
    gate:complete()
    assert.same({ 2, 1 }, { buffer:get(0, { queue = other }), readback:totable()[1] })
  end)

  for _, way in ipairs({ "fail", "release" }) do
    it("drops what is behind it on " .. way .. ", and the queues go on", function()
      local gate, other, buffer = gpu:user_event(), gpu:queue(), gpu:buffer("int", 2 ^ 18)
      buffer:fill(1)
      local profile = buffer:fill(2, { after = { gate }, profile = true })
      local done, readback = gpu.main_queue:sync_event(), buffer:read_async()
      buffer:fill(3, { queue = other, after = { done } })
      gate[way](gate)
      assert.equal("SyncEvent(failed)", tostring(done))
      for _, call in ipairs({
        { done.wait, done },
        { readback.read, readback },
        { profile.time_elapsed, profile },
        { buffer.fill, buffer, 4, { after = { done } } },
      }) do
        raises("device", NEVER_RAN, function()
          call[1](call[2], call[3], call[4])
        end)
      end
      readback:release()
      gpu:finish()
      assert.equal(1, buffer:get(0))
      buffer:write(("\5\0\0\0"):rep(#buffer), { queue = other })
      assert.equal(5, buffer:read_async({ queue = other }):totable()[1])
    end)
  end

  it("says so once if the collector failed it", function()
    local buffer = gpu:buffer("int", 1)
    buffer:fill(1, { after = { gpu:user_event() } })
    support.collect()
    raises("lifetime", { "collected", NEVER_RAN }, function()
      buffer:get(0)
    end)
    assert.equal(0, buffer:get(0))
  end)

  it("ends once, and is the only event that can be ended", function()
    local gate = gpu:user_event()
    gate:complete()
    raises("argument", "completed already", function()
      gate:fail()
    end)
    raises("argument", "gpu:user_event()", function()
      gpu.main_queue:sync_event():complete()
    end)
  end)

  it("loses no report of a kernel that ran before a failure", function()
    local kernel = gpu:kernel({ "int[]", "int" }, "function(out, i) out[i] = 1 end")
    local gate, out = gpu:user_event(), gpu:buffer("int", 1)
    kernel:run(1, { out, 5 })
    kernel:run(1, { out, 0 }, { after = { gate } })
    gpu.main_queue:sync_event()
    gate:fail()
    raises("kernel", "index 5", function()
      gpu:finish()
    end)
    assert.equal(0, out:get(0))
  end)

  it("acts as a model of it does, over random commands on three queues", function()
    local random = support.random(11)
    for _ = 1, 40 do
      local queues, tally = { gpu:queue(), gpu:queue(), gpu:queue() }, gpu:buffer("int", 30)
      local gates, events, needs, behind = {}, {}, {}, { {}, {}, {} }
      for i = 1, 4 do
        gates[i] = gpu:user_event()
        events[i] = { gates[i], { [i] = true } }
      end
      for cell = 0, #tally - 1 do
        local on, after = random(1, 3), random(1, 4) == 1 and events[random(1, #events)] or { nil, {} }
        needs[cell] = {}
        for gate = 1, 4 do
          behind[on][gate] = behind[on][gate] or after[2][gate]
          needs[cell][gate] = behind[on][gate]
        end
        tally:fill(1, { offset = cell, count = 1, queue = queues[on], after = { after[1] } })
        events[#events + 1] = random(1, 3) == 1 and { queues[on]:sync_event(), needs[cell] } or nil
      end
      local failed, first = random(1, 5), random(0, 3)
      for turn = 1, 4 do
        local gate = (first + turn) % 4 + 1
        gates[gate][gate == failed and "fail" or "complete"](gates[gate])
      end
      gpu:finish()
      assert.same(
        support.list(#tally, function(cell)
          return needs[cell][failed] and 0 or 1
        end),
        tally:totable()
      )
    end
  end)

  for _, ending in ipairs({ "", "os.exit(0)", "gpu:release()", "queue:release() collectgarbage()" }) do
    it("left open does not hang a script that ends with: " .. ending, function()
      local output, status = support.run_lua([[
        gpu = require("computeshader").open("cl")
        gate, queue, buffer = gpu:user_event(), gpu:queue(), gpu:buffer("int", 4)
        buffer:fill(1, { after = { gate }, queue = queue, profile = true })
        readback = buffer:read_async({ queue = queue })
      ]] .. ending)
      assert.same({ "", 0 }, { output, status })
    end)
  end

  it("leaves a later histogram right when it drops one with the same bins", function()
    local histogram, gate = require("computeshader.algorithms").histogram, gpu:user_event()
    local values = gpu:buffer("float", { 0, 10, 20, 30 })
    histogram(values, 4, { range = { 0, 400 } })
    histogram(values, 4, { range = { 0, 40 }, after = { gate } })
    gate:fail()
    assert.same({ 1, 1, 1, 1 }, histogram(values, 4, { range = { 0, 40 } }):totable())
  end)

  it("tells a callback of its failure", function()
    local gate, heard = gpu:user_event(), nil
    gate:on_complete(function(_, failure)
      heard = failure
    end)
    assert.equal(0, gpu:poll())
    gate:release()
    assert.equal(1, gpu:poll())
    assert.matches(NEVER_RAN, heard)
  end)
end)

support.on_backend("gl", "a user event", function(gpu)
  it("needs OpenCL", function()
    raises("unsupported", 'cs.open("cl")', function()
      gpu:user_event()
    end)
  end)
end)
