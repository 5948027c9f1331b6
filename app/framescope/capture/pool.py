"""The bounded pool that frames get their pinned memory from."""

from collections.abc import Callable
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

Buffer = NDArray[np.uint8]
Allocate = Callable[[int], Buffer]

HUGE_BYTES = 30 << 20  # an 8K frame is huge
MOST_FRAMES_IN_A_BATCH = 32


def frames_in_batch(pixels: int, batch_pixels: int) -> int:
    """How many frames of this many pixels share a slot of the stage."""
    return min(max(batch_pixels // pixels, 1), MOST_FRAMES_IN_A_BATCH)


class Pool:
    """Its size is the back-pressure: the capture thread waits here until the consumer lets a frame go."""

    def __init__(self, allocate: Allocate, live: bool) -> None:
        self._allocate, self._live = allocate, live
        self._free: SimpleQueue[Buffer | None] = SimpleQueue()
        self._count = 0
        self._is_new = True

    def take(self, nbytes: int, batch: int) -> Buffer | None:
        """A buffer of that size, or None once `wake` was called. The consumer takes `batch` frames at a time."""
        if self._live:
            ahead = 2  # the waiting frame and one to fill, or the source would have to wait
        elif nbytes > HUGE_BYTES:
            ahead = 1
        else:
            ahead = batch + 2
        # Both slots, and the latest result's frame. The frame before that is held too, at the cost of reading ahead.
        held_by_consumer = 2 * batch + 1
        while self._count >= held_by_consumer + ahead or not self._free.empty():
            buffer = self._free.get()
            if buffer is None or len(buffer) == nbytes:
                return buffer
            del buffer
            self._count -= 1
        if self._is_new and 0 < nbytes <= HUGE_BYTES:
            # Pinning takes a millisecond, and even a consumer that keeps up holds one frame while the next is filled.
            self._count += 1
            self._free.put(self._allocate(nbytes)[:nbytes])
        self._is_new = False
        self._count += 1
        return self._allocate(nbytes)[:nbytes] if nbytes else np.empty(0, np.uint8)

    def give_back(self, buffer: Buffer) -> None:
        self._free.put(buffer)

    def wake(self) -> None:
        self._free.put(None)

    def clear(self) -> None:
        """Free the idle buffers. Only the capture thread calls this, as it ends."""
        while not self._free.empty():
            self._free.get()
