-- The memory in which a run of a Lua kernel records who touches the arrays that it tracks.
local errors = require "computeshader.base.errors"
local hidden = require "computeshader.data.hidden"
local scratch = require "computeshader.memory.scratch"
local transfer = require "computeshader.memory.transfer"

---A kernel indexes no more.
local MOST_WORDS = 2 ^ 31 - 1
local TOO_LARGE = "looking for races in '%s' needs a record of %.0f MiB, over this device's limit of %.0f; "
  .. "write to a second buffer, run on smaller parts, or give unchecked = true"
local MOST_TICKETS, ZERO = hidden.MOST_TICKETS, ("\0"):rep(4)

---The first ticket that no run has used in each record. All the kernels of a queue share one.
local next_tickets = setmetatable({}, { __mode = "k" })

---Words that hold the entries of some arrays: one, or several that overlap.
---@class cs.RecordArea
---@field first number where the arrays start in their memory, in words of the record
---@field last number
---@field start number in the record

---@param record cs.Record
---@param spans table<cs.Resource, cs.Span>
---@param groups number in the run
---@return table<cs.RecordRegion, { area: cs.RecordArea, first: number, last: number }> extents
---@return cs.RecordArea[] areas
local function lay_out(record, spans, groups)
  local extents, areas = {}, {}
  for _, region in ipairs(record) do
    local span, area = spans[region.array], nil
    local first = span and math.floor(span.start / span.stride) * 1.0 * region.words or 0
    local last = first + (span and span.length or groups) * 1.0 * region.words
    for _, other in ipairs(span and areas or {}) do
      area = other.memory == span.memory and other.element == region.array.type.element and other or area
    end
    if not area then
      area =
        { memory = span and span.memory, element = region.array.type.element, first = first, last = last }
      areas[#areas + 1] = area
    end
    area.first, area.last = math.min(area.first, first), math.max(area.last, last)
    extents[region] = { area = area, first = first, last = last }
  end
  return extents, areas
end

---@param areas cs.RecordArea[] each gains its start
---@return number words
local function place(areas)
  local words = 0
  for _, area in ipairs(areas) do
    area.start, words = words, words + area.last - area.first
  end
  return math.max(words, 1)
end

---@param translation cs.Translation
---@param binding table with the `spans` as last bound
---@return fun(on: cs.Queue, values: any[], items: integer[])? before_launch nil if the build tracks nothing
return function(translation, binding)
  local record, gpu, group_size = translation.record, binding.gpu, translation.group_size
  if not (record and binding.record_slot) then
    return nil
  end
  local most = math.min(gpu.limits.buffer_size / 4, MOST_WORDS)
  local function set(values, resource, value)
    local slot = binding.slots_of[resource][1]
    values[slot and slot.index or 0] = value
  end
  return function(on, values, items)
    local count, groups = 1.0, 1.0
    for axis, extent in ipairs(group_size) do
      count, groups = count * items[axis], groups * math.ceil(items[axis] / extent)
    end
    local extents, areas = lay_out(record, binding.spans, groups)
    local words = place(areas)
    if words > most then
      errors.raise("argument", TOO_LARGE, record[1].array.name, math.ceil(words / 2 ^ 18), most / 2 ^ 18)
    end
    for region, extent in pairs(extents) do
      set(values, region.start, extent.area.start + extent.first - extent.area.first)
      set(values, region.count, (extent.last - extent.first) / region.words)
    end
    local buffer = scratch.take(
      gpu,
      record.floor and "computeshader.races" or "computeshader.group_races",
      "uint",
      words,
      on
    )
    local first, tickets = next_tickets[buffer] or 1, math.min(math.max(count, 1), MOST_TICKETS)
    if not record.floor or first + tickets > 2 * MOST_TICKETS then
      transfer.fill(on, { buffer, 0, 0, 0, record.floor and buffer.size or 4 * words, 1, 1 }, ZERO)
      first = 1
    end
    if record.floor then
      set(values, record.floor, first * hidden.TICKET)
      set(values, record.tickets, tickets)
    end
    values[binding.record_slot], next_tickets[buffer] = buffer, first + tickets
  end
end
