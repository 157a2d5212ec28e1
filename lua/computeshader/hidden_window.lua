-- An OpenGL device in a hidden GLFW window, for systems on which EGL gives no context.
local core = require "computeshader.core"
local errors = require "computeshader.errors"
local instance = require "computeshader.instance"

local hidden_window = {}

---@param gl cs.Instance
---@return cs.Device
function hidden_window.open(gl)
  local glfw, reason = instance.load_module("window")
  if not glfw then
    errors.raise("device", "%s", reason)
  end
  local window = errors.check(glfw.open_hidden())
  local gpu = require("computeshader.device").open(gl, 0, "adopted")
  table.insert(core.inspect(gpu).owned, {
    release = function()
      glfw.close(window)
    end,
  })
  return gpu
end

---@param gl cs.Instance
---@param egl_reason string
---@return cs.DeviceInfo[]? devices
---@return string? reason
function hidden_window.devices(gl, egl_reason)
  local ok, gpu = pcall(hidden_window.open, gl)
  if not ok then
    return nil, egl_reason .. ", and " .. tostring(gpu):gsub("^.-%a+ error: ", "")
  end
  local info =
    { backend = "gl", name = gpu.name, vendor = gpu.vendor, type = gpu.type, version = gpu.version }
  info.index = -1
  gpu:release()
  return { info }
end

return hidden_window
