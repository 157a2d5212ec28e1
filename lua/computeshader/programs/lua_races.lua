-- Refuses a run of a checked Lua kernel in which two items race, and finds the arrays that the device must track.
local doubts = require "computeshader.compiler.races.doubts"
local errors = require "computeshader.base.errors"
local problem = require "computeshader.compiler.problem"
local search = require "computeshader.compiler.races.search"
local types = require "computeshader.compiler.ir.types"

---A kernel whose arguments keep changing is searched until this many nodes have been visited, which takes
---about 50 ms in all. Runs of one item, of several, and with buffers that overlap, each have so many.
local BUDGET = 60000
---An indirect run gives a size beyond any int.
local MOST_ITEMS = 2 ^ 31 - 1
local UNKNOWN, SPENT = {}, {}

local function item_name(item, items)
  local format = items[3] > 1 and "(%.0f, %.0f, %.0f)" or items[2] > 1 and "(%.0f, %.0f)" or "%.0f"
  return format:format(item.ids[1], item.ids[2], item.ids[3])
end

---@param translation cs.Translation
---@param race cs.Race
---@param items integer[]
local function refuse(translation, race, items)
  local write, other = race.write, race.other
  local name, kind, place = write.resource.name, "kernel", (race.is_update and write or other).place
  local text
  if not other then
    text = ("several items would update one element of '%s' at once, and lose updates; "):format(name)
      .. "use atomic_add, or another atomic"
  elseif race.is_total then
    local advice = write.resource.kind == "shared" and "put barrier() before the read"
      or "read it in the next run"
    local format = "item %s would read index %.0f of '%s' while item %s is still adding to it; %s"
    text =
      format:format(item_name(other.item, items), other.index, name, item_name(write.item, items), advice)
  elseif race.is_update then
    local format = "items %s and %s would update index %.0f of '%s' at once, and lose updates; "
      .. "use atomic_add, or another atomic"
    text = format:format(item_name(other.item, items), item_name(write.item, items), write.index, name)
  else
    local advice = write.resource.kind == "shared" and "put barrier() between the write and the read"
      or "write to a second buffer"
    if other.resource ~= write.resource then
      kind, advice =
        "argument", ('"%s" and "%s" share memory, so %s'):format(other.resource.name, name, advice)
    end
    if race.is_scattered then
      local format = write.is_scattered
          and "items write '%s' where the data chooses, while each reads its own element of it; %s"
        or "items read '%s' where the data chooses, while each writes its own element of it; %s"
      text, place = format:format(other.resource.name, advice), write.is_scattered and write.place or place
    else
      text = ("item %s would read index %.0f of '%s' while item %s %s it; %s"):format(
        item_name(other.item, items),
        other.index,
        other.resource.name,
        item_name(write.item, items),
        race.is_possible and "may write" or "writes",
        advice
      )
    end
  end
  place = place or write.resource.place or translation.place
  errors.raise(kind, "%s: %s%s", problem.position(place), text, problem.quote(place))
end

---A whole number or a boolean that a run gives. It is kept in a holder or a slot, or is a part of an argument.
---@class cs.RaceInput
---@field into table where the search takes it from
---@field at any
---@field holder? table
---@field key? any
---@field part? table

---Lists the integers in a struct or a vector.
---@param inputs cs.RaceInput[]
local function add_parts(inputs, into, at, part, data_type)
  if types.is_integer(data_type) then
    inputs[#inputs + 1] = { into = into, at = at, part = part }
  elseif data_type.fields or data_type.kind == "vector" then
    into[at] = { has_parts = true }
    for i = 1, data_type.count or #data_type.fields do
      local field = data_type.fields and data_type.fields[i] or { name = i, type = data_type.element }
      into[at][i] = UNKNOWN
      add_parts(inputs, into[at], i, { whole = part, key = field.name }, field.type)
    end
  end
end

---@param known table<cs.Resource, any> what the search is given
---@return cs.RaceInput[]
local function find_inputs(facts, binding, known)
  local inputs = {}
  for _, resource in ipairs(facts.inputs) do
    local extent, slot = binding.extents[resource], binding.slots_of[resource][1]
    local place = binding.integers[resource]
      or resource.capture and not resource.of and { resource.capture, "current" }
      or resource.kind == "hidden" and extent and { extent, 1 }
      or slot and { nil, slot.index }
    if resource.type.kind ~= "scalar" then
      add_parts(inputs, known, resource, resource, resource.type)
    elseif place and (types.is_integer(resource.type) or resource.type == types.bool) then
      inputs[#inputs + 1] = { into = known, at = resource, holder = place[1], key = place[2] }
    end
  end
  return inputs
end

---@return cs.Resource[] pairs each buffer that is written, followed by another that is read
local function find_pairs(facts)
  local list = {}
  for _, written in ipairs(facts.written) do
    for _, read in ipairs(facts.read) do
      if read ~= written and read.kind == "buffer" and written.kind == "buffer" then
        list[#list + 1], list[#list + 2] = written, read
      end
    end
  end
  return list
end

---@param input cs.RaceInput
local function input_value(input, binding, values)
  local value = input.part and binding.part_value(input.part, values) or (input.holder or values)[input.key]
  if type(value) == "boolean" or type(value) == "number" and value % 1 == 0 then
    return value
  end
  return UNKNOWN -- the launch will refuse it
end

---An array stays tracked once a run has needed that, so a kernel does not go back and forth between builds.
---@param tracked cs.Tracked
---@param found cs.Tracked
---@return cs.Tracked all the first, unless the second adds to it
local function with_doubts(tracked, found)
  for array in pairs(found) do
    if not tracked[array] then
      for known, doubt in pairs(tracked) do
        found[known] = doubt
      end
      return found
    end
  end
  return tracked
end

---Raises for a race. Returns whether a run with other integers, lengths or another size would be searched too, and
---the arrays to track.
---@alias cs.RaceCheck fun(values: any[], items: integer[]): boolean, cs.Tracked

---@param translation cs.Translation
---@param binding table with the `spans`, `extents` and `integers` as last bound
---@return cs.RaceCheck? check nil if no run can race
return function(translation, binding)
  local facts = translation.races
  if not facts then
    return nil
  end
  local buffers, spans = find_pairs(facts), binding.spans
  local known = {}
  local inputs
  local may_race_alone, works_in_place = facts.may_race_alone, facts.works_in_place
  local tracked, searched = facts.tracked, {}

  ---@return integer work
  local function examine(values, items, overlaps)
    local geometry = facts.geometry
    for _, input in ipairs(inputs) do
      input.into[input.at] = input_value(input, binding, values)
    end
    if items[1] > MOST_ITEMS then
      items, known[geometry.size] = geometry.group_size, { has_parts = true, UNKNOWN, UNKNOWN, UNKNOWN, 0 }
    else
      known[geometry.size] = { has_parts = true, items[1], items[2], items[3], 0 }
    end
    known[geometry.base] = { has_parts = true, 0, 0, 0 }
    local run = {
      body = facts.body,
      updates = facts.updates,
      disturbing = facts.disturbing,
      effects = facts.effects,
      group_size = geometry.group_size,
      items = items,
      inputs = known,
      spans = spans,
    }
    local race, work = search(run)
    if race then
      refuse(translation, race, items)
    end
    local found, more_work = doubts.of_run(facts, run)
    tracked[overlaps] = with_doubts(tracked[overlaps] or tracked[0], found)
    return work + more_work
  end

  -- `searched` is a tree with a level for each thing that a search depends on. A run that it holds makes no garbage.
  local function below(node, key)
    node[key] = node[key] or {}
    return node[key]
  end

  local function check_overlapping(values, items, overlaps, offsets)
    local class = below(below(searched, overlaps), items[1] + items[2] + items[3] > 3)
    if (class[SPENT] or 0) < BUDGET then
      inputs = inputs or find_inputs(facts, binding, known)
      local node = below(below(below(below(class, offsets), items[1]), items[2]), items[3])
      for i = 1, #inputs do
        node = below(node, input_value(inputs[i], binding, values))
      end
      if not node[SPENT] then
        class[SPENT], node[SPENT] = examine(values, items, overlaps) + 100 + (class[SPENT] or 0), true
      end
    end
    return class[SPENT] < BUDGET, tracked[overlaps]
  end

  return (works_in_place or may_race_alone or buffers[1])
    and function(values, items)
      local overlaps, offsets = 0, 0
      for i = 1, #buffers, 2 do
        local written, read = spans[buffers[i]], spans[buffers[i + 1]]
        if written.memory == read.memory and written.start < read.finish and read.start < written.finish then
          overlaps, offsets = overlaps * 31 + i, offsets * 31 + read.start - written.start
        end
      end
      if may_race_alone or overlaps ~= 0 or works_in_place and items[2] + items[3] > 2 then
        return check_overlapping(values, items, overlaps, offsets)
      end
      return false, tracked[0]
    end
end
