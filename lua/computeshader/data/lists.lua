-- Lua lists to a device's bytes and back. The core does it, but on LuaJIT a loop over FFI memory is several
-- times quicker than the C interface, so plain numbers go that way.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"

local lists = {}

local ffi = rawget(_G, "jit") and require "ffi"
local C_TYPES = { float = "float", double = "double", int = "int32_t", uint = "uint32_t", uint8 = "uint8_t" }
-- Below this, compiling the loop costs more than it saves.
local LEAST_LENGTH = 1000
-- A table constructor stores a function's results far faster than the C interface can, but needs a stack for all.
local MOST_RESULTS = ffi and 1000 or 2 ^ 16
-- The longest list that LuaJIT can hold. In Lua 5.4 it would take 2 GiB.
local LONGEST = 2 ^ 27 - 2

---@param cells cs.Cells
---@param count integer
---@return string? c_type of the elements, if the FFI should convert them
local function c_type_of(cells, count)
  local layout = cells.layout
  return ffi
      and count >= LEAST_LENGTH
      and cells.stride == layout.size
      and jit.status()
      and C_TYPES[layout.type.name]
    or nil
end

---@param list any[]
---@param numbers any
---@param count integer
---@param must_be_exact? boolean
---@return boolean ok
local function store(list, numbers, count, must_be_exact)
  for i = 1, count do
    local value = list[i]
    if type(value) ~= "number" then
      return false
    end
    numbers[i - 1] = value
    if must_be_exact and numbers[i - 1] ~= value then
      return false
    end
  end
  return true
end

---@param cells cs.Cells
---@param rows any[][] lists of one length
---@param length integer the elements in each
---@param flat boolean each holds the numbers of so many vectors
---@return any memory as the core takes it
function lists.pack(cells, rows, length, flat)
  local block, address = core.block(#rows * length * cells.stride)
  local c_type = c_type_of(cells, #rows * length)
  local numbers, is_integer =
    c_type and ffi.cast(c_type .. " *", address), c_type and c_type:find("int") ~= nil
  for i = 1, #rows do
    local row, skipped = rows[i], (i - 1) * length
    if not (c_type and not getmetatable(row) and store(row, numbers + skipped, length, is_integer)) then
      errors.check(core.pack_elements(cells.layout.codec, cells.stride, row, length, flat, block, skipped))
    end
  end
  return block
end

---@param count integer
function lists.check_length(count)
  if count > LONGEST then
    errors.raise("memory", "%d elements are too many for one table; take them in parts, or use read()", count)
  end
end

---@param cells cs.Cells
---@param count integer
---@param bytes any a string or a block of that many elements
---@return any[]
function lists.from_bytes(cells, count, bytes)
  if count <= MOST_RESULTS then
    return { core.unpack_values(cells.layout.codec, cells.stride, bytes) }
  end
  return core.unpack_elements(cells.layout.codec, cells.stride, bytes)
end

---@param cells cs.Cells
---@param count integer
---@param fill fun(block: userdata) puts the elements' bytes into the block
---@return any[]
function lists.unpack(cells, count, fill)
  local block, address = core.block(count * cells.stride)
  fill(block)
  local c_type = c_type_of(cells, count)
  if not c_type then
    return lists.from_bytes(cells, count, block)
  end
  local list, numbers = require("table.new")(count + 1, 0), ffi.cast(c_type .. " *", address)
  for i = 1, count do
    local value = numbers[i - 1]
    list[i] = value == value and value or 0 / 0 -- LuaJIT would take some NaNs for other types of value
  end
  return block and list -- using the block here keeps the collector from freeing it during the loop
end

return lists
