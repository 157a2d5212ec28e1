-- The radix sort for CPUs, where each item works alone through a span of keys.
local elements = require "computeshader.toolbox.elements"
local lang = require "computeshader.lang"
local radix = require "computeshader.algorithms.radix"
local scan = require "computeshader.algorithms.scan"

local array, global_id, global_size = lang.array, lang.global_id, lang.global_size
local BITS, DIGITS, mask_of = radix.BITS, radix.DIGITS, radix.mask

---@return function tally adds the digits of a range of keys to an array
---@return function move moves a range of keys and values to the places in an array
local function steps_for(key, value)
  local digit_of, to_bits, has_values = radix.digit_reader(key), elements[key].to_bits, value ~= false
  local function tally(counts, keys, first, stop, shift, mask)
    for i = first, stop - 1 do
      local digit = digit_of(to_bits(keys[i]), shift, mask)
      counts[digit] = counts[digit] + 1
    end
  end
  local function move(places, new_keys, keys, new_values, values, first, stop, shift, mask)
    for i = first, stop - 1 do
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
  return tally, move
end

---@type cs.KernelMaker
local function counter(shape, key)
  local SPAN, tally = shape.sort.run, steps_for(key, false)
  local function count_runs(counts, keys, count, shift, mask)
    local first, own = global_id(0) * SPAN, array("int", DIGITS)
    tally(own, keys, first, first + math.min(SPAN, count - first), shift, mask)
    for digit = 0, mask do
      counts[digit * global_size(0) + global_id(0)] = own[digit]
    end
  end
  return { "uint[]", key .. "[]", "int", "int", "int" },
    count_runs,
    { group_size = shape.items, unchecked = true }
end

---@type cs.KernelMaker
local function mover(shape, key, value)
  local SPAN, _, move = shape.sort.run, steps_for(key, value)
  local function move_runs(new_keys, keys, new_values, values, starts, count, shift, mask)
    local first, places = global_id(0) * SPAN, array("int", DIGITS)
    for digit = 0, mask do
      places[digit] = lang.int(starts[digit * global_size(0) + global_id(0)])
    end
    move(
      places,
      new_keys,
      keys,
      new_values,
      values,
      first,
      first + math.min(SPAN, count - first),
      shift,
      mask
    )
  end
  local keys, values = key .. "[]", (value or key) .. "[]"
  local types = { keys, keys, values, values, "uint[]", "int", "int", "int" }
  return types, move_runs, { group_size = shape.items, unchecked = true }
end

---One item makes every pass, for keys so few that runs would cost more than the work.
---@type cs.KernelMaker
local function lone_sorter(_, key, value)
  local tally, move = steps_for(key, value)
  local function pass(places, new_keys, keys, new_values, values, count, shift, bits)
    local mask, start = mask_of(bits, shift), 0
    for digit = 0, mask do
      places[digit] = 0
    end
    tally(places, keys, 0, count, shift, mask)
    for digit = 0, mask do
      places[digit], start = start, start + places[digit]
    end
    move(places, new_keys, keys, new_values, values, 0, count, shift, mask)
  end
  local function sort_alone(spare_keys, keys, spare_values, values, count, bits)
    local places = lang.shared("int", DIGITS) -- llvmpipe takes seconds to build this with a private array
    for shift = 0, bits - 1, 2 * BITS do
      pass(places, spare_keys, keys, spare_values, values, count, shift, bits)
      if shift + BITS < bits then
        pass(places, keys, spare_keys, values, spare_values, count, shift + BITS, bits)
      end
    end
  end
  local keys, values = key .. "[]", (value or key) .. "[]"
  return { keys, keys, values, values, "int", "int" }, sort_alone, { group_size = 1, unchecked = true }
end

---@param job cs.Job
---@param sort cs.Sort
return function(job, sort)
  local from, to, count = sort.own, sort.spare, sort.count
  if count <= job.shape.sort.alone then
    local kernel = job:kernel(lone_sorter, sort.key, sort.value)
    return job:run(kernel, 1, { to.keys, from.keys, to.values, from.values, count, sort.bits })
  end
  local spans = math.ceil(count / job.shape.sort.run)
  local count_runs, move_runs = job:kernel(counter, sort.key), job:kernel(mover, sort.key, sort.value)
  local counts = job:scratch("counts", "uint", DIGITS * spans)
  for shift = 0, sort.bits - 1, BITS do
    local mask = mask_of(sort.bits, shift)
    job:run(count_runs, spans, { counts, from.keys, count, shift, mask })
    scan(job, counts, counts, (mask + 1) * spans, true)
    job:run(move_runs, spans, { to.keys, from.keys, to.values, from.values, counts, count, shift, mask })
    from, to = to, from
  end
end
