-- Neighbour search. Space is cut into cells one radius wide, which are hashed into buckets, so it needs no bounds.
-- The cells of a row get consecutive buckets, and so a search reads one run of points for each row.
--
-- The index is one buffer of ints: a header of four, then four for each point in the buckets' order (its number and
-- its coordinates' bits), then where each bucket starts.
local lang = require "computeshader.lang"
local sort = require "computeshader.algorithms.sort"

local neighbours = {}

local int, uint, imul, band, rshift = lang.int, lang.uint, lang.imul, lang.band, lang.rshift
local bits_float, float_bits, load4, store4 = lang.bits_float, lang.float_bits, lang.load4, lang.store4

---The list of starts goes round again for this many buckets, which is more than a row of a search has.
local OVERLAP = 32
local LEAST_BITS, FARTHEST_CELL = 6, 1e9
---Fractions of 2^32 whose small multiples are far apart, so that nearby rows seldom share a bucket.
local ROW_STEP, LAYER_STEP = 0x3EC0ABD7, 0x6E1EF25B

neighbours.MAX_POINTS = 2 ^ 28

local function cell_of(coordinate, scale)
  return int(math.floor(lang.clamp(coordinate * scale, -FARTHEST_CELL, FARTHEST_CELL)))
end

local function bucket_of(x, y, z, bits)
  local row = rshift(uint(imul(y, ROW_STEP)) + uint(imul(z, LAYER_STEP)), 32 - bits)
  return int(band(row + uint(x), rshift(uint(-1), 32 - bits)))
end

local function depth_of(point)
  if #point == 3 then
    return point.z
  end
  return 0.0
end

---@type cs.KernelMaker
local function keyer(_, element)
  local function find_buckets(keys, order, points, scale, bits)
    local i = lang.global_id(0)
    local p = points[i]
    keys[i] = bucket_of(cell_of(p.x, scale), cell_of(p.y, scale), cell_of(depth_of(p), scale), bits)
    order[i] = i
  end
  return { "int[]", "int[]", element .. "[]", "float", "int" }, find_buckets, { unchecked = true }
end

---There is an item for each start, and the first of them also copy a point each.
---@type cs.KernelMaker
local function indexer(_, element)
  local function write_index(index, keys, order, points, radius, scale, bits)
    local i, count, buckets = lang.global_id(0), #points, int(lang.lshift(1, bits))
    if i == 0 then
      local form = 4 * bits + (element == "vec3" and 3 or 2)
      store4(index, 0, lang.ivec4(count, form, float_bits(radius), float_bits(scale)))
    end
    if i < count then
      local p = points[order[i]]
      store4(index, 1 + i, lang.ivec4(order[i], float_bits(p.x), float_bits(p.y), float_bits(depth_of(p))))
    end
    local bucket, low, high = band(i, buckets - 1), 0, count
    while low < high do
      local middle = rshift(low + high, 1)
      if keys[middle] < bucket then
        low = middle + 1
      else
        high = middle
      end
    end
    index[4 + 4 * count + i] = i < buckets and low or count + low
  end
  local types = { "int[]", "int[]", "int[]", element .. "[]", "float", "float", "int" }
  return types, write_index, { unchecked = true }
end

---@param job cs.Job
---@param points cs.Buffer
---@param radius number
---@return cs.Buffer index
function neighbours.index(job, points, radius)
  local count, bits = #points, LEAST_BITS
  while 2 ^ bits < count do
    bits = bits + 1
  end
  local starts = 2 ^ bits + OVERLAP
  local index = job.gpu:buffer("int", 4 + 4 * count + starts, { zeroed = false })
  local keys, order = job:exact_scratch("buckets", "int", count), job:exact_scratch("order", "int", count)
  job:run(job:kernel(keyer, points.type), count, { keys, order, points, 1 / radius, bits })
  sort(job, keys, order, bits)
  job:run(job:kernel(indexer, points.type), starts, { index, keys, order, points, radius, 1 / radius, bits })
  return index
end

---In a kernel, calls `visit(j, offset)` for each point within the index's radius of `position`.
---@param index cs.Memory from `algorithms.neighbours`
---@param position any a vec2 or a vec3, as the points are
---@param visit fun(j: integer, offset: any): boolean? `offset` leads from `position` to point `j`; true ends the search
function neighbours.each(index, position, visit)
  local header, axes = load4(index, 0), #position
  local count, bits, radius, scale = header.x, rshift(header.y, 2), bits_float(header.z), bits_float(header.w)
  assert(band(header.y, 3) == axes, "each_neighbour needs an index of points with this many axes:", axes)
  -- These bounds hold however the coordinates round, which a fixed three cells would not.
  local left, right = cell_of(position.x - radius, scale), cell_of(position.x + radius, scale)
  local starts, width = int(4 + 4 * count), math.min(int(right - left + 1), OVERLAP - 1)
  local near, far = 0, 0
  if axes == 3 then
    near, far = cell_of(position.z - radius, scale), cell_of(position.z + radius, scale)
  end
  for z = near, far do
    for y = cell_of(position.y - radius, scale), cell_of(position.y + radius, scale) do
      local bucket = int(starts + bucket_of(left, y, z, bits))
      for at = index[bucket], int(index[int(bucket + width)] - 1) do
        local entry = load4(index, int(1 + (at < count and at or at - count)))
        local point = lang.vec3(bits_float(entry.y), bits_float(entry.z), bits_float(entry.w))
        local offset = (axes == 3 and point or point.xy) - position
        -- A point of another row may share the bucket, and is visited with its own row.
        if
          lang.dot(offset, offset) <= radius * radius
          and cell_of(point.y, scale) == y
          and (axes == 2 or cell_of(point.z, scale) == z)
          and visit(entry.x, offset) == true
        then
          return
        end
      end
    end
  end
end

return neighbours
