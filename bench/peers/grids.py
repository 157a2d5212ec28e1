"""The jobs of grids.lua with another library. Usage: grids.py CuPy|SciPy

Paths, contours and surfaces are scikit-image's, where it is installed beside SciPy. CuPy has none.
"""
import importlib.util
import sys

import measure

on_gpu = sys.argv[1] == "CuPy"
if on_gpu:
    import cupy as arrays
    from cupyx.scipy import ndimage
else:
    import numpy as arrays
    from scipy import ndimage
has_skimage = not on_gpu and importlib.util.find_spec("skimage")
if has_skimage:
    from skimage.graph import MCP
    from skimage.measure import find_contours, marching_cubes


def field_of(size):
    count = 1
    for side in size:
        count *= side
    h = arrays.arange(count, dtype="uint32") * arrays.uint32(0x2C1B3C6D)
    h = (h ^ h >> 15) * arrays.uint32(0x297A2D39)
    white = ((h ^ h >> 15) >> 8).astype("float32") / 2**24 - 0.5
    return ndimage.gaussian_filter(white.reshape(size[::-1]), 3, mode="nearest")


def time(job, size, work):
    def finish():
        work()
        if on_gpu:
            arrays.cuda.Device().synchronize()

    measure.time(job.format(" x ".join(map(str, size))), finish)


# The peers' regions come without their sizes, and CuPy's distances are floats of 32 bits, as ours are.
precision = {"float64_distances": False} if on_gpu else {}
large = 4096 if on_gpu else 2048
for size in (256, 256), (1001, 777), (large, large):
    field = field_of(size)
    cave, plain = field > -0.004, arrays.ones(size[::-1], bool)
    plain[5, 17] = False
    time("blur of {}, sigma 4", size, lambda: ndimage.gaussian_filter(field, 4, mode="nearest"))
    time("regions of a cave of {}", size, lambda: ndimage.label(cave))
    time("distances in a cave of {}", size, lambda: ndimage.distance_transform_edt(cave, **precision))
    time("distances to one cell of {}", size, lambda: ndimage.distance_transform_edt(plain, **precision))
    if has_skimage:
        costs = arrays.where(plain, 1.0, -1.0)
        time("path costs over a plain of {}", size, lambda: MCP(costs, fully_connected=False).find_costs([(0, 0)]))
        time("contour of {}", size, lambda: find_contours(field, 0))
for side in (32, 128) if has_skimage else ():
    field = field_of((side,) * 3)
    time("surface of {}", (side,) * 3, lambda: marching_cubes(field, 0))
