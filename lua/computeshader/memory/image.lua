local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local extents = require "computeshader.data.extents"
local formats = require "computeshader.data.formats"
local host_data = require "computeshader.data.host_data"
local layouts = require "computeshader.data.layouts"
local objects = require "computeshader.base.objects"
local queue = require "computeshader.commands.queue"
local transfer = require "computeshader.memory.transfer"

local image = {}

local unpack = table.unpack or unpack
local NEW_KEYS, LOAD_KEYS = expect.set("data", "access"), expect.set("format", "access")

---Rows are tightly packed, and row 0 is the top.
---@class cs.Image: cs.Memory
---@field format cs.FormatName
---@field width integer
---@field height integer
---@field depth integer 1 for a 2D image
---@field dimensions 2|3
---@field size integer in bytes
local Image = objects.class("Image", function(_, fields)
  return fields.format .. " " .. extents.text(extents.of(fields))
end)
transfer.add_methods(Image)

---Raises unless the image has such a region.
---@param object cs.Image
---@param fields any
---@return cs.Region
local function box(object, fields, x, y, z, width, height, depth)
  if fields.before_use then
    fields.before_use()
  end
  local overruns = x + width > fields.width or y + height > fields.height or z + depth > fields.depth
  if overruns or width < 0 or height < 0 or depth < 0 then
    local region = ("%dx%dx%d at (%d, %d, %d)"):format(width, height, depth, x, y, z)
    local format = "the region %s is outside an image of %s; pixels count from 0"
    errors.raise("argument", format, region, extents.text(extents.of(fields)))
  end
  return { object, x, y, z, width, height, depth }
end

---@type cs.MemoryShape
local shape = {
  keys = queue.option_keys("origin", "size"),
  extent = function(object, fields, options)
    local region = fields.shape.region(object, fields, options)
    return { region[5], region[6], fields.dimensions == 3 and region[7] or nil }
  end,
  region = function(object, fields, options, given)
    local x, y, z = 0, 0, 0
    if options.origin ~= nil then
      x, y, z = expect.triple(expect.type(options.origin, "table", "`origin`"), "`origin`", 0, 0)
    end
    local width, height, depth = fields.width - x, fields.height - y, fields.depth - z
    if options.size ~= nil then
      width, height, depth = expect.triple(expect.type(options.size, "table", "`size`"), "`size`", 0, 1)
    end
    local region, count = box(object, fields, x, y, z, width, height, depth), width * height * depth
    if given and given ~= count then
      local text = extents.text({ width, height, fields.dimensions == 3 and depth or nil })
      errors.raise("argument", "the data has %d pixels, and the region of %s has %d", given, text, count)
    end
    return region, count
  end,
}

---Gives an Image fresh from the core its fields.
---@param object cs.Image
---@param gpu cs.Device
---@param format cs.Format
---@param extent integer[] two or three sides
---@param access cs.Access
---@return cs.Image
function image.adopt(object, gpu, format, extent, access)
  local fields = core.inspect(object)
  extents.assign(fields, extent)
  fields.device, fields.format, fields.cells = gpu, format.name, format.cells
  fields.size, fields.shape, fields.access =
    math.floor(extents.count(extent)) * format.cells.stride, shape, access
  return object
end

---Makes an image with no checks but the core's.
---@param gpu cs.Device
---@param format cs.Format
---@param extent integer[]
---@param memory any
---@param access cs.Access
---@return cs.Image
function image.allocate(gpu, format, extent, memory, access)
  local width, height, depth = extent[1], extent[2], extent[3] or 1
  local size = width * height * depth * format.cells.stride
  local scalar, channels = format.scalar, format.channels
  local object =
    objects.allocate(gpu, size, core.image, gpu, scalar, channels, #extent, width, height, depth, memory)
  return image.adopt(object, gpu, format, extent, access)
end

---PoCL lists half-float formats but loses writes to them, so each is tried once.
---@param gpu cs.Device
---@param format cs.Format
---@return boolean
local function keeps_writes(gpu, format)
  local probe = gpu.dialect.half_image_probe
  if not probe or format.scalar ~= "half" then
    return true
  end
  local key = "keeps " .. format.name
  if gpu.cache[key] == nil then
    local picture = image.allocate(gpu, format, { 1, 1 }, nil, "write")
    local program, own_queue = gpu:program(probe), gpu:queue()
    program:run(1, { picture }, { queue = own_queue })
    gpu.cache[key] = picture:get(0, 0, { queue = own_queue }) == 0.5
    for _, object in ipairs({ picture, program, own_queue }) do
      object:release()
    end
  end
  return gpu.cache[key]
end

---A format that the driver lacks is padded to four channels, which every driver with images has.
---@param gpu cs.Device
---@param format cs.Format
---@param dimensions integer
---@return integer? channels those that the device stores; nil if it cannot have such images
local function stored_channels(gpu, format, dimensions)
  local cache = gpu.cache
  cache[format] = cache[format] or {}
  local known = cache[format] -- by dimensions
  if known[dimensions] then
    return known[dimensions]
  end
  local listed = errors.check(core.image_supported(gpu, format.scalar, format.channels, dimensions))
  local padded = formats.by_name[format.name:gsub("^%a+", "rgba")]
  if listed and keeps_writes(gpu, format) then
    known[dimensions] = format.channels
  elseif format ~= padded and stored_channels(gpu, padded, dimensions) then
    errors.check(core.pad_format(gpu, format.scalar, format.channels, dimensions))
    known[dimensions] = 4
  end
  return known[dimensions]
end

---The image formats that work on this device.
---@param gpu cs.Device
---@return cs.FormatName[]
function image.list_formats(gpu)
  objects.fields(gpu, "Device")
  local list = {}
  for _, name in ipairs(formats.names) do
    list[#list + 1] = stored_channels(gpu, formats.by_name[name], 2) and name or nil
  end
  return list
end

---Raises unless the device can have such an image.
---@param gpu cs.Device
---@param format cs.Format
---@param extent integer[]
---@param prefix string to go before the message
function image.check(gpu, format, extent, prefix)
  local limit_name = #extent == 3 and "image_size_3d" or "image_size"
  local limits, channels = gpu.limits, stored_channels(gpu, format, #extent)
  if not channels then
    local others = table.concat(image.list_formats(gpu), ", ")
    errors.raise(
      "unsupported",
      "%sthis device has no %dD %s images; it has: %s",
      prefix,
      #extent,
      format.name,
      others
    )
  end
  for axis = 1, #extent do
    local side, limit = extent[axis], limits[limit_name]
    if side > limit then
      errors.raise("argument", "%sa side of %d pixels is over limits.%s, %d", prefix, side, limit_name, limit)
    end
  end
  local size = extents.count(extent) * format.cells.stride / format.channels * channels
  -- OpenGL states no limit on an image's bytes, and its CPU driver crashes past 2 GiB.
  local most = math.max(limits.buffer_size, channels == format.channels and 2 ^ 31 - 1 or 0)
  if size > most then
    errors.raise("memory", "%san image of %.0f bytes is over this device's limit of %.0f", prefix, size, most)
  end
end

---@param gpu cs.Device
---@param format_name cs.FormatName
---@param size integer[] `{ width, height[, depth] }`
---@param options? { data?: cs.HostData, access?: cs.Access }
---@return cs.Image
function image.new(gpu, format_name, size, options)
  objects.fields(gpu, "Device")
  local format = expect.choice(format_name, formats.by_name, "image format")
  local extent, checked = extents.parse(size, "an image's size"), expect.options(options, NEW_KEYS)
  local access, memory = transfer.access(checked.access), nil
  image.check(gpu, format, extent, "")
  if checked.data ~= nil then
    memory = host_data.take(format.cells, checked.data, function(count)
      if count ~= extents.count(extent) then
        local message = "the data has %d pixels, and an image of %s has %.0f"
        errors.raise("argument", message, count, extents.text(extent), extents.count(extent))
      end
    end, extent)
  end
  return image.allocate(gpu, format, extent, memory, access)
end

---Loads a PNG file as `rgba8`, or as `rgba16` if it has 16-bit samples.
---@param gpu cs.Device
---@param path string
---@param options? { format?: cs.FormatName, access?: cs.Access }
---@return cs.Image
function image.load(gpu, path, options)
  objects.fields(gpu, "Device")
  expect.text(path, "the path")
  local checked, image_file = expect.options(options, LOAD_KEYS), require "computeshader.memory.image_file"
  local access = transfer.access(checked.access)
  local format, extent, pixels = image_file.load(path, checked.format, function(format, extent)
    image.check(gpu, format, extent, path .. ": ")
  end)
  return image.allocate(gpu, format, extent, pixels, access)
end

---The channels of one pixel.
---@param x any from 0, or a vector of all the coordinates
---@param y? any from 0, at the top
---@param z? any
---@param options? cs.CommandOptions
---@return number ...
function Image:get(x, y, z, options)
  local fields = objects.fields(self, "Image")
  if type(x) == "table" then
    options, x, y, z = y, expect.triple(x, "the pixel", 0, 0)
  elseif type(z) == "table" and options == nil then
    z, options = nil, z
  end
  x, y, z = expect.whole(x, "x"), expect.whole(y, "y"), z == nil and 0 or expect.whole(z, "z")
  local pixel, profile = transfer.get(fields, box(self, fields, x, y, z, 1, 1, 1), options)
  local results = type(pixel) == "table" and pixel or { pixel }
  results[#results + 1] = profile
  return unpack(results)
end

---Sets every pixel, or those of a region.
---@param color number|number[] one number for every channel, or `{ r, g, b, a }`; alpha is 1 if left out
---@param options? cs.RangeOptions
---@return cs.ProfileEvent? profile
function Image:clear(color, options)
  local fields = objects.fields(self, "Image")
  local checked, channels = expect.options(options, shape.keys), formats.by_name[fields.format].channels
  local region, pixel = shape.region(self, fields, checked), { color, color, color, color }
  if type(color) ~= "number" then
    color = expect.components(expect.type(color, "table", "the colour, if not one number,"))
    local given = expect.list(color, "the colour, if not one number,")
    if given > 4 or given < math.min(channels, 3) then
      errors.raise(
        "argument",
        "a colour for %s is one number or { r, g, b, a }, not a list of %d",
        fields.format,
        given
      )
    end
    pixel = { color[1], color[2], color[3], given == 4 and color[4] or given < 4 and 1 }
  end
  local value = channels == 1 and pixel[1] or { unpack(pixel, 1, channels) }
  local pattern = layouts.pack(fields.cells.layout, value, "the colour")
  return queue.perform(queue.choose(fields.device, checked), checked, transfer.fill, region, pattern)
end

return image
