-- Splits one large map over every device, joins the tiles, and writes tiles.png.
-- The noise is all integers, so every device gives the same pixels and no seam shows.
-- Usage: tiles.lua [seed]. COMPUTESHADER_DEVICE=cl or gl keeps to that backend's devices.
local cs = require "computeshader"
local lang = require "computeshader.lang"

local band, clamp, global_id, hash, idiv, int, lshift, rshift =
  lang.band, lang.clamp, lang.global_id, lang.hash, lang.idiv, lang.int, lang.lshift, lang.rshift

local WIDTH, HEIGHT, TILE_ROWS = 2048, 1536, 64

local seed = tonumber(arg[1] or 1)
if not seed or seed % 1 ~= 0 or seed < 0 or seed >= 2 ^ 31 then
  io.stderr:write("usage: tiles.lua [seed], where seed is a whole number from 0 to 2147483647\n")
  os.exit(2)
end

-- Heights are 0 to 65535, and fractions 0 to 1024.
local function blend(a, b, fraction)
  return a + idiv((b - a) * fraction, 1024)
end

local function ease(position, scale)
  local t = band(lshift(position, 10 - scale), 1023)
  return rshift(t * t * (3072 - 2 * t), 20)
end

local function corner(x, y, scale, key)
  return int(band(hash(x, y, scale, key), 65535))
end

-- Value noise with cells of 2^1 to 2^8 pixels, each as strong as all the finer ones together.
local function height_at(x, y, key)
  local height = 32768
  for scale = 1, 8 do
    local i, j, across = rshift(x, scale), rshift(y, scale), ease(x, scale)
    local top = blend(corner(i, j, scale, key), corner(i + 1, j, scale, key), across)
    local bottom = blend(corner(i, j + 1, scale, key), corner(i + 1, j + 1, scale, key), across)
    height = blend(height, blend(top, bottom, ease(y, scale)), 480)
  end
  return height
end

local SEA_LEVEL = 32000
-- Each band is its lowest height and its colour.
local BANDS = {
  { 0, 22, 60, 120 },
  { 27000, 34, 88, 154 },
  { 30500, 62, 130, 186 },
  { SEA_LEVEL, 214, 200, 148 },
  { 32700, 104, 156, 76 },
  { 37500, 58, 116, 62 },
  { 43000, 128, 118, 102 },
  { 47500, 232, 234, 238 },
}

local function paint(pixels, first_row, key)
  local x, row = global_id()
  local height, zone = height_at(x, first_row + row, key), 1
  while zone < #BANDS and height >= BANDS[zone + 1][1] do
    zone = zone + 1
  end
  local slope = height_at(x + 1, first_row + row + 1, key) - height
  local light = height < SEA_LEVEL and 0 or idiv(slope, 16)
  local pixel = lshift(255, 24)
  for channel = 0, 2 do
    pixel = pixel + lshift(clamp(BANDS[zone][channel + 2] + light, 0, 255), 8 * channel)
  end
  pixels:set(x, row, pixel)
end

local workers = {}
for i, found in ipairs(cs.devices((os.getenv("COMPUTESHADER_DEVICE") or ""):match("^%a+"))) do
  local gpu = cs.open(found)
  local kernel = gpu:kernel({ "int[,]", "int", "int" }, paint)
  workers[i] = { gpu = gpu, kernel = kernel, pixels = gpu:grid("int", { WIDTH, TILE_ROWS }), count = 0 }
end
if #workers == 0 then
  io.stderr:write("tiles.lua found no device.\n", cs.doctor(), "\n")
  os.exit(1)
end

-- A device takes the next tile as soon as it has finished one, so the faster ones do more.
local tiles, taken, finished, count = {}, 0, 0, math.floor(HEIGHT / TILE_ROWS)

local function take_tile(worker)
  if taken == count then
    return
  end
  taken = taken + 1
  local tile = taken
  worker.kernel:run(worker.pixels, { worker.pixels, (tile - 1) * TILE_ROWS, seed })
  local readback = worker.pixels:read_async()
  worker.done = worker.gpu.main_queue:sync_event()
  worker.done:on_complete(function()
    tiles[tile], finished, worker.count = readback:read(), finished + 1, worker.count + 1
    take_tile(worker)
  end)
end

for _, worker in ipairs(workers) do
  take_tile(worker)
end
while finished < count do
  for _, worker in ipairs(workers) do
    if worker.done and worker.done:wait(0.001) then
      worker.gpu:poll()
    end
  end
end

-- Any device with images can hold the whole picture.
local painter = workers[1].gpu
for _, worker in ipairs(workers) do
  print(("%2d tiles on %s (%s)"):format(worker.count, worker.gpu.name, worker.gpu.backend))
  painter = painter.features.images and painter or worker.gpu
end
painter:image("rgba8", { WIDTH, HEIGHT }, { data = table.concat(tiles) }):save("tiles.png")
print(("Wrote tiles.png, from seed %d"):format(seed))
