local compute = require "computeshader.love"
local kernels = require "kernels"
local lang = require "computeshader.lang"
local tools = require "tools"

local graphics = love.graphics

return {
  {
    "memory is flat over 10,000 frames",
    function(gpu)
      local canvas, mesh =
        graphics.newCanvas(16, 16), graphics.newMesh({ { "VertexPosition", "float", 2 } }, 16, "points")
      local picture, points = compute.wrap(gpu, canvas), compute.wrap(gpu, mesh, "vec2")
      local move = gpu:kernel({ "vec2[]", "float" }, function(out, time)
        out[lang.global_id(0)].x = time % 16
      end)
      local paint, before = gpu:program(kernels.paint), nil
      tools.fill_staging(gpu)
      for frame = 1, 11000 do
        paint:run(picture, { picture = picture, blue = frame % 256 })
        move:run(points, { points, frame })
        graphics.draw(canvas)
        graphics.draw(mesh)
        graphics.present()
        before = frame == 1000 and tools.resident_megabytes() or before
      end
      local growth = tools.resident_megabytes() - before
      assert(growth < 4, growth .. " MiB more")
    end,
  },
}
