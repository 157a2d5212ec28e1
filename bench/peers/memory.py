"""The jobs of memory.lua with a peer. Usage: memory.py CuPy|PyTorch|PyOpenCL|ModernGL [words in the jobs to run, with | between them]

Where a peer has no read that returns at once, its plain read stands for read_async.
"""
import re
import sys

import measure
import memory_peers
import numpy as np

LARGE, LONGEST_LIST, LONGEST_LIST_OF_LISTS = 2**24, 2**20, 2**16
peer = getattr(memory_peers, sys.argv[1])()
pattern = sys.argv[2] if len(sys.argv) > 2 else ""
measure.budget_seconds = 0.01


def time(jobs, work, prepare=lambda: None):
    """Times work that waits for the device by itself. One figure may stand for several jobs."""
    jobs = [job for job in ([jobs] if isinstance(jobs, str) else jobs) if re.search(pattern, job)]
    seconds = jobs and measure.median(work, prepare)
    for job in jobs:
        measure.report(job, seconds * 1e3, "ms")


def time_finished(jobs, work):
    time(jobs, lambda: (work(), peer.finish()))


def between_kernels():
    cells = peer.zeros(LARGE, np.int32)
    reads = "get(0) of 64 MiB", "read_async of one int", "on_complete of a readback of one int"
    time([f"a run, then {read}" for read in reads], lambda: (peer.count(cells), peer.get(cells, 0)))
    time_finished("a run, then finish", lambda: peer.count(cells))
    time("a run, then a wait for an event", lambda: (peer.count(cells), peer.wait()))
    time_finished("set(0) of 64 MiB, then a run", lambda: (peer.fill(cells[:1], 1), peer.count(cells)))
    time_finished("fill of 4 ints in 64 MiB, then a run", lambda: (peer.fill(cells[:4], 0), peer.count(cells)))
    time("get(0) of an idle buffer", lambda: peer.get(cells, 0))


def transfers(name, library, read, source, target, values, touch=lambda: None):
    room = np.ones_like(values)
    time([f"{job} of {name}, to bytes" for job in ("read", "read_async")], read, touch)
    time([f"{job} of {name}, into memory" for job in ("read", "read_async", "on_complete")], lambda: library.read_into(source, room), touch)
    time_finished([f"write of {name}, from {form}" for form in ("bytes", "memory")], lambda: library.write(target, values))


def buffers(count):
    values, name = np.full(count, 0.5, np.float32), f"{count} floats"
    array, other = peer.upload(values), peer.zeros(count, np.float32)
    time_finished([f"new buffer of {name}, {form}" for form in ("zeros", "left to the collector")], lambda: peer.zeros(count, np.float32))
    time_finished(f"new buffer of {name}, not zeroed", lambda: peer.empty(count, np.float32))
    time_finished(f"new buffer of {name}, from bytes", lambda: peer.upload(values))
    time_finished(f"fill of {name}", lambda: peer.fill(other, 2))
    time_finished(f"copy of {name}", lambda: peer.copy(other, array))
    time_finished(f"copy of {name}, moved by one", lambda: peer.copy(other[1:], array[:-1]))
    time_finished(f"fill of a slice of {name}", lambda: peer.fill(other[1:], 2))
    transfers(name, peer, lambda: peer.read(array), array, other, values)
    if count <= LONGEST_LIST:
        items = values.tolist()
        time(f"read of {name}, to a list", lambda: peer.read(array).tolist())
        time_finished(f"write of {name}, from a list", lambda: peer.write(other, np.array(items, np.float32)))


def lists(count):
    body = np.dtype([("position", "f4", 3), ("velocity", "f4", 3), ("mass", "f4")])
    elements = {
        "ints": (np.int32, lambda i: i),
        "uint8": (np.uint8, lambda i: i % 256),
        "halves": (np.float16, lambda i: i / 8),
        "vec4": (np.float32, lambda i: [i, 2.0, 3.0, 4.0]),
        "structs": (body, lambda i: ((i, 2, 3), (4, i, 6), i)),
    }
    for noun, (kind, make) in elements.items():
        items, stored = [make(i) for i in range(count)], np.float32 if kind is body else kind
        array = peer.upload(np.array(items, kind).view(stored))
        time_finished(f"new buffer of {count} {noun}, from a list", lambda: peer.upload(np.array(items, kind).view(stored)))
        time(f"read of {count} {noun}, to a list", lambda: peer.read(array).view(kind).tolist())


def blend(corners):
    (a, b), (c, d) = corners
    return (a + b + c + d) / 4


def grids(width, height):
    shape, name = (height, width), f"a {width}x{height} grid"
    grid, other = peer.zeros(shape, np.int32), peer.zeros(shape, np.int32)
    time_finished(f"making {name}", lambda: peer.zeros(shape, np.int32))
    time_finished(f"fill of {name}", lambda: peer.fill(other, 2))
    time_finished(f"copy of {name}", lambda: peer.copy(other, grid))
    time_finished(f"set of a cell of {name}", lambda: peer.fill(grid[1, 1:2], 5))
    time([f"{job} of a cell of {name}" for job in ("get", "wrap")], lambda: peer.get(grid, (1, 1)))
    time(f"sample of {name}", lambda: blend(peer.read(grid[1:3, 1:3]).tolist()))
    if width * height <= LONGEST_LIST:
        rows = [[0] * width] * height
        time_finished(f"write of {name}, from rows", lambda: peer.write(grid, np.array(rows, np.int32)))


def images(*sides):
    library, name = peer.images, f"a {'x'.join(map(str, sides))} image"
    pixels = np.ones((*sides[:0:-1], 4 * sides[0]), np.uint8)
    image, other, buffer, part = library.new(sides, pixels), library.new(sides), peer.upload(pixels), np.ones((16, 64), np.uint8)

    def read():
        room = np.empty_like(pixels)
        library.read_into(image, room)
        return room

    def touch():
        """NVIDIA's OpenGL reads a small texture from a copy on the host, unless the device has written it since."""
        library.from_buffer(image, buffer)
        peer.finish()

    time_finished(f"making {name}", lambda: library.new(sides))
    time_finished(f"making {name}, from bytes", lambda: library.new(sides, pixels))
    if library.clear(other, 255) is not NotImplemented:
        time_finished(f"clear of {name}", lambda: library.clear(other, 255))
        time_finished(f"copy of {name}", lambda: library.copy(other, image))
        assert (library.read_part(image, 16) == 1).all()
        time(f"read of 16x16 pixels of {name}", lambda: library.read_part(image, 16))
        time(f"get of a pixel of {name}", lambda: library.read_part(image, 1).tolist())
        time(f"sample of {name}", lambda: [blend(each) for each in library.read_part(image, 2).reshape(2, 2, 4).T.tolist()])
    time_finished(f"copy of {name} to a buffer", lambda: library.to_buffer(image, buffer))
    time_finished(f"copy of {name} from a buffer", lambda: library.from_buffer(other, buffer))
    time_finished(f"write of 16x16 pixels of {name}", lambda: library.write_part(other, part))
    transfers(name, library, read, image, other, pixels, touch)
    if pixels.size <= 4 * LONGEST_LIST_OF_LISTS:
        items = (pixels.reshape(-1, 4) / 255).tolist()
        time(f"read of {name}, to a list", lambda: (read().reshape(-1, 4) / 255).tolist(), touch)
        time_finished(f"write of {name}, from a list", lambda: library.write(other, np.rint(np.array(items) * 255).astype(np.uint8).reshape(pixels.shape)))


def byte_buffers(count):
    """Only a large one compares: NVIDIA keeps ModernGL's smaller buffers on the host, so no byte would travel."""
    values = np.full(count, 0.5, np.float32)
    source, target = peer.upload(values), peer.upload(values)
    transfers(f"{count} floats", peer, source.read, (source,), (target,), values)
    time_finished(f"copy of {count} floats", lambda: peer.context.copy_buffer(target, source))


COUNTS, SIDES = (1000, 1000003, LARGE), ((32, 32), (1001, 777), (4096, 4096))
if peer.zeros:
    between_kernels()
    for count in COUNTS:
        buffers(count)
    for count in 100, 30011:
        lists(count)
    for sides in SIDES:
        grids(*sides)
else:
    byte_buffers(LARGE)
if peer.images:
    for sides in *SIDES, (101, 99, 97):
        images(*sides)
