-- Prepares the search for races that programs/lua_races.lua makes before a run. Where data decides which
-- items meet, that search cannot tell, so this chooses the updates for the device to watch, and the arrays to track.
local doubts = require "computeshader.compiler.races.doubts"
local effects = require "computeshader.compiler.races.effects"
local find_decisions = require "computeshader.compiler.races.decisions"
local find_updates = require "computeshader.compiler.races.updates"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local variation = require "computeshader.compiler.races.variation"
local watches = require "computeshader.compiler.races.watches"
local work_item = require "computeshader.compiler.ir.work_item"

---@class cs.RaceFacts
---@field body cs.Node as it was typed
---@field geometry cs.ItemLayout
---@field updates table<cs.Node, cs.Update>
---@field stores cs.Node[] to buffers and shared arrays
---@field added table<cs.Resource, true> those that it adds to by an atomic
---@field decisions table<cs.Node, "claim"|"mark"|"computed mark"> by store
---@field watched table<cs.Node, cs.Watch> by store
---@field watched_loads table<cs.Node, true>
---@field harmless_loads table<cs.Node, true> the tests of whether a cell is marked yet
---@field disturbing table<cs.Node, true> the stores whose places others must not read
---@field variation table of its variables, where any part of data makes one scattered
---@field effects table<cs.Node, cs.Effects> a cache
---@field tracked table<integer, cs.Tracked> by the number for which buffers overlap; the host adds to it
---@field read cs.Resource[] buffers and shared arrays, leaving out atomics
---@field written cs.Resource[]
---@field inputs cs.Resource[] the values that a run gives it
---@field works_in_place? boolean it reads a buffer or a shared array that it writes
---@field updates_image? boolean it reads an image that it writes
---@field may_race_alone? boolean even if no two of its buffers overlap, and the run has one axis

local function is_memory(resource)
  return resource and not resource.is_ours and (resource.kind == "buffer" or resource.kind == "shared")
end

---@return cs.RaceFacts facts
---@return table<cs.Resource, true> updated those that are both read and written
local function survey(unit)
  local facts = {
    body = unit.body,
    geometry = unit.geometry,
    read = {},
    written = {},
    inputs = {},
    stores = {},
    added = {},
    effects = {},
  }
  local has_other_index, images = {}, {}
  local function note(list, resource)
    list[#list + 1], list[resource] = not list[resource] and resource or nil, true
  end
  local function visit(node, is_target)
    local resource = node.resource
    if
      resource
      and (types.is_integer(resource.type) or resource.type == types.bool or resource.kind == "value")
      and not resource.id_axis
    then
      note(facts.inputs, resource)
    elseif (node.op == "index" or node.op == "wide") and is_memory(node[1].resource) then
      local id, memory = work_item.as_id(node[2].op == "fit" and node[2][1] or node[2]), node[1].resource
      note(is_target and facts.written or facts.read, memory)
      has_other_index[memory] = has_other_index[memory]
        or not (id and node.op == "index" and (unit.geometry.axes or 1) == 1)
    end
    if node.op == "texel" then
      local uses = images[node[1].resource] or {}
      images[node[1].resource], uses[node.action] = uses, true
      facts.updates_image = facts.updates_image or uses.get and uses.set
    end
    if node.op == "assign" and is_memory(ir.root(node[1]).resource) then
      facts.stores[#facts.stores + 1] = node
    elseif node.op == "atomic" and node.action == "add" then
      facts.added[node[1].resource] = true
    end
    for i = 1, #node do
      visit(node[i], i == 1 and (is_target or node.op == "assign"))
    end
  end
  visit(unit.body, false)
  local updated = {}
  for resource in pairs(facts.added) do
    facts.may_race_alone = facts.may_race_alone or facts.read[resource] or facts.written[resource]
  end
  for _, resource in ipairs(facts.written) do
    updated[resource] = facts.read[resource]
    facts.works_in_place = facts.works_in_place or updated[resource]
    facts.may_race_alone = facts.may_race_alone or updated[resource] and has_other_index[resource]
  end
  return facts, updated
end

---@param facts cs.RaceFacts
---@param found cs.StoreFacts
---@return table<cs.Resource, boolean> marked the arrays in which the data has items store one and the same value
local function find_marked(facts, found)
  local marked, marks = {}, {}
  for _, store in ipairs(facts.stores) do
    local array, mark = ir.root(store[1]).resource, tostring(effects.constant_stored(store))
    marked[array] = marked[array] ~= false
      and not found.is_fixed[store]
      and (marks[array] or mark) == mark
      and (found.is_tested_same[store] or variation.of(facts.variation, store[2]) == variation.SAME)
    marks[array] = mark
  end
  return marked
end

---@param update? cs.Update
---@return boolean? may_lose whether the data decides if items lose each other's updates there
local function is_left_to_data(facts, store, update)
  return update
    and not update.is_harmless
    and (
      variation.is_scattered_place(facts.variation, store[1])
      or update.index < variation.SCATTERED and update.is_scattered
    )
end

---@param found cs.StoreFacts
---@return cs.Watch? watch for a store to a place that the data chose and the item has read, as of a particle in a pool
local function write_back(facts, store, found)
  local is_scattered = variation.is_scattered_place(facts.variation, store[1])
  return is_scattered and found.follows_read[store] and { load = found.follows_read[store] } or nil
end

---@param facts cs.RaceFacts
---@param found cs.StoreFacts
local function classify_stores(facts, updated, found)
  facts.updates, facts.watched, facts.watched_loads, facts.disturbing = found.updates, {}, {}, {}
  facts.decisions = facts.may_race_alone and find_decisions(facts, updated, found) or {}
  facts.harmless_loads = {}
  local marked = find_marked(facts, found)
  for _, store in ipairs(facts.stores) do
    local update, decision, array = facts.updates[store], facts.decisions[store], ir.root(store[1]).resource
    local needs_watch = is_left_to_data(facts, store, update)
    local watch = needs_watch and update
      or not (update or decision or marked[array]) and write_back(facts, store, found)
    if watch and watches.can_watch(store) then
      facts.watched[store], facts.watched_loads[watch.load] = watch, true
    end
    if decision == "computed mark" and found.guards[store] then
      facts.harmless_loads[found.guards[store]] = true
    end
    -- Others may read a place that is only marked, or only moves one way, unless some item counts on having done that.
    local may_be_read
    if needs_watch then
      may_be_read = facts.watched[store] and update.is_monotone
    elseif update then
      may_be_read = update.is_monotone and decision ~= "claim"
    else
      may_be_read = decision == "mark" or marked[array] and decision ~= "claim"
    end
    facts.disturbing[store] = facts.added[array] or not may_be_read or nil
  end
end

---@param unit cs.Translation
return function(unit)
  if unit.options.unchecked then
    return
  end
  local facts, updated = survey(unit)
  local found = { updates = {}, follows_read = {}, guards = {}, is_fixed = {}, is_tested_same = {} }
  local may_race = facts.read[1] and facts.written[1] or facts.may_race_alone
  facts.variation = (may_race or facts.updates_image) and variation.find(unit.body, "trust no data") or {}
  if facts.works_in_place or facts.updates_image then
    find_updates(facts, updated, found)
  end
  if may_race then
    classify_stores(facts, updated, found)
    unit.races, unit.tracked = facts, facts.may_race_alone and doubts.of_kernel(facts) or {}
    facts.tracked = { [0] = unit.tracked }
  end
end
