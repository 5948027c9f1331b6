"""Finds the brightest spot, and sums up the pixels around it in a fixed number of cells.

All of this is in integers. Centres and diameters are worked out afterwards, from the cells alone.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

TILE = 16  # pixels on a side
HALF_PATCH = 20  # cells on each side of the middle one
PATCH = 2 * HALF_PATCH + 1
RADII_IN_HALF_PATCH = 4  # so that the patch's rim is background
RADII_IN_HALF_GRID = 7  # a Gaussian's 8 sigma: the aperture, and as much again of background
MAX_CELL = 128  # keeps the sum of a patch's cell within 31 bits
GRIDS = 3
MOMENTS = 7  # the sums of v, vx, vy, vxx, vxy, vyy and vv
LEAST_FAULT = 4  # counts; mending smaller steps would shift the mean of a quiet background
TILT_UNIT = 256  # slopes are in fixed point
_SURFACE = np.array([-1, 2, -1, 2, 0, 2, -1, 2, -1], np.int32)  # in quarters; exact for a cubic


class Place(NamedTuple):
    x: int
    y: int
    radius: int  # to the first pixel below half the spot's height
    cell: int  # the side of a patch's cell, in pixels
    top: int  # the spot's highest median
    full_scale: int  # the value of a saturated pixel


class GridLayout(NamedTuple):
    """PATCH × PATCH square cells, cut off at the region's margin."""

    left: int
    top: int
    cell: int  # 0 when the grid would repeat the one before


class SpotSums(NamedTuple):
    """All that is kept of a region's pixels."""

    width: int
    height: int
    place: Place
    tiles: NDArray[np.int32]  # rows of columns of: the highest median or -1, its index, the medians' sum and mean
    patch: NDArray[np.int32]  # planes of cells: sum, highest pixel, saturated pixels, pixels that reach `place.top`
    layouts: list[GridLayout]  # from fine to coarse; the last covers the region
    moments: NDArray[np.int64]  # for each grid, MOMENTS planes of cells


def sum_up(image: NDArray[Any], bits: int) -> SpotSums:
    height, width = image.shape
    ranked = np.sort(_neighbourhoods(image), axis=2)
    low, median, high = (ranked[..., rank].astype(np.int32) for rank in (2, 4, 6))
    tiles = _tiles(median)
    place = _locate(image, median, tiles, bits)
    slack = 3 * (high - low) + LEAST_FAULT
    mended = np.where((image > high + slack) | (image < low - slack), median, image)
    layouts = _layouts(place, width, height)
    moments = np.array([_moments(mended, layout) for layout in layouts])
    return SpotSums(width, height, place, tiles, _patch(image, low, high, place), layouts, moments)


def margin(length: int) -> int:
    """The outermost pixels are left out, since cameras write stamps there and a median cannot outvote them."""
    return 1 if length > 2 else 0


def cell_edges(centre: int, cell: int, length: int) -> NDArray[np.int64]:
    """Where each cell of the patch starts along one axis, and where the last ends. Outer cells may be empty."""
    return np.clip(centre - cell // 2 + cell * np.arange(-HALF_PATCH, HALF_PATCH + 2), 0, length)


def _inside_margin(height: int, width: int) -> NDArray[np.bool_]:
    inside = np.zeros((height, width), bool)
    inside[margin(height) : height - margin(height), margin(width) : width - margin(width)] = True
    return inside


def _blocks(image: NDArray[Any], side: int, rows: int, columns: int, fill: int = 0) -> NDArray[np.int64]:
    """The image cut into squares, as (row, column, y, x). Those that overhang it are filled up."""
    whole = np.full((rows * side, columns * side), fill, np.int64)
    part = image[: rows * side, : columns * side]
    whole[: part.shape[0], : part.shape[1]] = part
    return whole.reshape(rows, side, columns, side).swapaxes(1, 2)


def _tiles(median: NDArray[np.int32]) -> NDArray[np.int32]:
    height, width = median.shape
    shape = (-(-height // TILE), -(-width // TILE))
    candidates = _blocks(np.where(_inside_margin(height, width), median, -1), TILE, *shape, -1).reshape(*shape, -1)
    tops = candidates.max(axis=2)
    y, x = np.indices(shape) * TILE + np.divmod(candidates.argmax(axis=2), TILE)
    sums = _blocks(median, TILE, *shape).sum(axis=(2, 3))
    areas = _blocks(np.ones_like(median), TILE, *shape).sum(axis=(2, 3))
    return np.dstack([tops, np.where(tops < 0, 0, y * width + x), sums, sums // areas]).astype(np.int32)


def _tilts(means: NDArray[np.int32], shape: tuple[int, ...]) -> NDArray[np.int64]:
    """How far the least-squares plane through the tiles' means lies above its middle, at each pixel."""
    rises = np.zeros(shape, np.int64)
    for axis, count in enumerate(means.shape):
        if count > 1:
            offsets = 2 * np.indices(means.shape)[axis] - (count - 1)
            slope = _towards_zero((means * offsets).sum() * TILT_UNIT, (offsets**2).sum())
            rises += slope * (2 * np.indices(shape, sparse=True)[axis] - (shape[axis] - 1))
    return np.asarray(_towards_zero(rises, TILT_UNIT * TILE))


def _towards_zero(dividend: Any, divisor: int) -> Any:
    """Division as in C."""
    return np.sign(dividend) * (np.abs(dividend) // divisor)


def _locate(image: NDArray[Any], median: NDArray[np.int32], tiles: NDArray[np.int32], bits: int) -> Place:
    """Works on the 3×3 median, which a hot pixel cannot move."""
    tilts, mean = _tilts(tiles[..., 3], median.shape), int(median.sum(dtype=np.int64)) // median.size
    levelled = median - tilts
    indices = np.sort(tiles[tiles[..., 0] >= 0, 1])
    brightest, tallest = (indices[values.flat[indices].argmax()] for values in (median, levelled))
    # The brightest is the spot, unless it is only the top of a slope.
    is_outdone = levelled.flat[tallest] - mean > 2 * (levelled.flat[brightest] - mean)
    y, x = divmod(int(tallest if is_outdone else brightest), median.shape[1])
    # A gentle slope does not reach half the spot's height, and may be no more than the spot's own light.
    if 2 * max(abs(tilts[0, 0]), abs(tilts[0, -1])) <= levelled[y, x] - mean:
        levelled = median.astype(np.int64)

    # Left-aligned data leaves its low bits clear, and so does its highest value.
    used_bits = int(np.bitwise_or.reduce(image[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2], axis=None))
    used_bits |= 1 << (bits - 8)
    top = int(median[y, x])
    half = max(int(levelled[y, x]) + mean, 0) // 2
    # The first maximum of a saturated spot is on its rim, so move to the middle of each run through it in turn.
    y, _ = _run_around(levelled[:, x] > half, y)
    x, across = _run_around(levelled[y] > half, x)
    y, down = _run_around(levelled[:, x] > half, y)
    radius = max(across, down) // 2 + 1
    cell = min(-(-RADII_IN_HALF_PATCH * radius // HALF_PATCH), MAX_CELL)
    return Place(x, y, radius, cell, top, (1 << bits) - (used_bits & -used_bits))


def _layouts(place: Place, width: int, height: int) -> list[GridLayout]:
    """The radius may be that of one lobe, so there are grids for every size of beam up to the whole region."""
    coarse = -(-max(width, height) // PATCH)
    fine = min(-(-RADII_IN_HALF_GRID * place.radius // HALF_PATCH), coarse)
    cells = [fine, math.isqrt(fine * coarse - 1) + 1, coarse]
    return [
        GridLayout(_grid_start(place.x, cell, width), _grid_start(place.y, cell, height), 0 if cell == finer else cell)
        for cell, finer in zip(cells, [0, *cells], strict=False)
    ]


def _grid_start(centre: int, cell: int, length: int) -> int:
    """Centred on the spot, but moved to stay within the region."""
    return max(min(centre - PATCH * cell // 2, length - margin(length) - PATCH * cell), margin(length))


def _moments(mended: NDArray[Any], layout: GridLayout) -> NDArray[np.int64]:
    """Each cell's moments about its first pixel. With them, a beam that is thinner than a cell is still exact."""
    height, width = mended.shape
    covered = mended[layout.top : height - margin(height), layout.left : width - margin(width)]
    cells = _blocks(covered, layout.cell, PATCH, PATCH)
    y, x = np.indices((layout.cell, layout.cell))
    planes = [np.einsum("rcyx,yx->rc", cells, weights) for weights in (np.ones_like(x), x, y, x * x, x * y, y * y)]
    return np.array([*planes, (cells * cells).sum(axis=(2, 3))])


def _patch(image: NDArray[Any], low: NDArray[np.int32], high: NDArray[np.int32], place: Place) -> NDArray[np.int32]:
    """`low` and `high` bound the middle five of each pixel's nine."""
    xs, ys = cell_edges(place.x, place.cell, image.shape[1]), cell_edges(place.y, place.cell, image.shape[0])
    inside, full_scale = np.s_[ys[0] : ys[-1], xs[0] : xs[-1]], place.full_scale
    nine = _neighbourhoods(image, inside).astype(np.int32)
    raw, low, high = nine[..., 4], low[inside], high[inside]
    # What a smooth surface through the neighbours would hold here. The bounds contain a second faulty pixel.
    surface = np.maximum(nine @ _SURFACE, 0) // 4
    mended = np.clip(surface, low, np.minimum(2 * high - low, full_scale - 1).clip(low))
    # Hot or dead: far outside the middle five of the nine, which the tip of a real spot is not.
    slack = 3 * (high - low)
    sound = np.where((raw > high + slack) | (raw < low - slack), mended, raw)
    # On a steep flank that test misses a hot pixel, but there it is saturated with at most one saturated neighbour.
    summed = np.where((sound >= full_scale) & (high < full_scale), mended, sound)
    trusted = np.where(_inside_margin(*image.shape)[inside], sound, 0)

    rows, columns = (np.repeat(np.arange(PATCH), np.diff(edges)) for edges in (ys, xs))
    cells = (rows[:, None] * PATCH + columns).ravel()
    planes = np.zeros((4, PATCH * PATCH), np.int32)
    np.add.at(planes[0], cells, summed.ravel())
    np.maximum.at(planes[1], cells, trusted.ravel())
    np.add.at(planes[2], cells, (trusted.ravel() >= full_scale).astype(np.int32))
    np.add.at(planes[3], cells, (raw.ravel() >= place.top).astype(np.int32))
    return planes.reshape(4, PATCH, PATCH)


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
