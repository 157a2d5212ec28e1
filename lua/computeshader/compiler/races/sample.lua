-- Chooses the few items of a run that the host follows, and compares the places and the order of their accesses.
local nodes = require "computeshader.compiler.ir.nodes"

---@class cs.DryRun
---@field body cs.Node
---@field updates table<cs.Node, cs.Update>
---@field disturbing table<cs.Node, true> the stores whose places others must not read
---@field hurries? integer a count that possible_run.lua keeps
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

---@class cs.ItemSample
---@field run cs.DryRun
---@field follow fun(run: cs.DryRun, ids: integer[]): cs.DryItem
---@field items table the items in order, and by their ids
---@field writes table<any, table<string, cs.DryAccess[]>> by memory and address
---@field work integer nodes visited

---Beyond the first neighbours, items are added only up to these.
local MOST_ITEMS, MOST_WORK = 40, 20000

local function group_of(run, ids)
  local size = run.group_size
  return ("%d %d %d"):format(
    math.floor(ids[1] / size[1]),
    math.floor(ids[2] / size[2]),
    math.floor(ids[3] / size[3])
  )
end

---Gives an access its memory, and its element and address if its index is known.
local function locate(run, access)
  local span, index = run.spans[access.resource], access.index
  access.memory = span and span.memory or access.resource
  access.element = index
    and (
      span and ("%.0f"):format(span.start + index * span.stride)
      or ("%.0f %s"):format(index, access.item.group)
    )
  access.address = index and access.element .. access.part
  if access.copies then
    locate(run, access.copies) -- a read that the item is unsure of is in no list
  end
end

---@param write cs.DryAccess
---@return boolean
local function is_copy_of_itself(write)
  local source = write.copies
  return source ~= nil and source.memory == write.memory and source.address == write.address
end

---Follows an item, if the run has it, and notes what it writes.
---@return cs.DryItem?
local function add_item(sample, x, y, z)
  local run, ids = sample.run, { x, y, z }
  for axis = 1, 3 do
    if ids[axis] < 0 or ids[axis] >= run.items[axis] or ids[axis] % 1 ~= 0 then
      return nil
    end
  end
  local key = ("%.0f %.0f %.0f"):format(x, y, z)
  if not sample.items[key] then
    local item = sample.follow(run, ids)
    item.group, sample.work = group_of(run, ids), sample.work + item.work
    sample.items[key], sample.items[#sample.items + 1] = item, item
    for _, list in ipairs({ item.accesses, item.possible_writes, item.adds }) do
      for _, access in ipairs(list) do
        locate(run, access)
      end
    end
    for _, access in ipairs(item.accesses) do
      if access.statement and access.address and not is_copy_of_itself(access) then
        local writes = sample.writes[access.memory] or {}
        sample.writes[access.memory], writes[access.address] = writes, writes[access.address] or {}
        table.insert(writes[access.address], access)
      end
    end
  end
  return sample.items[key]
end

---Neighbours at the start of the run, inside it, and at its end.
local function add_neighbours(sample)
  local items = sample.run.items
  for _, share in ipairs({ 0, 0.43, 1 }) do
    local x, y, z =
      math.floor((items[1] - 1) * share),
      math.floor((items[2] - 1) * share),
      math.floor((items[3] - 1) * share)
    local step = share == 1 and -1 or 1
    add_item(sample, x, y, z)
    add_item(sample, x + step, y, z)
    add_item(sample, x, y + step, z)
    add_item(sample, x, y, z + step)
  end
end

local function has_room(sample)
  return #sample.items < MOST_ITEMS and sample.work < MOST_WORK
end

---An item usually writes at its id plus a constant, which suggests who writes what another reads.
local function add_suspects(sample)
  local run = sample.run
  for i = 1, #sample.items do
    local item = sample.items[i]
    local ids, own = item.ids, {}
    local accesses = nodes.append(nodes.append({}, item.accesses), item.possible_writes) --[[@as cs.DryAccess[] ]]
    for _, access in ipairs(accesses) do
      own[access.memory] = own[access.memory] or access.statement and access.index and access
    end
    for _, access in ipairs(accesses) do
      local write, span = own[access.memory], run.spans[access.resource]
      if write and access.index and has_room(sample) then
        local shift = span and (span.start - run.spans[write.resource].start) / span.stride or 0
        local x, width =
          ids[1] + access.index + shift - write.index, span and run.items[1] or run.group_size[1]
        add_item(sample, x, ids[2], ids[3])
        add_item(sample, x % width, ids[2] + math.floor(x / width), ids[3])
      end
      if i == 1 and run.updates[access.statement] and has_room(sample) then
        -- An index that wraps round comes back to where it began.
        add_item(sample, span and span.length or access.resource.type.count, 0, 0)
        add_item(sample, 240, 0, 0)
        add_item(sample, 256, 0, 0)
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
local function has_own_write(sample, read, rival)
  local ids, size = {}, sample.run.group_size
  if rival.item.group ~= read.item.group and rival.phase < read.phase then
    for axis = 1, 3 do
      ids[axis] = read.item.ids[axis] - read.item.ids[axis] % size[axis] + rival.item.ids[axis] % size[axis]
    end
    add_item(sample, ids[1], ids[2], ids[3])
  end
  for _, write in ipairs((sample.writes[read.memory] or {})[read.address] or {}) do
    if write.statement == rival.statement and write.phase == rival.phase and is_before(write, read) then
      return true
    end
  end
  return false
end

---@param run cs.DryRun
---@param follow fun(run: cs.DryRun, ids: integer[]): cs.DryItem
---@return cs.ItemSample
local function take(run, follow)
  local sample = { run = run, follow = follow, items = {}, writes = {}, work = 0 }
  add_neighbours(sample)
  add_suspects(sample)
  return sample
end

return {
  are_concurrent = are_concurrent,
  has_own_write = has_own_write,
  is_copy_of_itself = is_copy_of_itself,
  take = take,
}
