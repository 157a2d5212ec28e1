-- Works out a kernel's expressions for one item on the host, and notes the memory that they touch.
-- Only whole numbers and booleans are worked out. Every other value, and all that memory holds, is unknown:
-- a table, which lists what it was made from, so that a read counts only once its value is used. One that
-- `has_parts` is a vector or a struct, and lists those.
local effects = require "computeshader.compiler.races.effects"
local ir = require "computeshader.compiler.ir.build"
local operations = require "computeshader.compiler.races.operations"
local places = require "computeshader.compiler.races.places"
local types = require "computeshader.compiler.ir.types"

---@class cs.DryAccess
---@field item cs.DryItem
---@field resource cs.Resource
---@field index? number nil if it is unknown
---@field part string which part of the element
---@field node cs.Node the place in the kernel
---@field place? cs.Place
---@field phase integer how many barriers the item had passed
---@field step integer and how many meetings of its sub-group since
---@field order integer among the item's accesses
---@field statement? cs.Node of a write
---@field copies? cs.DryAccess the read whose value a write stores unchanged
---@field is_used? boolean of a read
---@field is_scattered? boolean data chooses its index
---@field is_after_skip? boolean the item had skipped turns of a loop, which may be why its index is unknown
---@field memory any where it lies, as sample.lua works that out
---@field element? string in that memory
---@field address? string of its part of that element

---@class cs.DryItem
---@field ids integer[]
---@field accesses cs.DryAccess[]
---@field possible_writes cs.DryAccess[] that the data may have it make
---@field adds cs.DryAccess[] its atomic additions, apart from its other accesses
---@field takes_every_way? boolean it goes both ways where the data decides, so its accesses are only possible
---@field work integer nodes visited
---@field [string] any

local UNKNOWN = {}
local MEMORY = { buffer = true, shared = true }

local function is_known(value)
  return type(value) ~= "table"
end

local function use(item, value)
  local pending = { not item.is_unsure and value or nil }
  while pending[1] do
    value = table.remove(pending)
    if not is_known(value) and value ~= UNKNOWN and not value.is_used then
      value.is_used = true
      for i = 1, #value do
        pending[#pending + 1] = value[i] or nil
      end
    end
  end
end

---@return boolean is_data whether the value comes from memory or from a hash, and so could be anything
local function is_data(value)
  if is_known(value) then
    return false
  elseif value.is_data == nil then
    value.is_data = value.resource ~= nil
    for i = 1, #value do
      value.is_data = value.is_data or is_data(value[i])
    end
  end
  return value.is_data
end

local evaluate

---@return table whole where the place lies, and its type. One that `is_vague` lies somewhere in that part.
local function locate(item, place)
  local element = effects.element(place)
  local part, index, is_vague = "", evaluate(item, element[2]), false
  use(item, index)
  -- The caller picks a swizzle's components out of the vector.
  local inner = place.op == "swizzle" and place[1] or place
  local data_type = inner.type
  while inner ~= element do
    local inner_index = inner[2] and evaluate(item, inner[2])
    local step = operations.positions(inner, inner_index)
    use(item, inner_index)
    if step and not step[2] then
      part = "." .. step[1] .. part
    else
      part, is_vague = "", true
    end
    inner = inner[1]
  end
  local is_wide = element.op == "wide"
  return {
    node = place,
    resource = element[1].resource,
    index = is_known(index) and index * (is_wide and element.type.count or 1) or nil,
    is_scattered = is_data(index),
    is_wide = is_wide,
    is_vague = is_vague or types.words(data_type) > places.MOST_WORDS,
    part = part,
    place = element.place or item.place,
    type = data_type,
  }
end

---@return table accesses one for each number in the place, nested as its value is
local function spread(item, whole, data_type, part, offset)
  local count = data_type.fields and #data_type.fields or data_type.count
  if not count or whole.is_vague then
    item.order = item.order + 1
    return {
      item = item,
      node = whole.node,
      resource = whole.resource,
      index = whole.index and whole.index + offset,
      is_scattered = whole.is_scattered,
      is_after_skip = item.has_skipped,
      part = part,
      place = whole.place,
      phase = item.phase,
      step = item.step,
      order = item.order,
    }
  end
  local parts = { has_parts = true }
  for i = 1, count do
    local inner = data_type.fields and data_type.fields[i].type or data_type.element
    parts[i] =
      spread(item, whole, inner, whole.is_wide and part or part .. "." .. i, whole.is_wide and i - 1 or 0)
  end
  return parts
end

---@return table accesses UNKNOWN for a place that is not followed
local function accesses_to(item, place)
  local whole = locate(item, place)
  if whole.is_vague then
    return item.takes_every_way and spread(item, whole, whole.type, whole.part, 0) or UNKNOWN
  end
  local accesses = spread(item, whole, whole.type, whole.part, 0)
  return place.op == "swizzle" and operations.apply(place, { accesses }) or accesses
end

---Adds each access to a list. With a `statement`, they write the parts of `value`.
local function record(list, accesses, statement, value)
  if accesses.resource then
    list[#list + 1], accesses.statement = accesses, statement
    accesses.copies = not is_known(value) and value.resource and value or nil
  end
  for i = 1, #accesses do
    record(list, accesses[i], statement, not is_known(value) and value.has_parts and value[i])
  end
end

local function read(item, place)
  local accesses = accesses_to(item, place)
  if not item.is_unsure then
    record(item.accesses, accesses)
  end
  return accesses
end

local function position(item, name, axis)
  local extent, id = item.run.group_size[axis], item.ids[axis]
  if not id then
    return UNKNOWN
  end
  return name == "local_id" and id % extent
    or name == "group_id" and math.floor(id / extent)
    or math.ceil(item.run.items[axis] / extent)
end

---@param is_by_data? boolean whether data chooses between them
---@return any value that stands for both, where two ways meet
local function join(a, b, is_by_data)
  if a == b then
    return a
  elseif is_known(a) or is_known(b) or not (a.has_parts and b.has_parts) then
    return { is_data = is_by_data or is_data(a) or is_data(b), a, b }
  end
  local parts = { has_parts = true }
  for i = 1, #a do
    parts[i] = join(a[i], b[i], is_by_data)
  end
  return parts
end

---@param if_true cs.Node|false false stands for true
---@param if_false cs.Node|false
local function choose(item, condition, if_true, if_false)
  condition = evaluate(item, condition)
  if not (is_known(condition) or item.takes_every_way) then
    return condition
  end
  local a = condition and (not if_true or evaluate(item, if_true))
  local b = condition ~= true and if_false and evaluate(item, if_false) or false
  if is_known(condition) then
    return (select(condition and 1 or 2, a, b))
  end
  use(item, condition)
  return join(a, b, is_data(condition))
end

---@param item cs.DryItem
---@param node cs.Node
---@return any value a number, a boolean or a table
function evaluate(item, node)
  local op, resource = node.op, node.resource
  local value
  item.work = item.work + 1
  if node.constant ~= nil then
    return node.type == types.float and UNKNOWN or node.constant
  elseif node.variable then
    value = item.values[node.variable]
  elseif resource then
    value = resource.id_axis and item.ids[resource.id_axis] or item.run.inputs[resource]
  elseif op == "id" then
    value = position(item, node.name, node.axis)
  elseif op == "select" then
    value = choose(item, node[1], node[2], node[3])
  elseif node.symbol == "&&" or node.symbol == "||" then
    value = choose(item, node[1], node.symbol == "&&" and node[2], node.symbol == "||" and node[2])
  elseif op == "check" then
    -- Were it false, the run would fail anyway.
    item.place, value = node.site.place, evaluate(item, node[1])
    value = value ~= false
  elseif node[1] and MEMORY[(ir.root(node).resource or UNKNOWN).kind] then
    value = read(item, node)
  else
    local operands = {}
    for i = 1, #node do
      operands[i] = evaluate(item, node[i])
    end
    value, operands.is_data = operations.apply(node, operands), node.name == "hash" or nil
    return value == nil and operands or value
  end
  return value == nil and UNKNOWN or value
end

local function write(item, statement)
  local value, accesses = evaluate(item, statement[2]), accesses_to(item, statement[1])
  record(item.is_unsure and item.unsure_writes or item.accesses, accesses, statement, value)
  if item.is_unsure and item.is_possible then
    record(item.possible_writes, accesses, statement, value)
  end
  use(item, value)
end

---@return any whole the new value of the variable that the place lies in
local function with_part(item, place, value)
  if place.variable then
    return value
  end
  local old = evaluate(item, place[1])
  local positions = operations.positions(place, place[2] and evaluate(item, place[2]))
  if not (positions and old.has_parts) then
    return with_part(item, place[1], { old, value })
  end
  local new = { has_parts = true }
  for i = 1, #old do
    new[i] = old[i]
  end
  for i, at in ipairs(positions) do
    new[at] = positions[2] and value.has_parts and value[i] or value
  end
  return with_part(item, place[1], new)
end

---Runs a statement that has no others inside it, and leaves for no label.
---@param item cs.DryItem
---@param node cs.Node
local function perform(item, node)
  local op, root = node.op, node.op == "assign" and ir.root(node[1])
  if op == "declare" then
    item.values[node.variable] = node.variable.type and evaluate(item, node[1] or ir.zero(node.variable.type))
    is_data(item.takes_every_way and item.values[node.variable]) -- now, as a long chain is too deep for recursion
  elseif root and root.variable then
    item.values[root.variable] = with_part(item, node[1], evaluate(item, node[2]))
  elseif root and MEMORY[root.resource.kind] then
    write(item, node)
  else
    for i = 1, #node do
      use(item, evaluate(item, node[i]))
    end
    item.values[node.result and node.result.variable or node] = nil
  end
  if op == "atomic" and node.action == "add" and not item.is_unsure then
    item.place = node.place
    record(item.adds, accesses_to(item, ir.atomic_place(node)), node, false)
  elseif op == "barrier" then
    item.phase, item.step = item.phase + 1, 0
  elseif node.needs then
    item.step = item.step + 1
  end
end

---@param run cs.DryRun
---@param ids integer[] the item's global ids; none for any item
---@return cs.DryItem
local function new_item(run, ids)
  local item = { run = run, ids = ids, values = {}, phase = 0, step = 0, order = 0, work = 0 }
  item.accesses, item.possible_writes, item.adds = {}, {}, {}
  return item
end

return {
  evaluate = evaluate,
  is_data = is_data,
  is_known = is_known,
  join = join,
  new_item = new_item,
  perform = perform,
  use = use,
}
