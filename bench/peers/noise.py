"""bench/noise.lua with FastNoiseLite, on one core."""
import numpy as np
from pyfastnoiselite.pyfastnoiselite import FastNoiseLite, FractalType, NoiseType

import measure

SIDE = 1024
plane = np.indices((SIDE, SIDE), np.float32).reshape(2, -1)
space = np.vstack([plane, plane[0] - plane[1]])


def job(name, kind, places, fractal=FractalType.FractalType_None):
    noise = FastNoiseLite(0)
    noise.noise_type, noise.fractal_type = kind, fractal
    noise.fractal_octaves, noise.frequency = 5, 1 / 200
    measure.time(name, lambda: noise.gen_from_coords(places))


for name, kind in [
    ("simplex", NoiseType.NoiseType_OpenSimplex2),
    ("smooth_simplex", NoiseType.NoiseType_OpenSimplex2S),
    ("perlin", NoiseType.NoiseType_Perlin),
    ("value", NoiseType.NoiseType_Value),
    ("cubic", NoiseType.NoiseType_ValueCubic),
]:
    job(f"{name} 2D, 5 octaves", kind, plane, FractalType.FractalType_FBm)
    job(f"{name} 3D", kind, space)
job("ridged 2D, 5 octaves", NoiseType.NoiseType_OpenSimplex2, plane, FractalType.FractalType_Ridged)
job("cellular 2D, 5 octaves", NoiseType.NoiseType_Cellular, plane, FractalType.FractalType_FBm)
job("voronoi 2D", NoiseType.NoiseType_Cellular, plane)
job("voronoi 3D", NoiseType.NoiseType_Cellular, space)
