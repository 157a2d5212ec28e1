-- Each kind of noise over a plane. Usage: noise.lua backend
local cs = require "computeshader"
local lang = require "computeshader.lang"
local measure = require "bench.measure"
local noise = require "computeshader.noise"

local gpu = cs.open(arg[1])
local SIDE, FREQUENCY = 1024, 1 / 200
local out = gpu:grid("float", { SIDE, SIDE })

local function job(name, sample)
  local kernel = gpu:kernel({ "float[,]", "ivec2" }, function(values, origin)
    local x, y = lang.global_id()
    values:set(x, y, sample(x, y, origin))
  end)
  measure.time(name, function()
    kernel:run(out, { out, { 1000000000, -1000000000 } })
    gpu:finish()
  end)
end

for _, kind in ipairs({ "simplex", "smooth_simplex", "perlin", "value", "cubic" }) do
  job(kind .. " 2D, 5 octaves", function(x, y)
    return noise[kind](x, y, { frequency = FREQUENCY, octaves = 5 })
  end)
  job(kind .. " 3D", function(x, y)
    return noise[kind](x, y, x - y, { frequency = FREQUENCY })
  end)
end
job("ridged 2D, 5 octaves", function(x, y)
  return noise.simplex(x, y, { frequency = FREQUENCY, octaves = 5, shape = "ridged" })
end)
job("cellular 2D, 5 octaves", function(x, y)
  return noise.cellular(x, y, { frequency = FREQUENCY, octaves = 5 })
end)
job("voronoi 2D", function(x, y)
  return noise.voronoi(x, y, { frequency = FREQUENCY }).distance
end)
job("voronoi 3D", function(x, y)
  return noise.voronoi(x, y, x - y, { frequency = FREQUENCY }).distance
end)

-- FastNoiseLite has none of these.
job("simplex 4D", function(x, y)
  return noise.simplex(x, y, x - y, x + y, { frequency = FREQUENCY })
end)
job("simplex 2D, 5 octaves, far origin", function(x, y, origin)
  return noise.simplex(x, y, { frequency = FREQUENCY, octaves = 5, origin = origin })
end)
job("simplex 2D, 5 octaves, tiled", function(x, y)
  return noise.simplex(x, y, { frequency = FREQUENCY, octaves = 5, period = SIDE })
end)
job("simplex 2D, 5 octaves, gradient", function(x, y)
  local value, gradient = noise.simplex(x, y, { frequency = FREQUENCY, octaves = 5, gradient = true })
  return value + gradient.x + gradient.y
end)
