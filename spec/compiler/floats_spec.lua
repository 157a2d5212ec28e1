-- Floats give Lua's answer to their own precision, at their edges too.
local helpers = require "spec.compiler.helpers"
local lang = require "computeshader.lang"
local support = require "spec.support"
local words = require "computeshader.lang.words"

local NAN, INFINITY = 0 / 0, math.huge
-- stylua: ignore
local EDGES = {
  0, 1, -1, 0.5, -0.5, 2, 3, -3, 7, 167, 1169, 768, 0.1, 1e-5, -1e-5, 1e-20, 0.49999997, 0.99999994, 1.5707964,
  3.1415927, -6.2831855, 20, -88,
  4095.9, 4096.1, 100000.5, 8388609, 2 ^ 28, 2 ^ 72, -1e20, 1e30, 3e38, INFINITY, -INFINITY, NAN,
}

local function samples(count)
  local list, random = {}, support.random(7)
  for i = 1, count do
    local scale = i % 2 == 0 and random(-4, 14) or random(-40, 126)
    list[i] = words.round(EDGES[i] or random(-2 ^ 24, 2 ^ 24) * 2 ^ (scale - 24))
  end
  return list
end

local function is_close(expected, found, tolerance)
  expected = words.round(expected)
  if expected ~= expected or found ~= found or expected == found then
    return expected == found or expected ~= expected and found ~= found
  end
  -- A device may flush what is below 2^-126.
  return math.abs(expected) < INFINITY
    and math.abs(found - expected) <= tolerance * math.abs(expected) + 2 ^ -126
end

support.on_each_backend("Floats", function(gpu)
  -- Each case is an expression of x and y, the same on the host, and how far apart they may be.
  local function compare(points, cases)
    local lines, wrong = {}, {}
    for i, case in ipairs(cases) do
      lines[i] = ("out[i * %d + %d] = %s"):format(#cases, i - 1, case[1])
    end
    local text = "function(out, points) local i = global_id(0) local x, y = points[i].x, points[i].y\n%s end"
    local out = gpu:buffer("float", #points * #cases)
    gpu
      :kernel({ "float[]", "vec2[]" }, text:format(table.concat(lines, "\n")))
      :run(#points, { out, gpu:buffer("vec2", points) })
    for at, found in ipairs(out:totable()) do
      local point, case = points[math.ceil(at / #cases)], cases[(at - 1) % #cases + 1]
      local expected = case[2](point[1], point[2])
      if not is_close(expected, found, case[3] or 0) and (wrong[case] or 0) < 3 then
        wrong[case] = (wrong[case] or 0) + 1
        wrong[#wrong + 1] = ("%s of %.9g, %.9g is %.9g, not %.9g"):format(
          case[1],
          point[1],
          point[2],
          found,
          expected
        )
      end
    end
    assert.equal("", table.concat(wrong, "\n"))
  end

  it("hold at the edges of functions of one number", function()
    local points = {}
    for i, x in ipairs(samples(1500)) do
      -- With MinGW it is the host's own sine that is wrong for huge angles.
      points[i] = { support.is_windows and math.abs(x) > 2 ^ 30 and math.abs(x) < INFINITY and 1 or x, 1 }
    end
    compare(points, {
      { "sin(x)", math.sin, 1e-6 },
      { "cos(x)", math.cos, 1e-6 },
      { "tan(x)", math.tan, 1e-6 },
      { "asin(x)", math.asin, 1e-6 },
      { "acos(x)", math.acos, 1e-6 },
      { "atan(x)", math.atan, 1e-6 },
      { "tanh(x)", lang.tanh, 2e-6 },
      { "sinh(x)", lang.sinh, 2e-5 },
      { "exp(x)", math.exp, 2e-5 },
      { "sqrt(x)", math.sqrt, 5e-7 },
      {
        "log(x)",
        function(x)
          return math.log(x)
        end,
        1e-6,
      },
      { "round(x)", lang.round },
      { "floor(x)", math.floor },
      { "ceil(x)", math.ceil },
      { "fract(x)", lang.fract },
      {
        "x % 256",
        function(x)
          return words.float_modulo(x, 256)
        end,
      },
      { "math.modf(x)", math.modf },
      {
        "fraction_of(x)",
        function(x)
          return (select(2, math.modf(x)))
        end,
      },
    })
  end)
  setup(function()
    _G.fraction_of = require("computeshader").func "function(x) local _, part = math.modf(x) return part end"
  end)
  teardown(function()
    _G.fraction_of = nil
  end)

  it("hold at the edges of functions of two", function()
    local points, list = {}, samples(64)
    for _, x in ipairs(list) do
      for _, y in ipairs(list) do
        points[#points + 1] = { x, y }
      end
    end
    compare(points, {
      { "x % y", words.float_modulo },
      { "fmod(x, y)", math.fmod },
      { "atan(x, y)", lang.atan, 1e-6 },
      {
        "x / y",
        function(x, y)
          return x / y
        end,
        2e-7,
      },
      {
        "x ^ y",
        function(x, y)
          return x ^ y
        end,
        2e-5,
      },
      {
        "math.min(x, y)",
        function(x, y)
          return y < x and y or x
        end,
      },
      {
        "math.max(x, y)",
        function(x, y)
          return x < y and y or x
        end,
      },
      {
        "math.max(0.5, x)",
        function(x)
          return 0.5 < x and x or 0.5
        end,
      },
      { "step(x, y)", lang.step },
      {
        "x < y and 1 or not (x >= y) and 2 or x ~= y and 3 or 4",
        function(x, y)
          return x < y and 1 or (x ~= x or y ~= y) and 2 or x ~= y and 3 or 4
        end,
      },
    })
  end)

  it("divide whole numbers exactly", function()
    local points = {}
    for divisor = 1, 300 do
      for quotient = 1, 12 do
        points[#points + 1] = { divisor * quotient ^ 3, divisor }
      end
    end
    local function quotient(x, y)
      return x / y
    end
    compare(points, { { "x // y", quotient }, { "floor(vec2(x) / y).y", quotient } })
  end)

  it("give the values that a driver's shortcuts would lose", function()
    -- stylua: ignore
    helpers.check(gpu, "float", {
      "-1e-5 * n % 768 < 768 and 1 or 0", 1, "fract(-1e-9 * n) < 1 and 1 or 0", 1, "(2.0 * n) ^ 72 % (3.0 * n)", 1,
      "(n - 1.0) / (n - 1.0) * 0", NAN, "0.0 / (n - 1.0)", NAN, "(1e8 * n + 1.0) - 1e8 * n", 0,
      "mix(1e8, 1, 1.0 * n)", 1, "mix(1, 1e8, n - 1.0)", 1, "mix(0.1, 0.1, 0.3 * n)", 0.1, "round(0.49999997 * n)", 0,
      "1169.0 * n // 167.0", 7, "cos(n - 1.0)", 1, "0.1 + 0.2 - 0.3", 0.1 + 0.2 - 0.3,
      "asin(-22.5 * n * (n % 1))", 0, "asin(fract(-22.5 * n * (n % 1)) * 1)", 0,
    })
    -- On OpenGL the sine is our own. OpenCL's may be a last bit off, and Intel's is.
    local peak = helpers.evaluate(gpu, "float", { "sin(math.pi / 2 * n)" })[1]
    assert.near(1, peak, gpu.backend == "cl" and 2 ^ -24 or 0)
    local body = "local x = 1e38 * n * 10 out[0], out[1] = x - x, x * 0 if x - x == 0 then out[2] = 1 end"
    body = body .. " while x - x < 1 and out[3] < 5 do out[3] = out[3] + 1 end"
    local found = helpers.run(gpu, "float", 4, body)
    assert.same({ true, true, 0, 0 }, { found[1] ~= found[1], found[2] ~= found[2], found[3], found[4] })
  end)

  it("are infinite from a division by a zero that only the driver can foresee", function()
    local found = helpers.run(gpu, "float", 4, "for i = 0, 1 do out[i], out[2 + i] = n / i, -n / i end")
    assert.same({ math.huge, 1, -math.huge, -1 }, found)
  end)

  it("take no comparison with NaN for true, whichever way a branch is turned", function()
    local body = [[
      local x = (n - 1.0) / (n - 1.0)
      local function is_beyond(v) if v < 4 then return false end return true end
      for _ = 1, 3 * n do
        if x < 4 then goto continue end
        out[0] = out[0] + 1
        ::continue::
      end
      if x >= 4 then local _ = x else out[1] = 1 end
      out[2], out[3], out[4] = is_beyond(x) and 1 or 0, x <= x and 0 or 1, x ~= x and 1 or 0
      out[5], out[6] = math.abs(x) >= 0 and 0 or 1, x <= math.huge and 0 or 1
      if x < n then out[7] = 2 elseif x >= n then out[7] = 3 else out[7] = 1 end
    ]]
    assert.same({ 3, 1, 1, 1, 1, 1, 1, 1 }, helpers.run(gpu, "float", 8, body))
  end)

  it("keep the order of a sum", function()
    local body = [[
      local sum, lost = 1e8 * n, 0.0
      for _ = 1, 1000 * n do
        local term = 1.0 - lost
        local total = sum + term
        lost, sum = (total - sum) - term, total
      end
      out[0] = sum
      local big, small = 1e8 * n, 1.0 * n
      out[1], out[2] = math.abs((big + small) - big), (big + small) - big > 0.5 and 1 or 0
      out[3] = ((vec2(big) + small) - big).y
    ]]
    for _, unchecked in ipairs({ false, true }) do
      assert.same({ 100001000, 0, 0, 0 }, helpers.run(gpu, "float", 4, body, { unchecked = unchecked }))
    end
  end)
end)

describe("Floats on the host", function()
  it("hold at the same edges", function()
    assert.same(
      { 1, 0, 1e8 },
      { lang.mix(1e20, 1, 1), lang.round(0.49999999999999994), lang.mix(1e8, 1e20, 0) }
    )
    assert.is_true(words.round(lang.fract(-1e-20)) < 1)
    assert.near(1e-20, lang.tanh(1e-20), 1e-30)
  end)
end)
