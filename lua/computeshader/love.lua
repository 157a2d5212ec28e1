-- Compute inside LÖVE 11: kernels write Canvases, Images and Meshes in place.
local cs = require "computeshader"

local buffer = require "computeshader.memory.buffer"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local formats = require "computeshader.data.formats"
local instance = require "computeshader.devices.instance"
local objects = require "computeshader.base.objects"
local vertices = require "computeshader.love.vertices"

if not rawget(_G, "love") then
  errors.raise("unsupported", 'computeshader.love runs inside LÖVE; elsewhere use require "computeshader"')
end

---@class computeshader.love
local compute = {}

---The formats whose names differ between LÖVE and us, in each direction.
local OUR_FORMATS = { srgba8 = "rgba8", normal = "rgba8", hdr = "rgba16f" }
local THEIR_FORMATS = { r8ui = "r8", rgba8ui = "rgba8" }

---@param value any
---@param love_type string
---@return boolean
local function is_a(value, love_type)
  return type(value) == "userdata"
    and select(
        2,
        pcall(function()
          return value:typeOf(love_type)
        end)
      )
      == true
end

---@param value any
---@return string
local function describe(value)
  return is_a(value, "Object") and "LÖVE's " .. value:type() or errors.describe(value)
end

---A function that raises once the game has released `object`, and until then keeps it alive.
---@param object any
---@param method function one of its own that takes no argument
---@return fun()
local function guard(object, method)
  local kind = object:type()
  return function()
    if not pcall(method, object) then
      errors.raise(
        "lifetime",
        "LÖVE's %s was released; release it only after your last use of it here",
        kind
      )
    end
  end
end

---@param object any a Texture or an ImageData
---@return cs.FormatName
local function format_of(object)
  local name = object:getFormat()
  name = OUR_FORMATS[name] or name
  if not formats.by_name[name] then
    errors.raise(
      "unsupported",
      'kernels cannot use the format "%s"; use one such as "rgba8" or "rgba32f"',
      name
    )
  end
  return name
end

---A device that can write LÖVE's objects. Where there are none, as in a thread, it is `cs.open`.
---@param which? cs.Which by default COMPUTESHADER_DEVICE decides, else the device that LÖVE draws with
---@return cs.Device
function compute.open(which)
  if not love.graphics then
    return cs.open(which)
  elseif not love.graphics.isActive() then
    errors.raise("device", "LÖVE has no window; call love.window.setMode first, or use cs.open")
  end
  local choice = { context = "current" }
  for key, value in pairs((instance.choose(which))) do
    choice[key] = value
  end
  return cs.open(choice)
end

---@param gpu cs.Device
---@param texture any
---@return cs.Image
local function wrap_texture(gpu, texture)
  local check = guard(texture, texture.getWidth)
  check()
  if texture:typeOf("Canvas") and texture:getMSAA() > 1 then
    errors.raise("argument", "kernels cannot write a Canvas with MSAA; make it with msaa = 0")
  elseif texture:getTextureType() ~= "2d" then
    errors.raise(
      "argument",
      'only a 2d texture can be wrapped, not one of type "%s"',
      texture:getTextureType()
    )
  elseif not texture:isReadable() then
    errors.raise("argument", "kernels cannot use a Canvas that is not readable; make it with readable = true")
  end
  format_of(texture)
  local flush = love.graphics.flushBatch
  flush()
  texture:setFilter(texture:getFilter()) -- LÖVE hides OpenGL names, but this binds the texture so that we can ask
  local picture = gpu:wrap_texture((errors.check(core.bound_name(gpu, "texture"))))
  return objects.adopt(picture, {
    before_use = function()
      check()
      flush()
    end,
  })
end

---Finding a Mesh's OpenGL name makes LÖVE upload its own copy over what kernels wrote, so it is done only once.
---@type table<any, { gpu: cs.Device, name: integer }>
local mesh_names = setmetatable({}, { __mode = "k" })

---@param gpu cs.Device
---@param mesh any
---@return integer
local function name_of_mesh(gpu, mesh)
  local known = mesh_names[mesh]
  if not (known and core.bound_name(known.gpu, "buffer")) then -- which fails once that context is gone
    mesh:setVertexAttribute(1, 1, mesh:getVertexAttribute(1, 1))
    mesh:flush()
    known = { gpu = gpu, name = errors.check(core.bound_name(gpu, "buffer")) }
    mesh_names[mesh] = known
  end
  return known.name
end

---@param gpu cs.Device
---@param mesh any
---@param spec cs.TypeSpec
---@return cs.Buffer
local function wrap_mesh(gpu, mesh, spec)
  local upload_changes = guard(mesh, mesh.flush)
  upload_changes()
  vertices.check(mesh:getVertexFormat(), spec ~= nil and buffer.describe(gpu, spec).cells or nil)
  return objects.adopt(gpu:wrap_buffer(name_of_mesh(gpu, mesh), spec), { before_use = upload_changes })
end

---An Image over a Canvas or an Image of LÖVE's, or a Buffer over a Mesh's vertices.
---@param gpu cs.Device from `open`
---@param object any
---@param vertex_type? cs.TypeSpec for a Mesh
---@return cs.Image|cs.Buffer
function compute.wrap(gpu, object, vertex_type)
  objects.fields(gpu, "Device", "the first argument")
  if is_a(object, "Mesh") then
    return wrap_mesh(gpu, object, vertex_type --[[@as cs.TypeSpec]])
  elseif not is_a(object, "Texture") then
    errors.raise("argument", "wrap takes a Canvas, an Image or a Mesh of LÖVE's, not %s", describe(object))
  elseif vertex_type ~= nil then
    errors.raise("argument", "only a Mesh takes a type; a %s has its own format", object:type())
  end
  return wrap_texture(gpu, object)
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
  if not is_a(data, "ImageData") then
    errors.raise(
      "argument",
      "from_image takes an ImageData, not %s; wrap takes a Canvas or an Image",
      describe(data)
    )
  end
  guard(data, data.getWidth)()
  return gpu:image(format_of(data), { data:getDimensions() }, { data = data })
end

return compute
