"""The measure of focus: the gradient energy that noise does not explain, over the picture's contrast."""

import math

from framescope.functions.measures.exposure import DARK_WITHIN, Exposure
from framescope.reference.measures import BLOCK, CellGrid
from framescope.reference.scene import SLOPE_OF_NOISE, Scene

_BINS = (BLOCK // 2) ** 2  # in a block
_NOISE_MARGIN = 8  # over the root of the number of bins: about four standard errors of the noise's slope

# The contrast falls with defocus too, which flattens the peak; the mean grey does not, but it includes the camera's
# black level. So the divisor combines the standard deviation with this share of the mean.
_SHARE_OF_MEAN = 1 / 4
_DIM_WITHIN = 1 / 6  # of the range; a closed shutter at high gain stays below it, with the black level
_DEEPEST_LOSSY = 10  # bits; deeper data is hardly ever compressed with loss
_LEFT_IN_BLOCK = 0.3  # of demosaiced noise, at most this share is left in the mean of a block


def focus_of(scene: Scene, grid: CellGrid, exposure: Exposure, bits: int) -> float | None:
    """The root-mean-square step across two pixels, as a percentage of the contrast."""
    bins = grid.across * grid.down * _BINS
    if not bins:
        return None
    slope, noise = scene.slope, scene.noise
    detail = slope - SLOPE_OF_NOISE * noise * (1 + _NOISE_MARGIN / math.sqrt(bins))
    per_pixel = 1 / (16 * bins)  # a bin holds four pixels, and the energies are squares
    if detail <= 0 or _is_blank(scene, bins // _BINS, slope * per_pixel, detail / slope, exposure, bits):
        return 0.0
    contrast = exposure.variance + (_SHARE_OF_MEAN * exposure.mean) ** 2
    return 100 * math.sqrt(detail * per_pixel / contrast)


def _is_blank(scene: Scene, blocks: int, slope: float, smoothness: float, exposure: Exposure, bits: int) -> bool:
    """Whether the picture is only noise, which demosaicing or compression has smoothed until it looks like detail."""
    levels, deviation = 1 << bits, math.sqrt(exposure.variance)
    is_dim = exposure.mean < _DIM_WITHIN * levels
    if deviation > levels / 32 and not is_dim:
        return False  # strong grain in a well-lit picture may be the subject's own texture
    spread = (scene.brightest - scene.darkest) / BLOCK**2
    if deviation <= levels / 32 and exposure.mean < DARK_WITHIN * levels and spread < 8:
        return True
    # Grain changes from one bin to the next about as much as it does at all. It averages out over a block, and the less
    # the smoother it is. Unlike small bright points, it also reaches well below the mean, or, if it is
    # clipped at zero, covers much of the picture.
    is_fine = slope > exposure.variance / 2
    if bits <= _DEEPEST_LOSSY:
        averages_out = spread < (1.5 + 2.5 * smoothness) * deviation
    else:
        # There are no blotches from compression to allow for, and the range is often so empty that any texture is dim.
        # The extremes of n normal values lie about the root of 2 ln n standard deviations from their mean.
        averages_out = spread <= 2 * math.sqrt(2 * math.log(blocks)) * _LEFT_IN_BLOCK * deviation
    reach = 0.5 if exposure.p01 == 0 else 1.5
    return is_fine and averages_out and exposure.mean - exposure.p01 > reach * deviation
