-- A radix sort, from the lowest byte up. Each pass counts the digits in every span of keys, scans the counts
-- to find where each span's keys of each digit go, and moves them there. No group waits for another.
local elements = require "computeshader.algorithms.elements"
local groups = require "computeshader.algorithms.groups"
local lang = require "computeshader.lang"
local scan = require "computeshader.algorithms.scan"

local DIGIT_BITS, DIGITS, LANES = 8, 256, groups.LANES
---A group has an item for each digit.
local ITEMS, SUBGROUPS = DIGITS, 8

local array, shared, barrier, unroll, idiv = lang.array, lang.shared, lang.barrier, lang.unroll, lang.idiv
local global_id, group_id, local_id = lang.global_id, lang.group_id, lang.local_id
local atomic_add, band, popcount = lang.atomic_add, lang.band, lang.popcount

---@param key string its type
---@return fun(bits: integer, shift: integer, mask: integer): integer
local function digit_reader(key)
  local rank = elements[key].rank
  return function(bits, shift, mask)
    return lang.int(band(lang.rshift(rank(bits), band(shift, 31)), mask))
  end
end

local function count_types(key)
  return { "int[]", key .. "[]", "int", "int", "int" }
end

local function move_types(key, value)
  local keys, values = key .. "[]", (value or key) .. "[]"
  return { keys, keys, values, values, "int[]", "int", "int", "int" }
end

---@param shape cs.AlgorithmShape
---@return integer span
local function span_of(shape)
  return shape.cooperates and ITEMS * shape.sort.rows or shape.sort.run
end

---@type cs.KernelMaker
local function count_by_items(shape, key)
  local SPAN, digit_of, to_bits = span_of(shape), digit_reader(key), elements[key].to_bits
  local function count_runs(counts, keys, count, shift, mask)
    local first, tally = global_id(0) * SPAN, array("int", DIGITS)
    for i = first, first + math.min(SPAN, count - first) - 1 do
      local digit = digit_of(to_bits(keys[i]), shift, mask)
      tally[digit] = tally[digit] + 1
    end
    for digit = 0, mask do
      counts[digit * lang.global_size(0) + global_id(0)] = tally[digit]
    end
  end
  return count_types(key), count_runs, { group_size = shape.items, unchecked = true }
end

---@type cs.KernelMaker
local function move_by_items(shape, key, value)
  local SPAN, digit_of, to_bits = span_of(shape), digit_reader(key), elements[key].to_bits
  local has_values = value ~= false
  local function move_runs(new_keys, keys, new_values, values, starts, count, shift, mask)
    local first, places = global_id(0) * SPAN, array("int", DIGITS)
    for digit = 0, mask do
      places[digit] = starts[digit * lang.global_size(0) + global_id(0)]
    end
    for i = first, first + math.min(SPAN, count - first) - 1 do
      local held = keys[i]
      local digit = digit_of(to_bits(held), shift, mask)
      local place = places[digit]
      places[digit] = place + 1
      new_keys[place] = held
      if has_values then
        new_values[place] = values[i]
      end
    end
  end
  return move_types(key, value), move_runs, { group_size = shape.items, unchecked = true }
end

---@type cs.KernelMaker
local function count_by_groups(shape, key)
  local SPAN, digit_of, to_bits = span_of(shape), digit_reader(key), elements[key].to_bits
  local ROWS = idiv(SPAN, 4 * ITEMS)
  local function count_tiles(counts, keys, count, shift, mask)
    local item, first, tally = local_id(0), group_id(0) * SPAN, shared("int", DIGITS)
    tally[item] = 0
    barrier()
    if count - first >= SPAN then
      local held = array("uvec4", ROWS)
      for row = 0, unroll(ROWS - 1) do
        held[row] = to_bits(lang.load4(keys, (group_id(0) * ROWS + row) * ITEMS + item))
      end
      for i = 0, unroll(4 * ROWS - 1) do
        atomic_add(tally, digit_of(held[idiv(i, 4)][i % 4], shift, mask), 1)
      end
    else
      for i = item, count - first - 1, ITEMS do
        atomic_add(tally, digit_of(to_bits(keys[first + i]), shift, mask), 1)
      end
    end
    barrier()
    if item <= mask then
      counts[item * lang.group_count(0) + group_id(0)] = tally[item]
    end
  end
  return count_types(key), count_tiles, { group_size = ITEMS, unchecked = true }
end

---Counts one key from each lane into its sub-group's tally.
---@return integer rank how many of the sub-group's keys with that digit came before
local function rank_in_subgroup(tallies, digit)
  local peers, at = lang.subgroup_match(digit, DIGIT_BITS), lang.subgroup_id() * DIGITS + digit
  local below = popcount(band(peers, groups.lanes_below()))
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
    before[subgroup], total = total, total + tallies[subgroup * DIGITS + digit]
  end
  local within, sum = groups.scan_lanes(total)
  local start = within + groups.scan_subgroups(shared("int", SUBGROUPS), sum)
  for subgroup = 0, unroll(SUBGROUPS - 1) do
    tallies[subgroup * DIGITS + digit] = start + before[subgroup]
  end
  return start
end

---Each sub-group loads one contiguous part of the tile, in rows of 32.
local function load_rows(held, source, length, to_bits, padding)
  local own = lang.subgroup_id() * #held * LANES + lang.subgroup_lane()
  local first = group_id(0) * #held * ITEMS + own
  if length >= #held * ITEMS then
    for row = 0, unroll(#held - 1) do
      held[row] = to_bits(source[first + row * LANES])
    end
  else
    for row = 0, unroll(#held - 1) do
      held[row] = own + row * LANES < length and to_bits(source[first + row * LANES]) or padding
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
local function move_by_groups(shape, key, value)
  local TILE, ROWS, digit_of = span_of(shape), shape.sort.rows, digit_reader(key)
  local has_values, key_kind, value_kind = value ~= false, elements[key], elements[value]
  local function move_tiles(new_keys, keys, new_values, values, starts, count, shift, mask)
    -- `staged` holds each sub-group's tallies until the keys know their places.
    local staged, offsets = shared("int", math.max(TILE, SUBGROUPS * DIGITS)), shared("int", DIGITS)
    local held, places, targets = array("uint", ROWS), array("int", ROWS), array("int", ROWS)
    local item, length = local_id(0), count - group_id(0) * TILE
    load_rows(held, keys, length, key_kind.to_bits, key_kind.last)
    local target = item <= mask and starts[item * lang.group_count(0) + group_id(0)] or 0
    for subgroup = 0, unroll(SUBGROUPS - 1) do
      staged[subgroup * DIGITS + item] = 0
    end
    barrier()
    for row = 0, unroll(ROWS - 1) do
      places[row] = rank_in_subgroup(staged, digit_of(held[row], shift, mask))
    end
    barrier()
    offsets[item] = target - scan_tallies(staged)
    barrier()
    for row = 0, unroll(ROWS - 1) do
      places[row] = places[row] + staged[lang.subgroup_id() * DIGITS + digit_of(held[row], shift, mask)]
    end
    stage(staged, places, held)
    if has_values then
      load_rows(held, values, length, value_kind.to_bits, 0)
    end
    for row = 0, unroll(ROWS - 1) do
      local at = row * ITEMS + item
      local bits = lang.uint(staged[at])
      targets[row] = offsets[digit_of(bits, shift, mask)] + at
      if at < length then
        new_keys[targets[row]] = key_kind.from_bits(bits)
      end
    end
    if has_values then
      stage(staged, places, held)
      for row = 0, unroll(ROWS - 1) do
        if row * ITEMS + item < length then
          new_values[targets[row]] = value_kind.from_bits(staged[row * ITEMS + item])
        end
      end
    end
  end
  return move_types(key, value), move_tiles, { group_size = ITEMS, unchecked = true }
end

---@param job cs.Job
---@param keys cs.Buffer
---@param values cs.Buffer?
---@param bits integer
---@return cs.Buffer keys
return function(job, keys, values, bits)
  local count, cooperates = #keys, job.shape.cooperates
  if count < 2 then
    return keys
  end
  local spans = math.ceil(count / span_of(job.shape))
  local size = cooperates and { groups = spans } or spans
  local counter = job:kernel(cooperates and count_by_groups or count_by_items, keys.type)
  local mover =
    job:kernel(cooperates and move_by_groups or move_by_items, keys.type, values and values.type or false)
  local counts = job:scratch("counts", "int", DIGITS * spans)
  -- The first pass makes every allocation and writes only to scratch, so a failure leaves the keys unchanged.
  local from = { keys = keys, values = values }
  local to = {
    keys = job:scratch("keys", keys.type, count),
    values = values and job:scratch("values", values.type, count),
  }
  for shift = 0, bits - 1, DIGIT_BITS do
    local digits = 2 ^ math.min(DIGIT_BITS, bits - shift)
    job:run(counter, size, { counts, from.keys, count, shift, digits - 1 })
    scan(job, counts, counts, "int", digits * spans, true)
    local new_values, old_values = to.values or to.keys, from.values or from.keys
    job:run(mover, size, { to.keys, from.keys, new_values, old_values, counts, count, shift, digits - 1 })
    from, to = to, from
  end
  if from.keys ~= keys then
    for name, buffer in pairs(to) do
      buffer:copy(from[name], { count = count, queue = job.queue })
    end
  end
  return keys
end
