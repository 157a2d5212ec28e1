-- Prefix sums. Each tile or run starts from the sum of those before it, which it either looks back for,
-- or is given by a reduction and a smaller scan.
--
-- Ints are added with wrapping. The first sum that leaves their range is the first whose own addition overflows,
-- so testing each element against the sum before it finds exactly the scans that overflow. The last element of an
-- exclusive scan is part of no sum, so it is not read.
local elements = require "computeshader.toolbox.elements"
local groups = require "computeshader.algorithms.groups"
local lang = require "computeshader.lang"
local look_back = require "computeshader.algorithms.look_back"
local quads = require "computeshader.algorithms.quads"
local reduce = require "computeshader.algorithms.reduce"

local LANES = groups.LANES
local load4, store4, unroll, idiv, shared = lang.load4, lang.store4, lang.unroll, lang.idiv, lang.shared
local uvec4, band, bor, bxor = lang.uvec4, lang.band, lang.bor, lang.bxor
local load_quad, store_quad, scan_lanes, scan_subgroups =
  quads.load, quads.store, groups.scan_lanes, groups.scan_subgroups
local take_tile, sum_before = look_back.take_tile, look_back.sum_before

local function total_of(v)
  return (v.x + v.y) + (v.z + v.w)
end

local function scan_four(v, exclusive, four)
  local two = v.x + v.y
  return exclusive and four(0, v.x, two, two + v.z) or four(v.x, two, two + v.z, total_of(v))
end

---@param sums any four inclusive sums of ints
---@param terms any the last term of each
---@return any words each with its top bit set if adding that term overflowed
local function overflow_in(sums, terms)
  return uvec4(band(bxor(sums, sums - terms), bxor(sums, terms)))
end

local function report(words)
  if bor(words.x, words.y, words.z, words.w) >= 0x80000000 then
    error("a sum overflows an int; scan a uint buffer to wrap, or a float buffer")
  end
end

---@type cs.KernelMaker
local function by_items(shape, element, exclusive, checks)
  local RUN, four, from_bits = shape.run, elements[element].four, elements[element].from_bits
  local function scan_runs(out, values, count, starts)
    local run, overflow = lang.global_id(0), uvec4(0)
    local stop = run * RUN + math.min(RUN, count - run * RUN)
    -- The sum within the run is kept apart from the start, which may be far larger.
    local start, sum = run > 0 and starts[run] or 0, from_bits(0)
    local terms = exclusive and count - 1 or count
    local whole = idiv(math.min(stop, terms), 4)
    for quad = run * idiv(RUN, 4), whole - 1 do
      local v = load4(values, quad)
      store4(out, quad, start + (sum + scan_four(v, exclusive, four)))
      if checks then
        overflow = bor(overflow, overflow_in(start + (sum + scan_four(v, false, four)), v))
      end
      sum = sum + total_of(v)
    end
    if 4 * whole < stop then
      local v = load_quad(values, whole, terms, four)
      store_quad(out, whole, count, start + (sum + scan_four(v, exclusive, four)))
      if checks then
        overflow = bor(overflow, overflow_in(start + (sum + scan_four(v, false, four)), v))
      end
    end
    if checks then
      report(overflow)
    end
  end
  local list = element .. "[]"
  return { list, list, "int", list }, scan_runs, { group_size = shape.items, unchecked = true }
end

---The last sum of the lane below, or for the first lane, of the row above. Keeping the terms would take more registers.
local function sum_below(held, row)
  local lane, above = lang.subgroup_lane(), row > 0 and held[math.max(row - 1, 0)].w or 0
  return lang.subgroup_shuffle(lane == LANES - 1 and above or held[row].w, band(lane - 1, LANES - 1))
end

---@type cs.KernelMaker
local function by_groups(shape, element, exclusive, checks, tiling)
  local ITEMS, ROWS, FOUR, LOOKS_BACK =
    tiling.items, tiling.rows, elements[element].vector, shape.looks_back or false
  local SUBGROUPS, kind = idiv(ITEMS, LANES), elements[element]
  local four, to_bits, from_bits = kind.four, kind.to_bits, kind.from_bits
  local function scan_tiles(out, values, count, starts, tickets, run)
    local tile = LOOKS_BACK and take_tile(tickets) or lang.group_id(0)
    local first = (tile * SUBGROUPS + lang.subgroup_id()) * ROWS * LANES + lang.subgroup_lane()
    local terms = exclusive and count - 1 or count
    local is_whole = tile < idiv(terms, 4 * ITEMS * ROWS)
    local held = lang.array(FOUR, ROWS)
    if is_whole then
      for row = 0, unroll(ROWS - 1) do
        held[row] = load4(values, first + row * LANES)
      end
    else
      for row = 0, unroll(ROWS - 1) do
        held[row] = load_quad(values, first + row * LANES, terms, four)
      end
    end
    local sum = from_bits(0)
    for row = 0, unroll(ROWS - 1) do
      local before, row_total = scan_lanes(total_of(held[row]))
      held[row] = scan_four(held[row], exclusive and not checks, four) + (sum + before)
      sum = sum + row_total
    end
    local within, total = scan_subgroups(shared(element, SUBGROUPS), sum)
    local start, overflow = within, uvec4(0)
    if LOOKS_BACK then
      local sums = shared(element, SUBGROUPS)
      start = start + sum_before(starts, run, sums, tile, total, to_bits, from_bits)
    elseif tile > 0 then
      start = start + starts[tile]
    end
    for row = 0, unroll(ROWS - 1) do
      local sums = held[row] + start
      if checks then
        local earlier = four(sum_below(held, row), held[row].x, held[row].y, held[row].z) + start
        overflow = bor(overflow, overflow_in(sums, sums - earlier))
        sums = exclusive and earlier or sums
      end
      store_quad(out, first + row * LANES, count, sums)
    end
    if checks then
      report(overflow)
    end
  end
  local list = element .. "[]"
  local types = { list, list, "int", LOOKS_BACK and "uvec2[]" or list, "int[]", "uint" }
  return types, scan_tiles, { group_size = ITEMS, unchecked = true }
end

---@param job cs.Job
---@param out cs.Buffer written only after every allocation, so that a failure leaves it alone
---@param values cs.Buffer
---@param count integer
---@param exclusive boolean
---@param checks? boolean whether ints raise where they would wrap
---@param level? integer
---@return cs.Buffer out
local function scan(job, out, values, count, exclusive, checks, level)
  if count == 0 then
    return out
  end
  local shape, element, depth = job.shape, values.type, level or 0
  local tiling = shape.cooperates and (count < shape.small_scan.below and shape.small_scan or shape.scan)
  local span = tiling and 4 * tiling.items * tiling.rows or shape.run
  local spans = math.ceil(count / span)
  local starts, run = values, 0 -- placeholders, where the kernel reads neither
  if shape.looks_back then
    starts, run = look_back.prepare(job, spans)
  elseif spans > 1 then
    starts = job:totals(depth, element, spans)
    reduce.spans(job, element, starts, values, count, span)
    scan(job, starts, starts, spans, true, false, depth + 1)
  end
  if tiling then
    local kernel = job:kernel(by_groups, element, exclusive, checks or false, tiling)
    job:run(kernel, spans * tiling.items, { out, values, count, starts, job:counter(), run })
  else
    job:run(job:kernel(by_items, element, exclusive, checks or false), spans, { out, values, count, starts })
  end
  return out
end

return scan
