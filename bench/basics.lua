-- Loading the library, the device's bandwidth, and what a large read costs the host. Usage: basics.lua cl|gl
local start = os.clock()
local cs = require "computeshader"
local loading = os.clock() - start

local measure = require "bench.measure"
local median, report = measure.median, measure.report
report("require", loading * 1e3, "ms")

local gpu = cs.open(arg[1])
local on_gpu = gpu.type == "gpu"
local saxpy = gpu:load("bench/saxpy." .. gpu.shading_language):kernel()

local function bandwidth()
  local RUNS, count = 20, on_gpu and 2 ^ 27 or 2 ^ 23
  local x, y = gpu:buffer("float", count), gpu:buffer("float", count)
  local runs = 0
  x:fill(1)
  local seconds = median(function()
    for _ = 1, RUNS do
      saxpy:run(count, { y = y, x = x, a = 2 })
    end
    runs = runs + RUNS
    gpu:finish()
  end)
  assert(y:get(count - 1) == runs * 2)
  report("saxpy", 12 * count * RUNS / seconds / 1e9, "GB/s")
end

local function large_read()
  local size = on_gpu and 2 ^ 28 or 2 ^ 27
  local buffer = gpu:buffer("uint8", size)
  buffer:fill(7)
  gpu:finish()
  measure.reset_peak()
  local before = measure.memory("VmRSS")
  assert(buffer:read():byte(-1) == 7)
  report("peak memory of a read", (measure.memory("VmHWM") - before) / size, "x")
  collectgarbage()
  report("memory kept after it", (measure.memory("VmRSS") - before) / 2 ^ 20, "MiB")
end

local function readback(mebibytes)
  local buffer, pending = gpu:buffer("uint8", mebibytes * 2 ^ 20), nil
  local held = median(function()
    pending = buffer:read_async()
  end, function()
    return pending and pending:read()
  end)
  report(("read_async of %d MiB holds the caller"):format(mebibytes), held * 1e3, "ms")
  pending:release()
end

bandwidth()
large_read()
readback(64)
