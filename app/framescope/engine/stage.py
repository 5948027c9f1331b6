"""The double-buffered stage: while one batch of frames computes, the next is uploaded.

    transfer queue   | upload n | upload n+1 |
    compute queue               | kernels n          | kernels n+1          |
    download queue                                   | results n |          | results n+1 |

A batch is one or more frames of the same format. Each kernel is launched once for all of them, so that they share what
Python and the driver cost. One thread drives a stage, and keeps at most two batches in it.
"""

import time
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from framescope.capture.frame import GreyImage, stacks_of
from framescope.engine import prepare
from framescope.engine.host import (
    Functions,
    HostWork,
    Parts,
    ReferenceStage,
    checked_instances,
    in_its_own_name,
    result_before,
)
from framescope.functions.base import Function
from framescope.functions.instances import Instance
from framescope.opencl.chain import Chain
from framescope.opencl.device import Device, device_errors
from framescope.opencl.device_image import DeviceImage, DeviceImagePool
from framescope.opencl.devices import DeviceChoice, DeviceUser
from framescope.opencl.loaded import LoadedPlan
from framescope.opencl.memory import SLOTS, Output, sums_of
from framescope.opencl.plan import FrameFormat, Plan

# The pixels of a batch. A GPU needs many to keep busy; a CPU is better served by its caches than by large batches.
_GPU_BATCH_PIXELS, _CPU_BATCH_PIXELS = 1 << 25, 1 << 20

# Seconds between the batches whose steps are timed. Timing delays a batch, so the gap grows while nothing changes.
_SHORTEST_TIMING_GAP, _LONGEST_TIMING_GAP = 0.02, 2.0

# A device's times are believed only between these bounds: seconds, and a multiple of the batch's time on the host.
_SHORTEST_KERNEL, _CLOCK_MARGIN = 2e-7, 1.5


class Job(Protocol):
    """A batch on its way through a stage. Its pixels must stay untouched until it is collected or abandoned."""

    count: int  # how many of the submitted frames the stage took

    def collect(self, index: int, previous: Parts) -> Parts:
        """Wait, and return each function's result for one frame. `previous` holds those of the frame before."""

    def digest(self, index: int) -> int | None:
        """After `collect`: the frame's digest, if it was to be kept."""

    def device_image(self, index: int) -> DeviceImage | None:
        """After `collect`: the frame on the device, if it was to be kept there."""

    def abandon(self) -> None:
        """Wait, and ignore the results."""

    def seconds(self) -> dict[str, float]:
        """After `collect`: how long the upload and each function took for a frame. Only some batches are timed."""


class Stage(Protocol):
    device_name: str
    is_gpu: bool
    batch_pixels: int  # about as many as are worth putting in one batch

    def allocate(self, nbytes: int) -> NDArray[np.uint8]:
        """Memory that this stage uploads from fastest. Any thread may call it."""

    def time_next_batch(self) -> None:
        """Make sure that the next job has `seconds`."""

    def submit(
        self,
        frames: Sequence[GreyImage],
        functions: Functions,
        keep: frozenset[str],
        before: GreyImage | None = None,
        most_frames: int = 1,
    ) -> Job:
        """Start on as many of the frames as fit a slot. They have one format, and so has the frame `before` them.

        `keep` names the functions that also return whole planes, and "digest". `most_frames` is how many to make
        room for. When the functions change, earlier jobs must have been collected or abandoned.
        """


def stage_on(device: Device | None) -> Stage:
    return ReferenceStage() if device is None else OpenCLStage(device)


def open_stage(device: DeviceChoice) -> DeviceUser[Stage]:
    return DeviceUser(device, stage_on)


def analyse_one(stage: Stage, frame: GreyImage, functions: Functions, keep: frozenset[str]) -> Parts:
    """The results of a lone frame."""
    return stage.submit([frame], functions, keep).collect(0, {})


class _Request(NamedTuple):
    format: FrameFormat
    functions: Functions
    keep: frozenset[str]
    most_frames: int


@dataclass(frozen=True)
class _Prepared:
    """What serves one request."""

    loaded: LoadedPlan
    instances: list[Instance]
    on_device: dict[str, Function[Any, Any]]
    on_host: dict[str, HostWork]
    digest: Output | None
    images: DeviceImagePool | None
    keep: frozenset[str]


class OpenCLStage:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.device_name = device.name
        self.is_gpu = not device.is_cpu
        self.batch_pixels = _GPU_BATCH_PIXELS if self.is_gpu else _CPU_BATCH_PIXELS
        self._setup: _Prepared | None = None
        self._request: _Request | None = None
        self._on_host: dict[str, HostWork] = {}
        self._next_slot = 0
        # The frame whose work the plan's remembered memory holds. Weak, since a frame keeps its source's buffers alive.
        self._last_frame: weakref.ref[GreyImage] | None = None
        self._last_events: list[cl.Event] = []  # of the compute queues
        self.time_next_batch()

    def allocate(self, nbytes: int) -> NDArray[np.uint8]:
        with device_errors(self.device_name):
            return self.device.pinned(nbytes)

    def time_next_batch(self) -> None:
        self._next_timing, self._timing_gap = 0.0, _SHORTEST_TIMING_GAP

    def submit(
        self,
        frames: Sequence[GreyImage],
        functions: Functions,
        keep: frozenset[str],
        before: GreyImage | None = None,
        most_frames: int = 1,
    ) -> "OpenCLJob":
        with device_errors(self.device_name):
            setup = self._set_up(frames[0], functions, keep, most_frames)
            last_frame = self._last_frame() if self._last_frame else None
            if setup.loaded.remembered and before is not None and before is not last_frame:
                self._enqueue(setup, [before], None, timed=False).abandon()
            job = self._enqueue(setup, frames[: setup.loaded.capacity], before, self._is_timing_due())
        self._next_slot = (self._next_slot + 1) % SLOTS
        return job

    def _enqueue(
        self, setup: _Prepared, frames: Sequence[GreyImage], before: GreyImage | None, timed: bool
    ) -> "OpenCLJob":
        device, loaded, slot = self.device, setup.loaded, self._next_slot
        job = OpenCLJob(device, setup, slot * loaded.capacity, frames, before, timed, time.perf_counter())
        transfer = device.timed_transfer if timed else device.transfer
        compute = device.timed_compute if timed else device.compute
        uploads = [loaded.enqueue_upload(slot, index, pixels, transfer) for index, pixels in stacks_of(frames)]
        transfer.flush()

        # The last batch may be on the other compute queue, and it shares working memory with this one.
        kernels = Chain(compute, [uploads[-1], *self._last_events])
        job.events = {"upload": uploads, **loaded.enqueue_kernels(slot, len(frames), kernels)}
        compute.flush()
        self._last_frame = weakref.ref(frames[-1])
        if loaded.plan.launches:
            self._last_events = kernels.ends

        # A GPU that several processes share goes over to the next whenever a copy interrupts the kernels.
        # With the downloads among them, four processes got a third as much done.
        after = Chain(device.download, kernels.ends)
        job.downloads = loaded.enqueue_downloads(slot, len(frames), after)
        if setup.images is not None:
            job.images = [setup.images.take() for _ in frames]
            job.downloads += [loaded.enqueue_keep(slot, index, image, after) for index, image in enumerate(job.images)]
        device.download.flush()
        return job

    def _is_timing_due(self) -> bool:
        now = time.perf_counter()
        if now < self._next_timing:
            return False
        self._next_timing = now + self._timing_gap
        self._timing_gap = min(4 * self._timing_gap, _LONGEST_TIMING_GAP)
        return True

    def _set_up(self, frame: GreyImage, functions: Functions, keep: frozenset[str], most_frames: int) -> _Prepared:
        """Declare and load a new plan if anything has changed. A job in flight keeps its own plan alive."""
        height, width = frame.pixels.shape
        format = FrameFormat(width, height, frame.pixels.dtype, frame.bits, frame.limited)
        request = _Request(format, functions, keep, most_frames)
        if self._setup is not None and request == self._request:
            return self._setup

        instances = checked_instances(functions, frame)
        plan = Plan(self.device, format)
        plan.begin("prepare")
        if format.limited:
            prepare.declare_stretch(plan)
        digest = prepare.declare_digest(plan) if "digest" in keep else None
        # On a CPU a second upload is a plain copy too, and is needed only for the frames that are shown.
        images = DeviceImagePool(self.device, frame.pixels.nbytes) if "device_image" in keep and self.is_gpu else None
        on_device = _declare_functions(plan, instances, keep)
        on_host = [instance for instance in instances if instance.name not in on_device]
        self._on_host = {instance.name: HostWork.reused(instance, self._on_host) for instance in on_host}

        # A plan for other batches may still have a job in flight, so its memory cannot be taken over.
        same_batches = self._request and (self._request.format, self._request.most_frames) == (format, most_frames)
        earlier = self._setup.loaded if self._setup and same_batches else None
        self._setup = self._last_frame = None
        self._setup = _Prepared(
            LoadedPlan(plan, most_frames, earlier), instances, on_device, self._on_host, digest, images, keep
        )
        self._request = request
        self.time_next_batch()
        return self._setup


def _declare_functions(plan: Plan, instances: list[Instance], keep: frozenset[str]) -> dict[str, Function[Any, Any]]:
    """Let each function that has kernels declare its part of the plan, those with `starts_first` first."""
    declared = {}
    for starts_first in (True, False):
        for instance in instances:
            if issubclass(instance.function, Function) and instance.function.starts_first == starts_first:
                plan.begin(instance.name, keep_planes=instance.name in keep)
                with in_its_own_name(instance):
                    declared[instance.name] = instance.function(instance.settings, plan)
    return declared


@dataclass
class OpenCLJob:
    device: Device
    setup: _Prepared
    first_place: int
    frames: Sequence[GreyImage]
    before: GreyImage | None
    timed: bool
    submitted: float  # by the host's clock, as are the two below
    waited: float = 0.0
    done: float | None = None
    events: dict[str, list[cl.Event]] = field(default_factory=dict)  # the uploads, and each function's kernels
    downloads: list[cl.Event] = field(default_factory=list)
    images: list[DeviceImage] = field(default_factory=list)
    count: int = field(init=False)
    _host_seconds: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.count = len(self.frames)

    def collect(self, index: int, previous: Parts) -> Parts:
        setup, place = self.setup, self.first_place + index
        before = self.frames[index - 1] if index else self.before
        self._wait()
        setup.loaded.plan.has_before = before is not None
        setup.loaded.plan.interval = None if before is None else self.frames[index].time - before.time
        parts = {}
        for instance in setup.instances:
            name = instance.name
            if function := setup.on_device.get(name):
                parts[name] = function.collect(place, result_before(instance, previous))
            else:
                started = time.perf_counter()
                parts[name] = setup.on_host[name].analyse(self.frames[index], before, name in setup.keep, previous)
                self._host_seconds[name] = time.perf_counter() - started
        return parts

    def digest(self, index: int) -> int | None:
        sums = self.setup.digest
        return None if sums is None else int(sums.from_headers(self.first_place + index, sums_of))

    def device_image(self, index: int) -> DeviceImage | None:
        return self.images[index] if self.images else None

    def abandon(self) -> None:
        self._wait()

    def spans(self) -> dict[str, tuple[int, int]]:
        """When each step started and ended, in nanoseconds of the device's clock."""
        if not self.timed:
            return {}
        in_order = ["upload", "prepare", *(instance.name for instance in self.setup.instances)]
        steps = {name: self.events[name] for name in in_order if name in self.events}
        return {name: (events[0].profile.start, events[-1].profile.end) for name, events in steps.items()}

    def seconds(self) -> dict[str, float]:
        """Some drivers have no working clock. Then the one step "device" is how long the host waited."""
        if not self.timed or self.done is None:
            return {}
        seconds = {name: (end - start) * 1e-9 for name, (start, end) in self.spans().items()}
        kernels = sum(value for name, value in seconds.items() if name != "upload")
        too_short = len(seconds) > 1 and kernels < _SHORTEST_KERNEL
        longest = _CLOCK_MARGIN * (self.done - self.submitted)
        if too_short or not all(0 <= value <= longest for value in seconds.values()):
            seconds = {"device": self.waited}
        return {name: value / self.count for name, value in seconds.items()} | self._host_seconds

    def _wait(self) -> None:
        if self.done is None:
            started = time.perf_counter()
            with device_errors(self.device.name):
                self.device.wait([event for events in self.events.values() for event in events] + self.downloads)
            self.done = time.perf_counter()
            self.waited = self.done - started
