local display = require "spec.graphics.display"
local games = require "spec.love.games"
local support = require "spec.support"

describe("computeshader.love", function()
  it("says that it needs LÖVE", function()
    assert.matches(
      "unsupported error: .* runs inside LÖVE",
      (support.run_lua('require "computeshader.love"'))
    )
  end)
end)

-- LÖVE brings its own LuaJIT, so the other interpreter would only repeat these.
if not support.is_luajit then
  return
end

local ON_CL, ON_GL, GLES =
  "COMPUTESHADER_DEVICE=cl ", "COMPUTESHADER_DEVICE=gl ", "LOVE_GRAPHICS_USE_OPENGLES=1 "

describe("LÖVE #display", function()
  for _, case in ipairs({
    { "in its own context", "", "gl in place in OpenGL 4" },
    { "on OpenCL", ON_CL, "cl by copying in OpenGL 4" },
    { "in a gamma-correct game", "GAMMA_CORRECT=1", "gl in place" },
    { "in a gamma-correct game on OpenCL", "GAMMA_CORRECT=1 " .. ON_CL, "cl by copying" },
    { "on OpenGL ES", GLES, "cl by copying in OpenGL ES" },
    {
      "on OpenGL ES with an OpenGL device",
      "GAMMA_CORRECT=1 " .. GLES .. ON_GL,
      "gl by copying in OpenGL ES",
    },
    { "on OpenGL 3.3", "MESA_GL_VERSION_OVERRIDE=3.3", "cl by copying in OpenGL 3.3" },
    { "on OpenGL 2.1", "MESA_GL_VERSION_OVERRIDE=2.1", "cl by copying in OpenGL 2.1" },
    { "in a context from EGL", "SDL_VIDEO_X11_FORCE_EGL=1", "gl in place" },
  }) do
    it("draws what kernels write " .. case[1], function()
      local output = games.check("drawing", case[2])
      assert.matches(case[3], output, 1, true)
      assert.matches("ok: after setMode", output, 1, true)
    end)
  end

  for _, backend in ipairs(support.BACKENDS) do
    it("runs a packed game with files and threads, and quits, on " .. backend, function()
      assert.matches(
        "ok: it quits",
        games.check("running", "COMPUTESHADER_DEVICE=" .. backend, true),
        1,
        true
      )
    end)

    it("stays flat in memory over 10,000 frames on " .. backend .. " #memory", function()
      assert.matches("ok: memory is flat", games.check("frames", "COMPUTESHADER_DEVICE=" .. backend))
    end)
  end
end)

describe("the LÖVE examples #display", function()
  local function play(name, title, backend, code)
    games.with("examples/love/" .. name .. "/.", true, function(command)
      assert.equal("", display.beside(("COMPUTESHADER_DEVICE=%s %s"):format(backend, command), title, code))
    end)
  end

  for _, backend in ipairs(support.BACKENDS) do
    it("flood the terrain as a key raises the sea, on " .. backend, function()
      play(
        "terrain",
        "Terrain",
        backend,
        [[
        local function count_sea()
          local color, count = screenshot(title), 0
          for x = 300, 950, 10 do
            local red, blue = color(x, 300):match("(%d+),%d+,(%d+)")
            count = count + (blue - red > 40 and 1 or 0)
          end
          return count
        end
        wait_for(function() return count_sea() > 0 end)
        local before = count_sea()
        shell("xdotool key --repeat 12 Right")
        wait_for(function() return count_sea() > before + 8 end)
      ]]
      )
    end)

    it("pull the particles to the mouse, on " .. backend, function()
      play(
        "particles",
        "Particles",
        backend,
        [[
        -- How many pixels are lit, of 400 around a place.
        local function count_lit(left, top)
          local color, count = screenshot(title), 0
          for i = 0, 399 do
            count = count + (color(left - 10 + i % 20, top - 10 + math.floor(i / 20)) ~= "0,0,0" and 1 or 0)
          end
          return count
        end
        wait_for(function() return count_lit(300, 200) + count_lit(700, 400) > 10 end)
        shell("xdotool mousedown 1")
        wait_for(function() return count_lit(300, 200) > 350 end)
      ]]
      )
    end)
  end
end)
