"""The jobs of memory.lua with a peer, whose images are arrays. Usage: memory.py CuPy|PyTorch|PyOpenCL"""
import sys

import measure
import numpy as np

LARGE, LONGEST_LIST = 2**24, 2**20
COUNT = "void count(GLOBAL int *cells) { cells[ITEM] += 1; }"


class CuPy:
    def __init__(self):
        import cupy

        self.zeros, self.upload, self.copy = cupy.zeros, cupy.asarray, cupy.copyto
        self.finish = cupy.cuda.Device().synchronize
        source = COUNT.replace("GLOBAL", "").replace("ITEM", "blockIdx.x * 256 + threadIdx.x")
        kernel = cupy.RawKernel('extern "C" __global__ ' + source, "count")
        self.count = lambda cells: kernel((64,), (256,), (cells,))

    write = staticmethod(lambda array, values: array.set(values))
    read = staticmethod(lambda array: array.get())
    read_into = staticmethod(lambda array, room: array.get(out=room))
    fill = staticmethod(lambda array, value: array.fill(value))
    get = staticmethod(lambda array, index: array[index].item())


class PyTorch:
    def __init__(self):
        import torch

        types = {np.float32: torch.float32, np.int32: torch.int32, np.uint8: torch.uint8}
        self.zeros = lambda shape, kind: torch.zeros(shape, dtype=types[kind], device="cuda")
        self.upload = lambda values: torch.from_numpy(values).cuda()
        self.write = lambda array, values: array.copy_(torch.from_numpy(values))
        self.read_into = lambda array, room: torch.from_numpy(room).copy_(array)
        self.finish = torch.cuda.synchronize

    count = staticmethod(lambda cells: cells[:16384].add_(1))
    copy = staticmethod(lambda target, source: target.copy_(source))
    read = staticmethod(lambda array: array.cpu().numpy())
    fill = staticmethod(lambda array, value: array.fill_(value))
    get = staticmethod(lambda array, index: array[index].item())


class PyOpenCL:
    def __init__(self):
        import pyopencl as cl
        import pyopencl.array

        queue = measure.opencl_queue()[0]
        source = COUNT.replace("GLOBAL", "global").replace("ITEM", "get_global_id(0)")
        kernel = cl.Program(queue.context, "kernel " + source).build().count
        self.count = lambda cells: kernel(queue, (16384,), (256,), cells.data)
        self.zeros = lambda shape, kind: cl.array.zeros(queue, shape, kind)
        self.upload = lambda values: cl.array.to_device(queue, values)
        self.copy = lambda target, source: cl.enqueue_copy(queue, target.data, source.data)
        self.finish = queue.finish

    write = staticmethod(lambda array, values: array.set(values))
    read = staticmethod(lambda array: array.get())
    read_into = staticmethod(lambda array, room: array.get(ary=room))
    fill = staticmethod(lambda array, value: array.fill(value))
    get = staticmethod(lambda array, index: array[index].get())


peer = {"CuPy": CuPy, "PyTorch": PyTorch, "PyOpenCL": PyOpenCL}[sys.argv[1]]()


def time(job, work):
    measure.time(job, lambda: (work(), peer.finish()))


def between_kernels():
    cells = peer.zeros(LARGE, np.int32)
    measure.time("a run, then get(0) of 64 MiB", lambda: (peer.count(cells), peer.get(cells, 0)))
    time("a run, then finish", lambda: peer.count(cells))
    time("set(0) of 64 MiB, then a run", lambda: (peer.fill(cells[:1], 1), peer.count(cells)))
    time("fill of 4 ints in 64 MiB, then a run", lambda: (peer.fill(cells[:4], 0), peer.count(cells)))
    measure.time("get(0) of an idle buffer", lambda: peer.get(cells, 0))


def buffers(count):
    values, room, size = np.full(count, 0.5, np.float32), np.zeros(count, np.float32), f"{count} floats"
    array, other = peer.upload(values), peer.zeros(count, np.float32)
    for form in "zeros", "left to the collector":
        time(f"new buffer of {size}, {form}", lambda: peer.zeros(count, np.float32))
    time(f"new buffer of {size}, from bytes", lambda: peer.upload(values))
    time(f"write of {size}, from bytes", lambda: peer.write(other, values))
    for job in "read", "read_async":
        time(f"{job} of {size}, to bytes", lambda: peer.read(array))
    time(f"read of {size}, into memory", lambda: peer.read_into(array, room))
    time(f"fill of {size}", lambda: peer.fill(other, 2))
    time(f"copy of {size}", lambda: peer.copy(other, array))
    if count <= LONGEST_LIST:
        lists(size, array, values.tolist())


def lists(size, array, items):
    time(f"write of {size}, from a list", lambda: peer.write(array, np.array(items, np.float32)))
    time(f"read of {size}, to a list", lambda: peer.read(array).tolist())


def structs(count):
    body = np.dtype([("position", "f4", 3), ("velocity", "f4", 3), ("mass", "f4")])
    items = [((i, 2, 3), (4, i, 6), i) for i in range(count)]
    time(f"new buffer of {count} structs, from a list", lambda: peer.upload(np.array(items, body).view(np.float32)))


def images(width, height):
    pixels, size = np.ones((height, width, 4), np.uint8), f"{width}x{height}"
    image, other = peer.upload(pixels), peer.zeros(pixels.shape, np.uint8)
    time(f"new image of {size}", lambda: peer.zeros(pixels.shape, np.uint8))
    time(f"new grid of {size}", lambda: peer.zeros((height, width), np.int32))
    time(f"write of a {size} image", lambda: peer.write(other, pixels))
    time(f"read of a {size} image", lambda: peer.read(image))
    time(f"get of a pixel of a {size} image", lambda: peer.read(image[1, 1]).tolist())
    time(f"clear of a {size} image", lambda: peer.fill(other, 255))
    time(f"copy of a {size} image", lambda: peer.copy(other, image))


between_kernels()
for count in 1000, 1000003, LARGE:
    buffers(count)
for count in 100, 30011:
    lists(f"{count} vec4", peer.zeros((count, 4), np.float32), [[i, 2.0, 3.0, 4.0] for i in range(count)])
    structs(count)
for sides in (32, 32), (1001, 777), (4096, 4096):
    images(*sides)
