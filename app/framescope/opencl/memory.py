"""Buffers that kernels write and the host reads."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray

if TYPE_CHECKING:
    from framescope.opencl.device import Device

SLOTS = 2

# Kernels may read, and must ignore, up to this many bytes before and after an image, so vector loads need no edge case.
SLACK = 256


@dataclass(frozen=True)
class PerSlot:
    """A kernel argument that is another buffer in each slot."""

    buffers: tuple[cl.Buffer, ...]


class Output:
    """What a function's kernels hand to the host: a header of fixed length, then a list of rows.

    The number of rows is known only afterwards, and a list can have room for millions. So each frame downloads a
    little more than the last one needed, and `rows` fetches the rest in the rare frame where that was too few.
    """

    def __init__(self, device: "Device", dtype: DTypeLike, header: int, rows: int, columns: int) -> None:
        self._device = device
        self._dtype = np.dtype(dtype)
        self._header, self._capacity, self._columns = header, rows, columns
        self.header_bytes = header * self._dtype.itemsize
        size = (header + rows * columns) * self._dtype.itemsize
        self.storage = PerSlot(tuple(device.buffer(size) for _ in range(SLOTS)))
        self._expected_rows = min(rows, 4096)
        self._pinned = [self._pin(self._expected_rows) for _ in range(SLOTS)]
        self._downloaded = list(self._pinned)

    def download(self, queue: cl.CommandQueue, slot: int, wait_for: list[cl.Event] | None) -> cl.Event:
        target = self._downloaded[slot] = self._pinned[slot][: self._header + self._expected_rows * self._columns]
        return cl.enqueue_copy(queue, target, self.storage.buffers[slot], is_blocking=False, wait_for=wait_for)

    def header(self, slot: int) -> NDArray[Any]:
        """A copy of the header."""
        return self._downloaded[slot][: self._header].copy()

    def rows(self, slot: int, count: int) -> NDArray[Any]:
        """A copy of the first `count` rows, or of all there is room for."""
        count = min(count, self._capacity)
        length = count * self._columns
        values = self._downloaded[slot][self._header : self._header + length].copy()
        if len(values) < length:
            values = np.empty(length, self._dtype)
            cl.enqueue_copy(self._device.transfer, values, self.storage.buffers[slot], src_offset=self.header_bytes)
        self._expected_rows = min(count + count // 4 + 256, self._capacity)
        if self._header + self._expected_rows * self._columns > len(self._pinned[slot]):
            self._pinned[slot] = self._pin(min(2 * self._expected_rows, self._capacity))
        return values.reshape(count, self._columns)

    def _pin(self, rows: int) -> NDArray[Any]:
        return self._device.pinned((self._header + rows * self._columns) * self._dtype.itemsize).view(self._dtype)
