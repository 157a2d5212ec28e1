-- The radix sort for GPUs, where each group takes a tile. No group waits for another.
--
-- With many tiles, a scan turns their counts into places. With few, that run would cost more than its work, so each
-- tile also adds its counts to a row of sums that FAN tiles share, and finds its places by adding up a few rows.
local elements = require "computeshader.toolbox.elements"
local groups = require "computeshader.algorithms.groups"
local jobs = require "computeshader.toolbox.jobs"
local lang = require "computeshader.lang"
local scan = require "computeshader.algorithms.scan"
local radix = require "computeshader.algorithms.radix"

local DIGIT_BITS, DIGITS, LANES, FAN = radix.BITS, radix.DIGITS, groups.LANES, 16
---A group has an item for each digit.
local ITEMS, SUBGROUPS = DIGITS, 8

---Rows of sums that a pass has, which is enough for 1,024 tiles.
local SUM_ROWS = 64
---A tally has its count below this, and its own index above. So one register holds both for a key.
local INDEX = 65536

local lanes_below, scan_lanes, scan_subgroups = groups.lanes_below, groups.scan_lanes, groups.scan_subgroups
local array, shared, barrier, unroll, idiv = lang.array, lang.shared, lang.barrier, lang.unroll, lang.idiv
local group_id, local_id = lang.group_id, lang.local_id
local int, atomic_add, band, popcount = lang.int, lang.atomic_add, lang.band, lang.popcount

---@type cs.KernelMaker
local function counter(_, tiling, key)
  local digit_of, to_bits, ROWS = radix.digit_reader(key), elements[key].to_bits, math.ceil(tiling.rows / 4)
  local TILE, SCANS = ITEMS * tiling.rows, not tiling.below
  local QUADS = idiv(TILE, 4)
  local function count_tiles(counts, keys, count, shift, mask, sums, half)
    local item, tile, tiles, tally = local_id(0), group_id(0), lang.group_count(0), shared("int", DIGITS)
    tally[item] = 0
    barrier()
    if count - tile * TILE >= TILE then
      local held = array("uvec4", ROWS)
      for row = 0, unroll(ROWS - 1) do
        held[row] = to_bits(lang.load4(keys, tile * QUADS + math.min(row * ITEMS + item, QUADS - 1)))
      end
      for i = 0, unroll(4 * ROWS - 1) do
        if idiv(i, 4) * ITEMS + item < QUADS then
          atomic_add(tally, digit_of(held[idiv(i, 4)][i % 4], shift, mask), 1)
        end
      end
    else
      for i = item, count - tile * TILE - 1, ITEMS do
        atomic_add(tally, digit_of(to_bits(keys[tile * TILE + i]), shift, mask), 1)
      end
    end
    barrier()
    counts[SCANS and item * tiles + tile or tile * DIGITS + item] = tally[item]
    if not SCANS then
      atomic_add(sums, (half * SUM_ROWS + idiv(tile, FAN)) * DIGITS + item, tally[item])
      -- Passes take the two halves of `sums` in turn, and each zeroes the next one's.
      for row = tile, SUM_ROWS - 1, tiles do
        sums[((1 - half) * SUM_ROWS + row) * DIGITS + item] = 0
      end
    end
  end
  local types = { "uint[]", key .. "[]", "int", "int", "int", "uint[]", "int" }
  return types, count_tiles, { group_size = ITEMS, unchecked = true, async = true }
end

---Adds up the counts of the digit that has this item's number, in `rows` rows from `first` on.
---@return integer before the sum of the first `earlier` of them
---@return integer total
local function sum_rows(counts, first, rows, earlier)
  local before, total = 0, 0
  for row = 0, rows - 1 do
    local count = int(counts[(first + row) * DIGITS + local_id(0)])
    before, total = before + (row < earlier and count or 0), total + count
  end
  return before, total
end

local function sum_of_lower_digits(count)
  local within, sum = scan_lanes(count)
  return within + scan_subgroups(shared("int", SUBGROUPS), sum)
end

---@return integer place of this tile's first key with the digit that has this item's number
local function target_from_sums(counts, sums, half)
  local tile, rows = group_id(0), idiv(lang.group_count(0) + FAN - 1, FAN)
  local far, total = sum_rows(sums, half * SUM_ROWS, rows, idiv(tile, FAN))
  local near = sum_rows(counts, tile - tile % FAN, tile % FAN, tile % FAN)
  return sum_of_lower_digits(total) + far + near
end

---Counts one key from each lane into its sub-group's tally.
---@return integer tally as it was for this key, after all the sub-group's earlier keys
local function rank_in_subgroup(tallies, digit, uses_barriers)
  local peers, at = lang.subgroup_match(digit, DIGIT_BITS), lang.subgroup_id() * DIGITS + digit
  local below = popcount(band(peers, lanes_below()))
  if uses_barriers then
    local tally = tallies[at] + below
    lang.subgroup_barrier()
    if lang.rshift(peers, lang.subgroup_lane()) == 1 then
      tallies[at] = tally + 1
    end
    lang.subgroup_barrier()
    return tally
  end
  local last, before = 31 - lang.leading_zeros(peers), 0
  if lang.subgroup_lane() == last then
    before = atomic_add(tallies, at, below + 1)
  end
  return lang.subgroup_shuffle(before, last) + below
end

---Turns each sub-group's tally of each digit into where those keys start in the sorted tile.
---@return integer start of the digit that has this item's number
local function scan_tallies(tallies)
  local digit, total, before = local_id(0), 0, array("int", SUBGROUPS)
  for subgroup = 0, unroll(SUBGROUPS - 1) do
    before[subgroup], total = total, total + tallies[subgroup * DIGITS + digit] % INDEX
  end
  local start = sum_of_lower_digits(total)
  for subgroup = 0, unroll(SUBGROUPS - 1) do
    tallies[subgroup * DIGITS + digit] = start + before[subgroup]
  end
  return start
end

---Each sub-group loads one contiguous part of the tile, in rows of 32.
local function load_rows(held, source, start, length, to_bits, padding)
  local own = lang.subgroup_id() * #held * LANES + lang.subgroup_lane()
  if length >= #held * ITEMS then
    for row = 0, unroll(#held - 1) do
      held[row] = to_bits(source[start + own + row * LANES])
    end
  else
    for row = 0, unroll(#held - 1) do
      held[row] = row * LANES < length - own and to_bits(source[start + own + row * LANES]) or padding
    end
  end
end

local function stage(staged, places, held)
  barrier()
  for row = 0, unroll(#held - 1) do
    staged[places[row]] = lang.int(held[row])
  end
  barrier()
end

---A tile is sorted in shared memory first, so that neighbouring items write to neighbouring places.
---@type cs.KernelMaker
local function mover(_, tiling, key, value)
  local TILE, ROWS, digit_of = ITEMS * tiling.rows, tiling.rows, radix.digit_reader(key)
  local has_values, key_kind, value_kind = value ~= false, elements[key], elements[value or key]
  local key_bits, key_of, last_key = key_kind.to_bits, key_kind.from_bits, key_kind.last
  local value_bits, value_of = value_kind.to_bits, value_kind.from_bits
  local SCANS, USES_BARRIERS = not tiling.below, tiling.uses_barriers or false
  local function move_tiles(new_keys, keys, new_values, values, counts, count, shift, mask, sums, half)
    -- `staged` holds each sub-group's tallies until the keys know their places.
    local staged, offsets = shared("int", math.max(TILE, SUBGROUPS * DIGITS)), shared("int", DIGITS)
    local held, places, targets = array("uint", ROWS), array("int", ROWS), array("int", ROWS)
    local item, start = local_id(0), group_id(0) * TILE
    local length = count - start
    load_rows(held, keys, start, length, key_bits, last_key)
    local target = SCANS and int(counts[item * lang.group_count(0) + group_id(0)])
      or target_from_sums(counts, sums, half)
    for subgroup = 0, unroll(SUBGROUPS - 1) do
      staged[subgroup * DIGITS + item] = (subgroup * DIGITS + item) * INDEX
    end
    barrier()
    for row = 0, unroll(ROWS - 1) do
      places[row] = rank_in_subgroup(staged, digit_of(held[row], shift, mask), USES_BARRIERS)
    end
    barrier()
    offsets[item] = target - scan_tallies(staged)
    barrier()
    for row = 0, unroll(ROWS - 1) do
      places[row] = places[row] % INDEX + staged[idiv(places[row], INDEX)]
    end
    stage(staged, places, held)
    if has_values then
      load_rows(held, values, start, length, value_bits, 0)
    end
    for row = 0, unroll(ROWS - 1) do
      local at = row * ITEMS + item
      local bits = lang.uint(staged[at])
      targets[row] = offsets[digit_of(bits, shift, mask)] + at
      if at < length then
        new_keys[targets[row]] = key_of(bits)
      end
    end
    if has_values then
      stage(staged, places, held)
      for row = 0, unroll(ROWS - 1) do
        if row * ITEMS + item < length then
          new_values[targets[row]] = value_of(staged[row * ITEMS + item])
        end
      end
    end
  end
  local keys, values = key .. "[]", (value or key) .. "[]"
  local types = { keys, keys, values, values, "uint[]", "int", "int", "int", "uint[]", "int" }
  return types, move_tiles, { group_size = ITEMS, unchecked = true, async = true }
end

---@param job cs.Job
---@param sort cs.Sort
return function(job, sort)
  local shape, from, to, count = job.shape, sort.own, sort.spare, sort.count
  local tiling = count < shape.small_sort.below and shape.small_sort or shape.sort
  local tiles, scans = math.ceil(count / (ITEMS * tiling.rows)), not tiling.below
  -- The mover takes longest to build, so it starts first. It is the first run that writes to the keys.
  local move_tiles = job:kernel(mover, tiling, sort.key, sort.value)
  local count_tiles = job:kernel(counter, tiling, sort.key)
  local counts = job:scratch("counts", "uint", tiles * DIGITS)
  local sums = job:zeros("digit sums", scans and 1 or 2 * SUM_ROWS * DIGITS) -- only the first half stays so
  local half = 0
  for shift = 0, sort.bits - 1, DIGIT_BITS do
    local mask = radix.mask(sort.bits, shift)
    job:run(count_tiles, tiles * ITEMS, { counts, from.keys, count, shift, mask, sums, half })
    if scans then
      scan(job, counts, counts, tiles * DIGITS, true)
    end
    job:run(
      move_tiles,
      tiles * ITEMS,
      { to.keys, from.keys, to.values, from.values, counts, count, shift, mask, sums, half }
    )
    from, to, half = to, from, scans and 0 or 1 - half
  end
  if half == 1 then
    sums:fill(0, job.options)
  end
  jobs.trust(sums)
end
