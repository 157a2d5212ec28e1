local cs = require "computeshader"
local global_id = require("computeshader.lang").global_id
local support = require "spec.support"

local raises = support.raises

describe("the type of a grid", function()
  it("is written with commas, or made by cs.grid", function()
    local types = require "computeshader.data.types"
    for text, expected in pairs({
      ["float[,]"] = { "float[,]", 2, "float" },
      [" uchar [ , , ] "] = { "uint8[,,]", 3, "uint8" },
      ["vec2[,][3]"] = { "vec2[,][3]", 2, "vec2[3]" },
    }) do
      local parsed = types.parse(text)
      assert.same(expected, { parsed.name, parsed.axes, parsed.element.name })
      assert.equal(parsed.name, cs.grid(parsed.element, parsed.axes).name)
    end
    assert.equal("struct{a}[,]", tostring(cs.grid(cs.struct { { "a", "int" } })))
    for _, text in ipairs({ "float[,,,]", "float[2,]", "float[3][,]", "float[,][]", "float[,][,]" }) do
      raises("argument", {}, function()
        types.parse(text)
      end)
    end
    raises("argument", "has no size", function()
      cs.struct { { "a", "int[,]" } }
    end)
  end)
end)

support.on_each_backend("a grid", function(gpu)
  it("is a buffer in rows", function()
    local grid = gpu:grid("int", { 3, 2 }, { data = { 1, 2, 3, 4, 5, 6 } })
    assert.same(
      { 3, 2, 1, 2, 6, "int" },
      { grid.width, grid.height, grid.depth, grid.dimensions, #grid, grid.type }
    )
    assert.equal("Buffer(int 3x2: 1, 2, 3, 4, 5, 6)", tostring(grid))
    assert.same({ 3, 4, 5, 6 }, { grid:get(2, 0), grid:get(0, 1), grid:get(4), grid:get({ x = 2, y = 1 }) })
    grid:set(1, 1, 50)
    grid:set(0, 10)
    grid:write({ 20 }, { offset = 1 })
    assert.same({ 10, 20, 3, 4, 50, 6 }, grid:totable())
    assert.is_nil(grid:slice(0, 3).width)
    local volume = gpu:grid("vec2[,,]", { 2, 3, 4 })
    volume:set(1, 2, 3, { 7, 8 })
    assert.same({ { 7, 8 }, { 0, 0 } }, { volume:get(23), volume:get(1, 2, 2, { queue = gpu.main_queue }) })
  end)

  it("as a size gives one item a cell", function()
    local grid = gpu:grid("int", { 5, 3, 2 })
    gpu
      :kernel({ "int[]" }, function(cells)
        local x, y, z = global_id(0), global_id(1), global_id(2)
        cells[(z * 3 + y) * 5 + x] = x + 10 * y + 100 * z
      end)
      :run(grid, { grid })
    assert.same({ 0, 124, 13 }, { grid:get(0, 0, 0), grid:get(4, 2, 1), grid:get(3, 1, 0) })
  end)

  it("takes rows and layers, of numbers, vectors and structs, as images do", function()
    local Cell = cs.struct { { "id", "int" } }
    for _, case in ipairs({
      { "int", { 2, 2 }, { { 1, 2 }, { 3, 4 } }, { 1, 2, 3, 4 } },
      { "int", { 1, 2, 2 }, { { { 1 }, { 2 } }, { { 3 }, { 4 } } }, { 1, 2, 3, 4 } },
      { "ivec2", { 2, 1 }, { { { 1, 2 }, { 3, 4 } } }, { { 1, 2 }, { 3, 4 } } },
      { "ivec2", { 2, 1 }, { { 1, 2 }, { 3, 4 } }, { { 1, 2 }, { 3, 4 } } },
      { "ivec2", { 2, 1 }, { 1, 2, 3, 4 }, { { 1, 2 }, { 3, 4 } } },
      { Cell, { 1, 2 }, { { { id = 1 } }, { { id = 2 } } }, { { id = 1 }, { id = 2 } } },
    }) do
      local written = gpu:grid(case[1], case[2])
      written:write(case[3])
      assert.same(
        { case[4], case[4] },
        { gpu:grid(case[1], case[2], { data = case[3] }):totable(), written:totable() }
      )
    end
    local image = gpu:image("r32i", { 2, 2 }, { data = { { 1, 2 }, { 3, 4 } } })
    image:write({ { 7 }, { 8 } }, { origin = { 1, 0 } })
    assert.same({ 1, 7, 3, 8 }, image:totable())
  end)

  it("takes many rows, also ones behind a metatable, and counts through them to a bad cell", function()
    local rows = support.list(40, function(y)
      return support.list(30, function(x)
        return y * 30 + x
      end)
    end)
    rows[2][7] = nil
    setmetatable(rows[2], { __index = { [7] = 36 } })
    local grid = gpu:grid("int", { 30, 40 }, { data = rows })
    assert.same({ 36, 1199 }, { grid:get(6, 1), grid:get(29, 39) })
    rows[1][1], rows[39][2] = 5, 0.5
    raises("argument", "element 1142: expected a whole number", function()
      grid:write(rows)
    end)
    assert.equal(0, grid:get(0, 0))
  end)

  it("is sampled exactly on a slope, at its edges too and however long its rows", function()
    for _, sides in ipairs({ { 3, 2 }, { 1, 3 }, { 20000, 3 }, { 3, 4, 2 }, { 20000, 2, 2 } }) do
      local width, height, depth = sides[1], sides[2], sides[3] or 1
      local data = support.list(width * height * depth, function(i)
        return i
      end)
      for _, object in ipairs({
        gpu:grid("float", sides, { data = data }),
        width < 100 and gpu:image("r32f", sides, { data = data }) or nil,
      }) do
        for _, at in ipairs({ { 0.25, 0.5, 0.75 }, { 1.5, 9, 0 }, { 1e6, 0.5, 9 }, { -1, -1, 0.5 } }) do
          local x, y = math.max(0, math.min(at[1], width - 1)), math.max(0, math.min(at[2], height - 1))
          local expected = (math.min(at[3], depth - 1) * height + y) * width + x
          assert.equal(expected, object:sample({ at[1], at[2], sides[3] and at[3] }))
        end
      end
    end
  end)

  it("names its shape when data or a cell does not fit it", function()
    local grid = gpu:grid("int", { 3, 2 })
    for _, data in ipairs({
      { 1, 2, 3, 4, 5 },
      { 1, 2, 3, 4, 5, 6, 7 },
      ("\0"):rep(20),
      { { 1, 2 }, { 3, 4 }, { 5, 6 } },
      { { 1, 2, 3 }, { 4, 5 } },
    }) do
      raises("argument", "3x2", function()
        gpu:grid("int", { 3, 2 }, { data = data })
      end)
      raises("argument", "3x2", function()
        grid:write(data)
      end)
    end
    for _, cell in ipairs({ { 3, 0 }, { 0, 2 }, { -1, 1 }, { 0, 0, 0 } }) do
      raises("argument", "3x2", function()
        grid:get(support.unpack(cell))
      end)
    end
    for _, other in ipairs({ gpu:grid("int", { 2, 3 }), gpu:image("r32i", { 2, 3 }) }) do
      raises("argument", { "3x2", "2x3" }, function()
        grid:copy(other)
      end)
    end
    assert.same({ 0, 0, 0, 0, 0, 0 }, grid:totable())
  end)

  it("refuses sizes and types that make no grid", function()
    for _, case in ipairs({ { "int", 4 }, { "int", { 4 } }, { "int", { 0, 4 } }, { "int[,,]", { 2, 2 } } }) do
      raises("argument", {}, function()
        gpu:grid(case[1], case[2])
      end)
    end
    raises("memory", "buffer_size", function()
      gpu:grid("int", { 2 ^ 32, 2 ^ 32 })
    end)
    for _, action in ipairs({ { "get", 0, 0 }, { "preview" }, { "save", "a.png" }, { "show" } }) do
      raises("argument", "gpu:grid", function()
        local plain = gpu:buffer("int", 4)
        plain[action[1]](plain, action[2], action[3])
      end)
    end
    raises("argument", "gpu:grid", function()
      gpu:buffer("int[,]", 4)
    end)
  end)

  local function saved(object, options, format)
    local values
    support.in_folder({}, function(folder)
      object:save(folder .. "/a.png", options)
      values = gpu:load_image(folder .. "/a.png", { format = format or "r32f" }):totable()
    end)
    return values
  end

  it("is saved from its least to its greatest finite value, or over a range", function()
    for _, name in ipairs({ "float", "half", "double", "int", "int8", "int16", "int64" }) do
      local grid = gpu:grid(name, { 2, 2 }, { data = { -10, 0, 10, 40 } })
      support.assert_near({ 0, 0.2, 0.4, 1 }, saved(grid), 1e-5)
      support.assert_near({ 1, 1, 0.8, 0.2 }, saved(grid, { range = { 50, 0 } }), 1e-5)
    end
    local odd = gpu:grid("float", { 5, 1 }, { data = { 0 / 0, -1 / 0, 2, 4, 1 / 0 } })
    assert.same({ 0, 0, 0, 1, 1 }, saved(odd))
    assert.same({ 0, 0 }, saved(gpu:grid("int", { 2, 1 }, { data = { 7, 7 } })))
    local colours = gpu:grid("vec3", { 2, 1 }, { data = { { 5, 6, 7 }, { 8, 9, 10 } } })
    support.assert_near({ { 0, 0.2, 0.4, 1 }, { 0.6, 0.8, 1, 1 } }, saved(colours, nil, "rgba32f"), 1e-5)
    local with_alpha = gpu:grid("uchar4", { 1, 1 }, { data = { 10, 12, 20, 102 } })
    support.assert_near({ { 0, 0.2, 1, 0.4 } }, saved(with_alpha, nil, "rgba32f"), 1e-5)
    local volume = gpu:grid("int", { 2, 1, 2 }, { data = { 1, 2, 4, 3 } })
    assert.same({ 1, 0 }, saved(volume, { layer = 1 }))
    raises("unsupported", "layer", function()
      saved(volume)
    end)
  end)

  it("lends `range` to images", function()
    local heights = gpu:image("r32i", { 3, 1 }, { data = { 100, 200, 600 } })
    support.assert_near({ 0, 0.2, 1 }, saved(heights, { range = "auto" }), 1e-5)
    support.assert_near({ 0.1, 0.2, 0.6 }, saved(heights, { range = { 0, 1000 } }), 1e-5)
    assert.matches("38;2;51;51;51m", heights:preview({ range = "auto" }))
    for _, range in ipairs({ 1, "all", { 1 }, { 1, 1 }, { 0, 1 / 0 }, { 0, 0 / 0 }, { 0, 1, 2 } }) do
      raises("argument", "`range`", function()
        heights:preview(10, { range = range })
      end)
    end
  end)

  it("previews scaled, if its cells are numbers or vectors", function()
    local grid = gpu:grid("float", { 1, 2 }, { data = { -3, 900 } })
    assert.equal("\27[38;2;0;0;0;48;2;255;255;255m\226\150\128\27[0m", grid:preview())
    raises("argument", "not of mat2", function()
      gpu:grid("mat2", { 1, 1 }):preview()
    end)
  end)
end)
