-- The parallel algorithms on random data, each timed from the call until its result is there.
-- Usage: algorithms.lua cl|gl
local algorithms = require "computeshader.algorithms"
local cs = require "computeshader"
local lang = require "computeshader.lang"
local measure = require "bench.measure"

local backend, cold_length = arg[1], tonumber(arg[2])
local gpu = cs.open(backend)
local jobs = require("bench.algorithm_jobs")(gpu.type == "gpu")

if cold_length then
  local keys = gpu:buffer("float", cold_length)
  print(gpu:time(function()
    algorithms.sort(keys)
  end))
  return
end

local function finishing(action)
  return action and function()
    action()
    gpu:finish()
  end
end

---@param name string with %.0f for the length
local function time(name, length, work, prepare)
  return measure.time(name:format(length), work, finishing(prepare))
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

local function reductions(values)
  local length, sum, most, folded = #values, 0, 0, 0
  time("sum of %.0f floats", length, function()
    sum = algorithms.sum(values)
  end)
  time("max of %.0f floats", length, function()
    most = algorithms.max(values)
  end)
  time("reduce of %.0f floats by a function", length, function()
    folded = algorithms.reduce(values, math.max, 0)
  end)
  local slice, rest = values:slice(1), 0
  time("sum of all but the first of %.0f floats", length, function()
    rest = algorithms.sum(slice)
  end)
  slice:release()
  assert(math.abs(rest + values:get(0) - sum) < 1e-5 * sum)
  assert(math.abs(sum / length - 0.5) < 2 / math.sqrt(length) and most > 0.9 and most < 1 and most == folded)
end

local function scans(values)
  local length, out = #values, gpu:buffer("float", #values)
  time(
    "scan of %.0f floats",
    length,
    finishing(function()
      algorithms.scan(values, { out = out })
    end)
  )
  check(length - 1, function(i, parts, sums)
    return math.abs(sums[i] + parts[i + 1] - sums[i + 1]) <= 1e-5 * sums[i + 1]
  end, values, out)
  out:release()

  local ones, counts = gpu:buffer("int", length), gpu:buffer("int", length)
  ones:fill(1)
  time(
    "scan of %.0f ints",
    length,
    finishing(function()
      algorithms.scan(ones, { out = counts })
    end)
  )
  assert(counts:get(length - 1) == length)
  ones:release()
  counts:release()
end

local function compactions(values)
  local kept, calls = gpu:buffer("float", 0), 0
  local function keep_below(threshold)
    kept = algorithms.compact(values, function(value)
      return value < threshold
    end)
    gpu:finish()
  end
  local function release()
    kept:release()
  end
  time("compact of %.0f floats to half", #values, function()
    keep_below(0.5)
  end, release)
  assert(math.abs(#kept / #values - 0.5) < 2 / math.sqrt(#values) and algorithms.max(kept) < 0.5)
  time("compact of %.0f floats by a changing threshold", #values, function()
    calls = calls + 1
    keep_below(0.5 + calls / 1e6)
  end, release)
  time("compact of %.0f floats to a tenth", #values, function()
    keep_below(0.1)
  end, release)
  assert(math.abs(#kept / #values - 0.1) < 2 / math.sqrt(#values) and algorithms.max(kept) < 0.1)
  release()
end

---NVIDIA's OpenGL runs kernels several times slower after an idle spell, such as a build, until it has been kept busy.
local function keep_busy(work)
  work()
  local start = measure.now()
  repeat
    work()
    gpu:finish()
  until measure.now() - start > 0.5
end

local function sorts(length)
  local original = algorithms.random(gpu:buffer("uint", length), 2)
  local keys, places, sorted =
    gpu:buffer("uint", length), gpu:buffer("uint", length), gpu:buffer("uint", length)
  if gpu.type == "gpu" and length > 2 ^ 24 then
    algorithms.sort(keys, { values = places })
    keep_busy(function()
      sorted:copy(original)
      algorithms.sort(sorted)
    end)
  end
  local spread = time(
    "sort of %.0f uint keys",
    length,
    finishing(function()
      algorithms.sort(sorted)
    end),
    function()
      sorted:copy(original)
    end
  )
  measure.report(("slowest sort of %.0f uint keys, over the median"):format(length), spread, "x")
  time(
    "sort of %.0f uint keys with values",
    length,
    finishing(function()
      algorithms.sort(keys, { values = places })
    end),
    function()
      keys:copy(original)
      places:fill(1)
      algorithms.scan(places, { exclusive = true })
    end
  )
  check(length - 1, function(i, alone, paired)
    return alone[i] <= alone[i + 1] and alone[i] == paired[i]
  end, sorted, keys)
  check(length, function(i, new, old, from)
    return new[i] == old[from[i]]
  end, keys, original, places)
  for _, buffer in ipairs({ original, keys, places, sorted }) do
    buffer:release()
  end
end

local function check_product(a, b, product, n, k)
  local at = lang.int(lang.hash(lang.global_id(0)) % #product)
  local row, column, sum = lang.idiv(at, n), at % n, 0.0
  for term = 0, k - 1, 4 do -- four a turn, since llvmpipe ends long loops
    for i = 0, lang.unroll(3) do
      sum = sum + (term + i < k and a[row * k + term + i] * b[(term + i) * n + column] or 0)
    end
  end
  assert(math.abs(product[at] - sum) <= 1e-3 * sum, "a result is wrong")
end

local function multiply(m, n, k)
  local a, b =
    algorithms.random(gpu:buffer("float", m * k), 3), algorithms.random(gpu:buffer("float", k * n), 4)
  local options = { m = m, n = n, k = k, out = gpu:buffer("float", m * n) }
  measure.time(
    ("matmul of %d x %d by %d x %d"):format(m, k, k, n),
    finishing(function()
      algorithms.matmul(a, b, options)
    end)
  )
  gpu
    :kernel({ "float[]", "float[]", "float[]", "int", "int" }, check_product)
    :run(256, { a, b, options.out, n, k })
  gpu:finish()
end

local function first_sort(length)
  local command = 'cache=$(mktemp -d); XDG_CACHE_HOME="$cache" POCL_CACHE_DIR="$cache" MESA_SHADER_CACHE_DIR="$cache" '
    .. 'CUDA_CACHE_DISABLE=1 __GL_SHADER_DISK_CACHE=0 %s %s %s %d; rm -rf "$cache"'
  local pipe = assert(io.popen(command:format(arg[-1], arg[0], backend, length)))
  local seconds = assert(pipe:read("*n"), "the first sort failed")
  pipe:close()
  measure.report(("first sort of %d floats, with cold caches"):format(length), seconds * 1e3, "ms")
end

for _, length in ipairs(jobs.lengths) do
  local values = gpu:buffer("float", length)
  time(
    "%.0f random floats",
    length,
    finishing(function()
      algorithms.random(values, 1)
    end)
  )
  reductions(values)
  scans(values)
  compactions(values)
  values:release()
end
for _, length in ipairs(jobs.sort_lengths) do
  sorts(length)
end
for _, sides in ipairs(jobs.products) do
  multiply(sides[1], sides[2], sides[3])
end
first_sort(1000)
first_sort(1000003)
