-- GLSL has no goto, so each `exit` must become a `break` or a `return`, or not be needed at all.
-- After this pass an exit always leaves the nearest loop or scope.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"

---How many early exits of one scope may become nested `else` branches.
local MOST_NESTED = 16

---@return boolean ends whether the block's last statement always exits
local function always_exits(block)
  local last = block[#block] or {}
  return last.op == "exit"
    or last.op == "block" and always_exits(last)
    or last.op == "if" and always_exits(last[2]) and always_exits(last[3])
end

---Turns `if c then ... exit end; rest` into `if c then ... else rest end`, and drops the exits that are then last.
---@param block cs.Node the end of which is the end of the scope
---@param label any
---@param room integer
---@return cs.Node
local function without_last_exits(block, label, room)
  local result = { op = "block" }
  for i, statement in ipairs(block) do
    local open = statement.op == "if"
      and room > 0
      and (always_exits(statement[2]) and 3 or always_exits(statement[3]) and 2)
    if statement.op == "exit" and statement.label == label then
      break
    elseif statement.op == "if" and (open or i == #block) then
      statement = nodes.copy(statement)
      if open then
        statement[open] = nodes.append(nodes.copy(statement[open]), block, i + 1)
      end
      for branch = 2, 3 do
        statement[branch] = without_last_exits(statement[branch], label, i < #block and room - 1 or room)
      end
      result[i] = statement
      break
    end
    result[i] = statement.op == "block" and i == #block and without_last_exits(statement, label, room)
      or statement
  end
  return result
end

local lower

---@class cs.Enclosing
---@field label any
---@field outer? cs.Enclosing
---@field flag? cs.Node set by an exit from further in
---@field passing table the enclosing statements further out that some exit in this one is bound for

local function leave(enclosing)
  return { op = "exit", label = enclosing.label }
end

local function lower_exit(node, enclosing)
  local target = enclosing
  while target and target.label ~= node.label do
    target = target.outer
  end
  if not target then
    return { op = "return" }
  end
  if target == enclosing then
    return node
  end
  target.flag = target.flag or ir.variable({ name = "is_leaving", type = types.bool })
  local crossed = enclosing
  while crossed ~= target do
    if not crossed.passing[target] then
      crossed.passing[target], crossed.passing[#crossed.passing + 1] = true, target
    end
    crossed = crossed.outer
  end
  return { op = "block", ir.assign(target.flag, ir.literal(true)), leave(enclosing) }
end

local function lower_labelled(node, outer)
  local enclosing = { label = node.label, outer = outer, passing = {} }
  node = nodes.copy(node)
  if node.op == "scope" then
    node[1] = without_last_exits(node[1], node.label, MOST_NESTED)
    if not trees.has_exit(node, node.label) then
      return lower(node[1], outer)
    end
  end
  node[#node] = lower(node[#node], enclosing)
  local block = { op = "block", enclosing.flag and { op = "declare", variable = enclosing.flag.variable } }
  block[#block + 1] = node
  for _, target in ipairs(enclosing.passing) do
    block[#block + 1] = ir.when(target.flag, leave(outer))
  end
  return block[2] and block or node
end

---@param node cs.Node
---@param enclosing? cs.Enclosing
---@return cs.Node
function lower(node, enclosing)
  if node.op == "exit" then
    return lower_exit(node, enclosing)
  elseif nodes.is_loop(node) or node.op == "scope" then
    return lower_labelled(node, enclosing)
  end
  return (node.op == "block" or node.op == "if") and nodes.map(node, lower, enclosing) or node
end

---@param unit cs.Translation
return function(unit)
  local body = nodes.copy(unit.body)
  local last = body[#body]
  if last and last.op == "scope" then
    -- Nothing follows it, so its exits can return.
    body[#body] = nil
    nodes.append(body, last[1])
  end
  unit.body = lower(body)
end
