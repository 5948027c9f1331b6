"""Reads a video file with PyAV."""

import contextlib
import dataclasses
import functools
import itertools
import math
import os
from collections.abc import Callable, Iterator
from fractions import Fraction

import av
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import ColorTrc

from framescope.base.limits import MAX_SIDE
from framescope.base.timecode import is_timecode
from framescope.capture.protocol import Picture, ReaderContext, ReadOptions, SourceInfo, ignore_fps, past_the_end
from framescope.capture.video.clock import Clock, Stamp
from framescope.capture.video.container import moving_streams
from framescope.capture.video.decoder import Coded, Decoder, StampedFrame, configure, default_threads
from framescope.capture.video.decoding import BROKEN, Decoded, Decoding, FirstFrame
from framescope.capture.video.demuxer import Demuxer
from framescope.capture.video.pixels import Converter
from framescope.capture.video.seek import SeekPoint, packets_from, plan_seek
from framescope.capture.video.structure import find_fault
from framescope.capture.video.workers import prime
from framescope.errors import SourceError

_HDR_TRANSFERS = frozenset([ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67])  # PQ and HLG


class FileReader:
    def __init__(self, name: str, options: ReadOptions, context: ReaderContext) -> None:
        self._name, self._context, self._start = name, context, options.frames[0]
        self._threads = options.decoder_threads or default_threads()
        self._converter = Converter(name, context, options.colour)
        self._framing_checked = self._skipped = self._damaged = False
        self._decoding: Decoding | None = None
        self._demuxer = demuxer = Demuxer(name, options.source.track)
        # Each thread that decodes a whole frame holds back one picture, which the reader of a pipe would wait for.
        self._thread_type = "SLICE" if demuxer.piped and not options.decoder_threads else "AUTO"
        try:
            self._converter.crop = demuxer.crop()
            fps = demuxer.fps if demuxer.has_times else options.fps or demuxer.fps
            self.info = SourceInfo(name, "file", "native", fps=fps)
            if demuxer.has_times:
                ignore_fps(options, context, name)
            tracks = [stream.index for stream in moving_streams(demuxer.container)]
            if len(tracks) > 1 and demuxer.track is None:
                context.warn(
                    f"{name} has {len(tracks)} video streams; only track {tracks.index(demuxer.stream.index)} is "
                    "read, and source.track chooses another",
                    kind="ambiguity",
                )
            # The first picture shows whether this is a video at all, and which way up.
            configure(demuxer.codec, self._threads, self._thread_type)
            packets = demuxer.packets(context, self._on_damage)
            opening = list(itertools.islice(packets, 1))
            self._decoded = self._decode_in_software(itertools.chain(opening, packets))
            self._first = next(self._decoded, None)
            if self._first is not None:
                self._describe(self._first[0])
                first = FirstFrame(
                    self._first[0], bytes(opening[0].packet), demuxer.codec, self._frames_to_read(options)
                )
                self._decoding = Decoding(name, options, context, self._converter, first, self.info.seekable)
                self.info = dataclasses.replace(self.info, decoder=self._decoding.description)
            elif not context.stopped:
                context.take_notices()
                raise SourceError(
                    f"cannot read {name}: none of its pictures can be decoded; it is broken, encrypted, or larger "
                    f"than the largest frame size, {MAX_SIDE}×{MAX_SIDE}"
                )
        except BaseException:
            self.close()
            raise

    def pictures(self) -> Iterator[Picture]:
        decoding = self._decoding
        if self._first is None or decoding is None:
            return
        origin, number = self._first[1], 0
        fps, time_base = self.info.fps or 1, self._demuxer.time_base
        clock = Clock(time_base, fps, lambda time: self._context.warn_of_restart(self._name, time))
        rest = self._decoded if decoding.is_plain else self._decode_again(decoding, skipped=1)
        decoded: Iterator[Decoded] = itertools.chain([self._first], rest)
        self._first = None
        if plan := plan_seek(self._name, self._demuxer, origin, self._start, self._context):
            if sought := self._seek(plan, decoding):
                decoded, number = sought, self._start
                clock.time(origin)
            else:
                decoded = self._decode_again(decoding, skipped=0)
        last_time = None
        timed = _with_following(decoded) if self._demuxer.has_times else ((frame, None, None) for frame, _ in decoded)
        for frame, stamp, following in timed:
            if self._context.stopped:
                return
            time = clock.time(stamp, following) if self._demuxer.has_times else number / fps
            if last_time is not None and time - last_time > 1.5 / fps:
                self._skipped = True  # a pause, or a hole? The framing will tell
            if decoding.description != self.info.decoder:
                self.info = dataclasses.replace(self.info, decoder=decoding.description)
            if number >= self._start:
                yield decoding.picture(frame, number, time)
            else:
                _discard(frame)
            number, last_time = number + 1, time
        if 0 < number <= self._start and not self._context.stopped:
            raise past_the_end(self._start, self._name, number)
        self._check_framing(math.inf)

    def close(self) -> None:
        if self._decoding is not None:
            self._decoding.close()
        if self._skipped:  # a range of frames ended before the file did
            self._check_framing(self._demuxer.position)
        self._demuxer.close()
        # The decoder's threads end only when it is freed, and these refer back to this reader.
        self._decoded, self._first, self._decoding = iter(()), None, None
        del self._demuxer

    def _describe(self, first: av.VideoFrame) -> None:
        stream, container = self._demuxer.stream, self._demuxer.container
        limited = self._converter.picture(first, 0, 0).limited
        stated_aspect = stream.sample_aspect_ratio or 1
        aspect = Fraction(stated_aspect.numerator, stated_aspect.denominator)
        count = stream.frames
        if count <= 0 and self._demuxer.has_times and container.duration:
            count = round(container.duration / av.time_base * self._demuxer.fps)
        tables = [stream.metadata, container.metadata, *(other.metadata for other in container.streams.data)]
        tags = (item for table in tables for item in table.items())
        stated = (value for key, value in tags if key.lower() == "timecode")
        self.info = dataclasses.replace(
            self.info,
            seekable=os.path.isfile(self._name),
            frame_count=count if count > 0 else None,
            pixel_aspect=float(1 / aspect if self._converter.orientation.transpose else aspect),
            decoder_threads=self._threads,
            stretched=limited,
            hdr=not _HDR_TRANSFERS.isdisjoint((first.color_trc, self._demuxer.codec.color_trc)),
            timecode=next(filter(is_timecode, stated), None),
        )

    def _frames_to_read(self, options: ReadOptions) -> int | None:
        """About how many, if that is known."""
        by_time = options.duration and self._start + math.ceil(options.duration * (self.info.fps or 1))
        ends = [end for end in (self.info.frame_count, options.frames[1], by_time) if end]
        return max(int(min(ends)) - self._start, 1) if ends else None

    def _decode_again(self, decoding: Decoding, skipped: int) -> Iterator[Decoded]:
        """From the start of the file. Nothing happens until the first of these frames is asked for."""
        self._decoded = iter(())
        self._demuxer.close()
        self._demuxer = Demuxer(self._name, self._demuxer.track)
        configure(self._demuxer.codec, self._threads, self._thread_type)
        read = functools.partial(self._demuxer.packets, self._context)
        yield from itertools.islice(decoding.decode(read, self._decode_in_software, self._on_damage), skipped, None)

    def _decode_in_software(self, packets: Iterator[Coded], primer: bytes | None = None) -> Iterator[StampedFrame]:
        if primer is not None:
            prime(self._demuxer.codec, primer)
        spare = self._spare_codec if os.path.isfile(self._name) else None
        decoder = Decoder(self._demuxer.codec, lambda: self._on_damage(BROKEN), spare)
        return decoder.decode(packets, piped=self._demuxer.piped)

    def _spare_codec(self) -> VideoCodecContext:
        with contextlib.closing(Demuxer(self._name, self._demuxer.track)) as demuxer:
            return demuxer.codec

    def _seek(self, plan: SeekPoint, decoding: Decoding) -> Iterator[Decoded] | None:
        """The pictures from the planned one on, or None if decoding does not bear the plan out."""

        def read(on_fault: Callable[[str], None]) -> Iterator[Coded]:
            return packets_from(self._demuxer, plan, self._context, on_fault) or iter(())

        # The same decoder goes on, since it has seen the parameters that some streams give only at their start.
        self._demuxer.codec.flush_buffers()
        self._damaged = False
        decoded = decoding.decode(read, self._decode_in_software, self._on_damage)
        for frame, stamp in decoded:
            if stamp is None or stamp > plan.target or self._damaged:
                break
            if stamp == plan.target:
                return itertools.chain([(frame, stamp)], decoded)
            _discard(frame)
        return None

    def _check_framing(self, until: float) -> None:
        if not (self._framing_checked or self._context.stopped):
            self._framing_checked = True
            if fault := find_fault(self._name, self._context, self._skipped, until):
                self._on_damage(fault)

    def _on_damage(self, fault: str) -> None:
        self._damaged = True
        if not self._context.stopped:  # stopping cuts the packets short
            self._context.warn_of_damage(self._name, f"{fault}; what can be decoded is used")


def _discard(frame: av.VideoFrame | Picture) -> None:
    if isinstance(frame, Picture) and frame.loan:
        frame.loan.give_back()


def _with_following(decoded: Iterator[Decoded]) -> Iterator[tuple[av.VideoFrame | Picture, Stamp | None, Stamp | None]]:
    """Adds the next picture's stamp to a picture whose own is missing or does not rise; the others do not wait."""
    last = None
    current = next(decoded, None)
    while current is not None:
        frame, stamp = current
        if stamp is not None and (last is None or stamp > last):
            last = stamp
            yield frame, stamp, None
            current = next(decoded, None)
        else:
            current = next(decoded, None)
            yield frame, stamp, current and current[1]
