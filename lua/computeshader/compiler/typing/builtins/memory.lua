-- Built-ins that make arrays, and that reach memory atomically or several elements at a time.
local access = require "computeshader.compiler.typing.access"
local conversions = require "computeshader.compiler.typing.conversions"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local operators = require "computeshader.compiler.typing.operators"
local problem = require "computeshader.compiler.problem"
local registry = require "computeshader.compiler.typing.builtins.registry"
local data_types = require "computeshader.data.types"

local define, literal = registry.define, ir.literal

local function array_type(c, arguments, name)
  local ok, element = pcall(data_types.parse_sized, arguments[1].host)
  if not ok or element.depth >= data_types.MAX_DEPTH then
    c:fail('%s takes a type first, like "float", "vec4" or a cs.struct, not %s', name, arguments[1])
  end
  local data_type, reason = types.of(element)
  local count = c:whole_constant(arguments[2], "the length of an array")
  if not data_type then
    problem.unsupported(c:place(), "%s", reason)
  elseif count < 1 or count > data_types.MAX_COUNT then
    c:fail("the length of an array must be at least 1 and below 2^31, not %d", count)
  end
  return types.array(data_type --[[@as cs.KernelType]], count)
end

define("array", 2, 2, function(c, arguments, name)
  return ir.zero(array_type(c, arguments, name))
end)

define("shared", 2, 2, function(c, arguments, name)
  -- Each place in the source has one array, however often it is inlined, unrolled or typed again.
  local arrays, data_type = c.program.shared_arrays, array_type(c, arguments, name)
  local serial = types.serial
  local key = ("%d,%d,%d"):format(
    serial(c.definition.closure or c.definition),
    serial(c.call),
    serial(data_type)
  )
  arrays[key] = arrays[key]
    or { kind = "shared", name = "scratch", is_unnamed = true, type = data_type, place = c:place() }
  return ir.resource(arrays[key])
end)

---@return cs.KernelType element
local function element_of(c, array, name, also)
  local kind = array.resource and array.resource.kind
  local element = (kind == "buffer" or kind == "shared") and array.type.element or nil
  if not element or not (element.kind == "scalar" and types.is_numeric(element) or element.name == also) then
    c:fail("%s takes a buffer or a shared array of int, uint or float, not %s", name, array)
  end
  return element --[[@as cs.KernelType]]
end

local function atomic(c, arguments, name)
  local array, action = arguments[1], name:sub(#"atomic_" + 1)
  local element = element_of(c, array, name, (action == "load" or action == "store") and "uvec2" or nil)
  if element == types.float and (action == "and" or action == "or" or action == "xor") then
    c:fail("%s takes an array of integers, not of floats", name)
  end
  local offset, guard = access.bounds(c, array, arguments[2])
  local statement = { op = "atomic", action = action, place = c:place(), array, c:simple(offset, "index") }
  for i = 3, #arguments do
    statement[i] =
      c:simple(conversions.coerce(c, arguments[i], element, "an element of " .. c.describe(array)))
  end
  local result = action ~= "store" and c:declare({ name = "old", type = element }) or nil
  statement.result = result
  c:effect(ir.when(guard, statement))
  return result
end

define("atomic_load", 2, 2, atomic)
define(
  "atomic_add atomic_min atomic_max atomic_and atomic_or atomic_xor atomic_exchange atomic_store",
  3,
  3,
  atomic
)
define("atomic_compare_exchange", 4, 4, atomic)

-- Only the device knows how many items append, so its check stays in an unchecked kernel.
define("append", 3, 64, function(c, arguments, name)
  local list, counter, added = arguments[1], arguments[2], literal(#arguments - 2)
  if not (list.resource and list.resource.kind == "buffer") then
    c:fail("append takes a buffer first, not %s", list)
  elseif
    not (counter.resource and counter.resource.kind == "buffer")
    or counter.type.element ~= types.int and counter.type.element ~= types.uint
    or counter.resource == list.resource
  then
    c:fail("%s takes a second buffer, of int or uint, whose element 0 counts; not %s", name, counter)
  end
  local given = {}
  for i = 3, #arguments do
    given[i - 2] =
      c:simple(conversions.coerce(c, arguments[i], list.type.element, "an element of " .. c.describe(list)))
  end
  local length = access.length(c, list)
  local old = atomic(c, { counter, literal(0), added }, "atomic_add") --[[@as cs.Node]]
  local first, last = ir.bits(old), ir.binary("+", types.uint, ir.bits(old), ir.bits(literal(#given - 1)))
  local fits = ir.both(
    ir.binary("<", types.bool, first, ir.bits(length)),
    ir.binary("<", types.bool, last, ir.bits(length))
  )
  local format = ("'%s' is full: append goes past its %%s elements"):format(list.resource.name)
  local site = { place = c:place(), format = format, types = { types.int }, late = { length } }
  local is_stored = c:pin({ op = "check", type = types.bool, site = site, fits }, "fits")
  local index = c:pin(ir.convert(old, types.int), "first")
  for i, value in ipairs(given) do
    local at = ir.binary("+", types.int, index, literal(i - 1))
    c:effect(ir.when(is_stored, ir.assign(ir.element(list, at), value)))
  end
  -- The count is left within the list, so that a later run can trust it.
  local undo = { op = "atomic", action = "min", place = c:place(), counter, literal(0), old }
  undo.result = c:declare({ name = "old", type = old.type })
  c:effect({ op = "if", is_stored, { op = "block" }, { op = "block", undo } })
  return index
end)

---@return cs.Node places one for the whole vector, or a list with one for each component
---@return cs.KernelType vector
---@return cs.Node? guard
local function wide_place(c, arguments, name)
  local array, width = arguments[1], name:find("2$") and 2 or 4
  local data_type = types.vector(element_of(c, array, name), width)
  local offset, guard = access.bounds(c, array, arguments[2], width)
  if array.resource.kind == "buffer" or c.program.language.can_view_shared then
    return { op = "wide", type = data_type, array, offset }, data_type, guard
  end
  -- GLSL cannot see a shared array as another type.
  local start, places = c:simple(operators.arithmetic(c, "*", offset, literal(width)), "start"), {}
  for i = 1, width do
    places[i] = ir.element(array, operators.arithmetic(c, "+", start, literal(i - 1)))
  end
  return places, data_type, guard
end

define("load2 load4", 2, 2, function(c, arguments, name)
  local place, data_type, guard = wide_place(c, arguments, name)
  place = place.op and place or ir.construct(data_type, place)
  return guard and ir.select(guard, place, ir.zero(data_type)) or place
end)

define("store2 store4", 3, 3, function(c, arguments, name)
  local place, data_type, guard = wide_place(c, arguments, name)
  local value = c:pin(conversions.coerce(c, arguments[3], data_type, "the value of " .. name))
  local statement = place.op and { op = "assign", place, value } or { op = "block" }
  for i = 1, place.op and 0 or #place do
    statement[i] = { op = "assign", place[i], ir.component(value, i) }
  end
  c:effect(ir.when(guard, statement))
end)

define("memory_fence", 0, 0, function(c)
  c:effect({ op = "evaluate", ir.intrinsic("memory_fence") })
end)
