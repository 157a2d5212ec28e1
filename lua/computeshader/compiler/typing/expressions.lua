-- Types expressions. What has an effect becomes a statement ahead of the expression, in Lua's order.
local access = require "computeshader.compiler.typing.access"
local advice = require "computeshader.compiler.typing.advice"
local captures = require "computeshader.compiler.typing.captures"
local compare = require "computeshader.compiler.typing.compare"
local equality = require "computeshader.compiler.typing.equality"
local flow = require "computeshader.compiler.typing.flow"
local ir = require "computeshader.compiler.ir.build"
local operators = require "computeshader.compiler.typing.operators"
local scalars = require "computeshader.compiler.typing.scalars"
local set_of = require "computeshader.base.word_set"
local strings = require "computeshader.compiler.typing.strings"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"

local expressions = {}

local bool, literal = types.bool, ir.literal
local COMPARISONS, LOGICAL = set_of "< <= > >=", set_of "and or"
local EVENTS = { ["+"] = "__add", ["-"] = "__sub", ["*"] = "__mul", ["/"] = "__div", ["%"] = "__mod" }
EVENTS["^"], EVENTS["//"], EVENTS["=="], EVENTS["<"], EVENTS["<="] = "__pow", "__idiv", "__eq", "__lt", "__le"
local MIRRORED = { [">"] = "<", [">="] = "<=" }
---Drivers' parsers recurse, so a taller expression is cut up.
local MAX_HEIGHT = 24

local handlers = {}

---@param c cs.Context
---@param node cs.Node
---@param name? string
---@return cs.Node node that keeps the value which it has now
function expressions.keep(c, node, name)
  if node.type == types.static and not node.optional and not node.options or values.is_array(node) then
    return node
  elseif not (node.optional or node.options) then
    return c:pin(node, name)
  end
  local check, kept = node.optional and values.check_of(node), values.hold(c, node, name or "value")
  return check
      and kept.optional
      and not kept.optional.check
      and values.read(c, { name = "", value = kept, born = 0 }, "a value")
    or kept
end

---Fixes the indices of a place, so that later statements cannot move it.
---@param c cs.Context
---@param place cs.Node
---@param position integer in the block
function expressions.pin_place(c, place, position)
  c:at(position, function()
    local part = place
    place.guard = place.guard and c:pin(place.guard, "in_range")
    while part ~= ir.root(part) do
      part[2] = part[2] and c:pin(part[2], "index")
      part = part[1]
    end
  end)
end

---@param c cs.Context
---@param syntax cs.Syntax
---@return cs.Node place or value, with its guard not yet applied
function expressions.reference(c, syntax)
  c:enter(syntax.line)
  -- Nothing follows `error`, or an `assert` of nil, even in the same expression.
  local node = not c.is_unreachable and handlers[syntax.tag](c, syntax) or values.NIL
  c:leave()
  return node
end

---@param c cs.Context
---@param syntax cs.Syntax
---@return cs.Node
function expressions.value(c, syntax)
  local node = values.load(expressions.reference(c, syntax))
  return ir.height(node) > MAX_HEIGHT and expressions.keep(c, node) or node
end
local value = expressions.value

local function results_of(c, syntax, wanted)
  c:enter(syntax.line)
  local results = c.is_unreachable and {}
    or syntax.tag == "call" and c.program.call(c, syntax, wanted)
    or c.varargs
    or c:fail("a kernel takes no '...'; name each parameter")
  c:leave()
  return results
end

---@param c cs.Context
---@param list cs.Syntax[]
---@param expands? boolean whether a call at its end gives all its results
---@param count? integer how many values an assignment has names for
---@return cs.Node[]
function expressions.list(c, list, expands, count)
  local given, positions, effects = {}, {}, {}
  for i, syntax in ipairs(list) do
    if expands and i == #list and (syntax.tag == "call" or syntax.tag == "...") then
      for j, result in ipairs(results_of(c, syntax, count and count - i + 1)) do
        given[i + j - 1] = result
      end
    else
      given[i] = value(c, syntax)
      positions[i], effects[i] = #c.block + 1, c.effects
    end
  end
  for i = #positions, 1, -1 do
    if effects[i] ~= c.effects then
      given[i] = c:at(positions[i], expressions.keep, given[i])
    end
  end
  return given
end

---@param c cs.Context
---@param syntax cs.Syntax
---@param node cs.Node its value
---@return boolean is_never_nil whether it is a number that could not have been nil or false, whatever the inputs
function expressions.is_never_nil(c, syntax, node)
  if node.optional or not types.is_numeric(node.type) then
    return false
  elseif syntax.tag == "parentheses" then
    return expressions.is_never_nil(c, syntax.inner, node)
  elseif syntax.tag == "call" then
    return c.never_nil_result == node
  elseif syntax.tag == "name" then
    local cell = c.bindings[syntax.declaration]
    return cell and cell.is_never_nil or false
  end
  return syntax.tag == "index" and node.is_element or syntax.symbol ~= nil and not LOGICAL[syntax.symbol]
end

local function refuse_number(c, node)
  c:fail("a condition must be a boolean, not %s; compare it, as in x ~= 0", node)
end

---For the condition that a built-in takes.
---@param c cs.Context
---@param node cs.Node
---@return cs.Node boolean
function expressions.truth(c, node)
  return types.is_numeric(node.type) and not node.optional and refuse_number(c, node) or values.truth(node)
end

---Lua takes 0 for true, so a test of what is always a number is a habit from C, and is refused.
---@param c cs.Context
---@param syntax cs.Syntax
---@return cs.Node boolean
---@return cs.Node value
function expressions.condition(c, syntax)
  local node = value(c, syntax)
  return expressions.is_never_nil(c, syntax, node) and refuse_number(c, node) or values.truth(node), node
end

handlers["nil"] = function()
  return values.NIL
end

handlers["true"] = function()
  return literal(true)
end

handlers["false"] = function()
  return literal(false)
end

handlers["..."] = function(c, syntax)
  return results_of(c, syntax)[1] or values.NIL
end

handlers.call = handlers["..."]

handlers["function"] = function(c, syntax)
  local bindings, born = {}, nil
  for declaration in pairs(syntax.upvalues) do
    bindings[declaration] = c.bindings[declaration]
    born = born or bindings[declaration] and c:tick()
  end
  local definition = { source = c.definition.source, syntax = syntax, closure = c.definition.closure }
  -- It stands for a function, and is told from others by it.
  local node = ir.static(function()
    return definition
  end, syntax.name)
  node.closure, node.born = { definition = definition, bindings = bindings, owner = c.owner }, born
  return node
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

function handlers.name(c, syntax)
  local cell = c.bindings[syntax.declaration]
  if cell then
    return values.read(c, cell, syntax.name)
  end
  local node = captures.outer(c, syntax)
  if ir.is_nil(node) and not syntax.declaration then
    c:fail("'%s' is not defined%s", syntax.name, advice.for_name(syntax.name, not c.definition.closure))
  end
  return node
end

function handlers.index(c, syntax)
  local object = expressions.reference(c, syntax.object)
  local position, effects = #c.block + 1, c.effects
  local key = value(c, syntax.key)
  if effects ~= c.effects then
    expressions.pin_place(c, object, position)
  end
  c.line = syntax.line
  return not c.is_unreachable and access.index(c, object, key)
end

function handlers.table(c, syntax)
  local entries = expressions.list(c, syntax.values, not syntax.keys[#syntax.keys])
  local node, count = values.new_table(c), 0
  for i, entry in ipairs(entries) do
    local key = count + 1
    if syntax.keys[i] then
      local given = value(c, syntax.keys[i])
      key = access.constant_key(c, given)
      key = key == nil and c:whole_constant(given, "a table's key") or key
    else
      count = key
    end
    values.cell_of(node, key).value = values.hold(c, entry, type(key) == "string" and key or "entry")
  end
  return node
end

---@return cs.Node? result of the metamethod, where an operand has one
local function overloaded(c, event, a, b)
  local method = event and (access.metamethod(c, a, event) or b and access.metamethod(c, b, event))
  return method and (c.program.apply(c, method, { a, b })[1] or values.NIL)
end

---Calls `fn` with each operand that is a table made sure of: present, and one table.
local function with_tables(c, fn, a, b)
  a, b =
    a.op == "optional" and values.present(c, a) or a, b and b.op == "optional" and values.present(c, b) or b
  if a.options or b and b.options then
    a, b = expressions.keep(c, a), b and expressions.keep(c, b)
    return flow.each_option(c, a.options and a or b, function(option)
      return {
        with_tables(c, fn, a.options and option or a, a.options and b or not a.options and option or nil),
      }
    end)[1]
  end
  return fn(a, b)
end

function handlers.unary(c, syntax)
  local symbol = syntax.symbol
  if symbol == "not" then
    return ir.negate((expressions.condition(c, syntax.operand)))
  end
  local operand = (symbol == "#" and expressions.reference or value)(c, syntax.operand)
  c.line = syntax.line
  return not c.is_unreachable
    and with_tables(c, function(a)
      return symbol == "#" and (a.metatable and overloaded(c, "__len", a) or access.length(c, a))
        or symbol == "-" and overloaded(c, "__unm", a)
        or operators.unary(c, symbol, a)
    end, operand)
end

---@return cs.Node value that a test has found to be true
local function as_true(node)
  node = node.optional and node.optional.value or node
  return node.type == bool and literal(true) or node
end

---@return cs.Node value that a test has found to be nil or false
local function as_false(node)
  local optional = node.optional
  if not optional then
    return ir.is_nil(node) and node or literal(false)
  elseif optional.value.type == bool then
    return values.optional({ is_present = optional.is_present, value = literal(false) })
  elseif optional.absent == "either" then
    return values.optional({ is_present = literal(false), value = optional.value, absent = "either" })
  end
  return optional.absent == false and literal(false) or values.NIL
end

local function gives(node)
  return function()
    return { node }
  end
end

local function evaluates(syntax)
  return function(c)
    return { value(c, syntax) }
  end
end

---Types `list[i] or list[i + 1] or ...`.
local function alternatives(c, list, i)
  local syntax = list[i]
  if i == #list then
    return value(c, syntax)
  end
  local function rest()
    return { alternatives(c, list, i + 1) }
  end
  c:enter(syntax.line)
  local first
  if syntax.symbol == "and" then
    -- `condition and a or b` is one choice, where `a` cannot be false. That is seen only once `a` is typed.
    local condition, left = expressions.condition(c, syntax.left)
    local is_decided, is_never_true = true, false
    first = flow.branch(c, condition, function()
      local right = value(c, syntax.right)
      local truth = values.truth(right).constant
      is_decided, is_never_true = truth == true, truth == false
      return { right }
    end, function()
      return is_decided and rest() or { as_false(left) }
    end)[1] or values.NIL
    if is_decided or is_never_true then
      first = is_never_true and not c.is_unreachable and rest()[1] or first
      c:leave()
      return first
    end
  end
  first = first or value(c, syntax)
  first = first.optional and first.optional.value.type == bool and expressions.keep(c, first) or first
  first = flow.branch(c, values.truth(first), gives(as_true(first)), rest)[1] or values.NIL
  c:leave()
  return first
end

local function operate(c, symbol, a, b)
  if MIRRORED[symbol] and (a.type == types.static or b.type == types.static) then
    local result = overloaded(c, EVENTS[MIRRORED[symbol]], b, a)
    return result and values.truth(result) or compare(c, symbol, a, b)
  end
  local result = (a.type == types.static or b.type == types.static) and overloaded(c, EVENTS[symbol], a, b)
  return result and (COMPARISONS[symbol] and values.truth(result) or result)
    or (COMPARISONS[symbol] and compare or operators.arithmetic)(c, symbol, a, b)
end

---Arithmetic or an ordering, with metamethods.
---@param c cs.Context
---@param symbol string
---@param a cs.Node
---@param b cs.Node
---@return cs.Node
function expressions.operate(c, symbol, a, b)
  if a.type ~= types.static and b.type ~= types.static then
    return operate(c, symbol, a, b)
  end
  return with_tables(c, function(left, right)
    return operate(c, symbol, left, right)
  end, a, b)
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
    local condition, left = expressions.condition(c, syntax.left)
    return flow.branch(c, condition, evaluates(syntax.right), gives(as_false(left)))[1] or values.NIL
  end
  local cell = c.bindings[syntax.left.declaration]
  local before = cell and cell.value
  local first_message = symbol == ".." and strings.is_message(c, syntax) and 1 or nil
  local operands = strings.as_messages(c, { syntax.left, syntax.right }, first_message, expressions.list)
  local a, b = operands[1], operands[2]
  if cell and cell.value ~= before and syntax.left.declaration.owner == c.definition.syntax then
    a = value(c, syntax.left) -- Lua reads a local only once the other operand is worked out, which may have changed it
  end
  c.line = syntax.line
  if c.is_unreachable then
    return values.NIL
  elseif symbol == ".." then
    return with_tables(c, function(left, right)
      return strings.join(c, syntax, left, right)
    end, a, b)
  elseif symbol == "==" or symbol == "~=" then
    local same = equality(c, a, b, function(left, right)
      local result = overloaded(c, "__eq", left, right)
      return result and values.truth(result)
    end)
    return symbol == "==" and same
      or same.symbol == "==" and ir.binary("!=", bool, same[1], same[2])
      or ir.negate(same)
  end
  return expressions.operate(c, symbol, a, b)
end

return expressions
