"""From stored pixel values to the grey that is analysed."""

import functools
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from framescope.capture.protocol import ReaderContext
from framescope.errors import SourceError

# From this size on, one core copies a frame more slowly than a GPU analyses it.
SHARED_COPY_BYTES = 200_000


def copy_grey(pixels: NDArray[Any], out: NDArray[Any], cores_are_free: bool = False) -> None:
    """Copy grey pixels into `out`, or make BGR pixels grey exactly as cv2.cvtColor does."""
    if pixels.ndim == 3:
        cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY, dst=out)
    elif cores_are_free and out.nbytes >= SHARED_COPY_BYTES and pixels.flags.c_contiguous:
        # This changes no unsigned value. Unlike a copy, it is shared out among OpenCV's threads.
        cv2.threshold(pixels, 0, 0, cv2.THRESH_TOZERO, dst=out)
    else:
        np.copyto(out, pixels)


def stretch(luma: NDArray[Any], bits: int, out: NDArray[Any]) -> None:
    """Stretch limited-range luma (16 to 235 at 8 bits) to the full range, rounded half to even."""
    if luma.dtype == np.uint8:
        # No 8-bit value lands within 1/146 of a tie, so this SIMD call's float32 arithmetic is exact.
        cv2.addWeighted(luma, 255 / 219, luma, 0, -16 * 255 / 219, dst=out)
    elif bits > 8 and _has_deep_lookup():
        cv2.LUT(luma, _stretch_table(bits), dst=out)
    else:
        out[...] = _stretch_table(bits)[luma]


@functools.cache
def _stretch_table(bits: int) -> NDArray[np.uint16]:
    scale, top = 1 << (bits - 8), (1 << bits) - 1
    return np.rint((np.arange(1 << 16) - 16 * scale) * top / (219 * scale)).clip(0, top).astype(np.uint16)


@functools.cache
def _has_deep_lookup() -> bool:
    """Whether cv2.LUT takes 16-bit values. Older releases take only 8-bit ones."""
    try:
        cv2.LUT(np.zeros((1, 1), np.uint16), np.zeros(1 << 16, np.uint16))
    except cv2.error:
        return False
    return True


def check_depth(stored: NDArray[Any], stored_bits: int, bits: int, number: int) -> None:
    """Refuse a depth that the pixels contradict; kernels rely on it."""
    if bits > stored_bits:
        raise SourceError(f"source.bits is {bits}, but frame {number} is stored with only {stored_bits} bits")
    if bits < 8 * stored.itemsize and (peak := int(stored.max())) >> bits:
        raise SourceError(
            f"frame {number} holds the value {peak}, which needs {peak.bit_length()} bits, but its depth is given "
            f"as {bits}; check source.bits"
        )


class UnusedBits:
    """Notices a deep source that never uses its top two bits, such as 12-bit data in a 16-bit file."""

    def __init__(self, context: ReaderContext) -> None:
        self._context = context
        self._peak = self._bits = self._frames = 0
        self._settled = False

    def see(self, pixels: NDArray[Any], bits: int, limited: bool, to_stretch: bool) -> None:
        """Take note of a frame's highest value, as it will be analysed."""
        if self._settled:
            return
        peak = _stretch_table(bits)[pixels.max()] if to_stretch else pixels.max()
        self._peak, self._bits = max(self._peak, int(peak)), bits
        self._frames += 1
        # Limited range means produced video, which may well open with a few seconds of darkness.
        if self._peak >> (bits - 2) or (self._peak and self._frames >= (250 if limited else 5)):
            self.settle()

    def settle(self) -> None:
        """Warn if the top bits were never used, and stop looking."""
        if not self._settled and self._peak and not self._peak >> (self._bits - 2):
            used = max(8, self._peak.bit_length())
            self._context.warn(
                f"the source has {self._bits} bits, but its largest value so far is {self._peak}, so Sobel, FAST and "
                f"HOG see a dark picture; if it holds {used}-bit data, set source.bits = {used}",
                kind="ambiguity",
            )
        self._settled = True
