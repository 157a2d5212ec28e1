-- The one way to have the driver build a program, whatever its source, and the cache of generated ones.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local objects = require "computeshader.base.objects"

objects.keep_untraced()

---@class cs.BuildInput
---@field kind "text"|"unit"|"objects"|"binary"|"spirv"|"builtin"
---@field code string|cs.Program[]
---@field name string
---@field flags string
---@field interfaces? cs.Interface[] of the kernels that the driver is not to reflect
---@field source? string as the user gave it
---@field scanned? cs.Scanner of that source
---@field translate_log? fun(log: string): string
---@field explain? fun(log: string): string? what the device lacks, if that is why the build failed
---@field is_cached? boolean it has no state of its own, so Programs may share one build
---@field is_async? boolean text that the driver may build in the background
---@field keeps? any stays alive for as long as the cached build does

-- What a driver holds for a small program, as far as the collector need know.
local PROGRAM_BYTES = 2 ^ 20
-- Besides the builds that are in use, the cache keeps so many of the latest.
local RECENT_BUILDS = 128

---Passes on the results of the core's build, or raises its failure.
---@param gpu cs.Device
---@param input cs.BuildInput
---@param object? cs.Program
---@param ... string
---@return any ...
local function check_build(gpu, input, object, ...)
  if object then
    return object, ...
  elseif input.is_cached and gpu.cache.builds then
    gpu.cache.builds.by_code[input.code] = nil
  end
  local kind, message, raw_log = ...
  raw_log = raw_log or ""
  local log = input.translate_log and input.translate_log(raw_log) or raw_log:gsub("%s+$", "")
  for _, pattern in ipairs(gpu.dialect.link_failures) do
    kind = kind == "compile" and raw_log:find(pattern) and "link" or kind
  end
  local lack = input.explain and input.explain(raw_log)
  if lack then
    kind, message = "unsupported", lack .. ". " .. message
  end
  if log:find("too much shared") or log:find('"SHARED') then
    log = ("%s\nlimits.local_memory is %d bytes"):format(log, gpu.limits.local_memory)
  end
  errors.raise(kind, "%s: %s%s", input.name, message, log ~= "" and ":\n" .. log or "")
end

---@param gpu cs.Device
---@param input cs.BuildInput
---@return cs.Program
local function ask_driver(gpu, input)
  objects.pace_collector(gpu, PROGRAM_BYTES)
  local is_async = input.is_async and not gpu.name:find("^Oclgrind") -- which is not safe for threads
  return (check_build(gpu, input, core.program(gpu, input.code, input.flags, input.kind, is_async)))
end

---@param gpu cs.Device
---@param input cs.BuildInput
---@return cs.Program
local function ask_cache(gpu, input)
  local cache = gpu.cache.builds or { by_code = setmetatable({}, { __mode = "v" }), count = 0 }
  local built = cache.by_code[input.code] or ask_driver(gpu, input)
  core.hide(objects.adopt(built, { keeps = input.keeps }))
  gpu.cache.builds, cache.by_code[input.code] = cache, built
  cache.count = cache.count % RECENT_BUILDS + 1
  cache[cache.count] = built
  return objects.adopt(errors.check(core.alias(built)), { cached = built })
end

---@param joined string
---@param scanned cs.Scanner
---@return string[] names in the order of the source
local function sorted_names(joined, scanned)
  local names, bodies = {}, scanned.bodies
  for name in joined:gmatch("[^;]+") do
    names[#names + 1] = name
  end
  table.sort(names, function(a, b)
    local first, second = bodies[a] and bodies[a][1] or 0, bodies[b] and bodies[b][1] or 0
    return first < second or first == second and a < b
  end)
  return names
end

---@param gpu cs.Device
---@param input cs.BuildInput
---@return cs.Program
return function(gpu, input)
  local object = (input.is_cached and ask_cache or ask_driver)(gpu, input)
  local interfaces, names, scanned = {}, {}, input.scanned
  for i, interface in ipairs(input.interfaces or {}) do
    interfaces[interface.name], names[i] = interface, interface.name
  end
  local function declare(name, slots)
    return interfaces[name] or gpu.dialect.declare(name, slots, scanned --[[@as cs.Scanner]])
  end
  local function finish()
    local _, log, joined = check_build(gpu, input, core.program_finish(object))
    local fields = core.inspect(object)
    fields.finish, fields.log = nil, input.translate_log and input.translate_log(log) or log
    fields.kernel_names = scanned and sorted_names(joined, scanned) or fields.kernel_names
  end
  objects.adopt(object, {
    finish = finish,
    device = gpu,
    name = input.name,
    source = input.source or "",
    flags = input.flags,
    log = "",
    kernel_names = names,
    interfaces = interfaces,
    declare = declare,
    describe = function(name, reflection)
      return gpu.dialect.describe(declare(name, reflection.slots), reflection.slots, gpu)
    end,
  })
  if not input.is_async then
    finish()
  end
  return object
end
