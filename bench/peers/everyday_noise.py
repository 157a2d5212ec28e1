"""bench/everyday.lua's noise with FastNoiseLite, on one core, at the size that a CPU gets."""
import numpy as np
from pyfastnoiselite.pyfastnoiselite import FastNoiseLite, FractalType, NoiseType

import measure

SIDE = 1024
noise = FastNoiseLite(1)
noise.noise_type, noise.fractal_type = NoiseType.NoiseType_OpenSimplex2, FractalType.FractalType_FBm
noise.fractal_octaves, noise.frequency = 5, 1 / 200
places = np.indices((SIDE, SIDE), np.float32).reshape(2, -1)
measure.time("fbm2", lambda: noise.gen_from_coords(places))
