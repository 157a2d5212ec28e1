-- Where a work item is, in terms of what the launch provides.
local ir = require "computeshader.compiler.ir.nodes"
local kinds = require "computeshader.compiler.ir.types"
local uniformity = require "computeshader.compiler.passes.uniformity"

local grids = {}

grids.LANES = 32

---@class cs.Position
---@field group_size integer[]
---@field items integer in a group
---@field size cs.Resource the items asked for, and the kernel's origin in reports
---@field base cs.Resource the first group, where a run is split
---@field ids cs.Resource[]
---@field [string] any

local int, uint, literal = kinds.int, kinds.uint, ir.literal

local function hidden(name)
  return { kind = "hidden", name = name, is_ours = true, type = kinds.vector(uint, 4) }
end

local function along(resource, axis)
  return ir.swizzle(ir.resource(resource), { axis })
end

local function native(name, axis, level)
  return { op = "id", name = name, axis = axis, type = uint, level = level }
end

local function as_int(node, low, high)
  return ir.bounded({ op = "convert", type = int, node }, low, high)
end

local function group(grid, axis)
  return ir.binary("+", uint, native("group_id", axis, uniformity.GROUP), along(grid.base, axis))
end

---@param group_size integer[]
---@return cs.Position
function grids.new(group_size)
  local grid = { group_size = group_size, size = hidden "cs_size", base = hidden "cs_base", ids = {} }
  grid.items = group_size[1] * group_size[2] * group_size[3]
  for axis, extent in ipairs(group_size) do
    local id = group(grid, axis)
    if extent > 1 then
      id = ir.binary(
        "+",
        uint,
        ir.binary("*", uint, id, literal(extent, uint)),
        native("local_id", axis, uniformity.ITEM)
      )
    end
    grid.ids[axis] = {
      kind = "computed",
      name = "cs_id_" .. ("xyz"):sub(axis, axis),
      is_ours = true,
      id_axis = axis,
      type = int,
      value = ir.convert(id, int),
      level = extent > 1 and uniformity.ITEM or uniformity.GROUP,
      low = 0.0,
      high = ir.INT_MAX - 1,
    }
  end
  return grid
end

---@alias cs.PositionQuery fun(grid: cs.Position, axis: integer): cs.Node

---@type cs.PositionQuery
function grids.global_id(grid, axis)
  return ir.resource(grid.ids[axis])
end

---@param node cs.Node
---@return cs.Node? id the global id that the node is, under whatever name
function grids.as_id(node)
  while
    node.variable
    and node.variable.fixed
    and node.variable.value
    and node.variable.value.type == node.type
  do
    node = node.variable.value
  end
  return node.op == "resource" and node.resource.id_axis and node or nil
end

---An index that is an item's own id is in range if the run's size is, which the host can see once for all items.
---@param inside cs.Node whether the index is in range
---@param index cs.Node
---@param resource? cs.Resource what it indexes
---@param side integer of an image, from 1; 1 for a buffer
---@return cs.Node inside
function grids.unless_size_fits(inside, index, resource, side)
  local id = resource and (resource.kind == "buffer" or resource.kind == "image") and grids.as_id(index)
  if not id then
    return inside
  end
  local need = { resource = resource, side = side, axis = id.resource.id_axis }
  return ir.binary("||", kinds.bool, { op = "size_fits", type = kinds.bool, need = need }, inside)
end

---@param grid cs.Position
---@return cs.Node zero that no driver can know to be one
function grids.hidden_zero(grid)
  return ir.binary(">>", uint, along(grid.size, 4), literal(31, uint))
end

---An indirect run knows no size, and gives one beyond any int.
local function size_along(grid, axis)
  local asked, extent = along(grid.size, axis), literal(grid.group_size[axis], uint)
  local launched = ir.binary("*", uint, native("group_count", axis, uniformity.GROUP), extent)
  return ir.select(ir.binary(">", kinds.bool, asked, literal(ir.INT_MAX, uint)), launched, asked)
end

---@type cs.PositionQuery
function grids.global_size(grid, axis)
  return as_int(size_along(grid, axis), 1, ir.INT_MAX)
end

---@type cs.PositionQuery
function grids.local_size(grid, axis)
  return literal(grid.group_size[axis])
end

---@type cs.PositionQuery
function grids.local_id(grid, axis)
  local extent = grid.group_size[axis]
  return extent == 1 and literal(0) or as_int(native("local_id", axis, uniformity.ITEM), 0, extent - 1)
end

---@type cs.PositionQuery
function grids.group_id(grid, axis)
  return as_int(group(grid, axis), 0, math.floor((ir.INT_MAX - 1) / grid.group_size[axis]))
end

---@type cs.PositionQuery
function grids.group_count(grid, axis)
  local extent = grid.group_size[axis]
  local rounded = ir.binary("+", uint, size_along(grid, axis), literal(extent - 1, uint))
  return as_int(ir.binary("/", uint, rounded, literal(extent, uint)), 1, math.ceil(ir.INT_MAX / extent))
end

---@param grid cs.Position
---@return cs.Node index of the item in its group, x first
function grids.local_index(grid)
  local index, stride = grids.local_id(grid, 1), grid.group_size[1]
  for axis = 2, 3 do
    if grid.group_size[axis] > 1 then
      local term = ir.bounded(ir.binary("*", int, grids.local_id(grid, axis), literal(stride)), 0, grid.items)
      index = ir.bounded(ir.binary("+", int, index, term), 0, grid.items - 1)
      stride = stride * grid.group_size[axis]
    end
  end
  return index
end

---@param grid cs.Position
---@return cs.Node? outside whether the item lies past the size that was asked for
function grids.is_outside(grid)
  local outside
  for axis, extent in ipairs(grid.group_size) do
    if extent > 1 then
      local past = ir.binary(">=", kinds.bool, ir.bits(grids.global_id(grid, axis)), along(grid.size, axis))
      outside = outside and ir.binary("||", kinds.bool, outside, past) or past
    end
  end
  return outside
end

---@param grid cs.Position
---@return cs.Node? is_edge whether the group reaches past the size that was asked for
function grids.is_edge(grid)
  local edge
  for axis, extent in ipairs(grid.group_size) do
    if extent > 1 then
      local whole = ir.binary("/", uint, along(grid.size, axis), literal(extent, uint))
      local past = ir.binary(">=", kinds.bool, group(grid, axis), whole)
      edge = edge and ir.binary("||", kinds.bool, edge, past) or past
    end
  end
  return edge
end

return grids
