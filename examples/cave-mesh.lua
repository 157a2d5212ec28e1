-- Carves a cave in 3D, turns its walls into triangles, and draws them from inside, into cave-mesh.png.
-- Usage: cave-mesh.lua [seed] [width]
local cs = require "computeshader"
local grids = require "computeshader.grids"
local lang = require "computeshader.lang"
local noise = require "computeshader.noise"

local seed, WIDTH = tonumber(arg[1] or 3), tonumber(arg[2] or 960)
if not (seed and WIDTH and seed % 1 == 0 and WIDTH % 2 == 0 and WIDTH >= 16 and WIDTH <= 1600) then
  io.stderr:write(
    "usage: cave-mesh.lua [seed] [width], with a whole seed and an even width from 16 to 1600\n"
  )
  os.exit(2)
end
local HEIGHT, SIZE = math.floor(WIDTH / 2), { 128, 64, 160 }
local global_id, vec2, vec3, mix = lang.global_id, lang.vec2, lang.vec3, lang.mix
local EYE = vec3(64, 30, 14)

local gpu = cs.open()

-- Rock is above 0. A winding hall is roughened by noise, and by taller noise that hangs from its roof.
local rock = gpu:grid("float", SIZE)
local carve = gpu:kernel({ "float[,,]" }, function(field)
  local x, y, z = global_id()
  local hall = lang.length(vec2((x - EYE.x - 14 * math.sin((z - EYE.z) / 24)) / 36, (y - 32) / 19)) - 1
  local spikes = math.max(0, noise.simplex3(x / 9, y / 70, z / 9, seed) - 0.35)
  local clearing = math.max(0, 1 - lang.distance(vec3(x, y, z), EYE) / 26)
  field:set(x, y, z, hall + 0.55 * noise.fbm3(x / 30, y / 22, z / 30, seed, 4) + 2 * spikes - 3 * clearing)
end)
carve:run(rock, { rock })
grids.blur(rock, 0.6, { out = rock })

-- Noise leaves rocks floating in the air. They are the small regions.
local solid = gpu:grid("uint8", SIZE)
local mark = gpu:kernel({ "uint8[]", "float[]" }, function(out, field)
  out[global_id(0)] = field[global_id(0)] > 0 and 1 or 0
end)
mark:run(solid, { solid, rock })
local labels, count, sizes = grids.label(solid)
local clear = gpu:kernel({ "float[]", "int[]", "int[]" }, function(field, regions, cells)
  local i = global_id(0)
  if regions[i] > 0 and cells[regions[i]] < 10000 then
    field[i] = -0.05
  end
end)
clear:run(rock, { rock, labels, sizes })

-- In LÖVE, `out = compute.wrap(gpu, mesh)` would put these in a Mesh. Here kernels draw them.
local vertices, vertex_count = grids.surface(rock)
local triangles = math.floor(vertex_count / 3)

local function vector(list)
  return vec3(list[0], list[1], list[2])
end

---@return any place on the screen, with 1 / depth as its z
local function project(vertex)
  local p = vector(vertex.position) - EYE
  return vec3(WIDTH / 2 + 0.5 * WIDTH * p.x / p.z, HEIGHT / 2 - 0.5 * WIDTH * p.y / p.z, 1 / p.z)
end

local function area(a, b, x, y)
  return (a.x - x) * (b.y - y) - (a.y - y) * (b.x - x)
end

---@return any weights of a triangle's corners at a pixel, each divided by its depth
local function weights_at(a, b, c, x, y)
  return vec3(area(b, c, x, y) * a.z, area(c, a, x, y) * b.z, area(a, b, x, y) * c.z) / area(a, b, c.x, c.y)
end

-- The first run finds how near each pixel's wall is, and the second which triangle that was.
local Vertices = cs.array(grids.Vertex)
local rasterise = gpu:kernel(
  { Vertices, "float[,]", "int[,]", "bool" },
  function(mesh, nearness, owners, again)
    local first = 3 * global_id(0)
    local a, b, c = project(mesh[first]), project(mesh[first + 1]), project(mesh[first + 2])
    local low, high = math.min(a, b, c), math.max(a, b, c)
    if low.z > 0 and high.z < 0.5 then
      for y = math.max(0, math.ceil(low.y)), math.min(HEIGHT - 1, math.floor(high.y)) do
        for x = math.max(0, math.ceil(low.x)), math.min(WIDTH - 1, math.floor(high.x)) do
          local w = weights_at(a, b, c, x, y)
          if w.x > -1e-6 and w.y > -1e-6 and w.z > -1e-6 and w.x + w.y + w.z < 1 then
            local nearest = lang.atomic_max(nearness, nearness:index(x, y), w.x + w.y + w.z)
            if again and w.x + w.y + w.z >= nearest then
              lang.atomic_max(owners, owners:index(x, y), first + 1)
            end
          end
        end
      end
    end
  end
)

local shade = gpu:kernel({ Vertices, "int[,]", "image" }, function(mesh, owners, picture)
  local x, y = global_id()
  local first, haze = owners:get(x, y) - 1, vec3(0.05, 0.22, 0.3)
  local colour = haze
  if first >= 0 then
    local a, b, c = mesh[first], mesh[first + 1], mesh[first + 2]
    local w = weights_at(project(a), project(b), project(c), x, y)
    local function blend(name)
      return (w.x * vector(a[name]) + w.y * vector(b[name]) + w.z * vector(c[name])) / (w.x + w.y + w.z)
    end
    local p, normal = blend("position"), lang.normalize(blend("normal"))
    local to_lamp = EYE + vec3(-6, 3, 12) - p
    local light = math.max(0, lang.dot(normal, lang.normalize(to_lamp)))
      / (0.6 + lang.dot(to_lamp, to_lamp) / 700)
    local strata = 0.5 + 0.5 * noise.simplex3(p.x / 14, p.y / 1.5, p.z / 14, seed)
    local lit = mix(vec3(0.6, 0.33, 0.16), vec3(0.85, 0.62, 0.38), strata) * (light + 0.02)
    colour = mix(lit, haze, lang.smoothstep(15, 140, lang.distance(p, EYE)))
  end
  picture:set(x, y, math.sqrt(colour))
end)

local nearness, owners = gpu:grid("float", { WIDTH, HEIGHT }), gpu:grid("int", { WIDTH, HEIGHT })
local picture = gpu:image("rgba8", { WIDTH, HEIGHT })
rasterise:run(triangles, { vertices, nearness, owners, false })
rasterise:run(triangles, { vertices, nearness, owners, true })
shade:run(picture, { vertices, owners, picture })
picture:save("cave-mesh.png")
print(("Wrote cave-mesh.png: %d triangles, from %d pieces of rock"):format(triangles, count))
