-- The code by which items in a loop look whether to leave it: alone, as a sub-group, or as a group.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"
local work_item = require "computeshader.compiler.ir.work_item"

local polls = {}

local uint, bool = types.uint, types.bool
---Turns between polls. A GPU may have to read the host's memory, which takes a microsecond.
local GPU_PERIOD, CPU_PERIOD = 32768, 1024
---Of shared memory, which NVIDIA's OpenCL takes for itself.
local DRIVER_BYTES = 16
local STOPPED = "the run was stopped in this loop; what it wrote is incomplete"
local COUNTER_NAMES =
  { [nodes.GROUP] = "group_turns", [nodes.SUBGROUP] = "subgroup_turns", [nodes.ITEM] = "turns" }

---@class cs.Polls
---@field unit cs.Translation
---@field period integer turns between polls
---@field is_gpu boolean
---@field [string] any

---@param unit cs.Translation
---@return cs.Polls
function polls.new(unit)
  local is_gpu = not (unit.target.is_cpu or unit.target.is_llvmpipe)
  return { unit = unit, is_gpu = is_gpu, period = is_gpu and GPU_PERIOD or CPU_PERIOD, counters = {} }
end

---@return cs.Node
function polls.has_faulted()
  return { op = "has_faulted", type = bool }
end

---@param state cs.Polls
---@param level integer
---@return cs.Node turns since the last poll, which the items that leave together count alike
function polls.counter(state, level)
  state.counters[level] = state.counters[level] or ir.variable({ name = COUNTER_NAMES[level], type = uint })
  return state.counters[level]
end

---@return cs.Node place a word of shared memory for a group to vote in
---@return boolean is_borrowed whether it lies in the kernel's own arrays, because they leave no room
local function ballot_box(state)
  if not state.votes then
    local seen, free_bytes, own = {}, state.unit.target.limits.local_memory, nil
    nodes.each(state.unit.body, function(node)
      local resource = node.resource
      if resource and resource.kind == "shared" and not seen[resource] then
        seen[resource], own, free_bytes = true, resource, free_bytes - types.shared_bytes(resource.type)
      end
    end)
    state.is_borrowed = free_bytes < types.shared_bytes(uint) + DRIVER_BYTES
    state.votes = state.is_borrowed and own
      or { kind = "shared", name = "cs_votes", is_ours = true, is_cleared = true, type = types.array(uint, 1) }
  end
  local place = ir.resource(state.votes)
  while place.type.kind ~= "scalar" do
    local field = place.type.fields and place.type.fields[1]
    place = field and ir.field(place, field)
      or place.type.kind == "vector" and ir.swizzle(place, { 1 })
      or ir.element(place, ir.literal(0))
  end
  return place, state.is_borrowed
end

---@return cs.Node has_faulted whether any item of the group has, which is the same in all of them
local function group_vote(state, block, is_first)
  local place, is_borrowed = ballot_box(state)
  local kept, vote =
    ir.variable({ name = "kept", type = place.type }), ir.variable({ name = "vote", type = bool })
  local function number(value)
    return place.type == bool and ir.literal(value == 1) or ir.literal(value, place.type)
  end
  local function meet_after(statement)
    nodes.append(block, { statement, { op = "barrier" } })
  end
  if is_borrowed then
    meet_after({ op = "declare", variable = kept.variable })
    meet_after(ir.when(is_first, { op = "block", ir.assign(kept, place), ir.assign(place, number(0)) }))
  end
  meet_after(ir.when(polls.has_faulted(), ir.assign(place, number(1))))
  meet_after({
    op = "declare",
    variable = vote.variable,
    ir.binary("!=", bool, ir.bits(place), ir.literal(0, uint)),
  })
  if is_borrowed then
    meet_after(ir.when(is_first, ir.assign(place, kept)))
  end
  return vote
end

---A request to stop becomes the item's fault, so one test covers both reasons to leave.
---@param state cs.Polls
---@param loop cs.Node
---@param level integer
---@return cs.Node statement
function polls.poll(state, loop, level)
  local unit, zero = state.unit, ir.literal(0, uint)
  unit.polls = true
  local stop = ir.variable({ name = "stop", type = uint })
  local site = { place = loop.place or unit.place, format = STOPPED, types = {} }
  local look = {
    op = "block",
    { op = "declare", variable = stop.variable },
    { op = "read_stop", result = stop },
    { op = "evaluate", { op = "check", type = bool, site = site, ir.binary("==", bool, stop, zero) } },
  }
  if level == nodes.ITEM then
    -- With no barrier to reach, the item goes straight to its end.
    state.label = state.label or not unit.synchronises and {} or nil
    look[#look + 1] = ir.when(polls.has_faulted(), { op = "exit", label = state.label or loop.label })
    return look
  end
  local is_first = ir.binary("==", bool, work_item.local_index(unit.geometry), ir.literal(0))
  local block = { op = "block", level == nodes.GROUP and ir.when(is_first, look) or look }
  local must_leave
  if level == nodes.GROUP then
    must_leave = group_vote(state, block, is_first)
  else
    local vote = ir.variable({ name = "vote", type = uint })
    block[2] = { op = "declare", variable = vote.variable, ir.intrinsic("ballot", uint, polls.has_faulted()) }
    must_leave = ir.binary("!=", bool, vote, zero)
  end
  block[#block + 1] = ir.when(must_leave, { op = "exit", label = loop.label })
  return block
end

---@param state cs.Polls
---@param body cs.Node
---@return cs.Node body with what its polls need around it
function polls.finish(state, body)
  local block = { op = "block" }
  for level = nodes.GROUP, nodes.ITEM do
    block[#block + 1] = state.counters[level]
      and { op = "declare", variable = state.counters[level].variable }
  end
  return nodes.append(block, state.label and { { op = "scope", label = state.label, body } } or body)
end

return polls
