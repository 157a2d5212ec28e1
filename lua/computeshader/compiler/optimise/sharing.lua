-- Unrolls the reading half of several items, and makes each of its loads once. Drivers miss most such repeats,
-- since they rearrange an index before they unroll. So here an index is compared as a polynomial.
-- Elements whose indices differ by a constant also share an address, to which a load adds the rest for nothing.
local errors = require "computeshader.base.errors"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"

---The factor of each product of variables, by their serial numbers. That of "" is the constant.
---@alias cs.Polynomial table<string, number>

local uint = types.uint
local MOST_TERMS, LARGEST_FACTOR, LARGEST_OFFSET = 12, 2 ^ 24, 2 ^ 20
local SIGNS = { ["+"] = 1, ["-"] = -1 }

---@return cs.Polynomial? polynomial nil if it is too large to be exact or cheap
local function if_small(polynomial)
  local count = 0
  for _, factor in pairs(polynomial) do
    count = count + (math.abs(factor) > LARGEST_FACTOR and math.huge or 1)
  end
  return count <= MOST_TERMS and polynomial or nil
end

local function add_term(polynomial, product, factor)
  factor = factor + (polynomial[product] or 0)
  polynomial[product] = factor ~= 0 and factor or nil
end

---@return cs.Polynomial? polynomial that has the integer's low 32 bits
local function polynomial_of(s, node)
  local op, result = node.op, {}
  if not types.is_integer(node.type) then
    return nil
  elseif node.constant then
    add_term(result, "", node.constant + 0.0)
    return if_small(result)
  elseif op == "variable" or op == "resource" then
    local owner = node.variable or node.resource
    s.early[types.serial(owner)] = s.early[types.serial(owner)] or node.resource and node
    return s.polynomials[owner]
      or (op == "resource" or owner.fixed) and { [types.serial(owner) .. "*"] = 1.0 }
      or nil
  elseif op == "convert" then
    return polynomial_of(s, node[1])
  end
  local a = op == "binary" and (SIGNS[node.symbol] or node.symbol == "*") and polynomial_of(s, node[1])
  local b = a and polynomial_of(s, node[2])
  if not (a and b) then
    return nil
  end
  for product, factor in pairs(a) do
    if node.symbol ~= "*" then
      result[product] = factor
    else
      for other, other_factor in pairs(b) do
        add_term(result, product .. other, factor * other_factor)
      end
    end
  end
  for product, factor in pairs(node.symbol ~= "*" and b or {}) do
    add_term(result, product, SIGNS[node.symbol] * factor)
  end
  return if_small(result)
end

---@return table row what is known of the elements whose indices differ from this one by a constant
local function row_of(s, buffer, index)
  local parts = {}
  for product, factor in pairs(index) do
    parts[#parts + 1] = product ~= "" and product .. factor or nil
  end
  table.sort(parts)
  local key = types.serial(buffer) .. ":" .. table.concat(parts, " ")
  s.rows[key] = s.rows[key] or { loads = {} }
  return s.rows[key]
end

---@return cs.Node? word that has the polynomial's value, if all its variables are known before any load
local function rebuilt(s, polynomial)
  local sum
  for _, product in ipairs(errors.names(polynomial)) do
    local term = polynomial[product] ~= 1 and ir.literal(polynomial[product], uint) or nil
    for serial in product:gmatch("%d+") do
      local factor = s.early[tonumber(serial)]
      if not factor then
        return nil
      end
      term = term and ir.binary("*", uint, term, ir.bits(factor)) or ir.bits(factor)
    end
    term = term or ir.literal(1, uint)
    sum = sum and ir.binary("+", uint, sum, term) or term
  end
  return sum
end

---A load in a branch would wait for the loads that decide the branch, so it is made with them. Its index is in range
---only where the branch is taken, and so is clamped. Another load has shown that the buffer is not empty.
local function eager_load(s, node, element, polynomial)
  local buffer = element[1].resource
  local index = s.unwritten[buffer] and s.is_loaded[buffer] and rebuilt(s, polynomial)
  if index then
    local last = ir.binary("-", uint, ir.bits(ir.resource(buffer.length)), ir.literal(1, uint))
    return trees.pin(
      s.block,
      "cell",
      ir.convert(ir.element(element[1], ir.intrinsic("min", uint, index, last)), node.type)
    )
  end
end

---@param is_sure boolean every item gets here, so the load can be made ahead of its statement
local function shared_load(s, node, is_sure)
  local element = node.op == "convert" and node[1] or node
  local index = element.op == "index" and trees.is_element(element) and polynomial_of(s, element[2])
  if not index or node.type ~= types.widened(element.type) or not types.is_numeric(node.type) then
    return nil
  end
  local buffer = element[1].resource
  local row, constant = row_of(s, buffer, index), index[""] or 0
  if s.is_late and not s.unwritten[buffer] then
    return nil
  elseif row.loads[constant] or not is_sure then
    row.loads[constant] = row.loads[constant] or eager_load(s, node, element, index)
    return row.loads[constant]
  end
  s.is_loaded[buffer] = true
  if not row.start or math.abs(constant - row.constant) > LARGEST_OFFSET then
    row.start, row.constant = trees.pin(s.block, "start", ir.convert(element[2], types.int)), constant
  end
  local place = nodes.copy(element)
  place[2], place.has_offset = ir.binary("+", types.int, row.start, ir.literal(constant - row.constant)), true
  row.loads[constant] = trees.pin(s.block, "cell", ir.convert(place, node.type))
  return row.loads[constant]
end

local function with_shared_loads(node, s, is_sure)
  if not node[1] then
    return node
  end
  local load = node.type and shared_load(s, node, is_sure)
  if load or node.op == "field" or node.op == "swizzle" and trees.is_element(node[1]) then
    return load or node -- one part of an element is cheaper than the whole
  end
  local has_branches, result = trees.is_choice(node), node
  for i = 1, #node do
    local operand =
      with_shared_loads(node[i], s, is_sure and (i == 1 or not has_branches) and node[i].op ~= "block")
    if operand ~= node[i] then
      result = result == node and nodes.copy(node) or result
      result[i] = operand
    end
  end
  if node.op == "declare" and node.variable.fixed then
    s.polynomials[node.variable] = polynomial_of(s, result[1])
  end
  return result
end

local function add(s, statements)
  for _, node in ipairs(statements) do
    if node.op == "block" then
      add(s, node)
    elseif node.unroll == true then
      for value = node[1].constant, node[2].constant, node[3].constant do
        add(s, trees.clone(node[4], { [node.variable] = ir.literal(value) }))
      end
    else
      node = with_shared_loads(node, s, true)
      s.block[#s.block + 1] = node
      local variable = next(s.unwritten) and node.op == "declare" and node.variable
      if variable and variable.fixed and not trees.find(node[1] or node, s.is_from_memory) then
        s.early[types.serial(variable)] = ir.variable(variable)
      end
    end
  end
end

---@param block cs.Node which writes nothing, and has no checks
---@param late cs.Node what follows it, and may write
---@param unwritten table<cs.Resource, true> buffers whose loads may be made ahead of any branch or write
---@return cs.Node both
return function(block, late, unwritten)
  local s = {
    block = { op = "block" },
    polynomials = {},
    rows = {},
    unwritten = unwritten,
    is_loaded = {},
    early = {},
  }
  function s.is_from_memory(node)
    return node.op == "index" or node.variable and not s.early[types.serial(node.variable)]
  end
  add(s, block)
  s.is_late = true
  return nodes.append(s.block, next(unwritten) and with_shared_loads(late, s, false) or late)
end
