-- The two regions of a copy between buffers, images, or one of each.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local extents = require "computeshader.data.extents"
local layouts = require "computeshader.data.layouts"
local objects = require "computeshader.base.objects"
local queue = require "computeshader.commands.queue"
local types = require "computeshader.data.types"

---@class cs.CopyOptions: cs.RangeOptions
---@field source_offset? integer
---@field source_origin? integer[]

local KEYS = {
  Buffer = {
    Buffer = queue.option_keys("offset", "count", "source_offset"),
    Image = queue.option_keys("offset", "origin", "size"),
  },
  Image = {
    Buffer = queue.option_keys("origin", "size", "source_offset"),
    Image = queue.option_keys("origin", "size", "source_origin"),
  },
}

---@param object cs.Buffer|cs.Image
---@param range table
---@return cs.Region region
---@return integer bytes
local function region_of(object, range)
  local fields = core.inspect(object)
  local region, count = fields.shape.region(object, fields, range)
  return region, count * fields.cells.stride
end

---The region of so many bytes from an element on.
---@param buffer cs.Buffer
---@param offset any
---@param bytes integer
---@return cs.Region
local function span_of(buffer, offset, bytes)
  local region, room = region_of(buffer, { offset = offset })
  if bytes > room then
    errors.raise("argument", "the copy is of %d bytes, and the buffer has %d from that offset", bytes, room)
  end
  region[5] = bytes
  return region
end

---@param buffer cs.Buffer
---@param other cs.Buffer|cs.Image
local function check_types(buffer, other)
  local ours, theirs = buffer.cells, other.cells
  if ours == theirs then
    return
  end
  local a, b = types.scalar_of(ours.layout.type), types.scalar_of(theirs.layout.type)
  local fits = buffer.type == "uint8" or other.type == "uint8"
  if other.format then -- integers may hold packed pixels, but a float is only ever a float
    fits = fits or not a or (a.name == "float") == (b and b.name == "float")
  else
    fits = fits
      or layouts.fits(
        ours.layout,
        ours.stride,
        #buffer,
        layouts.of(other.list_type, other.device.dialect.layout_rules)
      )
  end
  if not fits then
    local other_name = other.format or other.cells.layout.type.name
    errors.raise("argument", "a copy does not convert between %s and %s", ours.layout.type.name, other_name)
  end
end

---A grid is copied as one run of elements, so a whole copy between different extents would shear the rows.
---@param target any
---@param source any
---@param options table
local function check_extents(target, source, options)
  local is_whole = not (
    options.offset
    or options.source_offset
    or options.count
    or options.origin
    or options.size
  )
  if
    is_whole
    and (target.width ~= source.width or target.height ~= source.height or target.depth ~= source.depth)
  then
    local ours, theirs = extents.text(extents.of(target)), extents.text(extents.of(source))
    errors.raise(
      "argument",
      "the source is %s and the target %s; give both one size, or a range",
      theirs,
      ours
    )
  end
end

local NO_OPTIONS = {}

---Whether two objects hold the same cells in the same rows, so that a whole copy needs no other check.
---@param ours table
---@param theirs table
---@return boolean
local function are_alike(ours, theirs)
  return ours.cells == theirs.cells
    and ours.device == theirs.device
    and ours.size == theirs.size
    and ours.width == theirs.width
    and ours.height == theirs.height
end

---@param target any
---@param source any
---@param options any
---@return cs.Region target
---@return cs.Region source
---@return table options
return function(target, source, options)
  local ours, target_kind = core.inspect(target)
  local theirs, source_kind, is_alive = core.inspect(source)
  if options == nil and is_alive and are_alike(ours, theirs) then
    return ours.shape.region(target, ours, NO_OPTIONS),
      (theirs.shape.region(source, theirs, NO_OPTIONS)),
      NO_OPTIONS
  end
  source_kind = source_kind == "Image" and "Image" or "Buffer"
  objects.fields_on(ours.device, source, source_kind, "the source")
  options = expect.options(options, KEYS[target_kind][source_kind])
  if ours.dimensions and theirs.dimensions and not (ours.format and theirs.format) then
    check_extents(target, source, options)
  end
  if ours.format and theirs.format then
    if ours.format ~= theirs.format then
      errors.raise("argument", "a copy does not convert between %s and %s", target.format, source.format)
    end
    local from = region_of(source, { origin = options.source_origin, size = options.size })
    return region_of(target, { origin = options.origin, size = { from[5], from[6], from[7] } }), from, options
  elseif ours.format then
    check_types(source, target)
    local to, bytes = region_of(target, options)
    return to, span_of(source, options.source_offset, bytes), options
  end
  check_types(target, source)
  if options.count ~= nil then
    local to, bytes = region_of(target, options)
    return to, span_of(source, options.source_offset, bytes), options
  end
  local from, bytes = region_of(source, theirs.format and options or { offset = options.source_offset })
  return span_of(target, options.offset, bytes), from, options
end
