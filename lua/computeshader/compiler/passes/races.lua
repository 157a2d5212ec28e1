-- Prepares the search for races that programs/lua_races.lua makes before a run. Where data decides which
-- items update one place, that search cannot tell, so the update itself looks whether another came between.
local effects = require "computeshader.compiler.races.effects"
local find_updates = require "computeshader.compiler.races.updates"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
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

local LOST_UPDATE = "several items update index %%s of '%s' at once, so updates are lost; "
  .. "use atomic_add, or another atomic"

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
      local mark = node[2].constant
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

---@return table[]? path the fields that lead from an element to the place; nil if an atomic cannot reach its numbers
local function path_to(unit, place)
  local element, path = effects.element(place), {}
  local inner = place.op == "swizzle" and place[1] or place
  while inner.op == "field" do
    table.insert(path, 1, { op = "field", type = inner.type, name = inner.name })
    inner = inner[1]
  end
  local is_reached = inner == element and element.op == "index" and types.is_numeric(place.type)
  if not is_reached or place == element and not place.type.count then
    return is_reached and path or nil
  end
  local can_exchange = types.scalar(place.type) ~= types.float
    or unit.language.exchanges_any_word
    or unit.target.float_atomics
  return can_exchange and types.widened_throughout(element.type) == element.type and path or nil
end

---@param unit cs.Translation
---@param store cs.Node
---@param update cs.Update
local function needs_watching(unit, store, update)
  return update.load.statement
    and not update.is_harmless
    and (update.index == variation.SCATTERED or update.index < variation.SCATTERED and update.is_scattered)
    and path_to(unit, store[1])
end

---The store becomes an exchange for each of its numbers, which shows what the place held at that moment.
local function watched_store(unit, store, update, seen)
  local place, value = store[1], ir.variable({ name = "updated", type = store[1].type })
  local element, guard = effects.element(place), update.load.value[1]
  local site = {
    place = element.place or guard.site and guard.site.place or unit.place,
    format = LOST_UPDATE:format(element[1].resource.name),
    types = { types.int },
  }
  local block, is_safe = { op = "block", { op = "declare", variable = value.variable, store[2] } }, nil
  for i = 1, types.width(place.type) do
    local new, path = ir.component(value, i), path_to(unit, place) --[[@as table]]
    local found = ir.variable({ name = "found", type = new.type })
    local function is(other)
      return ir.binary("==", types.bool, ir.bits(found), ir.bits(other))
    end
    if place.positions or place.type.count then
      path[#path + 1] =
        { op = "index", type = new.type, [2] = ir.literal((place.positions and place.positions[i] or i) - 1) }
    end
    block[#block + 1] = { op = "declare", variable = found.variable }
    block[#block + 1] = {
      op = "atomic",
      action = "exchange",
      result = found,
      path = path,
      place = site.place,
      element[1],
      element[2],
      new,
    }
    local is_unchanged = is(ir.component(seen, i))
    is_safe = ir.both(
      is_safe,
      update.is_monotone and ir.binary("||", types.bool, is_unchanged, is(new)) or is_unchanged
    )
  end
  block[#block + 1] =
    { op = "evaluate", { op = "check", type = types.bool, site = site, is_safe, ir.bits(element[2]) } }
  return block
end

local function replaced(node, old, new)
  return node == old and new or nodes.map(node, replaced, old, new)
end

---@param updates table<cs.Node, cs.Update>
local function with_watches(unit, updates)
  local body, seen, loads_in = { op = "block" }, {}, {}
  nodes.each(unit.body, function(node)
    local load = updates[node] and needs_watching(unit, node, updates[node]) and updates[node].load
    if load and not seen[load.value] then
      seen[load.value] = ir.variable({ name = "seen", type = load.value.type })
      body[#body + 1] = { op = "declare", variable = seen[load.value].variable }
      loads_in[load.statement] = loads_in[load.statement] or {}
      table.insert(loads_in[load.statement], load.value)
    end
  end)
  local function lower_block(block)
    local result = { op = "block" }
    for _, statement in ipairs(block) do
      local update, lowered = updates[statement], statement
      for _, value in ipairs(loads_in[statement] or {}) do
        result[#result + 1], lowered = ir.assign(seen[value], value), nodes.copy(lowered)
        local operand = statement.op == "assign" and 2 or 1
        lowered[operand] = replaced(lowered[operand], value, seen[value])
      end
      if update and needs_watching(unit, statement, update) then
        lowered = watched_store(unit, lowered, update, seen[update.load.value])
      elseif lowered.op == "block" then
        lowered = lower_block(lowered)
      else
        lowered = nodes.map(lowered, function(operand)
          return operand.op == "block" and lower_block(operand) or operand
        end)
      end
      result[#result + 1] = lowered
    end
    return result
  end
  return body[1] and nodes.append(body, lower_block(unit.body)) or unit.body
end

---@param unit cs.Translation
return function(unit)
  if unit.options.unchecked then
    return
  end
  local facts, updated = survey(unit)
  facts.updates = (facts.works_in_place or facts.updates_image) and find_updates(unit.body, updated) or {}
  unit.races = facts.read[1] and facts.written[1] and facts or nil
  unit.body = next(facts.updates) and with_watches(unit, facts.updates) or unit.body
end
