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

---@param from number|number[]
---@return number|number[]
local function mix(from, to, weight)
  if type(from) == "number" then
    return from + (to - from) * weight
  end
  local parts = {}
  for i = 1, #from do
    parts[i] = mix(from[i], to[i], weight)
  end
  return parts
end

---@return number[] results as `get` gives them
local function sample(self, type_name, ...)
  local position, extent = position_of(self, type_name, ...)
  local element, at = self.cells.layout.type, {}
  if element.kind ~= "vector" and element.kind ~= "scalar" or element == types.find("bool") then
    errors.raise("argument", "sample blends numbers and vectors, not cells of %s", element.name)
  end
  local function blend(axis)
    if axis == 0 then
      return { self:get(unpack(at)) }
    end
    local x = expect.type(position[axis], "number", AXES[axis])
    local near = x == x and clamp(x, extent[axis]) or 0
    local whole = math.floor(near)
    at[axis] = whole
    local from = blend(axis - 1)
    at[axis] = clamp(whole + 1, extent[axis])
    return mix(from, blend(axis - 1), x == x and near - whole + 0.0 or x)
  end
  return blend(#extent) --[[@as number[] ]]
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
  return sample(self, "Buffer", ...)[1]
end

---@param ... any
---@return number ...
function Image:sample(...)
  return unpack(sample(self, "Image", ...))
end

---The offset of a grid's cell.
---@param ... any
---@return integer
function Buffer:index(...)
  return buffer.offset_of_cell(self, (position_of(self, "Buffer", ...)))
end
