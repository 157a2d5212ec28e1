-- One layer of each noise, at a place given as a lattice's cell (i, j, k) and an offset (u, v, w) within it.
-- The offsets may be dual numbers. Choices are expressions and not branches, so that a CPU can vectorise them.
local checks = require "computeshader.noise.checks"
local duals = require "computeshader.noise.duals"
local lang = require "computeshader.lang"

local lattices = {}

local max, min, hash, bxor, int = math.max, math.min, lang.hash, lang.bxor, lang.int
local positive, value_of = duals.positive, duals.value

-- Each scale is one over the most that its sum can be, whichever way the gradients point.
local PERLIN2_SCALE, PERLIN3_SCALE = 1.414, 0.9649
local SIMPLEX2_SCALE, SIMPLEX3_SCALE, SIMPLEX4_SCALE = 99.2, 76.8, 62.7
local CUBIC_SCALE = 0.8 -- for each axis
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

-- LuaJIT would compile a trace for each way through those choices at each corner. On the host it looks them up instead.
if rawget(_G, "jit") then
  local choose2, choose3, on_host, flat, solid, THIRD = slope2, slope3, checks.on_host, {}, {}, 0x55555555
  for index = 0, 15 do
    local bits = math.min(math.floor(index / 4) * 0x55555558, 0xFFFFFFFC) + index % 4
    flat[index] = { choose2(index, 1, 0), choose2(index, 0, 1) }
    solid[index] = { choose3(bits, 1, 0, 0), choose3(bits, 0, 1, 0), choose3(bits, 0, 0, 1) }
  end
  function slope2(bits, x, y)
    if on_host() then
      return flat[bits % 8][1] * x + flat[bits % 8][2] * y
    end
    return choose2(bits, x, y)
  end
  function slope3(bits, x, y, z)
    if on_host() then
      local direction = solid[math.floor(bits / THIRD) * 4 + bits % 4]
      return direction[1] * x + direction[2] * y + direction[3] * z
    end
    return choose3(bits, x, y, z)
  end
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

---The Catmull-Rom spline through four values, from `b` at `t` = 0 to `c` at 1.
local function spline(a, b, c, d, t)
  local curve = c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))
  return CUBIC_SCALE * (b + 0.5 * t * curve)
end

---Joins the values that `value2` and `value3` have at their corners by splines. In two dimensions `k` is nil.
---@return cs.Real
function lattices.cubic(key, i, j, k, u, v, w, ni, nj, nk)
  local function along_z(plane, dj)
    local line = hash(plane + wrap(j, dj, nj) + dj)
    if k == nil then
      return level(line)
    end
    local function at(dk)
      return level(hash(line + wrap(k, dk, nk) + dk))
    end
    return spline(at(-1), at(0), at(1), at(2), w)
  end
  local function along_y(di)
    local plane = hash(key, wrap(i, di, ni) + di)
    return spline(along_z(plane, -1), along_z(plane, 0), along_z(plane, 1), along_z(plane, 2), v)
  end
  return spline(along_y(-1), along_y(0), along_y(1), along_y(2), u)
end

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
local function falloff(distance_squared, reach_squared)
  local t = positive((reach_squared or 0.5) - distance_squared)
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

---In smooth simplex noise a corner's pull ends at the next corner, so more of them reach a point. `steps` leads
---to each from the cell's first, along the axes in order from the largest offset to the smallest.
local SMOOTH = {
  [2] = {
    scale = 18.1,
    reach_squared = 2 / 3,
    steps = { { 0, -1 }, { 0, 0 }, { 0, 1 }, { 1, 0 }, { 1, 1 }, { 2, 1 } },
  },
  [3] = {
    scale = 9.04,
    reach_squared = 3 / 4,
    -- stylua: ignore
    steps = {
      { 0, -1, -1 }, { 0, -1, 0 }, { 0, 0, -1 }, { 0, 0, 0 }, { 0, 0, 1 }, { 0, 1, 0 }, { 0, 1, 1 }, { 1, 0, -1 },
      { 1, 0, 0 }, { 1, 0, 1 }, { 1, 1, 0 }, { 1, 1, 1 }, { 1, 2, 1 }, { 2, 1, 0 }, { 2, 1, 1 }, { 2, 2, 1 },
    },
  },
}

---In two dimensions `k` and `w` are nil.
---@param periods? integer[]
---@return cs.Real
function lattices.smooth_simplex(key, i, j, k, u, v, w, periods)
  local is_flat, uv = k == nil, leads(u, v)
  local kind, share = SMOOTH[is_flat and 2 or 3], not is_flat and UNSKEW3 or periods and 1 / 5 or UNSKEW2
  local uw, vw = is_flat and 1 or leads(u, w), is_flat and 1 or leads(v, w)
  local total, sum = is_flat and u + v or u + v + w, 0.0 * u
  for index = 1, lang.unroll(#kind.steps) do
    local steps = kind.steps[index]
    local function step(others_led)
      return others_led == 2 and steps[1] or others_led == 1 and steps[2] or steps[3] or 0
    end
    local di, dj = step(uv + uw), step(1 - uv + vw)
    local back = (total - (steps[1] + steps[2] + (steps[3] or 0))) * share
    local x, y = u - di - back, v - dj - back
    if is_flat then
      local bits = periods and tiled_hash(key, { i + di, j + dj }, periods) or hash(key, i + di, j + dj)
      sum = sum + falloff(x * x + y * y, kind.reach_squared) * slope2(bits, x, y)
    else
      local dk = step(2 - uw - vw)
      local z = w - dk - back
      local bits = periods and tiled_hash(key, { i + di, j + dj, k + dk }, periods)
        or hash(key, i + di, j + dj, k + dk)
      sum = sum + falloff(x * x + y * y + z * z, kind.reach_squared) * slope3(bits, x, y, z)
    end
  end
  return kind.scale * sum
end

return lattices
