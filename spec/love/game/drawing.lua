local compute = require "computeshader.love"
local cs = require "computeshader"
local kernels = require "kernels"
local lang = require "computeshader.lang"
local tools = require "tools"

local graphics, drawn, equal, raises = love.graphics, tools.drawn, tools.equal, tools.raises

local function paint(gpu, picture, blue)
  gpu:program(kernels.paint):run(picture, { picture = picture, blue = blue })
end

local function new_image(width, height)
  return graphics.newImage(love.image.newImageData(width, height))
end

local VERTEX =
  cs.struct({ { "x", "float" }, { "y", "float" }, { "u", "float" }, { "v", "float" }, { "color", "uint" } })
local POSITION = { { "VertexPosition", "float", 2 } }
local BLACK, WHITE, RED = "\0\0\0\0", "\255\255\255\255", "\255\0\0\255"

local MOVE = {
  cl = "kernel void move(global float2 *points) { points[get_global_id(0)].x += 1; }",
  glsl = [[
    layout(local_size_x = 8) in;
    buffer Points { vec2 points[]; };
    void main() { points[gl_GlobalInvocationID.x].x += 1.0; }
  ]],
}

-- Text, a shader with a second texture, a mesh and batched shapes, with `between` called among them.
local function scene(parts, between)
  graphics.setColor(1, 0.5, 0.2)
  graphics.rectangle("fill", 2, 2, 20, 20)
  between()
  graphics.print("LÖVE", 4, 30)
  between()
  graphics.setShader(parts.shader)
  graphics.draw(parts.image, 30, 2, 0, 8)
  between()
  graphics.draw(parts.image, 30, 20, 0, 8)
  graphics.setShader()
  graphics.draw(parts.mesh)
  between()
  parts.image:replacePixels(parts.data)
  graphics.draw(parts.mesh, 8, 0)
  graphics.draw(parts.image, 50, 50, 0, 4)
end

return {
  {
    "a kernel writes a Canvas and an Image, which LÖVE then draws",
    function(gpu)
      for _, texture in ipairs({ graphics.newCanvas(5, 3), new_image(5, 3) }) do
        paint(gpu, compute.wrap(gpu, texture), 128)
        equal(kernels.painted(5, 3, 128), drawn(5, 3, graphics.draw, texture))
      end
    end,
  },
  {
    "a kernel reads what LÖVE has drawn, even while that is still batched",
    function(gpu)
      local canvas, reds = graphics.newCanvas(3, 2), gpu:buffer("int", 3)
      local picture = compute.wrap(gpu, canvas)
      graphics.setCanvas(canvas)
      graphics.setColor(1, 0, 0)
      graphics.rectangle("fill", 1, 0, 1, 1)
      gpu:program(kernels.reds):run(3, { picture = picture, reds = reds })
      equal("0 255 0", table.concat(reds:totable(), " "))
      graphics.rectangle("fill", 0, 1, 1, 1)
      equal(BLACK .. RED .. BLACK .. RED .. BLACK .. BLACK, picture:read())
    end,
  },
  {
    "each draw shows the texture as it was then",
    function(gpu)
      local canvas = graphics.newCanvas(1, 1)
      local picture, program = compute.wrap(gpu, canvas), gpu:program(kernels.paint)
      local found = drawn(3, 1, function()
        for x = 0, 2 do
          program:run(picture, { picture = picture, blue = 100 * x })
          graphics.draw(canvas, x)
        end
      end)
      equal("\0\0\0\255\0\0\100\255\0\0\200\255", found)
    end,
  },
  {
    "a float Canvas keeps its range",
    function(gpu)
      if not graphics.getCanvasFormats().rgba32f then -- as on OpenGL ES
        return
      end
      local canvas = graphics.newCanvas(1, 1, { format = "rgba32f" })
      local picture = compute.wrap(gpu, canvas)
      picture:write({ -2, 0.25, 1000, 1 })
      equal("-2 0.25 1000 1", table.concat({ canvas:newImageData():getPixel(0, 0) }, " "))
      equal(1000, select(3, picture:get(0, 0)))
    end,
  },
  {
    "a Canvas of a format that the driver lacks can be wrapped too",
    function(gpu)
      local canvas = graphics.newCanvas(2, 1, { format = "rg8" })
      local picture = compute.wrap(gpu, canvas)
      picture:write("abcd")
      gpu:kernel({ "image" }, "function(image) image:set(1, 0, 1, 0) end"):run(1, { picture })
      equal("ab\255\0", canvas:newImageData():getString())
    end,
  },
  {
    "a kernel moves a Mesh, and wrapping it again keeps that",
    function(gpu)
      local mesh = graphics.newMesh(POSITION, { { 0.5, 0.5 }, { 0.5, 1.5 } }, "points")
      local points, move = compute.wrap(gpu, mesh, "vec2"), gpu:program(MOVE)
      move:run(points, { points = points })
      equal("Buffer(vec2[2]: {1.5, 0.5}, {1.5, 1.5})", tostring(compute.wrap(gpu, mesh, "vec2")))
      equal((BLACK .. WHITE .. BLACK):rep(2), drawn(3, 2, graphics.draw, mesh))
      mesh:setVertices({ { -0.5, 0.5 }, { 1.5, 1.5 } })
      move:run(points, { points = points })
      equal(WHITE .. BLACK:rep(4) .. WHITE, drawn(3, 2, graphics.draw, mesh))
    end,
  },
  {
    "Lua kernels see every change to a Mesh and a Canvas, and their release",
    function(gpu)
      local mesh, canvas = graphics.newMesh(POSITION, 1, "points"), graphics.newCanvas(1, 1)
      local arguments = { compute.wrap(gpu, mesh, "vec2"), compute.wrap(gpu, canvas) }
      arguments[3] = gpu:sampler({ filter = "nearest" })
      local shift = gpu:kernel({ "vec2[]", "image", "sampler" }, function(points, picture, sampler)
        points[0].x = points[0].x + picture:get(0, 0).r + picture:sample(sampler, lang.vec2(0.5)).r
      end)
      for round = 0, 3 do
        mesh:setVertex(1, 10 * round, 0)
        graphics.setCanvas(canvas)
        graphics.setColor(round % 2, 0, 0)
        graphics.rectangle("fill", 0, 0, 1, 1)
        shift:run(1, arguments)
        equal(10 * round + 2 * (round % 2), arguments[1]:get(0)[1])
      end
      graphics.setCanvas()
      canvas:release()
      raises("lifetime", "Canvas was released", shift.run, shift, 1, arguments)
      mesh:release()
      raises("lifetime", "Mesh was released", shift.run, shift, 1, arguments)
    end,
  },
  {
    "the default vertex is five words",
    function(gpu)
      local mesh = graphics.newMesh(1, "points")
      compute.wrap(gpu, mesh, VERTEX):write({ { x = 1.5, y = 0.5, u = 0, v = 0, color = 0xFF0000FF } })
      equal(BLACK .. RED, drawn(2, 1, graphics.draw, mesh))
      local padded = cs.struct({ { "position", "vec2" }, { "uv", "vec2" }, { "color", "uint" } })
      raises("argument", "whose fields are float, float, float, float, uint", compute.wrap, gpu, mesh, padded)
      raises("argument", "vertex is 20 bytes", compute.wrap, gpu, mesh, "float[5]")
      equal(0xFF0000FF, compute.wrap(gpu, mesh):get(0).VertexColor)
    end,
  },
  {
    "a Mesh's own format gives a type whose vectors of three are not padded",
    function(gpu)
      local format = {
        { "VertexPosition", "float", 3 },
        { "Normal", "float", 3 },
        { "VertexColor", "byte", 4 },
        { "Size", "float", 1 },
      }
      local mesh =
        graphics.newMesh(format, { { 3, 0, 4, 0, 0, 0, 1, 0, 0, 1, 2 }, { 0, 2, 0, 0, 0, 0, 0, 0, 0, 1, 3 } })
      local points = compute.wrap(gpu, mesh)
      equal(64, points.size)
      gpu
        :kernel({ cs.array(points.type) }, function(out)
          local i = lang.global_id(0)
          out[i].Normal = lang.normalize(out[i].VertexPosition) * 5
          out[i].VertexPosition.z = out[i].Normal.zx.y + out[i].Normal[i]
          local vertex = out[i]
          vertex.VertexPosition = vertex.VertexPosition * vertex.Size
          vertex.VertexColor = 0xFF00FF00
          out[i] = vertex
        end)
        :run(points, { points })
      local function text(...)
        return (("%.4g "):rep(select("#", ...)):format(...))
      end
      equal("6 0 12 3 0 4 0 1 0 1 2 ", text(mesh:getVertex(1)))
      equal("0 6 15 0 5 0 0 1 0 1 3 ", text(mesh:getVertex(2)))
      points:set(1, { VertexPosition = { 1, 2, 3 }, Normal = { 4, 5, 6 }, VertexColor = 0, Size = 7 })
      equal("4 5 6 ", text(mesh:getVertexAttribute(2, 2)))
      equal("1 2 3 ", text(unpack(points:get(1).VertexPosition)))
    end,
  },
  {
    "a kernel checks a Mesh's type once, not at every run",
    function(gpu)
      local layouts = require "computeshader.data.layouts"
      local points, fits, checks = compute.wrap(gpu, graphics.newMesh(1, "points")), layouts.fits, 0
      local kernel = gpu:kernel({ cs.array(points.type) }, "function(out) out[0].VertexColor = 1 end")
      kernel:run(1, { points })
      function layouts.fits(...)
        checks = checks + 1
        return fits(...)
      end
      kernel:run(1, { points })
      layouts.fits = fits
      equal(0, checks)
      points:release()
      raises("lifetime", "released", kernel.run, kernel, 1, { points })
    end,
  },
  {
    "setting some vertices keeps what a kernel wrote to the others",
    function(gpu)
      for _, usage in ipairs({ "static", "dynamic", "stream" }) do
        local mesh = graphics.newMesh(POSITION, 4, "points", usage)
        local points, move = compute.wrap(gpu, mesh, "vec2"), gpu:program(MOVE)
        move:run(points, { points = points })
        mesh:setVertex(1, 10, 0)
        mesh:setVertex(4, 40, 0)
        move:run(points, { points = points })
        mesh:setVertices({ { 30, 0 } }, 3)
        move:run(points, { points = points })
        points:release()
        mesh:setVertexAttribute(4, 1, 50, 0)
        equal("Buffer(vec2[4]: {12, 0}, {3, 0}, {31, 0}, {50, 0})", tostring(compute.wrap(gpu, mesh, "vec2")))
      end
    end,
  },
  {
    "rg16f, array and volume Canvases are written too",
    function(gpu)
      local is_es = graphics.getRendererInfo() == "OpenGL ES" -- where LÖVE crashes as it makes a volume Canvas
      if not is_es and graphics.getSupported().glsl3 then
        local flow = graphics.newCanvas(2, 1, { format = "rg16f" })
        local picture = compute.wrap(gpu, flow)
        gpu:kernel({ "image" }, "function(image) image:set(1, 0, -2, 0.25) end"):run(1, { picture })
        equal("-2 0.25", ("%g %g"):format(flow:newImageData():getPixel(1, 0)))
      end
      local add_layer = gpu:kernel({ "image3d" }, function(image)
        local at = lang.ivec3(lang.global_id(0), lang.global_id(1), lang.global_id(2))
        image:set(at, lang.vec4(image:get(at).r, at.z / 255, at.x / 255, 1))
      end)
      for _, kind in ipairs({ "array", not is_es and "volume" or nil }) do
        local canvas = graphics.newCanvas(2, 1, 3, { type = kind, format = "rgba8" })
        local picture = compute.wrap(gpu, canvas)
        graphics.setCanvas(canvas, 2)
        graphics.clear(1, 0, 0, 1)
        graphics.setCanvas()
        add_layer:run(picture, { picture })
        assert(love.window.setMode(64, 64, { vsync = 0 }))
        equal("\255\1\0\255\255\1\1\255", canvas:newImageData(2):getString())
        equal("\0\2\1\255", picture:read({ origin = { 1, 0, 2 } }))
      end
    end,
  },
  {
    "a command on a part leaves the rest as LÖVE has it",
    function(gpu)
      local data = love.image.newImageData(3, 2, "rgba8", kernels.painted(3, 2, 9))
      local texture = new_image(3, 2)
      local picture, expected = compute.wrap(gpu, texture), data:getString()
      texture:replacePixels(data)
      picture:write(RED, { origin = { 1, 0 }, size = { 1, 1 } })
      equal(expected:sub(17), picture:read({ origin = { 1, 1 } }))
      equal(expected:sub(1, 4) .. RED .. expected:sub(9), drawn(3, 2, graphics.draw, texture))

      local step = gpu.limits.slice_alignment / 8
      local mesh = graphics.newMesh(POSITION, 3 * step, "points")
      local points = compute.wrap(gpu, mesh, "vec2")
      for i = 1, 3 * step do
        mesh:setVertex(i, i, 0)
      end
      gpu
        :kernel({ "vec2[]", "vec2[]" }, function(first, last)
          first[0].y, last[0].y = last[0].x, first[0].x
        end)
        :run(1, { points:slice(0, step), points:slice(2 * step) })
      for i = 1, 3 * step do
        equal(
          i .. " " .. (i == 1 and 2 * step + 1 or i == 2 * step + 1 and 1 or 0),
          table.concat({ mesh:getVertex(i) }, " ")
        )
      end
    end,
  },
  {
    "LÖVE's own drawing is unharmed by commands in its midst",
    function(gpu)
      local data = love.image.newImageData(2, 2, "rgba8", kernels.painted(2, 2, 200))
      local parts = {
        data = data,
        image = graphics.newImage(data),
        mesh = graphics.newMesh({ { 0, 50 }, { 10, 50 }, { 0, 60 } }),
        shader = graphics.newShader([[
          uniform Image tint;
          vec4 effect(vec4 color, Image main, vec2 uv, vec2 at) { return Texel(main, uv) + Texel(tint, uv).bgra; }
        ]]),
      }
      parts.shader:send("tint", graphics.newImage(data))
      local alone = drawn(64, 64, scene, parts, function() end)
      local disturbed = drawn(64, 64, scene, parts, function()
        local picture = compute.wrap(gpu, graphics.newCanvas(3, 3))
        local points = compute.wrap(gpu, graphics.newMesh(POSITION, 4), "vec2")
        paint(gpu, picture, 1)
        gpu:program(kernels.reds):run(3, { picture = picture, reds = gpu:buffer("int", 3) })
        gpu:program(MOVE):run(points, { points = points })
        gpu:image("r8", { 3, 3 }, { data = "abcdefghi" }):read({ size = { 1, 2 } })
        collectgarbage()
      end)
      assert(alone:find("[^%z]"), "the scene is empty")
      assert(alone == disturbed, "the scene has changed")
    end,
  },
  {
    "to_image and from_image copy",
    function(gpu)
      local bytes = kernels.painted(3, 2, 60)
      local picture = compute.from_image(gpu, love.image.newImageData(3, 2, "rgba8", bytes))
      local copy = compute.to_image(picture)
      picture:clear(0)
      equal(bytes, drawn(3, 2, graphics.draw, copy))
      equal(0.5, (compute.to_image_data(gpu:image("r32f", { 1, 1 }, { data = { 0.5 } })):getPixel(0, 0)))
      raises("unsupported", "rgba8 or float", compute.to_image, gpu:image("r32i", { 1, 1 }))
      raises("argument", "takes an ImageData, not LÖVE's Image", compute.from_image, gpu, copy)
    end,
  },
  {
    "an ImageData or a SoundData must match what it is written to or read from",
    function(gpu)
      local bytes = kernels.painted(3, 2, 60)
      local data = love.image.newImageData(3, 2, "rgba8", bytes)
      for _, object in ipairs({
        gpu:image("r32f", { 3, 2 }),
        gpu:image("r32ui", { 3, 2 }),
        gpu:buffer("float", 6),
        gpu:grid("float", { 3, 2 }),
      }) do
        raises("argument", "ImageData of format rgba8 does not fit", object.write, object, data)
        raises("argument", "ImageData of format rgba8 does not fit", object.read_into, object, data, #bytes)
      end
      raises("argument", "is 3x2, and must be 2x3", gpu.image, gpu, "rgba8", { 2, 3 }, { data = data })
      raises("argument", "is 3x2, and must be 6x1", gpu.grid, gpu, "uint", { 6, 1 }, { data = data })
      equal(bytes, gpu:image("rgba8ui", { 3, 2 }, { data = data }):read())
      equal(bytes, gpu:buffer("uint", data):read())
      equal(4, #gpu:buffer("vec4", love.image.newImageData(2, 2, "rgba32f")))
      local sound = require("love.sound").newSoundData(8, 8000, 16, 1)
      raises("argument", "SoundData of 16 bits does not fit float", gpu.buffer, gpu, "float", sound)
      equal(8, #gpu:buffer("int16", sound))
    end,
  },
  {
    "what cannot be wrapped says why",
    function(gpu)
      raises("argument", "msaa = 0", compute.wrap, gpu, graphics.newCanvas(4, 4, { msaa = 4 }))
      raises("argument", "readable = true", compute.wrap, gpu, graphics.newCanvas(4, 4, { readable = false }))
      raises("argument", '"cube"', compute.wrap, gpu, graphics.newCanvas(4, 4, { type = "cube" }))
      raises("unsupported", '"rgba4"', compute.wrap, gpu, graphics.newCanvas(4, 4, { format = "rgba4" }))
      raises("argument", "not LÖVE's Font", compute.wrap, gpu, graphics.getFont())
      raises("argument", "must be a Device", compute.wrap, graphics.newCanvas(1, 1))
    end,
  },
  {
    "each side refuses the other's objects",
    function(gpu)
      local ok, message = pcall(graphics.draw, gpu:image("rgba8", { 1, 1 }))
      assert(not ok and message:find("Drawable expected"), message)
      assert(not pcall(graphics.newImage, gpu:buffer("int", 1)))
      local run = gpu:program(kernels.paint)
      raises("argument", "love's wrap", run.run, run, 1, { picture = graphics.newCanvas(1, 1), blue = 0 })
    end,
  },
  {
    "a released Canvas raises, and the one that takes its name is left alone",
    function(gpu)
      local canvas = graphics.newCanvas(1, 1)
      local picture = compute.wrap(gpu, canvas)
      canvas:release()
      local successor = graphics.newCanvas(1, 1)
      raises("lifetime", "Canvas was released", paint, gpu, picture, 9)
      raises("lifetime", "Canvas was released", picture.clear, picture, 1)
      raises("lifetime", "Canvas was released", compute.wrap, gpu, canvas)
      equal(BLACK, successor:newImageData():getString())
    end,
  },
  {
    "setMode is unharmed by finalizers that run in its midst",
    function(gpu)
      local kept, flush = graphics.newCanvas(2, 2), graphics.flushBatch
      for chosen = 1, 4 do
        local dropped = setmetatable({}, { __mode = "v" })
        local function drop()
          collectgarbage()
          dropped.wrapper, dropped.canvas = compute.wrap(gpu, kept), graphics.newCanvas(2, 2)
          paint(gpu, dropped.wrapper, chosen)
          compute.wrap(gpu, dropped.canvas):release()
        end
        drop()
        -- The collector finds them, and stops short of their finalizers.
        while dropped.wrapper or dropped.canvas do
          collectgarbage("step")
        end
        collectgarbage("stop")
        local calls = 0
        rawset(graphics, "flushBatch", function()
          calls = calls + 1
          if calls == chosen then
            collectgarbage()
          end
          flush()
        end)
        local ok, problem = pcall(love.window.setMode, 64, 64, { vsync = 0 })
        rawset(graphics, "flushBatch", flush)
        collectgarbage("restart")
        assert(ok, problem)
        equal(kernels.painted(2, 2, chosen), drawn(2, 2, graphics.draw, kept))
      end
    end,
  },
  {
    "after setMode everything is as it was",
    function(gpu)
      local canvas, image, mesh =
        graphics.newCanvas(2, 2), new_image(2, 2), graphics.newMesh(POSITION, 8, "points")
      local picture, points = compute.wrap(gpu, canvas), compute.wrap(gpu, mesh, "vec2")
      local own, own_image = gpu:buffer("int", { 7 }), gpu:image("rgba8", { 1, 1 }, { data = RED })
      local slice, move = points:slice(0, 8), gpu:program(MOVE)
      local profile = move:run(slice, { points = slice }, { profile = true })
      paint(gpu, picture, 5)
      local brief = compute.wrap(gpu, image)
      paint(gpu, brief, 6)
      brief:release()
      for round, change in ipairs({
        function()
          assert(love.window.setMode(200, 60, { vsync = 0, msaa = 4 }))
        end,
        function()
          assert(love.window.updateMode(64, 64, { msaa = 0 }))
        end,
        function()
          assert(not pcall(love.window.setMode, 64, 64, { no_such_setting = true }))
        end,
        function()
          love.window.close()
          raises("device", "love.window.setMode", own.read, own)
          assert(love.window.setMode(64, 64, { vsync = 0 }))
        end,
      }) do
        change()
        equal(7, own:get(0))
        equal(RED, own_image:read())
        equal(kernels.painted(2, 2, 4 + round), drawn(2, 2, graphics.draw, canvas))
        equal(kernels.painted(2, 2, 6), drawn(2, 2, graphics.draw, image))
        paint(gpu, picture, 5 + round)
        move:run(slice, { points = slice })
        equal(1 + round, points:get(7)[1])
      end
      equal(5, (mesh:getVertex(8)))
      assert(profile:time_elapsed() < 1e10)
    end,
  },
}
