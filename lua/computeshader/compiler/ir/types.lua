-- The types of kernel values. Equal types are one object here, so `==` compares them.
local data_types = require "computeshader.data.types"

local types = {}

---@class cs.KernelType: cs.Type
---@field element cs.KernelType
---@field count integer
---@field fields { name: string, type: cs.KernelType }[]
---@field family? cs.Family for one of several captured tables, chosen at run time
---@field unpacked? cs.KernelType for a struct that stores a packed vector: the vector that it is read as

---@param name string
---@return cs.KernelType
local function named(name)
  return data_types.find(name) --[[@as cs.KernelType]]
end

local int, uint, float, bool = named "int", named "uint", named "float", named "bool"
types.int, types.uint, types.float, types.bool = int, uint, float, bool
---Known while compiling and absent on the device: functions, tables, strings, nil, images.
types.static = data_types.new({ kind = "opaque", name = "static" }) --[[@as cs.KernelType]]

local RANK = { [int] = 1, [uint] = 2, [float] = 3 }
local WIDE = { int8 = int, uint8 = int, int16 = int, uint16 = int, half = float }
local interned, serials, last_serial =
  setmetatable({}, { __mode = "v" }), setmetatable({}, { __mode = "k" }), 0

---@param object table|function
---@return integer serial the same for as long as the object lives
function types.serial(object)
  if not serials[object] then
    last_serial = last_serial + 1
    serials[object] = last_serial
  end
  return serials[object]
end

---@param scalar cs.KernelType
---@param count integer
---@return cs.KernelType
function types.vector(scalar, count)
  return data_types.vector(scalar, count) --[[@as cs.KernelType]]
end

---@param columns integer
---@param rows integer
---@return cs.KernelType
function types.matrix(columns, rows)
  return named(("mat%dx%d"):format(columns, rows))
end

---@param element cs.KernelType
---@param count? integer
---@return cs.KernelType
function types.array(element, count)
  local key = ("%d[%d"):format(types.serial(element), count or 0)
  local data_type = interned[key] or data_types.array(element, count) --[[@as cs.KernelType]]
  interned[key] = data_type
  return data_type
end

---@param fields { name: string, type: cs.KernelType }[]
---@return cs.KernelType
function types.struct(fields)
  local keys, names = {}, {}
  for i, field in ipairs(fields) do
    keys[i], names[i] = field.name .. ":" .. types.serial(field.type), field.name
  end
  local key = table.concat(keys, ",")
  local data_type = interned[key]
    or data_types.new({
      kind = "struct",
      name = "struct{" .. table.concat(names, ", ") .. "}",
      fields = fields,
    })
  interned[key] = data_type
  return data_type --[[@as cs.KernelType]]
end

---Neither language has a vector that is aligned as its scalar is, so one is stored as a struct of its components.
---@param vector cs.KernelType
---@return cs.KernelType
local function packed(vector)
  local key, fields = "packed " .. vector.name, {}
  for i = 1, vector.count do
    fields[i] = { name = ("xyzw"):sub(i, i), type = vector.element }
  end
  local data_type = interned[key]
    or data_types.new({ kind = "struct", name = key, fields = fields, unpacked = vector })
  interned[key] = data_type
  return data_type --[[@as cs.KernelType]]
end

---@param declared cs.Type
---@param seen? table<cs.Type, cs.KernelType>
---@return cs.KernelType? type
---@return string? reason why kernels cannot hold it
function types.of(declared, seen)
  seen = seen or {}
  if seen[declared] then
    return seen[declared]
  elseif declared.kind == "array" or declared.kind == "struct" then
    local fields = {}
    for i, field in ipairs(declared.fields or { { type = declared.element } }) do
      local data_type, reason = types.of(field.type, seen)
      if not data_type then
        return nil, reason
      end
      fields[i] = { name = field.name, type = data_type }
    end
    seen[declared] = declared.fields and types.struct(fields) or types.array(fields[1].type, declared.count)
    return seen[declared]
  end
  local scalar, is_scalar = data_types.scalar_of(declared), declared.kind == "scalar"
  local narrow = scalar and WIDE[scalar.name]
  if
    not (RANK[scalar] or narrow == int or is_scalar and (narrow or scalar == bool))
    or (declared.count or 1) > 4
  then
    local reason = "Lua kernels work on 32-bit numbers and vectors of up to 4, not %s; use native source"
    return nil, reason:format(declared.name)
  end
  if declared.packed then
    return packed(types.vector(scalar --[[@as cs.KernelType]], declared.count))
  end
  return declared --[[@as cs.KernelType]]
end

---@param data_type cs.KernelType
---@return cs.KernelType? scalar of a scalar or a vector
function types.scalar(data_type)
  return data_type.kind == "scalar" and data_type or data_type.kind == "vector" and data_type.element or nil
end

---@param data_type cs.KernelType
---@return integer components
function types.width(data_type)
  return data_type.kind == "vector" and data_type.count or 1
end

---@param data_type cs.KernelType
---@param scalar cs.KernelType
---@return cs.KernelType type of the same width, made of `scalar`
function types.like(data_type, scalar)
  return types.vector(scalar, types.width(data_type))
end

---@param data_type cs.KernelType
---@return cs.KernelType type that a stored 8-bit or 16-bit value has once loaded
function types.widened(data_type)
  local scalar = types.scalar(data_type)
  return scalar and WIDE[scalar.name] and types.like(data_type, WIDE[scalar.name]) or data_type
end

---@param data_type cs.KernelType
---@return cs.KernelType type with each 8-bit or 16-bit number in it widened; the same one if it has none
function types.widened_throughout(data_type)
  if data_type.kind == "array" then
    return types.array(types.widened_throughout(data_type.element), data_type.count)
  elseif data_type.unpacked then
    return data_type
  end
  local fields = {}
  for i, field in ipairs(data_type.fields or {}) do
    fields[i] = { name = field.name, type = types.widened_throughout(field.type) }
  end
  return data_type.fields and types.struct(fields) or types.widened(data_type)
end

---@param data_type cs.KernelType
---@return boolean
function types.is_numeric(data_type)
  return RANK[types.scalar(data_type)] ~= nil
end

---@param data_type cs.KernelType
---@return boolean
function types.is_integer(data_type)
  return data_type == int or data_type == uint
end

---@param a cs.KernelType a scalar
---@param b cs.KernelType
---@return cs.KernelType
function types.wider(a, b)
  return RANK[a] > RANK[b] and a or b
end

---@param a cs.KernelType
---@param b cs.KernelType
---@return cs.KernelType? type that holds the values of both
function types.join(a, b)
  if a == b then
    return a
  elseif types.is_numeric(a) and types.is_numeric(b) and types.width(a) == types.width(b) then
    return types.like(a, types.wider(a.element or a, b.element or b))
  elseif a.kind == "array" and b.kind == "array" and a.count == b.count then
    local element = types.join(a.element, b.element)
    return element and types.array(element, a.count)
  elseif a.fields and b.fields and a.name == b.name then
    local fields = {}
    for i, field in ipairs(a.fields) do
      fields[i] = { name = field.name, type = types.join(field.type, b.fields[i].type) }
      if not fields[i].type then
        return nil
      end
    end
    return types.struct(fields)
  end
  return nil
end

---@param a cs.KernelType
---@param b cs.KernelType
---@return string ending for a message, where nothing holds the values of both
function types.advice_to_join(a, b)
  if a.family or b.family then
    return "; make both vectors, as in vec3(list), or choose an index into one table"
  end
  local vector = a.kind == "vector" and b.kind == "scalar" and a
    or b.kind == "vector" and a.kind == "scalar" and b
  return vector and ("; make the number a vector, as in %s(0)"):format(vector.name) or ""
end

local word_counts = setmetatable({}, { __mode = "k" })

---@param data_type cs.KernelType
---@return number words of 32 bits that it takes, with vectors of three padded
function types.words(data_type)
  if not word_counts[data_type] then
    local words = data_type.fields and 0 or 1.0
    if data_type.element then
      words = types.words(data_type.element)
        * (data_type.kind == "vector" and data_type.count == 3 and 4 or data_type.count or 1)
    end
    for _, field in ipairs(data_type.fields or {}) do
      words = words + types.words(field.type)
    end
    word_counts[data_type] = words
  end
  return word_counts[data_type]
end

---@param data_type cs.KernelType
---@return number bytes that it takes in shared memory, where each array is aligned for vectors
function types.shared_bytes(data_type)
  return math.ceil(types.words(data_type) / 4) * 16
end

---@param data_type cs.KernelType
---@return string text such as "an int"
function types.describe(data_type)
  local name = data_type == bool and "boolean" or data_type.family and "constant table" or data_type.name
  return (name:find("^i") and "an " or "a ") .. name
end

return types
