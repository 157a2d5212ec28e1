"""The libraries that memory.py times, behind one interface. Pixels are arrays of bytes, with four to a pixel."""
import measure
import numpy as np

COUNT = "void count(GLOBAL int *cells) { cells[ITEM] += 1; }"
SURFACE_KERNELS = """
#define PLACE int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, z = blockIdx.z; if (x >= w || y >= h) return
extern "C" __global__ void clear(cudaSurfaceObject_t a, unsigned pixel, int w, int h) { PLACE; WRITE(pixel, a); }
extern "C" __global__ void copy(cudaSurfaceObject_t a, cudaSurfaceObject_t b, int w, int h) { PLACE; WRITE(READ(b), a); }
extern "C" __global__ void put(cudaSurfaceObject_t a, unsigned *p, int n) { int x = 1 + threadIdx.x, y = 1 + threadIdx.y, z = 0; WRITE(p[(y - 1) * n + x - 1], a); }
extern "C" __global__ void take(cudaSurfaceObject_t a, unsigned *p, int n) { int x = 1 + threadIdx.x, y = 1 + threadIdx.y, z = 0; p[(y - 1) * n + x - 1] = READ(a); }
"""
SURFACE_ACCESS = {
    2: "#define READ(s) surf2Dread<unsigned>(s, 4 * x, y)\n#define WRITE(v, s) surf2Dwrite(v, s, 4 * x, y)\n",
    3: "#define READ(s) surf3Dread<unsigned>(s, 4 * x, y, z)\n#define WRITE(v, s) surf3Dwrite(v, s, 4 * x, y, z)\n",
}


class CuPy:
    def __init__(self):
        import cupy

        self.zeros, self.empty, self.upload, self.copy = cupy.zeros, cupy.empty, cupy.asarray, cupy.copyto
        self.finish = cupy.cuda.Device().synchronize
        self.event = cupy.cuda.get_current_stream().record
        source = COUNT.replace("GLOBAL", "").replace("ITEM", "blockIdx.x * 256 + threadIdx.x")
        kernel = cupy.RawKernel('extern "C" __global__ ' + source, "count")
        self.count = lambda cells: kernel((64,), (256,), (cells,))
        self.images = CuPyImages(cupy)

    write = staticmethod(lambda array, values: array.set(values))
    read = staticmethod(lambda array: array.get())
    read_into = staticmethod(lambda array, room: array.get(out=room))
    fill = staticmethod(lambda array, value: array.fill(value))
    get = staticmethod(lambda array, index: array[index].item())

    def wait(self):
        self.event().synchronize()


class CuPyImages:
    """CUDA arrays. CuPy moves only whole ones, so the rest is done by kernels on their surfaces."""

    def __init__(self, cupy):
        self.cupy, self.texture, self.runtime = cupy, cupy.cuda.texture, cupy.cuda.runtime
        self.format = self.texture.ChannelFormatDescriptor(8, 8, 8, 8, self.runtime.cudaChannelFormatKindUnsigned)
        self.kernels = {
            axes: {name: cupy.RawKernel(access + SURFACE_KERNELS, name) for name in ("clear", "copy", "put", "take")}
            for axes, access in SURFACE_ACCESS.items()
        }

    def new(self, sides, pixels=None):
        array = self.texture.CUDAarray(self.format, *sides, flags=self.runtime.cudaArraySurfaceLoadStore)
        surface = self.texture.SurfaceObject(self.texture.ResourceDescriptor(self.runtime.cudaResourceTypeArray, cuArr=array))
        image = array, surface, sides
        self.clear(image, 0) if pixels is None else self.write(image, pixels)
        return image

    def launch(self, name, image, argument):
        _, surface, sides = image
        groups = (sides[0] + 31) // 32, (sides[1] + 7) // 8, *sides[2:]
        self.kernels[len(sides)][name](groups, (32, 8), (surface, argument, sides[0], sides[1]))

    def clear(self, image, byte):
        self.launch("clear", image, byte * 0x01010101)

    def copy(self, target, source):
        self.launch("copy", target, source[1])

    def read_part(self, image, side):
        part = self.cupy.empty((side, 4 * side), np.uint8)
        self.kernels[len(image[2])]["take"]((1,), (side, side), (image[1], part, side))
        return part.get()

    def write_part(self, image, pixels):
        side = len(pixels)
        self.kernels[len(image[2])]["put"]((1,), (side, side), (image[1], self.cupy.asarray(pixels), side))

    write = from_buffer = staticmethod(lambda image, pixels: image[0].copy_from(pixels))
    read_into = to_buffer = staticmethod(lambda image, room: image[0].copy_to(room))


class PyTorch:
    images = None

    def __init__(self):
        import torch

        types = {np.float32: torch.float32, np.int32: torch.int32}
        self.zeros = lambda shape, kind: torch.zeros(shape, dtype=types[kind], device="cuda")
        self.empty = lambda shape, kind: torch.empty(shape, dtype=types[kind], device="cuda")
        self.upload = lambda values: torch.from_numpy(values).cuda()
        self.write = lambda array, values: array.copy_(torch.from_numpy(values))
        self.read_into = lambda array, room: torch.from_numpy(room).copy_(array)
        self.finish = torch.cuda.synchronize
        self.event = torch.cuda.current_stream().record_event

    count = staticmethod(lambda cells: cells[:16384].add_(1))
    copy = staticmethod(lambda target, source: target.copy_(source))
    read = staticmethod(lambda array: array.cpu().numpy())
    fill = staticmethod(lambda array, value: array.fill_(value))
    get = staticmethod(lambda array, index: array[index].item())
    wait = CuPy.wait


class PyOpenCL:
    def __init__(self):
        import pyopencl as cl
        import pyopencl.array

        self.cl, self.queue = cl, measure.opencl_queue()[0]
        queue = self.queue
        source = COUNT.replace("GLOBAL", "global").replace("ITEM", "get_global_id(0)")
        kernel = cl.Program(queue.context, "kernel " + source).build().count
        self.count = lambda cells: kernel(queue, (16384,), (256,), cells.data)
        self.zeros = lambda shape, kind: cl.array.zeros(queue, shape, kind)
        self.empty = lambda shape, kind: cl.array.empty(queue, shape, kind)
        self.upload = lambda values: cl.array.to_device(queue, values)
        self.wait = lambda: cl.enqueue_marker(queue).wait()
        self.finish = queue.finish
        self.images = PyOpenCLImages(cl, queue)

    write = staticmethod(lambda array, values: array.set(values))
    read_into = staticmethod(lambda array, room: array.get(ary=room))
    fill = staticmethod(lambda array, value: array.fill(value))
    get = staticmethod(lambda array, index: array[index].get())

    def read(self, array):
        """It reads only unbroken arrays, so a part of a grid comes row by row."""
        return array.get() if array.flags.forc else np.array([array[y].get() for y in range(len(array))])

    def copy(self, target, source):
        offsets = {"dst_offset": target.offset, "src_offset": source.offset}
        self.cl.enqueue_copy(self.queue, target.base_data, source.base_data, byte_count=source.nbytes, **offsets)


class PyOpenCLImages:
    def __init__(self, cl, queue):
        self.cl, self.queue = cl, queue
        self.format = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNORM_INT8)

    def new(self, sides, pixels=None):
        create = getattr(self.cl, "create_image", self.cl.Image)
        image = create(self.queue.context, self.cl.mem_flags.READ_WRITE, self.format, sides), (0,) * len(sides), sides
        self.clear(image, 0) if pixels is None else self.write(image, pixels)
        return image

    def clear(self, image, byte):
        self.cl.enqueue_fill_image(self.queue, image[0], np.full(4, byte / 255, np.float32), *image[1:])

    def copy(self, target, source):
        self.cl.enqueue_copy(self.queue, target[0], source[0], src_origin=source[1], dest_origin=target[1], region=target[2])

    def write(self, image, pixels):
        self.cl.enqueue_copy(self.queue, image[0], pixels, origin=image[1], region=image[2])

    def read_into(self, image, room):
        self.cl.enqueue_copy(self.queue, room, image[0], origin=image[1], region=image[2])

    def to_buffer(self, image, array):
        self.cl.enqueue_copy(self.queue, array.data, image[0], offset=0, origin=image[1], region=image[2])

    def from_buffer(self, image, array):
        self.cl.enqueue_copy(self.queue, image[0], array.data, offset=0, origin=image[1], region=image[2])

    def read_part(self, image, side):
        part = np.empty((side, 4 * side), np.uint8)
        self.read_into((image[0], (1, 1), (side, side)), part)
        return part

    def write_part(self, image, pixels):
        self.write((image[0], (1, 1), (len(pixels),) * 2), pixels)


class ModernGL:
    """Its buffers are bytes, with no elements, so only their transfers are timed."""

    zeros = None

    def __init__(self):
        import moderngl

        self.context = moderngl.create_context(standalone=True, backend="egl", require=430, libgl="libGL.so.1", libegl="libEGL.so.1")
        self.context.gc_mode = "auto"
        self.finish, self.upload, self.images = self.context.finish, self.context.buffer, self

    def new(self, sides, pixels=None):
        if len(sides) == 3:
            return self.context.texture3d(sides, 4, np.zeros((*sides, 4), np.uint8) if pixels is None else pixels), None
        texture = self.context.texture(sides, 4, pixels)
        image = texture, self.context.framebuffer(texture)
        if pixels is None:
            self.clear(image, 0)
        return image

    def clear(self, image, byte):
        return image[1].clear(*(byte / 255,) * 4) if image[1] else NotImplemented

    def copy(self, target, source):
        return self.context.copy_framebuffer(target[1], source[1]) if target[1] else NotImplemented

    def read_part(self, image, side):
        if not image[1]:
            return NotImplemented
        return np.frombuffer(image[1].read((1, 1, side, side), 4), np.uint8).reshape(side, -1)

    def write_part(self, image, pixels):
        side = len(pixels)
        image[0].write(pixels, (1, 1, side, side) if image[1] else (1, 1, 0, side, side, 1))

    write = from_buffer = staticmethod(lambda image, pixels: image[0].write(pixels))
    read_into = to_buffer = staticmethod(lambda image, room: image[0].read_into(room))
