-- Local variables: their types, which grow to hold all that they are given, and which of them are copies.
local access = require "computeshader.compiler.typing.access"
local conversions = require "computeshader.compiler.typing.conversions"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"

local locals = {}

---The type that holds everything that `key` is given. When that grows, the function is typed again.
local function widen(c, key, data_type, what)
  local known = c.instance.widened[key]
  local joined = types.join(known or data_type, data_type)
  if not joined and (known.fields or known.kind == "array") and not data_type.family then
    return known
  elseif not joined then
    local format = "%s is %s elsewhere, and cannot also be %s%s"
    c:fail(
      format,
      what,
      types.describe(known),
      types.describe(data_type),
      types.advice_to_join(known, data_type)
    )
  end
  c.instance.is_stale = c.instance.is_stale or known ~= nil and joined ~= known
  c.instance.widened[key] = joined
  return joined
end

---@param c cs.Context
---@param key cs.Local|integer a local, or the position of a result
---@param node cs.Node
---@param what string
---@return cs.Node node of the type that `key` has throughout the function
function locals.fit(c, key, node, what)
  local instance = c.instance
  local notes = instance.notes[key] or {}
  local known = instance.widened[key] --[[@as cs.KernelType?]]
  instance.notes[key] = notes
  if known and known ~= node.type and (known.family or node.type.family) and not notes.is_by_value then
    -- It is given tables from several places, so it holds their entries.
    notes.is_by_value, instance.is_stale, known = true, true, not known.family and known or nil
    instance.widened[key] = known
  end
  node = notes.is_by_value and access.by_value(c, node) or node
  notes.may_be_negative = notes.may_be_negative or node.type == types.int and ir.range(node) < 0
  notes.negative = notes.negative or node.type == types.int and (node.constant or 0) < 0 and node.constant
  node = notes.may_be_negative and ir.fits_int(node) and ir.convert(node, types.int) or node
  local fills_vector = known and known.element and known.kind ~= "array" and node.type == types.static
  if not fills_vector then
    node = conversions.settle(c, node, what)
    known = widen(c, key, node.type, what)
  end
  if known == types.uint and notes.negative then
    conversions.refuse_negative(c, what, notes.negative)
  end
  return conversions.coerce(c, node, known --[[@as cs.KernelType]], what)
end

-- Lua shares a table between its names, and the device copies it. So an array may be copied only where
-- nothing could tell: the copy is then read-only.

---@param test fun(node: cs.Node): any
---@return boolean holds for whichever value the node comes from
local function always(node, test)
  if node.op == "select" then
    return always(node[2], test) and always(node[3], test)
  elseif node.variable and node.variable.fixed and node.variable.value then
    return always(node.variable.value, test)
  end
  return test(node)
end

local function is_new(node)
  return node.op == "construct" or node.op == "zero"
end

local function never_changes(node)
  local variable = ir.root(node).variable
  return is_new(node) or variable and (variable.is_copy or variable.fixed)
end

---@param c cs.Context
---@param node cs.Node
---@return boolean is_callers whether it may be an array that the function was passed
function locals.is_callers(c, node)
  return node.type.kind == "array"
    and not always(node, function(source)
      local variable = ir.root(source).variable
      return is_new(source) or variable and variable.owner == c and not variable.is_copy
    end)
end

---@param c cs.Context
---@param declaration cs.Local
---@param node cs.Node its first value
function locals.bind(c, declaration, node)
  local name, changes = declaration.name, declaration.assigned or declaration.modified
  local what, array = "'" .. name .. "'", node.type.kind == "array" and node.variable
  if declaration.assigned and node.resource and ir.is_static(node) then
    c:fail("%s cannot be assigned to, since it is %s; swap buffers and images between runs", what, node)
  elseif not declaration.assigned and (ir.is_static(node) or array and not array.is_reassigned) then
    if node.resource and node.resource.is_unnamed then
      node.resource.name, node.resource.is_unnamed = name, false
    end
    c.bindings[declaration] = node
    return
  end
  local variable = {
    name = name,
    owner = c,
    is_reassigned = declaration.assigned,
    loop_depth = #c.loops,
    branches = c.branches,
  }
  if ir.is_nil(node) then
    variable.type, variable.may_be_nil = c.instance.widened[declaration], true
  else
    local original = node.op == "select" and node[2] or node
    variable.table_of = node.op == "table" and changes and declaration or nil
    node = (declaration.assigned or variable.table_of) and locals.fit(c, declaration, node, what)
      or conversions.settle(c, node, what)
    if node.type.kind == "array" then
      variable.is_copy = declaration.assigned or not always(node, is_new) or nil
    else
      variable.is_borrowed = original.variable or original.op == "index" or original.op == "field"
    end
    variable.type, variable.value, variable.is_given = node.type, node, true
    variable.fixed = not changes and node.type.kind ~= "array"
  end
  c.bindings[declaration] = variable
  c:declare(variable)
end

---@param c cs.Context
---@param syntax cs.Syntax a name
---@param node cs.Node
function locals.assign(c, syntax, node)
  local variable, name = c.bindings[syntax.declaration], syntax.name
  if not variable then
    c:fail(
      "'%s' is outside the kernel, and cannot be assigned to; declare it with 'local', or use a buffer",
      name
    )
  end
  node = locals.fit(c, syntax.declaration, node, "'" .. name .. "'")
  if node.type.kind == "array" then
    if syntax.declaration.modified or not always(node, never_changes) then
      c:fail("'%s' cannot switch between arrays that change; assign its elements", name)
    end
    variable.is_copy = true
  end
  variable.type, variable.is_given = node.type, true
  variable.may_be_nil = variable.may_be_nil and variable.branches < c.branches
  c:add({
    op = "assign",
    ir.variable(variable --[[@as cs.Variable]]),
    node,
  })
end

---The type of a place's root, if the place were of `data_type`. A vector keeps the type that it was made with.
local function holding(place, data_type)
  if place == ir.root(place) then
    return data_type
  end
  local outer, fields = place[1].type, {}
  for i, field in ipairs(outer.fields or {}) do
    fields[i] = { name = field.name, type = field.name == place.name and data_type or field.type }
  end
  local grown = outer.fields and types.struct(fields)
    or outer.first == 1 and types.array(data_type, outer.count, 1)
  return holding(place[1], grown or outer)
end

---@param c cs.Context
---@param syntax cs.Syntax an index
---@param place cs.Node
---@param node cs.Node
function locals.assign_part(c, syntax, place, node)
  local variable = ir.root(place).variable or {}
  local joined = variable.table_of and types.join(place.type, node.type)
  if joined and holding(place, joined) ~= variable.type then
    -- As a local does, a table written here holds a float wherever it is given one. This pass is discarded.
    widen(c, variable.table_of, holding(place, joined), "'" .. variable.name .. "'")
    return
  end
  access.store(c, place, node)
  -- In Lua the change would reach the original, so a copy that nothing reads again is surely a mistake.
  local is_last = variable.is_borrowed and syntax.root.declaration.last_use == syntax
  if is_last and not variable.is_reassigned and (variable.loop_depth or 0) == #c.loops then
    local advice = variable.is_parameter and "return it"
      or "store it back, as in buffer[i] = " .. variable.name
    c:fail("'%s' is a copy, so this change is lost; %s", variable.name, advice)
  end
end

return locals
