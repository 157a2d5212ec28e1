-- Fields, components and elements, with the checks that keep them in range.
local captures = require "computeshader.compiler.typing.captures"
local copies = require "computeshader.compiler.typing.copies"
local errors = require "computeshader.base.errors"
local families = require "computeshader.compiler.typing.families"
local flow = require "computeshader.compiler.typing.flow"
local ir = require "computeshader.compiler.ir.build"
local operators = require "computeshader.compiler.typing.operators"
local scalars = require "computeshader.compiler.typing.scalars"
local snapshots = require "computeshader.compiler.typing.snapshots"
local tables = require "computeshader.compiler.typing.tables"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"
local vectors = require "computeshader.lang.vectors"

local access = {}

local literal = ir.literal
local MAX_SPREAD, MAX_LIVE_KEYS, MAX_LIVE_ENTRIES = 64, 64, 192
local IMAGE_ADVICE = "; use image:get(x, y), image:set(x, y, value), image.width and image.height"
local INDEX_ADVICE = { image = IMAGE_ADVICE, value = '; a buffer\'s type ends in brackets, as in "float[]"' }
local INTEGER_LIMITS = { maxinteger = 2147483647, mininteger = -2147483648 }
local IMAGE_AXES = { width = 1, height = 2, depth = 3 }

---@param c cs.Context
---@param node cs.Node
function access.refuse_captured_object(c, node)
  if type(node.host) == "userdata" then
    c:fail("%s is captured, but device objects must come as parameters of the kernel", node)
  end
end

---@param c cs.Context
---@param node cs.Node
---@return cs.Node
function access.length(c, node)
  node = values.present(c, node)
  access.refuse_captured_object(c, node)
  if node.op == "choice" then
    return flow.each_option(c, node, function(option)
      return { access.length(c, option) }
    end, "length")[1]
  elseif node.op == "table" then
    return tables.length(c, node)
  elseif type(node.host) == "table" then
    return captures.read(c, node, "length", "", #node.host, "length")
  elseif type(node.host) == "string" then
    return literal(#node.host)
  elseif node.type.family then
    return families.length(c, node)
  elseif node.type.count or node.type.unpacked then
    return literal(node.type.count or #node.type.fields)
  elseif node.type.kind ~= "array" then
    c:fail("'#' takes a buffer, an array, a vector or a table, not %s", node)
  end
  return ir.resource(node.resource.length)
end

---@param image cs.Node
---@param axis integer from 1
---@return cs.Node
function access.image_extent(image, axis)
  local node = axis > image.resource.axes and literal(1)
    or { op = "extent", type = types.int, axis = axis, image }
  return node.constant and node or ir.bounded(node, 1, 2 ^ 24)
end

---@param c cs.Context
---@param node cs.Node an array, a matrix or a vector
---@param index cs.Node
---@param width? integer how many elements the index counts at a time
---@return cs.Node offset from 0
---@return cs.Node? guard
function access.bounds(c, node, index, width)
  index = scalars.index(c, index)
  local length = access.length(c, node)
  local limit = width and operators.arithmetic(c, "//", length, literal(width)) or length
  local is_safe = limit.constant and ir.within(index, 0, limit.constant - 1)
  index = is_safe and index or c:opaque_index(index)
  if not is_safe and c.program.checked then
    index = c:simple(index, "index")
  end
  local is_beyond = index.constant and (limit.constant or not ir.within(index, 0, ir.INT_MAX))
  if is_safe or not (c.program.checked or is_beyond) then
    return index, nil
  end
  local root = ir.root(node)
  local name = (root.resource or root.variable or { name = "value" }).name
  local format = ("index %%s is out of range for %s'%s' (length %%s%s)"):format(
    root == node and "" or "a part of ",
    name,
    width and ", taken " .. width .. " at a time" or ""
  )
  if is_beyond then
    -- Drivers refuse a constant index out of range, even where it is never reached.
    return literal(0), c:check(literal(false), format, { index }, { length }) or literal(false)
  end
  local inside = ir.binary("<", types.bool, ir.bits(index), ir.bits(limit))
  inside.tests_index = true
  local guard = c:check(inside, format, { index }, { length })
  if guard then
    guard.site.counts_from_zero = true
  end
  return index, guard
end

---@param c cs.Context
---@param key cs.Node
---@return any key as a Lua table would take it; nil if it is known only at run time
function access.constant_key(c, key)
  if ir.is_nil(key) then
    c:fail("a table's key cannot be %s", key)
  elseif
    key.type == types.float
    and key.constant
    and key.constant % 1 == 0
    and math.abs(key.constant) < 2 ^ 31
  then
    return math.floor(key.constant)
  end
  return key.op == "static" and values.identity(key) or key.constant
end

local function captured_entry(c, node, key)
  local value = rawequal(node.host, math) and INTEGER_LIMITS[key] or snapshots.host_entry(node.host, key)
  if value == nil and c.is_unrolled and type(key) == "number" and key % 1 == 0 and #node.host > 0 then
    return families.index(c, node, literal(key)) -- a run-time test may keep the item from getting here
  end
  local part = type(key) == "string" and "." .. key:gsub("[^%w_]", "?") or "[" .. errors.describe(key) .. "]"
  return captures.read(c, node, "field", key, value, (node.label or "table") .. part)
end

---@return integer count of the entries of a list, and of the lists in it; it stops soon after the most that can be live
local function count_entries(list, count)
  for key, value in next, list do
    if type(key) == "number" and count <= MAX_LIVE_ENTRIES then
      count = type(value) == "table" and count_entries(value, count + 1) or count + 1
    end
  end
  return count
end

---A short list that has changed is read entry by entry, so that each can be live.
---@return cs.Node? table with the same entries
local function live_list(c, node)
  if not captures.has_changed(c, node) then
    return nil
  end
  local label = node.label or "table"
  local first, last = families.key_range(c, node.host, label)
  if last < first or last - first >= MAX_LIVE_KEYS or count_entries(node.host, 0) > MAX_LIVE_ENTRIES then
    return nil
  end
  local list = values.new_table(c, label:match("[%w_]+$"))
  captures.note_keys(c, node)
  for key = first, last do
    local value = snapshots.host_entry(node.host, key)
    values.cell_of(list, key).value = captures.read(c, node, "field", key, value, label)
  end
  return list
end

---@param c cs.Context
---@param node cs.Node a table that the kernel makes
function access.refuse_inherited_entries(c, node)
  local inherited = (access.metamethod(c, node, "__index") or values.NIL).host
  local first, last = 1, 0
  if type(inherited) == "table" then
    first, last = families.key_range(c, inherited, "__index")
  end
  if first <= last then
    c:fail("a table that the kernel makes cannot inherit a list's entries; copy() the list")
  end
end

local function entry_at(c, node, key)
  access.refuse_inherited_entries(c, node)
  local entry = tables.get_at(c, node, access.list_index(c, key))
  local method = (entry.optional or ir.is_nil(entry)) and access.metamethod(c, node, "__index")
  if not (method and type(method.host) == "function") then
    return entry
  end
  return flow.branch(c, entry.optional and entry.optional.is_present or literal(false), function()
    return { entry.optional.value }
  end, function()
    return { c.program.apply(c, method, { node, key })[1] or values.NIL }
  end)[1]
end

local function own_entry(c, node, key)
  local value = tables.get(c, node, key)
  local inherited = node.metatable
    and (value.optional or ir.is_nil(value))
    and access.metamethod(c, node, "__index")
  if inherited then
    local is_own = value.optional and value.optional.is_present or literal(false)
    return flow.branch(c, is_own, function()
      return { value.optional.value }
    end, function()
      local key_node = captures.constant(key)
      return type(inherited.host) == "function"
          and { c.program.apply(c, inherited, { node, key_node })[1] or values.NIL }
        or { access.index(c, inherited, key_node) }
    end)[1]
  elseif
    ir.is_nil(value)
    and type(key) == "number"
    and key % 1 == 0
    and not ir.is_nil(tables.peek(node, 1))
  then
    return tables.get_at(c, node, literal(key))
  end
  return value
end

---@param c cs.Context
---@param node cs.Node
---@param event string
---@return cs.Node? metamethod
function access.metamethod(c, node, event)
  local host = type(node.host) == "table" and getmetatable(node.host)
  local metatable = node.metatable or type(host) == "table" and ir.static(host, "metatable")
  local found = metatable and access.index(c, metatable, ir.static(event))
  return found and not ir.is_nil(found) and found or nil
end

local function table_entry(c, node, key)
  local constant = access.constant_key(c, key)
  if key.op == "choice" then
    return flow.each_option(c, key, function(option)
      return { table_entry(c, node, option) }
    end)[1]
  elseif key.type == types.bool and constant == nil then
    return flow.branch(c, key, function()
      return { table_entry(c, node, literal(true)) }
    end, function()
      return { table_entry(c, node, literal(false)) }
    end)[1]
  elseif node.op == "table" then
    return constant ~= nil and own_entry(c, node, constant) or entry_at(c, node, key)
  elseif node.op == "static" and constant ~= nil then
    return captured_entry(c, node, constant)
  end
  local list = node.op == "static" and type(node.host) == "table" and live_list(c, node)
  if list then
    return entry_at(c, list, key)
  end
  local is_position = constant == nil or type(constant) == "number" and not families.has_tuples(node)
  return is_position and families.index(c, node, key) or families.field(c, node, constant)
end

---@param c cs.Context
---@param key cs.Node
---@return cs.Node int
function access.list_index(c, key)
  return ir.convert(scalars.index(c, key), types.int)
end

local function field(c, node, name)
  local data_type = node.type
  if node.resource and node.resource.kind == "image" and IMAGE_AXES[name] then
    return access.image_extent(node, IMAGE_AXES[name])
  elseif node.resource and node.resource.extents and IMAGE_AXES[name] then
    local extent = node.resource.extents[IMAGE_AXES[name]]
    return extent and ir.resource(extent) or literal(1)
  elseif data_type.kind == "vector" then
    local positions = vectors.swizzle(name, data_type.count)
      or c:fail(
        "%s has no component %s; it has %s",
        node,
        errors.describe(name),
        ("x, y, z, w"):sub(1, data_type.count * 3 - 2)
      )
    return ir.swizzle(node, positions)
  end
  for _, candidate in ipairs(data_type.fields or {}) do
    if candidate.name == name then
      return { op = "field", type = candidate.type, name = name, guard = node.guard, node }
    end
  end
  local is_image = node.resource and node.resource.kind == "image"
  return c:fail("%s has no field %s%s", node, errors.describe(name), is_image and IMAGE_ADVICE or "")
end

---@param node cs.Node a packed vector
---@param key cs.Node
---@return string? name of the field that holds the component, if the key is a constant that names just one
function access.packed_field(node, key)
  local positions = type(key.host) == "string" and vectors.swizzle(key.host, #node.type.fields)
    or { key.type == types.int and key.constant and key.constant + 1 }
  local part = #positions == 1 and node.type.fields[positions[1]]
  return part and part.name or nil
end

---@param c cs.Context
---@param node cs.Node a value, or a place that has not been loaded
---@param key cs.Node
---@return cs.Node place
function access.index(c, node, key)
  node = node.optional and not node.type.element and values.present(c, node) or node
  key = key.op == "optional" and values.present(c, key) or key
  if node.op == "choice" then
    key = values.hold(c, key, "key")
    return flow.each_option(c, node, function(option)
      return { values.load(access.index(c, option, key)) }
    end, type(key.host) == "string" and key.host or "entry")[1]
  elseif type(node.host) == "userdata" and type(key.host) ~= "string" then
    access.refuse_captured_object(c, node)
  elseif
    node.op == "table"
    or node.type.family
    or type(node.host) == "table"
    or type(node.host) == "userdata"
  then
    return table_entry(c, node, key)
  end
  if key.options then
    c:prefer_constant(key.selector)
    node = c:pin(values.load(node))
    return flow.each_option(c, key, function(option)
      return { values.load(access.index(c, node, option)) }
    end)[1]
  elseif node.type.unpacked then
    local name = access.packed_field(node, key)
    return name and field(c, node, name) or access.index(c, values.load(node), key)
  elseif type(key.host) == "string" and not ir.is_nil(node) then
    return field(c, node, key.host)
  elseif not node.type.element then
    local resource = (node.variable and node.variable.value or node).resource
    local hint = resource and INDEX_ADVICE[resource.kind]
    c:fail("attempt to index %s%s", node, hint or "")
  end
  local root = ir.root(node)
  if not root.resource and not root.variable or node.op == "swizzle" then
    node =
      c:declare({ name = "value", type = types.widened(node.type), value = values.load(node), fixed = true })
  end
  if not root.resource or node.type.kind == "vector" then
    c:prefer_constant(key)
  end
  copies.note_read(c, root)
  local offset, guard = access.bounds(c, node, key)
  local place = node.type.kind == "vector" and offset.constant and ir.swizzle(node, { offset.constant + 1 })
    or ir.element(node, offset)
  place.guard, place.is_element, place.place = ir.both(node.guard, guard), true, c:place()
  return place
end

---@param c cs.Context
---@param node cs.Node
---@param what string
---@return cs.Node[]? entries if the node is a list: a captured one, or one written in the kernel
function access.entries(c, node, what)
  node = node.op == "optional" and values.present(c, node) or node
  if not ir.is_list(node) then
    return nil
  end
  local entries = {}
  node = c:simple(node, "list")
  local count = c:whole_constant(access.length(c, node), "the length of " .. what)
  if count > MAX_SPREAD then
    c:fail("%s has %d entries, and at most %d can be spread out", what, count, MAX_SPREAD)
  end
  for i = 1, count do
    entries[i] = values.load(access.index(c, node, literal(i)))
  end
  return entries
end

return access
