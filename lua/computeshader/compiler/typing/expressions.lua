-- Types expressions. What has an effect becomes a statement ahead of the expression, in Lua's order.
local access = require "computeshader.compiler.typing.access"
local advice = require "computeshader.compiler.typing.advice"
local compare = require "computeshader.compiler.typing.compare"
local conversions = require "computeshader.compiler.typing.conversions"
local errors = require "computeshader.base.errors"
local ir = require "computeshader.compiler.ir.build"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"
local operators = require "computeshader.compiler.typing.operators"
local set_of = require "computeshader.base.word_set"
local source = require "computeshader.compiler.syntax.source"

local expressions = {}

local bool = types.bool
local COMPARISONS = set_of "== ~= < <= > >="
---Drivers' parsers recurse, so a taller expression is cut up.
local MAX_HEIGHT = 24

local handlers = {}

---@param c cs.Context
---@param syntax cs.Syntax
---@return cs.Node place or value, with its guard not yet applied
function expressions.reference(c, syntax)
  c:enter(syntax.line)
  local node = handlers[syntax.tag](c, syntax)
  c:leave()
  return node
end

---@param c cs.Context
---@param syntax cs.Syntax
---@return cs.Node
function expressions.value(c, syntax)
  local node = conversions.load(expressions.reference(c, syntax))
  return ir.height(node) > MAX_HEIGHT and c:pin(node) or node
end
local value = expressions.value

local function results_of(c, syntax, wanted)
  c:enter(syntax.line)
  local results = c.program.call(c, syntax, wanted)
  c:leave()
  return results
end

---@param c cs.Context
---@param list cs.Syntax[]
---@param expands? boolean whether a call at its end gives all its results
---@param count? integer how many values an assignment has names for
---@return cs.Node[]
function expressions.list(c, list, expands, count)
  local values, positions, effects = {}, {}, {}
  for i, syntax in ipairs(list) do
    if expands and i == #list and syntax.tag == "call" then
      for j, result in ipairs(results_of(c, syntax, count and count - i + 1)) do
        values[i + j - 1] = result
      end
    else
      values[i] = value(c, syntax)
      positions[i], effects[i] = #c.block + 1, c.effects
    end
  end
  for i = #positions, 1, -1 do
    if effects[i] ~= c.effects then
      values[i] = c:pin(values[i], nil, positions[i])
    end
  end
  return values
end

---@param c cs.Context
---@param node cs.Node
---@return cs.Node boolean
function expressions.truth(c, node)
  if ir.is_static(node) then
    return ir.literal(not ir.is_nil(node))
  elseif node.optional then
    return node.type == bool and node.optional.value or node.optional.is_present
  elseif node.type ~= bool then
    c:fail("a condition must be a boolean, not %s; compare it, as in x ~= 0", node)
  end
  return node
end

handlers["nil"] = function()
  return ir.static(nil)
end

handlers["true"] = function()
  return ir.literal(true)
end

handlers["false"] = function()
  return ir.literal(false)
end

handlers["..."] = function(c)
  c:fail("'...' is not available in kernels; name each parameter")
end

handlers["function"] = function(c)
  c:fail("a kernel cannot make functions; define this one outside, and pass it what it needs")
end

function handlers.string(_, syntax)
  return ir.static(syntax.value)
end

function handlers.number(c, syntax)
  return scalars.spelled(c, syntax.text)
end

function handlers.parentheses(c, syntax)
  return value(c, syntax.inner)
end

function handlers.call(c, syntax)
  return c.program.call(c, syntax)[1] or c:fail("this call returns no value")
end

function handlers.name(c, syntax)
  local binding = c.bindings[syntax.declaration]
  if not binding then
    local outer = source.outer_value(c.definition, syntax)
    if outer == nil and not syntax.declaration then
      c:fail("'%s' is not defined%s", syntax.name, advice.for_name(syntax.name, not c.definition.closure))
    end
    return conversions.captured(outer, syntax.name)
  elseif binding.op then
    return binding
  elseif binding.is_given then
    return ir.variable(binding)
  elseif binding.loop_depth < #c.loops then
    c:fail("'%s' is read before it has a value; give it one where it is declared", syntax.name)
  end
  return ir.static(nil, syntax.name)
end

function handlers.index(c, syntax)
  local object = expressions.reference(c, syntax.object)
  local position, effects = #c.block + 1, c.effects
  local key = value(c, syntax.key)
  if effects ~= c.effects then
    access.pin(c, object, position)
  end
  c.line = syntax.line
  return access.index(c, object, key)
end

function handlers.table(c, syntax)
  local node = expressions.list(c, syntax.values, not syntax.keys[#syntax.keys]) --[[@as cs.Node]]
  local seen, count = {}, 0
  node.op, node.type, node.keys = "table", types.static, {}
  for i = 1, #node do
    local key = syntax.keys[i] and value(c, syntax.keys[i])
    count = key and count or count + 1
    key = key and (type(key.host) == "string" and key.host or c:whole_constant(key, "a table's key")) or count
    if seen[key] then
      c:fail("the key %s appears twice", errors.describe(key))
    end
    node.keys[i], seen[key] = key, true
  end
  return node
end

function handlers.unary(c, syntax)
  local operand = (syntax.symbol == "#" and expressions.reference or value)(c, syntax.operand)
  c.line = syntax.line
  if syntax.symbol == "not" then
    return ir.negate(expressions.truth(c, operand))
  elseif syntax.symbol == "#" then
    return access.length(c, operand.op == "table" and conversions.settle(c, operand, "a table") or operand)
  end
  return operators.unary(c, syntax.symbol, operand)
end

---`condition and a or b`, where `a` and `b` each need a block of statements that must not run otherwise.
local function choose(c, condition, a_block, a, b_block, b)
  local function convert_both(convert, ...)
    local outer = c.block
    c.block = a_block
    a = convert(c, a, ...)
    c.block = b_block
    b = convert(c, b, ...)
    c.block = outer
  end
  if a.type ~= b.type then
    convert_both(access.by_value)
  end
  local data_type = scalars.join(c, a, b, "the chosen value")
    or c:fail("'and' and 'or' cannot choose between %s and %s%s", a, b, types.advice_to_join(a.type, b.type))
  convert_both(conversions.coerce, data_type, "the result")
  if #a_block + #b_block > 0 then
    local result = c:declare({ name = "chosen", type = data_type })
    a_block[#a_block + 1], b_block[#b_block + 1] = { op = "assign", result, a }, { op = "assign", result, b }
    c:add({ op = "if", condition, a_block, b_block })
    return result
  elseif b.constant == false then
    return ir.both(condition, a)
  end
  return a.constant == true and ir.binary("||", bool, condition, b) or ir.select(condition, a, b)
end

local function settled(c, evaluate, ...)
  local node = evaluate(c, ...)
  return node.type == bool and expressions.truth(c, node)
    or conversions.settle(c, node, "a value chosen at run time")
end

local function conjunction(c, condition, block, right)
  if right.type ~= bool then
    c:fail("'and' gives false or %s here; complete it as 'condition and a or b'", right)
  end
  return choose(c, condition, block, right, { op = "block" }, ir.literal(false))
end

local function condition_or_value(c, syntax)
  local node = value(c, syntax)
  node = node.type == bool and expressions.truth(c, node) or node
  return ir.is_nil(node) and ir.literal(false) or conversions.settle(c, node, "a value chosen at run time")
end

local function is_false(node)
  return node.constant == false or ir.is_nil(node)
end

---Types `list[i] or list[i + 1] or ...`.
local function alternatives(c, list, i)
  local syntax, first = list[i], nil
  if i == #list then
    return value(c, syntax)
  end
  c:enter(syntax.line)
  if syntax.symbol == "and" then
    local condition = expressions.truth(c, value(c, syntax.left))
    if condition.constant ~= nil then
      first = condition.constant and value(c, syntax.right) or condition
    else
      local block, right = c:capture(condition_or_value, syntax.right)
      if right.type ~= bool then
        first = choose(c, condition, block, right, c:capture(settled, alternatives, list, i + 1))
        c:leave()
        return first
      end
      first = conjunction(c, condition, block, right)
    end
  end
  first = first or value(c, syntax)
  first = first.type == bool and expressions.truth(c, first) or first
  if is_false(first) then
    first = alternatives(c, list, i + 1)
  elseif first.optional then
    local entry = first.optional
    first = entry.is_present.constant and entry.value
      or choose(
        c,
        entry.is_present,
        { op = "block" },
        entry.value,
        c:capture(settled, alternatives, list, i + 1)
      )
  elseif first.type == bool and not first.constant then
    first =
      choose(c, first, { op = "block" }, ir.literal(true), c:capture(settled, alternatives, list, i + 1))
  elseif first.type ~= bool and first.variable then
    compare(c, "==", first, ir.static(nil)) -- refuses a local that may still be nil
  end
  c:leave()
  return first
end

function handlers.binary(c, syntax)
  local symbol = syntax.symbol
  if symbol == "or" then
    local reversed, list = {}, {}
    while syntax.symbol == "or" do
      reversed[#reversed + 1], syntax = syntax.right, syntax.left
    end
    for i = 0, #reversed do
      list[i + 1] = reversed[#reversed + 1 - i] or syntax
    end
    return alternatives(c, list, 1)
  elseif symbol == "and" then
    local left = value(c, syntax.left)
    local condition = expressions.truth(c, left)
    if condition.constant ~= nil then
      return condition.constant and value(c, syntax.right) or left
    end
    return conjunction(c, condition, c:capture(condition_or_value, syntax.right))
  elseif symbol == ".." then
    c:fail('kernels have no strings to join; print takes several values, as in print("x", x)')
  end
  local operands = expressions.list(c, { syntax.left, syntax.right })
  c.line = syntax.line
  return (COMPARISONS[symbol] and compare or operators.arithmetic)(c, symbol, operands[1], operands[2])
end

return expressions
