-- Calls: to built-ins, and to Lua functions, which are typed once for each set of argument types.
local Context = require "computeshader.compiler.typing.context"
local access = require "computeshader.compiler.typing.access"
local advice = require "computeshader.compiler.typing.advice"
local conversions = require "computeshader.compiler.typing.conversions"
local expressions = require "computeshader.compiler.typing.expressions"
local grids = require "computeshader.compiler.ir.position"
local images = require "computeshader.compiler.typing.builtins.images"
local ir = require "computeshader.compiler.ir.nodes"
local kinds = require "computeshader.compiler.ir.types"
local lang = require "computeshader.lang"
local locals = require "computeshader.compiler.typing.locals"
local registry = require "computeshader.compiler.typing.builtins.registry"
local source = require "computeshader.compiler.syntax.source"
local statements = require "computeshader.compiler.typing.statements"

for _, group in ipairs({ "numbers", "integers", "memory", "groups", "reports" }) do
  require("computeshader.compiler.typing.builtins." .. group)
end

local calls = {}

---One function, for one set of argument types.
---@class cs.Function
---@field definition cs.Definition
---@field name string
---@field parameters cs.Variable[]
---@field body cs.Node
---@field result? cs.Kind a struct, where there are several results
---@field widened table<any, cs.Kind> the types of changing locals and of results
---@field [string] any

---Each call costs the compiler as much stack as this many levels of an expression.
local CALL_DEPTH = 5

---Types a function until its locals' types stop growing.
---@param program table
---@param instance cs.Function
---@param caller cs.Place?
---@param bind_parameters fun(c: cs.Context)
function calls.type_body(program, instance, caller, bind_parameters)
  local syntax = instance.definition.syntax
  instance.widened, instance.notes, instance.arrays = {}, {}, {}
  repeat
    local c = Context.new(program, instance, caller)
    if syntax.is_vararg then
      expressions.value(c, { tag = "...", line = syntax.line })
    end
    instance.is_stale, instance.parameters, instance.place, instance.array_count = false, {}, c:place(), 0
    bind_parameters(c)
    if not statements.block(c, syntax.body) and instance.result then
      c.line = syntax.last_line
      c:fail("'%s' can reach its end without returning a value; add a 'return'", instance.name)
    end
    instance.body = c.block
  until not instance.is_stale
end

local function is_baked(argument, with_constants)
  return ir.is_static(argument)
    or argument.op == "resource" and argument.resource.id_axis ~= nil
    or argument.constant ~= nil and (with_constants or argument.type == kinds.bool)
end

local function signature(fn, arguments, with_constants)
  local parts = { tostring(kinds.serial(fn)) }
  for i, argument in ipairs(arguments) do
    local host = argument.resource or argument.host
    if not is_baked(argument, with_constants) then
      parts[i + 1] = tostring(kinds.serial(argument.type))
    elseif argument.constant ~= nil then
      parts[i + 1] = argument.type.name
        .. (argument.type == kinds.bool and tostring(argument.constant) or ("%a"):format(argument.constant))
    else
      parts[i + 1] = host == nil and "nil"
        or type(host) == "string" and ("%q"):format(host)
        or "@" .. kinds.serial(host)
    end
  end
  return table.concat(parts, ",")
end

local function instantiate(c, fn, definition, arguments, with_constants)
  local program, key = c.program, signature(fn, arguments, with_constants)
  if program.instances[key] then
    return program.instances[key]
  end
  local instance = { definition = definition, name = definition.syntax.name or "helper" }
  calls.type_body(program, instance --[[@as cs.Function]], c:place(), function(inner)
    for i, declaration in ipairs(definition.syntax.parameters) do
      local argument = arguments[i]
      if is_baked(argument, with_constants) then
        local node = argument.constant == nil and argument or ir.literal(argument.constant, argument.type)
        locals.bind(inner, declaration, node)
      else
        local is_array = argument.type.kind == "array"
        local variable =
          { name = declaration.name, type = argument.type, argument = i, by_reference = is_array }
        variable.is_given, variable.fixed = true, not (declaration.modified or is_array)
        variable.is_borrowed = not is_array
        instance.parameters[#instance.parameters + 1], inner.bindings[declaration] = variable, variable
        if declaration.assigned then
          locals.bind(inner, declaration, ir.variable(variable))
        end
      end
    end
  end)
  program.instances[key] = instance
  return instance
end

---Numbers are passed at run time, unless the helper turns out to need them while it is compiled.
local function instance_for(c, fn, definition, arguments)
  local program, depth = c.program, c.program.depth
  local function attempt()
    program.active[fn], program.depth, program.wants_constants = true, depth + CALL_DEPTH, false
    local ok, result = pcall(instantiate, c, fn, definition, arguments, program.bakes[fn])
    program.active[fn], program.depth = nil, depth
    return ok, result
  end
  local ok, result = attempt()
  if not ok and program.wants_constants and not program.bakes[fn] then
    program.bakes[fn] = true
    ok, result = attempt()
  end
  return ok and result or error(result, 0)
end

local function array_argument(c, parameter, argument, passed)
  local variable = argument.variable
  if parameter.is_written and (not variable or variable.is_copy) and argument.op ~= "zero" then
    c:fail(
      "the helper writes to '%s', which is a copy here; pass the whole array and an index",
      parameter.name
    )
  elseif not variable then
    return c:declare({ name = parameter.name, type = argument.type, value = argument })
  elseif passed[variable] and (parameter.is_written or passed[variable].is_written) then
    c:fail("the array '%s' is passed twice to a helper that writes to it; pass it once", variable.name)
  end
  passed[variable], variable.is_written = parameter, variable.is_written or parameter.is_written
  return argument
end

local function call_helper(c, callee, given)
  local fn, program = callee.host, c.program
  if program.active[fn] then
    c:fail("kernels cannot recurse; write %s as a loop, with an array() for its stack", callee)
  elseif debug.getinfo(fn, "S").what ~= "Lua" then
    c:fail("%s cannot run on the device; %s", callee, advice.for_function(callee.label))
  end
  local definition, arguments = source.find(fn, c:place(), program.sources), {}
  for i in ipairs(definition.syntax.parameters) do
    arguments[i] = given[i] and (grids.as_id(given[i]) or given[i]) or ir.static(nil)
    arguments[i] = arguments[i].op == "table" and conversions.settle(c, arguments[i], "an argument")
      or arguments[i]
  end
  local instance = instance_for(c, fn, definition, arguments)
  local node, passed = { op = "call", type = instance.result, instance = instance, place = c:place() }, {}
  for i, parameter in ipairs(instance.parameters) do
    local argument = arguments[parameter.argument]
    node[i] = parameter.by_reference and array_argument(c, parameter, argument, passed) or argument
  end
  local only = instance.body[1]
  if only and only.op == "return" and only[1] and only[1].constant ~= nil then
    return { ir.literal(only[1].constant, only[1].type) }
  elseif not instance.result then
    (instance.has_effects and c.effect or c.add)(c, { op = "evaluate", node })
    return {}
  elseif instance.has_effects or instance.result_count > 1 then
    node = c:pin(node, instance.name .. "_result")
    if instance.has_effects then
      c:effect(table.remove(c.block))
    end
  end
  local results = { node }
  for i, field in ipairs(instance.result_count > 1 and instance.result.fields or {}) do
    results[i] = { op = "field", type = field.type, name = field.name, node }
  end
  return results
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
---@return cs.Node[] results
function calls.call(c, syntax)
  local callee = expressions.value(c, syntax.callee)
  local arguments = expressions.list(c, syntax.arguments, true)
  c.line = syntax.line
  if not syntax.method then
    local global = not syntax.callee.declaration and syntax.callee.name or ""
    -- A global number called `length` or `step` does not hide the built-in.
    callee = type(callee.host) ~= "function" and lang[global] and ir.static(lang[global], global) or callee
    return calls.apply(c, callee, arguments)
  end
  table.insert(arguments, 1, callee)
  if callee.resource and callee.resource.kind == "image" then
    return images.call(c, syntax.method, arguments)
  elseif type(callee.host) ~= "table" then
    access.refuse_captured_object(c, callee)
    local hint = lang[syntax.method] and ("; call it as a function, %s(...)"):format(syntax.method) or ""
    c:fail("%s has no method '%s' in a kernel%s", callee, syntax.method, hint)
  end
  return calls.apply(c, ir.static(callee.host[syntax.method], syntax.method), arguments)
end

return calls
