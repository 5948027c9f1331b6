"""From a region's sums to the result: whether there is a spot, and which estimate of its centre to believe."""

import math

import cv2
import numpy as np

from framescope.functions.spot.beam import APERTURE, SIGMAS_PER_RADIUS, Beam, measure_beam
from framescope.functions.spot.gaussian import matched_window
from framescope.functions.spot.grid import Background, sensor_noise
from framescope.functions.spot.patch import Patch
from framescope.functions.spot.result import SpotResult
from framescope.reference.spot import TILE, SpotSums

FWHM_PER_SIGMA = 2 / SIGMAS_PER_RADIUS
NO_PROFILE = np.empty((0, 2), np.float32)

_USUAL_SNR = 4  # a lower min_snr loosens the other tests in proportion
_NOISES_AGREE = 1.5  # a ratio
_CENTRES_AGREE = 0.2  # pixels, beyond their noise
_MOST_CHANCE = 1e-3  # that a frame of noise has a cluster of pixels like the spot
_WEAK_SNR, _WEAK_COUNTS = 8, 40  # blotches of noise stay below one of these
_SMOOTH, _SMOOTHED_NOISE = 0.25, 3  # counts. A picture with less noise than any sensor lost about that much to a codec
_RIVAL_RANK = 3  # the tile with this rank stands for the blotches, so that a second spot does not
_RIVAL_SIGMAS = 2  # how high it is in white noise, at most
_MOST_DOUBT = 0.05  # the standard deviation of a diameter, over the diameter


def measure(sums: SpotSums, left: int, top: int, min_snr: float) -> SpotResult:
    """`left` and `top` are the region's place in the frame."""
    place, patch, noise = sums.place, Patch(sums), sensor_noise(sums)
    beam = measure_beam(sums, noise, min_snr)
    background = _background(patch, beam)
    height = place.top - background.level
    snr = height / background.noise
    is_artefact = noise is not None and noise < _SMOOTH and height < min(min_snr, _USUAL_SNR) * _SMOOTHED_NOISE
    if snr < min_snr or is_artefact or _is_chance_cluster(sums, patch):
        return _not_found(background.level, snr)
    centre = _centre(patch.centre(background), beam)
    is_weak = snr < _WEAK_SNR or height < _WEAK_COUNTS
    if centre is None or (is_weak and _rival(sums, beam, centre) * min(min_snr, _USUAL_SNR) > _RIVAL_SIGMAS * height):
        return _not_found(background.level, snr)

    x, y, sigma = centre
    x, y = min(max(x, -place.x), sums.width - 1 - place.x), min(max(y, -place.y), sums.height - 1 - place.y)
    ellipse = beam.ellipse
    # In the aperture, a pixel's lever on a diameter is 2.5 times that on the power, as an RMS.
    sized = ellipse if ellipse and 2.5 * beam.power_noise() <= _MOST_DOUBT else None
    major, minor = (4 * each for each in sized.sigmas()) if sized else (None, None)
    profile_x, profile_y = beam.profiles(x, y) if ellipse else (NO_PROFILE, NO_PROFILE)
    clearance = min(place.x + x, place.y + y, sums.width - 1 - place.x - x, sums.height - 1 - place.y - y)
    return SpotResult(
        found=True,
        x=float(left + place.x + x),
        y=float(top + place.y + y),
        peak=max(patch.peak, place.top),
        background=float(background.at(x, y)),
        snr=snr,
        width=sigma * FWHM_PER_SIGMA,
        saturated=patch.saturated,
        major=major,
        minor=minor,
        angle=sized.angle() if sized else None,
        power=ellipse.power if ellipse else None,
        at_edge=beam.at_edge if ellipse else clearance < 2 * sigma,
        saturated_in_colour=None,
        profile_x=profile_x,
        profile_y=profile_y,
    )


def _not_found(background: float, snr: float) -> SpotResult:
    missing = dict.fromkeys(("x", "y", "peak", "width", "major", "minor", "angle", "power", "saturated_in_colour"))
    return SpotResult(
        found=False,
        background=background,
        snr=snr,
        saturated=0,
        at_edge=False,
        profile_x=NO_PROFILE,
        profile_y=NO_PROFILE,
        **missing,
    )


def _background(patch: Patch, beam: Beam) -> Background:
    """The flat level just around the spot, unless its noise shows that it holds a slope or a lobe, or is clipped."""
    flat = patch.flat_background()
    plane = beam.background
    is_textured = plane.unevenness > plane.noise / 2
    if is_textured and beam.ellipse is None:
        return flat  # no plane describes these surroundings
    is_clipped = flat.noise * _NOISES_AGREE < plane.noise and not is_textured
    return plane if is_clipped or flat.noise > _NOISES_AGREE * plane.noise else flat


def _centre(window: tuple[float, float, float] | None, beam: Beam) -> tuple[float, float, float] | None:
    """x, y and sigma. The centre is the centroid, for which the window is a steadier estimate as long as they agree."""
    ellipse = beam.ellipse
    if ellipse is None:
        return window
    if beam.fitted is not None:
        return beam.fitted.x, beam.fitted.y, math.sqrt(math.prod(beam.fitted.sigmas()))
    major, minor = ellipse.sigmas()
    noise = beam.power_noise() * major * APERTURE / 2  # of the centroid: the pixels' noise, times their RMS lever
    # A round window is a poor match for a long beam.
    tolerance = _CENTRES_AGREE * (minor / major if major else 1) + 4 * noise
    apart = math.inf if window is None else math.hypot(window[0] - ellipse.x, window[1] - ellipse.y)
    if apart <= tolerance:
        return window

    grid, sigma = beam.grid, math.sqrt(major * minor)
    matched = matched_window(beam.signal(), grid.x - ellipse.x, grid.y[:, 0] - ellipse.y, 1.4 * major, grid.cell)
    centroid = (ellipse.x, ellipse.y, matched[2] if matched else sigma)
    if window is None or apart >= 2 * tolerance:
        return centroid
    # Go over gradually, since a jump would look like drift.
    share = apart / tolerance - 1
    x, y, sigma = (a + share * (b - a) for a, b in zip(window, centroid, strict=True))
    return x, y, sigma


def _is_chance_cluster(sums: SpotSums, patch: Patch) -> bool:
    """Noise that is clipped at zero is mostly flat. Yet somewhere five of nine pixels are high, and lift the median."""
    if sums.place.radius > 2:
        return False
    return sums.width * sums.height * math.comb(9, 5) * patch.share_reaching_top() ** 5 > _MOST_CHANCE


def _rival(sums: SpotSums, beam: Beam, centre: tuple[float, float, float]) -> float:
    """The height of other peaks. Compression turns noise into blotches like weak spots, but never into just one."""
    x, y, sigma = centre
    tops, means = sums.tiles[..., 0], sums.tiles[..., 3]
    reach = 3 * max(beam.ellipse.sigmas()[0] if beam.ellipse else 0, sigma)
    rows, columns = np.divmod(sums.tiles[..., 1], sums.width)
    elsewhere = (tops >= 0) & (np.hypot(columns - sums.place.x - x, rows - sums.place.y - y) > reach)
    if np.count_nonzero(elsewhere) < _RIVAL_RANK:
        return 0
    of_slope = (abs(beam.background.slope_x) + abs(beam.background.slope_y)) * TILE
    heights = (tops - cv2.medianBlur(means.astype(np.uint16), 5))[elsewhere] - of_slope
    return float(np.partition(heights, -_RIVAL_RANK)[-_RIVAL_RANK])
