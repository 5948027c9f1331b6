"""The HOG detector over a whole pyramid."""

from collections import defaultdict
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framescope.base.answers import AnswerItem
from framescope.base.fields import array, scalar
from framescope.base.limits import MAX_SIDE
from framescope.base.settings import Region
from framescope.base.shapes import Shape
from framescope.functions.base import CheckCase, Function, Headline, HostFrame
from framescope.functions.boxes import COLUMNS, detection_boxes, detection_rows
from framescope.functions.hog import answer, checks, launches
from framescope.functions.hog.geometry import HogGeometry
from framescope.functions.hog.heights import HeightTuner
from framescope.functions.hog.hits import SCORE_TOLERANCE, in_order, match, reference_hits
from framescope.functions.hog.layout import Layer, layers_of, parts_of
from framescope.functions.hog.merge import common_share, detections_from, trimmed
from framescope.functions.hog.model import HogModel
from framescope.functions.hog.pyramid import levels
from framescope.functions.hog.settings import HogSettings
from framescope.functions.measurements import Measurements
from framescope.opencl.plan import Plan
from framescope.reference import hog as reference


@dataclass(frozen=True, eq=False)
class HogResult:
    count: int = scalar(int, "Detections after merging, listed or not.")
    detections: NDArray[np.float64] = detection_rows("By falling score, then class, y, x.")
    hits: NDArray[np.float32] = array(np.float32, "Whole windows before merging.", COLUMNS, in_json=False)


class _Search(NamedTuple):
    """Models of one shape share their pyramid and its blocks."""

    geometry: HogGeometry
    layers: tuple[Layer, ...]
    classes: list[int]


class Hog(Function[HogSettings, HogResult]):
    name = "hog"
    Settings = HogSettings
    Result = HogResult
    starts_first = True
    gives_boxes = True
    rough_boxes = True
    files: ClassVar = {"models": HogModel}
    headlines = (Headline("count", key_frame="Most detections"),)

    def __init__(self, settings: HogSettings, plan: Plan) -> None:
        view = plan.pixels8(settings)
        self._settings, self._region = settings, (view.x, view.y, view.width, view.height)
        searches = _searches(settings, self._region)
        windows = sum(layer.windows * len(search.classes) for search in searches for layer in search.layers)
        work = [
            (part, search.classes)
            for search in searches
            for part in parts_of(search.layers, search.geometry, plan.style, plan.device.float_lanes)
        ]
        self._hits = launches.hits_output(plan, windows)
        self._share: tuple[float, float] | None = None  # set if the device merges
        if not work:
            return  # the picture is smaller than a window
        # Several parts take turns in one workspace. Only a lone part's features stay, for other detectors to share.
        workspace = launches.Workspace.for_parts(plan, [part for part, _ in work]) if len(work) > 1 else None
        for part, classes in work:
            if workspace:
                features = launches.launch_blocks(plan, view, part, workspace)
            else:
                features = plan.shared(launches.features_of, view, part)
            for index in classes:
                model = settings.models[index]
                launches.launch_score(plan, part, features, model, settings.threshold, index, self._hits)
        # Merging on the host takes half as long as a GPU needs for the whole search. On a CPU it hardly counts.
        if plan.style == "gpu" and settings.merge == "overlap" and settings.max_overlap > 0:
            self._share = common_share(settings)
        if self._share is not None:
            launches.launch_merge(plan, self._share, settings.max_overlap, self._hits)

    def collect(self, place: int, previous: HogResult | None) -> HogResult:
        if self._share is None or (merged := launches.read_merged(self._hits, place)) is None:
            return _result(launches.read_hits(self._hits, place), self._settings, self._region)
        hits, kept = merged
        return HogResult(len(kept), trimmed(kept[: self._settings.capacity].astype(np.float64), self._share), hits)

    @staticmethod
    def reference(settings: HogSettings, frame: HostFrame, previous: HogResult | None) -> HogResult:
        pixels, x, y = frame.pixels8(settings)
        region = (x, y, pixels.shape[1], pixels.shape[0])
        hits = [np.empty((0, 6), np.float32)]
        for geometry, layers, classes in _searches(settings, region):
            for layer in layers:
                resized = reference.resize(pixels, layer.level.width, layer.level.height)
                blocks = reference.hog_blocks(np.pad(resized, layer.level.padding, "edge"), geometry, layer.offset)
                hits += [reference_hits(blocks, layer, settings.models[i], settings.threshold, i) for i in classes]
        return _result(np.concatenate(hits), settings, region)

    @classmethod
    def answer(cls, settings: HogSettings, measured: Measurements) -> list[AnswerItem]:
        return answer.answer(settings, measured)

    @classmethod
    def advice(cls, settings: HogSettings, measured: Measurements) -> list[str]:
        return answer.advice(settings, measured)

    @staticmethod
    def tuner(settings: HogSettings) -> HeightTuner | None:
        return HeightTuner(settings) if settings.height == "auto" else None

    @staticmethod
    def shapes(settings: HogSettings, result: HogResult, width: int, height: int) -> list[Shape]:
        return [detection_boxes(result.detections, with_class=len(settings.models) > 1)]

    @staticmethod
    def check_cases(small: bool) -> list[CheckCase]:
        return checks.cases(small)

    @staticmethod
    def capped(result: HogResult) -> str | None:
        listed = len(result.detections)
        return f"hog.capacity lists {listed} of {result.count} detections" if listed < result.count else None

    @classmethod
    def compare(
        cls, old: HogResult, new: HogResult, old_settings: HogSettings, new_settings: HogSettings
    ) -> str | None:
        """A hit may come or go within the tolerance of the threshold, and merging may follow it or a near tie."""
        lost, added, gap = match(old.hits, new.hits)
        lost = [score for score in lost if abs(score - new_settings.threshold) > SCORE_TOLERANCE]
        added = [score for score in added if abs(score - old_settings.threshold) > SCORE_TOLERANCE]
        if lost or added or gap > SCORE_TOLERANCE:
            moved = f", scores up to {gap:.2g} apart" if gap > SCORE_TOLERANCE else ""
            return f"{len(old.hits)} → {len(new.hits)} hits ({len(lost)} lost, {len(added)} new{moved})"
        lost, added, gap = match(old.detections, new.detections)
        if old.count == new.count and not (lost or added or gap > SCORE_TOLERANCE):
            return None
        # If each run's hits give its own detections under the other's settings, only rounding set the two apart.
        if _merges_alike(old, new_settings) and _merges_alike(new, old_settings):
            return None
        return f"{old.count} → {new.count} detections ({len(lost)} lost, {len(added)} new)"


def _searches(settings: HogSettings, region: Region) -> list[_Search]:
    alike = defaultdict(list)
    for index, model in enumerate(settings.models):
        alike[model.geometry, model.object_share].append(index)
    searches = []
    for (geometry, _), classes in alike.items():
        pyramid = tuple(levels(region[2], region[3], settings.models[classes[0]], settings))
        searches.append(_Search(geometry, layers_of(pyramid, geometry, settings.window_stride, region[:2]), classes))
    return searches


def _result(hits: NDArray[np.float32], settings: HogSettings, region: Region) -> HogResult:
    hits = in_order(hits)
    detections = detections_from(hits, settings, region)
    return HogResult(len(detections), detections[: settings.capacity], hits)


def _merges_alike(result: HogResult, settings: HogSettings) -> bool:
    # The frame's size is not at hand. Only the "opencv" merge needs it, to clip boxes, and those show its edge.
    reach = result.detections[:, :2] + result.detections[:, 2:4]
    right, bottom = reach.max(axis=0).astype(int).tolist() if len(reach) else (MAX_SIDE, MAX_SIDE)
    regions = [settings.region] if settings.region else [(0, 0, MAX_SIDE, MAX_SIDE), (0, 0, right, bottom)]
    merged = (_result(result.hits, settings, region) for region in regions)
    return any(m.count == result.count and np.array_equal(m.detections, result.detections) for m in merged)
