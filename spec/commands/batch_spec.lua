local support = require "spec.support"

local raises = support.raises

support.on_each_backend("A batch", function(gpu)
  local add = gpu:kernel({ "int[]", "int" }, "function(out, at) out[at] = out[at] + 1 end")

  it("is one command, with its queue, its result and its profile", function()
    local out, other = gpu:buffer("int", 1), gpu:queue()
    local result, profile = gpu:batch(function(queue, times)
      for _ = 1, times do
        add:run(1, { out, 0 }, { queue = queue })
      end
      return queue
    end, { queue = other, profile = true }, 3)
    assert.equal(other, result)
    assert.is_true(profile:time_elapsed() >= 0)
    assert.equal(3, out:get(0, { queue = other }))
  end)

  it("passes an error on, and times nothing twice", function()
    local out = gpu:buffer("int", 1)
    raises("argument", "inside a batch", function()
      gpu:batch(function()
        add:run(1, { out, 0 }, { profile = true })
      end, { profile = true })
    end)
    assert.is_true(add:run(1, { out, 0 }, { profile = true }):time_elapsed() >= 0)
    assert.equal(1, out:get(0))
  end)
end)
