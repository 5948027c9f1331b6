"""Checks that a TIFF page's strips or tiles are whole. tifffile fills in zeros for what they lack, and only logs it."""

import math
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, FILLORDER, PREDICTOR, TIFF, TiffFrame, TiffPage

_JPEG_END = b"\xff\xd9"


def is_all_there(page: TiffPage | TiffFrame) -> bool:
    """Whether the file holds every strip. Tiles may be left out, as in a sparse map."""
    keyframe = page.keyframe
    assert keyframe is not None
    pieces = list(zip(page.dataoffsets, page.databytecounts, strict=False))
    present = [offset + length for offset, length in pieces if offset and length]
    needed = 1 if keyframe.is_contiguous else math.prod(keyframe.chunked)
    if not present or len(pieces) < needed or (len(present) < needed and not keyframe.is_tiled):
        return False
    return max(present) <= page.parent.filehandle.size


def check_lengths(page: TiffPage | TiffFrame, values: NDArray[Any] | None = None) -> None:
    """Raise ValueError if a strip or tile unpacks to too few pixels.

    Given the `values` that tifffile made of the page, it unpacks only those pieces again that could end in filling.
    """
    keyframe = page.keyframe
    assert keyframe is not None
    is_jpeg = keyframe.compression == COMPRESSION.JPEG and keyframe.jpegheader is None
    if keyframe.is_contiguous or not (is_jpeg or _holds_plain_rows(keyframe)):
        return
    for index in range(math.prod(keyframe.chunked)):
        if not (page.dataoffsets[index] and page.databytecounts[index]):
            continue
        is_whole = _JPEG_END in _read(page, index) if is_jpeg else _has_all_rows(page, keyframe, index, values)
        if not is_whole:
            raise ValueError(f"{'tile' if keyframe.is_tiled else 'strip'} {index} is cut short")


def _has_all_rows(page: TiffPage | TiffFrame, keyframe: TiffPage, index: int, values: NDArray[Any] | None) -> bool:
    """Whether a piece reaches the last of its rows that lies in the picture. Those below may be left out."""
    _, depth, height, width, _ = keyframe.shaped
    _, (plane, front, top, left, _), (layers, rows, columns, samples) = keyframe.decode(None, index)
    back, bottom, right = min(front + layers, depth), min(top + rows, height), min(left + columns, width)
    if values is not None:
        last_row = values.reshape(keyframe.shaped)[plane, back - 1, bottom - 1, left:right, -1]
        if not _could_end_in_filling(keyframe, last_row):
            return True
    bits = keyframe.bitspersample
    row_bytes = math.ceil(columns * (sum(bits) if isinstance(bits, tuple) else bits * samples) / 8)
    needed_rows = (back - front - 1) * rows + bottom - top
    return _unpacked_length(page, keyframe, index) >= needed_rows * row_bytes


def _holds_plain_rows(page: TiffPage) -> bool:
    """Whether its pieces unpack to rows of samples, and not to pictures that know their own size."""
    return page.compression not in TIFF.IMAGE_COMPRESSIONS and not page.is_subsampled


def _could_end_in_filling(page: TiffPage, row: NDArray[Any]) -> bool:
    """The horizontal predictor turns a filled-in zero into a copy of the sample before it."""
    if page.nodata != 0 or page.predictor not in (PREDICTOR.NONE, PREDICTOR.HORIZONTAL):
        return True
    return bool(row[-1] == 0 or (page.predictor == PREDICTOR.HORIZONTAL and len(row) > 1 and row[-1] == row[-2]))


def _unpacked_length(page: TiffPage | TiffFrame, keyframe: TiffPage, index: int) -> int:
    if keyframe.compression == COMPRESSION.NONE:
        return page.databytecounts[index]
    data = _read(page, index)
    if keyframe.fillorder == FILLORDER.LSB2MSB:
        data = bytes(imagecodecs.bitorder_decode(data))
    room = math.prod(keyframe.chunks) * np.dtype(keyframe.dtype).itemsize
    return len(TIFF.DECOMPRESSORS[keyframe.compression](data, out=room))


def _read(page: TiffPage | TiffFrame, index: int) -> bytes:
    handle = page.parent.filehandle
    with handle.lock:
        handle.seek(page.dataoffsets[index])
        return handle.read(page.databytecounts[index])
