"""Specks: hot and dead pixels of a sensor, which stand out from all eight of their neighbours."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from framescope.plugin import Function, FunctionSettings, HostFrame, Plan, Points, Shape, array, scalar
from framescope_specks import reference

KERNELS = Path(__file__).parent / "kernels"


class SpecksSettings(FunctionSettings):
    """Hot and dead pixels."""

    contrast: int = Field(
        default=40, ge=0, le=65_535, description="A speck lies more than this above, or below, all its neighbours."
    )


@dataclass(frozen=True, eq=False)
class SpecksResult:
    count: int = scalar(int, "Specks found.")
    pixels: NDArray[np.int32] = array(np.int32, "In raster order.", ("x", "y", "excess"), table="specks")


class Specks(Function[SpecksSettings, SpecksResult]):
    name = "specks"
    Settings = SpecksSettings
    Result = SpecksResult

    def __init__(self, settings: SpecksSettings, plan: Plan) -> None:
        view = plan.pixels(settings)
        # Of any 2×2 pixels at most one is hot and one is dead, so this is room for all.
        self._found = plan.output(np.int32, 1, zeroed=True, rows=view.width * view.height // 2, columns=3)
        program = plan.program("specks", KERNELS, PIXEL=view.type_name)
        arguments = (*view.arguments, view.x, view.y, settings.contrast, self._found)
        plan.launch(program, "find_specks", plan.bands(view), *arguments)

    def collect(self, place: int, previous: SpecksResult | None) -> SpecksResult:
        count = int(self._found.header(place)[0])
        pixels = self._found.rows(place, count)
        # They come in the order that the device reached them, and a result must not depend on that.
        return SpecksResult(count, pixels[np.lexsort((pixels[:, 0], pixels[:, 1]))])

    @staticmethod
    def reference(settings: SpecksSettings, frame: HostFrame, previous: SpecksResult | None) -> SpecksResult:
        pixels, x, y = frame.pixels(settings)
        found = reference.specks(pixels, settings.contrast) + np.array([x, y, 0], np.int32)
        return SpecksResult(len(found), found)

    @staticmethod
    def shapes(settings: SpecksSettings, result: SpecksResult, width: int, height: int) -> list[Shape]:
        return [Points("specks", (255, 0, 255), result.pixels[:, :2], "ring")]
