-- The methods that this layer adds to devices, images and grids. Their modules load on first use.
local core = require "computeshader.core"

---@class cs.Device
local Device = core.methods.Device
---@class cs.Buffer
local Buffer = core.methods.Buffer
---@class cs.Image
local Image = core.methods.Image

---An Image over a GL texture that stays the caller's.
---@param name integer
---@return cs.Image
function Device:wrap_texture(name)
  return require("computeshader.graphics.sharing").wrap_texture(self, name)
end

---An Image over a GL renderbuffer that stays the caller's.
---@param name integer
---@return cs.Image
function Device:wrap_renderbuffer(name)
  return require("computeshader.graphics.sharing").wrap_renderbuffer(self, name)
end

---A Buffer over a GL buffer that stays the caller's.
---@param name integer
---@param spec cs.TypeSpec
---@return cs.Buffer
function Device:wrap_buffer(name, spec)
  return require("computeshader.graphics.sharing").wrap_buffer(self, name, spec)
end

---Shows an image or a grid in a window until Escape or the close button.
---@param options? cs.PictureOptions
function Image:show(options)
  require("computeshader.graphics.windows").view(self, options)
end

Buffer.show = Image.show

---From now on that fresh `GL_TEXTURE_2D` name shows the image's contents. The texture stays the caller's.
---@param texture_name integer
function Image:bind_to(texture_name)
  require("computeshader.graphics.sharing").bind_to(self, texture_name)
end
