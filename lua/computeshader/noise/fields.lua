-- Sums of octaves, and the options that shape them.
local checks = require "computeshader.noise.checks"
local duals = require "computeshader.noise.duals"
local lang = require "computeshader.lang"
local lattices = require "computeshader.noise.lattices"
local places = require "computeshader.noise.places"
local voronoi = require "computeshader.noise.voronoi"

local fields = {}

---Moves each octave's lattice off the others', or all would be zero at the origin.
local OCTAVE_SHIFT = 0.618

---@param seed? number
---@return integer
function fields.key_of(seed)
  seed = seed or 0
  checks.that(checks.is_number(seed), "the seed must be a finite number")
  if seed <= -2 ^ 32 or seed >= 2 ^ 32 then
    checks.that(
      seed + 1 ~= seed,
      "a seed this large must be an integer, since a float has lost its low digits"
    )
  end
  return math.floor(seed)
end

---The weighted mean of `layer(key, frequency, shift, x, y, z)` over some octaves.
---@param zero cs.Real of the kind that `layer` gives
---@param weighting? number how much an octave's low places damp the octaves after it
---@return cs.Real
function fields.octaves(layer, x, y, z, zero, base, octaves, lacunarity, gain, weighting)
  local sum, weights, weight, frequency, damping = zero, 0.0, 1.0, 1.0, weighting and zero + 1.0
  for octave = 1, octaves do
    local value = layer(lang.hash(base, octave), frequency, octave * OCTAVE_SHIFT, x, y, z)
    if weighting then
      value, damping = damping * value, damping * (1 - weighting / 2 * duals.positive(1 - value))
    end
    sum = sum + weight * value
    weights, weight, frequency =
      weights + math.abs(weight), weight * (gain or 0.5), frequency * (lacunarity or 2)
  end
  return sum / math.max(weights, 1.0)
end

local function on_grid(flat, solid)
  return function(key, frequency, shift, place)
    local c, o, n = places.locate(place, frequency, shift, 1)
    if #c == 2 then
      return flat(key, c[1], c[2], o[1], o[2], n[1], n[2])
    end
    return solid(key, c[1], c[2], c[3], o[1], o[2], o[3], n[1], n[2], n[3])
  end
end

fields.perlin = on_grid(lattices.perlin2, lattices.perlin3)
fields.value = on_grid(lattices.value2, lattices.value3)

---@param place cs.NoisePlace
---@return cs.Real
function fields.cubic(key, frequency, shift, place)
  local c, o, n = places.locate(place, frequency, shift, 1)
  return lattices.cubic(key, c[1], c[2], c[3], o[1], o[2], o[3], n[1], n[2], n[3])
end

---@param place cs.NoisePlace
---@param options cs.NoiseOptions
---@return number nearest, number second, integer id, number[] offset to the nearest point
---@return number[] frequencies along each axis
function fields.cell(key, frequency, shift, place, options)
  local jitter = options.jitter
  checks.that(jitter == nil or jitter >= 0 and jitter <= 1, "jitter must be from 0 to 1")
  -- A kernel is compiled on past a failed check, so a name that is unknown gets the default too.
  local metric = voronoi.METRICS[options.metric or "euclidean"] or voronoi.METRICS.euclidean
  local cell, offset, periods, frequencies = places.locate(place, frequency, shift, 1)
  local nearest, second, id, towards = voronoi.find(metric, key, cell, offset, jitter, periods)
  return nearest, second, id, towards, frequencies
end

---@param place cs.NoisePlace
---@param options cs.NoiseOptions
---@return number
function fields.cellular(key, frequency, shift, place, options)
  local result = voronoi.RESULTS[options.result or "distance"] or voronoi.RESULTS.distance
  local nearest, second, id = fields.cell(key, frequency, shift, place, options)
  return 2 * result(nearest, second, id) - 1
end

local function locate_skewed(place, frequency, shift)
  local skew = place.periods and lattices.TILED_SKEW or lattices.SKEWS[#place.point]
  local cell, offset, periods = places.locate(place, frequency, shift, lattices.TILED_STEP, skew)
  return cell, offset, place.periods and periods
end

---@param place cs.NoisePlace
---@return cs.Real
function fields.smooth_simplex(key, frequency, shift, place)
  local c, o, periods = locate_skewed(place, frequency, shift)
  return lattices.smooth_simplex(key, c[1], c[2], c[3], o[1], o[2], o[3], periods)
end

---@param place cs.NoisePlace
---@return cs.Real
function fields.simplex(key, frequency, shift, place)
  local c, o, periods = locate_skewed(place, frequency, shift)
  if #c == 2 then
    return lattices.simplex2(key, c[1], c[2], o[1], o[2], periods)
  elseif #c == 3 then
    return lattices.simplex3(key, c[1], c[2], c[3], o[1], o[2], o[3], periods)
  end
  return lattices.simplex4(key, c[1], c[2], c[3], c[4], o[1], o[2], o[3], o[4], periods)
end

local function shaped(key, frequency, shift, layer, place, options)
  local value, shape = layer(key, frequency, shift, place, options), options.shape
  if shape == nil then
    return value
  elseif shape == "pingpong" then
    -- It rises from -1 to 1 and falls back once for each bounce, as the value crosses its range.
    local turns = (value + 1) * ((options.bounces or 2) / 2)
    return 1 - 4 * duals.abs(turns - math.floor(duals.value(turns)) - 0.5)
  end
  return (2 * duals.abs(value) - 1) * (shape == "ridged" and -1.0 or 1.0)
end

---@param layer function such as `fields.simplex`
---@param point number[]
---@param options cs.NoiseOptions
---@param key integer
---@param has_gradient? boolean
---@return cs.Real noise a dual number if it has a gradient
function fields.sample(layer, point, options, key, has_gradient)
  local place, octaves, weighting =
    places.new(point, options, has_gradient), options.octaves, options.weighting
  if octaves == nil then
    return shaped(key, 1.0, 0.0, layer, place, options)
  end
  checks.that(weighting == nil or weighting >= 0 and weighting <= 1, "weighting must be from 0 to 1")
  local zero = has_gradient and duals.new(0.0, place.point[1].gradient * 0.0) or 0.0
  local lacunarity, gain = options.lacunarity, options.gain
  return fields.octaves(shaped, layer, place, options, zero, key, octaves, lacunarity, gain, weighting)
end

return fields
