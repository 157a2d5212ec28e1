local backends = require "computeshader.devices.backends"
local buffer = require "computeshader.memory.buffer"
local cached = require "computeshader.devices.cached"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local event = require "computeshader.commands.event"
local expect = require "computeshader.base.expect"
local grid = require "computeshader.memory.grid"
local image = require "computeshader.memory.image"
local layouts = require "computeshader.data.layouts"
local loader = require "computeshader.programs.loader"
local objects = require "computeshader.base.objects"
local queue = require "computeshader.commands.queue"
local reports = require "computeshader.commands.reports"
local sampler = require "computeshader.memory.sampler"
local scratch = require "computeshader.memory.scratch"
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
---@field storage_blocks? integer the most buffers that a shader can take, on OpenGL

---@class cs.Device: cs.Object
---@field backend "cl"|"gl"
---@field name string
---@field vendor string
---@field type "gpu"|"accelerator"|"cpu"
---@field version string
---@field driver string the driver's release, where `version` does not include it
---@field shading_language "cl"|"glsl"
---@field limits cs.Limits
---@field extensions table<string, true>
---@field features table<string, true>
---@field parent? cs.Device that it is a part of
---@field main_queue cs.Queue
---@field dialect cs.Dialect
---@field target cs.Target what the compiler must know of it
---@field queues table<cs.Queue, true> weak
---@field cache table results that can be worked out again, such as what a probe of the driver found
local Device = objects.class("Device", function(_, fields)
  return fields.backend .. ": " .. fields.name
end, reports.deliver_last)

---@param gpu cs.Device
---@param backend cs.Backend
---@return cs.Target
local function target_of(gpu, backend)
  local target = backend.target(gpu)
  target.language, target.limits, target.subgroups = gpu.shading_language, gpu.limits, gpu.features.subgroups
  target.is_mesa, target.is_llvmpipe = gpu.version:find("Mesa") ~= nil, gpu.name:find("llvmpipe") ~= nil
  return target
end

---Gives a Device fresh from the core its fields and its main queue.
---@param gpu cs.Device
---@return cs.Device
function device.adopt(gpu)
  local facts = errors.check(core.describe_device(gpu))
  for _, key in ipairs({ "extensions", "features" }) do
    facts[key] = set_of(facts[key])
  end
  local backend = backends.by_name[facts.backend]
  facts.features.subgroups = backend.has_subgroups(facts.extensions)
  facts.dialect, facts.target = backend.dialect(), target_of(facts, backend)
  facts.queues, facts.cache = setmetatable({}, { __mode = "k" }), {}
  objects.adopt(gpu, facts)
  return objects.adopt(gpu, { main_queue = objects.own(gpu, queue.new(gpu)) })
end

Device.queue = queue.new
Device.buffer = buffer.new
Device.grid = grid.new
Device.image = image.new
Device.image_formats = image.list_formats
Device.load_image = image.load
Device.sampler = sampler.new
Device.program = loader.new
Device.load = loader.load
Device.batch = queue.batch
Device.finish = queue.finish_all
Device.cached = cached
Device.scratch = scratch.take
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

---The type of a buffer that holds what a helper returns in a kernel.
---@param parameter_types table
---@param fn function|string
---@return cs.TypeSpec type
---@return fun(): boolean is_current whether the values that `fn` captures still give that type
function Device:result_type(parameter_types, fn)
  return require("computeshader.programs.lua_kernel").result_type(self, parameter_types, fn)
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
---@param name? string what an error calls the value
---@return string
function Device:pack(spec, value, name)
  local layout = layout_on(self, spec)
  name = expect.optional(name, "string", "the name") or "the value"
  return layouts.pack(layout, value, name) .. ("\0"):rep(layout.stride - layout.size)
end

---@param spec cs.TypeSpec
---@param bytes string
---@return any value
function Device:unpack(spec, bytes)
  return layouts.unpack(layout_on(self, spec), expect.type(bytes, "string", "the bytes"), "the value")
end

return device
