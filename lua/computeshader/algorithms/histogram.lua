-- Histograms. A multiplication finds an element's bin to within a known margin. Only where that leaves a doubt is the
-- element compared with the bins' edges, so the counts are the same on every device.
local core = require "computeshader.core"
local elements = require "computeshader.toolbox.elements"
local groups = require "computeshader.algorithms.groups"
local lang = require "computeshader.lang"

local idiv, unroll, int, clamp = lang.idiv, lang.unroll, lang.int, lang.clamp

local LIMITS = { int = { -2 ^ 31, 2 ^ 31 - 1 }, uint = { 0, 2 ^ 32 - 1 } }
local LARGE = 1e37
---Adding it leaves the nearest whole number in a float's low bits, which is quicker than a conversion.
local ROUNDER = 12582912.0
---A group counts in shared memory first, if the bins fit one of these.
local FEW_BINS, MANY_BINS = 1024, 8192

---The bin of an element that is near an edge, from a guess that is right to within the margin.
local function search(value, guess, margin, edges, ends)
  local bin, last = math.max(int(guess - margin), ends.x), math.min(int(guess + margin), ends.y)
  while bin < last do
    local middle = last - idiv(last - bin, 2)
    if value >= edges[middle] then
      bin = middle
    else
      last = middle - 1
    end
  end
  return clamp(bin, ends.x, ends.y)
end

---@type cs.KernelMaker
local function counter(shape, element, room)
  local ITEMS, ROWS, count_to = shape.histogram.items, shape.histogram.rows, groups.count_to
  ---Groups add up in `totals`, which the last of them moves to `counts`. So nothing has to be zeroed before a run.
  local function hand_in(counts, totals, arrivals, tallies)
    local item = lang.local_id(0)
    for bin = item, #counts - 1, ITEMS do
      if tallies[bin] > 0 then
        lang.atomic_add(totals, bin, tallies[bin])
      end
    end
    lang.memory_fence()
    lang.barrier()
    if item == 0 then
      tallies[0] = count_to(arrivals, lang.group_count(0))
      lang.memory_fence()
    end
    lang.barrier()
    if tallies[0] == lang.group_count(0) - 1 then
      for bin = item, #counts - 1, ITEMS do
        counts[bin] = lang.atomic_exchange(totals, bin, 0)
      end
    end
  end
  local function histogram(counts, values, edges, totals, arrivals, span, least, most, ends, line)
    local item, tallies = lang.local_id(0), room > 0 and lang.shared("int", room) or counts
    local function tally(value)
      if value >= least and value <= most then
        local above = element == "float" and value - least or lang.float(lang.uint(value - least))
        local guess = above * line.x + line.y
        local bin = int(lang.band(lang.float_bits(guess + ROUNDER), 0x3FFFFF))
        local is_certain = math.abs(guess - bin) < line.w -- which NaN is not
        if not is_certain then
          bin = search(value, math.min(above, LARGE) * line.x + line.y + 0.5, line.z, edges, ends)
        end
        if ITEMS == 1 and room > 0 then
          tallies[bin] = tallies[bin] + 1
        else
          lang.atomic_add(tallies, bin, 1)
        end
      end
    end
    if room > 0 then
      for bin = item, #counts - 1, ITEMS do
        tallies[bin] = 0
      end
      lang.barrier()
    end
    local first = lang.group_id(0) * span
    local length = math.min(span, #values - first)
    local tiles = ROWS > 0 and idiv(length, 4 * ITEMS * ROWS) or 0
    if ROWS > 0 then
      for tile = 0, tiles - 1 do
        local held = lang.array(elements[element].vector, ROWS)
        for row = 0, unroll(ROWS - 1) do
          held[row] = lang.load4(values, idiv(first, 4) + (tile * ROWS + row) * ITEMS + item)
        end
        for i = 0, unroll(4 * ROWS - 1) do
          tally(held[idiv(i, 4)][i % 4])
        end
      end
    end
    for i = tiles * 4 * ITEMS * ROWS + item, length - 1, ITEMS do
      tally(values[first + i])
    end
    if room > 0 then
      lang.barrier()
      hand_in(counts, totals, arrivals, tallies)
    end
  end
  local list = element .. "[]"
  local types = { "int[]", list, list, "int[]", "int[]", "int", element, element, "ivec2", "vec4" }
  return types, histogram, { group_size = ITEMS, unchecked = true }
end

---@class cs.Bins
---@field kernel cs.Kernel
---@field room integer for bins in shared memory, or 0
---@field edges? number[] the least element of each bin, until they are written to the job's scratch
---@field least number element that is counted
---@field most number
---@field ends integer[] the first and the last bin that an element can reach
---@field line number[] the slope and the start of the guess, which is whole in a bin's middle; its margin; and how
---far from a middle it is certain

---@param job cs.Job
---@return cs.Bins
local function lay_out(job, element, count, low, high)
  local limits, width, edges = LIMITS[element], high - low, {}
  local least, most, first, last = low, high, 0, count - 1
  if limits then
    least, most = math.max(math.ceil(low), limits[1]), math.min(math.floor(high), limits[2])
  end
  for bin = 0, count - 1 do
    local edge = low + bin * width / count
    if limits then
      first, last = edge <= least and bin or first, edge > most and math.min(last, bin - 1) or last
      edge = math.max(limits[1], math.min(math.ceil(edge), limits[2]))
    end
    edges[bin + 1] = edge
  end
  -- Integers are subtracted exactly, while the edges of floats are rounded.
  local slope = count / width
  local margin = (2 * count + 1 + (limits and 0 or math.max(-low, high) * slope)) * 2 ^ -22
  local can_guess = width < LARGE and slope < 1e30 and margin < count
  local room = count <= FEW_BINS and FEW_BINS or count <= MANY_BINS and MANY_BINS or 0
  return {
    kernel = job:kernel(counter, element, room),
    room = room,
    edges = edges,
    least = least,
    most = most,
    ends = { first, last },
    line = can_guess and { slope, (least - low) * slope - 0.5, margin, 0.5 - margin }
      or { 0, 0, count + 1, -1 },
  }
end

---@param job cs.Job
---@param counts cs.Buffer
---@param values cs.Buffer
---@param low number
---@param high number
---@return cs.Buffer counts
return function(job, counts, values, low, high)
  local tiling, element, count, length = job.shape.histogram, values.type, #counts, #values
  local bins, edges =
    job:plan(lay_out, element, count, low + 0.0, high + 0.0), job:scratch("edges", element, count)
  local totals, arrivals = job:scratch("tallies", "int", MANY_BINS), job:counter()
  if bins.edges then
    edges:write(bins.edges, job.options)
    if not core.is_held_back(job.queue) then -- if the user event failed, the write would be dropped
      bins.edges = nil
    end
  end
  local counts_any = length > 0 and bins.least <= bins.most
  if bins.room == 0 or not counts_any then
    counts:fill(0, job.options)
  end
  if counts_any then
    local span = tiling.span * math.ceil(length / tiling.span / tiling.groups)
    local arguments =
      { counts, values, edges, totals, arrivals, span, bins.least, bins.most, bins.ends, bins.line }
    job:run(bins.kernel, math.ceil(length / span) * tiling.items, arguments)
  end
  return counts
end
