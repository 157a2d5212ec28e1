-- The operations on whole numbers and booleans that a dry run works out. Numbers are Lua's floats.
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
local RULES = {
  ["+"] = function(a, b) return a + b end,
  ["-"] = function(a, b) return b and a - b or -a end,
  ["*"] = function(a, b) return a * b end,
  ["<"] = function(a, b) return a < b end,
  ["<="] = function(a, b) return a <= b end,
  [">"] = function(a, b) return a > b end,
  [">="] = function(a, b) return a >= b end,
  ["=="] = function(a, b) return a == b end,
  ["!="] = function(a, b) return a ~= b end,
  ["!"] = function(a) return not a end,
  ["/"] = natural(quotient), ["%"] = natural(modulo), ["<<"] = shift_left, [">>"] = shift_right,
  ["&"] = bitwise(words.band), ["|"] = bitwise(words.bor), ["^"] = bitwise(words.bxor),
  floor_divide = quotient, int_divide = quotient, uint_divide = quotient,
  modulo = modulo, int_modulo = modulo, uint_modulo = modulo,
  shift_left = shift_left, shift_right = shift_right,
  min = math.min, max = math.max, abs = math.abs, convert = same, fit = same,
}

---@return any part of a vector or a captured table; nil if it is unknown
local function part_of(node, whole, index)
  local parts = node[1].resource and node[1].resource.parts
  if parts and type(index) == "number" then
    local entry = parts[index + 1]
    return entry and entry.type ~= types.float and entry.constant or nil
  elseif type(whole) == "table" and whole.is_vector and node.positions and #node.positions == 1 then
    return whole[node.positions[1]]
  end
end

---@param node cs.Node
---@param operands table the values of its operands; a table stands for one that is unknown
---@return any value nil if it is unknown
function operations.apply(node, operands)
  local data_type, a, b = node.type, operands[1], operands[2]
  if node.op == "construct" then
    operands.is_vector = data_type.kind == "vector" and #node == data_type.count
  elseif node.op == "swizzle" or node.op == "index" then
    return part_of(node, a, b)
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
