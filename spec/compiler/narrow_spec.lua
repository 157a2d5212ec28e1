-- 8-bit and 16-bit numbers in kernels, which GLSL keeps in words.
local cs = require "computeshader"
local lang = require "computeshader.lang"
local support = require "spec.support"

local global_id = lang.global_id

support.on_each_backend("Narrow numbers", function(gpu)
  for name, range in pairs({
    int8 = { -128, 256 },
    uint8 = { 0, 256 },
    int16 = { -32768, 65536 },
    uint16 = { 0, 65536 },
  }) do
    it(("of %s load, wrap, and leave their neighbours alone"):format(name), function()
      local function wrapped(value)
        return (value - range[1]) % range[2] + range[1]
      end
      local data = support.list(10001, function(i)
        return wrapped(i * 7919)
      end)
      local buffer = gpu:buffer(name, data)
      gpu
        :kernel({ name .. "[]" }, function(values)
          local i = global_id()
          if i % 5 ~= 2 then
            values[i] = lang.int(lang.idiv(values[i], 2) * 5 - 3)
          end
        end)
        :run(buffer, { buffer })
      local expected = support.list(#data, function(i)
        return i % 5 == 2 and data[i + 1] or wrapped(math.floor(data[i + 1] / 2) * 5 - 3)
      end)
      assert.same(expected, buffer:totable())
    end)
  end

  it("of half round to the nearest, as on the host", function()
    local values =
      { 0.1, -1 / 3, 2049, 2051, 65519, 65520, -1e9, 6e-8, 2 ^ -25, 3 * 2 ^ -25, 6.1e-5, 1e-30, 0 }
    local floats, halves, back =
      gpu:buffer("float", values), gpu:buffer("half", #values), gpu:buffer("vec2", #values)
    gpu
      :kernel({ "float[]", "half[]", "vec2[]" }, function(from, to, out)
        local i, own = global_id(), lang.array("half", 1)
        to[i], own[0] = from[i], from[i]
        out[i] = lang.vec2(to[i], own[0])
      end)
      :run(floats, { floats, halves, back })
    values[6], values[7] = math.huge, -math.huge
    local expected = gpu:buffer("half", values):totable()
    assert.same(expected, halves:totable())
    for i, pair in ipairs(back:totable()) do
      assert.same({ expected[i], expected[i] }, pair)
    end
  end)

  it("hold one of the values that several items write at once", function()
    local flags = gpu:buffer("uint8", 7)
    gpu
      :kernel({ "uint8[]" }, function(out)
        local i = global_id()
        out[lang.idiv(i, 2) % 7] = lang.lshift(1, i % 8)
      end)
      :run(4096, { flags })
    for _, value in ipairs(flags:totable()) do
      assert.equal(1, lang.popcount(value))
    end
  end)

  it("lie in structs, whole and by field, of any size", function()
    local Small = cs.struct({ { "a", "uint8" }, { "b", "int8" }, { "c", "uint8" } })
    local Mixed = cs.struct({
      { "kind", "uint8" },
      { "heat", "half" },
      { "mass", "float" },
      { "small", cs.array(Small, 2) },
      { "alive", "bool" },
      { "tint", "uchar4" },
      { "step", "short2" },
    })
    local function small(i)
      return { a = i % 256, b = -(i % 100), c = 7 }
    end
    local function mixed(i)
      return {
        kind = i % 256,
        heat = i / 2,
        mass = i / 8,
        small = { small(i), small(i + 1) },
        alive = i % 2 == 0,
        tint = { 1, 2, i % 256, 4 },
        step = { -i, i },
      }
    end
    local count = 301
    local from, to = gpu:buffer(Mixed, support.list(count, mixed)), gpu:buffer(Mixed, count)
    local smalls = gpu:buffer(Small, count)
    gpu
      :kernel({ cs.array(Mixed), cs.array(Mixed), cs.array(Small) }, function(before, after, out)
        local i = global_id()
        local cell = before[i]
        cell.kind = lang.int(cell.kind + 200)
        cell.mass = cell.mass + cell.kind % 256
        after[i] = cell
        after[i].small[i % 2].b = 5
        after[i].tint.wx = lang.ivec2(9, 8)
        after[i].step[i % 2] = -3
        out[i] = before[i].small[1]
      end)
      :run(count, { from, to, smalls })
    for i, found in ipairs(to:totable()) do
      local expected, side = mixed(i - 1), (i - 1) % 2 + 1
      expected.kind = (expected.kind + 200) % 256
      expected.mass, expected.tint[4], expected.tint[1] = expected.mass + expected.kind, 9, 8
      expected.small[side].b, expected.step[side] = 5, -3
      assert.same(expected, found)
    end
    assert.same(
      support.list(count, function(i)
        return small(i + 1)
      end),
      smalls:totable()
    )
  end)

  it("lie in vectors, parameters and shared arrays", function()
    local Brush = cs.struct({ { "size", "int8" }, { "flow", "half" } })
    local out = gpu:buffer("uchar2", 3)
    local kernel = gpu:kernel({ "uchar2[]", "uint8", Brush }, function(to, base, brush)
      local i, bytes = global_id(), lang.shared("int8", 3)
      bytes[i] = lang.int(base + i)
      lang.barrier()
      to[i] = lang.ivec2(-bytes[2 - i], brush.size + math.floor(brush.flow) - 2000)
    end, { group_size = 3 })
    kernel:run(3, { out, 250, { size = -8, flow = 2049 } })
    assert.same({ { 4, 40 }, { 5, 40 }, { 6, 40 } }, out:totable())
    support.raises("argument", "256", function()
      kernel:run(3, { out, 256, { size = 0, flow = 0 } })
    end)
  end)

  it("are checked at a slice's end, which need not be a word's", function()
    local whole = gpu:buffer("uint8", { 1, 2, 3, 4, 5, 6, 7, 8 })
    local kernel = gpu:kernel({ "uint8[]" }, function(values)
      values[global_id()] = values[global_id()] + 10
    end)
    support.raises("kernel", "index 5 is out of range", function()
      kernel:run(6, { whole:slice(0, 5) })
      whole:read()
    end)
    assert.same({ 11, 12, 13, 14, 15, 6, 7, 8 }, whole:totable())
  end)
end)
