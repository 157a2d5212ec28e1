"""bench/everyday.lua's jobs in Taichi. Usage: everyday_taichi.py cuda|cpu"""
import os
import sys

os.environ["ENABLE_TAICHI_HEADER_PRINT"] = "False"

import numpy as np
import taichi as ti

import measure

on_gpu = sys.argv[1] == "cuda"
ti.init(
    arch=ti.cuda if on_gpu else ti.cpu,
    enable_fallback=False,  # or the CPU's figures could land in a GPU's table
    device_memory_GB=2,
    offline_cache=False,
    unrolling_limit=0,
    log_level=ti.ERROR,
)
SIDE, CUBE, BODIES, RUNS = (4096, 256, 65536, 10) if on_gpu else (1024, 96, 4096, 1)
CELLS = SIDE * SIDE
Array, vec3, vec4 = ti.types.ndarray(), ti.math.vec3, ti.math.vec4
Particle = ti.types.struct(position=vec4, velocity=vec4)


@ti.func
def clamp(v, n):
    return min(max(v, 0), n - 1)


@ti.kernel
def life(before: Array, after: Array, n: int):
    for y, x in ti.ndrange(n, n):
        count = 0
        for dy, dx in ti.static(ti.ndrange((-1, 2), (-1, 2))):
            count += before[(y + dy) % n * n + (x + dx) % n]
        after[y * n + x] = int(count == 3 or (count == 4 and before[y * n + x] == 1))


@ti.kernel
def blur(source: Array, out: Array, n: int):
    for y, x in ti.ndrange(n, n):
        total = 0.0
        for dy, dx in ti.static(ti.ndrange((-4, 5), (-4, 5))):
            total += source[clamp(y + dy, n) * n + clamp(x + dx, n)]
        out[y * n + x] = total / 81


@ti.kernel
def bodies(at: Array, out: Array):
    for i in at:
        pull = vec3(0)
        for j in range(at.shape[0]):
            d = at[j].xyz - at[i].xyz
            r = 1 / ti.sqrt(d.dot(d) + 0.01)
            pull += d * (r * r * r)
        out[i] = vec4(pull, 0)


@ti.func
def mix(state, word):
    h = (ti.u32(state) ^ ti.u32(word)) + ti.u32(0x9E3779B9)
    h = (h ^ (h >> 16)) * ti.u32(0x7FEB352D)
    h = (h ^ (h >> 15)) * ti.u32(0x846CA68B)
    return h ^ (h >> 16)


@ti.func
def corner(line, j, x, y):
    bits, t = mix(line, j), max(0.5 - (x * x + y * y), 0.0)
    u, v = ti.select(bits & 1, -x, x), ti.select(bits & 2, -y, y)
    return (t * t) * (t * t) * ti.select(bits & 4, 0.38268343 * u + 0.92387953 * v, 0.92387953 * u + 0.38268343 * v)


@ti.func
def simplex(x, y, key):
    skew, g = (x + y) * 0.3660254, 0.21132487
    i, j = ti.floor(x + skew, int), ti.floor(y + skew, int)
    across, up = x + skew - i, y + skew - j
    u, v, step = across - (across + up) * g, up - (across + up) * g, int(across > up)
    left, right = mix(mix(0, key), i), mix(mix(0, key), i + 1)
    middle = corner(ti.select(step, right, left), j + 1 - step, u - step + g, v - (1 - step) + g)
    return 99.2 * (corner(left, j, u, v) + middle + corner(right, j + 1, u - 1 + 2 * g, v - 1 + 2 * g))


@ti.kernel
def fbm(out: Array, n: int):
    for y, x in ti.ndrange(n, n):
        total, weights, weight, frequency = 0.0, 0.0, 1.0, 1.0
        for octave in range(1, 6):
            shift, key = octave * 0.618, mix(mix(0, 1), octave)
            total += weight * simplex(x / 200 * frequency + shift, y / 200 * frequency - shift, key)
            weights, weight, frequency = weights + weight, weight * 0.5, frequency * 2
        out[y * n + x] = total / weights


@ti.kernel
def heat(a: Array, b: Array, n: int):
    for z, y, x in a:
        around = a[z, y, clamp(x - 1, n)] + a[z, y, clamp(x + 1, n)] + a[z, clamp(y - 1, n), x]
        around += a[z, clamp(y + 1, n), x] + a[clamp(z - 1, n), y, x] + a[clamp(z + 1, n), y, x]
        b[z, y, x] = 0.4 * a[z, y, x] + 0.1 * around


@ti.kernel
def waves(now: Array, last: Array, width: int, height: int):
    for i in now:
        x, y = i % width, i // width
        if x > 0 and y > 0 and x < width - 1 and y < height - 1:
            last[i] = 0.25 * (now[i - 1] + now[i + 1] + now[i - width] + now[i + width]) - 0.5 * last[i]


@ti.kernel
def particles(every: ti.template(), dt: float):
    for i in every:
        p = every[i]
        p.velocity.y -= 9.8 * dt
        p.position += p.velocity * dt
        if p.position.y < 0:
            p.position.y, p.velocity.y = -p.position.y, -0.8 * p.velocity.y
        every[i] = p


@ti.kernel
def march(out: Array, n: int):
    for y, x in ti.ndrange(n, n):
        direction, t = vec3(2 * x / n - 1, 2 * y / n - 1, 1).normalized(), 0.0
        for _ in range(64):
            p = direction * t
            distance = min(vec3(p.x - 2 * ti.floor(p.x * 0.5) - 1, p.y, p.z - 4).norm() - 0.7, p.y + 1)
            if distance < 0.001 or t > 20:
                break
            t += distance
        out[y * n + x] = t


@ti.func
def cell(a: ti.template(), x, y, n, outside):
    value = outside
    if 0 <= x < n and 0 <= y < n:
        value = a[y * n + x]
    return value


@ti.kernel
def sand(a: Array, b: Array, n: int, frame: int):
    for y, x in ti.ndrange(n, n):
        side = (y + frame) % 2 * 2 - 1
        if a[y * n + x] == 1:
            slides = cell(a, x + side, y + 1, n, 1) == 0 and cell(a, x + side, y, n, 1) == 0
            b[y * n + x] = int(not (cell(a, x, y + 1, n, 1) == 0 or slides))
        else:
            arrives = cell(a, x - side, y, n, 1) == 1 and cell(a, x - side, y - 1, n, 0) == 1
            b[y * n + x] = int(cell(a, x, y - 1, n, 0) == 1 or arrives)


@ti.kernel
def gather(values: Array, indices: Array, out: Array):
    for i in out:
        out[i] = values[indices[i]]


@ti.kernel
def row(matrix: Array, vector: Array, out: Array, columns: int, rows: int):
    for i in range(rows):
        total = 0.0
        for column in range(columns):
            total += matrix[i * columns + column] * vector[column]
        out[i] = total


@ti.kernel
def plasma(out: Array, n: int, time: float):
    for y, x in ti.ndrange(n, n):
        u, v = x * 0.01, y * 0.01
        out[y * n + x] = ti.sin(u + time) + ti.cos(v - time) * ti.exp(-0.1 * ti.sqrt(u * u + v * v))


@ti.kernel
def darts(hits: Array):
    for i in hits:
        count = 0
        for _ in range(16):
            x, y = ti.random(), ti.random()
            if x * x + y * y < 1:
                count += 1
        hits[i] = count


def put(values, kind, shape=None):
    array = ti.ndarray(kind, shape or len(values))
    array.from_numpy(values)
    return array


def job(names, kernel, *arguments):
    def work():
        for _ in range(RUNS):
            kernel(*arguments)
        ti.sync()

    if on_gpu:
        measure.median(work)  # its clock has dropped during the build
    milliseconds = measure.median(work) / RUNS * 1e3
    for name in names.split("; "):
        measure.report(name, milliseconds, "ms")


random = np.random.default_rng(1)
cells, next_cells, indices = (put(random.integers(0, top, CELLS, np.int32), ti.i32) for top in (2, 2, CELLS))
field, next_field = (put(random.random(CELLS, np.float32), ti.f32) for _ in range(2))
places, pulls = (put(random.random((BODIES, 4), np.float32), vec4) for _ in range(2))
cubes = [put(random.random((CUBE,) * 3, np.float32), ti.f32, (CUBE,) * 3) for _ in range(2)]

job("Life, flat; Life, grid of int; Life, grid of uint8", life, cells, next_cells, SIDE)
job("9x9 blur, flat; 9x9 blur, grid", blur, field, next_field, SIDE)
job("n-body", bodies, places, pulls)
job("fbm2", fbm, next_field, SIDE)
job("heat in 3D", heat, *cubes, CUBE)
job("waves, by one id", waves, field, next_field, SIDE, SIDE)
job("particles", particles, Particle.field(shape=CELLS // 4), 0.01)
job("ray marcher", march, next_field, SIDE)
job("falling sand", sand, cells, next_cells, SIDE, 1)
job("gather", gather, field, indices, next_field)
job("loop over a row", row, field, field, next_field, 200, CELLS // 200)
job("plasma", plasma, next_field, SIDE, 1.5)
job("darts, by math.random", darts, next_cells)
