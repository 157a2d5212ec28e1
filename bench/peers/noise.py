"""bench/noise.lua with FastNoiseLite, and with NumPy for random numbers, on one core."""
import numpy as np
from pyfastnoiselite.pyfastnoiselite import FastNoiseLite, FractalType, NoiseType

import measure

SIZES = (64, 64), (333, 201), (1024, 1024)


def job(name, kind, axes, fractal=FractalType.FractalType_None):
    noise = FastNoiseLite(0)
    noise.noise_type, noise.fractal_type = kind, fractal
    noise.fractal_octaves, noise.frequency = 5, 1 / 200
    for width, height in SIZES:
        x, y = np.indices((width, height), np.float32).reshape(2, -1)
        places = np.vstack([x, y, x - y][:axes])
        measure.time(f"{name}, over {width} x {height}", lambda: noise.gen_from_coords(places))


for name, kind in [
    ("simplex", NoiseType.NoiseType_OpenSimplex2),
    ("smooth_simplex", NoiseType.NoiseType_OpenSimplex2S),
    ("perlin", NoiseType.NoiseType_Perlin),
    ("value", NoiseType.NoiseType_Value),
    ("cubic", NoiseType.NoiseType_ValueCubic),
]:
    job(f"{name} 2D, 5 octaves", kind, 2, FractalType.FractalType_FBm)
    job(f"{name} 3D", kind, 3)
job("ridged 2D, 5 octaves", NoiseType.NoiseType_OpenSimplex2, 2, FractalType.FractalType_Ridged)
job("pingpong 2D, 5 octaves", NoiseType.NoiseType_OpenSimplex2, 2, FractalType.FractalType_PingPong)
job("cellular 2D, 5 octaves", NoiseType.NoiseType_Cellular, 2, FractalType.FractalType_FBm)
job("voronoi 2D", NoiseType.NoiseType_Cellular, 2)
job("voronoi 3D", NoiseType.NoiseType_Cellular, 3)

generator = np.random.default_rng(1)
for name, draw in ("random numbers", generator.random), ("normal random numbers", generator.standard_normal):
    for width, height in SIZES:
        measure.time(f"{name}, over {width} x {height}", lambda: draw((height, width), np.float32))
