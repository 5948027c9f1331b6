"""Packets in, pictures out: the same on every machine, and on past any damage."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import av
from av.video.codeccontext import VideoCodecContext

from framescope.capture.video.clock import MAX_REORDER, Stamp, in_order

StampedFrame = tuple[av.VideoFrame, Stamp | None]

MAX_THREADS = 16
TAIL_BYTES = 256 << 20
# Each of their packets is one picture, and their decoders pass over a broken one without an error.
_SKIP_SILENTLY = {"hevc", "av1"}


class Coded(NamedTuple):
    packet: "av.Packet[Any]"
    stamp: Stamp | None
    hidden: bool = False  # decoded for the sake of others, as before the start of an edit list


def default_threads() -> int:
    """One more than the cores, as FFmpeg itself chooses."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores + 1, MAX_THREADS) if cores > 1 else 1


def configure(codec: VideoCodecContext, threads: int, thread_type: str = "AUTO") -> VideoCodecContext:
    codec.thread_count, codec.thread_type = threads, thread_type
    # Without these, the older codecs' pixels depend on the CPU and on the build of FFmpeg.
    codec.options = {"flags": "+bitexact", "idct": "simple"}
    if codec.name == "libdav1d" and thread_type == "SLICE":  # it has threads of its own
        codec.options["max_frame_delay"] = "1"
    if codec.name == "mjpeg":  # or it would fill the rest of a broken picture with stale memory, and not say so
        codec.options["err_detect"] = "+explode"
    return codec


class Decoder:
    """`on_damage` hears of each picture that is broken or lost. `spare` makes a fresh context for the same stream."""

    def __init__(
        self,
        codec: VideoCodecContext,
        on_damage: Callable[[], None],
        spare: Callable[[], VideoCodecContext] | None = None,
    ) -> None:
        self._codec, self._on_damage, self._spare = codec, on_damage, spare
        self._awaited: dict[int, Stamp] = {}
        self._sent: dict[int, Coded] = {}  # by serial number, until the picture comes
        self._tail: deque[list[Coded]] = deque()  # the latest packets, each list from a keyframe on
        self._tail_bytes = 0
        # From this packet on, each must give a picture. Those before may lean on what precedes the first keyframe.
        self._settled = math.inf

    def decode(self, packets: Iterable[Coded], live: bool = False, piped: bool = False) -> Iterator[StampedFrame]:
        """Pictures in display order. Unless `live`, their stamps are put in order too.

        Looking ahead finds the stamps that are swapped between neighbours. From a pipe it would hold back results.
        """
        if live:
            return self._decode(enumerate(packets))
        return in_order(self._decode(self._number(packets, 0 if piped else MAX_REORDER // 2)), self._awaited)

    def _number(self, packets: Iterable[Coded], ahead: int) -> Iterator[tuple[int, Coded]]:
        waiting: deque[tuple[int, Coded]] = deque()
        for serial, coded in enumerate(packets):
            if coded.stamp is not None and not coded.hidden:
                self._awaited[serial] = coded.stamp
            waiting.append((serial, coded))
            if len(waiting) > ahead:
                yield waiting.popleft()
        yield from waiting

    def _decode(self, packets: Iterable[tuple[int, Coded]]) -> Iterator[StampedFrame]:
        overdue = 4 * MAX_REORDER + 2 * self._codec.thread_count
        for serial, coded in packets:
            # A decoder copies pts from packet to picture, so it can carry the serial number.
            coded.packet.pts = serial
            self._sent[serial] = coded
            self._give_up(serial - overdue)
            if self._spare is not None:
                self._keep(coded)
            yield from self._deliver(self._send(self._codec, coded.packet))
        yield from self._deliver(self._send(self._codec, None))
        yield from self._deliver(self._recover_tail())
        for serial in list(self._sent):
            self._give_up(serial)

    def _give_up(self, serial: int) -> None:
        coded = self._sent.pop(serial, None)
        if coded and not coded.hidden and serial > self._settled and self._codec.codec.canonical_name in _SKIP_SILENTLY:
            self._on_damage()

    def _send(self, codec: VideoCodecContext, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
        try:
            return codec.decode(packet)
        except av.FFmpegError:
            self._on_damage()
            return []

    def _deliver(self, frames: Iterable[av.VideoFrame]) -> Iterator[StampedFrame]:
        for frame in frames:
            serial = -1 if frame.pts is None else frame.pts
            coded = self._sent.pop(serial, None)
            self._awaited.pop(serial, None)
            if coded and serial < self._settled and not coded.packet.is_keyframe:
                self._settled = serial
            if frame.is_corrupt:
                self._on_damage()
            if coded is None or not coded.hidden:
                yield frame, coded and coded.stamp

    def _keep(self, coded: Coded) -> None:
        tail = self._tail
        if coded.packet.is_keyframe:
            tail.append([])
            while len(tail) > 1 and sum(map(len, tail)) - len(tail[0]) > MAX_REORDER + MAX_THREADS:
                self._tail_bytes -= sum(old.packet.size for old in tail.popleft())
        if tail:
            tail[-1].append(coded)
            self._tail_bytes += coded.packet.size
        while self._tail_bytes > TAIL_BYTES:
            self._tail_bytes -= sum(old.packet.size for old in tail.popleft())

    def _recover_tail(self) -> Iterator[av.VideoFrame]:
        """The pictures that a bad packet near the end took with it.

        PyAV stops draining a decoder's threads at the first error, often without raising it, and cannot resume. So
        when the last packets gave no pictures, they are decoded again on one thread, where each error stands alone.
        """
        packets = [coded for group in self._tail for coded in group]
        missing = {coded.packet.pts for coded in packets if coded.packet.pts in self._sent and not coded.hidden}
        if self._spare is None or not missing or self._codec.thread_count == 1:
            return
        codec = configure(self._spare(), 1)
        found: list[av.VideoFrame] = []
        for coded in [*packets, None]:
            try:
                frames = codec.decode(coded and coded.packet)
            except av.FFmpegError:
                if coded is None or coded.packet.pts in missing:
                    self._on_damage()
                continue
            for frame in frames:
                if frame.pts in missing:
                    found.append(frame)
                elif frame.pts not in self._sent:
                    found.clear()  # it is too late for what comes before a picture that was delivered
        yield from found
