-- Stream compaction: counts the kept elements in each span, scans the counts, and then copies them.
local groups = require "computeshader.algorithms.groups"
local lang = require "computeshader.lang"
local scan = require "computeshader.algorithms.scan"

local LANES, idiv, popcount = groups.LANES, lang.idiv, lang.popcount

---@param shape cs.AlgorithmShape
---@return integer lanes that share a span
---@return integer span
local function layout(shape)
  return shape.cooperates and LANES or 1, shape.cooperates and LANES * shape.compact.rows or shape.run
end

---The kernel of both passes. The first writes each span's count to `ends`. The second reads the scan of those
---counts from there, and copies.
---@type cs.KernelMaker
local function walk(shape, predicate, element, copies)
  local WIDTH, SPAN = layout(shape)
  local function compact(kept, values, ends)
    local span, lane = idiv(lang.global_id(0), WIDTH), lang.global_id(0) % WIDTH
    local length, place = math.min(SPAN, #values - span * SPAN), 0
    if copies and span > 0 and length > 0 then
      place = ends[span - 1]
    end
    for row = 0, (WIDTH > 1 and idiv(SPAN, WIDTH) or length) - 1 do
      local at = row * WIDTH + lane
      local value = at < length and values[span * SPAN + at] or 0
      local keeps = at < length and predicate(value)
      local before, total = 0, lang.int(keeps)
      if WIDTH > 1 then
        local keepers = lang.subgroup_ballot(keeps)
        before, total = popcount(lang.band(keepers, groups.lanes_below())), popcount(keepers)
      end
      -- A CPU would mispredict a branch on `keeps`, so it writes every element and overwrites the dropped ones.
      if copies and (WIDTH > 1 and keeps or WIDTH == 1 and place < ends[span]) then
        kept[place + before] = value
      end
      place = place + total
    end
    if not copies and lane == 0 and length > 0 then
      ends[span] = place
    end
  end
  return { element .. "[]", element .. "[]", "int[]" }, compact, { group_size = shape.items }
end

---@param job cs.Job
---@param values cs.Buffer
---@param predicate function
---@return cs.Buffer kept
return function(job, values, predicate)
  local element, lanes, span = values.type, layout(job.shape)
  local function calls(sample)
    predicate(sample[0])
  end
  local function uses(sample)
    if predicate(sample[0]) then
      sample[0] = 0
    end
  end
  local requirement = "the predicate must return a boolean; compare, as in `x % 2 == 1`"
  local find, spans =
    job:kernels_calling(predicate, element, calls, uses, requirement), math.ceil(#values / span)
  if spans == 0 then
    return job.gpu:buffer(element, 0)
  end
  local ends = job:scratch("counts", "int", spans)
  local size = lanes > 1 and { groups = math.ceil(spans * lanes / job.shape.items) } or spans
  job:run(find(walk, element, false), size, { values, values, ends })
  scan(job, ends, ends, "int", spans, false)
  local kept = job.gpu:buffer(element, job:fetch(ends, spans - 1))
  job:run(find(walk, element, true), size, { kept, values, ends })
  return kept
end
