-- The methods that only OpenCL has. Their modules load on first use.
local core = require "computeshader.core"

---@class cs.Device
local Device = core.methods.Device
---@class cs.Kernel
local Kernel = core.methods.Kernel

---An OpenCL query of the device, by its name in lower case: "max_compute_units".
---@param name string
---@return any
function Device:info(name)
  return require("computeshader.opencl.info").device(self, name)
end

---An OpenCL query of the device's platform.
---@param name string
---@return any
function Device:platform_info(name)
  return require("computeshader.opencl.info").platform(self, name)
end

---Splits an OpenCL device into sub-devices.
---@param how { equally?: integer, counts?: integer[], affinity?: string }
---@return cs.Device[]
function Device:partition(how)
  return require("computeshader.opencl.partition")(self, how)
end

---Compiles OpenCL C without linking it.
---@param source string
---@param options? cs.CompileOptions
---@return cs.Program object
function Device:compile(source, options)
  return require("computeshader.opencl.programs").compile(self, source, options)
end

---Links what `compile` gave into a Program.
---@param compiled cs.Program[]
---@param options? { options?: string, name?: string }
---@return cs.Program
function Device:link(compiled, options)
  return require("computeshader.opencl.programs").link(self, compiled, options)
end

---An OpenCL pipe with room for that many values.
---@param spec cs.TypeSpec
---@param packets integer
---@return cs.Pipe
function Device:pipe(spec, packets)
  return require("computeshader.opencl.pipe")(self, spec, packets)
end

---An OpenCL query of the kernel, by its name in lower case: "work_group_size".
---@param name string
---@return any
function Kernel:info(name)
  return require("computeshader.opencl.info").kernel(self, name)
end
