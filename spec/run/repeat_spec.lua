-- A run that repeats the last one skips the kernel's checks and its choice of a build. No change may go unseen.
local lang = require "computeshader.lang"
local support = require "spec.support"

local global_id, raises = lang.global_id, support.raises

support.on_each_backend("After runs that repeat, a kernel", function(gpu)
  local settings = { shift = 0 }
  local kernel = gpu:kernel({ "int[]", "int[]", "int" }, function(to, from, shift)
    local i = global_id(0)
    to[i] = from[i + shift + settings.shift]
  end, { live = true })

  local a, b = gpu:buffer("int", 5), gpu:buffer("int", 5)
  before_each(function()
    settings.shift = 0
    a:write({ 1, 2, 3, 4, 5 })
    b:write({ 6, 7, 8, 9, 10 })
    for _ = 1, 4 do
      kernel:run(4, { b, a, 1 })
      a, b = b, a
    end
  end)

  local function assert_faults(size, arguments)
    raises("kernel", "out of range", function()
      kernel:run(size, arguments)
      gpu:finish()
    end)
  end

  it("has swapped its buffers each time", function()
    assert.same({ { 5, 10, 5, 10, 5 }, { 4, 5, 10, 5, 10 } }, { a:totable(), b:totable() })
  end)

  it("sees a larger size", function()
    assert_faults(5, { b, a, 1 })
  end)

  it("sees a shorter buffer", function()
    assert_faults(4, { b, gpu:buffer("int", 4), 1 })
  end)

  it("sees another integer", function()
    assert_faults(4, { b, a, 2 })
  end)

  it("sees another captured value", function()
    settings.shift = 1
    assert_faults(4, { b, a, 1 })
  end)

  it("sees that two buffers have become one, as often as it is asked", function()
    for _ = 1, 2 do
      raises("argument", "share memory", function()
        kernel:run(4, { a, a, 1 })
      end)
    end
  end)
end)
