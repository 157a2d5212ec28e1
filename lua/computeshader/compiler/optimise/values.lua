-- The range analysis of expressions. Each gives a node, with tighter ranges and fewer checks, and its value:
-- a form for an integer, a condition for a boolean, and for anything else a table of its parts' values.
local Terms = require "computeshader.compiler.optimise.terms"
local arithmetic = require "computeshader.compiler.optimise.arithmetic"
local conditions = require "computeshader.compiler.optimise.conditions"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"

local values = {}

local int, uint, bool, INT_MAX = types.int, types.uint, types.bool, ir.INT_MAX
local least, most, fits_int, tightened = Terms.least, Terms.most, arithmetic.fits_int, arithmetic.tightened
local NARROW = {
  int8 = { -128.0, 127.0 },
  uint8 = { 0.0, 255.0 },
  int16 = { -32768.0, 32767.0 },
  uint16 = { 0.0, 65535.0 },
}

---@type table<string, fun(state: cs.RangeState, node: cs.Node, must_hold?: boolean): cs.Node, any>
local rules = {}

---@param state cs.RangeState
---@param node cs.Node
---@return table value of which only the node's own range is known
function values.unknown(state, node)
  if node.type ~= int and node.type ~= uint then
    return {}
  end
  local low, high = ir.range(node)
  if node.type == int and not state.is_checked then
    low, high = math.max(low, -INT_MAX - 1), math.min(high, INT_MAX)
  end
  return state.facts:unknown(low, high)
end

---@param state cs.RangeState
---@param node cs.Node
---@param must_hold? boolean it is the condition of a check, so a guard that settles it pays
---@return cs.Node node
---@return any value
function values.visit(state, node, must_hold)
  local result, value = (rules[node.op] or rules.other)(state, node, must_hold)
  state.steps = state.steps + 1
  if result.type == int and result.low and (result.low < -INT_MAX - 1 or result.high > INT_MAX) then
    state.faults = state.faults + (state.is_checked and 1 or 0) -- it is checked where it is cut to 32 bits
  end
  return result, value or values.unknown(state, result)
end
local visit = values.visit

local function with_operands(node, a, b, c)
  if a == node[1] and b == node[2] and c == node[3] then
    return node
  end
  node = nodes.copy(node)
  node[1], node[2], node[3] = a, b, c
  return node
end

local function visit_operand(node, state)
  return (visit(state, node))
end

function rules.other(state, node)
  return nodes.map(node, visit_operand, state)
end

function rules.whole(state, node)
  state.faults = state.faults + 1
  return rules.other(state, node)
end

function rules.literal(_, node)
  if node.type == int or node.type == uint then
    return node, { constant = node.constant + 0.0 }
  end
  return node, node.type == bool and { outcome = node.constant } or nil
end

local function input(state, kind, resource, axis, node)
  local low, high = ir.range(node)
  return {
    constant = state.terms:input({ kind = kind, resource = resource, axis = axis, least = low, most = high }),
  }
end

---@param state cs.RangeState
---@param node cs.Node
---@param form cs.Form
---@return cs.Node node with what is known of the form here
local function noted(state, node, form)
  local low, high = state.facts:bounds(form)
  low, high = least(low), most(high)
  if form.fits then
    low, high = math.max(low, -INT_MAX - 1), math.min(high, INT_MAX)
  end
  if not node.low and low <= (node.type == int and -INT_MAX - 1 or 0) and high >= INT_MAX then
    return node
  end
  return tightened(node, low, high)
end

function rules.resource(state, node)
  local resource, is_integer = node.resource, node.type == int or node.type == uint
  local kind = is_integer and state.inputs[resource]
  state.values[resource] = state.values[resource]
    or kind and input(state, kind, resource, nil, ir.resource(resource))
    or resource.kind == "value" and not is_integer and { argument = resource }
    or resource.kind ~= "private" and values.unknown(state, ir.resource(resource))
    or nil
  local value = state.values[resource]
  return is_integer and value and noted(state, node, value) or node, value
end

function rules.extent(state, node)
  local image = node[1].resource
  return node, state.inputs[image] and input(state, "extent", image, node.axis, node)
end

function rules.variable(state, node, must_hold)
  local value = state.values[node.variable]
  if value and (node.type == int or node.type == uint) then
    return noted(state, node, value), value
  elseif value and node.type == bool then
    local outcome = conditions.decide(state.facts, value)
    outcome = outcome == nil and must_hold and conditions.prove(state, value) or outcome
    return outcome ~= nil and ir.literal(outcome) or node, value
  end
  return node, value
end

function rules.construct(state, node)
  local parts, result = {}, node
  for i, part in ipairs(node) do
    local visited, value = visit(state, part)
    if visited ~= part then
      result = result == node and nodes.copy(node) or result
      result[i] = visited
    end
    local is_kept = part.type == uint or part.type == int and fits_int(state.facts, value)
    parts[i] = is_kept and #node == node.type.count and part.type == node.type.element and value or nil
  end
  return result, node.type.kind == "vector" and parts or nil
end

---@param whole cs.Resource an argument, or a part of one
---@param key string|integer
---@return cs.Resource part that is the same for every build
local function part_of_argument(whole, key)
  whole.members = whole.members or {}
  whole.members[key] = whole.members[key]
    or { whole = whole, key = type(key) == "string" and key:sub(2) or key }
  return whole.members[key]
end

---Each part of a value that cannot change has one value, so that a test of it tells on its later uses.
local function part_of(state, node, key)
  local whole, parts = visit(state, node[1])
  local root = ir.root(node).resource
  node = with_operands(node, whole)
  if not key or root and root.kind ~= "value" and root.kind ~= "hidden" then
    return node
  end
  if parts.argument and not parts[key] then
    local part = part_of_argument(parts.argument, key)
    parts[key] = types.is_integer(node.type) and input(state, "scalar", part, nil, { type = node.type })
      or { argument = part }
  end
  parts[key] = parts[key] or values.unknown(state, { op = "zero", type = node.type })
  return node, parts[key]
end

function rules.field(state, node)
  return part_of(state, node, "." .. node.name)
end

function rules.swizzle(state, node)
  return part_of(state, node, not node.positions[2] and node.positions[1])
end

---An index is made opaque lest a driver refuse it, but none knows the length of a buffer.
function rules.index(state, node)
  local array, index, value = visit(state, node[1]), visit(state, node[2])
  local is_plain = value.plain
    and array.resource
    and array.resource.kind == "buffer"
    and least(state.facts:bounds(value)) >= 0
  return with_operands(node, array, is_plain and value.plain or index)
end

rules.wide = rules.index

function rules.convert(state, node)
  local size = state.sizes[node.size_axis]
  if size and state.terms:assume(size, INT_MAX - 1) then
    -- The run is not indirect, so it has the size that was asked for.
    return with_operands(node, node[1][3]), { constant = size }
  end
  local operand, value = visit(state, node[1])
  local from, to, facts = operand.type, node.type, state.facts
  node = with_operands(node, operand)
  if to == int and NARROW[from.name] then
    return node, facts:unknown(NARROW[from.name][1], NARROW[from.name][2])
  elseif not (types.is_integer(from) and types.is_integer(to)) then
    return node
  end
  local low, high = facts:bounds(value)
  if from == int and to == int and fits_int(facts, value) then
    return noted(state, node, value), value
  elseif least(low) >= 0 and (most(high) <= INT_MAX or value.fits) then
    return node, value
  elseif from == uint and to == int and state.terms:assume(high, INT_MAX) then
    local same = facts:offset(value, 0.0)
    same.fits = true
    return node, same
  elseif from == int and to == uint then
    local word = facts:unknown(0.0, 2 ^ 32 - 1)
    word.word_of = value
    return node, word
  end
  return node
end

function rules.fit(state, node)
  local operand, value = visit(state, node[1])
  local low, high = state.facts:bounds(value)
  local is_word = node.least == -INT_MAX - 1 and node.most == INT_MAX
  if is_word and value.fits or state.terms:assume_within(low, high, node.least, node.most) then
    local same = value.fits and value or state.facts:offset(value, 0.0)
    same.fits = node.most <= INT_MAX or value.fits
    operand = tightened(operand, node.least, node.most)
    return noted(state, with_operands(node, operand), same), same
  end
  state.faults = state.faults + 1
  return with_operands(node, operand)
end

---@param state cs.RangeState
---@param node cs.Node
---@param condition cs.Condition
---@param outcome boolean
---@param must_hold? boolean
---@param wants_bounds? boolean
---@return cs.Node node
---@return any value
---@return cs.Quantity low, cs.Quantity high which hold only there
local function visit_where(state, node, condition, outcome, must_hold, wants_bounds)
  local facts = state.facts
  local mark = facts:mark()
  conditions.learn(facts, condition, outcome)
  local result, value = visit(state, node, must_hold)
  local low, high
  if wants_bounds then
    low, high = facts:bounds(value)
  end
  facts:rewind(mark)
  return result, value, low, high
end

local function logic(state, node, must_hold)
  local is_and = node.symbol == "&&"
  local left, a = visit(state, node[1], must_hold and is_and)
  if left.constant == not is_and then
    return left, a
  end
  local right, b = visit_where(state, node[2], a, is_and, must_hold and is_and)
  if left.constant == is_and then
    return right, b
  elseif right.constant == is_and then
    return left, a
  end
  -- What the second was found to be, it is only where the first lets it be evaluated.
  local opposite = conditions.opposite
  local both = is_and and { test = "and", a, b } or opposite({ test = "and", opposite(a), opposite(b) })
  return with_operands(node, left, right), both
end

---@return cs.Condition
local function comparison(state, node, a, b)
  local facts = state.facts
  local index = node.symbol == "<" and a.word_of
  if index then
    local low, high = facts:bounds(index)
    local _, longest = facts:bounds(b)
    local is_near = least(low) >= -INT_MAX - 3 and most(high) <= INT_MAX and most(longest) < 2 ^ 30
    if is_near or fits_int(facts, index) and fits_int(facts, b) then
      return conditions.in_range(facts, index, b)
    end
  end
  local condition = conditions.compare(facts, node.symbol, a, b)
  condition.is_meant = node.tests_index
  return condition
end

local function compare(state, node, a, b, must_hold)
  local condition = comparison(state, node, a, b)
  if state.is_faulty then
    return node, condition
  end
  local outcome = conditions.decide(state.facts, condition)
  outcome = outcome == nil and must_hold and conditions.prove(state, condition) or outcome
  -- A driver would refuse the constant index behind a check that always fails.
  if outcome or outcome == false and not must_hold then
    return ir.literal(outcome), { outcome = outcome }
  end
  outcome = conditions.settle_inside(state, condition, condition.is_meant)
  if outcome or outcome == false and not must_hold then
    node = nodes.copy(node)
    node.inside = outcome
  end
  return node, condition
end

local function on_vectors(state, node, a, b)
  local parts, facts = {}, state.facts
  for i = 1, node.type.count do
    if a[i] and b[i] then
      local sum = facts:combine(a[i], b[i], node.symbol == "+" and 1.0 or -1.0)
      local low, high = facts:bounds(sum)
      sum.fits = state.terms:assume_within(low, high, -INT_MAX - 1, INT_MAX)
      parts[i] = sum.fits and sum or nil
    end
  end
  return node, parts
end

function rules.binary(state, node, must_hold)
  local symbol, faults = node.symbol, state.faults
  if symbol == "&&" or symbol == "||" then
    return logic(state, node, must_hold)
  elseif not node[1] or node[3] then
    return rules.other(state, node)
  end
  local left, a = visit(state, node[1], false)
  local right, b
  if node[2] then
    right, b = visit(state, node[2])
  end
  node, state.is_faulty = with_operands(node, left, right), state.faults ~= faults
  if symbol == "!" then
    return left.constant ~= nil and ir.negate(left) or node, conditions.opposite(a)
  elseif not types.is_integer(left.type) or right and not types.is_integer(right.type) then
    local is_sum = (symbol == "+" or symbol == "-") and right and node.type.element == int
    if is_sum and left.type == right.type then
      return on_vectors(state, node, a, b)
    end
    return node
  elseif symbol == "|" and (right.is_opaque or right.op == "convert" and right[1].is_opaque) then
    local same = state.facts:offset(a, 0.0)
    same.fits, same.plain = a.fits, not state.is_faulty and left or nil
    return node, (left.type == uint or fits_int(state.facts, a)) and same or nil
  elseif nodes.COMPARISONS[symbol] then
    return compare(state, node, a, b, must_hold)
  elseif types.is_integer(node.type) then
    return arithmetic.apply(state, node, a, b)
  end
  return node
end

rules.unary, rules.intrinsic = rules.binary, rules.binary

function rules.check(state, node)
  local condition, value = visit(state, node[1], true)
  if condition.constant == true then
    return condition, value
  end
  local result = nodes.copy(node)
  result[1], state.faults = condition, state.faults + 1
  for i = 2, #node do
    result[i] = visit(state, node[i])
  end
  return result, value
end

function rules.select(state, node)
  local test, condition = visit(state, node[1])
  if test.constant ~= nil then
    return visit(state, node[test.constant and 2 or 3])
  end
  local is_integer = types.is_integer(node.type)
  local yes, a, a_low, a_high = visit_where(state, node[2], condition, true, false, is_integer)
  local no, b, b_low, b_high = visit_where(state, node[3], condition, false, false, is_integer)
  node = with_operands(node, test, yes, no)
  if not is_integer then
    return node
  end
  local form = state.facts:unknown(state.terms:min(a_low, b_low), state.terms:max(a_high, b_high))
  form.fits = node.type == int and fits_int(state.facts, a) and fits_int(state.facts, b)
  return noted(state, node, form), form
end

return values
