-- Moves a disc of stars under their own gravity. The bodies are Lua tables here and structs on the device.
-- Usage: n-body.lua [bodies] [steps]
local cs = require "computeshader"

local count, steps = tonumber(arg[1] or 1024), tonumber(arg[2] or 100)
if not (count and steps and count >= 2 and steps >= 0 and count % 1 == 0 and steps % 1 == 0) then
  io.stderr:write("usage: n-body.lua [bodies] [steps], with 2 or more bodies\n")
  os.exit(2)
end

local SOFTENING, TIME_STEP = 0.01, 0.002
local Body = cs.struct { { "position", "vec3" }, { "velocity", "vec3" }, { "mass", "float" } }

local gpu = cs.open()
local advance = gpu:program({
  cl = [[
    typedef struct { float3 position, velocity; float mass; } Body;

    kernel void advance(global const Body *before, global Body *after, float time_step) {
      Body body = before[get_global_id(0)];
      for (int i = 0; i < COUNT; i++) {
        float3 way = before[i].position - body.position;
        float nearness = rsqrt(dot(way, way) + (float)SOFTENING);
        body.velocity += way * (before[i].mass * nearness * nearness * nearness * time_step);
      }
      body.position += body.velocity * time_step;
      after[get_global_id(0)] = body;
    }
  ]],
  glsl = [[
    layout(local_size_x = 64) in;
    struct Body { vec3 position, velocity; float mass; };
    readonly buffer Before { Body before[]; };
    writeonly buffer After { Body after[]; };
    uniform float time_step;

    void main() {
      Body body = before[gl_GlobalInvocationID.x];
      for (int i = 0; i < COUNT; i++) {
        vec3 way = before[i].position - body.position;
        float nearness = inversesqrt(dot(way, way) + SOFTENING);
        body.velocity += way * (before[i].mass * nearness * nearness * nearness * time_step);
      }
      body.position += body.velocity * time_step;
      after[gl_GlobalInvocationID.x] = body;
    }
  ]],
}, { defines = { COUNT = count, SOFTENING = SOFTENING } })

-- A sunflower's spiral fills the disc evenly.
local bodies = {}
for i = 1, count do
  local radius, angle = math.sqrt(i / count), i * math.pi * (3 - math.sqrt(5))
  local x, y = radius * math.cos(angle), radius * math.sin(angle)
  bodies[i] = { position = { x, y, 0.05 * math.sin(i) }, velocity = { -y, x, 0 }, mass = 1 / count }
end

---@param list table[]
---@return number spin the angular momentum, which gravity keeps
---@return number spread the mean distance from the centre, which it does not
local function measure(list)
  local spin, spread = 0, 0
  for _, body in ipairs(list) do
    local p, v = body.position, body.velocity
    spin = spin + body.mass * (p[1] * v[2] - p[2] * v[1])
    spread = spread + math.sqrt(p[1] ^ 2 + p[2] ^ 2 + p[3] ^ 2) / count
  end
  return spin, spread
end

local before, after = gpu:buffer(Body, bodies), gpu:buffer(Body, count)
local seconds = gpu:time(function()
  for _ = 1, steps do
    advance:run(before, { before = before, after = after, time_step = TIME_STEP })
    before, after = after, before
  end
end)

print(("Moved %d bodies %d steps in %.3f s on %s (%s)"):format(count, steps, seconds, gpu.name, gpu.backend))
print(("Before: angular momentum %.4f, mean distance %.4f"):format(measure(bodies)))
print(("After:  angular momentum %.4f, mean distance %.4f"):format(measure(before:totable())))
