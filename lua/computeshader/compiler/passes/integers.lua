-- From Lua's 64-bit integers to the device's. A variable has 64 bits only if its range needs them and
-- something reads them; what is stored in 32 bits is checked only if more than its low bits are read.
local analyse = require "computeshader.compiler.passes.integers.analysis"
local ir = require "computeshader.compiler.ir.build"
local lower = require "computeshader.compiler.passes.integers.lower"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"

---Fills in a copy of a `declare` or an `assign`, by what is known so far of how its variable is read.
local function define(s, statement, original, variable)
  local value, twin = original[#original], s.twins[variable]
  local is_whole = original.op == "declare" or original[1].op == "variable"
  if original.op == "declare" then
    statement.variable = twin or variable
  else
    statement[1] = twin and ir.variable(twin) or lower.any(s, original[1], false)
  end
  if twin then
    statement[math.max(#original, 1)] = lower.wide(s, value or ir.zero(variable.type))
  elseif value then
    local lowering = is_whole and types.is_integer(variable.type) and lower.word or lower.value
    statement[#original] = lowering(s, value, s.seen[variable] or false)
  end
end

---@param unit cs.Translation
return function(unit)
  local is_checked, definitions = not unit.options.unchecked, {}
  local s = {
    facts_of = analyse(unit.body, is_checked),
    long = unit.language.long,
    is_checked = is_checked,
    place = unit.place,
    places = {},
    aliases = {},
    seen = {},
    twins = {},
    revisit = {},
  }

  local function lower_statement(node)
    local variable = node.op == "declare" and node.variable
      or node.op == "assign" and ir.root(node[1]).variable
    local value = node[#node]
    if not variable then
      local has_statements = value and nodes.STATEMENTS[value.op]
      return not has_statements and lower.any(s, node)
        or nodes.map(node, function(operand)
          return nodes.STATEMENTS[operand.op] and lower_statement(operand) or lower.value(s, operand, true)
        end)
    elseif
      variable.fixed
      and value
      and (value.op == "whole" or value.op == "variable" and s.aliases[value.variable])
    then
      s.aliases[variable] = s.aliases[value.variable] or value
      return { op = "block" }
    elseif value and value.type == types.int and not ir.within(value, -2 ^ 31, ir.INT_MAX) then
      s.places[variable] = lower.place_of(s, value) or s.places[variable]
    end
    local statement = nodes.copy(node)
    definitions[variable] = definitions[variable] or {}
    table.insert(definitions[variable], { statement, node })
    define(s, statement, node, variable)
    return statement
  end

  -- A read may come to light after the variable's other reads were lowered, so the last round must find none.
  local body
  repeat
    definitions = {}
    body = lower_statement(unit.body)
    local has_twins = false
    while s.revisit[1] do
      local variable = table.remove(s.revisit)
      has_twins = has_twins or s.twins[variable] ~= nil
      for _, pair in ipairs(definitions[variable] or {}) do
        define(s, pair[1], pair[2], variable)
      end
    end
  until not has_twins
  unit.body = body
end
