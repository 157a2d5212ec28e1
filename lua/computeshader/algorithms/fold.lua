-- Reduces by a function of the user's, which need not commute: elements are only ever combined with their neighbours.
local cs = require "computeshader"
local elements = require "computeshader.toolbox.elements"
local groups = require "computeshader.algorithms.groups"
local jobs = require "computeshader.toolbox.jobs"
local lang = require "computeshader.lang"

local int, idiv, is_nan, unroll = lang.int, lang.idiv, lang.is_nan, lang.unroll
local is_last = groups.is_last

---How far `fn(identity, a)` may be from a float `a`, relative to it, since `fn` may round.
local TOLERANCE = 1e-4
local NO_IDENTITY = "give reduce a true identity: fn(identity, a) must be a, but it is"

local function is_close(a, b)
  return math.abs(a - b) < TOLERANCE * math.abs(b) or is_nan(a) and is_nan(b)
end

---@param data_type cs.Type
---@return fun(alone: any, a: any) check in a kernel, that two values of that type are the same, part by part
local function new_check(data_type)
  local COUNT, ROUNDS = data_type.count, data_type.name == "float" or data_type.name == "half"
  if data_type.kind == "scalar" then
    return function(alone, a)
      if alone ~= a then
        assert(ROUNDS and is_close(alone, a), NO_IDENTITY, alone, "where a is", a)
      end
    end
  elseif COUNT then
    local check_part = new_check(data_type.element)
    return function(alone, a)
      for i = 0, COUNT - 1 do
        check_part(alone[i], a[i])
      end
    end
  end
  local check
  for _, field in ipairs(data_type.fields) do
    local NAME, check_field, check_earlier = field.name, new_check(field.type), check
    check = function(alone, a)
      if check_earlier then
        check_earlier(alone, a)
      end
      check_field(alone[NAME], a[NAME])
    end
  end
  return check
end

---@return fun(a: any, b: any, identity: any): any combine
local function new_combiner(fn, element)
  local IS_NUMBER, check = elements[element] ~= nil, new_check(cs.array(element).element)

  ---A table becomes the element's type, and is the caller's own to change.
  local function as_element(value)
    if IS_NUMBER then
      return value
    end
    local slot = lang.array(element, 1)
    slot[0] = value
    return lang.copy(slot[0])
  end

  -- Partial totals are checked as well as elements: `a + b * b` leaves ones alone, but not their sums.
  return function(a, b, identity)
    check(as_element(fn(lang.copy(identity), lang.copy(b))), b)
    return as_element(fn(lang.copy(a), lang.copy(b)))
  end
end

-- In these kernels a total is an array of one, since a local could not be given another struct's arrays, and `int`
-- keeps the arithmetic of a checked kernel to 32 bits.

---@param QUADS integer how many fours of numbers are loaded at once; 0 for other elements
---@return function add_range which combines the elements from `first`, a multiple of 4, up to `stop` into a total
local function new_range_adder(fn, element, QUADS)
  local combine, kind = new_combiner(fn, element), elements[element] or {}
  local VECTOR, to_bits = kind.vector, kind.to_bits

  ---Checking each number would take longer than loading it, so that is done only if the identity changes some bit.
  local function total_of_quads(values, quad, identity)
    local held, part, changes = lang.array(VECTOR, QUADS), identity, lang.uint(0)
    for i = 0, unroll(QUADS - 1) do
      held[i] = lang.load4(values, int(quad + i))
    end
    for i = 0, unroll(4 * QUADS - 1) do
      local value = held[idiv(i, 4)][i % 4]
      part, changes =
        fn(part, value), lang.bor(changes, lang.bxor(to_bits(fn(identity, value)), to_bits(value)))
    end
    if changes ~= 0 then
      for i = 0, 4 * QUADS - 1 do
        combine(identity, values[int(4 * quad + i)], identity)
      end
    end
    return part
  end

  return function(total, values, first, stop, identity)
    local rest = first
    if QUADS > 0 then
      rest = int(stop - int(stop - first) % (4 * QUADS))
      for quad = idiv(first, 4), idiv(rest, 4) - 1, QUADS do
        total[0] = combine(total[0], total_of_quads(values, quad, identity), identity)
      end
    end
    for i = rest, int(stop - 1) do
      total[0] = combine(total[0], values[i], identity)
    end
  end
end

---Each item reduces a span.
local function by_items(shape, fn, element)
  local list = cs.array(element)
  local add_range = new_range_adder(fn, element, elements[element] and 1 or 0)
  local function reduce(totals, values, count, span, identity)
    local first, total = int(lang.global_id(0) * span), lang.array(element, 1)
    total[0] = identity
    add_range(total, values, first, int(first + math.min(span, int(count - first))), identity)
    totals[lang.global_id(0)] = total[0]
  end
  return { list, list, "int", "int", element }, reduce, { group_size = shape.items, live = true }
end

---Each group reduces a span, a tile at a time. In a tile each item takes a `run` of elements, which is short so that
---neighbouring items read from the same lines of memory. The last group to finish numbers then reduces their totals.
local function by_groups(shape, fn, element)
  local ITEMS, LEVELS, list = shape.items, lang.trailing_zeros(shape.items), cs.array(element)
  local combine, IS_NUMBER = new_combiner(fn, element), elements[element] ~= nil
  local add_range = new_range_adder(fn, element, IS_NUMBER and idiv(shape.fold.bytes, 16) or 0)
  local FINISHES = IS_NUMBER and shape.looks_back or false

  ---Combines the parts of the first `holders` items into the first item's total.
  local function add_parts(total, parts, part, holders, identity)
    local own = lang.local_id(0)
    parts[own] = part[0]
    lang.barrier()
    for level = 0, LEVELS - 1 do
      local distance = int(lang.lshift(1, level))
      if lang.band(own, int(2 * distance - 1)) == 0 and distance < int(holders - own) then
        parts[own] = combine(parts[own], parts[int(own + distance)], identity)
      end
      lang.barrier()
    end
    if own == 0 then
      total[0] = combine(total[0], parts[0], identity)
    end
  end

  local function reduce(totals, values, count, span, identity, run, arrivals)
    local parts, total, part = lang.shared(element, ITEMS), lang.array(element, 1), lang.array(element, 1)
    local own, first, tile = lang.local_id(0), int(lang.group_id(0) * span), int(ITEMS * run)
    local stop = int(first + math.min(span, int(count - first)))
    total[0] = identity
    for start = first, int(stop - 1), tile do
      local length, skipped = math.min(tile, int(stop - start)), int(own * run)
      part[0] = identity
      if skipped < length then
        add_range(
          part,
          values,
          int(start + skipped),
          int(start + math.min(int(skipped + run), length)),
          identity
        )
      end
      add_parts(total, parts, part, idiv(int(length + run - 1), run), identity)
    end
    if not FINISHES then
      if own == 0 then
        totals[lang.group_id(0)] = total[0]
      end
      return
    end
    local spans = lang.group_count(0)
    if own == 0 then
      lang.atomic_store(totals, lang.group_id(0), total[0])
    end
    if spans > 1 then
      if is_last(arrivals) then
        local each = idiv(int(spans + ITEMS - 1), ITEMS)
        total[0], part[0] = identity, identity
        for i = int(own * each), int(math.min(int(own * each + each), spans) - 1) do
          part[0] = combine(part[0], lang.atomic_load(totals, i), identity)
        end
        add_parts(total, parts, part, idiv(int(spans + each - 1), each), identity)
        if own == 0 then
          lang.atomic_store(totals, 0, total[0])
        end
      end
    end
  end
  return { list, list, "int", "int", element, "int", "uint[]" }, reduce, { group_size = ITEMS, live = true }
end

local function probes(fn)
  local function calls(sample)
    fn(lang.copy(sample[1]), lang.copy(sample[2]))
  end
  local function uses(sample)
    sample[0] = fn(lang.copy(sample[1]), lang.copy(sample[2]))
  end
  return calls, uses
end

---@return cs.Callback
local function new_callback(make)
  return { make = make, requirement = "the function must return one %s, as the buffer holds", probes = probes }
end

local IN_GROUPS, ALONE = new_callback(by_groups), new_callback(by_items)
---A group keeps an element for each item in shared memory, if they are no larger than this.
local MOST_SHARED_BYTES = 64

---@param job cs.Job
---@param element cs.TypeSpec
---@param count integer
---@return { count: integer, span: integer, spans: integer, size: integer, run: integer? }[] levels
local function plan_for(job, element, count)
  local shape, bytes, levels = job.shape, job.gpu:sizeof(element), {}
  local run = shape.cooperates and bytes <= MOST_SHARED_BYTES and math.max(idiv(shape.fold.bytes, bytes), 1)
    or nil
  repeat
    local span = shape.run
    if run then
      local tile = run * shape.items
      span = tile * math.max(1, math.ceil(count / tile / shape.fold.groups))
    end
    local spans = math.ceil(count / span)
    table.insert(
      levels,
      { count = count, span = span, spans = spans, size = spans * (run and shape.items or 1), run = run }
    )
    count = spans
  until count <= 1 or run and elements[element] and shape.looks_back
  return levels
end

---@param job cs.Job
---@param values cs.Buffer
---@param fn function
---@param identity any
---@return any
return function(job, values, fn, identity)
  local element, arrivals = values.type, job:zeros("tally", 1)
  local levels = job:plan(plan_for, element, #values)
  for i = 1, #levels do
    local level = levels[i]
    local totals = job:totals(i - 1, element, level.spans)
    local arguments = { totals, values, level.count, level.span, identity, level.run, level.run and arrivals }
    job:run_calling(level.run and IN_GROUPS or ALONE, fn, element, level.size, arguments)
    values = totals
  end
  local total = levels[1].count == 0 and identity or job:fetch(values, 0)
  jobs.trust(arrivals)
  return total
end
