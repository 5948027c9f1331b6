"""A detector in bytes, with which the CPU style rules out most windows before it scores any in floats.

No hit is lost, because the rounding's effect on a score has a bound. It rests on two facts of normalised blocks: no
feature is negative, and a block's length is at most 1.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from framescope.functions.hog.model import HogModel

COARSE_STEPS = 255  # features are multiplied by this, and rounded

_LARGEST_SHORT = 32_767
_LARGEST_THRESHOLD = 1 << 30  # beyond any coarse score, and small enough to add one to it
_FLOAT_SLIP = 1e-4  # of the largest score there can be: far more than sums of floats can be off by


class Screen(NamedTuple):
    weights: NDArray[np.int8]  # in the shape of the model's
    threshold: int  # a window whose bytes' dot product with these is lower scores below the true threshold


def screen_for(model: HogModel, threshold: float) -> Screen | None:
    """None if the model has so many blocks that a coarse score could overflow."""
    weights = model.weights.astype(np.float64)
    if weights[..., 0].size * 2 * _LARGEST_SHORT >= _LARGEST_THRESHOLD:
        return None
    # The kernel sums a block in two shorts: one for features 0, 1, 4, 5 and so on, and one for the others. Each sum is
    # at most the product of two lengths, and rounding adds at most `rounding` to either length.
    halves = weights.reshape(*weights.shape[:2], -1, 2, 2)
    rounding = 0.5 * math.sqrt(weights.shape[2] / 2)
    longest = max(float(np.sqrt((halves**2).sum(axis=(2, 4))).max()), 1e-30)
    scale = (min(_LARGEST_SHORT / (COARSE_STEPS + rounding + 1), 127) - rounding) / longest
    coarse = np.rint(weights * scale)

    from_weights = np.linalg.norm(np.maximum(weights - coarse / scale, 0), axis=2).sum()
    from_features = np.abs(coarse / scale).sum() * 0.5 / COARSE_STEPS
    from_floats = _FLOAT_SLIP * (np.linalg.norm(weights, axis=2).sum() + abs(model.bias))
    lowest = (threshold - model.bias - from_weights - from_features - from_floats) * scale * COARSE_STEPS
    return Screen(coarse.astype(np.int8), math.floor(np.clip(lowest, -_LARGEST_THRESHOLD, _LARGEST_THRESHOLD)))
