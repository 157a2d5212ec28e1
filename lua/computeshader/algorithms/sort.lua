-- Chooses a sort by the device and the length. Each moves the keys back and forth between their buffer and a copy.
local cs = require "computeshader"
local elements = require "computeshader.toolbox.elements"
local lang = require "computeshader.lang"
local merge_sort = require "computeshader.algorithms.merge_sort"
local radix = require "computeshader.algorithms.radix"
local radix_groups = require "computeshader.algorithms.radix_groups"
local radix_items = require "computeshader.algorithms.radix_items"

---Keys and their values. Where there are no values, the keys stand in for them as a kernel's argument.
---@class cs.SortBuffers
---@field keys cs.Buffer
---@field values cs.Buffer

---One sort. It makes every allocation and kernel before it writes to `own`, so a failure leaves the keys unchanged.
---@class cs.Sort
---@field own cs.SortBuffers
---@field spare cs.SortBuffers
---@field count integer
---@field bits integer
---@field key cs.TypeSpec
---@field value cs.TypeSpec|false

---@param job cs.Job
---@param keys cs.Buffer
---@param values cs.Buffer?
---@param bits integer
---@return cs.Buffer keys
local function sort_numbers(job, keys, values, bits)
  local shape, count, key, value = job.shape, #keys, keys.type, values and values.type or false
  if count < 2 then
    return keys
  end
  local own = { keys = keys, values = values or keys }
  ---@type cs.Sort
  local sort = { own = own, spare = own, count = count, bits = bits, key = key, value = value }
  if not shape.cooperates or count > shape.merge.items then
    local spare_keys = job:scratch("keys", key, count)
    sort.spare = { keys = spare_keys, values = value and job:scratch("values", value, count) or spare_keys }
  end
  if shape.cooperates and count <= shape.merge.up_to then
    merge_sort(job, sort)
    return keys
  end
  (shape.cooperates and radix_groups or radix_items)(job, sort)
  if math.ceil(bits / radix.BITS) % 2 == 1 then
    keys:copy(sort.spare.keys, { count = count, queue = job.queue })
    if values then
      values:copy(sort.spare.values, { count = count, queue = job.queue })
    end
  end
  return keys
end

---@type cs.KernelMaker
local function numberer()
  local function number(order)
    order[lang.global_id(0)] = lang.global_id(0)
  end
  return { "int[]" }, number, { unchecked = true }
end

---@type cs.KernelMaker
local function gatherer(_, element)
  local function gather(values, old, order)
    values[lang.global_id(0)] = old[order[lang.global_id(0)]]
  end
  return { cs.array(element), cs.array(element), "int[]" }, gather, { unchecked = true }
end

---Values other than plain numbers move once: their indices are sorted in their place.
---@param job cs.Job
---@param keys cs.Buffer
---@param values cs.Buffer?
---@param bits integer
---@return cs.Buffer keys
return function(job, keys, values, bits)
  if not values or elements[values.type] or #keys < 2 then
    return sort_numbers(job, keys, values, bits)
  end
  local count, gather = #keys, job:kernel(gatherer, values.type)
  local order, old = job:scratch("order", "int", count), job:scratch("old values", values.type, count)
  job:run(job:kernel(numberer), count, { order })
  old:copy(values, job.options)
  sort_numbers(job, keys, order:slice(0, count), bits)
  job:run(gather, count, { values, old, order })
  return keys
end
