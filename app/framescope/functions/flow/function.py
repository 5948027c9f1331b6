"""The function `flow`."""

import math
from types import MappingProxyType

from framescope.base.answers import AnswerItem
from framescope.base.shapes import Points, Shape, Vectors
from framescope.functions.base import CheckCase, Function, Headline, HostFrame
from framescope.functions.fast import mark_corners
from framescope.functions.flow import answer, launches
from framescope.functions.flow.answer import ANSWER_FIELDS
from framescope.functions.flow.result import FlowResult, result_of
from framescope.functions.flow.settings import FlowSettings
from framescope.functions.measurements import Measurements
from framescope.opencl.plan import Plan
from framescope.reference import fast as fast_reference
from framescope.reference import flow as reference

# FAST's defaults, so that the two functions share that work.
_NONMAX, _TIES = True, "opencv"


class Flow(Function[FlowSettings, FlowResult]):
    name = "flow"
    Settings = FlowSettings
    Result = FlowResult
    needs_frame_before = True
    headlines = (Headline("tracked", key_frame="Fewest corners tracked", lowest=True), Headline("shift"))
    answer_fields = ANSWER_FIELDS
    simulated_settings = MappingProxyType({"grid": (1, 1), "per_cell": 1})

    def __init__(self, settings: FlowSettings, plan: Plan) -> None:
        view = plan.pixels8(settings)
        self._settings, self._plan = settings, plan
        self._region = (view.x, view.y, view.width, view.height)
        count = math.prod(settings.grid) * settings.per_cell
        layout = launches.PyramidLayout(plan, view.width, view.height, settings.levels)
        pyramid = plan.remembered(layout.nbytes)
        points = plan.remembered(count * launches.POINT_BYTES)
        marks = plan.shared(mark_corners, view, settings.threshold, _NONMAX, _TIES)
        launches.choose_corners(plan, view, marks, settings.grid, settings.per_cell, points)
        launches.build_pyramid(plan, view, layout, pyramid)
        tolerance = settings.tolerance_in_subpixels
        self._tracks = launches.track(plan, layout, count, tolerance, pyramid=pyramid, points=points)

    def collect(self, place: int, previous: FlowResult | None) -> FlowResult:
        tracks = self._tracks.header(place).reshape(-1, launches.TRACK_COLUMNS) if self._plan.has_before else None
        return result_of(tracks, self._settings, self._region)

    @staticmethod
    def reference(settings: FlowSettings, frame: HostFrame, previous: FlowResult | None) -> FlowResult:
        pixels, x, y = frame.pixels8(settings)
        height, width = pixels.shape
        tracks = None
        if frame.before is not None:
            before, _, _ = frame.before.pixels8(settings)
            corners = fast_reference.corners(before, settings.threshold, _NONMAX, _TIES)
            starts = reference.choose_corners(corners, (width, height), settings.grid, settings.per_cell)
            tracks = reference.track(before, pixels, starts, settings.levels, settings.tolerance_in_subpixels)
        return result_of(tracks, settings, (x, y, width, height))

    @classmethod
    def answer(cls, settings: FlowSettings, measured: Measurements) -> list[AnswerItem]:
        return answer.answer(settings, measured)

    @classmethod
    def advice(cls, settings: FlowSettings, measured: Measurements) -> list[str]:
        return answer.advice(settings, measured)

    @staticmethod
    def shapes(settings: FlowSettings, result: FlowResult, width: int, height: int) -> list[Shape]:
        return [
            Points("lost corners", (255, 64, 64), result.lost, marker="cross"),
            Vectors("other motion", (255, 176, 32), result.outliers.reshape(-1, 2, 2)),
            Vectors("flow", (64, 208, 255), result.points.reshape(-1, 2, 2)),
        ]

    @staticmethod
    def check_cases(small: bool) -> list[CheckCase]:
        if small:
            return [CheckCase((47, 45), {"grid": (2, 1), "per_cell": 1}, frames=2)]
        return [
            CheckCase((333, 277), {}, frames=5),
            CheckCase((641, 479), {"grid": (3, 64), "per_cell": 2, "levels": 8, "threshold": 60}, frames=2),
        ]
