-- Draws noise on both backends, takes it through a PNG file, and prints some of it.
function love.errorhandler(message)
  print(message)
  os.exit(1)
end

local compute = require "computeshader.love"
local lang = require "computeshader.lang"
local noise = require "computeshader.noise"

local function heights(out)
  local x, y = lang.global_id(0), lang.global_id(1)
  out:set(x, y, 0.5 + 0.5 * noise.fbm2(x / 7, y / 7))
end

for _, backend in ipairs({ "cl", "gl" }) do
  local gpu, canvas = compute.open(backend), love.graphics.newCanvas(8, 8)
  local picture = compute.wrap(gpu, canvas)
  gpu:kernel({ "image" }, heights):run(picture, { picture })
  picture:save("terrain.png")
  local pixels = canvas:newImageData():getString()
  assert(gpu:load_image("terrain.png"):read() == pixels)
  assert(love.image.newImageData("terrain.png"):getString() == pixels)
  print(backend, pixels:byte(37), pixels:byte(121), pixels:byte(201))
end
love.event.quit()
