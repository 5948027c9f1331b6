"""Sums up a grid of cells in the few integers that the measures of focus and of faults are made from."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from framescope.reference.measures import Cells

ONE = 1 << 16  # of a ratio in fixed point
SLOPE_OF_NOISE, CURVE_OF_NOISE = 4, 12  # what white noise gives for each unit of noise energy

_CALM_PERCENT = 65  # of the rows of cells; this leaves five of 16 for clocks and tickers
_SHARP_PERCENT = 25  # of the edges: few enough for a subject before a soft background, more than a logo
_LEAST_SLOPE = 256  # of a block whose grey rises by 1 from bin to bin
_TEXT_CURVE = 600**2  # burnt-in text exceeds this, and the edges of a blurred picture do not
_BOLD_TEXT_CURVE = 2000**2  # text with an outline or a box exceeds this, and a sharp photograph seldom does
_TALL_ROWS = 4  # of cells; more than a line of text takes
_TEXT_TIMES_PICTURE = 6  # a row with even the tips of letters has this many times the curve of a blurred one
_PICTURE_PERCENT = 30  # of the middle's rows; at least these have no text
_LARGEST_RATIO = 1 << 30


class Scene(NamedTuple):
    """The *middle* is the cells inside any dark bars, and away from where captions and clocks go."""

    slope: int
    noise: int
    darkest: int  # the lowest sum of a block
    brightest: int
    change: int  # the largest in the sum of a block
    widespread_change: int  # the largest once the busiest rows of cells are left out
    # The pattern says which cells are brighter than which. These are sums of products, now and in the frame before.
    pattern_product: int
    pattern_energy: int
    pattern_energy_before: int
    middle: int  # how many cells it has. What follows is of these cells, and 0 without any
    plain: int  # the cells that have the usual grey all over
    edges: int  # the cells with edges
    edge_ratio: int  # slope over curve, for the sharper of their edges
    least_brightening: int  # two thirds of the cells got brighter by at least this share, which can be negative
    least_darkening: int


def scene_of(cells: Cells, dark: int, tolerance: int) -> Scene:
    """`dark` and `tolerance` are sums of a block: the most that is dark, and how far a plain one may be off."""
    pattern, pattern_before = _pattern(cells.level), _pattern(cells.level_before)
    middle = _middle(cells.brightest > dark)
    level, level_before = cells.level[middle], cells.level_before[middle]
    usual = _percentile(level, 50)
    is_plain = (cells.darkest[middle] >= usual - tolerance) & (cells.brightest[middle] <= usual + tolerance)
    ratios, strengths = _edges(cells, _without_text(cells.edge_curve, middle))
    # A share of at least `dark`, so that noise in the shadows stays small.
    larger = np.maximum(np.maximum(level, level_before), dark)
    brightening = ONE * (level - level_before + larger) // larger - ONE
    return Scene(
        slope=int(cells.slope.sum()),
        noise=int(cells.noise.sum()),
        darkest=int(cells.darkest.min()),
        brightest=int(cells.brightest.max()),
        change=int(cells.change.max()),
        widespread_change=_percentile(cells.change.max(axis=1), _CALM_PERCENT),
        pattern_product=int(pattern @ pattern_before),
        pattern_energy=int(pattern @ pattern),
        pattern_energy_before=int(pattern_before @ pattern_before),
        middle=len(level),
        plain=int(is_plain.sum()),
        edges=len(ratios),
        edge_ratio=_percentile(ratios, _SHARP_PERCENT, strengths),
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


def _without_text(curves: NDArray[np.int64], middle: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The middle, less the rows that are far crisper than the rest. A caption stays so when the picture blurs.

    So does a subject before a soft background, or land under a soft sky, but those are taller and less bold.
    """
    of_row = np.where(middle, curves, 0).max(axis=1)
    if of_row.max() <= _TEXT_CURVE:
        return middle
    of_picture = _percentile(of_row[middle.any(axis=1)], _PICTURE_PERCENT)
    is_crisp = of_row > _TEXT_TIMES_PICTURE * of_picture
    is_tall = len(is_crisp) >= _TALL_ROWS and sliding_window_view(is_crisp, _TALL_ROWS).all(axis=1).any()
    if is_tall and of_row.max() <= _BOLD_TEXT_CURVE:
        return middle
    return np.asarray(middle & ~is_crisp[:, None])


def _edges(cells: Cells, chosen: NDArray[np.bool_]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Slope over curve for the chosen cells with edges, and their weights. Compression roughens faint edges most."""
    slopes, curves = cells.edge_slope[chosen], cells.edge_curve[chosen]
    noise = _percentile(cells.block_noise[chosen], 25)
    has_edges = slopes >= max(_LEAST_SLOPE, 4 * SLOPE_OF_NOISE * noise)
    ratios = ONE * (slopes - SLOPE_OF_NOISE * noise) // np.maximum(curves - CURVE_OF_NOISE * noise, 1)
    return np.minimum(ratios[has_edges], _LARGEST_RATIO), slopes[has_edges] // _LEAST_SLOPE


def _percentile(values: NDArray[np.int64], percent: int, weights: NDArray[np.int64] | None = None) -> int:
    """Each value counts as often as its weight says, or once. Without values, it is 0."""
    if not len(values):
        return 0
    order = values.argsort()
    at_or_below = (np.ones_like(values) if weights is None else weights[order]).cumsum()
    return int(values[order[at_or_below.searchsorted(at_or_below[-1] * percent // 100, "right")]])
