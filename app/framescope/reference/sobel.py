"""Sobel 7×7."""

import numpy as np
from numpy.typing import NDArray

DERIVATIVE = (-1, -4, -5, 0, 5, 4, 1)
SMOOTHING = (1, 6, 15, 20, 15, 6, 1)


def gradient(image: NDArray[np.uint8], axis: str, border: str, border_value: int = 0) -> NDArray[np.int32]:
    """The derivative along "x" or "y"."""
    height, width = image.shape
    pixels = image.astype(np.int32)
    padded = np.pad(pixels, 3, constant_values=border_value) if border == "constant" else np.pad(pixels, 3, "edge")
    across, down = (DERIVATIVE, SMOOTHING) if axis == "x" else (SMOOTHING, DERIVATIVE)
    rows = np.asarray(sum(weight * padded[:, i : i + width] for i, weight in enumerate(across)))
    result = np.asarray(sum(weight * rows[j : j + height] for j, weight in enumerate(down)), np.int32)
    if border == "undefined":
        result[:3] = result[-3:] = result[:, :3] = result[:, -3:] = 0
    return result


def sum_of_squares(plane: NDArray[np.int32]) -> int:
    return int((plane.astype(np.int64) ** 2).sum(dtype=np.uint64))
