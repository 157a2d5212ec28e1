-- What the benchmarks share. Each prints "job: figure unit" lines, which run.lua sets side by side.
local now = require("computeshader.core").now

-- A suite of very many jobs lowers the time that each may take for more rounds.
local measure = { now = now, budget_seconds = 0.1 }

---@generic T
---@param values T[] it sorts them
---@param is_less? fun(a: T, b: T): boolean
---@return T median
function measure.middle(values, is_less)
  table.sort(values, is_less)
  return values[math.ceil(#values / 2)]
end

local MIN_ROUNDS, MAX_ROUNDS = 3, 101

---The median time of some rounds, after one to warm up. Short work gets more rounds.
---@param work function
---@param prepare? function runs before each round, untimed
---@return number seconds
---@return number slowest of the rounds
function measure.median(work, prepare)
  local function round()
    if prepare then
      prepare()
    end
    local start = now()
    work()
    return now() - start
  end
  collectgarbage()
  round()
  local times, deadline = {}, now() + measure.budget_seconds
  while #times < MIN_ROUNDS or #times < MAX_ROUNDS and now() < deadline do
    times[#times + 1] = round()
  end
  local middle = measure.middle(times)
  return middle, times[#times]
end

---@param job string
---@param figure number
---@param unit string
function measure.report(job, figure, unit)
  print(("%s: %.4g %s"):format(job, figure, unit))
  io.stdout:flush()
end

---Reports the median time of the work.
---@param job string
---@param work function
---@param prepare? function
---@return number spread the slowest round's time as a multiple of the median
function measure.time(job, work, prepare)
  local middle, slowest = measure.median(work, prepare)
  measure.report(job, middle * 1e3, "ms")
  return slowest / middle
end

---@param field "VmRSS"|"VmHWM" the process's memory now, or at its peak
---@return number bytes
function measure.memory(field)
  local file = assert(io.open("/proc/self/status"))
  local kilobytes = file:read("*a"):match(field .. ":%s*(%d+)")
  file:close()
  return (kilobytes or 0 / 0) * 1024
end

function measure.reset_peak()
  local file = io.open("/proc/self/clear_refs", "w")
  if file then
    file:write("5")
    file:close()
  end
end

return measure
