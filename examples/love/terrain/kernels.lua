-- The terrain's two kernels: one raises the land, and the other paints and lights it.
local lang = require "computeshader.lang"
local noise = require "computeshader.noise"

local dot, global_id, mix, normalize = lang.dot, lang.global_id, lang.mix, lang.normalize
local smoothstep, vec2, vec3 = lang.smoothstep, lang.vec2, lang.vec3

local DEEP, SHALLOW, SAND = vec3(0.04, 0.16, 0.33), vec3(0.2, 0.6, 0.68), vec3(0.85, 0.79, 0.58)
local GRASS, FOREST = vec3(0.45, 0.62, 0.28), vec3(0.19, 0.4, 0.22)
local ROCK, SNOW = vec3(0.5, 0.45, 0.4), vec3(0.97, 0.97, 1)
local RELIEF, SUN_SLOPE, SHADOW_STEPS = 0.22, 0.6, 12

local kernels = {}

function kernels.raise(heights, centre, scale, seed, octaves, roughness, warp)
  local x, y = global_id()
  local place = centre + vec2(x - heights.width / 2, y - heights.height / 2) / scale
  place = place + warp * vec2(noise.simplex2(place, seed + 1), noise.simplex2(place, seed + 2))
  heights:set(x, y, noise.fbm2(place, seed, octaves, 2, roughness))
end

local function land_color(altitude, flatness)
  local color = mix(SAND, GRASS, smoothstep(0.01, 0.04, altitude))
  color = mix(color, FOREST, smoothstep(0.1, 0.3, altitude))
  color = mix(color, ROCK, smoothstep(0.34, 0.46, altitude + 0.2 * (0.85 - flatness)))
  return mix(color, SNOW, smoothstep(0.52, 0.57, altitude + 0.2 * (flatness - 0.85)))
end

-- 1 in full sun, down to 0 where the land between here and the sun stands above its rays.
local function sunlight(heights, x, y, ground, towards_sun, relief)
  local light = 1
  for step = 1, SHADOW_STEPS do
    local distance = 3 * step
    local there = towards_sun * distance
    local rise = (heights:clamp(x + lang.round(there.x), y + lang.round(there.y)) - ground) * relief
    light = math.min(light, smoothstep(-0.15, 0.15, SUN_SLOPE - rise / distance))
  end
  return light
end

function kernels.paint(picture, heights, scale, sea_level, sun)
  local x, y = global_id()
  local height, relief = heights:clamp(x, y), RELIEF * scale
  local towards_sun = vec2(math.sin(math.rad(sun)), -math.cos(math.rad(sun)))
  local light = sunlight(heights, x, y, math.max(height, sea_level), towards_sun, relief)
  if height < sea_level then
    local depth = math.sqrt(math.min(3 * (sea_level - height), 1))
    picture:set(x, y, mix(SHALLOW, DEEP, depth) * (0.8 + 0.2 * light))
    return
  end
  local across = heights:clamp(x - 1, y) - heights:clamp(x + 1, y)
  local down = heights:clamp(x, y - 1) - heights:clamp(x, y + 1)
  local normal = normalize(vec3(across, down, 2 / relief))
  local facing = math.max(dot(normal, normalize(vec3(towards_sun, SUN_SLOPE))), 0)
  picture:set(x, y, land_color(height - sea_level, normal.z) * (0.55 + 0.7 * facing * light))
end

return kernels
