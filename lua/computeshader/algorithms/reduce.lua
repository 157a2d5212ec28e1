-- Reductions. Each level turns spans of elements into totals, in an order that the length alone decides.
local lang = require "computeshader.lang"

local reduce = {}

local global_id, group_id, local_id = lang.global_id, lang.group_id, lang.local_id
local barrier, shared, load4, unroll, idiv = lang.barrier, lang.shared, lang.load4, lang.unroll, lang.idiv
local uint, uvec2, arshift, is_nan = lang.uint, lang.uvec2, lang.arshift, lang.is_nan

---@class cs.Reduction
---@field element string
---@field total string the type that elements are combined in
---@field lift function from an element to a total
---@field combine function
---@field identity any
---@field upper? cs.Reduction for the levels above the first, if they differ

local function same(value)
  return value
end

local function add(a, b)
  return a + b
end

local function add_pairs(a, b)
  local low = a.x + b.x
  return uvec2(low, a.y + b.y + uint(low < a.x))
end

local function pair_of_uint(value)
  return uvec2(value, 0)
end

local function pair_of_int(value)
  return uvec2(value, arshift(value, 31))
end

-- The drivers' min and max are undefined for NaN.
local function float_min(a, b)
  return (a < b or is_nan(a)) and a or b
end

local function float_max(a, b)
  return (a > b or is_nan(a)) and a or b
end

---@return cs.Reduction
local function plain(element, combine, identity)
  return { element = element, total = element, lift = same, combine = combine, identity = identity }
end

---Integers add up in 64 bits, as a low and a high word.
---@return cs.Reduction
local function widened(element, lift)
  local upper = plain("uvec2", add_pairs, { 0, 0 })
  return {
    element = element,
    total = "uvec2",
    lift = lift,
    combine = add_pairs,
    identity = { 0, 0 },
    upper = upper,
  }
end

local WRAPPING_SUMS =
  { int = plain("int", add, 0), uint = plain("uint", add, 0), float = plain("float", add, 0) }
local SUMS =
  { int = widened("int", pair_of_int), uint = widened("uint", pair_of_uint), float = WRAPPING_SUMS.float }
local EXTREMES = {
  min = {
    int = plain("int", math.min, 2 ^ 31 - 1),
    uint = plain("uint", math.min, 2 ^ 32 - 1),
    float = plain("float", float_min, math.huge),
  },
  max = {
    int = plain("int", math.max, -2 ^ 31),
    uint = plain("uint", math.max, 0),
    float = plain("float", float_max, -math.huge),
  },
}

local function types_of(reduction)
  return { reduction.total .. "[]", reduction.element .. "[]", "int", "int", reduction.total }
end

local function total_of_four(values, quad, lift, combine)
  local four = load4(values, quad)
  return combine(combine(lift(four.x), lift(four.y)), combine(lift(four.z), lift(four.w)))
end

---Each item reduces one span, from left to right, so the operation need not commute.
---@type cs.KernelMaker
local function by_items(shape, reduction, is_checked)
  local lift, combine, loads_fours = reduction.lift, reduction.combine, reduction.element ~= "uvec2"
  local function reduce_runs(totals, values, count, span, identity)
    local at, total = global_id(0) * span, identity
    local stop = at + math.min(span, count - at)
    if loads_fours then
      for quad = idiv(at, 4), idiv(stop, 4) - 4, 4 do
        local a, b =
          total_of_four(values, quad, lift, combine), total_of_four(values, quad + 1, lift, combine)
        local c, d =
          total_of_four(values, quad + 2, lift, combine), total_of_four(values, quad + 3, lift, combine)
        total = combine(total, combine(combine(a, b), combine(c, d)))
      end
      at = stop - stop % 16
    end
    for i = at, stop - 1 do
      total = combine(total, lift(values[i]))
    end
    totals[global_id(0)] = total
  end
  return types_of(reduction), reduce_runs, { group_size = shape.items, unchecked = not is_checked }
end

---Each group reduces one span. The operation must commute.
---@type cs.KernelMaker
local function by_groups(shape, reduction)
  local lift, combine, loads_fours = reduction.lift, reduction.combine, reduction.element ~= "uvec2"
  local TOTAL, ITEMS, ROWS = reduction.total, shape.reduce.items, shape.reduce.rows
  local TILE = 4 * ITEMS * ROWS
  local function reduce_tiles(totals, values, count, span, identity)
    local item, first, total = local_id(0), group_id(0) * span, identity
    local length, done = math.min(span, count - first), 0
    if loads_fours then
      for tile = 0, idiv(length, TILE) - 1 do
        local quad = idiv(first, 4) + tile * ITEMS * ROWS + item
        local part = total_of_four(values, quad, lift, combine)
        for row = 1, unroll(ROWS - 1) do
          part = combine(part, total_of_four(values, quad + row * ITEMS, lift, combine))
        end
        total = combine(total, part)
      end
      done = length - length % TILE
    end
    for i = done + item, length - 1, ITEMS do
      total = combine(total, lift(values[first + i]))
    end
    local parts = shared(TOTAL, ITEMS)
    parts[item] = total
    barrier()
    if item < 16 then
      for row = 1, unroll(idiv(ITEMS, 16) - 1) do
        total = combine(total, parts[row * 16 + item])
      end
      parts[item] = total
    end
    barrier()
    if item == 0 then
      for other = 1, unroll(15) do
        total = combine(total, parts[other])
      end
      totals[group_id(0)] = total
    end
  end
  return types_of(reduction), reduce_tiles, { group_size = ITEMS, unchecked = true }
end

---@param job cs.Job
---@param reduction cs.Reduction
---@param totals cs.Buffer
---@param values cs.Buffer
---@param count integer
---@param span integer
---@param kernel? cs.Kernel a `by_items` kernel to use in place of the device's usual one
local function run_level(job, reduction, totals, values, count, span, kernel)
  local spans, cooperates = math.ceil(count / span), job.shape.cooperates and not kernel
  kernel = kernel or job:kernel(cooperates and by_groups or by_items, reduction)
  job:run(
    kernel,
    cooperates and spans * job.shape.reduce.items or spans,
    { totals, values, count, span, reduction.identity }
  )
end

---@param job cs.Job
---@param count integer
---@return integer span whole tiles, and few enough that one group can finish the job
local function span_for_groups(job, count)
  local shape = job.shape.reduce
  local tile = 4 * shape.items * shape.rows
  return tile * math.ceil(count / tile / shape.groups)
end

---@param job cs.Job
---@param reduction cs.Reduction
---@param values cs.Buffer
---@param kernel? cs.Kernel
---@return any total
local function run_levels(job, reduction, values, kernel)
  local count, level = #values, 0
  if count == 0 then
    return reduction.identity
  end
  repeat
    local span = job.shape.cooperates and not kernel and span_for_groups(job, count) or job.shape.run
    local spans = math.ceil(count / span)
    local totals = job:scratch("totals" .. level, reduction.total, spans)
    run_level(job, reduction, totals, values, count, span, kernel)
    reduction, values, count, level = reduction.upper or reduction, totals, spans, level + 1
  until count == 1
  return job:fetch(values, 0)
end

---Writes the sum of each span. Integers wrap.
---@param job cs.Job
---@param element string
---@param totals cs.Buffer
---@param values cs.Buffer
---@param count integer
---@param span integer
function reduce.spans(job, element, totals, values, count, span)
  run_level(job, WRAPPING_SUMS[element], totals, values, count, span)
end

---@param job cs.Job
---@param buffer cs.Buffer
---@return number
function reduce.sum(job, buffer)
  local total = run_levels(job, SUMS[buffer.type], buffer)
  return buffer.type == "float" and total + 0.0 or lang.int(total[2]) * 4294967296 + total[1]
end

---@param job cs.Job
---@param buffer cs.Buffer
---@param name "min"|"max"
---@return number
function reduce.extreme(job, buffer, name)
  return run_levels(job, EXTREMES[name][buffer.type], buffer)
end

---@type cs.KernelMaker
local function by_users_function(shape, fn, element)
  return by_items(shape, plain(element, fn), true)
end

---@param job cs.Job
---@param values cs.Buffer
---@param fn function
---@param identity number
---@return number
function reduce.with(job, values, fn, identity)
  local function calls(sample)
    fn(sample[1], sample[2])
  end
  local function uses(sample)
    sample[0] = fn(sample[1], sample[2])
  end
  local requirement = ("the function must return one %s, as the buffer holds"):format(values.type)
  local find = job:kernels_calling(fn, values.type, calls, uses, requirement)
  return run_levels(job, plain(values.type, fn, identity), values, find(by_users_function, values.type))
end

return reduce
