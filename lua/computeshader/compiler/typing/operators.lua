-- Lua 5.4's arithmetic on 32-bit numbers, vectors and matrices, with constants folded.
local ir = require "computeshader.compiler.ir.build"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"
local words = require "computeshader.lang.words"

local operators = {}

local int, uint, float, bool = types.int, types.uint, types.float, types.bool
local literal, range, binary, intrinsic, INT_MAX = ir.literal, ir.range, ir.binary, ir.intrinsic, ir.INT_MAX
local min, max, floor = math.min, math.max, math.floor

---@param c cs.Context
---@param what string
---@param operands cs.Node[] numbers, and vectors of one width
---@param least? cs.KernelType the narrowest scalar to give
---@return cs.KernelType type that holds them all
function operators.common(c, what, operands, least)
  local scalar, widest = least or int, operands[1]
  for _, operand in ipairs(operands) do
    if not types.is_numeric(operand.type) then
      local hint = ir.is_list(operand) and "; make a list a vector, as in vec3(list)" or ""
      c:fail("%s takes numbers and vectors, not %s%s", what, operand, hint)
    elseif operand.type.count and widest.type.count and operand.type.count ~= widest.type.count then
      c:fail("%s cannot combine %s with %s; take components, as in v.xy", what, widest, operand)
    end
    scalar, widest =
      types.wider(scalar, operand.type.element or operand.type), operand.type.count and operand or widest
  end
  return types.like(widest.type, scalar)
end

---@param c cs.Context
---@param what string
---@param operands cs.Node[]
---@return cs.KernelType
function operators.common_integer(c, what, operands)
  local data_type = operators.common(c, what, operands)
  if types.scalar(data_type) == float then
    c:fail("%s takes integers, not floats; round with math.floor, or take the bits with float_bits", what)
  end
  return data_type
end

local function to_scalar_of(node, data_type)
  return ir.convert(node, types.like(node.type, data_type.element or data_type))
end

local function power_of_two(node)
  local value = node.constant
  local exponent = value and value > 0 and value < 2 ^ 64 and floor(math.log(value) / math.log(2) + 0.5)
  return exponent and 2 ^ exponent == value and exponent or nil
end

local function is_natural(node)
  return range(node) >= 0
end

local FOLD = {
  ["+"] = function(a, b)
    return a + b
  end,
  ["-"] = function(a, b)
    return a - b
  end,
  ["*"] = function(a, b)
    return a * b
  end,
  ["&"] = words.band,
  ["|"] = words.bor,
  ["~"] = words.bxor,
}

---@return number low, number high of an exact sum, difference or product
local function span(fold, a, b)
  local a_low, a_high = range(a)
  local b_low, b_high = range(b)
  local p, q, r, s = fold(a_low, b_low), fold(a_low, b_high), fold(a_high, b_low), fold(a_high, b_high)
  return min(p, q, r, s), max(p, q, r, s)
end

local function wrapping(_, symbol, data_type, a, b)
  local fold = FOLD[symbol]
  if a.constant and b.constant then
    return literal(
      (symbol == "*" and data_type ~= float and words.multiply or fold)(a.constant, b.constant),
      data_type
    )
  elseif not types.is_integer(data_type) then
    return binary(symbol, data_type, a, b)
  elseif b.constant == (symbol == "*" and 1 or 0) then
    return a
  end
  return ir.bounded(binary(symbol, data_type, a, b), span(fold, a, b))
end

local function bitwise(_, symbol, data_type, a, b)
  if a.constant and b.constant then
    return literal(FOLD[symbol](a.constant, b.constant), data_type)
  end
  local node = binary(symbol == "~" and "^" or symbol, data_type, a, b)
  local a_high = is_natural(a) and select(2, range(a)) or math.huge
  local b_high = is_natural(b) and select(2, range(b)) or math.huge
  return ir.bounded(node, 0, symbol == "&" and min(a_high, b_high) or a_high + b_high)
end

local function float_divide(c, _, data_type, a, b)
  if a.constant and b.constant then
    return literal(a.constant / b.constant, float)
  elseif b.constant == 0 then
    return binary("*", data_type, a, literal(1 / b.constant, float)) -- Mesa folds 1 / 0 into 0
  elseif data_type ~= float or power_of_two(b) or c.program.target.is_cpu then
    return binary("/", data_type, a, b)
  end
  return intrinsic("divide", float, a, b)
end

local function float_floor_divide(c, a, b)
  local quotient = float_divide(c, "/", float, a, b)
  local value = quotient.constant
  return value and math.abs(value) < 2 ^ 31 and literal(floor(value), float)
    or intrinsic("floor", float, quotient)
end

local function float_modulo(c, a, b)
  if not power_of_two(b) then
    return intrinsic("float_modulo", float, a, b)
  end
  a = c:simple(a)
  local whole = float_floor_divide(c, a, b)
  return wrapping(c, "-", float, a, b.constant == 1 and whole or wrapping(c, "*", float, whole, b))
end

local function integer_quotient(symbol, a, b)
  local data_type, shift = a.type, power_of_two(b)
  local a_low, a_high = range(a)
  local b_low, b_high = range(b)
  local node
  if shift then
    node = symbol == "%" and binary("&", data_type, a, literal(b.constant - 1, data_type))
      or binary(">>", data_type, a, literal(shift))
  elseif b_low > 0 and a_low >= 0 then
    node = binary(symbol == "%" and "%" or "/", data_type, a, b)
  else
    node = intrinsic(data_type.name .. (symbol == "%" and "_modulo" or "_divide"), data_type, a, b)
  end
  if b_low < 0 then
    return node
  elseif symbol == "%" then
    return ir.bounded(node, 0, max(b_high - 1, 0))
  end
  local divisor = max(b_low, 1)
  return ir.bounded(node, min(0, floor(a_low / divisor)), max(0, floor(a_high / divisor)))
end

---@param c cs.Context
---@param a cs.Node
---@param b cs.Node
---@param compute fun(a: cs.Node, b: cs.Node): cs.Node
---@return cs.Node result with a fault where `b` is zero
function operators.nonzero(c, a, b, compute)
  local low, high = range(b)
  if low > 0 or high < 0 or not c.program.checked then
    return compute(a, b)
  end
  a, b = c:simple(a, "dividend"), c:simple(b, "divisor")
  local guard =
    c:check(binary("!=", bool, b, ir.zero(b.type)), "attempt to divide the integer %s by zero", { a })
  return ir.select(guard --[[@as cs.Node]], compute(a, b), ir.zero(a.type))
end

local function floor_divide(c, symbol, data_type, a, b)
  if types.scalar(data_type) == float then
    return c:lift(symbol == "%" and float_modulo or float_floor_divide, a, b)
  end
  return c:lift(function(_, x, y)
    if x.constant and y.constant and y.constant ~= 0 then
      return literal(symbol == "%" and x.constant % y.constant or floor(x.constant / y.constant), x.type)
    end
    return operators.nonzero(c, x, y, function(dividend, divisor)
      return integer_quotient(symbol, dividend, divisor)
    end)
  end, a, b)
end

local function power(c, _, data_type, a, b)
  if a.constant and b.constant then
    return literal(a.constant ^ b.constant, float)
  elseif b.constant == 0.5 then
    return intrinsic("sqrt", data_type, a)
  elseif b.constant == 2 or b.constant == 3 then
    a = c:simple(a, "base")
    local square = binary("*", data_type, a, a)
    return b.constant == 2 and square or binary("*", data_type, square, a)
  end
  return c:lift(function(_, x, y)
    return intrinsic("power", float, x, y)
  end, a, b)
end

local function shift(c, symbol, data_type, a, count)
  local scalar, sign = data_type.element or data_type, symbol == "<<" and 1 or -1
  return c:lift(function(_, x, n)
    x = ir.convert(x, scalar)
    if x.constant and n.constant then
      return literal(words.shift(x.constant, sign * n.constant), scalar)
    end
    local low, high = range(x)
    local least, most = range(n)
    if least < 0 or most > 31 then
      n = n.type == uint and ir.convert(intrinsic("min", uint, n, literal(32, uint)), int) or n
      return ir.convert(intrinsic(sign > 0 and "shift_left" or "shift_right", uint, ir.bits(x), n), scalar)
    elseif sign > 0 then
      return ir.bounded(binary("<<", scalar, x, n), low < 0 and -math.huge or low, high * 2 ^ most)
    end
    x = low < 0 and ir.bits(x) or x
    return ir.convert(
      ir.bounded(binary(">>", x.type, x, n), 0, floor(select(2, range(x)) / 2 ^ least)),
      scalar
    )
  end, a, count)
end

---@param c cs.Context
---@param matrix cs.Node
---@return cs.Node[]
function operators.columns(c, matrix)
  local columns = {}
  matrix = c:simple(matrix, "matrix")
  for i = 1, matrix.type.count do
    columns[i] = ir.element(matrix, literal(i - 1))
  end
  return columns
end

local function matrix_times_vector(c, columns, vector)
  local sum
  vector = c:simple(ir.convert(vector, types.like(vector.type, float)), "vector")
  for i, column in ipairs(columns) do
    local term = binary("*", column.type, column, ir.component(vector, i))
    sum = sum and binary("+", column.type, sum, term) or term
  end
  return sum
end

local function matrix_arithmetic(c, symbol, a, b)
  local left = a.type.kind == "matrix" and operators.columns(c, a)
  local right = b.type.kind == "matrix" and operators.columns(c, b)
  local other, parts = left and b or a, {}
  local is_vector = other.type.kind == "vector"
  if symbol == "*" and left and is_vector and b.type.count == #left then
    return matrix_times_vector(c, left, b)
  elseif symbol == "*" and right and is_vector and a.type.count == b.type.element.count then
    a = c:simple(ir.convert(a, b.type.element), "vector")
    for i, column in ipairs(right) do
      parts[i] = intrinsic("dot", float, a, column)
    end
    return ir.construct(types.vector(float, #parts), parts)
  elseif symbol == "*" and left and right and #left == b.type.element.count then
    for i, column in ipairs(right) do
      parts[i] = matrix_times_vector(c, left, column)
    end
  elseif other.type.kind == "scalar" or symbol ~= "*" and a.type == b.type then
    other = c:simple(other)
    for i = 1, #(left or right) do
      parts[i] = operators.arithmetic(c, symbol, left and left[i] or other, right and right[i] or other)
    end
  else
    c:fail("'%s' cannot combine %s with %s", symbol, a, b)
  end
  return ir.construct(types.matrix(#parts, parts[1].type.count), parts)
end

local ARITHMETIC = {
  ["+"] = wrapping,
  ["-"] = wrapping,
  ["*"] = wrapping,
  ["/"] = float_divide,
  ["^"] = power,
  ["//"] = floor_divide,
  ["%"] = floor_divide,
  ["&"] = bitwise,
  ["|"] = bitwise,
  ["~"] = bitwise,
  ["<<"] = shift,
  [">>"] = shift,
}

---`//` and `%` between an int that may be negative and a uint, by value as in Lua. A remainder has the type
---of the divisor, and a quotient is an int.
local function divide_mixed(c, symbol, a, b)
  a, b = c:simple(a, "dividend"), c:simple(b, "divisor")
  if b.type == uint then
    local is_negative = binary("<", bool, a, literal(0))
    local turned = ir.bits(ir.select(is_negative, operators.unary(c, "~", a), a))
    local result = c:simple(floor_divide(c, symbol, uint, turned, b), "result")
    local back = operators.unary(c, "~", result)
    result = ir.select(is_negative, symbol == "%" and wrapping(c, "+", uint, b, back) or back, result)
    return symbol == "%" and result or ir.convert(result, int)
  end
  local size = is_natural(b) and ir.bits(b) or ir.bounded(intrinsic("magnitude", uint, b), 0, 2 ^ 31)
  local rest = ir.convert(floor_divide(c, "%", uint, a, size), int)
  if is_natural(b) then
    return rest
  end
  rest = c:simple(rest, "rest")
  local is_below = ir.both(binary("<", bool, b, literal(0)), binary("!=", bool, rest, literal(0)))
  return ir.select(is_below --[[@as cs.Node]], wrapping(c, "+", int, rest, b), rest)
end

---An int with a uint gives a uint, but not where that would lose a sign which an int can keep.
---@return cs.Node? result
local function exact_integer(c, symbol, a, b)
  local bits, left, right =
    symbol == "%" and power_of_two(b), a.type.element or a.type, b.type.element or b.type
  if bits and bits > 24 and bits <= 32 and types.is_integer(a.type) then
    -- The usual way to wrap in Lua, as in `(seed * 1664525 + 1013904223) % 2^32`.
    local word = bitwise(c, "&", uint, ir.bits(a), literal(b.constant - 1, uint))
    return b.type == int and ir.convert(word, int) or word
  elseif types.wider(left, right) ~= uint then
    return nil
  elseif
    symbol == "%" and right == int
    or ARITHMETIC[symbol] == floor_divide and left == int and not is_natural(a)
  then
    return c:lift(function(_, x, y)
      return divide_mixed(c, symbol, x, y)
    end, a, b)
  elseif
    ARITHMETIC[symbol] == wrapping
    and ir.fits_int(a)
    and ir.fits_int(b)
    and span(FOLD[symbol], a, b) < 0
  then
    return wrapping(c, symbol, int, ir.convert(a, int), ir.convert(b, int))
  end
end

---Whole numbers in the source are ints, and so wrap. That is a mistake if the result then serves as a float.
local function note_overflow(c, symbol, result, a, b)
  if types.scalar(result.type) == float then
    local wrapped = a.overflow or b.overflow
    local format = "%.0f is too large for an int, and wraps; make a factor a float, as in float(n) * n"
    return wrapped and c:fail(format, wrapped)
  elseif ARITHMETIC[symbol] == wrapping and a.is_spelled and b.is_spelled then
    local exact = FOLD[symbol](a.constant + 0.0, b.constant)
    result.is_spelled, result.overflow =
      true, a.overflow or b.overflow or exact ~= result.constant and exact or nil
  end
end

---@param c cs.Context
---@param symbol string
---@param a cs.Node
---@param b cs.Node
---@return cs.Node
function operators.arithmetic(c, symbol, a, b)
  local operate, what = ARITHMETIC[symbol], "'" .. symbol .. "'"
  if a.type.kind == "matrix" or b.type.kind == "matrix" then
    return matrix_arithmetic(c, symbol, a, b)
  elseif operate == shift then
    return shift(c, symbol, operators.common_integer(c, what, { a, b }), a, b)
  end
  local least = (symbol == "/" or symbol == "^") and float or nil
  local data_type = (operate == bitwise and operators.common_integer or operators.common)(
    c,
    what,
    { a, b },
    least
  )
  local result = exact_integer(c, symbol, a, b)
    or operate(c, symbol, data_type, to_scalar_of(a, data_type), to_scalar_of(b, data_type))
  note_overflow(c, symbol, result, a, b)
  if symbol == "/" and a.type == int and b.type == int then
    -- So that math.floor(a / b), LuaJIT's integer division, is exact beyond a float's 24 bits.
    result.dividend, result.divisor = a, b
  end
  return result
end

---@param c cs.Context
---@param symbol "-"|"~"
---@param a cs.Node
---@return cs.Node
function operators.unary(c, symbol, a)
  if symbol == "~" then
    return operators.arithmetic(
      c,
      "~",
      a,
      literal(-1, types.scalar(operators.common_integer(c, "'~'", { a })))
    )
  elseif a.type.kind == "matrix" then
    return matrix_arithmetic(c, "*", a, literal(-1))
  end
  local data_type = operators.common(c, "'-'", { a })
  if a.constant then
    return literal(a.constant * -1, data_type == uint and a.constant <= 2 ^ 31 and int or data_type)
  elseif data_type == uint and ir.fits_int(a) then
    return operators.unary(c, symbol, ir.convert(a, int))
  elseif types.scalar(data_type) == float or data_type == int and ir.within(a, -INT_MAX, INT_MAX) then
    local low, high = range(a)
    return ir.bounded({ op = "unary", symbol = "-", type = data_type, a }, -high, -low)
  end
  return wrapping(c, "-", data_type, ir.zero(data_type.element or data_type), a)
end

---@param c cs.Context
---@param x cs.Node
---@param direction "floor"|"ceil"
---@return cs.Node integers
function operators.round(c, x, direction)
  if types.scalar(operators.common(c, direction, { x })) ~= float then
    return x
  elseif x.dividend and direction == "floor" then
    return operators.arithmetic(c, "//", x.dividend, x.divisor)
  elseif x.constant and math.abs(x.constant) < 2 ^ 31 then
    return literal(math[direction](x.constant))
  end
  local whole = intrinsic(direction, x.type, x)
  local result = scalars.truncate(c, whole, int)
  result.as_float = x.type == float and whole or nil -- so that x - math.floor(x) is right beyond 2^31
  return result
end

return operators
