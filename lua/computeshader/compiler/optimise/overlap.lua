-- Tells the driver that no buffer which the kernel writes lies in another's memory, where the host finds that so.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"

---@param unit cs.Translation
return function(unit)
  -- A driver may move such an access past a barrier or a fence.
  if not unit.terms or unit.whole_groups then
    return
  end
  local buffers, is_stored, is_ordered = 0, false, false
  for _, parameter in ipairs(unit.parameters) do
    buffers = buffers + (parameter.kind == "buffer" and 1 or 0)
  end
  nodes.each_statement(unit.body, function(node)
    local written = node.op == "assign" and ir.root(node[1]).resource
    is_stored = is_stored or written and written.kind == "buffer"
    is_ordered = is_ordered or node.op == "atomic" or node.op == "evaluate" and node[1].name == "memory_fence"
  end)
  if buffers > 1 and is_stored and not is_ordered then
    unit.is_disjoint = unit.terms:assume(unit.terms:input({ kind = "overlap", least = 0.0, most = 1.0 }), 0.0)
    unit.may_overlap = not unit.is_disjoint
  end
end
