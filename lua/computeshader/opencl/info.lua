-- Asks OpenCL's queries and decodes the answers.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local kernels = require "computeshader.run.kernel"
local objects = require "computeshader.base.objects"
local queries = require "computeshader.opencl.queries"
local set_of = require "computeshader.base.word_set"

local info = {}

local SIZE_BYTES, NAME_BYTES = 8, 64

---@param bytes string
---@return integer
local function number(bytes)
  local value = 0
  for i = #bytes, 1, -1 do
    value = value * 256 + bytes:byte(i)
  end
  return value
end

---@param bytes string
---@return string
local function text(bytes)
  return bytes:match("^[^%z]*")
end

---@param width integer
---@param decode fun(bytes: string): any
---@return fun(bytes: string): any[]
local function list_of(width, decode)
  return function(bytes)
    local list = {}
    for at = 1, #bytes - width + 1, width do
      list[#list + 1] = decode(bytes:sub(at, at + width - 1))
    end
    return list
  end
end

---@param names string of the bits, lowest first
---@return fun(bytes: string): table<string, true>
local function flags(names)
  return function(bytes)
    local set, bits = {}, number(bytes:sub(1, 4))
    for name in names:gmatch("%S+") do
      set[name], bits = bits % 2 == 1 or nil, math.floor(bits / 2)
    end
    return set
  end
end

---@param ... string the names of the values from 0
---@return fun(bytes: string): string
local function one_of(...)
  local names = { ... }
  return function(bytes)
    return names[number(bytes) + 1]
  end
end

-- By the keys that gpu:partition takes.
info.PARTITIONS = { equally = 0x1086, counts = 0x1087, affinity = 0x1088 }
info.DOMAINS = { "numa", "l4_cache", "l3_cache", "l2_cache", "l1_cache", "next_partitionable" }

---Each takes the driver's bytes and the Device.
---@type table<string, function>
local decoders = {
  text = text,
  sizes = list_of(SIZE_BYTES, number),
  device_types = flags("default cpu gpu accelerator custom"),
  floats = flags(
    "denorm inf_nan round_to_nearest round_to_zero round_to_inf fma soft_float correctly_rounded_divide_sqrt"
  ),
  queues = flags("out_of_order_exec_mode_enable profiling_enable on_device on_device_default"),
  atomics = flags(
    "order_relaxed order_acq_rel order_seq_cst scope_work_item scope_work_group scope_device scope_all_devices"
  ),
  execution = flags("kernel native_kernel"),
  domains = flags(table.concat(info.DOMAINS, " ")),
  svm = flags("coarse_grain_buffer fine_grain_buffer fine_grain_system atomics"),
  enqueue = flags("supported replaceable_default"),
  cache = one_of("none", "read_only_cache", "read_write_cache"),
  local_memory = one_of("none", "local", "global"),
}

function decoders.boolean(bytes)
  return number(bytes) ~= 0
end

function decoders.word_set(bytes)
  return set_of(text(bytes))
end

function decoders.words(bytes)
  local list = {}
  for word in text(bytes):gmatch("[^%s;]+") do
    list[#list + 1] = word
  end
  return list
end

function decoders.version(bytes)
  local packed = number(bytes)
  return ("%d.%d.%d"):format(math.floor(packed / 2 ^ 22), math.floor(packed / 2 ^ 12) % 1024, packed % 4096)
end

decoders.versions = list_of(4 + NAME_BYTES, function(bytes)
  return { name = text(bytes:sub(5)), version = decoders.version(bytes:sub(1, 4)) }
end)

function decoders.partitions(bytes)
  local set = {}
  for _, code in ipairs(decoders.sizes(bytes)) do
    for key, known in pairs(info.PARTITIONS) do
      set[key] = set[key] or code == known or nil
    end
  end
  return set
end

---The table that gpu:partition was given; an empty one for a whole device.
function decoders.partition(bytes)
  local list = decoders.sizes(bytes)
  local code = table.remove(list, 1)
  while list[#list] == 0 do
    list[#list] = nil
  end
  return {
    equally = code == info.PARTITIONS.equally and list[1] or nil,
    counts = code == info.PARTITIONS.counts and list or nil,
    affinity = code == info.PARTITIONS.affinity and next(decoders.domains(bytes:sub(SIZE_BYTES + 1))) or nil,
  }
end

function decoders.topology(bytes)
  local bus, device, part = bytes:byte(22, 24)
  return number(bytes:sub(1, 4)) == 1 and { bus = bus, device = device, ["function"] = part } or {}
end

-- These two are the driver's handles, which are of no use in Lua.
function decoders.platform(_, gpu)
  return info.platform(gpu, "name")
end

function decoders.parent(_, gpu)
  return gpu.parent
end

---@param ... string subjects
---@return table<string, { subject: string, needs: string, code: integer, decode: function }>
local function index(...)
  local by_name = {}
  for _, subject in ipairs({ ... }) do
    for needs, group in pairs(queries[subject]) do
      for name, query in pairs(group) do
        by_name[name] =
          { subject = subject, needs = needs, code = query[1], decode = decoders[query[2]] or number }
      end
    end
  end
  return by_name
end

local PLATFORM, DEVICE, KERNEL = index("platform"), index("device"), index("kernel", "group")

---@param gpu cs.Device
---@param name string
---@param query table
local function check_needs(gpu, name, query)
  local version, extensions = info.platform(gpu, "version"):match("%d%.%d") or "", gpu.extensions
  if query.subject == "platform" then
    extensions = info.platform(gpu, "extensions")
  else
    local own = gpu.version:match("%d%.%d")
    version = own < version and own or version
  end
  for need in query.needs:gmatch("%S+") do
    if extensions[need] or need:find("^%d") and need <= version then
      return
    end
  end
  local needs = query.needs:gsub(" ", " or "):gsub("^%d", "OpenCL %0")
  errors.raise(
    "unsupported",
    '"%s" needs %s, which this OpenCL %s %s lacks',
    name,
    needs,
    version,
    query.subject
  )
end

---@param gpu cs.Device
---@param object cs.Device|cs.Kernel
---@param known table
---@param name any
---@return any
local function ask(gpu, object, known, name)
  objects.opencl_fields(gpu, "a query")
  local query = expect.choice(name, known, "query")
  if query.needs ~= "1.2" then
    check_needs(gpu, name, query)
  end
  local bytes, kind, message = core.query(object, query.subject, query.code)
  if not bytes then
    errors.raise(kind, '"%s": %s', name, message)
  end
  return query.decode(bytes, gpu)
end

---@param gpu cs.Device
---@param name string
---@return any
function info.platform(gpu, name)
  return ask(gpu, gpu, PLATFORM, name)
end

---@param gpu cs.Device
---@param name string
---@return any
function info.device(gpu, name)
  return ask(gpu, gpu, DEVICE, name)
end

---@param kernel cs.Kernel
---@param name string
---@return any
function info.kernel(kernel, name)
  return ask(objects.fields(kernel, "Kernel").device, kernels.built_object(kernel), KERNEL, name)
end

return info
