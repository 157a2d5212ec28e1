-- Fields, components and elements, with the checks that keep them in range.
local conversions = require "computeshader.compiler.typing.conversions"
local errors = require "computeshader.base.errors"
local ir = require "computeshader.compiler.ir.build"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"
local operators = require "computeshader.compiler.typing.operators"
local tables = require "computeshader.compiler.typing.tables"
local vectors = require "computeshader.lang.vectors"

local access = {}

local literal = ir.literal
local MAX_SPREAD = 64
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
  access.refuse_captured_object(c, node)
  if node.op == "static" and type(node.host) == "table" then
    return literal(#node.host)
  elseif node.type.family then
    return tables.length(c, node)
  elseif node.type.count then
    return literal(node.type.count)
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

---Tells the enclosing loops that unrolling them would make this index a constant.
---@param c cs.Context
---@param index cs.Node
function access.prefer_constant(c, index)
  local variable = index.variable
  if variable and variable.loop then
    variable.loop.indexes_registers = true
  elseif variable and variable.fixed and variable.value and not variable.followed then
    variable.followed = true
    access.prefer_constant(c, variable.value)
  end
  for _, operand in ipairs(index) do
    access.prefer_constant(c, operand)
  end
end

---@param c cs.Context
---@param node cs.Node an array, a matrix or a vector
---@param index cs.Node
---@param width? integer how many elements the index counts at a time
---@return cs.Node offset from 0
---@return cs.Node? guard
function access.bounds(c, node, index, width)
  index = scalars.index(c, index)
  local first, length = node.type.first or 0, access.length(c, node)
  local limit = width and operators.arithmetic(c, "//", length, literal(width)) or length
  local is_safe = limit.constant and ir.within(index, first, first + limit.constant - 1)
  index = is_safe and index or c:opaque_index(index)
  if not is_safe and c.program.checked then
    index = c:simple(index, "index")
  end
  local offset = operators.arithmetic(c, "-", index, literal(first))
  local is_beyond = offset.constant and (limit.constant or not ir.within(offset, 0, ir.INT_MAX))
  if is_safe or not (c.program.checked or is_beyond) then
    return offset, nil
  end
  local root = ir.root(node)
  local name = (root.resource or root.variable or { name = "value" }).name
  local format = ("index %%s is out of range for %s'%s' (length %%s%s)"):format(
    root == node and "" or "a part of ",
    name,
    width and ", taken " .. width .. " at a time" or first == 0 and "" or ", from 1"
  )
  if is_beyond then
    -- Drivers refuse a constant index out of range, even where it is never reached.
    return literal(0), c:check(literal(false), format, { index }, { length }) or literal(false)
  end
  local inside = ir.binary("<", types.bool, ir.bits(offset), ir.bits(limit))
  local is_whole_buffer = node.resource and node.resource.kind == "buffer" and not width
  inside.bound = is_whole_buffer and { resource = node.resource, axis = 1, index = index } or nil
  local guard = c:check(inside, format, { index }, { length })
  if guard then
    guard.site.counts_from_zero = first == 0
  end
  return offset, guard
end

---@return any
local function host_index(object, key)
  return rawequal(object, math) and INTEGER_LIMITS[key] or object[key]
end

local function captured_entry(c, node, key)
  if key.op ~= "static" and key.constant == nil then
    key = scalars.index(c, key)
    return tables.index(c, node, key)
  elseif key.type == types.float then
    key = scalars.index(c, key)
  end
  local host_key = key.constant == nil and key.host or key.constant
  local _, value = pcall(host_index, node.host, host_key)
  if not _ then
    value = nil
  elseif value == nil and c.unrolling and types.is_integer(key.type) then
    return tables.index(c, node, key) -- a run-time test may keep this turn from getting here
  end
  local part = type(host_key) == "string" and "." .. host_key:gsub("[^%w_]", "?")
    or "[" .. tostring(key.constant) .. "]"
  return conversions.captured(value, (node.label or "table") .. part)
end

local function field(c, node, name)
  local data_type = node.type
  if node.resource and node.resource.kind == "image" and IMAGE_AXES[name] then
    return access.image_extent(node, IMAGE_AXES[name])
  elseif node.resource and node.resource.extents and IMAGE_AXES[name] then
    local extent = node.resource.extents[IMAGE_AXES[name]]
    return extent and ir.resource(extent) or literal(1)
  elseif data_type.family then
    return tables.field(c, node, name)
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

---@param c cs.Context
---@param node cs.Node a value, or a place that has not been loaded
---@param key cs.Node
---@return cs.Node place
function access.index(c, node, key)
  if node.op == "static" and (type(node.host) == "table" or type(node.host) == "userdata") then
    if type(key.host) ~= "string" then
      access.refuse_captured_object(c, node)
    end
    return captured_entry(c, node, key)
  elseif node.op == "table" then
    node = conversions.settle(c, node, "a table")
  end
  if type(key.host) == "string" then
    return field(c, node, key.host)
  elseif node.type.family then
    key = scalars.index(c, key)
    return tables.index(c, node, key)
  elseif not node.type.element then
    local resource = (node.variable and node.variable.value or node).resource
    local hint = resource and INDEX_ADVICE[resource.kind]
    c:fail("attempt to index %s%s", node, hint or "")
  end
  local root = ir.root(node)
  if not root.resource and not root.variable or node.op == "swizzle" then
    node = c:declare({
      name = "value",
      type = types.widened(node.type),
      value = conversions.load(node),
      is_copy = true,
    })
  end
  if not root.resource or node.type.kind == "vector" then
    access.prefer_constant(c, key)
  end
  local offset, guard = access.bounds(c, node, key)
  local place = node.type.kind == "vector" and offset.constant and ir.swizzle(node, { offset.constant + 1 })
    or ir.element(node, offset)
  place.guard, place.is_element = ir.both(node.guard, guard), true
  return place
end

---@param c cs.Context
---@param node cs.Node
---@param what string
---@return cs.Node[]? entries if the node is a list: a captured one, or one written in the kernel
function access.entries(c, node, what)
  node = node.op == "table" and conversions.settle(c, node, what) or node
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
    entries[i] = conversions.load(access.index(c, node, literal(i)))
  end
  return entries
end

---@param c cs.Context
---@param node cs.Node
---@return cs.Node node with its entries copied out, if it is one of several captured tables of one small shape
function access.by_value(c, node)
  local family = node.type.family
  if not (family and conversions.is_plain_data(family.sample)) then
    return node
  end
  local copy = { op = "table", type = types.static, keys = {} }
  node = c:simple(node, "row")
  if #family.sample > 0 and not access.length(c, node).constant then
    return node
  end
  for key, entry in next, family.sample do
    if not conversions.is_label(key, entry) then
      local part = access.index(c, node, conversions.captured(key))
      copy[#copy + 1], copy.keys[#copy + 1] = access.by_value(c, part), key
    end
  end
  return conversions.settle(c, copy, "a table")
end

---Fixes the indices of a place, so that later statements cannot move it.
---@param c cs.Context
---@param place cs.Node
---@param position integer in the block
function access.pin(c, place, position)
  place.guard = place.guard and c:pin(place.guard, "in_range", position)
  while place ~= ir.root(place) do
    place[2] = place[2] and c:pin(place[2], "index", position)
    place = place[1]
  end
end

---@param c cs.Context
---@param place cs.Node
---@param value cs.Node
function access.store(c, place, value)
  local root = ir.root(place)
  local owner = root.resource or root.variable
  if owner and owner.is_copy and owner.is_given then
    c:fail(
      "'%s' is a copy here; assign through the array that it came from, as in rows[i][j] = x",
      owner.name
    )
  elseif not owner or root == place or owner.is_copy or owner.kind == "table" or owner.fixed then
    c:fail(
      "this cannot be assigned to: only locals, buffers and arrays change, and captured values are frozen"
    )
  elseif owner.kind == "value" then
    c:fail("the parameter '%s' is read-only here; assign to it by its own name", owner.name)
  end
  local seen = {}
  for _, position in ipairs(place.positions or {}) do
    seen[position] = seen[position] and c:fail("a component cannot be assigned twice at once") or true
  end
  local part = place.op == "field" and ("the field '%s'"):format(place.name) or "an element"
  value = conversions.coerce(c, value, place.type, ("%s of '%s'"):format(part, owner.name))
  if place.guard and c.program.checked then
    value = c:simple(value) -- its own faults count even when the write is dropped
  end
  c:effect(ir.when(place.guard, ir.assign(place, value)))
end

return access
