-- Noise for procedural generation. It is plain Lua, so it runs on the host and in kernels alike.
local checks = require "computeshader.noise.checks"
local fields = require "computeshader.noise.fields"
local lang = require "computeshader.lang"
local lattices = require "computeshader.noise.lattices"
local places = require "computeshader.noise.places"
local voronoi = require "computeshader.noise.voronoi"

local noise = {}

local floor, min, hash = math.floor, math.min, lang.hash
local that, is_number = checks.that, checks.is_number
local fraction, key_of, part_of = lattices.fraction, fields.key_of, places.part_of

local SKEW2, SKEW3 = lattices.SKEWS[2], lattices.SKEWS[3]
local JUST_UNDER_ONE = 1 - 2 ^ -24

---@class cs.NoiseOptions
---@field seed? integer 0 by default
---@field frequency? number features in a unit of the coordinates, 1 by default
---@field origin? cs.Vector|integer[] whole numbers that are added to the coordinates with no loss of detail
---@field period? number|cs.Vector|number[] the distance after which it repeats along each axis; 0 for never
---@field octaves? integer how many layers to add up
---@field lacunarity? number each octave's frequency over the last one's, 2 by default
---@field gain? number each octave's weight over the last one's, 0.5 by default
---@field weighting? number from 0 (the default) to 1: how much an octave's low places damp the finer octaves
---@field shape? "ridged"|"billow"|"pingpong" folds each octave, into sharp crests, sharp valleys or bands
---@field bounces? number how many bands "pingpong" makes, 2 by default
---@field plane? "xy"|"xz" turns 3D noise so that slices along this plane show no grain
---@field gradient? boolean gives the gradient as a second result
---@field amplitude? number the most that `warp` moves a point along an axis
---@field jitter? number how far Voronoi points stray from a square grid, from 0 to 1 (the default)
---@field metric? "euclidean"|"squared"|"manhattan"|"chebyshev"|"hybrid"
---@field result? "distance"|"second"|"border"|"sum"|"product"|"ratio"|"cell" what `cellular` gives

local PLACING = "seed, frequency, origin, period"
local LAYERING = PLACING .. ", octaves, lacunarity, gain, weighting, shape, bounces, plane"
local check_field, check_curl = checks.options(LAYERING .. ", gradient"), checks.options(LAYERING)
local check_warp = checks.options(LAYERING .. ", amplitude")
local check_voronoi = checks.options(PLACING .. ", jitter, metric")
local check_cellular = checks.options(LAYERING .. ", jitter, metric, result")
local NOT_NUMBERS = "noise takes coordinates that are finite numbers"

local function arguments(check, most_axes, ...)
  local point, options = places.arguments(...)
  that(#point >= 2 and #point <= most_axes, "noise takes 2 or 3 coordinates, and simplex and warp also 4")
  for _, x in ipairs(point) do
    that(is_number(x), NOT_NUMBERS)
  end
  check(options)
  return point, options, key_of(options.seed)
end

---@alias cs.NoiseField fun(point: cs.Vector|number[]|number, ...: number|cs.NoiseOptions): number, cs.Vector

---@return cs.NoiseField
local function field(layer, most_axes, check)
  return function(...)
    local point, options, key = arguments(check or check_field, most_axes, ...)
    local found = fields.sample(layer, point, options, key, options.gradient)
    if options.gradient then
      return found.value, found.gradient
    end
    return found ---@diagnostic disable-line: missing-return-value
  end
end

---Gradient noise from -1 to 1 in 2, 3 or 4 dimensions, with no grain along the axes.
noise.simplex = field(fields.simplex, 4)
---Gradient noise from -1 to 1 in 2 or 3 dimensions, on a square grid.
noise.perlin = field(fields.perlin, 3)
---A smooth blend of random values from -1 to 1, on a square grid in 2 or 3 dimensions.
noise.value = field(fields.value, 3)
---Splines through the same random values, which look less blocky.
noise.cubic = field(fields.cubic, 3)
---Simplex noise with wider, rounder features, in 2 or 3 dimensions.
noise.smooth_simplex = field(fields.smooth_simplex, 3)
---Voronoi cells as a number, mostly from -1 to 1, which takes octaves.
noise.cellular = field(fields.cellular, 3, check_cellular)

---The point, moved by simplex noise. Other noise that is taken there looks stirred.
---@param ... cs.Vector|number[]|number|cs.NoiseOptions the coordinates, and then any options
---@return cs.Vector
function noise.warp(...)
  local point, options, key = arguments(check_warp, 4, ...)
  local moved, amplitude = {}, options.amplitude or (0.25 / (options.frequency or 1))
  for axis, x in ipairs(point) do
    moved[axis] = x + amplitude * fields.sample(fields.simplex, point, options, hash(key, -axis))
  end
  return places.vector(moved)
end

---A velocity that swirls, and neither gathers nor spreads what it carries.
---@param ... cs.Vector|number[]|number|cs.NoiseOptions the coordinates, and then any options
---@return cs.Vector
function noise.curl(...)
  local point, options, key = arguments(check_curl, 3, ...)
  -- Simplex noise rises by about 3 over a feature's width, so this makes speeds about 1.
  local scale = 1 / (3 * (options.frequency or 1))
  local function slope(potential)
    return scale * fields.sample(fields.simplex, point, options, potential, true).gradient
  end
  if #point == 2 then
    local a = slope(key)
    return lang.vec2(a.y, -a.x)
  end
  -- A loop keeps one copy of the noise in a kernel. Three would be too long for a CPU to run as vectors.
  local a, b, c = lang.vec3(0), lang.vec3(0), lang.vec3(0)
  for axis = 0, 2 do
    a, b, c = b, c, slope(axis == 0 and key or hash(key, -axis))
  end
  return lang.vec3(c.y - b.z, a.z - c.x, b.x - a.y)
end

---@class cs.VoronoiCell
---@field id integer from 0 to 2^31 - 1, the same all over the cell
---@field point cs.Vector the cell's point, in the caller's coordinates
---@field distance number to that point, in widths of a cell
---@field second number the distance to the next nearest point

---The cell around the nearest of some scattered points, in 2 or 3 dimensions.
---@param ... cs.Vector|number[]|number|cs.NoiseOptions the coordinates, and then any options
---@return cs.VoronoiCell
function noise.voronoi(...)
  local point, options, key = arguments(check_voronoi, 3, ...)
  local nearest, second, id, towards, frequencies =
    fields.cell(key, 1.0, 0.0, places.new(point, options), options)
  local centre = {}
  for axis, x in ipairs(point) do
    centre[axis] = x + towards[axis] / frequencies[axis]
  end
  return { id = id, point = places.vector(centre), distance = nearest, second = second }
end

-- The short forms take no options and make no tables, which on the host is much quicker.

---Each takes its coordinates one by one, or as a vector.
local function planar(x, y, a, b, c, d)
  if type(x) == "table" then
    x, y, a, b, c, d = x.x, x.y, y, a, b, c
  end
  that(is_number(x) and is_number(y), NOT_NUMBERS)
  return x, y, a, b, c, d
end

local function spatial(x, y, z, a, b, c, d)
  if type(x) == "table" then
    x, y, z, a, b, c, d = x.x, x.y, x.z, y, z, a, b
  end
  that(is_number(x) and is_number(y) and is_number(z), NOT_NUMBERS)
  return x, y, z, a, b, c, d
end

---Gradient noise from -1 to 1, which is 0 at whole coordinates.
---@param x number|cs.Vector a vector takes the place of all the coordinates
---@param y? number
---@param seed? integer 0 by default
---@return number
function noise.perlin2(x, y, seed)
  x, y, seed = planar(x, y, seed)
  local i, j = floor(x), floor(y)
  return lattices.perlin2(key_of(seed), i, j, x - i, y - j)
end

---Gradient noise from -1 to 1, which is 0 at whole coordinates.
---@param x number|cs.Vector a vector takes the place of all the coordinates
---@param y? number
---@param z? number
---@param seed? integer 0 by default
---@return number
function noise.perlin3(x, y, z, seed)
  x, y, z, seed = spatial(x, y, z, seed)
  local i, j, k = floor(x), floor(y), floor(z)
  return lattices.perlin3(key_of(seed), i, j, k, x - i, y - j, z - k)
end

local function simplex2(x, y, key)
  local skew = (x + y) * SKEW2
  local i, j = floor(x + skew), floor(y + skew)
  return lattices.simplex2(key, i, j, part_of(x + skew, i), y + skew - j)
end

---Gradient noise from -1 to 1, on triangles.
---@param x number|cs.Vector a vector takes the place of all the coordinates
---@param y? number
---@param seed? integer 0 by default
---@return number
function noise.simplex2(x, y, seed)
  x, y, seed = planar(x, y, seed)
  return simplex2(x, y, key_of(seed))
end

local function simplex3(x, y, z, key)
  local skew = (x + y + z) * SKEW3
  local i, j, k = floor(x + skew), floor(y + skew), floor(z + skew)
  return lattices.simplex3(key, i, j, k, part_of(x + skew, i), y + skew - j, z + skew - k)
end

---Gradient noise from -1 to 1, on tetrahedra.
---@param x number|cs.Vector a vector takes the place of all the coordinates
---@param y? number
---@param z? number
---@param seed? integer 0 by default
---@return number
function noise.simplex3(x, y, z, seed)
  x, y, z, seed = spatial(x, y, z, seed)
  return simplex3(x, y, z, key_of(seed))
end

local function flat_layer(key, frequency, shift, x, y)
  return simplex2(x * frequency + shift, y * frequency - shift, key)
end

local function solid_layer(key, frequency, shift, x, y, z)
  return simplex3(x * frequency + shift, y * frequency - shift, z * frequency, key)
end

local function fractal(layer, x, y, z, seed, octaves, lacunarity, gain)
  local are_numbers = is_number(octaves or 0) and is_number(lacunarity or 0) and is_number(gain or 0)
  that(are_numbers, "octaves, lacunarity and gain must be finite numbers")
  return fields.octaves(layer, x, y, z, 0.0, key_of(seed), octaves or 5, lacunarity, gain)
end

---Octaves of `simplex2`, from -1 to 1.
---@param x number|cs.Vector a vector takes the place of all the coordinates
---@param y? number
---@param seed? integer 0 by default
---@param octaves? integer 5 by default
---@param lacunarity? number each octave's frequency over the last one's, 2 by default
---@param gain? number each octave's weight over the last one's, 0.5 by default
---@return number
function noise.fbm2(x, y, seed, octaves, lacunarity, gain)
  x, y, seed, octaves, lacunarity, gain = planar(x, y, seed, octaves, lacunarity, gain)
  return fractal(flat_layer, x, y, nil, seed, octaves, lacunarity, gain)
end

---Octaves of `simplex3`, from -1 to 1.
---@param x number|cs.Vector a vector takes the place of all the coordinates
---@param y? number
---@param z? number
---@param seed? integer 0 by default
---@param octaves? integer 5 by default
---@param lacunarity? number 2 by default
---@param gain? number 0.5 by default
---@return number
function noise.fbm3(x, y, z, seed, octaves, lacunarity, gain)
  x, y, z, seed, octaves, lacunarity, gain = spatial(x, y, z, seed, octaves, lacunarity, gain)
  return fractal(solid_layer, x, y, z, seed, octaves, lacunarity, gain)
end

---The distance to the nearest of some scattered points, one in each unit square: from 0 up to 1.
---@param x number|cs.Vector a vector takes the place of all the coordinates
---@param y? number
---@param seed? integer 0 by default
---@return number
function noise.worley2(x, y, seed)
  x, y, seed = planar(x, y, seed)
  local i, j, measure = floor(x), floor(y), voronoi.METRICS.euclidean.measure
  local nearest = voronoi.search(1, measure, key_of(seed), i, j, nil, x - i, y - j)
  return min(math.sqrt(nearest), JUST_UNDER_ONE)
end

local function cell_hash(x, y, z, seed)
  if type(x) == "table" and #places.list(x) == 2 then
    x, y, z, seed = x.x, x.y, y, z
  elseif type(x) == "table" then
    x, y, z, seed = x.x, x.y, x.z, y
  end
  that(is_number(x) and is_number(y or 0) and is_number(z or 0), NOT_NUMBERS)
  return hash(key_of(seed), floor(z or 0), floor(y or 0), floor(x))
end

---One value from 0 up to 1 for each unit square or cube: `random(x, y, seed)` or `random(x, y, z, seed)`.
---@param x number|cs.Vector a vector takes the place of all the coordinates
---@param y? number
---@param z? number
---@param seed? integer
---@return number
function noise.random(x, y, z, seed)
  return fraction(cell_hash(x, y, z, seed))
end

---A normally distributed number, with a mean of 0 and a standard deviation of 1. With the arguments of `random`
---it belongs to a unit square or cube. With none it is drawn from `math.random`.
---@param x? number|cs.Vector a vector takes the place of all the coordinates
---@param y? number
---@param z? number
---@param seed? integer
---@return number
function noise.normal(x, y, z, seed)
  local radius, turn
  if x == nil then
    radius, turn = math.random(), math.random()
  else
    local bits = cell_hash(x, y, z, seed)
    radius, turn = fraction(hash(bits, 1)), fraction(hash(bits, 2))
  end
  -- The Box-Muller transform. A device's logarithm of nearly 1 may come out above 0.
  return math.sqrt(math.abs(2 * math.log(1 - radius))) * math.cos(2 * math.pi * turn)
end

return noise
