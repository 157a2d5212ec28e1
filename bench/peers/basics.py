"""The jobs of basics.lua with PyOpenCL or ModernGL. Usage: basics.py cl|gl"""
import sys
from pathlib import Path

import numpy as np
from measure import best, opencl_queue, report


class PyOpenCL:
    def __init__(self):
        import pyopencl
        import pyopencl.array

        self.arrays = pyopencl.array
        self.queue, self.on_gpu = opencl_queue()
        self.kernel = pyopencl.Program(self.queue.context, Path("bench/saxpy.cl").read_text()).build().saxpy
        self.kernel.set_scalar_arg_dtypes([None, None, np.float32])
        self.finish = self.queue.finish

    def buffer(self, values):
        return self.arrays.to_device(self.queue, values)

    def saxpy(self, runs, count, y, x):
        for i in range(runs):
            self.kernel(self.queue, (count,), (256,), y.data, x.data, i)

    def read(self, buffer):
        return buffer.get()

    def write(self, buffer, values):
        buffer.set(values)


class ModernGL:
    def __init__(self):
        import moderngl

        self.context = moderngl.create_context(standalone=True, backend="egl", require=430, libgl="libGL.so.1", libegl="libEGL.so.1")
        self.on_gpu = "llvmpipe" not in self.context.info["GL_RENDERER"]
        self.shader = self.context.compute_shader(Path("bench/saxpy.glsl").read_text())
        self.finish = self.context.finish
        self.buffer = self.context.buffer

    def saxpy(self, runs, count, y, x):
        a = self.shader["a"]
        for i in range(runs):
            y.bind_to_storage_buffer(0)
            x.bind_to_storage_buffer(1)
            a.value = i
            self.shader.run(count // 256)
            self.context.memory_barrier()

    def read(self, buffer):
        return buffer.read()

    def write(self, buffer, values):
        buffer.write(values)


peer = PyOpenCL() if sys.argv[1] == "cl" else ModernGL()


def time_saxpy(rounds, runs, count):
    y, x = peer.buffer(np.zeros(count, np.float32)), peer.buffer(np.ones(count, np.float32))
    return best(rounds, lambda: (peer.saxpy(runs, count, y, x), peer.finish())) / runs


report("dispatch", time_saxpy(9, 20000, 256) * 1e6, "us")
count = 2 ** (27 if peer.on_gpu else 23)
report("saxpy", 12 * count / time_saxpy(5, 20, count) / 1e9, "GB/s")

values = np.ones(2 ** (28 if peer.on_gpu else 27), np.uint8)
buffer = peer.buffer(values)
report("write", values.size / best(5, lambda: (peer.write(buffer, values), peer.finish())) / 1e9, "GB/s")
kept = []  # as in Lua, freeing the result is not timed
report("read", values.size / best(5, lambda: kept.append(peer.read(buffer)), kept.clear) / 1e9, "GB/s")
