-- The jobs of ../algorithms.lua that plain LuaJIT has a loop for, at the sizes for a CPU.
local ffi = require "ffi"
local measure = require "bench.measure"

local jobs = require("bench.algorithm_jobs")(false)
local count = jobs.count
local values, out, total = ffi.new("float[?]", count), ffi.new("float[?]", count), 0

local function fill()
  for i = 0, count - 1 do
    values[i] = math.random()
  end
end

local function sum()
  local so_far = 0
  for i = 0, count - 1 do
    so_far = so_far + values[i]
  end
  total = so_far
end

local function scan()
  local so_far = 0
  for i = 0, count - 1 do
    so_far = so_far + values[i]
    out[i] = so_far
  end
end

jobs.report("random", measure.best(3, fill))
jobs.report("sum", measure.best(7, sum))
jobs.report("scan", measure.best(7, scan))
assert(math.abs(total / count - 0.5) < 1e-3 and math.abs(out[count - 1] / total - 1) < 1e-5)

local keys = {}
for i = 1, jobs.keys do
  keys[i] = math.random(0, 2 ^ 32 - 1)
end
local start = measure.now()
table.sort(keys)
jobs.report("sort", measure.now() - start)
