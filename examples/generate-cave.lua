-- Grows a cave with a cellular automaton, and writes cave.png.
-- Usage: generate-cave.lua [seed]
local cs = require "computeshader"

local WIDTH, HEIGHT, STEPS, ALIVE_AT_START = 800, 600, 8, 0.45

local seed = tonumber(arg[1] or 1)
if not seed or seed % 1 ~= 0 or seed < 0 or seed >= 2 ^ 31 then
  io.stderr:write("usage: generate-cave.lua [seed], where seed is a whole number from 0 to 2147483647\n")
  os.exit(2)
end

local gpu = cs.open()

local step = gpu:program({
  cl = [[
    kernel void evolve(global const int *before, global int *after, write_only image2d_t picture) {
      int x = get_global_id(0), y = get_global_id(1), neighbours = -before[y * WIDTH + x];
      for (int j = max(y - 1, 0); j <= min(y + 1, HEIGHT - 1); j++)
        for (int i = max(x - 1, 0); i <= min(x + 1, WIDTH - 1); i++) neighbours += before[j * WIDTH + i];
      int alive = before[y * WIDTH + x] ? neighbours >= 3 : neighbours > 4;
      after[y * WIDTH + x] = alive;
      write_imagef(picture, (int2)(x, y), (float4)(alive));
    }
  ]],
  glsl = [[
    layout(local_size_x = 16, local_size_y = 16) in;
    readonly buffer Before { int before[]; };
    writeonly buffer After { int after[]; };
    layout(r8) writeonly uniform image2D picture;

    void main() {
      int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y), neighbours = -before[y * WIDTH + x];
      for (int j = max(y - 1, 0); j <= min(y + 1, HEIGHT - 1); j++)
        for (int i = max(x - 1, 0); i <= min(x + 1, WIDTH - 1); i++) neighbours += before[j * WIDTH + i];
      bool alive = before[y * WIDTH + x] == 1 ? neighbours >= 3 : neighbours > 4;
      after[y * WIDTH + x] = int(alive);
      imageStore(picture, ivec2(x, y), vec4(alive));
    }
  ]],
}, { defines = { WIDTH = WIDTH, HEIGHT = HEIGHT } })

-- Our own generator, so that a seed gives the same cave on every Lua.
local cells, state = {}, seed % 2147483646 + 1
for i = 1, WIDTH * HEIGHT do
  state = state * 48271 % 2147483647
  cells[i] = state / 2147483647 < ALIVE_AT_START and 1 or 0
end

-- One run a step, between two buffers: a barrier would not hold across groups.
local before, after = gpu:buffer("int", cells), gpu:buffer("int", #cells)
local picture = gpu:image("r8", { WIDTH, HEIGHT })
for _ = 1, STEPS do
  step:run(picture, { before = before, after = after, picture = picture })
  before, after = after, before
end

picture:save("cave.png")
print(("Wrote cave.png, grown from seed %d on %s (%s)"):format(seed, gpu.name, gpu.backend))
