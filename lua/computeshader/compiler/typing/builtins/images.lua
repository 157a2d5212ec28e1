-- The methods of images.
local access = require "computeshader.compiler.typing.access"
local conversions = require "computeshader.compiler.typing.conversions"
local ir = require "computeshader.compiler.ir.build"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"
local operators = require "computeshader.compiler.typing.operators"

local images = {}

---@return cs.Node coordinates, cs.Node? guard, integer next_argument
local function pixel(c, arguments)
  local image = arguments[1]
  local axes, parts, extents, inside = image.resource.axes, {}, {}, nil
  local vector = arguments[2] and arguments[2].type.kind == "vector" and c:simple(arguments[2], "position")
  if vector and vector.type.count ~= axes then
    c:fail("%s takes %d coordinates, not %s", image, axes, vector)
  end
  for axis = 1, axes do
    local part = vector and ir.component(vector, axis) or arguments[axis + 1] or ir.static(nil)
    part = scalars.index(c, part, "a pixel's " .. ("xyz"):sub(axis, axis))
    parts[axis], extents[axis] = c:simple(ir.convert(part, types.int), "at"), access.image_extent(image, axis)
    local is_within = ir.binary("<", types.bool, ir.bits(parts[axis]), ir.bits(extents[axis]))
    is_within.bound = { resource = image.resource, axis = axis, index = parts[axis] }
    inside = ir.both(inside, is_within)
  end
  local format = axes == 2 and "pixel (%%s, %%s) is outside '%s' (%%s by %%s)"
    or "pixel (%%s, %%s, %%s) is outside '%s' (%%s by %%s by %%s)"
  local guard = c:check(inside, format:format(image.resource.name), parts, extents)
  return ir.construct(types.vector(types.int, axes), parts), guard, vector and 3 or axes + 2
end

local methods = {}

function methods.get(c, arguments, texel)
  local coordinates, guard, extra = pixel(c, arguments)
  if arguments[extra] then
    c:fail("get takes only the coordinates of a pixel")
  end
  local node = { op = "texel", action = "get", type = texel, place = c:place(), arguments[1], coordinates }
  return guard and ir.select(guard, node, ir.zero(texel)) or node
end

function methods.sample(c, arguments, texel)
  local image, sampler = arguments[1], arguments[2]
  if #arguments < 3 or not sampler.resource or sampler.resource.kind ~= "sampler" then
    c:fail('sample takes a parameter of type "sampler" and coordinates, as in image:sample(sampler, uv)')
  end
  local position = arguments[3]
  if #arguments > 3 then
    position = { op = "table", type = types.static, keys = {} }
    for i = 3, #arguments do
      position[i - 2], position.keys[i - 2] = arguments[i], i - 2
    end
  end
  position =
    conversions.coerce(c, position, types.vector(types.float, image.resource.axes), "the position to sample")
  return { op = "texel", action = "sample", type = texel, place = c:place(), image, position, sampler }
end

function methods.set(c, arguments, texel)
  local coordinates, guard, last = pixel(c, arguments)
  if #arguments ~= last then
    c:fail("set takes the coordinates of a pixel, and then one number or vector, such as vec4(r, g, b, a)")
  end
  local value, scalar = arguments[last], texel.element
  local channels = access.entries(c, value, "a colour")
  if channels and #channels > 1 and #channels <= 4 then
    for i, channel in ipairs(channels) do
      channels[i] = conversions.coerce(c, channel, scalar, "a channel of " .. c.describe(arguments[1]))
    end
    value = ir.construct(types.vector(scalar, #channels), channels)
  elseif channels then
    c:fail("a colour is a list of 2 to 4 numbers, not of %d", #channels)
  end
  local width = types.width(operators.common(c, "set", { value }))
  value = c:simple(
    conversions.coerce(c, value, types.vector(scalar, width), "a pixel of " .. c.describe(arguments[1]))
  )
  local zero, one = ir.literal(0, scalar), ir.literal(1, scalar)
  local parts = ({ { value, value, value, one }, { value, zero, one }, { value, one } })[width]
  local node = {
    op = "texel",
    action = "set",
    place = c:place(),
    arguments[1],
    coordinates,
    parts and ir.construct(texel, parts) or value,
  }
  c:effect(ir.when(guard, { op = "evaluate", node }))
end

---@param c cs.Context
---@param name string
---@param arguments cs.Node[] the image first
---@return cs.Node[] results
function images.call(c, name, arguments)
  local method = methods[name]
    or c:fail("an image has :get, :set, :sample, .width and .height, not :%s", name)
  local result = method(c, arguments, types.vector(arguments[1].resource.scalar, 4))
  if result then
    result.is_pixel = true
  end
  return { result }
end

return images
