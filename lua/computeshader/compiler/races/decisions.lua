-- Finds the stores that an item decides on after reading their array where the data chooses, as when it looks for
-- a free cell and takes it. The host cannot tell whether two such items meet.
local effects = require "computeshader.compiler.races.effects"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local set_of = require "computeshader.base.word_set"
local variation = require "computeshader.compiler.races.variation"

---The atomics that two items may both make with the effect of one.
local REPEATABLE = set_of "min max and or load store"

---@return boolean depends whether the value comes from a read of a written array, at a place that the data chooses
local function depends(state, node)
  if node.variable then
    return state.dependent[node.variable] or false
  elseif node.op == "check" then
    return false
  elseif node.op == "index" and state.updated[node[1].resource] then
    if variation.of(state.variation, node[2]) == variation.SCATTERED then
      state.is_read[node[1].resource] = true
      return true
    end
  end
  local found = false
  for i = 1, #node do
    found = depends(state, node[i]) or found
  end
  return found
end

local function raise(state, key)
  state.has_changed = state.has_changed or not state.dependent[key]
  state.dependent[key] = true
end

local function note_store(state, store, is_chosen)
  local element = effects.element(store[1])
  local is_placed, is_computed = depends(state, element[2]), depends(state, store[2])
  is_chosen = is_chosen
    or state.found.follows_read[store] and variation.is_scattered_place(state.variation, element)
  local is_guarded = state.found.guards[store] and not state.found.updates[store]
  if is_chosen or is_placed or is_computed then
    state.is_exclusive = state.is_exclusive or is_placed or is_computed and not is_guarded
    state.stores[store] = is_computed and not is_placed and "computed" or "claim"
  end
end

---Two items that both find a cell unmarked may both mark it, and set a flag or the same index of another array.
---They may not if they write anywhere else, or if they also clear a cell, as a move does.
local function are_only_marks(state)
  local marks, is_marked = {}, {}
  for store in pairs(state.stores) do
    local element, mark = effects.element(store[1]), tostring(effects.constant_stored(store))
    local resource = element[1].resource
    if (marks[resource] or mark) ~= mark then
      return false
    end
    marks[resource], is_marked[element[2].variable or element[2]] =
      mark, state.is_read[resource] or is_marked[element[2].variable or element[2]]
  end
  for store in pairs(state.stores) do
    local index = effects.element(store[1])[2]
    local kind = variation.of(state.variation, index)
    if
      kind ~= variation.SAME and not (kind == variation.SCATTERED and is_marked[index.variable or index])
    then
      return false
    end
  end
  return true
end

---@param depth integer how many conditions that depend on such reads it lies under
---@return integer depth for the statements after it
local function walk(state, node, depth)
  local op, root = node.op, node.op == "assign" and ir.root(node[1]) or {}
  if op == "block" then
    for _, statement in ipairs(node) do
      depth = walk(state, statement, depth)
    end
  elseif op == "if" then
    local inner = depth + (depends(state, node[1]) and 1 or 0)
    local after = math.max(walk(state, node[2], inner), walk(state, node[3], inner))
    -- What follows `if ... then return end` is as good as its other branch.
    return (after > inner or inner > depth and next(effects.of(state.effects, node).exits)) and depth + 1
      or depth
  elseif op == "exit" then
    if depth > state.depths[node.label] then
      raise(state, node.label)
    end
  elseif node.label then
    state.depths[node.label] = depth
    if op == "for" and (depends(state, node[1]) or depends(state, node[2])) then
      raise(state, node.label)
      raise(state, node.variable)
    end
    local is_cut_short = nodes.is_loop(node) and state.dependent[node.label]
    walk(state, node[#node], depth + (is_cut_short and 1 or 0))
    for label in pairs(effects.of(state.effects, node).exits) do
      if state.dependent[label] then
        return depth + 1
      end
    end
  elseif op == "declare" or root.variable then
    local variable = node.variable or root.variable
    state.depths[variable] = op == "declare" and depth or state.depths[variable]
    if node[1] and depends(state, node[#node]) or depth > (state.depths[variable] or 0) then
      raise(state, variable)
    end
  elseif root.resource and root ~= node[1] then
    note_store(state, node, depth > 0)
  elseif op == "atomic" and depth > 0 and not REPEATABLE[node.action] then
    state.is_exclusive = true
  end
  return depth
end

---@param facts cs.RaceFacts
---@param updated table<cs.Resource, true> the buffers and shared arrays that it both reads and writes
---@param found cs.StoreFacts
---@return table<cs.Node, "claim"|"mark"|"computed mark"> stores a claim's place, or its being made, depends on what was read.
---A mark is one that two items may both make. One that is computed, as a distance in a breadth-first search is, may
---differ from item to item, so only its own test may read its place.
return function(facts, updated, found)
  local state = {
    updated = updated,
    variation = facts.variation,
    dependent = {},
    is_read = {},
    effects = facts.effects,
    found = found,
  }
  repeat
    state.has_changed, state.depths, state.stores = false, {}, {}
    walk(state, facts.body, 0)
  until not state.has_changed
  local kinds, are_marks = {}, not state.is_exclusive and are_only_marks(state)
  for store, kind in pairs(state.stores) do
    local element = effects.element(store[1])
    local is_claim = kind == "claim"
      and variation.is_scattered_place(facts.variation, element)
      and state.is_read[element[1].resource]
    kinds[store] = are_marks and (kind == "computed" and "computed mark" or "mark")
      or is_claim and "claim"
      or nil
  end
  return kinds
end
