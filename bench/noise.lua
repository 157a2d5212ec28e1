-- Each kind of noise over a plane. Usage: noise.lua backend
local cs = require "computeshader"
local lang = require "computeshader.lang"
local measure = require "bench.measure"
local noise = require "computeshader.noise"

local gpu = cs.open(arg[1])
local PERIOD, FREQUENCY = 1024, 1 / 200
-- peers/noise.py has the same sizes.
local planes =
  { gpu:grid("float", { 64, 64 }), gpu:grid("float", { 333, 201 }), gpu:grid("float", { 1024, 1024 }) }

local function job(name, sample)
  local kernel = gpu:kernel({ "float[,]", "ivec2" }, function(values, origin)
    local x, y = lang.global_id()
    values:set(x, y, sample(x, y, origin))
  end)
  for _, out in ipairs(planes) do
    measure.time(("%s, over %d x %d"):format(name, out.width, out.height), function()
      kernel:run(out, { out, { 1000000000, -1000000000 } })
      gpu:finish()
    end)
  end
end

for _, kind in ipairs({ "simplex", "smooth_simplex", "perlin", "value", "cubic" }) do
  job(kind .. " 2D, 5 octaves", function(x, y)
    return noise[kind](x, y, { frequency = FREQUENCY, octaves = 5 })
  end)
  job(kind .. " 3D", function(x, y)
    return noise[kind](x, y, x - y, { frequency = FREQUENCY })
  end)
end
for _, shape in ipairs({ "ridged", "billow", "pingpong" }) do
  job(shape .. " 2D, 5 octaves", function(x, y)
    return noise.simplex(x, y, { frequency = FREQUENCY, octaves = 5, shape = shape })
  end)
end
job("cellular 2D, 5 octaves", function(x, y)
  return noise.cellular(x, y, { frequency = FREQUENCY, octaves = 5 })
end)
job("voronoi 2D", function(x, y)
  return noise.voronoi(x, y, { frequency = FREQUENCY }).distance
end)
job("voronoi 3D", function(x, y)
  return noise.voronoi(x, y, x - y, { frequency = FREQUENCY }).distance
end)
job("random numbers", function(x, y)
  return noise.random(x, y, 1)
end)
job("normal random numbers", function(x, y)
  return noise.normal(x, y, 1)
end)

-- The peer has none of these.
job("warped simplex 2D", function(x, y)
  return noise.simplex(noise.warp(x, y, { frequency = FREQUENCY }), { frequency = FREQUENCY })
end)
job("curl 2D", function(x, y)
  return lang.length(noise.curl(x, y, { frequency = FREQUENCY }))
end)
job("curl 3D", function(x, y)
  return lang.length(noise.curl(x, y, x - y, { frequency = FREQUENCY }))
end)
job("simplex 4D", function(x, y)
  return noise.simplex(x, y, x - y, x + y, { frequency = FREQUENCY })
end)
job("simplex 2D, 5 octaves, far origin", function(x, y, origin)
  return noise.simplex(x, y, { frequency = FREQUENCY, octaves = 5, origin = origin })
end)
job("simplex 2D, 5 octaves, tiled", function(x, y)
  return noise.simplex(x, y, { frequency = FREQUENCY, octaves = 5, period = PERIOD })
end)
job("simplex 2D, 5 octaves, gradient", function(x, y)
  local value, gradient = noise.simplex(x, y, { frequency = FREQUENCY, octaves = 5, gradient = true })
  return value + gradient.x + gradient.y
end)
