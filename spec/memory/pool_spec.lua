local core = require "computeshader.core"
local cs = require "computeshader"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local function spare_bytes(gpu)
  return (select(2, core.held_bytes(gpu)))
end

support.on_each_backend("released memory", function(gpu)
  it("is used again, and a new buffer is still zeros, of its own size", function()
    local own = cs.open(gpu.backend)
    local churn = own:program(kernels.churn)
    for _, size in ipairs({ 1, 255, 257, 4001, 70001, 2 ^ 20 + 3 }) do
      local old = own:buffer("uint", math.ceil(size / 4))
      churn:run(#old, { old, 10 })
      old:release()
      local spare, new = spare_bytes(own), own:buffer("uint8", size)
      assert.is_true(spare_bytes(own) < spare)
      assert.equal(size, own:stats().bytes)
      assert.is_true(new:read() == ("\0"):rep(size))
      new:release()
      new = own:buffer("uint8", ("x"):rep(size))
      assert.is_true(new:read() == ("x"):rep(size))
      new:release()
    end
    own:release()
  end)

  it("of an image is used again only for one just like it, which is still zeros", function()
    local own = cs.open(gpu.backend)
    for _, shape in ipairs({
      { "rgba8", { 8, 4 } },
      { "rgba8", { 8, 4 } },
      { "rgba8", { 4, 8 } },
      { "r32f", { 4, 8 } },
    }) do
      local image = own:image(shape[1], shape[2])
      assert.equal(("\0"):rep(128), image:read())
      image:clear(1, { size = { 1, shape[2][2] } })
      assert.same({ 1, 0 }, { image:get(0, shape[2][2] - 1), (image:get(1, 0)) })
      image:release()
    end
    assert.equal(("\0"):rep(128), own:buffer("uint8", 128):read())
    own:release()
  end)

  it("stays with a slice that outlives its buffer", function()
    local slice = gpu:buffer("int", { 1, 2, 3 }):slice(1)
    support.collect()
    gpu:buffer("int", 3):fill(9)
    assert.same({ 2, 3 }, slice:totable())
  end)

  it("is given back when memory is short, and after a second without use", function()
    gpu:buffer("int", 100000):release()
    assert.is_true(spare_bytes(gpu) >= 400000)
    core.held_bytes(gpu, true)
    assert.equal(0, spare_bytes(gpu))
    support.collect()
    gpu:buffer("int", 100000):release()
    support.shell("sleep 1.2")
    assert.equal(0, spare_bytes(gpu))
  end)

  it("is not reused under a readback that is still in flight", function()
    local state, last = gpu:buffer("uint", 4096), gpu:buffer("int", 1)
    gpu:program(kernels.churn):run(state, { state, 5000 })
    local kept = support.list(2000, function(i)
      last:write({ i })
      last:read_async():release()
      return i % 100 == 0 and last:read_async()
    end)
    for i = 0, 1900, 100 do
      assert.same({ i }, kept[i + 1]:totable())
    end
  end)
end)

support.on_each_backend("small writes", function(gpu)
  it("each keep their own data, however many are in flight", function()
    local buffer, random, expected = gpu:buffer("uint8", 2 ^ 20), support.random(3), {}
    local state, offset = gpu:buffer("uint", 4096), 0
    gpu:program(kernels.churn):run(state, { state, 5000 })
    while offset < 900000 do
      local bytes = string.char(#expected % 256):rep(random(1, 2 ^ random(1, 17)))
      buffer:write(bytes, { offset = offset })
      expected[#expected + 1], offset = bytes, offset + #bytes
    end
    assert.is_true(buffer:read({ count = offset }) == table.concat(expected))
  end)
end)

describe("readbacks that are released behind a slow kernel, on cl", function()
  it("hold the host back, and do not pile up #memory", function()
    local code = [[
      local gpu = require("computeshader").open("cl")
      local churn = gpu:program(dofile("spec/support/kernels.lua").churn)
      local state, large = gpu:buffer("uint", 1), gpu:buffer("uint8", 2 ^ 20)
      local function mebibytes()
        local file = assert(io.open("/proc/self/status"))
        local status = file:read("*a")
        file:close()
        return status:match("VmSize:%s*(%d+)") / 1024
      end
      churn:run(1, { state, 1 })
      large:read_async():read()
      local start, most = mebibytes(), 0
      churn:run(1, { state, 2 ^ 27 })
      for _ = 1, 1000 do
        large:read_async():release()
        most = math.max(most, mebibytes() - start)
      end
      print(most)]]
    -- Otherwise glibc keeps freed blocks of this size, and the holes between them would count.
    local output = support.run_lua(code, "MALLOC_MMAP_THRESHOLD_=524288")
    assert.is_true((tonumber(output) or math.huge) < 400, output)
  end)
end)
