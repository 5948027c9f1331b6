"""The measures behind the footage checks. They use the grid of cells, so that bars and captions can be left out.

This runs on the host for every frame, so it keeps to few NumPy calls. Its sums are of integers, which every machine
adds up alike.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framescope.functions.measures.exposure import DARK_WITHIN
from framescope.reference.measures import BLOCK, CellGrid, Cells

PLAIN_WITHIN = 0.02  # of the full range
_NO_PATTERN = 0.98  # a picture with more of `plain` than this cannot be told from another

_SHARP_SHARE = 0.25  # of the cells with edges: few enough for a subject before a soft background, more than a logo
_STRONG_STEP = 0.1  # from bin to bin, as a share of the standard deviation
_FEWEST_EDGES = 4  # cells
_LARGE_FRAME = 576  # pixels on the shorter side

# The slope of a block whose grey rises by 1 from bin to bin: 16 bins, and differences between sums of 4 pixels.
_UNIT_SLOPE = 16 * 4**2
_SLOPE_OF_NOISE, _CURVE_OF_NOISE = 4, 12  # what white noise gives for each unit of noise energy

_Area = tuple[slice, slice]


class Scene(NamedTuple):
    """What is kept of a frame, to compare the next one with."""

    levels: NDArray[np.int64]  # for each cell, the mean sum of a block
    middle: _Area | None  # the cells inside any bars, and away from where captions and clocks go
    plain: float | None
    pattern: NDArray[np.int64] | None  # which parts are brighter than which
    pattern_energy: int
    deviation: float


def scene_of(cells: Cells, grid: CellGrid, deviation: float, bits: int) -> Scene:
    full = ((1 << bits) - 1) * BLOCK**2
    levels = cells.total // grid.divisors
    lit = cells.brightest > int(DARK_WITHIN * full)
    rows, columns = lit.any(axis=1).nonzero()[0], lit.any(axis=0).nonzero()[0]
    if not len(rows):
        return Scene(levels, None, None, None, 0, deviation)
    middle = _middle(rows.item(0), rows.item(-1) + 1, columns.item(0), columns.item(-1) + 1)
    plain = None if middle is None else _plain(cells, levels, middle, int(PLAIN_WITHIN * full))
    if plain is not None and plain > _NO_PATTERN:
        return Scene(levels, middle, plain, None, 0, deviation)

    # Limited to a share of the contrast, a step says little more than its sign, which exposure and blur leave alone.
    limit = int(deviation * BLOCK**2 / 4)
    pattern = levels.take(grid.pairs[0]) - levels.take(grid.pairs[1])
    pattern = np.minimum(np.maximum(pattern, -limit), limit)
    return Scene(levels, middle, plain, pattern, int(pattern.dot(pattern)), deviation)


def blur(cells: Cells, grid: CellGrid, scene: Scene, bits: int) -> float | None:
    """The width of the sharper edges. For an edge blurred by a Gaussian, slope over curve is half of sigma squared."""
    middle, scale = scene.middle, 4 ** (bits - 8)
    if middle is None:
        return None
    noise = _quantile(cells.noise[middle] / grid.divisors[middle], 0.25) / scale
    weights = np.maximum(cells.weight[middle], 1.0)
    slopes = cells.edge_slope[middle] / weights
    # Strong edges say most, as compression roughens faint ones. Heavy blur leaves none, and the strongest must do.
    strong = min(_STRONG_STEP**2 * _UNIT_SLOPE * scene.deviation**2 / scale, _quantile(slopes.copy(), 0.92))
    has_edges = slopes >= max(strong, _UNIT_SLOPE, 4 * _SLOPE_OF_NOISE * noise)
    curves = (cells.edge_curve[middle] / weights)[has_edges]
    if len(curves) < _FEWEST_EDGES:
        return None
    ratios = (slopes[has_edges] - _SLOPE_OF_NOISE * noise) / np.maximum(curves - _CURVE_OF_NOISE * noise, 1.0)
    # Lenses and motion leave the edges of a larger frame wider, though not in proportion.
    allowance = max(min(grid.across, grid.down) * BLOCK / _LARGE_FRAME, 1)
    return math.sqrt(2 * _quantile(ratios, _SHARP_SHARE) / allowance)


def largest_changes(cells: Cells) -> tuple[int, int]:
    """The largest change in a block's sum: anywhere, and without the three busiest rows near the top and the bottom."""
    rows: list[int] = cells.change.max(axis=1).tolist()
    outer, ignored = len(rows) * 5 // 16, len(rows) * 3 // 16
    kept = outer - ignored
    below = len(rows) - outer
    return max(rows), max(sorted(rows[:outer])[:kept] + rows[outer:below] + sorted(rows[below:])[:kept])


def novelty(now: Scene, before: Scene) -> float | None:
    """1 minus the correlation of the two patterns."""
    if now.pattern is None or before.pattern is None or not (now.pattern_energy and before.pattern_energy):
        return None
    return 1 - int(now.pattern.dot(before.pattern)) / math.sqrt(now.pattern_energy * before.pattern_energy)


def brightening(now: Scene, before: Scene, bits: int) -> float | None:
    """The change in brightness that two thirds of the cells share. Motion brightens some cells and darkens others."""
    middle = now.middle or before.middle
    if middle is None:
        return None
    new, old = now.levels[middle], before.levels[middle]
    least = DARK_WITHIN * (1 << bits) * BLOCK**2  # so that noise in the shadows is no large share
    changes = ((new - old) / np.maximum(np.maximum(new, old), least)).ravel()
    changes.sort()
    third = len(changes) // 3
    return float(max(changes.item(third), 0) + min(changes.item(-1 - third), 0))


def contrast_change(now: Scene, before: Scene) -> float:
    larger = max(now.deviation, before.deviation)
    return (now.deviation - before.deviation) / larger if larger else 0.0


def _middle(top: int, bottom: int, left: int, right: int) -> _Area | None:
    """Of the cells that are not dark. The outermost can hold the edge of a bar, and captions sit low."""
    height = bottom - top
    top, bottom = top + math.ceil(height / 8), bottom - math.ceil(3 * height / 16)
    return (slice(top, bottom), slice(left + 1, right - 1)) if top < bottom and left + 2 < right else None


def _plain(cells: Cells, levels: NDArray[np.int64], middle: _Area, tolerance: int) -> float:
    level = _quantile(levels[middle].copy(), 0.5)
    is_plain = (cells.darkest[middle] >= level - tolerance) & (cells.brightest[middle] <= level + tolerance)
    return int(np.count_nonzero(is_plain)) / is_plain.size


def _quantile(values: NDArray[Any], share: float) -> Any:
    """It reorders the values."""
    flat, rank = values.ravel(), int(share * values.size)
    flat.partition(rank)
    return flat.item(rank)
