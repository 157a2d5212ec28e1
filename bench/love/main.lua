-- Compute inside LÖVE. Usage, from the project's root: scripts/with love bench/love dispatch|noise|frame|world
-- COMPUTESHADER_DEVICE=cl or gl chooses the backend, as it does for the example that `world` flies.
local compute = require "computeshader.love"
local cs = require "computeshader"
local dispatch = require "dispatch"
local lang = require "computeshader.lang"
local measure = require "bench.measure"
local noise = require "computeshader.noise"

local graphics, report = love.graphics, measure.report

local SIDE, FREQUENCY, DISPATCH_ROUNDS = 1024, 1 / 64, 300

-- A private context is timed on a thread, where it need not take turns with LÖVE's. The rounds alternate.
local function dispatches()
  local gpu = compute.open()
  local requests, replies = love.thread.newChannel(), love.thread.newChannel()
  local thread = love.thread.newThread("private.lua")
  thread:start(gpu.backend, requests, replies)
  local mesh = graphics.newMesh({ { "VertexPosition", "float", 1 } }, dispatch.ITEMS)
  local on_buffer, on_mesh = dispatch.timer(gpu), dispatch.timer(gpu, compute.wrap(gpu, mesh, "float"))
  local private, inside, wrapped = math.huge, math.huge, math.huge
  for _ = 1, DISPATCH_ROUNDS do
    requests:push(true)
    private = math.min(private, replies:demand(60) or error(thread:getError()))
    inside, wrapped = math.min(inside, on_buffer()), math.min(wrapped, on_mesh())
  end
  requests:push(false)
  thread:wait()
  report("dispatch in a private context", private * 1e6, "us")
  report("dispatch in LÖVE's context", inside * 1e6, "us")
  report("cost of LÖVE's context", (inside - private) * 1e6, "us")
  report("dispatch on a wrapped Mesh", wrapped * 1e6, "us")
end

local screen = graphics.newCanvas(SIDE, SIDE)

-- Reading a pixel waits for the drawing.
local function draw(texture)
  graphics.setCanvas(screen)
  graphics.draw(texture)
  graphics.setCanvas()
  local grey = screen:newImageData(nil, nil, 21, 13, 1, 1):getPixel(0, 0)
  assert(grey > 0 and grey < 1)
end

local function by_kernel(gpu, octaves, options)
  local canvas = graphics.newCanvas(SIDE, SIDE)
  local picture = compute.wrap(gpu, canvas)
  local kernel = gpu:kernel({ "image" }, function(out)
    local x, y = lang.global_id(0), lang.global_id(1)
    local u, v = x * FREQUENCY, y * FREQUENCY
    out:set(x, y, 0.5 + 0.5 * (octaves == 1 and noise.simplex2(u, v) or noise.fbm2(u, v, 0, octaves)))
  end, options)
  return function()
    kernel:run(picture, { picture })
    draw(canvas)
  end
end

local function one_octave(x, y)
  local grey = love.math.noise(x * FREQUENCY, y * FREQUENCY)
  return grey, grey, grey, 1
end

local function four_octaves(x, y)
  local simplex, u, v = love.math.noise, x * FREQUENCY, y * FREQUENCY
  local sum = 8 * simplex(u, v)
    + 4 * simplex(2 * u, 2 * v)
    + 2 * simplex(4 * u, 4 * v)
    + simplex(8 * u, 8 * v)
  return sum / 15, sum / 15, sum / 15, 1
end

local function noise_textures()
  local gpu = compute.open()
  local data = love.image.newImageData(SIDE, SIDE)
  local image = graphics.newImage(data)
  for _, case in ipairs({ { "1024² noise", 1, one_octave }, { "four octaves", 4, four_octaves } }) do
    local job, octaves, pixel = unpack(case)
    jit.flush() -- or mapPixel would stay compiled for the last function
    local theirs = measure.median(function()
      data:mapPixel(pixel)
      image:replacePixels(data)
      draw(image)
    end)
    local ours = measure.median(by_kernel(gpu, octaves))
    local unchecked = measure.median(by_kernel(gpu, octaves, { unchecked = true }))
    report(job .. " by mapPixel, drawn", theirs * 1e3, "ms")
    report(job .. " by a kernel, drawn", ours * 1e3, ("ms (%.1fx)"):format(theirs / ours))
    report(job .. " unchecked, drawn", unchecked * 1e3, ("ms (%.1fx)"):format(theirs / unchecked))
  end
  report("the drawing alone", 1e3 * measure.median(function()
    draw(image)
  end), "ms")
end

-- Seconds a call of `work`, when many follow each other. Reading a pixel waits for kernels and drawing alike.
local function in_a_row(gpu, work)
  local function time(count)
    local start = measure.now()
    for _ = 1, count do
      work()
    end
    gpu:finish()
    screen:newImageData(nil, nil, 0, 0, 1, 1)
    return (measure.now() - start) / count
  end
  time(2)
  local count, times = math.min(math.ceil(0.1 / time(2)), 1000), {}
  for i = 1, 5 do
    times[i] = time(count)
  end
  return measure.middle(times)
end

local function frames()
  local gpu = compute.open()
  local canvas, mesh = graphics.newCanvas(1920, 1080), graphics.newMesh(100000, "points")
  local picture, points = compute.wrap(gpu, canvas), compute.wrap(gpu, mesh)
  local fill = gpu:kernel({ "image", "float" }, function(out, grey)
    out:set(lang.global_id(0), lang.global_id(1), grey)
  end)
  local move = gpu:kernel({ cs.array(points.type), "float" }, function(out, shift)
    local i = lang.global_id(0)
    out[i].VertexPosition = lang.vec2(i % 1000 + shift, i / 100)
  end)
  report("1080p fill of a Canvas", 1e3 * in_a_row(gpu, function()
    fill:run(picture, { picture, 0.5 })
  end), "ms")
  local function frame(runs)
    for i = 1, runs / 2 do
      fill:run(picture, { picture, i / 20 })
      move:run(points, { points, i })
    end
    graphics.setCanvas(screen)
    graphics.draw(canvas)
    graphics.draw(mesh)
    graphics.setCanvas()
  end
  report("frame of 20 runs on a Canvas and a Mesh, drawn", 1e3 * in_a_row(gpu, function()
    frame(20)
  end), "ms")
  report("that frame's drawing alone", 1e3 * in_a_row(gpu, function()
    frame(0)
  end), "ms")
  assert(math.abs(canvas:newImageData():getPixel(1919, 1079) - 0.5) < 0.01 and mesh:getVertex(100000) == 1009)
end

local JOBS = { dispatch = dispatches, noise = noise_textures, frame = frames, world = require "world" }

function love.errorhandler(message)
  print(message)
  os.exit(1)
end

function love.load(arguments)
  JOBS[arguments[1]]()
  love.event.quit()
end
