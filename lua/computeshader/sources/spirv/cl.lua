-- The kernels of OpenCL's SPIR-V, as the slots that a driver would give for source.
local types = require "computeshader.data.types"

local cl = {}

local CONSTANT, LOCAL, GLOBAL = 0, 4, 5
local DIMENSIONS = { 2, 3 }
local READ_ONLY, WRITE_ONLY = 0, 1
local POINTER = types.new({ kind = "opaque", name = "pointer", size = 8 })

---@param module cs.SpirvModule
---@param item cs.SpirvItem
---@param known table<cs.SpirvItem, cs.Type|false>
---@param depth integer
---@return cs.Type?
local function data_type(module, item, known, depth)
  if known[item] ~= nil or depth >= types.MAX_DEPTH - 1 then
    return known[item] or nil
  end
  local result = item.op == "pointer" and POINTER or module:plain_type(item, true)
  if item.op == "array" then
    local element, length =
      data_type(module, module:item(item[1], item), known, depth + 1), module:length(item)
    result = element and length and types.array(element, length)
  elseif item.op == "struct" and item[1] then
    local fields, about = {}, module:about(item.id)
    for i, id in ipairs(item) do
      fields[i] = { name = "field" .. i, type = data_type(module, module:item(id, item), known, depth + 1) }
      if not fields[i].type then
        return nil
      end
    end
    local name = (about.name or ""):match("[%w_]+$") or "struct"
    result = types.new({ kind = "struct", name = name, fields = fields, packed = about.packed })
  end
  known[item] = result or false
  return result
end

---@param module cs.SpirvModule
---@param parameter cs.SpirvItem
---@param known table
---@return table slot
local function slot_of(module, parameter, known)
  local item, about = module:item(parameter.type_id), module:about(parameter.id)
  local slot = { kind = "value", type = item.op, signless = true, reads = true }
  if item.op == "pointer" then
    local storage, pointee = item[1], data_type(module, module:item(item[2]), known, 0)
    slot.kind = about.by_value and "value"
      or storage == LOCAL and "local"
      or (storage == GLOBAL or storage == CONSTANT) and "buffer"
      or "other"
    slot.is_constant, slot.writes = storage == CONSTANT, storage == GLOBAL and not about.readonly
    -- A void* is a pointer to bytes too, so that takes any buffer.
    slot.type, slot.data_type =
      (pointee and pointee.name or "void") .. "*", pointee ~= types.find("int8") and pointee or nil
  elseif item.op == "image" and DIMENSIONS[item[2]] and item[3] ~= 1 and item[4] == 0 then
    slot.kind, slot.dimensions = "image", DIMENSIONS[item[2]]
    slot.type, slot.reads, slot.writes =
      ("image%dd_t"):format(slot.dimensions), item[8] ~= WRITE_ONLY, item[8] ~= READ_ONLY
  elseif item.op == "sampler" or item.op == "pipe" then
    slot.kind = item.op
  else
    slot.data_type = data_type(module, item, known, 0)
  end
  return slot
end

function cl.prepare(_, module)
  local interfaces, known = {}, {}
  for i, entry in ipairs(module.entries) do
    local slots, taken = {}, {}
    for j, parameter in ipairs(module:item(entry.id).parameters or {}) do
      slots[j] = slot_of(module, parameter, known)
      slots[j].name = module.unique(module:about(parameter.id).name, "arg" .. j, taken)
    end
    interfaces[i] = { name = entry.name, slots = slots }
  end
  return module.bytes, "", interfaces
end

return cl
