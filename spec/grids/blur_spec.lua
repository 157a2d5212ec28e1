local grids = require "computeshader.grids"
local helpers = require "spec.grids.helpers"
local in_each_shape = require("spec.algorithms.helpers").in_each_shape
local support = require "spec.support"

local function place_for(at, length, wrap)
  if wrap == "repeat" then
    return at % length
  end
  while wrap == "mirror" and (at < 0 or at >= length) do
    at = at < 0 and -1 - at or 2 * length - 1 - at
  end
  return math.max(0, math.min(at, length - 1))
end

local function blurred(map, sigma, wrap)
  local radius = math.floor(4 * sigma + 0.5)
  for axis, length in ipairs(map.size) do
    local before = map
    map = helpers.map(map.size, function(...)
      local at, sum, total = { ... }, 0, 0
      local middle = at[axis]
      for away = -radius, radius do
        local weight = away == 0 and 1 or math.exp(-away * away / (2 * sigma * sigma))
        at[axis] = place_for(middle + away, length, wrap)
        sum, total = sum + weight * before[helpers.index(before, at[1], at[2], at[3])], total + weight
      end
      return sum / total
    end)
  end
  return map
end

local function check(gpu, size, sigma, wrap)
  local map = helpers.bumps(size, -9, 9)
  local grid = helpers.upload(gpu, "float", map)
  assert.equal(grid, grids.blur(grid, sigma, { wrap = wrap, out = grid }))
  helpers.assert_close(blurred(map, sigma, wrap), grid:totable(), 1e-5)
end

in_each_shape("blur", function(gpu, it)
  it("matches a plain Gaussian at any size", function()
    for _, size in ipairs({ { 1, 1 }, { 1, 9 }, { 9, 1 }, { 37, 21 }, { 531, 3 }, { 9, 5, 11 } }) do
      check(gpu, size, 1.3)
    end
    check(gpu, { 13, 7 }, 0)
    check(gpu, { 13, 7 }, 20)
  end)
end)

-- Each of these takes kernels of its own, which PoCL is slow to build.
support.on_backend("gl", "blur", function(gpu)
  it("goes round the edges, or back from them, as often as it reaches", function()
    check(gpu, { 19, 3 }, 2.5, "repeat")
    check(gpu, { 19, 3 }, 2.5, "mirror")
  end)

  it("spreads an infinity no further than 4 sigma", function()
    local grid = gpu:grid("float", { 20, 20 })
    grid:set(9, 9, math.huge)
    local expected = helpers.map({ 20, 20 }, function(x, y)
      return math.max(math.abs(x - 9), math.abs(y - 9)) <= 4 and math.huge or 0
    end)
    helpers.assert_close(expected, grids.blur(grid, 1):totable(), 0)
  end)

  it("turns bytes into floats, and blurs each part of a vector", function()
    local map = helpers.speckles({ 11, 6 }, 50)
    local expected = blurred(map, 1)
    helpers.assert_close(expected, grids.blur(helpers.upload(gpu, "uint8", map), 1):totable(), 1e-5)
    local pairs_of = support.list(#map, function(i)
      return { 2, map[i + 1] }
    end)
    for i, pair in ipairs(grids.blur(gpu:grid("vec2", map.size, { data = pairs_of }), 1):totable()) do
      support.assert_near({ 2, expected[i] }, pair, 1e-5)
    end
  end)
end)
