"""Decodes image files with OpenCV, and checks first what it would get wrong or take too long to refuse."""

import re
import struct
import zlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from framescope.base.limits import check_frame_size
from framescope.capture.protocol import ReaderContext
from framescope.capture.stacks.stack import PlanePixels, StackFile, UnreadableImageError

_PNG, _JPEG = b"\x89PNG\r\n\x1a\n", b"\xff\xd8"
# The others have no effect on OpenCV's pixels, and libpng prints complaints about many of them.
_PNG_CHUNKS = {b"IHDR", b"PLTE", b"IDAT", b"IEND", b"eXIf"}
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_FLAGS = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR  # unlike IMREAD_UNCHANGED, these apply the EXIF orientation
_MAX_BUFFER = 2**31 - 1  # what cv2.imdecode takes


def looks_whole(source: StackFile) -> bool:
    """Whether the file seems whole from its two ends alone. For skipping through a long sequence."""
    if source.size < 16:
        return False
    head, tail = (source.read_array(offset, np.uint8, 8).tobytes() for offset in (0, source.size - 8))
    if head == _PNG:
        return tail.startswith(b"IEND")
    return tail.endswith(b"\xff\xd9") if head.startswith(_JPEG) else head.startswith((b"BM", b"P", b"RIFF"))


def read_still(source: StackFile) -> PlanePixels:
    """Upright grey or BGR pixels, at the depth they were stored with."""
    if not source.size:
        raise source.broken("the file is empty")
    try:
        source.file.seek(0)
        pixels = _decode(source.file.read(), source.path, source.context) if source.size <= _MAX_BUFFER else None
    except (cv2.error, struct.error, IndexError):
        pixels = None
    if pixels is None:
        raise source.broken("it is not an image, or is broken")
    return PlanePixels(pixels[..., :3] if pixels.ndim == 3 else pixels)


def _decode(data: bytes, path: Path, context: ReaderContext) -> NDArray[Any] | None:
    if data.startswith(_PNG):
        data = _checked_png(data, path, context)
    elif data.startswith(_JPEG):
        data = _checked_jpeg(data, path, context)
    elif data.startswith(b"BM") and data[14] >= 40:
        width, height = struct.unpack_from("<ii", data, 18)
        check_frame_size(width, abs(height), str(path))
    elif size := re.match(rb"P[1-6]\s+(\d{1,9})\s+(\d{1,9})", data):
        check_frame_size(int(size[1]), int(size[2]), str(path))
    elif data[8:16] == b"WEBPVP8X" and data[20] & 2:
        context.warn(f"{path} is an animated WebP; only its first picture is read", once="pages", kind="ambiguity")
    return cv2.imdecode(np.frombuffer(data, np.uint8), _FLAGS)


def _checked_png(data: bytes, path: Path, context: ReaderContext) -> bytes:
    """The PNG with only the chunks that affect its pixels, once their checksums and its size are checked."""
    view = memoryview(data)
    kept, position, kind = [view[:8]], 8, b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", data, position)
        end = position + 8 + length
        if kind in _PNG_CHUNKS:
            if zlib.crc32(view[position + 4 : end]) != struct.unpack_from(">I", data, end)[0]:
                raise UnreadableImageError(f"cannot read {path}: its checksum is wrong")
            kept.append(view[position : end + 4])
        if kind == b"IHDR":
            width, height = struct.unpack_from(">II", data, position + 8)
            check_frame_size(width, height, str(path))
        if kind == b"PLTE" and _is_display_table(data[position + 8 : end]):
            doubt = f"{path} has a colour table, and the colours' grey is analysed; for its counts, save it as TIFF"
            context.warn(doubt, once="palette", kind="ambiguity")
        position = end + 4
    return b"".join(kept)


def _is_display_table(palette: bytes) -> bool:
    """Whether it is a tinted ramp, as a microscope shows a channel in. A photo's palette is in no such order."""
    if len(palette) != 3 * 256:
        return False
    colours = np.frombuffer(palette, np.uint8).reshape(256, 3).astype(int)
    return bool((np.diff(colours, axis=0) >= 0).all() and np.ptp(colours, axis=1).any())


def _checked_jpeg(data: bytes, path: Path, context: ReaderContext) -> bytes:
    """The JPEG, once its size is checked. One that is cut short gets an end marker, and a warning."""
    position = 2
    while (position := data.find(b"\xff", position)) >= 0:
        marker, length, _, height, width = struct.unpack_from(">xBHBHH", data, position)
        if marker in _JPEG_FRAME_MARKERS:
            check_frame_size(width, height, str(path))
        if marker == 0xDA:  # the picture's data begins
            break
        position += 1 if marker in (0x00, 0xFF) else 2 + length
    if position < 0 or data.find(b"\xff\xd9", position) >= 0:
        return data
    context.warn_of_damage(str(path), "it ends early; what can be decoded is used")
    return data + b"\xff\xd9"
