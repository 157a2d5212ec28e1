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

---@return function add_elements which combines those from `first` up to `stop` into a total
local function new_element_adder(combine)
  return function(total, values, first, stop, identity)
    for i = first, int(stop - 1) do
      total[0] = combine(total[0], values[i], identity)
    end
  end
end

---Checking a number takes longer than loading it, so this only tells whether `fn(identity, a)` changed a bit of any.
---@return fun(four: any, identity: number): number, integer total_of_four which also gives those bits
local function new_quad_adder(fn, element)
  local to_bits = elements[element] and elements[element].to_bits
  return function(four, identity)
    local total, changes = identity, lang.uint(0)
    for i = 0, unroll(3) do
      total = fn(total, four[i])
      changes = lang.bor(changes, lang.bxor(to_bits(fn(identity, four[i])), to_bits(four[i])))
    end
    return total, changes
  end
end

---Each item reduces a span.
local function by_items(shape, fn, element)
  local list, combine, IS_NUMBER = cs.array(element), new_combiner(fn, element), elements[element] ~= nil
  local add_elements, total_of_four = new_element_adder(combine), new_quad_adder(fn, element)
  local function reduce(totals, values, count, span, identity)
    local first, total = int(lang.global_id(0) * span), lang.array(element, 1)
    local stop = int(first + math.min(span, int(count - first)))
    total[0] = identity
    if IS_NUMBER then
      for quad = idiv(first, 4), idiv(stop, 4) - 1 do
        local part, changes = total_of_four(lang.load4(values, quad), identity)
        if changes == 0 then
          total[0] = combine(total[0], part, identity)
        else
          add_elements(total, values, int(4 * quad), int(4 * quad + 4), identity)
        end
      end
      first = int(stop - stop % 4)
    end
    add_elements(total, values, first, stop, identity)
    totals[lang.global_id(0)] = total[0]
  end
  return { list, list, "int", "int", element }, reduce, { group_size = shape.items, live = true }
end

---A group keeps an element for each item in shared memory, or several, if they are no larger than this in all.
local MOST_SHARED_BYTES = 64
---Parts that an item combines at each level of a group's tree.
local FAN, FAN_BITS = 8, 3

---Skips a place in every 32, so that items which read far apart use different banks.
local function padded(index)
  return int(index + idiv(index, 32))
end

---Each group reduces a span, a tile at a time. The items put the tile's parts in shared memory, and a tree combines
---those. Where groups see each other's totals, the last to finish a list of numbers then reduces them.
local function by_groups(shape, fn, element, ROWS)
  local list, combine, IS_NUMBER = cs.array(element), new_combiner(fn, element), elements[element] ~= nil
  local add_elements, total_of_four = new_element_adder(combine), new_quad_adder(fn, element)
  local ITEMS, WIDTH, FINISHES = shape.items, IS_NUMBER and 4 or 1, IS_NUMBER and shape.looks_back or false
  local VECTOR, PARTS = (elements[element] or {}).vector, ROWS * ITEMS
  local LEVELS = math.ceil((32 - lang.leading_zeros(PARTS - 1)) / FAN_BITS)

  ---@return integer part the first of this item's that is still to be loaded
  local function load_quads(parts, values, start, quads, identity)
    local own, held, changes = lang.local_id(0), lang.array(VECTOR, ROWS), lang.uint(0)
    for row = 0, unroll(ROWS - 1) do
      held[row] = lang.load4(values, int(idiv(start, 4) + math.min(row * ITEMS + own, int(quads - 1))))
    end
    for row = 0, unroll(ROWS - 1) do
      local part, changed = total_of_four(held[row], identity)
      parts[padded(row * ITEMS + own)], changes = part, lang.bor(changes, changed)
    end
    return changes ~= 0 and own or int(quads + int(own - quads) % ITEMS)
  end

  local function load_parts(parts, values, start, length, identity)
    local first, part = lang.local_id(0), lang.array(element, 1)
    if IS_NUMBER and length >= 4 then
      first = load_quads(parts, values, start, idiv(length, 4), identity)
    end
    for i = first, idiv(int(length - 1), WIDTH), ITEMS do
      part[0] = identity
      add_elements(
        part,
        values,
        int(start + i * WIDTH),
        int(start + math.min(int(i * WIDTH + WIDTH), length)),
        identity
      )
      parts[padded(i)] = part[0]
    end
  end

  ---Combines the first `count` parts into the first item's total.
  local function add_parts(total, parts, count, identity)
    local own, part = lang.local_id(0), lang.array(element, 1)
    for level = 0, LEVELS - 1 do
      lang.barrier()
      local distance = int(lang.lshift(1, FAN_BITS * level))
      local first = int(own * FAN * distance)
      if first < count then
        part[0] = parts[padded(first)]
        for other = 1, FAN - 1 do
          local at = int(first + other * distance)
          if at < count then
            part[0] = combine(part[0], parts[padded(at)], identity)
          end
        end
        parts[padded(first)] = part[0]
      end
    end
    if own == 0 then
      total[0] = combine(total[0], parts[0], identity)
    end
    lang.barrier()
  end

  local function reduce(totals, values, count, span, identity, arrivals)
    local parts, total = lang.shared(element, PARTS + idiv(PARTS, 32)), lang.array(element, 1)
    local own, first = lang.local_id(0), int(lang.group_id(0) * span)
    local stop = int(first + math.min(span, int(count - first)))
    total[0] = identity
    for start = first, int(stop - 1), PARTS * WIDTH do
      local length = math.min(PARTS * WIDTH, int(stop - start))
      load_parts(parts, values, start, length, identity)
      add_parts(total, parts, idiv(int(length + WIDTH - 1), WIDTH), identity)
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
        for i = own, spans - 1, ITEMS do
          parts[padded(i)] = lang.atomic_load(totals, i)
        end
        total[0] = identity
        add_parts(total, parts, spans, identity)
        if own == 0 then
          lang.atomic_store(totals, 0, total[0])
        end
      end
    end
  end
  return { list, list, "int", "int", element, "uint[]" }, reduce, { group_size = ITEMS, live = true }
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
local function new_callback(make, rows)
  local function make_with_rows(shape, fn, element)
    return make(shape, fn, element, rows)
  end
  return {
    make = make_with_rows,
    requirement = "the function must return one %s, as the buffer holds",
    probes = probes,
  }
end

---By the rows of parts that a group holds.
local CALLBACKS = { [0] = new_callback(by_items) }
for rows = 1, FAN do
  CALLBACKS[rows] = new_callback(by_groups, rows)
end

---@param job cs.Job
---@param element cs.TypeSpec
---@param count integer
---@return table levels a list of runs, with the `callback` that they share
local function plan_for(job, element, count)
  local shape, is_number = job.shape, elements[element] ~= nil
  local rows = shape.cooperates
      and math.min(shape.fold.rows, idiv(MOST_SHARED_BYTES, job.gpu:sizeof(element)))
    or 0
  local levels, tile =
    { callback = CALLBACKS[rows], cooperates = rows > 0 }, rows * shape.items * (is_number and 4 or 1)
  repeat
    local span = rows > 0 and tile * math.max(1, math.ceil(count / tile / shape.fold.groups)) or shape.run
    local spans = math.ceil(count / span)
    table.insert(
      levels,
      { count = count, span = span, spans = spans, size = spans * (rows > 0 and shape.items or 1) }
    )
    count = spans
  until count <= 1 or is_number and shape.looks_back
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
    local arguments =
      { totals, values, level.count, level.span, identity, levels.cooperates and arrivals or nil }
    job:run_calling(levels.callback, fn, element, level.size, arguments)
    values = totals
  end
  local total = levels[1].count == 0 and identity or job:fetch(values, 0)
  jobs.trust(arrivals)
  return total
end
