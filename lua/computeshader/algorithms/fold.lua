-- Reduces by a function of the user's, which need not commute: elements are only ever combined with their neighbours.
local lang = require "computeshader.lang"

local int, idiv, is_nan, unroll = lang.int, lang.idiv, lang.is_nan, lang.unroll

---How far `fn(identity, a)` may be from a float `a`, relative to it, since `fn` may round.
local TOLERANCE = 1e-4
local NO_IDENTITY = "give reduce a true identity: fn(identity, a) must be a, but it is"

local function is_close(a, b)
  return math.abs(a - b) < TOLERANCE * math.abs(b) or is_nan(a) and is_nan(b)
end

---Each item reduces a span. On a GPU each group then reduces its items' totals.
---@type cs.KernelMaker
local function folder(shape, fn, element)
  local ITEMS, COOPERATES, ROUNDS = shape.items, shape.cooperates, element == "float"
  local LEVELS = lang.trailing_zeros(ITEMS)

  -- Partial totals are checked as well as elements: `a + b * b` leaves ones alone, but not their sums.
  local function combine(a, b, identity)
    local alone = fn(identity, b)
    if alone ~= b then
      assert(ROUNDS and is_close(alone, b), NO_IDENTITY, alone, "where a is", b)
    end
    return fn(a, b)
  end

  local function reduce(totals, values, count, span, spans, identity)
    local item, total = lang.global_id(0), identity
    if item < spans then
      -- `int` keeps the arithmetic of a checked kernel to 32 bits.
      local first = int(item * span)
      local stop = int(first + math.min(span, int(count - first)))
      for quad = idiv(first, 4), idiv(stop, 4) - 1 do
        local four, part = lang.load4(values, quad), identity
        for i = 0, unroll(3) do
          part = combine(part, four[i], identity)
        end
        total = combine(total, part, identity)
      end
      for i = int(stop - stop % 4), int(stop - 1) do
        total = combine(total, values[i], identity)
      end
    end
    if not COOPERATES then
      totals[item] = total
      return
    end
    local parts, own = lang.shared(element, ITEMS), lang.local_id(0)
    parts[own] = total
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
  return { element .. "[]", element .. "[]", "int", "int", "int", element },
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
    local spans = math.ceil(count / span)
    local results = math.ceil(spans / items)
    local totals = job:scratch("totals" .. level, element, results)
    job:run_calling(CALLBACK, fn, element, results * items, { totals, values, count, span, spans, identity })
    values, count, level = totals, results, level + 1
  until count <= 1
  return count == 0 and identity or job:fetch(values, 0)
end
