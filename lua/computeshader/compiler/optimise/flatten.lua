-- Takes vectors, matrices, structs and small arrays apart into numbers, since a CPU's compiler makes vectors only
-- of loops that have none. Calls that it has vector forms of get statements of their own.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"

---A number's node, or a list of these for the parts of something larger.
---@alias cs.Parts table

local float, literal = types.float, ir.literal
local MOST_WORDS = 64
local REFUSAL = {}

local function is_whole(data_type)
  return data_type ~= nil and (data_type.element ~= nil or data_type.fields ~= nil)
end

---@param make fun(position: integer, data_type: cs.KernelType): cs.Parts
---@return cs.Parts
local function each_part(data_type, make)
  local parts = {}
  if not (data_type.fields or data_type.count) or types.words(data_type) > MOST_WORDS then
    error(REFUSAL)
  end
  for i = 1, data_type.fields and #data_type.fields or data_type.count do
    parts[i] = make(i, data_type.fields and data_type.fields[i].type or data_type.element)
  end
  return parts
end

local function leaves(parts, list)
  list[#list + 1] = parts.op and parts or nil
  for _, part in ipairs(parts.op and {} or parts) do
    leaves(part, list)
  end
  return list
end

local function add(s, statement)
  s.block[#s.block + 1] = statement
end

local function pin(s, node)
  if node.op == "literal" or node.op == "variable" and node.variable.fixed then
    return node
  end
  return trees.pin(s.block, "part", node)
end

local function map_leaves(parts, change, ...)
  if parts.op then
    return change(parts, ...)
  end
  local result = {}
  for i, part in ipairs(parts) do
    result[i] = map_leaves(part, change, ...)
  end
  return result
end

local function new_variables(name, data_type, is_fixed)
  if not is_whole(data_type) then
    return ir.variable({ name = name, type = data_type, fixed = is_fixed })
  end
  return each_part(data_type, function(i, part_type)
    local suffix = data_type.fields and data_type.fields[i].name
      or data_type.kind == "vector" and ("xyzw"):sub(i, i)
      or i
    return new_variables(name .. "_" .. suffix, part_type, is_fixed)
  end)
end

local function position_of(node)
  for i, field in ipairs(node[1].type.fields) do
    if field.name == node.name then
      return i
    end
  end
end

local function needs_work(s, node)
  local needs = s.needs[node]
  if needs == nil then
    needs = is_whole(node.type)
        and not (node.resource and ir.is_static(node))
        and not (node.resource or {}).parts
        and (node.resource or {}).kind ~= "private"
      or node.op == "intrinsic" and s.wide_calls[node.name] ~= nil
    for i = 1, #node do
      needs = needs_work(s, node[i]) or needs
    end
    s.needs[node] = needs
  end
  return needs
end

local value

---Reading a component by its name would load the whole vector, so memory is read by index.
local function part_of_place(place, i, data_type)
  if place.type.fields then
    return { op = "field", type = data_type, name = place.type.fields[i].name, place }
  end
  local kind = ir.root(place).resource.kind
  local is_argument = place.type.kind == "vector" and (kind == "value" or kind == "hidden")
  return is_argument and ir.swizzle(place, { i }) or ir.element(place, literal(i - 1))
end

local function spread(place)
  return is_whole(place.type)
      and each_part(place.type, function(i, data_type)
        return spread(part_of_place(place, i, data_type))
      end)
    or place
end

local function pick(parts, positions)
  local picked = {}
  for i, position in ipairs(positions) do
    picked[i] = parts[position]
  end
  return picked[2] and picked or picked[1]
end

---@return cs.Node place in a resource, with its indices worked out
local function resource_place(s, node)
  if not node[1] then
    return node
  end
  local copy = nodes.copy(node)
  copy[1] = resource_place(s, node[1])
  copy[2] = node[2] and pin(s, value(s, node[2]))
  return copy
end

---@return cs.Parts places that can be read or assigned to
local function places(s, node)
  local op = node.op
  if op == "variable" then
    return s.variables[node.variable] or node
  elseif op == "swizzle" then
    return pick(places(s, node[1]), node.positions)
  elseif op == "wide" then
    local first =
      ir.binary("*", node[2].type, pin(s, value(s, node[2])), literal(node.type.count, node[2].type))
    first = pin(s, ir.bounded(first, 0, ir.INT_MAX))
    return each_part(node.type, function(i)
      return ir.element(
        node[1],
        ir.bounded(ir.binary("+", first.type, first, literal(i - 1, first.type)), 0, ir.INT_MAX)
      )
    end)
  elseif
    ir.root(node).resource
    and not trees.find(node, function(part)
      return (part.op == "swizzle" or part.op == "wide") and ir.root(part) == ir.root(node)
    end)
  then
    return spread(resource_place(s, node))
  elseif op == "field" then
    return places(s, node[1])[position_of(node)]
  elseif op == "index" then
    return node[2].constant and places(s, node[1])[node[2].constant + 1] or error(REFUSAL)
  end
  return value(s, node)
end

local function within(s, fill)
  local outer, block = s.block, { op = "block" }
  s.block = block
  fill()
  s.block = outer
  return block
end

local function store(s, targets, parts)
  local list = leaves(parts, {})
  for i, target in ipairs(leaves(targets, {})) do
    add(s, ir.assign(target, list[i]))
  end
end

local function choose(s, data_type, test, if_true, if_false)
  local result, branches = new_variables("choice", data_type), {}
  for _, leaf in ipairs(leaves(result, {})) do
    add(s, { op = "declare", variable = leaf.variable })
  end
  test = value(s, test)
  for i, operand in ipairs({ if_true, if_false }) do
    branches[i] = within(s, function()
      store(s, result, value(s, operand))
    end)
  end
  add(s, { op = "if", test, branches[1], branches[2] })
  return result
end

local function product(a, b)
  return ir.binary("*", float, a, b)
end

local function operate(s, node, operands)
  local a, b = operands[1], operands[2]
  if node.op == "construct" and node.type.kind ~= "vector" then
    return operands
  elseif node.op == "construct" then
    local list = leaves(operands, {})
    return each_part(node.type, function(i)
      return list[i] or list[1]
    end)
  elseif node.name == "dot" and not a.op then
    local sum = product(a[1], b[1])
    for i = 2, #a do
      sum = ir.binary("+", float, sum, product(a[i], b[i]))
    end
    return sum
  end
  local function component(i, data_type)
    if node.name == "cross" then
      local j, k = i % 3 + 1, (i + 1) % 3 + 1
      return ir.binary("-", float, product(a[j], b[k]), product(a[k], b[j]))
    end
    local copy = nodes.copy(node)
    copy.type = data_type
    for j, operand in ipairs(operands) do
      copy[j] = operand.op and operand or i and node.type.kind == "vector" and operand[i] or error(REFUSAL)
    end
    return s.wide_calls[node.name] and node.op == "intrinsic" and pin(s, copy) or copy
  end
  return is_whole(node.type) and each_part(node.type, component) or component(nil, node.type)
end

---@return cs.Parts
function value(s, node)
  local op = node.op
  if not needs_work(s, node) then
    return node
  elseif op == "zero" then
    return each_part(node.type, function(_, data_type)
      return value(s, ir.zero(data_type))
    end)
  elseif op == "variable" or op == "resource" or ir.root(node) ~= node then
    return places(s, node)
  elseif op == "select" then
    return choose(s, node.type, node[1], node[2], node[3])
  elseif node.symbol == "&&" or node.symbol == "||" then
    local is_and = node.symbol == "&&"
    return choose(
      s,
      node.type,
      node[1],
      is_and and node[2] or literal(true),
      is_and and literal(false) or node[2]
    )
  elseif op == "texel" then
    error(REFUSAL)
  end
  -- Each operand is worked out in turn, so that faults keep their order.
  local operands = {}
  for i, operand in ipairs(node) do
    operands[i] = map_leaves(value(s, operand), function(leaf)
      return pin(s, leaf)
    end)
  end
  return operate(s, node, operands)
end

local function statement(s, node)
  local op = node.op
  if op == "declare" and is_whole(node.variable.type) then
    local variable = node.variable
    local list = leaves(value(s, node[1] or ir.zero(variable.type)), {})
    s.variables[variable] = new_variables(variable.name, variable.type, variable.fixed)
    for i, leaf in ipairs(leaves(s.variables[variable], {})) do
      add(s, { op = "declare", variable = leaf.variable, list[i] })
    end
  elseif op == "assign" and needs_work(s, node) then
    local parts = map_leaves(value(s, node[2]), function(leaf)
      return pin(s, leaf)
    end)
    store(s, places(s, node[1]), parts)
  else
    local copy = node[1] and nodes.copy(node) or node
    for i, part in ipairs(node) do
      if op == "block" then
        statement(s, part)
      elseif part.op == "block" then
        copy[i] = within(s, function()
          statement(s, part)
        end)
      else
        copy[i] = value(s, part)
        copy[i] = copy[i].op and copy[i] or error(REFUSAL)
      end
    end
    add(s, op ~= "block" and copy or nil)
  end
end

---@param body cs.Node a block
---@param wide_calls table<string, any> intrinsics by name
---@return cs.Node? flat nil if it has something that cannot be taken apart
return function(body, wide_calls)
  local s = { block = { op = "block" }, variables = {}, needs = {}, wide_calls = wide_calls }
  local ok, failure = pcall(statement, s, body)
  if not ok and failure ~= REFUSAL then
    error(failure, 0)
  end
  return ok and s.block or nil
end
