"""Specks in plain NumPy: slow, and easy to check by eye."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def specks(pixels: NDArray[Any], contrast: int) -> NDArray[np.int32]:
    """x, y, excess of each. A pixel on the edge lacks neighbours, and is never a speck."""
    height, width = pixels.shape
    if min(height, width) < 3:
        return np.empty((0, 3), np.int32)
    around = [pixels[y : height - 2 + y, x : width - 2 + x].astype(np.int32) for y in range(3) for x in range(3)]
    centre = around.pop(4)
    excess = centre - np.clip(centre, np.min(around, axis=0), np.max(around, axis=0))
    y, x = np.nonzero(np.abs(excess) > contrast)
    return np.column_stack([x + 1, y + 1, excess[y, x]]).astype(np.int32)
