-- Refuses a barrier that only some items reach.
local levels = require "computeshader.compiler.ir.levels"
local nodes = require "computeshader.compiler.ir.nodes"
local problem = require "computeshader.compiler.problem"

local function refuse(needs)
  local who = needs.level == nodes.GROUP and "group" or "sub-group"
  local why = who == "group"
    and needs.name ~= "barrier"
    and " on this device, which has no sub-groups of its own"
  local format = "every item of a %s must reach %s%s, but some may skip it or leave early; "
    .. "move it out of conditions and loops that depend on the item, and guard the work instead of returning"
  problem.throw(needs.place, format, who, needs.name, why or "")
end

---@param unit cs.Translation
return function(unit)
  nodes.each_statement(unit.body, function(node)
    unit.synchronises = unit.synchronises or node.needs ~= nil
    unit.whole_groups = unit.whole_groups or node.op == "barrier"
  end)
  local unmet = unit.synchronises and levels.find(unit.body).unmet
  if unmet then
    refuse(unmet)
  end
end
