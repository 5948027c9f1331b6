"""The bounded pool that frames get their pinned memory from."""

import math
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Buffer = NDArray[np.uint8]
Allocate = Callable[[int], Buffer]

HUGE_BYTES = 30 << 20  # an 8K frame is huge
MOST_FRAMES_IN_A_BATCH = 64


def frames_in_batch(pixels: int, batch_pixels: int) -> int:
    """How many frames of this many pixels share a slot of the stage."""
    return min(max(batch_pixels // pixels, 1), MOST_FRAMES_IN_A_BATCH)


class Shelved(NamedTuple):
    """The memory for one frame, which is `stack[place]`."""

    stack: NDArray[Any]  # of frames, side by side
    place: int


class Loan(NamedTuple):
    """A frame's memory, and where it goes back to."""

    shelved: Shelved
    lender: Callable[[Shelved], None]

    def give_back(self) -> None:
        self.lender(self.shelved)


class Pool:
    """Lends memory for frames. When all is lent, the capture thread waits here until the consumer lets a frame go.

    Memory comes in stacks of one batch each. Frames come back in order, so those of a batch mostly lie side by side.
    """

    def __init__(self, allocate: Allocate, live: bool) -> None:
        self._allocate, self._live = allocate, live
        self._free: SimpleQueue[Shelved | None] = SimpleQueue()
        self._count = 0
        self._is_new = True
        self._format: tuple[tuple[int, int], np.dtype[Any]] | None = None
        self._taken_of_format = 0

    def take(self, shape: tuple[int, int], dtype: np.dtype[Any], batch: int) -> Shelved | None:
        """Memory for such a frame, or None once `wake` was called. The consumer takes `batch` frames at a time."""
        nbytes = shape[0] * shape[1] * dtype.itemsize
        if self._live:
            ahead = 2  # the waiting frame and one to fill, or the source would have to wait
        elif nbytes > HUGE_BYTES:
            ahead = 1
        else:
            ahead = batch + 2
        # Both slots, and the latest result's frame. The frame before that is held too, at the cost of reading ahead.
        held_by_consumer = 2 * batch + 1
        if (shape, dtype) != self._format:
            self._format, self._taken_of_format = (shape, dtype), 0
        self._taken_of_format += 1
        # After a change of format the stacks start small, or each image of a mixed folder would take a whole batch's.
        depth = batch if self._is_new else min(batch, self._taken_of_format)
        while True:
            if self._count < held_by_consumer + ahead and self._free.empty():
                # Pinning takes a millisecond, and even a quick consumer holds one frame while the next is filled.
                for _ in range(2 if self._is_new and batch == 1 and nbytes <= HUGE_BYTES else 1):
                    self._add_stack((depth, *shape), dtype)
                self._is_new = False
            shelved = self._free.get()
            if shelved is None or (shelved.stack.shape[1:] == shape and shelved.stack.dtype == dtype):
                return shelved
            del shelved
            self._count -= 1

    def give_back(self, shelved: Shelved) -> None:
        self._free.put(shelved)

    def wake(self) -> None:
        self._free.put(None)

    def clear(self) -> None:
        """Free the idle memory. Only the capture thread calls this, as it ends."""
        while not self._free.empty():
            self._free.get()

    def _add_stack(self, shape: tuple[int, int, int], dtype: np.dtype[Any]) -> None:
        nbytes = math.prod(shape) * dtype.itemsize
        stack = self._allocate(nbytes)[:nbytes].view(dtype).reshape(shape) if nbytes else np.empty(shape, dtype)
        self._count += len(stack)
        for place in range(len(stack)):
            self._free.put(Shelved(stack, place))
