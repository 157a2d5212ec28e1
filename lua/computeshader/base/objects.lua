-- What all of our userdata share: fields, release, and the collector's pace.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"

local objects = {}

---@class cs.Object
---@field release fun(self: cs.Object) Frees it now. Repeating it is harmless.
---@field owned? cs.Object[] released with it

local inspect = core.inspect

---@param type_name string
---@return string
local function with_article(type_name)
  return (type_name:find("^I") and "an " or "a ") .. type_name
end

---@param value any
---@param type_name string
---@param what? string
local function raise_wrong_type(value, type_name, what)
  local found = errors.describe(value) .. (what and "" or "; call methods with a colon")
  errors.raise("argument", "%s must be %s, not %s", what or "self", with_article(type_name), found)
end

---The fields of a live object of that type. Anything else raises.
---@param value any
---@param type_name string
---@param what? string the user's name for it; "self" by default
---@return any fields
function objects.fields(value, type_name, what)
  local fields, found, alive = inspect(value)
  if found ~= type_name then
    raise_wrong_type(value, type_name, what)
  elseif not alive then
    errors.raise("lifetime", "%sthe %s was released, or its device was", what and what .. ": " or "", found)
  end
  return fields
end

---The fields of a live object of that type and device. Anything else raises.
---@param gpu cs.Device
---@param value any
---@param type_name string
---@param what string
---@return any fields
function objects.fields_on(gpu, value, type_name, what)
  local fields = objects.fields(value, type_name, what)
  if fields.device ~= gpu then
    errors.raise("argument", "%s belongs to another device; make it on this one", what)
  end
  return fields
end

---Raises unless the value is of a class that is written in Lua, such as Window.
---@param value any
---@param type_name string the `__name` of its metatable
---@param what? string
function objects.check_class(value, type_name, what)
  local metatable = type(value) == "table" and debug.getmetatable(value)
  if not metatable or rawget(metatable, "__name") ~= type_name then
    raise_wrong_type(value, type_name, what)
  end
end

---The fields of a live OpenCL device. Anything else raises.
---@param gpu any
---@param what string the feature that needs OpenCL
---@return cs.Device fields
function objects.opencl_fields(gpu, what)
  local fields = objects.fields(gpu, "Device")
  if not fields.features.opencl then
    errors.raise("unsupported", '%s needs OpenCL; open a device with cs.open("cl")', what)
  end
  return fields
end

---@param value any
---@return string? type_name nil for what is not one of our objects
function objects.type_name(value)
  local _, type_name = inspect(value)
  return type_name
end

---Gives a new object its fields.
---@generic T
---@param object T
---@param values table
---@return T
function objects.adopt(object, values)
  local fields = inspect(object)
  for key, value in pairs(values) do
    fields[key] = value
  end
  return object
end

---Makes `part` an internal object: `gpu:stats()` leaves it out, and it is released with `owner`.
---@generic T
---@param owner cs.Object
---@param part T
---@return T
function objects.own(owner, part)
  local fields = inspect(owner)
  fields.owned = fields.owned or {}
  table.insert(fields.owned, part)
  core.hide(part)
  return part
end

---@type table<string, fun(object: any, fields: any)>
local release_hooks = {}

---@param object cs.Object
local function release(object)
  local fields, type_name, alive = inspect(object)
  if not fields then
    errors.raise(
      "argument",
      "self must be an object, not %s; call methods with a colon",
      errors.describe(object)
    )
  elseif alive and release_hooks[type_name] then
    release_hooks[type_name](object, fields)
  end
  core.release(object)
  if fields.owned then
    for _, part in ipairs(fields.owned) do
      part:release()
    end
    fields.owned = nil
  end
end

---Sets up a type, and returns its table of methods to fill.
---@param type_name string
---@param describe? fun(object: any, fields: any): string what `tostring` puts in parentheses
---@param before_release? fun(object: any, fields: any) runs when a script releases a live object; the collector skips it
---@return any methods
function objects.class(type_name, describe, before_release)
  local metatable, methods = core.metatables[type_name], core.methods[type_name]
  methods.release, metatable.__close, release_hooks[type_name] = release, release, before_release
  function metatable.__element()
    local hint = methods.totable and "; use :get, or :totable for a list" or ""
    errors.raise("argument", "%s is not a list%s", with_article(type_name), hint)
  end
  function metatable.__newindex(object, key, value)
    if type(key) == "number" and methods.set then
      return methods.set(object, key, value)
    end
    local hint = type(key) == "number" and methods.write and "; outside a kernel use :get and :write" or ""
    errors.raise("argument", "the field %s of a %s cannot be set%s", errors.describe(key), type_name, hint)
  end
  function metatable.__tostring(object)
    local fields, _, alive = inspect(object)
    local detail = not alive and "released" or describe and describe(object, fields)
    return detail and ("%s(%s)"):format(type_name, detail) or type_name
  end
  return methods
end

local newproxy = rawget(_G, "newproxy")

---A value that calls `action` when it is collected. Finalizers that are due together run newest first.
---@param action fun(value: any)
---@return any value
function objects.finalizer(action)
  if not newproxy then
    return setmetatable({}, { __gc = action })
  end
  local proxy = newproxy(true) -- LuaJIT finalizes only userdata
  getmetatable(proxy).__gc = action
  return proxy
end

---Keeps LuaJIT from compiling a function and its closures. It is for those that hold one of a device's objects: a
---trace that calls such a closure keeps it alive for good, and so the device is never collected.
---@param fn? function by default the calling file
function objects.keep_untraced(fn)
  if rawget(_G, "jit") then
    jit.off(fn or debug.getinfo(2, "f").func, true)
  end
end

local reachable = setmetatable({}, { __mode = "kv" })

---Lets `is_dropped` answer for a userdata, ours or another library's.
---@generic T
---@param object T
---@return T
function objects.track(object)
  reachable[object] = object
  return object
end

---Whether a tracked object only waits for its finalizer, which may release it at any allocation. A loop over weak
---keys must ask, since Lua keeps such an object as a weak key, although not as a weak value.
---@param object any
---@return boolean
function objects.is_dropped(object)
  return not reachable[object]
end

-- The device memory that may be allocated between two collections. On a GPU one costs as much as many runs.
local LEAST_GROWTH, LEAST_GPU_GROWTH = 64 * 2 ^ 20, 192 * 2 ^ 20
-- A heap under this size is collected in milliseconds, so it is not worth doing in steps.
local SMALL_HEAP = 8 * 2 ^ 20

---Has each of the collector's cycles free the buffers that have been spare for a while, until there are none.
---@param weak { gpu: cs.Device? }
local function expire_spares(weak)
  objects.finalizer(function()
    local fields, _, alive = inspect(weak.gpu)
    if alive and select(2, core.held_bytes(weak.gpu)) > 0 then
      expire_spares(weak)
    elseif fields then
      fields.expires_spares = nil
    end
  end)
end

---The collector counts a userdata as a few bytes, so this makes it work in proportion to device memory.
---In generational mode a step never frees old objects, so a full collection runs each time that memory doubles.
---@param gpu cs.Device
---@param bytes number
function objects.pace_collector(gpu, bytes)
  local fields = inspect(gpu)
  local held = errors.check(core.held_bytes(gpu))
  local low_water = math.min(fields.low_water or 0, held)
  local has_grown = held > (fields.last_held or 0)
  fields.low_water, fields.last_held = low_water, held
  if held - low_water > LEAST_GROWTH / 2 then
    local least = fields.type == "gpu" and LEAST_GPU_GROWTH or LEAST_GROWTH
    local heap = collectgarbage("count") * 1024
    local allowed = math.max(low_water, least) + heap
    if held - low_water > allowed then
      collectgarbage()
      fields.low_water = errors.check(core.held_bytes(gpu))
    elseif
      has_grown
      and held - low_water > allowed / 2
      and heap > SMALL_HEAP
      and bytes >= 1024
      and collectgarbage("isrunning")
    then
      -- Steps begin only halfway, and only while memory grows, so a program that releases its buffers pays for none.
      local has_ended = collectgarbage("step", math.floor(math.min(2 * bytes, LEAST_GROWTH) / 1024))
      if has_ended and newproxy then -- LuaJIT has no generational mode, so that cycle saw every object
        fields.low_water = errors.check(core.held_bytes(gpu))
      end
    end
  end
  if not fields.expires_spares then
    fields.expires_spares = true
    expire_spares(setmetatable({ gpu = gpu }, { __mode = "v" }))
  end
end

---Calls a C function that takes device memory. If there is none, it collects and tries once more.
---@param gpu cs.Device
---@param bytes number
---@param create function
---@param ... any
---@return any object
function objects.allocate(gpu, bytes, create, ...)
  objects.pace_collector(gpu, bytes)
  local object, kind, message = create(...)
  if kind == "memory" then
    collectgarbage()
    core.held_bytes(gpu, true)
    object, kind, message = create(...)
  end
  return (errors.check(object, kind, message))
end

return objects
