-- Steps that the items of a group take together, inside kernels.
local lang = require "computeshader.lang"

local groups = {}

local subgroup_id, subgroup_lane, subgroup_shuffle_up =
  lang.subgroup_id, lang.subgroup_lane, lang.subgroup_shuffle_up

local LANES = 32
groups.LANES = LANES

---@return integer mask of the lanes before this item's
function groups.lanes_below()
  return lang.lshift(lang.uint(1), subgroup_lane()) - 1
end

---@param value number
---@return number before the sum of the lanes before this item's
---@return number total the sum of the whole sub-group
function groups.scan_lanes(value)
  local through = lang.subgroup_scan(value)
  local before = subgroup_shuffle_up(through, 1)
  return subgroup_lane() > 0 and before or 0, lang.subgroup_shuffle(through, LANES - 1)
end

---This contains one barrier. The caller needs another before it reuses `totals`.
---@param totals cs.Memory shared, with an element for each sub-group
---@param value number the same throughout a sub-group
---@return number before the sum of the sub-groups before this item's
---@return number total the sum of the whole group
function groups.scan_subgroups(totals, value)
  if subgroup_lane() == 0 then
    totals[subgroup_id()] = value
  end
  lang.barrier()
  local total = totals[0]
  local before = subgroup_id() > 0 and total or 0
  for other = 1, lang.unroll(#totals - 1) do
    total = total + totals[other]
    before = subgroup_id() > other and total or before
  end
  return before, total
end

---Counts one of `total` callers. The last of them zeroes the counter, which saves the next run a fill.
---@param counter cs.Memory
---@param total integer
---@return integer earlier how many called before
local function count_to(counter, total)
  local earlier = lang.int(lang.atomic_add(counter, 0, 1))
  if earlier == total - 1 then
    lang.atomic_store(counter, 0, 0)
  end
  return earlier
end
groups.count_to = count_to

---Whether every other group of the run has got here already. If so, what they stored is visible, and the
---counter is zero again. Only the group's first item may have stored.
---@param arrivals cs.Memory a zeroed counter
---@return boolean
function groups.is_last(arrivals)
  local earlier = lang.shared("int", 1)
  if lang.local_id(0) == 0 then
    lang.memory_fence()
    earlier[0] = count_to(arrivals, lang.group_count(0))
    lang.memory_fence()
  end
  lang.barrier()
  return earlier[0] == lang.group_count(0) - 1
end

return groups
