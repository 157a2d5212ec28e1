-- Makes nodes of the typed tree, and folds what is constant as it goes. nodes.lua declares them.
local data_types = require "computeshader.data.types"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"
local words = require "computeshader.lang.words"

local ir = {}

local int, uint, float, bool = types.int, types.uint, types.float, types.bool
ir.INT_MAX = 2 ^ 31 - 1
local LOWEST, HIGHEST = { [int] = -2 ^ 31, [uint] = 0.0 }, { [int] = ir.INT_MAX, [uint] = 2 ^ 32 - 1 }

for name, lowest in pairs({ int8 = -2 ^ 7, uint8 = 0.0, int16 = -2 ^ 15, uint16 = 0.0 }) do
  local narrow = data_types.find(name) --[[@as cs.KernelType]]
  LOWEST[narrow], HIGHEST[narrow] = lowest, lowest + 2 ^ (8 * narrow.size) - 1
end

---@param node cs.Node|{ type: cs.KernelType } an integer
---@return number low, number high
function ir.range(node)
  return node.low or LOWEST[node.type] or -math.huge, node.high or HIGHEST[node.type] or math.huge
end

---@param node cs.Node
---@param low number
---@param high number
---@return boolean
function ir.within(node, low, high)
  local least, most = ir.range(node)
  return least >= low and most <= high
end

---@param node cs.Node
---@return boolean fits whether it is an int, or a uint that is known to be below 2^31
function ir.fits_int(node)
  return node.type == int or node.type == uint and ir.within(node, 0, ir.INT_MAX)
end

---Notes the bounds of an exact result, unless they show that it may wrap.
---@param node cs.Node
---@param low number
---@param high number
---@return cs.Node
function ir.bounded(node, low, high)
  if LOWEST[node.type] and low >= LOWEST[node.type] and high <= HIGHEST[node.type] then
    node.low, node.high = low + 0.0, high + 0.0
  end
  return node
end

---@param value number|boolean wrapped or rounded to fit
---@param data_type? cs.KernelType an int or a boolean by default
---@return cs.Node
function ir.literal(value, data_type)
  if type(value) == "boolean" then
    return { op = "literal", type = bool, constant = value }
  elseif data_type == float then
    return { op = "literal", type = float, constant = words.round(value), number = value + 0.0 }
  end
  value = data_type == uint and words.unsigned(value) or words.signed(value)
  return { op = "literal", type = data_type or int, constant = value, low = value + 0.0, high = value + 0.0 }
end

---@param value number
---@return cs.Node literal a uint
function ir.word(value)
  return ir.literal(value, uint)
end

---@param node cs.Node
---@return any number that the node always is in Lua, if there is one
function ir.number(node)
  return node.number or node.constant
end

---@param value any
---@param label? string what the kernel calls it
---@return cs.Node
function ir.static(value, label)
  return { op = "static", type = types.static, host = value, label = label }
end

---@param node cs.Node
---@return boolean
function ir.is_nil(node)
  return node.op == "static" and node.host == nil
end

---@param node cs.Node
---@return boolean is_list whether it is a Lua table, captured or written in the kernel, and so counts from 1
function ir.is_list(node)
  node = node.options and node.options[1] or node
  return node.op == "table" or type(node.host) == "table" or node.type.family ~= nil
end

---@param resource cs.Resource
---@return cs.Node
function ir.resource(resource)
  return {
    op = "resource",
    type = resource.type,
    resource = resource,
    low = resource.low,
    high = resource.high,
  }
end

local MEMORY = { buffer = true, shared = true, image = true, sampler = true }

---@param node cs.Node
---@return boolean is_static whether a name for it needs no variable on the device
function ir.is_static(node)
  return node.op == "static" or node.op == "resource" and MEMORY[node.resource.kind] == true
end

---@param node cs.Node
---@return cs.Node[]? components of a vector of integers, where each is a value of its own that may need 64 bits
function ir.parts(node)
  local is_spread = node.op == "construct"
    and types.is_integer(node.type.element)
    and #node == node.type.count
  return node.parts or is_spread and ir.is_stable(node) and node or nil
end

---What is known of a value, and so of a variable that keeps it.
local INHERITED = {
  "constant",
  "number",
  "low",
  "high",
  "as_float",
  "may_be_negative",
  "is_float",
  "is_captured",
  "is_rounded",
  "is_wrapped",
  "is_power_of_two",
}

---@param variable cs.Variable
---@return cs.Node
function ir.variable(variable)
  local node = { op = "variable", type = variable.type, variable = variable }
  local value = variable.fixed and variable.value
  if value and value.type == variable.type then
    for i = 1, #INHERITED do
      node[INHERITED[i]] = value[INHERITED[i]]
    end
    node.parts = ir.parts(value)
  elseif variable.type == int then
    node.low, node.high = -2 ^ 63, 2 ^ 63
  else
    node.may_be_negative = variable.type == uint or nil
  end
  return node
end

---@param name string a key of the languages' words, or of the runtime's functions
---@param data_type cs.KernelType?
---@param ... cs.Node
---@return cs.Node
function ir.intrinsic(name, data_type, ...)
  return { op = "intrinsic", name = name, type = data_type, ... }
end

---An operator with C's meaning.
---@param symbol string
---@param data_type cs.KernelType
---@param a cs.Node
---@param b cs.Node
---@return cs.Node
function ir.binary(symbol, data_type, a, b)
  return { op = "binary", symbol = symbol, type = data_type, a, b }
end

---@param data_type cs.KernelType
---@param parts cs.Node[]
---@return cs.Node
function ir.construct(data_type, parts)
  local node = { op = "construct", type = data_type }
  for i, part in ipairs(parts) do
    node[i] = part
  end
  return node
end

---@param data_type cs.KernelType
---@return cs.Node
function ir.zero(data_type)
  if data_type == bool or data_type.kind == "scalar" and types.is_numeric(data_type) then
    return ir.literal(data_type ~= bool and 0, data_type)
  end
  return { op = "zero", type = data_type }
end

---Between numbers, or from a number to a vector of it. From floats to integers, see `conversions`.
---@param node cs.Node
---@param data_type cs.KernelType
---@return cs.Node
function ir.convert(node, data_type)
  if node.type == data_type then
    return node
  elseif data_type == float and node.as_float then
    return node.as_float
  elseif data_type.kind == "vector" and node.type.kind == "scalar" then
    return { op = "construct", type = data_type, ir.convert(node, data_type.element) }
  elseif (node.op == "construct" or node.parts) and types.is_numeric(data_type) then
    local parts = {}
    for i, part in ipairs(node.parts or node) do
      parts[i] = ir.convert(part, types.like(part.type, data_type.element))
    end
    return ir.construct(data_type, parts)
  elseif ir.number(node) and types.is_numeric(data_type) then
    return ir.literal(ir.number(node), data_type)
  end
  return ir.bounded({ op = "convert", type = data_type, node }, ir.range(node))
end

---@param node cs.Node
---@return cs.Node bits a uint, or a vector of them
function ir.bits(node)
  local data_type = types.like(node.type, uint)
  if node.type == bool then
    return ir.select(node, ir.literal(1, uint), ir.literal(0, uint))
  end
  return types.scalar(node.type) == float and ir.intrinsic("float_bits", data_type, node)
    or ir.convert(node, data_type)
end

---@param bits cs.Node
---@param data_type cs.KernelType
---@return cs.Node
function ir.from_bits(bits, data_type)
  if data_type == bool then
    return ir.binary("!=", bool, bits, ir.literal(0, uint))
  end
  return types.scalar(data_type) == float and ir.intrinsic("bits_float", data_type, bits)
    or ir.convert(bits, data_type)
end

---@param node cs.Node a vector
---@param positions integer[] from 1
---@return cs.Node
function ir.swizzle(node, positions)
  local components = ir.parts(node)
  if components then
    local parts = {}
    for i, position in ipairs(positions) do
      parts[i] = components[position]
    end
    return parts[2] and ir.construct(types.vector(node.type.element, #parts), parts) or parts[1]
  elseif node.op == "swizzle" then
    local composed = {}
    for i, position in ipairs(positions) do
      composed[i] = node.positions[position]
    end
    node, positions = node[1], composed
  end
  local data_type = types.vector(node.type.element, #positions)
  return { op = "swizzle", type = data_type, positions = positions, guard = node.guard, node }
end

---@param node cs.Node a vector, or a number that stands for each component
---@param position integer from 1
---@return cs.Node
function ir.component(node, position)
  if node.type.kind == "scalar" then
    return node
  elseif node.op == "construct" and (#node == 1 or #node == node.type.count) then
    return node[position] or node[1]
  end
  return ir.swizzle(node, { position })
end

---@param node cs.Node an array, a matrix or a vector
---@param index cs.Node from 0
---@return cs.Node
function ir.element(node, index)
  return { op = "index", type = node.type.element, guard = node.guard, node, index }
end

---@param node cs.Node a struct
---@param field { name: string, type: cs.KernelType }
---@return cs.Node
function ir.field(node, field)
  return { op = "field", type = field.type, name = field.name, node }
end

---@param node cs.Node an atomic
---@return cs.Node place of the number that it works on
function ir.atomic_place(node)
  local place = ir.element(node[1], node[2])
  for _, step in ipairs(node.path or {}) do
    place = { op = step.op, type = step.type, name = step.name, place, step[2] }
  end
  return place
end

---@param condition cs.Node
---@param a cs.Node
---@param b cs.Node
---@return cs.Node
function ir.select(condition, a, b)
  if condition.constant ~= nil then
    return condition.constant and a or b
  end
  local a_low, a_high = ir.range(a)
  local b_low, b_high = ir.range(b)
  local node = { op = "select", type = a.type, condition, a, b }
  if types.is_integer(a.type) then
    node.low, node.high = math.min(a_low, b_low), math.max(a_high, b_high)
    node.may_be_negative = a.may_be_negative or b.may_be_negative
  end
  return node
end

---@param node cs.Node
---@return cs.Node
function ir.negate(node)
  if node.constant ~= nil then
    return ir.literal(not node.constant)
  end
  return node.symbol == "!" and node[1] or { op = "unary", symbol = "!", type = bool, node }
end

---@param a cs.Node? nil stands for true
---@param b cs.Node?
---@return cs.Node?
function ir.both(a, b)
  if not a or a.constant == true then
    return b or a
  elseif not b or b.constant == true or a.constant == false then
    return a
  end
  return ir.binary("&&", bool, a, b)
end

---@param a cs.Node? nil stands for false
---@param b cs.Node
---@return cs.Node
function ir.either(a, b)
  return a and ir.binary("||", bool, a, b) or b
end

local PARTS = nodes.PARTS

---@param node cs.Node
---@return cs.Node root what the element, field or component lies in
function ir.root(node)
  while PARTS[node.op] do
    node = node[1]
  end
  return node
end

---@param node cs.Node
---@return boolean is_stable whether it is cheap, and the same whenever it is evaluated
function ir.is_stable(node)
  if node.op == "construct" and node.type.kind == "vector" or node.op == "long" or node.op == "whole" then
    for _, part in ipairs(node) do
      if not ir.is_stable(part) then
        return false
      end
    end
    return true
  elseif node.op == "swizzle" or node.op == "field" or node.op == "convert" then
    return ir.is_stable(node[1])
  end
  return #node == 0 and (node.op ~= "variable" or node.variable.fixed or node.variable.is_settled or false)
end

---@param node cs.Node
---@return integer
function ir.height(node)
  if not node.height then
    local height = 0
    for i = 1, #node do
      height = math.max(height, ir.height(node[i]))
    end
    node.height = height + 1
  end
  return node.height
end

---@param condition cs.Node?
---@param statement cs.Node
---@return cs.Node statement that runs only where the condition holds
function ir.when(condition, statement)
  if not condition or condition.constant == true then
    return statement
  end
  return { op = "if", condition, { op = "block", statement }, { op = "block" } }
end

---@param target cs.Node
---@param value cs.Node
---@return cs.Node
function ir.assign(target, value)
  return { op = "assign", target, value }
end

return ir
