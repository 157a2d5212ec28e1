local instance = require "computeshader.devices.instance"

local TITLES = { cl = "OpenCL", gl = "OpenGL" }
local ADVICE = {
  cl = "install ocl-icd-libopencl1 and a driver: nvidia-opencl-icd, mesa-opencl-icd (AMD), "
    .. "intel-opencl-icd, or pocl-opencl-icd for the CPU",
  gl = "install libepoxy0, libegl1, libopengl0 and a driver: NVIDIA's, or libegl-mesa0 with libgl1-mesa-dri",
}

---@return string report
return function()
  local jit = rawget(_G, "jit")
  local lines =
    { ("computeshader %s on %s"):format(require("computeshader")._VERSION, jit and jit.version or _VERSION) }
  local has_gpu = false
  for _, backend in ipairs(instance.BACKENDS) do
    local devices, reason = instance.probe(backend)
    lines[#lines + 1] = ("%s (%s):"):format(TITLES[backend], backend)
    for _, info in ipairs(devices) do
      lines[#lines + 1] = ("  %s: %s, %s"):format(info.type, info.name, info.version)
      has_gpu = has_gpu or info.type == "gpu"
    end
    if #devices == 0 then
      lines[#lines + 1] = "  no device: " .. reason
      lines[#lines + 1] = "  on Debian or Ubuntu, " .. ADVICE[backend]
    end
  end
  if not has_gpu then
    lines[#lines + 1] = "No GPU was found. If there is one, install its maker's driver."
  end
  local preset = os.getenv("COMPUTESHADER_DEVICE")
  lines[#lines + 1] = preset and "COMPUTESHADER_DEVICE is " .. preset
  return table.concat(lines, "\n")
end
