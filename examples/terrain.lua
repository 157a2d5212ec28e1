-- Raises land from noise, wears it down with raindrops, and writes heightmap.png (16 bits) and terrain.png.
-- Usage: terrain.lua [seed] [width]
local algorithms = require "computeshader.algorithms"
local cs = require "computeshader"
local lang = require "computeshader.lang"
local noise = require "computeshader.noise"

local seed, WIDTH = tonumber(arg[1] or 11), tonumber(arg[2] or 1280)
if
  not (
    seed
    and WIDTH
    and seed % 1 == 0
    and seed >= 0
    and seed < 2 ^ 31
    and WIDTH % 2 == 0
    and WIDTH >= 16
    and WIDTH <= 4096
  )
then
  io.stderr:write(
    "usage: terrain.lua [seed] [width], with a whole seed from 0 and an even width from 16 to 4096\n"
  )
  os.exit(2)
end

-- Heights are in pixels above the sea, and PEAK is about the highest.
local HEIGHT = math.floor(WIDTH / 2)
local PEAK = WIDTH / 14
local SHOWERS, DROPS, STEPS = 60, math.ceil(WIDTH * HEIGHT / 60), 64
local INERTIA, CAPACITY, EROSION, DEPOSITION, EVAPORATION = 0.15, 4, 0.2, 0.15, 0.015
-- Soil moves in whole grains. Integers add up alike in any order, so a seed always gives the same land.
local GRAINS = 65536

local global_id, floor, vec2, vec3 = lang.global_id, math.floor, lang.vec2, lang.vec3
local clamp, mix, smoothstep = lang.clamp, lang.mix, lang.smoothstep

local function raise(heights)
  local x, y = global_id()
  local u, v = (x - WIDTH / 2) / HEIGHT, (y - HEIGHT / 2) / HEIGHT
  local inland = 1 - (u * u * 0.9 + v * v * 4.2)
  u, v = u + 0.035 * noise.fbm2(2 * u, 2 * v, seed + 1, 3), v + 0.035 * noise.fbm2(2 * u, 2 * v, seed + 2, 3)
  local land = 0.42 * noise.fbm2(1.5 * u, 1.5 * v, seed, 8, 2, 0.53) + 0.42 * inland - 0.17
  local ridges = 1 - 1.6 * math.abs(noise.fbm2(1.7 * u, 1.7 * v, seed + 3, 7, 2.1, 0.47))
  local mountains = smoothstep(0.0, 0.38, land) * ridges * ridges
  heights:set(x, y, PEAK * (0.6 * land + 0.7 * mountains))
end

---The height between four pixels, and its gradient.
local function ground(heights, p)
  local x, y, f = floor(p.x), floor(p.y), lang.fract(p)
  local a, b, c, d =
    heights:get(x, y), heights:get(x + 1, y), heights:get(x, y + 1), heights:get(x + 1, y + 1)
  return mix(mix(a, b, f.x), mix(c, d, f.x), f.y), vec2(mix(b - a, d - c, f.y), mix(c - a, d - b, f.x))
end

local function drop_soil(moved, p, amount)
  local x, y, f = floor(p.x), floor(p.y), lang.fract(p)
  for down = 0, 1 do
    for across = 0, 1 do
      local share = math.abs((1 - across - f.x) * (1 - down - f.y))
      lang.atomic_add(moved, moved:index(x + across, y + down), lang.round(amount * share * GRAINS))
    end
  end
end

---A drop runs downhill. It takes up soil where it is steep, and leaves it where it is flat.
local function rain(heights, moved, flow, shower)
  local drop = global_id(0)
  local p = vec2(
    noise.random(drop, shower, 0, seed) * (WIDTH - 2),
    noise.random(drop, shower, 1, seed) * (HEIGHT - 2)
  )
  local heading, water, soil = vec2(0), 1.0, 0.0
  local height, gradient = ground(heights, p)
  for _ = 1, STEPS do
    heading = mix(-gradient, heading, INERTIA)
    local next_p = p + heading / math.max(lang.length(heading), 1e-6)
    if height < -1 or next_p.x < 0 or next_p.y < 0 or next_p.x >= WIDTH - 1 or next_p.y >= HEIGHT - 1 then
      break
    end
    local next_height, next_gradient = ground(heights, next_p)
    local fall = height - next_height
    local spare = CAPACITY * water * math.max(fall, 0) - soil
    local taken = spare > 0 and math.min(EROSION * spare, fall) or DEPOSITION * spare
    drop_soil(moved, p, -taken)
    lang.atomic_add(flow, flow:index(floor(p.x), floor(p.y)), 1)
    p, height, gradient = next_p, next_height, next_gradient
    water, soil = water * (1 - EVAPORATION), soil + taken
  end
end

local function blurred(map, x, y)
  local sum = 0.0
  for down = -1, 1 do
    for across = -1, 1 do
      sum = sum + map:clamp(x + across, y + down) * (2 - across * across) * (2 - down * down)
    end
  end
  return sum / 16
end

---The drops of one shower don't see each other's work, and where many meet they would dig a pit.
local function settle(heights, moved)
  local x, y = global_id()
  heights:set(x, y, heights:get(x, y) + clamp(blurred(moved, x, y) / GRAINS, -0.3, 0.3))
end

local SUN = lang.normalize(vec3(-0.7, -0.55, 0.8))

---From 0 in the shadow of a hill to 1 in the open.
local function sunlight(heights, x, y)
  local start, light = math.max(heights:clamp(x, y), 0), 1.0
  for step = 1, 40 do
    local ray = SUN * (step * PEAK / 30 + 1)
    local clearance = start + ray.z - heights:clamp(x + lang.round(ray.x), y + lang.round(ray.y))
    light = math.min(light, 0.5 + 2.5 * clearance / ray.z)
  end
  return smoothstep(0.0, 1.0, light)
end

local function sea_colour(depth)
  local colour = mix(vec3(0.42, 0.78, 0.74), vec3(0.10, 0.50, 0.62), smoothstep(0.0, 0.035, depth))
  colour = mix(colour, vec3(0.04, 0.20, 0.38), 1 - math.exp(-9 * depth))
  return mix(vec3(0.9, 0.96, 0.94), colour, smoothstep(-0.002, 0.003, depth))
end

local function land_colour(level, steepness, wetness, patches)
  local colour = mix(
    vec3(0.58, 0.65, 0.33),
    vec3(0.15, 0.37, 0.21),
    smoothstep(-0.5, 0.6, patches + 0.5 * wetness + level - 0.2)
  )
  colour = mix(colour, vec3(0.56, 0.52, 0.33), smoothstep(0.22, 0.48, level + 0.1 * patches - 0.1 * wetness))
  colour = mix(colour, vec3(0.52, 0.48, 0.45), smoothstep(0.8, 1.4, steepness + level))
  colour =
    mix(colour, vec3(0.97, 0.98, 1.0), smoothstep(0.42, 0.5, level + 0.08 * (patches + wetness - steepness)))
  return mix(vec3(0.88, 0.82, 0.62), colour, smoothstep(0.004, 0.016, level))
end

local function paint(picture, heightmap, heights, flow, lowest, highest)
  local x, y = global_id()
  local height = heights:clamp(x, y)
  heightmap:set(x, y, (height - lowest) / (highest - lowest))

  local gradient = vec2(
    heights:clamp(x + 1, y) - heights:clamp(x - 1, y),
    heights:clamp(x, y + 1) - heights:clamp(x, y - 1)
  ) / 2
  local normal, level = lang.normalize(vec3(-gradient, 1)), height / PEAK
  local wetness, patches =
    smoothstep(0.0, 3.0 * SHOWERS, blurred(flow, x, y)),
    noise.fbm2(x * 14 / WIDTH, y * 14 / WIDTH, seed + 4, 6, 2, 0.65)
  local sun = sunlight(heights, x, y)
  local light = vec3(0.46, 0.52, 0.66) * (0.5 + 0.5 * normal.z)
    + vec3(0.84, 0.73, 0.52) * sun * math.max(lang.dot(normal, SUN), 0)
  local land = land_colour(level, lang.length(gradient), wetness, patches) * light
  local sea = sea_colour(math.max(-level, 0)) * (0.78 + 0.22 * sun)
  picture:set(x, y, mix(sea, land, smoothstep(-0.001, 0.001, level)))
end

local gpu, size = cs.open(), { WIDTH, HEIGHT }
local heights = gpu:grid("float", size)
local moved, flow = gpu:grid("int", size), gpu:grid("int", size)
gpu:kernel({ "float[,]" }, raise):run(size, { heights })

local raining = gpu:kernel({ "float[,]", "int[,]", "int[,]", "int" }, rain)
local settling = gpu:kernel({ "float[,]", "int[,]" }, settle)
for shower = 1, SHOWERS do
  moved:fill(0)
  raining:run(DROPS, { heights, moved, flow, shower })
  settling:run(size, { heights, moved })
end

local picture, heightmap = gpu:image("rgba8", size), gpu:image("r16", size)
local painting = gpu:kernel({ "image", "image", "float[,]", "int[,]", "float", "float" }, paint)
painting:run(size, { picture, heightmap, heights, flow, algorithms.min(heights), algorithms.max(heights) })
picture:save("terrain.png")
heightmap:save("heightmap.png")
print(
  ("Wrote terrain.png and heightmap.png, after %d raindrops on %s (%s)"):format(
    SHOWERS * DROPS,
    gpu.name,
    gpu.backend
  )
)
