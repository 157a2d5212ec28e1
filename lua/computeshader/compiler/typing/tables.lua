-- Captured tables under run-time indices. All the tables that an expression might be form a family;
-- the device knows one by its number there, and the leaves lie in one constant array.
local conversions = require "computeshader.compiler.typing.conversions"
local ir = require "computeshader.compiler.ir.build"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"
local operators = require "computeshader.compiler.typing.operators"
local data_types = require "computeshader.data.types"
local vectors = require "computeshader.lang.vectors"

local tables = {}

---@class cs.Family
---@field members any[] from 0 on the device; the last is BLANK, where an index out of range leads
---@field label string
---@field [string] any what has been worked out about it

---OpenCL promises 64 KiB of constant memory.
tables.MAX_WORDS = 16000

---Zero, or a table of zeros, as its family needs.
local BLANK, GAP = {}, {}
local arithmetic, literal = operators.arithmetic, ir.literal

local function is_table(value)
  return type(value) == "table" and not vectors.parts(value)
end

local function new_family(c, members, label)
  if #members > tables.MAX_WORDS then
    c:fail("'%s' has over %d entries, too many for a constant; pass it as a buffer", label, tables.MAX_WORDS)
  end
  c.program.steps = c.program.steps + #members
  return { members = members, label = label, fields = {}, lookups = {} }
end

local function constant_array(c, label, values)
  local data_type, parts, negative = nil, {}, false
  for i, value in ipairs(values) do
    local node = value ~= BLANK and value ~= GAP and conversions.captured(value)
    if node then
      data_type = not ir.is_static(node) and types.join(data_type or node.type, node.type)
        or c:fail(
          "a run-time index needs entries that are all numbers or all tables, but '%s' holds %s",
          label,
          node
        )
      parts[i], negative = node, negative or type(value) == "number" and value < 0
    end
  end
  data_type = negative and data_type == types.uint and types.float or data_type or types.int
  local low, high = math.huge, -math.huge
  for i = 1, #values do
    parts[i] = parts[i] and ir.convert(parts[i], data_type) or ir.zero(data_type)
    local least, most = ir.range(parts[i])
    low, high = math.min(low, least), math.max(high, most)
  end
  local name = label:match("[%w_]+$") or "table"
  return {
    kind = "table",
    name = name,
    type = types.array(data_type, #parts),
    parts = parts,
    least = low,
    most = high,
  }
end

local function fetch(resource, index)
  return ir.bounded(ir.element(ir.resource(resource), index), resource.least, resource.most)
end

---@return cs.Node value the member with the number `id`
local function member(c, family, id)
  if not family.type and not family.resource then
    local sample
    for _, value in ipairs(family.members) do
      sample = sample == nil and value ~= BLANK and value ~= GAP and { value } or sample
    end
    if sample and is_table(sample[1]) then
      family.sample, family.type =
        sample[1], data_types.new({ kind = "opaque", name = "int", family = family })
    else
      family.resource = constant_array(c, family.label, family.members)
    end
  end
  return family.type and { op = "convert", type = family.type, id } or fetch(family.resource, id)
end

local function table_of(c, family, value)
  if value == BLANK or value == GAP then
    return family.sample, true
  elseif not is_table(value) then
    c:fail("'%s' mixes tables with other values, so it takes no run-time index", family.label)
  end
  return value, false
end

---Lays the entries of all the members end to end, as the next family.
local function spread(c, family)
  if family.entries then
    return family
  end
  local entries, firsts, counts, starts, lengths = {}, {}, {}, {}, {}
  for i, value in ipairs(family.members) do
    local list, is_blank = table_of(c, family, value)
    local first, last = math.huge, -math.huge
    for key in next, list do
      if type(key) == "number" and scalars.type_of(key) == types.int then
        first, last = math.min(first, key), math.max(last, key)
      end
    end
    if first > last then
      first, last = 1, 0
    end
    firsts[i], counts[i], starts[i], lengths[i] = first, last - first + 1, #entries, #list
    for key = first, math.min(last, first + tables.MAX_WORDS - #entries) do
      local entry = rawget(list, key)
      family.has_gaps = family.has_gaps or entry == nil
      entries[#entries + 1] = entry == nil and GAP or is_blank and BLANK or entry
    end
  end
  entries[#entries + 1] = BLANK
  family.entries = new_family(c, entries, family.label)
  family.first, family.count, family.start, family.length = firsts, counts, starts, lengths
  return family
end

---One of a member's facts, by arithmetic where the members' facts are evenly spaced.
local function lookup(c, family, fact, id)
  local values = family[fact]
  local step = (values[2] or values[1]) - values[1]
  for i, value in ipairs(values) do
    if value ~= values[1] + step * (i - 1) then
      family.lookups[fact] = family.lookups[fact] or constant_array(c, family.label .. "_" .. fact, values)
      return fetch(family.lookups[fact], id)
    end
  end
  return step == 0 and literal(values[1])
    or arithmetic(c, "+", arithmetic(c, "*", id, literal(step)), literal(values[1]))
end

---@return cs.Family, cs.Node id
local function locate(c, node)
  if node.op ~= "static" then
    local family = node.type.family
    return family,
      ir.bounded({ op = "convert", type = types.int, c:simple(node, "row") }, 0, #family.members - 1)
  end
  local families = c.program.families
  families[node.host] = families[node.host] or new_family(c, { node.host }, node.label or "table")
  return families[node.host], literal(0)
end

---@param c cs.Context
---@param node cs.Node
---@param index cs.Node
---@return cs.Node entry whose field `optional` serves a test for nil, which is no fault
function tables.index(c, node, index)
  local family, id = locate(c, node)
  local entries = spread(c, family).entries
  index = c:simple(c:opaque_index(index), "index")
  local first, count = lookup(c, family, "first", id), lookup(c, family, "count", id)
  local offset = arithmetic(c, "-", ir.convert(index, types.int), first)
  local position = arithmetic(c, "+", offset, lookup(c, family, "start", id))
  local is_safe = count.constant and ir.within(offset, 0, count.constant - 1)
  local present = is_safe and literal(true) or ir.binary("<", types.bool, ir.bits(offset), ir.bits(count))
  if position.constant and not ir.within(position, 0, #entries.members - 1) then
    present, position = literal(false), literal(0) -- drivers refuse such an index, even where it is never reached
  elseif family.has_gaps then
    local flags = {}
    for i = 1, family.flags and 0 or #entries.members do
      flags[i] = entries.members[i] ~= GAP
    end
    family.flags = family.flags or constant_array(c, family.label .. "_has", flags)
    present = ir.both(present, fetch(family.flags, position)) --[[@as cs.Node]]
  end
  local format = "index %s is not in the table '"
    .. family.label:gsub("%%", "%%%%")
    .. "', whose keys run from %s to %s"
  local last = arithmetic(c, "+", first, arithmetic(c, "-", count, literal(1)))
  local guard = c:check(present, format, { index, first, last })
  local blank = literal(#entries.members - 1)
  local safe = ir.select(present, position, blank)
  local entry =
    member(c, entries, guard and ir.select(guard, position, blank) or position.constant and safe or position)
  entry.optional = { is_present = present, value = member(c, entries, safe) }
  return entry
end

---@param c cs.Context
---@param node cs.Node a member of a family
---@param name string
---@return cs.Node
function tables.field(c, node, name)
  local family, id = locate(c, node)
  if not family.fields[name] then
    local values = {}
    for i, value in ipairs(family.members) do
      local record, is_blank = table_of(c, family, value)
      values[i] = is_blank and BLANK or rawget(record, name)
      if values[i] == nil then
        c:fail("not every table in '%s' has a field '%s'", family.label, name)
      end
    end
    family.fields[name] = new_family(c, values, family.label .. "." .. name)
  end
  return member(c, family.fields[name], id)
end

---@param c cs.Context
---@param node cs.Node a member of a family
---@return cs.Node
function tables.length(c, node)
  local family, id = locate(c, node)
  return lookup(c, spread(c, family), "length", id)
end

return tables
