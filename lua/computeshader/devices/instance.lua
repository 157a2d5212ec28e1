-- Finding devices and choosing one.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local objects = require "computeshader.base.objects"

local instance = {}

---@class cs.DeviceInfo
---@field backend "cl"|"gl"
---@field name string
---@field vendor string
---@field type "gpu"|"accelerator"|"cpu"
---@field version string
---@field index integer its place among its backend's devices, from 0

---@class cs.Choice
---@field backend? "cl"|"gl"
---@field name? string a part of the device's name or vendor, in any case
---@field context? "current" the thread's OpenGL context, whose objects the device can then share
---@field window? cs.Window likewise, for that window's context

---@alias cs.Which "cl"|"gl"|cs.DeviceInfo|cs.Choice

instance.BACKENDS = { "cl", "gl" }

local BACKENDS = expect.set("cl", "gl")
local TYPE_RANKS = { gpu = 1, accelerator = 2, cpu = 3 }
local CHOICE_KEYS = expect.set("backend", "name", "vendor", "type", "version", "index", "context", "window")

---@class cs.Instance: cs.Object
---@field backend "cl"|"gl"
---@field shading_language "cl"|"glsl"
local Instance = objects.class("Instance", function(_, fields)
  return fields.backend
end)

---Loads one of our C modules, which fails where a library that it links is missing.
---@param name string
---@return any module
---@return string? reason
function instance.load_module(name)
  local ok, result = pcall(require, "computeshader." .. name)
  if ok then
    return result
  end
  return nil, (tostring(result):gsub(":?\n\tno .*", ""):gsub("%s*\n%s*", " "))
end

---@param backend string
---@return cs.Instance?
---@return string? reason
local function try_instance(backend)
  expect.choice(backend, BACKENDS, "backend")
  local vtable, reason = instance.load_module(backend)
  if not vtable then
    return nil, reason
  end
  local object, shading_language = errors.check(core.instance(vtable))
  return objects.adopt(object, { backend = backend, shading_language = shading_language })
end

---@param backend "cl"|"gl"
---@return cs.Instance
function instance.new(backend)
  local object, reason = try_instance(backend)
  return object or errors.raise("device", "%s; cs.doctor() says what to install", reason) --[[@as cs.Instance]]
end

---@param a cs.DeviceInfo
---@param b cs.DeviceInfo
---@return boolean
local function is_better(a, b)
  if a.type ~= b.type then
    return TYPE_RANKS[a.type] < TYPE_RANKS[b.type]
  elseif a.backend ~= b.backend then
    return a.backend == "cl"
  end
  return a.index < b.index
end

---A backend's devices, best first.
---@param backend string
---@return cs.DeviceInfo[]
---@return string? reason why there are none
function instance.probe(backend)
  local object, reason = try_instance(backend)
  if not object then
    return {}, reason
  end
  local list, _, why = core.list_devices(object)
  if not list and backend == "gl" then
    list, why = require("computeshader.graphics.hidden_window").devices(object, why)
  end
  object:release()
  table.sort(list or {}, is_better)
  return list or {}, why
end

---Every device, or those of one backend, best first.
---@param backend? "cl"|"gl"
---@return cs.DeviceInfo[]
function instance.all_devices(backend)
  local all = {}
  for _, name in ipairs(backend ~= nil and { backend } or instance.BACKENDS) do
    for _, info in ipairs((instance.probe(name))) do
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
  if choice.backend ~= nil then
    expect.choice(choice.backend, BACKENDS, "backend")
  end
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
  for _, key in ipairs({ "vendor", "type", "version", "index" }) do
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
  for _, backend in ipairs(choice.backend and { choice.backend } or instance.BACKENDS) do
    if best and best.type == "gpu" then
      break -- nothing can beat it, so the next driver need not load
    end
    local list, reason = instance.probe(backend)
    notes[#notes + 1] = reason and backend .. ": " .. reason
    for _, info in ipairs(list) do
      notes[#notes + 1] = backend .. " has " .. info.name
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

---The context's own device if that matches the choice, else the best that does, which then copies.
---@param choice table
---@param origin string
---@return cs.Device
local function open_in_context(choice, origin)
  local sharing, gl = require "computeshader.graphics.sharing", instance.new("gl")
  local surface = choice.window ~= nil
      and require("computeshader.graphics.windows").surface(choice.window, "`window`")
    or nil
  local backend = choice.backend == "cl" and instance.new("cl") or gl
  local gpu, reason = sharing.open(backend, nil, gl, surface)
  if
    gpu
    and matches(
      gpu --[[@as cs.DeviceInfo]],
      { name = choice.name, vendor = choice.vendor, type = choice.type }
    )
  then
    return gpu
  elseif gpu then
    gpu:release()
  end
  local info = find_best(choice, origin)
  if info.index < 0 then
    errors.raise(
      "device",
      '%s, and EGL gives no other; use backend = "cl"',
      reason or "the context's device is not the chosen one"
    )
  end
  return sharing.open(instance.new(info.backend), info.index, gl, surface) --[[@as cs.Device]]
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
  collectgarbage() -- a dropped device holds far more than the collector can see
  if choice.context or choice.window ~= nil then
    return open_in_context(choice, origin)
  end
  local info = find_best(choice, origin)
  if info.index < 0 then
    return device.adopt(
      (errors.check(require("computeshader.graphics.hidden_window").open(instance.new("gl"))))
    )
  end
  return device.open(instance.new(info.backend), info.index)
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
