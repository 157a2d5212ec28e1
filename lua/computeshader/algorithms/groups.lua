-- Steps that the items of a group take together, inside kernels.
local lang = require "computeshader.lang"

local groups = {}

local subgroup_id, subgroup_lane, subgroup_shuffle_up =
  lang.subgroup_id, lang.subgroup_lane, lang.subgroup_shuffle_up

groups.LANES = 32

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
  return subgroup_lane() > 0 and before or 0, lang.subgroup_shuffle(through, groups.LANES - 1)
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

return groups
