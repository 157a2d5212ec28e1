-- The memory layout of types: sizes, alignments and offsets.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local types = require "computeshader.data.types"

local layouts = {}

---"tight" has no padding at all: it is how plain GLSL uniforms and pixels are passed.
---@alias cs.Rules "cl"|"std430"|"tight"

---@class cs.Layout
---@field type cs.Type
---@field size integer for an open array, 0
---@field alignment integer
---@field stride integer from one to the next in a buffer
---@field codec userdata
---@field element? cs.Layout
---@field step? integer from one element to the next
---@field fields? { offset: integer, layout: cs.Layout }[]

local LARGEST_SIZE = 2 ^ 31 - 1

---@param size integer
---@param alignment integer
---@return integer
local function round_up(size, alignment)
  return size + -size % alignment
end

---@param size number
---@param data_type cs.Type
---@return integer
local function checked(size, data_type)
  if size > LARGEST_SIZE then
    errors.raise("argument", "the type %s is over the limit of 2 GiB", data_type.name)
  end
  return math.floor(size)
end

---@param data_type cs.Type
---@param rules cs.Rules
---@return table
local function lay_out_list(data_type, rules)
  local element, count = layouts.of(data_type.element, rules), data_type.count or 0
  local step, alignment = data_type.stride or element.stride, element.alignment
  local size = checked(data_type.size or count * 1.0 * step, data_type)
  if data_type.kind == "vector" and rules ~= "tight" and not data_type.stride then
    alignment = step * (count == 3 and 4 or count)
    size = rules == "cl" and alignment or size -- std430 lets a scalar follow a vec3 in its padding
  end
  local codec = core.list_codec(size, element.codec, count, step)
  return { size = size, alignment = alignment, element = element, step = step, codec = codec }
end

---@param data_type cs.Type
---@param rules cs.Rules
---@return table
local function lay_out_struct(data_type, rules)
  local fields, parts, size, alignment = {}, {}, 0, data_type.alignment or 1
  for i, field in ipairs(data_type.fields) do
    local layout = layouts.of(field.type, rules)
    local field_alignment = math.max(field.alignment or 1, data_type.packed and 1 or layout.alignment)
    local offset = field.offset or round_up(size, field_alignment)
    fields[i] = { offset = offset, layout = layout }
    size = checked(math.max(size, offset + layout.size), data_type)
    alignment = math.max(alignment, field_alignment)
    parts[3 * i - 2], parts[3 * i - 1], parts[3 * i] = field.name, offset, layout.codec
  end
  if data_type.size then -- a size that the driver reported overrides our rules
    size, alignment = math.max(size, data_type.size), 1
  end
  size = round_up(size, alignment)
  return { size = size, alignment = alignment, fields = fields, codec = core.struct_codec(size, parts) }
end

---@param data_type cs.Type
---@param rules cs.Rules
---@return cs.Layout
function layouts.of(data_type, rules)
  data_type.layouts = data_type.layouts or {}
  local layout = data_type.layouts[rules]
  if layout then
    return layout
  elseif data_type.element then
    layout = lay_out_list(data_type, rules)
  elseif data_type.fields then
    layout = lay_out_struct(data_type, rules)
  else
    local size = data_type.size --[[@as integer]]
    local codec = data_type.kind == "scalar" and core.scalar_codec(data_type.name) or core.bytes_codec(size)
    layout =
      { type = data_type, size = size, stride = size, alignment = data_type.alignment or size, codec = codec }
  end
  layout.type, layout.stride = data_type, round_up(layout.size, layout.alignment)
  data_type.layouts[rules] = layout
  return layout
end

---@param layout cs.Layout
---@param value any
---@param what string
---@param is_argument? boolean
---@return string bytes `layout.size` of them
function layouts.pack(layout, value, what, is_argument)
  local bytes, kind, message = core.pack(layout.codec, value, is_argument)
  return bytes or errors.raise(kind, "%s%s", what, message) --[[@as string]]
end

---@param layout cs.Layout
---@param bytes string
---@param what string
---@return any value
function layouts.unpack(layout, bytes, what)
  if #bytes ~= layout.stride then
    errors.raise(
      "argument",
      "%s, a %s, takes %d bytes, not %d",
      what,
      layout.type.name,
      layout.stride,
      #bytes
    )
  end
  return core.unpack_elements(layout.codec, layout.stride, bytes)[1]
end

-- Comparison stops after this many runs of scalars, since longer layouts only repeat.
local RUNS_COMPARED = 2048

---@alias cs.Run { offset: number, count: number, scalar: cs.Type }

local add_runs

---@param runs cs.Run[]
---@param element cs.Layout
---@param offset number
---@param count number
---@param step integer
local function add_elements(runs, element, offset, count, step)
  local own = {}
  add_runs(own, element, 0)
  if #own == 1 and own[1].count * own[1].scalar.size == step then
    runs[#runs + 1] = { offset = offset, count = own[1].count * count, scalar = own[1].scalar }
    return
  end
  for i = 0, math.min(count, RUNS_COMPARED) - 1 do
    for _, run in ipairs(own) do
      if #runs >= RUNS_COMPARED then
        return
      end
      runs[#runs + 1] = { offset = offset + i * step + run.offset, count = run.count, scalar = run.scalar }
    end
  end
end

---Lists a layout's scalars in the order that Lua gives them, as runs with no gap inside.
---@param runs cs.Run[]
---@param layout cs.Layout
---@param offset number
function add_runs(runs, layout, offset)
  if #runs >= RUNS_COMPARED then
    return
  elseif layout.element then
    add_elements(runs, layout.element, offset, layout.type.count or math.huge, layout.step)
  elseif layout.fields then
    for _, field in ipairs(layout.fields) do
      add_runs(runs, field.layout, offset + field.offset)
    end
  else
    runs[#runs + 1] = { offset = offset, count = 1, scalar = layout.type }
  end
end

local WORDS = { [types.find("int")] = true, [types.find("uint")] = true }

---@param given cs.Type
---@param needed cs.Type
---@param signless? boolean
---@return boolean
local function scalar_fits(given, needed, signless)
  return given == needed
    or needed.name == "bool" and WORDS[given]
    or signless and given.name == "u" .. needed.name
    or false
end

---@param a cs.Layout
---@param b cs.Layout
---@return string? name of a field that two structs, or arrays of them, both have, but in different places
function layouts.misplaced_field(a, b)
  while a.element or b.element do
    a, b = a.element or a, b.element or b
  end
  local theirs = {}
  for i, field in ipairs(b.fields or {}) do
    theirs[b.type.fields[i].name] = field
  end
  for i, field in ipairs(a.fields or {}) do
    local own_name = a.type.fields[i].name
    local other = theirs[own_name]
    local name = other
      and (other.offset ~= field.offset and own_name or layouts.misplaced_field(field.layout, other.layout))
    if name then
      return name
    end
  end
end

---Whether a buffer of `element`s has the same scalars, at the same offsets, as the kernel's `wanted` layout.
---@param element cs.Layout
---@param stride integer
---@param length integer
---@param wanted cs.Layout
---@param signless? boolean `wanted` is SPIR-V's: its integers have no sign, and its padding is arrays of int8
---@return boolean
function layouts.fits(element, stride, length, wanted, signless)
  local given, needed = {}, {}
  if wanted.step == stride and not wanted.type.count then
    -- Both repeat at one distance, so two elements show any difference.
    add_elements(given, element, 0, 2, stride)
    add_elements(needed, wanted.element, 0, 2, stride)
  else
    -- An array must fit at any length. A struct may end in one that takes the rest of the buffer.
    add_elements(given, element, 0, wanted.fields and length or math.huge, stride)
    add_runs(needed, wanted, 0)
  end
  local i, j = 1, 1
  while given[i] and needed[j] do
    local a, b = given[i], needed[j]
    if a.scalar.kind == "opaque" or b.scalar.kind == "opaque" then
      return true -- a union may hold anything, so the rest cannot be compared
    elseif signless and b.scalar.name == "int8" and a.offset >= b.offset + b.count then
      b.count = 0 -- padding, which the buffer has there too
    elseif a.offset ~= b.offset or not scalar_fits(a.scalar, b.scalar, signless) then
      return false
    end
    local count = math.min(a.count, b.count)
    if count == math.huge then
      return true
    end
    a.offset, b.offset = a.offset + count * a.scalar.size, b.offset + count * b.scalar.size
    a.count, b.count = a.count - count, b.count - count
    i, j = a.count == 0 and i + 1 or i, b.count == 0 and j + 1 or j
  end
  return true
end

return layouts
