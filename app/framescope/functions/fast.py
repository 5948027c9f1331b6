"""FAST-9 corners, and how evenly they cover the picture."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from framescope.base.answers import Row
from framescope.base.fields import array, scalar
from framescope.base.limits import MAX_PIXELS
from framescope.base.settings import FunctionSettings
from framescope.base.shapes import Boxes, Points, Shape
from framescope.functions.base import CheckCase, Function, Headline, HostFrame, compare_fields
from framescope.functions.measurements import Measurements
from framescope.opencl.memory import Memory
from framescope.opencl.plan import Plan, View
from framescope.opencl.sizes import round_up
from framescope.reference import fast as reference

CORNERS_TO_COVER_A_CELL = 3
_GridSide = Annotated[int, Field(ge=1, le=256)]


class FastSettings(FunctionSettings):
    """FAST-9 corners."""

    threshold: int = Field(
        default=20, ge=1, le=255, description="Nine neighbours in a row must differ from a corner by more than this."
    )
    nonmax: bool = Field(default=True, description="Keep only corners that are stronger than their eight neighbours.")
    ties: Literal["opencv", "openvx"] = Field(
        default="opencv", description="Of two equal neighbours, opencv drops both; openvx keeps the later."
    )
    capacity: int = Field(
        default=100_000, ge=0, le=MAX_PIXELS, description="Corners to list. The count is always the true total."
    )
    grid: tuple[_GridSide, _GridSide] = Field(default=(8, 6), description="Columns, rows of the coverage grid.")


@dataclass(frozen=True, eq=False)
class FastResult:
    count: int = scalar(int, "Corners found, listed or not.")
    corners: NDArray[np.int32] = array(np.int32, "In raster order.", ("x", "y", "strength"), table="corners")
    coverage: float = scalar(float, "The share of the grid's cells that hold at least 3 corners.")
    cells: NDArray[np.int32] = array(np.int32, "Corners in each cell of the grid, row by row.")


class CornerMarks(NamedTuple):
    plane: Memory  # a byte for each pixel of the view: a corner's strength, and 0 elsewhere
    pitch: int
    row_counts: Memory  # an int for each row


def mark_corners(plan: Plan, view: View, threshold: int, nonmax: bool, ties: str) -> CornerMarks:
    """The step that finds the corners. Ask for it through `plan.shared`."""
    pitch = round_up(view.width, 64)
    plane = plan.scratch(pitch * view.height)
    row_counts = plan.scratch(4 * view.height, zeroed=plan.style == "gpu")
    plan.launch(
        plan.program("fast"),
        "mark_corners",
        plan.tiles(view),
        view=view,
        threshold=threshold,
        nonmax=nonmax,
        later_wins_tie=ties == "openvx",
        marks=plane,
        marks_pitch=pitch,
        row_counts=row_counts,
    )
    return CornerMarks(plane, pitch, row_counts)


class Fast(Function[FastSettings, FastResult]):
    name = "fast"
    Settings = FastSettings
    Result = FastResult
    headlines = (Headline("coverage", key_frame="Lowest corner coverage", lowest=True),)
    answer_fields = ("count",)

    def __init__(self, settings: FastSettings, plan: Plan) -> None:
        view = plan.pixels8(settings)
        columns, rows = settings.grid
        capacity = min(settings.capacity, view.width * view.height)
        marks = plan.shared(mark_corners, view, settings.threshold, settings.nonmax, settings.ties)
        self._found = plan.output(np.int32, 1 + columns * rows, zeroed=True, rows=capacity, columns=3)
        plan.launch(
            plan.program("fast"),
            "list_corners",
            plan.rows(view),
            view=view,
            marks=marks.plane,
            marks_pitch=marks.pitch,
            row_counts=marks.row_counts,
            grid_columns=columns,
            grid_rows=rows,
            capacity=capacity,
            found=self._found,
        )

    def collect(self, place: int, previous: FastResult | None) -> FastResult:
        count, coverage, cells = self._found.from_headers(place, _read_headers)
        return FastResult(count, self._found.rows(place, count), coverage, cells)

    @staticmethod
    def reference(settings: FastSettings, frame: HostFrame, previous: FastResult | None) -> FastResult:
        pixels, x, y = frame.pixels8(settings)
        corners = reference.corners(pixels, settings.threshold, settings.nonmax, settings.ties)
        cells = reference.cell_counts(corners, (pixels.shape[1], pixels.shape[0]), settings.grid)
        listed = corners[: settings.capacity] + np.array([x, y, 0], np.int32)
        return FastResult(len(corners), listed, float(_coverage(cells)), cells.astype(np.int32))

    @classmethod
    def answer(cls, settings: FastSettings, measured: Measurements) -> list[Row]:
        lowest = measured.peak("coverage", lowest=True)
        if lowest is None:
            return []
        coverage = float(measured.known("coverage").mean())
        text = (
            f"{measured.known('count').mean():,.0f} a frame; coverage {coverage:.0%} on average, "
            f"lowest {lowest.value:.0%} in {measured.frame_name(lowest.frame)}"
        )
        return [Row("corners", text, lowest.frame, coverage)]

    @staticmethod
    def shapes(settings: FastSettings, result: FastResult, width: int, height: int) -> list[Shape]:
        x, y, width, height = settings.region_in(width, height)
        columns, rows = settings.grid
        row, column = np.divmod(np.flatnonzero(result.cells < CORNERS_TO_COVER_A_CELL), columns)
        cell = np.array([width / columns, height / rows])
        bare = np.column_stack([np.column_stack([column, row]) * cell + (x, y), np.tile(cell, (len(row), 1))])
        return [
            Boxes("coverage", (255, 96, 64), bare, filled=True),
            Points("corners", (64, 255, 128), result.corners[:, :2]),
        ]

    @staticmethod
    def capped(result: FastResult) -> str | None:
        listed = len(result.corners)
        return f"fast.capacity lists {listed} of {result.count} corners" if listed < result.count else None

    @classmethod
    def compare(
        cls, old: FastResult, new: FastResult, old_settings: FastSettings, new_settings: FastSettings
    ) -> str | None:
        if np.array_equal(old.corners[:, :2], new.corners[:, :2]):
            return compare_fields(old, new)
        # Each position as one number, so that they can be compared as sets.
        before, after = (part.corners[:, 1].astype(np.int64) << 32 | part.corners[:, 0] for part in (old, new))
        common = len(np.intersect1d(before, after))
        return f"{old.count} → {new.count} corners ({len(before) - common} lost, {len(after) - common} new)"

    @staticmethod
    def check_cases(small: bool) -> list[CheckCase]:
        size = (41, 9) if small else (333, 77)
        return [
            CheckCase(size, {"threshold": 1, "ties": "openvx", "capacity": 10}),
            CheckCase(size, {"nonmax": False, "grid": (3, 256)}),
        ]


def _read_headers(headers: NDArray[np.int32]) -> list[tuple[int, float, NDArray[np.int32]]]:
    """Each frame's count, coverage and cells."""
    cells = headers[:, 1:].copy()
    return list(zip(headers[:, 0].tolist(), _coverage(cells).tolist(), cells, strict=True))


def _coverage(cells: NDArray[Any]) -> Any:
    return (cells >= CORNERS_TO_COVER_A_CELL).mean(axis=-1)
