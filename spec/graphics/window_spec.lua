local cs = require "computeshader"
local display = require "spec.graphics.display"
local support = require "spec.support"

local raises, run = support.raises, display.run_lua

-- Red and green above blue and white.
local CORNERS = [[
  local function corners(gpu)
    return gpu:image("rgba8", { 2, 2 }, { data = { 1, 0, 0, 1, 0, 1, 0, 1, 0, 0, 1, 1, 1, 1, 1, 0 } })
  end
]]

describe("a window #display", function()
  for _, which in ipairs({ '"cl"', '"gl"', "{ window = window }", '{ window = window, backend = "cl" }' }) do
    it(("shows the images of cs.open(%s), scaled to fit, with row 0 at the top"):format(which), function()
      local output = run(CORNERS .. [[
        local window = cs.window { title = "picture", width = 200, height = 100 }
        local gpu = cs.open(]] .. which .. [[)
        local function show(image, ...)
          window:show(image)
          local color, found, places = screenshot("picture"), {}, { ... }
          for i = 1, #places, 2 do
            found[#found + 1] = color(places[i], places[i + 1])
          end
          print(table.concat(found, " "))
        end
        show(corners(gpu), 49, 50, 50, 0, 149, 0, 50, 99, 149, 99, 150, 50)
        show(gpu:image("r32f", { 4, 1 }, { data = { -1, 0.2, 1, 7 } }), 25, 50, 75, 50, 175, 50, 175, 10)
        show(gpu:image("r8ui", { 3, 1 }, { data = { 9, 128, 255 } }), 100, 50)
        show(gpu:image("r32i", { 2, 1 }, { data = { 0, 1 } }), 50, 50, 150, 50)
        local volume = gpu:image("r8", { 1, 1, 2 }, { data = "\10\20" })
        show(volume, 100, 50)
        window:close()
        print(window_id("picture"), #volume:read())
      ]])
      local expected = "0,0,0 255,0,0 0,255,0 0,0,255 255,255,255 0,0,0\n"
        .. "0,0,0 51,51,51 255,255,255 0,0,0\n128,128,128\n0,0,0 255,255,255\n10,10,10\nnil\t2\n"
      assert.equal(expected, output)
    end)
  end

  it("shows grids from least to greatest, and images over a range", function()
    local output = run([[
      local window = cs.window { title = "ranges", width = 300, height = 100 }
      for _, gpu in ipairs({ cs.open("cl"), cs.open({ window = window }) }) do
        local function show(object, options)
          window:show(object, options)
          local color = screenshot("ranges")
          print(color(50, 50), color(150, 50), color(250, 50))
        end
        show(gpu:grid("int", { 3, 1 }, { data = { -50, -30, 50 } }))
        show(gpu:image("r32f", { 3, 1, 2 }, { data = { 9, 9, 9, 0, 2, 10 } }), { range = { 0, 10 }, layer = 1 })
      end
    ]])
    assert.equal(("0,0,0\t51,51,51\t255,255,255\n"):rep(4), output)
  end)

  it("runs kernels in its own context, between frames and beside another window", function()
    local output = run([[
      local kernels = require "spec.graphics.kernels"
      local first = cs.window { title = "first", width = 160, height = 160 }
      local gpu, second = cs.open { window = first }, cs.window { title = "second", width = 160, height = 160 }
      shell("xdotool windowmove --sync " .. window_id("second") .. " 200 200")
      local paint, picture = gpu:program(kernels.paint), gpu:image("rgba8", { 8, 8 })
      for blue = 1, 2 do
        paint:run(picture, { picture = picture, blue = blue })
        first:show(picture)
        second:show(picture)
        print(screenshot("first")(70, 90), screenshot("second")(159, 0))
      end
      gpu:release()
      first:show(cs.open("cl"):image("r8", { 1, 1 }, { data = "\7" }))
      print(gpu.features.zero_copy, screenshot("first")(70, 90))
    ]])
    assert.equal("3,4,1\t7,0,1\n3,4,2\t7,0,2\ntrue\t7,7,7\n", output)
  end)

  it("tells keys by LÖVE's names, and the mouse in the image's pixels", function()
    local output = run(CORNERS .. [[
      local window = cs.window { title = "input", width = 200, height = 100 }
      local id, picture = window_id("input"), corners(cs.open("gl"))
      local function send(events, arrived)
        shell("xdotool " .. events)
        wait_for(function()
          return window:poll() and arrived()
        end)
      end
      window:show(picture)
      send("mousemove --window " .. id .. " 125 25 mousedown 1", function() return select(3, window:mouse()) end)
      print(window:mouse())
      send("mouseup 1 keydown a", function() return window:key("a") end)
      print(window:pressed("a"), window:poll(), window:pressed("a"), window:key("a"), window:key("b"))
      send("keyup a key Return", function() return window:pressed("return") end)
      print(window:key("a"), (select(3, window:mouse())))
      send("key F5", function() return window:pressed("f5") end)
      print(select(2, pcall(window.key, window, "esc")):match("did you mean .-?"))
      print(select(2, pcall(window.key, window, "A")):match("keys are named.*"))
      shell("xdotool windowsize --sync " .. id .. " 200 400")
      wait_for(function()
        window:poll()
        window:show(picture)
        return screenshot("input")(0, 0) == "0,0,0" and screenshot("input")(0, 100) ~= "0,0,0"
      end)
      print(screenshot("input")(0, 99), screenshot("input")(0, 100))
    ]])
    assert.matches('^1.5\t0.5\ttrue\ntrue\ttrue\tfalse\ttrue\tfalse\nfalse\tfalse\ndid you mean "', output)
    assert.matches('keys are named in lower case: "a", not "A"\n0,0,0\t255,0,0\n$', output)
  end)

  it("tells the time since it opened", function()
    local output = run([[
      local window = cs.window()
      local before = window:time()
      shell("sleep 0.1")
      print(before >= 0 and before < 60, window:time() - before >= 0.1)
    ]])
    assert.equal("true\ttrue\n", output)
  end)

  it("may be closed twice or dropped, and raises if used after", function()
    local output = run([[
      local window, picture = cs.window { title = "gone" }, cs.open("cl"):image("r8", { 1, 1 })
      print(window, window:poll())
      window:close()
      window:close()
      print(window, window:poll(), window:key("a"))
      print(select(2, pcall(window.show, window, picture)):match("%a+ error: .-;"))
      print(select(2, pcall(cs.open, { window = window })):match("%a+ error: .-;"))
      cs.window { title = "dropped" }
      collectgarbage()
      print(window_id("dropped"))
      left_at_exit = cs.open { window = cs.window() }:buffer("int", 1)
    ]])
    local closed = "lifetime error: the Window was closed;\n"
    assert.equal("Window(gone)\ttrue\nWindow(closed)\tfalse\tfalse\n" .. closed:rep(2) .. "nil\n", output)
  end)

  it("leaves the caller's context current", function()
    local output = run(CORNERS .. [[
      package.loaded["spec.support"] = {
        double = function() return os.getenv("DOUBLE") end,
        is_windows = package.config:find("^\\"),
      }
      local caller = require "spec.graphics.caller"
      local context = caller.open("core")
      local picture, window = corners(cs.open { context = "current" }), cs.window { title = "guest" }
      window:show(picture)
      cs.open { window = window }:buffer("int", 1):read()
      print(screenshot("guest")(399, 0), caller.current() == context)
      window:close()
      collectgarbage()
      print(caller.current() == context, #picture:read())
    ]], "DOUBLE=" .. support.quote(support.double("gl_caller")))
    assert.equal("255,0,0\ttrue\ntrue\t16\n", output)
  end)

  it("stays flat in memory over 10,000 frames #memory #long", function()
    local output = run(support.RESIDENT .. CORNERS .. [[
      local window = cs.window { width = 16, height = 16 }
      local pictures, before = { corners(cs.open("cl")), corners(cs.open { window = window }) }, nil
      for frame = 1, 10500 do
        window:show(pictures[frame % 2 + 1])
        window:poll()
        before = frame == 500 and resident() or before
      end
      print(resident() - before)
    ]])
    assert.is_true(tonumber(output) < 4, output)
  end)

  it("comes with image:show, until Escape", function()
    local output = run(CORNERS .. [[
      local picture = corners(cs.open("cl"))
      local user = io.popen("id=$(xdotool search --sync --onlyvisible --name '^Image'); xdotool getwindowname $id;"
        .. "xdotool mousemove --window $id 9 9; while xdotool search --onlyvisible --name '^Image' >/dev/null 2>&1;"
        .. "do xdotool key Escape; sleep 0.1; done")
      picture:show()
      io.write(user:read("*a"))
    ]])
    assert.equal("Image(rgba8 2x2)\n", output)
  end)
end)

describe("a hidden window #display", function()
  it("gives OpenGL devices where EGL has none, and goes with each", function()
    local output = run(
      [[
      local kernels = require "spec.graphics.kernels"
      local function count_windows()
        return select(2, shell("xdotool search --name '^computeshader$'"):gsub("\n", ""))
      end
      print(#cs.devices("gl"), count_windows())
      local devices, sums = { cs.open("gl"), cs.open(cs.devices("gl")[1]) }, {}
      for i, gpu in ipairs(devices) do
        sums[i] = gpu:buffer("int", { i })
      end
      for i, gpu in ipairs(devices) do
        gpu:program(kernels.add):run(1, { sums = sums[i], terms = sums[i] })
      end
      print(sums[1]:get(0), sums[2]:get(0), count_windows(), window_id("computeshader"), devices[1].features.zero_copy)
      devices[1]:release()
      print(sums[2]:get(0), count_windows(), (pcall(cs.open, { context = "current" })))
    ]],
      "__EGL_VENDOR_LIBRARY_FILENAMES=none"
    )
    assert.equal("1\t0\n2\t4\t2\tnil\tnil\n4\t1\tfalse\n", output)
  end)
end)

describe("cs.window", function()
  it("says what to do with no display", function()
    local code = 'print(select(2, pcall(require("computeshader").window)))'
    local output, status = support.run_lua(code, "env -u DISPLAY -u WAYLAND_DISPLAY")
    assert.equal(0, status, output)
    assert.matches("device error: GLFW could not open a window .*use image:save or image:preview", output)
  end)

  it("checks its options before it opens anything", function()
    raises("argument", "the width must be a whole number from 1", function()
      cs.window({ width = 0 })
    end)
    raises("argument", 'did you mean "title"', function()
      cs.window({ titel = "x" })
    end)
    raises("argument", "`window` must be a Window, not true", function()
      cs.open({ window = true })
    end)
  end)
end)
