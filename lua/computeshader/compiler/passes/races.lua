-- Prepares the search for races that programs/lua_races.lua makes before a run. Where data decides which
-- items meet at one place, that search cannot tell, so this chooses the stores for the device to watch.
local add_watches = require "computeshader.compiler.races.watches"
local effects = require "computeshader.compiler.races.effects"
local find_decisions = require "computeshader.compiler.races.decisions"
local find_updates = require "computeshader.compiler.races.updates"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local variation = require "computeshader.compiler.races.variation"
local work_item = require "computeshader.compiler.ir.work_item"

---@class cs.RaceFacts
---@field body cs.Node as it was typed
---@field geometry cs.ItemLayout
---@field updates table<cs.Node, cs.Update>
---@field marked table<cs.Resource, boolean> the arrays in which every store is of one and the same constant
---@field read cs.Resource[] buffers and shared arrays, leaving out atomics
---@field written cs.Resource[]
---@field inputs cs.Resource[] the whole numbers and booleans that a run gives it
---@field works_in_place? boolean it reads a buffer or a shared array that it writes
---@field updates_image? boolean it reads an image that it writes
---@field may_race_alone? boolean even if no two of its buffers overlap, and the run has one axis

local function is_memory(resource)
  return resource and not resource.is_ours and (resource.kind == "buffer" or resource.kind == "shared")
end

---@return cs.RaceFacts facts
---@return table<cs.Resource, true> updated those that are both read and written
local function survey(unit)
  local facts =
    { body = unit.body, geometry = unit.geometry, read = {}, written = {}, inputs = {}, marked = {} }
  local has_other_index, marks, images = {}, {}, {}
  local function note(list, resource)
    list[#list + 1], list[resource] = not list[resource] and resource or nil, true
  end
  local function visit(node, is_target)
    local resource = node.resource
    if
      resource
      and (types.is_integer(resource.type) or resource.type == types.bool)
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
    local target = node.op == "assign" and ir.root(node[1]).resource
    if target then
      local mark = effects.constant_stored(node)
      facts.marked[target] = mark ~= nil
        and (facts.marked[target] == nil or facts.marked[target] and marks[target] == mark)
      marks[target] = mark
    end
    for i = 1, #node do
      visit(node[i], i == 1 and (is_target or node.op == "assign"))
    end
  end
  visit(unit.body, false)
  local updated = {}
  for _, resource in ipairs(facts.written) do
    updated[resource] = facts.read[resource]
    facts.works_in_place = facts.works_in_place or updated[resource]
    facts.may_race_alone = facts.may_race_alone or updated[resource] and has_other_index[resource]
  end
  return facts, updated
end

---@param unit cs.Translation
---@param updates table<cs.Node, cs.Update>
---@return cs.Node body
local function with_watches(unit, updates, updated)
  local watches, varies = {}, variation.find(unit.body, "trust no data")
  for store, kind in pairs(find_decisions(unit.body, updated, varies)) do
    watches[store] = not updates[store] and { kind = kind } or nil
  end
  for store, update in pairs(updates) do
    local is_scattered = variation.of(varies, effects.element(store[1])[2]) == variation.SCATTERED
      or update.index < variation.SCATTERED and update.is_scattered
    if is_scattered and not update.is_harmless then
      watches[store] = { kind = "update", load = update.load, may_repeat = update.is_monotone }
    end
  end
  return next(watches) and add_watches(unit, watches, varies) or unit.body
end

---@param unit cs.Translation
return function(unit)
  if unit.options.unchecked then
    return
  end
  local facts, updated = survey(unit)
  facts.updates = (facts.works_in_place or facts.updates_image) and find_updates(unit.body, updated) or {}
  unit.races = facts.read[1] and facts.written[1] and facts or nil
  unit.body = facts.may_race_alone and with_watches(unit, facts.updates, updated) or unit.body
end
