local support = require "spec.support"

support.on_each_backend("callbacks", function(gpu)
  local function finished_event(...)
    local done = gpu.main_queue:sync_event()
    for _, callback in ipairs({ ... }) do
      done:on_complete(callback)
    end
    done:wait()
    return done
  end

  it("run once each, in order, and only from poll", function()
    local heard = {}
    local done = finished_event(function(...)
      heard[#heard + 1] = { "first", ... }
    end, function()
      heard[#heard + 1] = "second"
    end)
    gpu:finish()
    assert.same({}, heard)
    assert.same({ 2, 0 }, { gpu:poll(), gpu:poll() })
    assert.same({ { "first", done }, "second" }, heard)
  end)

  it("outlive the collection and the release of their event", function()
    finished_event(type)
    finished_event(type):release()
    support.collect()
    assert.equal(2, gpu:poll())
  end)

  it("raise from poll, and the others run later", function()
    local problem, ran = {}, false
    finished_event(function()
      error(problem)
    end, function()
      ran = true
    end)
    assert.equal(problem, select(2, pcall(gpu.poll, gpu)))
    assert.is_false(ran)
    assert.same({ 1, true }, { gpu:poll(), ran })
  end)

  it("may poll, and add others for the next poll", function()
    local count = 0
    local function tally()
      count = count + 1
    end
    finished_event(function(done)
      assert.equal(1, gpu:poll())
      done:on_complete(tally)
    end, tally)
    assert.same({ 1, 1 }, { gpu:poll(), count })
    assert.same({ 1, 2 }, { gpu:poll(), count })
  end)

  it("must be functions", function()
    support.raises("argument", "must be a function", function()
      finished_event("print")
    end)
  end)
end)
