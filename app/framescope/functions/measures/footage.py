"""The measures behind the footage checks, from the integers that the device finds. See reference/scene.py."""

import functools
import math

from framescope.functions.measures.exposure import DARK_WITHIN
from framescope.reference.measures import BLOCK
from framescope.reference.scene import ONE, Scene

_PLAIN_WITHIN = 0.02  # of the full range
_NO_PATTERN = 0.98  # a picture with more of `plain` than this cannot be told from another
_FEWEST_EDGES = 4  # cells
_LARGE_FRAME = 576  # pixels on the shorter side
_TIMES_WIDESPREAD = 5  # so that the grain of a live picture keeps its activity above that of a frozen one
_CONFINED_ACTIVITY = 0.024  # the qc preset's rules have their lower bound just below it, and `confirm` just above


@functools.cache
def block_limits(bits: int) -> tuple[int, int]:
    """As sums of a block: the most that is dark, and how far a plain one may be from the usual grey."""
    full = ((1 << bits) - 1) * BLOCK**2
    return int(DARK_WITHIN * full), int(_PLAIN_WITHIN * full)


def blur(scene: Scene, shorter_side: int) -> float | None:
    """For an edge blurred by a Gaussian, slope over curve is half of sigma squared."""
    if scene.edges < _FEWEST_EDGES:
        return None
    # Lenses and motion leave the edges of a larger frame wider, though not in proportion.
    allowance = max(shorter_side / _LARGE_FRAME, 1)
    return math.sqrt(2 * scene.edge_ratio / ONE / allowance)


def activity(motion: float, widespread_motion: float) -> float:
    """Motion that keeps to a few rows counts for very little, but never for nothing.

    It may be a clock over a frozen picture, or the one thing that moves in a still scene, and two frames cannot tell
    which. A rule can, by whether the shot is usually far more active.
    """
    return min(motion, max(_TIMES_WIDESPREAD * widespread_motion, _CONFINED_ACTIVITY))


def plain(scene: Scene) -> float | None:
    return scene.plain / scene.middle if scene.middle else None


def has_pattern(scene: Scene, bits: int) -> bool:
    is_lit = scene.brightest > block_limits(bits)[0]
    return is_lit and scene.plain <= _NO_PATTERN * scene.middle


def novelty(scene: Scene) -> float | None:
    """1 minus the correlation of the patterns of two frames."""
    energies = scene.pattern_energy * scene.pattern_energy_before
    return 1 - scene.pattern_product / math.sqrt(energies) if energies else None


def brightening(scene: Scene) -> float | None:
    """The change in brightness that two thirds of the cells share. Motion brightens some cells and darkens others."""
    return (max(scene.least_brightening, 0) - max(scene.least_darkening, 0)) / ONE if scene.middle else None
