-- The range analysis: follows conditions, early exits and loops, and works out how large each integer can be
-- in terms of a run's size, scalars and lengths. It drops the checks that cannot fail in a run which passes its
-- guards, and notes the conditions, wraps and clamps that do nothing in the interior of the run.
local Facts = require "computeshader.compiler.optimise.facts"
local Terms = require "computeshader.compiler.optimise.terms"
local arithmetic = require "computeshader.compiler.optimise.arithmetic"
local conditions = require "computeshader.compiler.optimise.conditions"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.optimise.values"

---@class cs.RangeState
---@field terms cs.Terms
---@field facts cs.Facts
---@field values table<cs.Variable|cs.Resource, any> as they are at this point
---@field inputs table<cs.Resource, string> the kind of input of each resource that the host knows
---@field sizes cs.Bound[] of the run, by axis
---@field first table<integer, cs.Bound> the first id of the interior, by axis
---@field last table<integer, cs.Bound>
---@field divisors table those that the host prepares, in a list and by term
---@field most_divisors integer
---@field is_guess boolean the sample is no real run
---@field is_checked boolean
---@field has_axes boolean the kernel asks about more than one
---@field misses integer proofs that failed for the sample, and might not for another run
---@field faults integer grows with each node that may record a fault
---@field is_faulty? boolean an operand of this node may, so none can be dropped
---@field steps integer
---@field joins table<any, cs.Join> by label
---@field assigned table<cs.Node, cs.Variable[]>

---Where paths meet, with what each variable that they assign may be there.
---@class cs.Join
---@field variables cs.Variable[]
---@field before table<cs.Variable, any>
---@field after table<cs.Variable, table>
---@field mark integer
---@field is_reached? boolean

local int, INT_MAX, HUGE = types.int, ir.INT_MAX, math.huge
local least, most, visit = Terms.least, Terms.most, values.visit
---Past so many steps, a loop's variables are given up on, and its body is followed only once.
local MOST_STEPS = 12000
---The same for the whole pass, which leaves larger kernels as they are.
local MOST_NODES = 40000

local statements = {}

---@return cs.Node statement
---@return boolean? ends whether its end cannot be reached
local function follow(state, node)
  return (statements[node.op] or statements.other)(state, node)
end

---@return cs.Variable[] variables from outside the statement that it may change
local function assigned_in(state, node)
  if not state.assigned[node] then
    local list, seen = {}, {}
    local function add(variable)
      list[#list + 1], seen[variable] = not seen[variable] and variable or nil, true
    end
    for _, part in ipairs(node) do
      local target = part.op == "assign" and ir.root(part[1]) or part.result
      if part.op == "declare" then
        seen[part.variable] = true
      elseif target and target.variable then
        add(target.variable)
      elseif part[1] and nodes.STATEMENTS[part.op] then
        for _, variable in ipairs(assigned_in(state, part)) do
          add(variable)
        end
      end
    end
    state.assigned[node] = list
  end
  return state.assigned[node]
end

local function forget(state, variable)
  state.facts:set(state.values, variable, values.unknown(state, ir.variable(variable)))
end

---@return cs.Join
local function open_join(state, node)
  local join = { variables = assigned_in(state, node), before = {}, after = {}, mark = state.facts:mark() }
  for _, variable in ipairs(join.variables) do
    join.before[variable] = state.values[variable]
  end
  return join
end

local function contains(form, part)
  for _, atom in ipairs(part) do
    if form[atom] ~= part[atom] then
      return false
    end
  end
  return part[1] ~= nil
end

---Adds this path to those that meet. A variable has bounds, and perhaps also bounds on how much it has gained.
local function arrive(state, join)
  local facts, terms = state.facts, state.terms
  for _, variable in ipairs(join.variables) do
    local value, known = state.values[variable], join.after[variable]
    local new = { value = value }
    if types.is_integer(variable.type) then
      new.fits, new.low, new.high = arithmetic.fits_int(facts, value), facts:bounds(value)
      if contains(value, join.before[variable]) then
        new.least_gain, new.most_gain = facts:bounds(facts:combine(value, join.before[variable], -1.0))
      end
    end
    if known and new.low then
      new.fits, new.low, new.high =
        new.fits and known.fits, terms:min(new.low, known.low), terms:max(new.high, known.high)
      local gains = new.least_gain and known.least_gain
      new.least_gain = gains and terms:min(new.least_gain, known.least_gain)
      new.most_gain = gains and terms:max(new.most_gain, known.most_gain)
    end
    new.value, join.after[variable] = (not known or known.value == value) and value or nil, new
  end
  join.is_reached = true
end

---@return boolean ends whether no path gets here
local function close_join(state, join)
  local facts = state.facts
  facts:rewind(join.mark)
  for _, variable in ipairs(join.is_reached and join.variables or {}) do
    local known, value = join.after[variable], join.after[variable].value
    if not known.low then
      value = value or {}
    elseif value then
      facts:limit(value, known.low, known.high)
    elseif known.least_gain then
      value = facts:combine(join.before[variable], facts:unknown(known.least_gain, known.most_gain), 1.0)
      value.fits = known.fits
      facts:limit(value, known.low, known.high)
    else
      value = facts:unknown(known.low, known.high)
      value.fits = known.fits
    end
    facts:set(state.values, variable, value)
  end
  return not join.is_reached
end

function statements.other(state, node)
  local result = nodes.map(node, function(operand)
    return (visit(state, operand))
  end)
  if node.result then
    state.facts:set(state.values, node.result.variable, values.unknown(state, { type = node.result.type }))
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
    forget(state, variable)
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
    forget(state, ir.root(target).variable)
  end
  return result
end

function statements.exit(state, node)
  arrive(state, state.joins[node.label])
  return node, true
end

statements["if"] = function(state, node)
  local test, condition = visit(state, node[1])
  if test.constant ~= nil then
    return follow(state, node[test.constant and 2 or 3])
  end
  local result, join, facts, ends = nodes.copy(node), open_join(state, node), state.facts, {}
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
      arrive(state, join)
      for _, variable in ipairs(join.variables) do
        outcomes[branch][variable] = variable.type == types.bool and state.values[variable] or nil
      end
    end
  end
  close_join(state, join)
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
  local result, join = nodes.copy(node), open_join(state, node)
  state.joins[node.label] = join
  local ends
  result[1], ends = follow(state, node[1])
  if not ends then
    arrive(state, join)
  end
  state.joins[node.label] = nil
  return result, close_join(state, join)
end

---What a variable is taken to gain over a loop, from what it gained in a first turn.
---@param turns? cs.Bound the most that the loop has, if that is known
---@return table? guess
local function guess_gain(state, first_turn, turns)
  local terms, low, high = state.terms, first_turn.least_gain, first_turn.most_gain
  if not low then
    return nil
  elseif turns then
    low, high = terms:min(low, 0.0), terms:max(high, 0.0)
    local all_low, all_high = terms:product(turns, turns, low, high)
    return { least_gain = low, most_gain = high, low = all_low, high = all_high }
  elseif terms:assume(0.0, low) then
    return { least_gain = 0.0, most_gain = HUGE, low = 0.0, high = HUGE }
  end
  return terms:assume(high, 0.0) and { least_gain = -HUGE, most_gain = 0.0, low = -HUGE, high = 0.0 } or nil
end

---Gives a variable the value that it has at the start of any turn, if the guess is right.
local function start_turn(state, variable, guess)
  local facts, before = state.facts, state.values[variable]
  if not guess then
    return forget(state, variable)
  end
  local value = facts:combine(before, facts:unknown(guess.low, guess.high), 1.0)
  local low, high = facts:bounds(value)
  if variable.type == int then
    value.fits = state.terms:assume_within(low, high, -INT_MAX - 1, INT_MAX)
  end
  if variable.type ~= int or not state.is_checked then
    facts:limit(
      value,
      variable.type == int and -INT_MAX - 1 or 0.0,
      variable.type == int and INT_MAX or 2 ^ 32 - 1
    )
  end
  facts:set(state.values, variable, value)
end

---Follows one turn, which stands for them all.
---@return cs.Node body, cs.Join end_of_turn
local function follow_turn(state, node, guesses, enter)
  for _, variable in ipairs(assigned_in(state, node)) do
    start_turn(state, variable, guesses[variable])
  end
  if enter then
    arrive(state, state.joins[node.label]) -- a `for` ends at the start of a turn
    enter()
  end
  local turn = open_join(state, node)
  local body, ends = follow(state, node[#node])
  if not ends then
    arrive(state, turn)
  end
  return body, turn
end

---Forgets a turn that was followed only to try a guess, with all that it assumed.
local function trial(state)
  local guards, misses, first, last =
    state.terms.guards, state.misses, nodes.copy(state.first), nodes.copy(state.last)
  local count, mark, earlier = #guards, state.facts:mark(), {}
  for _, join in pairs(state.joins) do
    earlier[join] = { after = nodes.copy(join.after), is_reached = join.is_reached }
  end
  return function()
    for i = #guards, count + 1, -1 do
      guards[i] = nil
    end
    for join, kept in pairs(earlier) do
      join.after, join.is_reached = kept.after, kept.is_reached
    end
    state.misses, state.first, state.last = misses, first, last
    state.facts:rewind(mark)
  end
end

---A first turn suggests how the integers change. The guesses that a general turn bears out hold by induction.
---@param enter? function sets the counter
local function follow_loop(state, node, turns, enter)
  local terms, guesses, is_first = state.terms, {}, false
  for _, variable in ipairs(state.steps < MOST_STEPS and assigned_in(state, node) or {}) do
    if types.is_integer(variable.type) then
      guesses[variable], is_first = { low = 0.0, high = 0.0 }, true
    end
  end
  while true do
    local join, undo = open_join(state, node), next(guesses) and trial(state)
    state.joins[node.label] = join
    local body, turn = follow_turn(state, node, guesses, enter)
    local is_right = not is_first
    if is_first then
      undo()
    end
    for _, variable in ipairs(join.variables) do
      local guess, found = guesses[variable], turn.after[variable]
      if guess and is_first then
        guesses[variable] = found and guess_gain(state, found, turns)
      elseif guess and found then
        local holds = found.least_gain
          and terms:assume_within(found.least_gain, found.most_gain, guess.least_gain, guess.most_gain)
        guesses[variable], is_right = holds and guess or nil, is_right and holds
      end
    end
    if is_right then
      state.joins[node.label] = nil
      return body, close_join(state, join)
    elseif not is_first then
      undo()
      guesses = state.steps < MOST_STEPS and guesses or {}
    end
    is_first = false
  end
end

function statements.loop(state, node)
  local result = nodes.copy(node)
  local ends
  result[1], ends = follow_loop(state, node)
  return result, ends
end

statements["for"] = function(state, node)
  local facts, terms, result, forms = state.facts, state.terms, nodes.copy(node), {}
  for i = 1, 3 do
    result[i], forms[i] = visit(state, node[i])
    forms[i] = arithmetic.fits_int(facts, forms[i]) and forms[i] or facts:unknown(-INT_MAX - 1, INT_MAX)
  end
  local step_low, step_high = facts:bounds(forms[3])
  local rises = most(step_high) > 0 and terms:assume(1.0, step_low)
  local falls = not rises and terms:assume(step_high, -1.0)
  local bottom, top = forms[falls and 2 or 1], forms[falls and 1 or 2]
  local low, bottom_high = facts:bounds(bottom)
  local top_low, high = facts:bounds(top)
  local turns
  if rises or falls then
    local _, span = facts:bounds(facts:combine(top, bottom, -1.0))
    local stride = rises and step_low or terms:multiply(step_high, -1.0)
    local steps = terms:floor_divide(span, stride)
    turns = terms:max(terms:add(steps, 1.0), 0.0)
    high = rises
        and low == bottom_high
        and step_low == step_high
        and terms:add(low, terms:multiply(steps, stride))
      or high
    result[3] = arithmetic.tightened(result[3], rises and 1.0 or -HUGE, falls and -1.0 or HUGE)
  else
    low, high = terms:min(low, top_low), terms:max(high, bottom_high)
  end
  -- A limit that is a step short of an int's end makes a plain loop.
  local _, limit = facts:bounds(forms[2])
  if
    rises
    and terms:assume_within(step_high, step_high, 1.0, 2 ^ 24)
    and terms:assume(limit, INT_MAX - 2 ^ 24)
  then
    result[2] = arithmetic.tightened(result[2], -HUGE, INT_MAX - 2 ^ 24)
    result[3] = arithmetic.tightened(result[3], 1.0, 2 ^ 24)
  end
  result.most_turns = turns and most(turns) < INT_MAX and math.min(most(turns), node.most_turns or HUGE)
    or node.most_turns
  local function enter()
    local counter = facts:unknown(low, high)
    facts:limit(counter, math.max(least(low), -INT_MAX - 1), math.min(most(high), INT_MAX))
    if turns and bottom[1] then
      facts:limit(facts:combine(counter, bottom, -1.0), 0.0, HUGE)
    end
    if turns and top[1] then
      facts:limit(facts:combine(counter, top, -1.0), -HUGE, 0.0)
    end
    counter.fits, state.values[node.variable] = true, counter
  end
  result[4] = follow_loop(state, node, turns, enter)
  return result
end

---@return table<cs.Resource, string> inputs
---@return integer most_divisors that still fit among the parameters
local function find_inputs(unit, live)
  local inputs, bytes = {}, 0
  for resource in pairs(live) do
    inputs[resource], bytes = not resource.of and "scalar" or nil, bytes + 4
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
  local terms, count, live = Terms.new(unit.sample.read), 0, {}
  nodes.each(unit.body, function(node)
    count = count + 1
    if node.resource and node.resource.capture then
      live[node.resource] = true
    end
  end)
  if count > MOST_NODES or unit.options.optimise == false then
    return
  end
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
    joins = {},
    assigned = {},
  }
  state.inputs, state.most_divisors = find_inputs(unit, live)
  for axis, id in ipairs(unit.geometry.ids) do
    state.sizes[axis] = terms:input({ kind = "size", axis = axis, least = 1.0, most = INT_MAX })
    state.values[id] = state.facts:unknown(0.0, terms:add(state.sizes[axis], -1.0))
    state.values[id][1].axis = axis
  end
  unit.body = follow(state, unit.body)
  unit.terms = terms
  unit.misses, unit.sizes, unit.edges = state.misses, state.sizes, { first = state.first, last = state.last }
end
