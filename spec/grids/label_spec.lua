local grids = require "computeshader.grids"
local helpers = require "spec.grids.helpers"
local in_each_shape = require("spec.algorithms.helpers").in_each_shape

local function flooded(map, corners)
  local labels, sizes, steps = {}, { 0 }, helpers.steps(corners)
  return helpers.map(map.size, function(...)
    local first, stack = helpers.index(map, ...), {}
    local function visit(x, y, z)
      local i = helpers.index(map, x, y, z)
      if i and map[i] ~= 0 and not labels[i] then
        sizes[#sizes + 1] = i == first and 0 or nil
        labels[i], sizes[#sizes], stack[#stack + 1] = #sizes - 1, sizes[#sizes] + 1, { x, y, z }
      end
    end
    visit(...)
    while #stack > 0 do
      local at = table.remove(stack)
      for _, step in ipairs(steps) do
        visit(at[1] + step[1], at[2] + step[2], at[3] + step[3])
      end
    end
    return labels[first] or 0
  end),
    sizes
end

in_each_shape("label", function(gpu, it)
  local function check(map, corners)
    local labels, count, sizes = grids.label(helpers.upload(gpu, "uint8", map), { corners = corners })
    local expected, expected_sizes = flooded(map, corners)
    helpers.assert_close(expected, labels:totable(), 0)
    helpers.assert_close(expected_sizes, sizes:totable(), 0)
    assert.equal(#expected_sizes - 1, count)
    return count
  end

  it("matches a flood fill, in empty, full and random grids", function()
    for _, size in ipairs({ { 1, 1 }, { 1, 70 }, { 64, 1 }, { 33, 17 } }) do
      for _, percent in ipairs({ 0, 55, 100 }) do
        check(helpers.speckles(size, percent), false)
        check(helpers.speckles(size, percent), true)
      end
    end
    check(helpers.speckles({ 161, 70 }, 58), false)
    check(helpers.speckles({ 161, 70 }, 40), true)
  end)

  it("follows a spiral", function()
    assert.equal(1, check(helpers.spiral(135, 69), false))
  end)

  it("joins across layers", function()
    local corners = gpu.backend == "gl" -- each kind takes kernels of its own
    check(helpers.speckles({ 131, 9, 9 }, corners and 11 or 32), corners)
  end)
end)
