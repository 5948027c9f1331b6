"""A grid of cells with their moments: fits the background, and adds up the light in an aperture.

Positions are in pixels from the place where the spot was located.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from framescope.reference.spot import PATCH, SpotSums, margin

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

LEAST_NOISE = 0.5  # counts; a picture without noise still has rounding
_RIM_SHARE = 0.07  # of the grid's side, so three cells


class Ellipse(NamedTuple):
    """The first and second moments of some light."""

    x: float
    y: float
    xx: float
    xy: float
    yy: float
    power: float = 0.0

    def sigmas(self) -> tuple[float, float]:
        """Along the major and the minor axis."""
        mean, spread = (self.xx + self.yy) / 2, math.hypot((self.xx - self.yy) / 2, self.xy)
        return math.sqrt(max(mean + spread, 0)), math.sqrt(max(mean - spread, 0))

    def angle(self) -> float:
        """Of the major axis, in degrees in (-90, 90]."""
        degrees = math.degrees(math.atan2(2 * self.xy, self.xx - self.yy)) / 2
        return 90.0 if degrees < -90 + 1e-6 else degrees


class Background(NamedTuple):
    """A plane or a paraboloid, and how the pixels scatter about it."""

    level: float
    slope_x: float
    slope_y: float
    noise: float = LEAST_NOISE  # the standard deviation of a pixel, texture included
    unevenness: float = 0.0  # that of a cell's mean, beyond what the pixels' noise explains
    curvature: tuple[float, ...] = ()  # none, or the factors of x², xy and y²

    def at(self, x: float | Floats, y: float | Floats) -> Floats:
        values = self.level + self.slope_x * x + self.slope_y * y
        if self.curvature:
            xx, xy, yy = self.curvature
            values = values + xx * x * x + xy * x * y + yy * y * y
        return np.asarray(values)


class Axis:
    """The cells of a grid along x or y."""

    def __init__(self, start: int, cell: int, length: int, origin: int) -> None:
        end = min(start + PATCH * cell, length - margin(length))
        firsts = np.arange(start, end, cell)
        self.sizes = np.minimum(end - firsts, cell).astype(float)
        self.middles = firsts + (self.sizes - 1) / 2 - origin
        self.variances = (self.sizes**2 - 1) / 12  # of even light across a cell
        self.bounds = (start - 0.5 - origin, end - 0.5 - origin)
        # Whether the region, too, ends at each bound.
        self.is_edge = (start == margin(length), end == length - margin(length))


class Grid:
    """Arrays of cells have rows and columns."""

    def __init__(self, sums: SpotSums, index: int, sensor_noise: float | None) -> None:
        """`sensor_noise` is a pixel's standard deviation where the region is plain, if that is known."""
        layout = sums.layouts[index]
        self.cell = layout.cell
        self.across = Axis(layout.left, layout.cell, sums.width, sums.place.x)
        self.down = Axis(layout.top, layout.cell, sums.height, sums.place.y)
        self.x, self.y = self.across.middles, self.down.middles[:, None]
        self.areas = self.down.sizes[:, None] * self.across.sizes
        planes = sums.moments[index, :, : len(self.y), : len(self.x)].astype(float)
        self._planes = planes
        self.means = planes[0] / self.areas
        self._sensor_noise = sensor_noise

    def excess(self, background: Background) -> Floats:
        """Each cell's mean above the background."""
        return np.asarray(self.means - background.at(self.x, self.y))

    def rim(self) -> Mask:
        rim = np.ones(self.means.shape, bool)
        rows, columns = (math.ceil(_RIM_SHARE * count) if count > 2 else 0 for count in rim.shape)
        rim[rows : rim.shape[0] - rows, columns : rim.shape[1] - columns] = False
        return rim if rim.any() else ~rim

    def distances(self, ellipse: Ellipse) -> Floats:
        """Each cell's squared distance in sigmas. The ellipse is widened a little, to take in the cells it touches."""
        widening = self.cell**2 / 16
        xx, yy = ellipse.xx + widening, ellipse.yy + widening
        determinant = xx * yy - ellipse.xy**2
        u, v = self.x - ellipse.x, self.y - ellipse.y
        return np.asarray((yy * u * u + (xx * v - 2 * ellipse.xy * u) * v) / determinant)

    def variances_within(self) -> Floats:
        """Of each cell's pixels about their mean."""
        return np.asarray(self._planes[6] / self.areas - self.means**2)

    def background(self, cells: Mask, *, curved: bool = False) -> Background:
        """The least-squares surface through these cells, without outliers such as a ghost or another spot."""
        rows, columns = np.nonzero(cells)
        means, areas = self.means[cells], self.areas[cells]
        x, y = self.across.middles[columns], self.down.middles[rows]
        terms = np.array([np.ones(len(means)), x, y, *((x * x, x * y, y * y) if curved else ())])
        flattening = np.diag([0] + [1e-6] * (len(terms) - 1))  # makes the slope across a single row or column zero
        # Start from medians, so that outliers stand out even on a steep slope.
        errors = means - x * _median_slope(self.means, cells, self.across.middles)
        errors -= y * _median_slope(self.means.T, cells.T, self.down.middles)
        errors -= median(errors)
        usual = np.zeros(len(means), bool)
        for _ in range(3):
            deviations = np.abs(errors)
            before, usual = usual, deviations <= 6 * max(median(deviations), 1 / self.cell)  # 4 sigma of normal noise
            if np.array_equal(usual, before):
                break
            weighted = terms * (areas * usual)
            surface = np.linalg.solve(weighted @ terms.T + flattening, weighted @ means)
            errors = means - surface @ terms
        level, slope_x, slope_y, *curvature = surface.tolist()

        of_slope = slope_x**2 * self.across.variances[columns] + slope_y**2 * self.down.variances[rows]
        within = self.variances_within()[cells] - of_slope
        weights = areas * usual
        within_variance = max(float(within @ weights / weights.sum()), 0)
        between_variance = float(errors**2 @ weights / weights.sum())
        noise = max(math.sqrt(within_variance + between_variance), LEAST_NOISE)
        sensor = noise if self._sensor_noise is None else max(self._sensor_noise, LEAST_NOISE)
        if self.cell <= 2 and level < 1.5 * sensor:
            noise = max(noise, sensor)  # noise that is clipped at zero was just taken for outliers
        explained = 2 * (min(sensor, noise) / self.cell) ** 2  # twice, as it is an estimate
        unevenness = math.sqrt(max(between_variance - explained, 0))
        return Background(level, slope_x, slope_y, noise, unevenness, tuple(curvature))

    def light(self, background: Background) -> Floats:
        """Each cell's share of the sums of v, vx, vy, vxx, vxy and vyy above the background: (6, cells)."""
        total, by_x, by_y, by_xx, by_xy, by_yy = self._planes[:6]
        # The cell's first pixel, and then its moments about the place.
        left, top = self.x - (self.across.sizes - 1) / 2, self.y - (self.down.sizes[:, None] - 1) / 2
        sum_x, sum_y = by_x + left * total, by_y + top * total
        sum_xx, sum_yy = by_xx + left * (by_x + sum_x), by_yy + top * (by_y + sum_y)
        sum_xy = by_xy + top * by_x + left * sum_y
        # The same of the background: its value in the cell's middle, and its slopes across the cell.
        x, y, x_variance, y_variance = self.x, self.y, self.across.variances, self.down.variances[:, None]
        flat = self.areas * background.at(x, y)
        lean_x, lean_y = self.areas * (background.slope_x * x_variance), self.areas * (background.slope_y * y_variance)
        plane_x, plane_y = flat * x + lean_x, flat * y + lean_y
        light = [
            total - flat,
            sum_x - plane_x,
            sum_y - plane_y,
            sum_xx - flat * (x * x + x_variance) - lean_x * (2 * x),
            sum_xy - plane_x * y - lean_y * x,
            sum_yy - flat * (y * y + y_variance) - lean_y * (2 * y),
        ]
        return np.array(light).reshape(6, -1)


def _median_slope(means: Floats, cells: Mask, middles: Floats) -> float:
    """Along the rows, between pairs of the chosen cells."""
    lag = math.ceil(len(middles) / 8)
    pairs = cells[:, lag:] & cells[:, :-lag]
    slopes = (means[:, lag:] - means[:, :-lag]) / (middles[lag:] - middles[:-lag])
    return median(slopes[pairs]) if pairs.any() else 0.0


def sensor_noise(sums: SpotSums) -> float | None:
    """The typical scatter within a cell of the coarsest grid. None if its cells are single pixels."""
    index = max(index for index, layout in enumerate(sums.layouts) if layout.cell)
    cell = sums.layouts[index].cell
    whole = np.s_[: (sums.height - 2) // cell, : (sums.width - 2) // cell]
    totals, squares = (sums.moments[index, plane][whole].ravel().astype(float) for plane in (0, 6))
    if cell == 1 or not len(totals):
        return None
    return math.sqrt(max(median(squares - totals**2 / cell**2), 0) / (cell**2 - 1))


def ellipse_of(light: Floats, aperture: Mask) -> Ellipse | None:
    """None when noise outweighs the light, so that its power or a variance is negative."""
    power, *sums = (light @ aperture.ravel().astype(float)).tolist()
    if power <= 0:
        return None
    x, y, xx, xy, yy = (value / power for value in sums)
    ellipse = Ellipse(x, y, xx - x * x, xy - x * y, yy - y * y, power)
    least = (ellipse.xx + ellipse.yy) / 2 - math.hypot((ellipse.xx - ellipse.yy) / 2, ellipse.xy)
    return ellipse if least > -1e-6 else None


def median(values: Floats) -> float:
    """The upper median, in a fifth of the time that np.median takes."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
