"""One frame's flow, made from its tracks. Every device and the reference share this step."""

import cmath
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.base.fields import array, fields_of, scalar
from framescope.base.settings import Region
from framescope.functions.flow.motion import Positions, fit_motion
from framescope.functions.flow.settings import FlowSettings
from framescope.reference.flow import DRIFT_SCALE, ONE_PIXEL, RADIUS

# Tracks are exact on every device. The fit is in floats on the host, and processors round those differently.
_TOLERANCE = 1e-6
_ENDS = ("x0", "y0", "x1", "y1")


@dataclass(frozen=True, eq=False)
class FlowResult:
    chosen: int | None = scalar(int, "Corners chosen in the frame before.")
    tracked: float | None = scalar(float, "The share of them that were followed, and agree with one motion.")
    dx: float | None = scalar(float, "Pixels that the picture's centre moved to the right.", tolerance=_TOLERANCE)
    dy: float | None = scalar(float, "Pixels that it moved down.", tolerance=_TOLERANCE)
    shift: float | None = scalar(float, "Pixels that it moved, in any direction.", tolerance=_TOLERANCE)
    rotation: float | None = scalar(float, "Degrees that the picture turned clockwise.", tolerance=_TOLERANCE)
    scale: float | None = scalar(float, "Its size over that in the frame before.", tolerance=_TOLERANCE)
    points: NDArray[np.float32] = array(np.float32, "The tracked corners, before and now.", _ENDS, table="flow")
    outliers: NDArray[np.float32] = array(np.float32, "Corners that were followed, but moved otherwise.", _ENDS)
    lost: NDArray[np.int32] = array(np.int32, "Corners of the frame before that could not be followed.", ("x", "y"))
    cells_chosen: NDArray[np.uint8] = array(np.uint8, "Corners chosen in each cell of the grid, row by row.")
    cells_tracked: NDArray[np.uint8] = array(np.uint8, "Corners tracked from each cell.")


def result_of(tracks: NDArray[np.int32] | None, settings: FlowSettings, region: Region) -> FlowResult:
    """`tracks` has `per_cell` rows for each cell, in the region's coordinates. None if there is no frame before."""
    if tracks is None:
        return _unknown()
    left, top, width, height = region
    is_chosen = tracks[:, 0] >= 0
    is_found = tracks[:, 4] > 0
    # `compress` picks rows several times as fast as a mask does. Each row becomes two complex numbers, x + iy.
    found = tracks.compress(is_found, axis=0)
    followed = (found[:, :4] / ONE_PIXEL).view(np.complex128)
    drifts = (found[:, 5:] / DRIFT_SCALE).view(np.complex128)
    centre = complex(width - 1, height - 1) / 2
    starts, ends = followed[:, 0] - centre, followed[:, 1] - centre
    # Each cell has one vote, so that a plain background outvotes a small object that is rich in corners.
    cells_chosen = is_chosen.reshape(-1, settings.per_cell).sum(axis=1, dtype=np.uint8)
    votes = np.reciprocal(cells_chosen.repeat(settings.per_cell)[is_found], dtype=np.float64)
    motion, agrees = fit_motion(starts, ends, drifts, votes, settings.tolerance)
    if motion is None:  # a few lone corners can win the vote, and yet be too few to show a motion
        motion, agrees = fit_motion(starts, ends, drifts, np.ones(len(starts)), settings.tolerance)
    is_tracked = is_found.copy()
    is_tracked[is_found] = agrees

    chosen = int(np.count_nonzero(is_chosen))
    tracked = int(np.count_nonzero(agrees)) / max(chosen, 1)
    if motion and (tracked < settings.min_tracked or _is_one_patch(starts[agrees])):
        motion = None
    in_frame = (followed + complex(left, top)).view(np.float64).astype(np.float32)
    return FlowResult(
        chosen=chosen,
        tracked=tracked,
        dx=motion.shift.real if motion else None,
        dy=motion.shift.imag if motion else None,
        shift=abs(motion.shift) if motion else None,
        rotation=math.degrees(cmath.phase(motion.factor)) if motion else None,
        scale=abs(motion.factor) if motion else None,
        points=in_frame.compress(agrees, axis=0),
        outliers=in_frame.compress(~agrees, axis=0),
        lost=tracks.compress(is_chosen & ~is_found, axis=0)[:, :2] // ONE_PIXEL + np.array([left, top], np.int32),
        cells_chosen=cells_chosen,
        cells_tracked=is_tracked.reshape(-1, settings.per_cell).sum(axis=1, dtype=np.uint8),
    )


def _unknown() -> FlowResult:
    """Every scalar is missing, and every array is empty."""
    values: dict[str, Any] = {}
    for name, info in fields_of(FlowResult).items():
        shape = (0, len(info.columns)) if info.columns else (0,)
        values[name] = np.empty(shape, info.dtype) if info.kind == "array" else None
    return FlowResult(**values)


def _is_one_patch(points: Positions) -> bool:
    """Whether the points lie so close that their windows hold the same pixels, and so agree whatever those show."""
    spokes = points - points.sum() / len(points)
    return bool(np.vdot(spokes, spokes).real < len(points) * RADIUS**2)
