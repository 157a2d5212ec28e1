-- Images and Buffers over the objects of the caller's OpenGL context.
local buffer = require "computeshader.memory.buffer"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local formats = require "computeshader.data.formats"
local image = require "computeshader.memory.image"
local objects = require "computeshader.base.objects"

local sharing = {}

---@param name any
---@param kind string
---@return integer
local function check_name(name, kind)
  return expect.whole(name, ("the %s's name"):format(kind), 1, 2 ^ 32 - 1)
end

---@param gpu cs.Device
---@param kind string
---@param name any
---@return table facts
local function describe(gpu, kind, name)
  objects.fields(gpu, "Device")
  return (errors.check(core.describe_shared(gpu, kind, check_name(name, kind))))
end

---@param gpu cs.Device
---@param kind "texture"|"renderbuffer"
---@param name any
---@return cs.Image
local function wrap_image(gpu, kind, name)
  local facts = describe(gpu, kind, name)
  local sides, prefix = facts.extent, ("%s %d: "):format(kind, name)
  local extent = { sides[1], sides[2], facts.dimensions == 3 and sides[3] or nil }
  for _, format in pairs(formats.by_name) do
    if format.scalar == facts.scalar and format.channels == facts.channels then
      image.check(gpu, format, extent, prefix)
      local size = sides[1] * sides[2] * sides[3] * format.cells.stride
      return image.adopt(
        objects.allocate(gpu, size, core.wrap, gpu, kind, name),
        gpu,
        format,
        extent,
        "readwrite"
      )
    end
  end
  local known = table.concat(image.list_formats(gpu), ", ")
  return errors.raise("unsupported", "%sits format is none of this device's: %s", prefix, known) --[[@as cs.Image]]
end

---@param gpu cs.Device
---@param name any
---@return cs.Image
function sharing.wrap_texture(gpu, name)
  return wrap_image(gpu, "texture", name)
end

---@param gpu cs.Device
---@param name any
---@return cs.Image
function sharing.wrap_renderbuffer(gpu, name)
  return wrap_image(gpu, "renderbuffer", name)
end

---@param gpu cs.Device
---@param name any
---@param spec cs.TypeSpec
---@return cs.Buffer
function sharing.wrap_buffer(gpu, name, spec)
  local like = buffer.describe(gpu, spec)
  local size, stride = describe(gpu, "buffer", name).extent[1], like.cells.stride
  if size % stride ~= 0 then
    local format =
      "buffer %d holds %d bytes, which are not whole %ss of %d bytes; give the type that it holds"
    errors.raise("argument", format, name, size, like.cells.layout.type.name, stride)
  end
  local object = objects.allocate(gpu, size, core.wrap, gpu, "buffer", name)
  return buffer.adopt(object, like, math.floor(size / stride), "readwrite")
end

---@param picture cs.Image
---@param name any
function sharing.bind_to(picture, name)
  local gpu = objects.fields(picture, "Image").device
  check_name(name, "texture")
  gpu:finish() -- its contents move, so no queue may still be writing them
  errors.check(core.bind_to_texture(gpu.main_queue, picture, name))
end

return sharing
