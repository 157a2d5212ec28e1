-- Tables into the device's own types, where they are stored, and tables into new tables.
local access = require "computeshader.compiler.typing.access"
local captures = require "computeshader.compiler.typing.captures"
local copies = require "computeshader.compiler.typing.copies"
local errors = require "computeshader.base.errors"
local families = require "computeshader.compiler.typing.families"
local flow = require "computeshader.compiler.typing.flow"
local ir = require "computeshader.compiler.ir.build"
local scalars = require "computeshader.compiler.typing.scalars"
local tables = require "computeshader.compiler.typing.tables"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"

local conversions = {}

local MAX_COPY_DEPTH = 32

---@param node cs.Node a table of any kind but a choice, a struct or an array
---@return any[] keys that have a value
function conversions.keys(node)
  local keys, host = {}, node.type.family and node.type.family.sample or node.host
  for _, key in ipairs(node.keys or {}) do
    keys[#keys + 1] = not ir.is_nil(tables.peek(node, key)) and key or nil
  end
  for key in next, type(host) == "table" and host or {} do
    keys[#keys + 1] = key
  end
  for i, field in ipairs(node.type.fields or {}) do
    keys[i] = field.name
  end
  for i = 1, node.type.kind == "array" and node.type.count or 0 do
    keys[i] = i - 1
  end
  return keys
end

local function entry(c, node, key)
  return values.load(access.index(c, node, captures.constant(key)))
end

local function build_struct(c, node, data_type, what)
  local parts, known = {}, {}
  for _, field in ipairs(data_type.fields) do
    known[field.name] = true
  end
  for _, option in ipairs(node.options or { node }) do
    for _, key in ipairs(conversions.keys(option)) do
      -- A captured record may have a label such as `name = "sand"`, which the device has no use for.
      if
        not known[key]
        and not (type(key) == "string" and type(entry(c, option, key).host) == "string")
        and not option.type.family
      then
        c:fail("%s has no field %s", data_type.name, errors.describe(key))
      end
    end
  end
  for i, field in ipairs(data_type.fields) do
    local value = entry(c, node, field.name)
    if ir.is_nil(value) then
      c:fail("%s needs the field '%s' too", what, field.name)
    end
    copies.note_field_store(c, field.name, value)
    parts[i] = conversions.coerce(c, value, field.type, ("the field '%s'"):format(field.name))
  end
  return ir.construct(data_type, parts)
end

local function build_list(c, node, data_type, what)
  local parts, first = {}, 1
  for _, option in ipairs(node.options or { node }) do
    local keys, count = conversions.keys(option), 0
    for _, key in ipairs(keys) do
      first, count = key == 0 and 0 or first, count + (type(key) == "number" and 1 or 0)
    end
    local length = option.type.family and access.length(c, option)
    if length and not length.constant then
      -- The rows of a captured table may differ in length.
      local format = ("%s takes a list of %d values, not %%s"):format(
        what:gsub("%%", "%%%%"),
        data_type.count
      )
      local check = c:check(
        ir.binary("==", types.bool, length, ir.literal(data_type.count + first - 1)),
        format,
        { length }
      )
      c:add(check and { op = "evaluate", check })
    elseif count ~= data_type.count then
      c:fail("%s is %s, so it takes a list of %d values", what, types.describe(data_type), data_type.count)
    end
  end
  for i = 1, data_type.count do
    parts[i] =
      conversions.coerce(c, entry(c, node, first + i - 1), data_type.element, "an element of " .. what)
  end
  return ir.construct(data_type, parts)
end

---@param c cs.Context
---@param node cs.Node
---@param data_type cs.KernelType
---@param what string what is being given the value
---@return cs.Node
function conversions.coerce(c, node, data_type, what)
  node = node.op == "optional" and values.present(c, node) or node
  local from = (node.options and values.is_array(node.options[1]) and node.options[1] or node).type
  for _, option in ipairs(node.options or { node }) do
    copies.note_store(c, option)
  end
  if node.type == data_type and from.kind ~= "scalar" and not ir.is_static(node) then
    return node
  elseif data_type.unpacked then
    local vector, parts = c:simple(conversions.coerce(c, node, data_type.unpacked, what)), {}
    for i = 1, #data_type.fields do
      parts[i] = ir.swizzle(vector, { i })
    end
    return ir.construct(data_type, parts)
  elseif
    data_type.kind ~= "scalar"
    and (ir.is_list(node) or from.fields or from.kind == "array" and not ir.is_static(node))
  then
    node = c:simple(node)
    return (data_type.fields and build_struct or build_list)(c, node, data_type, what)
  end
  return from == types.bool and data_type == from and node or scalars.coerce(c, node, data_type, what)
end

---@param c cs.Context
---@param node cs.Node
---@param depth? integer
---@return cs.Node copy that shares no table and no array with the original
function conversions.copy(c, node, depth)
  depth = depth or 0
  if depth > MAX_COPY_DEPTH then
    c:fail("the table to copy nests more than %d deep, or holds itself", MAX_COPY_DEPTH)
  elseif node.optional then
    local optional = node.optional
    local value = node.op == "optional" and optional.value
      or ir.select(optional.is_present, optional.value, ir.zero(node.type))
    local copy = {
      is_present = optional.is_present,
      value = conversions.copy(c, value, depth),
      absent = optional.absent,
    }
    return values.optional(copy, values.check_of(node))
  elseif node.op == "choice" or node.type.family then
    node = node.type.family and families.as_choice(c, node) or node
    return node.options
        and flow.each_option(c, node, function(option)
          return { conversions.copy(c, option, depth) }
        end, "copy")[1]
      or conversions.copy(c, node, depth)
  elseif node.type.kind == "array" and not ir.is_static(node) then
    return c:declare({ name = "copy", type = node.type, value = node, is_unnamed = true })
  elseif not (ir.is_list(node) or node.type.fields) then
    return node
  end
  values.identity(node) -- a captured table that takes its place may have other keys
  captures.note_keys(c, node)
  local copy, metatable = values.new_table(c), type(node.host) == "table" and getmetatable(node.host)
  copy.metatable, node =
    node.metatable or type(metatable) == "table" and ir.static(metatable) or nil, c:simple(node)
  for _, key in ipairs(conversions.keys(node)) do
    local cell = values.cell_of(copy, key)
    cell.value = values.hold(c, conversions.copy(c, entry(c, node, key), depth + 1), cell.name)
  end
  return copy
end

return conversions
