-- Grids: buffers whose elements lie in rows, with x running fastest.
local buffer = require "computeshader.memory.buffer"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local extents = require "computeshader.data.extents"
local host_data = require "computeshader.data.host_data"
local objects = require "computeshader.base.objects"
local transfer = require "computeshader.memory.transfer"
local types = require "computeshader.data.types"
require "computeshader.memory.edges"

local grid = {}

---@class cs.Grid: cs.Buffer
---@field width integer
---@field height integer
---@field depth integer 1 for a 2D grid
---@field dimensions 2|3

local NEW_KEYS = expect.set("data", "access", "zeroed")

---@param extent integer[]
---@param count integer
local function check_count(extent, count)
  if count ~= extents.count(extent) then
    local format = "the data has %d elements, and a grid of %s has %.0f"
    errors.raise("argument", format, count, extents.text(extent), extents.count(extent))
  end
end

---As a buffer's, but data with no `offset` or `count` must cover the grid, and may come in rows.
---@type cs.MemoryShape
local shape = {
  keys = buffer.shape.keys,
  extent = function(_, fields, options)
    return options.offset == nil and options.count == nil and extents.of(fields) or nil
  end,
  region = function(object, fields, options, given)
    if given and given ~= fields.length and options.offset == nil and options.count == nil then
      check_count(extents.of(fields), given)
    end
    return buffer.shape.region(object, fields, options, given)
  end,
}

---@param gpu cs.Device
---@param spec cs.TypeSpec of a cell
---@param size integer[] `{ width, height[, depth] }`
---@param options? { data?: cs.HostData, access?: cs.Access, zeroed?: boolean }
---@return cs.Grid
function grid.new(gpu, spec, size, options)
  objects.fields(gpu, "Device")
  local given_type, extent = types.parse(spec), extents.parse(size, "a grid's size")
  if given_type.axes and given_type.axes ~= #extent then
    local format = "the type %s has %d axes, and the size %s has %d"
    errors.raise("argument", format, given_type.name, given_type.axes, extents.text(extent), #extent)
  end
  local like = buffer.describe(gpu, given_type.axes and given_type.element or spec)
  local checked, count, memory = expect.options(options, NEW_KEYS), extents.count(extent), nil
  local access = transfer.access(checked.access)
  buffer.check_size(like, count)
  if checked.data ~= nil then
    memory = host_data.take(like.cells, checked.data, function(given)
      check_count(extent, given)
    end, extent)
  end
  local object = buffer.allocate(like, math.floor(count), memory, access, checked.zeroed)
  local fields = core.inspect(object)
  extents.assign(fields, extent)
  fields.shape = shape
  return object --[[@as cs.Grid]]
end

return grid
