-- What one dispatch costs, in each of its forms. Usage: dispatch.lua cl|gl
local cs = require "computeshader"
local global_id = require("computeshader.lang").global_id
local measure = require "bench.measure"

local gpu = cs.open(arg[1])
local RUNS = gpu.type == "gpu" and 5000 or gpu.backend == "cl" and 4000 or 300

local function saxpy(y, x, a)
  local i = global_id(0)
  y[i] = a * x[i] + y[i]
end

local function saxpy_in_rows(y, x, a)
  local i = global_id(1) * 256 + global_id(0)
  y[i] = a * x[i] + y[i]
end

local function compile(fn)
  return gpu:kernel({ "float[]", "float[]", "float" }, fn, { group_size = 256 })
end

local x, y = gpu:buffer("float", 512), gpu:buffer("float", 512)

-- Each makes its tables anew for every run, as a script would.
local FORMS = {
  {
    "",
    function(kernel, items)
      for i = 1, RUNS do
        kernel:run(items, { y = y, x = x, a = i })
      end
    end,
  },
  {
    ", with options",
    function(kernel, items)
      for i = 1, RUNS do
        kernel:run(items, { y = y, x = x, a = i }, { group_size = 256 })
      end
    end,
  },
  {
    ", on two axes",
    function(kernel, items)
      for i = 1, RUNS do
        kernel:run({ items, 1 }, { y = y, x = x, a = i })
      end
    end,
    has_two_axes = true,
  },
  {
    ", with a size that changes",
    function(kernel, items)
      for i = 1, RUNS do
        kernel:run(items + i % 2 * items, { y = y, x = x, a = i })
      end
    end,
  },
  {
    ", with buffers that swap",
    function(kernel, items)
      for i = 1, RUNS do
        x, y = y, x
        kernel:run(items, { y = y, x = x, a = i })
      end
    end,
  },
}

local function time(job, form, kernel, items, unit)
  local seconds = measure.median(function()
    form[2](kernel, items)
    gpu:finish()
  end)
  measure.report(job .. form[1], seconds / RUNS * 1e6, unit)
end

local from_source = gpu:load("bench/saxpy." .. gpu.shading_language):kernel()
local in_lua, on_two_axes = compile(saxpy), compile(saxpy_in_rows)
for _, form in ipairs(FORMS) do
  time("dispatch", form, from_source, 256, "us")
  time("dispatch of a Lua kernel", form, form.has_two_axes and on_two_axes or in_lua, 256, "us")
end

-- A run of no items does everything but call the driver.
time("our share of a dispatch", FORMS[1], from_source, 0, "us")
time("our share for a Lua kernel", FORMS[1], in_lua, 0, "us")

local arguments = { y = y, x = x, a = 0 }
collectgarbage("stop")
local before = collectgarbage("count")
for i = 1, RUNS do
  arguments.a = i
  from_source:run(256, arguments)
end
measure.report("garbage of a dispatch", math.floor((collectgarbage("count") - before) * 1024 / RUNS), "B")
