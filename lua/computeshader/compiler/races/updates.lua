-- Finds how each store to a buffer or a shared array relates to what the item has read. Above all it finds the
-- updates: stores of a value that was worked out from what the same place held, as in `h[bin] = h[bin] + 1`.
local effects = require "computeshader.compiler.races.effects"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local problem = require "computeshader.compiler.problem"
local set_of = require "computeshader.base.word_set"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"
local variation = require "computeshader.compiler.races.variation"

---@class cs.Update: cs.Watch
---@field is_monotone boolean it only moves the place one way, as `max` does, so repeating it changes nothing
---@field is_harmless boolean it is monotone, and all items do the same
---@field index integer how its index varies
---@field is_scattered boolean data decides which items reach it

---@class cs.StoreFacts
---@field updates table<cs.Node, cs.Update>
---@field follows_read table<cs.Node, cs.Node> the item's latest read of the store's place
---@field guards table<cs.Node, cs.Node> the read of the store's place that stands in a test around it
---@field is_fixed table<cs.Node, boolean> the item has tested no data before the store, and data does not choose its place
---@field is_tested_same table<cs.Node, boolean> the tests around the store show that all items give it one value

---A read that a value comes from.
---@class cs.Flow
---@field place integer
---@field load cs.Node
---@field how? "accumulated"|"ordered"|"compared" nil if the value is only made from it
---@field against? cs.Node what it is compared with

local ACCUMULATES = set_of "+ - * / ^ divide fma"
local MONOTONE = set_of "| & min max lesser greater"
local CONVERSIONS = set_of "convert fit whole"
local ORDERS = set_of "< <= > >="
---What a value has come from is followed for so many reads, which keeps long sums linear.
local MOST_FOLLOWED = 8
local NONE = {}
local PIXEL_UPDATE = "several items may update one pixel of '%s', and an image would keep only one update; "
  .. "add up in a grid with atomic_add, or give unchecked = true if that loss does not matter"

local function number_for(state, key)
  if not state.numbers[key] then
    state.numbers[key], state.count = state.count, state.count + 1
  end
  return state.numbers[key]
end

---Expressions with one number have one value.
local function number(state, node)
  if node.variable then
    return number_for(state, node.variable)
  elseif node.op == "select" and node[1].op == "check" then
    return number(state, node[2])
  elseif CONVERSIONS[node.op] then
    return number(state, node[1])
  end
  local resource = node.resource
  local parts = {
    node.op,
    node.symbol or node.name or tostring(node.constant),
    node.positions and table.concat(node.positions) or node.axis or 0,
    resource and types.serial(resource) .. "." .. state.barriers .. "." .. (state.versions[resource] or 0)
      or 0,
  }
  for i = 1, #node do
    parts[4 + i] = number(state, node[i])
  end
  return number_for(state, table.concat(parts, " "))
end

local function pixel_number(state, texel)
  return number_for(state, ("pixel %d %d"):format(types.serial(texel[1].resource), number(state, texel[2])))
end

local function joined(a, b)
  if not (a[1] and b[1]) then
    return a[1] and a or b
  end
  local both = nodes.append(nodes.append({}, a), b)
  while #both > MOST_FOLLOWED do
    table.remove(both, MOST_FOLLOWED / 2 + 1) -- a running value keeps its first read, as well as its latest
  end
  return both
end

local function changed(flows, how, against)
  local list = flows[1] and {} or NONE
  for i, flow in ipairs(flows) do
    list[i] = flow.how == "accumulated" and flow
      or { place = flow.place, load = flow.load, how = how, against = against }
  end
  return list
end

---A value that is taken where it lies on one side of a place, as in `if v < a[i] then a[i] = v end`, moves it one way.
---@param tested cs.Flow[] into a condition
---@param value cs.Node
---@return cs.Flow[]
local function ordered_by(state, tested, value)
  local list = {}
  local function is_value(node)
    return number(state, node) == number(state, value)
  end
  for _, flow in ipairs(tested) do
    list[#list + 1] = flow.how == "compared" and trees.find(flow.against, is_value) and flow or nil
  end
  return changed(list, "ordered")
end

---@return cs.Flow[]
local function flows_of(state, node)
  local place = node.op == "select" and node[1].op == "check" and node[2] or node
  local resource = place[1] and ir.root(place).resource
  if node.variable then
    return state.flows[node.variable] or NONE
  elseif resource and state.stored[resource] then
    local flow = { place = number(state, place), load = place }
    state.reads[flow.place] = place
    return { flow }
  elseif node.op == "texel" then
    return { { place = pixel_number(state, node), load = node } }
  elseif node.op == "swizzle" then
    -- Pixels, and vectors of integers, are worked on by their components.
    local flows = flows_of(state, node[1])
    return flows[1] and (types.is_integer(node.type) or flows[1].load.op == "texel") and flows or NONE
  elseif node.op == "check" or node.op == "field" or node.op == "index" then
    return NONE
  end
  local flows, operation = NONE, node.symbol or node.name
  if ORDERS[operation] then
    local left, right = flows_of(state, node[1]), flows_of(state, node[2])
    return joined(changed(left, "compared", node[2]), changed(right, "compared", node[1]))
  elseif node.op == "select" then
    local tested = flows_of(state, node[1])
    flows = joined(ordered_by(state, tested, node[2]), ordered_by(state, tested, node[3]))
    return joined(joined(flows, tested), joined(flows_of(state, node[2]), flows_of(state, node[3])))
  end
  for i = #node, 1, -1 do
    flows = joined(flows, flows_of(state, node[i]))
  end
  return ACCUMULATES[operation] and changed(flows, "accumulated")
    or MONOTONE[operation] and changed(flows, "ordered")
    or flows
end

---@return boolean varies whether anything in the value differs between items, apart from the place's old value
local function varies_otherwise(state, node, place)
  if number(state, node) == place then
    return false
  elseif MONOTONE[node.symbol or node.name] then
    return varies_otherwise(state, node[1], place) or varies_otherwise(state, node[2], place)
  end
  return variation.of(state.variation, node) > variation.SAME
end

---@param depth integer how far to look into it
---@return boolean is_same whether all the items that get here have one value for it
local function is_tested_same(state, node, depth)
  if state.same[number(state, node)] or variation.of(state.variation, node) == variation.SAME then
    return true
  end
  local operands = node.variable and { node.variable.fixed and node.variable.value or nil } or node
  for _, operand in ipairs(operands) do
    if depth == 0 or not is_tested_same(state, operand, depth - 1) then
      return false
    end
  end
  return operands[1] ~= nil
end

---@param same table<integer, true> gains the values that a condition shows to be the same for all items
local function add_same(state, same, condition)
  for i = 1, 2 do
    if condition.symbol == "&&" then
      add_same(state, same, condition[i])
    elseif condition.symbol == "==" and variation.of(state.variation, condition[3 - i]) == variation.SAME then
      same[number(state, condition[i])] = true
    end
  end
  return same
end

local function note_store(state, node, tested)
  local place, found = number(state, node[1]), state.found
  local flows = nodes.append({}, flows_of(state, node[2])) --[[@as cs.Flow[] ]]
  nodes.append(flows, ordered_by(state, tested, node[2]))
  found.follows_read[node], found.is_tested_same[node] =
    state.reads[place], is_tested_same(state, node[2], MOST_FOLLOWED)
  found.is_fixed[node] = not (state.has_tested_data or variation.is_scattered_place(state.with_data, node[1]))
  for _, flow in ipairs(tested) do
    found.guards[node] = flow.place == place and state.is_in_test[flow.load] and flow.load
      or found.guards[node]
  end
  for _, flow in ipairs(flows) do
    if flow.place == place and (flow.how == "accumulated" or flow.how == "ordered") then
      local is_monotone = flow.how == "ordered"
      found.updates[node] = {
        load = flow.load,
        is_monotone = is_monotone,
        is_harmless = is_monotone and not varies_otherwise(state, node[2], place),
        index = variation.of(state.variation, effects.element(node[1])[2]),
        is_scattered = state.is_scattered or next(state.scattered_exits) ~= nil,
      }
      return
    end
  end
end

---An image is read as it was before the run, so of several updates of one pixel only the last would count.
local function refuse_pixel_update(state, texel)
  local place = pixel_number(state, texel)
  for _, flow in ipairs(flows_of(state, texel[3])) do
    if flow.place == place and flow.how then
      state.by_data = state.by_data or variation.find(state.body, "trust floats")
      if variation.of(state.by_data, texel[2]) == variation.SCATTERED then
        problem.throw(texel.place, PIXEL_UPDATE, texel[1].resource.name)
      end
    end
  end
end

---After a branch or around a loop, what it changes has a value that nothing else is known to have.
local function forget(state, node)
  local found = effects.of(state.effects, node)
  for _, variable in ipairs(found.variables) do
    state.numbers[variable], state.flows[variable] = nil, nil
  end
  for resource in pairs(found.stored) do
    state.versions[resource] = (state.versions[resource] or 0) + 1
  end
  state.barriers = state.barriers + (found.synchronises and 1 or 0)
end

---@return table<cs.Variable, cs.Flow[]> flows of the variables that a statement assigns, as they are now
local function flows_now(state, node)
  local flows = {}
  for _, variable in ipairs(effects.of(state.effects, node).variables) do
    flows[variable] = state.flows[variable] or NONE
  end
  return flows
end

---Where two ways meet, a variable that on both has only moved one way from a read still has, as a running minimum does.
local function keep_ordered(state, a, b)
  for variable, flows in pairs(a) do
    local kept = {}
    for _, flow in ipairs(flows) do
      for _, other in ipairs(flow.how ~= "accumulated" and b[variable] or NONE) do
        local how = other.how == "ordered" and other.how or flow.how
        if
          other.place == flow.place
          and how ~= "compared"
          and other.how ~= "accumulated"
          and not kept[flow.load]
        then
          kept[#kept + 1], kept[flow.load] = { place = flow.place, load = flow.load, how = how }, true
        end
      end
    end
    state.flows[variable] = kept
  end
end

---@param tested cs.Flow[] the flows into the conditions around it
local function walk(state, node, tested)
  local op, root = node.op, node.op == "assign" and ir.root(node[1]) or NONE
  if op == "block" then
    for _, statement in ipairs(node) do
      walk(state, statement, tested)
    end
  elseif op == "declare" and node[1] and not node.needs or root.variable and root == node[1] then
    local variable, value = node.variable or root.variable, node[#node]
    local flows = flows_of(state, value)
    flows = op == "assign" and joined(ordered_by(state, tested, value), flows) or flows
    state.numbers[variable], state.flows[variable] = number(state, value), flows
  elseif op == "if" then
    local was_scattered = state.is_scattered
    state.is_scattered = was_scattered or variation.is_scattered(state.variation, node[1])
    tested = joined(flows_of(state, node[1]), tested)
    state.has_tested_data = state.has_tested_data
      or tested[1]
      or variation.is_scattered(state.with_data, node[1])
    nodes.each(node[1], function(part)
      state.is_in_test[part] = true
    end)
    local before, after, same = flows_now(state, node), {}, state.same
    state.same = add_same(state, setmetatable({}, { __index = same }), node[1])
    for branch = 2, 3 do
      keep_ordered(state, before, before)
      walk(state, node[branch], tested)
      after[branch], state.same = flows_now(state, node), same
      forget(state, node[branch])
    end
    keep_ordered(state, after[2], after[3])
    state.is_scattered = was_scattered
  elseif op == "exit" then
    state.scattered_exits[node.label] = state.is_scattered or state.scattered_exits[node.label]
  elseif node.label then
    local before = flows_now(state, node)
    if op ~= "scope" then
      forget(state, node)
      keep_ordered(state, before, before)
    end
    walk(state, node[#node], tested)
    local after = flows_now(state, node)
    forget(state, node)
    keep_ordered(state, op == "scope" and after or before, after)
    state.scattered_exits[node.label] = nil
  else
    if root.resource and state.stored[root.resource] then
      note_store(state, node, tested)
    elseif op == "evaluate" and node[1].action == "set" then
      refuse_pixel_update(state, node[1])
    elseif op == "assign" then
      flows_of(state, node[2]) -- which notes what it reads
    end
    forget(state, node)
  end
end

---@param facts cs.RaceFacts
---@param stored table<cs.Resource, true> the buffers and shared arrays that it both reads and writes
---@param found cs.StoreFacts which it fills in
return function(facts, stored, found)
  local body = facts.body
  local state = {
    body = body,
    variation = variation.find(body),
    with_data = facts.variation,
    stored = stored,
    effects = facts.effects,
    numbers = {},
    count = 0,
    flows = {},
    versions = {},
    barriers = 0,
    scattered_exits = {},
    reads = {},
    is_in_test = {},
    same = {},
    found = found,
  }
  walk(state, body, NONE)
end
