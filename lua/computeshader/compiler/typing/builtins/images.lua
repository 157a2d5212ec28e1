-- The methods of images.
local access = require "computeshader.compiler.typing.access"
local cells = require "computeshader.compiler.typing.builtins.cells"
local conversions = require "computeshader.compiler.typing.conversions"
local grids = require "computeshader.compiler.typing.builtins.grids"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local operators = require "computeshader.compiler.typing.operators"
local values = require "computeshader.compiler.typing.values"

local images = {}

local function texel(c, action, image, position, argument)
  local data_type = action ~= "set" and types.vector(image.resource.scalar, 4) or nil
  return { op = "texel", action = action, type = data_type, place = c:place(), image, position, argument }
end

local function as_vector(at)
  return ir.construct(types.vector(types.int, #at), at)
end

---@return cs.Node table the arguments from `first` on, as if they stood in braces
local function as_list(c, arguments, first)
  local list = values.new_table(c)
  for i = first, #arguments do
    values.cell_of(list, i - first + 1).value = c:pin(arguments[i])
  end
  return list
end

---@param c cs.Context
---@param image cs.Node
---@return cs.Surface
local function surface_of(c, image)
  local surface = { node = image, noun = "pixel", extents = {} }
  for axis = 1, image.resource.axes do
    surface.extents[axis] = access.image_extent(image, axis)
  end
  function surface.read(at)
    return texel(c, "get", image, as_vector(at))
  end
  return surface
end

local methods = {}

function methods.sample(c, surface, arguments, name)
  local image, sampler = arguments[1], arguments[2]
  if not (sampler and sampler.resource and sampler.resource.kind == "sampler") then
    return cells.methods.sample(c, surface, arguments, name)
  elseif #arguments < 3 then
    c:fail("sample takes coordinates after the sampler, as in image:sample(sampler, uv)")
  end
  local position = #arguments > 3 and as_list(c, arguments, 3) or arguments[3]
  position =
    conversions.coerce(c, position, types.vector(types.float, image.resource.axes), "the position to sample")
  return texel(c, "sample", image, position, sampler)
end

---@return cs.Node colour a number or a vector
local function colour_of(c, arguments, first)
  local image, scalar = arguments[1], arguments[1].resource.scalar
  local channels = #arguments > first and access.entries(c, as_list(c, arguments, first), "a colour")
    or access.entries(c, arguments[first], "a colour")
  if not channels then
    return arguments[first]
  end
  local parts, width = {}, 0
  for i, channel in ipairs(channels) do
    local what = "a channel of " .. c.describe(image)
    parts[i] = conversions.coerce(c, channel, types.like(channel.type, scalar), what)
    width = width + types.width(channel.type)
  end
  if width < 2 or width > 4 then
    c:fail("a colour is a list of 2 to 4 numbers, not of %d", width)
  end
  return ir.construct(types.vector(scalar, width), parts)
end

function methods.set(c, surface, arguments, name)
  local image, scalar = surface.node, surface.node.resource.scalar
  local location = cells.locate(c, surface, arguments, name, true)
  local value = colour_of(c, arguments, location.next_argument)
  local width = types.width(operators.common(c, "set", { value }))
  value =
    c:simple(conversions.coerce(c, value, types.vector(scalar, width), "a pixel of " .. c.describe(image)))
  local zero, one = ir.literal(0, scalar), ir.literal(1, scalar)
  local parts = ({ { value, value, value, one }, { value, zero, one }, { value, one } })[width]
  value = parts and ir.construct(types.vector(scalar, 4), parts) or value
  c:effect(
    ir.when(location.guard, { op = "evaluate", texel(c, "set", image, as_vector(location.at), value) })
  )
end

---@param c cs.Context
---@param name string
---@param arguments cs.Node[] the image or the buffer first
---@return cs.Node[] results
function images.call(c, name, arguments)
  if arguments[1].resource.kind == "buffer" then
    return grids.call(c, name, arguments)
  end
  local method = methods[name]
    or cells.methods[name]
    or c:fail("an image has :get, :set, :wrap, :clamp, :sample, .width and .height, not :%s", name)
  local result = method(c, surface_of(c, arguments[1]), arguments, name)
  if result then
    result.is_pixel = true
  end
  return { result }
end

return images
