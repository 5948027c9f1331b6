"""Where each pixel of a resized picture comes from. The kernels and the reference share these tables."""

import numpy as np
from numpy.typing import NDArray


def resize_taps(source_length: int, length: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """For each new pixel, k and q: it takes 256 − q parts of source pixel k, and q parts of pixel k + 1.

    Where k is the last pixel, q is 0. These are the taps of OpenCV's INTER_LINEAR_EXACT.
    """
    # The reciprocal of a reciprocal can differ from the plain quotient in its last bit, which decides ties in q.
    step = 1 / (length / source_length)
    position = np.clip((np.arange(length) + 0.5) * step - 0.5, 0, source_length - 1)
    k = np.floor(position)
    return k.astype(np.int32), np.rint(256 * (position - k)).astype(np.int32)
