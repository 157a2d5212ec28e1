"""What the Python peers share; see bench/measure.lua."""
from statistics import median_low
from time import perf_counter

budget_seconds = 0.1


def median(work, prepare=lambda: None):
    def one_round():
        prepare()
        start = perf_counter()
        work()
        return perf_counter() - start

    one_round()
    times, deadline = [], perf_counter() + budget_seconds
    while len(times) < 3 or len(times) < 101 and perf_counter() < deadline:
        times.append(one_round())
    return median_low(times)


def time(job, work, prepare=lambda: None):
    report(job, median(work, prepare) * 1e3, "ms")


def report(job, figure, unit):
    print(f"{job}: {figure:.4g} {unit}", flush=True)


def opencl_queue():
    import pyopencl as cl

    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    device = max(devices, key=lambda each: bool(each.type & cl.device_type.GPU))
    return cl.CommandQueue(cl.Context([device])), bool(device.type & cl.device_type.GPU)
