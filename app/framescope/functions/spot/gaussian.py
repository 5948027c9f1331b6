"""Two ways to match a Gaussian to a spot: a window for a whole spot, and a least-squares fit for a cut one."""

import math

import numpy as np

from framescope.functions.spot.grid import LEAST_NOISE, Background, Ellipse, Floats, Grid
from framescope.reference.spot import Place

_MOST_MISFIT = 0.2  # the RMS of what the fit leaves, over that of the fitted beam
_LEAST_CELLS = 20  # for nine unknowns


def matched_window(
    signal: Floats, dx: Floats, dy: Floats, radius: float, cell: int
) -> tuple[float, float, float] | None:
    """x, y and sigma from a centroid under a Gaussian window that moves and grows until it matches the spot.

    A plain centroid gives far pixels, which hold only noise, the longest lever. This one is as good as a fit.
    `dx` and `dy` are the cells' offsets from where the window starts.
    """
    x, y, variance = 0.0, 0.0, max((radius / 1.4) ** 2, 0.5)
    for _ in range(50):
        u, v = dx - x, dy - y
        wx, wy = np.exp(u * u / (-2 * variance)), np.exp(v * v / (-2 * variance))
        columns, rows = (wy @ signal) * wx, (signal @ wx) * wy
        total = float(columns.sum())
        if total <= 0:
            return None
        shift_x, shift_y = float(columns @ u) / total, float(rows @ v) / total
        spread = (float(columns @ (u * u) + rows @ (v * v)) / total - shift_x**2 - shift_y**2) / 2
        # A matched window halves both a Gaussian's offset and its variance.
        x, y = x + 2 * shift_x, y + 2 * shift_y
        if math.hypot(x, y) > 2 * radius:
            return None
        share = min(max(spread / variance, 0.25), 0.7)
        before, variance = variance, min(max(variance * share / (1 - share), 0.5), (2.0 * radius) ** 2)
        if math.hypot(shift_x, shift_y) < 1e-5 and abs(variance / before - 1) < 1e-5:
            break
    return x, y, math.sqrt(max(variance - (cell**2 - 1) / 12, 0))


def fit_gaussian(grid: Grid, background: Background, start: Ellipse, place: Place) -> tuple[Ellipse, Background] | None:
    """An elliptical Gaussian on a plane, by Levenberg-Marquardt. None if the beam is nothing like one.

    A beam that the region cuts lights the rim, and has lost the light on one side. The fit minds neither.
    """
    scale = max(start.sigmas()[0], grid.cell)
    # Cells near a saturated top may hold clipped pixels.
    cells = grid.means < (0.8 * place.top if place.top >= place.full_scale else math.inf)
    if np.count_nonzero(cells) < _LEAST_CELLS:
        return None
    u, v = (offsets[cells] / scale for offsets in np.broadcast_arrays(grid.x - start.x, grid.y - start.y))
    # The Gaussian is the exponential of a sum of all six terms, and the plane is a sum of the first three.
    terms = np.array([np.ones(len(u)), u, v, u * u, u * v, v * v])
    values = grid.excess(background)[cells]
    spread = np.array([[start.xx, start.xy], [start.xy, start.yy]]) + np.eye(2) * grid.cell**2 / 12
    (a, b), (_, c) = np.linalg.inv(spread / scale**2)
    weights = np.array([math.log(max(place.top - background.level, 1)), 0, 0, -a / 2, -b, -c / 2, 0, 0, 0])

    def misfit(weights: Floats) -> tuple[Floats, Floats]:
        beam = np.exp(np.minimum(weights[:6] @ terms, 30))
        return beam, values - beam - weights[6:] @ terms[:3]

    beam, errors = misfit(weights)
    damping = 1e-3
    for _ in range(40):
        slopes = np.vstack([terms * beam, terms[:3]])
        normal = slopes @ slopes.T
        step = np.linalg.solve(normal + np.diag(damping * normal.diagonal() + 1e-9), slopes @ errors)
        new_beam, new_errors = misfit(weights + step)
        gain = errors @ errors - new_errors @ new_errors
        if gain < 0:
            damping *= 10
            continue
        weights, beam, errors, damping = weights + step, new_beam, new_errors, max(damping / 10, 1e-9)
        if gain <= 1e-8 * (errors @ errors):
            break

    curvature = -np.array([[2 * weights[3], weights[4]], [weights[4], 2 * weights[5]]])
    if np.linalg.eigvalsh(curvature)[0] <= 1e-6:
        return None
    covariance = np.linalg.inv(curvature)
    x, y = (covariance @ weights[1:3] * scale + (start.x, start.y)).tolist()
    (xx, xy), (_, yy) = (covariance * scale**2).tolist()
    fitted = Ellipse(x, y, xx, xy, yy)
    dimmest = beam <= np.quantile(beam, 0.2)
    within = grid.variances_within()[cells][dimmest]
    noise = math.sqrt(max(float(np.median(within) + np.mean(errors[dimmest] ** 2)), 0))
    excess = errors @ errors - len(errors) * (noise / grid.cell) ** 2
    if excess > _MOST_MISFIT**2 * (beam @ beam) or math.hypot(x - start.x, y - start.y) > 3 * scale:
        return None
    level, slope_x, slope_y = weights[6], weights[7] / scale, weights[8] / scale
    plane = Background(
        float(background.level + level - slope_x * start.x - slope_y * start.y),
        float(background.slope_x + slope_x),
        float(background.slope_y + slope_y),
        max(noise, LEAST_NOISE),
        curvature=background.curvature,
    )
    return fitted, plane
