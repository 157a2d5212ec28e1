-- Works out each integer with as few bits as give Lua's answer. What its consumer sees decides:
-- only its low word, its whole value in 32 bits (checked where it may not fit), or all 64.
local intervals = require "computeshader.compiler.ir.intervals"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"

local lower = {}

---@class cs.IntegerLowering
---@field facts_of fun(node: cs.Node): cs.IntegerFacts
---@field long cs.KernelType
---@field is_checked boolean
---@field is_wrapping? boolean the node being lowered lies in an int(), a uint() or the like
---@field place cs.Place for a fault that has no better one
---@field places table<cs.Variable, cs.Place> where each variable last got a value that may not fit
---@field aliases table<cs.Variable, cs.Node> variables that stand for a `whole`, which is checked where it is used
---@field seen table<cs.Variable, boolean> more than its low bits are read
---@field twins table<cs.Variable, cs.Variable> the 64-bit variable that takes its place
---@field revisit cs.Variable[] those whose definitions must be lowered again

local int, uint, float, bool = types.int, types.uint, types.float, types.bool
local literal, binary, intrinsic, INT_MAX = ir.literal, ir.binary, ir.intrinsic, ir.INT_MAX
local LONG_NAMES = { ["+"] = "long_add", ["-"] = "long_subtract", ["*"] = "long_multiply" }
local COMPARISONS, PARTS = nodes.COMPARISONS, nodes.PARTS

local TOO_LARGE = "an integer does not fit in 32 bits; to keep its low bits write int(...) or uint(...) around it, "
  .. "or make it a float"
local TOO_LARGE_FOR = "an integer is outside %d to %d, which is all that its element holds; "
  .. "clamp it, or write int(...) around it to keep its low bits"
local NOT_WHOLE =
  "a rounded float is NaN or does not fit in 32 bits; clamp it, or write int(...) around the float"
local NO_INTEGER =
  "a rounded float is NaN or does not fit in 64 bits; write int(...) around it to keep its low bits"
local BEYOND_64_BITS = "a whole number passes 2^62; write float(...) around the captured number in it"

local word, wide, value, any

local function within(s, node, least, most)
  local facts = s.facts_of(node)
  return facts.low >= least and facts.high <= most
end

local function is_int(s, node)
  return within(s, node, -2 ^ 31, INT_MAX)
end

local function is_uint(s, node)
  return within(s, node, 0, 2 ^ 32 - 1)
end

local function place_of(s, node)
  local place = node.place or s.places[node.variable]
  for i = #node, 1, -1 do
    place = place or place_of(s, node[i])
  end
  return place
end

local function check(s, node, condition, format)
  local site =
    { place = place_of(s, node) or s.place, format = format:gsub("%%", "%%%%"), types = {}, late = {} }
  return { op = "check", type = bool, site = site, condition }
end

local function call(s, name, ...)
  return intrinsic(name, s.long, ...)
end

local function long_literal(s, number)
  return call(s, "long_of_words", literal(number, uint), literal(math.floor(number / 2 ^ 32), uint))
end

local function low_word(long, data_type)
  return ir.convert(intrinsic("long_low", uint, long), data_type)
end

local function unsigned(s, node)
  return ir.bits(word(s, node, true))
end

local function see(s, variable)
  if not s.seen[variable] then
    s.seen[variable], s.revisit[#s.revisit + 1] = true, variable
  end
end

local function twin(s, variable)
  if not s.twins[variable] then
    s.twins[variable], s.revisit[#s.revisit + 1] = { name = variable.name, type = s.long }, variable
  end
  return ir.variable(s.twins[variable])
end

---A product of whole floats is a float in Lua, and does not wrap at 2^63.
local function may_pass_64_bits(s, node)
  local facts = s.facts_of(node)
  if not (node.exact and facts.is_float and LONG_NAMES[node.symbol] and facts.high >= intervals.MOST) then
    return false
  end
  -- Adding 32 bits at a time takes too many turns to get there.
  return node.symbol == "*"
    or not (within(s, node[1], -2 ^ 32, 2 ^ 32) or within(s, node[2], -2 ^ 32, 2 ^ 32))
end

local function to_float(s, node)
  if node.type == uint and s.facts_of(node).is_signed then
    return intrinsic("long_to_float", float, call(s, "long_unwrap", wide(s, node)))
  elseif node.type == uint or is_int(s, node) then
    return ir.convert(word(s, node, true), float)
  elseif is_uint(s, node) then
    return ir.convert(unsigned(s, node), float)
  elseif node.symbol == "*" and may_pass_64_bits(s, node) then
    return binary("*", float, to_float(s, node[1]), to_float(s, node[2]))
  end
  return intrinsic("long_to_float", float, wide(s, node))
end

local function wide_operation(s, node)
  local a, b, name = node[1], node[2], node.name
  if name == "shift_left" or name == "shift_right" then
    local is_plain = within(s, b, 0, 63)
    name = is_plain and (name == "shift_left" and "up" or "down") or name
    return call(s, "long_" .. name, wide(s, a), value(s, b, true))
  end
  if name == "unsigned_if_large" then
    local bits, is_small = word(s, a, true), intrinsic("long_less", bool, wide(s, b), long_literal(s, 2 ^ 31))
    local as_unsigned = call(s, "long_of_words", ir.bits(bits), literal(0, uint))
    return { op = "select", type = s.long, is_small, call(s, "long_of_int", bits), as_unsigned }
  end
  local exponent = name == "floor_divide" and intervals.exponent_of(ir.number(b))
  if exponent then
    return call(s, "long_halve", wide(s, a), literal(exponent))
  elseif name or LONG_NAMES[node.symbol] then
    return call(s, name and "long_" .. name or LONG_NAMES[node.symbol], wide(s, a), b and wide(s, b))
  end
  return binary(node.symbol, s.long, wide(s, a), wide(s, b))
end

---@return cs.Node long all 64 bits of an int, or of a uint as it was before it wrapped
function wide(s, node)
  local op = node.op
  if node.type == uint and op == "convert" and node.may_be_negative then
    return wide(s, node[1])
  elseif node.type == uint and not s.facts_of(node).is_signed or node.type == int and is_uint(s, node) then
    return call(s, "long_of_words", unsigned(s, node), literal(0, uint))
  elseif node.type == int and is_int(s, node) then
    return call(s, "long_of_int", word(s, node, true))
  elseif op == "variable" then
    return twin(s, node.variable)
  elseif op == "select" then
    return { op = "select", type = s.long, any(s, node[1]), wide(s, node[2]), wide(s, node[3]) }
  elseif op == "long" then
    return node[2] and call(s, "long_of_words", word(s, node[1], true), word(s, node[2], true))
      or call(s, "long_unwrap", wide(s, node[1]))
  elseif op == "fit" then
    return wide(s, node[1])
  elseif may_pass_64_bits(s, node) then
    local size =
      intrinsic("fabs", float, binary(node.symbol, float, to_float(s, node[1]), to_float(s, node[2])))
    local guard = check(s, node, binary("<", bool, size, literal(2 ^ 62, float)), BEYOND_64_BITS)
    return { op = "select", type = s.long, guard, wide_operation(s, node), long_literal(s, 0) }
  end
  return wide_operation(s, node)
end

---After a fault the value is the end of the range, which as an index is outside any array.
local function fit(s, node, least, most, is_seen)
  local operand = node.op == "fit" and node[1] or node
  if not (is_seen and s.is_checked) or within(s, operand, least, most) then
    return word(s, operand, is_seen)
  end
  local format = most < INT_MAX and TOO_LARGE_FOR:format(least, most) or TOO_LARGE
  local fallback = literal(s.facts_of(operand).high > most and most or least)
  local inside, result
  if is_int(s, operand) or is_uint(s, operand) then
    result, least = word(s, operand, true), is_uint(s, operand) and 0 or least
    local offset = least == 0 and ir.bits(result) or binary("-", uint, ir.bits(result), literal(least, uint))
    inside = binary("<=", bool, offset, literal(most - least, uint))
  else
    local long = wide(s, operand)
    result, inside =
      low_word(long, int), intrinsic("long_within", bool, long, long_literal(s, least), long_literal(s, most))
  end
  return { op = "select", type = int, check(s, node, inside, format), result, fallback }
end

local function whole(s, node, is_seen)
  local x = any(s, node[1])
  if not is_seen then
    -- A mask takes what Lua has an integer for. Only int(), hash and the like take any float.
    local bits = intrinsic("low_word", int, x)
    local fits = binary("<", bool, intrinsic("fabs", float, x), literal(2 ^ 63, float))
    return s.is_wrapping and bits or ir.select(check(s, node, fits, NO_INTEGER), bits, literal(0))
  end
  local is_above = not node.clamps_below and binary(">=", bool, x, literal(-2 ^ 31, float)) or nil
  local is_below = not node.clamps_above and binary("<", bool, x, literal(node.most + 1, float)) or nil
  local inside = ir.both(is_above, is_below) or ir.negate(intrinsic("is_nan", bool, x))
  local result = node.most > INT_MAX and intrinsic("low_word", int, x)
    or (node.clamps_above or node.clamps_below) and intrinsic("to_int", int, x)
    or { op = "convert", type = int, x }
  return { op = "select", type = int, check(s, node, inside, NOT_WHOLE), result, literal(INT_MAX) }
end

local function divide(s, node)
  local a, b, name = node[1], node[2], node.name
  local symbol, exponent = name == "floor_divide" and "/" or "%", intervals.exponent_of(b.constant)
  if symbol == "/" and exponent and is_int(s, a) then
    return binary(">>", int, word(s, a, true), literal(exponent))
  elseif is_uint(s, a) and is_uint(s, b) then
    local x, y = unsigned(s, a), unsigned(s, b)
    local result = s.facts_of(b).low > 0 and binary(symbol, uint, x, y)
      or intrinsic(symbol == "/" and "uint_divide" or "uint_modulo", uint, x, y)
    return ir.convert(result, int)
  elseif is_int(s, a) and is_int(s, b) then
    return intrinsic(
      symbol == "/" and "int_divide" or "int_" .. name,
      int,
      word(s, a, true),
      word(s, b, true)
    )
  end
end

local function extreme(s, node)
  local a, b = node[1], node[2]
  if is_int(s, a) and is_int(s, b) then
    return intrinsic(node.name, int, word(s, a, true), word(s, b, true))
  elseif is_uint(s, a) and is_uint(s, b) then
    return ir.convert(intrinsic(node.name, uint, unsigned(s, a), unsigned(s, b)), int)
  end
end

---The low word of each intrinsic, where 32 bits are enough to find it.
---@type table<string, fun(s: cs.IntegerLowering, node: cs.Node, is_seen: boolean): cs.Node?>
local NARROW = { floor_divide = divide, modulo = divide, remainder = divide, min = extreme, max = extreme }

function NARROW.unsigned_if_large(s, node, is_seen)
  return word(s, node[1], is_seen)
end

function NARROW.abs(s, node)
  local a = node[1]
  return is_uint(s, a) and word(s, a, true)
    or is_int(s, a) and ir.convert(intrinsic("magnitude", uint, word(s, a, true)), int)
    or nil
end

function NARROW.shift_left(s, node, is_seen)
  local a, count = node[1], node[2]
  if within(s, count, 0, 31) then
    return binary("<<", int, word(s, a, is_seen), word(s, count, true))
  elseif is_uint(s, a) or s.facts_of(count).low >= 0 then
    return ir.convert(intrinsic("word_left", uint, unsigned(s, a), value(s, count, true)), int)
  end
end

function NARROW.shift_right(s, node)
  local a, count = node[1], node[2]
  if is_int(s, a) and within(s, count, 0, 31) then
    return binary(">>", int, word(s, a, true), word(s, count, true))
  elseif is_uint(s, a) then
    local x, n = unsigned(s, a), value(s, count, true)
    return ir.convert(
      within(s, count, 0, 31) and binary(">>", uint, x, n) or intrinsic("word_right", uint, x, n),
      int
    )
  end
end

local function arithmetic(s, node, is_seen)
  local a, b = node[1], node[2]
  local masks_a = node.symbol == "&" and is_uint(s, b)
  local masks_b = node.symbol == "&" and not masks_a and is_uint(s, a)
  local result =
    binary(node.symbol, int, word(s, a, is_seen and not masks_a), word(s, b, is_seen and not masks_b))
  -- With bounds, OpenCL C works it out signed, and then it must not overflow.
  local facts = s.facts_of(node)
  return is_seen and is_int(s, a) and is_int(s, b) and ir.bounded(result, facts.low, facts.high) or result
end

local function variable(s, node, is_seen)
  if s.aliases[node.variable] then
    return word(s, s.aliases[node.variable], is_seen)
  elseif is_seen then
    see(s, node.variable)
  end
  if s.twins[node.variable] then
    return low_word(ir.variable(s.twins[node.variable]), node.type)
  end
  local facts = s.facts_of(node)
  return ir.bounded({ op = "variable", type = node.type, variable = node.variable }, facts.low, facts.high)
end

---@param is_seen boolean otherwise the consumer wraps, so what was stored in 32 bits on the way may have wrapped too
---@return cs.Node word the low 32 bits of an int or a uint
function word(s, node, is_seen)
  local op = node.op
  if op == "variable" then
    return variable(s, node, is_seen)
  elseif node.type == uint then
    return any(s, node, is_seen)
  elseif op == "long" then
    return ir.convert(word(s, node[1], is_seen), int)
  elseif op == "fit" then
    return fit(s, node, node.least, node.most, is_seen)
  elseif op == "whole" then
    return whole(s, node, is_seen)
  elseif op == "select" then
    return ir.select(any(s, node[1]), word(s, node[2], is_seen), word(s, node[3], is_seen))
  elseif op == "binary" and node.exact then
    return arithmetic(s, node, is_seen)
  elseif op == "intrinsic" and NARROW[node.name] then
    return NARROW[node.name](s, node, is_seen) or low_word(wide_operation(s, node), int)
  end
  return any(s, node, is_seen)
end

---@return cs.Node value of any type, as a place of that type holds it
function value(s, node, is_seen)
  if node.type == int then
    return fit(s, node, node.least or -2 ^ 31, node.op == "fit" and node.most or INT_MAX, is_seen)
  end
  return node.type == uint and word(s, node, is_seen) or any(s, node, is_seen)
end

local function compare(s, node)
  local a, b, symbol = node[1], node[2], node.symbol
  if is_int(s, a) and is_int(s, b) then
    return binary(symbol, bool, word(s, a, true), word(s, b, true))
  elseif is_uint(s, a) and is_uint(s, b) then
    return binary(symbol, bool, unsigned(s, a), unsigned(s, b))
  elseif symbol == "==" or symbol == "!=" then
    return binary(symbol, bool, wide(s, a), wide(s, b))
  end
  local is_forward = symbol == "<" or symbol == ">="
  local less = intrinsic("long_less", bool, wide(s, is_forward and a or b), wide(s, is_forward and b or a))
  return #symbol == 1 and less or ir.negate(less)
end

---Lua compares an integer with a float by their values, though a float may not hold the integer.
local function compare_with_float(s, node)
  local integer = node[1].op == "convert" and node[1][1]
  if not integer or within(s, integer, -2 ^ 24, 2 ^ 24) then
    return nil
  end
  local x = any(s, node[2])
  local gap = is_int(s, integer) and intrinsic("gap", float, word(s, integer, true), x)
    or intrinsic("long_gap", float, wide(s, integer), x)
  return binary(node.symbol, bool, gap, literal(0, float))
end

local function convert(s, node, is_seen)
  local operand, scalar = node[1], types.scalar(node.type)
  if node.type == float and types.is_integer(operand.type) then
    return to_float(s, operand)
  elseif not types.is_integer(operand.type.element or operand.type) or scalar == float then
    return nodes.map(node, function(part)
      return value(s, part, true)
    end)
  end
  local wraps = node.wraps or scalar == uint
  local result = nodes.copy(node)
  -- A bare int to int is only a note on a value.
  local was_wrapping = s.is_wrapping
  s.is_wrapping = was_wrapping or node.wraps
  result[1] = (operand.type.count or node.type == operand.type and not wraps)
      and value(s, operand, is_seen and not wraps)
    or word(s, operand, is_seen and not node.wraps)
  s.is_wrapping = was_wrapping
  return result
end

---Any other node. An index has been through `fit` before its bounds were checked.
function any(s, node, is_seen)
  local op = node.op
  is_seen = is_seen ~= false
  if op == "variable" then
    if is_seen then
      see(s, node.variable)
    end
    return node
  elseif not node[1] then
    return node
  elseif op == "convert" then
    return convert(s, node, is_seen)
  elseif op == "binary" and COMPARISONS[node.symbol] then
    local lowered = node[1].type == int and compare(s, node)
      or node.is_by_value and compare_with_float(s, node)
    if lowered then
      return lowered
    end
  end
  local result, passes_on = node, PARTS[op] or op == "construct" or op == "select"
  for i = 1, #node do
    local operand = node[i]
    local lowered = i == 2 and (PARTS[op] or op == "atomic") and word(s, operand, true)
      or value(s, operand, is_seen or not passes_on or op == "select" and i == 1)
    if lowered ~= operand then
      result = result == node and nodes.copy(node) or result
      result[i] = lowered
    end
  end
  return result
end

lower.word, lower.wide, lower.value, lower.any, lower.place_of = word, wide, value, any, place_of

return lower
