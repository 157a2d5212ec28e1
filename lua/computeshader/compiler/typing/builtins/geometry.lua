-- Built-ins on vectors and matrices.
local compare = require "computeshader.compiler.typing.compare"
local geometry = require "computeshader.lang.geometry"
local ir = require "computeshader.compiler.ir.build"
local operators = require "computeshader.compiler.typing.operators"
local registry = require "computeshader.compiler.typing.builtins.registry"
local types = require "computeshader.compiler.ir.types"

local define, arithmetic, literal, intrinsic = registry.define, operators.arithmetic, ir.literal, ir.intrinsic
local uniform, float = operators.uniform, types.float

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
  return ir.binary("/", v.type, v, size)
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

define("refract", 3, 3, function(c, arguments, name)
  local function apply(symbol, a, b)
    return arithmetic(c, symbol, a, b)
  end
  local data_type, v, normal = uniform(c, name, { arguments[1], arguments[2] }, float)
  local ratio, one = arguments[3], literal(1)
  if operators.common(c, name, { ratio }, float) ~= float then
    c:fail("refract takes a number as its ratio, not %s", ratio)
  end
  v, normal, ratio = c:simple(v, "v"), c:simple(normal, "normal"), c:simple(ir.convert(ratio, float), "ratio")
  local cosine = c:simple(dot(c, { v, normal }, name), "cosine")
  local square =
    apply("-", one, apply("*", apply("*", ratio, ratio), apply("-", one, apply("*", cosine, cosine))))
  square = c:simple(square, "square")
  local bend = apply("+", apply("*", ratio, cosine), intrinsic("sqrt", float, square))
  local bent = apply("-", apply("*", v, ratio), apply("*", normal, bend))
  return ir.select(compare(c, "<", square, literal(0)), ir.zero(data_type), bent)
end)

define("determinant inverse", 1, 1, function(c, arguments, name)
  local data_type = arguments[1].type
  if data_type.kind ~= "matrix" or data_type.count ~= data_type.element.count then
    c:fail("%s takes a square matrix, not %s", name, arguments[1])
  end
  local entries = {}
  for i, column in ipairs(operators.columns(c, arguments[1])) do
    entries[i] = {}
    for row = 1, data_type.count do
      entries[i][row] = ir.component(column, row)
    end
  end
  local result = geometry.expand(entries, function(symbol, a, b)
    local is_number = type(a) == "number"
    local node =
      arithmetic(c, symbol, is_number and literal(a --[[@as number]], float) or a --[[@as cs.Node]], b)
    return (is_number or symbol ~= "*") and c:pin(node, "minor") or node
  end, name == "inverse")
  for i = 1, name == "inverse" and #result or 0 do
    result[i] = ir.construct(data_type.element, result[i])
  end
  return name == "inverse" and ir.construct(data_type, result) or result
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
