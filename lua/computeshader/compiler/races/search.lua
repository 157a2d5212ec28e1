-- Looks for two items that race, among a few that are followed through a kernel with a run's own arguments.
-- What it finds is certain to happen, unless the data leaves a write unmade or an index at the item's own element.
local dry_run = require "computeshader.compiler.races.dry_run"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"
local variation = require "computeshader.compiler.races.variation"

---@class cs.DryRun
---@field body cs.Node
---@field updates table<cs.Node, cs.Update>
---@field marked table<cs.Resource, boolean> the arrays in which every store is of one and the same constant
---@field effects table<cs.Node, cs.Effects> a cache
---@field group_size integer[]
---@field items integer[] on each axis
---@field inputs table<cs.Resource, any> the values that are known
---@field spans table<cs.Resource, cs.Span> by buffer

---Where a buffer lies.
---@class cs.Span
---@field memory any the same for the slices of one buffer
---@field start integer in bytes
---@field finish integer
---@field stride integer
---@field length integer

---@class cs.Race
---@field write cs.DryAccess
---@field other? cs.DryAccess another item's read, or its update; nil where there are more items than elements
---@field is_update boolean
---@field is_possible? boolean the data decides whether the write is made
---@field is_scattered? boolean the data chooses the index of one of the two

local MOST_ITEMS = 40
---A write that the data decides on is a race if it would be one at so many places. One or two may be special
---elements that the data never has written, such as the first.
local LEAST_POSSIBLE_PLACES = 3

local function group_of(run, ids)
  local size = run.group_size
  return ("%d %d %d"):format(
    math.floor(ids[1] / size[1]),
    math.floor(ids[2] / size[2]),
    math.floor(ids[3] / size[3])
  )
end

---@return any memory
---@return string? address in it; nil if it is unknown
local function locate(run, access)
  local span, index = run.spans[access.resource], access.index
  if span then
    return span.memory, index and ("%.0f%s"):format(span.start + index * span.stride, access.part)
  end
  return access.resource, index and ("%.0f%s %s"):format(index, access.part, access.item.group)
end

local function is_copy_of_itself(run, write)
  local memory, address = locate(run, write)
  local source_memory, source = locate(run, write.copies or write)
  return write.copies and memory == source_memory and address == source
end

---Follows an item, if the run has it, and notes what it writes.
---@return cs.DryItem?
local function add_item(search, x, y, z)
  local run, ids = search.run, { x, y, z }
  for axis = 1, 3 do
    if ids[axis] < 0 or ids[axis] >= run.items[axis] or ids[axis] % 1 ~= 0 then
      return nil
    end
  end
  local key = ("%.0f %.0f %.0f"):format(x, y, z)
  if not search.items[key] then
    local item = dry_run(run, ids)
    item.group, search.work = group_of(run, ids), search.work + item.work
    search.items[key], search.items[#search.items + 1] = item, item
    for _, write in ipairs(item.possible_writes) do
      write.memory, write.address = locate(run, write)
    end
    for _, access in ipairs(item.accesses) do
      access.memory, access.address = locate(run, access)
      if access.statement and access.address and not is_copy_of_itself(run, access) then
        local writes = search.writes[access.memory] or {}
        search.writes[access.memory], writes[access.address] = writes, writes[access.address] or {}
        table.insert(writes[access.address], access)
      end
    end
  end
  return search.items[key]
end

---Neighbours at the start of the run, inside it, and at its end.
local function add_neighbours(search)
  local items = search.run.items
  for _, share in ipairs({ 0, 0.43, 1 }) do
    local x, y, z =
      math.floor((items[1] - 1) * share),
      math.floor((items[2] - 1) * share),
      math.floor((items[3] - 1) * share)
    local step = share == 1 and -1 or 1
    add_item(search, x, y, z)
    add_item(search, x + step, y, z)
    add_item(search, x, y + step, z)
    add_item(search, x, y, z + step)
  end
end

---An item usually writes at its id plus a constant, which suggests who writes what another reads.
local function add_suspects(search)
  local run = search.run
  for i = 1, #search.items do
    local item = search.items[i]
    local ids, own = item.ids, {}
    local accesses = nodes.append(nodes.append({}, item.accesses), item.possible_writes) --[[@as cs.DryAccess[] ]]
    for _, access in ipairs(accesses) do
      own[access.memory] = own[access.memory] or access.statement and access.index and access
    end
    for _, access in ipairs(accesses) do
      local write, span = own[access.memory], run.spans[access.resource]
      if write and access.index and #search.items < MOST_ITEMS then
        local shift = span and (span.start - run.spans[write.resource].start) / span.stride or 0
        local x, width =
          ids[1] + access.index + shift - write.index, span and run.items[1] or run.group_size[1]
        add_item(search, x, ids[2], ids[3])
        add_item(search, x % width, ids[2] + math.floor(x / width), ids[3])
      end
      if i == 1 and run.updates[access.statement] and #search.items < MOST_ITEMS then
        -- An index that wraps round comes back to where it began.
        add_item(search, span and span.length or access.resource.type.count, 0, 0)
        add_item(search, 240, 0, 0)
        add_item(search, 256, 0, 0)
      end
    end
  end
end

local function is_before(a, b)
  if a.item == b.item then
    return a.order < b.order
  end
  return a.item.group == b.item.group and (a.phase < b.phase or a.phase == b.phase and a.step < b.step)
end

local function are_concurrent(a, b)
  return a.item ~= b.item and not is_before(a, b) and not is_before(b, a)
end

---Items that all store one value may each read it back, and so may groups after a barrier.
local function has_own_write(search, read, rival)
  local ids, size = {}, search.run.group_size
  if rival.item.group ~= read.item.group and rival.phase < read.phase then
    for axis = 1, 3 do
      ids[axis] = read.item.ids[axis] - read.item.ids[axis] % size[axis] + rival.item.ids[axis] % size[axis]
    end
    add_item(search, ids[1], ids[2], ids[3])
  end
  for _, write in ipairs(search.writes[read.memory][read.address]) do
    if write.statement == rival.statement and write.phase == rival.phase and is_before(write, read) then
      return true
    end
  end
  return false
end

local function also_writes(search, read)
  for _, write in ipairs(search.writes[read.memory][read.address]) do
    if write.item == read.item and write.phase == read.phase and write.order > read.order then
      return true
    end
  end
  return false
end

---@return cs.Race?
local function race_with(search, access, wants_update)
  local updates = search.run.updates
  local own = updates[access.statement]
  if wants_update and not (own and not own.is_harmless) or not wants_update and not access.is_used then
    return nil
  end
  for _, write in ipairs((search.writes[access.memory] or {})[access.address] or {}) do
    local update = updates[write.statement]
    if are_concurrent(write, access) then
      -- Reading a value that only moves one way is how relaxation, such as Floyd and Warshall's, works.
      local is_relaxed = update and update.is_monotone
      if
        wants_update and update or not (wants_update or is_relaxed or has_own_write(search, access, write))
      then
        return { write = write, other = access, is_update = wants_update or also_writes(search, access) }
      end
    end
  end
end

---@return cs.Race? race in an update that every item makes, at more unknown places than there can be
local function crowded_update(search)
  local run, counts = search.run, {}
  for _, item in ipairs(search.items) do
    for _, access in ipairs(item.accesses) do
      local update, span = run.updates[access.statement], run.spans[access.resource]
      if update and not access.index and not update.is_harmless and not update.is_scattered then
        local seen, size = counts[access.statement] or { count = 0 }, span and run.items or run.group_size
        seen.count, seen[item], counts[access.statement] = seen.count + (seen[item] and 0 or 1), true, seen
        local places = update.index == variation.SAME and 1
          or span and span.length
          or access.resource.type.count
        local is_crowded = update.index ~= variation.BY_ID and size[1] * 1.0 * size[2] * size[3] > places
        if is_crowded and seen.count == #search.items and access.phase == 0 then
          return { write = access, is_update = true }
        end
      end
    end
  end
end

---@return boolean disturbs whether others must not read what the write changes
local function disturbs(run, write)
  local update = run.updates[write.statement]
  return not (run.marked[write.resource] or update and update.is_monotone or is_copy_of_itself(run, write))
end

local function each_access(search, list_name, visit)
  for _, item in ipairs(search.items) do
    for _, access in ipairs(item[list_name]) do
      local race = visit(access)
      if race then
        return race
      end
    end
  end
end

---@return cs.Race? race between a read and a write that the data decides on, as in sand that falls in place
local function possible_race(search)
  local reads, places = {}, {}
  each_access(search, "accesses", function(read)
    if read.is_used and read.address then
      local list = reads[read.address] or {}
      reads[read.address], list[#list + 1] = list, read
    end
  end)
  return each_access(search, "possible_writes", function(write)
    for _, read in ipairs(disturbs(search.run, write) and reads[write.address] or {}) do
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
local function scattered_race(search)
  local run, tried = search.run, {}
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
    for _, item in ipairs(search.items) do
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
  return each_access(search, "accesses", race_at) or each_access(search, "possible_writes", race_at)
end

local function first_race(search, wants_update)
  for i = 1, #search.items do
    for _, access in ipairs(search.items[i].accesses) do
      local race = race_with(search, access, wants_update)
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
  local search = { run = run, items = {}, writes = {}, work = 0 }
  add_neighbours(search)
  add_suspects(search)
  local race = first_race(search, true) or crowded_update(search) or first_race(search, false)
  return race or possible_race(search) or scattered_race(search), search.work
end
