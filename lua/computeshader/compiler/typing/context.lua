-- The state of a kernel while it is being typed: where we are, and the statements made so far.
local errors = require "computeshader.base.errors"
local work_item = require "computeshader.compiler.ir.work_item"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local problem = require "computeshader.compiler.problem"

---@class cs.Context
---@field program table what does not depend on where we are
---@field definition cs.Definition of the function being inlined
---@field owner cs.Node that function as a value
---@field caller? cs.Place
---@field bindings table<any, any> the cell of each local, and the join of each label
---@field line integer
---@field block cs.Node
---@field clock integer orders the making of variables, tables and joins
---@field trail { [1]: cs.Cell, [2]: cs.Node }[] each change to a cell, with the value before it
---@field joins cs.Join[] those that enclose this point
---@field loops cs.Join[] the run-time loops among them
---@field copies cs.Copy[]
---@field effects integer how many statements so far may have changed memory
---@field depth integer
---@field is_unreachable boolean no path leads here
---@field [string] any
local Context = {}
Context.__index = Context

local MAX_STEPS, MAX_DEPTH, MAX_LOCAL_WORDS = 300000, 250, 4096

---@param program table
---@param definition cs.Definition
---@return cs.Context
function Context.new(program, definition)
  return setmetatable({
    program = program,
    definition = definition,
    line = definition.syntax.line,
    block = { op = "block" },
    trail = {},
    joins = {},
    loops = {},
    copies = {},
    clock = 0,
    effects = 0,
    depth = 0,
    is_unreachable = false,
  }, Context)
end

---@return integer time later than any before
function Context:tick()
  self.clock = self.clock + 1
  return self.clock
end

local function shorten(list, length)
  for i = #list, length + 1, -1 do
    list[i] = nil
  end
end

---Undoes the changes to cells since the trail had that length.
---@param mark integer
function Context:rewind(mark)
  local trail = self.trail
  for i = #trail, mark + 1, -1 do
    trail[i][1].value, trail[i] = trail[i][2], nil
  end
end

---@return table state for `restore`, so that some code can be typed again
function Context:save()
  local state =
    { fields = {}, edge_counts = {}, join_count = #self.joins, unsettled_loop = self.unsettled_loop }
  for key, value in pairs(self) do
    state.fields[key] = value
  end
  for i, join in ipairs(self.joins) do
    state.edge_counts[i] = #join.edges
  end
  state.mark, state.statements, state.loops, state.copies =
    #self.trail, #self.block, #self.loops, #self.copies
  return state
end

---@param state table
function Context:restore(state)
  local clock = self.clock
  for key in pairs(self) do
    self[key] = nil
  end
  for key, value in pairs(state.fields) do
    self[key] = value
  end
  self.clock = clock
  self:rewind(state.mark)
  shorten(self.block, state.statements)
  shorten(self.joins, state.join_count)
  shorten(self.loops, state.loops)
  shorten(self.copies, state.copies)
  for i, join in ipairs(self.joins) do
    shorten(join.edges, state.edge_counts[i])
  end
end

---@param time integer
---@return cs.Join? loop the outermost run-time loop around this point that began after that time
function Context:loop_inside(time)
  for _, loop in ipairs(self.loops) do
    if loop.clock > time then
      return loop
    end
  end
end

---Asks that a loop, and those inside it, be unrolled if they have a constant length.
---@param outermost cs.Join
---@param is_needed? boolean the code cannot be typed otherwise
---@return boolean is_possible
function Context:prefer_unrolling(outermost, is_needed)
  local is_possible = true
  for _, loop in ipairs(self.loops) do
    if loop.clock >= outermost.clock then
      is_possible = is_possible and loop.unrolling ~= nil
      if loop.unrolling then
        loop.unrolling[is_needed and "is_needed" or "is_wanted"] = true
      end
    end
  end
  return is_possible
end

local function follow(node, visit, seen)
  local variable = node.variable
  if variable and not seen[variable] then
    seen[variable] = true
    visit(variable)
    if variable.fixed and variable.value then
      follow(variable.value, visit, seen)
    end
  elseif node.resource then
    visit(node.resource)
  end
  for _, operand in ipairs(node) do
    follow(operand, visit, seen)
  end
end

---Tells the loops whose counters a value depends on that unrolling them would make it a constant.
---@param node cs.Node
---@param is_needed? boolean
function Context:prefer_constant(node, is_needed)
  follow(node, function(owner)
    if owner.unrolling then
      owner.unrolling[is_needed and "is_needed" or "is_wanted"] = true
    elseif is_needed and owner.capture then
      table.insert(self.program.needed_captures, owner.capture)
    end
  end, is_needed and {} or self.program.followed)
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
  if node.op == "optional" or node.op == "choice" then
    return Context.describe(node.optional and node.optional.value or node.options[1])
  elseif node.op == "static" then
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
  self.line, program.steps, self.depth = line, program.steps + 1, self.depth + 1
  if self.depth > MAX_DEPTH then
    self:fail("the code nests more than %d deep; split it up with locals", MAX_DEPTH)
  elseif program.steps > MAX_STEPS then
    self:fail("the kernel is too large (over %d operations); split it, or unroll less", MAX_STEPS)
  end
end

function Context:leave()
  self.depth = self.depth - 1
end

---@param statement cs.Node|table|nil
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

---Calls `fn`, and puts the statements that it adds at an earlier position in the block.
---@param position integer
---@param fn function
---@param ... any
---@return any result
function Context:at(position, fn, ...)
  local block, result = self:capture(fn, ...)
  for i, statement in ipairs(block) do
    table.insert(self.block, position + i - 1, statement)
  end
  return result
end

---@param variable cs.Variable
---@return cs.Node
function Context:declare(variable)
  if types.words(variable.type) > MAX_LOCAL_WORDS then
    self:fail("a local holds at most %d numbers; use shared() or a buffer", MAX_LOCAL_WORDS)
  end
  self.program.steps, variable.born = self.program.steps + 1, self:tick()
  self:add({ op = "declare", variable = variable, variable.value })
  return ir.variable(variable)
end

---@param node cs.Node
---@param name? string
---@return cs.Node node that keeps the value which `node` has now
function Context:pin(node, name)
  if node.type == types.static or ir.is_stable(node) then
    return node
  end
  return self:declare({ name = name or "value", type = node.type, value = node, fixed = true })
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
    self:prefer_constant(node, true)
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
