local display = require "spec.graphics.display"
local games = require "spec.love.games"
local support = require "spec.support"

-- LÖVE has its own interpreter, so one run of the suite is enough.
if not support.is_luajit then
  return
end

-- Added to the game's main.lua, where it sees the chunks. It holds the camera still until all have come.
local WATCHER = [[
local update = love.update
function love.update()
  update(0)
  local count = 0
  for _, chunk in pairs(chunks) do
    if not chunk.image then
      return
    end
    count = count + 1
  end
  graphics.captureScreenshot(function(shot)
    local red, _, blue = shot:getPixel(50, 50)
    local sea_red, _, sea_blue = shot:getPixel(700, 200)
    print(count, red > blue and "land" or "sea", sea_red > sea_blue and "land" or "sea")
    love.event.quit()
  end)
end
function love.errorhandler(message)
  print(message)
end
]]

describe("The endless world #display", function()
  it("fills the window with chunks of land and sea", function()
    games.with("examples/love/world/.", false, function(command, game)
      local file = assert(io.open(game .. "/main.lua", "a"))
      file:write(WATCHER)
      file:close()
      local output = support.shell(
        ("COMPUTESHADER_DEVICE=%s %s %s"):format(support.BACKENDS[#support.BACKENDS], display.XVFB, command)
      )
      assert.matches("216%s+land%s+sea", output)
    end)
  end)
end)
