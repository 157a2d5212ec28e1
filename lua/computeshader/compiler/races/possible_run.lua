-- Follows one item along every way that the data might take it, and lists all the memory that it may touch.
local effects = require "computeshader.compiler.races.effects"
local evaluation = require "computeshader.compiler.races.evaluation"

local evaluate, is_known = evaluation.evaluate, evaluation.is_known
---A loop that ends on a test is followed for so many turns. After so many nodes, any loop is followed for one.
local MOST_TURNS, MOST_WORK = 9, 4000

---The ways that lead to the end of one statement.
---@class cs.Meeting
---@field variables cs.Variable[] that the statement assigns
---@field values? any[] of those, joined over the ways that have arrived
---@field is_by_data? boolean data chooses among the ways
---@field phase integer
---@field step integer

---@return cs.Meeting
local function new_meeting(item, statement)
  return { variables = effects.of(item.run.effects, statement).variables, phase = 0, step = 0 }
end

---@param meeting cs.Meeting
local function arrive(item, meeting)
  local values = meeting.values or {}
  for i, variable in ipairs(meeting.variables) do
    local value = item.values[variable]
    if values[i] ~= nil and value ~= nil then
      value = evaluation.join(values[i], value, meeting.is_by_data)
    end
    values[i] = value
  end
  meeting.values = values
  if item.phase > meeting.phase or item.phase == meeting.phase and item.step > meeting.step then
    meeting.phase, meeting.step = item.phase, item.step
  end
end

---Takes the item on from where the ways have met.
---@param meeting cs.Meeting
---@return boolean has_left whether no way came there
local function go_on(item, meeting)
  for i, variable in ipairs(meeting.values and meeting.variables or {}) do
    item.values[variable] = meeting.values[i]
  end
  item.phase, item.step = meeting.phase, meeting.step
  return not meeting.values
end

---@param loop cs.Node
---@return boolean is_hurried whether the item has had its share of work, and skips the loop's other turns
local function is_hurried(item, loop)
  local run = item.run
  if item.work >= MOST_WORK and effects.of(run.effects, loop).synchronises then
    -- Others hurry at other turns, so its count of barriers can be compared with theirs no more.
    run.hurries = (run.hurries or 0) + 1
    item.phase = item.phase + MOST_WORK * run.hurries
  end
  return item.work >= MOST_WORK
end

local execute

local function both_branches(item, node, condition)
  local before, after, was_by_data = new_meeting(item, node), new_meeting(item, node), item.is_by_data
  evaluation.use(item, condition)
  after.is_by_data = evaluation.is_data(condition)
  item.is_by_data = was_by_data or after.is_by_data
  arrive(item, before)
  for branch = 2, 3 do
    go_on(item, before)
    if not execute(item, node[branch]) then
      arrive(item, after)
    end
  end
  item.is_by_data = was_by_data
  return go_on(item, after)
end

---Makes unknown what the turn just followed has changed, as the turns after it would change it again.
---@param start cs.Meeting that the item arrived at before that turn
---@param is_skip boolean whether those turns are certain to come
local function generalise(item, start, is_skip)
  item.has_skipped = item.has_skipped or is_skip
  arrive(item, start)
  go_on(item, start)
end

---Follows the first two turns and the last, where a `for` has known limits.
---@return boolean has_left
local function counted_turns(item, node, first, last, step)
  local count, turn = math.floor((last - first) / step) + 1, 0
  while turn < count do
    local start = new_meeting(item, node)
    arrive(item, start)
    item.values[node.variable] = first + turn * step
    if execute(item, node[4]) then
      return true
    end
    local following = is_hurried(item, node) and count or turn == 1 and math.max(count - 1, 2) or turn + 1
    if following > turn + 1 then
      generalise(item, start, true)
    end
    turn = following
  end
  return false
end

---Follows a loop whose length is unknown: its first turn, and then one that stands for any other.
---@param ending cs.Meeting
---@param counter? table the value of a `for`'s variable
local function uncounted_turns(item, node, ending, counter)
  local has_generalised = false
  for turn = 1, MOST_TURNS do
    local start = new_meeting(item, node)
    arrive(item, start)
    item.values[node.variable or node] = counter
    if execute(item, node[#node]) then
      return
    end
    local is_last = has_generalised or turn == MOST_TURNS or is_hurried(item, node)
    if ending.values or is_last then
      -- Until some way has left the loop, each turn is certain, and its values stay known.
      has_generalised, start.is_by_data = true, ending.is_by_data
      generalise(item, start, not ending.values)
    end
    if is_last then
      return arrive(item, ending)
    end
  end
end

local function labelled(item, node)
  local ending, was_by_data = new_meeting(item, node), item.is_by_data
  item.meetings[node.label], item.is_by_data = ending, false
  if node.op == "loop" then
    uncounted_turns(item, node, ending)
  elseif node.op == "for" then
    local limits = { evaluate(item, node[1]), evaluate(item, node[2]), evaluate(item, node[3]) }
    if not (is_known(limits[1]) and is_known(limits[2]) and is_known(limits[3])) then
      evaluation.use(item, limits)
      ending.is_by_data = evaluation.is_data(limits)
      arrive(item, ending)
      uncounted_turns(item, node, ending, limits)
    elseif limits[3] == 0 or not counted_turns(item, node, limits[1], limits[2], limits[3]) then
      arrive(item, ending)
    end
  elseif not execute(item, node[1]) then
    arrive(item, ending)
  end
  item.is_by_data = was_by_data
  return go_on(item, ending)
end

---@param item cs.DryItem
---@param node cs.Node
---@return boolean? has_left whether no way comes out at its end
function execute(item, node)
  local op = node.op
  if op == "block" then
    for _, statement in ipairs(node) do
      if execute(item, statement) then
        return true
      end
    end
  elseif op == "if" then
    local condition = evaluate(item, node[1])
    if is_known(condition) then
      return execute(item, node[condition and 2 or 3])
    end
    return both_branches(item, node, condition)
  elseif op == "exit" then
    local ending = item.meetings[node.label]
    ending.is_by_data = ending.is_by_data or item.is_by_data
    arrive(item, ending)
    return true
  elseif node.label then
    return labelled(item, node)
  else
    evaluation.perform(item, node)
    return op == "error"
  end
end

---@param run cs.DryRun
---@param ids integer[] the item's global ids; none for any item
---@return cs.DryItem
return function(run, ids)
  local item = evaluation.new_item(run, ids)
  item.takes_every_way, item.meetings = true, {}
  execute(item, run.body)
  return item
end
