-- Reduces by a function of the user's, which need not commute: elements are only ever combined with their neighbours.
local cs = require "computeshader"
local elements = require "computeshader.toolbox.elements"
local lang = require "computeshader.lang"

local int, idiv, is_nan, unroll = lang.int, lang.idiv, lang.is_nan, lang.unroll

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

---Each item reduces a span. If `COOPERATES`, each group then reduces its items' totals.
local function folder(shape, fn, element, COOPERATES)
  local ITEMS, IS_NUMBER, list = shape.items, elements[element] ~= nil, cs.array(element)
  local LEVELS, check = lang.trailing_zeros(ITEMS), new_check(list.element)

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
  local function combine(a, b, identity)
    check(as_element(fn(lang.copy(identity), lang.copy(b))), b)
    return as_element(fn(lang.copy(a), lang.copy(b)))
  end

  local function reduce(totals, values, count, span, spans, identity)
    local item, total = lang.global_id(0), lang.array(element, 1) -- a local could not be given another struct's arrays
    total[0] = identity
    if item < spans then
      -- `int` keeps the arithmetic of a checked kernel to 32 bits.
      local first = int(item * span)
      local stop = int(first + math.min(span, int(count - first)))
      if IS_NUMBER then
        for quad = idiv(first, 4), idiv(stop, 4) - 1 do
          local four, part = lang.load4(values, quad), identity
          for i = 0, unroll(3) do
            part = combine(part, four[i], identity)
          end
          total[0] = combine(total[0], part, identity)
        end
      end
      for i = IS_NUMBER and int(stop - stop % 4) or first, int(stop - 1) do
        total[0] = combine(total[0], values[i], identity)
      end
    end
    if not COOPERATES then
      totals[item] = total[0]
      return
    end
    local parts, own = lang.shared(element, ITEMS), lang.local_id(0)
    parts[own] = total[0]
    for level = 0, LEVELS - 1 do
      local distance = int(lang.lshift(1, level))
      lang.barrier()
      if lang.band(own, int(2 * distance - 1)) == 0 and distance < int(spans - item) then
        parts[own] = combine(parts[own], parts[int(own + distance)], identity)
      end
    end
    if own == 0 then
      totals[lang.group_id(0)] = parts[0]
    end
  end
  return { list, list, "int", "int", "int", element }, reduce, { group_size = ITEMS, live = true }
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
local function new_callback(cooperates)
  local function make(shape, fn, element)
    return folder(shape, fn, element, cooperates)
  end
  return { make = make, requirement = "the function must return one %s, as the buffer holds", probes = probes }
end

local IN_GROUPS, ALONE = new_callback(true), new_callback(false)
---A group keeps an element for each item in shared memory, if they are no larger than this.
local MOST_SHARED_BYTES = 64

---@param job cs.Job
---@param values cs.Buffer
---@param fn function
---@param identity any
---@return any
return function(job, values, fn, identity)
  local shape, element, count, level = job.shape, values.type, #values, 0
  local cooperates = shape.cooperates
    and (elements[element] ~= nil or job.gpu:sizeof(element) <= MOST_SHARED_BYTES)
  local callback = cooperates and IN_GROUPS or ALONE
  repeat
    local span, items = shape.run, cooperates and shape.items or 1
    if cooperates then -- short spans keep more items busy
      span = math.max(4, math.min(span, 4 * math.ceil(count / 4 / items)))
    end
    local spans = math.ceil(count / span)
    local results = math.ceil(spans / items)
    local totals = job:totals(level, element, results)
    job:run_calling(callback, fn, element, results * items, { totals, values, count, span, spans, identity })
    values, count, level = totals, results, level + 1
  until count <= 1
  return count == 0 and identity or job:fetch(values, 0)
end
