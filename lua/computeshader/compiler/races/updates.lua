-- Finds the updates in a kernel: stores to a buffer or a shared array of a value that was worked out from what
-- the same place held, as in `h[bin] = h[bin] + 1`.
local effects = require "computeshader.compiler.races.effects"
local ir = require "computeshader.compiler.ir.build"
local problem = require "computeshader.compiler.problem"
local set_of = require "computeshader.base.word_set"
local types = require "computeshader.compiler.ir.types"
local variation = require "computeshader.compiler.races.variation"

---@class cs.Update
---@field load cs.Node the place as it is read
---@field is_monotone boolean it only moves the place one way, as `max` does, so repeating it changes nothing
---@field is_harmless boolean it is monotone, and all items do the same
---@field index integer how its index varies
---@field is_scattered boolean data decides which items reach it

local ACCUMULATES = set_of "+ - * / ^ divide fma"
local MONOTONE = set_of "| & min max lesser greater"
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
  local both = {}
  for _, list in ipairs({ a, b }) do
    for i = 1, math.min(#list, MOST_FOLLOWED - #both) do
      both[#both + 1] = list[i]
    end
  end
  return both
end

local function changed(flows, how)
  local list = flows[1] and {} or NONE
  for i, flow in ipairs(flows) do
    list[i] = flow.how == "accumulated" and flow or { place = flow.place, load = flow.load, how = how }
  end
  return list
end

---@return { place: integer, load: cs.Node, how?: string }[] flows the reads that the value comes from
local function flows_of(state, node)
  local place = node.op == "select" and node[1].op == "check" and node[2] or node
  local resource = place[1] and ir.root(place).resource
  if node.variable then
    return state.flows[node.variable] or NONE
  elseif resource and state.stored[resource] then
    return { { place = number(state, place), load = place } }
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
  for i = #node, 1, -1 do
    flows = joined(flows, flows_of(state, node[i]))
  end
  return ACCUMULATES[operation] and changed(flows, "accumulated")
    or (MONOTONE[operation] or ORDERS[operation]) and changed(flows, "ordered")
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

local function note_store(state, node, tested)
  local place = number(state, node[1])
  for _, flows in ipairs({ flows_of(state, node[2]), tested }) do
    for _, flow in ipairs(flows) do
      if flow.place == place and flow.how and (flows ~= tested or flow.how == "ordered") then
        local is_monotone = flow.how == "ordered"
        state.updates[node] = {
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

---@param tested table[] the flows into the conditions around it
local function walk(state, node, tested)
  local op, root = node.op, node.op == "assign" and ir.root(node[1]) or NONE
  if op == "block" then
    for _, statement in ipairs(node) do
      walk(state, statement, tested)
    end
  elseif op == "declare" and node[1] and not node.needs or root.variable and root == node[1] then
    local variable, value = node.variable or root.variable, node[#node]
    state.numbers[variable], state.flows[variable] = number(state, value), flows_of(state, value)
  elseif op == "if" then
    local was_scattered = state.is_scattered
    state.is_scattered = was_scattered or variation.is_scattered(state.variation, node[1])
    tested = joined(flows_of(state, node[1]), tested)
    for branch = 2, 3 do
      walk(state, node[branch], tested)
      forget(state, node[branch])
    end
    state.is_scattered = was_scattered
  elseif op == "exit" then
    state.scattered_exits[node.label] = state.is_scattered or state.scattered_exits[node.label]
  elseif node.label then
    if op ~= "scope" then
      forget(state, node)
    end
    walk(state, node[#node], tested)
    forget(state, node)
    state.scattered_exits[node.label] = nil
  else
    if root.resource and state.stored[root.resource] then
      note_store(state, node, tested)
    elseif op == "evaluate" and node[1].action == "set" then
      refuse_pixel_update(state, node[1])
    end
    forget(state, node)
  end
end

---@param body cs.Node
---@param stored table<cs.Resource, true> the buffers and shared arrays that it both reads and writes
---@return table<cs.Node, cs.Update> updates by their statements
return function(body, stored)
  local state = {
    body = body,
    variation = variation.find(body),
    stored = stored,
    effects = {},
    numbers = {},
    count = 0,
    flows = {},
    versions = {},
    barriers = 0,
    scattered_exits = {},
    updates = {},
  }
  walk(state, body, NONE)
  return state.updates
end
