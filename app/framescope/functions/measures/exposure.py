"""The measures that follow from the histogram."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from framescope.opencl.sizes import divide_up

# Shares of the full range. Compression scatters clipped pixels a few levels, and lifts black further.
CLIPPED_WITHIN = 0.02
DARK_WITHIN = 0.08


class Exposure(NamedTuple):
    mean: float
    variance: float
    variance8: float  # of the top eight bits
    p01: int
    p99: int
    clipped_low: float
    clipped_high: float
    dark: float


def exposure_of(counts: NDArray[np.int64]) -> Exposure:
    """From a count for every grey."""
    at_or_below = counts.cumsum()
    total, top = at_or_below.item(-1), len(counts) - 1
    mean, variance = _mean_and_variance(counts, total)
    p01, p99 = at_or_below.searchsorted((divide_up(total, 100), divide_up(99 * total, 100))).tolist()
    margin = int(CLIPPED_WITHIN * top)
    return Exposure(
        mean,
        variance,
        variance8=variance if top == 255 else _mean_and_variance(counts.reshape(256, -1).sum(axis=1), total)[1],
        p01=p01,
        p99=p99,
        clipped_low=at_or_below.item(margin) / total,
        clipped_high=(total - at_or_below.item(top - margin - 1)) / total,
        dark=at_or_below.item(int(DARK_WITHIN * top)) / total,
    )


def _mean_and_variance(counts: NDArray[np.int64], total: int) -> tuple[float, float]:
    """In integers until the last division, so that a flat picture has a variance of exactly 0."""
    first, second = _powers(len(counts)).dot(counts).tolist()  # at most 2²⁸ · 2³²
    return first / total, (second * total - first * first) / total**2


@functools.cache
def _powers(levels: int) -> NDArray[np.int64]:
    """Every grey, and its square."""
    greys = np.arange(levels, dtype=np.int64)
    return np.stack([greys, greys * greys])
