-- Makes each driver call and each allocation of some work fail in turn.
-- Usage: fail_in_turn.lua cl|gl driver|lua scratch-folder. It prints how many failures it made.
local core = require "computeshader.core"
local cs = require "computeshader"
local faults = require "spec.reliability.faults"
local kernels = require "spec.support.kernels"
local pretty = require "pl.pretty"
local util = require "luassert.util"

local function same(expected, found, what)
  if not util.deepcompare(expected, found) then
    error(
      ("%s: expected %s, found %s"):format(what or "a result", pretty.write(expected), pretty.write(found))
    )
  end
end

if jit then
  jit.off() -- before the set-up too, since its traces keep objects alive
end

local backend, of_lua = arg[1], arg[2] == "lua"
faults.hook(backend)
local gpu = cs.open(backend)
local saxpy = gpu:program(kernels.saxpy):kernel()
local LARGE = ("abcd"):rep(100000)
local fill = gpu:kernel({ "int[]", "int" }, "function(out, value) out[global_id(0)] = value end")

-- Each checks its own results, since a call that fails may be tried again, but must never give a wrong one.
local WORK = {}

function WORK.open()
  local own = cs.open(backend)
  same(
    { gpu.name, gpu.type, gpu.limits, gpu.features, gpu.extensions },
    { own.name, own.type, own.limits, own.features, own.extensions }
  )
end

function WORK.buffers()
  local buffer = gpu:buffer("vec3", { 1, 2, 3, 4, 5, 6, 7, 8, 9 })
  buffer:copy(buffer, { offset = 1, count = 2 })
  buffer:slice(0, 1):fill({ 0, 0, 1 })
  buffer:write({ { 2, 2, 2 } }, { offset = 2 })
  same({ { 0, 0, 1 }, { 1, 2, 3 }, { 2, 2, 2 } }, buffer:totable())
  assert(gpu:buffer("uint8", LARGE):read_async():read() == LARGE)
end

function WORK.images()
  local picture = gpu:image("r8", { 2, 2 })
  picture:clear(1, { size = { 1, 2 } })
  picture:write("\7", { origin = { 1, 1 }, size = { 1, 1 } })
  picture:save(arg[3] .. "/picture.png")
  local copy = gpu:image("r8", { 2, 2 })
  copy:copy(gpu:load_image(arg[3] .. "/picture.png", { format = "r8" }))
  same(
    { "\255\0\255\7", 1, "linear" },
    { copy:read(), copy:get(0, 1), gpu:sampler({ filter = "linear" }).filter }
  )
end

function WORK.programs()
  local kernel = gpu:program(kernels.saxpy):kernel()
  same(tostring(saxpy), tostring(kernel))
end

function WORK.programs_in_background()
  same(tostring(saxpy), tostring(gpu:program(kernels.saxpy, { async = true }):kernel()))
end

function WORK.runs()
  local y, queue = gpu:buffer("float", { 1, 2 }), gpu:queue()
  saxpy:run(2, { y:slice(0, 2), y, 1 })
  local profile = saxpy:run(
    2,
    { y, y, 1 },
    { queue = queue, after = { gpu.main_queue:sync_event() }, profile = true }
  )
  assert(profile:time_elapsed() >= 0)
  same({ 4, 8 }, y:totable({ queue = queue }))
end

function WORK.checked_runs()
  local out, queue = gpu:buffer("int", 2), gpu:queue()
  fill:run(2, { out, 5 }, { queue = queue })
  same({ 5, 5 }, out:totable({ queue = queue }))
end

local saved = saxpy.program:binary()

function WORK.binaries()
  same(tostring(saxpy), tostring(gpu:program({ binary = saved }):kernel()))
  same(tostring(saxpy), tostring(gpu:program({ binary = saxpy.program:binary() }):kernel()))
end

function WORK.callbacks()
  local own = gpu:queue():sync_event()
  local ran = false
  own:wait()
  own:on_complete(function(_, failure)
    ran = failure or true
  end)
  gpu:poll()
  assert(ran)
end

if gpu.features.opencl then
  local unit = gpu:compile(kernels.saxpy.cl)

  function WORK.linking()
    same(tostring(saxpy), tostring(gpu:link({ unit }):kernel()))
    same(gpu.name, gpu:info("name"))
  end
end

if gpu.features.opencl then
  function WORK.user_events()
    local gate, queue, y = gpu:user_event(), gpu:queue(), gpu:buffer("float", 2)
    y:write({ 1, 2 }, { queue = queue, after = { gate } })
    local profile = saxpy:run(2, { y, y, 1 }, { queue = queue, profile = true })
    local readback = y:read_async({ queue = queue })
    gate:complete()
    same({ { 2, 4 }, true }, { readback:totable(), profile:time_elapsed() >= 0 })
  end

  function WORK.parts()
    if gpu:info("partition_properties").equally and gpu:info("max_compute_units") > 1 then
      same(gpu, gpu:partition({ equally = 1 })[2].parent)
    end
  end
end

local function alive()
  for _ = 1, 4 do
    collectgarbage()
    gpu:poll()
    gpu:finish()
  end
  core.held_bytes(gpu, true)
  local counts = {}
  for _, maker in ipairs(faults.live()) do
    counts[maker] = (counts[maker] or 0) + 1
  end
  return counts
end

local function is_clear(message)
  return message:find("^[^\n]*fail_in_turn.lua:%d+: %a+ error: ")
    or of_lua and message:find("not enough memory")
end

local count = 0
for _, name in ipairs(require("computeshader.base.errors").names(WORK)) do
  local work = WORK[name]
  work()
  local before, n = alive(), 1
  repeat
    local victim, ok, message = faults.run(n, not of_lua and faults.OUT_OF_MEMORY[backend] or nil, work)
    local trial = ("%s, with failure %d in %s"):format(name, n, tostring(victim))
    assert(ok or is_clear(message), trial .. ": " .. tostring(message))
    same(before, alive(), trial .. " leaks")
    -- Lua allocates thousands of times, so after the first hundred these are spread out.
    n, count = n + 1 + (of_lua and math.floor(n / 100) or 0), count + 1
  until not victim
  work()
end
gpu:release()
gpu, saxpy, fill, WORK.linking = nil, nil, nil, nil
for _ = 1, 4 do
  collectgarbage()
end
for _, maker in ipairs(faults.live()) do
  -- MinGW keeps thread-local variables on the heap.
  assert(
    require("spec.support").is_windows and maker:find("alloc$"),
    "still alive: what " .. maker .. " made"
  )
end
print(count .. " failures")
