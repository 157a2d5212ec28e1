-- Captured tables under run-time indices. All the tables that an expression might be form a family;
-- the device knows one by its number there, and the leaves lie in one constant array.
local captures = require "computeshader.compiler.typing.captures"
local ir = require "computeshader.compiler.ir.build"
local operators = require "computeshader.compiler.typing.operators"
local data_types = require "computeshader.data.types"
local scalars = require "computeshader.compiler.typing.scalars"
local snapshots = require "computeshader.compiler.typing.snapshots"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"
local vectors = require "computeshader.lang.vectors"

local families = {}

---@class cs.Family
---@field members any[] from 0 on the device
---@field label string
---@field snapshot cs.Snapshot of the captured table that the members lie in
---@field [string] any what has been worked out about it

---OpenCL promises 64 KiB of constant memory.
families.MAX_WORDS = 16000
---How many tables, functions or strings a value may be one of, where each needs code of its own.
local MAX_OPTIONS = 256

---Stands for nil among the members.
local GAP = {}
local arithmetic, literal, int = operators.arithmetic, ir.literal, types.int

local function is_table(value)
  return type(value) == "table" and value ~= GAP and not vectors.parts(value)
end

local function new_family(c, members, label, snapshot)
  if #members > families.MAX_WORDS then
    c:fail(
      "'%s' has over %d entries, too many for a constant; pass it as a buffer",
      label,
      families.MAX_WORDS
    )
  end
  return { members = members, label = label, snapshot = snapshot, fields = {}, lookups = {} }
end

---@param c cs.Context
---@param label string
---@param parts (cs.Node|false)[] constants; false where there is none
---@return cs.Resource
function families.constant_array(c, label, parts)
  local data_type, low, high, is_float = nil, math.huge, -math.huge, nil
  for _, node in ipairs(parts) do
    if node then
      data_type = not ir.is_static(node) and types.join(data_type or node.type, node.type)
        or c:fail(
          "a run-time index needs entries that are all numbers or all tables, but '%s' holds %s",
          label,
          node
        )
      local least, most = ir.range(node)
      low, high, is_float = math.min(low, least), math.max(high, most), is_float or node.is_float
    end
  end
  if types.is_integer(data_type) then
    data_type = low >= -2 ^ 31 and high < 2 ^ 31 and data_type
      or low >= 0 and high < 2 ^ 32 and types.uint
      or types.float
  end
  data_type = data_type or int
  local converted = {}
  for i, node in ipairs(parts) do
    converted[i] = node and ir.convert(node, data_type) or ir.zero(data_type)
    low, high = math.min(low, node and low or 0), math.max(high, node and high or 0)
  end
  local name = label:match("[%w_]+$") or "table"
  return {
    kind = "table",
    name = name,
    type = types.array(data_type, #parts),
    parts = converted,
    least = low,
    most = high,
    is_float = data_type == int and is_float or nil,
  }
end

---@param resource cs.Resource
---@param index cs.Node
---@return cs.Node
function families.fetch(resource, index)
  local node = index.constant and resource.parts[index.constant + 1]
    or ir.element(ir.resource(resource), index)
  node.is_float = node.is_float or node.op == "index" and resource.is_float or nil
  return node.op == "index"
      and types.is_integer(node.type)
      and ir.bounded(node, resource.least, resource.most)
    or node
end

---One fact about the member with the number `id`, by arithmetic where the members' facts are evenly spaced.
---@param facts (integer|boolean)[]
local function lookup(c, family, facts, name, id)
  local first = facts[1]
  local step = type(first) == "number" and (facts[2] or first) - first or 0
  local known = family.lookups[facts]
  for i = 1, known == nil and #facts or 0 do
    if facts[i] ~= (step == 0 and first or step ~= 0 and first + step * (i - 1)) then
      local parts = {}
      for j, fact in ipairs(facts) do
        parts[j] = literal(fact)
      end
      known = families.constant_array(c, family.label .. "_" .. name, parts)
      break
    end
  end
  family.lookups[facts] = known or false
  return known and families.fetch(known, id)
    or step == 0 and literal(first)
    or arithmetic(c, "+", arithmetic(c, "*", id, literal(step)), literal(first))
end

local function choice_of(c, family, id)
  if not family.options then
    local options, numbers, seen = {}, {}, {}
    for i, value in ipairs(family.members) do
      local option = value ~= GAP and value and ir.static(value, family.label)
      if option and (type(value) == "number" or value == true or vectors.parts(value)) then
        c:fail("'%s' mixes numbers with other values, so it takes no run-time index", family.label)
      elseif option and not seen[value] then
        seen[value], options[#options + 1] = true, option
      end
      numbers[i] = option and values.number_of(c, option).constant or 0
    end
    if #options > MAX_OPTIONS then
      c:fail("this may be any of over %d entries of '%s'; keep its index instead", MAX_OPTIONS, family.label)
    end
    family.options, family.numbers = options, numbers
  end
  return values.choice(family.options, lookup(c, family, family.numbers, "number", id))
end

---Integers beyond an int's 32 bits lie in two arrays of words, or in one if they fit a uint.
---@param parts (cs.Node|false)[]
---@return table? words nil if the parts are anything else
local function as_words(c, label, parts)
  local lows, highs, words = {}, {}, { least = 0, most = 0 }
  for i, node in ipairs(parts) do
    node = node or literal(0)
    if node.type ~= int then
      return nil
    end
    local low, high = ir.range(node)
    words.least, words.most = math.min(words.least, low), math.max(words.most, high)
    words.is_float = words.is_float or node.is_float
    lows[i] = node.constant and ir.bits(node) or node[1]
    highs[i] = node.constant and ir.bits(literal(node.constant < 0 and -1 or 0)) or node[2]
  end
  local fits_int = words.least >= -2 ^ 31 and words.most < 2 ^ 31
  local fits_uint = words.least >= 0 and words.most < 2 ^ 32
  if fits_int then
    return nil
  end
  words.lows = families.constant_array(c, label, lows)
  words.highs = not fits_uint and families.constant_array(c, label .. "_high", highs) or nil
  return words
end

local function from_words(words, id)
  local low, high = families.fetch(words.lows, id), words.highs and families.fetch(words.highs, id)
  return {
    op = "long",
    type = int,
    low = words.least,
    high = words.most,
    is_float = words.is_float,
    low,
    high,
  }
end

---Works out how the device holds the members.
local function classify(c, family)
  local parts, has = {}, {}
  for _, value in ipairs(family.members) do
    local class = value == GAP and "gap"
      or value == false and "false"
      or is_table(value) and "table"
      or type(value)
    has[class], family.sample = true, family.sample or is_table(value) and value or nil
  end
  local is_boolean = not (
    has.number
    or has.string
    or has["function"]
    or family.sample
    or has.table
    or has.userdata
  )
  local is_reference = has.string or has["function"] or has.userdata
  family.is_present = {}
  for i, value in ipairs(family.members) do
    family.is_present[i] = value ~= GAP and (is_boolean or value ~= false)
    parts[i] = family.is_present[i] and not is_reference and not is_table(value) and captures.constant(value)
    if family.sample and parts[i] then
      c:fail("'%s' mixes tables with other values, so it takes no run-time index", family.label)
    end
  end
  if has["false"] and not is_boolean then
    family.absent = has.gap and "either" or false
  end
  if family.sample and not is_reference then
    family.type = data_types.new({ kind = "opaque", name = "int", family = family })
  elseif not is_reference then
    family.words = c.program.checked and as_words(c, family.label, parts)
    family.resource = not family.words and families.constant_array(c, family.label, parts) or nil
  end
end

---@return cs.Node value the member with the number `id`
---@return cs.Node is_present
local function member(c, family, id)
  if not family.is_present then
    classify(c, family)
  end
  local value = family.type and { op = "convert", type = family.type, id }
    or family.words and from_words(family.words, id)
    or family.resource and families.fetch(family.resource, id)
    or choice_of(c, family, id)
  return value, lookup(c, family, family.is_present, "has", id)
end

---@param c cs.Context
---@param list table
---@param label string
---@param snapshot? cs.Snapshot that is to note the entries
---@return number first, number last of the integer keys, those that it inherits included
function families.key_range(c, list, label, snapshot)
  local first, last = math.huge, -math.huge
  for _ = 1, 100 do
    if snapshot then
      snapshots.add_list(snapshot, list)
    end
    for key in next, list do
      if type(key) == "number" and key % 1 == 0 and math.abs(key) < 2 ^ 31 then
        first, last = math.min(first, key), math.max(last, key)
      end
    end
    list = rawget(debug.getmetatable(list) or GAP, "__index")
    if type(list) == "function" then
      c:fail("'%s' has a function for __index, so it takes no run-time index; call the function", label)
    elseif type(list) ~= "table" then
      break
    end
  end
  return first <= last and first or 1, first <= last and last or 0
end

---Lays the entries of all the members end to end, as the next family.
local function lay_out(c, family)
  if family.entries then
    return family.entries
  end
  local entries, firsts, counts, starts, lengths, previous = {}, {}, {}, {}, {}, nil
  for i, list in ipairs(family.members) do
    local first, last = 1, 0
    if is_table(list) then
      first, last = families.key_range(c, list, family.label, family.snapshot)
    end
    previous = is_table(list) and #list or previous
    firsts[i], counts[i], starts[i], lengths[i] = first, last - first + 1, #entries, previous or 0
    for key = first, math.min(last, first + families.MAX_WORDS - #entries) do
      local entry = snapshots.host_entry(list, key)
      entries[#entries + 1] = entry == nil and GAP or entry
    end
  end
  entries[1] = entries[1] == nil and GAP or entries[1]
  family.first, family.count, family.start, family.length = firsts, counts, starts, lengths
  family.entries = new_family(c, entries, family.label, family.snapshot)
  return family.entries
end

---@return cs.Family, cs.Node id
local function locate(c, node)
  if node.op ~= "static" then
    local family = node.type.family
    return family, ir.bounded({ op = "convert", type = int, c:simple(node, "row") }, 0, #family.members - 1)
  end
  local known, identity = c.program.families, values.identity(node)
  known[identity] = known[identity]
    or new_family(c, { identity }, node.label or "table", snapshots.new(c, identity))
  return known[identity], literal(0)
end

---@param c cs.Context
---@param node cs.Node a captured table, or a member of a family
---@param index cs.Node
---@return cs.Node entry
function families.index(c, node, index)
  local family, id = locate(c, node)
  local entries = lay_out(c, family)
  index = c:simple(c:opaque_index(scalars.index(c, index)), "index")
  local first, count =
    lookup(c, family, family.first, "first", id), lookup(c, family, family.count, "count", id)
  local offset = arithmetic(c, "-", ir.convert(index, int), first)
  local position = arithmetic(c, "+", offset, lookup(c, family, family.start, "start", id))
  local inside = count.constant and ir.within(offset, 0, count.constant - 1) and literal(true)
    or ir.binary("<", types.bool, ir.bits(offset), ir.bits(count))
  if position.constant and not ir.within(position, 0, #entries.members - 1) then
    inside = literal(false) -- drivers refuse such an index, even where it is never reached
  elseif position.constant and count.constant and offset.constant then
    inside = literal(ir.within(offset, 0, count.constant - 1))
  end
  inside = c:pin(inside, "is_inside")
  position = c:pin(ir.select(inside, ir.convert(position, int), literal(0)), "entry")
  local value, is_present = member(c, entries, position)
  is_present = ir.both(inside, is_present) --[[@as cs.Node]]
  local format = "index %s is not in the table '"
    .. family.label:gsub("%%", "%%%%")
    .. "', whose keys run from %s to %s"
  local last = arithmetic(c, "+", first, arithmetic(c, "-", count, literal(1)))
  local optional = { is_present = is_present, value = value, absent = entries.absent }
  return values.optional(optional, c:check(is_present, format, { index, first, last }))
end

---@param node cs.Node
---@return boolean has_tuples whether it is one of some lists like `{ "gold", 50 }`, whose positions serve as fields
function families.has_tuples(node)
  local sample = node.type.family and node.type.family.sample or {}
  for _, entry in ipairs(sample) do
    if entry and sample[1] and (type(entry) ~= type(sample[1]) or is_table(entry) ~= is_table(sample[1])) then
      return true
    end
  end
  return false
end

---@param c cs.Context
---@param node cs.Node a member of a family
---@param key any a string, a boolean or a captured object
---@return cs.Node
function families.field(c, node, key)
  local family, id = locate(c, node)
  local label = family.label .. "." .. tostring(key)
  if family.fields[key] == nil then
    local entries, records, is_anywhere = {}, {}, false
    for i, record in ipairs(family.members) do
      entries[i], records[#records + 1] = GAP, is_table(record) and record or nil
      if is_table(record) and snapshots.host_entry(record, key) ~= nil then
        entries[i], is_anywhere = snapshots.host_entry(record, key), true
      end
    end
    snapshots.add_field(family.snapshot, records, key)
    family.fields[key] = is_anywhere and new_family(c, entries, label, family.snapshot)
  end
  if not family.fields[key] then
    return ir.static(nil, label)
  end
  local value, is_present = member(c, family.fields[key], id)
  local format = "this entry of '"
    .. family.label:gsub("%%", "%%%%")
    .. "' has no field '"
    .. tostring(key):gsub("%%", "%%%%")
    .. "'"
  local optional = { is_present = is_present, value = value, absent = family.fields[key].absent }
  return values.optional(optional, c:check(is_present, format, {}))
end

---@param c cs.Context
---@param node cs.Node a member of a family
---@return cs.Node
function families.length(c, node)
  local family, id = locate(c, node)
  lay_out(c, family)
  return lookup(c, family, family.length, "length", id)
end

---@param c cs.Context
---@param node cs.Node a member of a family
---@return cs.Node choice among the family's tables
function families.as_choice(c, node)
  return choice_of(c, locate(c, node))
end

---@param family cs.Family
---@param value any
---@return integer? number of the first member that is that value
function families.number_in(family, value)
  if not family.places then
    family.places = {}
    for i = #family.members, 1, -1 do
      family.places[family.members[i]] = i - 1
    end
  end
  return value and family.places[value]
end

---@param c cs.Context
---@param family cs.Family
---@param node cs.Node a captured table, or a choice of them, that the family has
---@return cs.Node member
function families.row_of(c, family, node)
  local id
  for _, option in ipairs(node.options or { node }) do
    local number = literal(families.number_in(family, values.identity(option)) --[[@as integer]])
    id = id and ir.select(ir.binary("==", types.bool, node.selector, values.number_of(c, option)), number, id)
      or number
  end
  return { op = "convert", type = family.type, id }
end

return families
