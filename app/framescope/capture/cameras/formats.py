"""The pixel formats of Video4Linux that can be read through OpenCV, and which of them to ask for."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from framescope.capture.cameras.abilities import CameraMode

# OpenCV's conversion would cut these to 8 bits, so they are taken raw. Deepest first.
DEEP_GREY_BITS = {"Y16": 16, "Y16_BE": 16, "Y14": 14, "Y12": 12, "Y10": 10}
GREY = (*DEEP_GREY_BITS, "GREY")
# These are taken raw too: where OpenCV cannot decode a picture, it silently gives the one before again.
JPEG = ("MJPG", "JPEG")
# Best first: colour without loss, then compressed colour, then Bayer patterns, then grey.
READABLE = ("BGR3", "RGB3", "YUYV", "UYVY", "NV12", "NV21", "YU12", "YV12", *JPEG, "BA81", "GBRG", *GREY)

_BIG_ENDIAN = 1 << 31


def name_of(fourcc: int) -> str:
    letters = (fourcc & ~_BIG_ENDIAN & 0xFFFFFFFF).to_bytes(4, "little").decode("ascii", "replace").strip()
    return f"{letters}_BE" if fourcc & _BIG_ENDIAN else letters


def fourcc_of(name: str) -> int:
    """As a signed 32-bit number, which is what OpenCV takes."""
    fourcc = int.from_bytes(name.removesuffix("_BE").ljust(4).encode(), "little")
    return fourcc - _BIG_ENDIAN if name.endswith("_BE") else fourcc


def choose_format(modes: Sequence[CameraMode], size: tuple[int, int], fps: float, present: str) -> str:
    """The deepest format if all are grey. Otherwise the nearest in size, then in rate; `present` wins a tie."""
    if all(mode.format in GREY for mode in modes):
        return min((mode.format for mode in modes), key=GREY.index)
    best = min(modes, key=lambda mode: (mode.misses(size, fps), mode.format != present, READABLE.index(mode.format)))
    return best.format


def decode(raw: NDArray[Any], name: str, size: tuple[int, int], row_bytes: int) -> NDArray[Any] | None:
    """The pixels in a buffer that was taken raw. None if it is broken."""
    if name in DEEP_GREY_BITS:
        return deep_grey(raw, name, size, row_bytes)
    return raw if raw.ndim == 3 else cv2.imdecode(raw, cv2.IMREAD_COLOR)


def deep_grey(raw: NDArray[Any], name: str, size: tuple[int, int], row_bytes: int) -> NDArray[np.uint16] | None:
    """The pixels in a driver's buffer of a deep format, whose rows may be padded. None if the buffer is cut short."""
    width, height = size
    data = np.ascontiguousarray(raw).reshape(-1).view(np.uint8)
    if raw.shape == (height, width) and raw.dtype == np.uint16:  # some releases of OpenCV have shaped it already
        row_bytes = 0
    row_bytes = max(row_bytes, 2 * width)
    if data.size < row_bytes * height:
        return None
    rows = data[: row_bytes * height].reshape(height, row_bytes)[:, : 2 * width]
    return rows.view(">u2" if name.endswith("_BE") else "<u2").astype(np.uint16, copy=False)
