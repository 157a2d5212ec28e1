-- The jobs of ../algorithms.lua that plain LuaJIT has a loop for, at the largest sizes for a CPU.
local ffi = require "ffi"
local measure = require "bench.measure"

local jobs = require("bench.algorithm_jobs")(false)

do
  local length = jobs.lengths[#jobs.lengths]
  local values, out, total = ffi.new("float[?]", length), ffi.new("float[?]", length), 0
  measure.time(("%.0f random floats"):format(length), function()
    for i = 0, length - 1 do
      values[i] = math.random()
    end
  end)
  measure.time(("sum of %.0f floats"):format(length), function()
    local so_far = 0
    for i = 0, length - 1 do
      so_far = so_far + values[i]
    end
    total = so_far
  end)
  measure.time(("scan of %.0f floats"):format(length), function()
    local so_far = 0
    for i = 0, length - 1 do
      so_far = so_far + values[i]
      out[i] = so_far
    end
  end)
  assert(math.abs(total / length - 0.5) < 0.1 and math.abs(out[length - 1] / total - 1) < 1e-5)
end

do
  local length = jobs.sort_lengths[#jobs.sort_lengths]
  local keys = {}
  measure.time(("sort of %.0f uint keys"):format(length), function()
    table.sort(keys)
  end, function()
    for i = 1, length do
      keys[i] = math.random(0, 2 ^ 32 - 1)
    end
  end)
end
