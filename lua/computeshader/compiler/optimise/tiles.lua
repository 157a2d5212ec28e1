-- Gives one work item several neighbouring items. On a GPU they share loads, and wait for them together.
-- On a CPU a work item takes a stretch of a row, and runs its items as the lanes of vectors.
local ir = require "computeshader.compiler.ir.build"
local jam = require "computeshader.compiler.optimise.jam"
local lanes = require "computeshader.compiler.optimise.lanes"
local nodes = require "computeshader.compiler.ir.nodes"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"
local wide_calls = require("computeshader.compiler.emit.opencl").wide_calls
local work_item = require "computeshader.compiler.ir.work_item"

local int, bool, literal, binary = types.int, types.bool, ir.literal, ir.binary
local is_check, is_loop = nodes.is_check, trees.is_rolled
---A GPU's work item takes fewer if they call sin or the like, since a driver is slow to build each such call.
local GPU_ITEMS, FEWER_ITEMS = 4, 2
---In nodes: the largest body for a GPU that shares no loads, that has loops, or is a stencil, and the largest for a CPU.
local LIGHT_BODY, LARGEST_WITH_LOOPS, LARGEST_STENCIL, LARGEST_FOR_LANES = 120, 300, 3000, 6000
---A run of fewer items with loops leaves too much of a large GPU idle.
local LEAST_WITH_LOOPS = 2 ^ 17
local MOST_EAGER_LOADS = 16
---A CPU's driver takes too long over the lanes of more.
local MOST_CHECKS, MOST_LOOPS = 32, 8
local LONG_STRETCH = 1024
---A run must be no larger, so that no id in its last tile overflows. An indirect run is larger.
local LARGEST_SIZE = ir.INT_MAX - 2 ^ 16

local function plus(a, b)
  b = type(b) == "number" and literal(b) or b
  return b.constant == 0 and a or ir.bounded(binary("+", int, a, b), 0, ir.INT_MAX)
end

local function times(a, factor)
  return factor == 1 and a or ir.bounded(binary("*", int, a, literal(factor)), 0, LARGEST_SIZE + 2 ^ 15)
end

local function size_along(unit, axis)
  local size = ir.swizzle(ir.resource(unit.geometry.size), { axis })
  return ir.bounded({ op = "convert", type = int, size }, 1, LARGEST_SIZE)
end

---@return integer count of the nodes that pass the test, once loops are unrolled
local function count(node, test)
  local total = test(node) and 1 or 0
  for i = 1, #node do
    total = total + count(node[i], test)
  end
  return total * (node.unroll == true and trees.turns(node) or 1)
end

---@param branch 2|3 of the test for the interior
---@return cs.Node body for the items in the interior, or for any item
local function body_for(unit, branch)
  local body = nodes.rewrite(unit.body, {
    ["if"] = function(node)
      return node.is_interior and node[branch] or nil
    end,
  }, nodes.STATEMENTS)
  if unit.fault and not trees.find(body, is_check) then
    body = nodes.copy(body)
    body[#body] = nil -- it has no fault to hand over
  end
  return body
end

---@return table map for `trees.clone`, which makes the body of the item with that id on the axis
local function ids_at(tile, id)
  local map = {}
  for axis, resource in ipairs(tile.ids) do
    map[resource] = axis == tile.axis and id or ir.resource(tile.geometry.ids[axis])
  end
  return map
end

local function rolled(node)
  node.unroll = node.unroll ~= true and node.unroll or nil
end

---@return cs.Node block for one item anywhere, after which the work item can take another
local function any_item(unit, tile, id)
  local block = trees.clone(body_for(unit, 3), ids_at(tile, id), rolled)
  return {
    op = "block",
    block,
    unit.fault and ir.assign(ir.element(ir.resource(unit.fault), literal(0)), literal(0, types.uint)),
  }
end

---@return cs.Node condition that the items from `first` to `last` are all in the run's interior
local function are_inside(unit, tile, first, last)
  local condition
  for axis, id in ipairs(tile.geometry.ids) do
    local limits, is_along = (unit.interior or {})[axis], axis == tile.axis
    if limits then
      condition = ir.both(
        condition,
        binary(">=", bool, is_along and first or ir.resource(id), ir.swizzle(limits, { 1 }))
      )
      condition = ir.both(
        condition,
        binary("<=", bool, is_along and last or ir.resource(id), ir.swizzle(limits, { 2 }))
      )
    elseif is_along then
      condition = ir.both(condition, binary("<", bool, last, size_along(unit, axis)))
    end
  end
  return condition --[[@as cs.Node]]
end

---@return table<cs.Resource, true> buffers that nothing writes, where a stencil is small enough to load all it may need
local function unwritten(unit, body)
  local buffers, is_worth = {}, unit.is_disjoint and count(body, trees.is_element) <= MOST_EAGER_LOADS
  for _, parameter in ipairs(is_worth and unit.parameters or {}) do
    buffers[parameter] = parameter.length and true
  end
  nodes.each_statement(body, function(node)
    buffers[node.op == "assign" and ir.root(node[1]).resource or node] = nil
  end)
  return buffers
end

---A stencil's edge gets a body of its own. In any other kernel, an item that lies outside the run repeats the first
---one's reading, and writes nothing.
local function for_gpu(unit, tile, inner)
  local start = times(ir.resource(tile.geometry.ids[tile.axis]), tile.items)
  if tile.stride > 1 then
    local offset = work_item.local_id(tile.geometry, 1)
    start = plus(times(work_item.group_id(tile.geometry, 1), tile.size[1]), offset)
  end
  local declaration, first = trees.declare("first", start)
  local is_stencil = tile.kind == "stencil"
  local size, has_edge = size_along(unit, tile.axis), unit.interior or is_stencil
  local block, maps, exists = { op = "block" }, {}, {}
  for k = 1, tile.items do
    local id = plus(has_edge and start or first, (k - 1) * tile.stride)
    exists[k] = not has_edge and k > 1 and binary("<", bool, id, size) or nil
    block[k], id = trees.declare("item", exists[k] and ir.select(exists[k], id, first) or id)
    maps[k] = ids_at(tile, id)
  end
  if is_stencil and unit.target.is_nvidia_glsl then
    -- It would put off the other items' sums until after the first write, and keep all their terms in registers.
    exists[1] = binary("==", bool, work_item.opaque_zero(tile.geometry), literal(0, types.uint))
  end
  local together = jam.run(block, inner, maps, exists, is_stencil and unwritten(unit, inner) or nil)
  if not has_edge then
    return { op = "block", declaration, ir.when(binary("<", bool, first, size), together) }
  end
  local last, counter =
    plus(first, (tile.items - 1) * tile.stride), { name = "item", type = int, fixed = true }
  local top = ir.bounded(binary("-", int, size, literal(1)), 0, LARGEST_SIZE)
  local limit = ir.bounded(ir.intrinsic("min", int, last, top), 0, LARGEST_SIZE)
  local edge = any_item(unit, tile, ir.variable(counter))
  local loop =
    { op = "for", label = {}, variable = counter, unroll = 1, first, limit, literal(tile.stride), edge }
  return {
    op = "block",
    declaration,
    { op = "if", are_inside(unit, tile, first, last), together, { op = "block", loop } },
  }
end

---A light body is there twice, for whole vectors and for single items. A heavy one, which would take the driver twice
---as long, parks the lanes beyond the run's end instead, unless the edge needs a body of its own anyway.
local function for_cpu(unit, tile, inner)
  local next_item = ir.variable({ name = "next_item", type = int })
  local lane_id = ir.variable({ name = "item", type = int, fixed = true })
  local reach = ir.intrinsic("min", int, plus(next_item, tile.size[1]), size_along(unit, 1))
  local declaration, stop = trees.declare("stop", reach)
  local is_masked = not unit.interior and trees.size(inner) > 2 * LIGHT_BODY
  local in_lanes = lanes(
    trees.clone(inner, ids_at(tile, lane_id)),
    lane_id.variable,
    next_item,
    is_masked and stop or nil,
    unit
  )
  if not in_lanes then
    return nil
  end
  local label, last = {}, plus(next_item, work_item.CPU_LANES - 1)
  local step = { op = "block", in_lanes, ir.assign(next_item, plus(next_item, work_item.CPU_LANES)) }
  if not is_masked then
    local fits = ir.both(are_inside(unit, tile, next_item, last), binary("<", bool, last, stop))
    step = {
      op = "if",
      fits,
      step,
      { op = "block", any_item(unit, tile, next_item), ir.assign(next_item, plus(next_item, 1)) },
    }
  end
  local turn =
    { op = "block", ir.when(binary(">=", bool, next_item, stop), { op = "exit", label = label }), step }
  return {
    op = "block",
    { op = "declare", variable = next_item.variable, times(ir.resource(tile.geometry.ids[1]), tile.size[1]) },
    declaration,
    { op = "loop", label = label, turn },
  }
end

local function is_long_call(node)
  return node.op == "intrinsic" and wide_calls[node.name] ~= nil
end

---@return "light"|"stencil"|"loops"|nil kind of a body that gains by several items to a work item on a GPU
local function kind_of(unit, inner)
  local size, has_axes = trees.size(inner), (unit.geometry.axes or 1) > 1
  local has_loops = size <= LARGEST_STENCIL and trees.find(inner, is_loop)
  local function is_obstacle(node)
    -- Outside a loop, one item with a large element has enough to wait for.
    local is_large = not has_loops and trees.is_element(node) and types.words(node.type) > 2
    return is_large
      or is_check(node)
      or node.op == "atomic"
      or node.op == "texel"
      or trees.is_large_array(node)
  end
  if size > (has_loops and LARGEST_WITH_LOOPS or LARGEST_STENCIL) or trees.find(inner, is_obstacle) then
    return nil
  elseif has_loops then
    -- Along one axis, items with loops are often too few to share work items and still fill the device.
    return has_axes and jam.takes_loops(inner, unit.geometry.ids) and "loops" or nil
  end
  return has_axes and count(inner, trees.is_element) > 3 and "stencil"
    or size <= LIGHT_BODY and "light"
    or nil
end

---@return table? tile
local function gpu_tile(unit, inner)
  local kind, group, terms = not unit.options.group_size and kind_of(unit, inner), unit.group_size, unit.terms
  if not kind then
    return nil
  end
  local items = trees.find(inner, is_long_call) and FEWER_ITEMS or GPU_ITEMS
  if (unit.geometry.axes or 1) == 1 then
    return { axis = 1, items = items, stride = group[1], group = group, size = { group[1] * items, 1, 1 } }
  end
  local rows = math.min(kind == "loops" and 4 or 8, math.floor(group[1] * group[2] * group[3] / 32))
  local is_guess, area = unit.sample.is_guess, terms:multiply(unit.sizes[1], unit.sizes[2])
  if
    rows > 0
    and terms:wish(rows * items, unit.sizes[2], is_guess)
    and (kind ~= "loops" or terms:wish(LEAST_WITH_LOOPS, area, is_guess))
  then
    local size = { 32, rows * items, 1 }
    return { axis = 2, kind = kind, items = items, stride = 1, group = { 32, rows, 1 }, size = size }
  end
end

---@return table? tile
local function cpu_tile(unit, inner)
  local size, stretch, loops = trees.size(inner), unit.group_size[1], count(inner, is_loop)
  local is_light = size <= 2 * LIGHT_BODY and loops == 0
  if not unit.options.group_size and ((unit.geometry.axes or 1) > 1 or is_light) then
    stretch = LONG_STRETCH
  end
  local is_quick_to_build = size <= LARGEST_FOR_LANES
    and loops <= MOST_LOOPS
    and count(inner, is_check) <= MOST_CHECKS
  return stretch >= work_item.CPU_LANES
      and is_quick_to_build
      and { axis = 1, group = { 1, 1, 1 }, size = { stretch, 1, 1 } }
    or nil
end

---An item that asks about its group, or that may wait for another item, keeps a work item to itself.
local function needs_own_work_item(node)
  local waits = node.op == "atomic"
    and (node.action == "load" or node.action == "compare_exchange" or node.action == "exchange")
  return node.op == "id" or waits and not node[1].resource.is_ours
end

---@param unit cs.Translation
return function(unit)
  local target, terms = unit.target, unit.terms
  if
    not terms
    or unit.whole_groups
    or unit.is_out_of_line
    or target.is_llvmpipe
    -- Intel's runtime makes vectors of items by itself, and its vectoriser crashes on ours.
    or target.is_cpu and not target.is_pocl
  then
    return
  end
  local inner, wishes = body_for(unit, 2), #terms.wishes
  local tile = (target.is_cpu and cpu_tile or gpu_tile)(unit, inner)
  tile = tile and not trees.find(unit.body, needs_own_work_item) and tile or nil
  for _, size in ipairs(unit.sizes) do
    tile = terms.value(size) <= LARGEST_SIZE and tile or nil
  end
  if tile then
    tile.ids, tile.geometry = unit.geometry.ids, work_item.new(tile.group, unit.geometry)
  end
  local body = tile and (target.is_cpu and for_cpu or for_gpu)(unit, tile, inner)
  if not body then
    terms.wishes[wishes + 1], terms.wishes[wishes + 2] = nil, nil
    return
  end
  terms:assume(unit.sizes[tile.axis], LARGEST_SIZE)
  unit.body, unit.geometry, unit.tile = body, tile.geometry, tile.size
end
