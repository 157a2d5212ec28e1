local cs = require "computeshader"
local lang = require "computeshader.lang"
local support = require "spec.support"

local raises, vec2, vec3 = support.raises, lang.vec2, lang.vec3

support.on_each_backend("a vector from the host", function(gpu)
  it("may be one of lang's, or have named components, in data", function()
    local Body = cs.struct { { "at", "vec3" }, { "turn", "mat2" }, { "path", "ivec2[2]" } }
    local body =
      { at = vec3(1, 2, 3), turn = lang.mat2(1, 2, 3, 4), path = { lang.ivec2(5, 6), { x = 7, y = 8 } } }
    local plain = { at = { 1, 2, 3 }, turn = { { 1, 2 }, { 3, 4 } }, path = { { 5, 6 }, { 7, 8 } } }
    assert.same({ plain }, gpu:buffer(Body, { body }):totable())
    local points = gpu:buffer("vec2", { vec2(1, 2), { x = 3, y = 4 }, { 5, 6 } })
    points:fill(vec2(7, 8), { offset = 2 })
    assert.same({ { 1, 2 }, { 3, 4 }, { 7, 8 } }, points:totable())
    local rows = gpu:grid("vec2", { 1, 2 }, { data = { { vec2(1, 2) }, { vec2(3, 4) } } })
    assert.same({ 3, 4 }, rows:get(lang.ivec2(0, 1)))
    assert.equal(gpu:pack("vec3", { 1, 2, 3 }), gpu:pack("vec3", { r = 1, g = 2, b = 3 }))
  end)

  it("likewise as an argument, a size, a colour and a pixel's place", function()
    local out = gpu:buffer("vec2", 2)
    local kernel = gpu:kernel({ "vec2[]", "mat2", "vec2" }, "function(o, m, v) o[global_id(1)] = m * v end")
    local turn = lang.mat2(1, 2, 3, 4)
    kernel:run(lang.ivec2(1, 2), { out, turn, vec2(5, 6) })
    kernel:run({ x = 1, y = 1 }, { out, turn, { x = 1, y = 0 } })
    assert.same({ { 1, 2 }, { 23, 34 } }, out:totable())
    local image = gpu:image("rgba32f", lang.ivec2(2, 2))
    image:clear(vec3(1, 2, 3), { origin = { x = 1, y = 0 } })
    image:clear({ r = 4, g = 5, b = 6, a = 7 }, { size = lang.ivec2(1, 1) })
    assert.same({ { 4, 5, 6, 7 }, { 1, 2, 3, 1 } }, { { image:get(0, 0) }, { image:get(lang.ivec2(1, 1)) } })
  end)

  it("must have the type's components", function()
    for expected, case in pairs({
      ['component "z"'] = { "vec3", vec2(1, 2) },
      ['there is a "z"'] = { "vec2", vec3(1, 2, 3) },
      ['component "y": expected a whole'] = { "ivec2", { x = 1, y = 0.5 } },
      ["a list of 2, not of 3"] = { "mat2", lang.mat3(1, 2, 3, 4, 5, 6, 7, 8, 9) },
    }) do
      raises("argument", expected, function()
        gpu:pack(case[1], case[2])
      end)
    end
  end)
end)

support.on_each_backend("indexing on the host", function(gpu)
  it("reads and writes a buffer's elements from 0", function()
    local numbers = gpu:buffer("int", { 10, 20, 30 })
    numbers[1] = numbers[0] + numbers[1] + numbers[2]
    assert.same({ 10, 60, 30 }, numbers:totable())
    for _, offset in ipairs({ 3, -1, 0.5 }) do
      raises("argument", "offset", function()
        return numbers[offset]
      end)
      raises("argument", "offset", function()
        numbers[offset] = 1
      end)
    end
  end)

  it("never lets ipairs or unpack miss an element", function()
    local numbers = gpu:buffer("int", { 10, 20, 30 })
    for _, object in ipairs({ numbers, gpu:buffer("int", 1), gpu:image("r8", { 2, 2 }) }) do
      local ok, message = pcall(function()
        for _ in ipairs(object) do
          error("a step was taken")
        end
      end)
      assert.is_false(ok)
      assert.matches(support.is_luajit and "table expected" or "argument error: .*totable", message)
      assert.is_false(pcall(support.unpack, object))
    end
  end)
end)
