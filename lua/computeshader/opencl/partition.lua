-- Sub-devices.
local core = require "computeshader.core"
local device = require "computeshader.devices.device"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local info = require "computeshader.opencl.info"
local objects = require "computeshader.base.objects"

---@param gpu cs.Device
---@param query string that gives a set
---@param name string
local function check_offered(gpu, query, name)
  local offered = info.device(gpu, query)
  if not offered[name] then
    local others = next(offered) and table.concat(errors.names(offered), ", ") or "none"
    errors.raise(
      "unsupported",
      '%s cannot be partitioned by "%s"; its %s lists %s',
      gpu.name,
      name,
      query,
      others
    )
  end
end

---For each scheme, the values that follow its code in OpenCL's list of properties.
---@type table<string, fun(gpu: cs.Device, value: any, units: integer): integer[]>
local schemes = {}

function schemes.equally(_, each, units)
  return { expect.whole(each, "`equally`, the compute units of each part,", 1, units) }
end

function schemes.counts(gpu, counts, units)
  local list, total, most = {}, 0, info.device(gpu, "partition_max_sub_devices")
  for i = 1, expect.list(counts, "`counts`") do
    list[i] = expect.whole(counts[i], "an entry of `counts`", 1, units)
    total = total + list[i]
  end
  if #list < 1 or #list > most or total > units then
    errors.raise(
      "argument",
      "`counts` must list 1 to %d parts, of at most %d compute units in all",
      most,
      units
    )
  end
  list[#list + 1] = 0
  return list
end

local DOMAIN_BITS = {}
for i, name in ipairs(info.DOMAINS) do
  DOMAIN_BITS[name] = 2 ^ (i - 1)
end

function schemes.affinity(gpu, domain)
  local bit = expect.choice(domain, DOMAIN_BITS, "affinity")
  check_offered(gpu, "partition_affinity_domain", domain)
  return { bit }
end

---@param gpu cs.Device
---@param how any
---@return cs.Device[]
return function(gpu, how)
  objects.opencl_fields(gpu, "partitioning")
  local keys = errors.names(expect.options(how, schemes))
  if #keys ~= 1 then
    errors.raise(
      "argument",
      "a partition takes one of `equally`, `counts` and `affinity`, like { equally = 1 }"
    )
  end
  local scheme = keys[1]
  local properties = schemes[scheme](gpu, how[scheme], info.device(gpu, "max_compute_units"))
  check_offered(gpu, "partition_properties", scheme)
  table.insert(properties, 1, info.PARTITIONS[scheme])
  collectgarbage() -- dropped parts may still hold the compute units
  local parts = errors.check(core.partition(gpu, properties))
  for _, part in ipairs(parts) do
    objects.adopt(device.adopt(part), { parent = gpu })
  end
  return parts
end
