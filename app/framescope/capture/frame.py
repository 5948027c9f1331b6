"""A grey frame on its way from the capture thread to the stage."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.capture.grey import check_depth, stretch
from framescope.capture.pool import Loan, Shelved
from framescope.capture.protocol import Colour, Picture
from framescope.capture.settings import SourceSettings


class GreyImage:
    """What a stage analyses. The device gets `pixels`, and stretches them itself if they are `limited`."""

    def __init__(
        self, pixels: NDArray[Any], bits: int, limited: bool = False, number: int = 0, time: float = 0.0
    ) -> None:
        self.pixels = pixels  # C-contiguous; uint8 when `bits` is 8
        self.bits = bits
        self.limited = limited
        self.number, self.time = number, time
        self.shelved: Shelved | None = None  # set if `pixels` are one of a stack
        self._stretched: NDArray[Any] | None = None

    @property
    def image(self) -> NDArray[Any]:
        """The analysed grey, for those who need it on the host."""
        if not self.limited:
            return self.pixels
        if self._stretched is None:
            self._stretched = self.copy_image()
        return self._stretched

    def copy_image(self) -> NDArray[Any]:
        """The analysed grey, in memory of its own."""
        if not self.limited:
            return self.pixels.copy()
        stretched = np.empty_like(self.pixels)
        stretch(self.pixels, self.bits, stretched)
        return stretched

    def has_format_of(self, other: "GreyImage") -> bool:
        return self.pixels.shape == other.pixels.shape and self.bits == other.bits and self.limited == other.limited


def stacks_of(frames: Sequence[GreyImage]) -> Iterator[tuple[int, NDArray[Any]]]:
    """The frames' pixels, each with its index. Those that lie side by side come as one stack, for one upload."""
    first = 0
    while first < len(frames):
        pixels, shelved, count = frames[first].pixels, frames[first].shelved, 1
        if shelved is not None and shelved.stack[0].nbytes == pixels.nbytes:
            for frame in frames[first + 1 :]:
                if frame.shelved is None or frame.shelved.stack is not shelved.stack:
                    break
                if frame.shelved.place != shelved.place + count:
                    break
                count += 1
            if count > 1:
                pixels = shelved.stack[shelved.place : shelved.place + count]
        yield first, pixels
        first += count


class Frame(GreyImage):
    """One frame of a source. Its pixels are valid until `release`; everything else stays valid."""

    def __init__(self, picture: Picture, grey: NDArray[Any], loans: list[Loan], keep_colour: bool) -> None:
        """`grey` holds the picture's pixels, in the memory of the first loan. Call `apply` before using the frame."""
        super().__init__(grey, picture.bits or 8 * grey.itemsize, False, picture.number, picture.time)
        self.file, self.dropped, self.captured = picture.file, picture.dropped, picture.captured
        self.lost = picture.dropped  # the part of `dropped` that the source never delivered
        self.colour = _colour_of(picture) if keep_colour else None
        self.read_seconds = 0.0
        self.settings: SourceSettings | None = None  # what `pixels`, `bits` and `limited` follow
        self._stored, self._stored_bits, self._stored_limited = grey, self.bits, picture.limited
        self.shelved, self._loans = loans[0].shelved, [loans]

    def apply(self, settings: SourceSettings) -> None:
        """Make the frame what these settings give. A refusal leaves it as it was."""
        if settings is self.settings or (self.settings is not None and settings == self.settings):
            return
        if not self._loans:
            raise ValueError(f"frame {self.number} was released, so its settings cannot change")
        bits = settings.bits or self._stored_bits
        check_depth(self._stored, self._stored_bits, bits, self.number)
        self.pixels = self._stored.astype(np.uint8) if bits == 8 and self._stored.itemsize > 1 else self._stored
        self.limited = self._stored_limited and settings.levels == "full"
        self.bits, self.settings, self._stretched = bits, settings, None

    def release(self) -> None:
        """Hand the memory back. Safe to call again, from any thread."""
        try:
            loans = self._loans.pop()  # atomic, so only one caller gets it
        except IndexError:
            return
        for loan in loans:
            loan.give_back()


def _colour_of(picture: Picture) -> Colour | None:
    if picture.colour is not None or picture.pixels.ndim == 2:
        return picture.colour
    shift = (picture.bits or 8 * picture.pixels.itemsize) - 8
    bgr = (picture.pixels >> shift if shift else picture.pixels).astype(np.uint8, order="C")
    return bgr.copy  # a copy for each caller, who may draw on it
