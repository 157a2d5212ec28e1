-- What one dispatch costs, in each of its forms. Usage: dispatch.lua cl|gl
local cs = require "computeshader"
local global_id = require("computeshader.lang").global_id
local measure = require "bench.measure"

local gpu = cs.open(arg[1])
local RUNS = (gpu.type == "gpu" or gpu.backend == "cl") and 1000 or 300
local ITEMS, SIZES = 256, 64
measure.budget_seconds = 0.05

local function saxpy(y, x, a)
  local i = global_id(0)
  y[i] = a * x[i] + y[i]
end

local function saxpy_backwards(y, x, a)
  local i = global_id(0)
  y[i] = y[i] - a * x[i]
end

local function saxpy_in_rows(y, x, a)
  local i = global_id(1) * 256 + global_id(0)
  y[i] = a * x[i] + y[i]
end

local function saxpy_on_grids(y, x, a)
  local i, j = global_id()
  y:set(i, j, a * x:get(i, j) + y:get(i, j))
end

local function saxpy_shifted(y, x, a)
  local i = global_id(0)
  y[i] = x[i + a] + y[i]
end

local function saxpy_by_vector(y, x, a)
  local i = global_id(0)
  y[i] = a.x * x[i] + a.y * y[i]
end

local function scale_image(y, x, a)
  local i, j = global_id()
  y:set(i, j, a * x:get(i, j))
end

local settings = { a = 0.5 }
local function saxpy_by_capture(y, x)
  local i = global_id(0)
  y[i] = settings.a * x[i] + y[i]
end

local function compile(fn, memory, scalar)
  memory = memory or "float[]"
  return gpu:kernel({ memory, memory, scalar or "float" }, fn, { group_size = 256 })
end

local function buffer()
  return gpu:buffer("float", ITEMS * SIZES)
end

-- Each form makes its tables anew for every run, as a script would.
local function by_name(kernel, size, y, x)
  for i = 1, RUNS do
    kernel:run(size, { y = y, x = x, a = i })
  end
end

local function as_a_list(kernel, size, y, x)
  for i = 1, RUNS do
    kernel:run(size, { y, x, i })
  end
end

local function with_options(kernel, size, y, x)
  for i = 1, RUNS do
    kernel:run(size, { y = y, x = x, a = i }, { group_size = 256 })
  end
end

local function on_a_queue(kernel, size, y, x)
  local queue = gpu.main_queue
  for i = 1, RUNS do
    kernel:run(size, { y = y, x = x, a = i }, { queue = queue })
  end
end

local function on_two_axes(kernel, size, y, x)
  for i = 1, RUNS do
    kernel:run({ size, 1 }, { y = y, x = x, a = i })
  end
end

local function resizing(kernel, size, y, x)
  for i = 1, RUNS do
    kernel:run(size + i % SIZES * size, { y = y, x = x, a = i })
  end
end

local function swapping(kernel, size, y, x)
  for i = 1, RUNS do
    x, y = y, x
    kernel:run(size, { y = y, x = x, a = i })
  end
end

local function in_turn(kernels, size, y, x)
  for i = 1, RUNS do
    kernels[1 + i % 2]:run(size, { y = y, x = x, a = i })
  end
end

local function on_chunks(kernel, size, chunks, x)
  for i = 1, RUNS do
    kernel:run(size, { y = chunks[1 + i % #chunks], x = x, a = i })
  end
end

local function on_new_buffers(kernel, size, _, x)
  for i = 1, RUNS do
    local y = gpu:buffer("float", size, { zeroed = false })
    kernel:run(y, { y = y, x = x, a = i })
    y:release()
  end
end

local function with_vectors(kernel, size, y, x)
  for i = 1, RUNS do
    kernel:run(size, { y = y, x = x, a = { i, 1 } })
  end
end

local function with_a_capture(kernel, size, y, x)
  for i = 1, RUNS do
    settings.a = i + 0.5
    kernel:run(size, { y = y, x = x })
  end
end

local function waiting(kernel, size, y, x)
  for i = 1, RUNS do
    kernel:run(size, { y = y, x = x, a = i })
    gpu:finish()
  end
end

local x, y = buffer(), buffer()

local function time(job, form, kernel, size, target, source)
  local seconds = measure.median(function()
    form(kernel, size or ITEMS, target or y, source or x)
    gpu:finish()
  end)
  measure.report(job, seconds / RUNS * 1e6, "us")
end

local from_source, in_lua = gpu:load("bench/saxpy." .. gpu.shading_language):kernel(), compile(saxpy)
for _, form in ipairs({
  { "", by_name },
  { ", with options", with_options },
  { ", on two axes", on_two_axes, compile(saxpy_in_rows) },
  { ", with a size that changes", resizing },
  { ", with buffers that swap", swapping },
}) do
  time("dispatch" .. form[1], form[2], from_source)
  time("dispatch of a Lua kernel" .. form[1], form[2], form[3] or in_lua)
end

local function time_in_lua(form_name, ...)
  time("dispatch of a Lua kernel, " .. form_name, ...)
end

time_in_lua("with a list of arguments", as_a_list, in_lua)
time_in_lua("on a given queue", on_a_queue, in_lua)
time_in_lua("on slices", by_name, in_lua, ITEMS, y:slice(ITEMS, ITEMS), x:slice(ITEMS, ITEMS))
time_in_lua("with an integer that changes", by_name, compile(saxpy_shifted, nil, "int"))
time_in_lua("with a vector that changes", with_vectors, compile(saxpy_by_vector, nil, "vec2"))
local capturing = gpu:kernel({ "float[]", "float[]" }, saxpy_by_capture, { group_size = 256, live = true })
time_in_lua("with a captured number that changes", with_a_capture, capturing)
time_in_lua("in turn with another", in_turn, { in_lua, compile(saxpy_backwards) })
local chunks = {}
for i = 1, 100 do
  chunks[i] = gpu:buffer("float", ITEMS)
end
time_in_lua("on each of 100 buffers", on_chunks, in_lua, ITEMS, chunks)
time_in_lua("with making and releasing a buffer", on_new_buffers, in_lua)
local grid, other_grid = gpu:grid("float", { ITEMS, 1 }), gpu:grid("float", { ITEMS, 1 })
time_in_lua("on grids that swap", swapping, compile(saxpy_on_grids, "float[,]"), grid, grid, other_grid)
local image, other_image = gpu:image("rgba32f", { ITEMS, 1 }), gpu:image("rgba32f", { ITEMS, 1 })
time_in_lua("on images that swap", swapping, compile(scale_image, "image2d"), image, image, other_image)
time_in_lua("and a wait for it", waiting, in_lua)

-- A run of no items does everything but call the driver.
time("our share of a dispatch", by_name, from_source, 0)
time("our share for a Lua kernel", by_name, in_lua, 0)

local arguments = { y = y, x = x, a = 0 }
local function garbage()
  collectgarbage("stop")
  local before = collectgarbage("count")
  for i = 1, RUNS do
    arguments.a = i
    in_lua:run(ITEMS, arguments)
  end
  return math.floor((collectgarbage("count") - before) * 1024 / RUNS)
end
garbage() -- LuaJIT's traces are garbage too
measure.report("garbage of a dispatch", garbage(), "B")
