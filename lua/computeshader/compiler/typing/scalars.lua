-- Numbers as they enter a kernel, and as they pass from one numeric type to another.
local intervals = require "computeshader.compiler.ir.intervals"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local words = require "computeshader.lang.words"

local scalars = {}

local int, uint, float, bool = types.int, types.uint, types.float, types.bool
local literal, INT_MAX = ir.literal, ir.INT_MAX
local math_type = rawget(math, "type")

---The type of an element that can hold the number.
---@param value number
---@return cs.KernelType
function scalars.type_of(value)
  if value % 1 ~= 0 or value < -2 ^ 31 or value >= 2 ^ 32 then
    return float
  end
  return value > INT_MAX and uint or int
end

---@return cs.Node int with these two words
local function long(low, high)
  local value = words.signed(high) * 2 ^ 32 + low
  local node = { op = "long", type = int, literal(low, uint), literal(high, uint) }
  node.low, node.high = intervals.apply("+", value, value, 0, 0)
  node.number, node.as_float = math.abs(value) < 2 ^ 53 and value or nil, literal(value, float)
  return node
end

---@param value number a whole number, of less than 2^53 unless it is one of Lua 5.4's integers
---@param is_float? boolean Lua has it as a float
---@return cs.Node int
function scalars.integer(value, is_float)
  local low = words.unsigned(value)
  local node = value >= -2 ^ 31 and value <= INT_MAX and literal(value) or long(low, (value - low) / 2 ^ 32)
  node.is_float = is_float or nil
  return node
end

---@param value any
---@return boolean is_float whether it is a number that Lua holds as a float, as LuaJIT holds them all
function scalars.is_float(value)
  return type(value) == "number" and not (math_type and math_type(value) == "integer")
end

---A whole number is an int whichever way Lua holds it, so that it can be a size or a mask on both interpreters.
---@param value number
---@return cs.Node
function scalars.captured(value)
  local is_float = scalars.is_float(value)
  if is_float and (value % 1 ~= 0 or math.abs(value) >= 2 ^ 53) then
    return literal(value, float)
  end
  local node = scalars.integer(value, is_float)
  node.is_captured = true
  return node
end

---@param node cs.Node
---@return cs.Node? int of the same value, if the node is a constant float with no fraction
function scalars.whole_constant(node)
  local number = node.type == float and ir.number(node)
  return number and number % 1 == 0 and math.abs(number) < 2 ^ 53 and scalars.integer(number, true) or nil
end

---A captured whole number that each run gives anew.
---@param low cs.Node an int, or the low word of a larger number
---@param is_float? boolean Lua has it as a float
---@param high? cs.Node its high word
---@return cs.Node int
function scalars.live(low, is_float, high)
  local node = high and { op = "long", type = int, low = -2 ^ 63, high = 2 ^ 63, ir.bits(low), ir.bits(high) }
    or low
  node.is_float, node.is_captured = is_float or nil, true
  return node
end

---Reads digits into two words, since LuaJIT has no number that holds them all.
---@return cs.Node? int nil for a decimal beyond 2^63, which Lua takes as a float
local function spelled_integer(digits, base)
  local low, high = 0.0, 0.0
  for digit in digits:gmatch(".") do
    low = low * base + tonumber(digit, base)
    low, high = low % 2 ^ 32, high * base + math.floor(low / 2 ^ 32)
    if base == 10 and high >= 2 ^ 31 then
      return nil
    end
    high = high % 2 ^ 32
  end
  local node = long(low, high)
  return node.number and scalars.integer(node.number) or node
end

---Without checks there are only 32 bits, so a larger constant is a uint, or a float if it was captured. Others wrap.
---@param c cs.Context
---@param node cs.Node
---@param is_beside_uint? boolean then a constant that fits a uint is one, checked or not
---@return cs.Node
function scalars.narrow(c, node, is_beside_uint)
  local number = node.type == int and not node.constant and node.number
  if number and number > 0 and number < 2 ^ 32 and (is_beside_uint or not c.program.checked) then
    return literal(number, uint)
  end
  local is_long = node.type == int and (number or node.op == "long")
  return is_long and not c.program.checked and (node.is_float or node.is_captured) and ir.convert(node, float)
    or node
end

---@param c cs.Context
---@param text string a number as the source spells it
---@return cs.Node
function scalars.spelled(c, text)
  local hint = text:find("[%d.][fu]$") and "; leave out the suffix" or ""
  local number = not text:find("^0[bB]") and tonumber(text)
    or c:fail("malformed number '%s'%s", text:sub(1, 40), hint)
  local hexadecimal = text:match("^0[xX](%x+)$")
  local node = hexadecimal and spelled_integer(hexadecimal, 16)
    or text:find("^%d+$") and spelled_integer(text, 10)
  return node and scalars.narrow(c, node) or literal(number + 0.0, float)
end

---@param c cs.Context
---@param node cs.Node
---@return boolean is_wide whether it is an int that may need more than 32 bits
function scalars.is_wide(c, node)
  return node.type == int and c.program.checked and not ir.within(node, -2 ^ 31, INT_MAX)
end

---@param c cs.Context
---@param node cs.Node
---@param least? number an int's by default
---@param most? number
---@return cs.Node node with a fault where it is an int outside those bounds
function scalars.fit(c, node, least, most)
  least, most = least or -2 ^ 31, most or INT_MAX
  if node.type ~= int or not c.program.checked or ir.within(node, least, most) then
    return node
  end
  -- The check and the value each repeat it.
  node = {
    op = "fit",
    type = int,
    least = least,
    most = most,
    place = c:place(),
    ir.height(node) > 3 and c:simple(node) or node,
  }
  node.low, node.high = intervals.of(node, ir.range)
  return node
end

---@param node cs.Node integers
---@param scalar cs.KernelType int or uint
---@return cs.Node low_bits which is all that is asked for, so the rest need not be worked out or checked
function scalars.wrap(node, scalar)
  if node.parts or node.op == "construct" then
    local parts = {}
    for i, part in ipairs(node.parts or node) do
      parts[i] = scalars.wrap(part, scalar)
    end
    return ir.construct(types.like(node.type, scalar), parts)
  elseif ir.number(node) or node.op == "long" and node[1].constant then
    return literal(ir.number(node) or node[1].constant, scalar)
  end
  local result = { op = "convert", type = types.like(node.type, scalar), wraps = true, node }
  return ir.bounded(result, ir.range(node))
end

---@param node cs.Node a uint, or an int, which is left as it is
---@return cs.Node int of the same value, which is negative where the uint is a negative difference
function scalars.value_of(node)
  if node.type == int then
    return node
  elseif node.constant then
    return scalars.integer(node.constant)
  end
  local low, high = ir.range(node)
  return { op = "long", type = int, low = node.may_be_negative and -2 ^ 32 or low, high = high, node }
end

---@param node cs.Node an int
---@return cs.Node uint of its low bits, which remembers a sign for where it serves as a number again
function scalars.to_uint(node)
  if node.type ~= int or ir.range(node) >= 0 then
    return node.type == uint and node or scalars.wrap(node, uint)
  end
  return { op = "convert", type = uint, wraps = true, may_be_negative = true, node }
end

---@param c cs.Context
---@param x cs.Node a float with no fraction
---@return cs.Node number an int, which stays the float wherever a float will do
function scalars.whole(c, x)
  local number = ir.number(x)
  if number then
    return math.abs(number) < (c.program.checked and 2 ^ 53 or 2 ^ 31) and scalars.integer(number) or x
  end
  x = c:pin(x, "whole")
  local node = c.program.checked and { op = "whole", type = int, most = INT_MAX, place = c:place(), x }
    or ir.intrinsic("to_int", int, x)
  node.as_float, node.is_rounded = x, true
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
      value = ir.number(x)
      return literal(math.min(value < 0 and math.ceil(value) or math.floor(value), INT_MAX), scalar)
    end
    return ir.intrinsic("to_" .. scalar.name, scalar, x)
  end, node)
end

local NOT_WHOLE = " must be a whole number%s, not %%s; round it with math.floor, or divide with // or idiv"

---Lua takes a whole float as an index, as in `2^k` and `n / 2`.
local function whole_index(c, x, what)
  local number = ir.number(x)
  local inside, result, remainder
  if x.as_integers and not number then
    result, remainder = x.as_integers(c, true)
  end
  if number then
    return number % 1 == 0 and math.abs(number) < 2 ^ 53 and scalars.integer(number)
      or c:fail("%s" .. NOT_WHOLE:format(""), what, words.float_text(x.constant))
  elseif result then
    inside = ir.binary("==", bool, remainder, ir.zero(remainder.type))
  else
    -- A float beyond 2^24 may have been rounded on the way, unless it is a power of two.
    local most = literal(x.is_power_of_two and 2 ^ 30 or 2 ^ 24, float)
    x = c:simple(x, "index")
    result = ir.intrinsic("to_int", int, x)
    inside = ir.both(
      ir.binary("==", bool, ir.intrinsic("floor", float, x), x),
      ir.binary("<=", bool, ir.intrinsic("fabs", float, x), most)
    )
    what = what .. " that is a float"
  end
  local format = what:gsub("%%", "%%%%") .. NOT_WHOLE:format(result.name == "to_int" and " up to 2^24" or "")
  local guard = c:check(inside, format, { x })
  return guard and ir.select(guard, result, literal(INT_MAX, result.type)) or result
end

---@param c cs.Context
---@param node cs.Node an operand of an operation on bits
---@return cs.Node node as an int if it is a float that is surely meant as one, as in `flags & 2^k` or `x & (2^k - 1)`
function scalars.as_bits(c, node)
  local power = node.symbol == "-" and node[2] and node[2].constant == 1 and node[1] or node
  if node.type ~= float or node.constant or not power.is_power_of_two then
    return scalars.whole_constant(node) or node
  end
  local x = c:simple(power, "power")
  local is_whole = ir.binary("==", bool, ir.intrinsic("floor", float, x), x)
  local inside = ir.both(is_whole, ir.binary("<=", bool, x, literal(2 ^ 31, float))) --[[@as cs.Node]]
  local check = c:check(inside, "a mask must be a whole number up to 2^31, not %s", { x })
  c:add(check and { op = "evaluate", check })
  local word = ir.intrinsic("to_uint", uint, x)
  word = power == node and word or ir.binary("-", uint, word, literal(1, uint))
  return c.program.checked and scalars.value_of(word) or ir.convert(word, int)
end

---@param c cs.Context
---@param node cs.Node
---@param what? string
---@return cs.Node integer of 32 bits, to use as an index, a coordinate or a count
function scalars.index(c, node, what)
  if node.type == float then
    node = whole_index(c, node, what or "an index")
  elseif not types.is_integer(node.type) then
    c:fail("%s must be an integer, not %s", what or "an index", node)
  end
  return scalars.fit(c, scalars.narrow(c, node))
end

---A uint wraps, so it takes an int's negative values too.
local function stored_integer(c, node, scalar)
  if scalar == uint and node.op == "whole" then
    return ir.bits({ op = "whole", type = int, most = 2 ^ 32 - 1, place = node.place, node[1] })
  elseif scalar == uint then
    node = scalars.fit(c, node, -2 ^ 31, 2 ^ 32 - 1)
    local result = ir.convert(node, uint)
    result.may_be_negative = c.program.checked and not result.constant and ir.range(node) < 0 or nil
    return result
  end
  return ir.convert(scalars.fit(c, node, ir.range({ type = scalar })), scalar)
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
  elseif
    from == data_type
    or node.is_wrapped and data_type ~= wide
    or types.scalar(from) ~= int
    or types.scalar(wide) == float
  then
    return ir.convert(node, data_type)
  elseif from == int then
    return stored_integer(c, node, data_type)
  elseif data_type == wide or not c.program.checked then
    return ir.convert(node, data_type)
  end
  local least, most = ir.range({ type = data_type.element })
  return {
    op = "convert",
    type = data_type,
    c:lift(function(_, part)
      return scalars.fit(c, part, least, most)
    end, node),
  }
end

---The type that holds two numbers or vectors, for a variable or a choice that may be either.
---@param c cs.Context
---@param a cs.Node
---@param b cs.Node
---@param what string
---@return cs.KernelType? type nil if there is none
function scalars.join(c, a, b, what)
  local joined = types.join(scalars.narrow(c, a).type, scalars.narrow(c, b).type)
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
