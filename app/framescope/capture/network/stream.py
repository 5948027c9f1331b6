"""Reads a network stream, and connects again when it stalls or drops."""

import dataclasses
import time
from collections.abc import Iterator
from typing import Any

from framescope.base.messages import redact_url
from framescope.capture.network.connection import Connection
from framescope.capture.network.schemes import check_scheme
from framescope.capture.network.tls import tls_options
from framescope.capture.outages import Outages
from framescope.capture.protocol import DEFAULT_FPS, Picture, ReaderContext, ReadOptions, SourceInfo, ignore_fps
from framescope.capture.video import require_pyav
from framescope.capture.video.clock import falls_short, rising_times
from framescope.errors import SourceError


class StreamReader:
    def __init__(self, url: str, options: ReadOptions, context: ReaderContext) -> None:
        scheme, _, rest = url.partition(":")
        self._url, self._options, self._context = f"{scheme.lower()}:{rest}", options, context
        name = redact_url(url)
        reader = "opencv" if options.reader == "opencv" else "native"
        threads = None
        if reader == "native":
            require_pyav()
            from framescope.capture.video.decoder import default_threads

            threads = options.decoder_threads or default_threads()
        check_scheme(self._url, name, reader)
        self._tls = tls_options(options.stream.ca_file)
        self._outages = Outages(name, options.stream, context)
        self._connection = self._connect(reader)
        header = self._connection.header
        if header is None:
            self.close()
            raise SourceError(f"cannot open {name}: {self._connection.error}")
        if header["live"] or header["fps"]:
            ignore_fps(options, context, name)
        self.info = SourceInfo(
            name,
            "stream",
            reader,
            live=header["live"],
            fps=header["fps"],
            frame_count=header["frame_count"] or None,
            pixel_aspect=float(header["aspect"]),
            decoder_threads=threads,
        )

    def pictures(self) -> Iterator[Picture]:
        return self._live_pictures() if self.info.live else self._pictures_of_a_file()

    def close(self) -> None:
        self._connection.close()

    def _connect(self, reader: str) -> Connection:
        open_seconds, timeout = self._outages.seconds_to_open(), self._options.stream.timeout
        return Connection(self._url, reader, self._tls, self._context, open_seconds, timeout)

    def _pictures_of_a_file(self) -> Iterator[Picture]:
        """A video of known length behind a URL: every frame, and an end."""
        last = None
        for last in self._of_this_connection():
            yield last
        if self._context.stopped:
            return
        if last is None:
            raise self._no_picture()
        name, fps = self.info.name, self.info.fps or DEFAULT_FPS
        stated = (self.info.frame_count or 0) / fps
        if error := self._connection.error:
            self._context.warn_of_damage(name, f"it ends early ({error})")
        elif self.info.reader == "opencv" and falls_short(last.time, stated, fps):
            # OpenCV reports a lost connection, a bad picture and the end alike, and its length may be the sound's.
            stopped = f"OpenCV stopped reading {name} at {last.time:.1f} s of a stated {stated:.1f} s"
            self._context.warn(f"{stopped}; --reader native can tell whether video is missing", kind="ambiguity")

    def _live_pictures(self) -> Iterator[Picture]:
        context, name = self._context, self.info.name
        number = 0
        last_time = last_arrival = 0.0
        while True:
            connection = self._connection
            offset, began = None, time.perf_counter()
            for picture in self._of_this_connection():
                if offset is None:
                    # Each connection has a clock of its own; this machine's measures the gap between them.
                    began = connection.arrived
                    start = last_time + began - last_arrival if number else 0.0
                    offset = start - picture.time
                    self._outages.end(start - last_time, start)
                last_time = max(picture.time + offset, last_time + 1e-6) if number else 0.0
                last_arrival = connection.arrived
                if connection.header and connection.header["bursts"]:
                    # A playlist comes a segment at a time. Unpaced, all but each segment's last frame would be dropped.
                    context.sleep(began + last_time - start - time.perf_counter())
                    last_arrival = time.perf_counter()
                elif last_time - start < 1:
                    # What arrived while the stream was being probed comes all at once. Catch up at double speed.
                    context.sleep(began + (last_time - start) / 2 - time.perf_counter())
                picture.number, picture.time = number, last_time
                picture.captured = time.time() - (time.perf_counter() - last_arrival)
                yield picture
                number += 1
            connection.close()
            if context.stopped:
                return
            if number == 0:
                raise self._no_picture()
            self._outages.wait(connection.error or "the server closed the connection")
            if context.stopped:
                return
            self._connection = self._connect(self.info.reader)
            if self._connection.header and not self._connection.header["live"]:
                context.warn(f"{name} is no longer live, so the run ends", kind="connection")
                return

    def _of_this_connection(self) -> Iterator[Picture]:
        """Numbered from 0. Timed from 0 too, unless live."""
        connection, header = self._connection, self._connection.header
        if header is None:
            return
        if self.info.reader == "opencv":
            timed: Iterator[tuple[Any, float]] = ((pixels, seconds) for pixels, seconds in connection.messages())
            if not header["live"]:
                timed = rising_times(timed, header["fps"] or DEFAULT_FPS)
            for number, (pixels, seconds) in enumerate(timed):
                yield Picture(pixels, number, connection.arrived if header["live"] else seconds)
            return
        from framescope.capture.network.remote import RemoteVideo

        video = RemoteVideo(connection, self.info.name, self.info.decoder_threads or 1, self._options, self._context)
        for picture in video.pictures():
            if picture.number == 0 and video.converter.orientation.transpose:
                self.info = dataclasses.replace(self.info, pixel_aspect=1 / header["aspect"])
            yield picture

    def _no_picture(self) -> SourceError:
        return SourceError(f"no picture came from {self.info.name}: {self._connection.error or 'it is not a video'}")
