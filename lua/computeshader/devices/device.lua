local buffer = require "computeshader.memory.buffer"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local event = require "computeshader.commands.event"
local expect = require "computeshader.base.expect"
local formats = require "computeshader.data.formats"
local image = require "computeshader.memory.image"
local layouts = require "computeshader.data.layouts"
local objects = require "computeshader.base.objects"
local program = require "computeshader.programs.program"
local queue = require "computeshader.commands.queue"
local reports = require "computeshader.commands.reports"
local sampler = require "computeshader.memory.sampler"
local set_of = require "computeshader.base.word_set"
local types = require "computeshader.data.types"

local device = {}

---@class cs.Limits
---@field buffer_size integer bytes
---@field group_size integer work items in a group
---@field group_extent integer[] the same, along each axis
---@field group_count integer[] groups along each axis
---@field local_memory integer bytes
---@field image_size integer pixels a side
---@field image_size_3d integer
---@field slice_alignment integer bytes

---@class cs.Device: cs.Object
---@field backend "cl"|"gl"
---@field name string
---@field vendor string
---@field type "gpu"|"accelerator"|"cpu"
---@field version string
---@field driver string its release, where `version` does not say
---@field shading_language "cl"|"glsl"
---@field limits cs.Limits
---@field extensions table<string, true>
---@field features table<string, true>
---@field parent? cs.Device that it is a part of
---@field main_queue cs.Queue
---@field dialect cs.Dialect
---@field target cs.Target what the compiler must know of it
---@field queues table<cs.Queue, true> weak
---@field cache table for what the library works out once a device
local Device = objects.class("Device", function(_, fields)
  return fields.backend .. ": " .. fields.name
end)

---Sub-groups of 32 that Lua kernels can use: NVIDIA's, through PTX or through the Khronos extension.
---@param extensions table<string, true>
---@return any
local function has_subgroups(extensions)
  return extensions.cl_nv_device_attribute_query
    or extensions.GL_KHR_shader_subgroup and extensions.GL_NV_shader_thread_group
end

---@param gpu cs.Device
---@return cs.Target
local function target_of(gpu)
  local is_opencl = gpu.shading_language == "cl"
  return {
    language = gpu.shading_language,
    limits = gpu.limits,
    ptx = is_opencl and gpu.features.subgroups,
    subgroups = gpu.features.subgroups,
    float_atomics = gpu.extensions.GL_NV_shader_atomic_float,
    is_cpu = is_opencl and gpu.type == "cpu",
    is_mesa = gpu.version:find("Mesa") ~= nil,
    is_llvmpipe = gpu.features.loop_limit,
    writes_3d_images = not is_opencl or gpu.extensions.cl_khr_3d_image_writes,
  }
end

---Gives a Device fresh from the core its fields and its main queue.
---@param gpu cs.Device
---@return cs.Device
function device.adopt(gpu)
  local facts = errors.check(core.describe_device(gpu))
  for _, key in ipairs({ "extensions", "features" }) do
    facts[key] = set_of(facts[key])
  end
  facts.features.subgroups = has_subgroups(facts.extensions)
  facts.dialect = require("computeshader.sources." .. facts.shading_language)
  facts.target = target_of(facts)
  facts.queues, facts.cache = setmetatable({}, { __mode = "k" }), {}
  objects.adopt(gpu, facts)
  return objects.adopt(gpu, { main_queue = objects.own(gpu, queue.new(gpu)) })
end

---@param instance cs.Instance
---@param index integer
---@return cs.Device
function device.open(instance, index)
  return device.adopt((errors.check(core.open_device(instance, index))))
end

Device.queue = queue.new
Device.buffer = buffer.new
Device.image = image.new
Device.image_formats = formats.list
Device.sampler = sampler.new
Device.program = program.new
Device.load = program.load
Device.poll = event.poll
Device.user_event = event.user

---Compiles a Lua function, or its text, to the device's language.
---@param parameter_types table by position or by name
---@param fn function|string
---@param options? { group_size?: integer|integer[], unchecked?: boolean }
---@return cs.Kernel
function Device:kernel(parameter_types, fn, options)
  return require("computeshader.programs.lua_kernel").new(self, parameter_types, fn, options)
end

---Loads a PNG file as `rgba8`, or as `rgba16` if it has 16-bit samples.
---@param path string
---@param options? { format?: cs.FormatName, access?: cs.Access }
---@return cs.Image
function Device:load_image(path, options)
  return require("computeshader.memory.image_file").load(self, path, options)
end

---An Image over a GL texture that stays the caller's.
---@param name integer
---@return cs.Image
function Device:wrap_texture(name)
  return require("computeshader.graphics.sharing").wrap_texture(self, name)
end

---An Image over a GL renderbuffer that stays the caller's.
---@param name integer
---@return cs.Image
function Device:wrap_renderbuffer(name)
  return require("computeshader.graphics.sharing").wrap_renderbuffer(self, name)
end

---A Buffer over a GL buffer that stays the caller's.
---@param name integer
---@param spec cs.TypeSpec
---@return cs.Buffer
function Device:wrap_buffer(name, spec)
  return require("computeshader.graphics.sharing").wrap_buffer(self, name, spec)
end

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
  return require("computeshader.opencl.partition")(self, how, device.adopt)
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

---Waits for every queue.
function Device:finish()
  for each in pairs(objects.fields(self, "Device").queues) do
    if select(3, core.inspect(each)) then
      queue.settle(each)
    end
  end
  for _, readback in ipairs(reports.pending(self)) do
    event.wait_in_steps(core.event_wait, readback)
  end
  reports.deliver(self)
end

---Seconds from calling `work` until its commands are done.
---@param work function
---@return number
function Device:time(work)
  Device.finish(self)
  expect.type(work, "function", "the work to time")
  local start = core.now()
  work()
  Device.finish(self)
  return core.now() - start
end

---What you have made and is still alive. The library's own objects do not count.
---@return { objects: integer, bytes: integer }
function Device:stats()
  objects.fields(self, "Device")
  local count, bytes = errors.check(core.stats(self))
  return { objects = count, bytes = bytes }
end

---@param gpu cs.Device
---@param spec cs.TypeSpec
---@return cs.Layout
local function layout_on(gpu, spec)
  local rules = objects.fields(gpu, "Device").dialect.layout_rules
  return layouts.of(types.parse_sized(spec), rules)
end

---The bytes that one value takes in a buffer, padding included.
---@param spec cs.TypeSpec
---@return integer
function Device:sizeof(spec)
  return layout_on(self, spec).stride
end

---One value in the device's layout.
---@param spec cs.TypeSpec
---@param value any
---@return string
function Device:pack(spec, value)
  local layout = layout_on(self, spec)
  return layouts.pack(layout, value, "the value") .. ("\0"):rep(layout.stride - layout.size)
end

---@param spec cs.TypeSpec
---@param bytes string
---@return any value
function Device:unpack(spec, bytes)
  return layouts.unpack(layout_on(self, spec), expect.type(bytes, "string", "the bytes"), "the value")
end

return device
