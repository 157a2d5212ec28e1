-- Histograms. A multiplication finds an element's bin to within a known margin. Only where that leaves a doubt is the
-- element compared with the bins' edges, so the counts are the same on every device.
local elements = require "computeshader.toolbox.elements"
local lang = require "computeshader.lang"

local idiv, unroll, int, clamp = lang.idiv, lang.unroll, lang.int, lang.clamp

local LIMITS = { int = { -2 ^ 31, 2 ^ 31 - 1 }, uint = { 0, 2 ^ 32 - 1 } }
local LARGE = 1e37
---A group counts in shared memory first, if the bins fit one of these.
local FEW_BINS, MANY_BINS = 1024, 8192

---@type cs.KernelMaker
local function counter(shape, element, room)
  local ITEMS, ROWS = shape.histogram.items, shape.histogram.rows
  local function histogram(counts, values, edges, span, least, most, ends, line)
    local item, tallies = lang.local_id(0), room > 0 and lang.shared("int", room) or counts
    local function tally(value)
      if value >= least and value <= most then
        local above = element == "float" and math.min(value - least, LARGE)
          or lang.float(lang.uint(value - least))
        local guess = above * line.x + line.y
        local bin, last = math.max(int(guess - line.z), ends.x), math.min(int(guess + line.z), ends.y)
        while bin < last do
          local middle = last - idiv(last - bin, 2)
          if value >= edges[middle] then
            bin = middle
          else
            last = middle - 1
          end
        end
        bin = clamp(bin, ends.x, ends.y)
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
      for bin = item, #counts - 1, ITEMS do
        if tallies[bin] > 0 then
          lang.atomic_add(counts, bin, tallies[bin])
        end
      end
    end
  end
  local list = element .. "[]"
  local types = { "int[]", list, list, "int", element, element, "ivec2", "vec3" }
  return types, histogram, { group_size = ITEMS, unchecked = true }
end

---@class cs.Bins
---@field key? string what they were made for
---@field least number element that is counted
---@field most number
---@field ends integer[] the first and the last bin that an element can reach
---@field line number[] the slope and the start of the guess, and its margin

---@param bins cs.Bins
---@return number[] edges the least element of each bin
local function lay_out(bins, element, count, low, high)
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
  local margin = (2 * count + (limits and 0 or math.max(-low, high) * slope)) * 2 ^ -22
  local can_guess = width < LARGE and slope < 1e30 and margin < count
  bins.line = can_guess and { slope, (least - low) * slope, margin } or { 0, 0, count }
  bins.least, bins.most, bins.ends = least, most, { first, last }
  return edges
end

---The bins whose edges each scratch buffer holds, since a program tends to ask for the same ones again.
local function new_recent()
  return setmetatable({}, { __mode = "k" })
end

---@param job cs.Job
---@param counts cs.Buffer
---@param values cs.Buffer
---@param low number
---@param high number
---@return cs.Buffer counts
return function(job, counts, values, low, high)
  local tiling, element, count = job.shape.histogram, values.type, #counts
  local kernel =
    job:kernel(counter, element, count <= FEW_BINS and FEW_BINS or count <= MANY_BINS and MANY_BINS or 0)
  local edges, recent = job:scratch("edges of " .. element, element, count), job.gpu:cached(new_recent)
  local bins = recent[edges]
  local key = ("%d %.17g %.17g"):format(count, low, high)
  if not (bins and bins.key == key) then
    bins, recent[edges] = { key = key }, nil
    edges:write(lay_out(bins, element, count, low + 0.0, high + 0.0), job.options)
    recent[edges] = bins
  end
  counts:fill(0, job.options)
  if #values > 0 and bins.least <= bins.most then
    local span = tiling.span * math.ceil(#values / tiling.span / tiling.groups)
    local arguments = { counts, values, edges, span, bins.least, bins.most, bins.ends, bins.line }
    job:run(kernel, math.ceil(#values / span) * tiling.items, arguments)
  end
  return counts
end
