-- The extent of an image or a grid: a list of its two or three sides.
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"

local extents = {}

---@param size any
---@param what string
---@return integer[]
function extents.parse(size, what)
  local width, height, depth, axes = expect.triple(size, what, 1, 1)
  if axes == 1 then
    errors.raise("argument", "%s is { width, height } or { width, height, depth }", what)
  end
  return { width, height, axes == 3 and depth or nil }
end

---Sets the fields by which users read an object's extent.
---@param fields table
---@param extent integer[]
function extents.assign(fields, extent)
  fields.width, fields.height, fields.depth, fields.dimensions = extent[1], extent[2], extent[3] or 1, #extent
end

---@param object any an image, a grid, or the fields of one
---@return integer[]
function extents.of(object)
  return { object.width, object.height, object.dimensions == 3 and object.depth or nil }
end

---@param extent integer[]
---@return number cells a float, which cannot overflow
function extents.count(extent)
  return extent[1] * 1.0 * extent[2] * (extent[3] or 1)
end

---@param extent integer[]
---@return string text such as "640x480"
function extents.text(extent)
  return (extent[3] and "%dx%dx%d" or "%dx%d"):format(extent[1], extent[2], extent[3])
end

return extents
