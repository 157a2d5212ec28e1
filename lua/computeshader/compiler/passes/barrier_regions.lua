-- PoCL runs the code between two barriers as a loop over the group's items. Where that code can end at more
-- than one barrier, it may send every item the way that the first one went, also at branches that differ by
-- item. So each branch or loop of the whole group gets barriers at its edges, and what is left between two
-- barriers has one way in and one way out.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"

local BARRIER, LANDMARK = { op = "barrier" }, { op = "landmark" }

---A loop or a scope that the group goes through together.
---@class cs.JointScope
---@field label? any
---@field outer? cs.JointScope
---@field depth integer
---@field has_left? cs.Node set by an item that leaves it without the others

local function add_barrier(block)
  local last = block[#block] or {}
  block[#block + 1] = last.op ~= "barrier" and last.op ~= "exit" and BARRIER or nil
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

---@param exit cs.Node
---@param scope? cs.JointScope
---@return cs.JointScope? target nil if it lies further in
local function target_of(exit, scope)
  while scope and scope.label ~= exit.label do
    scope = scope.outer
  end
  return scope
end

---@param node cs.Node
---@param scope cs.JointScope
---@param firm integer an exit to this depth or less passes a barrier, so the whole group takes it
---@return boolean is_joint whether the group goes through some of the statement together
local function is_joint(node, scope, firm)
  for i = 1, #node do
    if nodes.STATEMENTS[node[i].op] and is_joint(node[i], scope, firm) then
      return true
    end
  end
  local target = node.op == "exit" and target_of(node, scope)
  return node.op == "barrier" or target and target.depth <= firm or false
end

---After a block's last barrier items may leave one by one. They must still reach the barriers that this pass
---adds, so they only note that they have left, and skip the work on the way.
---@param tail cs.Node block of the statements after the last barrier
---@param scope cs.JointScope
---@return cs.Node
local function keep_together(tail, scope)
  local leave, body = { op = "exit", label = {} }, { op = "block" }
  local outer = scope --[[@as cs.JointScope?]]
  while outer do
    body[#body + 1], outer = outer.has_left and ir.when(outer.has_left, leave), outer.outer
  end
  local function note(exit)
    local target = target_of(exit, scope)
    if target then
      target.has_left = target.has_left or ir.variable({ name = "has_left", type = types.bool })
      return { op = "block", ir.assign(target.has_left, ir.literal(true)), leave }
    end
  end
  nodes.append(body, nodes.rewrite(tail, { exit = note }, nodes.STATEMENTS))
  return { op = "scope", label = leave.label, body }
end

local divide

---@param block cs.Node
---@param scope cs.JointScope
---@param firm integer
---@return cs.Node block with a barrier at each end, and around each joint statement
local function divide_block(block, scope, firm)
  -- Without the landmarks, LLVM takes out the barriers that two paths both start or end with.
  local statements, result = flattened(block, {}), { op = "block", LANDMARK, BARRIER }
  local last = #statements
  while last > 0 and not is_joint(statements[last], scope, firm) do
    last = last - 1
  end
  for i = 1, last do
    local statement, reach = statements[i], i < last and scope.depth or firm
    if is_joint(statement, scope, reach) then
      add_barrier(result)
      result[#result + 1] = statement.op ~= "barrier" and divide(statement, scope, reach) or nil
      add_barrier(result)
    else
      result[#result + 1] = statement
    end
  end
  if last < #statements then
    result[#result + 1] = keep_together(nodes.append({ op = "block" }, statements, last + 1), scope)
    add_barrier(result)
  end
  table.insert(result, result[#result].op == "exit" and #result or #result + 1, LANDMARK)
  return result
end

---@param node cs.Node that the group goes through together
---@param scope cs.JointScope
---@param firm integer
---@return cs.Node
function divide(node, scope, firm)
  local result = nodes.copy(node)
  if node.op == "if" then
    result[2], result[3] = divide_block(node[2], scope, firm), divide_block(node[3], scope, firm)
  elseif node.op ~= "exit" then
    scope = { label = node.label, outer = scope, depth = scope.depth + 1 }
    result[#node] = divide_block(node[#node], scope, nodes.is_loop(node) and scope.depth or firm)
    if scope.has_left then
      table.insert(result[#node], 3, { op = "declare", variable = scope.has_left.variable })
    end
  end
  return result
end

---@param unit cs.Translation
return function(unit)
  if unit.target.is_pocl and unit.target.is_cpu and unit.synchronises then
    unit.body = divide_block(unit.body, { depth = 0 }, 0)
  end
end
