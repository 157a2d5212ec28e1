-- Lua kernels beside hand-written ones and plain Lua, and the time to translate. Usage: kernels.lua cl|gl
local cs = require "computeshader"
local lang = require "computeshader.lang"
local measure = require "bench.measure"
local translate = require "computeshader.compiler.translate"

local median, report, global_id = measure.median, measure.report, lang.global_id
local gpu = cs.open(arg[1])
local on_gpu = gpu.type == "gpu"
local SIDE, HOST_SIDE = on_gpu and 8192 or 2048, 256

-- Each job is one item's work, which the kernel and the plain loop both call.

local function saxpy(i, y, x, a)
  y[i] = a * x[i] + y[i]
end

local function stencil(x, y, after, before, width, height)
  local i = y * width + x
  if x > 0 and y > 0 and x < width - 1 and y < height - 1 then
    after[i] = 0.2 * (before[i] + before[i - 1] + before[i + 1] + before[i - width] + before[i + width])
  end
end

local function mandelbrot(column, row, turns, width, step, most)
  local cx, cy, x, y, n = column * step - 2, row * step - 1.5, 0.0, 0.0, 0
  while n < most and x * x + y * y < 4 do
    x, y, n = x * x - y * y + cx, 2 * x * y + cy, n + 1
  end
  turns[row * width + column] = n
end

local JOBS = {
  {
    name = "saxpy",
    file = "bench/saxpy.",
    types = { "float[]", "float[]", "float" },
    kernel = function(y, x, a)
      saxpy(global_id(0), y, x, a)
    end,
    setup = function(side, new)
      return side * side, { new("float", 0), new("float", 1), 2 }
    end,
    plain = function(count, y, x, a)
      for i = 0, count - 1 do
        y[i] = a * x[i] + y[i]
      end
    end,
  },
  {
    name = "stencil",
    file = "bench/kernels/stencil.",
    types = { "float[]", "float[]", "int", "int" },
    kernel = function(after, before, width, height)
      stencil(global_id(0), global_id(1), after, before, width, height)
    end,
    setup = function(side, new)
      return { side, side }, { new("float", 0), new("float", 1), side, side }
    end,
    item = stencil,
  },
  {
    name = "Mandelbrot",
    file = "bench/kernels/mandelbrot.",
    types = { "int[]", "int", "float", "int" },
    kernel = function(turns, width, step, most)
      mandelbrot(global_id(0), global_id(1), turns, width, step, most)
    end,
    setup = function(side, new)
      return { side, side }, { new("int", 0), side, 3 / side, 256 }
    end,
    item = mandelbrot,
  },
}

---@return number seconds an item
local function time_plain(job)
  local size, arguments = job.setup(HOST_SIDE, function(_, value)
    local list = {}
    for i = 0, HOST_SIDE ^ 2 - 1 do
      list[i] = value + 0.0
    end
    return list
  end)
  local item, a, b, c, d = job.item, (table.unpack or unpack)(arguments)
  return median(function()
    if job.plain then
      return job.plain(size, a, b, c)
    end
    for y = 0, HOST_SIDE - 1 do
      for x = 0, HOST_SIDE - 1 do
        item(x, y, a, b, c, d)
      end
    end
  end) / HOST_SIDE ^ 2
end

local function mean_of_row(buffer)
  local sum = 0
  for _, value in ipairs(buffer:totable({ offset = SIDE * SIDE / 2, count = SIDE })) do
    sum = sum + value
  end
  return sum / SIDE
end

local function compare(job)
  local size, arguments = job.setup(SIDE, function(element, value)
    local buffer = gpu:buffer(element, SIDE * SIDE)
    buffer:fill(value)
    return buffer
  end)
  local kernels = {
    gpu:load(job.file .. gpu.shading_language):kernel(),
    gpu:kernel(job.types, job.kernel),
    gpu:kernel(job.types, job.kernel, { unchecked = true }),
  }
  local means, seconds, runs = {}, {}, on_gpu and 20 or 1
  for i, kernel in ipairs(kernels) do
    arguments[1]:fill(0)
    kernel:run(size, arguments)
    means[i], seconds[i] = mean_of_row(arguments[1]), math.huge
    assert(means[i] > 0 and math.abs(means[i] / means[1] - 1) < 0.01, "the kernels disagree")
  end
  -- In turns, so that a change in the device's clock touches all three alike.
  for _ = 1, 9 do
    for i, kernel in ipairs(kernels) do
      local taken = gpu:time(function()
        for _ = 1, runs do
          kernel:run(size, arguments)
        end
      end)
      seconds[i] = math.min(seconds[i], taken / runs)
    end
  end
  report(job.name .. ", hand-written", seconds[1] * 1e3, "ms")
  report(job.name .. ", checked", seconds[1] / seconds[2], "x hand-written")
  report(job.name .. ", unchecked", seconds[1] / seconds[3], "x hand-written")
  report(
    job.name .. ", checked, beside the interpreter",
    time_plain(job) * SIDE ^ 2 / seconds[2],
    "x plain Lua"
  )
end

local TEN_LINES = [[
  do
    local p = points[(i + N) % #points]
    local distance = length(p - vec3(1.5, N, 0))
    if distance < 4 and p.x > 0 then
      total = total + math.sqrt(distance) * out[i]
    else
      for k = 1, n do total = total - p.y / k end
    end
    out[i] = clamp(total, 0, 1)
  end
]]

local function time_translation(lines)
  local parts = { "function(out, points, n) local i, total = global_id(0) + global_id(1), 0\n" }
  for i = 1, lines / 10 do
    parts[i + 1] = TEN_LINES:gsub("N", i)
  end
  local target, round = { language = gpu.shading_language, limits = gpu.limits }, 0
  local seconds = median(function()
    round = round + 1 -- a new text each time, so that nothing is remembered
    translate(table.concat(parts) .. "end --" .. round, { "float[]", "vec3[]", "int" }, target)
  end)
  report(("translating %d lines"):format(lines), seconds * 1e3, "ms")
end

for _, job in ipairs(JOBS) do
  compare(job)
end
time_translation(100)
time_translation(1000)
