"""What the Python peers share; see bench/measure.lua."""
import time


def best(rounds, work, prepare=lambda: None):
    times = []
    for _ in range(rounds + 1):
        prepare()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def report(job, figure, unit):
    print(f"{job}: {figure:.4g} {unit}", flush=True)


def opencl_queue():
    import pyopencl as cl

    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    device = max(devices, key=lambda each: bool(each.type & cl.device_type.GPU))
    return cl.CommandQueue(cl.Context([device])), bool(device.type & cl.device_type.GPU)
