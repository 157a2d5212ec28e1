-- The range analysis: follows conditions, early exits and loops, and works out how large each integer can be
-- in terms of a run's size, scalars and lengths. It drops the checks that cannot fail in a run which passes its
-- guards, and notes the conditions, wraps and clamps that do nothing in the interior of the run.
local Facts = require "computeshader.compiler.optimise.facts"
local Terms = require "computeshader.compiler.optimise.terms"
local conditions = require "computeshader.compiler.optimise.conditions"
local ir = require "computeshader.compiler.ir.build"
local joins = require "computeshader.compiler.optimise.joins"
local loops = require "computeshader.compiler.optimise.loops"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.optimise.values"

---@class cs.RangeState
---@field terms cs.Terms
---@field facts cs.Facts
---@field values table<cs.Variable|cs.Resource, any> as they are at this point
---@field inputs table<cs.Resource, string> the kind of input of each resource that the host knows
---@field sizes cs.Quantity[] of the run, by axis
---@field first table<integer, cs.Quantity> the first id of the interior, by axis
---@field last table<integer, cs.Quantity>
---@field divisors table those that the host prepares, in a list and by term
---@field most_divisors integer
---@field is_guess boolean the sample is no real run
---@field is_checked boolean
---@field has_axes boolean the kernel asks about more than one
---@field misses integer proofs that failed for the sample, and might not for another run
---@field faults integer grows with each node that may record a fault
---@field is_faulty? boolean an operand of this node may, so none can be dropped
---@field steps integer
---@field depth integer of the loops around this point
---@field joins table<any, cs.Confluence> by label
---@field assigned table<cs.Node, cs.Variable[]>

local INT_MAX, visit = ir.INT_MAX, values.visit
---A larger kernel is left as it is.
local MOST_NODES = 40000

local statements = {}

---@return cs.Node statement
---@return boolean? ends whether its end cannot be reached
local function follow(state, node)
  return (statements[node.op] or statements.other)(state, node)
end

function statements.other(state, node)
  local result = nodes.map(node, function(operand)
    return (visit(state, operand))
  end)
  if node.result then
    state.facts:set(
      state.values,
      node.result.variable,
      values.unknown(state, { op = "zero", type = node.result.type })
    )
  end
  return result
end

function statements.evaluate(state, node)
  node = statements.other(state, node)
  return node[1].constant ~= nil and { op = "block" } or node
end

function statements.block(state, node)
  local result = nodes.copy(node)
  for i = 1, #node do
    local ends
    result[i], ends = follow(state, node[i])
    if ends then
      for rest = #node, i + 1, -1 do
        result[rest] = nil
      end
      return result, true
    end
  end
  return result
end

function statements.declare(state, node)
  local variable = node.variable
  if not node[1] then
    state.values[variable] = types.is_integer(variable.type) and { constant = 0.0 } or {}
    return node
  end
  local result = nodes.copy(node)
  result[1], state.values[variable] = visit(state, node[1])
  if node[1].type ~= variable.type then
    joins.forget(state, variable)
  end
  return result
end

function statements.assign(state, node)
  local result, target = nodes.copy(node), node[1]
  local value
  result[2], value = visit(state, node[2])
  if target.op == "variable" and target.type == node[2].type then
    state.facts:set(state.values, target.variable, value)
    return result
  end
  result[1] = target.op == "variable" and target or visit(state, target)
  if ir.root(target).variable then
    joins.forget(state, ir.root(target).variable)
  end
  return result
end

function statements.exit(state, node)
  joins.arrive(state, state.joins[node.label])
  return node, true
end

statements["if"] = function(state, node)
  local test, condition = visit(state, node[1])
  if test.constant ~= nil then
    return follow(state, node[test.constant and 2 or 3])
  end
  local result, join, facts, ends = nodes.copy(node), joins.open(state, node), state.facts, {}
  local outcomes = { [2] = {}, [3] = {} }
  result[1] = test
  -- A branch that surely exits goes first, so that all that the other learns can stay.
  local last = node[3][#node[3]]
  local order = last and last.op == "exit" and { 3, 2 } or { 2, 3 }
  for turn, branch in ipairs(order) do
    facts:rewind(join.mark)
    conditions.learn(facts, condition, branch == 2)
    result[branch], ends[turn] = follow(state, node[branch])
    if turn == 2 and ends[1] then
      return result, ends[2]
    elseif not ends[turn] then
      joins.arrive(state, join)
      for _, variable in ipairs(join.variables) do
        outcomes[branch][variable] = variable.type == types.bool and state.values[variable] or nil
      end
    end
  end
  joins.close(state, join)
  -- An `and` or an `or` whose second operand needs statements is a boolean that both branches assign.
  for variable, yes in pairs(outcomes[2]) do
    local no = outcomes[3][variable]
    if no and no ~= yes then
      facts:set(state.values, variable, conditions.choice(condition, yes, no))
    end
  end
  if ends[2] then
    conditions.learn(facts, condition, order[1] == 2)
  end
  return result
end

function statements.scope(state, node)
  local result, join = nodes.copy(node), joins.open(state, node)
  state.joins[node.label] = join
  local ends
  result[1], ends = follow(state, node[1])
  if not ends then
    joins.arrive(state, join)
  end
  state.joins[node.label] = nil
  return result, joins.close(state, join)
end

function statements.loop(state, node)
  return loops.endless(state, node, follow)
end

statements["for"] = function(state, node)
  return loops.counted(state, node, follow)
end

---@return table<cs.Resource, string> inputs
---@return integer most_divisors that still fit among the parameters
local function find_inputs(unit)
  local inputs, bytes = {}, 0
  for resource in pairs(unit.census.resources) do
    if resource.capture then
      inputs[resource], bytes = not resource.of and "scalar" or nil, bytes + 4
    end
  end
  for _, parameter in ipairs(unit.parameters) do
    inputs[parameter] = parameter.kind == "image" and "extent"
      or parameter.kind == "value" and "scalar"
      or nil
    inputs[parameter.length or inputs] = "extent"
    for _, extent in ipairs(parameter.extents or {}) do
      inputs[extent] = "extent"
    end
    bytes = bytes + (parameter.kind == "value" and 4 * types.words(parameter.type) or 24)
  end
  return inputs, bytes < 512 and 8 or 0
end

---@param unit cs.Translation
return function(unit)
  if unit.census.size > MOST_NODES or unit.options.optimise == false then
    return
  end
  local terms = Terms.new(unit.sample.read)
  local state = {
    terms = terms,
    facts = Facts.new(terms),
    values = {},
    sizes = {},
    first = {},
    last = {},
    divisors = {},
    is_guess = unit.sample.is_guess or false,
    is_checked = not unit.options.unchecked,
    has_axes = (unit.geometry.axes or 1) > 1,
    misses = 0,
    faults = 0,
    steps = 0,
    depth = 0,
    joins = {},
    assigned = {},
  }
  state.inputs, state.most_divisors = find_inputs(unit)
  for axis, id in ipairs(unit.geometry.ids) do
    state.sizes[axis] = terms:input({ kind = "size", axis = axis, least = 1.0, most = INT_MAX })
    state.values[id] = state.facts:unknown(0.0, terms:add(state.sizes[axis], -1.0))
    state.values[id][1].axis = axis
  end
  unit.body = follow(state, unit.body)
  unit.terms = terms
  unit.misses, unit.sizes, unit.edges = state.misses, state.sizes, { first = state.first, last = state.last }
end
