"""What each thread of a parallel decoder works with: a codec context, and memory to lend its pictures."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from numpy.typing import NDArray

from framescope.capture.pool import Allocate, Buffer
from framescope.capture.protocol import Picture
from framescope.capture.video.nvdec import Nvdec
from framescope.capture.video.parallel import DoubtError
from framescope.capture.video.pixels import Converter

_SLAB_BYTES = 32 << 20  # pinning memory costs less in large pieces
_PAGE_BYTES = 4096


class Buffers:
    """Memory for one picture each, shared by the workers. It grows to the most that were ever on loan at once."""

    def __init__(self, nbytes: int, allocate: Allocate, on_new_memory: Callable[[Buffer], None] | None = None) -> None:
        self._nbytes, self._allocate, self._on_new_memory = nbytes, allocate, on_new_memory
        self._free: list[Buffer] = []
        self._lock = threading.Lock()

    def take(self) -> Buffer:
        with self._lock:
            if not self._free:
                pitch = -(-self._nbytes // _PAGE_BYTES) * _PAGE_BYTES
                slab = self._allocate(max(_SLAB_BYTES // pitch, 1) * pitch)
                if self._on_new_memory:
                    self._on_new_memory(slab)
                self._free += [slab[start : start + self._nbytes] for start in range(0, len(slab), pitch)]
            return self._free.pop()

    def give_back(self, buffer: Buffer) -> None:
        self._free.append(buffer)


def prime(codec: VideoCodecContext, first_packet: bytes) -> list[av.VideoFrame]:
    """Show a decoder the file's first packet, which may hold parameters that no later one repeats."""
    frames = codec.decode(av.Packet(first_packet)) + codec.decode(None)
    codec.flush_buffers()
    return frames


def shape_of(frame: av.VideoFrame) -> tuple[int, int, str]:
    """What must stay the same in all the frames of a parallel read."""
    return frame.width, frame.height, (frame.sw_format or frame.format).name


class Worker:
    """A SegmentDecoder. Pictures leave the decoder's own memory at once, since each decoder would keep its peak."""

    def __init__(
        self, codec: VideoCodecContext, first_packet: bytes, converter: Converter, buffers: Buffers, nvdec: Nvdec | None
    ) -> None:
        self._codec, self._converter, self._buffers, self._nvdec = codec, converter, buffers, nvdec
        self._orientation = converter.orientation
        primed = prime(codec, first_packet)
        if not primed:
            raise DoubtError
        self._shape = shape_of(primed[0])

    def decode(self, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
        frames = self._codec.decode(packet)
        if packet is None:
            self._codec.flush_buffers()
        return frames

    def pictures(self, frames: list[av.VideoFrame]) -> list[Picture]:
        if any(shape_of(frame) != self._shape for frame in frames):
            raise DoubtError
        buffers = [self._buffers.take() for _ in frames]
        lumas: list[NDArray[np.uint8]] = []
        if self._nvdec is not None:
            lumas = [buffer.reshape(frames[0].height, frames[0].width) for buffer in buffers]
            self._nvdec.download(frames, lumas)
        pictures = []
        for index, (frame, buffer) in enumerate(zip(frames, buffers, strict=True)):
            picture = self._converter.picture(frame, 0, 0.0, lumas[index] if lumas else None)
            if self._converter.orientation != self._orientation:  # it would hold for the segments after this one too
                raise DoubtError
            if not lumas or picture.pixels is not lumas[index]:
                grey = buffer[: picture.pixels.nbytes].view(picture.pixels.dtype).reshape(picture.pixels.shape)
                np.copyto(grey, picture.pixels)
                picture.pixels = grey
            picture.give_back = functools.partial(self._buffers.give_back, buffer)
            pictures.append(picture)
        return pictures
