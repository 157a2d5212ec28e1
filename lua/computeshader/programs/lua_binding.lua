-- How the arguments of a Lua kernel slots the slots of the code generated for it.
local Names = require "computeshader.compiler.emit.names"
local errors = require "computeshader.base.errors"
local layouts = require "computeshader.data.layouts"
local messages = require "computeshader.programs.lua_messages"
local objects = require "computeshader.base.objects"
local parameters = require "computeshader.run.parameters"
local types = require "computeshader.data.types"
local uniform_parameter = require "computeshader.programs.dialects.glsl_uniform"

local MOST_ELEMENTS = 2 ^ 31 - 1
---Where a value goes that the kernel never uses.
local NOWHERE = 0

---@return table<cs.Resource, table[]> slots_of those that each resource fills, each with its `index` and perhaps a `sampler`
local function match_slots(translation, slots)
  local by_name, slots_of = {}, setmetatable({}, {
    __index = function()
      return {}
    end,
  })
  for _, entry in ipairs(translation.slots) do
    by_name[entry.name or false] = entry
  end
  for index, slot in ipairs(slots) do
    local entry = by_name[false] and translation.slots[index] or by_name[slot.name:match("^[%w_]*")]
    slot.index, slot.sampler, slots_of[entry.resource] = index, entry.sampler, slots_of[entry.resource]
    table.insert(slots_of[entry.resource], slot)
  end
  return slots_of
end

local function first_slot(slots)
  return slots[1] and slots[1].index or NOWHERE
end

local function fill_later_slots(values, slots, object)
  for i = 2, #slots do
    values[slots[i].index] = object
  end
end

local makers = {}

function makers.buffer(binding, resource)
  local gpu, slots = binding.gpu, binding.slots_of[resource]
  local length_slot, lengths =
    first_slot(binding.slots_of[resource.length]), setmetatable({}, { __mode = "k" })
  local stride = layouts.of(resource.declared.element, gpu.dialect.layout_rules).stride
  local parameter = parameters.buffer(
    gpu,
    first_slot(slots),
    resource.declared,
    resource.is_read,
    resource.is_stored,
    "exact"
  )
  local extent = binding.extents[resource]
  binding.convert(length_slot, types.find("int"))
  local function measure(buffer)
    local length = math.floor(buffer.size / stride)
    if length > MOST_ELEMENTS then
      local format = "%s has %d elements, and a Lua kernel indexes 2^31 - 1; pass slices"
      errors.raise("argument", format, parameter.label, length)
    end
    lengths[buffer] = length
    return length
  end
  function parameter.set_derived(values, buffer)
    local length = lengths[buffer] or measure(buffer)
    values[length_slot], extent[1] = length, length
    if slots[2] then
      fill_later_slots(values, slots, buffer)
    end
  end
  return parameter
end

function makers.value(binding, resource)
  local slots, data_type = binding.slots_of[resource], resource.declared
  if slots[1] and (binding.gpu.dialect.passes_whole_values or data_type.depth == 0) then
    return parameters.value(slots[1].index, data_type, binding.rules)
  end
  return uniform_parameter(binding.gpu, slots, data_type, Names.of_fields)
end

function makers.image(binding, resource)
  local slots, wanted =
    binding.slots_of[resource], { dimensions = resource.axes, class = resource.scalar.name }
  local parameter = parameters.image(
    binding.gpu,
    first_slot(slots),
    resource.spec,
    wanted,
    resource.is_read,
    resource.is_stored
  )
  local extent = binding.extents[resource]
  function parameter.set_derived(values, image)
    local fields = objects.fields(image, "Image", parameter.label)
    fill_later_slots(values, slots, image)
    binding.images[resource] = image
    extent[1], extent[2], extent[3] = fields.width, fields.height, fields.depth
  end
  return parameter
end

function makers.sampler(binding, resource)
  local slot, textures, filters_integers = first_slot(binding.slots_of[resource]), {}, false
  for _, image in ipairs(binding.resources) do
    filters_integers = filters_integers
      or image.samplers and image.samplers[resource] and image.scalar.name ~= "float"
    for _, part in ipairs(binding.slots_of[image]) do
      textures[#textures + 1] = part.sampler == resource and binding.slot_count + part.index or nil
    end
  end
  local has_samplers = binding.gpu.dialect.has_samplers
  if not has_samplers then
    binding.convert(slot, types.find("bool"))
  end
  local function bind(values, value, what)
    local fields = objects.fields_on(binding.gpu, value, "Sampler", what)
    if filters_integers and fields.filter == "linear" then
      errors.raise("argument", '%s: integer images cannot be filtered; use filter = "nearest"', what)
    end
    values[slot] = has_samplers and value or not fields.normalized
    for i = 1, #textures do
      values[textures[i]] = value
    end
  end
  return { kind = "sampler", type = "sampler", bind = bind }
end

---If a kernel read and wrote one image, what an item reads would depend on the order of the items.
---@return function? check that no image is both read and written; nil if none could be
local function image_check(binding)
  local read, stored = {}, {}
  for _, resource in ipairs(binding.resources) do
    if resource.kind == "image" then
      read[#read + 1], stored[#stored + 1] =
        resource.is_read and resource or nil, resource.is_stored and resource or nil
    end
  end
  local images = binding.images
  return read[1]
    and stored[1]
    and function()
      for _, source in ipairs(read) do
        for _, target in ipairs(stored) do
          if images[source] == images[target] then
            local format =
              '"%s" and "%s" are one image, which the kernel would read and write; use a second image'
            errors.raise("argument", format, source.name, target.name)
          end
        end
      end
    end
end

---@param gpu cs.Device
---@param translation cs.Translation
---@param slots table[] as the driver reflects them
---@return cs.Signature
return function(gpu, translation, slots)
  local list, codecs = {}, {}
  local binding = {
    gpu = gpu,
    rules = gpu.dialect.value_rules,
    slots_of = match_slots(translation, slots),
    resources = translation.parameters,
    slot_count = #slots,
    images = setmetatable({}, { __mode = "v" }), -- as last bound
    extents = {}, -- of each buffer and image, as last bound
  }
  function binding.convert(slot, data_type)
    codecs[slot] = layouts.of(data_type, binding.rules).codec
  end
  for i, resource in ipairs(translation.parameters) do
    binding.extents[resource] = {}
    list[i] = makers[resource.kind](binding, resource)
    list[i].name, list[i].position, list[i].is_users = resource.name, i, true
  end
  -- A run needs its size even where the driver has found no use for it.
  for _, entry in ipairs(translation.slots) do
    local resource, slot = entry.resource, first_slot(binding.slots_of[entry.resource])
    if resource.is_ours and (resource.type or slot ~= NOWHERE) then
      local parameter = resource.type and parameters.value(slot, resource.type, binding.rules)
        or { slot = slot }
      parameter.name, list[#list + 1] = resource.name, parameter
    end
  end
  local needs, check_images = translation.needs, image_check(binding)
  -- The usual build leaves out the bounds checks that a run no larger than its arguments cannot fail.
  local function before_run(_, items)
    if check_images then
      check_images()
    end
    for i = 1, #needs do
      local need = needs[i]
      if items[need.axis] > binding.extents[need.resource][need.side] then
        return translation.source_for_any_size
      end
    end
    return translation.source
  end
  return {
    before_run = (needs[1] or check_images) and before_run,
    parameters = list,
    codecs = codecs,
    whole_groups = translation.whole_groups,
    group_size = translation.group_size,
    counts_in_ints = true,
    reporter = messages(translation),
  }
end
