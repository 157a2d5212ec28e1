-- Where paths through the code meet, a cell has a different value on each. Its shape is what they have in
-- common, and its holder is the variables that carry the value across: each path stores into them.
--
-- A table made before the paths parted is the same table on all of them, and is carried as its number.
-- One made on the way ends with its block, so its entries are copied into a new table that stands for it.
local families = require "computeshader.compiler.typing.families"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"

local merge = {}

---One path into a join.
---@class cs.Edge
---@field block cs.Node|any where its stores go
---@field values table<cs.Cell, cs.Node> of the cells that changed on the way
---@field results? cs.Node[]
---@field seen table<any, cs.MergeShape> which shape each new table or array went to

---@class cs.MergeShape
---@field name string
---@field join cs.Join
---@field depth integer
---@field may_be_nil? boolean
---@field may_be_false? boolean
---@field sample? cs.Node of the type and range that hold every number, vector or boolean so far
---@field varies? boolean they are not all the same
---@field options cs.Node[] references from before the paths parted
---@field has_option table<any, true> by identity
---@field expands? boolean rows of captured tables are among the options
---@field fields? table<any, cs.MergeShape> of the new tables
---@field keys any[]
---@field metatable? cs.Node
---@field array? cs.KernelType of the new arrays
---@field copies table[] that the new tables and arrays are
---@field is_shared? boolean one of them also went to another shape
---@field conflict? string why nothing can hold all the values

local MAX_DEPTH = 12
local literal, bool, int = ir.literal, types.bool, types.int

---@param name string
---@param join cs.Join
---@param depth? integer
---@return cs.MergeShape
function merge.shape(name, join, depth)
  return {
    name = name,
    join = join,
    depth = depth or 0,
    options = {},
    has_option = {},
    keys = {},
    copies = {},
  }
end

local function grow(shape, field, value)
  if value and shape[field] ~= value then
    shape[field], shape.join.has_grown = value, true
  end
end

local function clash(c, shape, known, node)
  local advice = types.advice_to_join(known.type, node.type)
  local text = ("is %s elsewhere, and cannot also be %s%s"):format(
    c.describe(known),
    c.describe(node),
    advice
  )
  grow(shape, "conflict", shape.conflict or text)
end

local function is_new(node, join)
  local born = (node.variable or node).born
  return born ~= nil and born > join.clock
end

---@param node cs.Node
---@param join cs.Join
---@return boolean is_visible whether code after the join can name all its variables
local function is_visible(node, join)
  local visible = true
  nodes.each(node, function(part)
    visible = visible and not is_new(part, join)
  end)
  return visible
end

local function entry_on(edge, node, key)
  local cell = node.cells[key]
  return cell and (edge.values[cell] or cell.value) or values.NIL
end

local function absorb_value(c, shape, node)
  local known = shape.sample
  if not known then
    shape.varies = shape.join.is_loop or not is_visible(node, shape.join)
    return grow(shape, "sample", node)
  elseif
    known == node or known.constant ~= nil and known.constant == node.constant and known.type == node.type
  then
    return
  end
  local joined = known.type == node.type and node.type
    or scalars.join(c, known, node, "'" .. shape.name .. "'")
  if not joined then
    return clash(c, shape, known, node)
  end
  local low, high = ir.range(known)
  local least, most = ir.range(node)
  local sample = { op = "range", type = joined, low = math.min(low, least), high = math.max(high, most) }
  shape.sample, shape.varies = sample, true
  shape.join.has_grown = shape.join.has_grown or joined ~= known.type
end

local function absorb_new(c, shape, node, edge)
  local owner = node.variable or node
  local other = edge.seen[owner]
  edge.seen[owner] = shape
  if owner.is_shared or other and other ~= shape then
    grow(shape, "is_shared", true)
    grow(other or shape, "is_shared", true)
  end
  for _, link in ipairs(owner.copies or {}) do
    shape.copies[#shape.copies + 1], shape.copies[link] = not shape.copies[link] and link or nil, true
  end
  if node.op == "static" then
    grow(shape, "conflict", "is a function made inside a branch or a loop, and cannot be kept beyond it")
  elseif node.variable then
    return shape.array and shape.array ~= node.type and clash(c, shape, ir.zero(shape.array), node)
      or grow(shape, "array", shape.array or node.type)
  elseif shape.depth > MAX_DEPTH then
    grow(
      shape,
      "conflict",
      "holds tables that nest without end; keep them in an array(), and link them by index"
    )
  elseif shape.fields and (shape.metatable or values.NIL).host ~= (node.metatable or values.NIL).host then
    grow(shape, "conflict", "is a new table with one metatable elsewhere, and with another here")
  else
    local is_first = not shape.fields
    grow(shape, "fields", shape.fields or {})
    shape.metatable = node.metatable
    for _, key in ipairs(node.keys) do
      if not shape.fields[key] and not ir.is_nil(entry_on(edge, node, key)) then
        local field = merge.shape(shape.name .. "_" .. tostring(key), shape.join, shape.depth + 1)
        shape.fields[key], shape.keys[#shape.keys + 1] = field, key
        grow(field, "may_be_nil", not is_first)
      end
    end
    for _, key in ipairs(shape.keys) do
      if shape.is_shared then
        grow(shape.fields[key], "is_shared", true)
      end
      merge.absorb(c, shape.fields[key], entry_on(edge, node, key), edge)
    end
  end
end

local function add_option(shape, node)
  local identity = values.identity(node)
  if not shape.has_option[identity] then
    shape.has_option[identity], shape.options[#shape.options + 1], shape.join.has_grown = true, node, true
  end
end

---Widens a shape so that it holds one more value.
---@param c cs.Context
---@param shape cs.MergeShape
---@param node cs.Node
---@param edge cs.Edge
function merge.absorb(c, shape, node, edge)
  local optional = node.optional
  if node.conflict then
    grow(shape, "conflict", shape.conflict or node.conflict)
  elseif optional then
    grow(shape, "may_be_nil", shape.may_be_nil or optional.absent ~= false)
    grow(shape, "may_be_false", shape.may_be_false or optional.absent ~= nil)
    merge.absorb(c, shape, optional.value, edge)
  elseif ir.is_nil(node) or node.constant == false then
    grow(shape, node.constant == false and "may_be_false" or "may_be_nil", true)
  elseif node.op == "choice" then
    for _, option in ipairs(node.options) do
      merge.absorb(c, shape, option, edge)
    end
  elseif
    node.type.family and shape.sample and shape.sample.type ~= node.type
    or node.type.family and shape.expands
  then
    grow(shape, "expands", true)
    merge.absorb(c, shape, families.as_choice(c, node), edge)
  elseif not values.is_reference(node) then
    absorb_value(c, shape, node)
  elseif is_new(node, shape.join) then
    absorb_new(c, shape, node, edge)
  else
    add_option(shape, node)
  end
end

---Rows of one captured table are carried as their number in it. With anything else they become options.
local function settle_family(c, shape)
  local sample = shape.sample
  local family = sample and sample.type.family
  local stays = family and not (shape.expands or shape.fields or shape.array)
  for _, option in ipairs(stays and shape.options or {}) do
    stays = stays and families.number_in(family, option.host)
  end
  if family and not stays then
    shape.sample, shape.expands = nil, true
    merge.absorb(c, shape, families.as_choice(c, sample), { values = {}, seen = {} })
  end
  return stays
end

local function variable(c, name, data_type, sample)
  local node = c:declare({ name = name, type = data_type, is_settled = true })
  return sample and sample.low and ir.bounded(node, ir.range(sample)) or node
end

local function new_references(c, shape, holder)
  local options = nodes.append({}, shape.options) --[[@as cs.Node[] ]]
  if shape.fields then
    local made = values.new_table(c, shape.name)
    made.metatable, made.is_shared, made.copies = shape.metatable, shape.is_shared, shape.copies
    holder.table, holder.fields, options[#options + 1] = made, {}, made
    for _, key in ipairs(shape.keys) do
      holder.fields[key] = merge.holder(c, shape.fields[key])
      values.cell_of(made, key).value = holder.fields[key].value
    end
  end
  if shape.array then
    holder.array =
      c:declare({ name = shape.name, type = shape.array, is_shared = shape.is_shared, copies = shape.copies })
    options[#options + 1] = holder.array
  end
  holder.selector = options[2] and variable(c, "which_" .. shape.name, int)
  return values.choice(options, holder.selector)
end

---@class cs.Holder
---@field value cs.Node what the cell holds after the join
---@field [string] any the variables that make it up

---Declares the variables for a shape.
---@param c cs.Context
---@param shape cs.MergeShape
---@return cs.Holder
function merge.holder(c, shape)
  local holder, is_row = { shape = shape }, settle_family(c, shape)
  local sample, may_be_false = shape.sample, shape.may_be_false
  local reference = not is_row
    and (shape.options[1] or shape.fields and values.new_table(c) or shape.array and ir.zero(shape.array))
  if sample and reference then
    clash(c, shape, sample, reference)
  elseif may_be_false and not reference and (not sample or sample.type == bool) then
    holder.is_boolean, may_be_false = true, false
    sample = sample and ir.zero(bool) or literal(false)
  end
  local value
  if shape.conflict then
    holder.value = { op = "static", type = types.static, host = shape, conflict = shape.conflict }
    return holder
  elseif reference then
    value = new_references(c, shape, holder)
  elseif not sample then
    value = values.NIL
  elseif shape.varies or shape.options[1] or holder.is_boolean and shape.sample then
    value = variable(c, shape.name, sample.type, not shape.join.is_loop and sample or nil)
    holder.variable = value
  else
    value = sample
  end
  if (shape.may_be_nil or may_be_false) and value ~= values.NIL then
    holder.is_present = variable(c, "has_" .. shape.name, bool)
    local absent = may_be_false and (shape.may_be_nil and "either" or false)
    if not may_be_false then
      absent = nil
    end
    value = values.optional({ is_present = holder.is_present, value = value, absent = absent })
  end
  holder.value = value
  return holder
end

local function add_store(stores, target, value, condition)
  if target and not (value.variable and value.variable == target.variable) then
    stores[#stores + 1] = { target = target, value = value, condition = condition }
  end
end

local function store_references(c, holder, node, edge, stores, condition)
  node = node.type.family and families.as_choice(c, node) or node
  local selector = node.selector
  for _, option in ipairs(node.options or { node }) do
    local home = is_new(option, holder.shape.join) and (option.variable and holder.array or holder.table)
    local is_it = node.selector and ir.binary("==", bool, node.selector, values.number_of(c, option))
      or literal(true)
    if home and values.identity(home) ~= values.identity(option) or not node.selector then
      selector = ir.select(is_it, values.number_of(c, home or option), selector)
    end
    local when = node.selector and ir.both(condition, is_it) or condition
    if home and option.variable then
      add_store(stores, home, option, when)
    end
    for _, key in ipairs(home and option.cells and holder.shape.keys or {}) do
      merge.store(c, holder.fields[key], entry_on(edge, option, key), edge, stores, when)
    end
  end
  add_store(stores, holder.selector, selector, condition)
end

---Lists the assignments that put a value into a holder.
---@param c cs.Context
---@param holder cs.Holder
---@param node cs.Node
---@param edge cs.Edge
---@param stores table[]
---@param condition? cs.Node
function merge.store(c, holder, node, edge, stores, condition)
  local is_absent = ir.is_nil(node) or node.constant == false and not holder.is_boolean
  local is_present = node.optional and node.optional.is_present or literal(not is_absent)
  add_store(stores, holder.is_present, is_present, condition)
  node = node.optional and node.optional.value or node
  local target = holder.variable
  if is_absent or holder.value.conflict then
    return
  elseif not target then
    return (holder.selector or holder.table or holder.array)
      and store_references(c, holder, node, edge, stores, condition)
  elseif node.op == "choice" or node.host then
    node = families.row_of(c, target.type.family, node)
  end
  add_store(
    stores,
    target,
    node.type == target.type and node or scalars.coerce(c, node, target.type, "the value"),
    condition
  )
end

---Makes the assignments, as if all at once: at a loop's end, one may read what another writes.
---@param c cs.Context
---@param stores table[]
function merge.assign(c, stores)
  local written = {}
  local function before_writes(node, name)
    local is_written = false
    nodes.each(node, function(part)
      is_written = is_written or written[part.variable]
    end)
    return is_written and c:declare({ name = name, type = node.type, value = node, fixed = true }) or node
  end
  for _, store in ipairs(stores) do
    store.value = before_writes(store.value, "next_" .. store.target.variable.name)
    store.condition = store.condition and before_writes(store.condition, "is_chosen")
    written[store.target.variable] = true
  end
  for _, store in ipairs(stores) do
    c:add(ir.when(store.condition, ir.assign(ir.variable(store.target.variable), store.value)))
  end
end

---@param c cs.Context
---@param condition cs.Node
---@param a cs.Node
---@param b cs.Node
---@return cs.Node? value one of two numbers or vectors; nil if no type holds both
function merge.select(c, condition, a, b)
  local joined = types.is_numeric(a.type)
    and types.is_numeric(b.type)
    and scalars.join(c, a, b, "the chosen value")
  return joined and ir.select(condition, ir.convert(a, joined), ir.convert(b, joined)) or nil
end

return merge
