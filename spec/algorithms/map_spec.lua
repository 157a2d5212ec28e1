local algorithms = require "computeshader.algorithms"
local core = require "computeshader.core"
local cs = require "computeshader"
local helpers = require "spec.algorithms.helpers"
local lang = require "computeshader.lang"
local support = require "spec.support"

local map = algorithms.map

local function blend(a, b, weight)
  return a + b * weight
end

support.on_each_backend("map", function(gpu)
  it("gives what the function gives on the host, at any length", function()
    for _, length in ipairs({ 0, 1, 1009 }) do
      local a, b = helpers.numbers(length, -999, 999), helpers.numbers(length + 1, 0, 255)
      table.remove(b)
      local expected = support.list(length, function(i)
        return blend(a[i + 1], b[i + 1], 0.25)
      end)
      local out = map(blend, gpu:buffer("float", a), gpu:buffer("uint8", b), 0.25)
      assert.equal("float", out.type)
      helpers.assert_list(expected, out:totable())
    end
  end)

  it("follows the type of the result as the numbers change, and builds nothing for a new value", function()
    local ints = gpu:buffer("int", { 1, -2 })
    local function scaled(factor)
      local out = map(function(x)
        return x * factor
      end, ints)
      return { out.type, out:totable() }
    end
    assert.same({ "int", { 3, -6 } }, scaled(3))
    assert.same({ "float", { 0.5, -1 } }, scaled(0.5))
    local program = core.program
    core.program = nil
    local _, found = pcall(scaled, 0.25)
    core.program = program
    assert.same({ "float", { 0.25, -0.5 } }, found)
  end)

  it("learns that type from gpu:result_type", function()
    local factor = 2
    local function scale(x)
      return x * factor
    end
    local found, is_current = gpu:result_type({ "ivec2" }, scale)
    factor = 3
    assert.same({ "ivec2", true }, { found, is_current() })
    factor = 0.5
    assert.same({ "vec2", false }, { gpu:result_type({ "ivec2" }, scale), is_current() })
  end)

  it("makes masks, vectors and structs", function()
    local Body = cs.struct { { "at", "vec2" }, { "age", "uint8" } }
    local bodies = gpu:buffer(Body, { { at = { 1, 2 }, age = 7 }, { at = { 3, 4 }, age = 0 } })
    local moved = map(function(body, step)
      body.at, body.age = body.at + step, body.age + 1
      return body
    end, bodies, lang.vec2(0.5, 1))
    assert.equal(Body, moved.type)
    assert.same({ { at = { 1.5, 3 }, age = 8 }, { at = { 3.5, 5 }, age = 1 } }, moved:totable())
    assert.same({ 1, 0 }, map("function(body) return body.age > 0 end", bodies):totable())
    local records = map("function(body) return { pair = { body.age, 0.5 }, x = body.at.x } end", bodies)
    assert.same({ pair = { 7, 0.5 }, x = 1 }, records:get(0))
  end)

  it("looks up a palette, and raises where that gives nil", function()
    local PALETTE = { { 1, 0, 0 }, { 0, 0.5, 0 } }
    local function colour(kind)
      return PALETTE[kind]
    end
    assert.same({ { 0, 0.5, 0 }, { 1, 0, 0 } }, map(colour, gpu:buffer("int", { 2, 1 })):totable())
    support.raises("kernel", "returned nil", function()
      map(colour, gpu:buffer("int", { 2, 3 })):read()
    end)
  end)

  it("keeps a grid's shape, in which global_id is the cell", function()
    local grid = gpu:grid("int", { 3, 2 })
    local function place()
      local x, y = lang.global_id()
      return 10 * y + x
    end
    assert.equal(grid, map(place, { out = grid }))
    local sums = map(blend, gpu:buffer("int", { 1, 2, 3, 4, 5, 6 }), grid, 2)
    assert.same({ 3, 2, { 1, 4, 7, 24, 27, 30 } }, { sums.width, sums.height, sums:totable() })
    local cube = gpu:grid("float", { 1, 2, 2 }, { data = { 1, 4, 9, 16 } })
    assert.same({ 1, 2, 3, 4 }, map(math.sqrt, cube, { out = cube }):totable())
  end)

  it("refuses bad input, and leaves `out` as it was", function()
    local out, wide = gpu:buffer("int", { 1, 2, 3, 4, 5, 6 }), gpu:grid("int", { 3, 2 })
    for _, case in ipairs({
      { "operand 2 has 5 elements, and must have 6", out, out:slice(1) },
      { "operand 2 is a grid of 2x3, and must be 3x2", wide, gpu:grid("int", { 2, 3 }) },
      { "`out` has 6 elements", gpu:buffer("int", 2), { out = out } },
      { "share memory", out:slice(0, 5), { out = out:slice(1) } },
      { "operand 1 must be a Buffer, a grid", { 1, 2 } },
      { "map needs a Buffer", 1 },
      { 'did you mean "out"', out, { ou = out } },
    }) do
      support.raises("argument", case[1], function()
        map(math.abs, support.unpack(case, 2))
      end)
    end
    support.raises("compile", "must return a number", function()
      map("function(x) end", out)
    end)
    local RAGGED = { { 1, 2 }, { 1, 2, 3 } }
    support.raises("compile", "tables of 2 and of 3 entries", function()
      map(function(kind)
        return RAGGED[kind]
      end, out)
    end)
    support.raises("compile", "float", function()
      map(math.sqrt, out, { out = out })
    end)
    assert.same({ 1, 2, 3, 4, 5, 6 }, out:totable())
    support.raises("kernel", "does not fit", function()
      map("function(x) return x * 1000000000 end", out):read()
    end)
  end)
end)
