-- Grids in kernels, and the edge rules that images share with them.
local cs = require "computeshader"
local lang = require "computeshader.lang"
local support = require "spec.support"

local global_id, ivec2, vec2 = lang.global_id, lang.ivec2, lang.vec2

support.on_each_backend("A grid in a kernel", function(gpu)
  -- Cell (x, y) holds 10 * y + x + 1.
  local function numbered(element)
    return gpu:grid(element or "int", { 3, 2 }, { data = { 1, 2, 3, 11, 12, 13 } })
  end

  local function evaluate(element, text, grid)
    local out = gpu:buffer(element, 1)
    grid = grid or numbered()
    local grid_type = grid.format and "image" or cs.grid(grid.type, grid.dimensions)
    gpu
      :kernel({ element .. "[]", grid_type, "int" }, "function(out, g, n) " .. text .. " end")
      :run(1, { out, grid, 1 })
    return out:get(0)
  end

  it("plays Life as plain Lua does", function()
    local function next_state(g, x, y)
      local count = 0
      for dy = -1, 1 do
        for dx = -1, 1 do
          count = count + g:wrap(x + dx, y + dy)
        end
      end
      return (count == 3 or count == 4 and g:get(x, y) == 1) and 1 or 0
    end
    for _, element in ipairs({ "int", "uint8" }) do
      local random, width, height = support.random(1), 37, 9
      local data = support.list(width * height, function()
        return random(0, 1)
      end)
      local before, after =
        gpu:grid(element, { width, height }, { data = data }), gpu:grid(element, { width, height })
      local kernel = gpu:kernel({ element .. "[,]", element .. "[,]" }, function(from, to)
        local x, y = global_id()
        to:set(x, y, next_state(from, x, y))
      end)
      kernel:run(after, { before, after })
      assert.same({ 32, 8, 1 }, kernel.group_size)
      local plain = {}
      function plain.wrap(_, x, y)
        return data[y % height * width + x % width + 1]
      end
      plain.get = plain.wrap
      local expected = support.list(#data, function(i)
        return next_state(plain, i % width, math.floor(i / width))
      end)
      assert.same(expected, after:totable())
      assert.equal(expected[1], next_state(before, 0, 0))
    end
  end)

  it("has the same edge rules as on the host, and as an image has", function()
    local function rules(g, x, y)
      local wrapped, clamped = g:wrap(x, y), g:clamp(ivec2(x, y))
      return wrapped, clamped, g:sample(x / 4, y / 4)
    end
    local function red_rules(g, x, y)
      local wrapped, _ = g:wrap(x, y)
      local clamped, _ = g:clamp(x, y)
      local sampled, _ = g:sample(vec2(x, y) / 4)
      return wrapped, clamped, sampled
    end
    local image = gpu:image("r32f", { 3, 2 }, { data = { 1, 2, 3, 11, 12, 13 } })
    for _, case in ipairs({ { "int[,]", numbered(), rules }, { "image", image, red_rules } }) do
      local out, read = gpu:grid("vec3", { 20, 14 }), case[3]
      local kernel = gpu:kernel({ "vec3[,]", case[1] }, function(to, g)
        local x, y = global_id()
        to:set(x, y, lang.vec3(read(g, x - 7, y - 5)))
      end)
      kernel:run(out, { out, case[2] })
      for i, found in ipairs(out:totable()) do
        local x, y = (i - 1) % 20 - 7, math.floor((i - 1) / 20) - 5
        local clamp = lang.clamp
        local expected = {
          y % 2 * 10 + x % 3 + 1,
          clamp(y, 0, 1) * 10 + clamp(x, 0, 2) + 1,
          clamp(y / 4, 0, 1) * 10 + clamp(x / 4, 0, 2) + 1,
        }
        assert.same(expected, found)
        assert.same(expected, i % 7 == 0 and { read(case[2], x, y) } or expected)
      end
    end
  end)

  it("wraps and clamps coordinates of any size", function()
    local text =
      "out[0] = ivec4(g:wrap(uint(-n), 0), g:clamp(uint(-n), 0), g:wrap(-2147483647 - n, 0), g:clamp(-n, 2147483647))"
    assert.same({ 1, 3, 2, 11 }, evaluate("ivec4", text))
    assert.same({ 13, 1 }, evaluate("vec2", "out[0] = vec2(g:sample(n / 0, 1e30), g:sample(-n / 0, -1e30))"))
  end)

  it("gives another value outside, with `or` or a test for nil", function()
    local text =
      "out[0] = ivec4(g:get(-n, 1) or 7, g:get(3, 0) or 8, g:get(n, n) or 9, g:get(0, 2 * n) == nil and 1 or 0)"
    assert.same({ 7, 8, 12, 1 }, evaluate("ivec4", text))
    assert.equal(0.5, evaluate("float", "out[0] = g:get(n, 5) or 0.5"))
    local image = gpu:image("r32f", { 1, 1 }, { data = { 4 } })
    assert.same(
      { 2, 4 },
      evaluate("vec2", "out[0] = vec2((g:get(n, 0) or vec4(2)).r, (g:get(0, 0) or vec4(2)).r)", image)
    )
  end)

  it("is a buffer too, and knows its extents", function()
    assert.same(
      { 3, 2, 1, 612 },
      evaluate("ivec4", "out[0] = ivec4(g.width, g.height, g.depth, #g * 100 + g[4])")
    )
    local grid = numbered()
    local kernel = gpu:kernel({ "int[,]" }, function(g)
      local i = global_id()
      g[i] = -g[i]
    end)
    kernel:run(grid, { grid })
    assert.same({ -1, -2, -3, -11, -12, -13 }, grid:totable())
    assert.same({ 256, 1, 1 }, kernel.group_size)
  end)

  it("has three axes, and structs", function()
    local Cell = cs.struct({ { "at", "ivec3" }, { "mass", "float" } })
    local grid, out = gpu:grid(Cell, { 2, 3, 4 }), gpu:grid("float", { 2, 3, 4 })
    gpu
      :kernel({ cs.grid(Cell, 3) }, function(g)
        local at = lang.ivec3(global_id())
        g:set(at, { at = at, mass = g:index(global_id()) })
      end)
      :run(grid, { grid })
    assert.same({ at = { 1, 2, 3 }, mass = 23 }, grid:get(1, 2, 3))
    assert.equal(23, grid:index(1, 2, 3))
    gpu
      :kernel({ "float[,,]", cs.grid(Cell, 3) }, function(to, g)
        local x, y, z = global_id()
        to:set(x, y, z, g:wrap(x, y, z + 1).mass)
      end)
      :run(out, { out, grid })
    assert.same({ 6, 5 }, { out:get(0, 0, 0), out:get(1, 2, 3) })
    assert.same(
      { 10.5, 10.5 },
      { evaluate("float", "out[0] = g:sample(0.5, 0.5, 0.5 * n)", out), out:sample(0.5, 0.5, 0.5) }
    )
  end)

  it("gives indices for atomics", function()
    local counts = gpu:grid("int", { 3, 2 })
    gpu
      :kernel({ "int[,]" }, function(g)
        local i = global_id()
        lang.atomic_add(g, g:index(i % 3, i % 2), 1)
      end)
      :run(601, { counts })
    assert.same({ 101, 100, 100, 100, 100, 100 }, counts:totable())
  end)

  it("follows the shape of each run's grid", function()
    local kernel = gpu:kernel({ "int[,]" }, function(g)
      local x, y = global_id()
      g:set(x, y, x + 10 * y)
    end)
    local wide, tall = gpu:grid("int", { 3, 2 }), gpu:grid("int", { 2, 3 })
    kernel:run(wide, { wide })
    kernel:run(tall, { tall })
    assert.same({ { 0, 1, 2, 10, 11, 12 }, { 0, 1, 10, 11, 20, 21 } }, { wide:totable(), tall:totable() })
    support.raises("kernel", { "cell (2, ", "is outside 'g' (2 by 3)" }, function()
      kernel:run(wide, { tall })
      tall:read()
    end)
  end)

  it("raises for a cell outside its axis, and writes nothing", function()
    for _, text in ipairs({
      "out[0] = g:get(3 * n, 0)",
      "g:set(3 * n, 0, 5)",
      "atomic_add(g, g:index(3, 0), n)",
    }) do
      local grid = numbered()
      support.raises("kernel", "cell (3, 0) is outside 'g' (3 by 2)", function()
        evaluate("int", text, grid)
      end)
      assert.same({ 1, 2, 3, 11, 12, 13 }, grid:totable())
    end
  end)

  it("refuses what has another shape", function()
    local kernel = gpu:kernel({ "int[,]" }, function(g)
      g:set(0, 0, 1)
    end)
    support.raises("argument", { "takes a grid of 2 axes", "a plain buffer of 6" }, function()
      kernel:run(1, { gpu:buffer("int", 6) })
    end)
    support.raises("argument", { "takes a grid of 2 axes", "a grid of 1x2x3" }, function()
      kernel:run(1, { gpu:grid("int", { 1, 2, 3 }) })
    end)
    for text, message in pairs({
      ["out[0] = g:get(1)"] = "has 2 axes, so write g:get(x, y)",
      ["out[0] = g:wrap(1, 2, 3)"] = "write g:wrap(x, y)",
      ["g:set(1, 2)"] = "write g:set(x, y, value)",
      ["g:set(1, 2, 3, 4)"] = "takes one value",
      ["out[0] = g:clamp(ivec3(n))"] = "takes 2 coordinates, not an ivec3",
      ["out[0] = g:get(true, 0)"] = "a cell's x must be an integer",
      ["out[0] = g:at(0, 0)"] = "a grid has :get",
    }) do
      support.raises("compile", message, function()
        evaluate("int", text)
      end)
    end
    support.raises("argument", "a position in 3x2 has 2 coordinates, not 3", function()
      numbered():wrap(1, 2, 3)
    end)
    support.raises("argument", "cell (3, 0) is outside a grid of 3x2", function()
      numbered():index(3, 0)
    end)
  end)

  it("gives a helper as many ids as the grid has axes", function()
    local function number(offset, x, y, scale)
      return (offset + 10 * y + x) * (scale or 1)
    end
    local function count(...)
      return select("#", ...)
    end
    local grid = numbered()
    local kernel = gpu:kernel({ "int[,]" }, function(g)
      local x, y = global_id()
      g:set(x, y, number(100, global_id()) + 1000 * count(global_id()))
    end)
    kernel:run(grid, { grid })
    assert.same({ 2100, 2101, 2102, 2110, 2111, 2112 }, grid:totable())
  end)

  it("leaves one axis to a kernel that takes one id", function()
    local out = gpu:buffer("vec2", 3)
    local kernel = gpu:kernel({ "vec2[]" }, function(to)
      to[global_id()] = vec2(global_id()) + math.max(1, global_id())
    end)
    kernel:run(3, { out })
    assert.same({ { 256, 1, 1 }, { { 1, 1 }, { 2, 2 }, { 4, 4 } } }, { kernel.group_size, out:totable() })
  end)
end)

support.on_each_backend("An image in a kernel", function(gpu)
  it("takes its channels as several arguments", function()
    local image = gpu:image("rgba32f", { 3, 1 })
    gpu
      :kernel({ "image" }, function(out)
        out:set(0, 0, 1, 2, 3, 4)
        out:set(1, 0, 5, 6.5, 7)
        out:set(ivec2(2, 0), lang.vec3(8), 9)
      end)
      :run(1, { image })
    assert.same({ { 1, 2, 3, 4 }, { 5, 6.5, 7, 1 }, { 8, 8, 8, 9 } }, image:totable())
  end)

  it("is read as it was before the run, by a kernel that writes it too", function()
    local kernel = gpu:kernel({ "image", "sampler" }, function(image, nearest)
      local x, y = global_id()
      if x == 0 then
        image:set(x, y, image:sample(nearest, 0.999, 0.999).r)
        return
      end
      image:set(x, y, image:wrap(x - 1, y).r)
    end)
    local sampler, other_queue = gpu:sampler(), gpu:queue()
    for _, width in ipairs({ 100, 7 }) do
      local function counted(shift)
        return support.list(width, function(x)
          return (x - shift) % width
        end)
      end
      local image = gpu:image("r32f", { width, 1 }, { data = counted(0) })
      kernel:run(image, { image, sampler })
      kernel:run(image, { image, sampler })
      assert.same(counted(2), image:totable())
      kernel:run(image, { image, sampler }, { queue = other_queue })
      assert.same(counted(3), image:totable({ queue = other_queue }))
    end
  end)

  it("refuses a read that may follow the item's own write", function()
    for _, body in ipairs({
      "image:set(0, 0, 1) image:set(1, 0, image:get(0, 0))",
      "for x = 1, image.width - 1 do image:set(x, 0, image:get(x - 1, 0)) end",
      "while true do image:set(0, 0, 1) break end image:set(1, 0, image:clamp(0, 0))",
    }) do
      support.raises("compile", "may read the image 'image' after the item has written it", function()
        gpu:kernel({ "image" }, "function(image) " .. body .. " end")
      end)
    end
  end)
end)
