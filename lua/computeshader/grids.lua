-- Algorithms on grids: blurs, distances, regions, paths, contours and surfaces. Every argument is checked here.
local cs = require "computeshader" -- first: in a packed LÖVE game, it is what finds the C modules

local blur = require "computeshader.grids.blur"
local checks = require "computeshader.toolbox.checks"
local distance = require "computeshader.grids.distance"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local jobs = require "computeshader.toolbox.jobs"
local label = require "computeshader.grids.label"
local march = require "computeshader.grids.march"
local paths = require "computeshader.grids.paths"

local grids = {}

---The cells leave an int room for indices that run past a row's end, and the sigma keeps within llvmpipe's loops.
local MAX_CELLS, MAX_SIGMA, MAX_FLOAT = 2 ^ 30, 4000, 3.4e38
local NUMBERS = expect.set("float", "half", "int", "uint", "int16", "uint16", "int8", "uint8")
local VECTORS = expect.set("vec2", "vec3", "vec4")
local OUT_KEYS = expect.set("queue", "after", "profile", "out")
local BLUR_KEYS = expect.set("queue", "after", "profile", "out", "wrap")
local CORNER_KEYS = expect.set("queue", "after", "profile", "out", "corners")
local MARCH_KEYS = expect.set("queue", "after", "profile", "out", "closed")

---A vertex of a surface: six floats with no padding, as a Mesh holds them.
grids.Vertex = cs.struct { { "position", "float[3]" }, { "normal", "float[3]" } }

local function size_text(grid)
  return table.concat(checks.size_of(grid), "x")
end

---@param grid any
---@param what string
---@param use "read"|"readwrite"
---@param like? cs.Grid whose device and size it must have
local function check_grid(grid, what, use, like)
  if cs.type(grid) ~= "Buffer" or not grid.width then
    errors.raise("argument", "%s must be a grid from gpu:grid, not %s", what, errors.describe(grid))
  elseif #grid > MAX_CELLS then
    errors.raise("argument", "%s has %d cells, and the limit is 2^30", what, #grid)
  end
  checks.buffer(grid, what, use, like and like.device)
  if like then
    checks.shape(grid, what, like, "the input")
  end
end

---@param grid any
---@param what string
---@param axes? integer
---@param like? cs.Grid
local function check_numbers(grid, what, axes, like)
  check_grid(grid, what, "read", like)
  if not NUMBERS[grid.type] then
    errors.raise("argument", "%s must hold numbers of up to 32 bits, not %s", what, tostring(grid.type))
  elseif axes and grid.dimensions ~= axes then
    errors.raise("argument", "%s must have %d axes, and is %s", what, axes, size_text(grid))
  end
end

---@param out any
---@param like cs.Grid
---@param element string
---@return cs.Grid out a new grid if none was given
local function result_for(out, like, element)
  if out == nil then
    return jobs.new_like(like, element) --[[@as cs.Grid]]
  end
  check_grid(out, "`out`", "readwrite", like)
  checks.element(out, "`out`", element)
  return out
end

local function check_range(value, what, least, most)
  if expect.type(value, "number", what) ~= value or value < least or value > most then
    errors.raise("argument", "%s must be from %g to %g, not %s", what, least, most, errors.describe(value))
  end
end

local function flag(options, name)
  return expect.optional(options[name], "boolean", "`" .. name .. "`") or false
end

---@class cs.GridOptions: cs.CommandOptions
---@field out? cs.Grid a new one by default; it may be the input

---@class cs.BlurOptions: cs.GridOptions
---@field wrap? "clamp"|"repeat"|"mirror" what lies beyond the edges

---A Gaussian blur along every axis, out to 4 sigma.
---@param grid cs.Grid of numbers, or of vectors of floats
---@param sigma number in cells
---@param options? cs.BlurOptions
---@return cs.Grid out of floats, or of the same vectors
---@return cs.ProfileEvent? profile
function grids.blur(grid, sigma, options)
  check_grid(grid, "the grid", "read")
  if not VECTORS[grid.type] then
    check_numbers(grid, "the grid")
  end
  check_range(sigma, "sigma", 0, MAX_SIGMA)
  options = expect.options(options, BLUR_KEYS)
  local edge = expect.choice(options.wrap == nil and "clamp" or options.wrap, blur.EDGES, "`wrap`")
  local out = result_for(options.out, grid, VECTORS[grid.type] and tostring(grid.type) or "float")
  return jobs.perform(grid.device, options, blur.run, out, grid, sigma, edge)
end

---Each cell's exact Euclidean distance to the nearest cell that is zero, or `math.huge` if none is.
---@param grid cs.Grid
---@param options? cs.GridOptions
---@return cs.Grid out of floats
---@return cs.ProfileEvent? profile
function grids.distance(grid, options)
  check_numbers(grid, "the grid")
  if math.max(grid.width, grid.height, grid.depth) > distance.MAX_SIDE then
    errors.raise("argument", "the grid is %s, and the limit is %d a side", size_text(grid), distance.MAX_SIDE)
  end
  options = expect.options(options, OUT_KEYS)
  return jobs.perform(grid.device, options, distance.run, result_for(options.out, grid, "float"), grid)
end

---@class cs.NeighbourOptions: cs.GridOptions
---@field corners? boolean cells that touch only at a corner are neighbours too

---Numbers the connected regions of cells that are not zero, from 1, in the order of their first cells. It waits.
---@param grid cs.Grid
---@param options? cs.NeighbourOptions
---@return cs.Grid labels of ints, with 0 where the grid is
---@return integer count
---@return cs.Buffer sizes `sizes[n]` is the number of cells in region `n`, and `sizes[0]` is 0
---@return cs.ProfileEvent? profile
function grids.label(grid, options)
  check_numbers(grid, "the grid")
  options = expect.options(options, CORNER_KEYS)
  local corners = flag(options, "corners")
  local out = result_for(options.out, grid, "int")
  local sizes, profile = jobs.perform(grid.device, options, label, out, grid, corners)
  if profile then
    return out, #sizes - 1, sizes, profile
  end
  return out, #sizes - 1, sizes
end

---@param sources any
---@param costs cs.Grid
---@return integer[] indices
local function indices_of(sources, costs)
  if type(sources) ~= "table" or cs.type(sources) then
    errors.raise(
      "argument",
      "the sources must be a grid or a list of { x, y }, not %s",
      errors.describe(sources)
    )
  end
  local indices = {}
  for i = 1, expect.list(sources, "the sources") do
    local what = "source " .. i
    local x, y, _, axes = expect.triple(sources[i], what, 0, 0)
    if axes ~= 2 then
      errors.raise("argument", "%s must be { x, y }, as in { { 3, 4 } }", what)
    elseif x >= costs.width or y >= costs.height then
      errors.raise("argument", "%s is (%.0f, %.0f), outside the grid of %s", what, x, y, size_text(costs))
    end
    indices[i] = y * costs.width + x
  end
  return indices
end

---The cost of the cheapest path from any source to each cell, or `math.huge` where there is none. It waits.
---@param costs cs.Grid of stepping into each cell; 0 and `math.huge` are walls
---@param sources cs.Grid|integer[][] a grid that is not zero at them, or a list of `{ x, y }`
---@param options? cs.NeighbourOptions
---@return cs.Grid out of floats
---@return cs.ProfileEvent? profile
function grids.path_costs(costs, sources, options)
  check_numbers(costs, "the grid of costs", 2)
  if cs.type(sources) == "Buffer" then
    check_numbers(sources, "the grid of sources", 2, costs)
  else
    sources = indices_of(sources, costs)
  end
  options = expect.options(options, CORNER_KEYS)
  local corners = flag(options, "corners")
  return jobs.perform(
    costs.device,
    options,
    paths,
    result_for(options.out, costs, "float"),
    costs,
    sources,
    corners
  )
end

---@class cs.MarchOptions: cs.CommandOptions
---@field out? cs.Buffer such as a wrapped Mesh; by default a new one of the exact length
---@field closed? boolean also draws where the inside meets the grid's edges, half a cell beyond them

---@param value any
---@param is_seen table<number, true>
local function note_numbers(value, is_seen)
  for _, part in pairs(type(value) == "table" and value or {}) do
    note_numbers(part, is_seen)
  end
  is_seen[value] = true
  return is_seen
end

---Whether an element is so many floats and nothing else, as a Mesh's own type may be under any names.
---@param buffer cs.Buffer
---@param count integer
---@return boolean
local function holds_floats(buffer, count)
  local gpu, bytes = buffer.device, ""
  if gpu:sizeof(buffer.type) ~= 4 * count then
    return false
  end
  for i = 1, count do
    bytes = bytes .. gpu:pack("float", i + 0.5)
  end
  local is_seen = note_numbers(gpu:unpack(buffer.type, bytes), {})
  for i = 1, count do
    if not is_seen[i + 0.5] then
      return false
    end
  end
  return true
end

---@param axes 2|3
---@param vertex cs.TypeSpec
---@param floats integer in a vertex
---@param vertex_name string
---@return fun(field: cs.Grid, level?: number, options?: cs.MarchOptions): cs.Buffer, integer, cs.ProfileEvent?
local function marcher(axes, vertex, floats, vertex_name)
  local vertices = cs.array(vertex)
  return function(field, level, options)
    check_numbers(field, "the field", axes)
    level = level == nil and 0 or level
    check_range(level, "the level", -MAX_FLOAT, MAX_FLOAT)
    options = expect.options(options, MARCH_KEYS)
    local out, closed = options.out, flag(options, "closed")
    if out ~= nil then
      if cs.type(out) ~= "Buffer" or out.type ~= vertex and not holds_floats(out, floats) then
        local format = "`out` must be a Buffer of %s, or of another %d floats with no padding, not %s"
        errors.raise("argument", format, vertex_name, floats, errors.describe(out))
      end
      checks.buffer(out, "`out`", "readwrite", field.device)
    end
    local how = { level = level, closed = closed, vertex = vertex, vertices = vertices, out = out }
    local result, profile = jobs.perform(field.device, options, march, field, how)
    if profile then
      return result[1], result[2], profile
    end
    return result[1], result[2]
  end
end

---Waits for the lines where a 2D field crosses a level: two `vec2` for each, and the number of those.
grids.contour = marcher(2, "vec2", 2, "vec2")
---Waits for the triangles where a 3D field crosses a level: three `grids.Vertex` for each, and the number of those.
grids.surface = marcher(3, grids.Vertex, 6, "grids.Vertex")

return grids
