-- Finding devices and choosing one.
local backends = require "computeshader.devices.backends"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local modules = require "computeshader.base.modules"
local objects = require "computeshader.base.objects"

local instance = {}

---@class cs.DeviceInfo
---@field backend "cl"|"gl"
---@field name string
---@field vendor string
---@field type "gpu"|"accelerator"|"cpu"
---@field discrete boolean it is a GPU with memory of its own
---@field version string
---@field index integer its place among its backend's devices, from 0

---@class cs.Choice
---@field backend? "cl"|"gl"
---@field name? string a part of the device's name or vendor, in any case
---@field context? "current" the thread's OpenGL context, whose objects the device can then share
---@field window? cs.Window likewise, for that window's context

---@alias cs.Which "cl"|"gl"|cs.DeviceInfo|cs.Choice

local BACKENDS = backends.by_name
-- The index of a device that its backend can open but does not list.
local UNLISTED = -1
local TYPE_RANKS = { gpu = 1, accelerator = 2, cpu = 3 }
local CHOICE_KEYS =
  expect.set("backend", "name", "vendor", "type", "version", "index", "discrete", "context", "window")

---@class cs.Instance: cs.Object
---@field backend "cl"|"gl"
---@field shading_language "cl"|"glsl"
local Instance = objects.class("Instance", function(_, fields)
  return fields.backend
end)

---@param backend cs.Backend
---@return cs.Instance?
---@return string? reason
local function try_instance(backend)
  local vtable, reason = modules.optional(backend.load())
  if not vtable then
    return nil, reason
  end
  local object, shading_language = errors.check(core.instance(vtable))
  return objects.adopt(object, { backend = backend.name, shading_language = shading_language })
end

---@param name "cl"|"gl"
---@return cs.Instance
function instance.new(name)
  local object, reason = try_instance(expect.choice(name, BACKENDS, "backend"))
  return object or errors.raise("device", "%s; cs.doctor() says what to install", reason) --[[@as cs.Instance]]
end

---@param a cs.DeviceInfo
---@param b cs.DeviceInfo
---@return boolean
local function is_better(a, b)
  if a.type ~= b.type then
    return TYPE_RANKS[a.type] < TYPE_RANKS[b.type]
  elseif a.discrete ~= b.discrete then
    return a.discrete
  elseif a.backend ~= b.backend then
    return BACKENDS[a.backend].rank < BACKENDS[b.backend].rank
  end
  return a.index < b.index
end

---@param backend cs.Backend
---@param object cs.Instance
---@param why string why the backend lists no device
---@return cs.DeviceInfo[]? devices
---@return string? reason
local function unlisted_devices(backend, object, why)
  local gpu, _, reason = backend.open_unlisted(object)
  if not gpu then
    return nil, reason == why and reason or why .. ", and " .. reason
  end
  local facts, info = core.describe_device(gpu), { index = UNLISTED }
  core.release(gpu)
  for _, key in ipairs({ "backend", "name", "vendor", "type", "version" }) do
    info[key] = facts[key]
  end
  return { info }
end

---A backend's devices, best first.
---@param backend cs.Backend
---@return cs.DeviceInfo[]
---@return string? reason why there are none, or why one was refused
function instance.probe(backend)
  local object, reason = try_instance(backend)
  if not object then
    return {}, reason
  end
  local list, _, why = core.list_devices(object)
  if not list and backend.open_unlisted then
    list, why = unlisted_devices(backend, object, why)
  end
  object:release()
  for _, info in ipairs(list or {}) do
    info.discrete = info.type == "gpu" and backend.is_discrete(info) and true or false
  end
  table.sort(list or {}, is_better)
  return list or {}, why
end

---@param name any
---@return cs.Backend[] backends the one of that name, or all for nil
local function backends_named(name)
  return name == nil and backends.list or { expect.choice(name, BACKENDS, "backend") }
end

---Every device, or those of one backend, best first.
---@param name? "cl"|"gl"
---@return cs.DeviceInfo[]
function instance.all_devices(name)
  local all = {}
  for _, backend in ipairs(backends_named(name)) do
    for _, info in ipairs((instance.probe(backend))) do
      all[#all + 1] = info
    end
  end
  table.sort(all, is_better)
  return all
end

---@param which any
---@return table choice
local function parse_choice(which)
  if type(which) == "string" then
    local backend, name = which:match("^([^:]*):?(.*)$")
    which = { backend = backend, name = name ~= "" and name or nil }
  elseif which ~= nil and type(which) ~= "table" then
    errors.raise("argument", 'choose a device with "cl", "gl" or a table, not %s', errors.describe(which))
  end
  local choice = expect.options(which, CHOICE_KEYS)
  expect.optional(choice.name, "string", "the device's name")
  backends_named(choice.backend) -- which raises for an unknown name
  if choice.context ~= nil then
    expect.choice(choice.context, { current = true }, "context")
    if choice.window ~= nil then
      errors.raise("argument", "give `context` or `window`, not both")
    end
  end
  return choice
end

---@param info cs.DeviceInfo
---@param choice table
---@return boolean
local function matches(info, choice)
  for _, key in ipairs({ "vendor", "type", "version", "index", "discrete" }) do
    if choice[key] ~= nil and choice[key] ~= info[key] then
      return false
    end
  end
  return (info.name .. " " .. info.vendor):lower():find((choice.name or ""):lower(), 1, true) ~= nil
end

---@param choice table
---@param origin string what to call the choice in an error
---@return cs.DeviceInfo
local function find_best(choice, origin)
  local best
  local notes = {}
  for _, backend in ipairs(backends_named(choice.backend)) do
    if best and best.discrete then
      break -- nothing can beat it, so the next driver need not load
    end
    local list, reason = instance.probe(backend)
    notes[#notes + 1] = reason and backend.name .. ": " .. reason
    for _, info in ipairs(list) do
      notes[#notes + 1] = backend.name .. " has " .. info.name
      if matches(info, choice) and (not best or is_better(info, best)) then
        best = info
      end
    end
  end
  if not best then
    local wanted = choice.name and " named " .. errors.describe(choice.name) or ""
    local found = table.concat(notes, "; ")
    errors.raise(
      "device",
      "found no device%s%s (%s); cs.doctor() says what to install",
      wanted,
      origin,
      found
    )
  end
  return best
end

---The ways to work on a graphics context's objects, best first. The last has no backend: any device can copy.
local WAYS = {
  { name = "context", backend = "gl" },
  { name = "second_context", backend = "gl", has_own_context = true },
  { name = "opencl", backend = "cl" },
  { name = "copy" },
}

---@return integer index of the first way to try
local function first_way()
  local preset, indexes = os.getenv("COMPUTESHADER_SHARING"), {}
  for i, way in ipairs(WAYS) do
    indexes[way.name] = i
  end
  return preset and preset ~= "" and expect.choice(preset, indexes, "way in COMPUTESHADER_SHARING:") or 1
end

---Opens the graphics context's own device if that matches the choice. Otherwise it opens the best device that
---does, which will copy shared objects in and out.
---@param choice table
---@param origin string
---@return cs.Device gpu fresh from the core
local function open_in_context(choice, origin)
  local graphics, surface, reason = instance.new(backends.graphics.name), nil, nil
  if choice.window ~= nil then
    surface = require("computeshader.devices.glfw").surface(choice.window, "`window`")
  end
  for i = first_way(), #WAYS - 1 do
    local way = WAYS[i]
    local owner = (choice.backend or way.backend) == way.backend and try_instance(BACKENDS[way.backend])
    if owner then
      local gpu, kind, why = core.open_in_context(owner, nil, graphics, surface, false, way.has_own_context)
      if gpu then
        local facts = errors.check(core.describe_device(gpu))
        if matches(facts, { name = choice.name, vendor = choice.vendor, type = choice.type }) then
          return gpu
        end
        core.release(gpu)
      elseif kind ~= "unsupported" and not way.has_own_context then
        errors.check(gpu, kind, why)
      end
      reason = reason or why
    end
  end
  local info = find_best(choice, origin)
  if info.index == UNLISTED then
    reason = reason or "the context's device is not the chosen one"
    errors.raise("device", '%s, and EGL gives no other; use backend = "cl"', reason)
  end
  return (errors.check(core.open_in_context(instance.new(info.backend), info.index, graphics, surface)))
end

---@param which? cs.Which
---@return table choice
---@return string origin what to call the choice in an error
function instance.choose(which)
  local preset = os.getenv("COMPUTESHADER_DEVICE")
  if which ~= nil or not preset or preset == "" then
    return parse_choice(which), ""
  end
  expect.choice(preset:match("^[^:]*"), BACKENDS, "backend in COMPUTESHADER_DEVICE:")
  return parse_choice(preset), " for COMPUTESHADER_DEVICE"
end

---Opens the chosen device, else the one that COMPUTESHADER_DEVICE names, else the best.
---@param which? cs.Which
---@return cs.Device
function instance.open(which)
  local choice, origin = instance.choose(which)
  local device = require "computeshader.devices.device"
  collectgarbage() -- a device that was dropped holds far more memory than the collector counts
  if choice.context or choice.window ~= nil then
    return device.adopt(open_in_context(choice, origin))
  end
  local info = find_best(choice, origin)
  local owner = instance.new(info.backend)
  if info.index == UNLISTED then
    return device.adopt((errors.check(BACKENDS[info.backend].open_unlisted(owner))))
  end
  return device.adopt((errors.check(core.open_device(owner, info.index))))
end

---@return cs.DeviceInfo[]
function Instance:devices()
  return instance.all_devices(objects.fields(self, "Instance").backend)
end

---@param which? cs.Which
---@return cs.Device
function Instance:open(which)
  local choice = { backend = objects.fields(self, "Instance").backend }
  for key, value in pairs(parse_choice(which)) do
    if key == "backend" and value ~= choice.backend then
      errors.raise("argument", "this Instance opens %s devices, not %s", choice.backend, value)
    end
    choice[key] = value
  end
  return instance.open(choice)
end

return instance
