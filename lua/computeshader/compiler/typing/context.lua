-- The state of one function while it is being typed: where we are, and the statements made so far.
local errors = require "computeshader.base.errors"
local work_item = require "computeshader.compiler.ir.work_item"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local problem = require "computeshader.compiler.problem"

---@class cs.Context
---@field program table what all the functions of a kernel share
---@field definition cs.Definition
---@field instance cs.Function
---@field caller? cs.Place
---@field line integer
---@field block cs.Node
---@field bindings table<cs.Local, cs.Node|cs.Variable>
---@field effects integer how many statements so far may have changed memory
---@field branches integer how many run-time conditions and loops enclose this point
---@field loops table[] those that enclose this point
---@field [string] any
local Context = {}
Context.__index = Context

local MAX_STEPS, MAX_DEPTH, MAX_LOCAL_WORDS = 300000, 250, 4096

---@param program table
---@param instance cs.Function
---@param caller? cs.Place
---@return cs.Context
function Context.new(program, instance, caller)
  local definition = instance.definition
  return setmetatable({
    program = program,
    instance = instance,
    definition = definition,
    caller = caller,
    line = definition.syntax.line,
    block = { op = "block" },
    bindings = {},
    loops = {},
    label = {},
    results = {},
    returns = 0,
    effects = 0,
    branches = 0,
  }, Context)
end

---@return cs.Place
function Context:place()
  return { source = self.definition.source, line = self.line, caller = self.caller }
end

---@param format string
---@param ... any nodes are described
---@return any
function Context:fail(format, ...)
  local arguments = { ... }
  for i, argument in ipairs(arguments) do
    arguments[i] = type(argument) == "table" and self.describe(argument) or argument
  end
  problem.throw(self:place(), format, arguments[1], arguments[2], arguments[3], arguments[4])
end

---@param node cs.Node
---@return string
function Context.describe(node)
  if node.op == "static" then
    local text = errors.describe(node.host)
    return node.label and ("%s ('%s')"):format(text, node.label) or text
  elseif ir.is_static(node) then
    local kind = node.resource.kind
    return ("the %s '%s'"):format(kind == "shared" and "shared array" or kind, node.resource.name)
  end
  return node.op == "table" and "a table" or types.describe(node.type)
end

---Counts work and nesting, so that no source keeps the compiler long or overflows its stack.
---@param line integer
function Context:enter(line)
  local program = self.program
  self.line, program.steps, program.depth = line, program.steps + 1, program.depth + 1
  if program.depth > MAX_DEPTH then
    self:fail("the code nests more than %d deep; split it up with locals", MAX_DEPTH)
  elseif program.steps > MAX_STEPS then
    self:fail("the kernel is too large (over %d operations); split it, or unroll less", MAX_STEPS)
  end
end

function Context:leave()
  self.program.depth = self.program.depth - 1
end

---@param statement cs.Node|table
function Context:add(statement)
  self.block[#self.block + 1] = statement
end

---Adds a statement that changes memory, or that other items can notice.
---@param statement cs.Node|table
function Context:effect(statement)
  self.effects = self.effects + 1
  self:add(statement)
end

---@param fn fun(c: cs.Context, ...): any
---@param ... any
---@return cs.Node block the statements that `fn` adds
---@return any result
function Context:capture(fn, ...)
  local outer, block = self.block, { op = "block" }
  self.block = block
  local result = fn(self, ...)
  self.block = outer
  return block, result
end

---@param variable cs.Variable
---@param position? integer in the block; its end by default
---@return cs.Node
function Context:declare(variable, position)
  if variable.type and types.words(variable.type) > MAX_LOCAL_WORDS then
    self:fail("a local holds at most %d numbers; use shared() or a buffer", MAX_LOCAL_WORDS)
  end
  self.program.steps = self.program.steps + 1
  table.insert(
    self.block,
    position or #self.block + 1,
    { op = "declare", variable = variable, variable.value }
  )
  return ir.variable(variable)
end

---@param node cs.Node
---@param name? string
---@param position? integer
---@return cs.Node node that keeps the value which `node` has now, or had at `position`
function Context:pin(node, name, position)
  if node.op == "table" then
    for i, part in ipairs(node) do
      node[i] = self:pin(part, name, position)
    end
    return node
  elseif ir.is_stable(node) or node.op == "variable" and node.type.kind == "array" and not name then
    return node
  end
  return self:declare({ name = name or "value", type = node.type, value = node, fixed = true }, position)
end

---@param node cs.Node
---@param name? string
---@return cs.Node node that is cheap to use several times in one statement
function Context:simple(node, name)
  return node.op == "variable" and node or self:pin(node, name)
end

local function is_closed(node)
  local variable = node.variable
  if variable and variable.is_closed == nil then
    variable.is_closed = variable.fixed and variable.value and is_closed(variable.value) or false
  end
  if variable then
    return variable.is_closed
  end
  for i = 1, #node do
    if not is_closed(node[i]) then
      return false
    end
  end
  return #node > 0 or node.op == "literal" or node.op == "zero"
end

---Drivers reject a constant index that is out of range. Make it opaque, so that our own check reports it.
---@param index cs.Node
---@return cs.Node
function Context:opaque_index(index)
  if index.constant ~= nil or not is_closed(index) then
    return index
  end
  local hidden =
    ir.binary("|", index.type, index, ir.convert(work_item.opaque_zero(self.program.geometry), index.type))
  return self:declare({ name = "index", type = index.type, value = hidden, fixed = true })
end

---Applies an operation on numbers to each component of its vector operands.
---@param fn fun(c: cs.Context, ...: cs.Node): cs.Node
---@param a cs.Node
---@param b? cs.Node
---@return cs.Node
function Context:lift(fn, a, b)
  local width = math.max(types.width(a.type), b and types.width(b.type) or 1)
  if width == 1 then
    return fn(self, a, b)
  end
  a, b = self:simple(a), b and self:simple(b)
  local parts = {}
  for i = 1, width do
    parts[i] = fn(self, ir.component(a, i), b and ir.component(b, i))
  end
  return ir.construct(types.vector(parts[1].type, width), parts)
end

---@param node cs.Node
---@param what string
---@return integer
function Context:whole_constant(node, what)
  if not types.is_integer(node.type) then
    self:fail("%s must be a whole number, not %s", what, node)
  elseif not node.constant then
    self.program.wants_constants = true
    self:fail("%s must be known when the kernel is compiled; use a literal or a captured number", what)
  end
  return node.constant --[[@as integer]]
end

---@param condition cs.Node
---@param format string the fault's message, with a %s for each value and then each late one
---@param values cs.Node[] numbers
---@param late? cs.Node[] numbers that are the same for the whole run, and so need no register
---@return cs.Node? guard the condition, which records a fault where it is false; nil if there is no need
function Context:check(condition, format, values, late)
  if condition.constant == true or not self.program.checked then
    return nil
  end
  local site = { place = self:place(), format = format, types = {}, late = late or {} }
  local node = { op = "check", type = types.bool, site = site, condition }
  for i, value in ipairs(values) do
    node[i + 1], site.types[i] = ir.bits(value), value.type
  end
  for _, value in ipairs(site.late) do
    site.types[#site.types + 1] = value.type
  end
  return node
end

return Context
