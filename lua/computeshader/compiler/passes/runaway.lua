-- Lets an item leave a long loop once it has faulted, or once the host has asked the run to stop.
-- Looking costs time, so an item counts its turns and polls only now and then:
--   a nest of loops that is known to be short is left alone;
--   a `for` with no long loop inside it runs in chunks, with a poll between them, and its body is unchanged;
--   such a `for` inside a loop that polls only adds its length to that loop's count;
--   any other loop counts at the end of each turn.
local ir = require "computeshader.compiler.ir.build"
local levels = require "computeshader.compiler.ir.levels"
local nodes = require "computeshader.compiler.ir.nodes"
local polls = require "computeshader.compiler.passes.polls"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"

local int, uint, bool = types.int, types.uint, types.bool
---The most turns that a nest of loops may take in all, and still be short.
local SHORT = 65536
---What a long loop counts for in the turn of a loop around it, besides what it adds by itself.
local LONG_LOOP_TURNS = 8
---On a GPU a small `while` body is repeated up to this many nodes, so that several turns share one count.
local REPEATED_NODES, MOST_REPEATS = 400, 8

local word = ir.word

---@return number turns the most that the loop itself can take
local function most_turns(loop)
  if loop.most_turns or loop.op == "loop" then
    return loop.most_turns or math.huge
  end
  local first_low, first_high = ir.range(loop[1])
  local last_low, last_high = ir.range(loop[2])
  local step_low, step_high = ir.range(loop[3])
  local upward = step_high > 0 and (last_high - first_low) / math.max(step_low, 1) or 0
  local downward = step_low < 0 and (first_high - last_low) / math.max(-step_high, 1) or 0
  return math.floor(math.max(upward, downward, 0)) + 1
end

local NO_LOOPS = { turns = 0, is_long = false, has_long = false }

---@return { turns: number, is_long: boolean, has_long: boolean }
local function measure(state, node)
  local is_compound = node.op == "block" or node[1] and node[#node].op == "block"
  local known = not is_compound and NO_LOOPS or state.measures[node]
  if known then
    return known
  end
  known = { turns = 0, is_long = false, has_long = false }
  for i = 1, #node do
    local part = measure(state, node[i])
    known.turns, known.has_long = known.turns + part.turns, known.has_long or part.has_long or part.is_long
  end
  if nodes.is_loop(node) then
    known.turns = most_turns(node) * (1 + known.turns)
    known.is_long = known.turns > SHORT
    known.turns = known.is_long and LONG_LOOP_TURNS or known.turns
  end
  state.measures[node] = known
  return known
end

---@return integer level who must leave the loop together, lest only some of them reach a barrier
local function leaving_level(state, loop)
  local found, own, matters = state.levels, {}, false
  if not found then
    return nodes.ITEM
  end
  nodes.each_statement(loop, function(node)
    local assigned = node.op == "assign" and ir.root(node[1]).variable
    if node.op == "exit" then
      matters = matters or not own[node.label]
    elseif assigned then
      matters = matters or not own[assigned] and found.of[assigned] ~= nodes.ITEM
    else
      own[node.label or node.variable or node], matters = true, matters or node.needs ~= nil
    end
  end)
  local level = found.of[loop] or nodes.GROUP
  -- Emulated sub-groups meet at the group's barriers, on which what differs between them has no bearing.
  return matters and (level == nodes.GROUP or state.unit.target.subgroups) and level or nodes.ITEM
end

local function by_direction(step, upward, downward)
  local low, high = ir.range(step)
  return low > 0 and upward
    or high < 0 and downward
    or ir.select(ir.binary(">", bool, step, ir.literal(0)), upward, downward)
end

---@return cs.Node reaches whether the `for` takes a turn at `from`
local function reaches(loop, from)
  return by_direction(loop[3], ir.binary("<=", bool, from, loop[2]), ir.binary(">=", bool, from, loop[2]))
end

---@return cs.Node turns how many more the `for` takes after the one at `from`, as a uint
local function turns_after(loop, from)
  local last, step = ir.bits(loop[2]), loop[3]
  local function steps(distance, stride)
    return stride.constant == 1 and distance or ir.binary("/", uint, distance, stride)
  end
  local backward = step.constant and word(-step.constant) or ir.binary("-", uint, word(0), ir.bits(step))
  return by_direction(
    step,
    steps(ir.binary("-", uint, last, ir.bits(from)), ir.bits(step)),
    steps(ir.binary("-", uint, ir.bits(from), last), backward)
  )
end

local function as_int(node, low, high)
  return { op = "convert", type = int, low = low, high = high, node }
end

local function in_chunks(state, loop, level, weight)
  local first, last, step = loop[1], loop[2], loop[3]
  local count = math.max(1, math.floor(state.period / weight))
  local from, is_last =
    ir.variable({ name = "from", type = uint }), ir.variable({ name = "is_last", type = bool })
  local to = ir.variable({ name = "to", type = uint })
  local function ahead(turns)
    local distance = step.constant and word(turns * step.constant)
      or ir.binary("*", uint, word(turns), ir.bits(step))
    return ir.binary("+", uint, from, distance)
  end
  local first_low, first_high = ir.range(first)
  local last_low, last_high = ir.range(last)
  local step_low, step_high = ir.range(step)
  local low = step_high < 0 and last_low or math.min(first_low, last_low)
  local high = step_low > 0 and last_high or math.max(first_high, last_high)
  local chunk = nodes.copy(loop)
  chunk.label, chunk[1], chunk[2] = {}, as_int(from, low, high), as_int(to, low, high)
  local body = {
    op = "block",
    {
      op = "declare",
      variable = is_last.variable,
      ir.binary("<", bool, turns_after(loop, from), word(count)),
    },
    { op = "declare", variable = to.variable, ir.select(is_last, ir.bits(last), ahead(count - 1)) },
    chunk,
    ir.when(is_last, { op = "exit", label = loop.label }),
    polls.poll(state, loop, level),
    ir.assign(from, ahead(count)),
  }
  return ir.when(reaches(loop, first), {
    op = "block",
    { op = "declare", variable = from.variable, ir.bits(first) },
    { op = "loop", label = loop.label, place = loop.place, body },
  })
end

local function add_turns(state, level, turns)
  local count = polls.counter(state, level)
  return ir.assign(count, ir.binary("+", uint, count, turns))
end

---@return cs.Node statement that adds the length of a `for` to the count of the loop around it
local function charge(state, loop, level)
  local turns = ir.intrinsic("min", uint, turns_after(loop, loop[1]), word(state.period))
  return ir.when(reaches(loop, loop[1]), add_turns(state, level, turns))
end

local function counting(state, loop, level, inside, has_check)
  local repeats, body = 1, { op = "block" }
  if state.is_gpu and loop.op == "loop" and not inside.has_long and level == nodes.ITEM then
    repeats = math.max(1, math.min(MOST_REPEATS, math.floor(REPEATED_NODES / trees.size(loop[1]))))
  end
  for _ = 1, repeats do
    nodes.append(body, loop[#loop])
  end
  local count = polls.counter(state, level)
  local is_due = ir.binary(">=", bool, count, word(state.period))
  if has_check and level == nodes.ITEM then
    is_due = ir.binary("||", bool, is_due, polls.has_faulted())
  end
  body[#body + 1] = add_turns(state, level, word(math.min(repeats * (1 + inside.turns), state.period)))
  body[#body + 1] =
    ir.when(is_due, { op = "block", polls.poll(state, loop, level), ir.assign(count, word(0)) })
  loop = nodes.copy(loop)
  loop[#loop] = body
  return loop
end

---@param node cs.Node
---@param state table
---@param outer? integer the level of the nearest enclosing loop that counts
---@return cs.Node
local function lower(node, state, outer)
  local facts = measure(state, node)
  if not (facts.is_long or facts.has_long) then
    return node
  elseif not facts.is_long or state.unit.options.unchecked and not trees.find(node, nodes.is_check) then
    return nodes.map(node, lower, state, outer)
  end
  local inside, level = measure(state, node[#node]), leaving_level(state, node)
  local is_plain = node.op == "for" and not facts.has_long
  if is_plain and outer and not (node[1].constant and node[2].constant) then
    local is_even = not state.levels or (state.levels.of[node] or nodes.GROUP) <= outer
    return is_even and { op = "block", charge(state, node, outer), node } or node
  elseif is_plain then
    return in_chunks(state, node, level, 1 + inside.turns)
  end
  return counting(
    state,
    nodes.map(node, lower, state, level),
    level,
    inside,
    trees.find(node[#node], nodes.is_check)
  )
end

local function without_way_out(block)
  local kept = { op = "block" }
  for _, statement in ipairs(block) do
    kept[#kept + 1] = not statement.is_way_out and statement or nil
  end
  return #kept < #block and kept or nil
end

local function has_loop(node)
  for i = 1, #node do
    if nodes.STATEMENTS[node[i].op] and has_loop(node[i]) then
      return true
    end
  end
  return nodes.is_loop(node)
end

---@param unit cs.Translation
return function(unit)
  -- An unchecked item faults only by `error`, which ends it unless it must wait for others.
  if not has_loop(unit.body) or unit.options.unchecked and not unit.synchronises then
    return
  end
  local state = polls.new(unit)
  state.measures = {}
  if unit.synchronises then
    unit.body = nodes.rewrite(unit.body, { block = without_way_out }, nodes.STATEMENTS)
    state.levels = levels.find(unit.body)
  end
  unit.body = polls.finish(state, lower(unit.body, state))
end
