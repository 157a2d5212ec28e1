local algorithms = require "computeshader.algorithms"
local helpers = require "spec.algorithms.helpers"
local lang = require "computeshader.lang"
local support = require "spec.support"

local function survey(found, points, index, most)
  local i, count, sum, spread = lang.global_id(0), 0, 0, 0.0
  algorithms.each_neighbour(index, points[i], function(j, offset)
    count, sum, spread = count + 1, sum + j, spread + offset.x
    return count == most
  end)
  found[i] = { count, sum, spread, 0 }
end

local function survey_on_host(points, radius)
  return support.list(#points, function(i)
    local p, found = points[i + 1], { 0, 0, 0, 0 }
    for j, q in ipairs(points) do
      if (q[1] - p[1]) ^ 2 + (q[2] - p[2]) ^ 2 + ((q[3] or 0) - (p[3] or 0)) ^ 2 <= radius ^ 2 then
        found = { found[1] + 1, found[2] + j - 1, found[3] + q[1] - p[1], 0 }
      end
    end
    return found
  end)
end

support.on_each_backend("Neighbour search", function(gpu)
  for axes, element in pairs({ [2] = "vec2", [3] = "vec3" }) do
    it("visits each " .. element .. " within the radius once", function()
      local kernel = gpu:kernel({ "vec4[]", element .. "[]", "int[]", "int" }, survey, { optimise = false })
      local function check(numbers, radius)
        local points = gpu:buffer(element, numbers)
        local found, index = gpu:buffer("vec4", #points), algorithms.neighbours(points, radius)
        kernel:run(points, { found, points, index, -1 })
        assert.same(survey_on_host(points:totable(), radius), found:totable())
        return points, found, index
      end
      check({}, 1)
      check(helpers.numbers(axes, -9, 9), 1)
      check(helpers.numbers(axes * 301, -30, 30), 5) -- whole coordinates put many exactly on the radius
      check(helpers.numbers(axes * 60, -300, 300), 70)
      check(helpers.numbers(axes * 99, 2 ^ 25, 2 ^ 25 + 24), 4.5)
      check({ 0 / 0, 0, 0, 3e38, -3e38, 1, 0, 0, 0, 0, 0, 0 }, 1)
      local points, found, index = check(helpers.numbers(axes * 70, 3, 3), 0.1)
      kernel:run(points, { found, points, index, 3 })
      assert.same({ 3, 0 + 1 + 2, 0, 0 }, found:get(69))
      local others = gpu:buffer(axes == 2 and "vec3" or "vec2", 1)
      support.raises("kernel", "this many axes", function()
        kernel:run(points, { found, points, algorithms.neighbours(others, 1), 3 })
        gpu:finish()
      end)
    end)
  end

  it("refuses other points and radii", function()
    support.raises("argument", "must hold vec2 or vec3", function()
      algorithms.neighbours(gpu:buffer("float", 2), 1)
    end)
    for _, radius in ipairs({ 0, -1, 0 / 0, math.huge, "1" }) do
      support.raises("argument", "the radius", function()
        algorithms.neighbours(gpu:buffer("vec2", 2), radius)
      end)
    end
  end)
end)
