-- Flies the endless world of examples/love/world at 60 frames a second, diagonally, as the arrow keys would.
local measure = require "bench.measure"

local graphics, report = love.graphics, measure.report

local FRAMES, FRAME_SECONDS = 600, 1 / 60

local function start()
  love.window.setMode(960, 600, { vsync = 0 })
  love.keyboard.isDown = function(...) -- luacheck: ignore 122
    return select("#", ...) > 1 or ... == "right" or ... == "down"
  end
  dofile("examples/love/world/main.lua")
  love.load()
end

-- Gives the seconds of the update, the seconds of the whole frame, and how many chunks were drawn.
local function frame(screen)
  local began = measure.now()
  love.update(FRAME_SECONDS)
  local updated = measure.now()
  screen:renderTo(love.draw)
  screen:newImageData(nil, nil, 0, 0, 1, 1) -- reading a pixel waits for the drawing
  local seconds, chunks = measure.now() - began, graphics.getStats().drawcalls - 1 -- one call draws the text
  graphics.present()
  love.timer.sleep(FRAME_SECONDS - seconds)
  return updated - began, seconds, chunks
end

return function()
  start()
  local screen = graphics.newCanvas()
  frame(screen) -- the driver compiles LÖVE's own shader here
  local slowest_update, slowest, late, fewest = 0, 0, 0, math.huge
  for _ = 1, FRAMES do
    local update, whole, chunks = frame(screen)
    slowest_update, slowest = math.max(slowest_update, update), math.max(slowest, whole)
    late, fewest = late + (whole > FRAME_SECONDS and 1 or 0), math.min(fewest, chunks)
  end
  report("endless world, slowest update", slowest_update * 1e3, "ms")
  report("endless world, slowest frame", slowest * 1e3, "ms")
  report("endless world, late frames", late, "of " .. FRAMES)
  report("endless world, fewest chunks drawn", fewest, "chunks")
end
