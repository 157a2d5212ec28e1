-- PNG in and out.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local files = require "computeshader.base.files"
local formats = require "computeshader.data.formats"
local modules = require "computeshader.base.modules"
local picture = require "computeshader.memory.picture"

local image_file = {}

-- The bits of a sample that the small integers hold.
local SAMPLE_BITS = { int8 = 7, uint8 = 8, int16 = 15 }

local HEADER_BYTES = 64
local END_MARK = "IEND\174B`\130"
-- The highest ratio that deflate can reach. A smaller file cannot hold the pixels that it claims.
local BEST_COMPRESSION = 1032

---@return table
local function png()
  local module, reason = modules.optional(pcall(require, "computeshader.png"))
  return module or errors.raise("unsupported", "PNG files need libspng (%s)", reason) --[[@as table]]
end

---@param path string
---@param most? integer
---@return string
local function read(path, most)
  local contents, reason = files.read(path, most)
  return contents or errors.raise("io", "cannot read %s: %s", path, reason) --[[@as string]]
end

---@param path string
---@param result any
---@param ... any
---@return any ...
local function decoded(path, result, ...)
  if result == nil then
    errors.raise((...), "%s is not a whole PNG file: %s", path, (select(2, ...)))
  end
  return result, ...
end

---@param path string
---@param format_name any
---@param check fun(format: cs.Format, extent: integer[]) raises if the image is too large; called before decoding
---@return cs.Format format
---@return integer[] extent
---@return any pixels
function image_file.load(path, format_name, check)
  local width, height, file_bits, is_grey = decoded(path, png().header(read(path, HEADER_BYTES)))
  local bits = math.max(file_bits, 8)
  local format =
    expect.choice(format_name == nil and "rgba" .. bits or format_name, formats.by_name, "image format")
  if bits > (SAMPLE_BITS[format.scalar] or 16) then
    errors.raise("argument", "%s has %d-bit samples, which %s cannot hold", path, bits, format.name)
  end
  check(format, { width, height })

  local contents = read(path)
  if
    #contents * BEST_COMPRESSION * 8 < width * height * file_bits or not contents:find(END_MARK, 1, true)
  then
    decoded(path, nil, "io", "it is cut short")
  end
  local channels = is_grey and file_bits == bits and format.channels == 1 and 1 or 4
  local size = width * height * channels * bits / 8
  local pixels = { decoded(path, png().decode(contents, bits, size, channels == 1)), size } -- as the core takes memory
  local scalar = (format.class == "float" and "unorm" or "uint") .. bits
  if scalar ~= format.scalar or format.channels ~= channels then
    pixels = core.convert_pixels(pixels, scalar, channels, format.scalar, format.channels)
  end
  return format, { width, height }, pixels
end

---@param object any an image or a grid
---@param path string
---@param options any
---@return cs.ProfileEvent? profile
function image_file.save(object, path, options)
  options = expect.options(options, picture.KEYS)
  local shown = picture.of(object, options)
  expect.text(path, "the path")
  if object.depth > 1 and not shown.layer then
    errors.raise("unsupported", "a PNG file holds no 3D image; choose one layer, as in { layer = 0 }")
  elseif not shown.range and shown.scalar:find("int") and shown.scalar ~= "uint8" then
    local format = 'signed, 16-bit and 32-bit integers need a `range` to be saved as PNG, such as "auto"'
    errors.raise("unsupported", format)
  end
  local bits = (shown.scalar:find("8") or shown.scalar == "bool") and 8 or 16
  local channels = shown.channels == 2 and 3 or shown.channels
  local pixels, address, profile = picture.read(shown, bits, channels, options)
  local contents = errors.check(png().encode(address, shown.width, shown.height, channels, bits, pixels))
  local ok, reason = files.write(path, contents)
  if not ok then
    errors.raise("io", "cannot write %s: %s", path, reason)
  end
  return profile
end

return image_file
