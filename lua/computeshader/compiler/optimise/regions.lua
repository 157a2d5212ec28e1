-- Turns the stretches of code that optimise/lanes.lua has found into loops over the lanes.
-- A variable that several of them use is kept in an array, unless it is a sum that each can work out again:
-- the driver's compiler must see such an index to know that neighbouring lanes read neighbouring elements.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"
local work_item = require "computeshader.compiler.ir.work_item"

local regions = {}

---A block that is empty until `regions.finish` fills it.
---@class cs.LaneRegion: cs.Node
---@field before cs.Node[] for every lane
---@field body cs.Node for the active lanes; an exit to `label` ends it
---@field after cs.Node[] for every lane
---@field is_masked? boolean
---@field is_serial? boolean
---@field has_effect? boolean

local int, literal, LANES = types.int, ir.literal, work_item.CPU_LANES
local LINEAR = { ["+"] = true, ["-"] = true, ["*"] = true }

---@param key table a variable, or a word of the item's fault
---@return cs.Node array
local function array_of(s, key)
  if not s.arrays[key] then
    local array = ir.variable({ name = key.name .. "_lanes", type = types.array(key.type, LANES) })
    s.arrays[key], s.arrays[#s.arrays + 1] = array, array
  end
  return s.arrays[key]
end

---@param s table
---@param name string an intrinsic
---@param result cs.Variable
---@param arguments cs.Variable[]
---@return cs.Node statement that applies it to all lanes at once
function regions.wide_call(s, name, result, arguments)
  local call = ir.intrinsic("wide_" .. name, nil, array_of(s, result))
  for i, argument in ipairs(arguments) do
    call[i + 1] = array_of(s, argument)
  end
  return { op = "evaluate", call }
end

local function is_linear(s, node)
  local variable, divergence = node.variable, s.divergence
  if variable then
    return s.sums[variable] ~= nil or not (divergence.varying[variable] or divergence.assigned[variable])
  elseif not (LINEAR[node.symbol] or node.op == "convert" or node.op == "swizzle" or #node == 0) then
    return false
  end
  for _, operand in ipairs(node) do
    if not is_linear(s, operand) then
      return false
    end
  end
  return true
end

---Notes what a region reads and assigns, in the order of first use.
local function survey(s, region)
  local uses = { assigns = {} }
  local function note(node)
    local variable = node.variable
    if variable and not uses[variable] and (s.homes[variable] or s.arrays[variable]) then
      uses[variable], uses[#uses + 1] = true, variable
      if s.sums[variable] then
        nodes.each(s.sums[variable], note)
      elseif s.homes[variable] ~= region then
        array_of(s, variable)
      end
    end
    local target = node.op == "assign" and node[1] or node.op == "declare" and node or node.result
    if node.result then
      note(node.result)
    end
    uses.assigns[target and target.variable or node] = target and true or nil
    uses.has_fault = uses.has_fault or node.op == "check" or node.resource and node.resource.kind == "private"
  end
  for _, statement in ipairs(region.body) do
    local variable, value = statement.op == "declare" and statement.variable, statement[1]
    if variable then
      local is_sum = value
        and types.is_integer(variable.type)
        and not s.divergence.assigned[variable]
        and is_linear(s, value)
      s.homes[variable], s.sums[variable] = region, is_sum and value or nil
    end
  end
  for _, list in ipairs({ region.before, region.body, region.after }) do
    for _, statement in ipairs(list) do
      nodes.each(statement, note)
    end
  end
  note(region.is_masked and s.state or {})
  return uses
end

local function declare_sum(s, block, variable, done)
  if not done[variable] then
    done[variable] = true
    nodes.each(s.sums[variable], function(node)
      if node.variable and s.sums[node.variable] then
        declare_sum(s, block, node.variable, done)
      end
    end)
    block[#block + 1] = { op = "declare", variable = variable, s.sums[variable] }
  end
end

---LLVM joins tests of one number against several constants into a switch, of which it can make no vector.
local function without_switches(s, block)
  local tests = 0
  local function hidden(node)
    if node.name == "long_of_words" or node.op == "convert" then
      node = nodes.copy(node)
      node[1] = hidden(node[1])
    end
    local is_constant = node.constant and types.is_integer(node.type)
    return is_constant and ir.binary("|", node.type, node, ir.convert(s.zero, node.type)) or node
  end
  local result = nodes.rewrite(block, {
    binary = function(node)
      local is_test = (node.symbol == "==" or node.symbol == "!=") and node[1].variable ~= s.state.variable
      tests = tests + (is_test and 1 or 0)
      return is_test and nodes.map(node, hidden) or nil
    end,
  })
  return tests > 1 and result or block
end

local function fill(s, region, uses, lane, fault_words)
  local block, saves, body, done = { op = "block" }, {}, { op = "block" }, {}
  for _, variable in ipairs(uses) do
    local element = s.arrays[variable] and ir.element(s.arrays[variable], lane)
    if s.sums[variable] then
      declare_sum(s, block, variable, done)
    elseif element or s.homes[variable] == region then
      block[#block + 1] = { op = "declare", variable = variable, element or nil }
      saves[#saves + 1] = element and uses.assigns[variable] and ir.assign(element, ir.variable(variable))
        or nil
    end
  end
  for _, word in ipairs(uses.has_fault and fault_words or {}) do
    local element = ir.element(array_of(s, word), lane)
    block[#block + 1], saves[#saves + 1] = ir.assign(word.place, element), ir.assign(element, word.place)
  end
  for _, statement in ipairs(region.body) do
    local variable = statement.op == "declare" and statement.variable
    if not (variable and s.sums[variable]) then
      body[#body + 1] = variable and ir.assign(ir.variable(variable), statement[1] or ir.zero(variable.type))
        or statement
    end
  end
  body = region.is_serial and body or without_switches(s, body)
  nodes.append(block, region.before)
  local is_active = region.is_masked and ir.binary("==", types.bool, s.state, literal(0)) or nil
  block[#block + 1] = body[1] and ir.when(is_active, { op = "scope", label = region.label, body })
  nodes.append(nodes.append(block, region.after), saves)
  local loop =
    { op = "for", label = {}, variable = lane.variable, literal(0), literal(LANES - 1), literal(1), block }
  loop.is_vector, loop.unroll = not region.is_serial, 1
  region[1], region.label, region.body, region.before, region.after = loop, nil, nil, nil, nil
end

---@param s table the state of optimise/lanes.lua
---@param statement cs.Node that holds the regions
---@param id cs.Variable
---@param first cs.Node
---@param unit cs.Translation
---@return cs.Node block
function regions.finish(s, statement, id, first, unit)
  local fault = unit.fault
  s.zero = work_item.opaque_zero(unit.geometry)
  local lane, surveys, words = ir.variable({ name = "lane", type = int, fixed = true }), {}, {}
  s.homes, s.sums =
    { [id] = s, [s.state.variable] = s },
    { [id] = ir.bounded(ir.binary("+", int, first, lane), 0, ir.INT_MAX) }
  for i = 1, fault and fault.type.count or 0 do
    words[i] = {
      name = "fault",
      type = types.uint,
      place = ir.element(ir.resource(fault --[[@as cs.Resource]]), literal(i - 1)),
    }
  end
  for i, region in ipairs(s.regions) do
    surveys[i] = survey(s, region)
  end
  for i, region in ipairs(s.regions) do
    fill(s, region, surveys[i], lane, words)
  end
  local block = { op = "block" }
  for i, array in ipairs(s.arrays) do
    block[i] = { op = "declare", variable = array.variable }
  end
  block[#block + 1] = statement
  for _, word in ipairs(s.arrays[words[1] or s] and words or {}) do
    block[#block + 1] = ir.assign(word.place, literal(0, types.uint))
  end
  return block
end

return regions
