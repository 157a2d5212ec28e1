-- llvmpipe ends a shader's loops after 65,535 iterations in all, and from then on gives every loop one turn.
-- A probe is a loop of two turns, placed after the kernel's own, that reports when it has had only one.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"
local work_item = require "computeshader.compiler.ir.work_item"

local int, literal = types.int, ir.literal
local LOOP_CUT = "this driver cut the loop short, since it allows 65,535 iterations in all; do less in one run, "
  .. 'or use cs.open("cl") or a GPU'
local RETRIED_ACTIONS = { add = true, min = true, max = true }

---@return cs.Place? place of the first loop in the statement; a float atomic is a loop too
local function first_loop(statement)
  local place
  nodes.each_statement(statement, function(node)
    local retries = RETRIED_ACTIONS[node.action] and node[1].type.element == types.float
    place = place or (nodes.is_loop(node) or retries) and node.place or nil
  end)
  return place
end

local function probe(geometry, place)
  local turns, counter = { name = "turns", type = int }, { name = "turn", type = int }
  local two = ir.binary("+", int, literal(2), ir.convert(work_item.opaque_zero(geometry), int))
  local count = ir.assign(ir.variable(turns), ir.binary("+", int, ir.variable(turns), literal(1)))
  local is_whole = ir.binary(">=", types.bool, ir.variable(turns), literal(2))
  local site = { place = place, format = LOOP_CUT, types = {} }
  return {
    op = "block",
    { op = "declare", variable = turns },
    {
      op = "for",
      label = {},
      variable = counter,
      literal(1),
      ir.bounded(two, 2, 3),
      literal(1),
      { op = "block", count },
    },
    { op = "evaluate", { op = "check", type = types.bool, site = site, is_whole } },
  }
end

---@return cs.Node block with a probe after each of its statements that holds a loop
local function with_probes(block, geometry)
  local result = { op = "block" }
  for _, statement in ipairs(block) do
    local place = first_loop(statement)
    result[#result + 1] = place and statement.op == "scope" and nodes.map(statement, with_probes, geometry)
      or statement
    result[#result + 1] = place and probe(geometry, place)
  end
  return result
end

---@param unit cs.Translation
return function(unit)
  if unit.target.is_llvmpipe then
    unit.body = with_probes(unit.body, unit.geometry)
  end
end
