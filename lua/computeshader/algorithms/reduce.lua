-- Sums, minima and maxima, and their places. Each level turns spans of elements into totals, in an order that only the length and the start decide.
-- The spans begin at `start`, a multiple of 4. The first also takes the `head` of up to three elements before that.
local elements = require "computeshader.toolbox.elements"
local groups = require "computeshader.algorithms.groups"
local lang = require "computeshader.lang"
local slices = require "computeshader.algorithms.slices"

local reduce = {}

local global_id, group_id, local_id = lang.global_id, lang.group_id, lang.local_id
local barrier, shared, load4, unroll, idiv = lang.barrier, lang.shared, lang.load4, lang.unroll, lang.idiv
local int, uint, uvec2, arshift, band, bxor =
  lang.int, lang.uint, lang.uvec2, lang.arshift, lang.band, lang.bxor
local is_last = groups.is_last

local MAX_INT, MIN_INT, INFINITY_BITS, ALL = 0x7FFFFFFF, -0x80000000, 0x7F800000, 0xFFFFFFFF
local NEGATIVE_ZERO = 0x80000000

---@class cs.Reduction
---@field element string
---@field total string the type that elements are combined in
---@field lift function from an element and its index to a total
---@field combine function which commutes
---@field identity number in each component of a total
---@field upper? cs.Reduction for the levels above the first, if they differ

local function same(value)
  return value
end

local function add(a, b)
  return a + b
end

local function add_pairs(a, b)
  local low = a.x + b.x
  return uvec2(low, a.y + b.y + uint(low < a.x))
end

local function pair_of_uint(value)
  return uvec2(value, 0)
end

local function pair_of_int(value)
  return uvec2(value, arshift(value, 31))
end

-- Floats are compared as ints, because drivers may assume that there is no NaN, or flush small values to zero.
local function order_with_nan_at(extreme)
  return function(value)
    local bits = lang.float_bits(value)
    return band(bits, MAX_INT) > INFINITY_BITS and extreme
      or int(bxor(bits, band(arshift(bits, 31), MAX_INT)))
  end
end

---@return cs.Reduction
local function plain(element, combine, identity)
  return { element = element, total = element, lift = same, combine = combine, identity = identity }
end

---@param upper cs.Reduction
---@return cs.Reduction
local function lifted(element, lift, upper)
  local reduction = plain(upper.total, upper.combine, upper.identity)
  reduction.element, reduction.lift, reduction.upper = element, lift, upper
  return reduction
end

local WRAPPING_SUMS =
  { int = plain("int", add, 0), uint = plain("uint", add, 0), float = plain("float", add, 0) }
---Integers add up in 64 bits, as a low and a high word.
local PAIR_SUM = plain("uvec2", add_pairs, 0)
local SUMS = {
  int = lifted("int", pair_of_int, PAIR_SUM),
  uint = lifted("uint", pair_of_uint, PAIR_SUM),
  float = WRAPPING_SUMS.float,
}
local INT_MIN, INT_MAX = plain("int", math.min, MAX_INT), plain("int", math.max, MIN_INT)
local EXTREMES = {
  min = {
    int = INT_MIN,
    uint = plain("uint", math.min, ALL),
    float = lifted("float", order_with_nan_at(MIN_INT), INT_MIN),
  },
  max = {
    int = INT_MAX,
    uint = plain("uint", math.max, 0),
    float = lifted("float", order_with_nan_at(MAX_INT), INT_MAX),
  },
}

---Of two pairs of a place and a rank, the one with the lower rank, and then the lower place.
local function first_of(a, b)
  return (b.y < a.y or b.y == a.y and b.x < a.x) and b or a
end

local FIRST = plain("uvec2", first_of, ALL)

local FIRST_RANK = lifted("uint", function(rank, index)
  return uvec2(index, rank)
end, FIRST)

---A NaN comes first either way, as it does for `min` and `max`.
---@return { elements: cs.Reduction, spans: cs.Reduction } reductions to the first such element, and to its span
local function placing(element, is_max)
  local to_bits, rank = elements[element].to_bits, elements[element].rank
  local function rank_of(value)
    local ascending = rank(to_bits(value))
    return is_max and lang.bnot(ascending) or element == "float" and ascending + 1 or ascending
  end
  -- The rank gives the element back, but for the sign of a zero. That goes below the index.
  local function with_index(value, index)
    return uvec2(2 * uint(index) + uint(to_bits(value) == NEGATIVE_ZERO), rank_of(value))
  end
  local spans = lifted(element, rank_of, EXTREMES.min.uint)
  spans.upper = FIRST_RANK
  return { elements = lifted(element, with_index, FIRST), spans = spans }
end

local PLACES = { min = {}, max = {} }
for element in pairs(elements) do
  PLACES.min[element], PLACES.max[element] = placing(element, false), placing(element, true)
end

local function types_of(reduction)
  return { reduction.total .. "[]", reduction.element .. "[]", "int", "int", "int", "int" }
end

local function total_of_four(values, quad, lift, combine)
  local four, i = load4(values, quad), 4 * quad
  return combine(
    combine(lift(four.x, i), lift(four.y, i + 1)),
    combine(lift(four.z, i + 2), lift(four.w, i + 3))
  )
end

---Each item reduces one span.
---@type cs.KernelMaker
local function by_items(shape, reduction)
  local lift, combine, loads_fours = reduction.lift, reduction.combine, reduction.element ~= "uvec2"
  local as_total, IDENTITY = lang[reduction.total], reduction.identity
  local function reduce_runs(totals, values, count, span, start, head)
    local at, total = start + global_id(0) * span, as_total(IDENTITY)
    local stop = at + math.min(span, start + count - at)
    for i = at - (global_id(0) == 0 and head or 0), at - 1 do
      total = combine(total, lift(values[i], i))
    end
    if loads_fours then
      for quad = idiv(at, 4), idiv(stop, 4) - 4, 4 do
        local a, b =
          total_of_four(values, quad, lift, combine), total_of_four(values, quad + 1, lift, combine)
        local c, d =
          total_of_four(values, quad + 2, lift, combine), total_of_four(values, quad + 3, lift, combine)
        total = combine(total, combine(combine(a, b), combine(c, d)))
      end
      at = stop - (stop - at) % 16
    end
    for i = at, stop - 1 do
      total = combine(total, lift(values[i], i))
    end
    totals[global_id(0)] = total
  end
  return types_of(reduction), reduce_runs, { group_size = shape.items, unchecked = true }
end

---@param parts cs.Memory shared, with an element for each item
---@return any total of the group's values, in its first item
local function combine_items(parts, value, combine)
  local item, total = local_id(0), value
  parts[item] = total
  barrier()
  if item < 32 then
    for row = 1, unroll(idiv(#parts, 32) - 1) do
      total = combine(total, parts[row * 32 + item])
    end
    parts[item] = total
  end
  barrier()
  if item == 0 then
    for other = 1, unroll(31) do
      total = combine(total, parts[other])
    end
  end
  return total
end

---Each group reduces one span. With `finishes`, the last group to do so reduces the totals into the first.
---@type cs.KernelMaker
local function by_groups(shape, reduction, finishes)
  local lift, combine, loads_fours = reduction.lift, reduction.combine, reduction.element ~= "uvec2"
  local TOTAL, ITEMS, ROWS = reduction.total, shape.reduce.items, shape.reduce.rows
  local TILE, as_total, IDENTITY = 4 * ITEMS * ROWS, lang[TOTAL], reduction.identity
  local function reduce_tiles(totals, values, count, span, start, head, arrivals)
    local identity = as_total(IDENTITY)
    local item, first, total = local_id(0), start + group_id(0) * span, identity
    local length, done = math.min(span, start + count - first), 0
    if global_id(0) < head then
      total = lift(values[start - head + item], start - head + item)
    end
    if loads_fours then
      for tile = 0, idiv(length, TILE) - 1 do
        local quad = idiv(first, 4) + tile * ITEMS * ROWS + item
        local part = total_of_four(values, quad, lift, combine)
        for row = 1, unroll(ROWS - 1) do
          part = combine(part, total_of_four(values, quad + row * ITEMS, lift, combine))
        end
        total = combine(total, part)
      end
      done = length - length % TILE
    end
    -- The rest is less than a tile. Its loads are unrolled so that they overlap.
    for top = done + item, length - 1, 4 * ITEMS do
      local part = lift(values[first + top], first + top)
      for row = 1, unroll(3) do
        local at = math.min(top + row * ITEMS, length - 1)
        local value = lift(values[first + at], first + at)
        part = combine(part, top + row * ITEMS < length and value or identity)
      end
      total = combine(total, part)
    end
    local parts = shared(TOTAL, ITEMS)
    total = combine_items(parts, total, combine)
    if item == 0 then
      lang.atomic_store(totals, group_id(0), total)
    end
    if finishes and lang.group_count(0) > 1 then
      if is_last(arrivals) then
        total = identity
        for group = item, lang.group_count(0) - 1, ITEMS do
          total = combine(total, lang.atomic_load(totals, group))
        end
        total = combine_items(parts, total, combine)
        if item == 0 then
          lang.atomic_store(totals, 0, total)
        end
      end
    end
  end
  local types = types_of(reduction)
  types[#types + 1] = "int[]"
  return types, reduce_tiles, { group_size = ITEMS, unchecked = true }
end

---@class cs.ReductionLevel
---@field kernel cs.Kernel
---@field size integer
---@field count integer
---@field span integer
---@field spans integer
---@field total string

---@param job cs.Job
---@param reduction cs.Reduction
---@param count integer
---@param span integer
---@param finishes boolean
---@return cs.ReductionLevel
local function plan_level(job, reduction, count, span, finishes)
  local shape, spans = job.shape, math.ceil(count / span)
  local kernel = shape.cooperates and job:kernel(by_groups, reduction, finishes)
    or job:kernel(by_items, reduction)
  local size = shape.cooperates and spans * shape.reduce.items or spans
  return { kernel = kernel, size = size, count = count, span = span, spans = spans, total = reduction.total }
end

---@param job cs.Job
---@param level cs.ReductionLevel
---@param totals cs.Buffer
---@param values cs.Buffer
---@param start integer
---@param head integer
local function run_level(job, level, totals, values, start, head)
  local arrivals = job.shape.cooperates and job:counter() or nil
  job:run(level.kernel, level.size, { totals, values, level.count, level.span, start, head, arrivals })
end

---@param shape cs.AlgorithmShape
---@param count integer
---@return integer span on a GPU it is whole tiles, and so long that one group can reduce the totals
local function span_for(shape, count)
  if not shape.cooperates then
    return shape.run
  end
  local tile = 4 * shape.reduce.items * shape.reduce.rows
  return tile * math.ceil(count / tile / shape.reduce.groups)
end

---@param job cs.Job
---@param reduction cs.Reduction
---@param count integer
---@return cs.ReductionLevel[]
local function plan_levels(job, reduction, count)
  local levels, finishes = {}, job.shape.looks_back or false
  repeat
    local level = plan_level(job, reduction, count, span_for(job.shape, count), finishes)
    levels[#levels + 1], reduction, count = level, reduction.upper or reduction, level.spans
  until count == 1 or finishes
  return levels
end

---@param job cs.Job
---@param reduction cs.Reduction
---@param values cs.Buffer
---@param first integer
---@param count integer at least 1, and at least 4 unless `first` is a multiple of 4
---@return any total
local function run_levels(job, reduction, values, first, count)
  local head = -first % 4
  local levels, start = job:plan(plan_levels, reduction, count - head), first + head
  for i = 1, #levels do
    local level = levels[i]
    local totals = job:totals(i - 1, level.total, level.spans)
    run_level(job, level, totals, values, start, head)
    values, start, head = totals, 0, 0
  end
  return job:fetch(values, 0)
end

---Writes the sum of each span. Integers wrap.
---@param job cs.Job
---@param element cs.TypeSpec
---@param totals cs.Buffer
---@param values cs.Buffer
---@param count integer
---@param span integer
function reduce.spans(job, element, totals, values, count, span)
  run_level(job, job:plan(plan_level, WRAPPING_SUMS[element], count, span, false), totals, values, 0, 0)
end

---@param job cs.Job
---@param buffer cs.Buffer
---@return number
function reduce.sum(job, buffer)
  local values, first, count, element = slices.locate(job, buffer)
  if count == 0 then
    return element == "float" and 0.0 or 0
  end
  local total = run_levels(job, SUMS[element], values, first, count)
  return element == "float" and total or int(total[2]) * 4294967296 + total[1]
end

---@param job cs.Job
---@param buffer cs.Buffer
---@param name "min"|"max"
---@return number
function reduce.extreme(job, buffer, name)
  local values, first, count, element = slices.locate(job, buffer)
  local total = run_levels(job, EXTREMES[name][element], values, first, count)
  return element == "float" and elements.float.from_rank(total - MIN_INT, false) or total
end

---@param job cs.Job
---@param buffer cs.Buffer
---@param name "min"|"max"
---@return number[] found the first index of that extreme, and its value
function reduce.place(job, buffer, name)
  local values, first, count, element = slices.locate(job, buffer)
  local reductions, run, from = PLACES[name][element], job.shape.run, first
  if not job.shape.cooperates and count > 16 * run then -- a CPU driver vectorises only the search with no indices
    local span = run_levels(job, reductions.spans, values, first, count)[1]
    local start = first + -first % 4 + span * run
    from = span > 0 and start or first
    count = math.min(start + run, first + count) - from
  end
  local found = run_levels(job, reductions.elements, values, from, count)
  local place, rank = found[1], found[2]
  rank = name == "max" and ALL - rank or element == "float" and (rank - 1) % (ALL + 1) or rank
  return { math.floor(place / 2) - first, elements[element].from_rank(rank, place % 2 == 1) }
end

return reduce
