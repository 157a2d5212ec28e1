-- Built-ins: conversions, constructors, Lua's mathematics and geometry.
local access = require "computeshader.compiler.typing.access"
local compare = require "computeshader.compiler.typing.compare"
local conversions = require "computeshader.compiler.typing.conversions"
local groups = require "computeshader.compiler.typing.builtins.groups"
local floats = require "computeshader.compiler.typing.floats"
local integers = require "computeshader.compiler.typing.integers"
local ir = require "computeshader.compiler.ir.build"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"
local lang = require "computeshader.lang"
local nodes = require "computeshader.compiler.ir.nodes"
local operators = require "computeshader.compiler.typing.operators"
local registry = require "computeshader.compiler.typing.builtins.registry"
local values = require "computeshader.compiler.typing.values"
local data_types = require "computeshader.data.types"

local define, arithmetic, literal, intrinsic = registry.define, operators.arithmetic, ir.literal, ir.intrinsic
local int, float, bool = types.int, types.float, types.bool
local uniform = operators.uniform
local MANY = 64

local function cast(c, node, scalar, what)
  if node.type == bool then
    return ir.select(node, literal(1, scalar), literal(0, scalar))
  elseif types.scalar(operators.common(c, what, { node })) == float and scalar ~= float then
    return scalars.truncate(c, node, scalar)
  end
  return scalar == float and ir.convert(node, types.like(node.type, float)) or scalars.wrap(node, scalar)
end

define("int uint float tobit", 1, 1, function(c, arguments, name)
  local node = name == "tobit" and scalars.whole_constant(arguments[1]) or arguments[1]
  local result = cast(c, node, types[name] or int, name)
  if types.is_integer(node.type.element or node.type) and name ~= "float" then
    result.is_wrapped = true
  end
  return result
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

-- In a kernel with a grid or an image, `ivec2(global_id())` is the item's cell. Elsewhere it repeats one id.
define("vec2 vec3 vec4 ivec2 ivec3 ivec4 uvec2 uvec3 uvec4", 0, 4, function(c, arguments, name)
  local data_type = data_types.find(name) --[[@as cs.KernelType]]
  if #arguments == 1 and data_type.count < 4 and groups.cell_axes(c) > 0 then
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

local function float_function(c, arguments, name)
  local data_type, x, y, z = uniform(c, name, arguments, float)
  if #arguments == 1 and x.constant then
    return literal((lang[name] or math[name])(ir.number(x)), float)
  end
  return intrinsic(name, data_type, x, y, z)
end

---GLSL's own versions of these are too coarse, so they are functions of the runtime, which take single floats.
local function elementary_function(c, arguments, name)
  return c:lift(function(_, x)
    return name == "binary_log" and intrinsic(name, float, x) or float_function(c, { x }, name)
  end, (select(2, uniform(c, name, arguments, float))))
end

define("sqrt exp cosh", 1, 1, float_function)
define("sin cos tan asin acos sinh tanh", 1, 1, elementary_function)
define("fma", 3, 3, float_function)

define("atan atan2", 1, 2, function(c, arguments)
  if #arguments == 1 then
    return elementary_function(c, arguments, "atan")
  end
  local _, y, x = uniform(c, "atan", arguments, float)
  return c:lift(function(_, a, b)
    return intrinsic("angle", float, a, b)
  end, y, x)
end)

define("log log10", 1, 2, function(c, arguments, name)
  local x, base = arguments[1], name == "log10" and literal(10) or arguments[2]
  if base and base.constant == 2 then
    return x.constant and literal(math.log(ir.number(x), 2), float)
      or elementary_function(c, { x }, "binary_log")
  elseif base and base.constant == 10 then
    return c:lift(function(_, part)
      return intrinsic("decimal_log", float, part)
    end, (select(2, uniform(c, name, { x }, float))))
  end
  x = elementary_function(c, { x }, "log")
  return base and arithmetic(c, "/", x, elementary_function(c, { base }, "log")) or x
end)

define("pow", 2, 2, function(c, arguments)
  return arithmetic(c, "^", arguments[1], arguments[2])
end)

define("deg rad", 1, 1, function(c, arguments, name)
  return arithmetic(c, "*", arguments[1], literal(math[name](1), float))
end)

---@param round fun(x: cs.Node): cs.Node from a float to a whole one
local function rounded(c, arguments, name, round)
  if types.scalar(operators.common(c, name, arguments)) ~= float then
    return arguments[1]
  end
  return operators.by_component(c, function(_, x)
    return scalars.whole(c, round(x))
  end, arguments[1])
end

define("floor ceil", 1, 1, function(c, arguments, name)
  local as_integers = name == "floor" and arguments[1].as_integers
  return as_integers and as_integers(c)
    or rounded(c, arguments, name, function(x)
      return floats.round(x, name)
    end)
end)

define("round", 1, 1, function(c, arguments, name)
  return rounded(c, arguments, name, function(x)
    return x.constant and literal(lang.round(ir.number(x)), float) or intrinsic("nearest", float, x)
  end)
end)

define("fract", 1, 1, function(c, arguments, name)
  return floats.operate(c, "%", select(2, uniform(c, name, arguments, float)), literal(1, float))
end)

define("modf", 1, 1, function(c, arguments, name)
  if types.is_integer(arguments[1].type) then
    return arguments[1], ir.zero(float)
  end
  local data_type, x = uniform(c, name, arguments, float)
  x = c:simple(x)
  return intrinsic("trunc", data_type, x),
    c:lift(function(_, part)
      local whole = c:pin(intrinsic("trunc", float, part), "whole")
      return ir.select(compare(c, "==", whole, part), ir.zero(float), arithmetic(c, "-", part, whole)) -- even of infinity
    end, x)
end)

define("tointeger", 1, 1, function(c, arguments)
  local x = arguments[1]
  if x.type ~= float then
    return types.is_integer(x.type) and x or values.NIL
  end
  x = c:pin(x, "number")
  local is_whole = ir.both(
    compare(c, "==", floats.round(x, "floor"), x),
    ir.both(compare(c, ">=", x, literal(-2 ^ 63, float)), compare(c, "<", x, literal(2 ^ 63, float)))
  ) --[[@as cs.Node]]
  if is_whole.constant == false then
    return values.NIL
  end
  local optional =
    { is_present = c:pin(is_whole, "is_whole"), value = scalars.whole(c, floats.round(x, "floor")) }
  return values.optional(optional, c:check(optional.is_present, "math.tointeger gives nil for %s", { x }))
end)

define("type", 1, 1, function(c, arguments)
  local x = arguments[1]
  if x.is_float and not ir.number(x) then
    c:fail("math.type cannot tell whether a captured whole number that changes is a float")
  end
  local is_float = x.type == float or x.is_float
  return (is_float or types.is_integer(x.type)) and ir.static(is_float and "float" or "integer") or values.NIL
end)

define("ldexp", 2, 2, function(c, arguments, name)
  operators.common_integer(c, name, { arguments[2] })
  -- In two steps, since the power alone may pass a float's range.
  local exponent = c:pin(arguments[2], "exponent")
  local half = c:pin(arithmetic(c, "//", exponent, literal(2)), "half")
  local scaled = arithmetic(c, "*", arguments[1], arithmetic(c, "^", literal(2), half))
  return arithmetic(c, "*", scaled, arithmetic(c, "^", literal(2), arithmetic(c, "-", exponent, half)))
end)

define("frexp", 1, 1, function(c, arguments)
  local x = c:pin(conversions.coerce(c, arguments[1], float, "the argument of frexp"), "number")
  local exponent = c:pin(ir.bounded(intrinsic("binary_exponent", int, x), -148, 128), "exponent")
  return intrinsic("mantissa", float, x), exponent
end)

define("fmod", 2, 2, function(c, arguments, name)
  return arithmetic(c, "remainder", arguments[1], arguments[2], name)
end)

define("abs", 1, 1, function(c, arguments, name)
  local x = arguments[1]
  if types.scalar(operators.common(c, name, arguments)) == float then
    return x.constant and literal(math.abs(ir.number(x)), float) or intrinsic("fabs", x.type, x)
  end
  return operators.by_component(c, function(_, a)
    return a.is_rounded and scalars.whole(c, intrinsic("fabs", float, a.as_float))
      or integers.operate(c, "abs", a)
  end, x)
end)

---@param side "clamps_above"|"clamps_below"
---@return cs.Node node in which a rounded float may pass that end of an int, since a limit follows
local function limited(c, node, side)
  if node.exact and (node.name == "min" or node.name == "max") then
    return nodes.map(node, function(operand)
      return limited(c, operand, side)
    end)
  elseif node.op ~= "whole" and not node.is_rounded then
    return node
  end
  node = nodes.copy(node.op == "whole" and node or scalars.whole(c, node.as_float))
  node.as_float, node.is_rounded, node[side] = nil, nil, true
  return node
end

local function extreme_of_two(c, name, left, right)
  if types.scalar(operators.common(c, name, { left, right })) == float then
    return arithmetic(c, name, left, right, name)
  end
  return operators.by_component(c, function(_, a, b)
    if a.is_rounded and b.is_rounded then
      return scalars.whole(c, floats.operate(c, name, a.as_float, b.as_float))
    end
    for _ = 1, c.program.checked and 2 or 0 do
      local loose = b.type == int and limited(c, a, name == "min" and "clamps_above" or "clamps_below") or a
      if loose ~= a then
        local low, high = ir.range(b)
        local is_limit = name == "min" and high <= ir.INT_MAX or name == "max" and low >= -2 ^ 31
        return arithmetic(c, name, loose, is_limit and b or scalars.fit(c, b), name)
      end
      a, b = b, a
    end
    return arithmetic(c, name, a, b, name)
  end, left, right)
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
  local _, edges, numbers = uniform(c, name, arguments, float)
  return c:lift(function(_, edge, x)
    return ir.select(compare(c, "<", x, edge), literal(0, float), literal(1, float))
  end, edges, numbers)
end)

---It starts from the nearer end, so that both ends are exact.
local function mix(c, from, to, t)
  local data_type = operators.common(c, "mix", { from, to, t }, float)
  t = c:simple(ir.convert(t, types.like(t.type, float)), "t")
  from, to = c:simple(ir.convert(from, data_type), "from"), c:simple(ir.convert(to, data_type), "to")
  if t.type ~= float then
    local parts = {}
    for i = 1, data_type.count do
      parts[i] = mix(c, ir.component(from, i), ir.component(to, i), ir.component(t, i))
    end
    return ir.construct(data_type, parts)
  end
  local is_early = c:simple(compare(c, "<", t, literal(0.5, float)), "is_early")
  local offset = ir.select(is_early, t, arithmetic(c, "-", t, literal(1)))
  return arithmetic(
    c,
    "+",
    ir.select(is_early, from, to),
    arithmetic(c, "*", arithmetic(c, "-", to, from), offset)
  )
end

-- OpenCL leaves mix undefined outside 0..1, and both leave smoothstep undefined for falling edges.
define("mix", 3, 3, function(c, arguments)
  local from, to =
    access.entries(c, arguments[1], "a list to mix"), access.entries(c, arguments[2], "a list to mix")
  if not (from and to) then
    return mix(c, arguments[1], arguments[2], arguments[3])
  elseif #from ~= #to or #from == 0 then
    c:fail("mix takes two lists of one length, not of %d and %d", #from, #to)
  end
  local list, t = values.new_table(c, "mixed"), c:pin(arguments[3], "t")
  for i = 1, #from do
    values.cell_of(list, i).value = c:pin(mix(c, from[i], to[i], t), "mixed")
  end
  return list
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

define("unroll", 1, 1, function(c, arguments)
  local limit = literal(c:whole_constant(arguments[1], "the limit of an unrolled loop"))
  limit.unrolls = true
  return limit
end)
