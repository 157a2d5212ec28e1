-- Removes the variables that nothing reads, where working them out cannot fault, and those that only pass a value
-- on to another.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"

local function count_reads(node, reads, change)
  for i = 1, #node do
    local operand = node[i]
    local variable = operand.op == "variable" and operand.variable
    if variable then
      reads[variable] = (reads[variable] or 0) + change
    elseif operand[1] then
      count_reads(operand, reads, change)
    end
  end
  if node.result then
    reads[node.result.variable] = (reads[node.result.variable] or 0) + change
  end
  return reads
end

---@param declaration cs.Node of a variable that is read once
---@param follower? cs.Node the statement after it
---@return cs.Node? statement that does both, if the follower only copies that variable to another
local function joined(declaration, follower)
  local value, read = declaration[1], follower and follower[#follower]
  if
    not (value and follower and read and read.op == "variable" and read.variable == declaration.variable)
  then
    return nil
  end
  local target = follower.op == "declare" and follower.variable
    or follower.op == "assign" and follower[1].variable
  local is_same = target and target.type == read.type and value.type == read.type
  if is_same and (not types.is_integer(read.type) or ir.within(value, ir.range(read))) then
    follower = nodes.copy(follower)
    follower[#follower] = value
    return follower
  end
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
    local count = statement.op == "declare" and (reads[statement.variable] or 0)
    local both = count == 1 and joined(statement, kept[#kept])
    if both then
      kept[#kept] = both
    elseif count == 0 and not trees.may_fault(statement) then
      count_reads(statement, reads, -1)
    elseif statement.op ~= "block" or statement[1] then
      kept[#kept + 1] = count and statement or without_unused(statement, reads)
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
