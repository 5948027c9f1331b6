"""The spot as a function: its launches, and its hooks."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from framescope.base.answers import AnswerItem
from framescope.base.shapes import Points, Polyline, Shape
from framescope.functions.base import CheckCase, Function, Headline, HostFrame, compare_fields
from framescope.functions.measurements import Measurements
from framescope.functions.spot import answer
from framescope.functions.spot.colour import count_clipped
from framescope.functions.spot.measure import NO_PROFILE, measure
from framescope.functions.spot.result import SpotResult, SpotSettings
from framescope.functions.spot.stamps import without_stamps
from framescope.opencl.plan import Plan
from framescope.opencl.sizes import divide_up
from framescope.reference.spot import GRIDS, MOMENTS, PATCH, TILE, GridLayout, Place, SpotSums, sum_up
from framescope.reference.stamps import erase_stamps

# Where the parts of the output `found` start.
_LAYOUTS = len(Place._fields)
_PLANES = _LAYOUTS + GRIDS * len(GridLayout._fields)
_ORANGE = (255, 140, 0)


class Spot(Function[SpotSettings, SpotResult]):
    name = "spot"
    Settings = SpotSettings
    Result = SpotResult
    revised_since_format_1 = True  # a sloping background pulled the first release's centres aside
    headlines = (Headline("x"), Headline("y"), Headline("snr", key_frame="Strongest spot"))
    answer_fields = answer.FIELDS
    needs_colour = True

    def __init__(self, settings: SpotSettings, plan: Plan) -> None:
        view = self._view = without_stamps(plan, plan.pixels(settings))
        self._settings, self._keep_planes = settings, plan.keep_planes
        program = plan.program("spot", PIXEL=view.type_name)
        across, cells = divide_up(view.width, TILE), PATCH * PATCH
        count = across * divide_up(view.height, TILE)
        # One tile more, since a vector may start at the last pixel.
        mended = plan.scratch((across * view.height + 1) * TILE * plan.format.dtype.itemsize)
        tiles = self._tiles = plan.output(np.int32, 4 * count)
        found = self._found = plan.output(np.int32, _PLANES + 4 * cells)
        moments = self._moments = plan.output(np.int64, GRIDS * MOMENTS * cells)
        plan.launch(program, "search_tiles", plan.items(count), view=view, tiles=tiles, mended=mended)
        plan.launch(program, "locate", plan.items(1), view=view, bits=plan.bits, tiles=tiles, found=found)
        plan.launch(program, "cut_patch", plan.items(cells), view=view, found=found)
        plan.launch(
            program, "sum_moments", plan.items(GRIDS * cells), view=view, mended=mended, found=found, moments=moments
        )

    def collect(self, place: int, previous: SpotResult | None) -> SpotResult:
        view, found = self._view, self._found.header(place)
        sums = SpotSums(
            view.width,
            view.height,
            Place(*found[:_LAYOUTS].tolist()),
            self._tiles.header(place).reshape(-1, divide_up(view.width, TILE), 4),
            found[_PLANES:].reshape(4, PATCH, PATCH),
            [GridLayout(*layout) for layout in found[_LAYOUTS:_PLANES].reshape(GRIDS, -1).tolist()],
            self._moments.header(place).reshape(GRIDS, MOMENTS, PATCH, PATCH),
        )
        return _result(sums, view.x, view.y, self._settings, self._keep_planes)

    @staticmethod
    def reference(settings: SpotSettings, frame: HostFrame, previous: SpotResult | None) -> SpotResult:
        pixels, x, y = frame.pixels(settings)
        return _result(sum_up(erase_stamps(pixels), frame.bits), x, y, settings, frame.keep_planes)

    @staticmethod
    def with_colour(settings: SpotSettings, result: SpotResult, colour: Callable[[], NDArray[np.uint8]]) -> SpotResult:
        count = 0
        if result.found:
            bgr = colour()
            count = count_clipped(bgr, result, settings.region_in(bgr.shape[1], bgr.shape[0]))
        return dataclasses.replace(result, saturated=result.saturated + count, saturated_in_colour=count)

    @staticmethod
    def check_cases(small: bool) -> list[CheckCase]:
        """Cells that are wider than a vector, a last tile that holds only the margin, no margin at all, and stamps."""
        return [
            CheckCase((700, 3) if small else (1401, 277), {}, frames=2),
            CheckCase((49, 18), {"region": (5, 1, 33, 17)}, "uint16", deep_bits=16),
            CheckCase((17, 2), {}),
            CheckCase((35, 33), {}),
        ]

    @classmethod
    def compare(
        cls, old: SpotResult, new: SpotResult, old_settings: SpotSettings, new_settings: SpotSettings
    ) -> str | None:
        with_colour = old.saturated_in_colour is not None and new.saturated_in_colour is not None
        found = old.found or new.found
        return compare_fields(_comparable(old, with_colour, found), _comparable(new, with_colour, found))

    @classmethod
    def answer(cls, settings: SpotSettings, measured: Measurements) -> list[AnswerItem]:
        return answer.answer(measured)

    @classmethod
    def advice(cls, settings: SpotSettings, measured: Measurements) -> list[str]:
        return answer.advice(measured)

    @staticmethod
    def shapes(settings: SpotSettings, result: SpotResult, width: int, height: int) -> list[Shape]:
        if not result.found:
            return []
        centre = np.array([[result.x, result.y]])
        flags = (" saturated" if result.saturated else "") + (" at edge" if result.at_edge else "")
        shapes: list[Shape] = [Points("spot", _ORANGE, centre, "ring", f"{result.x:.2f}, {result.y:.2f}{flags}")]
        if result.major is not None and result.minor is not None and result.angle is not None:
            turns = np.linspace(0, 2 * math.pi, 48, endpoint=False)
            cos, sin = math.cos(math.radians(result.angle)), math.sin(math.radians(result.angle))
            upright = np.column_stack([result.major / 2 * np.cos(turns), result.minor / 2 * np.sin(turns)])
            shapes.append(Polyline("spot", _ORANGE, centre + upright @ [[cos, sin], [-sin, cos]], closed=True))
        return shapes


def _result(sums: SpotSums, left: int, top: int, settings: SpotSettings, keep_planes: bool) -> SpotResult:
    result = measure(sums, left, top, settings.min_snr)
    if not keep_planes:
        return result
    pieces = (sums.place, sums.layouts, sums.tiles, sums.patch, sums.moments)
    return dataclasses.replace(result, sums=np.concatenate([np.ravel(piece) for piece in pieces], dtype=np.int64))


def _comparable(result: SpotResult, with_colour: bool, found: bool) -> SpotResult:
    """The part of a result on which two runs must agree."""
    # Arrays have no tolerance, and the power and the diameters sum the profiles up.
    result = dataclasses.replace(result, profile_x=NO_PROFILE, profile_y=NO_PROFILE)
    if not with_colour:  # kept frames are grey
        in_grey = result.saturated - (result.saturated_in_colour or 0)
        result = dataclasses.replace(result, saturated=in_grey, saturated_in_colour=None)
    if not found:  # these then describe an arbitrary peak of the noise
        result = dataclasses.replace(result, background=0.0, snr=0.0)
    return result
