-- One description for each backend. Whatever differs between them above the C modules is stated here.
local backends = {}

---@class cs.Backend
---@field name "cl"|"gl"
---@field title string
---@field rank integer between devices of one type, the lowest is preferred
---@field advice table<cs.System, string> what to do where it finds no device
---@field load fun(): boolean, any the results of `pcall(require, its C module)`
---@field dialect fun(): cs.Dialect, any
---@field has_subgroups fun(extensions: table<string, true>): any of 32 items, which Lua kernels can use
---@field target fun(gpu: cs.Device): table the fields of cs.Target that depend on the backend
---@field is_discrete fun(info: cs.DeviceInfo): any of a GPU, as the core lists it
---@field open_unlisted? fun(instance: cs.Instance): cs.Device?, cs.ErrorKind?, string? tried where it lists no device

---@type cs.Backend
local opencl = {
  name = "cl",
  title = "OpenCL",
  rank = 1,
  advice = {
    linux = "on Debian or Ubuntu, install ocl-icd-libopencl1 and a driver: nvidia-opencl-icd, intel-opencl-icd, "
      .. 'or pocl-opencl-icd for the CPU. For an AMD GPU, use cs.open("gl"), or install ROCm, or set '
      .. "RUSTICL_ENABLE=radeonsi with the mesa-opencl-icd of Mesa 23.1 or later",
    windows = "OpenCL.dll comes with the graphics driver; install the one from NVIDIA, AMD or Intel, "
      .. "or Intel's OpenCL runtime for the CPU",
    macos = "OpenCL is a part of macOS, but a virtual machine may lack it",
  },
  load = function()
    return pcall(require, "computeshader.cl")
  end,
  dialect = function()
    return require "computeshader.programs.dialects.cl"
  end,
  is_discrete = function(info)
    return info.discrete
  end,
  has_subgroups = function(extensions)
    return extensions.cl_nv_device_attribute_query -- through inline PTX
  end,
  target = function(gpu)
    return {
      ptx = gpu.features.subgroups,
      is_cpu = gpu.type == "cpu",
      is_pocl = gpu.version:lower():find("pocl", 1, true) ~= nil,
      may_lose_alpha = not gpu.features.subgroups, -- NVIDIA has every format
      writes_3d_images = gpu.extensions.cl_khr_3d_image_writes,
    }
  end,
}

-- OpenGL does not say whether a GPU has memory of its own, so these are the names of cards that do.
local CARDS =
  [[NVIDIA GeForce Quadro ^NV%x ^TU1 ^GA1 ^AD1 Radeon.*RX.%d%d%d RX.Vega.[56S] Radeon.*P[Rr][Oo] Radeon.VII
  FirePro Instinct Arc%S*.[AB]%d Arc%S*.Pro %(DG%d %(BMG]]

---@type cs.Backend
local opengl = {
  name = "gl",
  title = "OpenGL",
  rank = 2,
  advice = {
    linux = "on Debian or Ubuntu, install libepoxy0, libegl1, libopengl0 and a driver: NVIDIA's, "
      .. "or libegl-mesa0 with libgl1-mesa-dri",
    windows = "install the graphics driver from NVIDIA, AMD or Intel; Microsoft's basic one has only OpenGL 1.1, "
      .. "and so may Remote Desktop or a virtual machine",
    macos = "macOS has no compute shaders in OpenGL, so use OpenCL",
  },
  load = function()
    return pcall(require, "computeshader.gl")
  end,
  dialect = function()
    return require "computeshader.programs.dialects.glsl"
  end,
  is_discrete = function(info)
    for pattern in CARDS:gmatch("%S+") do
      if info.name:find(pattern) then
        return not info.name:find("Tegra")
      end
    end
  end,
  has_subgroups = function(extensions)
    return extensions.GL_KHR_shader_subgroup and extensions.GL_NV_shader_thread_group
  end,
  target = function(gpu)
    return {
      ptx = false,
      is_cpu = false,
      writes_3d_images = true,
      float_atomics = gpu.extensions.GL_NV_shader_atomic_float,
      reports_to_host = true,
      is_nvidia_glsl = gpu.extensions.GL_NV_gpu_program5,
      most_local_elements = gpu.extensions.GL_NV_gpu_program5 and 4000, -- it cannot link 4,096
      narrow_storage = gpu.extensions.GL_NV_gpu_shader5,
    }
  end,
  open_unlisted = function(instance)
    return require("computeshader.devices.glfw").open_hidden(instance)
  end,
}

backends.list = { opencl, opengl }
backends.by_name = { cl = opencl, gl = opengl }
---The backend that owns windows and graphics contexts.
backends.graphics = opengl

return backends
