-- The algorithms on grids, each timed from the call until its new result is there. Usage: grids.lua cl|gl
-- peers/grids.py makes the same fields.
local cs = require "computeshader"
local grids = require "computeshader.grids"
local lang = require "computeshader.lang"
local measure = require "bench.measure"

local gpu = cs.open(arg[1])
local on_gpu = gpu.type == "gpu"

---Blurred white noise about 0. A little over half of it is above CAVE, in one great region and many small ones.
local function field_of(size)
  local field = gpu:grid("float", size)
  local scatter = gpu:kernel({ "float[]" }, function(cells)
    local h = lang.uint(lang.global_id(0)) * 0x2C1B3C6D
    h = lang.bxor(h, lang.rshift(h, 15)) * 0x297A2D39
    cells[lang.global_id(0)] = lang.rshift(lang.bxor(h, lang.rshift(h, 15)), 8) / 2 ^ 24 - 0.5
  end)
  scatter:run(field, { field })
  return grids.blur(field, 3, { out = field })
end

local CAVE = -0.004

local function cave_of(field)
  local cave = gpu:grid("uint8", { field.width, field.height })
  local carve = gpu:kernel({ "uint8[]", "float[]" }, function(cells, values)
    cells[lang.global_id(0)] = values[lang.global_id(0)] > CAVE and 1 or 0
  end)
  carve:run(cave, { cave, field })
  return cave
end

local function time(job, size, work, ...)
  local a, b = ...
  measure.time(job:format(table.concat(size, " x ")), function()
    local result, _, sizes = work(a, b)
    gpu:finish()
    result:release()
    return sizes and sizes:release()
  end)
end

local large = on_gpu and 4096 or 2048
for _, size in ipairs({ { 256, 256 }, { 1001, 777 }, { large, large } }) do
  local field = field_of(size)
  local cave, open = cave_of(field), gpu:grid("uint8", size)
  open:fill(1)
  open:set(17, 5, 0)
  time("blur of %s, sigma 4", size, grids.blur, field, 4)
  time("regions of a cave of %s", size, grids.label, cave)
  time("distances in a cave of %s", size, grids.distance, cave)
  time("distances to one cell of %s", size, grids.distance, open)
  time("path costs over a plain of %s", size, grids.path_costs, open, { { 0, 0 } })
  time("contour of %s", size, grids.contour, field)
end
for _, side in ipairs({ 32, on_gpu and 256 or 128 }) do
  time("surface of %s", { side, side, side }, grids.surface, field_of({ side, side, side }))
end
