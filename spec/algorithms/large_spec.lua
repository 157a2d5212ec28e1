-- Lengths past 65,535 groups and 65,535 turns of a loop, checked on the device.
local algorithms = require "computeshader.algorithms"
local lang = require "computeshader.lang"
local shapes = require "computeshader.toolbox.shapes"
local helpers = require "spec.algorithms.helpers"
local support = require "spec.support"

local global_id = lang.global_id

local function count_faults(gpu, length, kernel, ...)
  local faults = gpu:buffer("int", 1)
  kernel:run(length, { faults, ... })
  return faults:get(0)
end

local function check_scan(gpu, length)
  local values, sums = algorithms.random(gpu:buffer("uint", length), 1), gpu:buffer("uint", length)
  algorithms.scan(values, { out = sums })
  local differ = gpu:kernel({ "int[]", "uint[]", "uint[]" }, function(faults, parts, totals)
    local i = global_id(0)
    if totals[i] ~= parts[i] + (i > 0 and totals[i - 1] or 0) then
      faults[0] = 1
    end
  end)
  assert.equal(0, count_faults(gpu, length, differ, values, sums))
  local sum = algorithms.sum(values)
  assert.near(2 ^ 31, sum / length, 2 ^ 24)
  if sum < 2 ^ 53 or not support.is_luajit then
    assert.equal(sums:get(length - 1), sum % 4294967296)
  end
end

local function check_sort(gpu, length)
  local original, keys = algorithms.random(gpu:buffer("float", length), 2), gpu:buffer("float", length)
  local places = gpu:buffer("int", length)
  keys:copy(original)
  places:fill(1)
  algorithms.sort(keys, { values = algorithms.scan(places, { exclusive = true }) })
  local disorder = gpu:kernel({ "int[]", "float[]", "float[]", "int[]" }, function(faults, old, new, from)
    local i = global_id(0)
    local follows = i == 0 or new[i - 1] < new[i] or new[i - 1] == new[i] and from[i - 1] < from[i]
    if not follows or new[i] ~= old[from[i]] then
      faults[0] = 1
    end
  end)
  assert.equal(0, count_faults(gpu, length, disorder, original, keys, places))
  local low = algorithms.compact(original, "function(x) return x < 0.25 end")
  assert.is_true(keys:get(#low - 1) < 0.25 and keys:get(#low) >= 0.25)
  assert.is_true(algorithms.sort(low):read() == keys:read({ count = #low }))
end

support.on_each_backend("Long buffers", function(gpu)
  local on_gpu = gpu.type == "gpu" and not support.stand_in

  it("are filled, summed and scanned", function()
    check_scan(gpu, math.min(gpu.limits.buffer_size / 4, on_gpu and 2 ^ 29 + 2 ^ 20 or 2 ^ 24 + 2 ^ 17) - 3)
  end)

  it("are sorted and compacted", function()
    check_sort(gpu, on_gpu and 100000007 or 1000003)
  end)

  it("take more than 65,535 groups", function()
    local tiny = setmetatable(
      { items = 1, run = 16, sort = { run = 16, alone = 0 } },
      { __index = shapes.cpu_with_loop_limit }
    )
    helpers.with_shape(tiny, function()
      check_scan(gpu, 16 * 65536 + 19)
    end)
    local tall = algorithms.random(gpu:buffer("float", (on_gpu and 128 or 8) * 65537), 3)
    local product = algorithms.matmul(tall, gpu:buffer("float", { 1 }), { m = #tall, n = 1, k = 1 })
    assert.is_true(tall:read() == product:read())
  end)
end)
