-- The built-ins of Lua's `math` and of geometry that are more than one formula.
local helpers = require "spec.compiler.helpers"
local lang = require "computeshader.lang"
local support = require "spec.support"

local DRAWS = [[function(out)
  local x, y = global_id(0), global_id(1)
  out[y * 128 + x] = vec4(math.random(), math.random(), math.random(6), math.random(-3, x))
end]]

-- By the first backend, for the others to match.
local first_draws

support.on_each_backend("math.random in a kernel", function(gpu)
  local out = gpu:buffer("vec4", 128 * 128)
  local function draws(kernel)
    kernel:run({ 128, 128 }, { out })
    return out:totable()
  end

  it("gives each run its own numbers, and repeats them from a seed whatever the device and group", function()
    local kernel = gpu:kernel({ "vec4[]" }, DRAWS)
    math.randomseed(42)
    local first, second = draws(kernel), draws(kernel)
    assert.not_same(first[1], second[1])
    math.randomseed(42)
    local again = draws(gpu:kernel({ "vec4[]" }, DRAWS, { group_size = { 5, 3 }, unchecked = true }))
    first_draws = first_draws or first
    for i = 1, #first, 97 do
      assert.same({ first[i], first[i] }, { again[i], first_draws[i] })
    end
  end)

  it("is even, and unrelated from one draw or item to the next", function()
    math.randomseed(7)
    local list, faces, sums = draws(gpu:kernel({ "vec4[]" }, DRAWS)), { 0, 0, 0, 0, 0, 0 }, { 0, 0, 0, 0 }
    local is_inside, ends = true, 0
    for i, drawn in ipairs(list) do
      local x, a = (i - 1) % 128, drawn[1] - 0.5
      is_inside = is_inside and drawn[1] >= 0 and drawn[1] < 1 and drawn[4] >= -3 and drawn[4] <= x
      faces[drawn[3]], ends = faces[drawn[3]] + 1 / #list, ends + (drawn[4] == x and 1 or 0)
      for j, other in ipairs({ 1.5, drawn[2], list[i % #list + 1][1], list[(i + 127) % #list + 1][1] }) do
        sums[j] = sums[j] + a * (other - 0.5) / #list
      end
    end
    assert.is_true(is_inside and ends > 300)
    support.assert_near({ 1 / 6, 1 / 6, 1 / 6, 1 / 6, 1 / 6, 1 / 6 }, faces, 0.012)
    support.assert_near({ 0, 0, 0, 0 }, { sums[1] / 3, sums[2], sums[3], sums[4] }, 0.003)
  end)

  it("draws afresh in loops and helpers, and starts again at its own math.randomseed", function()
    local body = [[
      local function pair() return math.random(1000000), math.random(0, 0xFFFFFFFF) % 1000000 end
      for i = 0, n do math.randomseed(5) out[2 * i], out[2 * i + 1] = pair() end
      for i = 4, 4 + n do out[i] = math.random(1000000) end
    ]]
    local found = helpers.run(gpu, "int", 6, body)
    assert.same({ found[1], found[2] }, { found[3], found[4] })
    assert.is_true(found[1] ~= found[2] and found[5] ~= found[6] and found[5] ~= found[1])
  end)

  it("raises on an empty interval", function()
    support.raises("kernel", "interval of math.random is empty", function()
      helpers.run(gpu, "int", 1, "out[0] = math.random(n - 1)")
    end)
  end)
end)

support.on_each_backend("Mathematics in a kernel", function(gpu)
  it("inverts matrices and refracts rays, as the host does", function()
    local m4 = "mat4(2 * n, 1, 0, 3, 0, 1, 4, 1, 5, 2, 1, 0, 1, 0, 2, 7)"
    local cases = {
      ["determinant(mat2(n, 2, 3, 4))"] = -2,
      ["determinant(mat3(2 * n, 0, 1, 1, 3, 2, 1, 1, 4))"] = 18,
      ["inverse(mat2(n, 2, 3, 4))[1].x"] = 1.5,
      ["(inverse(mat3(2 * n, 0, 1, 1, 3, 2, 1, 1, 4)) * vec3(7, 9, 17)).y"] = 2,
      [("(inverse(%s) * (%s * vec4(1, 2, 3, 4))).z"):format(m4, m4)] = 3,
      ["refract(vec2(0.6 * n, -0.8), vec2(0, 1), 4 / 3).x"] = 0.8,
      ["refract(vec2(0.6 * n, -0.8), vec2(0, 1), 4 / 3).y"] = -0.6,
      ["length(refract(vec2(0.8 * n, -0.6), vec2(0, 1), 1.5))"] = 0,
      ["mix({ 0, 0.5, n }, { 1, 1, 0 }, 0.25 * n)[2]"] = 0.625,
    }
    local expressions = {}
    for expression in pairs(cases) do
      expressions[#expressions + 1] = expression
    end
    for i, found in ipairs(helpers.evaluate(gpu, "float", expressions)) do
      local expression = expressions[i]
      local on_host =
        load("return " .. expression, "=host", "t", setmetatable({ n = 1 }, { __index = lang }))()
      assert.near(cases[expression], found, 1e-5, expression)
      assert.near(cases[expression], on_host, 1e-12, expression)
    end
  end)

  it("mixes two captured colours into a pixel", function()
    local SAND, SEA = { 1, 0.75, 0.5 }, { 0, 0.25, 1 }
    local picture = gpu:image("rgba32f", { 1, 1 })
    gpu
      :kernel({ "image", "float" }, function(out, t)
        out:set(0, 0, lang.mix(SAND, SEA, t))
      end)
      :run(1, { picture, 0.5 })
    assert.same({ 0.5, 0.5, 0.75, 1 }, { picture:get(0, 0) })
  end)

  if rawget(math, "type") then
    it("has math.type and math.tointeger", function()
      -- stylua: ignore
      helpers.check(gpu, "int", {
        "math.type(n) == 'integer' and math.type(n / 1) == 'float' and 1 or 0", 1, "math.tointeger(3.0 * n)", 3,
        "math.tointeger(3.5 * n) or -1", -1, "math.tointeger(n)", 1, "math.tointeger(2.5) or -1", -1,
      })
    end)
  end

  if rawget(math, "frexp") then
    it("has math.frexp and math.ldexp", function()
      local body = "out[0], out[1] = math.frexp(-12 * n) out[2] = math.ldexp(2^-100, 200 * n)"
      assert.same({ -0.75, 4, 2 ^ 100 }, helpers.run(gpu, "float", 3, body))
    end)
  end
end)
