-- What fuzz.lua may call, how often, and with what arguments when they are right.
-- Its native kernels touch no memory by their ids, since nothing could keep those in range.
local core = require "computeshader.core"
local cs = require "computeshader"
require "computeshader.devices.device" -- which gives the types their methods

local NATIVE = {
  cl = [[kernel void native(global uint *out, float2 scale, read_only image2d_t picture, sampler_t how) {
    if (scale.x == 12345.0f) out[0] = read_imagef(picture, how, scale).x;
  }]],
  glsl = [[layout(local_size_x = 4) in; buffer Out { uint out_[]; }; uniform vec2 scale; uniform sampler2D picture;
    void main() { if (scale.x == 12345.0) out_[0] = uint(textureLod(picture, scale, 0.0).x); }]],
}
local CHECKED = "function(out, step, picture) out[global_id(0) * step] = picture.width // step end"
local Body = cs.struct { { "at", "vec3" }, { "id", "uint" } }
local VALUES =
  { uint = 7, float = 0.5, uint8 = 255, vec3 = { 1, 2, 3 }, [Body] = { at = { 1, 2, 3 }, id = 4 } }
local TYPES = { "uint", "uint", "uint", "float", "uint8", "vec3", Body }

return function(tools)
  local random, pick, object, entries = tools.random, tools.pick, tools.object, {}
  local PNG, SOURCE = tools.folder .. "/picture.png", tools.folder .. "/kernel"

  local function add(weight, name, call, arguments)
    entries[#entries + 1] =
      { weight = weight, name = name, call = call, arguments = arguments or function() end }
    return entries[#entries]
  end

  local function add_function(weight, name, arguments)
    return add(weight, name, function()
      return cs[name]
    end, arguments)
  end

  -- `arguments(self)` gives the rest. Most calls are on a live object, or few would get far.
  local function add_method(weight, kind, name, arguments)
    local self
    local function method()
      return self and self[name] or tostring
    end
    return add(weight, kind .. ":" .. name, method, function()
      for _ = 1, 4 do
        self = object(kind)
        if select(3, core.inspect(self)) then
          break
        end
      end
      if self and arguments then
        return self, arguments(self)
      end
      return self
    end)
  end

  -- Mostly one of the same device.
  local function beside(self, kind)
    local found
    for _ = 1, 6 do
      found = object(kind)
      if found and found.device == (self.device or self) and select(3, core.inspect(found)) then
        break
      end
    end
    return found
  end

  local function options(self, given)
    given = given or {}
    given.queue = random(1, 6) == 1 and beside(self, "Queue") or nil
    given.after = random(1, 8) == 1 and { beside(self, "SyncEvent") } or nil
    given.profile = random(1, 8) == 1 or nil
    return given
  end

  local function range(self)
    if self.width then
      return options(self, { origin = { random(0, 1), random(0, 1) }, size = { random(0, 2), random(0, 2) } })
    end
    return options(self, { offset = random(0, 3), count = random(0, 4) })
  end

  local function list_of(spec, count)
    local list = {}
    for i = 1, count do
      list[i] = VALUES[spec]
    end
    return list
  end

  local function typed_value()
    local spec = pick(TYPES)
    return spec, VALUES[spec]
  end

  local function run_arguments(self)
    local names = {}
    for _, parameter in ipairs(self.parameters or { { name = "scale" } }) do
      names[parameter.name] = true
    end
    local out, picture = beside(self, "Buffer"), beside(self, "Image")
    local values = { out = out, step = random(0, 2), picture = picture }
    if names.scale and tools.backend == "cl" then
      values = { out, { 1, 2 }, picture, beside(self, "Sampler") }
    elseif names.scale then
      values = { Out = out, scale = { 1, 2 }, picture = { picture, beside(self, "Sampler") } }
    end
    return pick({ random(0, 9), { 2, 2 }, { groups = 1 }, out or 1, picture or 1 }), values, options(self)
  end

  local function constant(value)
    return function()
      return value
    end
  end

  add_function(2, "open", constant({ backend = tools.backend })).opens = true
  add_function(2, "instance", constant(tools.backend))
  add_function(2, "devices", constant(tools.backend))
  add_function(1, "doctor")
  add_function(10, "struct", constant({ { "a", "float[2]" }, { "b", Body } }))
  add_function(10, "array", function()
    return pick(TYPES), random(1, 4)
  end)
  add_function(5, "local_memory", constant(64))
  add_function(5, "func", constant("function(a) return a + 1 end"))
  add_method(2, "Instance", "devices")
  add_method(1, "Instance", "open").opens = true

  add_method(150, "Device", "buffer", function()
    local spec, count = pick(TYPES), random(0, 12)
    return spec,
      pick({ count, list_of(spec, count), ("\1"):rep(32 * count) }),
      { access = pick({ "read", "write", "readwrite", "readwrite" }) }
  end)
  add_method(80, "Device", "image", function()
    return pick({ "r8", "rgba8", "rgba8", "r32f", "rgba16", "r32ui" }),
      { random(1, 5), random(1, 5), random(1, 6) == 1 and 2 or nil }
  end)
  add_method(30, "Device", "sampler", constant({ filter = "linear", wrap = "repeat" }))
  add_method(30, "Device", "queue")
  add_method(4, "Device", "program", function()
    return NATIVE, { defines = { K = 1 }, name = "native", async = random(1, 2) == 1 }
  end)
  add_method(1, "Device", "load", function(self)
    local file = assert(io.open(SOURCE, "w"))
    file:write(NATIVE[self.shading_language], random(1, 2) == 1 and "\n" or "")
    file:close()
    return SOURCE
  end)
  add_method(4, "Device", "kernel", function()
    return { "uint[]", "int", "image" }, CHECKED, { group_size = 4, async = random(1, 2) == 1 }
  end)
  add_method(10, "Device", "load_image", function()
    return PNG, { format = "r8" }
  end)
  add_method(20, "Device", "pack", typed_value)
  add_method(10, "Device", "sizeof", typed_value)
  add_method(20, "Device", "unpack", function()
    return "vec3", ("\0"):rep(16)
  end)
  add_method(5, "Device", "time", constant(os.clock))
  add_method(3, "Device", "wrap_texture", constant(1))
  for _, name in ipairs({ "finish", "stats", "image_formats" }) do
    add_method(10, "Device", name)
  end

  for _, name in ipairs({ "flush", "finish", "sync_event" }) do
    add_method(25, "Queue", name)
  end
  -- Behind an open user event a wait rightly takes its whole time-out, which a wrong value can make years.
  add_method(20, "SyncEvent", "wait", constant(0.001)).call = constant(function(event, seconds)
    local is_valid, is_ready = pcall(core.methods.SyncEvent.ready, event)
    local is_long = type(seconds) == "number" and seconds > 0.001 and seconds < math.huge
    if is_valid and not is_ready and is_long then
      seconds = 0.001
    end
    core.methods.SyncEvent.wait(event, seconds)
  end)
  add_method(20, "SyncEvent", "ready")
  add_method(10, "SyncEvent", "on_complete", constant(type))
  add_method(10, "Readback", "on_complete", constant(type))
  add_method(10, "Readback", "read_into", function()
    return jit and require("ffi").new("char[256]"), 256
  end)
  add_method(5, "Program", "ready")
  add_method(20, "Kernel", "ready", run_arguments)
  add_method(5, "Device", "batch", function(self)
    return type, options(self)
  end)
  add_method(10, "Device", "poll")
  add_method(8, "Device", "user_event")
  add_method(60, "SyncEvent", "complete")
  add_method(15, "SyncEvent", "fail")
  add_method(20, "ProfileEvent", "time_elapsed")
  for _, name in ipairs({ "ready", "read", "totable", "release" }) do
    add_method(15, "Readback", name)
  end

  for _, kind in ipairs({ "Buffer", "Image" }) do
    for _, name in ipairs({ "read", "totable", "read_async" }) do
      add_method(40, kind, name, range)
    end
    add_method(40, kind, "copy", function(self)
      return beside(self, pick({ kind, kind, "Buffer", "Image" })), random(1, 2) == 1 and range(self) or nil
    end)
    add_method(20, kind, "read_into", function(self)
      return jit and require("ffi").new("char[256]"), 256, range(self)
    end)
  end
  add_method(60, "Buffer", "write", function(self)
    return list_of(self.type, random(0, 3)), options(self, { offset = random(0, 3) })
  end)
  add_method(40, "Buffer", "fill", function(self)
    return VALUES[self.type], range(self)
  end)
  add_method(40, "Buffer", "get", function(self)
    return random(0, 5), options(self)
  end)
  add_method(30, "Buffer", "slice", function()
    return random(0, 1), random(0, 4)
  end)
  add_method(40, "Image", "write", function(self)
    return ("\3"):rep(self.size), options(self)
  end)
  add_method(40, "Image", "clear", function(self)
    return pick({ 1, { 0, 1, 0, 1 } }), range(self)
  end)
  add_method(30, "Image", "get", function()
    return random(0, 2), random(0, 2)
  end)
  add_method(10, "Image", "preview", constant(4))
  -- The path is never a wrong one, which could lie anywhere.
  add(
    5,
    "Image:save",
    constant(function(picture, given)
      return core.methods.Image.save(picture, PNG, given)
    end),
    function()
      return object("Image"), {}
    end
  )

  add_method(10, "Device", "info", function()
    return pick({ "name", "extensions_with_version", "partition_type", "parent_device", "warp_size_nv" })
  end)
  add_method(5, "Device", "platform_info", constant("extensions"))
  add_method(5, "Kernel", "info", constant("work_group_size"))
  add_method(1, "Device", "partition", function()
    return pick({ { equally = 1 }, { counts = { 1 } }, { affinity = "numa" } })
  end).opens =
    true
  add_method(5, "Device", "pipe", function()
    return pick(TYPES), random(1, 4)
  end)
  add_method(1, "Device", "compile", function()
    return '#include "native.h"', { headers = { ["native.h"] = NATIVE.cl } }
  end)
  add_method(2, "Device", "link", function(self)
    return { beside(self, "Program") }
  end)
  add_method(3, "Program", "binary")
  add_method(3, "Device", "program", function(self)
    local has_binary, bytes = pcall(core.methods.Program.binary, beside(self, "Program"))
    return has_binary and { binary = bytes } or pick({ { spirv = "\3\2\35\7" }, { builtin = "none" } })
  end).name =
    "Device:program, not of text"

  add_method(15, "Program", "kernel")
  add_method(3, "Program", "reload")
  add_method(40, "Program", "run", run_arguments)
  add_method(300, "Kernel", "run", run_arguments)

  for kind, weight in pairs({
    Instance = 1,
    Queue = 5,
    Program = 1,
    Kernel = 2,
    Buffer = 20,
    Image = 10,
    Sampler = 5,
    Pipe = 1,
    SyncEvent = 5,
    ProfileEvent = 5,
    Device = 1,
  }) do
    add_method(weight, kind, "release")
    add(5, "tostring of " .. kind, constant(tostring), function()
      return object(kind) or kind
    end)
  end
  table.sort(entries, function(a, b)
    return a.name < b.name
  end)
  return entries
end
