-- The range analysis of loops. A first turn suggests how each integer changes, and the guesses that a general turn
-- bears out hold by induction. The others are dropped, and the turn is followed again.
local Terms = require "computeshader.compiler.optimise.terms"
local arithmetic = require "computeshader.compiler.optimise.arithmetic"
local ir = require "computeshader.compiler.ir.build"
local joins = require "computeshader.compiler.optimise.joins"
local nodes = require "computeshader.compiler.ir.nodes"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.optimise.values"

local loops = {}

---@alias cs.Follow fun(state: cs.RangeState, statement: cs.Node): cs.Node, boolean?

local int, INT_MAX, HUGE = types.int, ir.INT_MAX, math.huge
local least, most, visit = Terms.least, Terms.most, values.visit
---Past so many steps of the analysis, a loop's variables are given up on, and its body is followed only once.
local MOST_STEPS = 12000
---A loop of no more turns need not look whether to stop, as passes/runaway.lua has it.
local SHORT = 65536

---What a variable is taken to gain over a loop, from what it gained in a first turn.
---@param turns? cs.Quantity the most that the loop has, if that is known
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
    return joins.forget(state, variable)
  end
  local value = facts:unknown(guess.low, guess.high)
  value = guess.is_range and value or facts:combine(before, value, 1.0)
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
---@return cs.Node body, cs.Confluence end_of_turn
local function follow_turn(state, node, follow, guesses, enter)
  for _, variable in ipairs(joins.assigned_in(state, node)) do
    start_turn(state, variable, guesses[variable])
  end
  if enter then
    joins.arrive(state, state.joins[node.label]) -- a `for` ends at the start of a turn
    enter()
  end
  local turn = joins.open(state, node)
  state.depth = state.depth + 1
  local body, ends = follow(state, node[#node])
  state.depth = state.depth - 1
  if not ends then
    joins.arrive(state, turn)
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

---The integers that gain no steady amount may keep to the range that they have before and after a first turn.
---They get one range, since they often bound each other, as the ends of a binary search do.
local function guess_range(state, variables, guesses, first_turn)
  local terms, range = state.terms, { is_range = true, low = HUGE, high = -HUGE }
  for _, variable in ipairs(variables) do
    local found = first_turn.after[variable]
    if guesses[variable] == false and found then
      local low, high = state.facts:bounds(state.values[variable])
      range.low, range.high =
        terms:min(range.low, terms:min(low, found.low)), terms:max(range.high, terms:max(high, found.high))
      guesses[variable] = range
    end
    guesses[variable] = guesses[variable] or nil
  end
end

local function bears_out(terms, guess, found)
  if guess.is_range then
    return terms:assume_within(found.low, found.high, guess.low, guess.high)
  end
  return found.least_gain
    and terms:assume_within(found.least_gain, found.most_gain, guess.least_gain, guess.most_gain)
end

---@param turns? cs.Quantity
---@param enter? function sets the counter
---@return cs.Node body, cs.Confluence end_of_turn, boolean ends
local function follow_loop(state, node, follow, turns, enter)
  local guesses, is_first = {}, false
  for _, variable in ipairs(state.steps < MOST_STEPS and joins.assigned_in(state, node) or {}) do
    if types.is_integer(variable.type) then
      guesses[variable], is_first = { low = 0.0, high = 0.0 }, true
    end
  end
  while true do
    local join, undo = joins.open(state, node), next(guesses) and trial(state) or function() end
    state.joins[node.label] = join
    local body, turn = follow_turn(state, node, follow, guesses, enter)
    local is_right = not is_first
    if is_first then
      undo()
    end
    for _, variable in ipairs(join.variables) do
      local guess, found = guesses[variable], turn.after[variable]
      if guess and is_first then
        guesses[variable] = found and guess_gain(state, found, turns) or false
      elseif guess and found and not bears_out(state.terms, guess, found) then
        guesses[variable], is_right = nil, false
      end
    end
    if is_right then
      state.joins[node.label], turn.entry = nil, join.before
      return body, turn, joins.close(state, join)
    elseif is_first then
      guess_range(state, join.variables, guesses, turn)
    else
      undo()
      guesses = state.steps < MOST_STEPS and guesses or {}
    end
    is_first = false
  end
end

---Notes how many turns a loop has at most. A guard that it is short pays only where no other loop is near it.
local function note_turns(state, loop, turns)
  local is_alone = most(turns) > SHORT and state.depth == 0 and not trees.find(loop[#loop], nodes.is_loop)
  -- The guess has long buffers, but an item seldom loops over one that is.
  local is_likely = is_alone and state.is_guess and least(turns) < SHORT and Terms.value(turns) <= 2 ^ 27
  local limit = is_alone and state.terms:assume(turns, SHORT, is_likely) and SHORT or most(turns)
  loop.most_turns = limit < (loop.most_turns or INT_MAX) and math.max(limit, 0) or loop.most_turns
end

---@param state cs.RangeState
---@param node cs.Node a `loop`
---@param follow cs.Follow
---@return cs.Node loop, boolean ends
function loops.endless(state, node, follow)
  local result, terms = nodes.copy(node), state.terms
  local body, turn, ends = follow_loop(state, node, follow)
  result[1] = body
  for _, variable in ipairs(turn.variables) do
    -- An integer that moves one way in each turn, and stays within a bound, counts the turns.
    local found = turn.after[variable]
    if found and found.least_gain and (least(found.least_gain) >= 1 or most(found.most_gain) <= -1) then
      local low, high = state.facts:bounds(turn.entry[variable])
      local span = least(found.least_gain) >= 1 and terms:subtract(found.high, low)
        or terms:subtract(high, found.low)
      note_turns(state, result, terms:add(terms:max(span, 0.0), 1.0))
    end
  end
  return result, ends
end

---@param state cs.RangeState
---@param node cs.Node a `for`
---@param follow cs.Follow
---@return cs.Node loop
function loops.counted(state, node, follow)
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
  if turns then
    note_turns(state, result, turns)
  end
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
  result[4] = follow_loop(state, node, follow, turns, enter)
  return result
end

return loops
