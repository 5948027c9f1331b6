"""The device memory that a plan declares. It gets its buffers when the plan is loaded.

The stage has two slots, and each holds a batch of one or more frames. A frame's *place* is its slot times the
batch's capacity, plus its index in the batch. Memory that differs from frame to frame is one buffer for the batch,
with each frame's part `stride` bytes after the last.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray

from framescope.opencl.device import Device, device_errors
from framescope.opencl.sizes import round_up

SLOTS = 2

_ALIGNMENT = 256  # of each frame's part; enough for every vector type
_ZERO = np.zeros(1, np.uint32)


class Memory:
    """Working memory for each frame. Both slots share it, since their kernels never run at once."""

    copies = 1  # how many buffers serve the two slots
    per_frame = True

    def __init__(self, nbytes: int) -> None:
        self.nbytes = round_up(max(nbytes, 1), _ALIGNMENT)
        self.stride = 0
        self.buffers: list[cl.Buffer] = []

    def in_slot(self, slot: int) -> cl.Buffer:
        return self.buffers[slot % self.copies]

    def load(self, device: Device, capacity: int, earlier: "Memory | None") -> None:
        """Get buffers for batches of `capacity` frames. Those of `earlier` are taken over if they are large enough."""
        frames = capacity if self.per_frame else 1
        self.stride = self.nbytes if frames > 1 else 0
        size = self.nbytes * frames
        if earlier is not None and len(earlier.buffers) == self.copies and earlier.buffers[0].size >= size:
            self.buffers = earlier.buffers
        else:
            self.buffers = [device.buffer(size) for _ in range(self.copies)]


class Frames(Memory):
    """The uploaded pixels. Each slot has its own, so that one is filled while the other is analysed."""

    copies = SLOTS


class Zeros(Memory):
    """Working memory that is cleared once, when the plan is loaded."""

    def load(self, device: Device, capacity: int, earlier: Memory | None) -> None:
        super().load(device, capacity, earlier)
        cl.enqueue_fill_buffer(device.transfer, self.buffers[0], _ZERO, 0, self.buffers[0].size).wait()


class LastFrame(Zeros):
    """What the last frame of the batch before left in some working memory."""

    per_frame = False


class Remembered(Memory):
    """Working memory of which a kernel also sees the frame before's. See WITH_BEFORE in common.h."""

    def __init__(self, nbytes: int) -> None:
        super().__init__(nbytes)
        self.last_frame = LastFrame(nbytes)

    def remember(self, queue: cl.CommandQueue, count: int, wait_for: list[cl.Event] | None) -> cl.Event:
        """Keep what the last of a batch's `count` frames left, for the first frame of the next batch."""
        source, target = self.buffers[0], self.last_frame.buffers[0]
        offset = (count - 1) * self.stride
        return cl.enqueue_copy(queue, target, source, byte_count=self.nbytes, src_offset=offset, wait_for=wait_for)


class Constant(Memory):
    """A table that all frames share."""

    per_frame = False

    def __init__(self, values: NDArray[Any]) -> None:
        super().__init__(values.nbytes)
        self._values = np.ascontiguousarray(values)

    def load(self, device: Device, capacity: int, earlier: Memory | None) -> None:
        super().load(device, capacity, earlier)
        if self._values.size:
            cl.enqueue_copy(device.transfer, self.buffers[0], self._values)


class Output(Memory):
    """What a function's kernels hand to the host: a header of fixed length, then a list of rows.

    The number of rows is known only afterwards, and a list can have room for millions. So each frame downloads a
    little more than the last one needed, and `rows` fetches the rest in the rare frame where that was too few.

    What is read from it stays valid. It is copied out once for a whole batch, since NumPy releases the interpreter's
    lock for each large copy, and getting that back can take longer than the copy.
    """

    copies = SLOTS

    def __init__(self, dtype: DTypeLike, header: int, rows: int, columns: int) -> None:
        self._dtype = np.dtype(dtype)
        super().__init__((header + rows * columns) * self._dtype.itemsize)
        self._header, self._most_rows, self._columns = header, rows, columns
        self.header_bytes = header * self._dtype.itemsize
        self._expected_rows = min(rows, 4096)
        self._pinned: list[NDArray[np.uint8]] = [np.empty(0, np.uint8)] * SLOTS
        self._downloaded: list[NDArray[Any]] = [np.empty(0, np.uint8)] * SLOTS  # a row for each frame
        self._copied_out: list[dict[object, Any]] = [{} for _ in range(SLOTS)]  # from those, by what made each

    def load(self, device: Device, capacity: int, earlier: Memory | None) -> None:
        super().load(device, capacity, earlier)
        self._device, self._capacity = device, capacity
        if isinstance(earlier, Output):
            self._pinned = list(earlier._pinned)
            self._expected_rows = min(earlier._expected_rows, self._most_rows)
        for slot in range(SLOTS):
            self._make_room(slot)

    def download(self, queue: cl.CommandQueue, slot: int, count: int, wait_for: list[cl.Event] | None) -> cl.Event:
        """Start copying the headers and the expected rows of the slot's first `count` frames to the host."""
        length = self._make_room(slot)
        target = self._pinned[slot][: count * length]
        self._downloaded[slot] = target.view(self._dtype).reshape(count, -1)
        self._copied_out[slot] = {}
        if count == 1:
            return cl.enqueue_copy(queue, target, self.buffers[slot], is_blocking=False, wait_for=wait_for)
        return cl.enqueue_copy(  # type: ignore[call-overload, no-any-return]  # the stubs misname buffer_origin
            queue,
            target,
            self.buffers[slot],
            buffer_origin=(0, 0),
            host_origin=(0, 0),
            region=(length, count),
            buffer_pitches=(self.stride,),
            host_pitches=(length,),
            is_blocking=False,
            wait_for=wait_for,
        )

    def header(self, place: int) -> NDArray[Any]:
        """The header of the frame at this place."""
        header: NDArray[Any] = self.from_headers(place, np.ndarray.copy)
        return header

    def from_headers(self, place: int, convert: Callable[[NDArray[Any]], Any]) -> Any:
        """This frame's entry in `convert(headers)`, which is called once for a batch, with a row for each frame.

        `convert` must be the same object each time, and return no view of the headers.
        """
        slot, index = divmod(place, self._capacity)
        copied = self._copied_out[slot]
        if convert not in copied:
            copied[convert] = convert(self._downloaded[slot][:, : self._header])
        return copied[convert][index]

    def rows(self, place: int, count: int) -> NDArray[Any]:
        """The first `count` rows, or all there is room for."""
        slot, index = divmod(place, self._capacity)
        copied = self._copied_out[slot]
        if "rows" not in copied:
            lists = self._downloaded[slot][:, self._header :]
            length = lists.shape[1] // self._columns
            copied["rows"] = lists[:, : length * self._columns].copy().reshape(len(lists), length, self._columns)
            self._expected_rows = 0
        rows: NDArray[Any] = copied["rows"][index, :count]
        if len(rows) < count and len(rows) < self._most_rows:
            rows = np.empty((min(count, self._most_rows), self._columns), self._dtype)
            offset = index * self.stride + self.header_bytes
            with device_errors(self._device.name):
                cl.enqueue_copy(self._device.transfer, rows, self.buffers[slot], src_offset=offset)
        if (wanted := count + count // 8 + 256) > self._expected_rows:
            self._expected_rows = min(wanted, self._most_rows)
        return rows

    def _make_room(self, slot: int) -> int:
        """Pin enough memory for the slot's next download. Returns the bytes that each frame will take of it."""
        length = max(self._header + self._expected_rows * self._columns, 1) * self._dtype.itemsize
        if self._capacity * length > len(self._pinned[slot]):
            self._pinned[slot] = self._device.pinned(self._capacity * min(2 * length, self.nbytes))
        return length


def sums_of(headers: NDArray[Any]) -> list[int]:
    """For `Output.from_headers`: each frame's sum, which wraps round as the type does."""
    sums: list[int] = headers.sum(axis=1).tolist()
    return sums
