-- Refuses a barrier that only some items reach. Each value and each point in the code has a level:
-- the same for the whole group, the same within each sub-group, or the item's own.
local ir = require "computeshader.compiler.ir.nodes"
local problem = require "computeshader.compiler.problem"

local uniformity = { GROUP = 0, SUBGROUP = 1, ITEM = 2 }

local max = math.max
local analyse

local function raise(state, key, level)
  if level > (state.levels[key] or 0) then
    state.levels[key], state.has_changed = level, true
  end
end

local function demand(state, needs, control, caller)
  if control > needs.level then
    local where = caller and needs.place ~= caller and " (at " .. problem.position(needs.place) .. ")" or ""
    local who = needs.level == uniformity.GROUP and "group" or "sub-group"
    local why = who == "group"
        and needs.name ~= "barrier"
        and " on this device, which has no sub-groups of its own"
      or ""
    local format = "every item of a %s must reach %s%s%s, but some may skip it or leave early; "
      .. "move it out of conditions and loops that depend on the item, and guard the work instead of returning"
    problem.throw(caller or needs.place, format, who, needs.name, where, why)
  elseif not state.needs or needs.level < state.needs.level then
    state.needs = needs
  end
end

local function level_of(state, node, control)
  local level, levels = 0, node.op == "call" and {}
  for i = 1, #node do
    local operand = level_of(state, node[i], control)
    level = max(level, operand)
    if levels then
      levels[i] = operand
    end
  end
  if levels then
    local summary = analyse(state.known, node.instance, levels)
    if summary.needs then
      demand(state, summary.needs, control, node.place)
    end
    for i, parameter in ipairs(node.instance.parameters) do
      if parameter.by_reference and parameter.is_written then
        raise(state, node[i].variable, max(control, summary.levels[parameter] or 0))
      end
    end
    return summary.levels.result or 0
  end
  local owner = node.variable and (state.levels[node.variable] or 0) or node.resource and node.resource.level
  return node.level or owner or node.op == "intrinsic" and #node == 0 and uniformity.ITEM or level
end

---@return integer control the level of the code that follows
local function walk(state, node, control, loop)
  local op = node.op
  if node.needs then
    demand(state, node.needs, control)
  end
  if op == "block" then
    for _, statement in ipairs(node) do
      control = walk(state, statement, control, loop)
    end
  elseif op == "if" then
    local inner, exits = max(control, level_of(state, node[1], control)), state.exits
    state.exits = 0
    walk(state, node[2], inner, loop)
    walk(state, node[3], inner, loop)
    control, state.exits = max(control, state.exits), max(exits, state.exits)
  elseif op == "loop" or op == "for" or op == "once" then
    local inner, exits, returns = control, state.exits, state.returns
    for i = 1, #node - 1 do
      inner = max(inner, level_of(state, node[i], control))
    end
    if node.variable then
      raise(state, node.variable, inner)
    end
    state.returns = 0
    walk(state, node[#node], max(inner, state.levels[node] or 0), node)
    raise(state, node, state.returns)
    control, state.exits, state.returns =
      max(control, state.returns), max(exits, state.returns), max(returns, state.returns)
  elseif op == "break" then
    raise(state, loop, control)
    state.exits = max(state.exits, control)
  elseif op == "return" then
    raise(state, "result", max(control, level_of(state, node, control)))
    state.exits, state.returns = max(state.exits, control), max(state.returns, control)
  elseif op == "declare" then
    raise(state, node.variable, node[1] and level_of(state, node[1], control) or 0)
  else
    local level = max(control, level_of(state, node, control))
    local target = op == "assign" and ir.root(node[1]) or node.result
    if target and target.variable then
      raise(state, target.variable, op == "atomic" and uniformity.ITEM or level)
    end
  end
  return control
end

function analyse(known, instance, argument_levels)
  known[instance] = known[instance] or {}
  local key = table.concat(argument_levels)
  if not known[instance][key] then
    local state = { known = known, levels = {} }
    for i, parameter in ipairs(instance.parameters) do
      state.levels[parameter] = argument_levels[i]
    end
    repeat
      state.has_changed, state.exits, state.returns = false, 0, 0
      walk(state, instance.body, uniformity.GROUP)
    until not state.has_changed
    known[instance][key] = state
  end
  return known[instance][key]
end

---@param kernel cs.Function
function uniformity.verify(kernel)
  analyse({}, kernel, {})
end

return uniformity
