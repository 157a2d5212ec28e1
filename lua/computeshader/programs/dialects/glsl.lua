-- GLSL on a device: the driver's flat slots, grouped into parameters under the names that the source declares,
-- and the SPIR-V that it takes.
local errors = require "computeshader.base.errors"
local formats = require "computeshader.data.formats"
local glsl_block = require "computeshader.sources.glsl_block"
local parameters = require "computeshader.run.parameters"
local types = require "computeshader.data.types"
local uniform_parameter = require "computeshader.programs.dialects.glsl_uniform"

---@class cs.Dialect
local glsl = setmetatable(
  { value_rules = "tight", generated_options = "" },
  { __index = require "computeshader.sources.glsl" }
)

local CLASSES = { i = "int", u = "uint" }
local FORMAT_WORDS = { "^rg?b?a?%d+[a-z_]*$", "^r11f_g11f_b10f$", "^rgb10_a2" }

---@param qualifiers cs.Qualifiers
---@return string?
local function declared_format(qualifiers)
  for word in pairs(qualifiers) do
    for _, pattern in ipairs(FORMAT_WORDS) do
      if word:find(pattern) then
        return word
      end
    end
  end
  return nil
end

---@param declared cs.Declaration
---@param word string
---@return boolean
local function says_of_all(declared, word)
  local all = declared.members ~= nil
  for _, member in ipairs(declared.members or {}) do
    all = all and member.qualifiers[word] ~= nil
  end
  return all or declared.qualifiers[word] ~= nil
end

---The parameter for one slot that takes an object or a block.
---@param gpu cs.Device
---@param slot table
---@param declared cs.Declaration
---@param slot_count integer
---@return cs.Parameter
local function object_parameter(gpu, slot, declared, slot_count)
  local reads, writes =
    not says_of_all(declared, "writeonly"), slot.writes and not says_of_all(declared, "readonly")
  local wanted =
    { dimensions = slot.dimensions, class = CLASSES[slot.type:match("^([iu])[is][ma]")] or "float" }
  if slot.kind == "buffer" then
    local block = slot.data_type or glsl_block.of(slot)
    local only = #block.fields == 1 and block.fields[1].offset == 0 and block.fields[1].type
    return parameters.buffer(gpu, slot.index, only or block, reads, writes)
  elseif slot.kind == "block" then
    return parameters.uniform_block(gpu, slot.index, slot.data_type or glsl_block.of(slot))
  elseif slot.kind == "counter" then
    return parameters.counter(gpu, slot.index, slot.position)
  elseif slot.kind == "texture" then
    return parameters.texture(gpu, slot.index, slot_count + slot.index, slot.type, wanted)
  elseif slot.kind == "other" then
    return parameters.unsupported(declared.type_name or slot.type)
  end
  wanted.format = declared_format(declared.qualifiers)
  if wanted.format and not formats.by_name[wanted.format] then
    return parameters.unsupported(wanted.format .. " " .. slot.type)
  end
  return parameters.image(gpu, slot.index, slot.type, wanted, reads, writes)
end

---@param slot table
---@return cs.Parameter
local function reflected_value(slot)
  local element = types.parse(slot.type)
  return parameters.value(
    slot.index,
    slot.name:find("%]$") and types.array(element, slot.count) or element,
    "tight"
  )
end

---The parameters for one declaration and the slots under its name.
---@param gpu cs.Device
---@param name string
---@param declared cs.Declaration
---@param slots table[]
---@param slot_count integer
---@return cs.Parameter[]
local function group_parameters(gpu, name, declared, slots, slot_count)
  local whole = declared.type and not declared.block and uniform_parameter(gpu, slots, declared.type)
  if #slots == 0 and not whole then
    whole = parameters.unused(declared.block and "buffer" or "value", declared.type_name)
  end
  local each, elements = {}, {}
  for i, slot in ipairs(whole and {} or slots) do
    each[i] = slot.kind == "value" and reflected_value(slot)
      or object_parameter(gpu, slot, declared, slot_count)
    local is_listed = slot.kind ~= "value" and slot.kind ~= "counter"
    local element = is_listed and tonumber(slot.name:match("^[%w_]+%[(%d+)%]$") or "")
    each[i].name = slot.name:gsub("%[0%]$", is_listed and "%0" or "")
    elements[element and element + 1 or "other"] = each[i]
  end
  if not whole and not elements.other then
    whole = parameters.list(elements, declared.lengths[1] or #each)
  end
  if whole then
    whole.name = name
  end
  for _, parameter in ipairs(whole and { whole } or each) do
    parameter.optional = declared.initialised or #slots == 0
  end
  return whole and { whole } or each
end

---List entries go by binding or location. What states neither takes the first that is free.
---@param list cs.Parameter[]
local function assign_positions(list)
  local taken, free = {}, 1
  for _, parameter in ipairs(list) do
    taken[parameter.position or 0] = true
  end
  for _, parameter in ipairs(list) do
    while not parameter.position and not parameter.name:find("^cs_") do
      parameter.position, free = not taken[free] and free or nil, free + 1
    end
  end
end

---A block goes by its name, its instance's or its only member's.
---@param parameter cs.Parameter
---@param declared cs.Declaration
local function name_block(parameter, declared)
  local member = #declared.members == 1 and declared.members[1].name or nil
  parameter.aliases = { declared.block }
  parameter.aliases[2] = declared.name and member
  local block = declared.block --[[@as string]]
  parameter.name = block:find("^cs_") and block or declared.name or member or block
end

function glsl.describe(interface, reflected, gpu)
  local slots = interface.slots or reflected
  local groups, declarations = {}, {}
  for index, slot in ipairs(slots) do
    local root = slot.name:match("^[%w_]*")
    slot.index, groups[root] = index, groups[root] or {}
    table.insert(groups[root], slot)
  end
  local undeclared = {}
  for root in pairs(groups) do
    undeclared[root] = not root:find("^gl_") or nil
  end
  for _, global in ipairs(interface.declarations) do
    local root = global.block or global.qualifiers.uniform and global.name
    if root and not declarations[root] then
      declarations[root], declarations[#declarations + 1], undeclared[root] = true, global, nil
    end
  end
  for _, root in ipairs(errors.names(undeclared)) do
    declarations[#declarations + 1] = { name = root, qualifiers = {}, lengths = {} }
  end

  local list = {}
  for _, declared in ipairs(declarations) do
    local root = declared.block or declared.name
    local found = group_parameters(gpu, root, declared, groups[root] or {}, #slots)
    local place = declared.qualifiers.binding or declared.qualifiers.location
    found[1].position = type(place) == "number" and place + 1 or nil
    if declared.block then
      name_block(found[1], declared)
    end
    for _, parameter in ipairs(found) do
      list[#list + 1] = parameter
    end
  end
  assign_positions(list)
  return { parameters = list, whole_groups = interface.whole_groups }
end

function glsl.check_indirect(on, counts)
  return require("computeshader.programs.dialects.glsl_indirect")(on, counts)
end

glsl.spirv = {
  needs = "GL_ARB_gl_spirv",
  validator_options = "--target-env opengl4.5",
  instruction_sets = { ["GLSL.std.450"] = true },
  check_device = function(_, module)
    require("computeshader.sources.spirv.glsl").choose_entry(module)
  end,
  prepare = function(gpu, module)
    return require("computeshader.sources.spirv.glsl").prepare(gpu, module)
  end,
}

return glsl
