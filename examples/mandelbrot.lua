-- Draws the Mandelbrot set, and writes mandelbrot.png.
-- Usage: mandelbrot.lua [--show]
local cs = require "computeshader"
local lang = require "computeshader.lang"

local global_id, vec2, vec3 = lang.global_id, lang.vec2, lang.vec3
local WIDTH, HEIGHT, MOST_TURNS = 1200, 900, 500

if arg[2] or arg[1] and arg[1] ~= "--show" then
  io.stderr:write("usage: mandelbrot.lua [--show]\n")
  os.exit(2)
end

-- How many turns the point takes to escape, with a fraction so that the colours have no bands.
local function escape_time(c)
  local z = vec2(0)
  for turn = 1, MOST_TURNS do
    z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c
    if lang.dot(z, z) > 256 then
      return turn + 2 - math.log(math.log(lang.length(z)), 2)
    end
  end
  return 0
end

local function colour(time)
  return time > 0 and 0.5 - 0.5 * lang.cos(0.9 * math.sqrt(time) - vec3(1.9, 1.4, 0.7)) or vec3(0)
end

local gpu = cs.open()

local draw = gpu:kernel({ "image", "vec2", "float" }, function(picture, centre, span)
  local x, y = global_id()
  local offset = vec2(x - picture.width / 2, picture.height / 2 - y) / picture.width
  picture:set(x, y, colour(escape_time(centre + offset * span)))
end)

local picture = gpu:image("rgba8", { WIDTH, HEIGHT })
draw:run(picture, { picture = picture, centre = { -0.7, 0 }, span = 3.2 })

picture:save("mandelbrot.png")
print(("Wrote mandelbrot.png, drawn on %s (%s)"):format(gpu.name, gpu.backend))
if arg[1] then
  picture:show()
end
