"""The neighbour search of arrays.lua, with a k-d tree. Usage: neighbours.py CuPy|SciPy"""
import math
import sys

import measure

if sys.argv[1] == "CuPy":
    import cupy as arrays
    from cupyx.scipy.spatial import KDTree

    finish, options = arrays.cuda.Device().synchronize, {}
else:
    import numpy as arrays
    from scipy.spatial import KDTree

    finish, options = lambda: None, {"workers": -1}

# CuPy's search takes 8 bytes for each pair of points.
for length in (1000, 10000) if sys.argv[1] == "CuPy" else (1000, 10000, 100000):
    points = arrays.random.default_rng(1).random((length, 2), arrays.float32)
    radius = math.sqrt(20 / math.pi / length)

    def count():
        counts = KDTree(points).query_ball_point(points, radius, return_length=True, **options)
        finish()
        return counts

    measure.time(f"20 neighbours each of {length} points", count)
    assert abs(count().mean() - 20.5) < 2
