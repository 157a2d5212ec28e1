-- Images over LÖVE's Canvases and Images.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local hosted = require "computeshader.love.hosted"
local objects = require "computeshader.base.objects"

local textures = {}

---Every texture that has been wrapped. `put_back` holds its pixels while LÖVE has no context.
---@type table<any, { size: integer, wrappers: table<cs.Image, true>, put_back?: fun(name: integer) }>
local wrapped = hosted.weak_table()

---LÖVE hides OpenGL names, but setting a filter binds the texture, so that we can ask.
---@param texture any
---@return integer
local function name_of(texture)
  love.graphics.flushBatch()
  texture:setFilter(texture:getFilter())
  return (errors.check(core.bound_name(hosted.opengl(), texture:getTextureType())))
end

---@param gpu cs.Device
---@param texture any
---@return cs.Image
function textures.wrap(gpu, texture)
  local check, flush = hosted.guard(texture, texture.getWidth), love.graphics.flushBatch
  check()
  if texture.getMSAA and texture:getMSAA() > 1 then
    errors.raise("argument", "kernels cannot write a Canvas with MSAA; make it with msaa = 0")
  elseif texture:getTextureType() == "cube" then
    errors.raise("argument", 'a texture of type "cube" cannot be wrapped; use "2d", "array" or "volume"')
  elseif not texture:isReadable() then
    errors.raise("argument", "kernels cannot use a Canvas that is not readable; make it with readable = true")
  end
  hosted.format_of(texture)
  local picture = gpu:wrap_texture(name_of(texture))
  wrapped[texture] = wrapped[texture] or { size = picture.size, wrappers = hosted.weak_table() }
  wrapped[texture].wrappers[objects.track(picture)] = true
  return objects.adopt(picture, {
    before_use = function()
      check()
      flush()
    end,
  })
end

---@param picture cs.Image
---@return fun()? put_back nil if its device works on copies, or if it may not last until then
local function keep_on_device(picture)
  local fields = objects.fields(picture, "Image")
  if objects.is_dropped(picture) or not fields.device.features.zero_copy then
    return nil
  end
  local size = { fields.width, fields.height, fields.dimensions == 3 and fields.depth or nil }
  local copy = fields.device:image(fields.format, size)
  copy:copy(picture)
  return function()
    pcall(picture.copy, picture, copy) -- a device that is lost raises at its next use
    copy:release()
  end
end

---@param texture any
---@param size integer
---@return fun(name: integer) put_back
local function keep_on_host(texture, size)
  local pixels = require("love.data").newByteData(size)
  errors.check(core.download(hosted.opengl(), "texture", name_of(texture), pixels:getPointer(), size))
  return function(name)
    errors.check(core.upload(hosted.opengl(), "texture", name, pixels:getPointer(), size))
    pixels:release()
  end
end

---The device is quicker, and on NVIDIA a trip through the host leaves the driver with 12 MiB of staging memory.
local function keep(texture, entry)
  for picture in pairs(entry.wrappers) do
    local ok, put_back = pcall(keep_on_device, picture) -- it may be released, or there may be no room
    if ok and put_back then
      return put_back
    end
  end
  return keep_on_host(texture, entry.size)
end

---Before LÖVE replaces its context, which clears a Canvas and reloads an Image.
function textures.save()
  for texture, entry in pairs(wrapped) do
    entry.put_back = hosted.is_usable(texture, texture.getWidth) and keep(texture, entry) or nil
  end
end

---In the new context.
function textures.restore()
  for texture, entry in pairs(wrapped) do
    local put_back = entry.put_back
    entry.put_back = nil
    if put_back and hosted.is_usable(texture, texture.getWidth) then
      local name = name_of(texture)
      hosted.rewrap(entry.wrappers, name)
      put_back(name)
    end
  end
end

return textures
