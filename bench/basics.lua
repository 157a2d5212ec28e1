-- Bandwidth and transfers. Usage: basics.lua cl|gl
local start = os.clock()
local cs = require "computeshader"
local loading = os.clock() - start

local measure = require "bench.measure"
local best, report = measure.best, measure.report
report("require", loading * 1e3, "ms")

local gpu = cs.open(arg[1])
local on_gpu = gpu.type == "gpu"
local saxpy = gpu:load("bench/saxpy." .. gpu.shading_language):kernel()

local function bandwidth()
  local RUNS, count = 20, on_gpu and 2 ^ 27 or 2 ^ 23
  local x, y = gpu:buffer("float", count), gpu:buffer("float", count)
  x:fill(1)
  local seconds = best(5, function()
    for _ = 1, RUNS do
      saxpy:run(count, { y = y, x = x, a = 2 })
    end
    gpu:finish()
  end)
  assert(y:get(count - 1) == 6 * RUNS * 2)
  report("saxpy", 12 * count * RUNS / seconds / 1e9, "GB/s")
  for _, job in ipairs({ { "fill", 1 }, { "copy", x } }) do
    report(job[1] .. " on the device", y.size / best(5, function()
      y[job[1]](y, job[2])
      gpu:finish()
    end) / 1e9, "GB/s")
  end
end

local function transfers()
  local size = on_gpu and 2 ^ 28 or 2 ^ 27
  local buffer, bytes = gpu:buffer("uint8", size), ("0123456789abcdef"):rep(size / 16)
  for _ = 1, 30 do
    collectgarbage() -- LuaJIT gives back the scratch memory of `rep` by halves
  end
  measure.reset_peak()
  local before = measure.memory("VmRSS")
  local function write()
    buffer:write(bytes)
    gpu:finish()
  end
  report("write", size / best(5, write) / 1e9, "GB/s")
  report("read", size / best(5, function()
    buffer:read()
  end) / 1e9, "GB/s")
  report("peak memory of a read", (measure.memory("VmHWM") - before) / size, "x")
  assert(buffer:read() == bytes)
  collectgarbage()
  report("memory kept after it", (measure.memory("VmRSS") - before) / 2 ^ 20, "MiB")
  if jit then
    local memory = require("ffi").new("char[?]", size)
    report("read_into", size / best(5, function()
      buffer:read_into(memory, size)
    end) / 1e9, "GB/s")
  end
end

local function readback(mebibytes)
  local buffer, pending = gpu:buffer("uint8", mebibytes * 2 ^ 20), nil
  local held = best(3, function()
    pending = buffer:read_async()
  end, function()
    return pending and pending:read()
  end)
  report(("read_async of %d MiB holds the caller"):format(mebibytes), held * 1e3, "ms")
  pending:release()
  report(("read_async of %d MiB, to the string"):format(mebibytes), best(2, function()
    buffer:read_async():read()
  end) * 1e3, "ms")
end

local function tables()
  local COUNT, list = 1e6, nil
  local fill = best(7, function()
    local fresh = {}
    for i = 1, 1000000 do
      fresh[i] = i * 0.5
    end
    list = fresh
  end)
  local buffer = gpu:buffer("float", COUNT)
  report("a million floats from a table", best(7, function()
    buffer:write(list)
    gpu:finish()
  end) / fill, "x fill")
  report("a million floats to a table", best(7, function()
    list = buffer:totable()
  end) / fill, "x fill")
  assert(list[COUNT] == COUNT / 2)
end

local function structs(count)
  local Body, list = cs.struct { { "position", "vec3" }, { "velocity", "vec3" }, { "mass", "float" } }, nil
  local build = best(2, function()
    list = {}
    for i = 1, count do
      list[i] = { position = { i, 2, 3 }, velocity = { 4, i, 6 }, mass = i }
    end
  end, function()
    list = nil
    collectgarbage()
  end)
  local upload = best(2, function()
    gpu:buffer(Body, list)
    gpu:finish()
  end)
  report(("upload of %d structs"):format(count), upload / build, "x build")
  report(("upload of %d structs takes"):format(count), upload * 1e3, "ms")
end

bandwidth()
transfers()
readback(64)
if on_gpu then
  readback(640)
end
tables()
structs(100000)
structs(1000000)
