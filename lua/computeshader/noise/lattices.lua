-- One layer of each noise, at a place given as a lattice's cell (i, j, k) and an offset (u, v, w) within it.
-- The offsets may be dual numbers. Choices are expressions and not branches, so that a CPU can vectorise them.
local duals = require "computeshader.noise.duals"
local lang = require "computeshader.lang"

local lattices = {}

local max, min, hash, bxor, int = math.max, math.min, lang.hash, lang.bxor, lang.int
local positive, value_of = duals.positive, duals.value

-- Each scale is one over the most that its sum can be, whichever way the gradients point.
local PERLIN2_SCALE, PERLIN3_SCALE = 1.414, 0.9649
local SIMPLEX2_SCALE, SIMPLEX3_SCALE, SIMPLEX4_SCALE = 99.2, 76.8, 62.7
local COSINE, SINE = math.cos(math.pi / 8), math.sin(math.pi / 8)

---@param bits integer
---@return number fraction from 0 up to 1
function lattices.fraction(bits)
  return bits % 0x1000000 / 0x1000000
end
local fraction = lattices.fraction

---Moves `i` by whole periods, so that `i + step` lies in the first. The caller adds the step inside a hash's
---argument, where an integer of any size needs no check.
---@param i integer
---@param step integer
---@param period? integer 0 or nil for none
---@return integer
function lattices.wrap(i, step, period)
  if period == nil then
    return i
  end
  -- A float's division is much quicker than `%`, and exact here, since `i` is within a few periods of 0.
  local turns = int(math.floor((int(i + step) + 0.5) / max(period, 1)))
  return int(i - turns * period)
end
local wrap = lattices.wrap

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

---The same, for the 32 edges of a cube in four dimensions.
local function slope4(bits, x, y, z, w)
  local a, b, c = bits < 0xC0000000 and x or y, bits < 0x80000000 and y or z, bits < 0x40000000 and z or w
  return (bits % 2 < 1 and a or -a) + (bits % 4 < 2 and b or -b) + (bits % 8 < 4 and c or -c)
end

local function level(bits)
  return 2 * fraction(bits) - 1
end

local function fade(t)
  return t * t * t * (t * (t * 6 - 15) + 10)
end

local function blend(a, b, t)
  return a + (b - a) * t
end

---@param corner function what a corner gives, from its hash and the offset from it
---@param scale number
---@return function noise which blends the corners of a square, and repeats after `ni` by `nj` of them
local function on_squares(corner, scale)
  return function(key, i, j, u, v, ni, nj)
    local left, right = hash(key, wrap(i, 0, ni)), hash(key, wrap(i, 1, ni) + 1)
    local j0, j1 = wrap(j, 0, nj), wrap(j, 1, nj)
    local near = blend(corner(hash(left + j0), u, v), corner(hash(right + j0), u - 1, v), fade(u))
    local far =
      blend(corner(hash(left + j1 + 1), u, v - 1), corner(hash(right + j1 + 1), u - 1, v - 1), fade(u))
    return scale * blend(near, far, fade(v))
  end
end

---The same, on cubes.
local function on_cubes(corner, scale)
  local function edge(line, k, u, v, w, nk)
    local near, far = hash(line + wrap(k, 0, nk)), hash(line + wrap(k, 1, nk) + 1)
    return blend(corner(near, u, v, w), corner(far, u, v, w - 1), fade(w))
  end
  local function face(plane, j, k, u, v, w, nj, nk)
    local near, far = hash(plane + wrap(j, 0, nj)), hash(plane + wrap(j, 1, nj) + 1)
    return blend(edge(near, k, u, v, w, nk), edge(far, k, u, v - 1, w, nk), fade(v))
  end
  return function(key, i, j, k, u, v, w, ni, nj, nk)
    local left, right = hash(key, wrap(i, 0, ni)), hash(key, wrap(i, 1, ni) + 1)
    return scale * blend(face(left, j, k, u, v, w, nj, nk), face(right, j, k, u - 1, v, w, nj, nk), fade(u))
  end
end

lattices.perlin2, lattices.perlin3 = on_squares(slope2, PERLIN2_SCALE), on_cubes(slope3, PERLIN3_SCALE)
lattices.value2, lattices.value3 = on_squares(level, 1.0), on_cubes(level, 1.0)

-- Simplex noise takes the cell and the offset in skewed coordinates, where its simplices fill cubes.

---By the number of axes: the share of the coordinates' sum that skewing adds to each, and that unskewing takes.
lattices.SKEWS = { [2] = (math.sqrt(3) - 1) / 2, [3] = 1 / 3, [4] = (math.sqrt(5) - 1) / 4 }
local UNSKEW2, UNSKEW3, UNSKEW4 = (3 - math.sqrt(3)) / 6, 1 / 6, (5 - math.sqrt(5)) / 20

---Regular triangles never repeat along both axes. A lattice that is skewed by a third, which is nearly
---regular, repeats every three units. Unskewing it takes 1 / (3 + axes).
lattices.TILED_SKEW, lattices.TILED_STEP = 1 / 3, 3

---The hash of a corner of that lattice, from its unskewed place in whole numbers, taken round the periods.
local function tiled_hash(key, corner, periods)
  local sum, parts, bits = 0, 3 + #corner, hash(key)
  for axis = 1, #corner do
    sum = int(sum + corner[axis])
  end
  for axis = 1, #corner do
    bits = hash(bits + wrap(int(parts * corner[axis] - sum), 0, int(parts * periods[axis])))
  end
  return bits
end

---A corner's pull ends at the far side of its simplex, so that the sum has no seams.
local function falloff(distance_squared)
  local t = positive(0.5 - distance_squared)
  return (t * t) * (t * t)
end

local function corner2(word, x, y)
  return falloff(x * x + y * y) * slope2(hash(word), x, y)
end

---@param periods? integer[]
---@return cs.Real
function lattices.simplex2(key, i, j, across, up, periods)
  local share = periods and 1 / 5 or UNSKEW2
  local unskew, is_lower = (across + up) * share, value_of(across) > value_of(up)
  local u, v = across - unskew, up - unskew
  local first, middle, last
  if periods then
    local di = is_lower and 1 or 0
    first, last = tiled_hash(key, { i, j }, periods), tiled_hash(key, { i + 1, j + 1 }, periods)
    middle = tiled_hash(key, { i + di, j + 1 - di }, periods)
  else
    -- hash(key, i, j) is hash(bxor(hash(key, i), j)), so two corners share the first half.
    local left, right = hash(key, i), hash(key, i + 1)
    first, last = bxor(left, j), bxor(right, j + 1)
    middle = is_lower and bxor(right, j) or bxor(left, j + 1)
  end
  local du, dv = is_lower and share - 1 or share, is_lower and share or share - 1
  local sum = corner2(first, u, v)
    + corner2(middle, u + du, v + dv)
    + corner2(last, u + (2 * share - 1), v + (2 * share - 1))
  return SIMPLEX2_SCALE * sum
end

---The corner that is (di, dj, dk) from the cell's first.
local function corner3(key, i, j, k, u, v, w, periods, di, dj, dk)
  local unskew = (di + dj + dk) * UNSKEW3
  local x, y, z = u - di + unskew, v - dj + unskew, w - dk + unskew
  local bits = periods and tiled_hash(key, { i + di, j + dj, k + dk }, periods)
    or hash(key, i + di, j + dj, k + dk)
  return falloff(x * x + y * y + z * z) * slope3(bits, x, y, z)
end

local function leads(a, b)
  return value_of(a) >= value_of(b) and 1 or 0
end

---@param periods? integer[]
---@return cs.Real
function lattices.simplex3(key, i, j, k, u, v, w, periods)
  local unskew = (u + v + w) * UNSKEW3
  u, v, w = u - unskew, v - unskew, w - unskew
  -- The path to the far corner steps along the axes from the largest offset to the smallest.
  local uv, uw, vw = leads(u, v), leads(u, w), leads(v, w)
  local sum = corner3(key, i, j, k, u, v, w, periods, 0, 0, 0)
    + corner3(key, i, j, k, u, v, w, periods, min(uv, uw), min(1 - uv, vw), min(1 - uw, 1 - vw))
    + corner3(key, i, j, k, u, v, w, periods, max(uv, uw), max(1 - uv, vw), max(1 - uw, 1 - vw))
    + corner3(key, i, j, k, u, v, w, periods, 1, 1, 1)
  return SIMPLEX3_SCALE * sum
end

---@param periods? integer[]
---@return cs.Real
function lattices.simplex4(key, i, j, k, l, u, v, w, t, periods)
  local share = periods and 1 / 7 or UNSKEW4
  local uv, uw, ut, vw, vt, wt = leads(u, v), leads(u, w), leads(u, t), leads(v, w), leads(v, t), leads(w, t)
  local unskew = (u + v + w + t) * share
  ---The corner after some steps of that path. It has stepped along the axes that lead enough of the others.
  local function corner(steps)
    local function step(others)
      return steps == 4 and 1 or steps > 0 and others + steps > 3 and 1 or 0
    end
    local di, dj = step(uv + uw + ut), step(1 - uv + vw + vt)
    local dk, dl = step(2 - uw - vw + wt), step(3 - ut - vt - wt)
    local back = unskew - steps * share
    local a, b, c, d = u - di - back, v - dj - back, w - dk - back, t - dl - back
    local bits = periods and tiled_hash(key, { i + di, j + dj, k + dk, l + dl }, periods)
      or hash(key, i + di, j + dj, k + dk, l + dl)
    return falloff(a * a + b * b + c * c + d * d) * slope4(bits, a, b, c, d)
  end
  return SIMPLEX4_SCALE * (corner(0) + corner(1) + corner(2) + corner(3) + corner(4))
end

return lattices
