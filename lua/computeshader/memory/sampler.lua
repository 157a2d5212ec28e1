local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local objects = require "computeshader.base.objects"

local sampler = {}

---@class cs.SamplerOptions
---@field filter? "nearest"|"linear" "nearest" by default
---@field wrap? "clamp"|"repeat"|"mirror"|"border" "clamp" by default
---@field normalized? boolean coordinates run from 0 to 1, as by default, not in pixels

---@class cs.Sampler: cs.Object, cs.SamplerOptions
---@field device cs.Device
objects.class("Sampler", function(_, fields)
  return ("%s, %s%s"):format(fields.filter, fields.wrap, fields.normalized and "" or ", in pixels")
end)

local KEYS = expect.set("filter", "wrap", "normalized")
local FILTERS = expect.set("nearest", "linear")
local WRAPS = expect.set("clamp", "repeat", "mirror", "border")

---@param gpu cs.Device
---@param options? cs.SamplerOptions
---@return cs.Sampler
function sampler.new(gpu, options)
  objects.fields(gpu, "Device")
  local fields = { device = gpu, filter = "nearest", wrap = "clamp", normalized = true }
  for key, value in pairs(expect.options(options, KEYS)) do
    fields[key] = value
  end
  expect.choice(fields.filter, FILTERS, "filter")
  expect.choice(fields.wrap, WRAPS, "wrap")
  if
    not expect.type(fields.normalized, "boolean", "`normalized`")
    and (fields.wrap == "repeat" or fields.wrap == "mirror")
  then
    errors.raise("argument", 'wrap = "%s" needs normalized coordinates', fields.wrap)
  end
  return objects.adopt(
    errors.check(core.sampler(gpu, fields.filter == "linear", fields.wrap, fields.normalized)),
    fields
  )
end

return sampler
