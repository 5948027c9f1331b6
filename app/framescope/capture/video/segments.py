"""Cuts a video's packets into segments that can each be decoded alone.

A segment starts at a keyframe that nothing later looks past, such as H.264's IDR picture. Any other state of a decoder
comes from the file's first packet, which every decoder is shown first. Whatever breaks that makes a segment doubtful.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from framescope.capture.video.clock import Stamp
from framescope.capture.video.decoder import Coded

ReadPackets = Callable[[Callable[[str], None]], Iterator[Coded]]  # takes what is told of the container's faults

SPLITTABLE = ("h264", "hevc", "vp9")
FEWEST_PACKETS = 24  # shorter groups of pictures are joined, since each segment empties and refills its decoder
MOST_BYTES = 32 << 20

_START_CODE = re.compile(rb"\x00\x00\x01")


class _UnitTypes(NamedTuple):
    """The numbers of a codec's kinds of NAL unit."""

    slices: range
    idr: tuple[int, ...]
    parameters: tuple[int, ...]


_UNIT_TYPES = {"h264": _UnitTypes(range(1, 6), (5,), (7, 8)), "hevc": _UnitTypes(range(32), (19, 20), (32, 33, 34))}


@dataclass
class Segment:
    packets: list[Coded] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # what the container showed while these packets were read
    doubtful: bool = False  # it must be decoded in sequence, and so must all that follows

    def stamps(self) -> list[Stamp]:
        return [coded.stamp for coded in self.packets if coded.stamp is not None and not coded.hidden]


def unit_length_bytes(codec: str, extradata: bytes) -> int:
    """The width of the length that MP4 and Matroska put before each NAL unit; 0 where start codes part them."""
    place = {"h264": 4, "hevc": 21}.get(codec, len(extradata))
    return (extradata[place] & 3) + 1 if extradata[:1] == b"\1" and len(extradata) > place else 0


class Headers:
    """Reads the NAL units that precede a packet's picture. VP9 has none: each of its keyframes stands alone."""

    def __init__(self, codec: str, extradata: bytes, first_packet: bytes) -> None:
        self._codec, self._types = codec, _UNIT_TYPES.get(codec)
        self._length_bytes = unit_length_bytes(codec, extradata)
        self._known_parameters = self._read(memoryview(first_packet))[1] or extradata

    def look_at(self, coded: Coded) -> tuple[bool, bool]:
        """Whether decoding can start at this packet, and whether it changes the stream's parameters."""
        packet = coded.packet
        if packet.has_sidedata("new_extradata"):
            return False, True
        if self._types is None:
            return packet.is_keyframe, False
        is_idr, parameters = self._read(memoryview(packet))
        return is_idr, any(unit not in self._known_parameters for unit in parameters)

    def _read(self, data: memoryview) -> tuple[bool, list[bytes]]:
        parameters: list[bytes] = []
        if self._types is None:
            return False, parameters
        position = 0
        while (start := self._unit_after(data, position)) < len(data):
            kind = data[start] & 31 if self._codec == "h264" else data[start] >> 1 & 63
            if kind in self._types.slices:
                return kind in self._types.idr, parameters
            position = self._end_of_unit(data, start)
            if kind in self._types.parameters:
                parameters.append(bytes(data[start:position]).rstrip(b"\0"))
        return False, parameters

    def _unit_after(self, data: memoryview, position: int) -> int:
        if self._length_bytes:
            return position + self._length_bytes
        code = _START_CODE.search(data, position)
        return code.end() if code else len(data)

    def _end_of_unit(self, data: memoryview, start: int) -> int:
        if self._length_bytes:
            return start + int.from_bytes(data[start - self._length_bytes : start])
        code = _START_CODE.search(data, start)
        return code.start() if code else len(data)


@dataclass
class _Faults:
    """Keeps the container's faults until there is a listener.

    The packets' reader refers to this, not to the splitter, so that no cycle keeps a decoder after an early end.
    """

    found: list[str] = field(default_factory=list)
    listener: Callable[[str], None] | None = None

    def report(self, fault: str) -> None:
        if self.listener is None:
            self.found.append(fault)
        else:
            self.listener(fault)


class Splitter:
    """Reads segments. After a doubtful one, `rest` gives the packets that are left."""

    def __init__(self, read: ReadPackets, headers: Headers, most_packets: int) -> None:
        self._headers, self._most_packets = headers, most_packets
        self._faults = _Faults()
        self._packets = read(self._faults.report)
        self._next = next(self._packets, None)
        self._latest: Segment | None = None

    def next_segment(self) -> Segment | None:
        """None at the end, and after a doubtful segment."""
        if self._next is None or (self._latest is not None and self._latest.doubtful):
            return None
        segment, size = Segment(), 0
        while self._next is not None and not segment.doubtful:
            can_start, changes_parameters = self._headers.look_at(self._next)
            if can_start and len(segment.packets) >= FEWEST_PACKETS:
                break
            size += self._next.packet.size
            too_long = size > MOST_BYTES or len(segment.packets) >= self._most_packets
            segment.doubtful = changes_parameters or too_long or not (can_start or segment.packets)
            segment.packets.append(self._next)
            self._next = next(self._packets, None)
        segment.faults, self._faults.found = self._faults.found, []
        self._check_stamps(segment)
        segment.doubtful |= bool(segment.faults)
        self._latest = segment
        return segment

    def rest(self, on_fault: Callable[[str], None]) -> Iterator[Coded]:
        self._faults.listener = on_fault
        if self._next is not None:
            yield self._next
            yield from self._packets

    def _check_stamps(self, segment: Segment) -> None:
        """Stamps are put in order within a segment. That equals the order in the whole file only if none overlap."""
        stamps = segment.stamps()
        if 0 < len(stamps) < sum(not coded.hidden for coded in segment.packets):
            segment.doubtful = True
        earlier = self._latest.stamps() if self._latest else []
        if self._latest and stamps and earlier and min(stamps) <= max(earlier):
            segment.doubtful = self._latest.doubtful = True
