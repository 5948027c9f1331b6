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


def exposures_of(counts: NDArray[np.integer]) -> list[Exposure]:
    """From a row for each frame of a batch, with a count for every grey. NumPy is called once for them all."""
    counts = counts.astype(np.int64)
    at_or_below = counts.cumsum(axis=1)
    total, top = at_or_below.item(-1), counts.shape[1] - 1
    margin = int(CLIPPED_WITHIN * top)
    moments = _means_and_variances(counts, total)
    moments8 = moments if top == 255 else _means_and_variances(counts.reshape(len(counts), 256, -1).sum(axis=2), total)
    p01s, p99s = ((at_or_below >= divide_up(percent * total, 100)).argmax(axis=1).tolist() for percent in (1, 99))
    ends = at_or_below.take((margin, top - margin - 1, int(DARK_WITHIN * top)), axis=1).tolist()
    return [
        Exposure(mean, variance, variance8, p01, p99, low / total, (total - not_high) / total, dark / total)
        for (mean, variance), (_, variance8), p01, p99, (low, not_high, dark) in zip(
            moments, moments8, p01s, p99s, ends, strict=True
        )
    ]


def _means_and_variances(counts: NDArray[np.int64], total: int) -> list[tuple[float, float]]:
    """In integers until the last division, so that a flat picture has a variance of exactly 0."""
    sums = counts.dot(_powers(counts.shape[1]).T).tolist()  # at most 2²⁸ · 2³²
    return [(first / total, (second * total - first * first) / total**2) for first, second in sums]


@functools.cache
def _powers(levels: int) -> NDArray[np.int64]:
    """Every grey, and its square."""
    greys = np.arange(levels, dtype=np.int64)
    return np.stack([greys, greys * greys])
