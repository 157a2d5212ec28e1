-- Everyday kernels, written as a user first would, with checks on. peers/ has the same in CUDA and Taichi.
-- Usage: everyday.lua cl|gl [pattern of jobs]
local algorithms = require "computeshader.algorithms"
local cs = require "computeshader"
local lang = require "computeshader.lang"
local measure = require "bench.measure"
local noise = require "computeshader.noise"

local clamp, dot, global_id, hash = lang.clamp, lang.dot, lang.global_id, lang.hash
local length, normalize, vec3, vec4 = lang.length, lang.normalize, lang.vec3, lang.vec4

local gpu = cs.open(arg[1])
local on_gpu = gpu.type == "gpu"
local SIDE, CUBE, BODIES = on_gpu and 4096 or 1024, on_gpu and 256 or 96, on_gpu and 65536 or 4096
local CELLS, PLANE = SIDE * SIDE, { SIDE, SIDE }
-- A GPU takes several runs in a row, so that the wait for the last is a small part of the time.
local RUNS = on_gpu and 10 or 1

local function job(name, types, fn, size, arguments)
  if name:find(arg[2] or "") then
    local start = measure.now()
    local kernel = gpu:kernel(types, fn)
    kernel:run(size, arguments)
    gpu:finish()
    local first = measure.now() - start
    local function work()
      for _ = 1, RUNS do
        kernel:run(size, arguments)
      end
      gpu:finish()
    end
    if on_gpu then
      measure.median(work) -- its clock has dropped during the build
    end
    measure.report(name, measure.median(work) / RUNS * 1e3, "ms")
    measure.report(name .. ", first result", first * 1e3, "ms in all")
  end
end

local function floats(buffer)
  return algorithms.random(buffer, 1)
end

local function integers(buffer, element, count)
  local fill = gpu:kernel({ element .. "[]", "int" }, function(out, below)
    out[global_id(0)] = hash(global_id(0)) % below
  end)
  fill:run(#buffer, { buffer, count })
  return buffer
end

local cells, next_cells = integers(gpu:grid("int", PLANE), "int", 2), gpu:grid("int", PLANE)
local field, next_field = floats(gpu:grid("float", PLANE)), gpu:grid("float", PLANE)

job("Life, flat", { "int[]", "int[]", "int" }, function(before, after, n)
  local x, y, count = global_id(0), global_id(1), 0
  for dy = -1, 1 do
    for dx = -1, 1 do
      count = count + before[(y + dy) % n * n + (x + dx) % n]
    end
  end
  after[y * n + x] = (count == 3 or count == 4 and before[y * n + x] == 1) and 1 or 0
end, PLANE, { cells, next_cells, SIDE })

local function life(before, after)
  local x, y = global_id()
  local count = 0
  for dy = -1, 1 do
    for dx = -1, 1 do
      count = count + before:wrap(x + dx, y + dy)
    end
  end
  after:set(x, y, (count == 3 or count == 4 and before:get(x, y) == 1) and 1 or 0)
end

job("Life, grid of int", { "int[,]", "int[,]" }, life, PLANE, { cells, next_cells })
local bytes = integers(gpu:grid("uint8", PLANE), "uint8", 2)
job("Life, grid of uint8", { "uint8[,]", "uint8[,]" }, life, PLANE, { bytes, gpu:grid("uint8", PLANE) })

job("9x9 blur, flat", { "float[]", "float[]", "int" }, function(source, out, n)
  local x, y, sum = global_id(0), global_id(1), 0.0
  for dy = -4, 4 do
    for dx = -4, 4 do
      sum = sum + source[clamp(y + dy, 0, n - 1) * n + clamp(x + dx, 0, n - 1)]
    end
  end
  out[y * n + x] = sum / 81
end, PLANE, { field, next_field, SIDE })

job("9x9 blur, grid", { "float[,]", "float[,]" }, function(source, out)
  local x, y = global_id()
  local sum = 0.0
  for dy = -4, 4 do
    for dx = -4, 4 do
      sum = sum + source:clamp(x + dx, y + dy)
    end
  end
  out:set(x, y, sum / 81)
end, PLANE, { field, next_field })

local places = gpu:buffer("vec4", BODIES)
gpu
  :kernel({ "vec4[]", "float[]" }, function(out, from)
    local i = global_id(0)
    out[i] = vec4(from[3 * i], from[3 * i + 1], from[3 * i + 2], 1)
  end)
  :run(BODIES, { places, field })

job("n-body", { "vec4[]", "vec4[]" }, function(at, out)
  local i, pull = global_id(0), vec3(0, 0, 0)
  for j = 0, #at - 1 do
    local d = at[j].xyz - at[i].xyz
    local r = 1 / math.sqrt(dot(d, d) + 0.01)
    pull = pull + d * (r * r * r)
  end
  out[i] = vec4(pull, 0)
end, BODIES, { places, gpu:buffer("vec4", BODIES) })

job("fbm2", { "float[]", "int" }, function(out, n)
  local x, y = global_id(0), global_id(1)
  out[y * n + x] = noise.fbm2(x / 200, y / 200, 1)
end, PLANE, { next_field, SIDE })

local SPACE = { CUBE, CUBE, CUBE }
job("heat in 3D", { "float[,,]", "float[,,]" }, function(before, after)
  local x, y, z = global_id()
  local around = before:clamp(x - 1, y, z) + before:clamp(x + 1, y, z) + before:clamp(x, y - 1, z)
  around = around + before:clamp(x, y + 1, z) + before:clamp(x, y, z - 1) + before:clamp(x, y, z + 1)
  after:set(x, y, z, 0.4 * before:get(x, y, z) + 0.1 * around)
end, SPACE, { floats(gpu:grid("float", SPACE)), gpu:grid("float", SPACE) })

job("waves, by one id", { "float[]", "float[]", "int", "int" }, function(now, last, width, height)
  local i = global_id(0)
  local x, y = i % width, lang.idiv(i, width)
  if x > 0 and y > 0 and x < width - 1 and y < height - 1 then
    last[i] = 0.25 * (now[i - 1] + now[i + 1] + now[i - width] + now[i + width]) - 0.5 * last[i]
  end
end, CELLS, { field, next_field, SIDE, SIDE })

local Particle = cs.struct({ { "position", "vec4" }, { "velocity", "vec4" } })
job("particles", { cs.array(Particle), "float" }, function(particles, dt)
  local i = global_id(0)
  local p = particles[i]
  p.velocity.y = p.velocity.y - 9.8 * dt
  p.position = p.position + p.velocity * dt
  if p.position.y < 0 then
    p.position.y, p.velocity.y = -p.position.y, -0.8 * p.velocity.y
  end
  particles[i] = p
end, CELLS / 4, { gpu:buffer(Particle, CELLS / 4), 0.01 })

local function scene(p)
  local ball = length(vec3(p.x - 2 * math.floor(p.x * 0.5) - 1, p.y, p.z - 4)) - 0.7
  return math.min(ball, p.y + 1)
end

job("ray marcher", { "float[]", "int" }, function(out, n)
  local x, y = global_id(0), global_id(1)
  local direction, t = normalize(vec3(2 * x / n - 1, 2 * y / n - 1, 1)), 0.0
  for _ = 1, 64 do
    local distance = scene(direction * t)
    if distance < 0.001 or t > 20 then
      break
    end
    t = t + distance
  end
  out[y * n + x] = t
end, PLANE, { next_field, SIDE })

job("falling sand", { "int[,]", "int[,]", "int" }, function(before, after, frame)
  local x, y = global_id()
  local side = (y + frame) % 2 * 2 - 1
  local here, below = before:get(x, y), before:get(x, y + 1) or 1
  local beside = before:get(x - side, y) or 1
  if here == 1 then
    local slides = (before:get(x + side, y + 1) or 1) == 0 and (before:get(x + side, y) or 1) == 0
    after:set(x, y, (below == 0 or slides) and 0 or 1)
  else
    local arrives = beside == 1 and (before:get(x - side, y - 1) or 0) == 1
    after:set(x, y, ((before:get(x, y - 1) or 0) == 1 or arrives) and 1 or 0)
  end
end, PLANE, { cells, next_cells, 1 })

job("gather", { "float[]", "int[]", "float[]" }, function(values, indices, out)
  local i = global_id(0)
  out[i] = values[indices[i]]
end, CELLS, { field, integers(gpu:buffer("int", CELLS), "int", CELLS), next_field })

job("loop over a row", { "float[]", "float[]", "float[]", "int" }, function(matrix, vector, out, columns)
  local row, sum = global_id(0), 0.0
  for column = 0, columns - 1 do
    sum = sum + matrix[row * columns + column] * vector[column]
  end
  out[row] = sum
end, CELLS / 200 - CELLS / 200 % 1, { field, floats(gpu:buffer("float", 200)), next_field, 200 })

job("plasma", { "float[,]", "float" }, function(out, time)
  local x, y = global_id()
  local u, v = x * 0.01, y * 0.01
  out:set(x, y, math.sin(u + time) + math.cos(v - time) * math.exp(-0.1 * math.sqrt(u * u + v * v)))
end, PLANE, { next_field, 1.5 })

job("darts, by math.random", { "int[]" }, function(hits)
  local count = 0
  for _ = 1, 16 do
    local x, y = math.random(), math.random()
    if x * x + y * y < 1 then
      count = count + 1
    end
  end
  hits[global_id(0)] = count
end, CELLS, { next_cells })
