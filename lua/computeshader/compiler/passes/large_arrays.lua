-- Local arrays with run-time indices live in memory, not in registers. This pass sees that they fit there, and
-- has GLSL set the large ones in loops: a driver's time grows with the square of the stores that it is given.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local problem = require "computeshader.compiler.problem"
local types = require "computeshader.compiler.ir.types"
local work_item = require "computeshader.compiler.ir.work_item"

local int, literal = types.int, ir.literal
local MOST_WORDS_AT_ONCE = 64
---Several a turn, since llvmpipe allows only so many turns.
local WORDS_A_TURN = 16
---What llvmpipe builds in seconds.
local MOST_WORDS_ON_LLVMPIPE = 16384
---A CPU's thread has a stack of 8 MiB, on which OpenCL keeps the arrays of all the items of a group.
local MOST_STACK_BYTES, SAFE_STACK_BYTES = 7 * 2 ^ 20, 2 ^ 18

local function count_elements(data_type)
  local count = data_type.fields and 0 or 1
  for _, field in ipairs(data_type.fields or {}) do
    count = count + count_elements(field.type)
  end
  return data_type.element
      and data_type.kind ~= "vector"
      and data_type.count * count_elements(data_type.element)
    or count
end

---@return table<cs.Variable, true> indexed the variables in memory
---@return number words that they take
---@return number elements the numbers and vectors in them
local function find_indexed(body)
  local indexed, words, elements = {}, 0, 0
  nodes.each(body, function(node)
    local is_dynamic = node.op == "index" and not node[2].constant and node[1].type.kind == "array"
    local variable = is_dynamic and ir.root(node).variable
    if variable and not indexed[variable] then
      indexed[variable], words = true, words + types.words(variable.type)
      elements = elements + count_elements(variable.type)
    end
  end)
  return indexed, words, elements
end

local function is_place(node)
  local root = ir.root(node)
  return root.variable or root.resource
end

local function part_of(value, part)
  if value.op == "zero" then
    return ir.zero(part.type)
  end
  part = nodes.copy(part)
  part[1] = value
  return part
end

local assign

local function assign_elements(unit, target, value)
  local count, block = target.type.count, { op = "block" }
  local stride = math.max(1, math.floor(WORDS_A_TURN / types.words(target.type.element)))
  local function set(into, index)
    local element = ir.element(target, index)
    into[#into + 1] = assign(unit, element, part_of(value, element))
  end
  local counter, body, whole = { name = "at", type = int }, { op = "block" }, count - count % stride
  for offset = 0, stride - 1 do
    set(body, ir.bounded(ir.binary("+", int, ir.variable(counter), literal(offset)), 0, count - 1))
  end
  -- The driver must not see where the loop starts, or it would unroll it again.
  local first = ir.bounded({ op = "convert", type = int, work_item.opaque_zero(unit.geometry) }, 0, 1)
  block[1] = {
    op = "for",
    label = {},
    place = unit.place,
    variable = counter,
    first,
    literal(whole - 1),
    literal(stride),
    body,
  }
  for index = whole, count - 1 do
    set(block, literal(index))
  end
  return block
end

---@return cs.Node statement
function assign(unit, target, value)
  local data_type = target.type
  if
    types.words(data_type) <= MOST_WORDS_AT_ONCE
    or not (value.op == "zero" or is_place(value) or value.op == "select")
  then
    return ir.assign(target, value)
  elseif value.op == "select" then
    local yes, no = assign(unit, target, value[2]), assign(unit, target, value[3])
    return { op = "if", value[1], { op = "block", yes }, { op = "block", no } }
  elseif not data_type.fields then
    return assign_elements(unit, target, value)
  end
  local block = { op = "block" }
  for i, field in ipairs(data_type.fields) do
    local part = ir.field(target, field)
    block[i] = assign(unit, part, part_of(value, part))
  end
  return block
end

local function with_loops(unit, indexed)
  local function is_large(target, value)
    return types.words(target.type) > MOST_WORDS_AT_ONCE
      and (indexed[ir.root(target).variable] or value and indexed[ir.root(value).variable])
  end
  return nodes.rewrite(unit.body, {
    block = function(block)
      local result = { op = "block" }
      for _, node in ipairs(block) do
        local target = node.op == "declare" and node.variable.type and ir.variable(node.variable)
        if target and is_large(target, node[1]) then
          result[#result + 1] = { op = "declare", variable = node.variable, is_unset = true }
          node = assign(unit, target, node[1] or ir.zero(target.type))
        elseif node.op == "assign" and is_large(node[1], node[2]) then
          node = assign(unit, node[1], node[2])
        end
        result[#result + 1] = node
      end
      return result
    end,
  })
end

local function check_stack(unit, words)
  local bytes, items = 4 * words, unit.geometry.items
  if not unit.whole_groups then
    -- In a function of its own, one item's arrays make room for the next one's.
    unit.is_out_of_line, items = unit.is_out_of_line or bytes * items > SAFE_STACK_BYTES, 1
  end
  if bytes * items > MOST_STACK_BYTES then
    local format = "the local arrays of %s take %.0f bytes, and this device allows %.0f; use smaller arrays%s"
    local who, advice = "an item", ""
    if items > 1 then
      who, advice = ("a group of %d items"):format(items), ", or a smaller group_size"
    end
    problem.throw(unit.place, format, who, bytes * items, MOST_STACK_BYTES, advice)
  end
end

---@param unit cs.Translation
return function(unit)
  if not unit.census.has_local_index then
    return
  end
  local indexed, words, elements = find_indexed(unit.body)
  if unit.target.is_cpu then
    check_stack(unit, words)
  elseif unit.target.is_llvmpipe and words > MOST_WORDS_ON_LLVMPIPE then
    local format = "the kernel's local arrays hold %.0f numbers, and this driver allows %d; use a buffer"
    problem.throw(unit.place, format, words, MOST_WORDS_ON_LLVMPIPE)
  elseif elements > (unit.target.most_local_elements or math.huge) then
    local format =
      "the kernel's local arrays have %.0f elements, and this driver allows %d; use vectors, or a buffer"
    problem.throw(unit.place, format, elements, unit.target.most_local_elements)
  elseif not unit.language.has_bulk_stores and words > MOST_WORDS_AT_ONCE then
    unit.body = with_loops(unit, indexed)
  end
end
