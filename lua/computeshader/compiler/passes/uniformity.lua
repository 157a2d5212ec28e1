-- Refuses a barrier that only some items reach. Each value and each point in the code has a level:
-- the same for the whole group, the same within each sub-group, or the item's own.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local problem = require "computeshader.compiler.problem"

local max = math.max

local function raise(state, key, level)
  if level > (state.levels[key] or 0) then
    state.levels[key], state.has_changed = level, true
  end
end

local function refuse(needs)
  local who = needs.level == nodes.GROUP and "group" or "sub-group"
  local why = who == "group"
    and needs.name ~= "barrier"
    and " on this device, which has no sub-groups of its own"
  local format = "every item of a %s must reach %s%s, but some may skip it or leave early; "
    .. "move it out of conditions and loops that depend on the item, and guard the work instead of returning"
  problem.throw(needs.place, format, who, needs.name, why or "")
end

local function level_of(state, node)
  if node.level or node.variable or node.resource then
    return node.level or state.levels[node.variable] or node.resource and node.resource.level or 0
  end
  local level = node.op == "intrinsic" and #node == 0 and nodes.ITEM or 0
  for i = 1, #node do
    level = max(level, level_of(state, node[i]))
  end
  return level
end

---@return integer level of the code here, given the items that have taken an exit and not yet come back
local function after_exits(state, control)
  for _, level in pairs(state.exits) do
    control = max(control, level)
  end
  return control
end

local function walk(state, node, control)
  local op = node.op
  control = after_exits(state, control)
  if node.needs and control > node.needs.level then
    refuse(node.needs)
  elseif op == "block" then
    for _, statement in ipairs(node) do
      walk(state, statement, control)
    end
  elseif op == "if" then
    control = max(control, level_of(state, node[1]))
    walk(state, node[2], control)
    walk(state, node[3], control)
  elseif op == "loop" or op == "for" or op == "scope" then
    for i = 1, #node - 1 do
      control = max(control, level_of(state, node[i]))
    end
    if node.variable then
      raise(state, node.variable, control)
    end
    -- An item that leaves a loop also misses the start of its later turns.
    walk(state, node[#node], max(control, op ~= "scope" and state.levels[node] or 0))
    raise(state, node, after_exits(state, 0))
    state.exits[node.label] = nil
  elseif op == "exit" then
    state.exits[node.label] = control
  elseif op == "declare" then
    raise(state, node.variable, node[1] and level_of(state, node[1]) or 0)
  elseif op == "assign" and ir.root(node[1]).variable then
    raise(state, ir.root(node[1]).variable, max(control, level_of(state, node)))
  elseif node.result then
    raise(state, node.result.variable, nodes.ITEM)
  end
end

---@param unit cs.Translation
return function(unit)
  local state = { levels = {} }
  nodes.each(unit.body, function(node)
    state.has_changed = state.has_changed or node.needs ~= nil
    unit.whole_groups = unit.whole_groups or node.op == "barrier"
  end)
  while state.has_changed do
    state.has_changed, state.exits = false, {}
    walk(state, unit.body, nodes.GROUP)
  end
end
