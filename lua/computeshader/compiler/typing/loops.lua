-- Types loops. Each takes a function that types a list of statements.
local access = require "computeshader.compiler.typing.access"
local assignments = require "computeshader.compiler.typing.assignments"
local captures = require "computeshader.compiler.typing.captures"
local compare = require "computeshader.compiler.typing.compare"
local conversions = require "computeshader.compiler.typing.conversions"
local expressions = require "computeshader.compiler.typing.expressions"
local flow = require "computeshader.compiler.typing.flow"
local ir = require "computeshader.compiler.ir.build"
local operators = require "computeshader.compiler.typing.operators"
local scalars = require "computeshader.compiler.typing.scalars"
local tables = require "computeshader.compiler.typing.tables"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"
local words = require "computeshader.lang.words"

local loops = {}

---@alias cs.BlockTyper fun(c: cs.Context, list: cs.Syntax[])

local int, float, literal, arithmetic = types.int, types.float, ir.literal, operators.arithmetic
local MAX_UNASKED_TURNS, MAX_UNASKED_STEPS, MAX_TURNS = 64, 40000, 1024
local MAX_UNROLLED_ENTRIES = 16

---Types a body in which `break` leaves `join`.
local function breakable(c, join, fn, ...)
  local outer = c.breaks
  c.breaks = join
  fn(...)
  c.breaks = outer
end

---@param fn fun(join: cs.Join)
local function run_time_loop(c, syntax, fn)
  local carried = {}
  for _, declaration in ipairs(syntax.assigns) do
    carried[#carried + 1] = c.bindings[declaration]
  end
  return flow.loop(c, carried, function(join)
    breakable(c, join, fn, join)
  end)
end

local function break_unless(c, condition, join)
  flow.branch(c, ir.negate(condition), function()
    flow.exit(c, join)
  end)
end

local function endless_loop(c, syntax, fn)
  local body, join = run_time_loop(c, syntax, fn)
  c:add({ op = "loop", label = join.label, place = join.place, body })
  c.is_unreachable = not join.is_left
end

---@type fun(c: cs.Context, syntax: cs.Syntax, block: cs.BlockTyper)
loops["while"] = function(c, syntax, block)
  endless_loop(c, syntax, function(join)
    break_unless(c, expressions.condition(c, syntax.condition), join)
    block(c, syntax.body)
  end)
end

---@type fun(c: cs.Context, syntax: cs.Syntax, block: cs.BlockTyper)
loops["repeat"] = function(c, syntax, block)
  endless_loop(c, syntax, function(join)
    block(c, syntax.body)
    if not c.is_unreachable then
      break_unless(c, ir.negate((expressions.condition(c, syntax.condition))), join)
    end
  end)
end

---@param turn fun(number: integer, join: cs.Join): any types one turn, or says that there are no more
local function unroll(c, turn)
  local was_unrolled = c.is_unrolled
  c.is_unrolled = true
  flow.scope(c, "turn", function(join)
    breakable(c, join, function()
      for number = 0, MAX_TURNS do
        c:enter(c.line)
        local has_run = not c.is_unreachable and turn(number, join)
        c:leave()
        if not has_run then
          return
        end
      end
      c:fail("an unrolled loop has at most %d turns", MAX_TURNS)
    end)
  end)
  c.is_unrolled = was_unrolled
end

local function counter_range(first, last, step, turns)
  local low, high = ir.range(first)
  local least, most = ir.range(last)
  local step_low, step_high = ir.range(step)
  if turns then
    local final = first.constant + (turns - 1) * step.constant
    return math.min(first.constant, final), math.max(first.constant, final)
  elseif step_low > 0 then
    return low, math.max(most, low)
  end
  return math.min(low, least), step_high < 0 and high or math.max(high, most)
end

---@class cs.Count
---@field first cs.Node
---@field last cs.Node
---@field step cs.Node
---@field unrolls? boolean
---@field turn fun(counter: cs.Node, join: cs.Join) types the body

local function count_at_run_time(c, syntax, count, turns, unrolling)
  local first, last, step = count.first, count.last, count.step
  local low, high = counter_range(first, last, step, turns)
  local span = { op = "range", type = int, low = math.max(low, -2 ^ 31), high = math.min(high, ir.INT_MAX) }
  local counter =
    { name = syntax.declarations[1].name, type = int, fixed = true, value = span, unrolling = unrolling }
  local body, join = run_time_loop(c, syntax, function(join)
    join.unrolling, counter.born = unrolling, c:tick()
    count.turn(ir.variable(counter), join)
  end)
  c.line = syntax.line
  local statement =
    { op = "for", label = join.label, place = join.place, variable = counter, first, last, step, body }
  local step_low, step_high = ir.range(step)
  if step_low <= 0 and step_high >= 0 then
    local nonzero = ir.binary("!=", types.bool, step, literal(0))
    statement = ir.when(c:check(nonzero, "'for' step is zero", {}) or nonzero, statement)
    statement.place = join.place
  end
  c:add(statement)
  return join
end

---A loop of constant length is unrolled where that keeps a table or an array in registers, or is the only way.
---@param count cs.Count
local function counted_loop(c, syntax, count)
  local first, last, step = count.first, count.last, count.step
  local turns = first.constant and last.constant and step.constant
  turns = turns and math.max(0, math.floor((last.constant - first.constant) / step.constant) + 1)
  if count.unrolls and turns > MAX_TURNS then
    c:fail("an unrolled loop has at most %d turns, not %d", MAX_TURNS, turns)
  elseif not turns or turns > MAX_TURNS then
    return count_at_run_time(c, syntax, count, turns)
  elseif not count.unrolls and turns > 0 then
    local state, steps, unrolling = c:save(), c.program.steps, {}
    local ok, join = pcall(count_at_run_time, c, syntax, count, turns, unrolling)
    local is_small = turns <= MAX_UNASKED_TURNS and turns * (c.program.steps - steps) <= MAX_UNASKED_STEPS
    if not (unrolling.is_needed or unrolling.is_wanted and (not ok or is_small and not join.is_left)) then
      return ok or error(join, 0)
    end
    c:restore(state)
  end
  unroll(c, function(number, join)
    return number < turns and (count.turn(literal(first.constant + number * step.constant), join) or true)
  end)
end

---Lua adds the step in doubles, so `for t = 0, 1, 0.1` has 11 turns. Floats would give 10.
---@return cs.Node last the number of the last turn, from 0
local function last_turn(c, first, last, step)
  local spelled = {}
  for i, node in ipairs({ first, last, step }) do
    local text = node.constant and words.float_text(node.constant)
    spelled[i] = text and #text:gsub("e.*", ""):gsub("^[-0.]*", "") <= 7 and tonumber(text) or nil
  end
  if spelled[1] and spelled[2] and spelled[3] and (spelled[2] - spelled[1]) / spelled[3] < 2 ^ 20 then
    local at, turns = spelled[1], 0
    while spelled[3] > 0 and at <= spelled[2] or spelled[3] < 0 and at >= spelled[2] do
      at, turns = at + spelled[3], turns + 1
    end
    return literal(turns - 1)
  end
  local steps = c:pin(arithmetic(c, "/", arithmetic(c, "-", last, first), step), "steps")
  local check = c:check(compare(c, "~=", step, literal(0)), "'for' step is zero", {})
  c:add(check and { op = "evaluate", check })
  local rounded = arithmetic(c, "*", steps, literal(1 + 2 ^ -22, float))
  return scalars.truncate(c, ir.intrinsic("floor", float, rounded), int)
end

local function as_bound(c, node, name)
  return c:pin(ir.convert(scalars.index(c, node, "the " .. name .. " of a 'for'"), int), name)
end

---@type fun(c: cs.Context, syntax: cs.Syntax, block: cs.BlockTyper)
loops["for"] = function(c, syntax, block)
  local bounds = expressions.list(c, syntax.values)
  if c.is_unreachable then
    return
  end
  local first, last, step = bounds[1], bounds[2], bounds[3] or literal(1)
  local count = { unrolls = last.unrolls }
  c.line = syntax.line
  for _, node in ipairs({ first, last, step }) do
    if node.type.kind ~= "scalar" or node.type == types.bool then
      c:fail("'for' counts in numbers, not from, to or by %s", node)
    end
  end
  local counts_floats = first.type == float or step.type == float
  if step.constant == 0 then
    c:fail("'for' step is zero")
  elseif counts_floats then
    first, step = c:pin(ir.convert(first, float), "first"), c:pin(ir.convert(step, float), "step")
    count.first, count.last, count.step =
      literal(0), c:pin(last_turn(c, first, ir.convert(last, float), step), "last"), literal(1)
  else
    count.step, count.first = as_bound(c, step, "step"), as_bound(c, first, "first")
    count.last = c:pin(operators.loop_limit(c, count.first, last, count.step), "last")
  end
  if count.unrolls then
    c:whole_constant(count.first, "the start of an unrolled loop")
    c:whole_constant(count.step, "the step of an unrolled loop")
  end
  function count.turn(counter)
    counter = counts_floats and arithmetic(c, "+", first, arithmetic(c, "*", counter, step)) or counter
    assignments.bind(c, syntax.declarations[1], counter).is_never_nil = true
    block(c, syntax.body)
  end
  counted_loop(c, syntax, count)
end

local function has_ended(entry)
  local optional = entry.optional
  return ir.is_nil(entry) and literal(true)
    or optional and optional.absent ~= false and ir.negate(optional.is_present)
    or literal(false)
end

local NO_ITERATOR = "kernels loop over tables with ipairs and pairs, with an iterator written in Lua, and otherwise "
  .. "with the numeric 'for', as in 'for i = 0, #buffer - 1 do'"

---Calls an iterator that is written in Lua until it gives nil.
local function iterate(c, syntax, block)
  local given = expressions.list(c, syntax.values, true)
  for i = 1, 3 do
    given[i] = values.hold(c, given[i] or values.NIL, "state")
  end
  if c.is_unreachable then
    return
  elseif not given[1].options and (type(given[1].host) ~= "function" or given[1].host == next) then
    c:fail(NO_ITERATOR)
  end
  local control = { name = syntax.declarations[1].name, value = given[3], born = c:tick() }
  endless_loop(c, syntax, function(join)
    c.line = syntax.line
    local results = c.program.apply(c, given[1], { given[2], values.read(c, control, control.name) })
    for i = 1, #syntax.declarations do
      results[i] = expressions.keep(c, results[i] or values.NIL, syntax.declarations[i].name)
    end
    local optional = results[1].optional
    if optional and optional.absent == "either" then
      c:fail("this may be nil or false, and the kernel cannot tell which")
    end
    break_unless(c, ir.negate(has_ended(results[1])), join)
    if not c.is_unreachable then
      results[1] = optional and optional.absent == nil and optional.value or results[1]
      flow.set(c, control, values.hold(c, results[1], control.name))
      for i, declaration in ipairs(syntax.declarations) do
        assignments.bind(c, declaration, results[i])
      end
      block(c, syntax.body)
    end
  end)
end

---`for key, value in ipairs(list)`, in `pairs(table)`, or in another iterator.
---@type fun(c: cs.Context, syntax: cs.Syntax, block: cs.BlockTyper)
loops["in"] = function(c, syntax, block)
  local call, state = syntax.values[1], c:save()
  local is_call = #syntax.values == 1 and call.tag == "call" and #call.arguments == 1 and not call.method
  local iterator = is_call and expressions.value(c, call.callee).host
  if iterator ~= ipairs and iterator ~= pairs then
    c:restore(state)
    return iterate(c, syntax, block)
  end
  local list = values.hold(c, values.present(c, expressions.value(c, call.arguments[1])), "list")
  if c.is_unreachable then
    return
  elseif not ir.is_list(list) then
    c:fail(NO_ITERATOR)
  end
  local function body(key, entry)
    for i, declaration in ipairs(syntax.declarations) do
      assignments.bind(c, declaration, i == 1 and key or i == 2 and entry or values.NIL)
    end
    block(c, syntax.body)
  end
  local function list_turn(key, join)
    local entry = expressions.keep(c, values.load(access.index(c, list, key)), "entry")
    break_unless(c, ir.negate(has_ended(entry)), join)
    local is_there = entry.optional and entry.optional.absent == nil
    return c.is_unreachable or body(key, is_there and entry.optional.value or entry) or true
  end
  if iterator == pairs then
    local keys = list.op ~= "choice" and not list.type.family and conversions.keys(list)
      or c:fail("pairs needs a table that is known when the kernel is compiled; use ipairs")
    if access.metamethod(c, list, "__pairs") then
      c:fail("kernels have no __pairs")
    end
    values.identity(list)
    captures.note_keys(c, list)
    return unroll(c, function(number)
      local key = keys[number + 1] ~= nil and captures.constant(keys[number + 1])
      local entry = key and expressions.keep(c, values.load(access.index(c, list, key)), "entry")
      return key
        and flow.branch(c, ir.negate(has_ended(entry)), function()
          body(key, entry)
        end)
    end)
  elseif list.op == "table" then
    access.refuse_inherited_entries(c, list)
    return unroll(c, function(number, join)
      return not ir.is_nil(tables.peek(list, number + 1)) and list_turn(literal(number + 1), join)
    end)
  end
  -- Unrolled, a captured list stays live, and may hold anything.
  local length = access.length(c, list)
  while
    type(list.host) == "table"
    and length.constant
    and list.host[length.constant + 1] ~= nil
    and length.constant < MAX_TURNS
  do
    length = literal(length.constant + 1) -- it inherits entries
  end
  local unrolls = list.op == "static" and length.constant and length.constant <= MAX_UNROLLED_ENTRIES
  if list.op == "static" and not length.constant then
    c:whole_constant(length, "the length of a captured list")
  end
  counted_loop(c, syntax, {
    first = literal(1),
    last = c:pin(length, "length"),
    step = literal(1),
    unrolls = unrolls,
    turn = list_turn,
  })
end

return loops
