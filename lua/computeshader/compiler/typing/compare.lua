-- Lua's comparisons, with constants folded.
local folds = require "computeshader.compiler.ir.folds"
local ir = require "computeshader.compiler.ir.build"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"

local int, uint, float, bool = types.int, types.uint, types.float, types.bool
local literal, binary, intrinsic = ir.literal, ir.binary, ir.intrinsic

local FOLD = folds({})
local MIRRORED = { ["<"] = ">", ["<="] = ">=", [">"] = "<", [">="] = "<=", ["=="] = "==" }

local compare_numbers

---@param integer cs.Node
---@param x cs.Node a float
local function compare_with_float(c, symbol, integer, x)
  local number = ir.number(x)
  local round = (symbol == "<" or symbol == ">=") and math.ceil or math.floor
  local has_bound = number and math.abs(number) < 2 ^ 53 and (symbol ~= "==" or number % 1 == 0)
  local bound = has_bound and scalars.narrow(c, scalars.integer(round(number)), integer.type == uint)
  if bound and bound.type ~= float then
    return compare_numbers(c, symbol, integer, bound)
  elseif not c.program.checked or ir.within(integer, -2 ^ 24, 2 ^ 24) and not integer.may_be_negative then
    return binary(symbol, bool, ir.convert(integer, float), x)
  end
  local node = binary(symbol, bool, { op = "convert", type = float, scalars.value_of(integer) }, x)
  node.is_by_value = true
  return node
end

---A rounded float is compared as the float that it is, which may be huge or NaN.
local function as_number(c, node, other)
  return node.is_rounded and node.as_float or scalars.narrow(c, node, other.type == uint)
end

---@return boolean? result where the ranges of two integers settle it, and no fault is lost with them
local function by_ranges(symbol, a, b)
  if
    symbol == "=="
    or a.may_be_negative
    or b.may_be_negative
    or not (ir.is_stable(a) and ir.is_stable(b))
  then
    return nil
  end
  local a_low, a_high = ir.range(a)
  local b_low, b_high = ir.range(b)
  local is_exact = math.max(-a_low, a_high, -b_low, b_high) < 2 ^ 53
  if is_exact and FOLD[symbol](a_low, b_high) == FOLD[symbol](a_high, b_low) then
    return FOLD[symbol](a_low, b_high)
  end
end

function compare_numbers(c, symbol, a, b)
  local x, y = ir.number(a), ir.number(b)
  if x and y then
    return literal(FOLD[symbol](x, y))
  end
  a, b = as_number(c, a, b), as_number(c, b, a)
  if a.type == float and b.type == float then
    local is_itself = symbol == "==" and a.variable and a.variable == b.variable
    return is_itself and ir.negate(intrinsic("is_nan", bool, a)) or binary(symbol, bool, a, b)
  elseif a.type == float or b.type == float then
    return a.type == float and compare_with_float(c, MIRRORED[symbol], b, a)
      or compare_with_float(c, symbol, a, b)
  end
  local decided = by_ranges(symbol, a, b)
  if decided ~= nil then
    return literal(decided)
  elseif not c.program.checked and (a.op == "long" or b.op == "long" or a.number or b.number) then
    return binary(symbol, bool, ir.convert(a, float), ir.convert(b, float))
  elseif a.type == int and b.type == int then
    return binary(symbol, bool, a, b)
  end
  local has_more_bits = a.may_be_negative
    or b.may_be_negative
    or scalars.is_wide(c, a)
    or scalars.is_wide(c, b)
  if has_more_bits and c.program.checked then
    return binary(symbol, bool, scalars.value_of(a), scalars.value_of(b))
  elseif ir.range(a) >= 0 and ir.range(b) >= 0 then
    return binary(symbol, bool, ir.bits(a), ir.bits(b))
  end
  -- As in Lua, a negative number is less than any uint.
  a, b = c:simple(a), c:simple(b)
  local signed, unsigned = a.type == int and a or b, binary(symbol, bool, ir.bits(a), ir.bits(b))
  if FOLD[symbol](signed == a and -1 or 0, signed == b and -1 or 0) then
    return binary("||", bool, binary("<", bool, signed, literal(0)), unsigned)
  end
  return binary("&&", bool, binary(">=", bool, signed, literal(0)), unsigned)
end

local function equal(c, a, b)
  if a.type == bool and b.type == bool then
    return a.constant ~= nil and (a.constant and b or ir.negate(b)) or binary("==", bool, a, b)
  elseif not (types.is_numeric(a.type) and types.is_numeric(b.type) and a.type.count == b.type.count) then
    c:fail("'==' and '~=' cannot compare %s with %s", a, b)
  end
  local all
  a, b = a.type.count and c:simple(a) or a, b.type.count and c:simple(b) or b
  for i = 1, types.width(a.type) do
    all = ir.both(all, compare_numbers(c, "==", ir.component(a, i), ir.component(b, i)))
  end
  return all
end

---@param c cs.Context
---@param symbol string
---@param a cs.Node
---@param b cs.Node
---@return cs.Node
return function(c, symbol, a, b)
  if symbol == "==" or symbol == "~=" then
    local same = equal(c, a, b)
    return symbol == "==" and same
      or same.symbol == "==" and not same.is_by_value and binary("!=", bool, same[1], same[2])
      or ir.negate(same)
  end
  for _, operand in ipairs({ a, b }) do
    if operand.type.kind ~= "scalar" or operand.type == bool then
      local hint = operand.type.kind == "vector" and "; take a component, as in v.x" or ""
      c:fail("'%s' compares numbers, not %s%s", symbol, operand, hint)
    end
  end
  return compare_numbers(c, symbol, a, b)
end
