"""FAST-9 corners."""

import numpy as np
from numpy.typing import NDArray

_HALF_RING = [(0, -3), (1, -3), (2, -2), (3, -1), (3, 0), (3, 1), (2, 2), (1, 3)]
RING = _HALF_RING + [(-dx, -dy) for dx, dy in _HALF_RING]


def strengths(image: NDArray[np.uint8]) -> NDArray[np.int16]:
    """The highest threshold at which each pixel is still a corner; 0 in the margin of 3."""
    height, width = image.shape
    result = np.zeros((height, width), np.int16)
    if min(height, width) < 7:
        return result
    pixels = image.astype(np.int16)
    ring = [pixels[3 + dy : height - 3 + dy, 3 + dx : width - 3 + dx] - pixels[3:-3, 3:-3] for dx, dy in RING]
    twice_round = np.stack(ring + ring[:8])
    for start in range(16):
        arc = twice_round[start : start + 9]
        contrast = np.maximum(arc.min(axis=0), -arc.max(axis=0))
        result[3:-3, 3:-3] = np.maximum(result[3:-3, 3:-3], contrast - 1)
    return result


def corners(image: NDArray[np.uint8], threshold: int, nonmax: bool, ties: str) -> NDArray[np.int32]:
    """Every corner as x, y, strength, in raster order."""
    height, width = image.shape
    strength = strengths(image)
    strength[strength < threshold] = 0
    keep = strength > 0
    if nonmax:
        padded = np.pad(strength, 1)
        for dy, dx in [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]:
            neighbour = padded[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width]
            wins_tie = ties == "openvx" and (dy, dx) < (0, 0)
            keep &= strength >= neighbour if wins_tie else strength > neighbour
    y, x = np.nonzero(keep)
    return np.column_stack([x, y, strength[keep]]).astype(np.int32)


def cell_counts(points: NDArray[np.int32], size: tuple[int, int], grid: tuple[int, int]) -> NDArray[np.int64]:
    """How many points lie in each cell of a grid over an image of this width and height, row by row."""
    column, row = (points[:, axis] * grid[axis] // size[axis] for axis in (0, 1))
    return np.bincount(row * grid[0] + column, minlength=grid[0] * grid[1])
