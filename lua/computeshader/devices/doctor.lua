-- The report of cs.doctor().
local backends = require "computeshader.devices.backends"
local core = require "computeshader.core"
local instance = require "computeshader.devices.instance"

---@alias cs.System "linux"|"windows"|"macos"

---@type cs.System
local system = core.system

---@param version string
---@return string report
return function(version)
  local jit = rawget(_G, "jit")
  local lines = { ("computeshader %s on %s"):format(version, jit and jit.version or _VERSION) }
  local has_gpu = false
  for _, backend in ipairs(backends.list) do
    local devices, reason = instance.probe(backend)
    lines[#lines + 1] = ("%s (%s):"):format(backend.title, backend.name)
    for _, info in ipairs(devices) do
      lines[#lines + 1] = ("  %s: %s, %s"):format(info.type, info.name, info.version)
      has_gpu = has_gpu or info.type == "gpu"
    end
    if reason then
      lines[#lines + 1] = (#devices == 0 and "  no device: " or "  refused: ") .. reason
      lines[#lines + 1] = "  " .. backend.advice[system]
    end
  end
  if not has_gpu then
    lines[#lines + 1] = "No GPU was found. If there is one, install its maker's driver."
  end
  local preset = os.getenv("COMPUTESHADER_DEVICE")
  lines[#lines + 1] = preset and "COMPUTESHADER_DEVICE is " .. preset
  return table.concat(lines, "\n")
end
