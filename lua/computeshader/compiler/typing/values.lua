-- What a Lua expression can be besides a number, and how a name keeps it.
--
-- A table that the kernel makes exists only while it is compiled: it is a set of cells, each of which holds
-- a value as a local does. So two names for one table share it, as in Lua. A value that is known only to be
-- one of several tables, functions, strings or buffers is a `choice`, and one that may be nil is `optional`.
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"

local values = {}

---A local, or one entry of a table.
---@class cs.Cell
---@field name string
---@field value cs.Node
---@field born integer when it came to exist, by the context's clock
---@field is_never_nil? boolean testing it is surely a mistake
---@field is_fresh? boolean it holds a vector that no other name has
---@field is_parameter? boolean of a helper
---@field is_fact? boolean it holds what is known of a boolean variable

---What is known of a table that was read from a buffer, an array or a parameter, and so is a copy.
---@class cs.Copy
---@field name string
---@field origin? cs.Resource|cs.Variable
---@field table? cs.Node
---@field changes { key: any, time: integer, place: cs.Place }[]
---@field used table<any, integer> when each field was last stored; under `true`, when the whole was

values.NIL = ir.static(nil)
local literal = ir.literal
---A parameter's array of up to this size is copied, so that any name for it can change it.
local MAX_COPIED_WORDS = 64

---@param place cs.Node
---@return cs.Node value what it holds, or zero where its guard fails
function values.load(place)
  if place.type == types.static then
    return place
  end
  local data_type, value = types.widened(place.type), place
  if data_type.unpacked then
    local parts = {}
    for i, field in ipairs(data_type.fields) do
      parts[i] = ir.field(place, field)
    end
    data_type = data_type.unpacked --[[@as cs.KernelType]]
    value = ir.construct(data_type, parts)
  elseif data_type ~= place.type then
    value = place.type.name == "half" and ir.intrinsic("from_half", data_type, place)
      or ir.convert(place, data_type)
  end
  value = place.guard and ir.select(place.guard, value, ir.zero(data_type)) or value
  place.guard, value.is_element = nil, place.is_element
  return value
end

---@param node cs.Node
---@return boolean is_array whether it is an array in the item's own memory, which names share
function values.is_array(node)
  return node.op == "variable" and node.type.kind == "array"
end

---@param node cs.Node
---@return boolean is_reference whether it is something that the device cannot hold in a variable
function values.is_reference(node)
  return node.type == types.static or ir.is_static(node) or values.is_array(node)
end

---@param node cs.Node a reference
---@return any identity the same for every name of the thing
function values.identity(node)
  if node.capture then
    node.capture.needs_identity = true
  end
  return node.host or node.resource or node.variable or node
end

---@param c cs.Context
---@param node cs.Node a reference
---@return cs.Node number by which the device tells it from the other options of a choice
function values.number_of(c, node)
  local numbers, identity = c.program.numbers, values.identity(node)
  if not numbers[identity] then
    c.program.number_count = c.program.number_count + 1
    numbers[identity] = c.program.number_count
  end
  return literal(numbers[identity])
end

---@param options cs.Node[] references
---@param selector cs.Node the number of the one that it is
---@return cs.Node
function values.choice(options, selector)
  return options[2] and { op = "choice", type = types.static, options = options, selector = selector }
    or options[1]
end

---@param c cs.Context
---@param name? string
---@return cs.Node table with no entries
function values.new_table(c, name)
  return { op = "table", type = types.static, name = name, cells = {}, keys = {}, born = c:tick() }
end

---@param node cs.Node a table
---@param key any
---@return cs.Cell cell which holds nil if it is new
function values.cell_of(node, key)
  if not node.cells[key] then
    local name = (node.name or "table") .. "_" .. tostring(key)
    node.cells[key], node.keys[#node.keys + 1] = { name = name, value = values.NIL, born = node.born }, key
  end
  return node.cells[key]
end

---A value that may be nil. Used as it stands, it is checked.
---@param optional cs.Optional
---@param check? cs.Node that fails where it is absent
---@return cs.Node
function values.optional(optional, check)
  local value = optional.value
  if optional.is_present.constant == true then
    return value
  elseif value.optional then
    optional = {
      is_present = ir.both(optional.is_present, value.optional.is_present) --[[@as cs.Node]],
      value = value.optional.value,
    }
    return values.optional(optional, check and ir.both(check, values.check_of(value)))
  elseif values.is_reference(value) then
    return { op = "optional", type = types.static, optional = optional, check = check }
  end
  local node = { op = "select", type = value.type, check or optional.is_present, value, ir.zero(value.type) }
  node.optional, node.may_be_negative = optional, value.may_be_negative
  node.low, node.high = value.low and math.min(value.low, 0), value.high and math.max(value.high, 0)
  return node
end

---@param node cs.Node an optional value
---@return cs.Node? check that fails where it is absent
function values.check_of(node)
  return node.check or node.op == "select" and node[1].op == "check" and node[1] or nil
end

---@param c cs.Context
---@param node cs.Node
---@return cs.Node value that is there, with a fault where it is nil
function values.present(c, node)
  if not node.optional then
    return node
  end
  local check = values.check_of(node)
  if check then
    c:add({ op = "evaluate", check })
  end
  return node.op == "optional" and node.optional.value
    or ir.select(node.optional.is_present, node.optional.value, ir.zero(node.type))
end

---@param node cs.Node
---@return cs.Node boolean whether Lua takes it for true
function values.truth(node)
  if node.optional then
    return ir.both(node.optional.is_present, values.truth(node.optional.value)) --[[@as cs.Node]]
  end
  return node.type == types.bool and node or literal(not ir.is_nil(node))
end

---@param node cs.Node
---@return cs.Node node or the constant that the enclosing conditions show it to be
function values.known(node)
  local fact = node.variable and node.variable.fact
  return fact and fact.value.constant ~= nil and fact.value or node
end

---@param c cs.Context
---@param cell cs.Cell
---@param name string what the source calls it here
---@return cs.Node
function values.read(c, cell, name)
  local node = cell.value
  local optional = node.optional
  if node.conflict then
    c:fail("'%s' %s", name, node.conflict)
  elseif ir.is_nil(node) then
    return ir.static(nil, node.label or name)
  elseif not optional then
    return node
  end
  local is_present = values.known(optional.is_present)
  local absent = optional.absent == false and "false" or "nil"
  local check = optional.check
    or c:check(is_present, ("'%s' is %s here"):format(name:gsub("%%", "%%%%"), absent), {})
  local read = { is_present = is_present, value = optional.value, absent = optional.absent }
  -- A local always counts as one value, unlike a result that is only being passed on.
  read.may_be_missing = cell.born == 0 and optional.may_be_missing or nil
  return values.optional(read, check)
end

---Makes a struct a table, and an array a variable, so that each has an identity.
---@param copy? cs.Copy
---@param part? any the field of the copy that this lies in
local function take_apart(c, node, name, copy, part, is_read_only)
  local copies = copy and { { copy = copy, part = part } }
  if node.type.fields then
    local result = values.new_table(c, name)
    node, result.copies = c:pin(node, name), copies
    for _, field in ipairs(node.type.fields) do
      local cell = values.cell_of(result, field.name)
      local value = values.load(ir.field(node, field))
      cell.value = take_apart(c, value, cell.name, copy, part or field.name, is_read_only)
    end
    return result
  elseif node.type.kind ~= "array" then
    return c:pin(node, name)
  end
  return is_read_only and types.words(node.type) > MAX_COPIED_WORDS and node
    or c:declare({ name = name, type = node.type, value = node, copies = copies })
end

local function hold_optional(c, node, name)
  local optional, check = node.optional, values.check_of(node)
  local is_present, value = c:pin(optional.is_present, "has_" .. name), optional.value
  if not (values.is_reference(value) or ir.is_stable(value)) then
    value = ir.select(is_present, value, ir.zero(value.type))
  end
  local kept
  if check and check.op == "check" and #check > 1 then
    -- Its message says why the value is missing, which is more use than the name.
    kept = { op = "check", type = types.bool, site = check.site, is_present }
    for i = 2, #check do
      kept[i] = c:pin(check[i], "at")
    end
  end
  value = values.hold(c, value, name)
  return values.optional({
    is_present = is_present,
    value = value,
    absent = optional.absent,
    check = kept,
    may_be_missing = optional.may_be_missing,
  }, kept)
end

---@param c cs.Context
---@param node cs.Node
---@param name string
---@param is_read_only? boolean nothing changes it by this name, so a parameter's arrays can stay where they are
---@return cs.Node value that a cell can hold: no later statement changes it
function values.hold(c, node, name, is_read_only)
  if node.optional then
    return hold_optional(c, node, name)
  elseif node.op == "choice" then
    return values.choice(node.options, c:pin(node.selector, name))
  elseif values.is_reference(node) then
    local owner = node.resource or node.variable
    if owner and owner.is_unnamed then
      owner.name, owner.is_unnamed = name, false
    end
    node.name = node.op == "table" and (node.name or name) or nil
    return node
  elseif not (node.type.fields or node.type.kind == "array") then
    return c:pin(node, name)
  end
  local root = ir.root(node.op == "select" and node[2] or node)
  local origin = root.resource or root.variable
  local is_parameter = origin and origin.kind == "value"
  local copy = origin and { name = name, origin = origin, changes = {}, used = {} }
  c.copies[#c.copies + 1] = copy
  local result = take_apart(c, node, name, copy, nil, is_parameter and is_read_only)
  if copy then
    copy.table = result
  end
  return result
end

return values
