-- Runs neighbouring items as the lanes of a vector, on a CPU. The driver's compiler turns an innermost loop over
-- the lanes into vector code, so the kernel's own loops are moved outside such loops, and its variables kept in
-- arrays between them. A lane that skips some code is parked: its state names the statement at whose end it goes on.
local Divergence = require "computeshader.compiler.optimise.divergence"
local flatten = require "computeshader.compiler.optimise.flatten"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local pays = require "computeshader.compiler.optimise.strides"
local regions = require "computeshader.compiler.optimise.regions"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"
local wide_calls = require("computeshader.compiler.emit.opencl").wide_calls

local int, uint, bool, literal, binary = types.int, types.uint, types.bool, ir.literal, ir.binary

---Where the statements of one branch or body go.
---@class cs.LaneContext
---@field block cs.Node
---@field label any left when no lane is active
---@field region? cs.LaneRegion being filled
---@field is_masked boolean some lanes may be parked
---@field may_be_idle? boolean all of them may

local convert_block

local function equals(a, number)
  return binary("==", bool, a, literal(number))
end

local function new_int(name)
  return ir.variable({ name = name, type = int })
end

---@return integer number by which parked lanes name that statement
local function number_of(s, key)
  s.count = s.count + (s.numbers[key] and 0 or 1)
  s.numbers[key] = s.numbers[key] or s.count
  return s.numbers[key]
end

---@return cs.LaneRegion
local function region_of(s, context)
  if not context.region then
    context.region = { op = "block", before = {}, body = { op = "block" }, after = {}, label = {} }
    s.regions[#s.regions + 1] = context.region
  end
  return context.region
end

---Ends the lane loop that is being filled.
local function flush(context)
  context.block[#context.block + 1], context.region = context.region, nil
end

local function add_scalar(context, statement)
  context.block[#context.block + 1] = statement
end

---@param condition cs.Node of each lane, at the end of the present lane loop
---@return cs.Node holds whether it holds for any
local function for_any(s, context, condition)
  local count = new_int("is_any")
  add_scalar(context, { op = "declare", variable = count.variable })
  table.insert(
    region_of(s, context).after,
    ir.assign(count, binary("|", int, count, ir.select(condition, literal(1), literal(0))))
  )
  return binary("!=", bool, count, literal(0))
end

---What is the same for all lanes runs only while one of them is active, since only then is it safe.
local function settle(s, context)
  local is_any = context.may_be_idle and for_any(s, context, equals(s.state, 0))
  flush(context)
  if is_any then
    context.may_be_idle = false
    add_scalar(context, ir.when(ir.negate(is_any), { op = "exit", label = context.label }))
  end
end

---Adds what every lane does, parked or not.
local function add_for_all(s, context, statement)
  local region = region_of(s, context)
  if region.body[1] or region.after[1] then
    flush(context)
  end
  table.insert(region_of(s, context).before, statement)
end

local function resume(s, context, key)
  add_for_all(
    s,
    context,
    ir.assign(s.state, ir.select(equals(s.state, number_of(s, key)), literal(0), s.state))
  )
end

---@return table<any, true>? labels outside the statement, by which only some lanes may leave it
local function escapes(s, node)
  local own, found = {}, nil
  nodes.each(node, function(part)
    if part.op == "exit" and not own[part.label] and s.divergence.varying[part.label] then
      found = found or {}
      found[part.label] = true
    elseif part.label and part.op ~= "exit" then
      own[part.label] = true
    end
  end)
  return found
end

local function add_to_lanes(s, context, statement, is_serial)
  local region = context.region
  if region and region.body[1] and region.is_serial ~= is_serial or region and region.after[1] then
    flush(context)
  end
  region = region_of(s, context)
  if not region.body[1] then
    region.is_masked, region.is_serial = context.is_masked, is_serial
  end
  local outside = escapes(s, statement)
  if outside then
    statement = nodes.rewrite(statement, {
      exit = function(node)
        local park = outside[node.label] and ir.assign(s.state, literal(number_of(s, node.label)))
        return park and { op = "block", park, { op = "exit", label = region.label } } or nil
      end,
    })
    context.is_masked, context.may_be_idle = true, true
  end
  region.body[#region.body + 1] = statement
  region.has_effect = region.has_effect or outside ~= nil or trees.has_effect(statement)
end

---@return cs.Node block, cs.LaneContext context as it is at the block's end
local function convert_body(s, list, label, is_masked, first)
  local context = { block = { op = "block" }, label = label, is_masked = is_masked }
  if first then
    add_for_all(s, context, first)
  end
  convert_block(s, context, list)
  return context.block, context
end

local converters = {}

local function varying_if(s, context, node)
  local taken, tests = new_int("branch"), {}
  add_to_lanes(
    s,
    context,
    { op = "declare", variable = taken.variable, ir.select(node[1], literal(2), literal(3)) },
    false
  )
  local is_active = context.is_masked and equals(s.state, 0) or nil
  for branch = 2, 3 do
    local takes = ir.both(is_active, equals(taken, branch)) --[[@as cs.Node]]
    tests[branch] = node[branch][1] and for_any(s, context, takes)
  end
  -- Whether any lane is active changes only inside a branch, so it is found here and again there.
  local may_leave = escapes(s, node) ~= nil
  local is_any = (may_leave or context.may_be_idle) and for_any(s, context, equals(s.state, 0))
  flush(context)
  for branch = 2, 3 do
    if tests[branch] then
      local label, skips = {}, ir.both(equals(s.state, 0), binary("!=", bool, taken, literal(branch)))
      local park =
        ir.assign(s.state, ir.select(skips --[[@as cs.Node]], literal(number_of(s, label)), s.state))
      local body, inner = convert_body(s, node[branch], label, true, park)
      flush(inner)
      local outer = { block = { op = "block", { op = "scope", label = label, body } } }
      resume(s, outer, label)
      local is_still = may_leave and for_any(s, outer, equals(s.state, 0))
      flush(outer)
      add_scalar(outer, is_any and is_still and ir.assign(is_any[1], is_still[1]) or nil)
      add_scalar(context, { op = "if", tests[branch], outer.block, { op = "block" } })
    end
  end
  if is_any then
    context.is_masked, context.may_be_idle = true, false
    add_scalar(context, ir.when(ir.negate(is_any), { op = "exit", label = context.label }))
  end
end

converters["if"] = function(s, context, node)
  if s.divergence:varies(node[1]) then
    return varying_if(s, context, node)
  end
  settle(s, context)
  local result = nodes.copy(node)
  for branch = 2, 3 do
    local block, inner = convert_body(s, node[branch], context.label, context.is_masked)
    settle(s, inner)
    result[branch] = block
  end
  context.is_masked = context.is_masked or escapes(s, node) ~= nil
  add_scalar(context, result)
end

function converters.loop(s, context, node)
  settle(s, context)
  local parts, leaves = s.divergence.varying[node.label], escapes(s, node) ~= nil
  local is_masked = context.is_masked or node.op ~= "scope" and (parts or leaves)
  local result = nodes.copy(node)
  local body, inner = convert_body(s, node[#node], node.label, is_masked or false)
  if node.op == "scope" then
    flush(inner)
  else
    settle(s, inner)
  end
  result[#result], result.unroll = body, node.op ~= "scope" and 1 or nil
  add_scalar(context, result)
  if parts then
    resume(s, context, node.label)
  end
  context.is_masked, context.may_be_idle = context.is_masked or leaves, leaves
end

converters.scope, converters["for"] = converters.loop, converters.loop

local function is_speculable(node)
  return not trees.find(node, function(part)
    return part.op == "index" or part.type ~= types.float and (part.symbol == "/" or part.symbol == "%")
  end)
end

local function wide_call(s, context, node)
  local call, arguments = node[1], {}
  for i, operand in ipairs(call) do
    local declaration, use = trees.declare("argument", operand)
    add_to_lanes(s, context, declaration, false)
    arguments[i] = use.variable
  end
  flush(context)
  add_scalar(context, regions.wide_call(s, call.name, node.variable, arguments))
end

function convert_block(s, context, block)
  local divergence = s.divergence
  for _, node in ipairs(block) do
    local key = node.op == "declare" and node.variable
      or node.op == "assign" and node[1].variable
      or node.op == "exit" and node.label
    if divergence:is_split(node) then
      converters[node.op](s, context, node)
    elseif key and not divergence.varying[key] then
      -- A declaration can go ahead of the lane loop that is being filled.
      local is_free = not (context.may_be_idle or context.region and context.region.has_effect)
      if not (node.op == "declare" and (is_free or is_speculable(node))) then
        settle(s, context)
      end
      add_scalar(context, node)
    elseif divergence:is_wide_call(node) then
      wide_call(s, context, node)
    else
      add_to_lanes(s, context, node, Divergence.is_serial(node))
    end
  end
end

---A `for` whose limits differ between lanes becomes a plain loop.
local function as_loop(node)
  local step, label = node[3].constant, node.label
  local next_turn, goes_on = new_int("next_turn"), ir.variable({ name = "goes_on", type = bool })
  local declaration, last = trees.declare("last", node[2])
  local left =
    binary("-", uint, ir.bits(step > 0 and last or next_turn), ir.bits(step > 0 and next_turn or last))
  local body = {
    op = "block",
    ir.when(ir.negate(goes_on), { op = "exit", label = label }),
    { op = "declare", variable = node.variable, next_turn },
    ir.assign(goes_on, binary(">=", bool, left, literal(math.abs(step), uint))),
    ir.assign(next_turn, binary("+", int, next_turn, node[3])),
  }
  return {
    op = "block",
    { op = "declare", variable = next_turn.variable, node[1] },
    declaration,
    { op = "declare", variable = goes_on.variable, binary(step > 0 and "<=" or ">=", bool, next_turn, last) },
    { op = "loop", label = label, place = node.place, nodes.append(body, node[4]) },
  }
end

---@return cs.Node? body in which each `for` that is split has the same limits in all lanes
---@return cs.Divergence?
local function with_uniform_limits(body, seeds)
  local divergence, has_changed, is_refused = Divergence.new(body, seeds, wide_calls), false, false
  body = nodes.rewrite(body, {
    ["for"] = function(node)
      local varies = divergence:varies(node[1]) or divergence:varies(node[2]) or divergence:varies(node[3])
      is_refused, has_changed = is_refused or varies and not node[3].constant, has_changed or varies
      return varies and not is_refused and as_loop(node) or nil
    end,
    block = function(node)
      return nodes.append({ op = "block" }, trees.statements(node))
    end,
  })
  if is_refused then
    return nil
  end
  return body, has_changed and Divergence.new(body, seeds, wide_calls) or divergence
end

---@param body cs.Node of one item
---@param id cs.Variable its id along the lanes
---@param first cs.Node the id of the first lane
---@param stop? cs.Node the first id that is no item, if the lanes may reach it
---@param unit cs.Translation
---@return cs.Node? block that runs a vector's worth of items; nil if they cannot be run so
return function(body, id, first, stop, unit)
  local flat, divergence = flatten(body, wide_calls), nil
  if flat then
    flat, divergence = with_uniform_limits(flat, { id, unit.fault })
  end
  if not (flat and divergence and pays(flat, id, divergence)) then
    return nil
  end
  local s =
    { divergence = divergence, state = new_int("state"), regions = {}, numbers = {}, count = 0, arrays = {} }
  local label = {}
  local is_item = stop and binary("<", bool, ir.variable(id), stop)
  local park = is_item and ir.assign(s.state, ir.select(is_item, literal(0), literal(-1)))
  local block, context = convert_body(s, flat, label, stop ~= nil, park)
  flush(context)
  return regions.finish(s, { op = "scope", label = label, block }, id, first, unit)
end
