-- GLFW's windows as OpenGL contexts for devices. A hidden one stands in where EGL gives no context.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local modules = require "computeshader.base.modules"
local objects = require "computeshader.base.objects"

local glfw = {}

---@return any module
---@return string? reason
function glfw.load()
  return modules.optional(pcall(require, "computeshader.window"))
end

---@param window any
---@param what? string
---@return userdata surface that of an open Window. Anything else raises.
function glfw.surface(window, what)
  objects.check_class(window, "Window", what)
  if not window.surface then
    errors.raise("lifetime", "the Window was closed; open another with cs.window")
  end
  return window.surface
end

---@param gl cs.Instance
---@return cs.Device? gpu fresh from the core; its window closes when it is released
---@return cs.ErrorKind? kind
---@return string? reason
function glfw.open_hidden(gl)
  local module, reason = glfw.load()
  local graphics, _, refusal = core.graphics(gl)
  if not (module and graphics) then
    return nil, "device", refusal or reason
  end
  local surface, kind, message = module.open(graphics, "computeshader", 1, 1, true)
  if not surface then
    return nil, kind, message
  end
  local gpu
  gpu, kind, message = core.open_in_context(gl, nil, gl, surface, true)
  module.close(surface)
  return gpu, kind, message
end

return glfw
