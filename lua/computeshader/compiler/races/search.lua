-- Looks for two items that race, among a few that are followed through a kernel with a run's own arguments.
-- What it finds is certain to happen, unless the data leaves a write unmade or an index at the item's own element.
local dry_run = require "computeshader.compiler.races.dry_run"
local samples = require "computeshader.compiler.races.sample"
local types = require "computeshader.compiler.ir.types"
local variation = require "computeshader.compiler.races.variation"

---@class cs.Race
---@field write cs.DryAccess
---@field other? cs.DryAccess another item's read, or its update; nil where there are more items than elements
---@field is_update? boolean
---@field is_total? boolean the write is an atomic addition
---@field is_possible? boolean the data decides whether the write is made
---@field is_scattered? boolean the data chooses the index of one of the two

local are_concurrent, has_own_write = samples.are_concurrent, samples.has_own_write
---A write that the data decides on is a race if it would be one at so many places. One or two may be special
---elements that the data never has written, such as the first.
local LEAST_POSSIBLE_PLACES = 3

local function also_writes(sample, read)
  for _, write in ipairs(sample.writes[read.memory][read.address]) do
    if write.item == read.item and write.phase == read.phase and write.order > read.order then
      return true
    end
  end
  return false
end

---@return cs.Race?
local function race_with(sample, access, wants_update)
  local updates = sample.run.updates
  local own = updates[access.statement]
  if wants_update and not (own and not own.is_harmless) or not wants_update and not access.is_used then
    return nil
  end
  for _, write in ipairs((sample.writes[access.memory] or {})[access.address] or {}) do
    local update = updates[write.statement]
    if are_concurrent(write, access) then
      -- Reading a value that only moves one way is how relaxation, such as Floyd and Warshall's, works.
      local is_relaxed = update and update.is_monotone
      if
        wants_update and update or not (wants_update or is_relaxed or has_own_write(sample, access, write))
      then
        return { write = write, other = access, is_update = wants_update or also_writes(sample, access) }
      end
    end
  end
end

---@return cs.Race? race in an update that every item makes, at more unknown places than there can be
local function crowded_update(sample)
  local run, counts = sample.run, {}
  for _, item in ipairs(sample.items) do
    for _, access in ipairs(item.accesses) do
      local update, span = run.updates[access.statement], run.spans[access.resource]
      if update and not access.index and not update.is_harmless and not update.is_scattered then
        local seen, size = counts[access.statement] or { count = 0 }, span and run.items or run.group_size
        seen.count, seen[item], counts[access.statement] = seen.count + (seen[item] and 0 or 1), true, seen
        local places = update.index == variation.SAME and 1
          or span and span.length
          or access.resource.type.count
        local is_crowded = update.index ~= variation.BY_ID and size[1] * 1.0 * size[2] * size[3] > places
        if is_crowded and seen.count == #sample.items and access.phase == 0 then
          return { write = access, is_update = true }
        end
      end
    end
  end
end

---@return boolean disturbs whether others must not read what the write changes
local function disturbs(run, write)
  return run.disturbing[write.statement] and not samples.is_copy_of_itself(write)
end

local function each_access(sample, list_name, visit)
  for _, item in ipairs(sample.items) do
    for _, access in ipairs(item[list_name]) do
      local race = visit(access)
      if race then
        return race
      end
    end
  end
end

---@return cs.Race? race between a read and a write that the data decides on, as in sand that falls in place
local function possible_race(sample)
  local reads, places = {}, {}
  each_access(sample, "accesses", function(read)
    if read.is_used and read.address then
      local list = reads[read.address] or {}
      reads[read.address], list[#list + 1] = list, read
    end
  end)
  return each_access(sample, "possible_writes", function(write)
    for _, read in ipairs(disturbs(sample.run, write) and reads[write.address] or {}) do
      if read.memory == write.memory and are_concurrent(write, read) then
        local seen = places[write.statement] or { count = 0 }
        seen.count = seen.count + (seen[write.index] and 0 or 1)
        places[write.statement], seen[write.index] = seen, true
        return seen.count >= LEAST_POSSIBLE_PLACES and { write = write, other = read, is_possible = true }
      end
    end
  end)
end

---@return boolean is_own whether the array has one element for each item, and this is its item's
local function is_own_element(run, access)
  local span, index, count = run.spans[access.resource], 0, 1
  for axis, extent in ipairs(span and run.items or run.group_size) do
    index, count = index + count * (access.item.ids[axis] % extent), count * extent
  end
  return access.index == index and count > 1 and count >= (span and span.length or access.resource.type.count)
end

---@return cs.DryAccess? own the item's read of its own element, if `scattered` is a write, and else its write
local function own_rival(run, item, scattered)
  local span = run.spans[scattered.resource]
  for _, own in ipairs(item.accesses) do
    if
      own.memory == scattered.memory
      and own.part == scattered.part
      and own.phase == scattered.phase
      and own.step == scattered.step
      and (scattered.statement and own.is_used or not scattered.statement and own.statement and disturbs(
        run,
        own
      ))
      and (not span or span.start == run.spans[own.resource].start and span.length <= run.spans[own.resource].length)
      and is_own_element(run, own)
    then
      return own
    end
  end
end

---@return cs.Race? race at an index that the data chooses, in an array whose every element its own item uses
local function scattered_race(sample)
  local run, tried = sample.run, {}
  local function race_at(access)
    if not (access.is_scattered and (access.is_used or access.statement and disturbs(run, access))) then
      return nil
    end
    local key = ("%d%s %d %d %s"):format(
      types.serial(access.resource),
      access.part,
      access.phase,
      access.step,
      tostring(access.is_used)
    )
    if tried[key] then
      return nil
    end
    local own
    tried[key] = true
    for _, item in ipairs(sample.items) do
      own = own_rival(run, item, access)
      if not own then
        return nil
      end
    end
    return {
      write = access.statement and access or own,
      other = access.statement and own or access,
      is_scattered = true,
    }
  end
  return each_access(sample, "accesses", race_at) or each_access(sample, "possible_writes", race_at)
end

---@return cs.Race? race in which an item adds to a total by an atomic, and reads it while others are still adding
local function early_total(sample)
  local adds = {}
  each_access(sample, "adds", function(add)
    local list = adds[add.address] or {}
    adds[add.address or add], list[#list + 1] = list, add
  end)
  return each_access(sample, "accesses", function(read)
    local has_added, rival = false, nil
    for _, add in ipairs(read.is_used and adds[read.address] or {}) do
      if add.memory == read.memory then
        has_added = has_added or add.item == read.item and add.order < read.order
        rival = rival or are_concurrent(add, read) and add
      end
    end
    return has_added and rival and { write = rival, other = read, is_total = true }
  end)
end

local function first_race(sample, wants_update)
  for i = 1, #sample.items do
    for _, access in ipairs(sample.items[i].accesses) do
      local race = race_with(sample, access, wants_update)
      if race then
        return race
      end
    end
  end
end

---@param run cs.DryRun
---@return cs.Race? race
---@return integer work how many nodes were visited
return function(run)
  local sample = samples.take(run, dry_run)
  local race = first_race(sample, true) or crowded_update(sample) or first_race(sample, false)
  return race or possible_race(sample) or scattered_race(sample) or early_total(sample), sample.work
end
