"""What each thread of a parallel decoder works with: a codec context, and memory to lend its pictures."""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext

from framescope.capture.pool import Allocate, Buffer, Loan, Shelved
from framescope.capture.protocol import Picture
from framescope.capture.video.nvdec import Nvdec
from framescope.capture.video.parallel import DoubtError, Group
from framescope.capture.video.pixels import Converter

_SLAB_BYTES = 32 << 20  # pinning memory costs less in large pieces


class Buffers:
    """Memory for one picture each, shared by the workers. It grows to the most that were ever on loan at once."""

    def __init__(self, nbytes: int, allocate: Allocate, on_new_memory: Callable[[Buffer], None] | None = None) -> None:
        self._nbytes, self._allocate, self._on_new_memory = nbytes, allocate, on_new_memory
        self._free: deque[Shelved] = deque()  # in the order they came back, so that neighbours stay neighbours
        self._lock = threading.Lock()

    def take(self) -> Shelved:
        with self._lock:
            if not self._free:
                count = max(_SLAB_BYTES // self._nbytes, 1)
                slab = self._allocate(count * self._nbytes)
                if self._on_new_memory:
                    self._on_new_memory(slab)
                stack = slab.reshape(count, 1, self._nbytes)
                self._free += [Shelved(stack, place) for place in range(count)]
            return self._free.popleft()

    def lend(self, picture: Picture, shelved: Shelved) -> Picture:
        """Move the picture's pixels into memory that was taken. NumPy copies nothing if they are there already."""
        grey = np.ndarray(picture.pixels.shape, picture.pixels.dtype, shelved.stack[shelved.place])
        np.copyto(grey, picture.pixels)
        picture.pixels, picture.loan = grey, Loan(shelved, self._free.append)
        return picture


def prime(codec: VideoCodecContext, first_packet: bytes) -> list[av.VideoFrame]:
    """Show a decoder the file's first packet, which may hold parameters that no later one repeats."""
    frames = codec.decode(av.Packet(first_packet)) + codec.decode(None)
    codec.flush_buffers()
    return frames


def shape_of(frame: av.VideoFrame) -> tuple[int, int, str]:
    return frame.width, frame.height, (frame.sw_format or frame.format).name


class _Worker:
    """The part of a SegmentDecoder that software and hardware share."""

    def __init__(self, codec: VideoCodecContext, first_packet: bytes) -> None:
        self._codec = codec
        primed = prime(codec, first_packet)
        if not primed:
            raise DoubtError
        self._look = _look_of(primed[0])

    def decode(self, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
        frames = self._codec.decode(packet)
        if packet is None:
            self._codec.flush_buffers()
        return frames

    def _check(self, frame: av.VideoFrame) -> None:
        if _look_of(frame) != self._look:
            raise DoubtError


class SoftwareWorker(_Worker):
    """Its pictures wait as luma alone, in shared memory. In its decoder's own, each worker would keep its peak."""

    group_size = 4

    def __init__(self, codec: VideoCodecContext, first_packet: bytes, converter: Converter, buffers: Buffers) -> None:
        super().__init__(codec, first_packet)
        self._converter, self._buffers = converter, buffers

    def hold(self, frame: av.VideoFrame) -> Picture:
        self._check(frame)
        return self._buffers.lend(self._converter.picture(frame, 0, 0.0), self._buffers.take())

    def complete(self) -> None:
        pass  # `hold` has copied them


class HardwareWorker(_Worker):
    """Its frames wait in the GPU's memory."""

    group_size = 16  # each hand-over waits for CUDA's turn on the GPU

    def __init__(self, codec: VideoCodecContext, first_packet: bytes, nvdec: Nvdec) -> None:
        super().__init__(codec, first_packet)
        self._nvdec = nvdec

    def hold(self, frame: av.VideoFrame) -> av.VideoFrame:
        self._check(frame)
        return frame

    def complete(self) -> None:
        self._nvdec.wait_for_decoding()


def downloaded(
    groups: Iterable[Group[av.VideoFrame]], nvdec: Nvdec, converter: Converter, buffers: Buffers
) -> Iterator[Group[Picture]]:
    """The pictures of frames that have waited on the GPU. Each group is copied while the one before is delivered."""

    def start(group: Group[av.VideoFrame]) -> Callable[[], Group[Picture]]:
        frames = [frame for frame, _ in group]
        taken = [buffers.take() for _ in frames]
        lumas = [stack[place].reshape(frames[0].height, frames[0].width) for stack, place in taken]
        event = nvdec.start_download(frames, lumas)

        def finish() -> Group[Picture]:
            nvdec.wait_for(event)
            return [
                (buffers.lend(converter.picture(frame, 0, 0.0, luma), shelved), stamp)
                for (frame, stamp), luma, shelved in zip(group, lumas, taken, strict=True)
            ]

        return finish

    for finish, _ in itertools.pairwise(itertools.chain(map(start, groups), [None])):
        assert finish is not None
        yield finish()


def _look_of(frame: av.VideoFrame) -> tuple[object, ...]:
    """What must stay the same in all the frames of a parallel read. A turn would hold for later segments too."""
    return *shape_of(frame), frame.rotation
