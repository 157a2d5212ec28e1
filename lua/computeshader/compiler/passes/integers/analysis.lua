-- What each integer of a kernel can be, wherever in the kernel it is read.
local intervals = require "computeshader.compiler.ir.intervals"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"

local uint = types.uint
local min, max = math.min, math.max

---@class cs.IntegerFacts
---@field low number
---@field high number
---@field is_float? boolean of an int: Lua may have a float here, which does not wrap at 2^63
---@field is_signed? boolean of a uint: it may be a negative difference

---A range that still grows after one round jumps to the next of these.
local LOWS, HIGHS = { 0.0, -2 ^ 31, intervals.LEAST }, { 2 ^ 31 - 1, 2 ^ 32 - 1, intervals.MOST }
local MOST_ROUNDS = 12
local ANYTHING = { low = intervals.LEAST, high = intervals.MOST, is_float = true, is_signed = true }
local ON_BITS = { ["&"] = true, ["|"] = true, ["^"] = true, shift_left = true, shift_right = true }
local ARITHMETIC = { ["+"] = true, ["-"] = true, ["*"] = true }

local function widen(bound, steps, direction)
  for _, step in ipairs(steps) do
    if step * direction >= bound * direction then
      return step
    end
  end
  return bound
end

---@return cs.Node[] definitions each `declare` and `assign` of an integer variable, in order
local function find_definitions(body)
  local definitions = {}
  nodes.each_statement(body, function(node)
    local variable = node.op == "declare" and node.variable
      or node.op == "assign" and node[1].op == "variable" and node[1].variable
      or node.result and node.result.variable
    if variable and types.is_integer(variable.type) then
      local value = node.result and { op = "zero", type = variable.type }
        or node[#node]
        or ir.zero(variable.type)
      definitions[#definitions + 1] = { variable = variable, value }
    end
  end)
  return definitions
end

---@param body cs.Node
---@param is_checked boolean otherwise every integer has 32 bits
---@return fun(node: cs.Node): cs.IntegerFacts facts_of
return function(body, is_checked)
  local variables, known = {}, {}
  ---@type fun(node: cs.Node): cs.IntegerFacts
  local facts_of

  local function range_of(node)
    local facts = facts_of(node)
    return facts.low, facts.high
  end

  local function any_operand(node, fact)
    for i = node.op == "select" and 2 or 1, #node do
      if facts_of(node[i])[fact] then
        return true
      end
    end
    return false
  end

  local function is_signed(node)
    if node.op == "convert" then
      return node.may_be_negative and range_of(node[1]) < 0
    elseif node.op == "variable" then
      return (variables[node.variable] or {}).is_signed
    end
    return (node.op == "select" or ARITHMETIC[node.symbol])
      and (node.symbol == "-" and node.may_be_negative or any_operand(node, "is_signed"))
  end

  local function work_out(node)
    local low, high = ir.range(node)
    local is_float = node.is_float
    if node.type == uint then
      return { low = low, high = high, is_signed = is_checked and is_signed(node) }
    elseif node.op == "variable" and variables[node.variable] then
      low, high, is_float =
        variables[node.variable].low, variables[node.variable].high, variables[node.variable].is_float
    elseif node.op == "long" and not node[2] then
      low, high = range_of(node[1])
      low = facts_of(node[1]).is_signed and -2 ^ 32 or low
    elseif node.exact or node.op == "select" or node.op == "fit" then
      low, high = intervals.of(node, range_of)
      is_float = is_float or not ON_BITS[node.symbol or node.name] and any_operand(node, "is_float")
    elseif node.op ~= "long" then
      low, high = max(low, -2 ^ 31), min(high, ir.INT_MAX)
    end
    if not is_checked and (low < -2 ^ 31 or high > ir.INT_MAX) then
      return { low = -2 ^ 31, high = ir.INT_MAX }
    end
    low, high = max(low, node.low or low), min(high, node.high or high)
    return { low = low, high = max(low, high), is_float = is_float }
  end

  function facts_of(node)
    known[node] = known[node] or work_out(node)
    return known[node]
  end

  local definitions, counts = find_definitions(body), {}
  for _, definition in ipairs(definitions) do
    counts[definition.variable] = (counts[definition.variable] or 0) + 1
  end

  ---@return boolean has_grown
  local function define(variable, new, round)
    local old = counts[variable] > 1 and variables[variable]
    if not old then
      variables[variable] = new
      return false
    end
    local joined = {
      low = new.low >= old.low and old.low or round == 1 and new.low or widen(new.low, LOWS, -1),
      high = new.high <= old.high and old.high or round == 1 and new.high or widen(new.high, HIGHS, 1),
      is_float = old.is_float or new.is_float,
      is_signed = old.is_signed or new.is_signed,
    }
    variables[variable] = joined
    return joined.low < old.low
      or joined.high > old.high
      or not old.is_float and new.is_float
      or not old.is_signed and new.is_signed
      or false
  end

  local round, has_grown = 0, true
  while has_grown do
    round, has_grown, known = round + 1, false, {}
    for _, definition in ipairs(definitions) do
      local variable = definition.variable
      local gives_up = round > MOST_ROUNDS and counts[variable] > 1
      has_grown = define(variable, gives_up and ANYTHING or facts_of(definition[1]), round) or has_grown
    end
  end
  return facts_of
end
