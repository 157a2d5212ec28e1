-- From a caller's coordinates and options to a place on a lattice.
local checks = require "computeshader.noise.checks"
local duals = require "computeshader.noise.duals"
local fixed = require "computeshader.noise.fixed"
local lang = require "computeshader.lang"

local places = {}

local floor, int, that = math.floor, lang.int, checks.that
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

local VECTORS = { [2] = lang.vec2, [3] = lang.vec3, [4] = lang.vec4 }
local AXES = { "x", "y", "z", "w" }
---A little over a half, so that a tie such as 100 * 0.025 goes the same way in 32 bits and in 64.
local ROUNDING = 0.5037

---@param list number[]
---@return cs.Vector
function places.vector(list)
  return VECTORS[#list](unpack(list))
end

---Kernels have no `rawget`.
local function entry(record, name)
  for key, value in pairs(record) do
    if key == name then
      return value
    end
  end
  return nil
end

---@param value cs.Vector|number[]
---@return number[]
function places.list(value)
  if value.x == nil then
    return value
  end
  local list = {}
  if #value == 0 then -- a table of x, y and z, which under LuaJIT a vector on the host is too
    for axis, name in ipairs(AXES) do
      list[axis] = entry(value, name)
    end
  end
  for axis = 1, #value do
    list[axis] = value[axis - 1]
  end
  return list
end

---@param ... any coordinates, one by one or as a vector or a list, and then any options
---@return number[] point, table options
function places.arguments(...)
  local first, second = ...
  if type(first) == "table" then
    that(second == nil or type(second) == "table", "noise takes its options as a table, such as { seed = 1 }")
    return places.list(first), type(second) == "table" and second or {}
  end
  local point, options = {}, {}
  for _, given in ipairs({ ... }) do
    if type(given) == "table" then
      options = given
    else
      point[#point + 1] = given
    end
  end
  return point, options
end

local function for_each_axis(value, count)
  if type(value) == "number" then
    return { value, value, value, value }
  end
  local list = places.list(value)
  that(#list == count, "a period or an origin needs as many numbers as the point has")
  for _, number in ipairs(list) do
    that(checks.is_number(number), "a period or an origin must hold finite numbers")
  end
  return list
end

local ROOT_THIRD = math.sqrt(1 / 3)

---Turns space so that `up` runs along the lattice's long diagonal. A slice across that shows no squares.
local function upright(a, b, up)
  local shared = (a + b) * ((ROOT_THIRD - 1) / 2) + up * ROOT_THIRD
  return a + shared, b + shared, (up - a - b) * ROOT_THIRD
end

---@class cs.NoisePlace
---@field point cs.Real[]
---@field frequency number
---@field periods? number[]
---@field origin? integer[] 0 along an axis that has a period, where it is part of the point
---@field exact? cs.Fixed the next octave's frequency, for the origin
---@field lacunarity? cs.Fixed

---@param point number[]
---@param options cs.NoiseOptions
---@param has_gradient? boolean
---@return cs.NoisePlace
function places.new(point, options, has_gradient)
  local place = { point = {}, frequency = options.frequency or 1.0 }
  if options.period ~= nil then
    place.periods = for_each_axis(options.period, #point)
  end
  if options.origin ~= nil then
    local lacunarity = options.lacunarity or 2
    that(
      place.frequency >= 0 and lacunarity >= 0,
      "with an origin, frequency and lacunarity cannot be negative"
    )
    place.origin, place.exact, place.lacunarity = {}, fixed.new(place.frequency), fixed.new(lacunarity)
  end
  for axis = 1, #point do
    local x, period = point[axis] + 0.0, place.periods and place.periods[axis] or 0
    that(period >= 0, "a period cannot be negative")
    if place.origin then
      local origin = for_each_axis(options.origin, #point)[axis]
      that(
        int(origin) == origin and origin + 1 ~= origin,
        "an origin must be integers of 32 bits, as in an ivec2"
      )
      that(period % 1 == 0, "with an origin, a period must be a whole number")
      x = x + int(origin) % math.max(int(period), 1)
      place.origin[axis] = period > 0 and 0 or int(origin)
    end
    if place.periods then
      x = period > 0 and x % period or x
    end
    if has_gradient then
      local unit = {}
      for other = 1, #point do
        unit[other] = other == axis and 1.0 or 0.0
      end
      place.point[axis] = duals.new(x, places.vector(unit))
    else
      place.point[axis] = x
    end
  end
  if options.plane ~= nil then
    that(
      #point == 3 and not (place.origin or place.periods),
      "plane needs 3 coordinates, and no origin or period"
    )
    local p = place.point
    if #point == 3 and options.plane == "xy" then
      p[1], p[2], p[3] = upright(p[1], p[2], p[3])
    elseif #point == 3 then
      p[1], p[3], p[2] = upright(p[1], p[3], p[2])
    end
  end
  return place
end

---Far out a float has no fraction, which would put every point on a corner, where simplex noise is 0.
---There it drops the quarter that is taken off, and so leaves the one that is added.
---@param x cs.Real
---@param whole integer
---@return cs.Real
function places.part_of(x, whole)
  return x - 0.25 - whole + 0.25
end

---The origin's part of each lattice coordinate, as a whole number and a small float.
local function origin_on_lattice(place, skew)
  local wholes, fractions, shared_whole, shared_fraction = {}, {}, 0, 0.0
  if skew ~= nil then
    local skewed = fixed.multiply(place.exact, fixed.new(skew))
    for _, origin in ipairs(place.origin) do
      local whole, fraction = fixed.times(skewed, origin)
      shared_whole, shared_fraction = int(shared_whole + whole), shared_fraction + fraction
    end
  end
  for axis, origin in ipairs(place.origin) do
    local whole, fraction = fixed.times(place.exact, origin)
    wholes[axis], fractions[axis] = int(whole + shared_whole), fraction + shared_fraction
  end
  return wholes, fractions
end

---Finds the place on the lattice of the next octave.
---@param place cs.NoisePlace
---@param octave_frequency number over the first octave's
---@param shift number moves the lattice along x, and back along y
---@param step integer a period is a multiple of this many cells
---@param skew? number
---@return integer[] cell, cs.Real[] offset within it
---@return integer[] periods in cells, or none
---@return number[] frequencies along each axis
function places.locate(place, octave_frequency, shift, step, skew)
  local frequency = place.frequency * octave_frequency
  local scaled, periods, frequencies, sum = {}, {}, {}, 0.0
  for axis, x in ipairs(place.point) do
    frequencies[axis] = frequency
    if place.periods then
      local period = place.periods[axis]
      local cells = step * math.max(int(math.abs(period * frequency) / step + ROUNDING), 1)
      periods[axis], frequencies[axis] =
        period > 0 and int(cells) or 0, period > 0 and cells / period or frequency
    end
    scaled[axis] = x * frequencies[axis] + (axis == 1 and shift or axis == 2 and -shift or 0.0)
    sum = sum + scaled[axis]
  end
  local wholes, fractions
  if place.origin then
    wholes, fractions = origin_on_lattice(place, skew)
    local next_frequency = fixed.multiply(place.exact, place.lacunarity)
    place.exact.whole, place.exact.fraction = next_frequency.whole, next_frequency.fraction
  end
  local cell, offset = {}, {}
  for axis = 1, #scaled do
    local x = skew ~= nil and scaled[axis] + sum * skew or scaled[axis]
    x = fractions and x + fractions[axis] or x
    local whole = floor(duals.value(x))
    cell[axis] = int(whole + (wholes and wholes[axis] or 0))
    offset[axis] = skew ~= nil and axis == 1 and places.part_of(x, whole) or x - whole
  end
  return cell, offset, periods, frequencies
end

return places
