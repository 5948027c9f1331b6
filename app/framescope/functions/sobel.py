"""Sobel 7×7 gradients and their energy."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from framescope.base.fields import scalar, transient
from framescope.base.settings import FunctionSettings
from framescope.functions.base import CheckCase, Function, HostFrame
from framescope.opencl.memory import Memory, Output, sums_of
from framescope.opencl.plan import Plan, View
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


def launch_sobel(
    plan: Plan,
    view: View,
    energies: Memory,
    gx: Memory | None,
    gy: Memory | None,
    axes: str = "xy",
    border: str = "replicate",
    border_value: int = 0,
) -> None:
    """`energies` gets a 64-bit sum for each of `plan.tiles(view)`. A plane that is None is not stored."""
    plan.launch(
        plan.program("sobel"),
        "sobel",
        plan.tiles(view),
        view=view,
        want_x="x" in axes,
        want_y="y" in axes,
        border=_BORDERS.index(border),
        border_value=border_value,
        gx_plane=gx,
        gy_plane=gy,
        energies=energies,
    )


def _filter(
    plan: Plan, view: View, axes: str, border: str, border_value: int, keep_planes: bool
) -> tuple[Output, Output | None, Output | None]:
    energies = plan.output(np.uint64, plan.tiles(view).count)
    gx, gy = (
        plan.output(np.int32, view.width * view.height) if keep_planes and axis in axes else None for axis in "xy"
    )
    launch_sobel(plan, view, energies, gx, gy, axes, border, border_value)
    return energies, gx, gy


class Sobel(Function[SobelSettings, SobelResult]):
    name = "sobel"
    Settings = SobelSettings
    Result = SobelResult
    focus_field = "energy"

    def __init__(self, settings: SobelSettings, plan: Plan) -> None:
        view = plan.pixels8(settings)
        self._shape = (view.height, view.width)
        self._pixels = _pixels_with_a_value(self._shape, settings)
        self._sums, *self._planes = plan.shared(
            _filter, view, settings.axes, settings.border, settings.border_value, plan.keep_planes
        )

    def collect(self, place: int, previous: SobelResult | None) -> SobelResult:
        # A pixel adds at most 2 · 163,200², so 2²⁸ of them still fit 64 bits.
        total = self._sums.from_headers(place, sums_of)
        energy = total / self._pixels if self._pixels else None
        if not any(self._planes):
            return SobelResult(energy)
        gx, gy = (plane.header(place).reshape(self._shape) if plane else None for plane in self._planes)
        return SobelResult(energy, gx, gy)

    @staticmethod
    def reference(settings: SobelSettings, frame: HostFrame, previous: SobelResult | None) -> SobelResult:
        pixels, _, _ = frame.pixels8(settings)
        planes = {
            axis: reference.gradient(pixels, axis, settings.border, settings.border_value) for axis in settings.axes
        }
        count = _pixels_with_a_value(pixels.shape, settings)
        energy = sum(map(reference.sum_of_squares, planes.values())) / count if count else None
        return SobelResult(energy, planes.get("x"), planes.get("y")) if frame.keep_planes else SobelResult(energy)

    @staticmethod
    def check_cases(small: bool) -> list[CheckCase]:
        size = (41, 9) if small else (333, 77)
        return [
            CheckCase(size, {"border": "constant", "border_value": 200}),
            CheckCase(size, {"border": "undefined", "axes": "y"}),
        ]


def _pixels_with_a_value(shape: tuple[int, ...], settings: SobelSettings) -> int:
    margins = 6 if settings.border == "undefined" else 0
    return max(shape[0] - margins, 0) * max(shape[1] - margins, 0)
