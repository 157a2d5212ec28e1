-- The operations on whole numbers and booleans that a dry run works out. Numbers are Lua's floats.
local folds = require "computeshader.compiler.ir.folds"
local places = require "computeshader.compiler.races.places"
local types = require "computeshader.compiler.ir.types"
local words = require "computeshader.lang.words"

local operations = {}

local function same(a)
  return a
end

local function quotient(a, b)
  return b > 0 and math.floor(a / b) or nil
end

local function modulo(a, b)
  return b > 0 and a % b or nil
end

local function shift_left(a, b)
  return b >= 0 and b < 32 and a * 2 ^ b or nil
end

local function shift_right(a, b)
  return a >= 0 and b >= 0 and b < 32 and math.floor(a / 2 ^ b) or nil
end

local function bitwise(operation)
  return function(a, b)
    local is_small = math.abs(a) < 2 ^ 31 and math.abs(b) < 2 ^ 31
    return is_small and words.signed(operation(a, b)) or nil
  end
end

---C and Lua agree about division only where nothing is negative.
local function natural(operation)
  return function(a, b)
    return a >= 0 and operation(a, b) or nil
  end
end

-- stylua: ignore
local RULES = folds({
  ["!"] = function(a) return not a end,
  ["/"] = natural(quotient), ["%"] = natural(modulo), ["<<"] = shift_left, [">>"] = shift_right,
  ["&"] = bitwise(words.band), ["|"] = bitwise(words.bor), ["^"] = bitwise(words.bxor),
  floor_divide = quotient, int_divide = quotient, uint_divide = quotient,
  modulo = modulo, int_modulo = modulo, uint_modulo = modulo,
  remainder = natural(modulo), unsigned_if_large = natural(same),
  shift_left = shift_left, shift_right = shift_right,
  min = math.min, max = math.max, abs = math.abs, convert = same, fit = same,
})

---@param node cs.Node a field, a swizzle or an index
---@param index any the value of an index
---@return integer[]? positions from 1, of the parts that it picks; nil if they are unknown
function operations.positions(node, index)
  for i, field in ipairs(node.op == "field" and node[1].type.fields or {}) do
    if field.name == node.name then
      return { i }
    end
  end
  return node.positions or type(index) == "number" and index >= 0 and { math.floor(index) + 1 } or nil
end

---@return any part of a vector, a struct or a captured table; nil if it is unknown
local function part_of(node, whole, index)
  local positions, entries = operations.positions(node, index), node[1].resource and node[1].resource.parts
  if positions and entries then
    local entry = entries[positions[1]]
    return entry and entry.type ~= types.float and entry.constant or nil
  elseif not (positions and type(whole) == "table" and whole.has_parts) then
    return nil
  elseif not positions[2] then
    return whole[positions[1]]
  end
  local parts = { has_parts = true }
  for i, position in ipairs(positions) do
    parts[i] = whole[position]
  end
  return parts
end

---A vector is made of one number for all its components, or of numbers and shorter vectors.
local function construct(node, operands)
  local parts, is_vector = { has_parts = true }, node.type.kind == "vector"
  for i, operand in ipairs(node) do
    local value, is_spread = operands[i], is_vector and operand.type.count ~= nil
    for position = 1, is_vector and (#node == 1 and node.type.count or operand.type.count) or 1 do
      parts[#parts + 1] = is_spread and value.has_parts and value[position] or value
    end
  end
  return parts
end

local function component(value, position)
  return type(value) == "table" and value.has_parts and value[position] or value
end

---@param node cs.Node
---@param operands table the values of its operands; a table stands for one that is unknown
---@return any value nil if it is unknown
function operations.apply(node, operands)
  local data_type, a, b = node.type, operands[1], operands[2]
  if node.op == "construct" then
    return construct(node, operands)
  elseif node.op == "field" or node.op == "swizzle" or node.op == "index" then
    return part_of(node, a, b)
  elseif places.is_by_component(node) then
    local parts = { has_parts = true }
    for i = 1, data_type.count do
      parts[i] = { component(a, i), component(b, i) }
    end
    return parts
  end
  local rule = RULES[node.symbol or node.name or node.op]
  if not rule or type(a) == "table" or type(b) == "table" then
    return nil
  elseif data_type == types.bool then
    return rule(a, b)
  end
  local result = types.is_integer(data_type) and type(a) == "number" and rule(a + 0.0, b and b + 0.0)
  if type(result) ~= "number" or math.abs(result) >= 2 ^ 53 then
    return nil
  elseif data_type == types.uint then
    return result % 2 ^ 32
  end
  return math.abs(result) < 2 ^ 31 and result or nil
end

return operations
