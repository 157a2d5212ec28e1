local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local extents = require "computeshader.data.extents"
local host_data = require "computeshader.data.host_data"
local layouts = require "computeshader.data.layouts"
local objects = require "computeshader.base.objects"
local queue = require "computeshader.commands.queue"
local transfer = require "computeshader.memory.transfer"
local types = require "computeshader.data.types"

local buffer = {}

local NEW_KEYS = expect.set("access", "zeroed")
local VALUES_SHOWN, BYTES_SHOWN = 8, 256

---@param value any
---@param data_type cs.Type
---@return string
local function show(value, data_type)
  if type(value) ~= "table" then
    local is_float = data_type.name == "float" or data_type.name == "half"
    local is_number = type(value) == "number" and (is_float or data_type.name == "double")
    return is_number and ("%.7g"):format(value):gsub(",", ".")
      or data_type.kind == "opaque" and "..."
      or tostring(value)
  end
  local parts = {}
  for i, field in ipairs(data_type.fields or {}) do
    parts[i] = field.name .. " = " .. show(value[field.name], field.type)
  end
  for i, entry in ipairs(value) do
    parts[i] = show(entry, data_type.element)
  end
  return "{" .. table.concat(parts, ", ") .. "}"
end

---@class cs.Buffer: cs.Memory
---@operator len: integer
---@field type cs.TypeSpec of its elements
---@field size integer in bytes
---@field length integer
---@field list_type cs.Type
---@field whole? cs.Buffer that a slice is part of
---@field start? integer the slice's first byte in it
local Buffer = objects.class("Buffer", function(self, fields)
  local element = fields.cells.layout.type
  local count = math.min(fields.length, VALUES_SHOWN, math.floor(BYTES_SHOWN / fields.cells.stride))
  local heading = fields.dimensions and element.name .. " " .. extents.text(extents.of(fields))
    or types.array(element, fields.length).name
  local ok, values = pcall(self.totable, self, { count = count })
  if not ok and tostring(values):find(": device error: ") then
    return heading .. ": unreadable"
  elseif not ok then
    error(values, 0) -- a kernel's fault is raised only once, so it must not be lost here
  end
  for i = 1, count do
    values[i] = show(values[i], element)
  end
  values[count + 1] = count < fields.length and "..." or nil
  return #values > 0 and heading .. ": " .. table.concat(values, ", ") or heading
end)
transfer.add_methods(Buffer)

function core.metatables.Buffer:__len()
  return objects.fields(self, "Buffer").length
end

local IPAIRS_STEP = ipairs({})

---`buffer[offset]`. Lua 5.4's `ipairs` comes here too, and would leave out element 0.
function core.metatables.Buffer:__element(offset)
  local caller = offset == 1 and debug.getinfo(3, "f")
  if caller and caller.func == IPAIRS_STEP then
    errors.raise("argument", "ipairs counts from 1, and a Buffer from 0; use ipairs(buffer:totable())")
  end
  return (self:get(offset))
end

---@type cs.MemoryShape
local shape = {
  keys = queue.option_keys("offset", "count"),
  region = function(object, fields, options, given)
    if fields.before_use then
      fields.before_use()
    end
    local length, stride = fields.length, fields.cells.stride
    local offset = options.offset == nil and 0 or expect.whole(options.offset, "the offset", 0, length)
    local count = options.count ~= nil and expect.whole(options.count, "the count")
      or given
      or length - offset
    if given and given ~= count then
      errors.raise("argument", "the data has %d elements, and `count` says %d", given, count)
    elseif count > length - offset then
      errors.raise("argument", "%d elements from offset %d do not fit a buffer of %d", count, offset, length)
    end
    return { object, offset * stride, 0, 0, count * stride, 1, 1 }, count
  end,
}

buffer.shape = shape

---@param gpu cs.Device
---@param spec any an element's type, or that of an open array, which may fix the stride
---@return table fields those that a buffer has from its type; do not change them
function buffer.describe(gpu, spec)
  local device = objects.fields(gpu, "Device")
  local known = device.described_types
  if known and known[spec] then
    return known[spec]
  end
  local rules, list_type = device.dialect.layout_rules, types.parse(spec)
  if list_type.axes then
    errors.raise("argument", "%s is the type of a grid; make one with gpu:grid", list_type.name)
  end
  list_type = types.is_open_array(list_type) and list_type or types.array(list_type)
  local list = layouts.of(list_type, rules)
  if list.step == 0 then
    errors.raise("argument", "a buffer cannot hold %s, which has no size", list_type.element.name)
  end
  local cells = { layout = list.element, stride = list.step }
  local like = { device = gpu, type = types.spec(list_type.element), list_type = list_type, cells = cells }
  -- Only numbers and vectors are remembered, since a program can make other types without end.
  if type(spec) == "string" and not spec:find("[", 1, true) then
    device.described_types = known or {}
    device.described_types[spec] = like
  end
  return like
end

---Gives a Buffer fresh from the core its fields.
---@param object cs.Buffer
---@param like table the fields from `describe`, or those of another buffer
---@param length integer
---@param access cs.Access
---@return cs.Buffer
function buffer.adopt(object, like, length, access)
  local fields, cells = core.inspect(object), like.cells
  fields.device, fields.type, fields.list_type = like.device, like.type, like.list_type
  fields.cells, fields.before_use, fields.shape = cells, like.before_use, shape
  fields.length, fields.size, fields.access = length, length * cells.stride, access
  return object
end

---Raises unless the device can hold so many elements in one buffer.
---@param like table
---@param count number
function buffer.check_size(like, count)
  local size, limit = count * 1.0 * like.cells.stride, like.device.limits.buffer_size
  if size > limit then
    errors.raise("memory", "%.0f bytes are over this device's limits.buffer_size of %.0f", size, limit)
  end
end

---@param like table
---@param length integer
---@param memory any nil for zeros
---@param access cs.Access
---@param zeroed? any the option of that name
---@return cs.Buffer
function buffer.allocate(like, length, memory, access, zeroed)
  local may_be_stale = expect.optional(zeroed, "boolean", "`zeroed`") == false
  local gpu, size = like.device, length * like.cells.stride
  return buffer.adopt(
    objects.allocate(gpu, size, core.buffer, gpu, size, memory, may_be_stale),
    like,
    length,
    access
  )
end

---Drops the end of a buffer of whole words that no user has seen yet. Its memory stays as large as it was.
---Kernels remember the size of each userdata that they have met, so a new one takes its place.
---@param object cs.Buffer
---@param length integer
---@return cs.Buffer shorter
function buffer.shorten(object, length)
  local fields, shorter = core.inspect(object), errors.check(core.alias(object))
  core.release(object)
  errors.check(core.shorten(shorter, length * fields.cells.stride))
  return buffer.adopt(shorter, fields, length, fields.access)
end

---@param gpu cs.Device
---@param spec cs.TypeSpec
---@param contents integer|cs.HostData a count gives zeros
---@param options? { access?: cs.Access, zeroed?: boolean }
---@return cs.Buffer
function buffer.new(gpu, spec, contents, options)
  local like = buffer.describe(gpu, spec)
  local checked = expect.options(options, NEW_KEYS)
  local access = transfer.access(checked.access)
  local memory, length
  if type(contents) == "number" then
    length = expect.whole(contents, "the count")
    buffer.check_size(like, length)
  else
    memory, length = host_data.take(like.cells, contents, function(count)
      buffer.check_size(like, count)
    end)
  end
  return buffer.allocate(like, length, memory, access, checked.zeroed)
end

---@param at any
---@param side integer
---@return boolean
local function is_within(at, side)
  return type(at) == "number" and at >= 0 and at < side and at % 1 == 0
end

---@param fields any
---@param cell any[] coordinates that are not those of one of the grid's cells
local function refuse_cell(fields, cell)
  local extent = extents.of(fields)
  if #cell ~= #extent then
    local format = "a cell of a grid of %s has %d coordinates, not %d"
    errors.raise("argument", format, extents.text(extent), #extent, #cell)
  end
  for axis = 1, #extent do
    expect.whole(cell[axis], ("xyz"):sub(axis, axis), -(2 ^ 53 - 1))
  end
  local format = "cell (%s) is outside a grid of %s; cells count from 0"
  errors.raise("argument", format, table.concat(cell, ", "), extents.text(extent))
end

---@param fields any
---@param cell any[] its coordinates
---@return integer offset
function buffer.offset_of_cell(fields, cell)
  local x, y, z, width, height = cell[1], cell[2], #cell == 2 and 0 or cell[3], fields.width, fields.height
  if
    not (
      #cell == fields.dimensions
      and is_within(x, width)
      and is_within(y, height)
      and is_within(z, fields.depth)
    )
  then
    refuse_cell(fields, cell)
  end
  return math.floor((z * height + y) * width + x)
end

local offset_of_cell = buffer.offset_of_cell

---Takes an offset, or for a grid the coordinates of a cell, from the start of a method's arguments.
---@param fields any
---@return integer offset
---@return any rest the argument after those
local function locate(fields, x, y, z, rest)
  if type(y) == "number" then
    if not fields.dimensions then
      errors.raise("argument", "a plain Buffer has no rows; give one offset, or make it with gpu:grid")
    elseif type(z) == "number" then
      return offset_of_cell(fields, { x, y, z }), rest
    end
    return offset_of_cell(fields, { x, y }), z
  elseif is_within(x, fields.length) then
    return x, y
  elseif type(x) == "table" and fields.dimensions then
    return offset_of_cell(fields, expect.components(x)), y
  end
  local format = "offset %d is outside a buffer of %d; offsets count from 0"
  errors.raise("argument", format, expect.whole(x, "the offset"), fields.length)
  return 0
end

---@param object cs.Buffer
---@param fields any
---@param offset integer
---@return cs.Region
local function element_region(object, fields, offset)
  if fields.before_use then
    fields.before_use()
  end
  local stride = fields.cells.stride
  return { object, offset * stride, 0, 0, stride, 1, 1 }
end

---One element: `get(offset)`, or of a grid `get(x, y[, z])`, all from 0. Options may follow.
---@param ... any
---@return any value
---@return cs.ProfileEvent? profile
function Buffer:get(...)
  local fields = objects.fields(self, "Buffer")
  local offset, options = locate(fields, ...)
  local value, profile = transfer.get(fields, element_region(self, fields, offset), options)
  if profile then
    return value, profile
  end
  return value
end

---@param cells cs.Cells
---@param value any
---@return string bytes of one element, with its padding
local function pattern_of(cells, value)
  local bytes, padding = layouts.pack(cells.layout, value, "the value"), cells.stride - cells.layout.size
  return padding > 0 and bytes .. ("\0"):rep(padding) or bytes
end

---Sets one element: `set(offset, value)`, or of a grid `set(x, y[, z], value)`.
---@param ... any
function Buffer:set(...)
  local fields, count, x, y, z = objects.fields(self, "Buffer"), select("#", ...), ...
  local offset = locate(fields, x, count > 2 and y or nil, count > 3 and z or nil)
  if count > 4 or count > 2 and type(y) ~= "number" or count > 3 and type(z) ~= "number" then
    errors.raise("argument", "set takes an offset or a cell's coordinates, and then the value")
  end
  local pattern = pattern_of(fields.cells, (select(count > 2 and count or 2, ...)))
  transfer.fill(fields.device.main_queue, element_region(self, fields, offset), pattern)
end

---Sets every element, or those of a range, on the device.
---@param value any
---@param options? cs.RangeOptions
---@return cs.ProfileEvent? profile
function Buffer:fill(value, options)
  local fields = objects.fields(self, "Buffer")
  local checked = expect.options(options, shape.keys)
  local region, pattern = shape.region(self, fields, checked), pattern_of(fields.cells, value)
  return queue.perform(queue.choose(fields.device, checked), checked, transfer.fill, region, pattern)
end

---A Buffer over part of the same memory, which it keeps alive.
---@param offset integer from 0
---@param count? integer the rest by default
---@return cs.Buffer
function Buffer:slice(offset, count)
  local fields = objects.fields(self, "Buffer")
  local region, length =
    shape.region(self, fields, { offset = expect.whole(offset, "the offset"), count = count })
  local slice = errors.check(core.slice(self, region[2], region[5]))
  local own = core.inspect(slice)
  own.whole, own.start = fields.whole or self, (fields.start or 0) + region[2]
  return buffer.adopt(slice, fields, length, fields.access)
end

return buffer
