-- A terrain editor. The arrow keys choose and change a setting, and kernels redraw the Canvas.
local compute = require "computeshader.love"
local kernels = require "kernels"

local graphics = love.graphics

local SETTINGS = {
  { name = "sea level", value = -0.04, step = 0.02, least = -0.6, most = 0.6 },
  { name = "seed", value = 7, step = 1, least = 0, most = 9999 },
  { name = "scale", value = 360, step = 20, least = 60, most = 2000 },
  { name = "octaves", value = 7, step = 1, least = 1, most = 10 },
  { name = "roughness", value = 0.5, step = 0.02, least = 0.2, most = 0.8 },
  { name = "warp", value = 0.06, step = 0.02, least = 0, most = 0.5 },
  { name = "sun", value = -45, step = 15, least = -180, most = 180 },
}
local settings = {}
for _, setting in ipairs(SETTINGS) do
  settings[setting.name] = setting
end

local gpu = compute.open()
local raise = gpu:kernel({ "float[,]", "vec2", "float", "int", "int", "float", "float" }, kernels.raise)
local paint = gpu:kernel({ "image", "float[,]", "float", "float", "float" }, kernels.paint)

local canvas = graphics.newCanvas(graphics.getDimensions())
local picture = compute.wrap(gpu, canvas)
local heights = gpu:grid("float", { picture.width, picture.height })

local centre, chosen, is_stale, seconds = { 0, 0 }, 1, true, 0

local function generate()
  raise:run(heights, {
    heights = heights,
    centre = centre,
    scale = settings.scale.value,
    seed = settings.seed.value,
    octaves = settings.octaves.value,
    roughness = settings.roughness.value,
    warp = settings.warp.value,
  })
  paint:run(picture, {
    picture = picture,
    heights = heights,
    scale = settings.scale.value,
    sea_level = settings["sea level"].value,
    sun = settings.sun.value,
  })
end

function love.load()
  love.keyboard.setKeyRepeat(true)
end

function love.update()
  if is_stale then
    seconds, is_stale = gpu:time(generate), false
  end
end

local function change(setting, steps)
  local value = (math.floor(setting.value / setting.step + 0.5) + steps) * setting.step
  setting.value, is_stale = math.max(setting.least, math.min(value, setting.most)), true
end

function love.keypressed(key)
  if key == "up" or key == "down" then
    chosen = (chosen - 1 + (key == "up" and -1 or 1)) % #SETTINGS + 1
  elseif key == "left" or key == "right" then
    change(SETTINGS[chosen], key == "left" and -1 or 1)
  elseif key == "s" then
    picture:save("terrain.png")
    print("Wrote " .. love.filesystem.getSaveDirectory() .. "/terrain.png")
  elseif key == "escape" then
    love.event.quit()
  end
end

function love.mousemoved(_, _, across, down)
  if love.mouse.isDown(1) then
    local scale = settings.scale.value
    centre, is_stale = { centre[1] - across / scale, centre[2] - down / scale }, true
  end
end

local function draw_panel()
  graphics.setColor(0, 0, 0, 0.7)
  graphics.rectangle("fill", 12, 12, 200, 20 * #SETTINGS + 80, 6)
  for i, setting in ipairs(SETTINGS) do
    graphics.setColor(i == chosen and { 1, 0.8, 0.3 } or { 1, 1, 1 })
    graphics.print(setting.name, 24, 2 + 20 * i)
    graphics.printf(("%g"):format(setting.value), 24, 2 + 20 * i, 176, "right")
  end
  graphics.setColor(0.75, 0.75, 0.75)
  local help = "Arrows choose and change.\nDrag to move. S saves.\nMade in %.3g ms on %s."
  graphics.print(
    help:format(seconds * 1000, gpu.backend == "gl" and "OpenGL" or "OpenCL"),
    24,
    20 * #SETTINGS + 34
  )
end

function love.draw()
  graphics.setColor(1, 1, 1)
  graphics.draw(canvas)
  draw_panel()
end
