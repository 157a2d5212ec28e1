-- The types of data. Their sizes and offsets on a device are in layouts.lua.
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"

local types = {}

---@class cs.Type
---@field kind "scalar"|"vector"|"matrix"|"array"|"struct"|"opaque"
---@field name string
---@field depth integer
---@field size? integer bytes of a scalar, or the size that a source fixes
---@field alignment? integer where a source fixes it
---@field element? cs.Type a vector's scalar, a matrix's column, an array's element
---@field count? integer how many of them; nil for an array whose length is a buffer's
---@field axes? 2|3 of a grid, which is an array with no count
---@field stride? integer where a source fixes it
---@field packed? boolean
---@field layouts? table<cs.Rules, cs.Layout> a cache
---@field fields? cs.Field[]

---@class cs.Field
---@field name string
---@field type cs.Type
---@field offset? integer where a source fixes it
---@field alignment? integer likewise

---@alias cs.TypeSpec string|cs.Type

types.MAX_DEPTH = 32
types.MAX_COUNT = 2 ^ 31 - 1

local Type = {
  __name = "Type",
  __tostring = function(self)
    return self.name
  end,
}

---@param description table
---@return cs.Type
function types.new(description)
  local depth = description.element and description.element.depth or 0
  for _, field in ipairs(description.fields or {}) do
    depth = math.max(depth, field.type.depth)
  end
  local nests = description.kind == "array" or description.kind == "struct"
  description.depth = nests and depth + 1 or depth
  if description.depth > types.MAX_DEPTH then
    errors.raise("argument", "types nest at most %d deep", types.MAX_DEPTH)
  end
  return setmetatable(description, Type)
end

---@type table<string, cs.Type>
local named = {}

-- Our name, bytes, OpenCL's name and GLSL's vector prefix.
for _, scalar in ipairs({
  { "int8", 1, "char" },
  { "uint8", 1, "uchar" },
  { "int16", 2, "short" },
  { "uint16", 2, "ushort" },
  { "int", 4, "int", "i" },
  { "uint", 4, "uint", "u" },
  { "int64", 8, "long" },
  { "uint64", 8, "ulong" },
  { "half", 2, "half" },
  { "float", 4, "float", "" },
  { "double", 8, "double", "d" },
  { "bool", 4, "bool", "b" },
}) do
  local name, opencl_name, prefix = scalar[1], scalar[3], scalar[4]
  local element = types.new({ kind = "scalar", name = name, size = scalar[2] })
  named[name], named[opencl_name] = element, element
  for _, count in ipairs({ 2, 3, 4, 8, 16 }) do
    -- "int8" and "uint16" are scalars here, so OpenCL's vectors of those names are "intx8" and "uintx16".
    local plain_name = name .. "x" .. count
    local opencl_vector = named[opencl_name .. count] and plain_name or opencl_name .. count
    local vector_name = prefix and count <= 4 and prefix .. "vec" .. count or opencl_vector
    local vector = types.new({ kind = "vector", name = vector_name, element = element, count = count })
    named[vector_name], named[opencl_vector], named[plain_name] = vector, vector, vector
  end
end

for _, prefix in ipairs({ "", "d" }) do
  for columns = 2, 4 do
    for rows = 2, 4 do
      local full_name = ("%smat%dx%d"):format(prefix, columns, rows)
      local name = columns == rows and prefix .. "mat" .. columns or full_name
      local column = named[prefix .. "vec" .. rows]
      named[name] = types.new({ kind = "matrix", name = name, element = column, count = columns })
      named[full_name] = named[name]
    end
  end
end

---@param name string
---@return cs.Type? type the scalar, vector or matrix of that name
function types.find(name)
  return named[name]
end

---@param scalar cs.Type
---@param count integer
---@return cs.Type type the scalar itself for a count of 1
function types.vector(scalar, count)
  return count == 1 and scalar or named[scalar.name .. "x" .. count]
end

---A vector that is aligned as its scalar is, and has no padding.
---@param scalar cs.Type
---@param count integer
---@return cs.Type
function types.packed_vector(scalar, count)
  local name = "packed " .. types.vector(scalar, count).name
  return types.new({
    kind = "vector",
    name = name,
    element = scalar,
    count = count,
    stride = scalar.size,
    packed = true,
  })
end

---As in C, "float[2][3]" is two arrays of three.
---@param element cs.Type
---@param inside string what goes in the new brackets
---@return string
local function array_name(element, inside)
  local base, inner = element.name, ""
  if element.kind == "array" then
    base, inner = element.name:match("^(.-)(%[[%d%[%]]*)$")
  end
  return ("%s[%s]%s"):format(base, inside, inner)
end

---@param element cs.Type
---@param count? integer nil for a buffer's length
---@param stride? integer
---@return cs.Type
function types.array(element, count, stride)
  local name = array_name(element, count and ("%d"):format(count) or "")
  return types.new({ kind = "array", name = name, element = element, count = count, stride = stride })
end

---@param element cs.Type
---@param axes 2|3
---@return cs.Type
function types.grid(element, axes)
  local name = array_name(element, (","):rep(axes - 1))
  return types.new({ kind = "array", name = name, element = element, axes = axes })
end

---@param text string
---@return cs.Type
local function parse_text(text)
  local base, rest = text:match("^%s*([%w_]*)%s*(.*)$")
  local result = named[base] or errors.unknown("type", text, named) --[[@as cs.Type]]
  local commas, after = rest:match("^%[%s*(,[,%s]*)%]%s*(.*)$")
  local lengths, axes = {}, commas and #commas:gsub("%s", "") + 1
  local stray = (after or rest):gsub("%[%s*(%d*)%s*%]%s*", function(digits)
    lengths[#lengths + 1] = digits
    return ""
  end)
  if stray ~= "" then
    errors.raise("argument", '%s is no type; write one like "float" or "vec3[8]"', errors.describe(text))
  elseif axes and axes > 3 then
    errors.raise("argument", "%s has %d axes, and a grid has 2 or 3", errors.describe(text), axes)
  end
  for i = #lengths, 1, -1 do
    local open = lengths[i] == "" and i == 1 and not axes
    local count = not open and expect.whole(tonumber(lengths[i]), "an array's length", 1, types.MAX_COUNT)
    result = types.array(result, count or nil)
  end
  return axes and types.grid(result, axes) or result
end

---@param spec any a name such as "vec3" or "float[8]", "T[]" for a buffer of T, "T[,]" for a grid, or a Type
---@return cs.Type
function types.parse(spec)
  if type(spec) == "string" then
    return named[spec] or parse_text(spec)
  elseif getmetatable(spec) ~= Type then
    errors.raise("argument", 'a type is a name like "float" or a cs.struct, not %s', errors.describe(spec))
  end
  return spec
end

---@param data_type cs.Type
---@return boolean
function types.is_open_array(data_type)
  return data_type.kind == "array" and not data_type.count
end

---@param spec any
---@return cs.Type type one whose size is known
function types.parse_sized(spec)
  local result = types.parse(spec)
  if types.is_open_array(result) then
    errors.raise("argument", "%s has no size; give the array a length", result.name)
  end
  return result
end

---@param list any `{ {name, type}, ... }`
---@return cs.Type
function types.struct(list)
  if expect.list(list, "a struct's fields") == 0 then
    errors.raise("argument", 'a struct needs fields, like { { "position", "vec3" } }')
  end
  local fields, names, seen = {}, {}, {}
  for i, entry in ipairs(list) do
    if expect.list(entry, ("field %d"):format(i)) ~= 2 then
      errors.raise("argument", 'field %d must be a name and a type, like { "life", "float" }', i)
    end
    local name = expect.type(entry[1], "string", ("the name of field %d"):format(i))
    if not name:find("^[A-Za-z_][A-Za-z0-9_]*$") then
      errors.raise("argument", "a field's name must be an identifier, not %s", errors.describe(name))
    elseif seen[name] then
      errors.raise("argument", 'the field "%s" appears twice', name)
    end
    fields[i], names[i], seen[name] = { name = name, type = types.parse_sized(entry[2]) }, name, true
  end
  return types.new({ kind = "struct", name = "struct{" .. table.concat(names, ", ") .. "}", fields = fields })
end

---@param data_type cs.Type
---@return cs.Type? scalar what a scalar, vector, matrix or array of them is made of
function types.scalar_of(data_type)
  while data_type.element do
    data_type = data_type.element --[[@as cs.Type]]
  end
  return data_type.kind == "scalar" and data_type or nil
end

---@param data_type cs.Type
---@return cs.TypeSpec spec what users see: the name if it parses back to this type, else the Type
function types.spec(data_type)
  local inner = data_type
  while inner.kind == "array" and not inner.stride do
    inner = inner.element --[[@as cs.Type]]
  end
  return named[inner.name] == inner and data_type.name or data_type
end

return types
