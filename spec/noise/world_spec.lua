local display = require "spec.graphics.display"
local games = require "spec.love.games"
local support = require "spec.support"

-- LÖVE has its own interpreter, so one run of the suite is enough.
if not support.is_luajit then
  return
end

-- Added to the game's main.lua, where it sees the chunks. It moves a chunk's width, and holds still until all have come.
local WATCHER = [[
local update, at_first = love.update, nil
function love.update()
  if not at_first then
    at_first = 0
    for _, chunk in pairs(chunks) do
      at_first = at_first + (chunk.image and 1 or 0)
    end
    camera.y = camera.y + SIDE
  end
  update(0)
  local count = 0
  for _, chunk in pairs(chunks) do
    if not chunk.image then
      return
    end
    count = count + 1
  end
  graphics.captureScreenshot(function(shot)
    local red, _, blue = shot:getPixel(50, 0)
    local sea_red, _, sea_blue = shot:getPixel(700, 136)
    print(at_first, count, red > blue and "land" or "sea", sea_red > sea_blue and "land" or "sea")
    love.event.quit()
  end)
end
function love.errorhandler(message)
  print(message)
end
]]

describe("The endless world #display", function()
  it("fills the window before its first frame, and makes more chunks as it moves", function()
    games.with("examples/love/world/.", false, function(command, game)
      local file = assert(io.open(game .. "/main.lua", "a"))
      file:write(WATCHER)
      file:close()
      local output = support.shell(
        ("COMPUTESHADER_DEVICE=%s %s %s"):format(support.BACKENDS[#support.BACKENDS], display.XVFB, command)
      )
      assert.matches("216%s+216%s+land%s+sea", output)
    end)
  end)
end)
