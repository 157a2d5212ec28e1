local cs = require "computeshader"
local grids = require "computeshader.grids"
local helpers = require "spec.grids.helpers"
local lang = require "computeshader.lang"
local support = require "spec.support"

local unpack = support.unpack

local function name_of(point)
  return ("%.9g %.9g %.9g"):format(point[1] + 0.0, point[2] + 0.0, (point[3] or 0) + 0.0)
end

local function vector(list)
  return lang.vec3(list[1], list[2], list[3])
end

---The points are exactly those where the field crosses the level along an edge, or leaves the grid above it.
local function assert_crossings(map, level, points)
  local met, count = {}, 0
  for _, point in ipairs(points) do
    local from, axis = { 0, 0, 0 }, nil
    for i, value in ipairs(point) do
      from[i], axis = math.floor(value), value % 1 > 0 and i or axis
    end
    local to = { unpack(from) }
    to[axis] = to[axis] + 1
    local a, b = map[helpers.index(map, unpack(from))], map[helpers.index(map, unpack(to))]
    assert(math.abs(point[axis] % 1 - (a and b and (level - a) / (b - a) or 0.5)) < 1e-4, name_of(point))
    count, met[name_of(point)] = count + (met[name_of(point)] and 0 or 1), true
  end
  local function is_inside(...)
    return (map[helpers.index(map, ...)] or level) > level
  end
  helpers.map(map.size, function(x, y, z)
    for _, step in ipairs(is_inside(x, y, z) and helpers.steps(false) or {}) do
      local is_crossed = (step[3] == 0 or map.size[3])
        and not is_inside(x + step[1], y + step[2], z + step[3])
      count = count - (is_crossed and 1 or 0)
    end
  end)
  assert.equal(0, count, map.name)
end

local function positions_of(vertices)
  local points = vertices:totable()
  for i, vertex in ipairs(points) do
    points[i] = vertex.position
  end
  return points
end

---Each side of a triangle belongs to one other, which goes the opposite way.
local function assert_watertight(points)
  local names, sides = {}, {}
  for i, point in ipairs(points) do
    names[i] = name_of(point)
  end
  for i, from in ipairs(names) do
    local side = from .. " to " .. names[i % 3 == 0 and i - 2 or i + 1]
    assert(not sides[side], side)
    sides[side] = true
  end
  for i, to in ipairs(names) do
    assert(sides[names[i % 3 == 0 and i - 2 or i + 1] .. " to " .. to], to)
  end
end

support.on_each_backend("contour", function(gpu)
  it("draws closed loops through every crossing", function()
    for _, size in ipairs({ { 1, 1 }, { 1, 9 }, { 30, 1 }, { 31, 4 }, { 67, 13 } }) do
      for _, level in ipairs({ -9, 0.3, 9 }) do
        local map = helpers.bumps(size, -2, 2)
        local lines, count = grids.contour(helpers.upload(gpu, "float", map), level, { closed = true })
        local points, starts, ends = lines:totable(), {}, {}
        assert.equal(#points, count)
        assert_crossings(map, level, points)
        for i = 1, count, 2 do
          starts[#starts + 1], ends[#ends + 1] = name_of(points[i]), name_of(points[i + 1])
        end
        table.sort(starts)
        table.sort(ends)
        assert.equal(table.concat(starts, ","), table.concat(ends, ","))
      end
    end
  end)

  it("stops at the edges, and has the inside on its right where y points down", function()
    local field = gpu:grid("float", { 2, 3 }, { data = { { 3, -1 }, { 3, -1 }, { math.huge, 0 / 0 } } })
    assert.same({ { 0.75, 0 }, { 0.75, 1 }, { 0.75, 1 }, { 0.5, 2 } }, grids.contour(field):totable())
    assert.equal(0, #grids.contour(gpu:grid("float", { 3, 3 }), -1))
  end)
end)

support.on_each_backend("surface", function(gpu)
  local function surface_of(map, level, options)
    return (grids.surface(helpers.upload(gpu, "float", map), level, options))
  end

  it("is watertight, and passes through every crossing, in empty, full and random fields", function()
    for _, size in ipairs({ { 1, 1, 1 }, { 1, 5, 3 }, { 33, 3, 2 } }) do
      for _, level in ipairs({ -9, 0.3, 9 }) do
        local map = helpers.bumps(size, -2, 2)
        local points = positions_of(surface_of(map, level, { closed = true }))
        assert_crossings(map, level, points)
        assert_watertight(points)
      end
    end
  end)

  it("is watertight round each of the 256 cubes", function()
    local map = helpers.map({ 48, 48, 2 }, function(x, y, z)
      local case = math.floor(x / 3) + 16 * math.floor(y / 3)
      return x % 3 < 2 and y % 3 < 2 and math.floor(case / 2 ^ (x % 3 + 2 * (y % 3) + 4 * z)) % 2 or 0
    end)
    assert_watertight(positions_of(surface_of(map, 0.5, { closed = true })))
  end)

  it("gives a ball its volume, with triangles and normals that face outwards", function()
    local middle, volume = lang.vec3(7.3, 7.1, 6.9), 0
    local map = helpers.map({ 15, 16, 17 }, function(x, y, z)
      return 5 - lang.distance(lang.vec3(x, y, z), middle)
    end)
    local vertices = surface_of(map):totable()
    local function outwards(i)
      return vector(vertices[i].position) - middle
    end
    for i = 1, #vertices, 3 do
      volume = volume + lang.dot(outwards(i), lang.cross(outwards(i + 1), outwards(i + 2))) / 6
      assert(lang.distance(vector(vertices[i].normal), lang.normalize(outwards(i))) < 0.02)
    end
    assert.near(4 / 3 * math.pi * 125, volume, 15)
  end)

  it("gives the caps of a closed surface normals along their axes", function()
    for _, vertex in ipairs(surface_of(helpers.bumps({ 1, 1, 1 }, 1, 2), 0, { closed = true }):totable()) do
      assert.equal(0, lang.distance(vector(vertex.position) * 2, vector(vertex.normal)))
    end
  end)

  it("fills the start of `out`, or leaves it alone if it is too short", function()
    local field = gpu:grid("float", { 2, 2, 2 }, { data = { 1, -1, -1, -1, -1, -1, -1, -1 } })
    local short, long = gpu:buffer(grids.Vertex, 2), gpu:buffer(grids.Vertex, 4)
    support.raises("argument", "room for 2 vertices, and the result has 3", function()
      grids.surface(field, 0, { out = short })
    end)
    assert.equal(("\0"):rep(48), short:read())
    local out, count = grids.surface(field, 0, { out = long })
    assert.is_true(out == long and count == 3)
    assert.equal(grids.surface(field):read() .. ("\0"):rep(24), long:read())
    local other = gpu:buffer(cs.struct { { "at", "float[3]" }, { "way", "float[3]" } }, 5):slice(1)
    assert.equal(long:read(), grids.surface(field, 0, { out = other }):read())
  end)
end)
