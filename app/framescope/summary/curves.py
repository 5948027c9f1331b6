"""An answer's curves as points to draw, for the report and the window."""

import math

import numpy as np
from numpy.typing import NDArray

from framescope.base.answers import Curve


def points_of(curve: Curve) -> NDArray[np.float64]:
    """Rows of x, y."""
    return np.column_stack([curve.x, curve.y]).astype(np.float64, copy=False)


def thinned_points(curve: Curve, most: int) -> NDArray[np.float64]:
    """At most that many rows. Each stretch keeps its extremes in x and y, so that a jump of one frame survives."""
    points = points_of(curve)
    if len(points) <= most:
        return points
    length = math.ceil(len(points) / (most // 4))
    starts = np.arange(0, len(points), length)
    padded = np.full((2, len(starts) * length), np.nan)
    padded[:, : len(points)] = points.T
    stretches = padded.reshape(2, len(starts), length)  # x or y, stretch, place in it
    known = np.isfinite(stretches).all(axis=0)
    # A stretch without a known point gives its first, whose NaN breaks the line.
    lowest = np.where(known, stretches, np.inf).argmin(axis=2)
    highest = np.where(known, stretches, -np.inf).argmax(axis=2)
    kept: NDArray[np.intp] = np.unique([starts + lowest, starts + highest])
    return points[kept]
