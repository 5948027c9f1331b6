"""A beam's ISO 11146 moments, in an aperture that grows from its brightest lobe until it holds the whole beam."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from framescope.functions.spot.gaussian import fit_gaussian
from framescope.functions.spot.grid import Axis, Background, Ellipse, Floats, Grid, Mask, ellipse_of, median
from framescope.reference.spot import Place, SpotSums

# The aperture's radius in sigmas. It leaves out 0.14% of a Gaussian's diameter. The standard's rectangle of three
# diameters would be ten times as sensitive to an error in the background, and would reach ghosts.
APERTURE = 4.0
SIGMAS_PER_RADIUS = 1 / math.sqrt(2 * math.log(2))  # at half height
_MOST_UNEVENNESS = 0.03  # of the beam's height; more, and the rim of a grid is no background
_EDGE_SIGMAS, _EDGE_LIGHT = 3.0, 0.02  # an edge this near with this share of the height costs about 1% of a diameter
_LEAST_FULLNESS = 0.25  # power, over that of a Gaussian with the same height and diameters
_MOST_LEFT_OVER = 0.1  # of a bulge in the background, once a paraboloid is taken off
_CORE_LEVEL = 0.2  # of the brightest cell
_MOST_SHIFT, _MOST_GROWTH = 0.4, 2.5  # in sigmas of the core
_LEAST_AROUND = 100  # cells
_MOST_STEPS = 30


@dataclass(frozen=True, eq=False)
class Beam:
    grid: Grid
    background: Background
    ellipse: Ellipse | None = None  # None when no beam can be told from its surroundings
    at_edge: bool = False
    fitted: Ellipse | None = None  # the Gaussian that fits what is left of a cut beam, if one does

    def signal(self) -> Floats:
        """Each cell's counts above the background."""
        return np.asarray(self.grid.excess(self.background) * self.grid.areas)

    def power_noise(self) -> float:
        """The standard deviation of the power, over the power. That of every moment follows from it."""
        assert self.ellipse is not None
        pixels = math.pi * APERTURE**2 * math.prod(self.ellipse.sigmas())
        return self.background.noise * math.sqrt(pixels) / self.ellipse.power

    def profiles(self, x: float, y: float) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The light in the aperture by column and by row of pixels, as rows of offset from (x, y) and counts."""
        assert self.ellipse is not None
        aperture = self.grid.distances(self.ellipse) <= APERTURE**2
        light = self.signal() * aperture
        along_x, along_y = (
            np.array([axis.middles - centre, light.sum(axis=other) / axis.sizes], np.float32).T[aperture.any(other)]
            for axis, centre, other in ((self.grid.across, x, 0), (self.grid.down, y, 1))
        )
        return along_x, along_y


def measure_beam(sums: SpotSums, sensor_noise: float | None, min_snr: float) -> Beam:
    """On the finest grid that holds the beam and has plain background around it."""
    variance = (sums.place.radius * SIGMAS_PER_RADIUS) ** 2
    start = Ellipse(0, 0, variance, 0, variance)
    finest = None
    for index in [index for index, layout in enumerate(sums.layouts) if layout.cell]:
        grid = Grid(sums, index, sensor_noise)
        background = _background_of(grid, start)
        finest = finest or Beam(grid, background)
        if beam := _beam_on(grid, background, start, sums.place, min_snr):
            return beam
    assert finest is not None
    return finest


def _background_of(grid: Grid, start: Ellipse) -> Background:
    """A plane through the rim. Or a paraboloid, if the background bulges and that explains it, as with vignetting.

    A beam's own halo bulges too, but it is no paraboloid, and so it stays part of the beam.
    """
    plane, distances = grid.background(grid.rim()), grid.distances(start)
    outside = distances > APERTURE**2
    near = outside & (distances <= (APERTURE + 1) ** 2)
    if not _holds(grid, start, APERTURE + 1, to_the_edge=False) or np.count_nonzero(near) < 10:
        return plane
    bulge, root_of_pixels = abs(median(grid.excess(plane)[near])), math.sqrt(grid.areas[near].sum())
    if bulge <= 5 * plane.noise / root_of_pixels:
        return plane
    curved = grid.background(outside, curved=True)
    left_over = max(abs(median(grid.excess(curved)[near])), curved.unevenness)
    return curved if left_over < _MOST_LEFT_OVER * bulge + 3 * curved.noise / root_of_pixels else plane


def _beam_on(grid: Grid, background: Background, start: Ellipse, place: Place, min_snr: float) -> Beam | None:
    """None if this grid is too small for the beam, or shows none."""
    ellipse = _grow(grid, background, start)
    if ellipse and not _holds(grid, ellipse, APERTURE, to_the_edge=True):
        return None
    if ellipse and (around := _cells_around(grid, background, ellipse)) is not None:
        background = grid.background(around)
        ellipse = _grow(grid, background, ellipse)

    # A cut beam lights the rim. The background is then too high, which shrinks the moments or makes them negative.
    cut = next((each for each in (ellipse, start) if each and _is_cut(grid, background, each, place.top)), None)
    fitted = None
    if cut and (fit := fit_gaussian(grid, background, cut, place)):
        fitted, background = fit
        if _fills(grid, fitted):
            return None
        ellipse = _grow(grid, background, fitted)

    height = place.top - background.level
    if not ellipse or height < min_snr * background.noise or not _holds(grid, ellipse, APERTURE, to_the_edge=True):
        return None
    if cut:
        # The beam itself makes the rim uneven. It must be the spot, though, and not a dim glow around it.
        is_beam = ellipse.power >= _LEAST_FULLNESS * height * 2 * math.pi * math.prod(ellipse.sigmas())
    else:
        is_beam = background.unevenness <= _MOST_UNEVENNESS * height
    if not is_beam or (background.unevenness and _has_strayed(grid, background, ellipse)):
        return None
    return Beam(grid, background, ellipse, cut is not None, fitted)


def _cells_around(grid: Grid, background: Background, ellipse: Ellipse) -> Mask | None:
    """A ring just outside the aperture, which suits an uneven background better than the rim. None if not needed."""
    if not background.unevenness or background.curvature or not _holds(grid, ellipse, APERTURE + 1, to_the_edge=False):
        return None
    distances = grid.distances(ellipse)
    around = (distances > APERTURE**2) & (distances <= (2 * APERTURE) ** 2)
    return around if np.count_nonzero(around) >= _LEAST_AROUND else None


def _grow(grid: Grid, background: Background, start: Ellipse) -> Ellipse | None:
    """Take the moments in the aperture, and the aperture from the moments, until it stays the same."""
    light = grid.light(background)
    aperture = grid.distances(start) <= APERTURE**2
    ellipse = ellipse_of(light, aperture)
    seen = {aperture.tobytes()}
    while ellipse is not None and len(seen) < _MOST_STEPS:
        wanted = grid.distances(ellipse) <= APERTURE**2
        # Far cells have a long lever. If noise could add them, each step would ask for more.
        added = wanted & ~aperture
        pixels = float(grid.areas[added].sum())
        doubt = 2 * background.noise * math.sqrt(pixels) + 2 * background.unevenness * pixels
        aperture = wanted if light[0, added.ravel()].sum() > doubt else wanted & aperture
        if aperture.tobytes() in seen:
            break
        seen.add(aperture.tobytes())
        ellipse = ellipse_of(light, aperture)
    if ellipse is None or math.hypot(ellipse.x, ellipse.y) > 3 * ellipse.sigmas()[0] + grid.cell:
        return None  # it has wandered off to other light
    return ellipse


def _has_strayed(grid: Grid, background: Background, ellipse: Ellipse) -> bool:
    """Whether dim light has drawn the moments far from those of the bright core. Uneven background does that."""
    excess = np.where(grid.distances(ellipse) <= APERTURE**2, grid.excess(background), 0)
    core = ellipse_of(grid.light(background), excess > _CORE_LEVEL * excess.max())
    if core is None:
        return True
    size = core.sigmas()[0]
    shift = math.hypot(core.x - ellipse.x, core.y - ellipse.y)
    return shift > _MOST_SHIFT * size or ellipse.sigmas()[0] > _MOST_GROWTH * size


def _clearances(axis: Axis, centre: float, variance: float, sigmas: float) -> tuple[float, float]:
    """The pixels between the ellipse of that many sigmas and the two ends of the grid."""
    reach = sigmas * math.sqrt(max(variance, 0))
    return centre - reach - axis.bounds[0], axis.bounds[1] - centre - reach


def _holds(grid: Grid, ellipse: Ellipse, sigmas: float, *, to_the_edge: bool) -> bool:
    """Whether the grid holds the ellipse. With `to_the_edge`, it need not where the region ends."""
    for axis, centre, variance in ((grid.across, ellipse.x, ellipse.xx), (grid.down, ellipse.y, ellipse.yy)):
        for clearance, is_edge in zip(_clearances(axis, centre, variance, sigmas), axis.is_edge, strict=True):
            if clearance < 0 and not (to_the_edge and is_edge):
                return False
    return True


def _fills(grid: Grid, gaussian: Ellipse) -> bool:
    """Whether it hardly falls to half its height within the grid, as with a lens's vignetting."""
    sides = sorted((float(axis.sizes.sum()) for axis in (grid.across, grid.down)), reverse=True)
    widths = (2 * sigma / SIGMAS_PER_RADIUS for sigma in gaussian.sigmas())
    return all(width > 0.9 * side for width, side in zip(widths, sides, strict=True))


def _is_cut(grid: Grid, background: Background, ellipse: Ellipse, top: int) -> bool:
    """Whether an edge of the region is near the beam, and lit by it. A flat-topped beam can be near, yet whole."""
    left, right = _clearances(grid.across, ellipse.x, ellipse.xx, _EDGE_SIGMAS)
    above, below = _clearances(grid.down, ellipse.y, ellipse.yy, _EDGE_SIGMAS)
    if min(left, right, above, below) >= 0:
        return False
    edges: Mask = np.zeros(grid.means.shape, bool)
    edges[:, 0] |= left < 0 and grid.across.is_edge[0]
    edges[:, -1] |= right < 0 and grid.across.is_edge[1]
    edges[0] |= above < 0 and grid.down.is_edge[0]
    edges[-1] |= below < 0 and grid.down.is_edge[1]
    edges &= grid.distances(ellipse) <= APERTURE**2
    brightest = grid.excess(background)[edges].max(initial=0)
    return bool(brightest > _EDGE_LIGHT * (top - background.level))
