-- map, histograms, appends, scattered updates, FFTs and neighbour search, each timed until its result is there.
-- Usage: arrays.lua cl|gl
local algorithms = require "computeshader.algorithms"
local cs = require "computeshader"
local lang = require "computeshader.lang"
local measure = require "bench.measure"

local gpu = cs.open(arg[1])
local on_gpu = gpu.type == "gpu"

---@return any result of the last round; those of the others are released, as Python's are
local function time(name, work)
  local result
  local function round()
    result = work()
    gpu:finish()
  end
  local function release()
    return cs.type(result) and result:release()
  end
  measure.time(name, round, release)
  return result
end

local function floats(length, seed)
  return algorithms.random(gpu:buffer("float", length), seed)
end

local function six_operations(x, y)
  return math.sin(math.sqrt(x * y + 1)) * 2 - y
end

local function maps(length)
  local x, y = floats(length, 1), floats(length, 2)
  local out = time(("six array operations on %.0f floats"):format(length), function()
    return algorithms.map(six_operations, x, y)
  end)
  assert(math.abs(out:get(length - 1) - six_operations(x:get(length - 1), y:get(length - 1))) < 1e-5)
end

local function histograms(length)
  local values = floats(length, 3)
  local counts = time(("histogram of %.0f floats in 256 bins"):format(length), function()
    return algorithms.histogram(values, 256, { range = { 0, 1 } })
  end)
  assert(algorithms.sum(counts) == length)
  assert(counts:get(0) == #algorithms.compact(values, "function(x) return x < 1 / 256 end"))
  local index = time(("argmax of %.0f floats"):format(length), function()
    return algorithms.argmax(values)
  end)
  assert(values:get(index) == algorithms.max(values))
end

local function append_low(list, count, values)
  local value = values[lang.global_id(0)]
  if value < 0.5 then
    lang.append(list, count, value)
  end
end

local function appends(length)
  local values, list, count = floats(length, 4), gpu:buffer("float", length), gpu:buffer("int", 1)
  local kernel = gpu:kernel({ "float[]", "int[]", "float[]" }, append_low)
  time(("append of half of %.0f floats"):format(length), function()
    count:fill(0)
    kernel:run(length, { list, count, values })
  end)
  assert(count:get(0) == #algorithms.compact(values, "function(x) return x < 0.5 end"))
end

local function add_one(values, order)
  local j = order[lang.global_id(0)]
  values[j] = values[j] + 1
end

local function add_next(values, order)
  local j = order[lang.global_id(0)]
  values[2 * j] = values[2 * j] + values[2 * j + 1] + 1
end

---The places all differ, so this shows what the device's checks for races cost: a watch, and then tracking.
local function scattered_updates(length)
  local order = algorithms.map(function(count)
    return lang.global_id(0) * 7919 % count
  end, length, { out = gpu:buffer("int", length) })
  for spacing, update in ipairs({ add_one, add_next }) do
    for _, unchecked in ipairs({ false, true }) do
      local values = gpu:buffer("float", spacing * length)
      local kernel = gpu:kernel({ "float[]", "int[]" }, update, { unchecked = unchecked })
      local name = ("scattered update of %.0f floats"):format(length)
        .. (spacing > 1 and " from their neighbours" or "")
      time(name .. (unchecked and ", unchecked" or ""), function()
        kernel:run(length, { values, order })
      end)
      local rounds = values:get(0)
      local updated = algorithms.compact(values, function(value)
        return value == rounds
      end)
      assert(rounds > 0 and algorithms.max(values) == rounds and #updated == length)
    end
  end
end

local function random_point()
  return lang.vec2(math.random(), math.random())
end

local function transforms(width, height)
  local values = height and gpu:grid("vec2", { width, height }) or gpu:buffer("vec2", width)
  algorithms.map(random_point, { out = values })
  local spectrum = time(("FFT of %.0f"):format(width) .. (height and " x " .. height or ""), function()
    return algorithms.fft(values)
  end)
  assert(algorithms.max(algorithms.map(lang.distance, algorithms.inverse_fft(spectrum), values)) < 1e-5)
end

local function count_neighbours(counts, points, index)
  local i, count = lang.global_id(0), 0
  algorithms.each_neighbour(index, points[i], function()
    count = count + 1
  end)
  counts[i] = count
end

local function searches(length)
  local points, counts =
    algorithms.map(random_point, { out = gpu:buffer("vec2", length) }), gpu:buffer("int", length)
  local kernel = gpu:kernel({ "int[]", "vec2[]", "int[]" }, count_neighbours)
  time(("20 neighbours each of %.0f points"):format(length), function()
    local index = algorithms.neighbours(points, math.sqrt(20 / math.pi / length))
    kernel:run(length, { counts, points, index })
    return index
  end)
  assert(math.abs(algorithms.sum(counts) / length - 20.5) < 2)
end

-- peers/arrays.py has the same sizes.
for _, length in ipairs({ 1000, 1000003, on_gpu and 2 ^ 26 or 2 ^ 22 }) do
  maps(length)
end
for _, length in ipairs({ 1000, 1000003, on_gpu and 2 ^ 24 or 2 ^ 22 }) do
  histograms(length)
  appends(length)
  scattered_updates(length)
end
transforms(1024)
transforms(2 ^ 20)
for _, side in ipairs({ 512, on_gpu and 4096 or 1024 }) do
  transforms(side, side)
end
searches(1000)
searches(10000)
searches(100000)
