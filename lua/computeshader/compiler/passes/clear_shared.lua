-- Has the items of a checked kernel fill its shared arrays with zeros, ahead of its own statements.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"
local work_item = require "computeshader.compiler.ir.work_item"

local function clear(resource, geometry)
  local index = { name = "at", type = types.int }
  local element = ir.element(ir.resource(resource), ir.variable(index))
  local last, step = ir.literal(resource.type.count - 1), ir.literal(geometry.items)
  local body = { op = "block", ir.assign(element, ir.zero(element.type)) }
  return { op = "for", label = {}, variable = index, work_item.local_index(geometry), last, step, body }
end

---@param unit cs.Translation
return function(unit)
  if not (unit.census.kinds.shared or unit.polls) then
    return
  end
  local body, seen = { op = "block" }, {}
  nodes.each(unit.body, function(node)
    local resource = node.resource
    if resource and resource.kind == "shared" and not seen[resource] then
      seen[resource], unit.whole_groups = true, true
      local is_cleared = resource.is_cleared or not (resource.is_ours or unit.options.unchecked)
      body[#body + 1] = is_cleared and clear(resource, unit.geometry) or nil
    end
  end)
  if body[1] then
    body[#body + 1] = { op = "barrier" }
    unit.body = nodes.append(body, unit.body)
  end
end
