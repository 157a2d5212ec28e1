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
  local apart = is_shared and "put barrier() between the write and the read" or "write to a second buffer"
  if facts.decisions[doubt.store] == "claim" then
    return "take it with atomic_compare_exchange, or " .. apart
  end
  return apart .. ", or use atomic_add if they all add to it"
end

---@return cs.Part[] parts that a statement writes and others must not read
local function written_parts(state, statement, value)
  local is_tracked = state.facts.disturbing[statement] and state.tracked[ir.root(statement[1]).resource]
  return is_tracked and cells.parts(statement[1], NONE, value) or NONE
end

---@return cs.Part[] parts of a load that are used
local function read_parts(state, load)
  local parts = {}
  for _, path in ipairs(state.tracked[ir.root(load).resource] and state.demand[load] or NONE) do
    nodes.append(parts, cells.parts(load, path))
  end
  return parts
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
      divide(read_parts(state, input))
    end)
    divide(written_parts(state, statement))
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
---@param reads cs.PendingRead[]
---@param guard? cs.Node under which their values are used
local function enter_reads(state, block, scope, reads, guard)
  for _, read in ipairs(reads) do
    if not scope.is_entered[read] then
      scope.is_entered[read] = not guard or nil
      block[#block + 1] = ir.when(ir.both(read.is_made, guard), touching(state, read.part, Record.READ))
    end
  end
end

---A declaration only passes the reads behind its value on to its variable. Any other statement uses them.
---@param scope cs.TrackingScope
local function lower_inputs(state, block, scope, statement)
  local reads, guarded, is_listed = {}, {}, {}
  places.each_input(statement, function(input, guard)
    local behind = input.variable and state.behind[input.variable] or {}
    for _, part in ipairs(input.variable and NONE or read_parts(state, input)) do
      behind[#behind + 1] = note_read(block, part, guard)
      scope[#scope + 1] = behind[#behind]
    end
    if guard and input.variable then
      guarded[#guarded + 1] = { reads = behind, guard = guard }
      return
    end
    for _, read in ipairs(behind) do
      reads[#reads + 1], is_listed[read] =
        not (is_listed[read] or scope.is_entered[read]) and read or nil, true
    end
  end)
  if statement.op == "declare" and not statement.needs and #reads <= MOST_PENDING then
    state.behind[statement.variable] = reads
  else
    enter_reads(state, block, scope, reads)
  end
  for _, use in ipairs(guarded) do
    for _, read in ipairs(use.reads) do
      enter_reads(state, block, scope, not is_listed[read] and { read } or NONE, use.guard)
    end
  end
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
      enter_reads(state, block, scope, scope) -- while the item still has the ticket that it read with
    elseif nodes.is_loop(statement) then
      nodes.each(statement, function(inner)
        enter_reads(state, block, scope, inner.op == "variable" and state.behind[inner.variable] or NONE)
      end)
    end
    lower_inputs(state, block, scope, statement)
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
    behind = {},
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
