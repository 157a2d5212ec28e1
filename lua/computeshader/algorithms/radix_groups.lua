-- The radix sort for GPUs, where each group takes a span of tiles. No group waits for another.
--
-- A pass is two runs, with no scan between them. The first writes a row of counts for each span, and adds it to
-- a row that FAN spans share. So a group of the second run finds its places by adding up only a few rows.
local elements = require "computeshader.algorithms.elements"
local groups = require "computeshader.algorithms.groups"
local lang = require "computeshader.lang"
local radix = require "computeshader.algorithms.radix"

local DIGIT_BITS, DIGITS, LANES, FAN = radix.BITS, radix.DIGITS, groups.LANES, 16
---A group has an item for each digit.
local ITEMS, SUBGROUPS = DIGITS, 8

---A tally has its count below this, and its own index above. So one register holds both for a key.
local INDEX = 65536

local lanes_below, scan_lanes, scan_subgroups = groups.lanes_below, groups.scan_lanes, groups.scan_subgroups
local array, shared, barrier, unroll, idiv = lang.array, lang.shared, lang.barrier, lang.unroll, lang.idiv
local group_id, local_id = lang.group_id, lang.local_id
local atomic_add, band, popcount = lang.atomic_add, lang.band, lang.popcount

---The table of counts has the shared rows of each pass in turn, and then a row for each span.
---@param spans integer
---@param shift integer that of a pass, or 32 for the spans' own rows
---@return integer row
local function first_row(spans, shift)
  return idiv(shift, DIGIT_BITS) * idiv(spans + FAN - 1, FAN)
end

---@type cs.KernelMaker
local function counter(_, tiling, key)
  local digit_of, to_bits, ROWS = radix.digit_reader(key), elements[key].to_bits, idiv(tiling.rows, 4)
  local TILE = 4 * ITEMS * ROWS
  local function count_tiles(counts, keys, count, span, shift, mask)
    local item, first, tally = local_id(0), group_id(0) * span, shared("int", DIGITS)
    local length = math.min(span, count - first)
    tally[item] = 0
    barrier()
    for tile = 0, idiv(length, TILE) - 1 do
      local held = array("uvec4", ROWS)
      for row = 0, unroll(ROWS - 1) do
        held[row] = to_bits(lang.load4(keys, idiv(first, 4) + (tile * ROWS + row) * ITEMS + item))
      end
      for i = 0, unroll(4 * ROWS - 1) do
        atomic_add(tally, digit_of(held[idiv(i, 4)][i % 4], shift, mask), 1)
      end
    end
    for i = length - length % TILE + item, length - 1, ITEMS do
      atomic_add(tally, digit_of(to_bits(keys[first + i]), shift, mask), 1)
    end
    barrier()
    local spans = lang.group_count(0)
    counts[(first_row(spans, 32) + group_id(0)) * DIGITS + item] = tally[item]
    atomic_add(counts, (first_row(spans, shift) + idiv(group_id(0), FAN)) * DIGITS + item, tally[item])
  end
  local types = { "int[]", key .. "[]", "int", "int", "int", "int" }
  return types, count_tiles, { group_size = ITEMS, unchecked = true }
end

---Adds up the counts of the digit that has this item's number, in `rows` rows from `first` on.
---@return integer before the sum of the first `earlier` of them
---@return integer total
local function sum_rows(counts, first, rows, earlier)
  local before, total = 0, 0
  for top = 0, rows - 1, FAN do
    for row = 0, unroll(FAN - 1) do
      local count = counts[(first + math.min(top + row, rows - 1)) * DIGITS + local_id(0)]
      before, total = before + (top + row < earlier and count or 0), total + (top + row < rows and count or 0)
    end
  end
  return before, total
end

local function sum_of_lower_digits(count)
  local within, sum = scan_lanes(count)
  return within + scan_subgroups(shared("int", SUBGROUPS), sum)
end

---@return integer place of this span's first key with the digit that has this item's number
local function first_target(counts, shift)
  local spans, span = lang.group_count(0), group_id(0)
  local far, total = sum_rows(counts, first_row(spans, shift), first_row(spans, DIGIT_BITS), idiv(span, FAN))
  local near = sum_rows(counts, first_row(spans, 32) + span - span % FAN, span % FAN, span % FAN)
  return sum_of_lower_digits(total) + far + near
end

---Counts one key from each lane into its sub-group's tally.
---@return integer tally as it was for this key, after all the sub-group's earlier keys
local function rank_in_subgroup(tallies, digit)
  local peers, at = lang.subgroup_match(digit, DIGIT_BITS), lang.subgroup_id() * DIGITS + digit
  local tally = tallies[at] + popcount(band(peers, lanes_below()))
  lang.subgroup_barrier()
  if lang.rshift(peers, lang.subgroup_lane()) == 1 then
    tallies[at] = tally + 1
  end
  lang.subgroup_barrier()
  return tally
end

---Turns each sub-group's tally of each digit into where those keys start in the sorted tile.
---@return integer start of the digit that has this item's number
---@return integer count of that digit
local function scan_tallies(tallies)
  local digit, total, before = local_id(0), 0, array("int", SUBGROUPS)
  for subgroup = 0, unroll(SUBGROUPS - 1) do
    before[subgroup], total = total, total + tallies[subgroup * DIGITS + digit] % INDEX
  end
  local start = sum_of_lower_digits(total)
  for subgroup = 0, unroll(SUBGROUPS - 1) do
    tallies[subgroup * DIGITS + digit] = start + before[subgroup]
  end
  return start, total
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
  local LAST_START, has_values, key_kind, value_kind =
    0x80000000 - TILE, value ~= false, elements[key], elements[value or key]
  local key_bits, key_of, last_key = key_kind.to_bits, key_kind.from_bits, key_kind.last
  local value_bits, value_of = value_kind.to_bits, value_kind.from_bits
  local function move_tiles(new_keys, keys, new_values, values, counts, count, span, shift, mask)
    -- `staged` holds each sub-group's tallies until the keys know their places.
    local staged, offsets = shared("int", math.max(TILE, SUBGROUPS * DIGITS)), shared("int", DIGITS)
    local item, first, target = local_id(0), group_id(0) * span, first_target(counts, shift)
    for tile = 0, idiv(math.min(span, count - first) - 1, TILE) do
      local held, places, targets = array("uint", ROWS), array("int", ROWS), array("int", ROWS)
      -- The clamp changes nothing, as a tile is a power of two. It shows that the indices below cannot overflow.
      local start = lang.clamp(first + tile * TILE, 0, LAST_START)
      local length = count - start
      load_rows(held, keys, start, length, key_bits, last_key)
      barrier()
      for subgroup = 0, unroll(SUBGROUPS - 1) do
        staged[subgroup * DIGITS + item] = (subgroup * DIGITS + item) * INDEX
      end
      barrier()
      for row = 0, unroll(ROWS - 1) do
        places[row] = rank_in_subgroup(staged, digit_of(held[row], shift, mask))
      end
      barrier()
      local place, tally = scan_tallies(staged)
      offsets[item], target = target - place, target + tally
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
        if row * ITEMS < length - item then
          new_keys[targets[row]] = key_of(bits)
        end
      end
      if has_values then
        stage(staged, places, held)
        for row = 0, unroll(ROWS - 1) do
          if row * ITEMS < length - item then
            new_values[targets[row]] = value_of(staged[row * ITEMS + item])
          end
        end
      end
    end
  end
  local keys, values = key .. "[]", (value or key) .. "[]"
  local types = { keys, keys, values, values, "int[]", "int", "int", "int", "int" }
  return types, move_tiles, { group_size = ITEMS, unchecked = true }
end

---@param job cs.Job
---@param sort cs.Sort
return function(job, sort)
  local shape, from, to, count = job.shape, sort.own, sort.spare, sort.count
  local tiling = count < shape.small_sort.below and shape.small_sort or shape.sort
  local tile = ITEMS * tiling.rows
  local span = tile * math.ceil(count / tile / tiling.groups)
  local spans = math.ceil(count / span)
  local count_tiles = job:kernel(counter, tiling, sort.key)
  local move_tiles = job:kernel(mover, tiling, sort.key, sort.value)
  local shared_rows = 4 * math.ceil(spans / FAN)
  local counts = job:scratch("counts", "int", (shared_rows + spans) * DIGITS)
  counts:fill(0, { count = shared_rows * DIGITS, queue = job.queue })
  for shift = 0, sort.bits - 1, DIGIT_BITS do
    local mask = radix.mask(sort.bits, shift)
    job:run(count_tiles, spans * ITEMS, { counts, from.keys, count, span, shift, mask })
    job:run(move_tiles, spans * ITEMS, {
      to.keys,
      from.keys,
      to.values,
      from.values,
      counts,
      count,
      span,
      shift,
      mask,
    })
    from, to = to, from
  end
end
