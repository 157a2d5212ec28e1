-- Types statements.
local assignments = require "computeshader.compiler.typing.assignments"
local expressions = require "computeshader.compiler.typing.expressions"
local flow = require "computeshader.compiler.typing.flow"
local loops = require "computeshader.compiler.typing.loops"

local statements = {}

---@type table<string, fun(c: cs.Context, syntax: cs.Syntax, block: cs.BlockTyper)>
local handlers = { ["local"] = assignments.declare, assign = assignments.assign }

---Types the statements that can be reached.
---@param c cs.Context
---@param list cs.Syntax[]
function statements.block(c, list)
  for _, syntax in ipairs(list) do
    if c.is_unreachable then
      return
    end
    c:enter(syntax.line);
    (handlers[syntax.tag] or loops[syntax.tag])(c, syntax, statements.block)
    c:leave()
  end
end

function handlers.call(c, syntax)
  c.program.call(c, syntax, 0)
end

handlers["do"] = function(c, syntax)
  statements.block(c, syntax.body)
end

local function clauses(c, syntax, i)
  if not syntax.conditions[i] then
    return statements.block(c, syntax.blocks[i])
  end
  c:enter(syntax.conditions[i].line)
  flow.branch(c, expressions.condition(c, syntax.conditions[i]), function()
    statements.block(c, syntax.blocks[i])
  end, function()
    clauses(c, syntax, i + 1)
  end)
  c:leave()
end

handlers["if"] = function(c, syntax)
  clauses(c, syntax, 1)
end

handlers["break"] = function(c)
  flow.exit(c, c.breaks or c:fail("'break' is outside any loop"))
end

handlers["return"] = function(c, syntax)
  local results = expressions.list(c, syntax.values, true)
  c.line = syntax.line
  if #results > 0 and not c.caller then
    c:fail("a kernel returns nothing; write its results to a buffer")
  end
  local is_only = c.definition.syntax.returns == 1 and #syntax.values == 1 and results[1]
  local is_never_nil = is_only and expressions.is_never_nil(c, syntax.values[1], results[1])
  flow.exit(c, c.returns, results)
  c.never_nil_result = is_never_nil and c.returns.results and c.returns.results[1]
end

---The statements between a `goto` and its label, as the parser has gathered them.
function handlers.skipped(c, syntax)
  flow.scope(c, syntax.name, function(join)
    c.bindings[syntax] = join
    statements.block(c, syntax.body)
  end)
end

handlers["goto"] = function(c, syntax)
  flow.exit(c, c.bindings[syntax.skips] or c:fail("a 'goto' in a kernel can only jump forward; use a loop"))
end

return statements
