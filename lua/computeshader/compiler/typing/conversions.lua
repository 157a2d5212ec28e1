-- Values from one type to another: captured Lua values, table constructors, and what assignment allows.
local errors = require "computeshader.base.errors"
local ir = require "computeshader.compiler.ir.build"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"
local data_types = require "computeshader.data.types"
local vectors = require "computeshader.lang.vectors"

local conversions = {}

local int, float = types.int, types.float

---@param value any
---@param label? string
---@return cs.Node
function conversions.captured(value, label)
  if type(value) == "number" then
    return scalars.captured(value)
  elseif type(value) == "boolean" then
    return ir.literal(value)
  end
  local parts, is_matrix = vectors.parts(value)
  if not parts then
    return ir.static(value, label)
  end
  local scalar = is_matrix and float or int
  for _, number in ipairs(vectors.flatten(value)) do
    scalar = types.wider(scalar, scalars.type_of(number))
  end
  for i, part in ipairs(parts) do
    part = conversions.captured(part)
    parts[i] = ir.convert(part, types.like(part.type, scalar))
  end
  return ir.construct(
    is_matrix and types.matrix(#parts, parts[1].type.count) or types.vector(scalar, #parts),
    parts
  )
end

---@param key any
---@param value any
---@return boolean is_label whether it is a field such as `name = "sand"`, which a copy on the device leaves out
function conversions.is_label(key, value)
  return type(key) == "string" and type(value) == "string"
end

---@return cs.Node table a captured table, as if it were written in the kernel
local function as_constructor(node)
  local result = { op = "table", type = types.static, keys = {} }
  for key, value in next, node.host do
    if not conversions.is_label(key, value) then
      result[#result + 1], result.keys[#result + 1] = conversions.captured(value), key
    end
  end
  return result
end

local function by_key(node)
  local values = {}
  for i, key in ipairs(node.keys) do
    values[key] = node[i]
  end
  return values
end

local function build_struct(c, values, data_type, what)
  local parts, known = {}, {}
  for _, field in ipairs(data_type.fields) do
    known[field.name] = true
  end
  for key in pairs(values) do
    if not known[key] then
      c:fail("%s has no field %s", data_type.name, errors.describe(key))
    end
  end
  for i, field in ipairs(data_type.fields) do
    local value = values[field.name] or c:fail("%s needs the field '%s' too", what, field.name)
    parts[i] = conversions.coerce(c, value, field.type, ("the field '%s'"):format(field.name))
  end
  return ir.construct(data_type, parts)
end

local function build(c, node, data_type, what)
  local values = by_key(node)
  if data_type.kind == "struct" then
    return build_struct(c, values, data_type, what)
  end
  local parts, first = {}, values[0] and 0 or 1
  for i = 1, data_type.count do
    local value = #node == data_type.count and values[first + i - 1]
      or c:fail("%s is %s, so it takes a list of %d values", what, types.describe(data_type), data_type.count)
    parts[i] = conversions.coerce(c, value, data_type.element, "an element of " .. what)
  end
  return ir.construct(data_type, parts)
end

---A struct with the same fields in another order or of other numbers, or a list for a vector or array.
local function take_apart(c, node)
  node = c:simple(node)
  local result = { op = "table", type = types.static, keys = {} }
  for i, field in ipairs(node.type.fields or {}) do
    result[i] = conversions.load({ op = "field", type = field.type, name = field.name, node })
    result.keys[i] = field.name
  end
  for i = 1, node.type.count or 0 do
    result[i], result.keys[i] = conversions.load(ir.element(node, ir.literal(i - 1))), i
  end
  return result
end

---@param c cs.Context
---@param node cs.Node
---@param data_type cs.KernelType
---@param what string what is being given the value
---@return cs.Node
function conversions.coerce(c, node, data_type, what)
  local from = node.type
  local is_aggregate = data_type.kind ~= "scalar" and not data_type.family
  if from == data_type and not ir.is_static(node) then
    return node
  elseif is_aggregate and node.op == "static" and type(node.host) == "table" then
    return build(c, as_constructor(node), data_type, what)
  elseif is_aggregate and node.op == "table" then
    return build(c, node, data_type, what)
  elseif
    from.fields and data_type.fields
    or from.kind == "array" and data_type.element and not ir.is_static(node)
  then
    return build(c, take_apart(c, node), data_type, what)
  end
  return scalars.coerce(c, node, data_type, what)
end

---@param c cs.Context
---@param what string
---@param number integer
function conversions.refuse_negative(c, what, number)
  c:fail(
    "%s is a uint, and cannot also be %d; write int(...) around the uint, or uint(%d)",
    what,
    number,
    number
  )
end

local MAX_COPIED_ENTRIES, MAX_COPIED_DEPTH = 64, 4

---Whether a captured table is small and regular enough to be a value, as a colour or a material is.
---@param value any
---@return boolean
function conversions.is_plain_data(value)
  local size = 0
  local function is_plain(entry, depth)
    if type(entry) ~= "table" or vectors.parts(entry) then
      return type(entry) == "number" or type(entry) == "boolean" or type(entry) == "table"
    end
    local before = size
    for key, inner in next, entry do
      if not conversions.is_label(key, inner) then
        local is_key = type(key) == "string" and key:find("^[%a_][%w_]*$")
          or type(key) == "number" and key % 1 == 0
        size = size + 1
        if not (is_key and size <= MAX_COPIED_ENTRIES and depth > 0 and is_plain(inner, depth - 1)) then
          return false
        end
      end
    end
    return size > before
  end
  return type(value) == "table" and is_plain(value, MAX_COPIED_DEPTH)
end

---@param c cs.Context
---@param node cs.Node
---@param what string
---@return cs.Node value one that a variable on the device can hold
function conversions.settle(c, node, what)
  if conversions.is_plain_data(node.host) then
    node = as_constructor(node)
  end
  if ir.is_nil(node) then
    c:fail(
      "%s cannot be %s, which the device lacks; use a number such as -1, or a boolean beside it",
      what,
      node
    )
  elseif ir.is_static(node) then
    local hint = type(node.host) == "table" and "; choose an index into a list of such tables" or ""
    c:fail("%s cannot be %s: that must be fixed when the kernel is compiled%s", what, node, hint)
  elseif node.op ~= "table" then
    return node
  elseif #node == 0 then
    c:fail('a table cannot grow on the device; make one of a fixed size with array("float", n)')
  end
  local fields, element, values = {}, nil, by_key(node)
  for i, key in ipairs(node.keys) do
    node[i] = conversions.settle(c, node[i], "a table's entry")
    if node[i].type.depth >= data_types.MAX_DEPTH or node[i].type.family then
      c:fail(
        "a table written in a kernel holds numbers, vectors and other such tables, up to %d deep",
        data_types.MAX_DEPTH
      )
    elseif type(key) ~= type(node.keys[1]) then
      c:fail("a table in a kernel is a list or has named fields, not both")
    elseif type(key) == "string" then
      fields[i] = { name = key, type = node[i].type }
    else
      element = types.join(element or node[i].type, node[i].type)
        or c:fail("a list's entries must have one type")
    end
  end
  table.sort(fields, function(a, b)
    return a.name < b.name
  end)
  return build(
    c,
    node,
    element and types.array(element, #node, values[0] and 0 or 1) or types.struct(fields),
    what
  )
end

---@param place cs.Node
---@return cs.Node value what it holds, or zero where its guard fails
function conversions.load(place)
  local data_type, value = types.widened(place.type), place
  if data_type ~= place.type then
    value = place.type.name == "half" and ir.intrinsic("from_half", data_type, place)
      or ir.convert(place, data_type)
  end
  value = place.guard and ir.select(place.guard, value, ir.zero(data_type)) or value
  place.guard, value.is_element = nil, place.is_element
  return value
end

return conversions
