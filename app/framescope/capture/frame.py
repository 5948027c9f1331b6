"""A grey frame in pinned memory, and the bounded pool that the memory comes from."""

from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from framescope.capture.grey import check_depth, copy_grey, stretch
from framescope.capture.protocol import Colour, Picture, ReadOptions
from framescope.capture.settings import SourceSettings

Buffer = NDArray[np.uint8]
Allocate = Callable[[int], Buffer]
Copy = Callable[[NDArray[Any], NDArray[Any]], None]  # like `copy_grey`

HELD_BY_CONSUMER = 3
HUGE_BYTES = 30 << 20  # an 8K frame is huge


class Pool:
    """Its size is the back-pressure: the capture thread waits here until the consumer lets a frame go."""

    def __init__(self, allocate: Allocate, live: bool) -> None:
        self._allocate, self._live = allocate, live
        self._free: SimpleQueue[Buffer | None] = SimpleQueue()
        self._count = 0
        self._is_new = True

    def take(self, nbytes: int, more_ahead: bool) -> Buffer | None:
        """A buffer of that size, or None once `wake` was called. `more_ahead` is for frames that helpers finish."""
        if self._live:
            ahead = 2  # the waiting frame and one to fill, or the source would have to wait
        elif nbytes > HUGE_BYTES:
            ahead = 1
        else:
            ahead = 7 if more_ahead else 3
        limit = HELD_BY_CONSUMER + ahead
        while self._count >= limit or not self._free.empty():
            buffer = self._free.get()
            if buffer is None or len(buffer) == nbytes:
                return buffer
            del buffer
            self._count -= 1
        if self._is_new and nbytes <= HUGE_BYTES:
            # Pinning takes a millisecond, and even a consumer that keeps up holds one frame while the next is filled.
            self._count += 1
            self._free.put(self._allocate(nbytes)[:nbytes])
        self._is_new = False
        self._count += 1
        return self._allocate(nbytes)[:nbytes]

    def give_back(self, buffer: Buffer) -> None:
        self._free.put(buffer)

    def wake(self) -> None:
        self._free.put(None)

    def clear(self) -> None:
        """Free the idle buffers. Only the capture thread calls this, as it ends."""
        while not self._free.empty():
            self._free.get()


class Frame:
    """One grey frame. `image` is valid until `release`; everything else stays valid."""

    image: NDArray[Any]  # C-contiguous; uint8 when `bits` is 8, else uint16
    bits: int

    def __init__(self, picture: Picture, buffer: Buffer, pool: Pool, options: ReadOptions, copy: Copy) -> None:
        """Takes over the picture's pixels. The frame is ready after the first `apply`."""
        self.number, self.time, self.file = picture.number, picture.time, picture.file
        self.dropped, self.captured = picture.dropped, picture.captured
        self.digest: int | None = None  # xxh3-64 of the image's bytes
        self.colour = _colour_of(picture) if options.colour else None
        self.read_seconds = 0.0
        self.settings: SourceSettings | None = None  # what `image` was made under
        self.finishing: Future[None] | None = None  # the first `apply`, when another thread makes it
        pixels = picture.pixels
        self._buffer, self._pool = buffer, [pool]
        self._hashed = options.digest
        self._stored_bits = self.bits = picture.bits or 8 * pixels.itemsize
        self._luma = pixels if picture.limited else None  # stretching cannot be undone, so the original is kept
        self.image = buffer.view(pixels.dtype).reshape(pixels.shape[:2])
        if self._luma is None:
            copy(pixels, self.image)

    def is_finished(self) -> bool:
        return self.finishing is None or self.finishing.done()

    def wait_until_finished(self) -> None:
        if self.finishing is not None:
            self.finishing.result()

    def apply(self, settings: SourceSettings) -> None:
        """Make `image`, `bits` and `digest` what these settings give. A refusal leaves the frame as it was."""
        if settings is self.settings or (self.settings is not None and settings == self.settings):
            return
        if not self._pool:
            raise ValueError(f"frame {self.number} was released, so its settings cannot change")
        stored = self.image if self._luma is None else self._luma
        bits = settings.bits or self._stored_bits
        check_depth(stored, self._stored_bits, bits, self.number)
        dtype = np.dtype(np.uint8 if bits == 8 else np.uint16)
        if dtype != self.image.dtype:
            stored = stored.copy()
            self.image = self._buffer[: stored.size * dtype.itemsize].view(dtype).reshape(stored.shape)
        if self._luma is not None and settings.levels == "full":
            stretch(stored, bits, self.image)
        elif stored is not self.image:
            copy_grey(stored, self.image)
        self.bits, self.settings = bits, settings
        if self._hashed:
            self.digest = xxhash.xxh3_64_intdigest(self.image.data)

    def release(self) -> None:
        """Hand the buffer back. Safe to call again, from any thread."""
        try:
            pool = self._pool.pop()  # atomic, so only one caller gets it
        except IndexError:
            return
        self._luma = None
        pool.give_back(self._buffer)


def _colour_of(picture: Picture) -> Colour | None:
    if picture.colour is not None or picture.pixels.ndim == 2:
        return picture.colour
    shift = (picture.bits or 8 * picture.pixels.itemsize) - 8
    bgr = (picture.pixels >> shift if shift else picture.pixels).astype(np.uint8, order="C")
    return bgr.copy  # a copy for each caller, who may draw on it
