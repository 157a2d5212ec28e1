-- The sizes and names of the algorithms' jobs. peers/algorithms.py has the same.
local measure = require "bench.measure"

---@param on_gpu boolean
return function(on_gpu)
  local power, key_power, side = on_gpu and 28 or 24, on_gpu and 26 or 22, on_gpu and 4096 or 1024
  local jobs = { count = 2 ^ power, keys = 2 ^ key_power, side = side }
  local names = {
    sum = ("sum of 2^%d floats"):format(power),
    scan = ("scan of 2^%d floats"):format(power),
    random = ("2^%d random floats"):format(power),
    compact = ("compact of 2^%d floats to half"):format(power),
    sort = ("sort of 2^%d uint keys"):format(key_power),
    pairs = ("sort of 2^%d uint keys with values"):format(key_power),
    matmul = ("%d x %d matmul"):format(side, side),
  }

  ---@param job string
  ---@param seconds number
  function jobs.report(job, seconds)
    if job == "sum" then
      measure.report(names.sum, 4 * jobs.count / seconds / 1e9, "GB/s")
    elseif job == "matmul" then
      measure.report(names.matmul, 2 * side ^ 3 / seconds / 1e12, "TFLOP/s")
    else
      measure.report(names[job], seconds * 1e3, "ms")
    end
  end

  return jobs
end
