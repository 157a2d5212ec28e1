-- Grows a coral pattern from two chemicals (the Gray-Scott model), and writes reaction-diffusion.png.
-- Usage: reaction-diffusion.lua [steps] [--show]
local cs = require "computeshader"
local lang = require "computeshader.lang"

local global_id, vec2, vec3 = lang.global_id, lang.vec2, lang.vec3
local SIDE, FEED, KILL, DIFFUSION = 256, 0.0545, 0.062, vec2(0.2, 0.1)

local steps, show = nil, false
for _, argument in ipairs(arg) do
  if argument == "--show" then
    show = true
  elseif not steps and argument:find("^%d+$") then
    steps = tonumber(argument)
  else
    io.stderr:write("usage: reaction-diffusion.lua [steps] [--show], with a whole number of steps\n")
    os.exit(2)
  end
end
steps = steps or 4000

local gpu = cs.open()

-- In each cell, x is the food and y the chemical that eats it.
local sow = gpu:kernel({ "vec2[,]" }, function(cells)
  local x, y = global_id()
  local is_seeded = lang.hash(math.floor(x / 8), math.floor(y / 8)) % 40 == 0
  cells:set(x, y, is_seeded and vec2(0.5, 0.25) or vec2(1, 0))
end)

local react = gpu:kernel({ "vec2[,]", "vec2[,]" }, function(before, after)
  local x, y = global_id()
  local cell = before:get(x, y)
  local around = before:wrap(x - 1, y) + before:wrap(x + 1, y) + before:wrap(x, y - 1) + before:wrap(x, y + 1)
  local eaten = cell.x * cell.y ^ 2
  local change = vec2(FEED * (1 - cell.x) - eaten, eaten - (FEED + KILL) * cell.y)
  after:set(x, y, cell + DIFFUSION * (around - 4 * cell) + change)
end)

local paint = gpu:kernel({ "vec2[,]", "image" }, function(cells, picture)
  local x, y = global_id()
  local amount = lang.smoothstep(0.1, 0.35, cells:get(x, y).y)
  picture:set(x, y, lang.mix(vec3(0.03, 0.12, 0.25), vec3(1, 0.6, 0.45), amount))
end)

local picture = gpu:image("rgba8", { SIDE, SIDE })
local before, after = gpu:grid("vec2", { SIDE, SIDE }), gpu:grid("vec2", { SIDE, SIDE })
sow:run(picture, { before })
for _ = 1, steps do
  react:run(picture, { before, after })
  before, after = after, before
end
paint:run(picture, { before, picture })

picture:save("reaction-diffusion.png")
print(("Wrote reaction-diffusion.png, after %d steps on %s (%s)"):format(steps, gpu.name, gpu.backend))
if show then
  picture:show()
end
