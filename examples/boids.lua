-- A flock of boids, each of which steers by its neighbours. It saves their trails as boids.png, coloured by heading.
-- Usage: boids.lua [boids] [steps]
local algorithms = require "computeshader.algorithms"
local cs = require "computeshader"
local lang = require "computeshader.lang"

local vec2, vec3, length = lang.vec2, lang.vec3, lang.length

local count, steps = tonumber(arg[1] or 100000), tonumber(arg[2] or 200)
if
  not (count and steps and count >= 100 and count <= 1e7 and steps >= 1 and count % 1 == 0 and steps % 1 == 0)
then
  io.stderr:write("usage: boids.lua [boids] [steps], with 100 to 10,000,000 boids and at least one step\n")
  os.exit(2)
end

-- Distances are in pixels. The world grows with the flock, so that it is always as crowded.
local HEIGHT = math.ceil(math.sqrt(count * 3.6))
local WIDTH = 2 * HEIGHT
local SIGHT, ELBOW_ROOM, MARGIN, TRAIL = 6, 3, HEIGHT / 12, 8
local ALIGNMENT, COHESION, SEPARATION, TURNING = 0.3, 0.02, 0.1, 0.3

local gpu = cs.open()
local positions, headings = gpu:buffer("vec2", count), gpu:buffer("vec2", count)
local next_headings = gpu:buffer("vec2", count)

math.randomseed(1)
algorithms.map(function()
  return vec2(math.random() * WIDTH, math.random() * HEIGHT)
end, { out = positions })
algorithms.map(function()
  local angle = 2 * math.pi * math.random()
  return vec2(math.cos(angle), math.sin(angle))
end, { out = headings })

local steer = gpu:kernel({ "vec2[]", "vec2[]", "vec2[]", "int[]" }, function(new, old, places, index)
  local i = lang.global_id(0)
  local place, seen, common, middle, away = places[i], 0, vec2(0), vec2(0), vec2(0)
  algorithms.each_neighbour(index, place, function(j, offset)
    -- A boid finds itself too, so `seen` is never 0.
    seen, common, middle = seen + 1, common + old[j], middle + offset
    away = away - offset * math.max(ELBOW_ROOM / (length(offset) + 0.01) - 1, 0)
  end)
  local inward = lang.clamp(place, vec2(MARGIN), vec2(WIDTH, HEIGHT) - MARGIN) - place
  local wish = (ALIGNMENT * common + COHESION * middle) / seen + SEPARATION * away + TURNING * inward / MARGIN
  new[i] = lang.normalize(old[i] + wish)
end)

local function add(position, heading)
  return position + heading
end

-- Many boids can be on one pixel, so they add their light atomically. A pixel is three cells: red, green and blue.
local light = gpu:grid("float", { 3 * WIDTH, HEIGHT })
local draw = gpu:kernel({ "float[,]", "vec2[]", "vec2[]", "float" }, function(out, places, ways, strength)
  local i = lang.global_id(0)
  local x, y = math.floor(places[i].x), math.floor(places[i].y)
  if x >= 0 and x < WIDTH and y >= 0 and y < HEIGHT then
    local colour = 0.55 + 0.45 * lang.cos(lang.atan(ways[i].y, ways[i].x) + vec3(0, 1.2, 2.4))
    for channel = 0, 2 do
      lang.atomic_add(out, out:index(3 * x + channel, y), strength * colour[channel])
    end
  end
end)

---@return number order from 0 where neighbours fly in any direction, to 1 where they all agree
local function agreement()
  local scores = gpu:buffer("float", count)
  gpu
    :kernel({ "float[]", "vec2[]", "vec2[]", "int[]" }, function(out, ways, places, index)
      local i, others, sum = lang.global_id(0), 0, 0.0
      algorithms.each_neighbour(index, places[i], function(j)
        if j ~= i then
          others, sum = others + 1, sum + lang.dot(ways[i], ways[j])
        end
      end)
      out[i] = sum / math.max(others, 1)
    end)
    :run(count, { scores, headings, positions, algorithms.neighbours(positions, SIGHT) })
  return algorithms.sum(scores) / count
end

local before = agreement()
local seconds = gpu:time(function()
  for step = 1, steps do
    local index = algorithms.neighbours(positions, SIGHT)
    steer:run(count, { next_headings, headings, positions, index })
    index:release()
    headings, next_headings = next_headings, headings
    algorithms.map(add, positions, headings, { out = positions })
    if step > steps - TRAIL then
      draw:run(count, { light, positions, headings, 1 - (steps - step) / TRAIL })
    end
  end
end)

local picture = gpu:image("rgba8", { WIDTH, HEIGHT })
gpu
  :kernel({ "image", "float[,]" }, function(out, sums)
    local x, y = lang.global_id()
    local sum = vec3(sums:get(3 * x, y), sums:get(3 * x + 1, y), sums:get(3 * x + 2, y))
    out:set(x, y, 1 - lang.exp(-0.6 * sum - vec3(0.02, 0.03, 0.07)))
  end)
  :run(picture, { picture, light })
picture:save("boids.png")

print(("Flew %d boids %d steps in %.2f s on %s (%s)"):format(count, steps, seconds, gpu.name, gpu.backend))
print(("Agreement among neighbours went from %.2f to %.2f. Wrote boids.png"):format(before, agreement()))
