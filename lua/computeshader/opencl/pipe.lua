local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local info = require "computeshader.opencl.info"
local layouts = require "computeshader.data.layouts"
local objects = require "computeshader.base.objects"
local types = require "computeshader.data.types"

---Values on their way from one kernel to another, first in and first out. The host cannot see into it.
---@class cs.Pipe: cs.Object
---@field type cs.TypeSpec
---@field packets integer how many values it has room for
---@field device cs.Device
---@field layout cs.Layout
objects.class("Pipe", function(_, fields)
  return ("%s[%d]"):format(fields.layout.type.name, fields.packets)
end)

---@param gpu cs.Device
---@param spec cs.TypeSpec
---@param packets integer
---@return cs.Pipe
return function(gpu, spec, packets)
  if not objects.opencl_fields(gpu, "a pipe").features.pipes then
    errors.raise(
      "unsupported",
      "%s has no pipes; they need OpenCL 2, or OpenCL 3 with pipe_support",
      gpu.name
    )
  end
  local layout, most = layouts.of(types.parse_sized(spec), "cl"), info.device(gpu, "pipe_max_packet_size")
  packets = expect.whole(packets, "the number of packets", 1, types.MAX_COUNT)
  if layout.stride > most then
    local format = "a %s takes %d bytes, and this device's pipe_max_packet_size is %d"
    errors.raise("argument", format, layout.type.name, layout.stride, most)
  end
  local pipe = objects.allocate(gpu, layout.stride * packets, core.pipe, gpu, layout.stride, packets)
  return objects.adopt(
    pipe,
    { type = types.spec(layout.type), packets = packets, device = gpu, layout = layout }
  )
end
