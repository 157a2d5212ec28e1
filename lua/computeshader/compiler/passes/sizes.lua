-- An index that is an item's own id is in range if the run is no larger than what it indexes. The host can
-- check that once for all items, so the usual build leaves such checks out.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"
local work_item = require "computeshader.compiler.ir.work_item"

---@param unit cs.Translation
return function(unit)
  local needs, known = {}, {}
  unit.needs = needs
  unit.body = nodes.rewrite(unit.body, {
    binary = function(node)
      local bound = node.bound
      local id = bound and work_item.as_id(bound.index)
      if bound and id then
        local need = { resource = bound.resource, side = bound.axis, axis = id.resource.id_axis }
        local key = table.concat({ need.resource.name, need.side, need.axis }, " ")
        needs[#needs + 1], known[key] = not known[key] and need or nil, true
        return ir.binary("||", types.bool, { op = "size_fits", type = types.bool }, node)
      end
    end,
  })
end
