-- Images over LÖVE's Canvases and Images.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local hosted = require "computeshader.love.hosted"
local objects = require "computeshader.base.objects"

local textures = {}

---Every texture that has been wrapped. `pixels` holds them while LÖVE has no context.
---@type table<any, { size: integer, wrappers: table<cs.Image, true>, pixels?: any }>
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
  wrapped[texture].wrappers[picture] = true
  return objects.adopt(picture, {
    before_use = function()
      check()
      flush()
    end,
  })
end

---Before LÖVE replaces its context, which clears a Canvas and reloads an Image.
function textures.save()
  for texture, entry in pairs(wrapped) do
    if pcall(texture.getWidth, texture) then
      local pixels = require("love.data").newByteData(entry.size)
      errors.check(
        core.download(hosted.opengl(), "texture", name_of(texture), pixels:getPointer(), entry.size)
      )
      entry.pixels = pixels
    end
  end
end

---In the new context.
function textures.restore()
  for texture, entry in pairs(wrapped) do
    local pixels = entry.pixels
    entry.pixels = nil
    if pixels and pcall(texture.getWidth, texture) then
      local name = name_of(texture)
      hosted.rewrap(entry.wrappers, name)
      errors.check(core.upload(hosted.opengl(), "texture", name, pixels:getPointer(), entry.size))
      pixels:release()
    end
  end
end

return textures
