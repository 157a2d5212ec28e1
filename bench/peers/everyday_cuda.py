"""bench/everyday.lua's jobs as the same few lines of CUDA, with no checks."""
import cupy
import numpy as np

import measure

SIDE, CUBE, BODIES, RUNS = 4096, 256, 65536, 10
CELLS = SIDE * SIDE

SOURCE = r"""
#define I int i = blockIdx.x * blockDim.x + threadIdx.x;
#define XY int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
__device__ int clamp(int v, int n) { return min(max(v, 0), n - 1); }
__device__ unsigned mix(unsigned h, unsigned word) {
  h = (h ^ word) + 0x9E3779B9u;
  h = (h ^ (h >> 16)) * 0x7FEB352Du;
  h = (h ^ (h >> 15)) * 0x846CA68Bu;
  return h ^ (h >> 16);
}
__device__ float corner(unsigned line, int j, float x, float y) {
  unsigned bits = mix(line, j);
  float t = fmaxf(0.5f - (x * x + y * y), 0), u = bits & 1 ? -x : x, v = bits & 2 ? -y : y;
  return (t * t) * (t * t) * (bits & 4 ? 0.38268343f * u + 0.92387953f * v : 0.92387953f * u + 0.38268343f * v);
}
__device__ float simplex(float x, float y, unsigned key) {
  const float G = 0.21132487f;
  float skew = (x + y) * 0.3660254f, fi = floorf(x + skew), fj = floorf(y + skew);
  float across = x + skew - 0.25f - fi + 0.25f, up = y + skew - fj, u = across - (across + up) * G, v = up - (across + up) * G;
  int i = fi, j = fj, lower = across > up;
  unsigned left = mix(mix(0, key), i), right = mix(mix(0, key), i + 1);
  return 99.2f * (corner(left, j, u, v) + corner(right, j + 1, u + (2 * G - 1), v + (2 * G - 1))
    + corner(lower ? right : left, lower ? j : j + 1, u + (lower ? G - 1 : G), v + (lower ? G : G - 1)));
}
__device__ int cell(const int *a, int x, int y, int n, int outside) {
  return x >= 0 && y >= 0 && x < n && y < n ? a[y * n + x] : outside;
}
__device__ float uniform(unsigned first, unsigned second, unsigned draws) {
  return (mix(mix(first, draws), second) >> 8) / 16777216.0f;
}
struct Particle { float4 position, velocity; };
extern "C" {
__global__ void life(const int *a, int *b, int n) {
  XY int count = 0;
  for (int dy = -1; dy <= 1; dy++) for (int dx = -1; dx <= 1; dx++) count += a[(y + dy + n) % n * n + (x + dx + n) % n];
  b[y * n + x] = count == 3 || (count == 4 && a[y * n + x] == 1);
}
__global__ void blur(const float *a, float *b, int n) {
  XY float sum = 0;
  for (int dy = -4; dy <= 4; dy++) for (int dx = -4; dx <= 4; dx++) sum += a[clamp(y + dy, n) * n + clamp(x + dx, n)];
  b[y * n + x] = sum / 81;
}
__global__ void bodies(const float4 *at, float4 *out, int n) {
  I float4 own = at[i], pull = {};
  for (int j = 0; j < n; j++) {
    float4 other = at[j];
    float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z, r = rsqrtf(x * x + y * y + z * z + 0.01f);
    r = r * r * r; pull.x += x * r; pull.y += y * r; pull.z += z * r;
  }
  out[i] = pull;
}
__global__ void fbm(float *out, int n) {
  XY float sum = 0, weights = 0, weight = 1, frequency = 1, u = x / 200.0f, v = y / 200.0f;
  for (int octave = 1; octave <= 5; octave++) {
    sum += weight * simplex(u * frequency + octave * 0.618f, v * frequency - octave * 0.618f, mix(mix(0, 1), octave));
    weights += weight; weight *= 0.5f; frequency *= 2;
  }
  out[y * n + x] = sum / weights;
}
__global__ void heat(const float *a, float *b, int n) {
  XY int z = blockIdx.z;
  #define AT(x, y, z) a[(clamp(z, n) * n + clamp(y, n)) * n + clamp(x, n)]
  float around = AT(x - 1, y, z) + AT(x + 1, y, z) + AT(x, y - 1, z) + AT(x, y + 1, z) + AT(x, y, z - 1) + AT(x, y, z + 1);
  b[(z * n + y) * n + x] = 0.4f * a[(z * n + y) * n + x] + 0.1f * around;
}
__global__ void waves(const float *now, float *last, int width, int height) {
  I int x = i % width, y = i / width;
  if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
    last[i] = 0.25f * (now[i - 1] + now[i + 1] + now[i - width] + now[i + width]) - 0.5f * last[i];
}
__global__ void particles(Particle *all, float dt) {
  I Particle p = all[i];
  p.velocity.y -= 9.8f * dt;
  p.position.x += p.velocity.x * dt; p.position.y += p.velocity.y * dt;
  p.position.z += p.velocity.z * dt; p.position.w += p.velocity.w * dt;
  if (p.position.y < 0) { p.position.y = -p.position.y; p.velocity.y *= -0.8f; }
  all[i] = p;
}
__global__ void march(float *out, int n) {
  XY float u = 2.0f * x / n - 1, v = 2.0f * y / n - 1, w = rsqrtf(u * u + v * v + 1), t = 0;
  u *= w; v *= w;
  for (int k = 0; k < 64; k++) {
    float a = u * t - 2 * floorf(u * t * 0.5f) - 1, b = v * t, c = w * t - 4;
    float distance = fminf(sqrtf(a * a + b * b + c * c) - 0.7f, b + 1);
    if (distance < 0.001f || t > 20) break;
    t += distance;
  }
  out[y * n + x] = t;
}
__global__ void sand(const int *a, int *b, int n, int frame) {
  XY int side = (y + frame) % 2 * 2 - 1, below = cell(a, x, y + 1, n, 1), beside = cell(a, x - side, y, n, 1);
  if (a[y * n + x] == 1) b[y * n + x] = !(below == 0 || (cell(a, x + side, y + 1, n, 1) == 0 && cell(a, x + side, y, n, 1) == 0));
  else b[y * n + x] = (beside == 1 && cell(a, x - side, y - 1, n, 0) == 1) || cell(a, x, y - 1, n, 0) == 1;
}
__global__ void gather(const float *values, const int *indices, float *out) { I out[i] = values[indices[i]]; }
__global__ void row(const float *matrix, const float *vector, float *out, int columns, int rows) {
  I float sum = 0;
  if (i >= rows) return;
  for (int column = 0; column < columns; column++) sum += matrix[i * columns + column] * vector[column];
  out[i] = sum;
}
__global__ void plasma(float *out, int n, float time) {
  XY float u = x * 0.01f, v = y * 0.01f;
  out[y * n + x] = sinf(u + time) + cosf(v - time) * expf(-0.1f * sqrtf(u * u + v * v));
}
__global__ void darts(int *hits, int seed) {
  I unsigned first = mix(seed, i), second = ~seed + i * 0x3C6EF373u;
  int count = 0;
  for (int k = 0; k < 16; k++) {
    float x = uniform(first, second, 2 * k), y = uniform(first, second, 2 * k + 1);
    if (x * x + y * y < 1) count++;
  }
  hits[i] = count;
}
}"""

module = cupy.RawModule(code=SOURCE)
random = np.random.default_rng(1)
cells, indices = (cupy.asarray(random.integers(0, top, CELLS, np.int32)) for top in (2, CELLS))
field = cupy.asarray(random.random(CELLS, np.float32))
next_cells, next_field = cupy.zeros_like(cells), cupy.zeros_like(field)


def job(names, kernel, size, *arguments):
    group = (256, 1, 1) if len(size) == 1 else (32, 8, 1)
    groups = tuple(-(-items // extent) for items, extent in zip(size, group))
    given = tuple(np.int32(a) if type(a) is int else np.float32(a) if type(a) is float else a for a in arguments)
    function = module.get_function(kernel)

    def work():
        for _ in range(RUNS):
            function(groups, group, given)
        cupy.cuda.Device().synchronize()

    measure.median(work)
    milliseconds = measure.median(work) / RUNS * 1e3
    for name in names.split("; "):
        measure.report(name, milliseconds, "ms")


PLANE, ROWS = (SIDE, SIDE), CELLS // 200
job("Life, flat; Life, grid of int; Life, grid of uint8", "life", PLANE, cells, next_cells, SIDE)
job("9x9 blur, flat; 9x9 blur, grid", "blur", PLANE, field, next_field, SIDE)
job("n-body", "bodies", (BODIES,), field, next_field, BODIES)
job("fbm2", "fbm", PLANE, next_field, SIDE)
job("heat in 3D", "heat", (CUBE, CUBE, CUBE), field, next_field, CUBE)
job("waves, by one id", "waves", (CELLS,), field, next_field, SIDE, SIDE)
job("particles", "particles", (CELLS // 4,), cupy.zeros(CELLS * 2, np.float32), 0.01)
job("ray marcher", "march", PLANE, next_field, SIDE)
job("falling sand", "sand", PLANE, cells, next_cells, SIDE, 1)
job("gather", "gather", (CELLS,), field, indices, next_field)
job("loop over a row", "row", (ROWS,), field, field, next_field, 200, ROWS)
job("plasma", "plasma", PLANE, next_field, SIDE, 1.5)
job("darts, by math.random", "darts", (CELLS,), next_cells, 1)
