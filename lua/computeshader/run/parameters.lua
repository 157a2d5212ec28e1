-- The kinds of parameter: what each accepts, and how it reaches a kernel's slots. A repeat takes any object like
-- one that was accepted, so a field that a check here reads must be in the likeness of src/binding/repeater.c.
local count_keys = require("computeshader.core").count_keys
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local formats = require "computeshader.data.formats"
local layouts = require "computeshader.data.layouts"
local objects = require "computeshader.base.objects"
local types = require "computeshader.data.types"

objects.keep_untraced()

local parameters = {}

---Returns true if the same value need not be bound again, and false for an object that is shared with a host.
---@alias cs.Bind fun(values: any[], value: any, what: string): boolean?

---A parameter with `bind` puts its value into slots itself. One without has its value put in `slot`.
---@class cs.Parameter
---@field name string
---@field kind "value"|"buffer"|"block"|"counter"|"image"|"texture"|"sampler"|"pipe"|"local"|"unsupported"
---@field type? cs.TypeSpec
---@field aliases? string[]
---@field position? integer in a list of arguments
---@field optional? boolean
---@field is_users? boolean even if it has the name of a hidden one
---@field slot? integer
---@field codec? userdata with which the core converts the value
---@field set_derived? fun(values: any[], object: any) fills the other slots that depend on the object
---@field layout? cs.Layout of a value whose slots take its bytes and nothing else
---@field pieces? integer[] each such slot, followed by the offset of its bytes; by default `slot` takes them all
---@field slots? integer[] that take an object, if another one changes nothing but these and the inputs of formulas
---@field bind? cs.Bind
---@field unwrap? fun(value: any): any what a repeat goes by, for an argument that comes in a table
---@field extra? cs.Extra where `unwrap` leaves the rest of that table
---@field is_read_only? boolean the kernel never writes to the object
---@field counter_binding? integer
---@field label? string what messages call it
---@field keys? (string|integer)[] by which it may be given

-- The core converts values up to this size without making garbage.
local INLINE_SIZE = 128
local PACKED_IN_WORDS = expect.set("int8", "uint8", "int16", "uint16", "half")

---@param slot integer
---@param data_type cs.Type
---@param rules cs.Rules
---@return cs.Parameter
function parameters.value(slot, data_type, rules)
  local layout = layouts.of(data_type, rules)
  local parameter = { kind = "value", type = types.spec(data_type), slot = slot, layout = layout }
  if layout.size <= INLINE_SIZE then
    parameter.codec = layout.codec
  else
    function parameter.bind(values, value, what)
      values[slot] = value ~= nil and layouts.pack(layout, value, what, true) or nil
    end
  end
  return parameter
end

---A parameter that takes one object, checked the first time that it is given.
---@param kind string
---@param spec? cs.TypeSpec
---@param slot integer
---@param check fun(value: any, what: string)
---@return cs.Parameter
local function object_parameter(kind, spec, slot, check)
  local parameter = { kind = kind, type = spec, slot = slot, slots = { slot } }
  local checked = setmetatable({}, { __mode = "k" })
  function parameter.bind(values, value, what)
    -- Nil until the object has been checked, which is done once.
    local is_own, set_derived = checked[value], parameter.set_derived
    if is_own == nil then
      check(value, what)
      is_own = not value.before_use
      checked[value] = is_own
    end
    if set_derived then
      set_derived(values, value)
    end
    values[slot] = value
    if not is_own then -- an object shared with a host such as LÖVE has work to do before each use
      value.before_use()
    end
    return is_own
  end
  return parameter
end

---@param fields cs.Memory
---@param reads boolean
---@param writes boolean
---@param what string
local function check_access(fields, reads, writes, what)
  if writes and fields.access == "read" then
    local advice = "leave `access` out, or in OpenCL C or GLSL declare the parameter const or readonly"
    errors.raise("argument", '%s has access "read", and the kernel may write to it; %s', what, advice)
  elseif reads and not writes and fields.access == "write" then
    errors.raise(
      "argument",
      '%s has access "write", and the kernel can only read it; leave `access` out',
      what
    )
  end
end

---How a buffer's type must match a parameter's. By default raw bytes fit any. "signless" also takes integers of
---either sign. "exact" is for Lua kernels, in which an element means what it does on the host.
---@alias cs.Matching "signless"|"exact"

---@param gpu cs.Device
---@param fields cs.Buffer
---@param wanted cs.Type
---@param what string
---@param matching? cs.Matching
local function check_contents(gpu, fields, wanted, what, matching)
  local layout, cells = layouts.of(wanted, gpu.dialect.layout_rules), fields.cells
  local ours, theirs = types.scalar_of(cells.layout.type), types.scalar_of(wanted)
  local misplaced = layouts.misplaced_field(cells.layout, layout)
  local is_packed = gpu.dialect.packs_small_types
    and ours
    and PACKED_IN_WORDS[ours.name]
    and theirs == types.find("uint")
  local is_raw = matching ~= "exact" and (fields.type == "uint8" or is_packed)
  if
    not (is_raw or layouts.fits(cells.layout, cells.stride, fields.length, layout, matching == "signless"))
  then
    local apart = layout.step and ours == theirs and (", %d bytes apart"):format(layout.step) or ""
    local advice = "make the buffer with the type in kernel.parameters, "
      .. (matching == "exact" and "from the same bytes if need be" or 'or as "uint8" for raw bytes')
    local format = "%s takes a buffer of %s%s, not of %s; %s"
    errors.raise(
      "argument",
      format,
      what,
      (layout.element or layout).type.name,
      apart,
      cells.layout.type.name,
      advice
    )
  elseif misplaced then
    local format =
      '%s has the field "%s" in another place than the kernel does; list the fields in the same order'
    errors.raise("argument", format, what, misplaced)
  end
end

---Raises for a slice that no kernel can take.
---@param fields cs.Buffer
---@param what string
local function check_alignment(fields, what)
  local alignment = fields.device.limits.slice_alignment
  if (fields.start or 0) % alignment ~= 0 then
    local format =
      "%s is a slice that starts at byte %d; start it on a multiple of limits.slice_alignment, %d bytes"
    errors.raise("argument", format, what, fields.start, alignment)
  end
end

---@param gpu cs.Device
---@param slot integer
---@param wanted? cs.Type how the kernel sees the whole buffer; nil if it takes any
---@param reads boolean
---@param writes boolean
---@param matching? cs.Matching
---@return cs.Parameter
function parameters.buffer(gpu, slot, wanted, reads, writes, matching)
  local fitting = setmetatable({}, { __mode = "k" })
  local parameter = object_parameter("buffer", wanted and types.spec(wanted), slot, function(value, what)
    local fields = objects.fields_on(gpu, value, "Buffer", what)
    check_access(fields, reads, writes, what)
    check_alignment(fields, what)
    if not wanted then
      return
    end
    local cells, least = fields.cells, layouts.of(wanted, gpu.dialect.layout_rules).size
    if wanted.fields or fitting[cells.layout] ~= cells.stride then -- only a struct's fit depends on the length
      check_contents(gpu, fields, wanted, what, matching)
      fitting[cells.layout] = cells.stride
    end
    if fields.size + -fields.size % 4 < least then
      errors.raise("argument", "%s needs a buffer of at least %d bytes, not %d", what, least, fields.size)
    end
  end)
  parameter.is_read_only = not writes
  return parameter
end

---@param gpu cs.Device
---@param slot integer
---@param binding integer
---@return cs.Parameter
function parameters.counter(gpu, slot, binding)
  local parameter = parameters.buffer(gpu, slot, types.parse("uint[]"), true, true)
  parameter.kind, parameter.type, parameter.counter_binding = "counter", "atomic_uint", binding
  parameter.slots = nil -- those at one binding must change together
  return parameter
end

---Takes a Buffer, a table of the members, a byte string, or the value of the only member.
---@param gpu cs.Device
---@param slot integer
---@param block cs.Type
---@return cs.Parameter
function parameters.uniform_block(gpu, slot, block)
  local parameter = parameters.buffer(gpu, slot, block, true, false)
  local bind_buffer = parameter.bind --[[@as function]]
  local layout = layouts.of(block, gpu.dialect.layout_rules)
  local only = #block.fields == 1 and block.fields[1].name
  parameter.kind, parameter.layout = "block", layout
  function parameter.bind(values, value, what)
    if objects.type_name(value) then
      return bind_buffer(values, value, what)
    elseif
      only
      and type(value) ~= "string"
      and not (type(value) == "table" and rawget(value, only) ~= nil)
    then
      value = { [only] = value }
    end
    values[slot] = layouts.pack(layout, value, what, true)
  end
  return parameter
end

---@class cs.WantedImage
---@field dimensions integer
---@field class? string
---@field format? string

local CLASS_NAMES =
  { float = "a float or normalised", int = "a signed integer", uint = "an unsigned integer" }

---@param fields cs.Image
---@param type_name string of a cube, or an array of them
---@return boolean
local function has_faces(fields, type_name)
  return fields.width == fields.height
    and (type_name:find("Array") and fields.depth % 6 or fields.depth - 6) == 0
end

---@param gpu cs.Device
---@param slot integer
---@param type_name string
---@param wanted cs.WantedImage
---@param reads boolean
---@param writes boolean
---@return cs.Parameter
function parameters.image(gpu, slot, type_name, wanted, reads, writes)
  local is_cube = type_name:find("Cube")
  local parameter = object_parameter("image", type_name, slot, function(value, what)
    local fields = objects.fields_on(gpu, value, "Image", what)
    check_access(fields, reads, writes, what)
    if fields.dimensions ~= wanted.dimensions then
      errors.raise(
        "argument",
        "%s takes a %dD image, not a %dD one",
        what,
        wanted.dimensions,
        fields.dimensions
      )
    elseif is_cube and not has_faces(fields, type_name) then
      local format =
        "%s is a cube, so it takes a 3D image with 6 square layers for each cube, not one of %dx%dx%d"
      errors.raise("argument", format, what, fields.width, fields.height, fields.depth)
    elseif wanted.format and fields.format ~= wanted.format then
      errors.raise("argument", "%s takes an image of format %s, not %s", what, wanted.format, fields.format)
    elseif wanted.class and formats.by_name[fields.format].class ~= wanted.class then
      errors.raise(
        "argument",
        "%s takes an image of %s format, not %s",
        what,
        CLASS_NAMES[wanted.class],
        fields.format
      )
    end
  end)
  parameter.is_read_only = not writes
  return parameter
end

---Takes an image, or `{ image, sampler }`.
---@param gpu cs.Device
---@param slot integer
---@param sampler_slot integer
---@param type_name string
---@param wanted cs.WantedImage
---@return cs.Parameter
function parameters.texture(gpu, slot, sampler_slot, type_name, wanted)
  local bind_image = parameters.image(gpu, slot, type_name, wanted, true, false).bind --[[@as function]]
  local function bind(values, value, what)
    local sampler
    if type(value) == "table" then
      if expect.list(value, what) ~= 2 then
        errors.raise("argument", "%s takes an Image or { image, sampler }", what)
      end
      value, sampler = value[1], value[2]
      local fields = objects.fields_on(gpu, sampler, "Sampler", what)
      if not fields.normalized then
        errors.raise(
          "unsupported",
          "%s: GLSL samples by normalized coordinates only; use texelFetch for pixels",
          what
        )
      elseif fields.filter == "linear" and wanted.class ~= "float" then
        errors.raise("argument", '%s: integer images cannot be filtered; use filter = "nearest"', what)
      end
    end
    values[sampler_slot] = sampler
    return bind_image(values, value, what) and nil
  end
  local holder = setmetatable({}, { __mode = "v" })
  local function unwrap(value)
    holder.current = count_keys(value) == 2 and rawget(value, 2) or nil
    return holder.current and rawget(value, 1) or value
  end
  return {
    kind = "texture",
    type = type_name,
    bind = bind,
    slots = { slot },
    unwrap = unwrap,
    extra = { holder = holder },
  }
end

---@param gpu cs.Device
---@param slot integer
---@return cs.Parameter
function parameters.sampler(gpu, slot)
  return object_parameter("sampler", "sampler", slot, function(value, what)
    objects.fields_on(gpu, value, "Sampler", what)
  end)
end

---@param gpu cs.Device
---@param slot integer
---@param packet? cs.Type nil if it takes any
---@return cs.Parameter
function parameters.pipe(gpu, slot, packet)
  local wanted = packet and layouts.of(packet, "cl")
  return object_parameter("pipe", packet and types.spec(packet), slot, function(value, what)
    local given = objects.fields_on(gpu, value, "Pipe", what).layout
    if wanted and not (given.stride == wanted.stride and layouts.fits(given, given.stride, 1, wanted)) then
      errors.raise("argument", "%s takes a pipe of %s, not of %s", what, wanted.type.name, given.type.name)
    end
  end)
end

---@class cs.LocalMemory
---@field bytes integer
local LocalMemory = {
  __tostring = function(self)
    return ("LocalMemory(%d bytes)"):format(self.bytes)
  end,
}

---@param bytes any
---@return cs.LocalMemory
function parameters.local_memory(bytes)
  return setmetatable({ bytes = expect.whole(bytes, "the bytes of local memory", 1) }, LocalMemory)
end

---@param slot integer
---@param type_name string
---@return cs.Parameter
function parameters.local_pointer(slot, type_name)
  local function bind(values, value, what)
    if getmetatable(value) ~= LocalMemory then
      errors.raise("argument", "%s takes cs.local_memory(bytes), not %s", what, errors.describe(value))
    end
    values[slot] = expect.whole(value.bytes, what, 1)
  end
  local function unwrap(value)
    return getmetatable(value) == LocalMemory and value.bytes or LocalMemory -- which no repeat takes
  end
  return { kind = "local", type = type_name, bind = bind, unwrap = unwrap }
end

---An array of blocks, images or textures. The driver may have dropped some of its elements.
---@param elements table<integer, cs.Parameter>
---@param length integer
---@return cs.Parameter
function parameters.list(elements, length)
  local any = select(2, next(elements)) --[[@as cs.Parameter]]
  local function bind(values, value, what)
    if expect.list(value, what) ~= length then
      errors.raise("argument", "%s takes a list of %d, not of %d", what, length, #value)
    end
    for i, element in pairs(elements) do
      element.bind(values, value[i], ("%s, entry %d"):format(what, i))
    end
  end
  return { kind = any.kind, type = ("%s[%d]"):format(tostring(any.type), length), bind = bind }
end

---One that the source declares and the driver optimised away.
---@param kind string
---@param type_name? string
---@return cs.Parameter
function parameters.unused(kind, type_name)
  return { kind = kind, type = type_name, bind = function() end, slots = {} }
end

---@param type_name string
---@return cs.Parameter
function parameters.unsupported(type_name)
  local function bind(_, _, what)
    errors.raise("unsupported", "%s is of type %s, which cannot be passed from Lua", what, type_name)
  end
  return { kind = "unsupported", type = type_name, bind = bind }
end

return parameters
