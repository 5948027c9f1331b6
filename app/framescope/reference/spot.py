"""Finds the brightest spot, and cuts a patch of a fixed size out around it.

All of this is in integers. The fraction of a pixel is worked out afterwards, from the patch alone.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

HALF_PATCH = 20  # cells on each side of the middle one
PATCH = 2 * HALF_PATCH + 1
RADII_IN_HALF_PATCH = 4  # so that the patch's rim is background
MAX_CELL = 128  # keeps a cell's sum within 31 bits
_SURFACE = np.array([-1, 2, -1, 2, 0, 2, -1, 2, -1], np.int32)  # in quarters; exact for a cubic


class Place(NamedTuple):
    x: int
    y: int
    radius: int  # to the first pixel below half the spot's height
    cell: int  # the side of a patch's cell, in pixels
    top: int  # the highest median


def locate(image: NDArray[Any]) -> Place:
    """Works on the 3×3 median, which a hot pixel cannot move."""
    median = np.partition(_neighbourhoods(image), 4, axis=2)[..., 4]
    y, x = divmod(int(median.argmax()), median.shape[1])
    top = int(median[y, x])
    half = (top + int(median.sum(dtype=np.int64)) // median.size) // 2
    # The first maximum of a saturated spot is on its rim, so move to the middle of each run through it in turn.
    y, _ = _run_around(median[:, x] > half, y)
    x, across = _run_around(median[y] > half, x)
    y, down = _run_around(median[:, x] > half, y)
    radius = max(across, down) // 2 + 1
    return Place(x, y, radius, min(-(-RADII_IN_HALF_PATCH * radius // HALF_PATCH), MAX_CELL), top)


def cell_edges(centre: int, cell: int, length: int) -> NDArray[np.int64]:
    """Where each cell starts along one axis, and where the last ends. Cells outside the picture are empty."""
    return np.clip(centre - cell // 2 + cell * np.arange(-HALF_PATCH, HALF_PATCH + 2), 0, length)


def patch(image: NDArray[Any], place: Place, full_scale: int) -> NDArray[np.int32]:
    """Each cell's sum, highest pixel and number of saturated pixels, without faulty pixels: (3, PATCH, PATCH)."""
    xs, ys = cell_edges(place.x, place.cell, image.shape[1]), cell_edges(place.y, place.cell, image.shape[0])
    inside = np.s_[ys[0] : ys[-1], xs[0] : xs[-1]]
    nine = _neighbourhoods(image, inside).astype(np.int32)
    ranked = np.sort(nine, axis=2)
    raw, low, high = nine[..., 4], ranked[..., 2], ranked[..., 6]
    # What a smooth surface through the neighbours would hold here. The bounds contain a second faulty pixel.
    surface = np.maximum(nine @ _SURFACE, 0) // 4
    mended = np.clip(surface, low, np.minimum(2 * high - low, full_scale - 1).clip(low))
    # Hot or dead: far outside the middle five of the nine, which the tip of a real spot is not.
    slack = 3 * (high - low)
    sound = np.where((raw > high + slack) | (raw < low - slack), mended, raw)
    # On a steep flank that test misses a hot pixel, but there it is saturated with at most one saturated neighbour.
    summed = np.where((sound >= full_scale) & (high < full_scale), mended, sound)

    rows, columns = (np.repeat(np.arange(PATCH), np.diff(edges)) for edges in (ys, xs))
    cells = (rows[:, None] * PATCH + columns).ravel()
    planes = np.zeros((3, PATCH * PATCH), np.int32)
    np.add.at(planes[0], cells, summed.ravel())
    np.maximum.at(planes[1], cells, sound.ravel())
    np.add.at(planes[2], cells, (sound.ravel() >= full_scale).astype(np.int32))
    return planes.reshape(3, PATCH, PATCH)


def _neighbourhoods(image: NDArray[Any], part: tuple[slice, slice] = np.s_[:, :]) -> NDArray[Any]:
    windows = sliding_window_view(np.pad(image, 1, "edge"), (3, 3))[part]
    return windows.reshape(*windows.shape[:2], 9)


def _run_around(bright: NDArray[np.bool_], start: int) -> tuple[int, int]:
    """The middle and the length of the run of bright pixels around `start`."""
    first = last = start
    while first > 0 and bright[first - 1]:
        first -= 1
    while last + 1 < len(bright) and bright[last + 1]:
        last += 1
    return (first + last) // 2, last - first + 1
