-- The range analysis where paths meet: after an `if`, at the end of a scope, and at the start or the end of a loop.
local arithmetic = require "computeshader.compiler.optimise.arithmetic"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.optimise.values"

local joins = {}

---Where paths meet, with what each variable that they assign may be there.
---@class cs.Confluence
---@field variables cs.Variable[]
---@field before table<cs.Variable, any>
---@field after table<cs.Variable, table>
---@field mark integer
---@field entry? table<cs.Variable, any> at the end of a turn, the values before the loop
---@field is_reached? boolean

---@return cs.Variable[] variables from outside the statement that it may change
function joins.assigned_in(state, node)
  if not state.assigned[node] then
    local list, seen = {}, {}
    local function add(variable)
      list[#list + 1], seen[variable] = not seen[variable] and variable or nil, true
    end
    for _, part in ipairs(node) do
      local target = part.op == "assign" and ir.root(part[1]) or part.result
      if part.op == "declare" then
        seen[part.variable] = true
      elseif target and target.variable then
        add(target.variable)
      elseif part[1] and nodes.STATEMENTS[part.op] then
        for _, variable in ipairs(joins.assigned_in(state, part)) do
          add(variable)
        end
      end
    end
    state.assigned[node] = list
  end
  return state.assigned[node]
end

function joins.forget(state, variable)
  state.facts:set(state.values, variable, values.unknown(state, ir.variable(variable)))
end

---@return cs.Confluence
function joins.open(state, node)
  local join =
    { variables = joins.assigned_in(state, node), before = {}, after = {}, mark = state.facts:mark() }
  for _, variable in ipairs(join.variables) do
    join.before[variable] = state.values[variable]
  end
  return join
end

local function contains(form, part)
  for _, atom in ipairs(part) do
    if form[atom] ~= part[atom] then
      return false
    end
  end
  return part[1] ~= nil
end

---Adds this path to those that meet. A variable has bounds, and perhaps also bounds on how much it has gained.
function joins.arrive(state, join)
  local facts, terms = state.facts, state.terms
  for _, variable in ipairs(join.variables) do
    local value, known = state.values[variable], join.after[variable]
    local new = { value = value }
    if types.is_integer(variable.type) then
      new.forms = { value, known and known.forms }
      new.fits, new.low, new.high = arithmetic.fits_int(facts, value), facts:bounds(value)
      if contains(value, join.before[variable]) then
        new.least_gain, new.most_gain = facts:bounds(facts:combine(value, join.before[variable], -1.0))
      end
    end
    if known and new.low then
      new.fits, new.low, new.high =
        new.fits and known.fits, terms:min(new.low, known.low), terms:max(new.high, known.high)
      local gains = new.least_gain and known.least_gain
      new.least_gain = gains and terms:min(new.least_gain, known.least_gain)
      new.most_gain = gains and terms:max(new.most_gain, known.most_gain)
    end
    new.value, join.after[variable] = (not known or known.value == value) and value or nil, new
  end
  join.is_reached = true
end

---@param forms table a form, and then a list like this one of the others
---@return cs.Form? sum of the atoms that they all have, and one for the rest; nil if they share none
local function with_common_part(state, forms)
  local common, facts, low, high = { constant = 0.0 }, state.facts, math.huge, -math.huge
  for _, atom in ipairs(forms[1]) do
    local others = forms[2]
    while others and others[1][atom] == forms[1][atom] do
      others = others[2]
    end
    common[#common + 1], common[atom] = not others and atom or nil, not others and forms[1][atom] or nil
  end
  while common[1] and forms do
    local least, most = facts:bounds(facts:combine(forms[1], common, -1.0))
    low, high, forms = state.terms:min(low, least), state.terms:max(high, most), forms[2]
  end
  return common[1] and facts:combine(common, facts:unknown(low, high), 1.0)
end

---@return boolean ends whether no path gets here
function joins.close(state, join)
  local facts = state.facts
  facts:rewind(join.mark)
  for _, variable in ipairs(join.is_reached and join.variables or {}) do
    local known, value = join.after[variable], join.after[variable].value
    if not known.low then
      value = value or {}
    elseif value then
      facts:limit(value, known.low, known.high)
    else
      local gain = known.least_gain and facts:unknown(known.least_gain, known.most_gain)
      value = gain and facts:combine(join.before[variable], gain, 1.0) or with_common_part(state, known.forms)
      if value then
        facts:limit(value, known.low, known.high)
      end
      value = value or facts:unknown(known.low, known.high)
      value.fits = known.fits
    end
    facts:set(state.values, variable, value)
  end
  return not join.is_reached
end

return joins
