-- Buffers, grids and images, through each form of data. A job ends when the device is done with it.
-- Usage: memory.lua cl|gl [words in the jobs to run, with | between them]
local core = require "computeshader.core"
local cs = require "computeshader"
local measure = require "bench.measure"

local gpu = cs.open(arg[1])
local ffi = jit and require "ffi"
local LARGE, LONGEST_LIST, LONGEST_LIST_OF_LISTS = 2 ^ 24, 2 ^ 20, 2 ^ 16
measure.budget_seconds = 0.01

local function is_chosen(job)
  for words in (arg[2] or job):gmatch("[^|]+") do
    if job:find(words, 1, true) then
      return true
    end
  end
end

---Times work that waits for the device by itself, or has no need to.
local function time(job, work, prepare)
  if is_chosen(job) then
    measure.time(job, work, prepare)
  end
end

local function time_finished(job, work)
  time(job, function()
    work()
    gpu:finish()
  end)
end

---@return table data `{ pointer =, size = }` of host memory
---@return any owner that keeps it alive
local function host_memory(size)
  local owner, pointer = core.block(size)
  return { pointer = ffi and ffi.cast("char *", pointer) or pointer, size = size }, owner
end

local function poll_for(readback, callback)
  local is_done = false
  readback:on_complete(function()
    callback(readback)
    is_done = true
  end)
  repeat
    gpu:poll()
  until is_done
end

local function between_kernels()
  local count = gpu:kernel({ "int[]" }, "function(cells) local i = global_id(0); cells[i] = cells[i] + 1 end")
  local cells, runs = gpu:buffer("int", LARGE), 0
  local arguments = { cells }
  time("a run, then get(0) of 64 MiB", function()
    count:run(16384, arguments)
    runs = runs + 1
    assert(cells:get(0) == runs)
  end)
  time_finished("a run, then finish", function()
    count:run(16384, arguments)
  end)
  time("a run, then a wait for an event", function()
    count:run(16384, arguments)
    gpu.main_queue:sync_event():wait()
  end)
  time("a run, then read_async of one int", function()
    count:run(16384, arguments)
    cells:read_async({ count = 1 }):totable()
  end)
  time("a run, then on_complete of a readback of one int", function()
    count:run(16384, arguments)
    poll_for(cells:read_async({ count = 1 }), function(readback)
      readback:totable()
    end)
  end)
  time_finished("set(0) of 64 MiB, then a run", function()
    cells:set(0, 1)
    count:run(16384, arguments)
  end)
  time_finished("fill of 4 ints in 64 MiB, then a run", function()
    cells:fill(0, { count = 4 })
    count:run(16384, arguments)
  end)
  time("get(0) of an idle buffer", function()
    cells:get(0)
  end)
  cells:release()
end

---The jobs that are the same for a buffer, a grid and an image.
-- stylua: ignore
local function transfers(name, object, other, bytes, has_lists)
  local memory, owner = host_memory(#bytes)
  local pointer = memory.pointer
  local first = object.format and { size = { 1, 1, 1 } } or { count = 1 }
  local turn = 0
  local function change() -- or LuaJIT would find the string of the last read, and make none
    turn = turn + 1
    object:write(gpu:pack("int", turn), first)
    gpu:finish()
  end
  time(("read of %s, to bytes"):format(name), function() object:read() end, change)
  time(("read of %s, into memory"):format(name), function() object:read_into(pointer, #bytes) end)
  time(("read_async of %s, to bytes"):format(name), function() object:read_async():read() end, change)
  object:write(bytes:sub(1, 4), first)
  time(("read_async of %s, into memory"):format(name), function() object:read_async():read_into(pointer, #bytes) end)
  time(("on_complete of %s, into memory"):format(name), function()
    poll_for(object:read_async(), function(readback) readback:read_into(pointer, #bytes) end)
  end)
  time_finished(("write of %s, from bytes"):format(name), function() other:write(bytes) end)
  time_finished(("write of %s, from memory"):format(name), function() other:write(memory) end)
  if has_lists then
    local list = object:totable()
    time(("read of %s, to a list"):format(name), function() object:totable() end)
    time_finished(("write of %s, from a list"):format(name), function() other:write(list) end)
  end
  time_finished(("copy of %s"):format(name), function() other:copy(object) end)
  assert(owner and (arg[2] or other:read() == bytes))
end

-- stylua: ignore
local function buffers(count)
  local bytes, name = gpu:pack("float", 0.5):rep(count), ("%.0f floats"):format(count)
  local buffer, other = gpu:buffer("float", bytes), gpu:buffer("float", count)
  local stale, shifted = { zeroed = false }, { offset = 1, count = count - 1 }
  time_finished(("new buffer of %s, zeros"):format(name), function() gpu:buffer("float", count):release() end)
  for _ = 1, is_chosen(("new buffer of %s, left to the collector"):format(name)) and 100 or 0 do
    gpu:buffer("float", count) -- until the collector has filled the pool, as the peers' pools are full
  end
  time_finished(("new buffer of %s, left to the collector"):format(name), function() gpu:buffer("float", count) end)
  time_finished(("new buffer of %s, not zeroed"):format(name), function()
    gpu:buffer("float", count, stale):release()
  end)
  time_finished(("new buffer of %s, from bytes"):format(name), function() gpu:buffer("float", bytes):release() end)
  time_finished(("fill of %s"):format(name), function() other:fill(2) end)
  time_finished(("copy of %s, moved by one"):format(name), function() other:copy(buffer, shifted) end)
  time_finished(("fill of a slice of %s"):format(name), function() other:slice(1, count - 1):fill(2) end)
  transfers(name, buffer, other, bytes, count <= LONGEST_LIST)
  buffer:release()
  other:release()
end

local Body = cs.struct { { "position", "vec3" }, { "velocity", "vec3" }, { "mass", "float" } }
-- stylua: ignore
local ELEMENTS = {
  { "ints", "int", function(i) return i end },
  { "uint8", "uint8", function(i) return i % 256 end },
  { "halves", "half", function(i) return i / 8 end },
  { "vec4", "vec4", function(i) return { i, 2, 3, 4 } end },
  { "structs", Body, function(i) return { position = { i, 2, 3 }, velocity = { 4, i, 6 }, mass = i } end },
}

-- stylua: ignore
local function lists(count)
  for _, element in ipairs(ELEMENTS) do
    local name, list = ("%d %s"):format(count, element[1]), {}
    for i = 1, count do
      list[i] = element[3](i)
    end
    local buffer = gpu:buffer(element[2], list)
    time_finished(("new buffer of %s, from a list"):format(name), function() gpu:buffer(element[2], list):release() end)
    time(("read of %s, to a list"):format(name), function() buffer:totable() end)
    buffer:release()
  end
end

---A grid's other transfers are a buffer's.
-- stylua: ignore
local function grids(width, height)
  local sides, name = { width, height }, ("a %dx%d grid"):format(width, height)
  local grid, other = gpu:grid("int", sides), gpu:grid("int", sides)
  time_finished(("making %s"):format(name), function() gpu:grid("int", sides):release() end)
  time_finished(("fill of %s"):format(name), function() other:fill(2) end)
  time_finished(("copy of %s"):format(name), function() other:copy(grid) end)
  time_finished(("set of a cell of %s"):format(name), function() grid:set(1, 1, 5) end)
  time(("get of a cell of %s"):format(name), function() grid:get(1, 1) end)
  time(("wrap of a cell of %s"):format(name), function() grid:wrap(-1, -1) end)
  time(("sample of %s"):format(name), function() grid:sample(1.5, 1.5) end)
  if width * height <= LONGEST_LIST then
    local rows, row = {}, grid:totable({ count = width })
    for y = 1, height do
      rows[y] = row
    end
    time_finished(("write of %s, from rows"):format(name), function() grid:write(rows) end)
  end
  grid:release()
  other:release()
end

-- stylua: ignore
local function images(...)
  local sides, name = { ... }, ("a %s image"):format(table.concat({ ... }, "x"))
  local count = sides[1] * sides[2] * (sides[3] or 1)
  local bytes = ("\1\2\3\4"):rep(count)
  local data, part = { data = bytes }, { origin = { 1, 1 }, size = { 16, 16 } }
  local image, other, buffer = gpu:image("rgba8", sides, data), gpu:image("rgba8", sides), gpu:buffer("uint", count)
  for _ = 1, 9 do
    other:copy(image) -- until OpenCL's kernel for it is built
  end
  local part_bytes, position = image:read(part), { 1.5, 1.5, sides[3] and 0 }
  time_finished(("making %s"):format(name), function() gpu:image("rgba8", sides):release() end)
  time_finished(("making %s, from bytes"):format(name), function() gpu:image("rgba8", sides, data):release() end)
  time_finished(("clear of %s"):format(name), function() other:clear(1) end)
  time_finished(("copy of %s to a buffer"):format(name), function() buffer:copy(image) end)
  time_finished(("copy of %s from a buffer"):format(name), function() other:copy(buffer) end)
  time_finished(("write of 16x16 pixels of %s"):format(name), function() other:write(part_bytes, part) end)
  time(("read of 16x16 pixels of %s"):format(name), function() image:read(part) end)
  time(("get of a pixel of %s"):format(name), function() image:get(1, 1) end)
  time(("sample of %s"):format(name), function() image:sample(position) end)
  transfers(name, image, other, bytes, count <= LONGEST_LIST_OF_LISTS)
  image:release()
  other:release()
  buffer:release()
end

between_kernels()
for _, count in ipairs({ 1000, 1000003, LARGE }) do
  buffers(count)
end
lists(100)
lists(30011)
for _, sides in ipairs({ { 32, 32 }, { 1001, 777 }, { 4096, 4096 } }) do
  grids(sides[1], sides[2])
  images(sides[1], sides[2])
end
images(101, 99, 97)
