-- Follows one item through a kernel on the host, and lists the memory that it is certain to touch, and what
-- the data may have it write.
-- Only whole numbers and booleans are worked out. Every other value, and all that memory holds, is unknown:
-- a table, which lists what it was made from, so that a read counts only once its value is used. One that
-- `has_parts` is a vector or a struct, and lists those.
local effects = require "computeshader.compiler.races.effects"
local ir = require "computeshader.compiler.ir.build"
local operations = require "computeshader.compiler.races.operations"
local types = require "computeshader.compiler.ir.types"

---@class cs.DryAccess
---@field item cs.DryItem
---@field resource cs.Resource
---@field index? number nil if it is unknown
---@field part string which part of the element
---@field place? cs.Place
---@field phase integer how many barriers the item had passed
---@field step integer and how many meetings of its sub-group since
---@field order integer among the item's accesses
---@field statement? cs.Node of a write
---@field copies? cs.DryAccess the read whose value a write stores unchanged
---@field is_used? boolean of a read
---@field is_scattered? boolean data chooses its index
---@field memory any where it lies, as search.lua works that out
---@field address? string

---@class cs.DryItem
---@field ids integer[]
---@field accesses cs.DryAccess[]
---@field possible_writes cs.DryAccess[] that the data may have it make
---@field work integer nodes visited
---@field [string] any

local UNKNOWN = {}
---A loop is followed for so many turns, and an item for so many nodes.
local MOST_TURNS, MOST_WORK = 9, 4000
---Larger elements are left out.
local MOST_WORDS = 32
---What a statement gives in place of a label when the item can be followed no further.
local LOST = {}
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

---@return table? whole where the place lies, and its type; nil if it cannot be told from others
local function locate(item, place)
  local element = effects.element(place)
  local part, index = "", evaluate(item, element[2])
  use(item, index)
  -- The caller picks a swizzle's components out of the vector.
  local inner = place.op == "swizzle" and place[1] or place
  local data_type = inner.type
  while inner ~= element do
    local step = operations.positions(inner, inner[2] and evaluate(item, inner[2]))
    if not step or step[2] then
      return nil
    end
    part, inner = "." .. step[1] .. part, inner[1]
  end
  local is_wide = element.op == "wide"
  return {
    resource = element[1].resource,
    index = is_known(index) and index * (is_wide and element.type.count or 1) or nil,
    is_scattered = is_data(index),
    is_wide = is_wide,
    part = part,
    place = element.place or item.place,
    type = data_type,
  }
end

---@return table accesses one for each number in the place, nested as its value is
local function spread(item, whole, data_type, part, offset)
  local count = data_type.fields and #data_type.fields or data_type.count
  if not count then
    item.order = item.order + 1
    return {
      item = item,
      resource = whole.resource,
      index = whole.index and whole.index + offset,
      is_scattered = whole.is_scattered,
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
  if not whole or types.words(whole.type) > MOST_WORDS then
    return UNKNOWN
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
  return name == "local_id" and id % extent
    or name == "group_id" and math.floor(id / extent)
    or math.ceil(item.run.items[axis] / extent)
end

local function choose(item, condition, if_true, if_false)
  condition = evaluate(item, condition)
  if not is_known(condition) then
    return condition
  end
  local chosen = select(condition and 1 or 2, if_true, if_false)
  if chosen then
    return evaluate(item, chosen)
  end
  return condition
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

---Goes past a statement, or the rest of one, without following it.
---@return any label LOST if the item may not come out at its end, or may have waited for others in it
local function pass_over(item, statement)
  local found = effects.of(item.run.effects, statement)
  for _, variable in ipairs(found.variables) do
    item.values[variable] = { item.values[variable] or nil }
  end
  if found.synchronises then
    item.phase, item.step = item.phase + 1, 0
  end
  return (found.has_atomic and statement.label or next(found.exits)) and LOST or nil
end

local execute, execute_from

---An element that is given one value or another, whatever the data, counts as written.
local function keep_double_writes(item)
  local seen = {}
  for _, access in ipairs(item.unsure_writes) do
    local key = access.index and access.resource.name .. access.part .. " " .. access.index
    if key and seen[key] and seen[key].statement ~= access.statement then
      item.accesses[#item.accesses + 1] = access
    end
    seen[key or access] = access
  end
end

---@return boolean may_be whether some data would give a condition that value
local function may_be(item, node, wanted)
  if node.symbol == "!" then
    return may_be(item, node[1], not wanted)
  elseif node.symbol == (wanted and "&&" or "||") then
    return may_be(item, node[1], wanted) and may_be(item, node[2], wanted)
  elseif node.symbol == "&&" or node.symbol == "||" then
    return may_be(item, node[1], wanted) or may_be(item, node[2], wanted)
  end
  local value = evaluate(item, node)
  return value == wanted or is_data(value)
end

---Follows statements that the item may not reach.
---@param condition cs.Node under which it does
---@param first integer the statement of the block to start from
---@return boolean may_go_on whether the data may bring it to their end
local function explore(item, condition, wanted, block, first)
  local was_unsure, was_possible, phase, step = item.is_unsure, item.is_possible, item.phase, item.step
  item.is_unsure = true
  item.is_possible = was_possible and may_be(item, condition, wanted)
  local may_go_on = not execute_from(item, block, first) and item.is_possible
  item.is_unsure, item.is_possible, item.phase, item.step = was_unsure, was_possible, phase, step
  return may_go_on
end

local function unknown_branch(item, node, condition)
  local variables, before = effects.of(item.run.effects, node).variables, {}
  local outcomes = { [2] = {}, [3] = {} }
  use(item, condition)
  item.unsure_writes = item.is_unsure and item.unsure_writes or {}
  for i, variable in ipairs(variables) do
    before[i] = item.values[variable]
  end
  local goes_on_if
  for branch = 2, 3 do
    if explore(item, node[1], branch == 2, node[branch], 1) then
      goes_on_if = branch == 2
    end
    for i, variable in ipairs(variables) do
      outcomes[branch][i], item.values[variable] = item.values[variable], before[i]
    end
  end
  if not item.is_unsure then
    keep_double_writes(item)
  end
  item.goes_on_if[node] = goes_on_if
  local label = pass_over(item, node)
  for i, variable in ipairs(variables) do
    local a, b = outcomes[2][i], outcomes[3][i]
    item.values[variable].is_data = a ~= b
      and is_data(condition)
      and (is_known(a) or is_data(a))
      and (is_known(b) or is_data(b))
  end
  return label
end

---@return any label as `execute` gives it
function execute_from(item, block, first)
  for i = first, #block do
    local label = execute(item, block[i])
    local wanted = item.goes_on_if[block[i]]
    item.goes_on_if[block[i]] = nil
    if label == LOST and wanted ~= nil then
      -- What follows `if ... then return end` is as good as its other branch.
      local unsure_writes = item.unsure_writes
      item.unsure_writes = {}
      explore(item, block[i][1], wanted, block, i + 1)
      item.unsure_writes = unsure_writes
    end
    if label then
      return label
    end
  end
end

---@return any label as `execute` gives it
local function turns(item, node)
  local first, last, step = 1, 1, 1
  if node.op == "for" then
    first, last, step = evaluate(item, node[1]), evaluate(item, node[2]), evaluate(item, node[3])
  end
  if not (is_known(first) and is_known(last) and is_known(step)) then
    return LOST
  end
  for turn = 0, MOST_TURNS - 1 do
    local counter = first + turn * step
    if node.op ~= "loop" and (counter - last) * step > 0 then
      return nil
    end
    item.values[node.variable or node] = counter
    local label = execute(item, node[#node])
    if label then
      return label ~= node.label and label or nil
    end
  end
  return LOST
end

---@param item cs.DryItem
---@param node cs.Node
---@return any label that the item leaves for, or LOST; nil if it goes on
function execute(item, node)
  local op, root = node.op, node.op == "assign" and ir.root(node[1])
  if item.work > MOST_WORK or op == "error" then
    return op == "error" and node or LOST
  elseif op == "block" then
    return execute_from(item, node, 1)
  elseif op == "if" then
    local condition = evaluate(item, node[1])
    if is_known(condition) then
      return execute(item, node[condition and 2 or 3])
    end
    return unknown_branch(item, node, condition)
  elseif op == "exit" then
    return node.label
  elseif node.label then
    local label = turns(item, node)
    if label == LOST then
      return pass_over(item, node)
    end
    return label
  elseif op == "declare" then
    item.values[node.variable] = node.variable.type and evaluate(item, node[1] or ir.zero(node.variable.type))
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
  if op == "barrier" then
    item.phase, item.step = item.phase + 1, 0
  elseif node.needs then
    item.step = item.step + 1
  end
end

---@param run cs.DryRun
---@param ids integer[] the item's global ids
---@return cs.DryItem
return function(run, ids)
  local item = { run = run, ids = ids, values = {}, accesses = {}, phase = 0, step = 0, order = 0, work = 0 }
  item.possible_writes, item.is_possible, item.goes_on_if = {}, true, {}
  execute(item, run.body)
  return item
end
