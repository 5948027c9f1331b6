"""The cine files of Phantom high-speed cameras.

A file header points to a bitmap header, the camera's setup, and a table of where each image lies. Tagged blocks,
one of them with each image's time, stand between the setup and that table.
"""

import functools
import math
import struct
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framescope.base.limits import check_frame_size
from framescope.capture.stacks.stack import Plane, PlanePixels, Stack, StackFile, usual_interval

_FILE_HEADER = struct.Struct("<4x2H12x4I")  # compression, version, images, and the places of the three other parts
_BITMAP_HEADER = struct.Struct("<4x2i2xHI")  # width, height, bits a pixel, packing
_SETUP_START = struct.Struct("<H138x2sH")  # the rate of old cameras, a mark, the setup's length
_SETUP = struct.Struct("<756x2i4xI36xI72xi8xI")
_BLOCK_HEADER = struct.Struct("<IH2x")  # length, type
_JPEG, _MOSAIC = 1, 2  # kinds of compression
_PACKED_BITS = {256: 10, 1024: 12}
_BAYER = {3: "GBRG", 4: "RGGB"}
_TIMES_BLOCK = 1002
_TICKS_A_SECOND = 1 << 32
_TIME_FLAGS = 3  # the two lowest bits of a time tell of synchronisation and events


class _CameraSetup(NamedTuple):
    flip_x: int
    flip_y: int
    rate: int
    colour_filter: int
    rotation: int  # degrees anticlockwise
    depth: int


def read_stack(source: StackFile) -> Stack:
    compression, version, stated, bitmap_at, setup_at, table_at = source.unpack(_FILE_HEADER, 0)
    width, height, pixel_bits, packing = source.unpack(_BITMAP_HEADER, bitmap_at)
    old_rate, mark, setup_length = source.unpack(_SETUP_START, setup_at)
    if mark != b"ST":
        raise source.broken("its camera setup is missing")
    # The setup has grown over the years, and older files lack its later fields.
    known = source.read_array(setup_at, np.uint8, min(setup_length, _SETUP.size)).tobytes()
    setup = _CameraSetup._make(_SETUP.unpack(known.ljust(_SETUP.size, b"\0")))
    pattern = _BAYER.get(setup.colour_filter & 0xFF) if compression == _MOSAIC else None
    packed_bits = _PACKED_BITS.get(packing)
    if compression == _JPEG or (compression == _MOSAIC and pattern is None):
        what = "JPEG compression" if compression == _JPEG else "the colour filter of an early camera"
        raise source.refused(f"it is a cine file with {what}; save it as an uncompressed cine or as TIFF")
    if (packing and not packed_bits) or (not packing and pixel_bits not in (8, 16, 24, 48)):
        raise source.refused(f"its pixel format is unknown ({pixel_bits} bits, packing {packing})")
    check_frame_size(width, height, str(source.path))
    if packed_bits == 10:
        source.warn("is packed to 10 bits along a curve; the stored values are analysed, and are not linear", "P10")

    place_type = np.dtype("<i8" if version else "<u4")
    count = source.whole_planes(stated, source.size - table_at, place_type.itemsize)
    places = source.read_array(table_at, place_type, count)
    row_bytes = math.ceil(width * (packed_bits or pixel_bits) / 8)

    def find(index: int) -> tuple[int, int]:
        """Where an image's pixels are, and the bytes from row to row. An annotation leads, and ends with their size."""
        place = int(places[index])
        annotation = int(source.read_array(place, "<u4", 1)[0])
        size = int(source.read_array(place + annotation - 4, "<u4", 1)[0])
        padded = row_bytes + -row_bytes % 4
        if annotation < 8 or size < row_bytes * height:
            raise source.broken(f"the header of image {index} is broken")
        return place + annotation, padded if size == padded * height else row_bytes

    def read(index: int) -> PlanePixels:
        place, stride = find(index)
        rows = source.read_array(place, np.uint8, height, stride)[:, :row_bytes]
        if packed_bits:
            pixels = _unpack_bits(rows, packed_bits, width)
        else:  # as in a Windows bitmap, the bottom row comes first
            pixels = np.ascontiguousarray(rows[::-1]).view("<u2" if pixel_bits in (16, 48) else "u1")
            pixels = pixels.reshape(height, width, 3) if pixel_bits in (24, 48) else pixels
        if pattern and pixels.ndim == 2:
            pixels = source.demosaic(pixels, pattern)
        depth = packed_bits or (setup.depth if pixels.itemsize == 2 and 8 < setup.depth < 16 else None)
        return PlanePixels(_upright(pixels, setup), depth)

    def looks_whole(index: int) -> bool:
        return 0 < int(places[index]) < source.size - row_bytes * height

    start, times = _times(source, setup_at + setup_length, table_at, count)
    rate = setup.rate or old_rate
    planes = (
        Plane(functools.partial(read, n), None if times is None else float(times[n]), functools.partial(looks_whole, n))
        for n in range(count)
    )
    return Stack(planes, count, usual_interval(times) or (1 / rate if rate else None), start)


def _unpack_bits(rows: NDArray[np.uint8], bits: int, width: int) -> NDArray[Any]:
    """Values of 10 or 12 bits that follow one another, highest bit first. Each lies within two bytes."""
    first_byte, skipped_bits = np.divmod(np.arange(width) * bits, 8)
    pairs = (rows[:, first_byte].astype(np.uint16) << 8) | rows[:, first_byte + 1]
    return np.asarray((pairs << skipped_bits.astype(np.uint16)) >> (16 - bits))


def _upright(pixels: NDArray[Any], setup: _CameraSetup) -> NDArray[Any]:
    if setup.flip_x:
        pixels = pixels[:, ::-1]
    if setup.flip_y:
        pixels = pixels[::-1]
    return np.rot90(pixels, setup.rotation // 90)


def _times(source: StackFile, position: int, end: int, count: int) -> tuple[Decimal | None, NDArray[np.float64] | None]:
    """The date of the first image and the seconds from it to each, from the tagged blocks between these places."""
    while position + _BLOCK_HEADER.size <= end:
        length, kind = source.unpack(_BLOCK_HEADER, position)
        if length < _BLOCK_HEADER.size:
            break
        if kind == _TIMES_BLOCK and length >= _BLOCK_HEADER.size + 8 * count:
            ticks = source.read_array(position + _BLOCK_HEADER.size, "<i8", count) & ~_TIME_FLAGS
            times = source.rising_times((ticks - ticks[0]) / _TICKS_A_SECOND)
            return None if times is None else Decimal(int(ticks[0])) / _TICKS_A_SECOND, times
        position += length
    return None, None
