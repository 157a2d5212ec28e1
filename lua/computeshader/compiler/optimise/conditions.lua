-- Conditions on integers: what they tell where they hold, and the three ways to settle one ahead of time.
-- It may hold in every run, or in every run that passes a guard, or for the items in the interior of a run.
local Facts = require "computeshader.compiler.optimise.facts"
local Terms = require "computeshader.compiler.optimise.terms"

local conditions = {}

---`form <= 0`, `form == 0`, both of two conditions, or the opposite of one. With no `test`, it is unknown.
---@class cs.Condition
---@field test? "<="|"=="|"and"|"not"
---@field form? cs.Form|any
---@field is_meant? boolean it compares an index with a length
---@field outcome? boolean where that is known
---@field is_range? boolean it tests an index, and so is meant to hold
---@field [integer] cs.Condition

local HUGE, least, most, value = math.huge, Terms.least, Terms.most, Terms.value
---How much of an axis its interior must keep.
local LEAST_SHARE = 0.75
---Until a real run says otherwise, constants up to here mark the near edge of an axis, and larger ones the far edge.
conditions.WIDEST_EDGE = 32
local OPPOSITE = { [true] = false, [false] = true }

---@param a cs.Condition
---@return cs.Condition
function conditions.opposite(a)
  return a.test == "not" and a[1] or { test = "not", a }
end

---@param test cs.Condition
---@param yes cs.Condition
---@param no cs.Condition
---@return cs.Condition condition that is `yes` where the test holds, and `no` elsewhere
function conditions.choice(test, yes, no)
  local opposite = conditions.opposite
  if no.outcome == false then
    return { test = "and", test, yes }
  end
  return yes.outcome == true and opposite({ test = "and", opposite(test), opposite(no) }) or {}
end

---@param facts cs.Facts
---@param a cs.Form
---@param b cs.Form
---@param gap? number
---@return cs.Condition condition a + gap <= b
function conditions.at_most(facts, a, b, gap)
  local form = facts:combine(a, b, -1.0)
  return { test = "<=", form = gap and facts:offset(form, gap) or form }
end

---@param facts cs.Facts
---@param index cs.Form
---@param length cs.Form
---@return cs.Condition condition 0 <= index < length
function conditions.in_range(facts, index, length)
  local low, high =
    conditions.at_most(facts, { constant = 0.0 }, index), conditions.at_most(facts, index, length, 1.0)
  return { test = "and", is_range = true, low, high }
end

---@param facts cs.Facts
---@param symbol string
---@param a cs.Form
---@param b cs.Form
---@return cs.Condition
function conditions.compare(facts, symbol, a, b)
  if symbol == "==" or symbol == "!=" then
    local same = { test = "==", form = facts:combine(a, b, -1.0) }
    return symbol == "==" and same or conditions.opposite(same)
  elseif symbol == ">" or symbol == ">=" then
    a, b = b, a
  end
  return conditions.at_most(facts, a, b, #symbol == 1 and 1.0 or nil)
end

---Notes what follows where the condition has that outcome.
---@param facts cs.Facts
---@param condition cs.Condition
---@param outcome boolean
function conditions.learn(facts, condition, outcome)
  local test, form = condition.test, condition.form
  facts:set(condition, "outcome", outcome)
  if test == "not" then
    conditions.learn(facts, condition[1], not outcome)
  elseif test == "and" and outcome then
    conditions.learn(facts, condition[1], true)
    conditions.learn(facts, condition[2], true)
  elseif test == "<=" then
    facts:limit(form, outcome and -HUGE or 1.0, outcome and 0.0 or HUGE)
  elseif test == "==" and outcome then
    facts:limit(form, 0.0, 0.0)
  elseif test == "==" then
    local function unless_zero(bound, step)
      if type(bound) == "number" then
        return bound == 0 and step or bound
      end
      return facts.terms:make(
        "unless_zero",
        bound,
        step,
        math.min(bound.least, step),
        math.max(bound.most, step)
      )
    end
    local low, high = facts:bounds(form)
    facts:limit(form, unless_zero(low, 1.0), unless_zero(high, -1.0))
  end
end

---@param facts cs.Facts
---@param condition cs.Condition
---@return boolean? outcome that it has in every run
function conditions.decide(facts, condition)
  local test = condition.test
  if condition.outcome ~= nil then
    return condition.outcome
  elseif test == "not" then
    return OPPOSITE[conditions.decide(facts, condition[1])]
  elseif test == "and" then
    local first, second = conditions.decide(facts, condition[1]), conditions.decide(facts, condition[2])
    if first == false or second == false then
      return false
    end
    return first and second
  elseif test then
    local low, high = facts:bounds(condition.form)
    if least(low) > 0 or test == "==" and most(high) < 0 then
      return false
    end
    return most(high) <= 0 and (test == "<=" or least(low) >= 0) or nil
  end
end

---Lists terms, each of which must be at most 0 for the condition to have that outcome.
---@return boolean is_possible
local function list_needs(facts, condition, outcome, needs)
  local test = condition.test
  if condition.outcome ~= nil then
    return condition.outcome == outcome
  elseif test == "not" then
    return list_needs(facts, condition[1], not outcome, needs)
  elseif test == "and" then
    return outcome
      and list_needs(facts, condition[1], true, needs)
      and list_needs(facts, condition[2], true, needs)
  elseif not test or test == "==" and outcome then
    return false
  end
  local low, high = facts:bounds(condition.form)
  local is_below = test == "==" and value(high) < 0
  needs[#needs + 1] = outcome and high
    or is_below and facts.terms:add(high, 1.0)
    or facts.terms:subtract(1.0, low)
  return least(needs[#needs]) <= 0
end

---@param state cs.RangeState
---@param condition cs.Condition
---@return boolean holds whether guards now make sure of it
function conditions.prove(state, condition)
  local needs = {}
  if not list_needs(state.facts, condition, true, needs) then
    return false
  end
  for _, need in ipairs(needs) do
    local holds = most(need) <= 0 or value(need) <= 0
    if not holds then
      state.misses = state.misses + 1
      return false
    end
  end
  for _, need in ipairs(needs) do
    state.terms:assume(need, 0.0)
  end
  return true
end

---@return cs.Atom? id the only global id in the form, if its factor is 1 or -1
local function id_in(form)
  local id
  for _, atom in ipairs(form) do
    if atom.axis and (id or form[atom] ~= 1 and form[atom] ~= -1) then
      return nil
    end
    id = atom.axis and atom or id
  end
  return id
end

---Narrows the interior to the items for which `sign * form + gap <= 0`, if most of them are left.
local function narrow(state, form, sign, gap, is_meant)
  local terms, id = state.terms, id_in(form)
  if not id then
    return false
  end
  local _, rest = terms:product(sign, sign, state.facts:bounds(Facts.without(form, id)))
  local is_far, size = form[id] * sign > 0, value(state.sizes[id.axis])
  local edge = terms:multiply(terms:add(rest, gap), is_far and -1.0 or 1.0)
  local lost = is_far and size - 1 - value(edge) or value(edge)
  local is_thin = lost <= size * (1 - LEAST_SHARE) / 2
  if state.is_guess and type(edge) == "number" then
    is_thin = is_far == (edge > conditions.WIDEST_EDGE) and math.abs(edge) < 2 ^ 30
  elseif state.is_guess and is_meant then
    is_thin = lost <= 4 * size
  end
  if is_thin then
    local side = is_far and state.last or state.first
    local old = side[id.axis] or edge
    side[id.axis] = is_far and terms:min(old, edge) or terms:max(old, edge)
  elseif is_meant and math.abs(lost) < 2 ^ 30 then
    state.misses = state.misses + 1
  end
  return is_thin
end

---@param state cs.RangeState
---@param condition cs.Condition
---@param is_meant? boolean only the outcome true will do
---@return boolean? outcome that it has in the interior, which is narrowed to make that so
function conditions.settle_inside(state, condition, is_meant)
  local test, form = condition.test, condition.form
  local outcome = conditions.decide(state.facts, condition)
  if outcome ~= nil then
    return outcome
  elseif test == "not" then
    return OPPOSITE[conditions.settle_inside(state, condition[1])]
  elseif condition.is_range then
    return conditions.settle_inside(state, condition[1], true)
        and conditions.settle_inside(state, condition[2], true)
      or nil
  elseif test == "<=" and narrow(state, form, 1.0, 0.0, is_meant) then
    return true
  elseif form and not is_meant then
    if narrow(state, form, -1.0, 1.0) or test == "==" and narrow(state, form, 1.0, 1.0) then
      return false
    end
  end
end

return conditions
