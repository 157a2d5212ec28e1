-- A cold build against loading a binary, and against a build in the background. Usage: binaries.lua cl|gl
-- Each round is a process of its own with empty driver caches, which is what a user's first start is like.
local cs = require "computeshader"
local lang = require "computeshader.lang"
local measure = require "bench.measure"
local noise = require "computeshader.noise"

local backend, way, path = arg[1], arg[2], arg[3]
local ROUNDS = 3

-- Terrain of eight octaves, warped by itself.
local TERRAIN = [[
  float corner(int x, int y) { return sin(FLOAT(x) * 12.9898f + FLOAT(y) * 78.233f); }
  float noise(float x, float y) {
    int i = INT(floor(x)), j = INT(floor(y));
    float u = smoothstep(0.0f, 1.0f, x - floor(x)), v = smoothstep(0.0f, 1.0f, y - floor(y));
    return mix(mix(corner(i, j), corner(i + 1, j), u), mix(corner(i, j + 1), corner(i + 1, j + 1), u), v);
  }
  float octaves(float x, float y) {
    float sum = 0.0f;
    for (int i = 0; i < 8; i++) sum += noise(x * exp2(FLOAT(i)), y * exp2(FLOAT(i))) * exp2(FLOAT(-i));
    return sum;
  }
  float height(int i) {
    float x = FLOAT(i & 255) / 64.0f, y = FLOAT(i >> 8) / 64.0f;
    return octaves(x + octaves(x, y + 5.0f), y + octaves(x + 9.0f, y));
  }
]]
local SOURCE = {
  cl = "#define FLOAT(x) (float)(x)\n#define INT(x) (int)(x)\n"
    .. TERRAIN
    .. "kernel void terrain(global float *map) { map[get_global_id(0)] = height(get_global_id(0)); }",
  glsl = "#define FLOAT float\n#define INT int\nlayout(local_size_x = 64) in;\nbuffer Map { float map[]; };\n"
    .. TERRAIN
    .. "void main() { map[gl_GlobalInvocationID.x] = height(int(gl_GlobalInvocationID.x)); }",
}

local function terrain(heights)
  local x, y = lang.global_id()
  heights:set(x, y, noise.simplex(x, y, { frequency = 1 / 64, octaves = 8 }))
end

if way == "background" then
  -- What a game feels is the longest that any one call takes.
  local gpu = cs.open(backend)
  local heights, longest = gpu:grid("float", { 64, 64 }), 0
  local function timed(call, ...)
    local start = measure.now()
    local result = call(...)
    longest = math.max(longest, measure.now() - start)
    return result
  end
  local start = measure.now()
  local kernel = timed(gpu.kernel, gpu, { "float[,]" }, terrain, { async = true })
  repeat
    timed(gpu.poll, gpu)
  until timed(kernel.ready, kernel, heights, { heights })
  timed(kernel.run, kernel, heights, { heights })
  gpu:finish()
  print(longest, measure.now() - start)
  return
elseif way then
  local gpu = cs.open(backend)
  local map = gpu:buffer("float", 64)
  local start = measure.now()
  local program = way == "build" and gpu:program(SOURCE) or gpu:load(path)
  local kernel = program:kernel()
  local ready = measure.now()
  kernel:run(map, { map })
  gpu:finish()
  print(ready - start, measure.now() - start)
  if way == "build" then
    local file = assert(io.open(path, "wb"))
    file:write(program:binary())
    file:close()
  end
  return
end

-- Mesa has no binaries with its cache off, so the caches are new folders instead.
local COMMAND = 'cache=$(mktemp -d); XDG_CACHE_HOME="$cache" POCL_CACHE_DIR="$cache" MESA_SHADER_CACHE_DIR="$cache" '
  .. 'CUDA_CACHE_DISABLE=1 __GL_SHADER_DISK_CACHE=0 %s %s %s %s %s; rm -rf "$cache"'

local medians = {}
path = os.tmpname()
for _, each in ipairs({ "build", "load", "background" }) do
  local times = { {}, {} }
  for round = 1, ROUNDS do
    local pipe = assert(io.popen(COMMAND:format(arg[-1], arg[0], backend, each, path)))
    for i = 1, 2 do
      times[i][round] = assert(pipe:read("*n"), "a round failed")
    end
    pipe:close()
  end
  medians[each] = { measure.middle(times[1]), measure.middle(times[2]) }
end
os.remove(path)

for i, goal in ipairs({ "to a Kernel", "to the first result" }) do
  measure.report("cold build, " .. goal, medians.build[i] * 1e3, "ms")
  measure.report("binary, " .. goal, medians.load[i] * 1e3, "ms")
  measure.report("speed-up, " .. goal, medians.build[i] / medians.load[i], "x")
end
measure.report("Lua kernel with async, the longest call", medians.background[1] * 1e3, "ms")
measure.report("Lua kernel with async, to the first result", medians.background[2] * 1e3, "ms")
