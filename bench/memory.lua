-- Buffers, grids and images, through each form of data, until the device is done. Usage: memory.lua cl|gl
local cs = require "computeshader"
local measure = require "bench.measure"

local gpu = cs.open(arg[1])
local ffi = jit and require "ffi"
local LARGE, LONGEST_LIST = 2 ^ 24, 2 ^ 20

local function time(job, size, work)
  measure.time(job:format(size), function()
    work()
    gpu:finish()
  end)
end

local function between_kernels()
  local count = gpu:kernel({ "int[]" }, "function(cells) local i = global_id(0); cells[i] = cells[i] + 1 end")
  local cells, runs = gpu:buffer("int", LARGE), 0
  local arguments = { cells }
  measure.time("a run, then get(0) of 64 MiB", function()
    count:run(16384, arguments)
    runs = runs + 1
    assert(cells:get(0) == runs)
  end)
  time("a run, then finish", nil, function()
    count:run(16384, arguments)
  end)
  time("set(0) of 64 MiB, then a run", nil, function()
    cells:set(0, 1)
    count:run(16384, arguments)
  end)
  time("fill of 4 ints in 64 MiB, then a run", nil, function()
    cells:fill(0, { count = 4 })
    count:run(16384, arguments)
  end)
  measure.time("get(0) of an idle buffer", function()
    cells:get(0)
  end)
  cells:release()
end

-- stylua: ignore
local function buffers(count)
  local bytes, size = gpu:pack("float", 0.5):rep(count), ("%.0f floats"):format(count)
  local buffer, other = gpu:buffer("float", bytes), gpu:buffer("float", count)
  local list = count <= LONGEST_LIST and buffer:totable()
  local room = ffi and ffi.new("float[?]", count)
  local jobs = {
    { "new buffer of %s, zeros", function() gpu:buffer("float", count):release() end },
    { "new buffer of %s, left to the collector", function() gpu:buffer("float", count) end },
    { "new buffer of %s, from bytes", function() gpu:buffer("float", bytes):release() end },
    { "write of %s, from bytes", function() other:write(bytes) end },
    { "write of %s, from a list", list and function() other:write(list) end },
    { "read of %s, to bytes", function() buffer:read() end },
    { "read of %s, to a list", list and function() buffer:totable() end },
    { "read of %s, into memory", room and function() buffer:read_into(room, 4 * count) end },
    { "read_async of %s, to bytes", function() buffer:read_async():read() end },
    { "fill of %s", function() other:fill(2) end },
    { "copy of %s", function() other:copy(buffer) end },
  }
  for _, job in ipairs(jobs) do
    if job[2] then
      time(job[1], size, job[2])
    end
  end
  assert(other:read() == bytes)
  buffer:release()
  other:release()
end

-- stylua: ignore
local function vectors(count)
  local list = {}
  for i = 1, count do
    list[i] = { i, 2, 3, 4 }
  end
  local buffer = gpu:buffer("vec4", count)
  time("write of %d vec4, from a list", count, function() buffer:write(list) end)
  time("read of %d vec4, to a list", count, function() buffer:totable() end)
  assert(buffer:get(count - 1)[1] == count)
end

-- stylua: ignore
local function structs(count)
  local Body, list = cs.struct { { "position", "vec3" }, { "velocity", "vec3" }, { "mass", "float" } }, {}
  for i = 1, count do
    list[i] = { position = { i, 2, 3 }, velocity = { 4, i, 6 }, mass = i }
  end
  time("new buffer of %d structs, from a list", count, function() gpu:buffer(Body, list):release() end)
end

-- stylua: ignore
local function images(width, height)
  local sides, size = { width, height }, ("%dx%d"):format(width, height)
  local bytes = ("\1\2\3\4"):rep(width * height)
  local image, other = gpu:image("rgba8", sides, { data = bytes }), gpu:image("rgba8", sides)
  time("new image of %s", size, function() gpu:image("rgba8", sides):release() end)
  time("new grid of %s", size, function() gpu:grid("int", sides):release() end)
  time("write of a %s image", size, function() other:write(bytes) end)
  time("read of a %s image", size, function() image:read() end)
  time("get of a pixel of a %s image", size, function() image:get(1, 1) end)
  time("clear of a %s image", size, function() other:clear(1) end)
  time("copy of a %s image", size, function() other:copy(image) end)
  assert(other:read() == bytes)
  image:release()
  other:release()
end

between_kernels()
for _, count in ipairs({ 1000, 1000003, LARGE }) do
  buffers(count)
end
for _, count in ipairs({ 100, 30011 }) do
  vectors(count)
  structs(count)
end
images(32, 32)
images(1001, 777)
images(4096, 4096)
