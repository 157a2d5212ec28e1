-- Has each item enter its reads and writes of some arrays in the record, and fault if it finds a race there.
-- A read is entered where its value is first used, so an item may load what it turns out not to need.
local cells = require "computeshader.compiler.races.cells"
local effects = require "computeshader.compiler.races.effects"
local find_demand = require "computeshader.compiler.races.demand"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local places = require "computeshader.compiler.races.places"
local Record = require "computeshader.compiler.races.record"
local set_of = require "computeshader.base.word_set"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"

local MESSAGE = "several items use index %%s of '%s' at once, and one of them writes it; %s"
---After one of these, or a fence, the kernel puts its accesses in order by itself.
local ACQUIRES = set_of "compare_exchange exchange load"
---A value that comes from more reads than this counts as used, which keeps long sums linear.
local MOST_PENDING = 64
local NONE = {}

---A read that has been made, and is not yet in the record.
---@class cs.PendingRead
---@field part cs.Part with its indices in variables
---@field is_made? cs.Node

local function advice(facts, doubt)
  if doubt.read ~= doubt.written then
    return ('"%s" and "%s" share memory, so write to a second buffer'):format(
      doubt.read.name,
      doubt.written.name
    )
  end
  local is_shared = doubt.written.kind == "shared"
  local apart = is_shared and "put barrier() in between" or "write to a second buffer"
  if facts.decisions[doubt.store] == "claim" then
    return "take it with atomic_compare_exchange, or " .. apart
  end
  return doubt.has_atomic and apart or apart .. ", or use atomic_add if they all add to it"
end

---@return cs.Part[] parts that a statement writes and others must not read
local function written_parts(state, statement, value)
  local is_tracked = state.facts.disturbing[statement] and state.tracked[ir.root(statement[1]).resource]
  return is_tracked and cells.parts(statement[1], NONE, value) or NONE
end

---Items may read a buffer that others add to, and so there an addition counts as a read.
---@return cs.Part? part that a statement adds to by an atomic
---@return integer? flag
local function added_part(state, statement)
  local array = statement.op == "atomic" and statement.action == "add" and statement[1].resource
  if array and state.tracked[array] then
    return cells.parts(ir.atomic_place(statement), NONE)[1],
      array.kind == "shared" and Record.ADDED or Record.READ
  end
end

---@return cs.Path[] paths to the parts of a load that are used, if it is tracked
local function read_paths(state, load)
  return state.tracked[ir.root(load).resource] and not state.facts.harmless_loads[load] and state.demand[load]
    or NONE
end

---Arrays of one type are divided alike, since they may share memory.
---@return cs.Resource[] arrays in the order of their first use
---@return "group"|"subgroup"|nil meeting
local function survey(state, body)
  local arrays, meeting = {}, nil
  local function divide(parts)
    for _, part in ipairs(parts) do
      local array = part.array.resource
      state.divisions[array.type.element] = state.divisions[array.type.element] or {}
      cells.divide(state.divisions[array.type.element], part)
      arrays[#arrays + 1], arrays[array] = not arrays[array] and array or nil, true
      meeting = meeting or array.kind == "shared" and "group" or nil
    end
  end
  nodes.each_statement(body, function(statement)
    places.each_input(statement, function(input)
      for _, path in ipairs(read_paths(state, input)) do
        divide(cells.parts(input, path))
      end
    end)
    divide(written_parts(state, statement))
    divide({ (added_part(state, statement)) })
    if statement.op == "barrier" then
      meeting = meeting or "group"
    elseif statement.needs and statement.needs.name == "subgroup_barrier" then
      meeting = "subgroup"
    end
  end)
  return arrays, meeting
end

---@param part cs.Part
local function touching(state, part, flag)
  local array = part.array.resource
  return cells.each(state.divisions[array.type.element], part, function(cell)
    return state.record:touch(state.regions[array], cell, part.index, flag)
  end)
end

---@param guard? cs.Node under which the part is read
---@return cs.PendingRead
local function note_read(block, part, guard)
  local is_made = guard and trees.pin(block, "is_read", guard)
  local function pinned(index)
    local safe = is_made and ir.select(is_made, index, ir.literal(0, types.uint)) or index
    return index.constant and index or trees.pin(block, "read_at", safe)
  end
  part.index = pinned(part.index)
  for i, step in ipairs(part.steps) do
    part.steps[i] = type(step) == "string" and step or pinned(step)
  end
  return { part = part, is_made = is_made }
end

---What is pending, and what has been entered, on the way to a statement.
---@class cs.TrackingScope
---@field [integer] cs.PendingRead
---@field is_entered table<cs.PendingRead, true>

---@param scope cs.TrackingScope
---@param read cs.PendingRead
---@param guard? cs.Node under which its value is used
local function enter_read(state, block, scope, read, guard)
  if not scope.is_entered[read] then
    scope.is_entered[read] = not guard or nil
    block[#block + 1] = ir.when(ir.both(read.is_made, guard), touching(state, read.part, Record.READ))
  end
end

---A read that a variable's value comes from.
---@class cs.ReadOrigin
---@field read cs.PendingRead
---@field path? cs.Path to the part of the value that it is; nil if the value was worked out from it

---@param place cs.Node in a variable
---@param path cs.Path in that variable
---@return cs.Path? path to the same part from the place; nil unless the place holds all of it
local function path_from(place, path)
  local rest = place.variable and path or path_from(place[1], path)
  if place.variable or not rest then
    return rest
  elseif place.op == "index" and not place[2].constant then
    return NONE
  end
  for i, position in ipairs(place.positions or NONE) do
    if position - 1 == rest[1] then
      return place.positions[2] and { i - 1 } or NONE
    end
  end
  return rest[1] and rest[1] == (place.name or place[2] and place[2].constant) and nodes.append({}, rest, 2)
    or nil
end

---@param scope cs.TrackingScope gains the reads, if the input is a load
---@return cs.ReadOrigin[]
local function origins_of(state, block, scope, input, guard)
  local origins = {}
  for _, origin in ipairs(state.origins[ir.root(input).variable] or NONE) do
    local path = origin.path and path_from(input, origin.path)
    origins[#origins + 1] = (path or not origin.path) and { read = origin.read, path = path } or nil
  end
  for _, path in ipairs(read_paths(state, input)) do
    for _, part in ipairs(cells.parts(input, path)) do
      scope[#scope + 1] = note_read(block, part, guard)
      origins[#origins + 1] = { read = scope[#scope], path = path }
    end
  end
  return origins
end

---@return boolean is_value whether the expression gives the input unchanged, wherever it reads it
local function is_value_of(node, input)
  return node == input or node.op == "select" and (is_value_of(node[2], input) or is_value_of(node[3], input))
end

---A declaration only passes the reads behind its value on to its variable. Any other statement uses them.
---@param scope cs.TrackingScope
local function lower_inputs(state, block, scope, statement)
  local kept, is_kept, guarded = {}, {}, {}
  local is_declaration = statement.op == "declare" and not statement.needs
  places.each_input(statement, function(input, guard)
    local is_load = ir.root(input).resource ~= nil
    for _, origin in ipairs(origins_of(state, block, scope, input, guard)) do
      if guard and not is_load then
        guarded[#guarded + 1] = { read = origin.read, guard = guard }
      elseif not is_declaration or #kept >= MOST_PENDING then
        enter_read(state, block, scope, origin.read)
      elseif not scope.is_entered[origin.read] then
        origin.path = is_value_of(statement[1], input) and origin.path or nil
        kept[#kept + 1] = (origin.path or not is_kept[origin.read]) and origin or nil
        is_kept[origin.read] = is_kept[origin.read] or not origin.path
      end
    end
  end)
  for _, use in ipairs(guarded) do
    enter_read(state, block, scope, use.read, use.guard)
  end
  state.origins[statement.variable or NONE] = is_declaration and kept or nil
end

local function lower_store(state, block, store)
  local lowered = nodes.copy(store)
  if store[2].op ~= "variable" or store[2].type ~= store[1].type then
    lowered[2] = ir.variable({ name = "stored", type = store[1].type })
    block[#block + 1] = { op = "declare", variable = lowered[2].variable, store[2] }
  end
  for _, part in ipairs(written_parts(state, store, lowered[2])) do
    block[#block + 1] = touching(state, part, Record.WRITTEN)
  end
  block[#block + 1] = lowered
end

---@param outer cs.TrackingScope
local function lower(state, node, outer)
  local block, scope = { op = "block" }, { is_entered = setmetatable({}, { __index = outer.is_entered }) }
  for _, statement in ipairs(node) do
    if effects.of(state.facts.effects, statement).synchronises then
      for _, read in ipairs(scope) do
        enter_read(state, block, scope, read) -- while the item still has the ticket that it read with
      end
    end
    lower_inputs(state, block, scope, statement)
    local added, flag = added_part(state, statement)
    block[#block + 1] = added and touching(state, added, flag)
    if written_parts(state, statement)[1] then
      lower_store(state, block, statement)
    else
      block[#block + 1] = statement.op == "block" and lower(state, statement, scope)
        or nodes.map(statement, function(operand)
          return operand.op == "block" and lower(state, operand, scope) or operand
        end)
    end
    if statement.op == "barrier" then
      block[#block + 1] = state.record:pass_barrier()
    elseif
      statement.op == "atomic" and ACQUIRES[statement.action]
      or (statement[1] or NONE).name == "memory_fence"
    then
      block[#block + 1] = state.record:stop()
    end
  end
  return block
end

---@param unit cs.Translation it gains its `record`
---@return cs.Node body
return function(unit)
  local facts = unit.races --[[@as cs.RaceFacts]]
  local state = {
    facts = facts,
    tracked = unit.tracked,
    demand = find_demand(unit.body),
    divisions = {},
    regions = {},
    origins = {},
  }
  local arrays, meeting = survey(state, unit.body)
  if not arrays[1] then
    return unit.body
  end
  local record, verdicts = Record.new(unit.geometry, meeting), {}
  for i, array in ipairs(arrays) do
    local doubt, element = unit.tracked[array], array.type.element
    state.regions[array] = record:add_region(array, cells.count(state.divisions[element], element))
    verdicts[i] = Record.verdict(state.regions[array], {
      place = doubt.place or unit.place,
      format = MESSAGE:format(array.name, advice(facts, doubt)),
      types = { types.int },
    })
  end
  state.record, unit.record, unit.shares_buffers = record, record, true
  return nodes.append(nodes.append(record.start, lower(state, unit.body, { is_entered = {} })), verdicts)
end
