-- The types of kernel values. Equal types are one object here, so `==` compares them.
local types = require "computeshader.data.types"

local kinds = {}

---@class cs.Kind: cs.Type
---@field element cs.Kind
---@field count integer
---@field first? integer an array's first index: 1 for a list written in the kernel
---@field fields { name: string, type: cs.Kind }[]
---@field family? cs.Family for one of several captured tables, chosen at run time

---@param name string
---@return cs.Kind
local function named(name)
  return types.find(name) --[[@as cs.Kind]]
end

local int, uint, float, bool = named "int", named "uint", named "float", named "bool"
kinds.int, kinds.uint, kinds.float, kinds.bool = int, uint, float, bool
---Known while compiling and absent on the device: functions, tables, strings, nil, images.
kinds.static = types.new({ kind = "opaque", name = "static" }) --[[@as cs.Kind]]

local RANK = { [int] = 1, [uint] = 2, [float] = 3 }
local WIDE = { int8 = int, uint8 = int, int16 = int, uint16 = int, half = float }
local interned, serials, last_serial =
  setmetatable({}, { __mode = "v" }), setmetatable({}, { __mode = "k" }), 0

---@param object table|function
---@return integer serial the same for as long as the object lives
function kinds.serial(object)
  if not serials[object] then
    last_serial = last_serial + 1
    serials[object] = last_serial
  end
  return serials[object]
end

---@param scalar cs.Kind
---@param count integer
---@return cs.Kind
function kinds.vector(scalar, count)
  return types.vector(scalar, count) --[[@as cs.Kind]]
end

---@param columns integer
---@param rows integer
---@return cs.Kind
function kinds.matrix(columns, rows)
  return named(("mat%dx%d"):format(columns, rows))
end

---@param element cs.Kind
---@param count? integer
---@param first? integer
---@return cs.Kind
function kinds.array(element, count, first)
  local key = ("%d[%d:%d"):format(kinds.serial(element), first or 0, count or 0)
  local kind = interned[key] or types.array(element, count) --[[@as cs.Kind]]
  kind.first, interned[key] = first or 0, kind
  return kind
end

---@param fields { name: string, type: cs.Kind }[]
---@return cs.Kind
function kinds.struct(fields)
  local keys, names = {}, {}
  for i, field in ipairs(fields) do
    keys[i], names[i] = field.name .. ":" .. kinds.serial(field.type), field.name
  end
  local key = table.concat(keys, ",")
  local kind = interned[key]
    or types.new({ kind = "struct", name = "struct{" .. table.concat(names, ", ") .. "}", fields = fields })
  interned[key] = kind
  return kind --[[@as cs.Kind]]
end

---@param data_type cs.Type
---@param target cs.Target
---@param seen? table<cs.Type, cs.Kind>
---@return cs.Kind? kind
---@return string? reason why kernels on that device cannot hold it
function kinds.of(data_type, target, seen)
  seen = seen or {}
  if seen[data_type] then
    return seen[data_type]
  elseif data_type.kind == "array" or data_type.kind == "struct" then
    local fields = {}
    for i, field in ipairs(data_type.fields or { { type = data_type.element } }) do
      local kind, reason = kinds.of(field.type, target, seen)
      if not kind then
        return nil, reason
      end
      fields[i] = { name = field.name, type = kind }
    end
    seen[data_type] = data_type.fields and kinds.struct(fields)
      or kinds.array(fields[1].type, data_type.count)
    return seen[data_type]
  end
  local scalar, is_scalar = types.scalar_of(data_type), data_type.kind == "scalar"
  local narrow = scalar and WIDE[scalar.name]
  if
    not (RANK[scalar] or narrow == int or is_scalar and (narrow or scalar == bool))
    or (data_type.count or 1) > 4
  then
    local reason = "Lua kernels work on 32-bit numbers and vectors of up to 4, not %s; use native source"
    return nil, reason:format(data_type.name)
  elseif narrow and target.language == "glsl" then
    return nil, ("GLSL has no %s; use a 32-bit type, or an OpenCL device"):format(data_type.name)
  end
  return data_type --[[@as cs.Kind]]
end

---@param kind cs.Kind
---@return cs.Kind? scalar of a scalar or a vector
function kinds.scalar(kind)
  return kind.kind == "scalar" and kind or kind.kind == "vector" and kind.element or nil
end

---@param kind cs.Kind
---@return integer components
function kinds.width(kind)
  return kind.kind == "vector" and kind.count or 1
end

---@param kind cs.Kind
---@param scalar cs.Kind
---@return cs.Kind kind of the same width, made of `scalar`
function kinds.like(kind, scalar)
  return kinds.vector(scalar, kinds.width(kind))
end

---@param kind cs.Kind
---@return cs.Kind kind that a stored 8-bit or 16-bit value has once loaded
function kinds.widened(kind)
  local scalar = kinds.scalar(kind)
  return scalar and WIDE[scalar.name] and kinds.like(kind, WIDE[scalar.name]) or kind
end

---@param kind cs.Kind
---@return boolean
function kinds.is_numeric(kind)
  return RANK[kinds.scalar(kind)] ~= nil
end

---@param kind cs.Kind
---@return boolean
function kinds.is_integer(kind)
  return kind == int or kind == uint
end

---@param a cs.Kind a scalar
---@param b cs.Kind
---@return cs.Kind
function kinds.wider(a, b)
  return RANK[a] > RANK[b] and a or b
end

---@param a cs.Kind
---@param b cs.Kind
---@return cs.Kind? kind that holds the values of both
function kinds.join(a, b)
  if a == b then
    return a
  elseif kinds.is_numeric(a) and kinds.is_numeric(b) and kinds.width(a) == kinds.width(b) then
    return kinds.like(a, kinds.wider(a.element or a, b.element or b))
  elseif a.kind == "array" and b.kind == "array" and a.count == b.count and a.first == b.first then
    local element = kinds.join(a.element, b.element)
    return element and kinds.array(element, a.count, a.first)
  elseif a.fields and b.fields and a.name == b.name then
    local fields = {}
    for i, field in ipairs(a.fields) do
      fields[i] = { name = field.name, type = kinds.join(field.type, b.fields[i].type) }
      if not fields[i].type then
        return nil
      end
    end
    return kinds.struct(fields)
  end
  return nil
end

---@param a cs.Kind
---@param b cs.Kind
---@return string ending for a message, where nothing holds the values of both
function kinds.advice_to_join(a, b)
  if a.family or b.family then
    return "; make both vectors, as in vec3(list), or choose an index into one table"
  end
  local vector = a.kind == "vector" and b.kind == "scalar" and a
    or b.kind == "vector" and a.kind == "scalar" and b
  return vector and ("; make the number a vector, as in %s(0)"):format(vector.name) or ""
end

local word_counts = setmetatable({}, { __mode = "k" })

---@param kind cs.Kind
---@return number words of 32 bits that it takes, with vectors of three padded
function kinds.words(kind)
  if not word_counts[kind] then
    local words = kind.fields and 0 or 1.0
    if kind.element then
      words = kinds.words(kind.element) * (kind.kind == "vector" and kind.count == 3 and 4 or kind.count or 1)
    end
    for _, field in ipairs(kind.fields or {}) do
      words = words + kinds.words(field.type)
    end
    word_counts[kind] = words
  end
  return word_counts[kind]
end

---@param kind cs.Kind
---@return string text such as "an int"
function kinds.describe(kind)
  local name = kind == bool and "boolean" or kind.family and "constant table" or kind.name
  return (name:find("^i") and "an " or "a ") .. name
end

return kinds
