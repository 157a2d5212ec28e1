-- What grids and images share: coordinates, and the rules for reading at and beyond their edges.
local groups = require "computeshader.compiler.typing.builtins.groups"
local ir = require "computeshader.compiler.ir.build"
local operators = require "computeshader.compiler.typing.operators"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"

local cells = {}

local int, float, bool = types.int, types.float, types.bool
local arithmetic, literal, intrinsic = operators.arithmetic, ir.literal, ir.intrinsic
local AXES = { "x", "y", "z" }

---A grid or an image, as its methods see it.
---@class cs.Surface
---@field node cs.Node
---@field noun "cell"|"pixel"
---@field extents cs.Node[] one for each axis
---@field read fun(at: cs.Node[]): cs.Node the value at coordinates that are known to be inside

---The coordinates that follow the surface among a method's arguments: one number an axis, or one vector.
---@param c cs.Context
---@param surface cs.Surface
---@param arguments cs.Node[]
---@param name string the method's
---@param has_value? boolean whether more arguments must follow
---@return cs.Node[] coordinates
---@return integer next_argument
local function coordinates(c, surface, arguments, name, has_value)
  local axes, list = #surface.extents, {}
  arguments = has_value and arguments or groups.spread_ids(c, arguments, axes + 1)
  local vector = arguments[2] and arguments[2].type.kind == "vector" and c:simple(arguments[2], "position")
  local count = vector and 2 or axes + 1
  if vector and vector.type.count ~= axes then
    c:fail("%s takes %d coordinates, not %s", surface.node, axes, vector)
  elseif #arguments < count or (#arguments > count) ~= (has_value or false) then
    local form = table.concat(AXES, ", ", 1, axes) .. (has_value and ", value" or "")
    c:fail(
      "%s has %d axes, so write %s:%s",
      surface.node,
      axes,
      surface.node.resource.name,
      name .. "(" .. form .. ")"
    )
  end
  for axis = 1, axes do
    list[axis] = vector and ir.component(vector, axis) or arguments[axis + 1]
  end
  return list, count + 1
end

---@return cs.Node[] coordinates that are integers
---@return integer next_argument
local function whole_coordinates(c, surface, arguments, name, has_value)
  local list, next_argument = coordinates(c, surface, arguments, name, has_value)
  for axis, part in ipairs(list) do
    list[axis] = scalars.index(c, part, ("a %s's %s"):format(surface.noun, AXES[axis]))
  end
  return list, next_argument
end

---@class cs.Location
---@field at cs.Node[] ints
---@field inside cs.Node
---@field guard? cs.Node the same test as a check; nil in an unchecked kernel
---@field next_argument integer

---@param c cs.Context
---@param surface cs.Surface
---@param arguments cs.Node[]
---@param name string the method's
---@param has_value? boolean
---@return cs.Location
function cells.locate(c, surface, arguments, name, has_value)
  local given, next_argument = whole_coordinates(c, surface, arguments, name, has_value)
  local at, inside = {}, nil
  for axis, extent in ipairs(surface.extents) do
    given[axis] = c:simple(given[axis], "at")
    at[axis] = ir.convert(given[axis], int)
    local is_within = ir.binary("<", bool, ir.bits(given[axis]), ir.bits(extent))
    is_within.tests_index = true
    inside = ir.both(inside, is_within)
  end
  local format = ("%s (%s) is outside '%s' (%s)"):format(
    surface.noun,
    ("%s"):rep(#at, ", "),
    surface.node.resource.name,
    ("%s"):rep(#at, " by ")
  )
  local guard = c:check(inside --[[@as cs.Node]], format, given, surface.extents)
  return { at = at, inside = inside, guard = guard, next_argument = next_argument }
end

local function last_of(c, extent)
  return arithmetic(c, "-", extent, literal(1))
end

---@return cs.Node int the nearest to `x` from `low` to the last cell of the axis
local function clamped(c, x, extent, low)
  local last = last_of(c, extent)
  if ir.range(x) < low then
    x = intrinsic("max", int, x, literal(low))
  end
  local least = ir.convert(intrinsic("min", x.type, x, ir.convert(last, x.type)), int)
  return ir.bounded(least, low, select(2, ir.range(last)))
end

local function read_moved(c, surface, arguments, name, move)
  local at = whole_coordinates(c, surface, arguments, name)
  for axis, extent in ipairs(surface.extents) do
    at[axis] = c:simple(move(at[axis], extent), "at")
  end
  return surface.read(at)
end

---The methods that only read.
---@type table<string, fun(c: cs.Context, surface: cs.Surface, arguments: cs.Node[], name: string): cs.Node>
local methods = {}
cells.methods = methods

function methods.get(c, surface, arguments, name)
  local location = cells.locate(c, surface, arguments, name)
  local function read(condition)
    local value = surface.read(location.at)
    return condition and ir.select(condition, value, ir.zero(value.type)) or value
  end
  local result = read(location.guard)
  result.optional = { is_present = location.inside, value = read(location.inside) }
  return result
end

function methods.wrap(c, surface, arguments, name)
  return read_moved(c, surface, arguments, name, function(x, extent)
    return ir.convert(arithmetic(c, "%", x, extent), int)
  end)
end

function methods.clamp(c, surface, arguments, name)
  return read_moved(c, surface, arguments, name, function(x, extent)
    return clamped(c, x, extent, 0)
  end)
end

---@return cs.Node[] sides the cells on either side of `x`, which are one cell at and beyond an edge
---@return cs.Node weight of the second
local function straddle(c, x, extent)
  -- The float is clamped first, so that an infinity has a weight. The int is clamped too, in case of NaN.
  local last = c:simple(last_of(c, extent), "last")
  local zero, high = literal(0, float), ir.convert(last, float)
  local upper = ir.select(ir.binary(">", bool, x, high), high, x)
  local near = c:simple(ir.select(ir.binary("<", bool, x, zero), zero, upper), "near")
  local whole = c:simple(intrinsic("floor", float, near), "whole")
  local first = c:simple(clamped(c, intrinsic("to_int", int, whole), extent, 0), "first")
  local second = c:simple(clamped(c, arithmetic(c, "+", first, literal(1)), extent, 0), "second")
  return { first, second }, c:simple(ir.binary("-", float, near, whole), "weight")
end

function methods.sample(c, surface, arguments, name)
  local position, sides, weights = coordinates(c, surface, arguments, name), {}, {}
  for axis, extent in ipairs(surface.extents) do
    local x = scalars.coerce(c, position[axis], float, ("the %s to sample"):format(AXES[axis]))
    sides[axis], weights[axis] = straddle(c, c:simple(x, "position"), extent)
  end
  local at = {}
  local function blend(axis)
    if axis == 0 then
      local value = surface.read(at)
      if not types.is_numeric(value.type) then
        c:fail("sample blends numbers and vectors, and a cell of %s is %s", surface.node, value)
      end
      return ir.convert(value, types.like(value.type, float))
    end
    at[axis] = sides[axis][1]
    local from = c:simple(blend(axis - 1), "from")
    at[axis] = sides[axis][2]
    local change = arithmetic(c, "-", blend(axis - 1), from)
    return arithmetic(c, "+", from, arithmetic(c, "*", change, weights[axis]))
  end
  return blend(#sides)
end

return cells
