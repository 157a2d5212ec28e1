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
---@field marked table<cs.Resource, boolean> the arrays in which every store is of one and the same value
---@field decisions table<cs.Node, "claim"|"mark"> by store
---@field watched table<cs.Node, cs.Update> by store
---@field watched_loads table<cs.Node, true>
---@field disturbing table<cs.Node, true> the stores whose places others must not read
---@field variation table of its variables, where any part of data makes one scattered
---@field effects table<cs.Node, cs.Effects> a cache
---@field tracked table<integer, cs.Tracked> by the number for which buffers overlap; the host adds to it
---@field read cs.Resource[] buffers and shared arrays, leaving out atomics
---@field written cs.Resource[]
---@field inputs cs.Resource[] the values that a run gives it
---@field works_in_place? boolean it reads a buffer or a shared array that it writes
---@field reads_total? boolean it reads one that it adds to by an atomic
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
    effects = {},
  }
  local has_other_index, images, added = {}, {}, {}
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
      added[node[1].resource] = true
    end
    for i = 1, #node do
      visit(node[i], i == 1 and (is_target or node.op == "assign"))
    end
  end
  visit(unit.body, false)
  local updated = {}
  for _, resource in ipairs(facts.read) do
    facts.reads_total = facts.reads_total or added[resource]
  end
  for _, resource in ipairs(facts.written) do
    updated[resource] = facts.read[resource]
    facts.works_in_place = facts.works_in_place or updated[resource]
    facts.may_race_alone = facts.may_race_alone or updated[resource] and has_other_index[resource]
  end
  return facts, updated
end

---@param facts cs.RaceFacts
local function find_marked(facts)
  local marked, marks = {}, {}
  for _, store in ipairs(facts.stores) do
    local array, mark = ir.root(store[1]).resource, tostring(effects.constant_stored(store))
    marked[array] = marked[array] ~= false
      and (marks[array] or mark) == mark
      and variation.of(facts.variation, store[2]) == variation.SAME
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
      variation.of(facts.variation, effects.element(store[1])[2]) == variation.SCATTERED
      or update.index < variation.SCATTERED and update.is_scattered
    )
end

---@param facts cs.RaceFacts
local function classify_stores(facts, updated)
  facts.variation = variation.find(facts.body, "trust no data")
  facts.marked, facts.watched, facts.watched_loads, facts.disturbing = find_marked(facts), {}, {}, {}
  facts.decisions = facts.may_race_alone and find_decisions(facts.body, updated, facts.variation) or {}
  for _, store in ipairs(facts.stores) do
    local update, decision = facts.updates[store], facts.decisions[store]
    local needs_watch = is_left_to_data(facts, store, update)
    if needs_watch and watches.can_watch(store) then
      facts.watched[store], facts.watched_loads[update.load] = update, true
    end
    if update then
      facts.disturbing[store] = not update.is_monotone or needs_watch and not facts.watched[store] or nil
    else
      facts.disturbing[store] = decision == "claim"
        or not (decision or facts.marked[ir.root(store[1]).resource])
        or nil
    end
  end
end

---@param unit cs.Translation
return function(unit)
  if unit.options.unchecked then
    return
  end
  local facts, updated = survey(unit)
  facts.updates = (facts.works_in_place or facts.updates_image) and find_updates(unit.body, updated) or {}
  if facts.read[1] and facts.written[1] or facts.reads_total then
    classify_stores(facts, updated)
    unit.races, unit.tracked = facts, facts.may_race_alone and doubts.of_kernel(facts) or {}
    facts.tracked = { [0] = unit.tracked }
  end
end
