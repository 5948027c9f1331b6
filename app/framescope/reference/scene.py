"""Sums up a grid of cells in the few integers that the measures of focus and of faults are made from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from framescope.reference.measures import Cells

ONE = 1 << 16  # of a ratio in fixed point
SLOPE_OF_NOISE, CURVE_OF_NOISE = 4, 12  # what white noise gives for each unit of noise energy

_SHARP_PERCENT = 25  # of the cells with edges: few enough for a subject before a soft background, more than a logo
_STRONGEST_PERCENT = 92
_LEAST_SLOPE = 256  # of a block whose grey rises by 1 from bin to bin
_STRONG_DIVISOR = 768  # the contrast squared over this is the slope of a rise by about a seventh of the contrast
_LARGEST_RATIO = 1 << 30


class Scene(NamedTuple):
    """The *middle* is the cells inside any dark bars, and away from where captions and clocks go."""

    slope: int
    noise: int
    darkest: int  # the lowest sum of a block
    brightest: int
    change: int  # the largest in the sum of a block
    change_without_overlays: int
    # The pattern says which cells are brighter than which. These are sums of products, now and in the frame before.
    pattern_product: int
    pattern_energy: int
    pattern_energy_before: int
    middle: int  # how many cells it has. What follows is of these cells, and 0 without any
    plain: int  # the cells that have the usual grey all over
    edges: int  # the cells with edges
    edge_ratio: int  # slope over curve, for the sharper of those
    least_brightening: int  # two thirds of the cells got brighter by at least this share, which can be negative
    least_darkening: int


def scene_of(cells: Cells, bits: int, dark: int, tolerance: int) -> Scene:
    """`dark` and `tolerance` are sums of a block: the most that is dark, and how far a plain one may be off."""
    pattern, pattern_before = _pattern(cells.level), _pattern(cells.level_before)
    middle = _middle(cells.brightest > dark)
    level, level_before = cells.level[middle], cells.level_before[middle]
    usual = _percentile(level, 50)
    is_plain = (cells.darkest[middle] >= usual - tolerance) & (cells.brightest[middle] <= usual + tolerance)
    ratios = _edge_ratios(cells, middle, _contrast(cells.level) >> (bits - 8))
    # A share of at least `dark`, so that noise in the shadows stays small.
    larger = np.maximum(np.maximum(level, level_before), dark)
    brightening = ONE * (level - level_before + larger) // larger - ONE
    return Scene(
        slope=int(cells.slope.sum()),
        noise=int(cells.noise.sum()),
        darkest=int(cells.darkest.min()),
        brightest=int(cells.brightest.max()),
        change=int(cells.change.max()),
        change_without_overlays=_change_without_overlays(cells.change.max(axis=1).tolist()),
        pattern_product=int(pattern @ pattern_before),
        pattern_energy=int(pattern @ pattern),
        pattern_energy_before=int(pattern_before @ pattern_before),
        middle=len(level),
        plain=int(is_plain.sum()),
        edges=len(ratios),
        edge_ratio=_percentile(ratios, _SHARP_PERCENT),
        least_brightening=_percentile(brightening, 33),
        least_darkening=_percentile(-brightening, 33),
    )


def _contrast(levels: NDArray[np.int64]) -> int:
    """The mean distance from the mean."""
    return int(np.abs(levels - levels.sum() // levels.size).sum()) // levels.size


def _pattern(levels: NDArray[np.int64]) -> NDArray[np.int64]:
    """The steps between cells that lie two apart, which lets the picture move a little.

    Limited to a share of the contrast, a step says little more than its sign, which exposure and blur leave alone.
    """
    limit = _contrast(levels) // 3
    return np.clip(np.append(levels[2:] - levels[:-2], levels[:, 2:] - levels[:, :-2]), -limit, limit)


def _middle(is_lit: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The outermost cells that are lit can hold the edge of a bar. Captions sit further in than clocks."""
    middle = np.zeros_like(is_lit)
    rows, columns = is_lit.nonzero()
    if len(rows):
        top, bottom = rows.min(), rows.max() + 1
        height = bottom - top
        middle[top + (height + 7) // 8 : bottom - (height + 3) // 4, columns.min() + 1 : columns.max()] = True
    return middle


def _edge_ratios(cells: Cells, middle: NDArray[np.bool_], contrast: int) -> NDArray[np.int64]:
    """Strong edges say most, as compression roughens faint ones. Heavy blur leaves none, and the strongest must do."""
    slopes, curves, noise = (
        cells.edge_slope[middle],
        cells.edge_curve[middle],
        _percentile(cells.block_noise[middle], 25),
    )
    strong = min(contrast**2 // _STRONG_DIVISOR, _percentile(slopes, _STRONGEST_PERCENT))
    has_edges = slopes >= max(strong, _LEAST_SLOPE, 4 * SLOPE_OF_NOISE * noise)
    ratios = ONE * (slopes - SLOPE_OF_NOISE * noise) // np.maximum(curves - CURVE_OF_NOISE * noise, 1)
    return np.minimum(ratios[has_edges], _LARGEST_RATIO)


def _change_without_overlays(rows: list[int]) -> int:
    """Of 16 rows, this leaves out the busiest three of the top five, and of the bottom five."""
    outer = len(rows) * 5 // 16
    kept, below = outer - len(rows) * 3 // 16, len(rows) - outer
    return max(sorted(rows[:outer])[:kept] + rows[outer:below] + sorted(rows[below:])[:kept])


def _percentile(values: NDArray[np.int64], percent: int) -> int:
    return int(np.sort(values)[len(values) * percent // 100]) if len(values) else 0
