-- A CPU's OpenCL driver takes time that grows with the square of a kernel's checks, or worse. So the body of a kernel
-- with many goes into a function of its own, which the driver does not try to spread over a group. With more still,
-- each check and each access that one guards becomes a call, and the body has no branches left to analyse.
local nodes = require "computeshader.compiler.ir.nodes"
local problem = require "computeshader.compiler.problem"
local set_of = require "computeshader.base.word_set"
local types = require "computeshader.compiler.ir.types"

local MOST_IN_LINE, MOST_WITHOUT_CALLS, MOST_WITH_BARRIERS = 128, 600, 200
local MOST_ACCESSES_IN_LINE = 512
---What the driver builds in seconds even so.
local MOST_GUARDED = 1024
local HARMLESS = set_of "variable literal resource convert binary"

---@return boolean is_harmless whether it can be worked out even where its guard fails
local function is_harmless(node)
  for i = 1, #node do
    if not is_harmless(node[i]) then
      return false
    end
  end
  return HARMLESS[node.op] and node.symbol ~= "/" and node.symbol ~= "%"
end

local function is_element(place)
  local resource = place.op == "index" and place[1].resource
  return resource and resource.kind ~= "table" and types.is_numeric(place.type) and is_harmless(place[2])
end

local RULES = {}

function RULES.select(node)
  local is_zero = node[3].op == "zero" or node[3].constant == 0
  return node[1].op == "check"
      and is_zero
      and is_element(node[2])
      and { op = "guarded", type = node.type, node[1], node[2] }
    or nil
end

RULES["if"] = function(node)
  local store = node[1].op == "check" and #node[2] == 1 and #node[3] == 0 and node[2][1]
  if store and store.op == "assign" and is_element(store[1]) and is_harmless(store[2]) then
    return { op = "guarded_assign", node[1], store[1], store[2] }
  end
end

local function check_count(unit)
  local count = 0
  nodes.each(unit.body, function(node)
    local is_checked = (node.op == "select" or node.op == "if") and node[1].op == "check"
    local inner = is_checked and (node.op == "if" and node[2][1] and node[2][1][1] or node[2])
    count = count + (inner and inner.op == "index" and inner[1].resource and 1 or 0)
  end)
  if count > MOST_GUARDED then
    local format =
      "the kernel has %d checked reads and writes, and this device allows %d; unroll less, or use loops"
    problem.throw(unit.place, format, count, MOST_GUARDED)
  end
end

---@param unit cs.Translation
return function(unit)
  local checks, accesses = 0, 0
  if unit.target.is_cpu then
    nodes.each(unit.body, function(node)
      checks = checks + (node.op == "check" and 1 or 0)
      accesses = accesses + (node.op == "index" and node[1].resource and 1 or 0)
    end)
  end
  -- The optimiser may have proved the checks away. So many accesses are slow to build even then.
  local is_large = checks > MOST_IN_LINE or accesses > MOST_ACCESSES_IN_LINE and not unit.options.unchecked
  unit.is_out_of_line = unit.is_out_of_line or is_large and not unit.whole_groups
  if checks > (unit.whole_groups and MOST_WITH_BARRIERS or MOST_WITHOUT_CALLS) then
    check_count(unit)
    unit.calls_checks, unit.body = true, nodes.rewrite(unit.body, RULES)
  end
end
