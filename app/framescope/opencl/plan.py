"""A plan declares the device's work for one frame format: memory, and kernel launches in order.

Functions declare their parts of it once, when the settings or the format change. `LoadedPlan` then allocates it all,
and enqueues it for every batch of frames.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from framescope.base.settings import FunctionSettings
from framescope.opencl.memory import Constant, Frames, Memory, Output, Remembered, Zeros
from framescope.opencl.programs import Program
from framescope.opencl.sizes import GROUP_SIZE, SLACK, STRIP_ROWS, TILE_HEIGHT, TILE_WIDTH, divide_up

if TYPE_CHECKING:
    from framescope.opencl.device import Device

M = TypeVar("M", bound=Memory)
T = TypeVar("T")

_TYPE_NAMES = {"uint8": "uchar", "uint16": "ushort", "int16": "short", "float32": "float"}
_SCALAR_TYPES: dict[str, Callable[[Any], np.generic]] = {"int": np.int32, "uint": np.uint32, "float": np.float32}


class Stride(NamedTuple):
    """An argument that is known only once the plan is loaded: the bytes from one frame's part to the next."""

    memory: Memory | None


Argument = Memory | Stride | int | float | np.generic | None


class FrameFormat(NamedTuple):
    width: int
    height: int
    dtype: np.dtype[Any]
    bits: int
    limited: bool = False  # the pixels are limited-range luma, to be stretched to the full range


@dataclass(frozen=True)
class Groups:
    """The size of a launch for one frame: the work-groups along each axis, and the items of each along the first."""

    shape: tuple[int, ...]
    items: int

    @property
    def count(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class View:
    """A rectangle of the frame on the device."""

    storage: Memory
    type_name: str  # of one pixel, in OpenCL C
    origin: int  # the index of the rectangle's first pixel
    pitch: int
    x: int
    y: int
    width: int
    height: int

    @property
    def arguments(self) -> tuple[Argument, ...]:
        """What a kernel declares as VIEW(type), for a launch with arguments by position."""
        return self.storage, self.origin, self.pitch, self.width, self.height

    @property
    def by_name(self) -> dict[str, Argument]:
        """What a kernel may take from the argument `view`."""
        place = {"origin": self.origin, "pitch": self.pitch, "left": self.x, "top": self.y}
        return {"image": self.storage, **place, "width": self.width, "height": self.height}


@dataclass(frozen=True)
class Launch:
    owner: str
    program: Program
    kernel: str
    groups: Groups
    arguments: tuple[Argument, ...]

    @property
    def takes_batches(self) -> bool:
        """Whether the kernel can find each frame's memory: it is told the stride of all that differs by frame."""
        strided = {argument.memory for argument in self.arguments if isinstance(argument, Stride)}
        return all(each in strided for each in self.arguments if isinstance(each, Memory) and each.per_frame)


class Plan:
    """The kernels run in the order they are declared, and then the outputs are downloaded."""

    def __init__(self, device: "Device", format: FrameFormat) -> None:
        self.device = device
        self.style = device.style
        self.format = format
        self.bits = format.bits
        self.keep_planes = False  # the caller wants whole planes back from the function that is declaring its part
        self.memory: dict[tuple[str, int], Memory] = {}  # by its owner, and its number among the owner's
        self.launches: list[Launch] = []
        self.has_before = False  # during `collect`: the frame follows one of the same format
        self.interval: float | None = None  # during `collect`: the seconds since that frame
        self._owner = ""
        self._counts: Counter[str] = Counter()
        self._shared: dict[Hashable, Any] = {}
        self.frames = self._add(Frames(format.width * format.height * format.dtype.itemsize + 2 * SLACK))

    def begin(self, owner: str, keep_planes: bool = False) -> None:
        """What is declared from now on belongs to this function, and counts towards its time."""
        self._owner, self.keep_planes = owner, keep_planes

    def shared(self, step: Callable[..., T], *arguments: Hashable) -> T:
        """Declare `step(plan, *arguments)` and return what it returns, once however many functions ask for it."""
        key = (step, *arguments)
        if key not in self._shared:
            self._shared[key] = step(self, *arguments)
        result: T = self._shared[key]
        return result

    def pixels(self, settings: FunctionSettings) -> View:
        """The function's region at full depth."""
        return self._view(self.frames, self.format.dtype, settings)

    def pixels8(self, settings: FunctionSettings) -> View:
        """The function's region, reduced to its top eight bits."""
        if self.format.dtype == np.uint8:
            return self.pixels(settings)
        return self._view(self.shared(_narrow), np.dtype(np.uint8), settings)

    def tiles(self, view: View) -> Groups:
        """GPU style: a work-group for each tile. CPU style: an item for each strip of rows."""
        if self.style == "cpu":
            return Groups((divide_up(view.height, STRIP_ROWS),), 1)
        return Groups((divide_up(view.width, TILE_WIDTH), divide_up(view.height, TILE_HEIGHT)), GROUP_SIZE)

    def rows(self, view: View) -> Groups:
        """GPU style: a work-group for each row. CPU style: an item for each strip of rows."""
        return self.tiles(view) if self.style == "cpu" else Groups((view.height,), GROUP_SIZE)

    def bands(self, view: View) -> Groups:
        """Just enough groups to fill the device, for kernels that pay a fixed cost in each. See `band_of_rows`."""
        return self.groups(min(view.height, 2 * self.device.compute_units))

    def groups(self, count: int) -> Groups:
        """That many work-groups of the style's usual size: GROUP_SIZE items on a GPU, and one on a CPU."""
        return Groups((count,), 1 if self.style == "cpu" else GROUP_SIZE)

    def items(self, count: int) -> Groups:
        """At least that many items, in work-groups of GROUP_SIZE."""
        return Groups((divide_up(count, GROUP_SIZE),), GROUP_SIZE)

    def program(self, name: str, folder: Path | None = None, **defines: int | str) -> Program:
        """`cpu/NAME.cl` in the CPU style if there is one, else `gpu/NAME.cl`, from our kernels or `folder`.

        Each new set of defines is a build of seconds, so pass what a slider can change as an argument instead.
        """
        return self.device.program(name, folder, defines)

    def scratch(self, nbytes: int, zeroed: bool = False) -> Memory:
        """Working memory for one frame's kernels, cleared for each frame if `zeroed`."""
        memory = self._add(Memory(nbytes))
        if zeroed:
            self._clear(memory, nbytes)
        return memory

    def remembered(self, nbytes: int) -> Remembered:
        """Working memory of which kernels also see what the frame before left in it.

        A first frame sees zeros, or what some other frame left. `collect` must then ignore the kernels' results, and
        knows it by `has_before`.
        """
        memory = self._add(Remembered(nbytes))
        self._add(memory.last_frame)
        return memory

    def zeros(self, nbytes: int) -> Memory:
        """Working memory that is cleared once, not for each frame."""
        return self._add(Zeros(nbytes))

    def constant(self, values: NDArray[Any]) -> Memory:
        """A table that is uploaded once."""
        return self._add(Constant(values))

    def output(self, dtype: DTypeLike, header: int, *, zeroed: bool = False, rows: int = 0, columns: int = 1) -> Output:
        """`header` values, cleared for each frame if `zeroed`, followed by room for a list of rows."""
        output = self._add(Output(dtype, header, rows, columns))
        if zeroed:
            self._clear(output, output.header_bytes)
        return output

    def launch(
        self, program: Program, kernel: str, groups: Groups, /, *in_order: Argument, **by_name: Argument | View
    ) -> None:
        """Run a kernel for every frame, with its arguments either by name or all in order. None is a null pointer.

        By name, `view` stands for any of the parameters in `View.by_name`, and strides are filled in.
        In order, Python's ints and flags are passed as `int`, and its floats as `float`.
        """
        if in_order and by_name:
            raise TypeError(f"pass the arguments of kernel {kernel} either all by name or all in order")
        arguments = _put_in_order(program, kernel, by_name) if by_name else in_order
        if groups.count:
            self.launches.append(Launch(self._owner, program, kernel, groups, arguments))

    def _add(self, memory: M) -> M:
        self.memory[self._owner, self._counts[self._owner]] = memory
        self._counts[self._owner] += 1
        return memory

    def _clear(self, memory: Memory, nbytes: int) -> None:
        count = divide_up(nbytes, 4)
        self.launch(self.program("clear"), "clear", self.items(count), words=memory, count=count)

    def _view(self, storage: Memory, dtype: np.dtype[Any], settings: FunctionSettings) -> View:
        pitch = self.format.width
        x, y, width, height = settings.region_in(pitch, self.format.height)
        origin = SLACK // dtype.itemsize + y * pitch + x
        return View(storage, _TYPE_NAMES[dtype.name], origin, pitch, x, y, width, height)


def _narrow(plan: Plan) -> Memory:
    """Reduce the whole frame to its top eight bits."""
    count = plan.format.width * plan.format.height
    narrowed = plan.scratch(count + 2 * SLACK)
    runs = plan.items(divide_up(count, 16))
    plan.launch(
        plan.program("narrow"), "narrow", runs, deep=plan.frames, count=count, shift=plan.bits - 8, bytes=narrowed
    )
    return narrowed


def _put_in_order(program: Program, kernel: str, by_name: dict[str, Argument | View]) -> tuple[Argument, ...]:
    given: dict[str, Any] = dict(by_name)
    parameters = program.parameters(kernel)
    view = given.pop("view", None)
    if unknown := given.keys() - {parameter.name for parameter in parameters}:
        raise TypeError(f"kernel {kernel} has no parameter {min(unknown)}")
    if view is not None:
        given = view.by_name | given

    arguments: list[Argument] = []
    for name, type_name in parameters:
        stem, _, suffix = name.rpartition("_")
        if name in given:
            arguments.append(given[name] if type_name == "pointer" else _SCALAR_TYPES[type_name](given[name]))
        elif suffix == "stride" and stem in given:
            arguments.append(Stride(given[stem]))
        elif suffix == "before" and isinstance(given.get(stem), Remembered):
            arguments.append(given[stem].last_frame)
        else:
            raise TypeError(f"kernel {kernel} needs the argument {name}")
    return tuple(arguments)
