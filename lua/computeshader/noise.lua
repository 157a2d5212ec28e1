-- Noise for procedural generation. It is plain Lua, so it runs on the host and in kernels alike.
local lang = require "computeshader.lang"

local noise = {}

local floor, max, min, hash, bxor = math.floor, math.max, math.min, lang.hash, lang.bxor

-- Each scale is one over the most that its sum can be, whichever way the gradients point.
local PERLIN2_SCALE, PERLIN3_SCALE, SIMPLEX2_SCALE, SIMPLEX3_SCALE = 1.414, 0.9649, 99.2, 76.8
local SKEW2, UNSKEW2 = (math.sqrt(3) - 1) / 2, (3 - math.sqrt(3)) / 6
local COSINE, SINE = math.cos(math.pi / 8), math.sin(math.pi / 8)
local JUST_UNDER_ONE = 1 - 2 ^ -24
---Moves each octave's lattice off the others', or all would be zero at the origin.
local OCTAVE_SHIFT = 0.618

local function key_of(seed)
  seed = seed or 0
  if seed <= -2 ^ 32 or seed >= 2 ^ 32 then
    assert(seed + 1 ~= seed, "a seed this large must be an integer, since a float has lost its low digits")
  end
  return floor(seed)
end

---Each function takes its coordinates one by one, or as a vector.
local function planar(x, y, a, b, c, d)
  if type(x) == "table" then
    return x.x, x.y, y, a, b, c
  end
  return x, y, a, b, c, d
end

local function spatial(x, y, z, a, b, c, d)
  if type(x) == "table" then
    return x.x, x.y, x.z, y, z, a, b
  end
  return x, y, z, a, b, c, d
end

---The offset's part along one of eight directions, none of them an axis.
local function slope2(bits, x, y)
  local u, v = bits % 2 < 1 and x or -x, bits % 4 < 2 and y or -y
  return bits % 8 < 4 and COSINE * u + SINE * v or SINE * u + COSINE * v
end

---The same, towards the middle of one of a cube's twelve edges.
local function slope3(bits, x, y, z)
  local u, v = bits < 0xAAAAAAAA and x or y, bits < 0x55555555 and y or z
  return (bits % 2 < 1 and u or -u) + (bits % 4 < 2 and v or -v)
end

local function fade(t)
  return t * t * t * (t * (t * 6 - 15) + 10)
end

local function blend(a, b, t)
  return a + (b - a) * t
end

local function fraction(bits)
  return bits % 0x1000000 / 0x1000000
end

---Gradient noise from -1 to 1, which is 0 at whole coordinates.
---@param x number|cs.Vector a vector takes the place of all the coordinates
---@param y? number
---@param seed? integer 0 by default
---@return number
function noise.perlin2(x, y, seed)
  x, y, seed = planar(x, y, seed)
  local key, i, j = key_of(seed), floor(x), floor(y)
  local u, v = x - i, y - j
  local left, right = hash(key, i), hash(key, i + 1)
  local near = blend(slope2(hash(left + j), u, v), slope2(hash(right + j), u - 1, v), fade(u))
  local far = blend(slope2(hash(left + j + 1), u, v - 1), slope2(hash(right + j + 1), u - 1, v - 1), fade(u))
  return PERLIN2_SCALE * blend(near, far, fade(v))
end

local function perlin_edge(line, k, u, v, w)
  return blend(slope3(hash(line + k), u, v, w), slope3(hash(line + k + 1), u, v, w - 1), fade(w))
end

local function perlin_face(plane, j, k, u, v, w)
  return blend(
    perlin_edge(hash(plane + j), k, u, v, w),
    perlin_edge(hash(plane + j + 1), k, u, v - 1, w),
    fade(v)
  )
end

---Gradient noise from -1 to 1, which is 0 at whole coordinates.
---@param x number|cs.Vector a vector takes the place of all the coordinates
---@param y? number
---@param z? number
---@param seed? integer 0 by default
---@return number
function noise.perlin3(x, y, z, seed)
  x, y, z, seed = spatial(x, y, z, seed)
  local key, i, j, k = key_of(seed), floor(x), floor(y), floor(z)
  local u, v, w = x - i, y - j, z - k
  local left, right =
    perlin_face(hash(key, i), j, k, u, v, w), perlin_face(hash(key, i + 1), j, k, u - 1, v, w)
  return PERLIN3_SCALE * blend(left, right, fade(u))
end

---A corner's pull ends at the far side of its simplex, so that the sum has no seams.
local function falloff(distance_squared)
  local t = max(0.0, 0.5 - distance_squared)
  return (t * t) * (t * t)
end

---Far out a float has no fraction, which would put every point on a corner, where the noise is 0.
---There it drops the quarter that is taken off, and so leaves the one that is added.
local function part_of(x, whole)
  return x - 0.25 - whole + 0.25
end

local function corner2(word, x, y)
  return falloff(x * x + y * y) * slope2(hash(word), x, y)
end

local function simplex2(x, y, key)
  local skew = (x + y) * SKEW2
  local i, j = floor(x + skew), floor(y + skew)
  local across, up = part_of(x + skew, i), y + skew - j
  local unskew, is_lower = (across + up) * UNSKEW2, across > up
  local u, v = across - unskew, up - unskew
  -- hash(key, i, j) is hash(bxor(hash(key, i), j)), so two corners share the first half.
  local left, right = hash(key, i), hash(key, i + 1)
  local du, dv = is_lower and UNSKEW2 - 1 or UNSKEW2, is_lower and UNSKEW2 or UNSKEW2 - 1
  local sum = corner2(bxor(left, j), u, v)
    + corner2(is_lower and bxor(right, j) or bxor(left, j + 1), u + du, v + dv)
    + corner2(bxor(right, j + 1), u + (2 * UNSKEW2 - 1), v + (2 * UNSKEW2 - 1))
  return SIMPLEX2_SCALE * sum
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

---The corner that is (di, dj, dk) from the cell's first.
local function corner3(key, i, j, k, u, v, w, di, dj, dk)
  local unskew = (di + dj + dk) * (1 / 6)
  local x, y, z = u - di + unskew, v - dj + unskew, w - dk + unskew
  return falloff(x * x + y * y + z * z) * slope3(hash(key, i + di, j + dj, k + dk), x, y, z)
end

local function simplex3(x, y, z, key)
  local skew = (x + y + z) * (1 / 3)
  local i, j, k = floor(x + skew), floor(y + skew), floor(z + skew)
  local u, v, w = part_of(x + skew, i), y + skew - j, z + skew - k
  local unskew = (u + v + w) * (1 / 6)
  u, v, w = u - unskew, v - unskew, w - unskew
  -- The path to the far corner steps along the axes from the largest offset to the smallest.
  local uv, uw, vw = u >= v and 1 or 0, u >= w and 1 or 0, v >= w and 1 or 0
  local sum = corner3(key, i, j, k, u, v, w, 0, 0, 0)
    + corner3(key, i, j, k, u, v, w, min(uv, uw), min(1 - uv, vw), min(1 - uw, 1 - vw))
    + corner3(key, i, j, k, u, v, w, max(uv, uw), max(1 - uv, vw), max(1 - uw, 1 - vw))
    + corner3(key, i, j, k, u, v, w, 1, 1, 1)
  return SIMPLEX3_SCALE * sum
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

local function layers(layer, x, y, z, seed, octaves, lacunarity, gain)
  local sum, weights, weight, frequency, base = 0.0, 0.0, 1.0, 1.0, key_of(seed)
  for octave = 1, octaves or 5 do
    local shift, key = octave * OCTAVE_SHIFT, hash(base, octave)
    sum = sum + weight * layer(x * frequency + shift, y * frequency - shift, z * frequency, key)
    weights, weight, frequency =
      weights + math.abs(weight), weight * (gain or 0.5), frequency * (lacunarity or 2)
  end
  return sum / max(weights, 1.0)
end

local function flat_layer(x, y, _, seed)
  return simplex2(x, y, seed)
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
  return layers(flat_layer, x, y, 0.0, seed, octaves, lacunarity, gain)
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
  return layers(simplex3, x, y, z, seed, octaves, lacunarity, gain)
end

---The distance to the nearest of some scattered points, one in each unit square: from 0 up to 1.
---@param x number|cs.Vector a vector takes the place of all the coordinates
---@param y? number
---@param seed? integer 0 by default
---@return number
function noise.worley2(x, y, seed)
  x, y, seed = planar(x, y, seed)
  local key, i, j, nearest = key_of(seed), floor(x), floor(y), 1.0
  for di = -1, 1 do
    for dj = -1, 1 do
      local bits = hash(key, i + di, j + dj)
      local u, v = di + fraction(bits) - (x - i), dj + fraction(hash(bits)) - (y - j)
      nearest = min(nearest, u * u + v * v)
    end
  end
  return min(math.sqrt(nearest), JUST_UNDER_ONE)
end

---One value from 0 up to 1 for each unit square or cube: `random(x, y, seed)` or `random(x, y, z, seed)`.
---@param x number|cs.Vector a vector takes the place of all the coordinates
---@param y? number
---@param z? number
---@param seed? integer
---@return number
function noise.random(x, y, z, seed)
  if type(x) == "table" and #x == 2 then
    x, y, z, seed = x.x, x.y, y, z
  else
    x, y, z, seed = spatial(x, y, z, seed)
  end
  return fraction(hash(key_of(seed), floor(z or 0), floor(y or 0), floor(x)))
end

return noise
