-- Squares a random n x n matrix, with a kernel in each device's own language.
-- Usage: matrix-multiply.lua [n]
local cs = require "computeshader"

local n = tonumber(arg[1] or 512)
if not n or n < 1 or n % 1 ~= 0 then
  io.stderr:write("usage: matrix-multiply.lua [n], where n is a whole number from 1\n")
  os.exit(2)
end

local gpu = cs.open()

-- Each run adds SPAN terms of every sum, which keeps it short: drivers end loops that go on too long.
local SPAN = 4096
local square = gpu:program({
  cl = [[
    kernel void square(global const float *a, global float *product, int n, int first) {
      int column = get_global_id(0), row = get_global_id(1);
      float sum = 0;
      for (int k = first; k < min(n, first + SPAN); k++) sum += a[row * n + k] * a[k * n + column];
      product[row * n + column] += sum;
    }
  ]],
  glsl = [[
    layout(local_size_x = 16, local_size_y = 16) in;
    readonly buffer A { float a[]; };
    buffer Product { float product[]; };
    uniform int n, first;

    void main() {
      int column = int(gl_GlobalInvocationID.x), row = int(gl_GlobalInvocationID.y);
      float sum = 0.0;
      for (int k = first; k < min(n, first + SPAN); k++) sum += a[row * n + k] * a[k * n + column];
      product[row * n + column] += sum;
    }
  ]],
}, { defines = { SPAN = SPAN } })

local product = gpu:buffer("float", n * n)
local matrix = {}
math.randomseed(1)
for i = 1, n * n do
  matrix[i] = math.random()
end
local a = gpu:buffer("float", matrix, { access = "read" })

local function multiply()
  local nanoseconds = 0
  product:fill(0)
  for first = 0, n - 1, SPAN do
    local profile = square:run(
      { n, n },
      { a = a, product = product, n = n, first = first },
      { profile = true }
    )
    nanoseconds = nanoseconds + profile:time_elapsed()
  end
  return nanoseconds
end
multiply() -- drivers finish compiling on the first run
local nanoseconds = multiply()

-- Checks every entry in n * n steps: (A * A) * v must equal A * (A * v) for a random v.
local function times(m, v)
  local result = {}
  for row = 1, n do
    local sum = 0
    for k = 1, n do
      sum = sum + m[(row - 1) * n + k] * v[k]
    end
    result[row] = sum
  end
  return result
end

local v = {}
for i = 1, n do
  v[i] = 1 + math.random()
end
local result = product:totable()
local found, expected = times(result, v), times(matrix, times(matrix, v))
for row = 1, n do
  assert(
    math.abs(found[row] - expected[row]) <= 1e-5 * expected[row],
    "row " .. row .. " differs from the host's"
  )
end

print(("Squared a %d x %d matrix on %s (%s)"):format(n, n, gpu.name, gpu.backend))
print(("It matches the host's; the first entry is %.3f"):format(result[1]))
print(("Device time: %.3f ms"):format(nanoseconds / 1e6))
