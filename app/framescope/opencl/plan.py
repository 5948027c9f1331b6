"""A plan is one function's device work for one frame size: declared once, enqueued for every frame.

All building, allocating and setting of arguments happens while it is declared, so enqueueing never blocks.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray

from framescope.base.settings import FunctionSettings
from framescope.opencl.chain import Chain
from framescope.opencl.launch import check_limits, enqueue_kernel
from framescope.opencl.memory import SLACK, SLOTS, Output, PerSlot

if TYPE_CHECKING:
    from framescope.opencl.device import Device

# These three match common.h.
GROUP_SIZE = 256
TILE = (64, 32)
STRIP_ROWS = 32

_TYPE_NAMES = {"uint8": "uchar", "uint16": "ushort", "int16": "short", "float32": "float"}
_ZERO = np.zeros(1, np.uint32)

Launch = tuple[cl.Kernel, tuple[int, ...], tuple[int, ...]]  # with its global and local size
Argument = cl.Buffer | PerSlot | Output | int | float | np.generic | None


def divide_up(value: int, divisor: int) -> int:
    return -(-value // divisor)


def round_up(value: int, multiple: int) -> int:
    return divide_up(value, multiple) * multiple


@dataclass(frozen=True)
class FrameFormat:
    width: int
    height: int
    dtype: np.dtype[Any]
    bits: int


@dataclass(frozen=True)
class Groups:
    """The size of a launch: how many work-groups along each axis, and how many items each has along the first."""

    shape: tuple[int, ...]
    items: int

    @property
    def count(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class View:
    """A rectangle of the frame on the device."""

    storage: PerSlot | cl.Buffer
    type_name: str  # of one pixel, in OpenCL C
    origin: int  # the index of the rectangle's first pixel
    pitch: int
    x: int
    y: int
    width: int
    height: int

    @property
    def arguments(self) -> tuple[Argument, ...]:
        """What a kernel declares as VIEW(type)."""
        return self.storage, self.origin, self.pitch, self.width, self.height


class Plan:
    """What is `zeroed` is cleared, the kernels run in the order they are declared, and the outputs are downloaded."""

    def __init__(self, device: "Device", format: FrameFormat, frames: PerSlot, keep_planes: bool = False) -> None:
        self.device = device
        self.style = device.style
        self.bits = format.bits
        self.keep_planes = keep_planes  # the caller wants whole planes back
        self._format = format
        self._frames = frames
        self._narrowed: cl.Buffer | None = None
        self._clears: list[list[tuple[cl.Buffer, int]]] = [[] for _ in range(SLOTS)]
        self._launches: list[list[Launch]] = [[] for _ in range(SLOTS)]
        self._outputs: list[Output] = []
        self._arguments: list[Argument] = []  # a kernel does not keep its buffers alive

    def pixels(self, settings: FunctionSettings) -> View:
        """The function's region at full depth."""
        return self._view(self._frames, self._format.dtype, settings)

    def pixels8(self, settings: FunctionSettings) -> View:
        """The function's region, reduced to its top eight bits."""
        if self._format.dtype == np.uint8:
            return self.pixels(settings)
        if self._narrowed is None:
            count = self._format.width * self._format.height
            self._narrowed = self.scratch(count + 2 * SLACK)
            groups = Groups((divide_up(count, 16 * GROUP_SIZE),), GROUP_SIZE)
            self.launch(self.program("narrow"), "narrow", groups, self._frames, count, self.bits - 8, self._narrowed)
        return self._view(self._narrowed, np.dtype(np.uint8), settings)

    def tiles(self, view: View) -> Groups:
        """GPU style: a work-group for each 64×32 tile. CPU style: an item for each strip of 32 rows."""
        if self.style == "cpu":
            return Groups((divide_up(view.height, STRIP_ROWS),), 1)
        return Groups((divide_up(view.width, TILE[0]), divide_up(view.height, TILE[1])), GROUP_SIZE)

    def rows(self, view: View) -> Groups:
        """GPU style: a work-group for each row. CPU style: an item for each strip of 32 rows."""
        return self.tiles(view) if self.style == "cpu" else Groups((view.height,), GROUP_SIZE)

    def bands(self, view: View) -> Groups:
        """Just enough groups to fill the device, for kernels that pay a fixed cost in each. See `band_of_rows`."""
        count = min(view.height, 2 * self.device.compute_units)
        return Groups((count,), 1 if self.style == "cpu" else GROUP_SIZE)

    def program(self, name: str, folder: Path | None = None, **defines: int | str) -> cl.Program:
        """`cpu/NAME.cl` in the CPU style if there is one, else `gpu/NAME.cl`, from our kernels or `folder`.

        Each new set of defines is a build of seconds, so pass what a slider can change as an argument instead.
        """
        return self.device.program(name, folder, defines)

    def scratch(self, nbytes: int, zeroed: bool = False) -> cl.Buffer:
        """Device memory for one frame's kernels. Both slots share it, since their kernels never run at once."""
        buffer = self.device.buffer(nbytes)
        if zeroed:
            self._clear(buffer, nbytes)
        return buffer

    def zeros(self, nbytes: int) -> cl.Buffer:
        """Scratch memory that is cleared once, not for each frame."""
        buffer = self.device.buffer(nbytes)
        cl.enqueue_fill_buffer(self.device.transfer, buffer, _ZERO, 0, nbytes).wait()
        return buffer

    def constant(self, values: NDArray[Any]) -> cl.Buffer:
        """A table that is uploaded once."""
        buffer = self.device.buffer(values.nbytes)
        if values.size:
            cl.enqueue_copy(self.device.transfer, buffer, np.ascontiguousarray(values))
        return buffer

    def output(self, dtype: DTypeLike, header: int, *, zeroed: bool = False, rows: int = 0, columns: int = 1) -> Output:
        """`header` values, cleared for each frame if `zeroed`, followed by room for a list of rows."""
        output = Output(self.device, dtype, header, rows, columns)
        self._outputs.append(output)
        if zeroed:
            self._clear(output, output.header_bytes)
        return output

    def launch(self, program: cl.Program, name: str, groups: Groups, *arguments: Argument) -> None:
        """Python's ints and flags are passed as `int`, its floats as `float`, and None as a null pointer."""
        if groups.count == 0:
            return
        self._arguments += arguments
        size = (groups.shape[0] * groups.items, *groups.shape[1:])
        local_size = (groups.items, *(1 for _ in groups.shape[1:]))
        for slot, launches in enumerate(self._launches):
            kernel = cl.Kernel(program, name)
            if kernel.num_args != len(arguments):
                raise TypeError(f"kernel {name} takes {kernel.num_args} arguments, not {len(arguments)}")
            check_limits(kernel, groups.items, self.device.compute.device)
            for index, argument in enumerate(arguments):
                kernel.set_arg(index, _resolve(argument, slot))
            launches.append((kernel, size, local_size))

    def enqueue_clears(self, slot: int, chain: Chain) -> list[cl.Event]:
        return [chain.add(cl.enqueue_fill_buffer, buffer, _ZERO, 0, nbytes) for buffer, nbytes in self._clears[slot]]

    def enqueue_kernels(self, slot: int, chain: Chain) -> list[cl.Event]:
        return [chain.add(enqueue_kernel, *launch) for launch in self._launches[slot]]

    def enqueue_downloads(self, slot: int, chain: Chain) -> list[cl.Event]:
        """Keep these events until they are done: dropping one blocks, holding the GIL."""
        return [chain.add(output.download, slot) for output in self._outputs]

    def run_once(self) -> None:
        """On slot 0, for work outside the stage."""
        chain = Chain(self.device.compute)
        steps = (self.enqueue_clears, self.enqueue_kernels, self.enqueue_downloads)
        self.device.wait([event for enqueue in steps for event in enqueue(0, chain)])

    def _clear(self, target: cl.Buffer | Output, nbytes: int) -> None:
        for slot, clears in enumerate(self._clears):
            clears.append((_resolve(target, slot), nbytes))

    def _view(self, storage: PerSlot | cl.Buffer, dtype: np.dtype[Any], settings: FunctionSettings) -> View:
        pitch = self._format.width
        x, y, width, height = settings.region_in(pitch, self._format.height)
        origin = SLACK // dtype.itemsize + y * pitch + x
        return View(storage, _TYPE_NAMES[dtype.name], origin, pitch, x, y, width, height)


def _resolve(argument: Argument, slot: int) -> Any:
    match argument:
        case Output():
            return argument.storage.buffers[slot]
        case PerSlot():
            return argument.buffers[slot]
        case int():
            return np.int32(argument)
        case float():
            return np.float32(argument)
        case None:
            return np.uintp(0)  # a null buffer; some releases of pyopencl refuse None itself
    return argument
