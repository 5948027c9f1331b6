"""The patch of small cells around the spot. It gives the best centre of a compact spot, and any spot's peak."""

import math

import numpy as np

from framescope.functions.spot.gaussian import matched_window
from framescope.functions.spot.grid import LEAST_NOISE, Background, Mask, median
from framescope.reference.spot import SpotSums, cell_edges


class Patch:
    """Positions are in pixels from the place where the spot was located."""

    def __init__(self, sums: SpotSums) -> None:
        place = self._place = sums.place
        self._sums, self._highest, self._saturated, self._reaching = sums.patch
        xs, ys = cell_edges(place.x, place.cell, sums.width), cell_edges(place.y, place.cell, sums.height)
        self._areas = np.outer(np.diff(ys), np.diff(xs))
        self._x, self._y = (xs[:-1] + xs[1:] - 1) / 2 - place.x, (ys[:-1] + ys[1:] - 1) / 2 - place.y
        distances = np.where(self._areas > 0, self._x**2 + self._y[:, None] ** 2, -1)  # squared
        self._rim: Mask = distances >= min((3 * place.radius) ** 2, distances.max() / 2)  # nearer, in a tight region
        self._core: Mask = distances <= (2 * place.radius) ** 2
        self.peak = int(self._highest[self._core].max())
        self.saturated = int(self._saturated[self._core].sum())

    def flat_background(self) -> Background:
        """The mean and the standard deviation of a pixel of the rim, without outliers such as another spot."""
        areas = self._areas[self._rim]
        means = self._sums[self._rim] / areas
        deviations = np.abs(means - median(means)) * np.sqrt(areas)
        usual = deviations <= 6 * max(median(deviations), 1)  # four sigma of normal noise
        means, areas = means[usual], areas[usual]
        level = float(means @ areas / areas.sum())
        return Background(level, 0, 0, max(math.sqrt((means - level) ** 2 @ areas / len(means)), LEAST_NOISE))

    def share_reaching_top(self) -> float:
        """Of the rim's pixels, the share that is as high as the spot."""
        return float(self._reaching[self._rim].sum() / self._areas[self._rim].sum())

    def centre(self, background: Background) -> tuple[float, float, float] | None:
        """x, y and sigma of the matching Gaussian. None if there is none near."""
        dx, dy, radius = self._x, self._y, self._place.radius
        signal = self._sums - background.at(dx, dy[:, None]) * self._areas
        window = matched_window(signal, dx, dy, radius, self._place.cell)
        if window is None or not self.saturated:
            return window
        # A flat top holds no position, and noise hardly matters, so weigh the flanks evenly.
        x, y, sigma = window
        near = signal * ((dx - x) ** 2 + (dy[:, None] - y) ** 2 <= (2 * radius + 1) ** 2)
        if (total := near.sum()) > 0:
            x, y = float(near.sum(axis=0) @ dx / total), float(near.sum(axis=1) @ dy / total)
        return x, y, sigma
