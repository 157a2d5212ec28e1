"""The neighbour search of arrays.lua, with SciPy's k-d tree on every core.

CuPy's is left out: it takes 8 bytes for each pair of points, and is slower than this.
"""
import numpy as np
from scipy.spatial import KDTree

import measure

for length in 1000, 10000, 100000:
    points = np.random.default_rng(1).random((length, 2), np.float32)
    radius = (20 / np.pi / length) ** 0.5
    count = lambda: KDTree(points).query_ball_point(points, radius, return_length=True, workers=-1)
    measure.time(f"20 neighbours each of {length} points", count)
    assert abs(count().mean() - 20.5) < 2
