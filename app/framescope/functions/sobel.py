"""Sobel 7×7 gradients and their energy."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from framescope.base.fields import scalar, transient
from framescope.base.settings import FunctionSettings
from framescope.functions.base import CheckCase, Function, HostFrame
from framescope.opencl.plan import Plan
from framescope.reference import sobel as reference

_BORDERS = ("replicate", "constant", "undefined")  # in the order of the kernels' BORDER_ numbers


class SobelSettings(FunctionSettings):
    """Sobel 7×7 gradients."""

    axes: Literal["x", "y", "xy"] = Field(default="xy", description="Which gradients to compute.")
    border: Literal["replicate", "constant", "undefined"] = Field(
        default="replicate", description="What lies outside the picture. With undefined, the outer 3 pixels are 0."
    )
    border_value: int = Field(default=0, ge=0, le=255, description="The grey outside the picture, for constant.")


@dataclass(frozen=True, eq=False)
class SobelResult:
    energy: float | None = scalar(float, "The mean of gx² + gy² over the pixels that have a value.")
    gx: NDArray[np.int32] | None = transient()
    gy: NDArray[np.int32] | None = transient()


class Sobel(Function[SobelSettings, SobelResult]):
    name = "sobel"
    Settings = SobelSettings
    Result = SobelResult
    focus_field = "energy"

    def __init__(self, settings: SobelSettings, plan: Plan) -> None:
        view = plan.pixels8(settings)
        tiles = plan.tiles(view)
        self._settings = settings
        self._shape = (view.height, view.width)
        self._sums = plan.output(np.uint64, tiles.count)
        self._planes = [
            plan.output(np.int32, view.width * view.height) if plan.keep_planes and axis in settings.axes else None
            for axis in "xy"
        ]
        plan.launch(
            plan.program("sobel"),
            "sobel",
            tiles,
            *view.arguments,
            *("x" in settings.axes, "y" in settings.axes, _BORDERS.index(settings.border), settings.border_value),
            *self._planes,
            self._sums,
        )

    def collect(self, slot: int, previous: SobelResult | None) -> SobelResult:
        # A pixel adds at most 2 · 163,200², so 2²⁸ of them still fit 64 bits.
        total = int(self._sums.header(slot).sum())
        gx, gy = (plane.header(slot).reshape(self._shape) if plane else None for plane in self._planes)
        return SobelResult(_energy(total, self._shape, self._settings), gx, gy)

    @staticmethod
    def reference(settings: SobelSettings, frame: HostFrame, previous: SobelResult | None) -> SobelResult:
        pixels, _, _ = frame.pixels8(settings)
        planes = {a: reference.gradient(pixels, a, settings.border, settings.border_value) for a in settings.axes}
        energy = _energy(sum(map(reference.sum_of_squares, planes.values())), pixels.shape, settings)
        return SobelResult(energy, planes.get("x"), planes.get("y")) if frame.keep_planes else SobelResult(energy)

    @staticmethod
    def check_cases(small: bool) -> list[CheckCase]:
        size = (41, 9) if small else (333, 77)
        return [
            CheckCase(size, {"border": "constant", "border_value": 200}),
            CheckCase(size, {"border": "undefined", "axes": "y"}),
        ]


def _energy(total: int, shape: tuple[int, ...], settings: SobelSettings) -> float | None:
    margins = 6 if settings.border == "undefined" else 0
    valid = max(shape[0] - margins, 0) * max(shape[1] - margins, 0)
    return total / valid if valid else None
