-- Finds the arrays in which the data decides whether two items race. The device has to track those.
local nodes = require "computeshader.compiler.ir.nodes"
local possible_run = require "computeshader.compiler.races.possible_run"
local samples = require "computeshader.compiler.races.sample"
local variation = require "computeshader.compiler.races.variation"

local doubts = {}

---A read and a write that two items may make at one place.
---@class cs.Doubt
---@field store cs.Node
---@field written cs.Resource
---@field read cs.Resource another argument, where two share memory
---@field place? cs.Place of the store
---@field has_atomic boolean one of the two is an atomic addition

---The arrays that a build tracks, each with a doubt that it has a part in.
---@alias cs.Tracked table<cs.Resource, cs.Doubt>

local function starts_with(part, start)
  return (part .. "."):sub(1, #start + 1) == start .. "."
end

local function is_addition(access)
  return access.statement ~= nil and access.statement.op == "atomic"
end

---@return cs.DryAccess[] reads an atomic addition is one
---@return cs.DryAccess[] writes that others must not read
local function reads_and_writes(facts, items)
  local reads, writes = {}, {}
  for _, item in ipairs(items) do
    for _, access in ipairs(item.accesses) do
      local list = access.is_used and not facts.harmless_loads[access.node] and reads
        or facts.disturbing[access.statement] and writes
        or {}
      list[#list + 1] = access
    end
    nodes.append(reads, item.adds)
    for _, addition in ipairs(item.adds) do
      writes[#writes + 1] = addition.resource.kind == "shared" and addition or nil
    end
  end
  return reads, writes
end

---@param facts cs.RaceFacts
---@param read cs.DryAccess
---@param write cs.DryAccess
---@return boolean would whether the two would race at one element, with no watch to notice
local function would_race(facts, read, write)
  return (starts_with(read.part, write.part) or starts_with(write.part, read.part))
    and not (is_addition(read) and is_addition(write))
    and not (facts.watched[write.statement] and facts.watched_loads[read.node])
end

---@param found cs.Tracked
local function add(found, read, write)
  local doubt = {
    store = write.statement,
    written = write.resource,
    read = read.resource,
    place = write.place,
    has_atomic = is_addition(read) or is_addition(write),
  }
  found[write.resource], found[read.resource] = found[write.resource] or doubt, found[read.resource] or doubt
end

---@param facts cs.RaceFacts
---@param access cs.DryAccess
---@return boolean
local function is_scattered(facts, access)
  return not access.index and variation.is_scattered_place(facts.variation, access.node)
end

---Compares the accesses that could be at any element with all the others.
---@param found cs.Tracked
---@param reads cs.DryAccess[]
---@param writes cs.DryAccess[]
---@param rules table<string, function> `is_anywhere` and `is_copy` of one access, and `may_meet` of two
local function add_unplaced(found, facts, reads, writes, rules)
  local is_anywhere = {}
  local function distinct(accesses)
    local list, seen = {}, {}
    for _, access in ipairs(accesses) do
      local source = access.statement or access.node
      is_anywhere[access], seen[source] = rules.is_anywhere(access), seen[source] or {}
      local key = ("%s %d %d %s"):format(
        access.part,
        access.phase,
        access.step,
        tostring(is_anywhere[access])
      )
      if not (seen[source][key] or rules.is_copy(access)) then
        list[#list + 1], seen[source][key] = access, true
      end
    end
    return list
  end
  reads, writes = distinct(reads), distinct(writes)
  for _, write in ipairs(writes) do
    for _, read in ipairs(reads) do
      if
        (is_anywhere[read] or is_anywhere[write])
        and rules.may_meet(read, write)
        and would_race(facts, read, write)
      then
        add(found, read, write)
      end
    end
  end
end

---Compares the accesses whose elements are known.
---@param found cs.Tracked
---@param sample cs.ItemSample
local function add_placed(found, facts, reads, all_writes, sample)
  local writes = {}
  for _, write in ipairs(all_writes) do
    if write.element and not samples.is_copy_of_itself(write) then
      writes[write.element] = writes[write.element] or {}
      table.insert(writes[write.element], write)
    end
  end
  for _, read in ipairs(reads) do
    for _, write in ipairs(writes[read.element] or {}) do
      if
        write.memory == read.memory
        and not (found[read.resource] and found[write.resource])
        and samples.are_concurrent(read, write)
        and would_race(facts, read, write)
        and not samples.has_own_write(sample, read, write)
      then
        add(found, read, write)
      end
    end
  end
end

local function are_in_step(a, b)
  return a.phase == b.phase and a.step == b.step
end

---@param facts cs.RaceFacts
---@return cs.Tracked found whatever the run: those with an index that the data chooses
function doubts.of_kernel(facts)
  local run =
    { body = facts.body, effects = facts.effects, group_size = facts.geometry.group_size, inputs = {} }
  local found, reads, writes = {}, reads_and_writes(facts, { possible_run(run, {}) })
  add_unplaced(found, facts, reads, writes, {
    is_anywhere = function(access)
      return is_scattered(facts, access)
    end,
    -- Only a run's own numbers can show that a part is copied to another element, and not back to its own.
    is_copy = function(write)
      local source = write.copies
      return source
        and source.resource == write.resource
        and source.part == write.part
        and not (is_scattered(facts, source) or is_scattered(facts, write))
    end,
    may_meet = function(read, write)
      return read.resource == write.resource and (read.resource.kind == "buffer" or are_in_step(read, write))
    end,
  })
  return found
end

---@param facts cs.RaceFacts
---@param run cs.DryRun
---@return cs.Tracked found in that run
---@return integer work how many nodes were visited
function doubts.of_run(facts, run)
  local found, sample, has_groups = {}, samples.take(run, possible_run), false
  for axis, extent in ipairs(run.group_size) do
    has_groups = has_groups or run.items[axis] > extent
  end
  local reads, writes = reads_and_writes(facts, sample.items[2] and sample.items or {}) -- one item has no rival
  add_placed(found, facts, reads, writes, sample)
  add_unplaced(found, facts, reads, writes, {
    is_anywhere = function(access)
      return not access.index
        and (access.is_scattered or not access.is_after_skip or is_scattered(facts, access))
    end,
    is_copy = function(write)
      return write.address and samples.is_copy_of_itself(write)
    end,
    may_meet = function(read, write)
      local a, b = run.spans[read.resource], run.spans[write.resource]
      return read.memory == write.memory
        and (not a or a.start < b.finish and b.start < a.finish)
        and (a and has_groups or are_in_step(read, write))
    end,
  })
  return found, sample.work
end

return doubts
