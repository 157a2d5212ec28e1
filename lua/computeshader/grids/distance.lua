-- The exact Euclidean distance to the nearest zero, in whole squared distances until the last step.
--
-- Along rows it comes from a mask of the zeros. Each further axis takes, for each cell, the least of
-- `square[other] + (other - cell)^2` on its line. The best `other` never moves back as the cell moves on, so the answers
-- for every 8th cell bound the search of those between, and every 64th those. A search also ends once it is
-- further out than its best, which in a cave is after a few cells. One that goes on passes over whole blocks of
-- cells, by their least square.
local lang = require "computeshader.lang"
local masks = require "computeshader.grids.masks"

local uint, idiv, band, global_id = lang.uint, lang.idiv, lang.band, lang.global_id
local leading_zeros, trailing_zeros, through = lang.leading_zeros, lang.trailing_zeros, masks.through

local distance = {}

---With sides of this length, every true square is below NONE, and NONE plus one more square fits a uint.
distance.MAX_SIDE = 32768
local NONE, FAR, FAN, MOST_UNBOUNDED = 0x80000000, 0x100000, 8, 64
local NEAR, BLOCK, BATCH = 12, 32, 8

---Finds the nearest zero on each side of a word.
---@type cs.KernelMaker
local function beside_words()
  local function find_zeros(beside, zeros, columns)
    local word = global_id(0)
    local column, before, after = word % columns, -FAR, FAR
    for other = column - 1, 0, -1 do
      local bits = zeros[word - column + other]
      if bits ~= 0 then
        before = other * 32 + 31 - leading_zeros(bits)
        break
      end
    end
    for other = column + 1, columns - 1 do
      local bits = zeros[word - column + other]
      if bits ~= 0 then
        after = other * 32 + trailing_zeros(bits)
        break
      end
    end
    beside[word] = lang.ivec2(before, after)
  end
  return { "ivec2[]", "uint[]", "int" }, find_zeros, { unchecked = true }
end

---@type cs.KernelMaker
local function along_rows()
  local function measure_rows(squares, zeros, beside, width, columns)
    local x, row = global_id(0), global_id(1)
    local word, bit = row * columns + idiv(x, 32), x % 32
    local bits, outer = zeros[word], beside[word]
    local below, above = band(bits, through(bit)), lang.rshift(bits, bit)
    local left = below ~= 0 and bit - 31 + leading_zeros(below) or x - outer.x
    local right = above ~= 0 and trailing_zeros(above) or outer.y - x
    local least = math.min(left, right)
    squares[row * width + x] = least < FAR / 2 and uint(least * least) or uint(NONE)
  end
  return { "uint[]", "uint[]", "ivec2[]", "int", "int" }, measure_rows, { unchecked = true }
end

---@type cs.KernelMaker
local function over_blocks()
  local function find_least(least, squares, stride, length)
    local x, block, layer = global_id(0), global_id(1), global_id(2)
    local found = uint(NONE)
    for k = 0, lang.unroll(BLOCK - 1) do
      found =
        math.min(found, squares[(layer * length + math.min(block * BLOCK + k, length - 1)) * stride + x])
    end
    least[(layer * lang.global_size(1) + block) * stride + x] = found
  end
  return { "uint[]", "uint[]", "int", "int" }, find_least, { group_size = { 32, 4, 1 }, unchecked = true }
end

---What a search leaves: its place for a finer search, its square for the next axis, or the result.
local RESULTS = {
  int = function(_, nearest)
    return nearest
  end,
  uint = function(square)
    return math.min(square, uint(NONE))
  end,
  float = function(square)
    return square < uint(NONE) and math.sqrt(lang.float(square)) or math.huge
  end,
}

---Searches for every `step`th cell, and the last, of an axis whose cells are `stride` apart.
---@type cs.KernelMaker
local function across_rows(_, result)
  local result_of = RESULTS[result]
  local function search_lines(out, squares, least, bounds, bound_count, stride, length, step)
    local x, index, layer = global_id(0), global_id(1), global_id(2)
    local y, low, high = math.min(index * step, length - 1), 0, length - 1
    if bound_count > 0 then
      local bound = idiv(index, FAN)
      local at = (layer * bound_count + bound) * stride + x
      low, high = bounds[at], bounds[bound + 1 < bound_count and at + stride or at]
    end
    local line, start = layer * length * stride + x, lang.clamp(y, low, high)
    local function square_by(other)
      return squares[line + other * stride] + uint((other - y) * (other - y))
    end
    local best, nearest, gap = square_by(start), start, math.abs(start - y)
    local function look_at(other)
      local square = square_by(other)
      best, nearest = math.min(best, square), square < best and other or nearest
    end
    local away, reach = 1, math.max(start - low, high - start)
    local function may_improve()
      return away <= reach and uint((gap + away) * (gap + away)) < best
    end
    while away <= NEAR and may_improve() do
      look_at(math.max(start - away, low))
      look_at(math.min(start + away, high))
      away = away + 1
    end
    if may_improve() then
      local radius, blocks =
        lang.int(math.sqrt(lang.float(best))) + 2, layer * idiv(length + BLOCK - 1, BLOCK)
      local first, last = idiv(math.max(low, y - radius), BLOCK), idiv(math.min(high, y + radius), BLOCK)
      ---@return integer at_least, integer at_most what the block's best cell gives
      local function range_of(block)
        local square, from = least[(blocks + block) * stride + x], block * BLOCK - y
        local near, far = math.max(from, 1 - BLOCK - from, 0), math.max(-from, from + BLOCK - 1)
        return square + uint(near * near), square + uint(far * far)
      end
      local limit = best
      for block = first, last do
        limit = math.min(limit, (select(2, range_of(block))))
      end
      for block = first, last do
        local at_least = range_of(block)
        if at_least <= limit and at_least < best then
          for other = block * BLOCK, block * BLOCK + BLOCK - 1, BATCH do
            for k = 0, lang.unroll(BATCH - 1) do
              look_at(math.min(other + k, length - 1))
            end
          end
        end
      end
    end
    out[(layer * lang.global_size(1) + index) * stride + x] = result_of(best, nearest)
  end
  local types = { result .. "[]", "uint[]", "uint[]", "int[]", "int", "int", "int", "int" }
  return types, search_lines, { group_size = { 32, 8, 1 }, unchecked = true }
end

---@param job cs.Job
---@param out cs.Buffer
---@param squares cs.Buffer
---@param stride integer
---@param length integer
---@param layers integer
local function search_axis(job, out, squares, stride, length, layers)
  local step, bounds, bound_count = 1, job:counter(), 0 -- a placeholder, which the first search does not read
  local blocks = math.ceil(length / BLOCK)
  local least = job:scratch("least", "uint", stride * blocks * layers)
  job:run(job:kernel(over_blocks), { stride, blocks, layers }, { least, squares, stride, length })
  while length > step * MOST_UNBOUNDED do
    step = step * FAN
  end
  while step >= 1 do
    local count = math.ceil((length - 1) / step) + 1
    local to = step == 1 and out or job:scratch("bounds" .. step, "int", stride * count * layers)
    local arguments = { to, squares, least, bounds, bound_count, stride, length, step }
    job:run(job:kernel(across_rows, to.type), { stride, count, layers }, arguments)
    step, bounds, bound_count = math.floor(step / FAN), to, count
  end
end

---@param job cs.Job
---@param out cs.Grid it may be `grid`
---@param grid cs.Grid
---@return cs.Grid out
function distance.run(job, out, grid)
  local width, height, depth = grid.width, grid.height, grid.depth
  local mask = masks.pack(job, grid, "zero")
  local beside, by_x = job:scratch("words", "ivec2", mask.words), job:scratch("cells", "uint", #grid)
  local by_y = depth > 1 and job:scratch("more cells", "uint", #grid) or out
  job:run(job:kernel(beside_words), mask.words, { beside, mask.bits, mask.columns })
  job:run(job:kernel(along_rows), { width, height * depth }, { by_x, mask.bits, beside, width, mask.columns })
  search_axis(job, by_y, by_x, width, height, depth)
  if depth > 1 then
    search_axis(job, out, by_y, width * height, depth, 1)
  end
  return out
end

return distance
