-- Stream compaction. One run marks the elements to keep with a bit each, and counts them in each span. After a scan
-- of the counts, another copies them. So the predicate sees each element once, and all predicates share the copier.
-- For few spans on a GPU a scan would cost more than its work. The marker then finds the total, and the copier
-- adds up the counts before each span. It does not wait for the host to learn the total, and so gets room for all.
local buffer = require "computeshader.memory.buffer"
local cs = require "computeshader"
local elements = require "computeshader.toolbox.elements"
local groups = require "computeshader.algorithms.groups"
local jobs = require "computeshader.toolbox.jobs"
local lang = require "computeshader.lang"
local quads = require "computeshader.algorithms.quads"
local scan = require "computeshader.algorithms.scan"

local idiv, unroll, uint, popcount = lang.idiv, lang.unroll, lang.uint, lang.popcount
local band, bor, lshift, rshift = lang.band, lang.bor, lang.lshift, lang.rshift
local load_quad, lanes_below = quads.load, groups.lanes_below

local LANES, WORD_BITS = groups.LANES, 32
---On a GPU a sub-group takes a span, as eight rows of four elements for each lane. A lane marks its own in one word.
local GPU_SPAN = LANES * WORD_BITS
---With no scan, one word has the total below this, and how many spans have added to it above.
local ARRIVAL = 0x200000
---A result holds at most so many times the memory that its elements need.
local MOST_ROOM = 3

---An `if` refuses a predicate that always returns a number, where `and` would take it for true.
local function bit_for(predicate, value)
  if predicate(value) then
    return uint(1)
  end
  return uint(0)
end

---The last two, and the copier's last, are for a GPU.
local function mark_types(element)
  return { "uint[]", "uint[]", cs.array(element), "uint[]", "int" }
end

local function copy_types(element)
  return { cs.array(element), cs.array(element), "uint[]", "uint[]", "bool" }
end

local function words_in(shape)
  return math.ceil(shape.run / WORD_BITS)
end

local function mark_by_items(shape, predicate, element)
  local WORDS = words_in(shape)
  local function compact(marks, counts, values, _tally, _tallied_spans)
    local first, count = lang.int(lang.global_id(0) * WORDS), uint(0)
    for at = first, math.min(first + WORDS - 1, idiv(#values - 1, WORD_BITS)) do
      local word = uint(0)
      for bit = 0, math.min(WORD_BITS, #values - at * WORD_BITS) - 1 do
        word = bor(word, lshift(bit_for(predicate, values[at * WORD_BITS + bit]), band(bit, 31)))
      end
      marks[at], count = word, count + uint(popcount(word))
    end
    counts[lang.global_id(0)] = count
  end
  return mark_types(element), compact, { group_size = shape.items, live = true }
end

local function copy_by_items(shape, element)
  local WORDS = words_in(shape)
  local function copy_runs(kept, values, marks, ends, _is_scanned)
    local span = lang.global_id(0)
    local place = span > 0 and lang.int(ends[span - 1]) or 0
    for at = span * WORDS, math.min((span + 1) * WORDS - 1, idiv(#values - 1, WORD_BITS)) do
      local word = marks[at]
      for _ = 1, popcount(word) do
        kept[place] = values[at * WORD_BITS + lang.trailing_zeros(word)]
        word, place = band(word, word - 1), place + 1
      end
    end
  end
  return copy_types(element), copy_runs, { group_size = shape.items, unchecked = true }
end

---The last of `spans` callers stores the total after their counts, and zeroes the tally.
local function add_to_total(tally, counts, spans, count)
  local earlier = lang.atomic_add(tally, 0, count + ARRIVAL)
  if idiv(earlier, ARRIVAL) == spans - 1 then
    counts[spans] = earlier % ARRIVAL + count
    lang.atomic_store(tally, 0, 0)
  end
end

local function mark_by_groups(shape, predicate, element)
  local SUBGROUPS, ROWS = idiv(shape.items, LANES), shape.compact.rows
  local kind = elements[element] or {}
  local VECTOR, four = kind.vector, kind.four
  local function mark_numbers(values, first)
    local held = lang.array(VECTOR, ROWS)
    for row = 0, unroll(ROWS - 1) do
      held[row] = load_quad(values, first + row * LANES, #values, four)
    end
    local left, bits = #values - 4 * first, uint(0)
    for i = 0, unroll(4 * ROWS - 1) do
      if idiv(i, 4) * 4 * LANES + i % 4 < left then
        bits = bor(bits, lshift(bit_for(predicate, held[idiv(i, 4)][i % 4]), i))
      end
    end
    return bits
  end
  local function mark_others(values, first)
    local bits = uint(0)
    for i = 0, 4 * ROWS - 1 do
      local at = 4 * (first + idiv(i, 4) * LANES) + i % 4
      if at < #values then
        bits = bor(bits, lshift(bit_for(predicate, values[at]), i))
      end
    end
    return bits
  end
  local mark = four and mark_numbers or mark_others
  local function compact(marks, counts, values, tally, tallied_spans)
    for tile = lang.group_id(0), idiv(#values - 1, SUBGROUPS * GPU_SPAN), lang.group_count(0) do
      local span, lane, word = tile * SUBGROUPS + lang.subgroup_id(), lang.subgroup_lane(), uint(0)
      -- Only a few rows are unrolled, because each has four copies of the predicate.
      for top = 0, 7, ROWS do
        local bits = mark(values, (span * 8 + top) * LANES + lane)
        word = bor(word, lshift(bits, band(4 * top, 31)))
      end
      marks[span * LANES + lane] = word
      local count = lang.subgroup_reduce(uint(popcount(word)))
      if lane == 0 then
        counts[span] = count
        if tallied_spans > 0 then
          add_to_total(tally, counts, tallied_spans, count)
        end
      end
    end
  end
  return mark_types(element), compact, { group_size = shape.items, live = true }
end

---@return integer sum of the first `spans` counts, in every lane
local function sum_counts(counts, spans)
  local sums = lang.uvec4(0)
  for top = lang.subgroup_lane(), idiv(spans - 1, 4), 4 * LANES do
    for row = 0, unroll(3) do
      sums = sums + load_quad(counts, top + row * LANES, spans, lang.uvec4)
    end
  end
  return lang.int(lang.subgroup_reduce(sums.x + sums.y + sums.z + sums.w))
end

---Here a row is one element for each lane, so that the lanes write to neighbouring places. If the predicate raised,
---the marks and counts may be left from other calls, so the indices are clamped.
local function copy_by_groups(shape, element)
  local SUBGROUPS, ROWS = idiv(shape.items, LANES), shape.compact.copied_rows
  local HOLDS = elements[element] ~= nil -- larger elements would not fit in registers
  local function copy_tiles(kept, values, marks, counts, is_scanned)
    for tile = lang.group_id(0), idiv(#values - 1, SUBGROUPS * GPU_SPAN), lang.group_count(0) do
      local span, lane, words = tile * SUBGROUPS + lang.subgroup_id(), lang.subgroup_lane(), lang.uvec4(0)
      for i = 0, unroll(3) do
        words[i] = rshift(marks[span * LANES + 8 * i + idiv(lane, 4)], lane % 4)
      end
      local place = 0
      if not is_scanned then
        place = sum_counts(counts, span)
      elseif span > 0 and span <= idiv(#values - 1, GPU_SPAN) then
        place = lang.int(counts[span - 1])
      end
      for top = 0, WORD_BITS - 1, ROWS do
        local held = lang.array(HOLDS and element or "int", ROWS)
        local function value_in(row)
          return values[math.min(span * GPU_SPAN + (top + row) * LANES + lane, #values - 1)]
        end
        for row = 0, unroll(ROWS - 1) do
          if HOLDS and band(words[row % 4], lshift(1, row - row % 4)) ~= 0 then
            held[row] = value_in(row)
          end
        end
        for row = 0, unroll(ROWS - 1) do
          local keeps = band(words[row % 4], lshift(1, row - row % 4)) ~= 0
          local keepers = lang.subgroup_ballot(keeps)
          if keeps then
            local at = math.min(uint(place + popcount(band(keepers, lanes_below()))), uint(#kept - 1))
            kept[at] = HOLDS and held[row] or value_in(row)
          end
          place = place + popcount(keepers)
        end
        words = rshift(words, ROWS)
      end
    end
  end
  return copy_types(element), copy_tiles, { group_size = shape.items, unchecked = true }
end

---@type cs.Callback
local CALLBACK = {
  make = function(shape, ...)
    return (shape.cooperates and mark_by_groups or mark_by_items)(shape, ...)
  end,
  requirement = "the predicate must return a boolean; compare, as in `x %% 2 == 1`",
  probes = function(predicate)
    local function calls(sample)
      predicate(sample[0])
    end
    local function uses(sample)
      if predicate(sample[0]) then
        sample[0] = sample[1]
      end
    end
    return calls, uses
  end,
}

---@param job cs.Job
---@param count integer
local function plan_for(job, count)
  local shape = job.shape
  local span = shape.cooperates and GPU_SPAN or words_in(shape) * WORD_BITS
  local spans = math.ceil(count / span)
  local plan = { spans = spans, size = spans, room = spans, is_scanned = true, copier = copy_by_items }
  if shape.cooperates then
    local tiles = math.ceil(spans * LANES / shape.items)
    plan.size, plan.room =
      math.min(tiles, shape.compact.groups) * shape.items, tiles * idiv(shape.items, LANES)
    plan.is_scanned, plan.copier = count >= shape.compact.scans_from, copy_by_groups
  end
  plan.words = plan.room * idiv(span, WORD_BITS)
  return plan
end

---The first `count` elements of a new buffer. They stay where they are, unless that would waste too much memory.
---@param job cs.Job
---@param roomy cs.Buffer
---@param count integer
---@return cs.Buffer
local function cut(job, roomy, count)
  if count * MOST_ROOM >= #roomy then
    return buffer.shorten(roomy, count)
  end
  local kept = job.gpu:buffer(roomy.type, count, jobs.unfilled(roomy.type))
  kept:copy(roomy, { count = count, queue = job.queue })
  roomy:release()
  return kept
end

---@param job cs.Job
---@param values cs.Buffer
---@param predicate function
---@return cs.Buffer kept
return function(job, values, predicate)
  local element = values.type
  local plan, tally = job:plan(plan_for, #values), job:zeros("tally", 1)
  local marks, counts = job:scratch("marks", "uint", plan.words), job:scratch("counts", "uint", plan.room + 1)
  local size, is_scanned = plan.size, plan.is_scanned
  job:run_calling(
    CALLBACK,
    predicate,
    element,
    size,
    { marks, counts, values, tally, is_scanned and 0 or plan.room }
  )
  if plan.spans == 0 then
    return job.gpu:buffer(element, 0)
  elseif is_scanned and plan.spans > 1 then
    scan(job, counts, counts, plan.spans, false)
  end
  local copier, options = job:kernel(plan.copier, element), jobs.unfilled(element)
  local function copy(room)
    local kept = job.gpu:buffer(element, room, options)
    job:run(copier, size, { kept, values, marks, counts, is_scanned })
    return kept
  end
  local roomy = options and not is_scanned and copy(#values)
  local count = job:fetch(counts, is_scanned and plan.spans - 1 or plan.room)
  jobs.trust(tally)
  return roomy and cut(job, roomy, count) or copy(count)
end
