"""The `[flow]` table."""

from typing import Annotated

from pydantic import Field

from framescope.base.settings import FunctionSettings
from framescope.reference.flow import ONE_PIXEL, PARTS

_GridSide = Annotated[int, Field(ge=1, le=64)]


class FlowSettings(FunctionSettings):
    """Corners followed from the frame before, and the motion of the picture."""

    threshold: int = Field(default=20, ge=1, le=255, description="FAST's threshold for the corners to choose from.")
    grid: tuple[_GridSide, _GridSide] = Field(
        default=(8, 6), description="Columns, rows of the grid that spreads the corners over the picture."
    )
    per_cell: int = Field(default=8, ge=1, le=PARTS**2, description="Corners to follow in each cell of the grid.")
    levels: int = Field(
        default=4, ge=1, le=8, description="Levels of the pyramid. Each further one doubles the reach, and takes time."
    )
    tolerance: float = Field(
        default=1.0,
        ge=0.05,
        le=50,
        description="Pixels by which a corner may miss its start when followed back, and miss the picture's motion.",
    )
    min_tracked: float = Field(
        default=0.2, ge=0, le=1, description="With a smaller share of the corners tracked, the motion is missing."
    )

    @property
    def tolerance_in_subpixels(self) -> int:
        return round(self.tolerance * ONE_PIXEL)
