"""Decodes image files with OpenCV, and checks first what it would get wrong or take too long to refuse."""

import re
import struct
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from framescope.base.limits import check_frame_size
from framescope.capture.images.tiff import TiffPage, is_tiff, tiff_pages
from framescope.capture.protocol import ReaderContext
from framescope.errors import SourceError

_PNG, _JPEG = b"\x89PNG\r\n\x1a\n", b"\xff\xd8"
# The others have no effect on OpenCV's pixels, and libpng prints complaints about many of them.
_PNG_CHUNKS = {b"IHDR", b"PLTE", b"IDAT", b"IEND", b"eXIf"}
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_FLAGS = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR  # unlike IMREAD_UNCHANGED, these apply the EXIF orientation
_MAX_BUFFER = 2**31 - 1  # what cv2.imdecode takes


class UnreadableImageError(Exception):
    """The file is no image, or is broken."""


class Still(NamedTuple):
    pixels: NDArray[Any]
    bits: int


def pages_of(path: Path, context: ReaderContext) -> list[TiffPage | None]:
    """The pages of a TIFF stack; [None] for any other file."""
    try:
        with path.open("rb") as file:
            pages, whole = tiff_pages(file) if is_tiff(file.read(4)) else ([], True)
    except OSError:
        return [None]  # reading it will say why
    if pages and not whole:
        context.warn_of_damage(str(path), "it ends early; what can be decoded is used")
    return [*pages] or [None]


def is_animated_png(name: str) -> bool:
    try:
        with open(name, "rb") as file:
            head = file.read(1 << 16)
    except OSError:
        return False
    return head.startswith(_PNG) and b"\0\0\0\x08acTL" in head.partition(b"IDAT")[0]


def looks_whole(path: Path) -> bool:
    """Judged by its two ends alone, for skipping through a long sequence."""
    try:
        with path.open("rb") as file:
            head = file.read(8)
            if is_tiff(head[:4]):
                return tiff_pages(file)[1]
            file.seek(-8, 2)
            tail = file.read()
    except OSError:
        return False
    if head == _PNG:
        return tail.startswith(b"IEND")
    return tail.endswith(b"\xff\xd9") if head.startswith(_JPEG) else head.startswith((b"BM", b"P", b"RIFF"))


def read_still(path: Path, page: TiffPage | None, context: ReaderContext) -> Still:
    """Upright grey or BGR pixels, at the depth they were stored with."""
    try:
        if page is None:
            page, *others = pages_of(path, context)
            if others:
                context.warn(
                    f"{path} has several pages; in a sequence of files only the first is read",
                    once="pages",
                    kind="ambiguity",
                )
        pixels = _decode(path, context) if page is None else _decode_page(path, page)
    except OSError as error:
        raise UnreadableImageError(f"cannot read {path}: {error.strerror}") from None
    except (cv2.error, struct.error):
        pixels = None
    if pixels is None:
        raise UnreadableImageError(f"cannot read {path}: it is not an image, or is broken")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise SourceError(f"{path} holds {pixels.dtype} values; only unsigned integers of up to 16 bits can be read")
    if page is not None and page.bits > 8:
        if pixels.dtype == np.uint8:
            context.warn(
                f"{path} has {page.bits} bits, but OpenCV reads only 8 of them; save it without alpha",
                once="depth",
                kind="ambiguity",
            )
        else:
            # OpenCV inverts only up to 8 bits, and scales 10 to 14 bits up to 16.
            pixels = ~pixels if page.white_is_zero else pixels
            if page.bits < 16:
                return Still(pixels >> (16 - page.bits), page.bits)
    return Still(pixels[..., :3] if pixels.ndim == 3 else pixels, 8 * pixels.itemsize)


def _decode(path: Path, context: ReaderContext) -> NDArray[Any] | None:
    with path.open("rb") as file:
        head = file.read(32)
        if not head:
            raise UnreadableImageError(f"cannot read {path}: the file is empty")
        if is_tiff(head[:4]) or path.stat().st_size > _MAX_BUFFER:
            return None
        data = head + file.read()
    if data.startswith(_PNG):
        data = _checked_png(data, path)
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


def _decode_page(path: Path, page: TiffPage) -> NDArray[Any] | None:
    check_frame_size(page.width, page.height, str(path))
    if page.bits > 16 or not page.unsigned:
        raise SourceError(f"{path} holds signed, floating-point or 32-bit values; save it as 8 or 16 bits, unsigned")
    if page.bits > 8 and page.in_planes:  # OpenCV would scramble them
        raise SourceError(f"{path} holds {page.bits}-bit colour in separate planes; save it interleaved, or as PNG")
    if path.stat().st_size > _MAX_BUFFER:
        decoded, pages = cv2.imreadmulti(str(path), start=page.number, count=1, flags=_FLAGS)
        return pages[0] if decoded else None
    # OpenCV would walk past all earlier pages for each one. So show it a private view in which this is the only page.
    data = np.memmap(path, np.uint8, "c")
    for position, replacement in page.patches:
        data[position : position + len(replacement)] = np.frombuffer(replacement, np.uint8)
    return cv2.imdecode(data, _FLAGS)


def _checked_png(data: bytes, path: Path) -> bytes:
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
        position = end + 4
    return b"".join(kept)


def _checked_jpeg(data: bytes, path: Path, context: ReaderContext) -> bytes:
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
