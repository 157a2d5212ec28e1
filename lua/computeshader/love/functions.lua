-- The functions of computeshader.love that need the C modules.
local cs = require "computeshader"

local errors = require "computeshader.base.errors"
local hosted = require "computeshader.love.hosted"
local instance = require "computeshader.devices.instance"
local meshes = require "computeshader.love.meshes"
local modes = require "computeshader.love.modes"
local objects = require "computeshader.base.objects"
local textures = require "computeshader.love.textures"

---@class computeshader.love
local compute = {}

local THEIR_FORMATS = { r8ui = "r8", rgba8ui = "rgba8" }

-- Now, before the game can keep a reference to the originals, and again in case LÖVE's modules load later.
local function watch()
  meshes.watch()
  modes.watch()
end

watch()

---A device that can write LÖVE's objects. Where there are none, as in a thread, it is `cs.open`.
---@param which? cs.Which by default COMPUTESHADER_DEVICE decides, else the device that LÖVE draws with
---@return cs.Device
function compute.open(which)
  if not love.graphics then
    return cs.open(which)
  elseif not love.graphics.isActive() then
    errors.raise("device", "LÖVE has no window; call love.window.setMode first, or use cs.open")
  elseif hosted.other_renderer() then
    return cs.open(which)
  end
  local choice = { context = "current" }
  for key, value in pairs((instance.choose(which))) do
    choice[key] = value
  end
  local gpu = cs.open(choice)
  watch()
  modes.carry(gpu)
  return gpu
end

---An Image over a Canvas or an Image of LÖVE's, or a Buffer over a Mesh's vertices.
---@param gpu cs.Device from `open`
---@param object any
---@param vertex_type? cs.TypeSpec for a Mesh; by default a struct with a field for each attribute
---@return cs.Image|cs.Buffer
function compute.wrap(gpu, object, vertex_type)
  objects.fields(gpu, "Device", "the first argument")
  local is_mesh = hosted.is_a(object, "Mesh")
  if not is_mesh and not hosted.is_a(object, "Texture") then
    errors.raise(
      "argument",
      "wrap takes a Canvas, an Image or a Mesh of LÖVE's, not %s",
      hosted.describe(object)
    )
  elseif not is_mesh and vertex_type ~= nil then
    errors.raise("argument", "only a Mesh takes a type; a %s has its own format", object:type())
  elseif hosted.other_renderer() then
    local advice = 'set t.graphics.renderers = { "opengl" } in love.conf, or copy with to_image'
    errors.raise(
      "unsupported",
      "LÖVE draws with %s, and wrap needs OpenGL; %s",
      hosted.other_renderer(),
      advice
    )
  end
  local result = is_mesh and meshes.wrap(gpu, object, vertex_type) or textures.wrap(gpu, object)
  watch()
  modes.carry(gpu)
  return result
end

---A copy as an ImageData, which a thread can send.
---@param picture cs.Image
---@return any image_data
function compute.to_image_data(picture)
  local fields = objects.fields(picture, "Image", "the image")
  local format = THEIR_FORMATS[fields.format] or fields.format
  if fields.dimensions == 3 or format:find("i$") then
    errors.raise(
      "unsupported",
      "LÖVE has no ImageData like %s; write it to a 2D rgba8 or float image",
      tostring(picture)
    )
  end
  local data = require("love.image").newImageData(fields.width, fields.height, format)
  picture:read_into(data, data:getSize())
  return data
end

---A copy as an Image of LÖVE's.
---@param picture cs.Image
---@param settings? table for love.graphics.newImage
---@return any image
function compute.to_image(picture, settings)
  if not love.graphics then
    errors.raise("unsupported", "there is no love.graphics here; use to_image_data")
  end
  local data = compute.to_image_data(picture)
  local result = love.graphics.newImage(data, settings)
  data:release()
  return result
end

---A copy of an ImageData on the device.
---@param gpu cs.Device
---@param data any
---@return cs.Image
function compute.from_image(gpu, data)
  objects.fields(gpu, "Device", "the first argument")
  if not hosted.is_a(data, "ImageData") then
    errors.raise(
      "argument",
      "from_image takes an ImageData, not %s; wrap takes a Canvas or an Image",
      hosted.describe(data)
    )
  end
  hosted.guard(data, data.getWidth)()
  return gpu:image(hosted.format_of(data), { data:getDimensions() }, { data = data })
end

return compute
