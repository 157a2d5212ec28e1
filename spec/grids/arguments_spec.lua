local cs = require "computeshader"
local grids = require "computeshader.grids"
local support = require "spec.support"

support.on_each_backend("The algorithms on grids", function(gpu)
  it("refuse a wrong type, shape or option, and change nothing", function()
    local flat, solid = gpu:grid("float", { 2, 1 }, { data = { 1, 2 } }), gpu:grid("float", { 2, 1, 1 })
    local vectors, hidden = gpu:grid("ivec2", { 2, 1 }), gpu:grid("float", { 2, 1 }, { access = "write" })
    for _, case in ipairs({
      { "must be a grid", grids.blur, gpu:buffer("float", 4), 1 },
      { "must be a grid", grids.label, { 1, 2 } },
      { "must hold numbers", grids.blur, vectors, 1 },
      { "must hold numbers", grids.distance, vectors },
      { "has access", grids.label, hidden },
      { "sigma must be from 0 to 4000", grids.blur, flat, -1, { out = flat } },
      { "sigma must be from 0 to 4000", grids.blur, flat, 0 / 0, { out = flat } },
      { "mirror", grids.blur, flat, 1, { out = flat, wrap = "mirrored" } },
      { "is a grid of 2x1, and must be 2x1x1", grids.distance, solid, { out = flat } },
      { "32768 a side", grids.distance, gpu:grid("uint8", { 1, 32769 }) },
      { "`out` must hold int", grids.label, flat, { out = flat } },
      { "`corners` must be a boolean", grids.label, flat, { corners = 1 } },
      { "must have 2 axes", grids.path_costs, solid, {} },
      { "a list of { x, y }", grids.path_costs, flat, 3, { out = flat } },
      { "source 1 must be { x, y }", grids.path_costs, flat, { 1, 0 }, { out = flat } },
      { "source 2 is (0, 1), outside", grids.path_costs, flat, { { 0, 0 }, { 0, 1 } }, { out = flat } },
      { "must be 2x1", grids.path_costs, flat, gpu:grid("int", { 1, 2 }), { out = flat } },
      { "must have 2 axes", grids.contour, solid },
      { "must have 3 axes", grids.surface, flat },
      { "the level must be a number", grids.contour, flat, { closed = true } },
      { "a Buffer of vec2", grids.contour, flat, 0, { out = vectors } },
      { "a Buffer of grids.Vertex", grids.surface, solid, 0, { out = flat } },
    }) do
      support.raises("argument", case[1], function()
        case[2](support.unpack(case, 3))
      end)
    end
    assert.same({ 1, 2 }, flat:totable())
  end)

  it("run on another queue, and end their results with a profile", function()
    local grid = gpu:grid("uint8", { 3, 1 }, { data = { 1, 0, 1 } })
    local options = { queue = gpu:queue(), profile = true }
    local labels, count, sizes, profile = grids.label(grid, options)
    assert.same({ { 1, 0, 2 }, 2, { 0, 1, 1 } }, { labels:totable(), count, sizes:totable() })
    local totals, other = grids.path_costs(grid, { { x = 1, y = 0 } }, options)
    assert.same({ 1, 0, 1 }, totals:totable())
    assert.same({ "ProfileEvent", "ProfileEvent" }, { cs.type(profile), cs.type(other) })
  end)
end)
