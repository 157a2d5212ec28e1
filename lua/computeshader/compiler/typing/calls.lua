-- Calls: to built-ins, and to Lua functions, which are inlined.
local access = require "computeshader.compiler.typing.access"
local advice = require "computeshader.compiler.typing.advice"
local assignments = require "computeshader.compiler.typing.assignments"
local expressions = require "computeshader.compiler.typing.expressions"
local flow = require "computeshader.compiler.typing.flow"
local groups = require "computeshader.compiler.typing.builtins.groups"
local images = require "computeshader.compiler.typing.builtins.images"
local ir = require "computeshader.compiler.ir.build"
local lang = require "computeshader.lang"
local registry = require "computeshader.compiler.typing.builtins.registry"
local set_of = require "computeshader.base.word_set"
local source = require "computeshader.compiler.syntax.source"
local statements = require "computeshader.compiler.typing.statements"
local strings = require "computeshader.compiler.typing.strings"
local values = require "computeshader.compiler.typing.values"

require "computeshader.compiler.typing.builtins.geometry"
require "computeshader.compiler.typing.builtins.integers"
require "computeshader.compiler.typing.builtins.lists"
require "computeshader.compiler.typing.builtins.memory"
require "computeshader.compiler.typing.builtins.numbers"
require "computeshader.compiler.typing.builtins.random"
require "computeshader.compiler.typing.builtins.reports"
require "computeshader.compiler.typing.builtins.strings"
require "computeshader.compiler.typing.builtins.tables"

local calls = {}

---A function to inline.
---@class cs.Closure
---@field definition cs.Definition
---@field owner cs.Node the host's function, whose upvalues it sees
---@field bindings table<cs.Local, cs.Cell> the kernel's own locals that it sees

---Each call costs the compiler as much stack as this many levels of an expression.
local CALL_DEPTH = 5
---The fields of the context that belong to one function.
local FRAME = set_of "definition owner bindings caller line depth varargs breaks returns is_unrolled active"
local MAY_GIVE_NIL = set_of "assert copy remove select tointeger tonumber type unpack string.byte string.find"
---The first argument of each that may be a message.
local FIRST_MESSAGE = { [lang.print] = 1, [lang.error] = 1, [lang.assert] = 2 }
local MOST_RECURSION = 16
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

---@param c cs.Context
---@param closure cs.Closure
---@param arguments cs.Node[]
---@param caller? cs.Place nil for the kernel itself
---@return cs.Node[] results
function calls.inline(c, closure, arguments, caller)
  local syntax, outer = closure.definition.syntax, {}
  for field in pairs(FRAME) do
    outer[field] = c[field]
  end
  c.definition, c.owner, c.caller = closure.definition, closure.owner, caller
  c.bindings = setmetatable({}, { __index = closure.bindings })
  c.active = { definition = closure.definition, arguments = arguments, outer = c.active }
  -- A helper sees its arguments' constants, as an unrolled loop sees its counter.
  c.line, c.depth, c.is_unrolled, c.breaks = syntax.line, c.depth + CALL_DEPTH, caller ~= nil, nil
  c.varargs = syntax.is_vararg and caller and {} or nil
  for i, declaration in ipairs(syntax.parameters) do
    local cell = assignments.bind(c, declaration, arguments[i] or values.NIL)
    cell.is_parameter, cell.is_never_nil = caller ~= nil, caller == nil and not declaration.assigned
  end
  for i = #syntax.parameters + 1, c.varargs and #arguments or 0 do
    table.insert(c.varargs, expressions.keep(c, arguments[i]))
  end
  local results = flow.scope(c, syntax.name or "result", function(join)
    c.returns = join
    statements.block(c, syntax.body)
  end)
  for field in pairs(FRAME) do
    c[field] = outer[field]
  end
  return results
end

---A function may call itself only with another constant, another table or fewer arguments, since each level is inlined.
local function check_recursion(c, callee, definition, arguments)
  local active, levels, is_counted = c.active, 0, false
  while active do
    if active.definition == definition then
      levels = levels + 1
      is_counted = is_counted or levels == 1 and #arguments ~= #active.arguments
      for i, old in ipairs(levels == 1 and active.arguments or {}) do
        local new = arguments[i] or values.NIL
        is_counted = is_counted
          or new.constant ~= nil and new.constant ~= old.constant
          or ir.is_list(new) and (new.host or new) ~= (old.host or old)
      end
    end
    active = active.outer
  end
  if levels > 0 and not is_counted or levels > MOST_RECURSION then
    local format = "kernels cannot recurse, unless a constant argument ends it within %d levels; "
      .. "write %s as a loop, with an array() for its stack"
    strings.refuse(c, arguments, format, MOST_RECURSION, callee)
  end
end

local function call_helper(c, callee, arguments)
  local fn, closure, definitions = callee.host, callee.closure, c.program.definitions
  if debug.getinfo(fn, "S").what ~= "Lua" or advice.is_loves(callee.label) then
    c:fail("%s cannot run on the device; %s", callee, advice.for_function(callee.label))
  elseif not closure then
    definitions[fn] = definitions[fn] or source.find(fn, c:place(), c.program.sources)
    closure = { definition = definitions[fn], owner = callee, bindings = {} }
  end
  if c.last_position and arguments[#arguments] == c.last_position.first then
    local syntax = closure.definition.syntax
    local room = syntax.is_vararg and math.huge or #syntax.parameters
    arguments = groups.spread_ids(c, arguments, math.min(room, #arguments - 1 + groups.cell_axes(c)))
  end
  check_recursion(c, callee, closure.definition, arguments)
  return calls.inline(c, closure, arguments, c:place())
end

---Calls `fn` for whichever option a choice is, with arguments that are worked out only once.
local function for_each_option(c, choice, arguments, fn)
  for i, argument in ipairs(arguments) do
    arguments[i] = expressions.keep(c, argument)
  end
  return flow.each_option(c, choice, fn, "result")
end

local function apply_builtin(c, builtin, arguments)
  for i, argument in ipairs(builtin.takes_any and {} or arguments) do
    argument = argument.op == "optional" and values.present(c, argument) or argument
    arguments[i] = argument
    local sample = argument.options and argument.options[1]
    if sample and (sample.resource or type(sample.host) == "string" or strings.pieces(sample)) then
      local given = {}
      return for_each_option(c, argument, arguments, function(option)
        for j, other in ipairs(arguments) do
          given[j] = j == i and option or other
        end
        return apply_builtin(c, builtin, given)
      end)
    end
  end
  local results = registry.apply(c, builtin, arguments)
  c.never_nil_result = not MAY_GIVE_NIL[builtin.name] and results[1]
  return results
end

---@param c cs.Context
---@param callee cs.Node
---@param arguments cs.Node[]
---@return cs.Node[] results
function calls.apply(c, callee, arguments)
  callee = values.present(c, callee)
  if callee.options then
    return for_each_option(c, callee, arguments, function(option)
      return calls.apply(c, option, arguments)
    end)
  elseif type(callee.host) ~= "function" then
    local method = access.metamethod(c, callee, "__call") or c:fail("attempt to call %s", callee)
    return calls.apply(c, method, { callee, unpack(arguments) })
  end
  local builtin = registry.find(callee.host)
  return builtin and apply_builtin(c, builtin, arguments) or call_helper(c, callee, arguments)
end

local function call_method(c, name, object, arguments)
  object = values.present(c, object)
  if object.options then
    return for_each_option(c, object, arguments, function(option)
      return call_method(c, name, option, arguments)
    end)
  end
  local given = { object, unpack(arguments) }
  if object.resource and (object.resource.kind == "image" or object.resource.kind == "buffer") then
    return images.call(c, name, given)
  elseif type(object.host) == "string" and string[name] then
    return calls.apply(c, ir.static(string[name], "string." .. name), given)
  elseif not ir.is_list(object) then
    access.refuse_captured_object(c, object)
    local hint = lang[name] and ("; call it as a function, %s(...)"):format(name) or ""
    c:fail("%s has no method '%s' in a kernel%s", object, name, hint)
  end
  return calls.apply(c, access.index(c, object, ir.static(name)), given)
end

---@param c cs.Context
---@param syntax cs.Syntax
---@param wanted? integer how many results an assignment has names for
---@return cs.Node[] results
function calls.call(c, syntax, wanted)
  local callee = expressions.keep(c, expressions.value(c, syntax.callee))
  local formats = strings.is_message(c, syntax)
    and (callee.host == string.format or syntax.method == "format" and type(callee.host) == "string")
  local first_message = formats and 1 or not syntax.method and FIRST_MESSAGE[callee.host or false] or nil
  local arguments = strings.as_messages(c, syntax.arguments, first_message, expressions.list, true)
  if c.is_unreachable then
    return {}
  end
  c.line, c.call, c.wanted = syntax.line, syntax, wanted or 1
  if syntax.method then
    return call_method(c, syntax.method, callee, arguments)
  end
  local global = not syntax.callee.declaration and syntax.callee.name or ""
  -- A global number called `length` or `step` does not hide the built-in.
  callee = type(callee.host) ~= "function" and lang[global] and ir.static(lang[global], global) or callee
  return calls.apply(c, callee, arguments)
end

return calls
