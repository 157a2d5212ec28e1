-- A GLSL compiler may reorder sums and assume that there is no NaN, except in what is `precise`.
-- That also forbids it to fuse a product with a sum, so those are fused here.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local set_of = require "computeshader.base.word_set"
local types = require "computeshader.compiler.ir.types"
local work_item = require "computeshader.compiler.ir.work_item"

local float = types.float
local OPERATORS = set_of "+ - * / < <= > >= == !="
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

local FUSIONS = {}

function FUSIONS.binary(node)
  local a, b, is_sum = node[1], node[2], node.symbol == "+"
  if not (is_float(node) and (is_sum or node.symbol == "-")) then
    return nil
  elseif is_product(b) then
    return fma(node.type, is_sum and b[1] or negative(b[1]), b[2], a)
  end
  return is_product(a) and fma(node.type, a[1], a[2], is_sum and b or negative(b)) or nil
end

function FUSIONS.intrinsic(node)
  local a, b = node[1], node[2]
  if node.name ~= "dot" or #a > 0 or #b > 0 then
    return nil
  end
  local sum = ir.binary("*", float, ir.component(a, 1), ir.component(b, 1))
  for i = 2, types.width(a.type) do
    sum = fma(float, ir.component(a, i), ir.component(b, i), sum)
  end
  return sum
end

local function is_operation(node)
  return node.op == "binary" and OPERATORS[node.symbol] and is_float(node[1])
    or node.op == "intrinsic" and node.name == "fma"
end

local function protect(node, is_covered)
  if node.op == "declare" and is_float(node.variable) then
    node = nodes.copy(nodes.map(node, protect, true))
    node.is_precise = true
    return node
  elseif node.op == "assign" and node[1].op == "variable" then
    return nodes.map(node, protect, is_float(node[1]))
  elseif is_operation(node) and not is_covered then
    return { op = "precise", type = node.type, (nodes.map(node, protect, false)) }
  end
  return nodes.map(node, protect, is_covered and (TRANSPARENT[node.op] or is_operation(node)))
end

---Even in what is precise, drivers take `0 * x`, `0 / x` or `x - x` for 0. So they are not shown the zero.
local function hide_zeros(unit)
  local zero = ir.from_bits(work_item.opaque_zero(unit.geometry), float)
  local function hide(node)
    if
      node.symbol == "-"
      and is_float(node)
      and node[2]
      and node[1].variable
      and node[1].variable == node[2].variable
    then
      return ir.binary("*", node.type, node[1], zero)
    end
    return (is_product(node) or node.name == "divide")
      and is_float(node)
      and nodes.map(node, function(operand)
        return operand.constant == 0
            and ir.binary("*", float, zero, ir.literal(1 / operand.constant < 0 and -1 or 1, float))
          or operand
      end)
  end
  return nodes.rewrite(unit.body, { binary = hide, intrinsic = hide })
end

---NVIDIA takes `!(a >= b)` for `a < b`, which differs at NaN. So it is shown a comparison with a hidden false.
local function hide_negations(unit, body)
  local hidden_false, compared = ir.from_bits(work_item.opaque_zero(unit.geometry), types.bool), {}
  local function compares_floats(node)
    if node.type ~= types.bool then
      return false
    end
    local found = compared[node.variable]
      or is_operation(node) and node.symbol ~= "==" and node.symbol ~= "!="
    for i = 1, #node do
      found = found or compares_floats(node[i])
    end
    return found
  end
  local function note(node)
    local variable = node.variable or node[1].variable
    if variable and node[1] and compares_floats(node[#node]) then
      compared[variable] = true
    end
  end
  return nodes.rewrite(body, {
    declare = note,
    assign = note,
    check = function(node)
      -- A check negates its condition too.
      local hidden = compares_floats(node[1]) and nodes.copy(node)
      if hidden then
        hidden[1] = ir.binary("!=", types.bool, node[1], hidden_false)
        return hidden
      end
    end,
    unary = function(node)
      return node.symbol == "!"
          and compares_floats(node[1])
          and ir.binary("==", types.bool, node[1], hidden_false)
        or nil
    end,
  })
end

---A GPU's GLSL takes a root through its reciprocal, and gives 5.9999995 for that of 36.
local function exact_root(node)
  return node.name == "sqrt" and ir.intrinsic("square_root", node.type, node[1]) or nil
end

---@param unit cs.Translation
return function(unit)
  if unit.language.precise ~= "" then
    local body = hide_zeros(unit)
    body = unit.target.is_mesa and body or hide_negations(unit, body)
    body = unit.target.is_llvmpipe and body or nodes.rewrite(body, { intrinsic = exact_root })
    unit.body = protect(nodes.rewrite(body, FUSIONS), false)
  end
end
