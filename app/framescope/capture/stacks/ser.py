"""SER, the video format of planetary cameras: a header, raw frames in a row, and then a timestamp for each."""

import functools
import math
import struct
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.base.limits import check_frame_size
from framescope.capture.stacks.stack import Plane, PlanePixels, Stack, StackFile, usual_interval

_HEADER = struct.Struct("<18x6i136x")  # colour, byte order, width, height, depth, frames
_GREY, _RGB, _BGR = 0, 100, 101
_BAYER = {8: "RGGB", 9: "GRBG", 10: "GBRG", 11: "BGGR"}
_TICKS_A_SECOND = 10_000_000
_SAMPLED_ROWS = 64


def read_stack(source: StackFile) -> Stack:
    colour, order_flag, width, height, depth, stated = source.unpack(_HEADER, 0)
    if not 1 <= depth <= 16:
        raise source.broken(f"its header gives a depth of {depth} bits")
    if colour not in (_GREY, _RGB, _BGR, *_BAYER):
        raise source.refused(f"its colour layout, number {colour}, is not grey, RGB, BGR or an RGB Bayer mosaic")
    check_frame_size(width, height, str(source.path))
    shape = (height, width, 3) if colour in (_RGB, _BGR) else (height, width)
    frame_bytes, room = math.prod(shape) * (1 if depth <= 8 else 2), source.size - _HEADER.size
    if stated == 0 and room >= frame_bytes:
        source.warn_of_damage("its header counts no frames, as when a capture was cut short")
        stated = room // frame_bytes
    count = source.whole_planes(stated, room, frame_bytes)

    if room >= stated * (frame_bytes + 8) + frame_bytes:
        source.warn(f"is long enough for more frames, but only the {count} that its header counts are read", "count")

    dtype = "u1"
    if depth > 8:
        rows = []
        for index in sorted({0, count // 2, count - 1}):  # any one of them may be blank
            frame = source.read_array(_HEADER.size + index * frame_bytes, "<u2", *shape)
            rows.append(frame[:: max(height // _SAMPLED_ROWS, 1)].copy())
        dtype = _byte_order(source, np.concatenate(rows), order_flag, depth) + "u2"

    def read(index: int) -> PlanePixels:
        pixels = source.read_array(_HEADER.size + index * frame_bytes, dtype, *shape)
        if colour in _BAYER:
            pixels = source.demosaic(pixels, _BAYER[colour])
        return PlanePixels(pixels[..., ::-1] if colour == _RGB else pixels, max(depth, 8))

    start, times = None, None
    if count == stated and room >= count * (frame_bytes + 8):
        ticks = source.read_array(_HEADER.size + count * frame_bytes, "<i8", count)
        times = source.rising_times((ticks - ticks[0]) / _TICKS_A_SECOND)
        start = None if times is None else Decimal(int(ticks[0])) / _TICKS_A_SECOND
    elif count == stated and room > count * frame_bytes:
        source.warn_of_damage("its timestamps are cut short")
    planes = (Plane(functools.partial(read, n), None if times is None else float(times[n])) for n in range(count))
    return Stack(planes, count, usual_interval(times), start)


def _byte_order(source: StackFile, little: NDArray[Any], flag: int, depth: int) -> str:
    """The byte order, "<" or ">", as the pixels show it.

    The specification's flag is 1 for little-endian, but most programs write 0 for that. In the wrong order, values
    exceed the stated depth, or neighbours have far less in common.
    """
    big = little.byteswap()
    little_fits, big_fits = int(little.max()) < 1 << depth, int(big.max()) < 1 << depth
    if little_fits != big_fits:
        return "<" if little_fits else ">"
    as_little, as_big = _roughness(little), _roughness(big)
    if max(as_little, as_big) > 2 * min(as_little, as_big):
        return "<" if as_little < as_big else ">"
    if min(as_little, as_big) > 1 and len(np.unique(little)) > 3 and not _has_a_blank_byte(little):
        # A flat or a dark frame is only noise in either order, but the wrong one makes that noise far stronger.
        spread_little, spread_big = float(little.std()), float(big.std())
        if max(spread_little, spread_big) > 8 * min(spread_little, spread_big):
            return "<" if spread_little < spread_big else ">"
    if flag and (little != big).any():
        source.warn("does not show its byte order; it is read as big-endian, as most programs would", "byte order")
    return ">" if flag else "<"


def _has_a_blank_byte(values: NDArray[Any]) -> bool:
    """Whether one byte is always 0, so that the two orders differ only by a factor of 256."""
    return not ((values & 0xFF).any() and (values >> 8).any())


def _roughness(rows: NDArray[Any]) -> float:
    """Near 0 for a smooth picture and 2 for noise, at any scale."""
    values = rows.astype(np.float64)
    if values.shape[1] < 2 or not (variance := values.var()):
        return 0.0
    return float(np.mean(np.diff(values, axis=1) ** 2) / variance)
