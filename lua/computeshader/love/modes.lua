-- Carries devices and wrapped objects through love.window.setMode, which replaces the OpenGL context.
local core = require "computeshader.core"
local hosted = require "computeshader.love.hosted"
local meshes = require "computeshader.love.meshes"
local sdl = require "computeshader.love.sdl"
local textures = require "computeshader.love.textures"

local modes = {}

---@type table<cs.Device, true>
local devices = hosted.weak_table()
---Those that are between two contexts, which lasts from love.window.close until the next setMode.
---@type cs.Device[]?
local moving
---@type fun()?
local let_go

local function depart()
  love.graphics.flushBatch()
  textures.save()
  local ready, shares_objects = {}, false
  for gpu in pairs(devices) do
    if core.prepare_move(gpu) then -- or else it was released, or is lost already
      ready[#ready + 1], shares_objects = gpu, shares_objects or gpu.features.zero_copy
    end
  end
  meshes.save()
  moving, let_go = ready, shares_objects and sdl.hold_objects() or nil
end

---@param arrivals cs.Device[]
local function arrive(arrivals)
  if let_go then
    let_go()
  end
  moving, let_go = nil, nil
  for _, gpu in ipairs(arrivals) do
    core.move_to_current(gpu) -- one that fails raises at its next use
  end
  meshes.restore()
  textures.restore()
end

---@param original function
---@return function
local function carrying(original)
  return function(...)
    if not moving and love.graphics.isActive() and not love.graphics.getCanvas() then
      depart()
    end
    local ok, result = pcall(original, ...)
    if moving and love.window.isOpen() then
      arrive(moving)
    end
    if not ok then
      error(result, 2)
    end
    return result
  end
end

local is_watching = false

---Replaces the functions of love.window. Repeating it is harmless. From version 12 LÖVE keeps its context.
function modes.watch()
  if is_watching or not (love.window and love.graphics) or love.getVersion() >= 12 then
    return
  end
  is_watching = true
  for _, name in ipairs({ "setMode", "updateMode", "close" }) do
    rawset(love.window, name, carrying(love.window[name]))
  end
end

---@param gpu cs.Device one that was opened in LÖVE's context
function modes.carry(gpu)
  devices[gpu] = true
end

return modes
