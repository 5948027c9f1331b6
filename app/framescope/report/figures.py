"""Lays out an answer's plots and heat maps for the page. Their size does not grow with the length of the recording."""

import math
from dataclasses import dataclass

import numpy as np

from framescope.base.answers import Curve, HeatMap, Plot
from framescope.summary.curves import points_of, thinned_points

WIDTH, HEIGHT = 400, 240  # of a plot, in its own units
_MOST_POINTS = 4000  # of one curve, before it is thinned


@dataclass(frozen=True)
class PlotLayout:
    plot: Plot
    left: float  # the values at the four edges
    right: float
    top: float
    bottom: float

    @classmethod
    def of(cls, plot: Plot) -> "PlotLayout | None":
        """Fit the axes to the curves. None for a plot without a point."""
        points = np.concatenate([np.empty((0, 2)), *map(points_of, plot.curves)])
        points = points[np.isfinite(points).all(axis=1)]
        if not len(points):
            return None
        low, high = points.min(axis=0), points.max(axis=0)
        centre, span = (low + high) / 2, high - low
        if plot.spatial:
            span = np.array([WIDTH, HEIGHT]) * (span / (WIDTH, HEIGHT)).max()
        span = np.where(span > 0, span, 1)
        (left, least), (right, greatest) = (centre - span / 2).tolist(), (centre + span / 2).tolist()
        return cls(plot, left, right, least, greatest) if plot.spatial else cls(plot, left, right, greatest, least)

    def path(self, curve: Curve) -> str:
        scale = WIDTH / (self.right - self.left), HEIGHT / (self.bottom - self.top)
        points = (thinned_points(curve, _MOST_POINTS) - (self.left, self.top)) * scale
        steps, drawing = [], False
        for x, y in points.tolist():
            known = math.isfinite(x + y)
            if known:
                # h0 gives a lone point a length, and so a dot.
                steps.append(f"L{x:z.1f} {y:z.1f}" if drawing else f"M{x:z.1f} {y:z.1f}h0")
            drawing = known
        return "".join(steps)


def heat_cells(heat_map: HeatMap) -> list[tuple[int, int, float, float]]:
    """The column, row, value and opacity of each cell that has a value."""
    shares = heat_map.shares()
    return [
        (column, row, float(heat_map.values[row, column]), round(float(shares[row, column]), 2))
        for row, column in np.argwhere(np.isfinite(heat_map.values)).tolist()
    ]
