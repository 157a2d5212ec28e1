-- The places in memory that a statement touches, and the numbers in them.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"

local places = {}

---The numbers of a larger value are not told apart.
places.MOST_WORDS = 32

---@class cs.PlacedNumber
---@field value cs.Node
---@field path cs.Node[] the steps that lead to it from the element
---@field key string the same in words

local function add_numbers(list, value, path, key, positions)
  local data_type = value.type
  if data_type.kind == "scalar" then
    list[#list + 1] = { value = value, path = path, key = key }
  end
  for _, field in ipairs(data_type.fields or {}) do
    local part = ir.field(value, field)
    add_numbers(list, part, nodes.append(nodes.append({}, path), { part }), key .. "." .. field.name)
  end
  for i = 1, data_type.count or 0 do
    local at = (positions and positions[i] or i) - 1
    local part = data_type.kind == "vector" and ir.swizzle(value, { i }) or ir.element(value, ir.literal(at))
    local step = ir.element(value, ir.literal(at))
    add_numbers(list, part, nodes.append(nodes.append({}, path), { step }), ("%s.%d"):format(key, at))
  end
  return list
end

---@param value cs.Node
---@param path? cs.Node[] that leads to it
---@param key? string
---@param positions? integer[] that its components have in the vector at the path's end
---@return cs.PlacedNumber[]
function places.numbers(value, path, key, positions)
  return add_numbers({}, value, path or {}, key or "", positions)
end

---@param number cs.Node
---@return cs.Node
function places.bits(number)
  return ir.bits(number.type.name == "half" and ir.intrinsic("from_half", types.float, number) or number)
end

---@param node cs.Node
---@return boolean is_place whether it lies in a resource, as an element of a buffer does
function places.is_in_memory(node)
  return nodes.PARTS[node.op] and ir.root(node).resource ~= nil or false
end

---@param node cs.Node
---@return boolean is_by_component whether each component of it comes from that of its vector operands alone
function places.is_by_component(node)
  return (node.op == "convert" or node.op == "binary")
    and node.type.kind == "vector"
    and types.scalar(node[1].type) ~= nil
    and types.scalar(node[#node].type) ~= nil
end

---@param guard? cs.Node under which it is evaluated
---@param is_part? boolean of a place that has been dealt with
local function each_input(node, guard, visit, is_part)
  local is_place = node.op == "variable"
    or nodes.PARTS[node.op] and ir.root(node).variable
    or places.is_in_memory(node)
  for i = 1, #node do
    local inner = guard
    if i > 1 and trees.is_choice(node) then
      inner = ir.both(guard, (i == 3 or node.symbol == "||") and ir.negate(node[1]) or node[1])
    end
    each_input(node[i], inner, visit, is_place and i == 1)
  end
  if is_place and not is_part then
    visit(node, guard)
  end
end

---Visits the places in variables and in memory that a statement reads, leaving out the statements inside it.
---@param statement cs.Node
---@param visit fun(input: cs.Node, guard?: cs.Node) the guard is the condition under which it is read
function places.each_input(statement, visit)
  for i, operand in ipairs(statement) do
    if not nodes.STATEMENTS[operand.op] then
      each_input(operand, nil, visit, i == 1 and statement.op == "assign")
    end
  end
end

return places
