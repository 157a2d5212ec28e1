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

describe("the vertex format of LÖVE 12", function()
  it("gives the same type as that of LÖVE 11", function()
    local vertices = require "computeshader.love.vertices"
    local found = {}
    for i, attribute in
      ipairs(vertices.attributes({
        { name = "Position", format = "floatvec3" },
        { name = "Size", format = "float" },
        { name = "Color", format = "unorm8vec4" },
        { "Color", "byte", 4 },
      }))
    do
      found[i] = ("%s %d %s"):format(attribute.name, attribute.count, attribute.word)
    end
    assert.same({ "Position 3 float", "Size 1 float", "Color 1 uint", "Color 1 uint" }, found)
  end)
end)

-- LÖVE brings its own LuaJIT, so the other interpreter would only repeat these.
if not support.is_luajit then
  return
end

local ON_CL, ON_GL, GLES =
  "COMPUTESHADER_DEVICE=cl ", "COMPUTESHADER_DEVICE=gl ", "LOVE_GRAPHICS_USE_OPENGLES=1 "

-- As on NVIDIA, where the context is older than its driver.
local OLD = "MESA_GL_VERSION_OVERRIDE=3.3 "
local SECOND, EGL = "COMPUTESHADER_SHARING=second_context ", "SDL_VIDEO_X11_FORCE_EGL=1 "

-- LÖVE asks for OpenGL 3.3, and Mesa gives the latest that it has.
local VERSION = support.device("gl").version:find("Mesa") and "OpenGL 4" or "OpenGL 3.3"

describe("LÖVE #display", function()
  for _, case in ipairs({
    { "in its own context", "", "gl in place in " .. VERSION },
    { "on OpenCL", ON_CL, "cl by copying in " .. VERSION },
    { "in a gamma-correct game", "GAMMA_CORRECT=1", "gl in place" },
    { "in a gamma-correct game on OpenCL", "GAMMA_CORRECT=1 " .. ON_CL, "cl by copying" },
    { "on OpenGL ES", GLES, "cl by copying in OpenGL ES" },
    { "on OpenGL ES with an OpenGL device", GLES .. ON_GL, "gl by copying in OpenGL ES" },
    -- With NVIDIA's driver, LÖVE takes desktop OpenGL for such a game.
    {
      "in a gamma-correct game on OpenGL ES #mesa",
      "GAMMA_CORRECT=1 " .. GLES .. ON_GL,
      "gl by copying in OpenGL ES",
    },
    { "on OpenGL 3.3 that computes", OLD, "gl in place in OpenGL 3.3" },
    {
      "on OpenGL 3.3 that fails the trial #mesa",
      OLD .. "MESA_GLSL_VERSION_OVERRIDE=330",
      "cl by copying in OpenGL 3.3",
    },
    {
      "on OpenGL 4.1 with no compute shaders #mesa",
      "MESA_GL_VERSION_OVERRIDE=4.1 MESA_EXTENSION_OVERRIDE=-GL_ARB_compute_shader",
      "cl by copying in OpenGL 4.1",
    },
    { "from a second context", SECOND, "gl from a second context" },
    { "from a second context of EGL's #egl", SECOND .. EGL .. "GAMMA_CORRECT=1", "gl from a second context" },
    { "on OpenGL 2.1 #mesa", "MESA_GL_VERSION_OVERRIDE=2.1", "cl by copying in OpenGL 2.1" },
    { "in a context from EGL #egl", EGL, "gl in place" },
  }) do
    it("draws what kernels write " .. case[1], function()
      local output = games.check("drawing", case[2])
      assert.matches(case[3], output, 1, true)
      assert.matches("ok: after setMode", output, 1, true)
    end)
  end

  it("draws what kernels write through OpenCL's sharing, where OpenGL cannot compute #pocl #mesa", function()
    local layer = "MESA_GLSL_VERSION_OVERRIDE=330 OPENCL_LAYERS="
      .. support.quote(support.double("cl_gl_sharing"))
    local output = games.check("drawing", OLD .. EGL .. layer)
    assert.matches("cl in place in OpenGL 3.3", output, 1, true)
    assert.matches("ok: after setMode", output, 1, true)
  end)

  for title, variables in pairs({ ["its own context"] = OLD, ["a second context"] = SECOND, OpenCL = ON_CL }) do
    it("loses nothing to 50 calls of setMode, on " .. title .. " #memory", function()
      assert.matches("ok: 50 calls", games.check("modes", variables))
    end)
  end

  it("says why it is not available where the folder has no module for the system", function()
    games.with("spec/love/bare/.", false, function(command, game)
      local output, status =
        support.shell(("rm -r %s && %s"):format(support.quote(game .. "/computeshader/native"), command))
      assert.equal(0, status, output)
      assert.matches("false\tunsupported error: computeshader cannot load on [^\n]*native/[^\n]*core", output)
      assert.matches("\nfalse\t[^\n]*unsupported error", output)
    end)
  end)

  it("gives threads OpenGL devices from GLX where EGL has none", function()
    local variables = ON_GL .. "__EGL_VENDOR_LIBRARY_FILENAMES=none"
    assert.matches("ok: threads have", games.check("running", variables), 1, true)
  end)

  for _, backend in ipairs(support.BACKENDS) do
    it("runs a packed game with files and threads, and quits, on " .. backend, function()
      assert.matches(
        "ok: it quits",
        games.check("running", "COMPUTESHADER_DEVICE=" .. backend, true),
        1,
        true
      )
    end)

    it("stays flat in memory over 10,000 frames on " .. backend .. " #memory #long", function()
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
