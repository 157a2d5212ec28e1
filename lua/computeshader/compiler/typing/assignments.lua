-- Declarations and assignments: to locals, to the entries of tables, and to memory.
local access = require "computeshader.compiler.typing.access"
local conversions = require "computeshader.compiler.typing.conversions"
local copies = require "computeshader.compiler.typing.copies"
local expressions = require "computeshader.compiler.typing.expressions"
local flow = require "computeshader.compiler.typing.flow"
local ir = require "computeshader.compiler.ir.build"
local tables = require "computeshader.compiler.typing.tables"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"

local assignments = {}

---Where an assignment goes: a cell, a place in memory, or the entry of a container.
---@class cs.Location
---@field cell? cs.Cell
---@field place? cs.Node
---@field part? cs.Node the key of a part of `place`, a packed vector, that is no place itself
---@field container? cs.Node
---@field key? cs.Node
---@field outer? cs.Location that holds the container, which is a vector or a matrix
---@field syntax cs.Syntax

---@param c cs.Context
---@param declaration cs.Local
---@param node cs.Node its first value
---@return cs.Cell
function assignments.bind(c, declaration, node)
  local name, value = declaration.name, nil
  if node.resource and node.resource.id_axis or node.op == "construct" and node.type.kind == "vector" then
    value = c:declare({ name = name, type = node.type, value = node, fixed = true }) -- so that the source reads well
  end
  value = value or values.hold(c, node, name, not declaration.modified)
  local cell = { name = name, value = value, born = c:tick() }
  cell.is_fresh = declaration.assigned
    or not (node.variable or node.resource or node.optional or node.is_element or node.op == "field")
  c.bindings[declaration] = cell
  return cell
end

local function is_memory(node)
  local root = ir.root(node)
  return root.resource and ir.is_static(root) or values.is_array(root)
end

---@return cs.Location
local function locate(c, syntax)
  if syntax.tag == "name" then
    return { cell = c.bindings[syntax.declaration], syntax = syntax }
  end
  c:enter(syntax.line)
  local object = syntax.object
  local outer = (object.tag == "index" or object.tag == "name") and locate(c, object) or nil
  local container = outer and outer.place
    or outer and outer.container and access.index(c, outer.container, outer.key)
    or expressions.reference(c, object)
  local position, effects = #c.block + 1, c.effects
  local key = expressions.value(c, syntax.key)
  if effects ~= c.effects then
    expressions.pin_place(c, container, position)
  end
  c.line = syntax.line
  c:leave()
  if c.is_unreachable then
    return { syntax = syntax }
  elseif outer and outer.part then
    c:fail("this cannot be assigned to; name the vector's own component")
  elseif is_memory(container) and key.options then
    c:prefer_constant(key.selector, true)
    c:fail("the name of this part is not known when the kernel is compiled; change a copy, and store that")
  elseif is_memory(container) and container.type.unpacked and not access.packed_field(container, key) then
    return { place = container, part = values.hold(c, key, "key"), syntax = syntax }
  elseif is_memory(container) then
    return { place = access.index(c, container, key), syntax = syntax }
  end
  return { container = container, key = values.hold(c, key, "key"), outer = outer, syntax = syntax }
end

---@param c cs.Context
---@param place cs.Node in a buffer or an array
---@param value cs.Node
function assignments.store_in_memory(c, place, value)
  local root = ir.root(place)
  local owner, seen = root.resource or root.variable, {}
  if root == place then
    c:fail("this cannot be assigned to")
  end
  for _, position in ipairs(place.positions or {}) do
    seen[position] = seen[position] and c:fail("a component cannot be assigned twice at once") or true
  end
  local part = place.op == "field" and ("the field '%s'"):format(place.name) or "an element"
  local inner = place
  while inner[1] and inner[1][1] and inner[1][1] ~= root do
    inner = inner[1]
  end
  if inner.op == "field" then
    copies.note_field_store(c, inner.name, value, owner)
  end
  value = conversions.coerce(c, value, place.type, ("%s of '%s'"):format(part, owner.name))
  if place.guard and c.program.checked then
    value = c:simple(value) -- its own faults count even when the write is dropped
  end
  if root.variable then
    copies.note_change(c, root)
  end
  c:effect(ir.when(place.guard, ir.assign(place, value)))
end

---A list that is assigned over a vector or a matrix becomes one, as it does in a buffer.
local function like(c, old, value, name)
  local is_vector = old.type.kind == "vector" or old.type.kind == "matrix"
  local floats = is_vector and old.type.kind == "vector" and types.like(old.type, types.float)
  if not (is_vector and ir.is_list(value)) then
    return value
  end
  local data_type = old.type
  for _, entry in ipairs(floats and access.entries(c, value, "a list") or {}) do
    data_type = entry.type == types.float and floats or data_type
  end
  return conversions.coerce(c, value, data_type, "'" .. name .. "'")
end

local store

---A vector is a value, so changing a component gives its holder a new vector.
local function store_component(c, location, container, key, value)
  local outer, root = location.outer, location.syntax.root
  if not outer or not (outer.cell or outer.container) then
    c:fail("this cannot be assigned to: only locals, tables that the kernel makes, buffers and arrays change")
  elseif container.type.kind == "array" then
    c:fail("this array is part of a parameter, and is read-only here; change a copy(...) of it")
  end
  local cell, loop = outer.cell, outer.cell and c:loop_inside(outer.cell.born)
  if cell and not cell.is_fresh and not loop and root and root.declaration.last_use == location.syntax then
    local advice = cell.is_parameter and "return it" or "store it back, as in buffer[i] = " .. cell.name
    c:fail("%s", copies.message(cell.name, advice))
  end
  -- Another target of the same assignment may have changed it since.
  container = cell and values.read(c, cell, cell.name)
    or values.load(access.index(c, outer.container, outer.key))
  local variable =
    { name = cell and cell.name or "vector", type = container.type, value = container, is_settled = true }
  local changed = c:declare(variable)
  assignments.store_in_memory(c, access.index(c, changed, key), value)
  store(c, outer, changed)
end

local function store_packed_part(c, place, key, value)
  local source = {}
  for name, field in pairs(place) do -- loading takes a place's guard away
    source[name] = field
  end
  local changed =
    c:declare({ name = "vector", type = place.type.unpacked, value = values.load(source), is_settled = true })
  assignments.store_in_memory(c, access.index(c, changed, key), value)
  assignments.store_in_memory(c, place, changed)
end

---@param c cs.Context
---@param container cs.Node
---@param key cs.Node
---@param value cs.Node
---@param location? cs.Location
function assignments.store_entry(c, container, key, value, location)
  container = values.present(c, container)
  key = key.op == "optional" and values.present(c, key) or key
  if container.op == "choice" or key.op == "choice" then
    value = values.hold(c, value, "value")
    flow.each_option(c, container.options and container or key, function(option)
      assignments.store_entry(
        c,
        container.options and option or container,
        container.options and key or option,
        value,
        location
      )
    end)
  elseif container.op == "table" then
    local constant = access.constant_key(c, key)
    if container.metatable and access.metamethod(c, container, "__newindex") then
      c:fail("kernels have no __newindex")
    elseif constant == nil then
      return tables.set_at(c, container, access.list_index(c, key), value, conversions.copy)
    end
    tables.set(c, container, constant, like(c, tables.peek(container, constant), value, tostring(constant)))
  elseif is_memory(container) then
    assignments.store_in_memory(c, access.index(c, container, key), value)
  elseif type(container.host) == "table" or container.type.family then
    c:fail("a kernel cannot change a captured table; change a copy(...) of it, or use a buffer")
  else
    access.index(c, container, key) -- which refuses what has no such part
    store_component(c, location or {}, container, key, value)
  end
end

---@param c cs.Context
---@param location cs.Location
---@param value cs.Node
function store(c, location, value)
  local cell = location.cell
  if location.part then
    store_packed_part(c, location.place, location.part, value)
  elseif location.place then
    assignments.store_in_memory(c, location.place, value)
  elseif location.container then
    assignments.store_entry(c, location.container, location.key, value, location)
  elseif cell then
    cell.is_never_nil = false
    flow.set(c, cell, values.hold(c, like(c, cell.value, value, cell.name), cell.name))
  else
    local format =
      "'%s' is outside the kernel, and cannot be assigned to; declare it with 'local', or use a buffer"
    c:fail(format, location.syntax.name)
  end
end

---@return cs.Node[] values at least `count` of them
local function adjusted(c, list, count)
  local given = expressions.list(c, list, true, count)
  local last = given[#given]
  if last and last.is_pixel and #given < count then
    local pixel, start = c:simple(last, "pixel"), #given - 1
    for i = 1, 4 do
      given[start + i] = ir.component(pixel, i)
    end
  end
  for i = #given + 1, count do
    given[i] = values.NIL
  end
  return given
end

---@param c cs.Context
---@param syntax cs.Syntax
function assignments.declare(c, syntax)
  if syntax.closes then
    c:fail("kernels have nothing to close; remove the attribute")
  elseif syntax.is_recursive then
    local cell = assignments.bind(c, syntax.declarations[1], values.NIL)
    cell.value = expressions.value(c, syntax.values[1])
    return
  end
  local given = adjusted(c, syntax.values, #syntax.declarations)
  c.line = syntax.line
  for i, declaration in ipairs(syntax.declarations) do
    local is_never_nil = not declaration.assigned
      and syntax.values[i]
      and expressions.is_never_nil(c, syntax.values[i], given[i])
    assignments.bind(c, declaration, given[i]).is_never_nil = is_never_nil
  end
end

---@param c cs.Context
---@param syntax cs.Syntax
function assignments.assign(c, syntax)
  local targets, locations, positions, effects = syntax.targets, {}, {}, c.effects
  for i, target in ipairs(targets) do
    locations[i] = locate(c, target)
    positions[i] = #c.block + 1
  end
  local given = adjusted(c, syntax.values, #targets)
  if c.is_unreachable then
    return
  end
  c.line = syntax.line
  for i = #targets, 1, -1 do
    local place = locations[i].place
    if place and (#targets > 1 or effects ~= c.effects) then
      expressions.pin_place(c, place, positions[i])
    end
    if
      place
      and given[i].optional
      and syntax.values[i]
      and syntax.values[i].symbol == "and"
      and place.type ~= types.bool
    then
      c:fail("'and' gives false or %s here; complete it as 'condition and a or b'", given[i])
    end
  end
  for i = 1, #targets > 1 and #targets or 0 do
    given[i] = expressions.keep(c, given[i], "new_" .. (targets[i].name or "value"))
  end
  -- From the right, as both interpreters do when two targets are one place.
  for i = #targets, 1, -1 do
    store(c, locations[i], given[i])
  end
end

return assignments
