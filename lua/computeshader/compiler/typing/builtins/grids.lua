-- The methods of grids, which are buffers whose elements lie in rows.
local assignments = require "computeshader.compiler.typing.assignments"
local cells = require "computeshader.compiler.typing.builtins.cells"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"

local grids = {}

local int = types.int

---A grid has fewer than 2^31 cells, so this cannot overflow for a cell that is inside.
---@return cs.Node offset
local function offset_of(extents, at)
  local offset = at[#at]
  for axis = #at - 1, 1, -1 do
    local row = ir.bounded(ir.binary("*", int, offset, extents[axis]), 0, ir.INT_MAX - 1)
    offset = ir.bounded(ir.binary("+", int, row, at[axis]), 0, ir.INT_MAX - 1)
  end
  return offset
end

local function element_at(surface, at)
  local element = ir.element(surface.node, offset_of(surface.extents, at))
  element.is_element = true
  return element
end

---@param grid cs.Node
---@return cs.Surface
local function surface_of(grid)
  local surface = { node = grid, noun = "cell", extents = {} }
  for axis, extent in ipairs(grid.resource.extents) do
    surface.extents[axis] = ir.resource(extent)
  end
  function surface.read(at)
    return values.load(element_at(surface, at))
  end
  return surface
end

local methods = {}

function methods.set(c, surface, arguments, name)
  local location = cells.locate(c, surface, arguments, name, true)
  if #arguments > location.next_argument then
    c:fail("%s has %d axes, and set takes one value after them", surface.node, #location.at)
  end
  local place = element_at(surface, location.at)
  place.guard, place.place = location.guard, c:place()
  assignments.store_in_memory(c, place, arguments[#arguments])
end

---A cell that is outside has the index -1, so that the access which it was meant for is dropped too.
function methods.index(c, surface, arguments, name)
  local location = cells.locate(c, surface, arguments, name)
  local offset = offset_of(surface.extents, location.at)
  return location.guard and ir.select(location.guard, offset, ir.literal(-1)) or offset
end

---@param c cs.Context
---@param name string
---@param arguments cs.Node[] the grid first
---@return cs.Node[] results
function grids.call(c, name, arguments)
  local grid = arguments[1]
  if not grid.resource.extents then
    local format = "%s has no method '%s'; index it, or take a grid, whose type is like \"float[,]\""
    c:fail(format, grid, name)
  end
  local method = methods[name]
    or cells.methods[name]
    or c:fail("a grid has :get, :set, :wrap, :clamp, :sample, :index, .width and .height, not :%s", name)
  return { method(c, surface_of(grid), arguments, name) }
end

return grids
