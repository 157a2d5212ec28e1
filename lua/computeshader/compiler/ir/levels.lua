-- Works out how widely each variable and each loop is the same: for the whole group, within each sub-group,
-- or for one item only.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"

local levels = {}

local max = math.max

---@class cs.Levels
---@field of table<cs.Variable|cs.Node, integer> by variable and by loop; nil stands for the whole group
---@field widest? integer the widest set of items that must reach some statement together
---@field unmet? { name: string, level: integer, place: cs.Place } the first such need that is not met
---@field [string] any

local function raise(state, key, level)
  if level > (state.of[key] or 0) then
    state.of[key], state.has_changed = level, true
  end
end

---@param state cs.Levels
---@param node cs.Node an expression
---@return integer
function levels.of(state, node)
  if node.level or node.variable or node.resource then
    return node.level
      or state.of[node.variable or node.resource]
      or node.resource and node.resource.level
      or 0
  end
  local level = node.op == "intrinsic" and #node == 0 and nodes.ITEM or 0
  for i = 1, #node do
    level = max(level, levels.of(state, node[i]))
  end
  return level
end
local level_of = levels.of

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
  if node.needs then
    state.widest = math.min(state.widest or nodes.ITEM, node.needs.level)
    state.unmet = state.unmet or control > node.needs.level and node.needs or nil
  end
  if op == "block" then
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
    walk(state, node[#node], max(control, op ~= "scope" and state.of[node] or 0))
    raise(state, node, after_exits(state, control))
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

---@param body cs.Node
---@param given? table<cs.Resource, integer> levels in place of the resources' own; it becomes the result's `of`
---@return cs.Levels
function levels.find(body, given)
  local state = { of = given or {}, has_changed = true }
  while state.has_changed and not state.unmet do
    state.has_changed, state.exits = false, {}
    walk(state, body, nodes.GROUP)
  end
  return state
end

return levels
