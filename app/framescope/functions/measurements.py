"""What a function's `answer` and `advice` are computed from: its measures over many frames."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Peak:
    value: float
    frame: int


@dataclass(frozen=True, eq=False)
class Measurements:
    """One instance's results over at least one frame. `measured["x"]` is a column, with NaN where a value is missing.

    The frames rise, but in the window they have gaps where nothing was played. The window may also have the columns
    alone, so an answer must do without `means` and `example`.
    """

    frames: NDArray[np.int64]
    times: NDArray[np.float64]
    columns: Mapping[str, NDArray[np.float64]]  # by the result's field; flags are 0 and 1
    # For each array in `answer_fields`: its mean over the frames, entry by entry, since its shape last changed.
    means: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    example: Any = None  # one whole result: that of the first headline's key frame, or else the latest
    example_frame: int | None = None
    files: Mapping[int, str] = field(default_factory=dict)  # each image's name by its frame, for sequences
    sizes: Collection[tuple[int, int]] = ()  # each width and height that a frame had
    pixel_size: float | None = None  # micrometres
    judged: bool = False  # a rule watches one of this instance's measures
    tracked: bool = False  # the tracker follows this instance's boxes

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return self.columns[name]

    def known(self, name: str) -> NDArray[np.float64]:
        """A column without its missing values."""
        return self[name][~np.isnan(self[name])]

    def peak(self, name: str, *, lowest: bool = False) -> Peak | None:
        """The highest or lowest value, and the first frame that has it. None if the measure never had a value."""
        values = self[name]
        if np.isnan(values).all():
            return None
        index = np.nanargmin(values) if lowest else np.nanargmax(values)
        return Peak(float(values[index]), int(self.frames[index]))

    def frame_name(self, frame: int) -> str:
        """As in "frame 7", or "frame 7 (z07.png)" in a sequence of images."""
        return f"frame {frame} ({self.files[frame]})" if frame in self.files else f"frame {frame}"

    def length(self, pixels: float, digits: int = 2) -> str:
        """As in "1.50 px", or "1.50 px (5.18 µm)" when the size of a pixel is known."""
        text = f"{pixels:,.{digits}f} px"
        return text if self.pixel_size is None else f"{text} ({pixels * self.pixel_size:,.{digits}f} µm)"
