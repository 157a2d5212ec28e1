-- An image or a grid as pixels on the host, scaled to a range, for saving and showing.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local objects = require "computeshader.base.objects"
local queue = require "computeshader.commands.queue"
local types = require "computeshader.data.types"

local picture = {}

picture.KEYS = queue.option_keys("range", "layer")

---@class cs.PictureOptions: cs.CommandOptions
---@field range? number[]|"auto" the values for black and white; a grid's default is its least and greatest
---@field layer? integer which one of a 3D image or grid, from 0

---@class cs.Picture
---@field width integer
---@field height integer
---@field scalar string
---@field channels integer
---@field stored_channels integer one more where a vector of three is padded
---@field layer? integer
---@field range? number[]|"auto" nil for an image that is taken as it is
---@field source cs.Image|cs.Grid

---@param range any
---@return number[]|"auto"|nil
local function check_range(range)
  if range == nil or range == "auto" then
    return range
  end
  local ends = type(range) == "table" and expect.components(range) or {}
  local low, high = rawget(ends, 1), rawget(ends, 2)
  local are_numbers = type(low) == "number" and type(high) == "number" and rawget(ends, 3) == nil
  if not (are_numbers and low ~= high and math.abs(low) < math.huge and math.abs(high) < math.huge) then
    errors.raise("argument", '`range` must be "auto" or two different finite numbers, like { 0, 100 }')
  end
  return { low, high }
end

---Raises unless the object can be shown with these options.
---@param object any
---@param options table
---@param what? string
---@return cs.Picture
function picture.of(object, options, what)
  local is_buffer = objects.type_name(object) == "Buffer"
  local fields = objects.fields(object, is_buffer and "Buffer" or "Image", what)
  if not fields.dimensions then
    errors.raise("argument", "a plain Buffer has no rows to make a picture of; make it with gpu:grid")
  end
  local element, stride = fields.cells.layout.type, fields.cells.stride
  local scalar, channels = types.scalar_of(element), element.kind == "vector" and element.count or 1
  local is_pixel = element.kind == "scalar" or element.kind == "vector" and channels <= 4
  if not (scalar and is_pixel and stride <= scalar.size * (channels == 3 and 4 or channels)) then
    errors.raise("argument", "a picture needs a grid of numbers or vectors, not of %s", element.name)
  end
  ---@cast scalar -nil
  return {
    source = object,
    width = fields.width,
    height = fields.height,
    scalar = scalar.name,
    channels = channels,
    stored_channels = math.floor(stride / scalar.size),
    layer = options.layer ~= nil and expect.whole(options.layer, "`layer`", 0, fields.depth - 1) or nil,
    range = check_range(options.range) or is_buffer and "auto" or nil,
  }
end

---Reads one layer, with samples from 0 to 1 in a normalised type.
---@param self cs.Picture
---@param bits 8|16
---@param channels integer
---@param options cs.CommandOptions
---@return any pixels as the core takes them
---@return lightuserdata address
---@return cs.ProfileEvent? profile
function picture.read(self, bits, channels, options)
  local count, layer = self.width * self.height, self.layer or 0
  local part = self.source.format and { origin = { 0, 0, layer }, size = { self.width, self.height, 1 } }
    or { offset = layer * count, count = count }
  part.queue, part.after, part.profile = options.queue, options.after, options.profile
  local pixels, address = core.block(count * self.source.cells.stride)
  local profile = self.source:read_into(address, count * self.source.cells.stride, part)
  local range, scalar = self.range, "unorm" .. bits
  local from = not range and self.scalar == "uint8" and "unorm8" or self.scalar
  if range == "auto" then
    range = { core.pixel_range(pixels, from, self.stored_channels) }
  end
  if range or from ~= scalar or channels ~= self.stored_channels then
    local low, high = range and range[1], range and range[2]
    pixels, address = core.convert_pixels(pixels, from, self.stored_channels, scalar, channels, low, high)
  end
  return pixels, address, profile
end

return picture
