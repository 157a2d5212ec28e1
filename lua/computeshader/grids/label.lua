-- Numbers the regions of a grid, in the order of their first cells, and measures them.
-- Once the runs are joined into trees, each slot is overwritten with its region's number, negated.
local algorithms = require "computeshader.algorithms"
local lang = require "computeshader.lang"
local masks = require "computeshader.grids.masks"
local runs = require "computeshader.grids.runs"

local global_id, band, popcount, idiv = lang.global_id, lang.band, lang.popcount, lang.idiv
local atomic_load, atomic_add, trailing_zeros = lang.atomic_load, lang.atomic_add, lang.trailing_zeros
local starts_of, run_at, without_lowest = runs.starts_of, runs.run_at, masks.without_lowest

local GROUP, WORDS_ALONE = 256, 32

---Counts each word's roots. With `numbers`, the counts have been summed, and it numbers the roots from them.
---@type cs.KernelMaker
local function root_visitor()
  local function visit_roots(counts, parents, mask, slots, numbers)
    local word = global_id(0)
    local count = numbers and counts[word] or 0
    for slot = word * slots, word * slots + popcount(starts_of(mask[word])) - 1 do
      if parents[slot] == slot then
        count = count + 1
        if numbers then
          parents[slot] = -count
        end
      end
    end
    if not numbers then
      counts[word] = count
    end
  end
  return { "int[]", "int[]", "uint[]", "int", "bool" }, visit_roots, { unchecked = true }
end

---Finds a run's number, and leaves it all along the path, which others then need not walk.
local function number_of(parents, slot, parent)
  local found, steps = parent, 0
  while found >= 0 do
    found, steps = atomic_load(parents, found), steps + 1
  end
  local at = slot
  while steps > 0 and at >= 0 do
    at, steps = lang.atomic_exchange(parents, at, found), steps - 1
  end
  return -found
end

---Numbers the runs of some words, and calls `add(number, cells)` for each stretch of them in one region.
local function measure_words(parents, mask, slots, first, last, add)
  local current, cells, last_parent = 0, 0, 0
  for word = first, last do
    local bits, slot = mask[word], word * slots
    local starts, ends = starts_of(bits), band(bits, lang.bnot(lang.rshift(bits, 1)))
    while starts ~= 0 do
      local parent, number = atomic_load(parents, slot), current
      if parent == last_parent and current > 0 then
        lang.atomic_store(parents, slot, -current) -- without a look at a root that many items want
      else
        number, last_parent = number_of(parents, slot, parent), parent
      end
      if number ~= current and cells > 0 then
        add(current, cells)
        cells = 0
      end
      current, cells = number, cells + trailing_zeros(ends) - trailing_zeros(starts) + 1
      starts, ends, slot = without_lowest(starts), without_lowest(ends), slot + 1
    end
  end
  if cells > 0 then
    add(current, cells)
  end
end

---A GPU's group adds up in a small hash table first, since one large region would have every item wait for its total.
---@type cs.KernelMaker
local function measurer(shape)
  local function measure_alone(sizes, parents, mask, slots, words)
    local first = global_id(0) * WORDS_ALONE
    measure_words(
      parents,
      mask,
      slots,
      first,
      math.min(first + WORDS_ALONE, words) - 1,
      function(number, cells)
        atomic_add(sizes, number, cells)
      end
    )
  end
  local function measure_together(sizes, parents, mask, slots, words)
    local item, word = lang.local_id(0), global_id(0)
    local numbers, totals = lang.shared("int", GROUP), lang.shared("int", GROUP)
    numbers[item], totals[item] = 0, 0
    lang.barrier()
    measure_words(parents, mask, slots, word, math.min(word, words - 1), function(number, cells)
      local owner = lang.atomic_compare_exchange(numbers, number % GROUP, 0, number)
      if owner == 0 or owner == number then
        atomic_add(totals, number % GROUP, cells)
      else
        atomic_add(sizes, number, cells)
      end
    end)
    lang.barrier()
    if totals[item] > 0 then
      atomic_add(sizes, numbers[item], totals[item])
    end
  end
  local options = { group_size = shape.cooperates and GROUP or 64, unchecked = true }
  return { "int[]", "int[]", "uint[]", "int", "int" },
    shape.cooperates and measure_together or measure_alone,
    options
end

---@type cs.KernelMaker
local function painter()
  local function paint_cells(out, parents, mask, slots, width, columns)
    local x, row = global_id(0), global_id(1)
    local word, bit = row * columns + idiv(x, 32), x % 32
    local bits = mask[word]
    out[row * width + x] = band(lang.rshift(bits, bit), 1) ~= 0 and -parents[word * slots + run_at(bits, bit)]
      or 0
  end
  return { "int[]", "int[]", "uint[]", "int", "int", "int" }, paint_cells, { unchecked = true }
end

---@param job cs.Job
---@param out cs.Grid it may be `grid`
---@param grid cs.Grid
---@param corners boolean
---@return cs.Buffer sizes
return function(job, out, grid, corners)
  local mask = masks.pack(job, grid, "nonzero")
  local bits, words = mask.bits, mask.words
  local parents, slots = runs.join(job, mask, corners)
  local counts, visit_roots = job:exact_scratch("words", "int", words + 1), job:kernel(root_visitor)
  job:run(visit_roots, words, { counts, parents, bits, slots, false })
  algorithms.scan(counts, { exclusive = true, queue = job.queue })
  job:run(visit_roots, words, { counts, parents, bits, slots, true })
  local sizes = job.gpu:buffer("int", job:fetch(counts, words) + 1)
  local items = job.shape.cooperates and GROUP * math.ceil(words / GROUP) or math.ceil(words / WORDS_ALONE)
  job:run(job:kernel(measurer), items, { sizes, parents, bits, slots, words })
  local size = { grid.width, grid.height * grid.depth }
  job:run(job:kernel(painter), size, { out, parents, bits, slots, grid.width, mask.columns })
  return sizes
end
