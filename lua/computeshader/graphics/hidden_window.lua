-- An OpenGL device in a hidden GLFW window, for systems on which EGL gives no context.
local core = require "computeshader.core"
local instance = require "computeshader.devices.instance"

local hidden_window = {}

---@param gl cs.Instance
---@return cs.Device? gpu fresh from the core; the window goes when it does
---@return cs.ErrorKind? kind
---@return string? reason
function hidden_window.open(gl)
  local glfw, reason = instance.load_module("window")
  local graphics, _, refusal = core.graphics(gl)
  if not (glfw and graphics) then
    return nil, "device", refusal or reason
  end
  local surface, kind, message = glfw.open(graphics, "computeshader", 1, 1, true)
  if not surface then
    return nil, kind, message
  end
  local gpu
  gpu, kind, message = core.open_in_context(gl, nil, gl, surface, true)
  glfw.close(surface)
  return gpu, kind, message
end

---@param gl cs.Instance
---@param egl_reason string
---@return cs.DeviceInfo[]? devices
---@return string? reason
function hidden_window.devices(gl, egl_reason)
  local gpu, _, reason = hidden_window.open(gl)
  if not gpu then
    return nil, reason == egl_reason and reason or egl_reason .. ", and " .. reason
  end
  local facts = core.describe_device(gpu)
  core.release(gpu)
  return {
    {
      backend = "gl",
      name = facts.name,
      vendor = facts.vendor,
      type = facts.type,
      version = facts.version,
      index = -1,
    },
  }
end

return hidden_window
