-- Lua's comparisons, with constants folded.
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"

local int, uint, float, bool = types.int, types.uint, types.float, types.bool
local literal, binary, intrinsic = ir.literal, ir.binary, ir.intrinsic

local function order(symbol, a, b)
  if symbol == "<" or symbol == ">=" then
    return (a < b) == (symbol == "<")
  end
  return (a <= b) == (symbol == "<=")
end

---@return boolean? result for two constants
local function decide(symbol, a, b)
  if not (a.constant and b.constant) then
    return nil
  elseif symbol == "==" then
    return a.constant == b.constant
  end
  return a.constant == a.constant and b.constant == b.constant and order(symbol, a.constant, b.constant)
end

local function compare_numbers(c, symbol, a, b)
  local data_type = types.wider(a.type, b.type)
  if data_type == float then
    a, b = ir.convert(a, float), ir.convert(b, float)
  end
  local decided = decide(symbol, a, b)
  if decided ~= nil then
    return literal(decided)
  elseif symbol == "==" and data_type == float and a.variable and a.variable == b.variable then
    return ir.negate(intrinsic("is_nan", bool, a)) -- GLSL compilers take x == x for true
  elseif data_type ~= uint or ir.range(a) >= 0 and ir.range(b) >= 0 then
    return binary(symbol, bool, ir.convert(a, data_type), ir.convert(b, data_type))
  end
  -- As in Lua, a negative number is less than any uint.
  a, b = c:simple(a), c:simple(b)
  local signed, unsigned = a.type == int and a or b, binary(symbol, bool, ir.bits(a), ir.bits(b))
  if symbol ~= "==" and order(symbol, signed == a and -1 or 0, signed == b and -1 or 0) then
    return binary("||", bool, binary("<", bool, signed, literal(0)), unsigned)
  end
  return binary("&&", bool, binary(">=", bool, signed, literal(0)), unsigned)
end

local function equal(c, a, b)
  if a.op == "static" and b.op == "static" then
    return literal(rawequal(a.host, b.host))
  elseif ir.is_static(a) or ir.is_static(b) then
    local variable, other = a.variable or b.variable, ir.is_nil(a) and b or ir.is_nil(b) and a or {}
    if other.optional then
      return ir.negate(other.optional.is_present)
    elseif other.is_element then
      c:fail("an element of a buffer or an array is never nil; compare its index with the length")
    elseif variable and variable.may_be_nil then
      c:fail("the device cannot tell whether '%s' is nil; keep a boolean beside it", variable.name)
    end
    return literal(a.resource ~= nil and a.resource == b.resource)
  elseif a.type == bool and b.type == bool then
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
      or same.symbol == "==" and binary("!=", bool, same[1], same[2])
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
