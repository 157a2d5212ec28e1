"""The jobs of basics.lua or dispatch.lua with PyOpenCL or ModernGL. Usage: basics.py cl|gl [dispatch]"""
import sys
from pathlib import Path

import numpy as np
from measure import median, opencl_queue, report


class PyOpenCL:
    def __init__(self):
        import pyopencl
        import pyopencl.array

        self.arrays = pyopencl.array
        self.queue, self.on_gpu = opencl_queue()
        self.kernels = [pyopencl.Program(self.queue.context, Path("bench/saxpy.cl").read_text()).build().saxpy for _ in range(2)]
        for kernel in self.kernels:
            kernel.set_scalar_arg_dtypes([None, None, np.float32])
        self.finish = self.queue.finish

    def buffer(self, values):
        return self.arrays.to_device(self.queue, values)

    def saxpy(self, calls):
        for kernel, size, group, y, x, a in calls:
            kernel(self.queue, size, group, y, x, a)

    def argument(self, buffer):
        return buffer.data


class ModernGL:
    def __init__(self):
        import moderngl

        self.context = moderngl.create_context(standalone=True, backend="egl", require=430, libgl="libGL.so.1", libegl="libEGL.so.1")
        self.on_gpu = "llvmpipe" not in self.context.info["GL_RENDERER"]
        shaders = [self.context.compute_shader(Path("bench/saxpy.glsl").read_text()) for _ in range(2)]
        self.kernels = [(shader, shader["a"]) for shader in shaders]
        self.finish = self.context.finish
        self.buffer = self.context.buffer

    def saxpy(self, calls):
        for (shader, uniform), size, group, y, x, a in calls:
            y.bind_to_storage_buffer(0)
            x.bind_to_storage_buffer(1)
            uniform.value = a
            shader.run(size[0] // group[0])
            self.context.memory_barrier()

    def argument(self, buffer):
        return buffer


peer = PyOpenCL() if sys.argv[1] == "cl" else ModernGL()


def time_saxpy(runs, count, axes=1, sizes=1, buffers_swap=False, kernels=1, waits=False):
    buffers = [peer.buffer(np.full(sizes * count, value, np.float32)) for value in (0, 1)]
    calls, rest = [], (1,) * (axes - 1)
    for i in range(runs):
        y, x = map(peer.argument, buffers[::-1] if buffers_swap and i % 2 else buffers)
        calls.append((peer.kernels[i % kernels], (count + i % sizes * count, *rest), (256, *rest), y, x, i))
    batches = [[call] for call in calls] if waits else [calls]

    def work():
        for batch in batches:
            peer.saxpy(batch)
            peer.finish()

    return median(work) / runs


def report_dispatches(forms, lua_forms, **how):
    """One figure stands for all the jobs that differ only in how Lua gives their arguments."""
    seconds = time_saxpy(1000 if peer.on_gpu or sys.argv[1] == "cl" else 300, 256, **how)
    for job in ["dispatch" + form for form in forms] + ["dispatch of a Lua kernel" + form for form in forms + lua_forms]:
        report(job, seconds * 1e6, "us")


if len(sys.argv) > 2:
    changing = [f", with {value} that changes" for value in ("an integer", "a vector", "a captured number")]
    report_dispatches(["", ", with options"], [", with a list of arguments", ", on a given queue", ", on slices", *changing])
    report_dispatches([", on two axes"], [], axes=2)
    report_dispatches([", with a size that changes"], [], sizes=64)
    report_dispatches([", with buffers that swap"], [", on grids that swap"], buffers_swap=True)
    report_dispatches([], [", in turn with another"], kernels=2)
    report_dispatches([], [", and a wait for it"], waits=True)
    sys.exit()

count = 2 ** (27 if peer.on_gpu else 23)
report("saxpy", 12 * count / time_saxpy(20, count) / 1e9, "GB/s")
