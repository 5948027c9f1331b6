"""Chooses a device: a GPU if one works, else a CPU runtime, else the NumPy reference with a warning."""

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import pyopencl as cl

from framescope.base.notices import Notice
from framescope.errors import DeviceError, FramescopeWarning, KernelError
from framescope.opencl.device import Device, device_errors
from framescope.opencl.programs import Programs
from framescope.opencl.runtimes import all_hardware, remedy
from framescope.opencl.selftest import problem_with

DeviceChoice = str | int | Device
W = TypeVar("W")
R = TypeVar("R")


@dataclass(frozen=True)
class DeviceReport:
    index: int
    name: str
    kind: str  # "gpu", "cpu" or "simulator"
    platform: str
    driver: str
    compute_units: int
    memory: int  # bytes
    usable: bool
    verdict: str


def survey(*, fresh: bool = False) -> list[DeviceReport]:
    """Every device with its verdict. `fresh` tests again those that passed before."""
    reports = []
    for index, hardware in enumerate(all_hardware()):
        problem, kind = problem_with(index, fresh=fresh), _kind(hardware)
        passed = "passed its self-test" + ("; a simulator, used only when named" if kind == "simulator" else "")
        reports.append(
            DeviceReport(
                index,
                hardware.name.strip(),
                kind,
                hardware.platform.name,
                hardware.driver_version,
                hardware.max_compute_units,
                hardware.global_mem_size,
                usable=problem is None,
                verdict=problem or passed,
            )
        )
    return reports


def choose_device(choice: DeviceChoice, *, fall_back: bool = True) -> Device | None:
    """The device, with queues of its own; None stands for the reference. Only "auto" ever falls back to that."""
    if isinstance(choice, Device):
        return choice.with_style(choice.style)
    index = choose_index(choice, fall_back=fall_back)
    if index is None:
        return None
    with device_errors(all_hardware()[index].name):
        return Device(_programs(index))


def choose_index(choice: str | int, *, fall_back: bool = True) -> int | None:
    """As `choose_device`, without opening it."""
    if isinstance(choice, bool) or not isinstance(choice, str | int):
        raise TypeError(f"device must be auto, gpu, cpu, reference, an index or part of a name, not {choice!r}")
    wanted = str(choice).strip().lower()
    if wanted == "reference":
        return None
    problems: list[str] = []
    candidates = _candidates(wanted)
    for index in candidates:
        problem = problem_with(index)
        if problem is None:
            if problems and wanted == "auto":
                _warn(f"{problems[0]}; running on {_name(index)} instead")
            return index
        problems.append(f"{_name(index)} cannot be used: {problem}")
    if wanted != "auto":
        reason = "; ".join(problems) or f"there is none. {_listing()}"
        wants_cpu = wanted == "cpu" or any(_kind(all_hardware()[index]) == "cpu" for index in candidates)
        advice = f". To mend that, run: {remedy()}" if wants_cpu else ""
        raise DeviceError(f"device '{choice}': {reason}{advice}")
    reason = "; ".join(problems) or "no OpenCL device was found"
    if not fall_back:
        raise DeviceError(f"{reason}. To mend that, run: {remedy()}")
    _warn(f"{reason}. Running on the NumPy reference, which is far slower. To mend that, run: {remedy()}")
    return None


class DeviceUser(Generic[W]):
    """Does work on the chosen device. With "auto", it moves on to the next if that one cannot run a kernel.

    The self-test cannot foresee this, since which kernels are needed depends on the settings and the frames.
    `open` makes the `worker` for a device, or for None, the reference.
    """

    def __init__(self, choice: DeviceChoice, open: Callable[[Device | None], W]) -> None:
        self._open = open
        self._left: list[int] | None = None  # the devices to try next; None if the user named one
        if isinstance(choice, str) and choice.strip().lower() == "auto":
            index, ranked = choose_index(choice), _candidates("auto")
            self._left = [] if index is None else ranked[ranked.index(index) + 1 :]
            choice = "reference" if index is None else index
        self._use(choose_device(choice))

    def do(self, work: Callable[[W], R]) -> R:
        """Return `work(worker)`, from the first device that can do it."""
        while True:
            try:
                return work(self.worker)
            except KernelError as error:
                assert self._device is not None
                self._move_on(f"{self._device.name} cannot be used: {error}")

    def _move_on(self, problem: str) -> None:
        if self._left is None:
            raise KernelError(f"{problem}. Choose another device, or auto") from None
        while self._left:
            index = self._left.pop(0)
            if problem_with(index) is None:
                _warn(f"{problem}; running on {_name(index)} instead")
                self._use(choose_device(index))
                return
        _warn(f"{problem}. Running on the NumPy reference, which is far slower")
        self._use(None)

    def _use(self, device: Device | None) -> None:
        self._device, self.worker = device, self._open(device)


def _candidates(wanted: str) -> list[int]:
    """The devices that the words could mean, best first."""
    hardware = all_hardware()
    ranked = sorted(range(len(hardware)), key=lambda index: _rank(hardware[index]))
    if wanted in ("auto", "gpu", "cpu"):
        kinds = ("gpu", "cpu") if wanted == "auto" else (wanted,)
        return [index for index in ranked if _kind(hardware[index]) in kinds]
    if wanted.isdecimal() and int(wanted) < 100:  # a larger number is part of a name, as in "4090"
        return [index for index in ranked if index == int(wanted)]
    names = {index: f"{hardware[index].name}\n{hardware[index].platform.name}".lower() for index in ranked}
    # A name means one device: the best match is used or refused, never swapped for the next.
    return [index for index in ranked if wanted and wanted in names[index]][:1]


def _name(index: int) -> str:
    name: str = all_hardware()[index].name.strip()
    return name


def _kind(hardware: cl.Device) -> str:
    if "oclgrind" in hardware.platform.name.lower():
        return "simulator"
    return "gpu" if hardware.type & (cl.device_type.GPU | cl.device_type.ACCELERATOR) else "cpu"


def _rank(hardware: cl.Device) -> tuple[int, bool]:
    """GPUs first, and among them those with memory of their own."""
    return ("gpu", "cpu", "simulator").index(_kind(hardware)), bool(hardware.host_unified_memory)


def _listing() -> str:
    names = [f"{index} ({_name(index)})" for index in range(len(all_hardware()))]
    return f"Choose from {', '.join([*names, 'reference'])}; `framescope devices` says more"


def _warn(message: str) -> None:
    warnings.warn(FramescopeWarning(Notice("device", message)), stacklevel=5)


@functools.cache
def _programs(index: int) -> Programs:
    return Programs(all_hardware()[index])
