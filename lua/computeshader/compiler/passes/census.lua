-- Walks the typed kernel once, so that the passes of each build need not search for what it does not have.
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"

---@class cs.Census
---@field size integer in nodes
---@field resources table<cs.Resource, true> those that it mentions
---@field kinds table<string, true> of those
---@field has_narrow? boolean it has 8-bit or 16-bit numbers
---@field has_local_index? boolean it indexes a variable

---@param unit cs.Translation
return function(unit)
  local census, size, seen = { resources = {}, kinds = {} }, 0, {}
  nodes.each(unit.body, function(node)
    local resource = node.resource
    size, seen[node.type or types.int] = size + 1, true
    if resource then
      census.resources[resource], census.kinds[resource.kind] = true, true
    elseif node.op == "index" and not node[1].resource then
      census.has_local_index = true
    end
  end)
  for data_type in pairs(seen) do
    census.has_narrow = census.has_narrow or types.widened(data_type) ~= data_type
  end
  unit.census, census.size = census, size
end
