-- Calls: to built-ins, and to Lua functions, which are inlined.
local Context = require "computeshader.compiler.typing.context"
local access = require "computeshader.compiler.typing.access"
local advice = require "computeshader.compiler.typing.advice"
local conversions = require "computeshader.compiler.typing.conversions"
local expressions = require "computeshader.compiler.typing.expressions"
local images = require "computeshader.compiler.typing.builtins.images"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local lang = require "computeshader.lang"
local locals = require "computeshader.compiler.typing.locals"
local registry = require "computeshader.compiler.typing.builtins.registry"
local source = require "computeshader.compiler.syntax.source"
local statements = require "computeshader.compiler.typing.statements"

require "computeshader.compiler.typing.builtins.groups"
require "computeshader.compiler.typing.builtins.integers"
require "computeshader.compiler.typing.builtins.memory"
require "computeshader.compiler.typing.builtins.numbers"
require "computeshader.compiler.typing.builtins.reports"

local calls = {}

---What is known of one function, for one set of argument types.
---@class cs.Function
---@field definition cs.Definition
---@field name string
---@field widened table<any, cs.KernelType> the types of changing locals and of results
---@field [string] any

---Each call costs the compiler as much stack as this many levels of an expression.
local CALL_DEPTH = 5

---Types a function until its locals' types stop growing.
---@param program table
---@param instance cs.Function
---@param caller cs.Place?
---@param arguments cs.Node[]
---@return cs.Context
function calls.type_body(program, instance, caller, arguments)
  local syntax = instance.definition.syntax
  while true do
    local c = Context.new(program, instance, caller)
    if syntax.is_vararg then
      expressions.value(c, { tag = "...", line = syntax.line })
    end
    c.body, c.unrolling, instance.is_stale, instance.result_count = c.block, caller ~= nil, false, nil
    for i, declaration in ipairs(syntax.parameters) do
      local node = arguments[i]
      if (node.resource or ir.is_stable(node)) and not (declaration.assigned or declaration.modified) then
        c.bindings[declaration] = node
      else
        locals.bind(c, declaration, node)
        c.bindings[declaration].is_parameter = caller ~= nil or nil
      end
    end
    if not statements.block(c, syntax.body) and c.results[1] then
      c.line = syntax.last_line
      c:fail("'%s' can reach its end without returning a value; add a 'return'", instance.name)
    elseif not instance.is_stale then
      c.line = syntax.line
      return c
    end
  end
end

local function call_helper(c, callee, given)
  local fn, program = callee.host, c.program
  if program.active[fn] then
    c:fail("kernels cannot recurse; write %s as a loop, with an array() for its stack", callee)
  elseif debug.getinfo(fn, "S").what ~= "Lua" then
    c:fail("%s cannot run on the device; %s", callee, advice.for_function(callee.label))
  end
  program.definitions[fn] = program.definitions[fn] or source.find(fn, c:place(), program.sources)
  local definition, arguments, key = program.definitions[fn], {}, { types.serial(fn) }
  for i in ipairs(definition.syntax.parameters) do
    local node = given[i] or ir.static(nil)
    node = node.op == "table" and conversions.settle(c, node, "an argument") or node
    arguments[i] = node.constant ~= nil and ir.literal(node.constant, node.type) or node
    key[i + 1] = types.serial(node.type)
  end
  local signature = table.concat(key, ",")
  local instance = program.instances[signature]
    or { definition = definition, name = definition.syntax.name or "helper", widened = {}, notes = {} }
  program.instances[signature], program.active[fn], program.depth = instance, true, program.depth + CALL_DEPTH
  local inner = calls.type_body(program, instance, c:place(), arguments)
  program.active[fn], program.depth, c.effects = nil, program.depth - CALL_DEPTH, c.effects + inner.effects
  for _, result in ipairs(inner.has_exit and inner.results or {}) do
    c:declare(result.variable)
  end
  for _, statement in
    ipairs(inner.has_exit and { { op = "scope", label = inner.label, inner.body } } or inner.body)
  do
    c:add(statement)
  end
  return inner.results
end

---@param c cs.Context
---@param callee cs.Node
---@param arguments cs.Node[]
---@return cs.Node[] results
function calls.apply(c, callee, arguments)
  if type(callee.host) ~= "function" then
    c:fail("attempt to call %s", callee)
  end
  local builtin = registry.find(callee.host)
  return builtin and registry.apply(c, builtin, arguments) or call_helper(c, callee, arguments)
end

---@param c cs.Context
---@param syntax cs.Syntax
---@param wanted? integer how many results an assignment has names for
---@return cs.Node[] results
function calls.call(c, syntax, wanted)
  local callee = expressions.value(c, syntax.callee)
  local arguments = expressions.list(c, syntax.arguments, true)
  c.line, c.call, c.wanted = syntax.line, syntax, wanted or 1
  if not syntax.method then
    local global = not syntax.callee.declaration and syntax.callee.name or ""
    -- A global number called `length` or `step` does not hide the built-in.
    callee = type(callee.host) ~= "function" and lang[global] and ir.static(lang[global], global) or callee
    return calls.apply(c, callee, arguments)
  end
  table.insert(arguments, 1, callee)
  if callee.resource and (callee.resource.kind == "image" or callee.resource.extents) then
    return images.call(c, syntax.method, arguments)
  elseif type(callee.host) ~= "table" then
    access.refuse_captured_object(c, callee)
    local hint = lang[syntax.method] and ("; call it as a function, %s(...)"):format(syntax.method) or ""
    c:fail("%s has no method '%s' in a kernel%s", callee, syntax.method, hint)
  end
  return calls.apply(c, ir.static(callee.host[syntax.method], syntax.method), arguments)
end

return calls
