-- Built-ins on the bits of numbers.
local compare = require "computeshader.compiler.typing.compare"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local lang = require "computeshader.lang"
local operators = require "computeshader.compiler.typing.operators"
local registry = require "computeshader.compiler.typing.builtins.registry"

local define, arithmetic, literal, intrinsic = registry.define, operators.arithmetic, ir.literal, ir.intrinsic
local int, uint, float = types.int, types.uint, types.float

local SYMBOLS = { band = "&", bor = "|", bxor = "~", lshift = "<<", rshift = ">>", imul = "*", idiv = "//" }

local function operator(c, arguments, name)
  local result = arguments[1];
  (name == "idiv" and operators.common or operators.common_integer)(c, name, arguments)
  for i = 2, #arguments do
    result = arithmetic(c, SYMBOLS[name], result, arguments[i])
  end
  return result.overflow and literal(result.constant, result.type) or result
end

define("band bor bxor", 1, 64, operator)
define("lshift rshift imul idiv", 2, 2, operator)

define("bnot", 1, 1, function(c, arguments, name)
  operators.common_integer(c, name, arguments)
  return operators.unary(c, "~", arguments[1])
end)

---@param lower fun(c: cs.Context, a: cs.Node, b: cs.Node, name: string): cs.Node on uints
---@param scalar? cs.KernelType of the result; by default that of the arguments
local function define_on_words(names, count, lower, scalar)
  define(names, count, count, function(c, arguments, name)
    local data_type = operators.common_integer(c, name, arguments)
    return c:lift(function(_, a, b)
      return ir.convert(
        lower(c, ir.bits(a), b and ir.bits(b), name),
        scalar or data_type.element or data_type
      )
    end, arguments[1], arguments[2])
  end)
end

define_on_words("arshift", 2, function(_, a, count)
  count = count.constant and literal(math.min(count.constant, 31))
    or intrinsic("min", uint, count, literal(31, uint))
  return ir.binary(">>", int, ir.convert(a, int), count)
end)

define_on_words("rol ror", 2, function(c, a, count, name)
  a, count = c:simple(a), c:simple(count, "count")
  local forth, back =
    arithmetic(c, "&", count, literal(31)),
    arithmetic(c, "&", arithmetic(c, "-", literal(0), count), literal(31))
  return arithmetic(
    c,
    "|",
    arithmetic(c, "<<", a, name == "rol" and forth or back),
    arithmetic(c, ">>", a, name == "rol" and back or forth)
  )
end)

define_on_words("mul_high", 2, function(c, a, b)
  return intrinsic(c.program.target.is_mesa and "mul_high_by_halves" or "mul_high", uint, a, b)
end, uint)

define_on_words("popcount leading_zeros trailing_zeros", 1, function(_, a, _, name)
  return a.constant and literal(lang[name](a.constant)) or ir.bounded(intrinsic(name, int, a), 0, 32)
end, int)

define("ult", 2, 2, function(c, arguments, name)
  operators.common_integer(c, name, arguments)
  return compare(c, "<", ir.bits(arguments[1]), ir.bits(arguments[2]))
end)

define("float_bits", 1, 1, function(c, arguments, name)
  return ir.bits(ir.convert(arguments[1], operators.common(c, name, arguments, float)))
end)

define("bits_float", 1, 1, function(c, arguments, name)
  return ir.from_bits(ir.bits(arguments[1]), types.like(operators.common_integer(c, name, arguments), float))
end)

define("hash", 1, 8, function(c, arguments, name)
  local state = literal(0, uint)
  for _, argument in ipairs(arguments) do
    local width = types.width(operators.common_integer(c, name, { argument }))
    argument = width > 1 and c:simple(argument) or argument
    for i = 1, width do
      state = intrinsic("hash", uint, state, ir.bits(ir.component(argument, i)))
    end
  end
  return state
end)
