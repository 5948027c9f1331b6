"""The marks that functions declare, and that the window and the annotated video both draw.

Coordinates are frame pixels with pixel centres at integers. Labels are plain text.
"""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

Colour = tuple[int, int, int]  # red, green, blue


@dataclass(frozen=True, eq=False)
class Points:
    layer: str  # the name of the overlay's switch in the window
    colour: Colour
    xy: NDArray[Any]  # one x, y per row
    marker: Literal["dot", "cross", "ring"] = "dot"
    label: str = ""  # drawn beside the first point


@dataclass(frozen=True, eq=False)
class Boxes:
    layer: str
    colour: Colour
    xywh: NDArray[Any]  # one x, y, width, height per row; x, y is the first pixel inside the box
    labels: tuple[str, ...] = ()  # none, or one per box
    filled: bool = False  # a faint wash with a thin edge, in place of an outline


@dataclass(frozen=True, eq=False)
class Polyline:
    layer: str
    colour: Colour
    xy: NDArray[Any]
    closed: bool = False
    label: str = ""


@dataclass(frozen=True, eq=False)
class Vectors:
    """Movements, each drawn as a line with a dot where it ends."""

    layer: str
    colour: Colour
    xy: NDArray[Any]  # of shape (count, 2, 2): the x, y of each start and end
    label: str = ""  # drawn beside the first end

    @property
    def ends(self) -> Points:
        return Points(self.layer, self.colour, self.xy[:, 1], label=self.label)


Shape = Points | Boxes | Polyline | Vectors
