-- Values that are made once for each device, such as a library's kernels.
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local objects = require "computeshader.base.objects"

-- The cache is a tree with one level for each argument. No argument can equal this key.
local VALUE = {}

---What `make(gpu, ...)` returned when it was first called with these arguments.
---@generic T
---@param gpu cs.Device
---@param make fun(gpu: cs.Device, ...: any): T
---@param ... any
---@return T
return function(gpu, make, ...)
  local node, keys = objects.fields(gpu, "Device").cache, { expect.type(make, "function", "`make`"), ... }
  for i = 1, select("#", ...) + 1 do
    local key = keys[i]
    if key == nil or key ~= key then
      errors.raise("argument", "argument %d of `make` is %s, which cannot be a key", i, tostring(key))
    end
    node[key] = node[key] or {}
    node = node[key]
  end
  if node[VALUE] == nil then
    local value = make(gpu, ...)
    node[VALUE] = objects.type_name(value) and objects.own(gpu, value) or value
  end
  return node[VALUE]
end
