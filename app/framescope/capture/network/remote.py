"""Decodes the packets of one connection to a stream."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, cast

import av
from av.video.codeccontext import VideoCodecContext

from framescope.base.limits import check_frame_size
from framescope.capture.network.connection import Connection
from framescope.capture.network.relay import SEGMENT_PATIENCE
from framescope.capture.protocol import DEFAULT_FPS, Picture, ReaderContext, ReadOptions
from framescope.capture.video.clock import Clock, Stamper, falls_short
from framescope.capture.video.decoder import Coded, Decoder, configure
from framescope.capture.video.pixels import Converter

ONE_THREAD_PIXELS = 1920 * 1088  # what one core decodes with time to spare


class RemoteVideo:
    def __init__(
        self, connection: Connection, name: str, threads: int, options: ReadOptions, context: ReaderContext
    ) -> None:
        assert connection.header is not None
        self._connection, self._header = connection, connection.header
        self._name, self._threads, self._context = name, threads, context
        self._fps = self._header["fps"] or options.fps or DEFAULT_FPS
        self._time_base = Fraction(*self._header["time_base"])
        self._delivered = self._suspect = False
        self._timeout = options.stream.timeout
        self._undecoded_since: float | None = None  # the arrival of the first packet after the latest picture
        self.converter = Converter(name, context, options.colour, self._header["matrix"])

    def pictures(self) -> Iterator[Picture]:
        """Timed from 0 by the stream's stamps; by arrival, if it is live and has none."""
        live, context = self._header["live"], self._header["context"]
        if context["width"]:
            check_frame_size(context["width"], context["height"], self._name)
        # Each thread that works on a frame of its own delays the picture by one frame.
        if not live:
            codec = configure(self._codec(), self._threads)
        elif context["width"] * context["height"] > ONE_THREAD_PIXELS:
            codec = configure(self._codec(), min(self._threads, 4))
        else:
            codec = configure(self._codec(), self._threads, "SLICE")
        decoder = Decoder(codec, self._on_damage, None if live else self._codec)
        clock = Clock(self._time_base, self._fps, self._on_restart)
        time = 0.0
        for number, (frame, stamp) in enumerate(decoder.decode(self._packets(), live)):
            if self._suspect and live:  # it was not just the last picture, cut off by the end of the connection
                self._warn()
            self._delivered, self._undecoded_since = True, None
            time = self._connection.arrived if live and not self._header["has_times"] else clock.time(stamp)
            yield self.converter.picture(frame, number, time)
        if not (live or self._context.stopped) and self._ends_early(time):
            self._connection.error = self._connection.error or "it is shorter than it says"

    def _ends_early(self, time: float) -> bool:
        if self._header["duration"]:
            return falls_short(time, self._header["duration"], self._fps)
        return self._connection.reach is not None and falls_short(*self._connection.reach, self._fps)

    def _codec(self) -> VideoCodecContext:
        codec = cast(VideoCodecContext, av.CodecContext.create(self._header["codec"], "r"))
        for key, value in self._header["context"].items():
            if value:
                setattr(codec, key, value)
        return codec

    def _packets(self) -> Iterator[Coded]:
        stamper = Stamper(self._time_base, may_jump=self._header["live"] or self._header["may_jump"])
        decodable = False  # no picture can be expected before the first keyframe
        for data, ticks, keyframe, hidden, corrupt in self._connection.messages():
            if keyframe and not decodable:
                decodable, self._undecoded_since = True, None
            if self._header["live"] and self._has_turned_to_junk(decodable):
                return
            if corrupt:
                self._on_damage()
            # A packet of FFmpeg's own has the padding that decoders read past its end.
            packet: av.Packet[Any] = av.Packet(len(data))
            packet.update(data)
            packet.is_keyframe = keyframe
            yield Coded(packet, stamper.stamp(ticks, keyframe), hidden)

    def _has_turned_to_junk(self, decodable: bool) -> bool:
        """Whether packets have kept coming for too long without a picture. If so, the connection has that error."""
        if self._undecoded_since is None:
            self._undecoded_since = self._connection.arrived
        patience = self._timeout if decodable and not self._header["bursts"] else self._timeout * SEGMENT_PATIENCE
        if self._connection.arrived - self._undecoded_since <= patience:
            return False
        self._connection.error = f"nothing that arrived for {patience:g} s could be decoded"
        return True

    def _on_damage(self) -> None:
        if not self._header["live"]:
            self._warn()
        elif self._delivered:  # a live stream is usually joined between keyframes, which is no fault
            self._suspect = True

    def _on_restart(self, time: float) -> None:
        if not self._header["live"]:
            self._context.warn_of_restart(self._name, time)

    def _warn(self) -> None:
        self._context.warn_of_damage(self._name, "some pictures arrived broken, or not at all")
