-- What libraries that are built on computeshader use.
local cs = require "computeshader"
local support = require "spec.support"

support.on_each_backend("A library", function(gpu)
  it("makes a value once for each device and list of arguments", function()
    local calls, before = 0, gpu:stats()
    local function make(device, count)
      calls = calls + 1
      return count and device:buffer("int", count)
    end
    assert.equal(gpu:cached(make, 3), gpu:cached(make, 3))
    assert.same(
      { 4, false, false },
      { #gpu:cached(make, 4), gpu:cached(make, false), gpu:cached(make, false) }
    )
    assert.equal(3, calls)
    assert.is_true(gpu:stats().objects <= before.objects)
    support.raises("argument", "cannot be a key", function()
      gpu:cached(make, nil)
    end)
  end)

  it("gets one block of scratch memory for each queue and name", function()
    local queue = gpu:queue()
    local floats = gpu:scratch("spec", "float", 8, queue)
    floats:fill(1, { queue = queue })
    assert.equal(floats, gpu:scratch("spec", "float", 5, queue))
    assert.equal(0x3F800000, gpu:scratch("spec", "uint", 8, queue):get(7, { queue = queue }))
    assert.not_equal(floats, gpu:scratch("spec", "float", 8))
    assert.not_equal(floats, gpu:scratch("other", "float", 8, queue))
    assert.is_true(#gpu:scratch("spec", "uint", 9, queue) >= 9)
    gpu:scratch("spec", "uint", 9, queue):release()
    assert.is_true(#gpu:scratch("spec", "float", 9, queue) >= 9)
  end)

  it("tells objects apart", function()
    assert.same({ "Device", "Buffer" }, { cs.type(gpu), cs.type(gpu:buffer("int", 1)) })
    assert.is_nil(cs.type({}))
    assert.is_nil(cs.type(io.stdout))
  end)
end)
