-- Whether lanes pay. A CPU reads neighbouring elements as one vector, but gathers any others more slowly than it
-- would read them one by one, so a kernel must have enough else to do.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local trees = require "computeshader.compiler.ir.trees"

---A gather or a scatter costs as much as lanes save on so many nodes; more for a part of a vector or a struct,
---which one item could move whole.
local NODES_A_GATHER, NODES_A_PART = 10, 30
local NODES_AN_ATOMIC = 100
local LOOP_TURNS, CALL_NODES = 32, 200

---@return number? stride by which an integer grows from one lane to the next, if that is known
local function stride_of(s, node)
  if not s.divergence:varies(node) then
    return 0
  elseif node.variable then
    return not s.divergence.assigned[node.variable] and s.strides[node.variable] or nil
  elseif node.op == "convert" or node.op == "select" and node[1].op == "check" then
    return stride_of(s, node[node.op == "convert" and 1 or 2])
  end
  local sign = node.symbol == "+" and 1 or node.symbol == "-" and -1
  local a, b = node[1] and stride_of(s, node[1]), node[2] and stride_of(s, node[2])
  if sign and a and b then
    return a + sign * b
  end
  return a == 0 and (b == 0 or not node[2]) and not node[3] and 0 or nil
end

---@return number gain in nodes
local function gain_of(s, node)
  local gain = node.op == "intrinsic" and s.divergence.wide_calls[node.name] and CALL_NODES or 1
  if node.op == "declare" and node[1] then
    s.strides[node.variable] = stride_of(s, node[1])
  elseif node.op == "atomic" and not node[1].resource.is_ours then
    gain = -NODES_AN_ATOMIC
  elseif node.op == "for" then
    s.strides[node.variable] = stride_of(s, node[1])
  elseif trees.is_element(node) then
    local stride, is_number = stride_of(s, node[2]), node.type.kind == "scalar"
    gain = (stride == 0 or stride == 1 and is_number) and gain
      or -(is_number and NODES_A_GATHER or NODES_A_PART)
  elseif ir.root(node) ~= node then
    gain = 0
  end
  for i = 1, #node do
    gain = gain + gain_of(s, node[i])
  end
  return nodes.is_loop(node) and gain * (trees.turns(node) or LOOP_TURNS) or gain
end

---@param body cs.Node with no vectors
---@param id cs.Variable
---@param divergence cs.Divergence
---@return boolean pays
return function(body, id, divergence)
  return gain_of({ divergence = divergence, strides = { [id] = 1 } }, body) > 0
end
