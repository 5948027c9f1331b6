"""NumPy's .npy files: one image, or frames along the first axis. The file does not say what its axes mean."""

import functools
import io
import math
import tokenize
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from framescope.base.limits import check_frame_size
from framescope.capture.stacks.stack import ENDS_EARLY, Plane, PlanePixels, Stack, StackFile

_HEADER_BYTES = 1 << 14
_MOST_SAMPLES = 4  # a last axis this short holds colours or channels, and is no picture's width


def read_stack(source: StackFile) -> Stack:
    header = io.BytesIO(source.file.read(_HEADER_BYTES))  # NumPy would allocate whatever length a header states
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(header) == (1, 0) else npy.read_array_header_2_0
        stored_shape, in_fortran_order, dtype = read_header(header)
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError):
        raise source.broken("its header is broken") from None
    if any(isinstance(length, bool) for length in stored_shape):  # NumPy's own check lets them pass for integers
        raise source.broken("its header is broken")
    if dtype.kind not in "buif" or not 2 <= len(stored_shape) <= 4:
        raise source.refused(
            f"it holds a {dtype.name} array of shape {stored_shape}; images are numbers in 2, 3 or 4 dimensions"
        )
    offset = header.tell()
    has_samples = len(stored_shape) > 2 and stored_shape[-1] <= _MOST_SAMPLES
    is_one_image = len(stored_shape) == (3 if has_samples else 2)
    stated, *shape = (1, *stored_shape) if is_one_image else stored_shape
    height, width = shape[:2] if has_samples else shape[-2:]
    check_frame_size(width, height, str(source.path))
    if min(shape) < 1:
        raise source.refused(f"its array of shape {stored_shape} is empty")
    frame_bytes = math.prod(shape) * dtype.itemsize
    count = source.whole_planes(stated, source.size - offset, frame_bytes)
    if in_fortran_order and count < stated:  # every frame reaches to the end of the file
        raise source.broken(ENDS_EARLY)

    choice: tuple[Any, ...] = ()
    if has_samples and shape[-1] >= 3 and source.settings.channel is None:
        source.warn(f"has shape {stored_shape}; its last axis is read as BGR, unless source.channel picks one", "BGR")
        choice = (..., slice(3))
    elif len(shape) == 3:
        channel = source.choose_channel(shape[-1] if has_samples else shape[0])
        choice = (..., channel) if has_samples else (channel,)

    def read(index: int) -> PlanePixels:
        frame: NDArray[Any]
        if in_fortran_order:
            frame = np.memmap(source.file, dtype, "r", offset, (stated, *shape), "F")[index]
        elif len(shape) == 3 and not has_samples:  # the other channels need not be read
            channel_at = offset + index * frame_bytes + choice[0] * height * width * dtype.itemsize
            return PlanePixels(source.read_array(channel_at, dtype, height, width))
        else:
            frame = source.read_array(offset + index * frame_bytes, dtype, *shape)
        return PlanePixels(np.ascontiguousarray(frame[choice]))

    return Stack((Plane(functools.partial(read, index)) for index in range(count)), count)
