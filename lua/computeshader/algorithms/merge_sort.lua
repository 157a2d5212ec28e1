-- The sort for few keys on a GPU, which takes fewer runs and smaller kernels than a radix sort. An item has one key.
-- To merge sorted runs, it counts by binary search how many keys of the other runs go before its own.
local elements = require "computeshader.toolbox.elements"
local lang = require "computeshader.lang"

local band, rshift, int = lang.band, lang.rshift, lang.int

local function types_of(key, value, ...)
  local keys, values = key .. "[]", (value or key) .. "[]"
  return { keys, keys, values, values, "int", "uint", ... }
end

local function rank_reader(key)
  local rank, to_bits = elements[key].rank, elements[key].to_bits
  return function(held, mask)
    return band(rank(to_bits(held)), mask)
  end
end

local function same(rank)
  return rank
end

---How many keys of a sorted run go before one of that rank. Equal keys of an earlier run do, which makes it stable.
local function count_before(list, first, length, rank_of, mask, rank, is_earlier)
  local low, high = 0, length
  while low < high do
    local middle = int(rshift(low + high, 1))
    local other = rank_of(list[first + middle], mask)
    if other < rank or is_earlier and other == rank then
      low = middle + 1
    else
      high = middle
    end
  end
  return low
end

---Each group sorts a tile, by merging pairs of ever longer runs in shared memory.
---@type cs.KernelMaker
local function tile_sorter(shape, key, value)
  local ITEMS, rank_of, has_values = shape.merge.items, rank_reader(key), value ~= false
  local function put(keys, values, place, held, held_value)
    keys[place] = held
    if has_values then
      values[place] = held_value
    end
  end
  local function sort_tiles(new_keys, keys, new_values, values, count, mask, is_in_place)
    local first, place, ranks = lang.group_id(0) * ITEMS, lang.local_id(0), lang.shared("uint", ITEMS)
    local length, width = math.min(ITEMS, count - first), 1
    local has_key, at = place < length, first + math.min(place, length - 1)
    local held, held_value = keys[at], has_values and values[at] or 0
    local rank = rank_of(held, mask)
    repeat
      if has_key then
        ranks[place] = rank
      end
      lang.barrier()
      if has_key then
        local side = int(band(place, width))
        local other = place - int(band(place, 2 * width - 1)) + width - side
        place = place
          - side
          + count_before(ranks, other, math.min(width, length - other), same, mask, rank, side > 0)
      end
      lang.barrier()
      width = 2 * width
    until width >= length
    -- Writing through `keys` itself makes the barriers order the reads above before these writes.
    if has_key and is_in_place then
      put(keys, values, first + place, held, held_value)
    elseif has_key then
      put(new_keys, new_values, first + place, held, held_value)
    end
  end
  return types_of(key, value, "bool"), sort_tiles, { group_size = ITEMS, unchecked = true }
end

---Merges each `fan` neighbouring runs of `width` keys into one.
---@type cs.KernelMaker
local function merger(shape, key, value)
  local rank_of, has_values = rank_reader(key), value ~= false
  local function merge_runs(new_keys, keys, new_values, values, count, mask, width, fan)
    local at = lang.global_id(0)
    local held, own, start = keys[at], at - at % width, at - at % (fan * width)
    local rank, place = rank_of(held, mask), start + at - own
    for other = start, math.min(start + fan * width, count) - 1, width do
      if other ~= own then
        place = place
          + count_before(keys, other, math.min(width, count - other), rank_of, mask, rank, other < own)
      end
    end
    new_keys[place] = held
    if has_values then
      new_values[place] = values[at]
    end
  end
  return types_of(key, value, "int", "int"), merge_runs, { group_size = shape.items, unchecked = true }
end

---@param job cs.Job
---@param sort cs.Sort
return function(job, sort)
  local count, own, width, mask = sort.count, sort.own, job.shape.merge.items, 2 ^ sort.bits - 1
  local tiles, levels, fan = math.ceil(count / width), 0, 1
  while job.shape.merge.fan ^ levels < tiles do
    levels = levels + 1
  end
  while fan ^ levels < tiles do
    fan = fan + 1
  end
  local merge_runs = levels > 0 and job:kernel(merger, sort.key, sort.value)
  -- The tiles go to whichever buffer makes the last merge end in the caller's.
  local from, to = own, sort.spare
  if levels % 2 == 1 then
    from, to = to, from
  end
  local sort_tiles = job:kernel(tile_sorter, sort.key, sort.value)
  job:run(
    sort_tiles,
    tiles * width,
    { from.keys, own.keys, from.values, own.values, count, mask, from == own }
  )
  for _ = 1, levels do
    job:run(
      merge_runs --[[@as cs.Kernel]],
      count,
      { to.keys, from.keys, to.values, from.values, count, mask, width, fan }
    )
    from, to, width = to, from, width * fan
  end
end
