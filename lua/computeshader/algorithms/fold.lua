-- Reduces by a function of the user's, which need not commute: elements are only ever combined with their neighbours.
local lang = require "computeshader.lang"

local idiv, is_nan, unroll = lang.idiv, lang.is_nan, lang.unroll

---How far `fn(identity, a)` may be from a float `a`, relative to it, since `fn` may round.
local TOLERANCE = 1e-4

local function is_close(a, b)
  return math.abs(a - b) < TOLERANCE * math.abs(b) or is_nan(a) and is_nan(b)
end

---Each item reduces a span. On a GPU each group then reduces its items' totals.
---@type cs.KernelMaker
local function folder(shape, fn, element)
  local ITEMS, COOPERATES, ROUNDS = shape.items, shape.cooperates, element == "float"

  -- Partial totals are checked as well as elements: `a + b * b` leaves ones alone, but not their sums.
  local function combine(a, b, identity)
    local alone = fn(identity, b)
    if alone ~= b then
      assert(ROUNDS and is_close(alone, b), "fn(identity, a) must be a, but it is", alone, "where a is", b)
    end
    return fn(a, b)
  end

  local function reduce(totals, values, count, span, identity)
    local item, spans, total = lang.global_id(0), idiv(count - 1, span) + 1, identity
    if item < spans then
      local first = item * span
      local stop = first + math.min(span, count - first)
      for quad = idiv(first, 4), idiv(stop, 4) - 1 do
        local four, part = lang.load4(values, quad), identity
        for i = 0, unroll(3) do
          part = combine(part, four[i], identity)
        end
        total = combine(total, part, identity)
      end
      for i = stop - stop % 4, stop - 1 do
        total = combine(total, values[i], identity)
      end
    end
    if not COOPERATES then
      totals[item] = total
      return
    end
    local parts, own, distance = lang.shared(element, ITEMS), lang.local_id(0), 1
    parts[own] = total
    while distance < ITEMS do
      lang.barrier()
      if lang.band(own, 2 * distance - 1) == 0 and item + distance < spans then
        parts[own] = combine(parts[own], parts[own + distance], identity)
      end
      distance = 2 * distance
    end
    if own == 0 then
      totals[lang.group_id(0)] = parts[0]
    end
  end
  return { element .. "[]", element .. "[]", "int", "int", element },
    reduce,
    { group_size = ITEMS, live = true }
end

---@type cs.Callback
local CALLBACK = {
  make = folder,
  requirement = "the function must return one %s, as the buffer holds",
  probes = function(fn)
    local function calls(sample)
      fn(sample[1], sample[2])
    end
    local function uses(sample)
      sample[0] = fn(sample[1], sample[2])
    end
    return calls, uses
  end,
}

---@param job cs.Job
---@param values cs.Buffer
---@param fn function
---@param identity number
---@return number
return function(job, values, fn, identity)
  local shape, element, count, level = job.shape, values.type, #values, 0
  repeat
    local span, items = shape.run, shape.cooperates and shape.items or 1
    if shape.cooperates then -- short spans keep more items busy
      span = math.max(4, math.min(span, 4 * math.ceil(count / 4 / items)))
    end
    local results = math.ceil(count / span / items)
    local totals = job:scratch("totals" .. level, element, results)
    job:run_calling(CALLBACK, fn, element, results * items, { totals, values, count, span, identity })
    values, count, level = totals, results, level + 1
  until count <= 1
  return count == 0 and identity or job:fetch(values, 0)
end
