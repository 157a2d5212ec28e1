-- computeshader: one interface to a GPU, over OpenCL and OpenGL. Drivers load on first use.
local host = rawget(_G, "love")
if type(host) == "table" and host.filesystem then
  require "computeshader.base.love_modules" -- first, since it is how a game's C modules are found
end

local expect = require "computeshader.base.expect"
local instance = require "computeshader.devices.instance"
local objects = require "computeshader.base.objects"
local types = require "computeshader.data.types"
require "computeshader.graphics.methods"
require "computeshader.opencl.methods"

---@class computeshader
local cs = {}

cs._VERSION = "0.1.0"

cs.instance = instance.new
cs.devices = instance.all_devices
cs.open = instance.open
cs.struct = types.struct
cs.type = objects.type_name

---What each backend found, why it found nothing, and what to install.
---@return string
function cs.doctor()
  return require("computeshader.devices.doctor")(cs._VERSION)
end

---A window that shows any device's images.
---@param options? cs.WindowOptions
---@return cs.Window
function cs.window(options)
  return require("computeshader.graphics.windows").new(options)
end

---The type of a buffer of `element`, or with `count` that of a fixed array.
---@param element cs.TypeSpec
---@param count? integer
---@return cs.Type
function cs.array(element, count)
  local length = count ~= nil and expect.whole(count, "the count", 1, types.MAX_COUNT) or nil
  return types.array(types.parse_sized(element), length)
end

---The type of a grid of `element`: `cs.grid("float")` is "float[,]".
---@param element cs.TypeSpec
---@param axes? 2|3 2 by default
---@return cs.Type
function cs.grid(element, axes)
  return types.grid(types.parse_sized(element), axes == nil and 2 or expect.whole(axes, "the axes", 2, 3))
end

---The argument for an OpenCL `__local` pointer.
---@param bytes integer
---@return cs.LocalMemory
function cs.local_memory(bytes)
  return require("computeshader.run.parameters").local_memory(bytes)
end

---A helper for kernels, from its text: the stock REPL keeps no function's source.
---@param text string
---@return function
function cs.func(text)
  return require("computeshader.programs.lua_kernel").func(text)
end

return cs
