-- A Julia set, for examples/live.lua. The mouse bends it. Change a number and save.
local lang = require "computeshader.lang"
local dot, global_id, vec2, vec3 = lang.dot, lang.global_id, lang.vec2, lang.vec3

local STEPS, ZOOM = 96, 2.4

local function julia(picture, time, mouse)
  local x, y = global_id(0), global_id(1)
  local size = vec2(picture.width, picture.height)
  local z = (vec2(x, y) - size / 2) / size.y * ZOOM
  local c = vec2(-0.78, 0.15) + 0.02 * vec2(math.cos(time), math.sin(time)) + 0.2 * (mouse / size - 0.5)
  local color = vec3(0)
  for step = 1, STEPS do
    z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c
    if dot(z, z) > 256 then
      local depth = (step + 3 - math.log(math.log(dot(z, z), 2), 2)) / STEPS
      color = math.sqrt(depth) * (0.6 + 0.5 * math.cos(6 * depth + vec3(2.6, 3.6, 4.6)))
      break
    end
  end
  picture:set(x, y, color)
end

return { picture = "image", time = "float", mouse = "vec2" }, julia
