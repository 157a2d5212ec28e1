-- A uniform that the driver may have cut into several slots, or trimmed to what the code uses.
local layouts = require "computeshader.data.layouts"
local parameters = require "computeshader.run.parameters"
local types = require "computeshader.data.types"

---@alias cs.FieldSpelling fun(fields: { name: string }[]): table<string, string> the source's name for each field

---@param layout cs.Layout
---@param path string such as "lights[1].color"
---@param spell? cs.FieldSpelling
---@return integer? offset
local function offset_in(layout, path, spell)
  local offset = 0
  for step in path:gsub("^[%w_]+", ""):gmatch("[%w_]+") do
    local inner, fields = layout.element, layout.type.fields or {}
    local spelled = spell and spell(fields) or {}
    offset = offset + (inner and (tonumber(step) or 0) * layout.step or 0)
    for i, field in ipairs(fields) do
      if (spelled[field.name] or field.name) == step then
        inner, offset = layout.fields[i].layout, offset + layout.fields[i].offset
      end
    end
    if not inner then
      return nil
    end
    layout = inner
  end
  return math.floor(offset)
end

---@param gpu cs.Device
---@param slots table[] with none, the value is only checked
---@param data_type cs.Type
---@param spell? cs.FieldSpelling
---@return cs.Parameter? parameter nil if the slots are no parts of such a value
return function(gpu, slots, data_type, spell)
  local tight, offsets = layouts.of(data_type, "tight"), {}
  local pieces = {}
  for i, slot in ipairs(slots) do
    offsets[i] = slot.kind == "value" and offset_in(tight, slot.name, spell)
    if not offsets[i] or offsets[i] + slot.least_size > tight.size then
      return nil
    end
    pieces[2 * i - 1], pieces[2 * i] = slot.index, offsets[i]
  end
  if #slots == 1 and offsets[1] == 0 and types.scalar_of(data_type) then
    return parameters.value(slots[1].index, data_type, "tight")
  end
  local function bind(values, value, what)
    if type(value) == "string" and data_type.kind == "struct" then
      value = layouts.unpack(layouts.of(data_type, gpu.dialect.layout_rules), value, what)
    end
    local bytes = value ~= nil and layouts.pack(tight, value, what, true)
    for i, slot in ipairs(slots) do
      values[slot.index] = bytes and bytes:sub(offsets[i] + 1, offsets[i] + slot.least_size) or nil
    end
  end
  return { kind = "value", type = types.spec(data_type), bind = bind, layout = tight, pieces = pieces }
end
