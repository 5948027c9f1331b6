"""The block sums behind the measure of change."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK = 8


def block_sums(image: NDArray[Any]) -> NDArray[np.int32]:
    """The sum of each 8×8 block, in raster order. Those on the right and bottom edges can be smaller."""
    height, width = image.shape
    rows = np.add.reduceat(image, np.arange(0, height, BLOCK), axis=0, dtype=np.int32)
    return np.add.reduceat(rows, np.arange(0, width, BLOCK), axis=1, dtype=np.int32).ravel()
