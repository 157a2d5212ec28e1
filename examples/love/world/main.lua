-- An endless world, a billion cells from its centre. Chunks are made between frames as they come near, and
-- no frame waits for the device. The arrow keys steer.
local compute = require "computeshader.love"
local lang = require "computeshader.lang"
local noise = require "computeshader.noise"

local floor, graphics = math.floor, love.graphics
local mix, smoothstep, vec3 = lang.mix, lang.smoothstep, lang.vec3

local SEED, SIDE, SPEED = 5, 64, 240
local SUN = lang.normalize(vec3(-1, -1, 1.3))
local DEEP, SHALLOW, SAND = vec3(0.05, 0.2, 0.38), vec3(0.25, 0.62, 0.7), vec3(0.88, 0.82, 0.62)
local ROCK, SNOW = vec3(0.52, 0.47, 0.43), vec3(0.97, 0.97, 1)
-- From cold to hot, and then from dry to wet. `trees` is the chance of one in each small cell.
local BIOMES = {
  { color = vec3(0.8, 0.84, 0.84), trees = 0.02 }, -- tundra
  { color = vec3(0.42, 0.55, 0.47), trees = 0.5 }, -- taiga
  { color = vec3(0.6, 0.7, 0.35), trees = 0.04 }, -- grassland
  { color = vec3(0.33, 0.56, 0.28), trees = 0.7 }, -- forest
  { color = vec3(0.9, 0.74, 0.45), trees = 0 }, -- desert
  { color = vec3(0.16, 0.5, 0.27), trees = 0.95 }, -- jungle
}

---Each Voronoi cell takes the biome of the climate at its point. Warping makes the borders wander.
local function biome_at(p, origin)
  local bent = noise.warp(p, { seed = SEED, origin = origin, frequency = 1 / 120, octaves = 4 })
  local centre = noise.voronoi(bent, { seed = SEED, origin = origin, frequency = 1 / 130 }).point
  local heat = noise.simplex(centre, { seed = SEED + 1, origin = origin, frequency = 1 / 1100 })
  local rain = noise.simplex(centre, { seed = SEED + 2, origin = origin, frequency = 1 / 500 })
  return BIOMES[(heat < -0.35 and 1 or heat < 0.35 and 3 or 5) + (rain > 0 and 1 or 0)]
end

local function paint(picture, origin)
  local x, y = lang.global_id()
  local p = lang.vec2(x, y)
  local height, slope =
    noise.simplex(p, { seed = SEED + 3, origin = origin, frequency = 1 / 700, octaves = 7, gradient = true })
  height = height + 0.12

  local biome = biome_at(p, origin)
  local tree = noise.voronoi(p, { seed = SEED + 4, origin = origin, frequency = 1 / 7 })
  local is_tree = tree.distance < 0.4 and tree.id % 100 < 100 * biome.trees
  local land = mix(SAND, biome.color * (is_tree and 0.65 or 1), smoothstep(0.01, 0.04, height))
  land = mix(mix(land, ROCK, smoothstep(0.42, 0.5, height)), SNOW, smoothstep(0.58, 0.62, height))
  local normal = lang.normalize(vec3(-(10 + 120 * height * height) * slope, 1))
  land = land * (0.45 + 0.8 * math.max(lang.dot(normal, SUN), 0))
  picture:set(x, y, height > 0 and land or mix(SHALLOW, DEEP, smoothstep(0.0, 0.25, -height)))
end

local gpu = compute.open()
local painter = gpu:kernel({ "image", "ivec2" }, paint)
local draft = gpu:image("rgba8", { SIDE, SIDE })

-- The camera is the window's top left corner. On the host a float has 64 bits, which is plenty.
local camera, heading = { x = 1e9, y = -1e9 }, { x = 0.2, y = 0 }
local MOST_PENDING = gpu.type == "gpu" and 32 or 2
local chunks, pending = {}, 0

---A readback holds the pixels as of its call, so the next chunk can use the same image at once.
local function request(chunk)
  painter:run(draft, { picture = draft, origin = { chunk.x, chunk.y } })
  chunk.is_requested, pending = true, pending + 1
  draft:read_async():on_complete(function(readback, failure)
    assert(not failure, failure)
    chunk.image = graphics.newImage(love.image.newImageData(SIDE, SIDE, "rgba8", readback:read()))
    pending = pending - 1
  end)
end

---Keeps the chunks in view and a ring around them, forgets the rest, and asks for the nearest missing ones.
local function update_chunks(most_pending)
  local width, height = graphics.getDimensions()
  local kept, missing = {}, {}
  for row = floor(camera.y / SIDE) - 1, floor((camera.y + height) / SIDE) + 1 do
    for column = floor(camera.x / SIDE) - 1, floor((camera.x + width) / SIDE) + 1 do
      local key = column .. "," .. row
      local chunk = chunks[key] or { x = column * SIDE, y = row * SIDE }
      kept[key], chunks[key] = chunk, nil
      if not chunk.is_requested then
        chunk.distance = (chunk.x - camera.x - width / 2) ^ 2 + (chunk.y - camera.y - height / 2) ^ 2
        missing[#missing + 1] = chunk
      end
    end
  end
  for _, chunk in pairs(chunks) do
    if chunk.image then
      chunk.image:release()
    end
  end
  chunks = kept
  table.sort(missing, function(a, b)
    return a.distance < b.distance
  end)
  for i = 1, math.min(#missing, most_pending - pending) do
    request(missing[i])
  end
end

---A driver may compile a kernel at its first run, so the first view is made before the first frame.
function love.load()
  update_chunks(math.huge)
  gpu:finish()
  gpu:poll()
end

local function axis(back, forward)
  return (love.keyboard.isDown(forward) and 1 or 0) - (love.keyboard.isDown(back) and 1 or 0)
end

function love.update(seconds)
  if love.keyboard.isDown("left", "right", "up", "down") then
    heading = { x = axis("left", "right"), y = axis("up", "down") }
  end
  camera.x, camera.y = camera.x + heading.x * SPEED * seconds, camera.y + heading.y * SPEED * seconds
  gpu:poll()
  update_chunks(MOST_PENDING)
end

function love.keypressed(key)
  if key == "escape" then
    love.event.quit()
  end
end

function love.draw()
  for _, chunk in pairs(chunks) do
    if chunk.image then
      graphics.draw(chunk.image, chunk.x - floor(camera.x), chunk.y - floor(camera.y))
    end
  end
  graphics.print(("%.0f, %.0f"):format(camera.x, camera.y), 12, 12)
end
