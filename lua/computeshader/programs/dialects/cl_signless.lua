-- A value for a kernel in OpenCL's SPIR-V, whose integers have no sign and whose structs have no field names.
local layouts = require "computeshader.data.layouts"
local types = require "computeshader.data.types"

---The value as the signed type with made-up field names takes it. What does not fit is left for packing to refuse.
---@param data_type cs.Type
---@param value any
---@return any
local function convert(data_type, value)
  if type(value) == "number" and data_type.name:find("^int%d*$") and data_type.kind == "scalar" then
    local range = 2 ^ (8 * data_type.size)
    return value >= range / 2 and value < range and value - range or value
  elseif type(value) ~= "table" then
    return value
  end
  local converted, fields = {}, data_type.fields or {}
  local last = fields[#fields]
  if last and last.type.kind == "array" and last.type.element == types.find("int8") then
    converted[last.name] = {} -- most likely the compiler's padding
    for i = 1, last.type.count do
      converted[last.name][i] = 0
    end
  end
  for key, entry in next, value do
    local field = fields[key] or fields[tonumber(tostring(key):match("^field(%d+)$") or "")]
    local inner = field and field.type or data_type.element
    converted[field and field.name or key] = inner and convert(inner, entry) or entry
  end
  return converted
end

---@param slot integer
---@param data_type cs.Type
---@return cs.Parameter
return function(slot, data_type)
  local layout = layouts.of(data_type, "cl")
  local function bind(values, value, what)
    values[slot] = layouts.pack(layout, convert(data_type, value), what, true)
  end
  return { kind = "value", type = types.spec(data_type), bind = bind }
end
