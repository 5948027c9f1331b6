"""From a region's sums to the result: whether there is a spot, and which estimate of its centre to believe."""

import math

import cv2
import numpy as np

from framescope.functions.spot.beam import APERTURE, SIGMAS_PER_RADIUS, Beam, measure_beam
from framescope.functions.spot.gaussian import matched_window
from framescope.functions.spot.grid import Background
from framescope.functions.spot.patch import Patch
from framescope.functions.spot.result import SpotResult
from framescope.reference.spot import TILE, SpotSums

FWHM_PER_SIGMA = 2 / SIGMAS_PER_RADIUS
NO_PROFILE = np.empty((0, 2), np.float32)

_NOISES_AGREE = 1.5  # a ratio
_CENTRES_AGREE = 0.2  # pixels, beyond their noise
_MOST_CHANCE = 1e-3  # that a frame of noise has a cluster of pixels like the spot
_WEAK_SNR = 20  # compression leaves blotches up to about this
_RIVAL_RANK = 4  # the tile with this rank stands for the blotches, so that a second spot does not
_RIVAL_SIGMAS = 2.2  # how high it is in white noise, at most


def measure(sums: SpotSums, left: int, top: int, min_snr: float) -> SpotResult:
    """`left` and `top` are the region's place in the frame."""
    place, patch, beam = sums.place, Patch(sums), measure_beam(sums, min_snr)
    background = _background(patch, beam)
    snr = (place.top - background.level) / background.noise
    centre = None
    if snr >= min_snr and not _is_chance_cluster(sums, patch):
        centre = _centre(patch.centre(background), beam)
    if centre is None or (snr < _WEAK_SNR and _has_rivals(sums, beam, centre, background, min_snr)):
        return _not_found(background.level, snr)

    x, y, sigma = centre
    ellipse = beam.ellipse
    major, minor = (4 * each for each in ellipse.sigmas()) if ellipse else (None, None)
    profile_x, profile_y = beam.profiles(x, y) if ellipse else (NO_PROFILE, NO_PROFILE)
    clearance = min(place.x + x, place.y + y, sums.width - 1 - place.x - x, sums.height - 1 - place.y - y)
    return SpotResult(
        found=True,
        x=left + place.x + x,
        y=top + place.y + y,
        peak=max(patch.peak, place.top),
        background=float(background.at(x, y)),
        snr=snr,
        width=sigma * FWHM_PER_SIGMA,
        saturated=patch.saturated,
        major=major,
        minor=minor,
        angle=ellipse.angle() if ellipse else None,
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
    ratio = flat.noise / beam.background.noise
    return flat if 1 / _NOISES_AGREE <= ratio <= _NOISES_AGREE else beam.background


def _centre(window: tuple[float, float, float] | None, beam: Beam) -> tuple[float, float, float] | None:
    """x, y and sigma. The centre is the centroid, for which the window is a steadier estimate as long as they agree."""
    ellipse = beam.ellipse
    if ellipse is None:
        return window
    if beam.fitted is not None:
        return beam.fitted.x, beam.fitted.y, math.sqrt(math.prod(beam.fitted.sigmas()))
    major, minor = ellipse.sigmas()
    # The noise of the centroid along the major axis: that of the aperture's pixels, each with its lever.
    pixels = math.pi * APERTURE**2 * major * minor
    noise = beam.background.noise * math.sqrt(pixels) * APERTURE * major / 2 / ellipse.power
    tolerance = _CENTRES_AGREE + 4 * noise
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


def _has_rivals(
    sums: SpotSums, beam: Beam, centre: tuple[float, float, float], background: Background, min_snr: float
) -> bool:
    """Compression turns noise into blotches that look like weak spots. A real one is well above the others."""
    x, y, sigma = centre
    tops, means = sums.tiles[..., 0], sums.tiles[..., 3]
    reach = 3 * max(beam.ellipse.sigmas()[0] if beam.ellipse else 0, sigma)
    rows, columns = np.divmod(sums.tiles[..., 1], sums.width)
    elsewhere = (tops >= 0) & (np.hypot(columns - sums.place.x - x, rows - sums.place.y - y) > reach)
    if np.count_nonzero(elsewhere) < _RIVAL_RANK:
        return False
    of_slope = (abs(beam.background.slope_x) + abs(beam.background.slope_y)) * TILE
    heights = (tops - cv2.medianBlur(means.astype(np.uint16), 5))[elsewhere] - of_slope
    rival = np.partition(heights, -_RIVAL_RANK)[-_RIVAL_RANK]
    return bool(sums.place.top - background.level < min(min_snr, 4) * rival / _RIVAL_SIGMAS)
