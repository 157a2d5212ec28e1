"""The jobs of algorithms.lua with another library. Usage: algorithms.py PyOpenCL|CLBlast|PyTorch|CuPy"""
import ctypes
import sys

import numpy as np
from measure import median, opencl_queue, report


class OpenCL:
    def __init__(self):
        import pyopencl.array

        self.arrays = pyopencl.array
        self.queue, self.on_gpu = opencl_queue()
        self.finish = self.queue.finish

    def put(self, values):
        return self.arrays.to_device(self.queue, values)

    def get(self, array):
        return array.get()

    def floats(self, *shape):
        return self.put(generator.random(shape, np.float32))


class PyOpenCL(OpenCL):
    def __init__(self):
        super().__init__()
        from pyopencl import algorithm, clrandom, scan, tools

        context = self.queue.context
        self.pool = tools.MemoryPool(tools.ImmediateAllocator(self.queue))
        self.generator = clrandom.PhiloxGenerator(context, seed=1)
        self.scanners = {kind: scan.InclusiveScanKernel(context, kind, "a + b", neutral="0") for kind in ("float32", "int32")}
        self.copy_if = algorithm.copy_if
        self.sorter = algorithm.RadixSort(context, "uint *keys", key_expr="keys[i]", sort_arg_names=["keys"])

    def random(self, out):
        self.generator.fill_uniform(out)

    def sum(self, values):
        return self.arrays.sum(values).get()

    def max(self, values):
        return self.arrays.max(values).get()

    def scan(self, values, out):
        self.scanners[values.dtype.name](values, out, allocator=self.pool)

    def compact(self, values, threshold):
        kept, count, _ = self.copy_if(values, "ary[i] < threshold", [("threshold", np.float32(threshold))])
        return kept[: int(count.get())]

    def sort(self, keys):
        return self.sorter(keys, key_bits=32, allocator=self.pool)[0][0]


class CLBlast(OpenCL):
    ROW_MAJOR, UNTRANSPOSED = 101, 111

    def __init__(self):
        super().__init__()
        self.gemm = ctypes.CDLL("libclblast.so.1").CLBlastSgemm

    def matmul(self, a, b, out):
        m, n, k = map(ctypes.c_size_t, (*out.shape, a.shape[1]))
        a, b, out = ((ctypes.c_void_p(each.data.int_ptr), ctypes.c_size_t(0), row) for each, row in ((a, k), (b, n), (out, n)))
        layout = self.ROW_MAJOR, self.UNTRANSPOSED, self.UNTRANSPOSED
        queue = ctypes.byref(ctypes.c_void_p(self.queue.int_ptr))
        assert self.gemm(*layout, m, n, k, ctypes.c_float(1), *a, *b, ctypes.c_float(0), *out, queue, None) == 0


class Cuda:
    on_gpu = True

    def sum(self, values):
        return values.sum().item()

    def max(self, values):
        return values.max().item()

    def compact(self, values, threshold):
        return values[values < threshold]


class PyTorch(Cuda):
    def __init__(self):
        import torch

        torch.backends.cuda.matmul.allow_tf32 = False
        self.torch, self.finish = torch, torch.cuda.synchronize

    def put(self, values):
        # It cannot sort uint32, and int32 takes the same work.
        return self.torch.from_numpy(values.view(np.int32) if values.dtype == np.uint32 else values).cuda()

    def get(self, array):
        return array.cpu().numpy()

    def floats(self, *shape):
        return self.torch.rand(shape, device="cuda")

    def random(self, out):
        out.uniform_()

    def scan(self, values, out):
        self.torch.cumsum(values, 0, dtype=out.dtype, out=out)

    def sort_with_places(self, keys):
        return keys.sort(stable=True)[0]

    sort = sort_with_places

    def matmul(self, a, b, out):
        self.torch.mm(a, b, out=out)


class CuPy(Cuda):
    def __init__(self):
        import cupy

        self.cupy, self.put, self.get = cupy, cupy.asarray, cupy.asnumpy
        self.finish = cupy.cuda.Device().synchronize

    def floats(self, *shape):
        return self.cupy.random.random(shape, np.float32)

    def sort(self, keys):
        keys.sort()
        return keys


generator = np.random.default_rng(1)
peer = {each.__name__: each for each in (PyOpenCL, CLBlast, PyTorch, CuPy)}[sys.argv[1]]()
power, key_power, side = (28, 26, 4096) if peer.on_gpu else (24, 22, 1024)


def timed(job, work, prepare=lambda: None, waits=False):
    """Reports the median, and returns the last result."""
    last = {}

    def run():
        last["result"] = work()
        if not waits:
            peer.finish()

    report(job, median(run, lambda: (last.clear(), prepare(), peer.finish())) * 1e3, "ms")
    return last["result"]


for length in (1000, 1000003, 2**power) if hasattr(peer, "sum") else ():
    values = peer.floats(length)
    if hasattr(peer, "random"):
        timed(f"{length} random floats", lambda: peer.random(values))
    total = timed(f"sum of {length} floats", lambda: peer.sum(values), waits=True)
    assert abs(total / length - 0.5) < 0.1
    rest = values[1:]
    timed(f"sum of all but the first of {length} floats", lambda: peer.sum(rest), waits=True)
    for job in "max of {} floats", "reduce of {} floats by a function":
        assert 0.9 < timed(job.format(length), lambda: peer.max(values), waits=True) <= 1
    if hasattr(peer, "scan"):
        out, ones = peer.floats(length), peer.put(np.ones(length, np.int32))
        timed(f"scan of {length} floats", lambda: peer.scan(values, out))
        assert abs(peer.get(out[-1:])[0] / total - 1) < 1e-3
        out = ones * 0
        timed(f"scan of {length} ints", lambda: peer.scan(ones, out))
        assert peer.get(out[-1:])[0] == length
    for job, share in ("to half", 0.5), ("by a changing threshold", 0.5), ("to a tenth", 0.1):
        kept = timed(f"compact of {length} floats {job}", lambda: peer.compact(values, share))
        assert abs(len(kept) / length - share) < 0.1

for length in (1000, 50021, 1000003, 2**key_power) if hasattr(peer, "sort") else ():
    host = generator.integers(0, 2**32, length, np.uint32)
    original, keys = peer.put(host), peer.put(host)
    for method, job in ("sort", "sort of {} uint keys"), ("sort_with_places", "sort of {} uint keys with values"):
        if hasattr(peer, method):
            sort, restore = getattr(peer, method), lambda: keys.__setitem__(slice(None), original)
            result = peer.get(timed(job.format(length), lambda: sort(keys), restore))
            assert (result[:-1] <= result[1:]).all()

PRODUCTS = (64, 64, 64), (1001, 1001, 1001), (side, side, side), (4096, 1, 4096), (1, 4096, 4096), (1000003, 4, 4), (64, 64, 100003)
for m, n, k in PRODUCTS if hasattr(peer, "matmul") else ():
    a, b, out = peer.floats(m, k), peer.floats(k, n), peer.floats(m, n)
    timed(f"matmul of {m} x {k} by {k} x {n}", lambda: peer.matmul(a, b, out))
    assert np.allclose(peer.get(out)[::97], peer.get(a)[::97] @ peer.get(b), rtol=1e-3)
