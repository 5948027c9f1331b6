"""What passes between the window's threads."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from framescope.base.shapes import Shape
from framescope.config.model import Config
from framescope.functions.histogram import HistogramResult
from framescope.results import Result

if TYPE_CHECKING:
    from framescope.gui.engine.sources import OpenedSource


@dataclass(frozen=True, eq=False)
class AnalysedFrame:
    """From the player: a result with its image, and what has to be read at the same moment."""

    result: Result
    config: Config  # the settings that made the result
    analysis_shapes: list[Shape]
    opened: "OpenedSource"
    stretched: bool
    pixel_aspect: float


@dataclass(frozen=True, eq=False)
class ShownFrame:
    """From the renderer: all that is shown of one frame, so that marks and scopes never belong to another."""

    result: Result
    config: Config
    pixels: NDArray[np.uint8]  # rows of blue, green, red, 255
    shapes: list[Shape]
    levels: tuple[int, int] = (0, 255)  # the values shown as black and white
    waveform: NDArray[np.uint32] | None = None
    colour_counts: NDArray[np.int64] | None = None
    stretched: bool = False  # the grey is limited-range luma, stretched
    differences: list[str] | None = None  # from the recorded result, a line per function; None if not compared
    pixel_aspect: float = 1.0  # a pixel's width over its height
    chroma_counts: NDArray[np.int64] | None = None  # by red and then blue colour difference
    opened: "OpenedSource | None" = None  # the source that it is from


def histogram_of(result: Result) -> str | None:
    """The name of the first part of a result that is a histogram, for the scope to show."""
    return next((name for name, part in result.parts.items() if isinstance(part, HistogramResult)), None)
