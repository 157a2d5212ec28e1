local grids = require "computeshader.grids"
local helpers = require "spec.grids.helpers"
local in_each_shape = require("spec.algorithms.helpers").in_each_shape
local support = require "spec.support"

---Visits a cell again whenever it gets cheaper.
local function cheapest(costs, sources, corners)
  local totals, queue, steps = {}, {}, helpers.steps(corners)
  for i, source in ipairs(sources) do
    totals[helpers.index(costs, source[1], source[2], 0)], queue[i] = 0, source
  end
  for _, at in ipairs(queue) do
    local so_far = totals[helpers.index(costs, at[1], at[2], 0)]
    for _, step in ipairs(steps) do
      local x, y = at[1] + step[1], at[2] + step[2]
      local i = helpers.index(costs, x, y, step[3])
      local total = i and costs[i] > 0 and so_far + costs[i] * math.sqrt(step[1] ^ 2 + step[2] ^ 2)
      if total and total < (totals[i] or math.huge) then
        totals[i], queue[#queue + 1] = total, { x, y }
      end
    end
  end
  return helpers.map(costs.size, function(...)
    return totals[helpers.index(costs, ...)] or math.huge
  end)
end

in_each_shape("path_costs", function(gpu, it)
  local function check(costs, sources, corners)
    local totals = grids.path_costs(helpers.upload(gpu, "float", costs), sources, { corners = corners })
    helpers.assert_close(cheapest(costs, sources, corners), totals:totable(), corners and 1e-5 or 0)
  end

  for _, corners in ipairs({ false, true }) do
    it("matches a plain search" .. (corners and " across corners" or ""), function()
      for _, size in ipairs({ { 1, 1 }, { 1, 70 }, { 70, 1 }, { 67, 35 } }) do
        local sources = { { 0, 0 }, { size[1] - 1, math.floor(size[2] / 2) } }
        check(helpers.bumps(size, 0, 3), sources, corners)
        for _, percent in ipairs({ 0, corners and 50 or 70, 100 }) do
          check(helpers.speckles(size, percent), sources, corners)
        end
      end
      check(helpers.bumps({ 5, 4 }, 1, 2), {}, corners)
    end)
  end

  it("follows a spiral, and a diagonal through the corners of tiles", function()
    check(helpers.spiral(67, 37), { { 0, 0 } }, false)
    local diagonal = helpers.map({ 66, 66 }, function(x, y)
      return x == y and 1 or math.huge
    end)
    check(diagonal, { { 65, 65 } }, true)
  end)
end)

support.on_each_backend("path_costs", function(gpu)
  it("takes a grid of sources, and may write over it", function()
    local costs = gpu:grid("uint8", { 5, 1 }, { data = { 1, 2, 3, 0, 1 } })
    local sources = gpu:grid("float", { 5, 1 }, { data = { 0, 7, 0, 0, 0 } })
    assert.equal(sources, grids.path_costs(costs, sources, { out = sources }))
    assert.same({ 1, 0, 3, math.huge, math.huge }, sources:totable())
  end)

  it("names a cost that is negative or NaN, and changes nothing", function()
    for _, cost in ipairs({ -1, 0 / 0 }) do
      local costs, out =
        gpu:grid("float", { 2, 2 }, { data = { 1, 1, cost, 1 } }), gpu:grid("float", { 2, 2 })
      support.raises("argument", "cell (0, 1) is negative or NaN", function()
        grids.path_costs(costs, { { 0, 0 } }, { out = out })
      end)
      assert.same({ 0, 0, 0, 0 }, out:totable())
    end
  end)
end)
