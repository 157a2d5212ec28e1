-- The forms in which users hand over memory: lists, strings, pointers and LÖVE's Data.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local extents = require "computeshader.data.extents"
local formats = require "computeshader.data.formats"
local lists = require "computeshader.data.lists"
local types = require "computeshader.data.types"

local host_data = {}

---A light userdata, a LuaJIT pointer or array, or a LÖVE Data.
---@alias cs.Pointer lightuserdata|userdata

---@alias cs.HostData string|any[]|userdata|{ pointer: cs.Pointer, size: integer }

---The layout of one element of a buffer, or one pixel of an image, and the bytes from one to the next.
---@class cs.Cells
---@field layout cs.Layout
---@field stride integer
---@field format? cs.FormatName of an image

local POINTER_KEYS = expect.set("pointer", "size")
local FLOATS = expect.set("half", "float", "double")

---@param value any
---@return boolean
local function is_love_data(value)
  if type(value) ~= "userdata" or not rawget(_G, "love") then
    return false
  end
  local ok, is_data = pcall(function()
    return value:typeOf("Data") and value:getPointer() ~= nil
  end)
  return ok and is_data == true
end

---What a LÖVE Data says that it holds. Most kinds are plain bytes.
---@param data any
---@return string? title
---@return cs.Type? element nil for a format that is none of ours
local function contents_of(data)
  if data:typeOf("ImageData") or data:typeOf("CompressedImageData") then
    local format = formats.by_name[data:getFormat()]
    return ("an ImageData of format %s"):format(data:getFormat()), format and format.cells.layout.type
  elseif data:typeOf("SoundData") then
    local bits = data:getBitDepth()
    return ("a SoundData of %d bits"):format(bits), types.find(bits == 8 and "uint8" or "int16")
  end
end

---Raises if a LÖVE Data holds other pixels or samples than the cells do, since bytes are never converted.
---@param cells cs.Cells
---@param data any anything else passes
---@param extent? integer[]
function host_data.check_contents(cells, data, extent)
  if not is_love_data(data) then
    return
  end
  local title, element = contents_of(data)
  if not title then
    return
  end
  local ours, theirs = types.scalar_of(cells.layout.type), element and types.scalar_of(element)
  local fits
  if cells.format then
    fits = element
      and element.count == cells.layout.type.count
      and ours
      and theirs
      and (ours == theirs or ours.size == 1 and theirs.size == 1)
  else -- Integers may hold packed pixels, but floats fit only floats.
    local has_floats = ours and (FLOATS[ours.name] or theirs and FLOATS[theirs.name])
    fits = not has_floats or ours == theirs or ours == types.find("uint8")
  end
  if not fits then
    local format = "%s does not fit %s, and bytes are not converted; make both of one format"
    errors.raise("argument", format, title, cells.format or cells.layout.type.name)
  end
  local has_rows = extent
    and data:typeOf("ImageData")
    and data:getSize() == data:getWidth() * data:getHeight() * cells.stride
  if extent and has_rows and data:getWidth() ~= extent[1] then
    local format = "the ImageData is %dx%d, and must be %s"
    errors.raise("argument", format, data:getWidth(), data:getHeight(), extents.text(extent))
  end
end

---What each FFI type that has been met is, by its number, since finding out from its name is slow.
---@type table<number, { is_array: boolean, is_pointer: boolean, is_constant: boolean }>
local ffi_kinds = {}

---@param value any
---@param written boolean
---@return number? address
---@return number? capacity where the value knows it
local function locate(value, written)
  if is_love_data(value) then
    return core.address(value:getPointer()), value:getSize()
  elseif type(value) ~= "cdata" then
    return core.address(value)
  end
  local ffi = require "ffi"
  local id = tonumber(ffi.typeof(value)) --[[@as number]]
  if not ffi_kinds[id] then
    local name = tostring(ffi.typeof(value))
    ffi_kinds[id] = {
      is_array = name:find("%]>$") ~= nil,
      is_pointer = name:find("%*>$") ~= nil,
      is_constant = name:find("const") ~= nil,
    }
  end
  local kind, is_type = ffi_kinds[id], tonumber(value) ~= nil -- a ctype itself has a number, and a pointer none
  if is_type or not (kind.is_pointer or kind.is_array) or written and kind.is_constant then
    return nil
  end
  return tonumber(ffi.cast("uintptr_t", ffi.cast("const void *", value))),
    kind.is_array and ffi.sizeof(value) or nil
end

---@param value any
---@param size integer
---@param written boolean
---@return table memory as the core takes it
function host_data.pointer(value, size, written)
  local address, capacity = locate(value, written)
  if not address then
    local expected = "a light userdata, a writable FFI pointer or array, or a LÖVE Data"
    errors.raise("argument", "the pointer must be %s, not %s", expected, errors.describe(value))
  elseif address == 0 or address > 2 ^ 53 then
    errors.raise("argument", "the pointer is null, or points nowhere")
  elseif capacity and capacity < size then
    errors.raise("argument", "the memory holds %d bytes, not the %d given", capacity, size)
  end
  return { address, size, value }
end

---Walking every key would double the cost of an upload. A list has none after its last.
---@param list table
---@param length integer
---@return boolean
local function ends_at(list, length)
  return next(list, length > 0 and rawget(list, length) ~= nil and length or nil) == nil
    and rawget(list, 0) == nil
end

---@param list any
---@param what string
---@return integer length
local function length_of(list, what)
  local length = #expect.type(list, "table", what)
  return ends_at(list, length) and length or expect.list(list, what)
end

---@param cells cs.Cells
---@param list table
---@return integer count
---@return boolean flat
local function measure_list(cells, list)
  local length, data_type = length_of(list, "the data"), cells.layout.type
  if data_type.kind ~= "vector" or type(rawget(list, 1)) == "table" or length == 0 then
    return length, false
  elseif length % data_type.count ~= 0 then
    errors.raise("argument", "a flat list of %d numbers is not whole %ss", length, data_type.name)
  end
  return math.floor(length / data_type.count), true
end

---@param value any
---@param data_type cs.Type
---@return boolean is_row it has more levels of lists than one value of the type has
local function is_row(value, data_type)
  if type(value) ~= "table" or data_type.kind == "scalar" then
    return type(value) == "table"
  end
  local first = rawget(value, 1)
  return first ~= nil and (not data_type.element or is_row(first, data_type.element))
end

local PARTS = { "elements", "rows", "layers" }

---Appends the rows of nested lists to `rows`, and raises unless they have the extent.
---@param rows any[][]
---@param list any
---@param extent integer[]
---@param axis integer
---@param parent string
---@param index? integer of `list` in its parent. A plain row is not given a name, which would cost more than its data.
local function gather_rows(rows, list, extent, axis, parent, index)
  local is_plain_row = axis == 1 and type(list) == "table" and not getmetatable(list)
  if is_plain_row and #list == extent[1] and ends_at(list, extent[1]) then
    rows[#rows + 1] = list
    return
  end
  local what = index and parent .. "[" .. index .. "]" or parent
  local length = length_of(list, what)
  if length ~= extent[axis] then
    local format = "%s has %d %s, and a size of %s needs %d"
    errors.raise("argument", format, what, length, PARTS[axis], extents.text(extent), extent[axis])
  elseif axis == 1 then
    local row = {} -- the core does not see entries that come from a metatable
    for i = 1, length do
      row[i] = list[i]
    end
    rows[#rows + 1] = row
    return
  end
  for i = 1, length do
    gather_rows(rows, list[i], extent, axis - 1, what, i)
  end
end

---@param cells cs.Cells
---@param data any
---@param check_count fun(count: integer) raises if there is no room; called before anything is converted
---@param extent? integer[] with which the data may be a list of rows, or of layers of rows
---@return any memory as the core takes it
---@return integer count of elements
function host_data.take(cells, data, check_count, extent)
  local memory, size = data, nil
  if type(data) == "string" then
    size = #data
  elseif is_love_data(data) then
    host_data.check_contents(cells, data, extent)
    size = data:getSize()
    memory = host_data.pointer(data, size, false)
  elseif type(data) ~= "table" then
    local expected = "a list, a byte string, a LÖVE Data or { pointer =, size = }"
    errors.raise("argument", "the data must be %s, not %s", expected, errors.describe(data))
  elseif rawget(data, "pointer") ~= nil then
    size = expect.whole(expect.options(data, POINTER_KEYS).size, "the pointer's size")
    memory = host_data.pointer(data.pointer, size, false)
  elseif extent and is_row(rawget(data, 1), cells.layout.type) then
    local rows, is_one_layer = {}, extent[3] == 1 and not is_row(data[1][1], cells.layout.type)
    gather_rows(rows, data, extent, is_one_layer and 2 or #extent, "data")
    check_count(#rows * extent[1])
    return lists.pack(cells, rows, extent[1], false), #rows * extent[1]
  else
    local count, flat = measure_list(cells, data)
    check_count(count)
    return lists.pack(cells, { data }, count, flat), count
  end
  if size % cells.stride ~= 0 then
    errors.raise("argument", "%d bytes are not a whole number of %d-byte elements", size, cells.stride)
  end
  local count = math.floor(size / cells.stride)
  check_count(count)
  return memory, count
end

return host_data
