"""The process that runs under Oclgrind: `python -m tests.opencl.simulate gpu|cpu|control`. Prints JSON."""

import json
import sys

import pyopencl as cl

from framescope.engine import conformance
from framescope.opencl import selftest
from framescope.opencl.device import Device
from framescope.opencl.programs import Programs
from framescope.opencl.runtimes import all_hardware

FAULTY = """
__kernel void overrun(__global int *values) { values[get_global_id(0) + 1] = 1; }
__kernel void race(__global int *values) { values[0] = get_global_id(0); }
"""


def watch_launches():
    """From now on, notes each kernel that is enqueued: the text of its program, and its name."""
    launched, enqueue = set(), cl.enqueue_nd_range_kernel

    def noting(queue, kernel, *arguments, **options):
        launched.add((kernel.program.source, kernel.function_name))
        return enqueue(queue, kernel, *arguments, **options)

    cl.enqueue_nd_range_kernel = noting
    return launched


def main(style):
    (index,) = (index for index, hardware in enumerate(all_hardware()) if hardware.platform.name == "Oclgrind")
    device = Device(Programs(all_hardware()[index]), style)
    if style == "control":
        program = cl.Program(device.compute.context, FAULTY).build()
        for kernel in program.all_kernels():
            kernel(device.compute, (4,), (4,), device.buffer(16)).wait()
        return {}
    launched = watch_launches()
    selftest.check(str(index))
    differences = {
        f"{case.function} {case.describe()}": conformance.difference(case, device)
        for case in conformance.cases(small=True)
    }
    if style == "cpu":
        other = device.with_style(style, 24 - device.float_lanes)  # 8 for 16, and 16 for 8
        case = conformance.Case((66, 129), {"threshold": -100.0, "merge": "none"}, function="hog")
        differences["hog, at the other width of vector"] = conformance.difference(case, other)
    return {"differences": differences, "launched": sorted(launched)}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1])))
