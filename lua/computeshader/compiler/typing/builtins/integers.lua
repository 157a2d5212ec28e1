-- Built-ins on the bits of numbers.
local compare = require "computeshader.compiler.typing.compare"
local integers = require "computeshader.compiler.typing.integers"
local ir = require "computeshader.compiler.ir.build"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"
local lang = require "computeshader.lang"
local operators = require "computeshader.compiler.typing.operators"
local registry = require "computeshader.compiler.typing.builtins.registry"

local define, arithmetic, literal, intrinsic = registry.define, operators.arithmetic, ir.literal, ir.intrinsic
local int, uint, float = types.int, types.uint, types.float

local SYMBOLS = { band = "&", bor = "|", bxor = "~", lshift = "<<", rshift = ">>", imul = "*" }
local LUAJIT = "bit."

---These work on words. As on the host, the result has no sign where an operand is 2^31 or more, unless the
---function is LuaJIT's own.
---@param operate fun(a: cs.Node, b: cs.Node): cs.Node on two ints or two uints, but a shift's count keeps its type
local function on_words(c, name, operate, left, right)
  local is_luajits, is_shift = name:sub(1, #LUAJIT) == LUAJIT, name:find("shift$")
  return operators.by_component(c, function(_, a, b)
    local has_uint = a.type == uint or b.type == uint or not c.program.checked
    a, b = scalars.narrow(c, a, not is_luajits), scalars.narrow(c, b, not is_luajits)
    local scalar = (a.type == uint or b.type == uint) and uint or int
    local may_be_large = scalar == int and not is_luajits and (scalars.is_wide(c, a) or scalars.is_wide(c, b))
    if may_be_large then
      a, b = c:simple(a), c:simple(b)
    end
    local result = operate(scalars.wrap(a, scalar), scalars.wrap(b, is_shift and b.type or scalar))
    if may_be_large and ir.range(result) < 0 then
      return integers.exact(c, "unsigned_if_large", result, integers.operate(c, "max", a, b))
    end
    -- A constant from 2^31 was taken as a uint, but arithmetic on the result must not wrap.
    return has_uint and result or scalars.value_of(result)
  end, left, right)
end

local function whole_numbers(c, arguments, name)
  for i, argument in ipairs(arguments) do
    arguments[i] = scalars.as_bits(c, argument)
  end
  return operators.common_integer(c, name, arguments)
end

local function operator(c, arguments, name)
  local symbol = SYMBOLS[name:match("%l+$")]
  local masks_count = name == "bit.lshift" or name == "bit.rshift"
  whole_numbers(c, arguments, name)
  local result = arguments[1]
  for i = 2, math.max(#arguments, 2) do
    result = on_words(c, name, function(a, b)
      return integers.on_words(
        c,
        symbol,
        a,
        masks_count and integers.on_words(c, "&", b, literal(31, b.type)) or b
      )
    end, result, arguments[i] or literal(symbol == "&" and -1 or 0))
  end
  return result
end

define("band bor bxor", 1, 64, operator)
define("lshift rshift imul", 2, 2, operator)

define("idiv", 2, 2, function(c, arguments, name)
  return arithmetic(c, "//", arguments[1], arguments[2], name)
end)

define("bnot", 1, 1, function(c, arguments, name)
  return operator(c, { arguments[1], literal(-1) }, (name:gsub("bnot", "bxor")))
end)

---@param lower fun(c: cs.Context, a: cs.Node, b: cs.Node, name: string): cs.Node on uints
---@param scalar? cs.KernelType of the result; by default that of the arguments
local function define_on_words(names, count, lower, scalar)
  define(names, count, count, function(c, arguments, name)
    whole_numbers(c, arguments, name)
    local function operate(a, b)
      return ir.convert(lower(c, ir.bits(a), ir.bits(b), name:match("[%l_]+$")), scalar or a.type)
    end
    if not scalar then
      return on_words(c, name, operate, arguments[1], arguments[2])
    end
    return c:lift(function(_, a, b)
      return operate(scalars.wrap(a, uint), scalars.wrap(b or a, uint))
    end, arguments[1], arguments[2])
  end)
end

define_on_words("arshift", 2, function(_, a, count)
  count = count.constant and literal(math.min(count.constant, 31))
    or intrinsic("min", uint, count, literal(31, uint))
  return ir.binary(">>", int, ir.convert(a, int), count)
end)

define_on_words("rol ror", 2, function(c, a, count, name)
  local function apply(symbol, x, y)
    return integers.on_words(c, symbol, x, y)
  end
  a, count = c:simple(a), c:simple(count, "count")
  local forth, back =
    apply("&", count, literal(31, uint)), apply("&", apply("-", ir.zero(uint), count), literal(31, uint))
  return apply(
    "|",
    apply("<<", a, name == "rol" and forth or back),
    apply(">>", a, name == "rol" and back or forth)
  )
end)

for name in ("band bor bxor bnot lshift rshift arshift rol ror"):gmatch("%l+") do
  local builtin = registry.find((package.loaded.bit or {})[name])
  if builtin and package.loaded.bit[name] ~= lang[name] then
    builtin.name = LUAJIT .. name
  end
end

define_on_words("mul_high", 2, function(_, a, b)
  return intrinsic("mul_high", uint, a, b)
end, uint)

define_on_words("popcount leading_zeros trailing_zeros", 1, function(_, a, _, name)
  return a.constant and literal(lang[name](a.constant)) or ir.bounded(intrinsic(name, int, a), 0, 32)
end, int)

define("ult", 2, 2, function(c, arguments, name)
  operators.common_integer(c, name, arguments)
  return compare(c, "<", ir.bits(scalars.fit(c, arguments[1])), ir.bits(scalars.fit(c, arguments[2])))
end)

define("float_bits", 1, 1, function(c, arguments, name)
  return ir.bits(ir.convert(arguments[1], operators.common(c, name, arguments, float)))
end)

define("bits_float", 1, 1, function(c, arguments, name)
  local data_type = types.like(operators.common_integer(c, name, arguments), float)
  return ir.from_bits(scalars.wrap(arguments[1], uint), data_type)
end)

define("hash", 1, 8, function(c, arguments, name)
  local state = literal(0, uint)
  for _, argument in ipairs(arguments) do
    argument = scalars.whole_constant(argument) or argument
    local width = types.width(operators.common_integer(c, name, { argument }))
    argument = width > 1 and c:simple(argument) or argument
    for i = 1, width do
      state = intrinsic("hash", uint, state, scalars.wrap(ir.component(argument, i), uint))
    end
  end
  return state
end)
