local compute = require "computeshader.love"
local kernels = require "kernels"
local tools = require "tools"

local graphics, equal = love.graphics, tools.equal

local SIDE, WARM_UP, CALLS = 256, 10, 50

local function change_mode(call, canvas)
  graphics.draw(canvas)
  graphics.present()
  love.event.pump() -- as each frame does, or Xlib keeps every event
  love.event.clear()
  assert(love.window.setMode(64 + call % 2, 64, { vsync = 0 }))
  collectgarbage()
end

-- What LÖVE and its driver lose from the heap by themselves, with no device open.
local function growth_alone()
  local canvas = graphics.newCanvas(SIDE, SIDE)
  change_mode(0, canvas)
  local before = tools.heap_megabytes()
  for call = 1, CALLS do
    change_mode(call, canvas)
  end
  return tools.heap_megabytes() - before
end

return {
  {
    "50 calls of setMode lose no data and no memory",
    function(gpu)
      local canvas, mesh =
        graphics.newCanvas(SIDE, SIDE),
        graphics.newMesh({ { "VertexPosition", "float", 2 } }, 2 ^ 15, "points")
      local picture, points, counts =
        compute.wrap(gpu, canvas), compute.wrap(gpu, mesh, "vec2"), gpu:buffer("int", 1)
      local step = gpu:kernel({ "image", "vec2[]", "int[]" }, function(image, positions, count)
        image:set(count[0], 0, 1, 0, 0, 1)
        positions[count[0]].x = count[0]
        count[0] = count[0] + 1
      end)
      gpu:program(kernels.paint):run(picture, { picture = picture, blue = 1 })
      local before, heap_before, objects
      for call = 1, WARM_UP + CALLS do
        step:run(1, { picture, points, counts })
        change_mode(call, canvas)
        if call == WARM_UP then
          before, heap_before, objects =
            tools.resident_megabytes(), tools.heap_megabytes(), gpu:stats().objects
        end
      end
      local growth, done = tools.resident_megabytes() - before, WARM_UP + CALLS
      local heap_growth = tools.heap_megabytes() - heap_before
      equal(objects, gpu:stats().objects)
      equal(done, counts:get(0))
      for i = 1, done do
        equal(i - 1, (mesh:getVertex(i)))
      end
      equal(
        ("\255\0\0\255"):rep(done) .. kernels.painted(SIDE, SIDE, 1):sub(4 * done + 1),
        canvas:newImageData():getString()
      )
      gpu:release()
      canvas:release()
      mesh:release()
      assert(growth < 8, growth .. " MiB more")
      if heap_before > 0 then
        local alone = growth_alone()
        print(("%.1f MiB more; in the heap %.2f, and %.2f with no device"):format(growth, heap_growth, alone))
        assert(heap_growth < alone + 0.25, "the heap grows")
      end
    end,
  },
}
