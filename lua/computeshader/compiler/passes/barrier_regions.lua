-- PoCL runs the code between two barriers as a loop over the group's items. Where that code can end at more
-- than one barrier, it may send every item the way that the first one went, also at branches that differ by
-- item. So each branch or loop of the whole group gets barriers at its edges, and what is left between two
-- barriers has one way in and one way out.
local nodes = require "computeshader.compiler.ir.nodes"

local BARRIER = { op = "barrier" }

local function add_barrier(block)
  local last = block[#block] or {}
  block[#block + 1] = last.op ~= "barrier" and last.op ~= "exit" and BARRIER or nil
end

local function has_barrier(node)
  for i = 1, #node do
    if nodes.STATEMENTS[node[i].op] and has_barrier(node[i]) then
      return true
    end
  end
  return node.op == "barrier"
end

local function flattened(block, into)
  for _, statement in ipairs(block) do
    if statement.op == "block" then
      flattened(statement, into)
    else
      into[#into + 1] = statement
    end
  end
  return into
end

local divide

---@param block cs.Node
---@param depths table<any, integer> of each enclosing loop and scope, by label
---@param depth integer of the innermost
---@param firm integer an exit of this depth or less passes a barrier, so the whole group takes it
---@return cs.Node block
---@return boolean is_joint whether the group goes through some of it together
local function divide_block(block, depths, depth, firm)
  local statements, joint, result = flattened(block, {}), {}, { op = "block" }
  for i = #statements, 1, -1 do
    firm = has_barrier(statements[i + 1] or result) and depth or firm
    statements[i], joint[i] = divide(statements[i], depths, depth, firm)
  end
  local is_joint = false
  for i, statement in ipairs(statements) do
    is_joint = is_joint or joint[i]
    if joint[i] or joint[i - 1] then
      add_barrier(result)
    end
    result[#result + 1] = statement.op ~= "barrier" and statement or nil
  end
  if joint[#statements] then
    add_barrier(result)
  end
  return is_joint and result or block, is_joint
end

function divide(node, depths, depth, firm)
  if node.op == "exit" or not (node[1] and node[#node].op == "block") then
    return node, node.op == "barrier" or node.op == "exit" and depths[node.label] <= firm
  elseif node.label then
    depth = depth + 1
    depths[node.label], firm = depth, nodes.is_loop(node) and has_barrier(node) and depth or firm
  end
  local result, first, is_joint = nodes.copy(node), node.op == "if" and 2 or #node, false
  for i = first, #node do
    local block, has_joint = divide_block(node[i], depths, depth, firm)
    result[i], is_joint = block, is_joint or has_joint
  end
  for i = first, is_joint and #node or 0 do
    if result[i][1] then
      result[i] = nodes.append({ op = "block", BARRIER }, result[i], result[i][1].op == "barrier" and 2 or 1)
      add_barrier(result[i])
    end
  end
  return is_joint and result or node, is_joint
end

---@param unit cs.Translation
return function(unit)
  if unit.target.is_pocl and unit.synchronises then
    unit.body = divide_block(unit.body, {}, 0, 0)
  end
end
