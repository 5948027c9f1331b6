"""Fits one motion to followed points: a shift, a rotation and a change of scale.

Points are complex numbers, x + iy from the picture's centre, so that the motion is `factor * point + shift`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Positions = NDArray[np.complex128]

MIN_POINTS = 6  # two always fit a motion, and a few more can by chance

# Two rows of points that propose motions in pairs, and one that judges them, as fractions of the way through the
# votes. Multiples of irrational numbers spread evenly, and unlike random ones they are the same on every run.
_SAMPLES = np.outer([0.7548776662466927, 0.5698402909980532, 0.6180339887498949], np.arange(1, 65)) % 1

_REFITS = 2
_LEAST_LIMIT = 0.1  # pixels; tracking is no more exact than this, so a closer point is never an outlier
_HAIR = 1e-7  # keeps a point that is exactly at a limit on the same side of it, however a processor rounds


class Motion(NamedTuple):
    factor: complex  # its length is the scale, and its angle the rotation
    shift: complex

    def misses(self, starts: Positions, ends: Positions) -> NDArray[np.float64]:
        """How far each point ended from where this motion takes it."""
        return np.abs(self.factor * starts + self.shift - ends)


def fit_motion(
    starts: Positions, ends: Positions, drifts: Positions, votes: NDArray[np.float64], tolerance: float
) -> tuple[Motion | None, NDArray[np.bool_]]:
    """The motion with the most votes, and which points lie within `tolerance` of it. The starts are distinct.

    This is RANSAC with a fixed choice of samples, and then least squares on the points that agree best. `drifts` has
    two columns: how far each end is off for a unit of growth, and for a radian of turn. Left in, they would make a
    rotation of a small picture up to 3% wrong.
    """
    nothing = None, np.zeros(len(starts), bool)
    if len(starts) < MIN_POINTS:
        return nothing
    motion = _best_proposal(starts, ends, votes, tolerance)
    misses = motion.misses(starts, ends)
    for _ in range(_REFITS):
        agreeing = np.sort(misses[misses <= tolerance + _HAIR])
        if len(agreeing) < MIN_POINTS:
            return nothing
        # Something that creeps stays within the tolerance, yet would drag the fit. So the limit follows the median.
        limit = min(max(2.5 * agreeing[len(agreeing) // 2], _LEAST_LIMIT), tolerance)
        close = misses <= limit + _HAIR
        corrected = ends - drifts[:, 0] * (motion.factor.real - 1) - drifts[:, 1] * motion.factor.imag
        motion = _least_squares(starts[close], corrected[close])
        misses = motion.misses(starts, corrected)
    agrees = misses <= tolerance + _HAIR
    return (motion, agrees) if np.count_nonzero(agrees) >= MIN_POINTS else nothing


def _best_proposal(starts: Positions, ends: Positions, votes: NDArray[np.float64], tolerance: float) -> Motion:
    running_total = votes.cumsum()
    first, second, judges = running_total.searchsorted(_SAMPLES * running_total[-1])
    second = np.where(second == first, first - 1, second)
    factors = (ends[second] - ends[first]) / (starts[second] - starts[first])
    shifts = ends[first] - factors * starts[first]
    misses = np.abs(factors[:, None] * starts[judges] + shifts[:, None] - ends[judges])
    best = np.minimum(misses, tolerance).sum(axis=1).round(6).argmin()
    return Motion(complex(factors[best]), complex(shifts[best]))


def _least_squares(starts: Positions, ends: Positions) -> Motion:
    # Fitting the moves, not the ends, gives a still picture exactly no motion.
    moves = ends - starts
    middle, mean_move = starts.sum() / len(starts), moves.sum() / len(starts)
    spokes = starts - middle
    change = np.vdot(spokes, moves - mean_move) / np.vdot(spokes, spokes).real
    return Motion(complex(1 + change), complex(mean_move - change * middle))
