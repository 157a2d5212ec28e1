-- One game with the zip from `make dist`, in LÖVE for Windows and for Linux. `make test-windows` builds the zip.
local display = require "spec.graphics.display"
local noise = require "computeshader.noise"
local support = require "spec.support"

if not (support.is_windows and support.is_luajit) then
  return
end

local quote = support.quote

local COPY_PROGRAMS =
  'for name in love.exe lua51.dll SDL2.dll; do cp "$SPEC_EXECUTABLES/luajit/$name" .; done && '
local PACK = "zip -0qr ../game.love . && cd .. && rm -r game && "
local WAYS = {
  ["a folder"] = { windows = "love .", linux = "/usr/bin/love ." },
  ["a .love file"] = { windows = PACK .. "love game.love", linux = PACK .. "/usr/bin/love game.love" },
  ["a fused executable"] = {
    windows = PACK .. COPY_PROGRAMS .. "cat love.exe game.love >game.exe && rm *.love && wine game.exe",
    linux = PACK .. "cat /usr/bin/love game.love >game && rm game.love && chmod +x game && ./game",
  },
}

local function play(command)
  local output, status
  support.in_folder({}, function(parent)
    local zip = quote(os.getenv("SPEC_BUILD")) .. "/../dist/computeshader-*.zip"
    local folder = quote(parent .. "/дом 地図")
    local copy = ("mkdir %s && cp -R spec/ports/love_game %s/game && cd %s/game && unzip -q %s"):format(
      folder,
      folder,
      folder,
      zip
    )
    local clean = "env -u LUA_PATH -u LUA_CPATH -u LUA_INIT XDG_DATA_HOME=" .. quote(parent)
    output, status =
      support.shell(("%s && %s %s timeout 300 sh -c %s"):format(copy, display.XVFB, clean, quote(command)))
  end)
  assert.equal(0, status, output)
  return output
end

describe("a game with the zip #display", function()
  for way, commands in pairs(WAYS) do
    for system, command in pairs(commands) do
      it(("draws what plain Lua computes, from %s on %s"):format(way, system), function()
        local output = play(command)
        for _, backend in ipairs(support.BACKENDS) do
          local found = { output:match(backend .. "\t(%d+)\t(%d+)\t(%d+)") }
          for i, place in ipairs({ { 1, 1 }, { 6, 3 }, { 2, 6 } }) do
            assert.near(
              255 * (0.5 + 0.5 * noise.fbm2(place[1] / 7, place[2] / 7)),
              tonumber(found[i]),
              1,
              output
            )
          end
        end
      end)
    end
  end
end)
