"""Finds where to start decoding for frame N, in files where packets can be counted in place of pictures.

FFmpeg seeks by time, and only roughly. So the packets are listed, without decoding, and their stamps sorted: the Nth
stamp is frame N's. That holds only if every packet gives one picture, so any doubt means decoding from the start.
"""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from framescope.capture.protocol import ReaderContext
from framescope.capture.video.clock import MAX_REORDER, Stamp
from framescope.capture.video.decoder import Coded
from framescope.capture.video.demuxer import Demuxer
from framescope.capture.video.segments import unit_length_bytes

# Below both, decoding from the start takes about a tenth of a second, and is right even for hidden damage.
NEAR_PIXELS = 100_000_000
NEAR_FRAMES = 1000

# One picture per packet, and keyframes that really stand alone.
_COUNTABLE = {
    *("h264", "hevc", "av1", "vp8", "vp9", "mpeg1video", "mpeg2video", "mpeg4", "msmpeg4v2", "msmpeg4v3", "flv1"),
    *("mjpeg", "prores", "dnxhd", "dvvideo", "jpeg2000", "png", "ffv1", "huffyuv", "ffvhuff", "utvideo", "rawvideo"),
}
_SIGNATURES = {"mjpeg": b"\xff\xd8", "png": b"\x89PNG"}
_START_CODES = (b"\0\0\1", b"\0\0\0\1")


class SeekPoint(NamedTuple):
    keyframes: list[int]  # ticks of the keyframe to decode from, then of earlier ones to seek to if that overshoots
    target: Stamp


@dataclass(frozen=True)
class _Query:
    path: str
    track: int | None
    version: tuple[int, int, int]
    length: int
    context: ReaderContext = field(compare=False)


class _StoppedError(Exception):
    """Raised rather than returned, so that half a list is not cached."""


def plan_seek(
    name: str, demuxer: Demuxer, first: Stamp | None, number: int, context: ReaderContext
) -> SeekPoint | None:
    """`first` is the stamp of frame 0, which is not the lowest where a file starts with pictures it cannot decode."""
    codec = demuxer.codec
    near = number <= NEAR_FRAMES and number * codec.width * codec.height <= NEAR_PIXELS
    if near or first is None or codec.codec.canonical_name not in _COUNTABLE or not os.path.isfile(name):
        return None
    status = os.stat(name)
    # Rounded up to a power of two, so that scrubbing through a file lists it only a few times.
    length = 1 << (number + 16 * MAX_REORDER).bit_length()
    version = (status.st_ino, status.st_size, status.st_mtime_ns)
    try:
        ticks, keyframes, whole = _list_packets(_Query(os.path.abspath(name), demuxer.track, version, length, context))
    except _StoppedError:
        return None
    origin = int(np.searchsorted(ticks, first.ticks))
    rank = origin + number
    # Packets after the end of a partial list may be shown before its last ones.
    if rank >= len(ticks) - (0 if whole else 2 * MAX_REORDER) or not np.diff(ticks[: rank + 2]).all():
        return None
    # The pictures around a keyframe may lean on the group before it.
    margin = MAX_REORDER + 1 if codec.has_b_frames else 0
    usable = keyframes[keyframes <= ticks[max(rank - margin, 0)]]
    if len(usable) < 2 or ticks[origin] != first.ticks:
        return None
    return SeekPoint([int(usable[-back]) for back in (1, 2, 8, 64) if back <= len(usable)], Stamp(0, int(ticks[rank])))


def packets_from(
    demuxer: Demuxer, plan: SeekPoint, context: ReaderContext, on_damage: Callable[[str], None]
) -> Iterator[Coded] | None:
    """The packets from the planned keyframe on, or None if the container cannot be brought there."""
    wanted = Stamp(0, plan.keyframes[0])
    for ticks in plan.keyframes:
        try:
            demuxer.container.seek(ticks, stream=demuxer.stream)
        except av.FFmpegError:
            return None
        packets = demuxer.packets(context, on_damage, whole=False)
        for coded in packets:
            if coded.stamp == wanted and coded.packet.is_keyframe:
                return itertools.chain([coded], packets)
            if coded.stamp is not None and coded.stamp > wanted:
                break
    return None


@functools.lru_cache(maxsize=16)
def _list_packets(query: _Query) -> tuple[NDArray[np.int64], NDArray[np.int64], bool]:
    """Sorted ticks of all packets and of the keyframes, up to the first doubt; and whether that is the whole file."""
    ticks: list[int] = []
    keyframes: list[int] = []
    whole = False
    faults: list[str] = []
    with contextlib.closing(Demuxer(query.path, query.track)) as demuxer:
        codec = demuxer.codec
        name, extradata = codec.codec.canonical_name, codec.extradata or b""
        # Interlaced H.264 may put each field in a packet of its own.
        fields = name == "h264" and codec.field_order > 1
        for packet, stamp, hidden in demuxer.packets(query.context, faults.append):
            if faults or fields or stamp is None or stamp.run or len(ticks) == query.length:
                break
            if not _holds_a_picture(memoryview(packet), name, extradata):
                break
            if not hidden:
                ticks.append(stamp.ticks)
                if packet.is_keyframe:
                    keyframes.append(stamp.ticks)
        else:
            whole = True
    if query.context.stopped:
        raise _StoppedError
    return np.sort(np.array(ticks, np.int64)), np.sort(np.array(keyframes, np.int64)), whole


def _holds_a_picture(data: memoryview, codec: str, extradata: bytes) -> bool:
    """As far as can be told without decoding."""
    head = bytes(data[:16])
    if width := unit_length_bytes(codec, extradata):
        # Units with their lengths in front, which must add up.
        position = 0
        while position + width < len(data) and (length := int.from_bytes(data[position : position + width])):
            position += width + length
        return position == len(data)
    if codec == "mpeg4" and len(data) < 9:  # a placeholder for a picture that was not coded
        return False
    if codec in ("h264", "hevc", "mpeg4", "mpeg1video", "mpeg2video"):
        return head.startswith(_START_CODES)
    if codec == "vp8":
        return bool(head[0] & 0x10)  # the "show frame" bit
    return codec == "rawvideo" or (any(head) and head.startswith(_SIGNATURES.get(codec, b"")))
