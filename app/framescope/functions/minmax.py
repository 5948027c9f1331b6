"""The lowest and highest pixel values, and where they are."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from framescope.base.fields import array, scalar
from framescope.base.limits import MAX_PIXELS
from framescope.base.settings import FunctionSettings
from framescope.base.shapes import Points, Shape
from framescope.functions.base import CheckCase, Function, HostFrame
from framescope.opencl.plan import Plan
from framescope.reference import minmax as reference


class MinMaxSettings(FunctionSettings):
    """The lowest and highest values, and where they are."""

    capacity: int = Field(
        default=64, ge=0, le=MAX_PIXELS, description="Locations to keep in each list. Counts are always true totals."
    )


@dataclass(frozen=True, eq=False)
class MinMaxResult:
    # Video is always integer; only `min_max_location` on a float32 image gives floats.
    min: float = scalar(int, "The lowest value.")
    max: float = scalar(int, "The highest value.")
    min_count: int = scalar(int, "Pixels that hold the lowest value.")
    max_count: int = scalar(int, "Pixels that hold the highest value.")
    min_locations: NDArray[np.int32] = array(np.int32, "In raster order.", ("x", "y"))
    max_locations: NDArray[np.int32] = array(np.int32, "In raster order.", ("x", "y"))


class MinMax(Function[MinMaxSettings, MinMaxResult]):
    name = "minmax"
    Settings = MinMaxSettings
    Result = MinMaxResult

    def __init__(self, settings: MinMaxSettings, plan: Plan) -> None:
        view = plan.pixels(settings)
        self._is_float = view.type_name == "float"
        capacity = min(settings.capacity, view.width * view.height)
        per_row = plan.scratch(16 * view.height)
        # Row i holds the i-th location of the minimum, then the i-th of the maximum.
        self._found = plan.output(np.int32, 4, rows=capacity, columns=4)

        program = plan.program("minmax", PIXEL=view.type_name, PIXEL_IS_FLOAT=int(self._is_float))
        plan.launch(program, "row_extremes", plan.rows(view), view=view, per_row=per_row)
        bands = plan.bands(view)
        plan.launch(program, "list_extremes", bands, view=view, per_row=per_row, capacity=capacity, found=self._found)

    def collect(self, place: int, previous: MinMaxResult | None) -> MinMaxResult:
        low, high, low_count, high_count = self._found.from_headers(place, np.ndarray.tolist)
        if self._is_float:
            low, high = (_float_of(key) if low_count else math.nan for key in (low, high))
        rows = self._found.rows(place, max(low_count, high_count))
        return MinMaxResult(low, high, low_count, high_count, rows[:low_count, :2].copy(), rows[:high_count, 2:].copy())

    @staticmethod
    def reference(settings: MinMaxSettings, frame: HostFrame, previous: MinMaxResult | None) -> MinMaxResult:
        pixels, x, y = frame.pixels(settings)
        low, high = reference.extremes(pixels)
        lows, highs = (reference.locations(pixels, value) for value in (low, high))
        listed = (points[: settings.capacity] + np.array([x, y], np.int32) for points in (lows, highs))
        return MinMaxResult(low, high, len(lows), len(highs), *listed)

    @staticmethod
    def shapes(settings: MinMaxSettings, result: MinMaxResult, width: int, height: int) -> list[Shape]:
        return [
            Points("extremes", (80, 170, 255), result.min_locations, "cross", f"min {result.min}"),
            Points("extremes", (255, 80, 80), result.max_locations, "cross", f"max {result.max}"),
        ]

    @staticmethod
    def check_cases(small: bool) -> list[CheckCase]:
        size = (41, 9) if small else (333, 77)
        return [CheckCase(size, {"capacity": 9}, pixels) for pixels in ("int16", "float32")]


def _float_of(key: int) -> float:
    """Undo `key_of` in extremes.h, which orders floats as integers."""
    return math.copysign(np.int32(abs(key)).view(np.float32).item(), key)
