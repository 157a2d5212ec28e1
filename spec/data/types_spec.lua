local cs = require "computeshader"
local support = require "spec.support"

local raises = support.raises

support.on_each_backend("a type", function(gpu)
  it("holds each scalar's whole range, and no more", function()
    for name, range in pairs({
      int8 = { -128, 127 },
      uint8 = { 0, 255 },
      int16 = { -32768, 32767 },
      uint16 = { 0, 65535 },
      int = { -2 ^ 31, 2 ^ 31 - 1 },
      uint = { 0, 2 ^ 32 - 1 },
    }) do
      assert.same(range, gpu:buffer(name, range):totable())
      for _, bad in ipairs({ range[1] - 1, range[2] + 1, 1.5, 0 / 0, math.huge, "1", true }) do
        raises("argument", { "element 2", name }, function()
          gpu:buffer(name, { 0, bad })
        end)
      end
    end
  end)

  it("gives 64-bit integers exactly, as digits where Lua's numbers end", function()
    assert.same(
      { 2 ^ 53, "18446744073709551615" },
      gpu:buffer("uint64", { 2 ^ 53, "18446744073709551615" }):totable()
    )
    local least = gpu:unpack("int64", gpu:pack("int64", -2 ^ 63))
    assert.equal("-9223372036854775808", tostring(least))
    assert.equal(gpu:pack("int64", -2 ^ 63), gpu:pack("int64", least))
    for _, bad in ipairs({ -1, 2 ^ 64, "18446744073709551616", "12345678", "-18446744073709551615" }) do
      raises("argument", "uint64", function()
        gpu:pack("uint64", bad)
      end)
    end
    if support.is_luajit then
      assert.equal(("\255"):rep(8), gpu:pack("uint64", require("ffi").new("uint64_t") - 1))
    end
  end)

  it("rounds floats to the nearest", function()
    local halves = { 1, -2.5, 65504, 65520, 2 ^ -24, 2 ^ -25, 1 + 2 ^ -11, 1 + 3 * 2 ^ -11, 2047.9 }
    assert.same(
      { 1, -2.5, 65504, math.huge, 2 ^ -24, 0, 1, 1 + 2 ^ -9, 2048 },
      gpu:buffer("half", halves):totable()
    )
    assert.equal("\0\60", gpu:pack("half", 1))
    assert.equal(16777216, gpu:unpack("float", gpu:pack("float", 16777217)))
    assert.equal(0.1, gpu:unpack("double", gpu:pack("double", 0.1)))
  end)

  it("has the device's size", function()
    local sizes =
      { vec3 = 16, float3 = 16, char16 = 16, uchar3 = 4, dvec3 = 32, mat2 = 16, mat3 = 48, intx8 = 32 }
    sizes["float[8]"], sizes["vec3[2][3]"], sizes[cs.array("half", 3)] = 32, 96, 6
    sizes[cs.struct { { "a", "float" }, { "b", "float3" } }] = 32
    sizes[cs.struct { { "a", "vec3" }, { "b", "float" } }] = gpu.backend == "gl" and 16 or 32
    for spec, size in pairs(sizes) do
      assert.equal(size, gpu:sizeof(spec), tostring(spec))
    end
    local packed = gpu:pack(cs.struct { { "a", "float" }, { "b", "float3" } }, { a = 0, b = { 1, 0, 0 } })
    assert.equal(gpu:pack("float", 1), packed:sub(17, 20))
  end)

  it("pads a vec3 for the kernel, and not for Lua", function()
    local sum = gpu:program({
      cl = "kernel void k(global const float3 *v, global float *s) {"
        .. "int i = get_global_id(0); s[i] = dot(v[i], (float3)(100, 10, 1)); }",
      glsl = "layout(local_size_x = 1) in; buffer V { vec3 v[]; }; buffer S { float s[]; };"
        .. "void main() { uint i = gl_GlobalInvocationID.x; s[i] = dot(v[i], vec3(100, 10, 1)); }",
    })
    local rows = { { 1, 2, 3 }, { 1, 2, 3 }, { 1, 2, 3 }, { 1, 2, 3 } }
    local v, s = gpu:buffer("vec3", rows), gpu:buffer("float", 4)
    sum:run(4, { v, s })
    assert.same({ { 123, 123, 123, 123 }, rows, 64 }, { s:totable(), v:totable(), v.size })
    assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, gpu:buffer("vec3", { 1, 2, 3, 4, 5, 6 }):totable())
    raises("argument", "16 bytes apart", function()
      sum:run(4, { gpu:buffer("float", 16), s })
    end)
  end)

  it("names the element and the field at fault", function()
    local Particle = cs.struct { { "position", "vec3" }, { "life", "float" } }
    local good = { position = { 1, 2, 3 }, life = 1 }
    for expected, bad in pairs({
      ['element 2: the field "life" is missing'] = { position = { 1, 2, 3 } },
      ['element 2: unknown field "lif"'] = { position = { 1, 2, 3 }, lif = 1 },
      ['element 2, field "position": expected a list of 3, not of 2'] = { position = { 1, 2 }, life = 1 },
      ['element 2, field "position", entry 3: expected a number'] = { position = { 1, 2, {} }, life = 1 },
      ["element 2: a struct goes by field name"] = { { 1, 2, 3 }, 1 },
    }) do
      raises("argument", expected, function()
        gpu:buffer(Particle, { good, bad })
      end)
    end
  end)

  it("is refused when malformed, too deep or too large", function()
    for _, bad in ipairs({
      "flaot",
      "float[",
      "float[0]",
      "float[2][]",
      "float[1e3]",
      "",
      4,
      {},
      "float" .. ("[1]"):rep(33),
    }) do
      raises("argument", {}, function()
        gpu:buffer(bad, 1)
      end)
    end
    raises("argument", "2 GiB", function()
      gpu:sizeof("mat4[65536][65536][65536][65536]")
    end)
    for _, bad in ipairs({
      {},
      { a = "int" },
      { { "a" } },
      { { "a b", "int" } },
      { { "a", "int" }, { "a", "int" } },
    }) do
      raises("argument", {}, function()
        cs.struct(bad)
      end)
    end
  end)
end)
