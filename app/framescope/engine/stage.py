"""The double-buffered stage: while one frame computes, the next is uploaded.

    transfer queue   | upload n | upload n+1 |
    compute queue               | kernels n          | kernels n+1          |
    download queue                                   | results n |          | results n+1 |

One thread drives a stage, and keeps at most two frames in it.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from framescope.base.settings import FunctionSettings
from framescope.errors import SettingsError
from framescope.functions.base import Function, HostFrame
from framescope.functions.instances import Instance
from framescope.opencl.chain import Chain
from framescope.opencl.device import Device, device_errors
from framescope.opencl.devices import DeviceChoice, DeviceUser
from framescope.opencl.memory import SLACK, SLOTS, PerSlot
from framescope.opencl.plan import FrameFormat, Plan

Functions = Mapping[str, FunctionSettings]
Parts = dict[str, Any]

# Seconds between the frames whose steps are timed. Timing delays a frame, so the gap grows while nothing changes.
_SHORTEST_TIMING_GAP, _LONGEST_TIMING_GAP = 0.02, 2.0

# A device's times are believed only between these bounds: seconds, and a multiple of the frame's time on the host.
_SHORTEST_KERNEL, _CLOCK_MARGIN = 2e-7, 1.5


class Job(Protocol):
    """One frame on its way through a stage. Its image must stay untouched until it is collected or abandoned."""

    def collect(self, previous: Parts) -> Parts:
        """Wait, and return each function's result. `previous` holds those of the frame before."""

    def abandon(self) -> None:
        """Wait, and ignore the results."""

    def seconds(self) -> dict[str, float]:
        """Once it is done: how long the upload and each function took on the device. Only some frames are timed."""


class Stage(Protocol):
    device_name: str
    is_gpu: bool

    def allocate(self, nbytes: int) -> NDArray[np.uint8]:
        """Memory that this stage uploads from fastest. Any thread may call it."""

    def time_next_frame(self) -> None:
        """Make sure that the next job has `seconds`."""

    def submit(self, image: NDArray[Any], bits: int, functions: Functions, keep: frozenset[str]) -> Job:
        """Start on a C-contiguous image. Functions named in `keep` also return whole planes."""


def stage_on(device: Device | None) -> Stage:
    return ReferenceStage() if device is None else OpenCLStage(device)


def open_stage(device: DeviceChoice) -> DeviceUser[Stage]:
    return DeviceUser(device, stage_on)


def _function(name: str, settings: FunctionSettings) -> Any:
    return Instance.of(name, settings).function


def _check_regions(functions: Functions, width: int, height: int) -> None:
    for name, settings in functions.items():
        try:
            settings.region_in(width, height)
        except SettingsError as error:
            raise SettingsError(f"{name}.{error}") from None


@dataclass(frozen=True)
class _Configured:
    settings: FunctionSettings
    plan: Plan
    function: Function[Any, Any]


class OpenCLStage:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.device_name = device.name
        self.is_gpu = not device.is_cpu
        self._format: FrameFormat | None = None
        self._frames = PerSlot(())
        self._configured: dict[str, _Configured] = {}
        self._in_start_order: list[tuple[str, Plan]] = []
        self._request: tuple[Functions, frozenset[str]] | None = None
        self._next_slot = 0
        self._last_events: list[cl.Event] = []  # of the compute queues
        self.time_next_frame()

    def allocate(self, nbytes: int) -> NDArray[np.uint8]:
        with device_errors(self.device_name):
            return self.device.pinned(nbytes)

    def time_next_frame(self) -> None:
        self._next_timing, self._timing_gap = 0.0, _SHORTEST_TIMING_GAP

    def submit(self, image: NDArray[Any], bits: int, functions: Functions, keep: frozenset[str]) -> "OpenCLJob":
        device, slot, submitted = self.device, self._next_slot, time.perf_counter()
        with device_errors(self.device_name):
            self._configure(FrameFormat(image.shape[1], image.shape[0], image.dtype, bits), functions, keep)
            timed = self._is_timing_due()
            transfer = device.timed_transfer if timed else device.transfer
            compute = device.timed_compute if timed else device.compute
            upload = cl.enqueue_copy(transfer, self._frames.buffers[slot], image, dst_offset=SLACK, is_blocking=False)
            transfer.flush()

            # The last frame may be on the other compute queue, and it shares scratch memory with this one.
            clears = Chain(compute, self._last_events)
            others = [event for _, plan in self._in_start_order for event in plan.enqueue_clears(slot, clears)]
            kernels = Chain(compute, [upload, *clears.ends])
            events = {"upload": [upload]}
            for name, plan in self._in_start_order:
                events[name] = plan.enqueue_kernels(slot, kernels)
            compute.flush()
            self._next_slot = (slot + 1) % SLOTS
            self._last_events = clears.ends if upload in kernels.ends else kernels.ends  # there may be no kernel

            # A GPU that several processes share goes over to the next whenever a copy interrupts the kernels.
            # With the downloads among them, four processes got a third as much done.
            downloads = Chain(device.download, kernels.ends)
            for _, plan in self._in_start_order:
                others += plan.enqueue_downloads(slot, downloads)
            device.download.flush()
        return OpenCLJob(device, slot, self._configured, events, others, timed, submitted)

    def _is_timing_due(self) -> bool:
        now = time.perf_counter()
        if now < self._next_timing:
            return False
        self._next_timing = now + self._timing_gap
        self._timing_gap = min(4 * self._timing_gap, _LONGEST_TIMING_GAP)
        return True

    def _configure(self, format: FrameFormat, functions: Functions, keep: frozenset[str]) -> None:
        """Plan again only the functions whose settings changed. A frame in flight keeps its own plans alive."""
        if format == self._format and (functions, keep) == self._request:
            return
        _check_regions(functions, format.width, format.height)
        self._request, self._in_start_order = None, []
        self.time_next_frame()
        if format != self._format:
            self._format, self._configured = None, {}
            size = format.width * format.height * format.dtype.itemsize + 2 * SLACK
            self._frames = PerSlot(tuple(self.device.buffer(size) for _ in range(SLOTS)))
            self._format = format
        self._configured = {
            name: old
            for name, old in self._configured.items()
            if old.settings == functions.get(name) and old.plan.keep_planes == (name in keep)
        }

        def configure(name: str) -> _Configured:
            plan = Plan(self.device, format, self._frames, keep_planes=name in keep)
            return _Configured(functions[name], plan, _function(name, functions[name])(functions[name], plan))

        self._configured = {name: self._configured.get(name) or configure(name) for name in functions}
        names = sorted(functions, key=lambda name: not _function(name, functions[name]).starts_first)
        self._in_start_order = [(name, self._configured[name].plan) for name in names]
        self._request = (functions, keep)


@dataclass
class OpenCLJob:
    device: Device
    slot: int
    configured: dict[str, _Configured]
    events: dict[str, list[cl.Event]]
    others: list[cl.Event]  # the clears, then the downloads
    timed: bool
    submitted: float  # by the host's clock, as are the two below
    waited: float = 0.0
    done: float = 0.0

    def collect(self, previous: Parts) -> Parts:
        with device_errors(self.device.name):
            self._wait()
            return {name: c.function.collect(self.slot, previous.get(name)) for name, c in self.configured.items()}

    def abandon(self) -> None:
        with device_errors(self.device.name):
            self._wait()

    def spans(self) -> dict[str, tuple[int, int]]:
        """When each step started and ended, in nanoseconds of the device's clock."""
        if not self.timed:
            return {}
        steps = {name: self.events[name] for name in ("upload", *self.configured)}
        return {name: (events[0].profile.start, events[-1].profile.end) for name, events in steps.items() if events}

    def seconds(self) -> dict[str, float]:
        """Some drivers have no working clock. Then the one step "device" is how long the host waited."""
        seconds = {name: (end - start) * 1e-9 for name, (start, end) in self.spans().items()}
        kernels = sum(value for name, value in seconds.items() if name != "upload")
        too_short = len(seconds) > 1 and kernels < _SHORTEST_KERNEL
        if too_short or not all(
            0 <= value <= _CLOCK_MARGIN * (self.done - self.submitted) for value in seconds.values()
        ):
            return {"device": self.waited}
        return seconds

    def _wait(self) -> None:
        started = time.perf_counter()
        self.device.wait([event for events in self.events.values() for event in events] + self.others)
        self.done = time.perf_counter()
        self.waited += self.done - started


class ReferenceStage:
    """The same interface on plain NumPy."""

    device_name = "reference"
    is_gpu = False

    def allocate(self, nbytes: int) -> NDArray[np.uint8]:
        return np.empty(nbytes, np.uint8)

    def time_next_frame(self) -> None:
        pass  # every frame is timed

    def submit(self, image: NDArray[Any], bits: int, functions: Functions, keep: frozenset[str]) -> "ReferenceJob":
        _check_regions(functions, image.shape[1], image.shape[0])
        return ReferenceJob(image, bits, functions, keep)


@dataclass
class ReferenceJob:
    image: NDArray[Any]
    bits: int
    functions: Functions
    keep: frozenset[str]
    _seconds: dict[str, float] = field(default_factory=dict)

    def collect(self, previous: Parts) -> Parts:
        parts = {}
        for name, settings in self.functions.items():
            started = time.perf_counter()
            frame = HostFrame(self.image, self.bits, name in self.keep)
            parts[name] = _function(name, settings).reference(settings, frame, previous.get(name))
            self._seconds[name] = time.perf_counter() - started
        return parts

    def abandon(self) -> None:
        pass

    def seconds(self) -> dict[str, float]:
        return self._seconds
