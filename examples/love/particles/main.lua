-- 100,000 particles, drawn from a Mesh that a kernel moves. Hold the mouse button to pull them.
local compute = require "computeshader.love"
local cs = require "computeshader"
local lang = require "computeshader.lang"
local noise = require "computeshader.noise"

local global_id, length, mix, vec2, vec4 = lang.global_id, lang.length, lang.mix, lang.vec2, lang.vec4

local COUNT, LIFE_SECONDS = 100000, 8
local WIDTH, HEIGHT = love.graphics.getDimensions()

-- The same bytes, as LÖVE and as the kernel see them. LÖVE ignores attributes that no shader reads.
local VERTEX = { { "VertexPosition", "float", 2 }, { "Velocity", "float", 2 }, { "VertexColor", "float", 4 } }
local Particle = cs.struct({ { "position", "vec2" }, { "velocity", "vec2" }, { "color", "vec4" } })

-- The wind blows along the contours of a noise, which makes whirls.
local function wind(position, time)
  local x, y, z = position.x / 300, position.y / 300, time / 15
  local here = noise.simplex3(x, y, z)
  return 4000 * vec2(noise.simplex3(x, y + 0.01, z) - here, here - noise.simplex3(x + 0.01, y, z))
end

local function move(particles, time, dt, mouse, pull)
  local i = global_id(0)
  local particle = particles[i]
  -- Alpha is also the life that is left. New particles get any amount, so that they never end together.
  local life = particle.color.a - dt / LIFE_SECONDS
  if life <= 0 then
    local seed = math.floor(time * 1000)
    particle.position = vec2(noise.random(i, 0, seed) * WIDTH, noise.random(i, 1, seed) * HEIGHT)
    particle.velocity, life = vec2(0), noise.random(i, 2, seed)
  end
  local towards = mouse - particle.position
  local force = 5 * (wind(particle.position, time) - particle.velocity)
    + pull * towards / (length(towards) + 20)
  particle.velocity = particle.velocity + force * dt
  particle.position = particle.position + particle.velocity * dt
  local heat = lang.smoothstep(30, 150, length(particle.velocity))
  particle.color = mix(vec4(0.15, 0.4, 1, life), vec4(1, 0.45, 0.12, life), heat)
  particles[i] = particle
end

local gpu = compute.open()
local mesh = love.graphics.newMesh(VERTEX, COUNT, "points")
local particles = compute.wrap(gpu, mesh, Particle)
local kernel = gpu:kernel({ cs.array(Particle), "float", "float", "vec2", "float" }, move)
local time = 0

function love.update(dt)
  dt = math.min(dt, 0.05)
  time = time + dt
  kernel:run(particles, {
    particles = particles,
    time = time,
    dt = dt,
    mouse = { love.mouse.getPosition() },
    pull = love.mouse.isDown(1) and 2000 or 0,
  })
end

function love.draw()
  love.graphics.setBlendMode("add")
  love.graphics.draw(mesh)
  love.graphics.setBlendMode("alpha")
  local status = "%d particles at %d frames a second on %s. Hold the mouse button to pull them."
  love.graphics.print(status:format(COUNT, love.timer.getFPS(), gpu.name), 10, 10)
end

function love.keypressed(key)
  if key == "escape" then
    love.event.quit()
  end
end
