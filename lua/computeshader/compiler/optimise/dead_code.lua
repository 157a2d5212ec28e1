-- Removes the variables that nothing reads, where working them out cannot fault.
local nodes = require "computeshader.compiler.ir.nodes"
local trees = require "computeshader.compiler.ir.trees"

local function count_reads(node, reads, change)
  local variable = node.op == "variable" and node.variable or node.result and node.result.variable
  if variable then
    reads[variable] = (reads[variable] or 0) + change
  end
  for i = 1, #node do
    count_reads(node[i], reads, change)
  end
  return reads
end

---It goes backwards, so that a variable which only a dead one reads is dead by its turn.
local function without_unused(node, reads)
  if node.op ~= "block" then
    local result = node
    for i = #node, 1, -1 do
      if node[i].op == "block" then
        result = result == node and nodes.copy(node) or result
        result[i] = without_unused(node[i], reads)
      end
    end
    return result
  end
  local kept, result = {}, { op = "block" }
  for i = #node, 1, -1 do
    local statement = node[i]
    if
      statement.op == "declare"
      and (reads[statement.variable] or 0) == 0
      and not trees.may_fault(statement)
    then
      count_reads(statement, reads, -1)
    elseif statement.op ~= "block" or statement[1] then
      kept[#kept + 1] = without_unused(statement, reads)
    end
  end
  for i = 1, #kept do
    result[i] = kept[#kept + 1 - i]
  end
  return result
end

---@param block cs.Node
---@return cs.Node
return function(block)
  return without_unused(block, count_reads(block, {}, 1))
end
