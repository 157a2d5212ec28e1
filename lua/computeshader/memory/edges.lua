-- The edge rules of grids and images on the host, which give what the same methods give in a kernel.
local buffer = require "computeshader.memory.buffer"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local extents = require "computeshader.data.extents"
local objects = require "computeshader.base.objects"
local types = require "computeshader.data.types"

local unpack = table.unpack or unpack
local AXES = { "x", "y", "z" }

---@return number[] position one number an axis
---@return integer[] extent
local function position_of(self, type_name, ...)
  local fields = objects.fields(self, type_name)
  if not fields.dimensions then
    errors.raise("argument", "a plain Buffer has no rows; make it with gpu:grid")
  end
  local position, extent = type((...)) == "table" and expect.components((...)) or { ... }, extents.of(fields)
  if #position ~= #extent then
    errors.raise(
      "argument",
      "a position in %s has %d coordinates, not %d",
      extents.text(extent),
      #extent,
      #position
    )
  end
  return position, extent
end

local function clamp(x, side)
  return math.min(math.max(x, 0), side - 1)
end

local function wrap(x, side)
  return x % side
end

local function moved(type_name, move)
  return function(self, ...)
    local position, extent = position_of(self, type_name, ...)
    local at = {}
    for axis, side in ipairs(extent) do
      at[axis] = move(expect.whole(position[axis], AXES[axis], -(2 ^ 53 - 1)), side)
    end
    return self:get(unpack(at))
  end
end

---@param from number|number[] a list is changed in place
---@return number|number[]
local function mix(from, to, weight)
  if type(from) == "number" then
    return from + (to - from) * weight
  end
  for i = 1, #from do
    from[i] = from[i] + (to[i] - from[i]) * weight
  end
  return from
end

-- The most bytes of a grid that are read at once for the sake of the cells at their two ends.
local WINDOW_BYTES = 65536

---The cells of a box with sides of 1 or 2, with x running fastest. Each read is a trip to the device, so a
---grid's rows come together where they are short.
---@param self cs.Buffer|cs.Image
---@param origin integer[]
---@param size integer[]
---@return any[]
local function corners_of(self, origin, size)
  local fields = core.inspect(self)
  if fields.format then
    return self:totable({ origin = origin, size = size })
  end
  local stride, codec, width = fields.cells.stride, fields.cells.layout.codec, fields.width
  local corners, row_bytes = {}, size[1] * stride
  local rows = width * stride <= WINDOW_BYTES and size[2] or 1
  for z = 0, (size[3] or 1) - 1 do
    for y = 0, size[2] - 1, rows do
      local offset = buffer.offset_of_cell(fields, origin) + (z * fields.height + y) * width
      local bytes = self:read({ offset = offset, count = (rows - 1) * width + size[1] })
      corners[#corners + 1] = bytes:sub(1, row_bytes) .. (rows == 2 and bytes:sub(-row_bytes) or "")
    end
  end
  return core.unpack_elements(codec, stride, table.concat(corners))
end

---@return number|number[] value
local function sample(self, type_name, ...)
  local position, extent = position_of(self, type_name, ...)
  local element, origin, size, weights = self.cells.layout.type, {}, {}, {}
  if element.kind ~= "vector" and element.kind ~= "scalar" or element == types.find("bool") then
    errors.raise("argument", "sample blends numbers and vectors, not cells of %s", element.name)
  end
  for axis, side in ipairs(extent) do
    local x = expect.type(position[axis], "number", AXES[axis])
    local near = x == x and clamp(x, side) or 0
    origin[axis] = math.floor(near)
    size[axis], weights[axis] = origin[axis] + 1 < side and 2 or 1, x == x and near - origin[axis] + 0.0 or x
  end
  local values = corners_of(self, origin, size)
  local count = #values
  for axis = 1, #extent do
    local step = size[axis]
    count = math.floor(count / step)
    for i = 1, count do
      values[i] = mix(values[(i - 1) * step + 1], values[i * step], weights[axis])
    end
  end
  return values[1]
end

---@class cs.Buffer
local Buffer = core.methods.Buffer
---@class cs.Image
local Image = core.methods.Image

---A grid's cell, with each coordinate taken round its axis.
---@type fun(self: cs.Buffer, x: any, y?: integer, z?: integer): any
Buffer.wrap = moved("Buffer", wrap)
---The grid's cell that is nearest to the position.
---@type fun(self: cs.Buffer, x: any, y?: integer, z?: integer): any
Buffer.clamp = moved("Buffer", clamp)
---@type fun(self: cs.Image, x: any, y?: integer, z?: integer): number, number?, number?, number?
Image.wrap = moved("Image", wrap)
---@type fun(self: cs.Image, x: any, y?: integer, z?: integer): number, number?, number?, number?
Image.clamp = moved("Image", clamp)

---A blend of the cells around a position. Whole coordinates give one cell, and the edges are clamped.
---@param ... any
---@return any value
function Buffer:sample(...)
  return sample(self, "Buffer", ...)
end

---@param ... any
---@return number ...
function Image:sample(...)
  local value = sample(self, "Image", ...)
  if type(value) == "number" then
    return value
  end
  return unpack(value)
end

---The offset of a grid's cell.
---@param ... any
---@return integer
function Buffer:index(...)
  return buffer.offset_of_cell(self, (position_of(self, "Buffer", ...)))
end
