-- Compute inside LÖVE: kernels write Canvases, Images and Meshes in place. This file loads even where the C modules
-- do not, so that a game can ask `available` and go on without them.
local errors = require "computeshader.base.errors"

if not rawget(_G, "love") then
  errors.raise("unsupported", 'computeshader.love runs inside LÖVE; elsewhere use require "computeshader"')
end

local is_loaded, loaded = pcall(require, "computeshader.love.functions")

---@class computeshader.love
local compute = is_loaded and loaded or {}

local function refuse()
  local why =
    tostring(loaded):gsub("\n\tno field [^\n]*", ""):gsub("\n\tno file '[^\n]*'%f[\n%z]", ""):gsub("%s+", " ")
  errors.raise("unsupported", "computeshader cannot load on %s %s: %s", jit.os, jit.arch, why)
end

for _, name in ipairs({ "open", "wrap", "to_image", "to_image_data", "from_image" }) do
  compute[name] = compute[name] or refuse
end

---@param which? cs.Which
---@return string
local function try(which)
  local gpu = compute.open(which)
  local way = gpu.features.second_context and "in place, from a second context"
    or gpu.features.zero_copy and "in place"
    or "by copying"
  local text = ("%s (%s) works %s"):format(gpu.name, gpu.version, way)
  gpu:release()
  return text
end

---Whether `open` would work. It never raises.
---@param which? cs.Which
---@return boolean
---@return string reason why not, or the device and how it reaches LÖVE's objects
function compute.available(which)
  local ok, reason = pcall(try, which)
  return ok, (tostring(reason):gsub("^.-:%d+: ", ""))
end

return compute
