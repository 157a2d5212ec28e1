-- Where a work item is, in terms of what the launch provides.
local hidden = require "computeshader.data.hidden"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"

local work_item = {}

work_item.LANES = 32
---How many items a CPU runs as one vector.
work_item.CPU_LANES = 16

---@class cs.ItemLayout
---@field group_size integer[]
---@field items integer in a group
---@field size cs.Resource the items asked for, and the kernel's origin in reports
---@field base cs.Resource the first group, where a run is split
---@field ids cs.Resource[]
---@field axes? integer the highest that the kernel asks about
---@field stream? cs.Variable[] the state of `math.random`
---@field lanes? cs.Resource the shared array through which emulated sub-groups exchange values

local int, uint, literal = types.int, types.uint, ir.literal

local function hidden_vector(name)
  return { kind = "hidden", name = name, is_ours = true, type = types.vector(uint, 4) }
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

local function group(geometry, axis)
  return ir.binary("+", uint, native("group_id", axis, nodes.GROUP), along(geometry.base, axis))
end

---@param group_size integer[]
---@param original? cs.ItemLayout whose arguments it shares, where work items are grouped otherwise than items
---@return cs.ItemLayout
function work_item.new(group_size, original)
  local geometry = {
    group_size = group_size,
    size = original and original.size or hidden_vector(hidden.SIZE),
    base = original and original.base or hidden_vector(hidden.BASE),
    axes = original and original.axes,
    ids = {},
  }
  geometry.items = group_size[1] * group_size[2] * group_size[3]
  for axis, extent in ipairs(group_size) do
    local id = group(geometry, axis)
    if extent > 1 then
      id = ir.binary(
        "+",
        uint,
        ir.binary("*", uint, id, literal(extent, uint)),
        native("local_id", axis, nodes.ITEM)
      )
    end
    geometry.ids[axis] = {
      kind = "computed",
      name = "cs_id_" .. ("xyz"):sub(axis, axis),
      is_ours = true,
      id_axis = axis,
      type = int,
      value = ir.convert(id, int),
      level = extent > 1 and nodes.ITEM or nodes.GROUP,
      low = 0.0,
      high = ir.INT_MAX - 1,
    }
  end
  return geometry
end

---@alias cs.PositionQuery fun(geometry: cs.ItemLayout, axis: integer): cs.Node

---@type cs.PositionQuery
function work_item.global_id(geometry, axis)
  return ir.resource(geometry.ids[axis])
end

---@param node cs.Node
---@return cs.Node? id the global id that the node is, under whatever name
function work_item.as_id(node)
  local value = node.variable and node.variable.fixed and node.variable.value
  if value and value.type == node.type then
    return work_item.as_id(value)
  end
  return node.op == "resource" and node.resource.id_axis and node or nil
end

---@param geometry cs.ItemLayout
---@return cs.Node zero whose value no driver can work out
function work_item.opaque_zero(geometry)
  local zero = ir.binary(">>", uint, along(geometry.size, 4), literal(31, uint))
  zero.is_opaque = true
  return zero
end

---An indirect run knows no size, and gives one beyond any int.
local function size_along(geometry, axis)
  local asked, extent = along(geometry.size, axis), literal(geometry.group_size[axis], uint)
  local launched = ir.binary("*", uint, native("group_count", axis, nodes.GROUP), extent)
  return ir.select(ir.binary(">", types.bool, asked, literal(ir.INT_MAX, uint)), launched, asked)
end

---@type cs.PositionQuery
function work_item.global_size(geometry, axis)
  local node = as_int(size_along(geometry, axis), 1, ir.INT_MAX)
  node.size_axis = axis
  return node
end

---@type cs.PositionQuery
function work_item.local_size(geometry, axis)
  return literal(geometry.group_size[axis])
end

---@type cs.PositionQuery
function work_item.local_id(geometry, axis)
  local extent = geometry.group_size[axis]
  return extent == 1 and literal(0) or as_int(native("local_id", axis, nodes.ITEM), 0, extent - 1)
end

---@type cs.PositionQuery
function work_item.group_id(geometry, axis)
  return as_int(group(geometry, axis), 0, math.floor((ir.INT_MAX - 1) / geometry.group_size[axis]))
end

---@type cs.PositionQuery
function work_item.group_count(geometry, axis)
  local extent = geometry.group_size[axis]
  local rounded = ir.binary("+", uint, size_along(geometry, axis), literal(extent - 1, uint))
  return as_int(ir.binary("/", uint, rounded, literal(extent, uint)), 1, math.ceil(ir.INT_MAX / extent))
end

---@param geometry cs.ItemLayout
---@return cs.Node index of the item in its group, x first
function work_item.local_index(geometry)
  local index, stride = work_item.local_id(geometry, 1), geometry.group_size[1]
  for axis = 2, 3 do
    if geometry.group_size[axis] > 1 then
      local term = ir.bounded(
        ir.binary("*", int, work_item.local_id(geometry, axis), literal(stride)),
        0,
        geometry.items
      )
      index = ir.bounded(ir.binary("+", int, index, term), 0, geometry.items - 1)
      stride = stride * geometry.group_size[axis]
    end
  end
  return index
end

---@param geometry cs.ItemLayout
---@return cs.Node? outside whether the item lies past the size that was asked for
function work_item.is_outside(geometry)
  local outside
  for axis, extent in ipairs(geometry.group_size) do
    if extent > 1 then
      local past =
        ir.binary(">=", types.bool, ir.bits(work_item.global_id(geometry, axis)), along(geometry.size, axis))
      outside = ir.either(outside, past)
    end
  end
  return outside
end

---@param geometry cs.ItemLayout
---@return cs.Node? is_edge whether the group reaches past the size that was asked for
function work_item.is_edge(geometry)
  local edge
  for axis, extent in ipairs(geometry.group_size) do
    if extent > 1 then
      local whole = ir.binary("/", uint, along(geometry.size, axis), literal(extent, uint))
      local past = ir.binary(">=", types.bool, group(geometry, axis), whole)
      edge = ir.either(edge, past)
    end
  end
  return edge
end

return work_item
