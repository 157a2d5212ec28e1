-- Numbers as they enter a kernel, and as they pass from one numeric type to another.
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"

local scalars = {}

local int, uint, float = types.int, types.uint, types.float

---@param value number
---@return cs.KernelType
function scalars.type_of(value)
  if value % 1 ~= 0 or value < -2 ^ 31 or value >= 2 ^ 32 then
    return float
  end
  return value > ir.INT_MAX and uint or int
end

---@param value number
---@return cs.Node
function scalars.captured(value)
  local node = ir.literal(value, scalars.type_of(value))
  node.is_spelled = true
  return node
end

---@param c cs.Context
---@param text string a number as the source spells it
---@return cs.Node
function scalars.spelled(c, text)
  local hint = text:find("[%d.][fu]$") and "; leave out the suffix" or ""
  local number = not text:find("^0[bB]") and tonumber(text)
    or c:fail("malformed number '%s'%s", text:sub(1, 40), hint)
  if number == 2 ^ 32 or text:find(text:find("^0[xX]") and "[.pP]" or "[.eE]") then
    return ir.literal(number, float)
  elseif number < 0 or number >= 2 ^ 32 or #text:gsub("^0[xX]?0*", "") > 10 then
    c:fail("%s does not fit in 32 bits; write it with a point to make it a float", text:sub(1, 40))
  end
  return scalars.captured(number)
end

---@param c cs.Context
---@param node cs.Node
---@param what? string
---@return cs.Node integer to use as an index, a coordinate or a count
function scalars.index(c, node, what)
  if not types.is_integer(node.type) then
    local hint = node.type == float and "; round it with math.floor, or divide with // or idiv" or ""
    c:fail("%s must be an integer, not %s%s", what or "an index", node, hint)
  end
  return node
end

---@param c cs.Context
---@param node cs.Node floats
---@param scalar cs.KernelType
---@return cs.Node integers rounded towards zero; NaN gives 0, and what does not fit the nearest that does
function scalars.truncate(c, node, scalar)
  return c:lift(function(_, x)
    local value = x.constant
    if value and math.abs(value) < 2 ^ 31 then
      return ir.literal(value < 0 and math.ceil(value) or math.floor(value), scalar)
    end
    return ir.intrinsic("to_" .. scalar.name, scalar, x)
  end, node)
end

---@param c cs.Context
---@param node cs.Node
---@param data_type cs.KernelType
---@param what string what is being given the value
---@return cs.Node
function scalars.coerce(c, node, data_type, what)
  local from, wide = node.type, types.widened(data_type)
  if not (types.is_numeric(from) and types.is_numeric(wide) and types.width(from) == types.width(wide)) then
    local hint = from == types.bool and "; write 'condition and 1 or 0'"
      or from.kind == "vector" and types.scalar(data_type) and "; take components, as in v.x or v.xy"
      or types.advice_to_join(from, data_type)
    c:fail("%s is %s and cannot take %s%s", what, types.describe(data_type), node, hint)
  elseif types.scalar(from) == float and types.scalar(wide) ~= float then
    local format = "%s is %s and cannot take %s; round the value with math.floor, or make both floats"
    c:fail(format, what, types.describe(data_type), node)
  elseif data_type.name == "half" then
    return ir.intrinsic("to_half", data_type, ir.convert(node, float))
  end
  return ir.convert(node, data_type)
end

---The type that holds two numbers or vectors, for a variable or a choice that may be either.
---@param c cs.Context
---@param a cs.Node
---@param b cs.Node
---@param what string
---@return cs.KernelType? type nil if there is none
function scalars.join(c, a, b, what)
  local joined = types.join(a.type, b.type)
  if joined ~= uint then
    return joined
  elseif ir.fits_int(a) and ir.fits_int(b) and math.min(ir.range(a), (ir.range(b))) < 0 then
    return int
  end
  local least = math.min(a.constant or 0, b.constant or 0)
  if least < 0 then
    c:fail(
      "%s is a uint, and cannot also be %d; write int(...) around the uint, or uint(%d)",
      what,
      least,
      least
    )
  end
  return uint
end

return scalars
