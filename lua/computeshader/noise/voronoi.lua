-- The search among scattered points, one in each square or cube of a lattice.
local lang = require "computeshader.lang"
local lattices = require "computeshader.noise.lattices"

local voronoi = {}

local abs, max, min, hash = math.abs, math.max, math.min, lang.hash
local fraction, unroll, wrap = lattices.fraction, lang.unroll, lattices.wrap

local function same(x)
  return x
end

local function squares(x, y, z)
  return z and x * x + y * y + z * z or x * x + y * y
end

local function steps(x, y, z)
  return abs(x) + abs(y) + abs(z or 0.0)
end

---`measure` orders offsets by their length, and `length` turns a measure into one.
voronoi.METRICS = {
  euclidean = { measure = squares, length = math.sqrt },
  squared = { measure = squares, length = same },
  manhattan = { measure = steps, length = same },
  chebyshev = {
    measure = function(x, y, z)
      return max(abs(x), abs(y), abs(z or 0.0))
    end,
    length = same,
  },
  hybrid = {
    measure = function(x, y, z)
      return steps(x, y, z) + squares(x, y, z)
    end,
    length = same,
  },
}

---What cellular noise makes of the two nearest distances and the cell's id.
voronoi.RESULTS = {
  distance = same,
  second = function(_, second)
    return second
  end,
  border = function(nearest, second)
    return second - nearest
  end,
  sum = function(nearest, second)
    return (nearest + second) / 2
  end,
  product = function(nearest, second)
    return nearest * second
  end,
  ratio = function(nearest, second)
    return nearest / max(second, 1e-20)
  end,
  cell = function(_, _, id)
    return fraction(id)
  end,
}

---Where a point lies along one axis of its cell.
local function scatter(bits, jitter)
  if jitter == nil then
    return fraction(bits)
  end
  return 0.5 + jitter * (fraction(bits) - 0.5)
end

---Looks at the cells up to `reach` away. In two dimensions `k` and `w` are nil.
---@return number nearest, number second the two least measures
---@return integer bits, number x, number y, number z the nearest point's hash, and the offset to it
function voronoi.search(reach, measure, key, i, j, k, u, v, w, jitter, ni, nj, nk)
  local nearest, second, id, to_x, to_y, to_z = 1e9, 1e9, lang.uint(0), 0.0, 0.0, 0.0
  local depth = k ~= nil and reach or 0
  for di = -reach, reach do
    for dj = -reach, reach do
      local column = hash(key, wrap(i, di, ni) + di, wrap(j, dj, nj) + dj)
      for dk = -depth, unroll(depth) do
        local bits = k ~= nil and hash(column + wrap(k, dk, nk) + dk) or column
        local x, y = di + scatter(bits, jitter) - u, dj + scatter(hash(bits), jitter) - v
        local z = k ~= nil and dk + scatter(hash(bits + 1), jitter) - w or nil
        local far = measure(x, y, z)
        local wins = far < nearest
        id, to_x, to_y = wins and bits or id, wins and x or to_x, wins and y or to_y
        to_z = wins and (z or 0.0) or to_z
        nearest, second = min(nearest, far), min(second, max(nearest, far))
      end
    end
  end
  return nearest, second, id, to_x, to_y, to_z
end

---The two nearest points, from a cell, an offset within it and any periods, each as a list.
---@return number nearest, number second, integer id, number[] offset
function voronoi.find(metric, key, cell, offset, jitter, periods)
  local function search(reach)
    local i, j, k, u, v, w = cell[1], cell[2], cell[3], offset[1], offset[2], offset[3]
    return voronoi.search(
      reach,
      metric.measure,
      key,
      i,
      j,
      k,
      u,
      v,
      w,
      jitter,
      periods[1],
      periods[2],
      periods[3]
    )
  end
  local nearest, second, bits, x, y, z = search(1)
  -- Now and then the second point is so far away that one beyond the neighbouring cells may be nearer.
  local margin = 0.5
  for axis = 1, #offset do
    margin = min(margin, offset[axis], 1 - offset[axis])
  end
  if second > metric.measure(1 + margin, 0.0) then
    nearest, second, bits, x, y, z = search(2)
  end
  return metric.length(nearest), metric.length(second), lang.int(hash(bits + 2) % 0x80000000), { x, y, z }
end

return voronoi
