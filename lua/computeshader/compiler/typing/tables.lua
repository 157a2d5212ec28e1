-- Reads and writes the entries of tables that the kernel makes. A run-time index chooses among the cells.
local copies = require "computeshader.compiler.typing.copies"
local families = require "computeshader.compiler.typing.families"
local flow = require "computeshader.compiler.typing.flow"
local ir = require "computeshader.compiler.ir.build"
local operators = require "computeshader.compiler.typing.operators"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"

local tables = {}

local literal, bool = ir.literal, types.bool
local MAX_ENTRIES, LEAST_CONSTANT_ARRAY = 4096, 8
---A run-time index that is known to be one of so many can fill a table that starts empty.
local MOST_NEW_KEYS = 64
local NO_GROWTH = "a table cannot grow on the device, unless the loop that fills it has a constant length; "
  .. 'make one of a fixed size with array("float", n)'

---@param node cs.Node a table
---@param key any
---@return cs.Node value as its cell holds it
function tables.peek(node, key)
  local cell = node.cells[key]
  return cell and cell.value or values.NIL
end

---@param c cs.Context
---@param node cs.Node
---@param key any
---@return cs.Node
function tables.get(c, node, key)
  local label = (node.name or "table")
    .. (type(key) == "string" and "." .. key or "[" .. tostring(key) .. "]")
  copies.note_read(c, node)
  return node.cells[key] and values.read(c, node.cells[key], label) or ir.static(nil, label)
end

---@param c cs.Context
---@param node cs.Node
---@param key any
---@param value cs.Node
function tables.set(c, node, key, value)
  if not node.cells[key] and #node.keys >= MAX_ENTRIES then
    c:fail("a local holds at most %d numbers; use shared() or a buffer", MAX_ENTRIES)
  end
  local cell = values.cell_of(node, key)
  copies.note_change(c, node, key)
  flow.set(c, cell, values.hold(c, value, cell.name))
end

---@param c cs.Context
---@param node cs.Node
---@return cs.Node length the count of entries from 1 up to the first nil
function tables.length(c, node)
  local length, has_all = literal(0), literal(true)
  local loop = c:loop_inside(node.born)
  for key = 1, MAX_ENTRIES do
    local entry = tables.peek(node, key)
    if ir.is_nil(entry) then
      break
    elseif entry.optional and entry.optional.absent ~= false then
      has_all = c:pin(ir.both(has_all, entry.optional.is_present) --[[@as cs.Node]], "has_all")
    end
    length = c:pin(ir.select(has_all, literal(key), length), "length")
  end
  if loop and not length.constant then
    c:prefer_unrolling(loop)
  end
  return length
end

---@return integer[] keys that are integers and have a value, in order
local function integer_keys(node)
  local keys = {}
  for _, key in ipairs(node.keys) do
    keys[#keys + 1] = type(key) == "number" and key % 1 == 0 and not ir.is_nil(tables.peek(node, key)) and key
      or nil
  end
  table.sort(keys)
  return keys
end

local function is_key(index, key)
  return ir.binary("==", bool, index, literal(key))
end

---@return cs.Node has_key, cs.Node? check, integer[] keys that the index may be
local function find(c, node, index, keys)
  local reachable, first, last = {}, keys[1] or 1, keys[#keys] or 0
  local low, high = ir.range(index)
  local has_key
  for _, key in ipairs(keys) do
    reachable[#reachable + 1] = key >= low and key <= high and key or nil
  end
  if #reachable == 0 or #reachable == high - low + 1 then
    has_key = literal(#reachable > 0)
  elseif #keys == last - first + 1 then
    has_key = ir.binary(
      "<",
      bool,
      ir.bits(operators.arithmetic(c, "-", index, literal(first))),
      literal(#keys, types.uint)
    )
  else
    for _, key in ipairs(reachable) do
      has_key = c:pin(ir.either(has_key, is_key(index, key)), "has_key")
    end
  end
  local name = (node.name or "table"):gsub("%%", "%%%%")
  local format = ("index %%s is out of range for '%s' (length %d, from %d)"):format(
    name,
    last - first + 1,
    first
  )
  return has_key, c:check(has_key, format, { index }), reachable
end

---@return cs.Node? entry where they are many constants, which the device can keep in one array
local function constant_entry(c, node, keys, index, has_key)
  local parts = {}
  for i, key in ipairs(keys) do
    parts[i] = tables.peek(node, key)
    if
      parts[i].constant == nil
      or types.is_numeric(parts[i].type) ~= types.is_numeric(parts[1].type)
      or key ~= keys[1] + i - 1
    then
      return nil
    end
  end
  if #parts < LEAST_CONSTANT_ARRAY then
    return nil
  end
  local known = node.constants
  for i = 1, known and math.max(#parts, #known.from) or 0 do
    known = known and known.from[i] == parts[i] and known or nil
  end
  node.constants = known
    or { from = parts, resource = families.constant_array(c, node.name or "table", parts) }
  local offset = operators.arithmetic(c, "-", index, literal(keys[1]))
  return families.fetch(
    node.constants.resource,
    ir.select(has_key, ir.convert(offset, types.int), literal(0))
  )
end

---@param c cs.Context
---@param node cs.Node
---@param index cs.Node an int
---@return cs.Node entry
function tables.get_at(c, node, index)
  c:prefer_constant(index)
  index = c:pin(c:opaque_index(index), "index")
  local all = integer_keys(node)
  local has_key, check, keys = find(c, node, index, all)
  local low, high = ir.range(index)
  if not all[1] and high - low < MOST_NEW_KEYS then
    return tables.get(c, node, math.floor(low))
  elseif not keys[1] then
    -- A run-time test may keep the item from getting here, so this is no error yet.
    keys[1] = all[1]
      or c:fail(
        "'%s' has no entries to index; fill it first, in a loop of constant length, or keep the index to %d values",
        node.name or "the table",
        MOST_NEW_KEYS
      )
  end
  local numbers = {}
  for i, key in ipairs(keys) do
    numbers[i] = literal(key)
  end
  local entry = constant_entry(c, node, keys, index, has_key)
    or flow.cases(c, index, numbers, function(_, i)
      return { tables.get(c, node, keys[i]) }
    end, node.name)[1]
  return values.optional({ is_present = has_key, value = entry }, check)
end

---@param c cs.Context
---@param node cs.Node
---@param index cs.Node an int
---@param value cs.Node
---@param clone fun(c: cs.Context, node: cs.Node): cs.Node
function tables.set_at(c, node, index, value, clone)
  c:prefer_constant(index)
  local keys, is_unnamed = integer_keys(node), value.op == "table" and not value.name
  local low, high = ir.range(index)
  local last, loop = keys[#keys] or 0, c:loop_inside(node.born)
  -- Only an index that is at most one past the end can add an entry. In a loop it could do so in every turn.
  local appends = high == last + 1 and (not loop or tables.peek(node, last).optional)
  local may_fill = loop and high > last and high <= MAX_ENTRIES and low >= 0 and low <= last + 1
  local is_bounded = high - low < MOST_NEW_KEYS
  for _, key in ipairs(keys) do
    is_bounded = is_bounded and tables.peek(node, key).optional
  end
  if
    loop and (may_fill or not keys[1]) and c:prefer_unrolling(loop, true)
    or loop and appends
    or not (keys[1] or appends or is_bounded)
  then
    c:fail(NO_GROWTH)
  end
  keys[#keys + 1] = appends and last + 1 or nil
  if is_bounded then
    keys = {}
    for key = math.floor(low), high do
      keys[#keys + 1] = key
    end
  end
  index, value = c:pin(index, "index"), values.hold(c, value, "entry")
  local _, check, reachable = find(c, node, index, keys)
  if check then
    c:add({ op = "evaluate", check })
  end
  for _, key in ipairs(reachable) do
    -- Only one cell takes it, so a table that has no other name can be a new one for each.
    local new, old = is_unnamed and clone(c, value) or value, tables.peek(node, key)
    tables.set(
      c,
      node,
      key,
      flow.branch(c, is_key(index, key), function()
        return { new }
      end, function()
        return { old }
      end, values.cell_of(node, key).name)[1]
    )
  end
end

return tables
