-- What the optimising passes ask of a tree, and the copy of one.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"

local trees = {}

---@param node cs.Node
---@param test fun(node: cs.Node): any
---@return any result the first that is true, of the node or of one below it
function trees.find(node, test)
  local found = test(node)
  for i = 1, #node do
    if found then
      break
    end
    found = trees.find(node[i], test)
  end
  return found
end

local function can_fault(node)
  if node.op == "fit" then
    return not ir.within(node[1], node.least, node.most)
  end
  return node.op == "check"
    or node.op == "whole"
    or node.type == types.int and not ir.within(node, -2 ^ 31, ir.INT_MAX)
end

---@param node cs.Node
---@return boolean may whether it has a check, or an integer that will get one if it is cut to 32 bits
function trees.may_fault(node)
  return trees.find(node, can_fault) or false
end

---@param node cs.Node
---@return boolean is_memory whether it is an element of a buffer
function trees.is_element(node)
  local resource = (node.op == "index" or node.op == "wide") and node[1].resource
  return resource and resource.kind == "buffer" and not resource.is_ours or false
end

---@param node cs.Node
---@return boolean is_choice whether only its first operand is sure to be evaluated
function trees.is_choice(node)
  return node.op == "select"
    or node.symbol == "&&"
    or node.symbol == "||"
    or node.op == "if"
    or node.label ~= nil
end

---Visits the elements of buffers that are loaded whichever way the branches go.
---@param node cs.Node which has no exit, and writes only variables
---@param visit fun(element: cs.Node)
function trees.each_sure_load(node, visit)
  if trees.is_element(node) then
    visit(node)
  end
  for i = 1, node.label and 0 or trees.is_choice(node) and 1 or #node do
    trees.each_sure_load(node[i], visit)
  end
end

---@param node cs.Node
---@return boolean is_large whether it declares what is too large to have twice, since drivers make room for each copy
function trees.is_large_array(node)
  return node.op == "declare" and node.variable.type ~= nil and types.words(node.variable.type) > 64
end

---@param node cs.Node a statement
---@return boolean changes whether it changes anything but local variables
function trees.has_effect(node)
  if node.op == "assign" then
    return ir.root(node[1]).resource ~= nil
  elseif node.op == "declare" or node.op == "exit" or node.op == "evaluate" and node[1].op == "check" then
    return false
  end
  local has_body = node.op == "block"
  for _, part in ipairs(node) do
    if part.op == "block" or node.op == "block" then
      has_body = true
      if trees.has_effect(part) then
        return true
      end
    end
  end
  return not has_body
end

---@param node cs.Node a statement
---@param label any
---@return boolean
function trees.has_exit(node, label)
  for i = 1, #node do
    if nodes.STATEMENTS[node[i].op] and trees.has_exit(node[i], label) then
      return true
    end
  end
  return node.op == "exit" and node.label == label
end

---@param loop cs.Node
---@return integer? turns of a `for` whose limits are constants
function trees.turns(loop)
  local first, last, step =
    loop[1].constant, loop.op == "for" and loop[2].constant, loop.op == "for" and loop[3].constant
  return first and last and step and math.max(0, math.floor((last - first) / step) + 1) or nil
end

---@param node cs.Node
---@return boolean is_rolled whether it is a loop that is not marked for unrolling in full
function trees.is_rolled(node)
  return nodes.is_loop(node) and node.unroll ~= true
end

---@param node cs.Node
---@return number size in nodes, once the loops that are marked for it are unrolled
function trees.size(node)
  local size = 1
  for i = 1, #node do
    size = size + trees.size(node[i])
  end
  return size * (node.unroll == true and trees.turns(node) or 1)
end

---@param node cs.Node
---@param list? cs.Node[]
---@return cs.Node[] statements of a block, with those of the blocks directly in it
function trees.statements(node, list)
  list = list or {}
  for _, statement in ipairs(node) do
    if statement.op == "block" then
      trees.statements(statement, list)
    else
      list[#list + 1] = statement
    end
  end
  return list
end

---@param name string
---@param value cs.Node
---@return cs.Node declaration
---@return cs.Node variable which never changes
function trees.declare(name, value)
  local variable = { name = name, type = value.type, fixed = true }
  local use = ir.variable(variable)
  use.low, use.high = value.low, value.high
  return { op = "declare", variable = variable, value }, use
end

---@param block cs.Node gains the declaration
---@param name string
---@param value cs.Node
---@return cs.Node variable which never changes
function trees.pin(block, name, value)
  local declaration, use = trees.declare(name, value)
  block[#block + 1] = declaration
  return use
end

---@param block cs.Node gains the declaration
---@param name string
---@param value cs.Node that it starts with
---@return cs.Node variable which may be assigned to
function trees.variable(block, name, value)
  local variable = ir.variable({ name = name, type = value.type })
  block[#block + 1] = { op = "declare", variable = variable.variable, value }
  return variable
end

---Copies a tree, with variables and labels of its own.
---@param node cs.Node
---@param map table the node to put for a resource or a variable; it gains the new variables and labels
---@param change? fun(node: cs.Node, map: table): cs.Node? sees each copy once its operands are done
---@return cs.Node
function trees.clone(node, map, change)
  local op, key = node.op, node.variable or node.resource or node.label
  local declares = op == "declare" or op == "for"
  local mapped = not declares and map[key]
  if mapped and mapped.op then
    return mapped
  elseif not (mapped or declares or node[1]) then
    return node
  end
  local copy = nodes.copy(node)
  if declares then
    map[key] = nodes.copy(key)
  end
  if node.variable then
    copy.variable = map[key]
  end
  if node.label then
    map[node.label] = op == "exit" and mapped or {}
    copy.label = map[node.label]
  end
  if node.result then
    copy.result = trees.clone(node.result, map)
  end
  for i = 1, #node do
    copy[i] = trees.clone(node[i], map, change)
  end
  return change and change(copy, map) or copy
end

return trees
