"""The jobs of algorithms.lua with another library. Usage: algorithms.py PyOpenCL|CLBlast|PyTorch|CuPy"""
import ctypes
import sys

import numpy as np
from measure import best, opencl_queue, report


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


class PyOpenCL(OpenCL):
    def __init__(self):
        super().__init__()
        from pyopencl import algorithm, clrandom, scan, tools

        context = self.queue.context
        self.pool = tools.MemoryPool(tools.ImmediateAllocator(self.queue))
        self.generator = clrandom.PhiloxGenerator(context, seed=1)
        self.scanner = scan.InclusiveScanKernel(context, np.float32, "a + b", neutral="0")
        self.sorter = algorithm.RadixSort(context, "uint *keys", key_expr="keys[i]", sort_arg_names=["keys"])

    def random(self, out):
        self.generator.fill_uniform(out)

    def sum(self, values):
        return self.arrays.sum(values).get()

    def scan(self, values, out):
        self.scanner(values, out, allocator=self.pool)

    def sort(self, keys):
        return self.sorter(keys, key_bits=32, allocator=self.pool)[0][0]


class CLBlast(OpenCL):
    ROW_MAJOR, UNTRANSPOSED = 101, 111

    def __init__(self):
        super().__init__()
        self.gemm = ctypes.CDLL("libclblast.so.1").CLBlastSgemm

    def matmul(self, a, b, out):
        side = ctypes.c_size_t(a.shape[0])
        a, b, out = ((ctypes.c_void_p(each.data.int_ptr), ctypes.c_size_t(0), side) for each in (a, b, out))
        layout = self.ROW_MAJOR, self.UNTRANSPOSED, self.UNTRANSPOSED
        queue = ctypes.byref(ctypes.c_void_p(self.queue.int_ptr))
        assert self.gemm(*layout, side, side, side, ctypes.c_float(1), *a, *b, ctypes.c_float(0), *out, queue, None) == 0


class PyTorch:
    on_gpu = True

    def __init__(self):
        import torch

        torch.backends.cuda.matmul.allow_tf32 = False
        self.torch, self.finish = torch, torch.cuda.synchronize

    def put(self, values):
        return self.torch.from_numpy(values).cuda()

    def get(self, array):
        return array.cpu().numpy()

    def random(self, out):
        out.uniform_()

    def sum(self, values):
        return values.sum().item()

    def scan(self, values, out):
        self.torch.cumsum(values, 0, out=out)

    def compact(self, values):
        return values[values < 0.5]

    def matmul(self, a, b, out):
        self.torch.mm(a, b, out=out)


class CuPy:
    on_gpu = True

    def __init__(self):
        import cupy

        self.cupy, self.put, self.get = cupy, cupy.asarray, cupy.asnumpy
        self.finish = cupy.cuda.Device().synchronize

    def sum(self, values):
        return values.sum().item()

    def sort(self, keys):
        keys.sort()
        return keys


peer = {each.__name__: each for each in (PyOpenCL, CLBlast, PyTorch, CuPy)}[sys.argv[1]]()
power, key_power, side, rounds = (28, 26, 4096, 20) if peer.on_gpu else (24, 22, 1024, 3)
generator = np.random.default_rng(1)


def timed(work, prepare=lambda: None):
    """The least seconds, and the last result."""
    last = {}

    def run():
        last["result"] = work()
        peer.finish()

    return best(rounds, run, lambda: (last.clear(), prepare(), peer.finish())), last["result"]


if hasattr(peer, "sum"):
    host = generator.random(2**power, np.float32)
    values, total = peer.put(host), host.sum(dtype=np.float64)
    seconds, result = timed(lambda: peer.sum(values))
    assert abs(result / total - 1) < 1e-3
    report(f"sum of 2^{power} floats", host.nbytes / seconds / 1e9, "GB/s")

if hasattr(peer, "scan"):
    out = peer.put(host)
    seconds, _ = timed(lambda: peer.scan(values, out))
    assert abs(peer.get(out[-1:])[0] / total - 1) < 1e-3
    report(f"scan of 2^{power} floats", seconds * 1e3, "ms")

if hasattr(peer, "random"):
    seconds, _ = timed(lambda: peer.random(out))
    assert abs(peer.sum(out) / host.size - 0.5) < 1e-3
    report(f"2^{power} random floats", seconds * 1e3, "ms")

if hasattr(peer, "compact"):
    seconds, result = timed(lambda: peer.compact(values))
    assert len(result) == np.count_nonzero(host < 0.5)
    report(f"compact of 2^{power} floats to half", seconds * 1e3, "ms")

if hasattr(peer, "sort"):
    host = generator.integers(0, 2**32, 2**key_power, np.uint32)
    original, keys = peer.put(host), peer.put(host)
    seconds, result = timed(lambda: peer.sort(keys), lambda: keys.__setitem__(slice(None), original))
    result = peer.get(result)
    assert (result[:-1] <= result[1:]).all() and result.sum(dtype=np.uint64) == host.sum(dtype=np.uint64)
    report(f"sort of 2^{key_power} uint keys", seconds * 1e3, "ms")

if hasattr(peer, "matmul"):
    left, right = generator.random((2, side, side), np.float32)
    a, b, out = peer.put(left), peer.put(right), peer.put(np.zeros_like(left))
    seconds, _ = timed(lambda: peer.matmul(a, b, out))
    assert np.allclose(peer.get(out)[::97], left[::97] @ right, rtol=1e-4)
    report(f"{side} x {side} matmul", 2 * side**3 / seconds / 1e12, "TFLOP/s")
