"""The spot's settings and result."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from framescope.base.fields import array, scalar, transient
from framescope.base.settings import FunctionSettings

_ROUNDING = 1e-3  # by which the floating-point sums of two machines may differ, with room to spare
_PROFILE = ("offset", "counts")


class SpotSettings(FunctionSettings):
    """The centre and the size of the brightest spot or beam."""

    min_snr: float = Field(default=4.0, gt=0, le=1e6, description="A spot with less signal-to-noise is not found.")


@dataclass(frozen=True, eq=False)
class SpotResult:
    found: bool = scalar(bool, "Whether a spot stands out from the noise.")
    x: float | None = scalar(float, "Its centre. None when it is not found.", tolerance=_ROUNDING)
    y: float | None = scalar(float, "Its centre. None when it is not found.", tolerance=_ROUNDING)
    peak: int | None = scalar(int, "Its highest pixel, in raw counts. Hot pixels are left out.")
    background: float = scalar(float, "The level around it, in raw counts.", tolerance=_ROUNDING)
    snr: float = scalar(float, "The highest 3×3 median above the background, over the noise.", tolerance=_ROUNDING)
    width: float | None = scalar(float, "The full width at half height of a matching Gaussian.", tolerance=_ROUNDING)
    saturated: int = scalar(int, "Its pixels at the top of the range. With any, peak, size and power are not its own.")
    major: float | None = scalar(float, "The longer ISO 11146 diameter (4 sigma), in pixels.", tolerance=_ROUNDING)
    minor: float | None = scalar(float, "The shorter ISO 11146 diameter (4 sigma), in pixels.", tolerance=_ROUNDING)
    angle: float | None = scalar(float, "Of the major axis, in degrees from +x towards +y.", tolerance=_ROUNDING)
    power: float | None = scalar(float, "The sum of its counts above the background.", tolerance=1.0)
    at_edge: bool | None = scalar(bool, "Whether the region cuts it, so that its diameters and power are too low.")
    saturated_in_colour: int | None = scalar(int, "Those of `saturated` that only colour shows. None without colour.")
    profile_x: NDArray[np.float32] = array(
        np.float32, "Its counts in a column of pixels, by the offset from `x`.", _PROFILE, in_json=False
    )
    profile_y: NDArray[np.float32] = array(
        np.float32, "Its counts in a row of pixels, by the offset from `y`.", _PROFILE, in_json=False
    )
    sums: NDArray[np.int64] | None = transient()  # every integer from the kernels, for `devices --check`
