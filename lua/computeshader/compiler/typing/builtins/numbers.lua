-- Built-ins: conversions, constructors, Lua's mathematics and geometry.
local access = require "computeshader.compiler.typing.access"
local compare = require "computeshader.compiler.typing.compare"
local conversions = require "computeshader.compiler.typing.conversions"
local groups = require "computeshader.compiler.typing.builtins.groups"
local ir = require "computeshader.compiler.ir.build"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"
local lang = require "computeshader.lang"
local operators = require "computeshader.compiler.typing.operators"
local registry = require "computeshader.compiler.typing.builtins.registry"
local data_types = require "computeshader.data.types"

local define, arithmetic, literal, intrinsic = registry.define, operators.arithmetic, ir.literal, ir.intrinsic
local int, uint, float, bool = types.int, types.uint, types.float, types.bool
local MANY = 64
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

local function cast(c, node, scalar, what)
  if node.type == bool then
    return ir.select(node, literal(1, scalar), literal(0, scalar))
  elseif types.scalar(operators.common(c, what, { node })) == float and scalar ~= float then
    return scalars.truncate(c, node, scalar)
  end
  return ir.convert(node, types.like(node.type, scalar))
end

define("int uint float tobit", 1, 1, function(c, arguments, name)
  local node = arguments[1]
  node = node.overflow and name ~= "float" and literal(node.constant, node.type) or node -- it is meant to wrap
  return cast(c, node, types[name] or int, name)
end)

---The numbers and vectors of a constructor's arguments, with lists spread out.
local function parts_of(c, arguments, scalar, name)
  local parts, width = {}, 0
  for _, argument in ipairs(arguments) do
    for _, entry in ipairs(access.entries(c, argument, "a list") or { argument }) do
      local part = cast(c, entry, scalar, name)
      parts[#parts + 1], width = part, width + types.width(part.type)
    end
  end
  return parts, width
end

---In a kernel with a grid or an image, `ivec2(global_id())` is the item's cell. Elsewhere it repeats one id.
local function takes_cells(c)
  for _, parameter in ipairs(c.program.parameters) do
    if parameter.extents or parameter.kind == "image" then
      return true
    end
  end
  return false
end

define("vec2 vec3 vec4 ivec2 ivec3 ivec4 uvec2 uvec3 uvec4", 0, 4, function(c, arguments, name)
  local data_type = data_types.find(name) --[[@as cs.KernelType]]
  if #arguments == 1 and data_type.count < 4 and takes_cells(c) then
    arguments = groups.spread_ids(c, arguments, data_type.count)
  end
  local parts, width = parts_of(c, arguments, data_type.element, name)
  if #parts == 1 and width >= data_type.count then
    return width == data_type.count and parts[1]
      or ir.swizzle(parts[1], { 1, 2, data_type.count > 2 and 3 or nil })
  elseif width > 1 and width ~= data_type.count then
    c:fail("%s takes 1 or %d numbers, not %d", name, data_type.count, width)
  end
  return ir.construct(data_type, #parts > 0 and parts or { ir.zero(data_type.element) })
end)

define("mat2 mat3 mat4", 1, 16, function(c, arguments, name)
  local data_type = data_types.find(name) --[[@as cs.KernelType]]
  local parts, width = parts_of(c, arguments, float, name)
  local size, numbers, columns = data_type.count, {}, {}
  if width ~= 1 and width ~= size * size then
    c:fail("%s takes 1 or %d numbers, column by column, not %d", name, size * size, width)
  end
  for _, part in ipairs(parts) do
    part = c:simple(part)
    for i = 1, types.width(part.type) do
      numbers[#numbers + 1] = ir.component(part, i)
    end
  end
  for column = 1, size do
    columns[column] = ir.construct(data_type.element, {})
    for row = 1, size do
      columns[column][row] = width > 1 and numbers[(column - 1) * size + row]
        or row == column and numbers[1]
        or ir.zero(float)
    end
  end
  return ir.construct(data_type, columns)
end)

---@return cs.KernelType type, cs.Node ... the arguments, all of that data_type
local function uniform(c, name, arguments, least)
  local data_type, converted = operators.common(c, name, arguments, least), {}
  for i, argument in ipairs(arguments) do
    converted[i] = ir.convert(argument, data_type)
  end
  return data_type, converted[1], converted[2], converted[3]
end

local function float_function(c, arguments, name)
  local data_type, x, y, z = uniform(c, name, arguments, float)
  if #arguments == 1 and x.constant then
    return literal((lang[name] or math[name])(x.constant), float)
  end
  return intrinsic(name, data_type, x, y, z)
end

define("sqrt sin cos tan asin acos exp sinh cosh", 1, 1, float_function)
define("fma", 3, 3, float_function)

define("atan atan2", 1, 2, function(c, arguments)
  if #arguments == 1 then
    return float_function(c, arguments, "atan")
  end
  local _, y, x = uniform(c, "atan", arguments, float)
  return c:lift(function(_, a, b)
    return intrinsic("angle", float, a, b)
  end, y, x)
end)

define("log log10", 1, 2, function(c, arguments, name)
  local x, base = arguments[1], name == "log10" and literal(10) or arguments[2]
  if base and base.constant == 2 then
    return intrinsic("log2", uniform(c, name, { x }, float))
  elseif base and base.constant == 10 then
    return c:lift(function(_, part)
      return intrinsic("decimal_log", float, part)
    end, (select(2, uniform(c, name, { x }, float))))
  end
  x = float_function(c, { x }, "log")
  return base and arithmetic(c, "/", x, float_function(c, { base }, "log")) or x
end)

define("pow", 2, 2, function(c, arguments)
  return arithmetic(c, "^", arguments[1], arguments[2])
end)

define("deg rad", 1, 1, function(c, arguments, name)
  return arithmetic(c, "*", arguments[1], literal(math[name](1), float))
end)

define("floor ceil", 1, 1, function(c, arguments, name)
  return operators.round(c, arguments[1], name)
end)

define("round", 1, 1, function(c, arguments, name)
  local x = arguments[1]
  local is_float = types.scalar(operators.common(c, name, arguments)) == float
  return is_float and operators.round(c, arithmetic(c, "+", x, literal(0.5, float)), "floor") or x
end)

define("fract", 1, 1, function(c, arguments, name)
  local data_type, x = uniform(c, name, arguments, float)
  x = c:simple(x)
  return arithmetic(c, "-", x, intrinsic("floor", data_type, x))
end)

define("modf", 1, 1, function(c, arguments, name)
  local data_type, x = uniform(c, name, arguments, float)
  x = c:simple(x)
  return intrinsic("trunc", data_type, x), arithmetic(c, "-", x, intrinsic("trunc", data_type, x))
end)

define("fmod", 2, 2, function(c, arguments, name)
  local data_type, x, y = uniform(c, name, arguments)
  local scalar = data_type.element or data_type
  return c:lift(function(_, a, b)
    if scalar == float then
      return intrinsic("float_remainder", float, a, b)
    end
    return operators.nonzero(c, a, b, function(dividend, divisor)
      return intrinsic(scalar == int and "int_remainder" or "uint_modulo", scalar, dividend, divisor)
    end)
  end, x, y)
end)

define("abs", 1, 1, function(c, arguments, name)
  local data_type, x = uniform(c, name, arguments)
  if x.constant or types.scalar(data_type) == uint then
    return x.constant and literal(math.abs(x.constant), data_type) or x
  elseif types.scalar(data_type) == float then
    return intrinsic("fabs", data_type, x)
  end
  return c:lift(function(_, a)
    local low, high = ir.range(a)
    return ir.bounded(
      { op = "convert", type = int, intrinsic("magnitude", uint, a) },
      0,
      math.max(-low, high)
    )
  end, x)
end)

local function extreme_of_two(c, name, a, b)
  local data_type, x, y = uniform(c, name, { a, b })
  local signed = data_type == uint and (ir.range(a) < 0 and a or ir.range(b) < 0 and b)
  if signed then
    -- By value, as they compare: the lesser of the two fits an int, and the greater a uint.
    local other = signed == a and b or a
    if name == "min" then
      return extreme_of_two(
        c,
        name,
        signed,
        ir.convert(extreme_of_two(c, name, other, literal(ir.INT_MAX)), int)
      )
    end
    return extreme_of_two(c, name, extreme_of_two(c, name, signed, literal(0)), other)
  end
  local pick = math[name]
  if x.constant and y.constant then
    return literal(pick(x.constant, y.constant), data_type)
  end
  local x_low, x_high = ir.range(x)
  local y_low, y_high = ir.range(y)
  local node = intrinsic(types.scalar(data_type) == float and "f" .. name or name, data_type, x, y)
  return ir.bounded(node, pick(x_low, y_low), pick(x_high, y_high))
end

local function extreme(c, arguments, name)
  local result = arguments[1]
  operators.common(c, name, arguments)
  for i = 2, #arguments do
    result = extreme_of_two(c, name, result, arguments[i])
  end
  return result
end

define("min max", 1, MANY, extreme)

local function clamp(c, x, low, high)
  return extreme(c, { extreme(c, { x, low }, "max"), high }, "min")
end

define("clamp", 3, 3, function(c, arguments, name)
  operators.common(c, name, arguments)
  return clamp(c, arguments[1], arguments[2], arguments[3])
end)

define("tanh", 1, 1, function(c, arguments, name)
  -- GLSL's overflows into NaN far from zero.
  return float_function(
    c,
    { clamp(c, select(2, uniform(c, name, arguments, float)), literal(-15), literal(15)) },
    name
  )
end)

define("sign", 1, 1, function(c, arguments, name)
  return c:lift(function(_, x)
    x = c:simple(x)
    local rest = ir.select(compare(c, "<", x, literal(0)), literal(-1), literal(0))
    return ir.select(compare(c, ">", x, literal(0)), literal(1), rest)
  end, (select(2, uniform(c, name, arguments))))
end)

define("is_nan", 1, 1, function(c, arguments)
  return intrinsic("is_nan", bool, conversions.coerce(c, arguments[1], float, "the argument of is_nan"))
end)

define("step", 2, 2, function(c, arguments, name)
  return intrinsic("step", uniform(c, name, arguments, float))
end)

-- OpenCL leaves mix undefined outside 0..1, and both leave smoothstep undefined for falling edges.
define("mix", 3, 3, function(c, arguments, name)
  local _, from, to = uniform(c, name, arguments, float)
  from = c:simple(from, "from")
  return arithmetic(c, "+", from, arithmetic(c, "*", arithmetic(c, "-", to, from), arguments[3]))
end)

define("smoothstep", 3, 3, function(c, arguments, name)
  local _, from, to, x = uniform(c, name, arguments, float)
  from = c:simple(from, "from")
  local t = arithmetic(c, "/", arithmetic(c, "-", x, from), arithmetic(c, "-", to, from))
  t = c:simple(clamp(c, t, literal(0), literal(1)), "t")
  return arithmetic(
    c,
    "*",
    arithmetic(c, "*", t, t),
    arithmetic(c, "-", literal(3), arithmetic(c, "*", literal(2), t))
  )
end)

local function dot(c, arguments, name)
  local data_type, a, b = uniform(c, name, arguments)
  if types.scalar(data_type) == float then
    return intrinsic("dot", float, a, b)
  end
  local products, sum = c:simple(arithmetic(c, "*", a, b), "products"), literal(0)
  for i = 1, types.width(data_type) do
    sum = arithmetic(c, "+", ir.component(products, i), sum)
  end
  return sum
end

define("dot", 2, 2, dot)

local function length(c, arguments, name)
  local v = c:simple(select(2, uniform(c, name, arguments, float)), "v")
  return intrinsic("sqrt", float, dot(c, { v, v }, name)), v
end

define("length", 1, 1, function(c, arguments, name)
  return (length(c, arguments, name))
end)

define("distance", 2, 2, function(c, arguments, name)
  local _, a, b = uniform(c, name, arguments, float)
  return (length(c, { arithmetic(c, "-", a, b) }, name))
end)

define("normalize", 1, 1, function(c, arguments, name)
  local size, v = length(c, arguments, name)
  return arithmetic(c, "/", v, size)
end)

define("cross", 2, 2, function(c, arguments, name)
  local data_type, a, b = uniform(c, name, arguments, float)
  return data_type.count == 3 and intrinsic("cross", data_type, a, b)
    or c:fail("cross takes vectors of 3, not %s", a)
end)

define("reflect", 2, 2, function(c, arguments, name)
  local _, v, normal = uniform(c, name, arguments, float)
  v, normal = c:simple(v, "v"), c:simple(normal, "normal")
  return arithmetic(
    c,
    "-",
    v,
    arithmetic(c, "*", normal, arithmetic(c, "*", literal(2), dot(c, { v, normal }, name)))
  )
end)

define("transpose", 1, 1, function(c, arguments)
  local data_type = arguments[1].type
  local columns = data_type.kind == "matrix" and operators.columns(c, arguments[1])
    or c:fail("transpose takes a matrix, not %s", arguments[1])
  local result = ir.construct(types.matrix(data_type.element.count, data_type.count), {})
  for row = 1, data_type.element.count do
    result[row] = ir.construct(result.type.element, {})
    for i, column in ipairs(columns) do
      result[row][i] = ir.component(column, row)
    end
  end
  return result
end)

define("unpack", 1, 1, function(c, arguments)
  local entries = access.entries(c, arguments[1], "the list to unpack")
  return unpack(entries or c:fail("unpack takes a list, not %s", arguments[1]))
end)

define("unroll", 1, 1, function(c, arguments)
  local limit = literal(c:whole_constant(arguments[1], "the limit of an unrolled loop"))
  limit.unrolls = true
  return limit
end)
