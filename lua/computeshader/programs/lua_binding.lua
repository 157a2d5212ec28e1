-- How the arguments of a Lua kernel reach the slots of the code generated for it.
local Names = require "computeshader.compiler.emit.names"
local buffers = require "computeshader.memory.buffer"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local extents = require "computeshader.data.extents"
local image_copies = require "computeshader.programs.lua_image_copies"
local inputs = require "computeshader.programs.lua_inputs"
local kernel_types = require "computeshader.compiler.ir.types"
local layouts = require "computeshader.data.layouts"
local messages = require "computeshader.programs.lua_messages"
local objects = require "computeshader.base.objects"
local race_check = require "computeshader.programs.lua_races"
local parameters = require "computeshader.run.parameters"
local records = require "computeshader.programs.lua_records"
local seeds = require "computeshader.programs.lua_seeds"
local serial = require("computeshader.compiler.ir.types").serial
local types = require "computeshader.data.types"
local uniform_parameter = require "computeshader.programs.dialects.glsl_uniform"

local MOST_ELEMENTS = 2 ^ 31 - 1
---Where a value goes that the kernel never uses.
local NOWHERE = 0
local SIDES = { "width", "height", "depth" }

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

local function indexes_of(slots)
  local indexes = {}
  for i, slot in ipairs(slots) do
    indexes[i] = slot.index
  end
  return indexes
end

---Notes that `holder[key]` is an int that comes from the parameter's object, and the slot that takes it, if any.
local function derive(binding, parameter, holder, key, slot)
  binding.convert(slot, types.find("int"))
  table.insert(binding.derived, { parameter = parameter, holder = holder, key = key, slot = slot })
end

local makers = {}

---@return fun(values: any[], grid: cs.Buffer)? set_extents nil unless the parameter is a grid
local function extent_setter(binding, resource, parameter)
  if not resource.extents then
    return nil
  end
  local axes, slots, sides = #resource.extents, {}, {}
  for axis, extent in ipairs(resource.extents) do
    slots[axis], sides[axis] = first_slot(binding.slots_of[extent]), {}
    binding.extents[extent] = sides[axis]
    derive(binding, parameter, sides[axis], 1, slots[axis])
  end
  return function(values, grid)
    local fields = objects.fields(grid, "Buffer", parameter.label)
    if fields.dimensions ~= axes then
      local given = fields.dimensions and "a grid of " .. extents.text(extents.of(fields))
        or ("a plain buffer of %d"):format(fields.length)
      local format = "%s takes a grid of %d axes, not %s; make one with gpu:grid"
      errors.raise("argument", format, parameter.label, axes, given)
    end
    for axis = 1, axes do
      local side = fields[SIDES[axis]]
      values[slots[axis]], sides[axis][1] = side, side
    end
  end
end

function makers.buffer(binding, resource)
  local gpu, slots = binding.gpu, binding.slots_of[resource]
  local length_slot, known_spans =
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
  local extent, set_extents = binding.extents[resource], extent_setter(binding, resource, parameter)
  derive(binding, parameter, extent, 1, length_slot)
  local function measure(buffer)
    local length = math.floor(buffer.size / stride)
    if length > MOST_ELEMENTS then
      local format = "%s has %d elements, and a Lua kernel indexes 2^31 - 1; pass slices"
      errors.raise("argument", format, parameter.label, length)
    end
    local whole, start = buffer.whole or buffer, buffer.start or 0
    known_spans[buffer] = {
      memory = serial(whole),
      start = start,
      finish = start + buffer.size,
      stride = stride,
      length = length,
    }
    return known_spans[buffer]
  end
  local spans = binding.spans
  parameter.slots = indexes_of(slots)
  function parameter.set_derived(values, buffer)
    local span = known_spans[buffer] or measure(buffer)
    spans[resource], values[length_slot], extent[1] = span, span.length, span.length
    if set_extents then
      set_extents(values, buffer)
    end
    if slots[2] then
      fill_later_slots(values, slots, buffer)
    end
  end
  return parameter
end

---GLSL takes 8-bit and 16-bit numbers as 32-bit ones, once they have been checked and rounded as what they are.
local function widened_value(binding, slots, declared, wide)
  local parameter = uniform_parameter(binding.gpu, slots, wide, Names.of_fields) --[[@as cs.Parameter]]
  local layout, bind = layouts.of(declared, binding.gpu.dialect.layout_rules), parameter.bind
  local wide_layout = layouts.of(wide, "tight")
  local function bind_narrow(values, value, what)
    local bytes = layouts.pack(layout, value, what, true)
    value = layouts.unpack(layout, bytes .. ("\0"):rep(layout.stride - #bytes), what)
    if bind then
      bind(values, value, what)
    else
      values[parameter.slot] = layouts.pack(wide_layout, value, what)
    end
  end
  return { kind = "value", type = types.spec(declared), bind = bind_narrow }
end

function makers.value(binding, resource)
  local slots, data_type = binding.slots_of[resource], resource.declared
  local wide = kernel_types.widened_throughout(resource.type)
  if wide ~= resource.type and not binding.gpu.dialect.passes_whole_values then
    return widened_value(binding, slots, data_type, wide)
  end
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
  local alpha_slot = first_slot(binding.slots_of[(resource.copy or resource).lacks_alpha or false])
  for axis = 1, 3 do
    derive(binding, parameter, extent, axis, NOWHERE)
  end
  derive(binding, parameter, extent, "alpha", alpha_slot)
  parameter.slots = indexes_of(slots)
  function parameter.set_derived(values, image)
    local fields = objects.fields(image, "Image", parameter.label)
    extent.alpha = fields.cells.layout.type.count == 4 and 0 or -1
    values[alpha_slot] = extent.alpha
    fill_later_slots(values, slots, image)
    binding.images[resource] = image
    extent[1], extent[2], extent[3] = fields.width, fields.height, fields.depth
  end
  return parameter
end

function makers.sampler(binding, resource)
  local slot, textures, filters_integers = first_slot(binding.slots_of[resource]), {}, false
  for _, parameter in ipairs(binding.resources) do
    local image = parameter.copy or parameter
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

---A live capture that this build has no use for may still rule it out, so each one is listed.
---@return cs.Extra[]
local function live_extras(binding, translation, live)
  local extras, is_listed = {}, {}
  for i, argument in ipairs(live) do
    local layout = not argument.of and layouts.of(argument.type, binding.rules) or nil
    extras[i] = { holder = argument.capture, slot = argument.slot, layout = layout, is_counted = true }
    is_listed[argument.capture] = true
  end
  for _, capture in ipairs(translation.captures) do
    if capture.accepts and not is_listed[capture] then
      local layout = layouts.of(types.parse(type(capture.value) == "boolean" and "bool" or "double"), "tight")
      extras[#extras + 1] = { holder = capture, layout = layout, is_counted = true }
    end
  end
  return extras
end

---@return function? both that calls whichever of the two there are
local function both(first, second)
  return first and second and function(...)
    first(...)
    second(...)
  end or first or second
end

---@param gpu cs.Device
---@param variant cs.Variant
---@param slots table[] as the driver reflects them
---@return cs.Signature
return function(gpu, variant, slots)
  local translation, list, codecs, live, seed_slots = variant.translation, {}, {}, {}, {}
  local binding = {
    gpu = gpu,
    rules = gpu.dialect.value_rules,
    slots_of = match_slots(translation, slots),
    resources = translation.parameters,
    slot_count = #slots,
    images = setmetatable({}, { __mode = "v" }), -- as last bound
    extents = {}, -- of each buffer and image, as last bound
    spans = {}, -- of each buffer, as last bound
    derived = {},
  }
  function binding.convert(slot, data_type)
    codecs[slot] = layouts.of(data_type, binding.rules).codec
  end
  for i, resource in ipairs(translation.parameters) do
    binding.extents[resource] = {}
    list[i] = makers[resource.kind](binding, resource)
    list[i].name, list[i].position, list[i].is_users = resource.name, i, true
  end
  local table_slot, tables
  -- A run needs its size even where the driver has found no use for it.
  for _, entry in ipairs(translation.slots) do
    local resource, slot = entry.resource, first_slot(binding.slots_of[entry.resource])
    if resource.capture then
      binding.convert(slot, resource.type)
      live[#live + 1] = { slot = slot, capture = resource.capture, of = resource.of, type = resource.type }
    elseif resource.words then
      table_slot, tables = slot, buffers.new(gpu, "uint", resource.words)
      core.hide(tables)
    elseif resource.is_record then
      binding.record_slot = slot
    elseif resource.terms or resource.is_for_record then
      binding.convert(slot, resource.type)
    elseif resource.seed_word then
      binding.convert(slot, resource.type)
      seed_slots[resource.seed_word] = slot
    elseif resource.is_ours and (resource.type or slot ~= NOWHERE) then
      local parameter = resource.type and parameters.value(slot, resource.type, binding.rules)
        or { slot = slot }
      parameter.name, list[#list + 1] = resource.name, parameter
    end
  end
  local check_races = race_check(translation, binding)
  local extras = live_extras(binding, variant.family[1].translation, live)
  local checks, check_images = {}, image_check(binding)
  local choose = inputs(binding, variant, list, checks)
  local function before_run(values, items)
    if tables then
      values[table_slot] = tables
    end
    checks.keeps = "overlap"
    if check_races then
      local is_searching, tracked = check_races(values, items)
      if tracked ~= translation.tracked then
        return variant.family:tracking(tracked)[1]
      end
      checks.keeps = is_searching and "numbers" or "shape"
    end
    if check_images then
      check_images()
    end
    return choose(values, items)
  end
  local signature = {
    variant = variant,
    checks = checks,
    extras = extras,
    before_run = before_run,
    tile = translation.tile and { size = translation.tile, group_size = translation.geometry.group_size },
    before_launch = both(image_copies(binding), records(translation, binding)),
    needs_size = translation.record and translation.record.has_shared,
    axes = translation.geometry.axes or 1,
    parameters = list,
    codecs = codecs,
    table_slot = table_slot,
    live = live,
    whole_groups = translation.whole_groups,
    group_size = translation.group_size,
    counts_in_ints = true,
    reporter = messages(translation),
  }
  if next(seed_slots) then
    seeds(signature, seed_slots)
  end
  return signature
end
