-- The range analysis of integer operations. A rule gives the exact result as a form, or nothing if it knows none,
-- and perhaps a cheaper node that has the same value.
local Terms = require "computeshader.compiler.optimise.terms"
local conditions = require "computeshader.compiler.optimise.conditions"
local intervals = require "computeshader.compiler.ir.intervals"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"

local arithmetic = {}

local int, uint, INT_MAX, least, most = types.int, types.uint, ir.INT_MAX, Terms.least, Terms.most
local ZERO = { constant = 0.0 }

---@param facts cs.Facts
---@param form cs.Form
---@return boolean
function arithmetic.fits_int(facts, form)
  local low, high = facts:bounds(form)
  return form.fits or least(low) >= -INT_MAX - 1 and most(high) <= INT_MAX
end
local fits_int = arithmetic.fits_int

---@param node cs.Node an integer
---@param low number
---@param high number
---@param is_exact? boolean the operation is known not to wrap, which bounds on it then say
---@return cs.Node node that is known to lie within those bounds too
function arithmetic.tightened(node, low, high, is_exact)
  local old_low, old_high = ir.range(node)
  low, high = math.max(low, old_low), math.min(high, old_high)
  local may_wrap = node.op == "binary" and not (node.low or is_exact)
  if low > high or low == node.low and high == node.high or node.constant or may_wrap then
    return node
  end
  node = nodes.copy(node)
  node.low, node.high = low, high
  return node
end

---@type table<string, fun(state: cs.RangeState, node: cs.Node, a: cs.Form, b: cs.Form): cs.Form?, cs.Node?>
local rules = {}

rules["+"] = function(state, _, a, b)
  return state.facts:combine(a, b, 1.0)
end

rules["-"] = function(state, _, a, b)
  return b and state.facts:combine(a, b, -1.0) or state.facts:combine(ZERO, a, -1.0)
end

rules["*"] = function(state, _, a, b)
  local facts = state.facts
  if not (a[1] and b[1]) then
    return facts:combine(ZERO, a[1] and a or b, a[1] and b.constant or a.constant)
  end
  local low, high = facts:bounds(a)
  low, high = state.terms:product(low, high, facts:bounds(b))
  return facts:unknown(a == b and 0.0 or low, high)
end

---@return number? power of two by which a constant count shifts
local function shift_factor(count)
  local bits = not count[1] and count.constant
  return type(bits) == "number" and bits >= 0 and bits < 32 and 2 ^ bits or nil
end

function rules.shift_left(state, _, a, count)
  local factor = shift_factor(count)
  return factor and state.facts:combine(ZERO, a, factor)
end

local function quotient(state, a, b_low, b_high)
  local terms, low, high = state.terms, state.facts:bounds(a)
  if b_low == b_high then
    return state.facts:unknown(terms:floor_divide(low, b_low), terms:floor_divide(high, b_low))
  end
  return state.facts:unknown(terms:min(low, 0.0), terms:max(terms:floor_divide(high, b_low), 0.0))
end

function rules.shift_right(state, node, a, count)
  local factor, low = shift_factor(count), state.facts:bounds(a)
  if factor and (node.symbol or state.terms:assume(0.0, low)) then
    local result = quotient(state, a, factor, factor)
    if node.symbol or not fits_int(state.facts, a) then
      return result
    end
    node = nodes.copy(node)
    node[1] = arithmetic.tightened(node[1], 0.0, INT_MAX)
    return result, node
  end
end

rules["<<"], rules[">>"] = rules.shift_left, rules.shift_right

---Notes that in the interior of a run the result is that operand, if the condition can be made to hold there.
local function keep_inside(state, node, result, position, operand, condition)
  if conditions.settle_inside(state, condition, true) then
    node = nodes.copy(node)
    node.inside, result.inside = position, operand
  end
  return result, node
end

rules["&"] = function(state, node, a, b)
  local facts = state.facts
  local a_low, a_high = facts:bounds(a)
  local b_low, b_high = facts:bounds(b)
  if least(b_low) >= 0 or not b[1] and least(a_low) < 0 and state.terms:assume(0.0, b_low) then
    local result = facts:unknown(0.0, least(a_low) >= 0 and state.terms:min(a_high, b_high) or b_high)
    local is_wrap = type(b.constant) == "number" and not b[1] and intervals.exponent_of(b.constant + 1)
    if
      is_wrap
      and b.constant > conditions.WIDEST_EDGE
      and (a[2] or a.constant ~= 0)
      and fits_int(facts, a)
      and not state.is_faulty
    then
      return keep_inside(state, node, result, 1, a, conditions.in_range(facts, a, facts:offset(b, 1.0)))
    end
    return result
  elseif least(a_low) >= 0 then
    return facts:unknown(
      0.0,
      not b[1] and state.terms:assume(0.0, b_low) and state.terms:min(a_high, b_high) or a_high
    )
  end
end

local function extreme(state, node, a, b)
  local facts, terms, name = state.facts, state.terms, node.name
  local a_low, a_high = facts:bounds(a)
  local b_low, b_high = facts:bounds(b)
  local result = facts:unknown(terms[name](terms, a_low, b_low), terms[name](terms, a_high, b_high))
  result.fits = fits_int(facts, a) and fits_int(facts, b)
  if state.is_faulty or not result.fits or (a[1] ~= nil) == (b[1] ~= nil) then
    return result
  end
  local position, limit = a[1] and 1 or 2, a[1] and b or a
  local operand = a[1] and a or b
  local inside = operand.inside or operand
  local function keeps(form)
    return name == "min" and conditions.at_most(facts, form, limit) or conditions.at_most(facts, limit, form)
  end
  if conditions.decide(facts, keeps(operand)) then
    local same = facts:offset(operand, 0.0)
    same.inside = operand.inside
    return same, node[position]
  end
  return keep_inside(state, node, result, position, inside, keeps(inside))
end

rules.min, rules.max = extreme, extreme

---@return cs.Node? divisor the numbers, from the host, by which a multiplication divides by that term
local function prepared_divisor(state, term)
  local terms, known = state.terms, state.divisors
  if not known[term] and #known < state.most_divisors then
    -- In a run that never gets to the division, the divisor may be any number.
    local divisor = terms:min(terms:max(term, 1.0), 2 ^ 32 - 1)
    local bits = terms:make("bits", divisor, 0.0, 0, 32)
    local parts = { terms:make("multiplier", divisor, 0.0, 0, 2 ^ 32), terms:min(bits, 1.0) }
    parts[3], parts[4] = terms:max(terms:add(bits, -1.0), 0.0), divisor
    known[#known + 1] = {
      kind = "hidden",
      name = "cs_divisor_" .. #known + 1,
      is_ours = true,
      type = types.vector(uint, 4),
      terms = parts,
    }
    known[term] = known[#known]
  end
  return known[term] and ir.resource(known[term])
end

---No device divides integers quickly, and a CPU cannot divide a vector of them.
local function cheaper_division(state, node, a, b, is_natural, is_quotient)
  local is_word = node.type == uint or fits_int(state.facts, a)
  local is_fixed = not b[1] and type(b.constant) ~= "number" and state.terms:assume(b.constant, INT_MAX)
  local divisor = is_word and is_fixed and not state.is_faulty and prepared_divisor(state, b.constant)
  if not divisor then
    node = nodes.copy(node)
    node[1] = arithmetic.tightened(node[1], is_natural and 0.0 or -math.huge, math.huge)
    node[2] = arithmetic.tightened(node[2], 1.0, math.huge)
    return node
  end
  local name = (is_natural and "" or "floor_") .. (is_quotient and "quotient_by" or "rest_by")
  local cheap = ir.intrinsic(node.type == uint and "word_" .. name or name, node.type, node[1])
  for i = 1, is_quotient and 3 or 4 do
    cheap[i + 1] = ir.swizzle(divisor, { i })
  end
  return ir.bounded(cheap, is_quotient and -math.huge or 0, INT_MAX)
end

---A flat kernel finds its cell as `i % width` and `i // width`. Tests of those then bound `i` too.
---@return cs.Form? quotient, cs.Form? rest
local function digits(state, a, b)
  local facts, atom = state.facts, a[1]
  if #a ~= 1 or b[1] or not atom.axis or a[atom] ~= 1 or a.constant ~= 0 then
    return nil
  elseif not atom.digits then
    local above = quotient(state, a, b.constant, b.constant)
    local below = facts:unknown(0.0, state.terms:add(b.constant, -1.0))
    facts:set(atom, "digits", facts:combine(below, above, b.constant))
    facts:set(atom, "division", { divisor = b.constant, above, below })
  end
  local known = atom.division
  return known.divisor == b.constant and known[1] or nil, known.divisor == b.constant and known[2] or nil
end

local function divide(state, node, a, b, is_quotient)
  local facts, terms = state.facts, state.terms
  local b_low, b_high = facts:bounds(b)
  if not terms:assume(1.0, b_low) then
    return nil
  end
  local a_low, a_high = facts:bounds(a)
  local is_natural = node.type == uint
    or least(a_low) >= 0
    or type(b_low) == "number" and terms:assume(0.0, a_low)
  local cheap = cheaper_division(state, node, a, b, is_natural, is_quotient)
  local above, below = digits(state, a, b)
  if is_quotient then
    local result = above or quotient(state, a, b_low, b_high)
    result.fits = fits_int(facts, a)
    return result, cheap
  end
  local top = terms:add(b_high, -1.0)
  local result = below or facts:unknown(0.0, is_natural and terms:min(a_high, top) or top)
  result.fits = fits_int(facts, b)
  -- `(x + dx + n) % n` wraps as `(x + dx) % n` does.
  local near = facts:combine(a, b, -1.0)
  local is_raised = type(near.constant) == "number"
    and math.abs(near.constant) * 2 < math.abs(Terms.value(a.constant))
  near = is_raised and near or a
  local is_id_itself = #a == 1 and a.constant == 0
  local is_pattern = type(b_low) == "number" and (is_id_itself or b_low <= conditions.WIDEST_EDGE)
  if
    state.is_faulty
    or b[1]
    or not (fits_int(facts, a) and result.fits)
    or is_pattern
    or is_id_itself and not state.has_axes
  then
    return result, cheap
  end
  result, cheap = keep_inside(state, cheap, result, 1, near, conditions.in_range(facts, near, b))
  if cheap.inside and near ~= a then
    cheap.subtracts = node[2]
  end
  return result, cheap
end

function rules.floor_divide(state, node, a, b)
  return divide(state, node, a, b, true)
end
rules["/"], rules.uint_divide = rules.floor_divide, rules.floor_divide

function rules.modulo(state, node, a, b)
  return divide(state, node, a, b, false)
end
rules["%"], rules.uint_modulo = rules.modulo, rules.modulo

local function by_intervals(state, node, a, b)
  local function range_of(operand)
    local low, high = state.facts:bounds(operand == node[1] and a or b)
    return math.max(least(low), intervals.LEAST), math.min(most(high), intervals.MOST)
  end
  return node.exact and state.facts:unknown(intervals.of(node, range_of)) or nil
end

---The result of an operation on one or two integers.
---@param state cs.RangeState
---@param node cs.Node
---@param a cs.Form
---@param b? cs.Form
---@return cs.Node node
---@return cs.Form? form nil if nothing is known beyond the node's own range
function arithmetic.apply(state, node, a, b)
  local facts, rule = state.facts, rules[node.symbol or node.name]
  if not node.exact and node.type == int and not (fits_int(facts, a) and fits_int(facts, b or a)) then
    return node, nil
  end
  local form, cheap
  if rule then
    form, cheap = rule(state, node, a, b --[[@as cs.Form]])
  end
  form = form or by_intervals(state, node, a, b)
  if not form then
    return node, nil
  end
  local low, high = facts:bounds(form)
  local from, to = node.type == int and -INT_MAX - 1 or 0.0, node.type == int and INT_MAX or 2 ^ 32 - 1
  -- Bounds on a node that wraps say that it does not. Words are meant to wrap, so few are worth a guard.
  local fits = form.fits
    or node.low and not node.exact
    or (node.type == int or form[1]) and state.terms:assume_within(low, high, from, to)
    or least(low) >= from and most(high) <= to
  if fits then
    form.fits = form.fits or node.type == int or nil
    if cheap and (cheap == node[1] or cheap == node[2]) then
      return arithmetic.tightened(cheap, math.max(least(low), from), math.min(most(high), to)), form
    end
    return arithmetic.tightened(cheap or node, math.max(least(low), from), math.min(most(high), to), true),
      form
  elseif node.exact and least(low) >= -Terms.EXACT and most(high) <= Terms.EXACT then
    return arithmetic.tightened(cheap or node, least(low), most(high)), form
  end
  return node, nil
end

return arithmetic
