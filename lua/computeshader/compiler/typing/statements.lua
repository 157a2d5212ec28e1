-- Types statements. A handler returns true when nothing after its statement can run.
local access = require "computeshader.compiler.typing.access"
local compare = require "computeshader.compiler.typing.compare"
local conversions = require "computeshader.compiler.typing.conversions"
local expressions = require "computeshader.compiler.typing.expressions"
local ir = require "computeshader.compiler.ir.build"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"
local locals = require "computeshader.compiler.typing.locals"
local operators = require "computeshader.compiler.typing.operators"

local statements = {}

local int, literal = types.int, ir.literal
local MAX_UNASKED_TURNS, MAX_UNASKED_STEPS, MAX_TURNS = 64, 40000, 1024
local MAX_UNROLLED_ENTRIES = 16

local handlers = {}

---@param c cs.Context
---@param list cs.Syntax[]
---@return boolean? ends whether its end cannot be reached
function statements.block(c, list)
  for _, syntax in ipairs(list) do
    c:enter(syntax.line)
    local ends = handlers[syntax.tag](c, syntax)
    c:leave()
    if ends then
      return true
    end
  end
end

---Types something that may or may not run.
local function branch(c, fn, ...)
  c.branches = c.branches + 1
  local block, result = c:capture(fn, ...)
  c.branches = c.branches - 1
  return block, result
end

---@return cs.Node[] values at least `count` of them
local function adjusted(c, list, count)
  local values = expressions.list(c, list, true, count)
  local last = values[#values]
  if last and last.is_pixel and #values < count then
    local pixel, start = c:simple(last, "pixel"), #values - 1
    for i = 1, 4 do
      values[start + i] = ir.component(pixel, i)
    end
  end
  for i = #values + 1, count do
    values[i] = ir.static(nil)
  end
  return values
end

handlers["local"] = function(c, syntax)
  if syntax.closes then
    c:fail("kernels have nothing to close; remove the attribute")
  end
  local values = adjusted(c, syntax.values, #syntax.declarations)
  c.line = syntax.line
  for i, declaration in ipairs(syntax.declarations) do
    locals.bind(c, declaration, values[i])
  end
end

function handlers.assign(c, syntax)
  local targets, places, positions, effects = syntax.targets, {}, {}, c.effects
  for i, target in ipairs(targets) do
    places[i] = target.tag == "index" and expressions.reference(c, target)
    positions[i] = #c.block + 1
  end
  local values = adjusted(c, syntax.values, #targets)
  c.line = syntax.line
  for i = #targets, 1, -1 do
    if places[i] and (#targets > 1 or effects ~= c.effects) then
      access.pin(c, places[i], positions[i])
    end
    values[i] = #targets > 1 and c:pin(values[i], "new_" .. (targets[i].name or "value")) or values[i]
  end
  -- From the right, as both interpreters do when two targets are one place.
  for i = #targets, 1, -1 do
    if places[i] then
      locals.assign_part(c, targets[i], places[i], values[i])
    else
      locals.assign(c, targets[i], values[i])
    end
  end
end

function handlers.call(c, syntax)
  c.program.call(c, syntax)
end

handlers["do"] = function(c, syntax)
  local block, ends = c:capture(statements.block, syntax.body)
  c:add(block)
  return ends
end

local function condition_of(c, syntax)
  return expressions.truth(c, expressions.value(c, syntax))
end

local function clauses(c, syntax, i)
  local condition = syntax.conditions[i] and condition_of(c, syntax.conditions[i]) or literal(true)
  if condition.constant then
    return statements.block(c, syntax.blocks[i])
  end
  c:enter(c.line)
  local ends
  if condition.constant == false then
    ends = clauses(c, syntax, i + 1)
  else
    local place = c:place()
    local yes, yes_ends = branch(c, statements.block, syntax.blocks[i])
    local no, no_ends = branch(c, clauses, syntax, i + 1)
    c:add({ op = "if", place = place, condition, yes, no })
    ends = yes_ends and no_ends
  end
  c:leave()
  return ends
end

handlers["if"] = function(c, syntax)
  return clauses(c, syntax, 1)
end

---@return cs.Node body, table loop
local function loop_body(c, fn)
  local loop = { place = c:place(), label = {} }
  c.loops[#c.loops + 1] = loop
  local body = branch(c, fn, loop)
  c.loops[#c.loops] = nil
  return body, loop
end

local function break_when(c, condition, loop)
  if condition.constant ~= false then
    local statement = ir.when(condition, { op = "exit", label = loop.label })
    statement.place, loop.has_break = c:place(), true
    c:add(statement)
  end
end

handlers["while"] = function(c, syntax)
  local body, loop = loop_body(c, function(_, loop)
    local condition = condition_of(c, syntax.condition)
    break_when(c, ir.negate(condition), loop)
    return condition.constant == false or statements.block(c, syntax.body)
  end)
  c:add({ op = "loop", label = loop.label, place = loop.place, body })
  return not loop.has_break
end

handlers["repeat"] = function(c, syntax)
  local body, loop = loop_body(c, function(_, loop)
    return statements.block(c, syntax.body) or break_when(c, condition_of(c, syntax.condition), loop)
  end)
  c:add({ op = "loop", label = loop.label, place = loop.place, body })
  return not loop.has_break
end

local function for_bounds(c, syntax)
  local values = expressions.list(c, syntax.values)
  local first, last, step = values[1], values[2], values[3] or literal(1)
  local is_marked = last.unrolls or syntax.unrolls
  c.line = syntax.line
  for _, node in ipairs({ first, step }) do
    if not types.is_integer(node.type) then
      c:fail("'for' counts in integers, not from or by %s; count whole steps and scale inside the loop", node)
    end
  end
  step = c:pin(ir.convert(step, int), "step")
  if step.constant == 0 then
    c:fail("'for' step is zero")
  elseif last.type == types.float then
    last = step.constant and last or c:pin(last, "limit")
    local down, up = operators.round(c, last, "floor"), operators.round(c, last, "ceil")
    last = ir.select(compare(c, ">", step, literal(0)), down, up)
  end
  last = scalars.index(c, last, "the limit of a 'for'")
  return c:pin(ir.convert(first, int), "first"), c:pin(ir.convert(last, int), "last"), step, is_marked
end

local function unroll(c, syntax, first, step, turns)
  local was_unrolling = c.unrolling
  local ends
  c.unrolling = true
  local body, loop = loop_body(c, function(_, loop)
    for turn = 0, turns - 1 do
      local block = c:capture(function()
        local counter, declaration = literal(first + turn * step), syntax.declarations[1]
        c.bindings[declaration] = counter
        if declaration.assigned then
          locals.bind(c, declaration, counter)
        end
        ends = statements.block(c, syntax.body)
      end)
      c:add(block)
      if ends then
        return loop
      end
    end
  end)
  c.unrolling = was_unrolling
  c:add(loop.has_break and { op = "scope", label = loop.label, place = loop.place, body } or body)
  return ends and not loop.has_break
end

handlers["for"] = function(c, syntax)
  local first, last, step, is_marked = for_bounds(c, syntax)
  if is_marked then
    c:whole_constant(first, "the start of an unrolled loop")
    c:whole_constant(step, "the step of an unrolled loop")
  end
  local turns = first.constant and last.constant and step.constant
  turns = turns and math.floor((last.constant - first.constant) / step.constant) + 1
  if is_marked and turns > MAX_TURNS then
    c:fail("an unrolled loop has at most %d turns, not %d", MAX_TURNS, turns)
  elseif is_marked or turns and turns <= 0 then
    return unroll(c, syntax, first.constant, step.constant, turns)
  end
  local declaration, steps = syntax.declarations[1], c.program.steps
  local low, high = ir.range(first)
  local least, most = ir.range(last)
  local step_low, step_high = ir.range(step)
  local span = ir.bounded({ op = "zero", type = int }, math.min(low, least), math.max(high, most))
  if turns then
    local final = first.constant + (turns - 1) * step.constant
    ir.bounded(span, math.min(first.constant, final), math.max(first.constant, final))
  elseif step_low > 0 or step_high < 0 then
    ir.bounded(
      span,
      step_low > 0 and low or math.min(least, high),
      step_low > 0 and math.max(most, low) or high
    )
  end
  local counter = { name = declaration.name, type = int, fixed = true, is_given = true, value = span }
  local body, loop = loop_body(c, function(_, loop)
    counter.loop, c.bindings[declaration] = loop, counter
    if declaration.assigned then
      locals.bind(c, declaration, ir.variable(counter))
    end
    statements.block(c, syntax.body)
  end)
  c.line = syntax.line
  local is_small = turns
    and turns <= MAX_UNASKED_TURNS
    and turns * (c.program.steps - steps) <= MAX_UNASKED_STEPS
  if is_small and loop.indexes_registers and not loop.has_break then
    return unroll(c, syntax, first.constant, step.constant, turns)
  end
  local statement =
    { op = "for", label = loop.label, place = loop.place, variable = counter, first, last, step, body }
  if step_low <= 0 and step_high >= 0 then
    local nonzero = ir.binary("!=", types.bool, step, literal(0))
    statement = ir.when(c:check(nonzero, "'for' step is zero", {}) or nonzero, statement)
    statement.place = loop.place
  end
  c:add(statement)
end

handlers["break"] = function(c)
  local loop = c.loops[#c.loops] or c:fail("'break' is outside any loop")
  loop.has_break = true
  c:add({ op = "exit", label = loop.label })
  return true
end

handlers["return"] = function(c, syntax)
  local values, instance = expressions.list(c, syntax.values, true), c.instance
  c.line = syntax.line
  if #values > 0 and instance.is_kernel then
    c:fail("a kernel returns nothing; write its results to a buffer")
  elseif #values ~= (instance.result_count or #values) then
    c:fail("this returns %d values, but an earlier 'return' gives %d", #values, instance.result_count)
  end
  instance.result_count, c.returns = #values, c.returns + 1
  if c.returns == 1 and c.branches == 0 and c.block == c.body then
    -- The only way out needs no variables for its results, and no jump.
    for i, node in ipairs(values) do
      c.results[i] =
        c:pin(conversions.settle(c, node, "the result"), node.op ~= "variable" and "result" or nil)
    end
    return true
  end
  for i, node in ipairs(values) do
    node = locals.fit(c, i, node, #values > 1 and "result " .. i or "the result")
    local variable = c.results[i] and c.results[i].variable or { name = instance.name .. "_result" }
    variable.type, variable.is_given = node.type, true
    variable.is_copy = variable.is_copy or locals.is_callers(c, node) or nil
    c.results[i] = ir.variable(variable)
    c:add(ir.assign(c.results[i], node))
  end
  c.has_exit = true
  c:add({ op = "exit", label = c.label })
  return true
end

handlers["function"] = function(c, syntax)
  expressions.value(c, syntax)
end

---`for i, v in ipairs(list)`, as the numeric loop that it stands for.
handlers["in"] = function(c, syntax)
  local call, line = syntax.values[1], syntax.line
  local is_call = #syntax.values == 1 and call.tag == "call" and #call.arguments == 1 and not call.method
  local is_ipairs = is_call and expressions.value(c, call.callee).host == ipairs
  local list = is_ipairs and expressions.value(c, call.arguments[1]) or ir.static(nil)
  if not ir.is_list(list) then
    c:fail(
      "kernels loop over lists with ipairs, and otherwise with the numeric 'for', as in 'for i = 0, #buffer - 1 do'"
    )
  end
  local holder, key = { name = "list" }, { name = syntax.declarations[1].name }
  locals.bind(c, holder, list)
  local object, counter =
    { tag = "name", line = line, declaration = holder }, { tag = "name", line = line, declaration = key }
  local entry = { tag = "index", line = line, object = object, key = counter }
  local body = {
    { tag = "local", line = line, declarations = syntax.declarations, values = { counter, entry } },
    { tag = "do", line = line, body = syntax.body },
  }
  local values = {
    { tag = "number", line = line, text = "1" },
    { tag = "unary", line = line, symbol = "#", operand = object },
  }
  -- Unrolled, a captured list may hold anything, even functions.
  local unrolls = list.op == "static" and #list.host <= MAX_UNROLLED_ENTRIES
  return handlers["for"](
    c,
    { line = line, declarations = { key }, values = values, body = body, unrolls = unrolls }
  )
end

handlers["goto"] = function(c)
  c:fail("kernels have no 'goto'; use 'if', 'break' or a helper's 'return'")
end

return statements
