"""Chooses `hog.height` from the objects that a wide search is sure of."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.base.limits import MAX_SIDE
from framescope.functions.hog.merge import detections_from
from framescope.functions.hog.pyramid import object_height, widest_range
from framescope.functions.hog.settings import HogSettings
from framescope.functions.tuner import Tuner

_SURE = 1.0  # the SVM's margin. False hits are common below it, and rare above
_LEAST_OBJECTS = 5
_ENOUGH_FRAMES = 12  # with an object in them, of a source's first moments
_NESTED = 0.7  # of the smaller box

# The range is wider than what was seen. Larger heights cost little; smaller ones cost time, and bring false hits.
_MARGIN_BELOW, _MARGIN_ABOVE = 1.15, 1.5
_MARGIN_OF_FIRST_MOMENTS = 1.3  # further, on both sides: they show few objects, at few distances


class HeightTuner(Tuner):
    keys = ("height",)
    probe: HogSettings

    def __init__(self, settings: HogSettings) -> None:
        kept = {key: getattr(settings, key) for key in ("function", "region", "models", "padding")}
        self.probe = HogSettings(**kept, height="auto", scale_step=1.1, threshold=_SURE)
        self._objects: list[NDArray[np.float64]] = []  # the detections of each frame that had any

    def see(self, result: Any) -> None:
        found = detections_from(result.hits[result.hits[:, 4] >= _SURE], self.probe, (0, 0, MAX_SIDE, MAX_SIDE))
        if len(found):
            self._objects.append(_without_parts(found))

    def has_seen_enough(self) -> bool:
        return len(self._objects) >= _ENOUGH_FRAMES

    def choose(self, sizes: set[tuple[int, int]], sampled: bool) -> tuple[dict[str, Any], str]:
        ranges = [widest_range(self.probe.models, *self.probe.region_in(*size)[2:]) for size in sizes]
        least, greatest = np.max(ranges, axis=0).tolist()
        objects = np.concatenate([np.empty((0, 6)), *self._objects])
        if len(objects) < _LEAST_OBJECTS:
            why = "a sample of the frames shows too few objects" if sampled else "no objects have been seen yet"
            reason = f"every height, since {why}"
        else:
            heights, scores = objects[:, 3], objects[:, 4]
            # Small windows are far more numerous, and so are false hits among them. So the larger count for more.
            weights = (scores - 0.8 * _SURE) * heights
            low, high = np.quantile(heights, [0.05, 0.95], weights=weights, method="inverted_cdf").tolist()
            margin = 1.0 if sampled else _MARGIN_OF_FIRST_MOMENTS
            # Enlarging more than twice shows no more detail.
            floor = max(map(object_height, self.probe.models)) / 2 if _can_double(sizes) else least
            least = float(math.ceil(max(low / (margin * (_MARGIN_BELOW + 2 / len(objects))), floor)))
            greatest = max(min(float(math.ceil(high * margin * _MARGIN_ABOVE)), greatest), least)
            where = "a sample of the frames" if sampled else "the first moments"
            reason = f"chosen from {len(objects)} detections in {where}"
        return {"height": (least, greatest)}, f"hog.height = [{least:g}, {greatest:g}]: {reason}"


def _can_double(sizes: set[tuple[int, int]]) -> bool:
    return 2 * max(map(max, sizes)) <= MAX_SIDE


def _without_parts(found: NDArray[np.float64]) -> NDArray[np.float64]:
    """Leave out each box that lies inside or around a better one, such as one on a person's legs."""
    starts, ends, areas = found[:, :2], found[:, :2] + found[:, 2:4], found[:, 2] * found[:, 3]
    kept: list[int] = []
    for index in range(len(found)):
        common = (np.minimum(ends[kept], ends[index]) - np.maximum(starts[kept], starts[index])).clip(0).prod(axis=1)
        if not (common > _NESTED * np.minimum(areas[kept], areas[index])).any():
            kept.append(index)
    return found[kept]
