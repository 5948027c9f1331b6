"""Finds a cut or a hole in a file's framing. FFmpeg takes the one for the end, and skips the other, without a sign."""

import math
import os
import re
from collections.abc import Callable, Container
from typing import BinaryIO

from framescope.capture.protocol import ReaderContext

GoOn = Callable[[int], bool]

CUT = "it ends early"
HOLE = "part of it is unreadable"

_SEGMENT, _CLUSTER = 0x18538067, 0x1F43B675
_PADDING = {0xEC, 0xBF}
_IN_CLUSTER = {0xE7, 0x5854, 0xA7, 0xAB, 0xA3, 0xA0, 0xAF} | _PADDING
# A transport packet that starts a payload: its PID, its flags, and the length of its adaptation field if it has one.
_UNIT_START = re.compile(rb"\x47(?=([\x40-\x7f].)(.)(.))", re.DOTALL)


def find_fault(name: str, context: ReaderContext, skipped: bool = True, until: float = math.inf) -> str | None:
    """CUT, HOLE, or None when the framing is sound or its format is not known here.

    `skipped`: there was a gap in time, which is worth reading a whole file for. `until`: the last byte to look at.
    """

    def go_on(position: int) -> bool:
        return position <= until and not context.stopped

    if not os.path.isfile(name):
        return None
    with open(name, "rb") as file:
        head, size = file.read(1024), os.fstat(file.fileno()).st_size
        if head.startswith(b"\x1a\x45\xdf\xa3"):
            return _ebml(file, size, go_on)
        if head[4:8] in (b"ftyp", b"moov", b"wide", b"free"):
            return _boxes(file, size)
        if head.startswith(b"RIFF"):
            return _riff(file, size)
        if head.startswith(b"FLV"):
            return _flash(file, size, go_on)
        if head.startswith(b"OggS"):
            return _ogg(file, size, go_on)
        if head.startswith(b"GIF8"):
            return _gif(file, go_on)
        for length, first in ((188, 0), (192, 4), (204, 0)):
            if head[first::length][:4] == b"GGGG":
                return _transport_stream(file, size, lambda position: skipped and go_on(position), length, first)
    return None


def holds_other_video(name: str, start: int, stop: int, known: Container[int]) -> bool:
    """Whether these bytes of a transport stream begin several pictures in streams whose PIDs are not `known`."""
    with open(name, "rb") as file:
        data = _read(file, start, min(max(stop - start, 0), 8 << 20))
    count = 0
    for header in _UNIT_START.finditer(data):
        pid, flags, adaptation_length = int.from_bytes(header[1]) & 0x1FFF, header[2][0], header[3][0]
        payload = header.start() + 4 + (1 + adaptation_length if flags & 0x20 else 0)
        count += pid not in known and data.startswith(b"\0\0\1\xe0", payload)
    return count >= 10


def ends_at_a_boundary(name: str) -> bool:
    """Whether a multipart MJPEG file ends with a whole JPEG, and at most a boundary line after it."""
    with open(name, "rb") as file:
        tail = _read(file, os.path.getsize(name) - 4096, 4096)
    return re.search(rb"\xff\xd9[\s\0]*(--[ -~]*\s*){0,2}\Z", tail) is not None


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(max(position, 0))
    return file.read(count)


def _boxes(file: BinaryIO, size: int) -> str | None:
    """MP4 and QuickTime. Phones append data of their own after the last box, so only the media's boxes count."""
    position, last = 0, b""
    while position + 8 <= size:
        head = _read(file, position, 16)
        length, kind = int.from_bytes(head[:4]), head[4:8]
        length = int.from_bytes(head[8:]) if length == 1 else length
        if length < 8:  # 0 means "to the end of the file"
            return None
        position, last = position + length, kind
    return CUT if last == b"moof" or (position > size and last in (b"mdat", b"moov")) else None


def _riff(file: BinaryIO, size: int) -> str | None:
    """AVI, which is a row of RIFF chunks. One that was written to a pipe has no length."""
    position = 0
    while (head := _read(file, position, 8)).startswith(b"RIFF"):
        length = int.from_bytes(head[4:], "little")
        if length in (0, 0xFFFFFFFF):
            return None
        if position + 8 + length > size + 8:  # some writers count the chunk's header too
            return CUT
        position += 8 + length + length % 2
    return None


def _ebml(file: BinaryIO, size: int, go_on: GoOn) -> str | None:
    """Matroska and WebM: walks over every block. Segments and clusters may have no length, when written live."""
    position, end, cluster_end = 0, size, 0
    while position < end and go_on(position):
        head = _read(file, position, 12)
        id_bytes = 9 - head[0].bit_length()
        if id_bytes > 4:
            return HOLE
        if len(head) <= id_bytes:
            return CUT
        length_bytes = 9 - head[id_bytes].bit_length()
        if length_bytes > 8:
            return HOLE
        element, unknown = int.from_bytes(head[:id_bytes]), (1 << 7 * length_bytes) - 1
        length = int.from_bytes(head[id_bytes : id_bytes + length_bytes]) & unknown
        if position < cluster_end and element not in _IN_CLUSTER:
            return HOLE
        position += id_bytes + length_bytes
        if position > size or (length != unknown and position + length > size):
            return CUT
        if element not in (_SEGMENT, _CLUSTER):
            position += length
        elif length not in (0, unknown):
            end, cluster_end = (position + length, 0) if element == _SEGMENT else (end, position + length)
    return None


def _transport_stream(file: BinaryIO, size: int, go_on: GoOn, length: int, first: int) -> str | None:
    """Packets of one length, each with 0x47 at the same place."""
    position, chunk = 0, length * 4096
    while position < size and go_on(position):
        if _read(file, position, chunk)[first::length].strip(b"G"):
            return HOLE
        position += chunk
    return CUT if size % length or _read(file, size - length + first, 1) != b"G" else None


def _flash(file: BinaryIO, size: int, go_on: GoOn) -> str | None:
    """FLV: tags of sound, video or data, each followed by 4 bytes."""
    position = int.from_bytes(_read(file, 5, 4)) + 4
    while position < size and go_on(position):
        head = _read(file, position, 4)
        if head[0] & 0x1F not in (8, 9, 18):
            return HOLE
        position += 11 + int.from_bytes(head[1:]) + 4
    return CUT if position > size + 4 else None


def _ogg(file: BinaryIO, size: int, go_on: GoOn) -> str | None:
    """Pages, each a header, a table of segment lengths and the segments. A stream's last page is flagged."""
    position, ended = 0, False
    while position < size:
        if not go_on(position):
            return None
        head = _read(file, position, 27)
        if len(head) < 27 or not head.startswith(b"OggS"):
            return None if ended else CUT if len(head) < 27 else HOLE
        position += 27 + head[26] + sum(file.read(head[26]))
        ended = bool(head[5] & 4)
    return None if ended and position == size else CUT


def _gif(file: BinaryIO, go_on: GoOn) -> str | None:
    """Extensions and images, each a chain of short blocks, up to a closing semicolon."""

    def skip_palette(flags: int) -> None:
        file.seek(3 << (flags & 7) + 1 if flags & 0x80 else 0, os.SEEK_CUR)

    try:
        skip_palette(_read(file, 0, 13)[10])
        while go_on(file.tell()) and (kind := file.read(1)[0]) != ord(";"):
            if kind == ord(","):
                skip_palette(file.read(9)[8])
            elif kind != ord("!"):
                return HOLE
            file.read(1)
            while length := file.read(1)[0]:
                file.read(length)
    except IndexError:
        return CUT
    return None
