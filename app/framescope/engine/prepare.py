"""What the device does to an uploaded frame before any function sees it: stretching, and the digest."""

import numpy as np

from framescope.opencl.memory import Output
from framescope.opencl.plan import Plan
from framescope.opencl.sizes import divide_up

_BYTES_FOR_A_GROUP = 32 << 10


def declare_stretch(plan: Plan) -> None:
    """Stretch limited-range luma to the full range, in place."""
    width, height, dtype, bits, _ = plan.format
    pixel, wide = ("uchar", "ushort") if dtype == np.uint8 else ("ushort", "uint")
    groups = plan.groups(divide_up(width * height * dtype.itemsize, _BYTES_FOR_A_GROUP))
    program = plan.program("stretch", PIXEL=pixel, WIDE=wide)
    plan.launch(program, "stretch", groups, runs=plan.frames, count=divide_up(width * height, 16), bits=bits)


def declare_digest(plan: Plan) -> Output:
    """The output's header holds partial sums. The digest is their total, modulo 2⁶⁴."""
    nbytes = plan.format.width * plan.format.height * plan.format.dtype.itemsize
    groups = plan.groups(divide_up(nbytes, _BYTES_FOR_A_GROUP))
    sums = plan.output(np.uint64, groups.count)
    count, odd_bytes = divmod(nbytes, 8)
    plan.launch(
        plan.program("digest"), "digest", groups, words=plan.frames, count=count, odd_bytes=odd_bytes, sums=sums
    )
    return sums
