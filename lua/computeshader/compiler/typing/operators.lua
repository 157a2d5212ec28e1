-- Lua's arithmetic on numbers, vectors and matrices: which kind of number each operator works in.
local floats = require "computeshader.compiler.typing.floats"
local integers = require "computeshader.compiler.typing.integers"
local ir = require "computeshader.compiler.ir.build"
local scalars = require "computeshader.compiler.typing.scalars"
local set_of = require "computeshader.base.word_set"
local types = require "computeshader.compiler.ir.types"

local operators = {}

local int, uint, float, bool = types.int, types.uint, types.float, types.bool
local literal, binary, intrinsic, INT_MAX = ir.literal, ir.binary, ir.intrinsic, ir.INT_MAX
local whole_constant = scalars.whole_constant
local WRAPPING = set_of "+ - * & | ~ << >>"
local ON_BITS, DIVISIONS = set_of "& | ~ << >>", set_of "% // remainder"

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

---@param c cs.Context
---@param what string
---@param operands cs.Node[] up to three
---@param least? cs.KernelType
---@return cs.KernelType type that holds them all
---@return cs.Node, cs.Node, cs.Node operands as that type
function operators.uniform(c, what, operands, least)
  local data_type, converted = operators.common(c, what, operands, least), {}
  for i, operand in ipairs(operands) do
    converted[i] = ir.convert(operand, data_type)
  end
  return data_type, converted[1], converted[2], converted[3]
end

---Applies an operation on integers to each component. Each result gets a name, which keeps all that is known of it.
---@param c cs.Context
---@param fn fun(c: cs.Context, ...: cs.Node): cs.Node
---@param a cs.Node
---@param b? cs.Node
---@return cs.Node
function operators.by_component(c, fn, a, b)
  local result = c:lift(fn, a, b)
  if result.type.kind == "scalar" then
    return result
  end
  local scalar = int
  for _, part in ipairs(result) do
    scalar = types.wider(scalar, part.type)
  end
  for i, part in ipairs(result) do
    result[i] =
      c:pin(scalar == uint and scalars.to_uint(part) or ir.convert(part, scalar), ("xyzw"):sub(i, i))
  end
  result.type = types.like(result.type, scalar)
  return result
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

local function is_large_integer(node)
  return types.is_integer(node.type) and not (node.is_rounded or ir.within(node, -2 ^ 24, 2 ^ 24))
end

---An integer is divided by a whole float as an integer, since a float may not hold it.
---@return cs.Node? result
local function divide_by_float(c, symbol, a, b)
  local divisor = whole_constant(b)
  local number = divisor and ir.number(divisor)
  local is_word_mask = symbol == "%" and (number == 2 ^ 31 or number == 2 ^ 32)
  if a.is_rounded and not is_word_mask or number == 0 then
    return nil
  elseif is_word_mask and (a.type == uint or not c.program.checked) then
    return integers.operate(c, "&", scalars.wrap(a, uint), literal(number - 1, uint))
  elseif divisor and c.program.checked then
    return integers.operate(c, symbol, scalars.value_of(a), divisor)
  elseif divisor and divisor.constant and not (symbol == "//" and a.type == uint and number < 0) then
    return ir.convert(integers.operate(c, symbol, a, literal(divisor.constant)), float)
  elseif b.constant or not (c.program.checked and is_large_integer(a)) then
    return nil
  end
  a, b = c:simple(scalars.value_of(a), "dividend"), c:simple(b, "divisor")
  local whole =
    c:pin(ir.bounded(intrinsic("max", int, intrinsic("to_int", int, b), literal(1)), 1, INT_MAX), "whole")
  local is_whole =
    ir.both(binary("==", bool, ir.convert(whole, float), b), binary("<", bool, b, literal(2 ^ 31, float)))
  local exactly = ir.convert(integers.operate(c, symbol, a, whole), float)
  return ir.select(is_whole --[[@as cs.Node]], exactly, floats.operate(c, symbol, ir.convert(a, float), b))
end

---So that `math.floor(a / b)`, which is LuaJIT's integer division, and `t[a / b]` are exact beyond 24 bits.
local function note_quotient(quotient, a, b)
  local divisor = types.is_integer(b.type) and b or whole_constant(b)
  if not (types.is_integer(a.type) and divisor) or quotient.constant and not is_large_integer(a) then
    return
  end
  ---@return cs.Node? rounded_down, cs.Node? remainder
  function quotient.as_integers(c, wants_remainder)
    local x, y = a, scalars.narrow(c, divisor, a.type == uint)
    if y.type == float or y.constant == 0 or not c.program.checked and (x.is_rounded or x.type ~= y.type) then
      return nil
    elseif c.program.checked then
      x, y = scalars.value_of(x), scalars.value_of(y)
    end
    if not wants_remainder then
      return integers.operate(c, "//", x, y)
    end
    x, y = c:simple(x, "dividend"), c:simple(y, "divisor")
    return integers.operate(c, "//", x, y), integers.operate(c, "%", x, y)
  end
end

local function on_integers(c, symbol, a, b)
  if symbol == "%" and ir.number(b) == 2 ^ 32 then
    return integers.operate(c, symbol, scalars.narrow(c, a), b)
  end
  local is_shift = symbol == "<<" or symbol == ">>"
  local x, y = scalars.narrow(c, a, b.type == uint and not is_shift), scalars.narrow(c, b, a.type == uint)
  local is_cut = not (c.program.checked or WRAPPING[symbol]) and (x.number or y.number)
  if x.type ~= float and y.type ~= float and not (is_cut and not (ir.number(x) and ir.number(y))) then
    return integers.operate(c, symbol, x, y)
  elseif ON_BITS[symbol] then
    return integers.operate(c, symbol, scalars.wrap(a, uint), scalars.wrap(b, uint))
  end
  return floats.operate(c, symbol, ir.convert(x, float), ir.convert(y, float))
end

local function to_floats(node)
  return ir.convert(node, types.like(node.type, float))
end

---@param c cs.Context
---@param symbol string one of Lua's operators, or `min`, `max`, or `remainder` for `math.fmod`
---@param a cs.Node
---@param b cs.Node
---@param what? string
---@return cs.Node
function operators.arithmetic(c, symbol, a, b, what)
  what = what or ("'%s'"):format(symbol)
  if a.type.kind == "matrix" or b.type.kind == "matrix" then
    return matrix_arithmetic(c, symbol, a, b)
  elseif ON_BITS[symbol] then
    a, b = scalars.as_bits(c, a), scalars.as_bits(c, b)
  end
  local least = (symbol == "/" or symbol == "^") and float or nil
  local data_type = ON_BITS[symbol] and operators.common_integer(c, what, { a, b })
    or operators.common(c, what, { a, b }, least)
  if types.scalar(data_type) ~= float then
    return operators.by_component(c, function(_, x, y)
      return on_integers(c, symbol, x, y)
    end, a, b)
  end
  local result = DIVISIONS[symbol]
      and data_type == float
      and a.type ~= float
      and divide_by_float(c, symbol, a, b)
    or floats.operate(c, symbol, to_floats(a), to_floats(b))
  if symbol == "/" and data_type == float then
    note_quotient(result, a, b)
  end
  return result
end

---@param c cs.Context
---@param symbol "-"|"~"
---@param a cs.Node
---@return cs.Node
function operators.unary(c, symbol, a)
  if symbol == "~" then
    a = whole_constant(a) or a
    return operators.arithmetic(
      c,
      "~",
      a,
      literal(-1, types.scalar(operators.common_integer(c, "'~'", { a })))
    )
  elseif a.type.kind == "matrix" then
    return matrix_arithmetic(c, "*", a, literal(-1))
  elseif types.scalar(operators.common(c, "'-'", { a })) == float then
    return a.constant and literal(ir.number(a) * -1.0, float)
      or { op = "unary", symbol = "-", type = a.type, a }
  elseif a.type == uint and a.constant and a.constant <= 2 ^ 31 then
    return literal(-a.constant)
  end
  return operators.arithmetic(c, "-", literal(0), a)
end

---@return cs.Node int the nearest that 32 bits hold, since a limit such as math.huge is no fault
local function rounded_limit(c, x, direction)
  local quotient = direction == "floor" and x.as_integers and x.as_integers(c)
  return quotient or scalars.truncate(c, floats.round(x, direction), int)
end

---@param c cs.Context
---@param first cs.Node
---@param last cs.Node any number
---@param step cs.Node an int
---@return cs.Node int that ends the loop after the same turns. As in Lua, a float is brought into range.
function operators.loop_limit(c, first, last, step)
  local step_low, step_high = ir.range(step)
  if last.type == float or last.is_rounded then
    last = ir.convert(last, float)
    last = step.constant and last or c:pin(last, "limit")
    local rises = step.constant and literal(step_low > 0) or binary(">", bool, step, literal(0))
    last = rises.constant ~= nil and rounded_limit(c, last, rises.constant and "floor" or "ceil")
      or ir.select(rises, rounded_limit(c, last, "floor"), rounded_limit(c, last, "ceil"))
  elseif last.type == uint and c.program.checked then
    last = scalars.value_of(last)
  end
  -- A limit that lies behind the start needs no check, as `n - 1` does not when counting up.
  local first_low, first_high = ir.range(first)
  if scalars.is_wide(c, last) and step_low > 0 and first_low > -2 ^ 31 and ir.range(last) < -2 ^ 31 then
    last = integers.operate(c, "max", last, literal(-2 ^ 31))
  elseif scalars.is_wide(c, last) and step_high < 0 and first_high < INT_MAX then
    last = integers.operate(c, "min", last, literal(INT_MAX))
  end
  return ir.convert(scalars.index(c, last, "the limit of a 'for'"), int)
end

return operators
