"""Chooses how a file is decoded: in software or on the GPU, by one decoder or by several at once."""

import contextlib
import itertools
import math
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple

import av
import numpy as np
from av.codec.hwaccel import HWAccel
from av.video.codeccontext import VideoCodecContext

from framescope.capture.protocol import Picture, ReaderContext, ReadOptions
from framescope.capture.video import nvdec, segments
from framescope.capture.video.clock import Stamp
from framescope.capture.video.decoder import Coded, Decoder, StampedFrame, configure, default_threads
from framescope.capture.video.nvdec import Nvdec
from framescope.capture.video.parallel import ParallelDecoder, SegmentDecoder
from framescope.capture.video.pixels import Converter
from framescope.capture.video.segments import Headers, ReadPackets, Splitter
from framescope.capture.video.workers import Buffers, HardwareWorker, SoftwareWorker, downloaded, prime, shape_of
from framescope.errors import DeviceError, SourceError

# A frame still to be converted, or the finished picture that a worker made of it.
Decoded = tuple[av.VideoFrame | Picture, Stamp | None]

BROKEN = "some pictures are broken or cannot be decoded"

# The memory for pictures that wait for their turn, when a GPU analyses them and when a CPU does.
GPU_BUDGET_BYTES, CPU_BUDGET_BYTES = 960 << 20, 160 << 20
HARDWARE_BUDGET_BYTES = 700 << 20  # of luma, in the GPU's own memory
MOST_WAITING = 2000

# Below these, one software decoder is as fast: pixels in a frame, pixels in all that is read, and threads.
SPLIT_FROM = (200_000, 200_000_000, 5)
HARDWARE_FROM = (700_000, 3_000_000_000)
_FEWEST_SOFTWARE_DECODERS = 3  # fewer are no faster than one with all the threads
_DECODERS_FOR_AN_ENGINE = 1.4  # more would keep the engines busier, but each takes a tenth of a second to start
_THREADS_LIKE_AN_ENGINE = 8  # one of the GPU's decoders is about as fast as this many threads


class FirstFrame(NamedTuple):
    """What the start of the file showed."""

    frame: av.VideoFrame
    packet: bytes
    codec: VideoCodecContext
    frames_to_read: int | None


class Decoding:
    """`description` says what has decoded the file so far."""

    def __init__(
        self,
        name: str,
        options: ReadOptions,
        context: ReaderContext,
        converter: Converter,
        first: FirstFrame,
        is_file: bool,
    ) -> None:
        self._name, self._options, self._context, self._converter, self._first = (
            name,
            options,
            context,
            converter,
            first,
        )
        self._threads = options.decoder_threads or default_threads()
        self._codec_name = first.codec.codec.canonical_name
        self._nvdec: Nvdec | None = None
        self._running: Generator[Decoded] | None = None
        self._spare_codecs: list[VideoCodecContext] = []
        self.description = "software"

        pixels = first.frame.width * first.frame.height
        in_all = pixels * (first.frames_to_read or math.inf)
        sample = converter.picture(first.frame, 0, 0.0).pixels
        self._frame_bytes = pixels * sample.itemsize
        # A colour picture needs the whole frame, which would have to wait in its decoder's memory.
        self._can_split = (
            is_file and self._codec_name in segments.SPLITTABLE and sample.ndim == 2 and not options.colour
        )
        self._splits = self._can_split and all(
            value >= least for value, least in zip((pixels, in_all, self._threads), SPLIT_FROM, strict=True)
        )
        # The number of threads is a setting of the software decoder, so giving it asks for that.
        is_free = options.decoder == "auto" and options.on_gpu and options.decoder_threads is None
        self._tries_hardware = is_free and self._can_split and pixels >= HARDWARE_FROM[0] and in_all >= HARDWARE_FROM[1]
        if options.decoder == "hardware":
            try:
                if not is_file:
                    raise DeviceError("it cannot be read twice")
                self._use_hardware(self._open_hardware())
            except DeviceError as error:
                raise SourceError(f"cannot decode {name} in hardware: {error}; use --decoder auto") from None

    @property
    def is_plain(self) -> bool:
        """Whether one software decoder reads the whole file."""
        return not (self._splits or self._tries_hardware or self._nvdec)

    def decode(
        self,
        read: ReadPackets,
        in_software: Callable[[Iterator[Coded], bytes | None], Iterator[StampedFrame]],
        on_damage: Callable[[str], None],
    ) -> Iterator[Decoded]:
        """The frames of those packets, in display order. An earlier call's decoders end first.

        `in_software` decodes in sequence, after priming its decoder with the packet that it may be given.
        """
        if self._running is not None:
            self._running.close()
        self._running = self._decode(read, in_software, on_damage)
        return self._running

    def picture(self, frame: av.VideoFrame | Picture, number: int, time: float) -> Picture:
        if isinstance(frame, Picture):
            frame.number, frame.time = number, time
            return frame
        if frame.sw_format is None or self._nvdec is None:
            picture = self._converter.picture(frame, number, time)
            picture.is_kept = True
            return picture
        if frame.sw_format.name != "nv12":
            raise SourceError(f"{self._name} changes its pixel format at frame {number}; use --decoder software")
        return self._converter.picture(frame, number, time, self._nvdec.download(frame))

    def close(self) -> None:
        if self._running is not None:
            self._running.close()
        self._spare_codecs.clear()
        if self._nvdec is not None:
            self._nvdec.close()
        self._running = self._nvdec = None

    def _decode(
        self,
        read: ReadPackets,
        in_software: Callable[[Iterator[Coded], bytes | None], Iterator[StampedFrame]],
        on_damage: Callable[[str], None],
    ) -> Generator[Decoded]:
        packets, skipped = None, 0
        if self._splits or self._tries_hardware or (self._nvdec and self._can_split):
            packets, skipped = yield from self._decode_in_parallel(read, on_damage)
            if packets is None:
                return
        if self._options.decoder == "hardware":
            assert self._nvdec is not None
            codec = self._hardware_codec(self._nvdec)
            prime(codec, self._first.packet)
            frames = Decoder(codec, lambda: on_damage(BROKEN)).decode(packets or read(on_damage))
        else:
            frames = in_software(packets or read(on_damage), self._first.packet if skipped else None)
        yield from itertools.islice(frames, skipped, None)

    def _decode_in_parallel(
        self, read: ReadPackets, on_damage: Callable[[str], None]
    ) -> Generator[Decoded, None, tuple[Iterator[Coded] | None, int]]:
        """Returns the packets that are left for one decoder, if any, and how many of their frames were given."""
        budget_bytes = GPU_BUDGET_BYTES if self._options.on_gpu or self._nvdec else CPU_BUDGET_BYTES
        budget = min(budget_bytes // self._frame_bytes, MOST_WAITING)
        headers = Headers(self._codec_name, self._first.codec.extradata or b"", self._first.packet)
        splitter = Splitter(read, headers, most_packets=budget)
        left_over = list(itertools.islice(iter(splitter.next_segment, None), 2))
        skipped = 0
        if len(left_over) == 2 and not any(segment.doubtful for segment in left_over):
            self._try_hardware()
            if self._nvdec:
                budget = min(HARDWARE_BUDGET_BYTES // self._frame_bytes, MOST_WAITING)
            # On average, each decoder is halfway through its segment.
            room_for = 2 * budget // max(len(segment.packets) for segment in left_over)
            workers = min(
                room_for, math.ceil(_DECODERS_FOR_AN_ENGINE * self._nvdec.engines) if self._nvdec else self._threads
            )
            if self._nvdec or (self._splits and workers >= _FEWEST_SOFTWARE_DECODERS):
                self.description = f"{'hardware' if self._nvdec else 'software'}, {workers} in parallel"
                decoder = ParallelDecoder(self._worker_factory(workers), workers, budget, self._context)
                with contextlib.closing(decoder):
                    groups = decoder.decode(left_over, splitter)
                    if self._nvdec:
                        buffers = Buffers(self._frame_bytes, self._context.allocate, self._nvdec.register)
                        groups = downloaded(groups, self._nvdec, self._converter, buffers)
                    for group in groups:
                        yield from group
                left_over, skipped = decoder.left_over, decoder.delivered_of_left_over
                if not left_over:
                    return None, 0
                self.description += f", then one in {'hardware' if self._options.decoder == 'hardware' else 'software'}"

        def packets() -> Iterator[Coded]:
            while left_over:
                segment = left_over.pop(0)
                yield from segment.packets
                for fault in segment.faults:
                    on_damage(fault)
            yield from splitter.rest(on_damage)

        return packets(), skipped

    def _worker_factory(self, workers: int) -> Callable[[], SegmentDecoder[Any]]:
        first_packet = self._first.packet
        if hardware := self._nvdec:
            return lambda: HardwareWorker(self._hardware_codec(hardware), first_packet, hardware)
        buffers = Buffers(self._frame_bytes, self._context.allocate)
        threads = max(round(self._threads / workers), 1)
        converter = self._converter
        return lambda: SoftwareWorker(self._new_codec(threads), first_packet, converter.for_another_thread(), buffers)

    def _hardware_codec(self, hardware: Nvdec) -> VideoCodecContext:
        """Making one takes a tenth of a second, so the one that was tried on the first picture is used again."""
        try:
            return self._spare_codecs.pop()
        except IndexError:
            return self._new_codec(1, hardware.accelerator())

    def _new_codec(self, threads: int, accelerator: HWAccel | None = None) -> VideoCodecContext:
        """A decoder for the file's stream, which knows what the container says of it."""
        original = self._first.codec
        codec = av.CodecContext.create(original.codec.name, "r", accelerator)
        assert isinstance(codec, VideoCodecContext)
        for key in ("extradata", "color_range", "colorspace", "color_primaries", "color_trc", "reorder_depth"):
            setattr(codec, key, getattr(original, key))
        return configure(codec, threads)

    def _try_hardware(self) -> None:
        """For "auto": take the GPU's decoders if it has any for this file, and they are faster than the cores."""
        if not self._tries_hardware:
            return
        self._tries_hardware = False
        try:
            hardware = self._open_hardware()
        except DeviceError:
            return  # `description` tells the user that software ran
        if hardware.engines * _THREADS_LIKE_AN_ENGINE < self._threads:
            hardware.close()
        else:
            self._use_hardware(hardware)

    def _use_hardware(self, hardware: Nvdec) -> None:
        self._nvdec, self.description = hardware, "hardware"
        self._context.warn(
            "the GPU's decoder hides damage inside a picture's data, so not all damage can be reported; "
            "--decoder software sees it",
            kind="unchecked",
        )

    def _open_hardware(self) -> Nvdec:
        """The GPU's decoders, once they have given the same first picture as software."""
        frame, codec = self._first.frame, self._first.codec
        interlaced = codec.field_order > 1 or frame.interlaced_frame
        if self._codec_name not in nvdec.CODECS or frame.format.name not in nvdec.PIXEL_FORMATS or interlaced:
            found = f"{'interlaced ' if interlaced else ''}{self._codec_name} in {frame.format.name}"
            raise DeviceError(f"it is {found}, and only progressive H.264, HEVC and VP9 of 8 bits in 4:2:0 are offered")
        hardware = Nvdec(self._codec_name)
        try:
            self._compare_first_picture(hardware)
        except BaseException:
            hardware.close()
            raise
        return hardware

    def _compare_first_picture(self, hardware: Nvdec) -> None:
        try:
            expected = prime(self._new_codec(1), self._first.packet)
            codec = self._hardware_codec(hardware)
            found = prime(codec, self._first.packet)
        except (av.FFmpegError, ValueError) as error:
            raise DeviceError(f"the GPU's decoder refuses it ({error})") from None
        if not expected or not found or shape_of(found[0]) != (expected[0].width, expected[0].height, "nv12"):
            raise DeviceError("the GPU's decoder does not give its first picture as software does")
        luma = hardware.download(found[0])
        plane = expected[0].planes[0]
        if not np.array_equal(luma, np.ndarray(luma.shape, np.uint8, memoryview(plane), 0, (plane.line_size, 1))):
            raise DeviceError("the GPU's decoder gives other pixels than software for its first picture")
        self._spare_codecs.append(codec)
