-- The door to what only OpenCL has. The modules of opencl/ load on first use.
local errors = require "computeshader.base.errors"
local objects = require "computeshader.base.objects"

local opencl = {}

---The fields of a live OpenCL device. Anything else raises.
---@param gpu any
---@param what string
---@return cs.Device fields
function opencl.fields(gpu, what)
  local fields = objects.fields(gpu, "Device")
  if not fields.features.opencl then
    errors.raise("unsupported", '%s needs OpenCL; open a device with cs.open("cl")', what)
  end
  return fields
end

return opencl
