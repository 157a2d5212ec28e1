local compute = require "computeshader.love"
local cs = require "computeshader"
local kernels = require "kernels"
local tools = require "tools"

local graphics, equal = love.graphics, tools.equal

return {
  {
    "sources and their includes come from the game",
    function(gpu)
      local out = gpu:buffer("int", 1)
      gpu:load("./sources/answer." .. gpu.shading_language):run(1, { result = out })
      equal(42, out:get(0))
      tools.raises("io", "sources/missing.cl", gpu.load, gpu, "sources/missing.cl")
    end,
  },
  {
    "so do Lua kernels, their helpers, and kernel files",
    function(gpu)
      local out, twice = gpu:buffer("int", 1), require "sources.twice"
      local set = gpu:kernel({ "int[]" }, function(result)
        result[0] = twice(4)
      end)
      set:run(1, { out })
      gpu:load("sources/double.lua"):run(1, { out })
      equal(16, out:get(0))
      set:run(1, { gpu:buffer("int", 0) })
      tools.raises("kernel", "running.lua:", gpu.finish, gpu)
    end,
  },
  {
    "pictures go to the save directory, and come back",
    function(gpu)
      local bytes = kernels.painted(3, 2, 7)
      gpu:image("rgba8", { 3, 2 }, { data = bytes }):save("shots/first.png")
      equal(bytes, love.image.newImageData("shots/first.png"):getString())
      equal(bytes, gpu:load_image("shots/first.png"):read())
    end,
  },
  {
    "available names the device, or says why there is none",
    function(gpu)
      local ok, reason = compute.available()
      assert(ok and reason:find(gpu.name, 1, true), reason)
      ok, reason = compute.available({ name = "no such device" })
      assert(not ok and reason:find("^device error: found no device"), reason)
    end,
  },
  {
    "where LÖVE draws with Vulkan, as 12 does, pictures are copied, and wrap says what to set",
    function()
      local original = graphics.getRendererInfo
      rawset(graphics, "getRendererInfo", function()
        return "Vulkan"
      end)
      local gpu = compute.open()
      local _, message = pcall(compute.wrap, gpu, graphics.newCanvas(1, 1))
      rawset(graphics, "getRendererInfo", original)
      assert(message:find('t.graphics.renderers = { "opengl" }', 1, true), message)
      equal("abcd", compute.to_image_data(gpu:image("rgba8", { 1, 1 }, { data = "abcd" })):getString())
    end,
  },
  {
    "threads have devices of their own",
    function(gpu)
      local results, threads = love.thread.newChannel(), {}
      for blue = 1, 2 do
        threads[blue] = love.thread.newThread("worker.lua")
        threads[blue]:start(results, blue, gpu.backend)
      end
      local canvas = graphics.newCanvas(2, 2)
      local picture, paint = compute.wrap(gpu, canvas), gpu:program(kernels.paint)
      for _, thread in ipairs(threads) do
        repeat
          paint:run(picture, { picture = picture, blue = 9 })
        until not thread:isRunning()
        equal(nil, thread:getError())
      end
      local found = { [results:pop():getString()] = true, [results:pop():getString()] = true }
      assert(found[kernels.painted(2, 2, 1)] and found[kernels.painted(2, 2, 2)])
      equal(kernels.painted(2, 2, 9), canvas:newImageData():getString())
    end,
  },
  {
    "a thread keeps its device while the window changes, and the game has a private one too",
    function(gpu)
      local requests, replies = love.thread.newChannel(), love.thread.newChannel()
      local thread, own = love.thread.newThread("counter.lua"), cs.open(gpu.backend):buffer("int", 1)
      love.window.close()
      thread:start(gpu.backend, requests, replies)
      for count = 1, 3 do
        requests:push(true)
        equal(count, replies:demand(200) or thread:getError())
        assert(love.window.setMode(64 + count, 64, { vsync = 0 }))
        own:set(0, count)
        equal("\255\255\255\255", tools.drawn(1, 1, graphics.rectangle, "fill", 0, 0, 1, 1))
        equal(count, own:get(0))
      end
      requests:push(false)
      thread:wait()
    end,
  },
  {
    "a window of ours opens beside LÖVE's",
    function(gpu)
      local window, canvas = cs.window({ width = 8, height = 8 }), graphics.newCanvas(1, 1)
      window:show(compute.wrap(gpu, canvas))
      window:close()
      equal("\255\255\255\255", tools.drawn(1, 1, graphics.rectangle, "fill", 0, 0, 1, 1))
    end,
  },
  {
    "a private device does not keep LÖVE from opening its window",
    function()
      love.window.close()
      tools.raises("device", "call love.window.setMode first", compute.open)
      local numbers = cs.open("gl"):buffer("int", { 7 })
      love.window.setMode(64, 64, { vsync = 0 })
      equal(7, numbers:get(0))
      equal("\255\255\255\255", tools.drawn(1, 1, graphics.rectangle, "fill", 0, 0, 1, 1))
    end,
  },
  {
    "it quits with commands in flight",
    function()
      local gpu = compute.open()
      local picture = compute.wrap(gpu, graphics.newCanvas(256, 256))
      package.loaded.left_at_exit = { gpu:program(kernels.paint), picture, cs.open(gpu.backend) }
      package.loaded.left_at_exit[1]:run(picture, { picture = picture, blue = 1 })
    end,
  },
}
