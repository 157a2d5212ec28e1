local grids = require "computeshader.grids"
local helpers = require "spec.grids.helpers"
local support = require "spec.support"

local function distances(map)
  local zeros = {}
  helpers.map(map.size, function(x, y, z)
    zeros[#zeros + 1] = map[helpers.index(map, x, y, z)] == 0 and { x, y, z } or nil
  end)
  return helpers.map(map.size, function(x, y, z)
    local least = math.huge
    for i = 1, #zeros do
      local dx, dy, dz = zeros[i][1] - x, zeros[i][2] - y, zeros[i][3] - z
      local square = dx * dx + dy * dy + dz * dz
      least = square < least and square or least
    end
    return math.sqrt(least)
  end)
end

support.on_each_backend("distance", function(gpu)
  local function check(map)
    helpers.assert_close(distances(map), grids.distance(helpers.upload(gpu, "uint8", map)):totable(), 3e-7)
  end

  it("matches a search of every zero, in empty, full and random grids", function()
    for _, size in ipairs({ { 1, 1 }, { 1, 70 }, { 70, 1 }, { 33, 17 }, { 5, 3, 37 } }) do
      for _, percent in ipairs({ 0, 60, 97, 100 }) do
        check(helpers.speckles(size, percent))
      end
    end
  end)

  it("finds zeros that are far away", function()
    for _, size in ipairs({ { 131, 67 }, { 19, 523 }, { 13, 35, 41 } }) do
      check(helpers.speckles(size, 99.875))
    end
  end)

  it("finds the nearest of many zeros that are about as far", function()
    check(helpers.map({ 91, 140 }, function(x, y)
      return math.floor(math.sqrt((x - 40) ^ 2 + (y - 75) ^ 2)) == 60 and 0 or 1
    end))
    check(helpers.map({ 75, 150 }, function(x, y)
      return 2 * x == y and 0 or 1
    end))
  end)

  it("reaches along the longest side, in place", function()
    for _, size in ipairs({ { 32768, 2 }, { 2, 32768 } }) do
      local grid = gpu:grid("float", size)
      grid:fill(-0.5)
      grid:set(0, 0, 0)
      grids.distance(grid, { out = grid })
      assert.near(32767, grid:get(size[1] - 1, size[2] - 1), 0.01)
    end
  end)
end)
