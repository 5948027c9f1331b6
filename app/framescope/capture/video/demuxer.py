"""A file's video packets with their stamps, and what the container shows of damage."""

import itertools
import os
import statistics
from collections import deque
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import av
from av.format import Flags

from framescope.capture.pipes import is_pipe
from framescope.capture.protocol import DEFAULT_FPS, ReaderContext
from framescope.capture.video.clock import Stamper, falls_short
from framescope.capture.video.codes import decoder_by_code
from framescope.capture.video.container import open_video
from framescope.capture.video.crop import Crop, stated_crop
from framescope.capture.video.decoder import Coded
from framescope.capture.video.structure import CUT, HOLE, ends_at_a_boundary, holds_other_video
from framescope.errors import SourceError

# Formats whose duration is stated, not estimated, and whose framing does not show every cut.
_STATED_DURATION = {"asf", "ivf", "hls", "flv", "concat", "rm"}
_ENDS_WITH_A_PICTURE = {"yuv4mpegpipe", "ivf"}
MAX_READ_ERRORS = 100  # in a row
UNREAD = "its video moves to another stream midway, as in files joined from different sources"
_UNREAD_BYTES = 1 << 16  # a stretch of a transport stream that gave no packet is looked into, from this length


class Demuxer:
    def __init__(self, name: str, track: int | None = None) -> None:
        self._name, self.track = name, track
        self.piped = is_pipe(name)
        self.position = 0  # of the latest packet, in bytes
        self.container, self.stream = open_video(name, track)
        self.codec = self.stream.codec_context
        self._padding = Crop()
        if self.codec is None:
            try:
                self.codec, self._padding = decoder_by_code(name, self.stream)
            except BaseException:
                self.close()
                raise
        self.format = self.container.format.name
        time_base = self.stream.time_base or 1
        self.time_base = Fraction(time_base.numerator, time_base.denominator)
        flags: Any = self.container.format.flags  # releases of PyAV declare the values of Flags differently
        # FFmpeg makes up times for images that follow one another in a file, such as bare MJPEG.
        self.has_times = not (flags & Flags.no_timestamps.value or self.format.endswith("_pipe"))
        self._may_jump = bool(flags & Flags.ts_discont.value)
        rates = [self.stream.average_rate, self.stream.guessed_rate]
        if not self.has_times:
            rates.insert(0, self.codec.framerate)
        self.fps = next((float(rate) for rate in rates if rate), DEFAULT_FPS)

    def crop(self) -> Crop:
        return self._padding if self.stream.codec_context is None else stated_crop(self.stream)

    def packets(self, context: ReaderContext, on_damage: Callable[[str], None], whole: bool = True) -> Iterator[Coded]:
        """From the present position, which is the start if `whole`."""
        stamper = Stamper(self.time_base, self._may_jump)
        index = self.stream.index
        count = 0
        recent: deque[Coded] = deque(maxlen=6)
        last_packets: dict[int, av.Packet[Any]] = {}
        packets = self._read(context, on_damage)
        if self.format == "mpegts" and os.path.isfile(self._name):
            packets = self._watch_for_unread(packets, context, on_damage)
        for packet in packets:
            last_packets[packet.stream_index] = packet
            if packet.stream_index != index:
                continue
            if not count:
                self._refuse_late_index(packet)
            count += 1
            self.position = packet.pos or self.position
            recent.append(Coded(packet, stamper.stamp(self._ticks(packet), packet.is_keyframe), packet.is_discard))
            if not self._may_jump:
                if packet.is_corrupt and self.format != "mpjpeg":  # which flags every part that states no length
                    on_damage(HOLE)
            elif len(recent) > 3 and recent[-4].packet.is_corrupt and not _is_a_join(list(recent)):
                on_damage(HOLE)
            yield recent[-1]
        if not (count or context.stopped):
            self._refuse_late_index(None)
        if not context.stopped and self._ends_early(last_packets):
            on_damage(CUT)
        elif not context.stopped and whole and count < self._listed_packets():
            on_damage(HOLE)

    def close(self) -> None:
        self.container.close()

    def _refuse_late_index(self, first: "av.Packet[Any] | None") -> None:
        """In a pipe, the pictures of an MP4 whose index comes last have gone by when the index is found."""
        if not (self.piped and self.format.startswith("mov") and len(self.stream.index_entries)):
            return
        if first is None or first.pos != self.stream.index_entries[0].pos:
            raise SourceError(
                f"cannot read {self._name}: its index comes after its pictures, and a pipe cannot go back to them; "
                "give the name of the file, or move the index with ffmpeg -i IN -c copy -movflags faststart OUT"
            )

    def _listed_packets(self) -> int:
        """In the formats where that is known exactly. A header's frame count never is."""
        if self.format == "mxf":  # its unit of time is one packet
            return self.stream.duration or 0
        return len(self.stream.index_entries) if self.format == "avi" else 0

    def _ticks(self, packet: "av.Packet[Any]") -> int | None:
        if not self.has_times:
            return None
        return packet.dts if self.format == "avi" else packet.pts  # AVI stores no display times; FFmpeg guesses

    def _read(self, context: ReaderContext, on_damage: Callable[[str], None]) -> Iterator["av.Packet[Any]"]:
        errors = 0
        while errors < MAX_READ_ERRORS:
            try:
                for packet in self.container.demux():
                    if context.stopped:
                        return
                    if packet.size:  # an empty one would tell the decoder that the video has ended
                        if errors:
                            on_damage(HOLE)
                        errors = 0
                        yield packet
                return
            except IndexError:  # PyAV, after the last packet, if a stream began midway
                return
            except av.FFmpegError:
                errors += 1
                if self.format != "mpjpeg":  # whose closing boundary is an error to FFmpeg
                    on_damage(HOLE)

    def _watch_for_unread(
        self, packets: Iterator["av.Packet[Any]"], context: ReaderContext, on_damage: Callable[[str], None]
    ) -> Iterator["av.Packet[Any]"]:
        """PyAV passes over a stream that begins after the file was opened, without a sign."""
        known, covered = {stream.id for stream in self.container.streams}, 0

        def look_until(position: int) -> None:
            if covered and holds_other_video(self._name, covered, position, known):
                on_damage(UNREAD)

        for packet in packets:
            if (position := packet.pos) is not None:
                if position > covered + _UNREAD_BYTES:
                    look_until(position)
                covered = max(covered, position + packet.size)
            yield packet
        if not context.stopped:
            look_until(os.path.getsize(self._name))

    def _ends_early(self, last_packets: dict[int, "av.Packet[Any]"]) -> bool:
        last = last_packets.get(self.stream.index)
        if last is None:
            return False
        if self.format in _ENDS_WITH_A_PICTURE and os.path.isfile(self._name):
            header_bytes = 12 if self.format == "ivf" else 6
            if (last.pos or 0) + header_bytes + last.size < os.path.getsize(self._name):
                return True
        if self.format == "mpjpeg" and os.path.isfile(self._name):
            return not ends_at_a_boundary(self._name)
        if self.format not in _STATED_DURATION or not self.container.duration:
            return False
        # Over all streams, since the sound may outlast the picture.
        end = max(((p.dts or 0) + (p.duration or 0)) * p.time_base for p in last_packets.values())
        return falls_short(float(end), self.container.duration / av.time_base, self.fps)


def _is_a_join(around: list[Coded]) -> bool:
    """Transport streams that were joined end to end are flagged like lost data, just before the second one starts."""
    if not any(coded.packet.is_keyframe for coded in around[-4:]):
        return False
    if len({coded.stamp.run for coded in around if coded.stamp}) > 1:
        return True
    times = [coded.packet.dts for coded in around if coded.packet.dts is not None]
    steps = [after - before for before, after in itertools.pairwise(times)]
    return not steps or max(steps) <= 1.5 * statistics.median(steps)
