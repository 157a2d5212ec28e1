-- Keeps a captured table as plain words where a GLSL constant will not do. llvmpipe's time grows with the square
-- of a constant's length, and NVIDIA refuses a long one, so large tables go into a hidden buffer.
-- And GLSL has no constant for an infinity or NaN.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"
local words = require "computeshader.lang.words"

local uint = types.uint
local MOST_CONSTANT_WORDS = 256

---Adds the bits of each number in a constant to the list.
---@return boolean is_finite
local function flatten(node, list)
  if node.constant ~= nil then
    local value = node.constant
    list[#list + 1] = node.type == types.float and words.float_bits(value)
      or node.type == types.bool and (value and 1 or 0)
      or words.unsigned(value)
    return node.type ~= types.float or math.abs(value) < math.huge
  end
  local is_finite = true
  for i = 1, node.type.count do
    is_finite = flatten(node[i] or node[1] or ir.zero(node.type.element), list) and is_finite
  end
  return is_finite
end

local function words_in(data_type)
  return data_type.count and data_type.count * words_in(data_type.element) or 1
end

local function load(store, data_type, position, offset)
  if not data_type.count then
    local index = offset == 0 and position or ir.binary("+", uint, position, ir.literal(offset, uint))
    return ir.from_bits(ir.element(ir.resource(store), index), data_type)
  end
  local parts = {}
  for i = 1, data_type.count do
    parts[i] = load(store, data_type.element, position, offset + (i - 1) * words_in(data_type.element))
  end
  return ir.construct(data_type, parts)
end

---@return { store: cs.Resource, start: integer }|false home false if the table can stay as it is
local function find_home(unit, resource, may_use_buffer)
  local list, is_finite, numbers = {}, true, types.words(resource.type)
  for _, part in ipairs(resource.parts) do
    is_finite = flatten(part, list) and is_finite
  end
  if may_use_buffer and #list > MOST_CONSTANT_WORDS then
    unit.table_buffer = unit.table_buffer
      or {
        kind = "buffer",
        name = "cs_tables",
        is_ours = true,
        type = types.array(uint),
        words = {},
        numbers = 0,
      }
    local start = #unit.table_buffer.words
    nodes.append(unit.table_buffer.words, list)
    unit.table_buffer.numbers = unit.table_buffer.numbers + numbers
    return { store = unit.table_buffer, start = start }
  end
  for i = 1, is_finite and 0 or #list do
    list[i] = ir.literal(list[i], uint)
  end
  local store =
    { kind = "table", name = resource.name, type = types.array(uint, #list), parts = list, numbers = numbers }
  return not is_finite and { store = store, start = 0 }
end

---@return boolean has_room whether a storage block is sure to be free, beside that of the reports
local function has_room(unit)
  local blocks, seen = 2, {}
  nodes.each(unit.body, function(node)
    local key = node.op == "wide" and node[1].resource.name .. node.type.count
      or node.resource and node.resource.kind == "buffer" and node.resource
    if key and not seen[key] then
      seen[key], blocks = true, blocks + 1
    end
  end)
  return blocks <= (unit.target.limits.storage_blocks or unit.language.most_blocks)
end

---@param unit cs.Translation
return function(unit)
  if unit.language.has_constant_memory or not unit.census.kinds.table then
    return
  end
  local homes, may_use_buffer = {}, nil
  unit.body = nodes.rewrite(unit.body, {
    index = function(node)
      local resource = node[1].resource
      if not (resource and resource.kind == "table") then
        return nil
      elseif homes[resource] == nil then
        may_use_buffer = may_use_buffer or has_room(unit)
        homes[resource] = find_home(unit, resource, may_use_buffer)
      end
      local home, size = homes[resource], words_in(node.type)
      local position = size > 1 and ir.binary("*", uint, ir.bits(node[2]), ir.literal(size, uint))
        or ir.bits(node[2])
      return home and load(home.store, node.type, position, home.start) or nil
    end,
  })
end
