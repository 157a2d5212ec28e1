-- Arithmetic on single integers. In a checked kernel an int has Lua's 64 bits, and passes/integers.lua
-- finds how few will do. A uint, and every integer of an unchecked kernel, is a word of 32 that wraps.
local folds = require "computeshader.compiler.ir.folds"
local intervals = require "computeshader.compiler.ir.intervals"
local ir = require "computeshader.compiler.ir.build"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"
local words = require "computeshader.lang.words"

local integers = {}

local int, uint, float, bool = types.int, types.uint, types.float, types.bool
local literal, binary, intrinsic, INT_MAX = ir.literal, ir.binary, ir.intrinsic, ir.INT_MAX
local floor = math.floor

---The tree's names for Lua's operators, where they differ.
local OPERATIONS =
  { ["~"] = "^", ["//"] = "floor_divide", ["%"] = "modulo", ["<<"] = "shift_left", [">>"] = "shift_right" }
local IS_DIVISION = { floor_divide = true, modulo = true, remainder = true }
local IS_ON_BITS = { ["&"] = true, ["|"] = true, ["^"] = true, shift_left = true, shift_right = true }

local function by_halves(operate)
  return function(a, b)
    return words.signed(operate(floor(a / 2 ^ 32), floor(b / 2 ^ 32))) * 2 ^ 32 + operate(a, b)
  end
end

local function modulo(a, b)
  local rest = math.fmod(a, b)
  return rest ~= 0 and (rest < 0) ~= (b < 0) and rest + b or rest
end

local function shift_left(a, count)
  return count >= 0 and a * 2 ^ count or a >= 0 and floor(a * 2 ^ count) or math.huge
end

---On floats, so a result is right if it is below 2^53.
local FOLD = folds({
  ["&"] = by_halves(words.band),
  ["|"] = by_halves(words.bor),
  ["^"] = by_halves(words.bxor),
  shift_left = shift_left,
  shift_right = function(a, count)
    return shift_left(a, -count)
  end,
  floor_divide = function(a, b)
    return (a - math.fmod(a, b)) / b - (modulo(a, b) ~= math.fmod(a, b) and 1 or 0)
  end,
  modulo = modulo,
  remainder = math.fmod,
  abs = math.abs,
  min = math.min,
  max = math.max,
})

---The range of a word. Only in a checked kernel can an int pass it.
local function word_range(node)
  if node.type == int and not ir.within(node, -2 ^ 31, INT_MAX) then
    return -2 ^ 31, INT_MAX
  end
  return ir.range(node)
end

local function new(operation, data_type, a, b)
  return #operation == 1 and binary(operation, data_type, a, b) or intrinsic(operation, data_type, a, b)
end

local function is_neutral(operation, b)
  local neutral = (operation == "*" or operation == "floor_divide") and 1
    or (operation == "+" or operation == "-" or operation ~= "&" and IS_ON_BITS[operation]) and 0
  return neutral and b.constant == neutral and not b.is_float
end

---@param c cs.Context
---@param a cs.Node
---@param b cs.Node
---@param compute fun(a: cs.Node, b: cs.Node): cs.Node
---@return cs.Node result with a fault where `b` is zero
local function nonzero(c, a, b, compute)
  local low, high = ir.range(b)
  if low > 0 or high < 0 or not c.program.checked then
    return compute(a, b)
  end
  a, b = c:simple(a, "dividend"), c:simple(b, "divisor")
  local is_shown = not scalars.is_wide(c, a)
  local format = is_shown and "attempt to divide the integer %s by zero"
    or "attempt to divide an integer by zero"
  local guard = c:check(binary("!=", bool, b, ir.zero(b.type)), format, { is_shown and a or nil })
  return ir.select(guard --[[@as cs.Node]], compute(a, b), ir.zero(a.type))
end

---@return cs.Node? float that an operand of one exact operation with a rounded float equals
local function exact_float(operation, node)
  local least = operation == "*" and 1 or -2 ^ 24 -- a product could be minus zero
  local is_small = ir.is_stable(node) and ir.within(node, least, 2 ^ 24)
  return node.is_rounded and operation ~= "*" and node.as_float or is_small and ir.convert(node, float) or nil
end

---`x - 2 * math.floor(x / 2)` needs no integer at all, since one operation on floats rounds as a conversion does.
local function as_float(operation, a, b)
  if operation ~= "+" and operation ~= "-" and operation ~= "*" or not (a.is_rounded or b.is_rounded) then
    return nil
  end
  local x = a.is_rounded and a.as_float or exact_float(operation, a)
  local y = not a.is_rounded and b.as_float or exact_float(operation, b)
  return x and y and binary(operation, float, x, y)
end

---@return boolean? is_large_entry whether it is from a captured table with whole floats beyond 32 bits, such as masses
local function is_large_entry(node)
  local source = node.op == "select" and node[2]
    or node.variable and node.variable.fixed and node.variable.value
  local is_fetched = node.op == "long" and node[2] and node[2].op == "index"
  return is_fetched and node.is_float or source and is_large_entry(source)
end

---@return cs.Node int with Lua's value, or a float where Lua has one that could pass 64 bits
local function exact(c, operation, a, b)
  local x, y = ir.number(a), b and ir.number(b)
  local is_float = not IS_ON_BITS[operation] and (a.is_float or b and b.is_float)
  local number = x
    and (y or not b)
    and FOLD[operation]
    and not (y == 0 and IS_DIVISION[operation])
    and FOLD[operation](x + 0.0, y and y + 0.0)
  if number and math.abs(number) < 2 ^ 53 then
    return scalars.integer(number, is_float)
  elseif number and is_float then
    return literal(number, float)
  elseif is_neutral(operation, b) then
    return a
  elseif operation == "*" and is_large_entry(a) and is_large_entry(b) then
    return binary("*", float, ir.convert(a, float), ir.convert(b, float))
  end
  local function compute(left, right)
    local node = new(operation, int, left, right)
    if operation == "modulo" and intervals.exponent_of(y) then
      node = binary("&", int, left, scalars.integer(y - 1))
    end
    node.exact, node.place, node.is_float = true, c:place(), is_float or nil
    node.low, node.high = intervals.of(node, ir.range)
    node.as_float = as_float(operation, left, right)
    return node
  end
  return IS_DIVISION[operation] and nonzero(c, a, b, compute) or compute(a, b)
end

integers.exact = exact

local function shift_word(operation, a, count)
  local sign = operation == "shift_left" and 1 or -1
  if a.constant and count.constant then
    return literal(words.shift(a.constant, sign * count.constant), a.type)
  end
  local low, high = word_range(a)
  local least, most = word_range(count)
  if least < 0 or most > 31 then
    count = count.type == uint and ir.convert(intrinsic("min", uint, count, literal(32, uint)), int) or count
    return ir.convert(intrinsic(sign > 0 and "word_left" or "word_right", uint, ir.bits(a), count), a.type)
  elseif sign > 0 then
    return ir.bounded(binary("<<", a.type, a, count), low < 0 and -math.huge or low, high * 2 ^ most)
  end
  local x = low < 0 and ir.bits(a) or a
  return ir.convert(
    ir.bounded(binary(">>", x.type, x, count), 0, floor((low < 0 and 2 ^ 32 - 1 or high) / 2 ^ least)),
    a.type
  )
end

local function divide_words(operation, a, b)
  local exponent, is_quotient = intervals.exponent_of(b.constant), operation == "floor_divide"
  if exponent and (operation ~= "remainder" or a.type == uint) then
    return is_quotient and binary(">>", a.type, a, literal(exponent))
      or binary("&", a.type, a, literal(b.constant - 1, a.type))
  elseif a.type == int then
    return intrinsic(operation, int, a, b)
  end
  return ir.range(b) > 0 and binary(is_quotient and "/" or "%", uint, a, b)
    or intrinsic(is_quotient and "uint_divide" or "uint_modulo", uint, a, b)
end

---@param c cs.Context
---@param symbol string one of Lua's operators, or `remainder`, `abs`, `min` or `max`
---@param a cs.Node an int or a uint of 32 bits
---@param b? cs.Node of the same type, unless it counts a shift
---@return cs.Node word that wraps
function integers.on_words(c, symbol, a, b)
  local operation = OPERATIONS[symbol] or symbol
  if operation == "shift_left" or operation == "shift_right" then
    return shift_word(operation, a, b)
  elseif a.constant and (not b or b.constant) and not (b and b.constant == 0 and IS_DIVISION[operation]) then
    return literal(
      (operation == "*" and words.multiply or FOLD[operation])(a.constant, b and b.constant),
      a.type
    )
  elseif is_neutral(operation, b) then
    return a
  end
  local function bounded(node)
    return ir.bounded(node, intervals.of(new(operation, a.type, a, b), word_range))
  end
  if not IS_DIVISION[operation] then
    return bounded(new(operation, a.type, a, b))
  end
  return nonzero(c, a, b --[[@as cs.Node]], function(dividend, divisor)
    return bounded(divide_words(operation, dividend, divisor))
  end)
end
local on_words = integers.on_words

local function is_natural(node)
  return word_range(node) >= 0
end

---`//` and `%` between an int that may be negative and a uint, by value and in 32 bits.
local function divide_mixed(c, symbol, a, b)
  a, b = c:simple(a, "dividend"), c:simple(b, "divisor")
  if b.type == uint then
    local is_negative = binary("<", bool, a, literal(0))
    local turned = ir.bits(ir.select(is_negative, on_words(c, "~", a, literal(-1)), a))
    local result = c:simple(on_words(c, symbol, turned, b), "result")
    local back = on_words(c, "~", result, literal(-1, uint))
    result = ir.select(is_negative, symbol == "%" and on_words(c, "+", b, back) or back, result)
    return symbol == "%" and result or ir.convert(result, int)
  end
  local size = is_natural(b) and ir.bits(b) or ir.bounded(intrinsic("magnitude", uint, b), 0, 2 ^ 31)
  local rest = ir.convert(on_words(c, "%", a, size), int)
  if is_natural(b) then
    return rest
  end
  rest = c:simple(rest, "rest")
  local is_below = ir.both(binary("<", bool, b, literal(0)), binary("!=", bool, rest, literal(0)))
  return ir.select(is_below --[[@as cs.Node]], on_words(c, "+", rest, b), rest)
end

local function is_signed(c, node)
  return node.type == int and not is_natural(node) or c.program.checked and node.may_be_negative or false
end

---Division, `min` and `max` go by value. Their result is an int where its sign matters and it surely fits.
local function by_value(c, symbol, a, b)
  local is_int = symbol == "%" and b.type == int
    or symbol ~= "%" and symbol ~= "max" and a.type == int and is_signed(c, a)
    or symbol == "min" and b.type == int and is_signed(c, b)
  local is_plain = not (is_signed(c, a) or is_signed(c, b) or scalars.is_wide(c, a) or scalars.is_wide(c, b))
  if is_plain or symbol == "%" and intervals.exponent_of(b.constant) then
    local result = on_words(c, symbol, scalars.wrap(a, uint), scalars.wrap(b, uint))
    return is_int and ir.convert(result, int) or result
  end
  local are_words = not (
    a.may_be_negative
    or b.may_be_negative
    or scalars.is_wide(c, a)
    or scalars.is_wide(c, b)
  )
  local is_division = symbol == "%" or symbol == "//" and a.type == int
  if is_division and a.type ~= b.type and (are_words or not c.program.checked) then
    return divide_mixed(c, symbol, a, b)
  elseif c.program.checked then
    local result = exact(c, OPERATIONS[symbol] or symbol, scalars.value_of(a), scalars.value_of(b))
    return is_int and result or scalars.to_uint(result)
  elseif symbol == "min" or symbol == "max" then
    local signed, other = a.type == int and a or b, a.type == int and b or a
    if symbol == "min" then
      return on_words(c, symbol, signed, ir.convert(on_words(c, symbol, other, literal(INT_MAX, uint)), int))
    end
    return on_words(c, symbol, ir.bits(on_words(c, symbol, signed, literal(0))), other)
  end
  return on_words(c, symbol, ir.bits(a), ir.bits(b))
end

---An int with a uint gives a uint, but not where that would lose a sign which an int can keep.
local function sum_or_product(c, symbol, a, b)
  local may_be_negative = intervals.of(binary(symbol, int, a, b), word_range) < 0
  -- A constant that was made a uint starts a hash.
  local starts_hash = symbol ~= "-" and (a.type == uint and a.constant or b.type == uint and b.constant)
  if may_be_negative and ir.fits_int(a) and ir.fits_int(b) and not starts_hash then
    return integers.operate(c, symbol, ir.convert(a, int), ir.convert(b, int))
  elseif not c.program.checked then
    return on_words(c, symbol, ir.bits(a), ir.bits(b))
  end
  a, b = scalars.to_uint(a), scalars.to_uint(b)
  if not (may_be_negative or a.may_be_negative or b.may_be_negative) then
    return on_words(c, symbol, a, b)
  end
  local node = binary(symbol, uint, a, b)
  node.may_be_negative = true
  return node
end

local function with_uint(c, symbol, a, b)
  local operation = OPERATIONS[symbol] or symbol
  if symbol == "abs" then
    return is_signed(c, a) and scalars.to_uint(exact(c, symbol, scalars.value_of(a))) or a
  elseif symbol == "<<" or symbol == ">>" then
    return on_words(c, symbol, a.type == uint and a or scalars.wrap(a, uint), scalars.fit(c, b))
  elseif IS_ON_BITS[operation] then
    return on_words(
      c,
      symbol,
      a.type == uint and a or scalars.wrap(a, uint),
      b.type == uint and b or scalars.wrap(b, uint)
    )
  end
  return (#operation == 1 and sum_or_product or by_value)(c, symbol, a, b)
end

---@param c cs.Context
---@param symbol string one of Lua's operators, or `remainder`, `abs`, `min` or `max`
---@param a cs.Node an int or a uint
---@param b? cs.Node
---@return cs.Node number a float only where whole floats have made a constant that no integer holds
function integers.operate(c, symbol, a, b)
  local operation = OPERATIONS[symbol] or symbol
  if symbol == "%" and b and ir.number(b) == 2 ^ 32 and (a.type == uint or not c.program.checked) then
    return scalars.wrap(a, uint) -- the usual way to wrap in Lua
  elseif a.type == uint or b and b.type == uint then
    return with_uint(c, symbol, a, b)
  elseif c.program.checked then
    return exact(c, operation, a, b)
  end
  -- Constants are exact with no checks too, since that costs nothing.
  local is_constant = ir.number(a) and (not b or ir.number(b)) and operation ~= "shift_right"
  local folded = is_constant and exact(c, operation, a, b)
  return folded and ir.number(folded) and scalars.narrow(c, folded) or on_words(c, symbol, a, b)
end

return integers
