-- Sums of octaves, and the options that shape them.
local duals = require "computeshader.noise.duals"
local lang = require "computeshader.lang"
local lattices = require "computeshader.noise.lattices"
local places = require "computeshader.noise.places"

local fields = {}

---Moves each octave's lattice off the others', or all would be zero at the origin.
local OCTAVE_SHIFT = 0.618

---@param seed? number
---@return integer
function fields.key_of(seed)
  seed = seed or 0
  if seed <= -2 ^ 32 or seed >= 2 ^ 32 then
    assert(seed + 1 ~= seed, "a seed this large must be an integer, since a float has lost its low digits")
  end
  return math.floor(seed)
end

---The weighted mean of `layer(key, frequency, shift, x, y, z)` over some octaves.
---@param zero cs.Real of the kind that `layer` gives
---@return cs.Real
function fields.octaves(layer, x, y, z, zero, base, octaves, lacunarity, gain)
  local sum, weights, weight, frequency = zero, 0.0, 1.0, 1.0
  for octave = 1, octaves do
    sum = sum + weight * layer(lang.hash(base, octave), frequency, octave * OCTAVE_SHIFT, x, y, z)
    weights, weight, frequency =
      weights + math.abs(weight), weight * (gain or 0.5), frequency * (lacunarity or 2)
  end
  return sum / math.max(weights, 1.0)
end

---@param names string
---@return fun(options: table) check which refuses an option that is not among the names
function fields.options(names)
  local known, message = {}, "unknown noise option; this call takes " .. names
  for name in names:gmatch("%a+") do
    known[name] = true
  end
  return function(options)
    for name in pairs(options) do
      assert(known[name], message)
    end
  end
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
function fields.simplex(key, frequency, shift, place)
  local skew = place.periods and lattices.TILED_SKEW or lattices.SKEWS[#place.point]
  local c, o, n = places.locate(place, frequency, shift, lattices.TILED_STEP, skew)
  local periods = place.periods and n
  if #c == 2 then
    return lattices.simplex2(key, c[1], c[2], o[1], o[2], periods)
  elseif #c == 3 then
    return lattices.simplex3(key, c[1], c[2], c[3], o[1], o[2], o[3], periods)
  end
  return lattices.simplex4(key, c[1], c[2], c[3], c[4], o[1], o[2], o[3], o[4], periods)
end

local function shaped(key, frequency, shift, layer, place, shape)
  local value = layer(key, frequency, shift, place)
  if shape == nil then
    return value
  end
  return (2 * duals.abs(value) - 1) * (shape == "ridged" and -1.0 or 1.0)
end

---@param layer function `fields.perlin`, `fields.value` or `fields.simplex`
---@param point number[]
---@param options cs.NoiseOptions
---@param key integer
---@param has_gradient? boolean
---@return cs.Real noise a dual number if it has a gradient
function fields.sample(layer, point, options, key, has_gradient)
  local place, shape = places.new(point, options, has_gradient), options.shape
  assert(shape == nil or shape == "ridged" or shape == "billow", 'shape must be "ridged" or "billow"')
  if options.octaves == nil then
    return shaped(key, 1.0, 0.0, layer, place, shape)
  end
  local zero = has_gradient and duals.new(0.0, place.point[1].gradient * 0.0) or 0.0
  return fields.octaves(
    shaped,
    layer,
    place,
    shape,
    zero,
    key,
    options.octaves,
    options.lacunarity,
    options.gain
  )
end

return fields
