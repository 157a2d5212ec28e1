-- A GLSL compiler may reorder sums and assume that there is no NaN, except in what is `precise`.
-- That also forbids it to fuse a product with a sum, so those are fused here.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local set_of = require "computeshader.base.word_set"
local types = require "computeshader.compiler.ir.types"
local work_item = require "computeshader.compiler.ir.work_item"

local float = types.float
local OPERATORS = set_of "+ - * / < <= > >= == !="
---NVIDIA makes a float of a precise comparison, and then converts it slowly. It keeps NaN in a plain order.
local ON_NVIDIA = set_of "+ - * / == !="
---What lies below these in a precise variable's value is precise too.
local TRANSPARENT = set_of "binary unary construct swizzle"

local function is_float(node)
  return node.type ~= nil and types.scalar(node.type) == float
end

local function negative(node)
  return node.constant and ir.literal(-node.constant, float)
    or { op = "unary", symbol = "-", type = node.type, node }
end

local function fma(data_type, a, b, c)
  return ir.intrinsic(
    "fma",
    data_type,
    ir.convert(a, data_type),
    ir.convert(b, data_type),
    ir.convert(c, data_type)
  )
end

local function is_product(node)
  return node.op == "binary" and node.symbol == "*"
end

local function fused_sum(node)
  local a, b, is_sum = node[1], node[2], node.symbol == "+"
  if is_product(b) then
    return fma(node.type, is_sum and b[1] or negative(b[1]), b[2], a)
  end
  return is_product(a) and fma(node.type, a[1], a[2], is_sum and b or negative(b)) or nil
end

local function fused_dot(a, b)
  local sum = ir.binary("*", float, ir.component(a, 1), ir.component(b, 1))
  for i = 2, types.width(a.type) do
    sum = fma(float, ir.component(a, i), ir.component(b, i), sum)
  end
  return sum
end

---@return table<string, fun(node: cs.Node): cs.Node?> rules
local function rules_for(unit)
  local target, rules = unit.target, {}
  local zero = ir.from_bits(work_item.opaque_zero(unit.geometry), float)

  ---Even in what is precise, drivers take `0 * x`, `0 / x` or `x - x` for 0. So they are not shown the zero.
  local function hide_zero(node)
    return node.constant == 0
        and ir.binary("*", float, zero, ir.literal(1 / node.constant < 0 and -1 or 1, float))
      or node
  end

  function rules.binary(node)
    local a, symbol = node[1], node.symbol
    if not is_float(a) then
      return nil
    elseif symbol == "*" then
      return nodes.map(node, hide_zero)
    elseif symbol == "-" and a.variable and a.variable == node[2].variable then
      return ir.binary("*", node.type, a, zero)
    end
    return (symbol == "+" or symbol == "-") and fused_sum(node) or nil
  end

  function rules.intrinsic(node)
    if node.name == "divide" then
      return nodes.map(node, hide_zero)
    elseif node.name == "dot" and #node[1] == 0 and #node[2] == 0 then
      return fused_dot(node[1], node[2])
    end
    -- A GPU's GLSL takes a root through its reciprocal, and gives 5.9999995 for that of 36.
    return node.name == "sqrt" and not target.is_llvmpipe and ir.intrinsic("square_root", node.type, node[1])
      or nil
  end

  return rules
end

---@param is_covered boolean the node's value goes straight into a precise variable
---@param operators table<string, true> those that must be precise
local function protect(node, is_covered, operators)
  local op = node.op
  if op == "declare" and is_float(node.variable) then
    node = nodes.copy(nodes.map(node, protect, true, operators))
    node.is_precise = true
    return node
  elseif not node[1] then
    return node
  elseif op == "assign" and node[1].op == "variable" then
    return nodes.map(node, protect, is_float(node[1]), operators)
  end
  local is_operation = op == "binary" and operators[node.symbol] and is_float(node[1])
    or op == "intrinsic" and node.name == "fma"
  if is_operation and not is_covered then
    return { op = "precise", type = node.type, (nodes.map(node, protect, false, operators)) }
  end
  return nodes.map(node, protect, is_covered and (TRANSPARENT[op] or is_operation), operators)
end

---@param unit cs.Translation
return function(unit)
  if unit.language.precise ~= "" then
    local operators = unit.target.is_nvidia_glsl and ON_NVIDIA or OPERATORS
    unit.body = protect(nodes.rewrite(unit.body, rules_for(unit)), false, operators)
  end
end
