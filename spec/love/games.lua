-- Runs real LÖVE on a game that holds the folder from `make love`, and nothing else of this checkout.
local display = require "spec.graphics.display"
local support = require "spec.support"

local quote = support.quote

local games = {}

local function must(command)
  local output, status = support.shell(command)
  assert(status == 0, output)
end

-- Modules built with AddressSanitizer need it in LÖVE too, whose own leaks are no concern here.
local SANITIZER = support.read_file("/proc/self/maps"):match("/[^\n]*/libasan%.so[.%d]*")
local LOVE = SANITIZER and ("env ASAN_OPTIONS=detect_leaks=0 LD_PRELOAD=%s love"):format(quote(SANITIZER))
  or "love"

local BUILD_ROOT = quote(os.getenv("BUILD_ROOT") or "build")

-- For Windows it is the folder from `make dist`, which `make test-windows` has built. Spec files run side by
-- side, so they take turns at building.
local function add_library(game)
  if support.is_windows then
    must(("cp -R %s/dist/computeshader %s"):format(BUILD_ROOT, game))
  else
    must(
      ("flock Makefile make -s love-folder BUILD_ROOT=%s LOVE_FOLDER=%s/computeshader"):format(
        BUILD_ROOT,
        game
      )
    )
  end
end

-- Calls `body(command, game)`, where the command starts a game made of `sources`, in a folder or packed.
function games.with(sources, is_packed, body)
  support.in_folder({}, function(folder)
    local game = quote(folder .. "/game")
    must(("mkdir %s && cp -R %s %s"):format(game, sources, game))
    add_library(game)
    if is_packed then
      must(("cd %s && zip -0qr ../game.love . && rm -r %s"):format(game, game))
    end
    local clean = "env -C / -u LUA_PATH -u LUA_CPATH XDG_DATA_HOME=" .. quote(folder)
    body(("%s timeout 300 %s %s%s"):format(clean, LOVE, game, is_packed and ".love" or ""), folder .. "/game")
  end)
end

-- The output of one file of checks in spec/love/game.
function games.check(name, variables, is_packed)
  local output, status
  games.with("spec/love/game/. spec/graphics/kernels.lua", is_packed, function(command)
    output, status = support.shell(
      ("env -u COMPUTESHADER_DEVICE %s %s %s %s"):format(variables, display.XVFB, command, name)
    )
  end)
  assert(status == 0 and not output:find("FAILED"), output)
  return output
end

return games
