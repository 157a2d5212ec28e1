-- The parallel algorithms on random data, each timed from the call until its result is there.
-- Usage: algorithms.lua cl|gl
local algorithms = require "computeshader.algorithms"
local cs = require "computeshader"
local lang = require "computeshader.lang"
local measure = require "bench.measure"

local gpu = cs.open(arg[1])
local jobs = require("bench.algorithm_jobs")(gpu.type == "gpu")
local ROUNDS = gpu.type == "gpu" and 20 or gpu.backend == "cl" and 7 or 2

---With nothing to prepare, rounds follow each other with no pause, as the peers' do.
local function time(job, work, prepare)
  local function finishing(action)
    return function()
      action()
      gpu:finish()
    end
  end
  jobs.report(job, measure.best(ROUNDS, finishing(work), finishing(prepare or work)))
end

---Asserts `holds(i, ...)` for every `i` below `count`, on the device.
local function check(count, holds, a, b, c)
  local function check_each(first, second, third)
    assert(holds(lang.global_id(0), first, second, third), "a result is wrong")
  end
  c = c or b
  gpu:kernel({ a.type .. "[]", b.type .. "[]", c.type .. "[]" }, check_each):run(count, { a, b, c })
  gpu:finish()
end

local function streams()
  local values, out, sum = gpu:buffer("float", jobs.count), gpu:buffer("float", jobs.count), 0
  time("random", function()
    algorithms.random(values, 1)
  end)
  assert(algorithms.min(values) >= 0 and algorithms.max(values) < 1)

  time("sum", function()
    sum = algorithms.sum(values)
  end)
  assert(math.abs(sum / #values - 0.5) < 1e-3)

  time("scan", function()
    algorithms.scan(values, { out = out })
  end)
  assert(math.abs(out:get(#out - 1) / sum - 1) < 1e-5)
  check(#out - 1, function(i, parts, sums)
    return math.abs(sums[i] + parts[i + 1] - sums[i + 1]) <= 1e-5 * sums[i + 1]
  end, values, out)

  local function is_low(value)
    return value < 0.5
  end
  time("compact", function()
    out = algorithms.compact(values, is_low)
  end, function()
    out:release()
  end)
  assert(math.abs(#out / #values - 0.5) < 1e-3 and algorithms.max(out) < 0.5)
  out:release()
  values:release()
end

local function sorts()
  local original = algorithms.random(gpu:buffer("uint", jobs.keys), 2)
  local keys, places = gpu:buffer("uint", jobs.keys), gpu:buffer("uint", jobs.keys)
  local function shuffle()
    keys:copy(original)
    places:fill(1)
    algorithms.scan(places, { exclusive = true })
  end
  time("sort", function()
    algorithms.sort(keys)
  end, shuffle)
  local sorted = gpu:buffer("uint", jobs.keys)
  sorted:copy(keys)
  assert(algorithms.sum(sorted) == algorithms.sum(original))

  time("pairs", function()
    algorithms.sort(keys, { values = places })
  end, shuffle)
  check(#keys - 1, function(i, alone, paired)
    return alone[i] <= alone[i + 1] and alone[i] == paired[i]
  end, sorted, keys)
  check(#keys, function(i, new, old, from)
    return new[i] == old[from[i]]
  end, keys, original, places)
end

local function matmul()
  local side = jobs.side
  local a, b = algorithms.random(gpu:buffer("float", side * side), 3), gpu:buffer("float", side * side)
  local options = { m = side, n = side, k = side, out = gpu:buffer("float", side * side) }
  algorithms.random(b, 4)
  time("matmul", function()
    algorithms.matmul(a, b, options)
  end)
  check(4 * side, function(sample, left, right, product)
    local row, column, sum = lang.hash(sample) % side, sample % side, 0.0
    for term = 0, side - 1 do
      sum = sum + left[row * side + term] * right[term * side + column]
    end
    return math.abs(product[row * side + column] - sum) <= 1e-4 * sum
  end, a, b, options.out)
end

streams()
sorts()
matmul()
