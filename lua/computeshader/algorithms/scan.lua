-- Prefix sums. Each tile or run starts from the sum of those before it, which it either looks back for,
-- or is given by a reduction and a smaller scan.
local elements = require "computeshader.algorithms.elements"
local groups = require "computeshader.algorithms.groups"
local lang = require "computeshader.lang"
local look_back = require "computeshader.algorithms.look_back"
local reduce = require "computeshader.algorithms.reduce"

local LANES = groups.LANES
local FOURS = { int = "ivec4", uint = "uvec4", float = "vec4" }
local load4, store4, unroll, idiv, shared = lang.load4, lang.store4, lang.unroll, lang.idiv, lang.shared

---@return any sums within the four
---@return number total
local function scan_four(v, exclusive, four)
  local two = v.x + v.y
  local three, total = two + v.z, two + (v.z + v.w)
  return exclusive and four(0, v.x, two, three) or four(v.x, two, three, total), total
end

---@type cs.KernelMaker
local function by_items(shape, element, exclusive)
  local RUN, four, from_bits = shape.run, elements[element].four, elements[element].from_bits
  local function scan_runs(out, values, count, starts)
    local run = lang.global_id(0)
    local stop = run * RUN + math.min(RUN, count - run * RUN)
    -- The sum within the run is kept apart from the start, which may be far larger.
    local start, sum = run > 0 and starts[run] or 0, from_bits(0)
    for quad = run * idiv(RUN, 4), idiv(stop, 4) - 1 do
      local sums, total = scan_four(load4(values, quad), exclusive, four)
      store4(out, quad, start + (sum + sums))
      sum = sum + total
    end
    for i = stop - stop % 4, stop - 1 do
      local through = sum + values[i]
      out[i] = start + (exclusive and sum or through)
      sum = through
    end
  end
  local list = element .. "[]"
  return { list, list, "int", list }, scan_runs, { group_size = shape.items, unchecked = true }
end

local function load_last(values, quad, count, four)
  local v = four(0)
  for i = 0, unroll(3) do
    if 4 * quad + i < count then
      v[i] = values[4 * quad + i]
    end
  end
  return v
end

local function store_last(out, quad, count, v)
  for i = 0, unroll(3) do
    if 4 * quad + i < count then
      out[4 * quad + i] = v[i]
    end
  end
end

---@type cs.KernelMaker
local function by_groups(shape, element, exclusive, looks_back)
  local ITEMS, ROWS, FOUR = shape.scan.items, shape.scan.rows, FOURS[element]
  local SUBGROUPS, kind = idiv(ITEMS, LANES), elements[element]
  local function scan_tiles(out, values, count, starts, tickets)
    local tile = looks_back and look_back.take_tile(tickets) or lang.group_id(0)
    local first = (tile * SUBGROUPS + lang.subgroup_id()) * ROWS * LANES + lang.subgroup_lane()
    local is_whole, held = tile < idiv(count, 4 * ITEMS * ROWS), lang.array(FOUR, ROWS)
    if is_whole then
      for row = 0, unroll(ROWS - 1) do
        held[row] = load4(values, first + row * LANES)
      end
    else
      for row = 0, unroll(ROWS - 1) do
        held[row] = load_last(values, first + row * LANES, count, kind.four)
      end
    end
    local sum = kind.from_bits(0)
    for row = 0, unroll(ROWS - 1) do
      local sums, total = scan_four(held[row], exclusive, kind.four)
      local before, row_total = groups.scan_lanes(total)
      held[row], sum = sums + (sum + before), sum + row_total
    end
    local within, total = groups.scan_subgroups(shared(element, SUBGROUPS), sum)
    local start = within
    if looks_back then
      local sums = shared(element, SUBGROUPS)
      start = start + look_back.sum_before(starts, sums, tile, total, kind.to_bits, kind.from_bits)
    elseif tile > 0 then
      start = start + starts[tile]
    end
    for row = 0, unroll(ROWS - 1) do
      if is_whole then
        store4(out, first + row * LANES, held[row] + start)
      else
        store_last(out, first + row * LANES, count, held[row] + start)
      end
    end
  end
  local list = element .. "[]"
  local types = { list, list, "int", looks_back and "uvec2[]" or list, "int[]" }
  return types, scan_tiles, { group_size = ITEMS, unchecked = true }
end

---@param job cs.Job
---@param out cs.Buffer written only by the last run, so that a failure leaves it alone
---@param values cs.Buffer
---@param element string
---@param count integer
---@param exclusive boolean
---@param level? integer
---@return cs.Buffer out
local function scan(job, out, values, element, count, exclusive, level)
  if count == 0 then
    return out
  end
  local shape, depth = job.shape, level or 0
  local span = shape.cooperates and 4 * shape.scan.items * shape.scan.rows or shape.run
  local spans = math.ceil(count / span)
  local looks_back = shape.looks_back and spans > 1 or false
  -- These are placeholders, for the cases in which the kernel does not read them.
  local starts, tickets = values, shape.cooperates and job:scratch("tickets", "int", 1) or nil
  if looks_back then
    starts, tickets = look_back.prepare(job, spans)
  elseif spans > 1 then
    starts = job:scratch("totals" .. depth, element, spans)
    reduce.spans(job, element, starts, values, count, span)
    scan(job, starts, starts, element, spans, true, depth + 1)
  end
  local kernel = job:kernel(shape.cooperates and by_groups or by_items, element, exclusive, looks_back)
  job:run(kernel, shape.cooperates and { groups = spans } or spans, { out, values, count, starts, tickets })
  return out
end

return scan
