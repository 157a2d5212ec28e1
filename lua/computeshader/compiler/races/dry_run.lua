-- Follows one item through a kernel on the host, and lists the memory that it is certain to touch, and what
-- the data may have it write.
local effects = require "computeshader.compiler.races.effects"
local evaluation = require "computeshader.compiler.races.evaluation"

local evaluate, is_data, is_known, use =
  evaluation.evaluate, evaluation.is_data, evaluation.is_known, evaluation.use
---A loop is followed for so many turns, and an item for so many nodes.
local MOST_TURNS, MOST_WORK = 9, 4000
---What a statement gives in place of a label when the item can be followed no further.
local LOST = {}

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
  local op = node.op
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
  end
  evaluation.perform(item, node)
end

---@param run cs.DryRun
---@param ids integer[] the item's global ids
---@return cs.DryItem
return function(run, ids)
  local item = evaluation.new_item(run, ids)
  item.is_possible, item.goes_on_if = true, {}
  execute(item, run.body)
  return item
end
