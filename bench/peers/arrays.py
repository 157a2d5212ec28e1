"""The jobs of arrays.lua with another library. Usage: arrays.py NumPy|PyTorch|torch.compile"""
import os
import sys

import numpy as np
from measure import time

peer = sys.argv[1]
on_gpu = peer != "NumPy"
generator = np.random.default_rng(1)

if on_gpu:
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # a pool of compilers takes long to start
    import torch as library

    finish = library.cuda.synchronize
    put = lambda values: library.from_numpy(values).cuda()
    histogram = lambda values: library.histc(values, 256, 0, 1)
else:
    library, finish, put = np, lambda: None, lambda values: values
    histogram = lambda values: np.histogram(values, 256, (0, 1))


def timed(job, work):
    time(job, lambda: (work(), finish()))


def floats(*shape):
    return put(generator.random(shape, np.float32))


def six_operations(x, y):
    return library.sin(library.sqrt(x * y + 1)) * 2 - y


for length in 1000, 1000003, 2**26 if on_gpu else 2**22:
    x, y = floats(length), floats(length)
    chain = library.compile(six_operations, dynamic=False) if peer == "torch.compile" else six_operations
    timed(f"six array operations on {length} floats", lambda: chain(x, y))

if peer != "torch.compile":
    for length in 1000, 1000003, 2**24 if on_gpu else 2**22:
        values = floats(length)
        timed(f"histogram of {length} floats in 256 bins", lambda: histogram(values))
        timed(f"argmax of {length} floats", lambda: values.argmax().item())
        timed(f"append of half of {length} floats", lambda: values[values < 0.5])
        order = put(np.arange(length) * 7919 % length)
        timed(f"scattered update of {length} floats", lambda: values.__setitem__(order, values[order] + 1))
        pairs, even = floats(2 * length), 2 * order
        timed(
            f"scattered update of {length} floats from their neighbours",
            lambda: pairs.__setitem__(even, pairs[even] + pairs[even + 1] + 1),
        )
    side = 4096 if on_gpu else 1024
    for shape in (1024,), (2**20,), (512, 512), (side, side):
        points = floats(*shape) + 1j * floats(*shape)
        timed("FFT of " + " x ".join(map(str, shape)), lambda: library.fft.fftn(points))  # PyTorch calls cuFFT

# PyTorch has no neighbour search, but at these sizes it can compare every pair.
for length in (1000, 10000) if peer == "PyTorch" else ():
    points, radius = floats(length, 2), (20 / np.pi / length) ** 0.5
    timed(f"20 neighbours each of {length} points", lambda: (library.cdist(points, points) <= radius).sum(1))
