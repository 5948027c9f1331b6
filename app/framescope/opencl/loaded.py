"""A plan with its memory allocated and its kernels' arguments set, so that enqueueing a batch never blocks."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from framescope.opencl.chain import Chain
from framescope.opencl.device_image import DeviceImage
from framescope.opencl.launch import check_limits, enqueue_kernel
from framescope.opencl.memory import SLOTS, Memory, Output, Remembered
from framescope.opencl.plan import Argument, Launch, Plan, Stride
from framescope.opencl.sizes import SLACK

# Several frames in a slot may take this share of the device's memory, and this many bytes.
_BATCH_MEMORY_SHARE, _BATCH_MEMORY_BYTES = 0.25, 2 << 30


class LoadedPlan:
    """Takes batches of up to `capacity` frames: `most_frames`, or fewer if its kernels or the memory demand it.

    `earlier` is a plan that is no longer used. Its buffers are taken over, so moving a slider allocates nothing.
    """

    def __init__(self, plan: Plan, most_frames: int = 1, earlier: "LoadedPlan | None" = None) -> None:
        self.plan = plan
        self._frame_bytes = plan.format.width * plan.format.height * plan.format.dtype.itemsize
        self.capacity = _capacity(plan, most_frames)
        spare = earlier.plan.memory if earlier else {}
        for key, memory in plan.memory.items():
            memory.load(plan.device, self.capacity, spare.pop(key, None))
        self._outputs = [memory for memory in plan.memory.values() if isinstance(memory, Output)]
        self.remembered = [memory for memory in plan.memory.values() if isinstance(memory, Remembered)]
        self._kernels = [[_ReadyKernel(launch, slot, plan) for launch in plan.launches] for slot in range(SLOTS)]

    def enqueue_upload(self, slot: int, index: int, pixels: NDArray[Any], queue: cl.CommandQueue) -> cl.Event:
        """Upload the frame at `index` of the batch or, if `pixels` is a stack of frames, all of them from there on."""
        target, stride = self.plan.frames.buffers[slot], self.plan.frames.stride
        if pixels.ndim == 2:
            return cl.enqueue_copy(queue, target, pixels, dst_offset=index * stride + SLACK, is_blocking=False)
        return cl.enqueue_copy(  # type: ignore[call-overload, no-any-return]  # the stubs misname buffer_origin
            queue,
            target,
            pixels,
            buffer_origin=(SLACK, index),
            host_origin=(0, 0),
            region=(pixels[0].nbytes, len(pixels)),
            buffer_pitches=(stride,),
            host_pitches=(pixels[0].nbytes,),
            is_blocking=False,
        )

    def enqueue_keep(self, slot: int, index: int, image: DeviceImage, chain: Chain) -> cl.Event:
        """Copy a frame out of its slot, as the kernels saw it."""
        frames = self.plan.frames
        copy = partial(cl.enqueue_copy, byte_count=self._frame_bytes, src_offset=index * frames.stride + SLACK)
        return chain.add(copy, image.buffer, frames.buffers[slot])

    def enqueue_kernels(self, slot: int, count: int, chain: Chain) -> dict[str, list[cl.Event]]:
        """Run every kernel over the slot's first `count` frames. Returns the events of each owner."""
        events = defaultdict(list)
        for ready in self._kernels[slot]:
            events[ready.owner].append(chain.add(enqueue_kernel, ready.kernel, ready.size(count), ready.local_size))
        for memory in self.remembered:
            chain.add(memory.remember, count)
        return events

    def enqueue_downloads(self, slot: int, count: int, chain: Chain) -> list[cl.Event]:
        """Keep these events until they are done: dropping one blocks, holding the GIL."""
        return [chain.add(output.download, slot, count) for output in self._outputs]

    def run_once(self, pixels: NDArray[Any] | DeviceImage | None = None) -> None:
        """Analyse one frame at place 0 and wait, for work outside the stage."""
        queue = self.plan.device.compute
        events = []
        if isinstance(pixels, DeviceImage):
            target = self.plan.frames.buffers[0]
            events.append(cl.enqueue_copy(queue, target, pixels.buffer, byte_count=self._frame_bytes, dst_offset=SLACK))
        elif pixels is not None:
            events.append(self.enqueue_upload(0, 0, np.ascontiguousarray(pixels), queue))
        chain = Chain(queue)
        for of_one_owner in self.enqueue_kernels(0, 1, chain).values():
            events += of_one_owner
        self.plan.device.wait(events + self.enqueue_downloads(0, 1, chain))

    def write(self, memory: Memory, values: NDArray[Any]) -> None:
        """Fill the memory of place 0, before `run_once`."""
        cl.enqueue_copy(self.plan.device.compute, memory.buffers[0], np.ascontiguousarray(values))

    def read(self, memory: Memory, values: NDArray[Any]) -> None:
        """Copy the memory of place 0 into `values`, after `run_once`."""
        cl.enqueue_copy(self.plan.device.compute, values, memory.buffers[0])


class _ReadyKernel:
    """A launch with its arguments set for one slot. The frames of a batch lie along the third axis."""

    def __init__(self, launch: Launch, slot: int, plan: Plan) -> None:
        self.owner = launch.owner
        self.kernel = cl.Kernel(launch.program.built, launch.kernel)
        if self.kernel.num_args != len(launch.arguments):
            raise TypeError(
                f"kernel {launch.kernel} takes {self.kernel.num_args} arguments, not {len(launch.arguments)}"
            )
        check_limits(self.kernel, launch.groups.items, plan.device.compute.device)
        for index, argument in enumerate(launch.arguments):
            self.kernel.set_arg(index, _resolve(argument, slot))
        across, down, self._deep = (*launch.groups.shape, 1, 1)[:3]
        self._plane = (across * launch.groups.items, down)
        self.local_size = (launch.groups.items, 1, 1)

    def size(self, count: int) -> tuple[int, ...]:
        return (*self._plane, self._deep * count)


def _capacity(plan: Plan, most_frames: int) -> int:
    if not all(launch.takes_batches for launch in plan.launches):
        return 1
    per_frame = [memory for memory in plan.memory.values() if memory.per_frame]
    budget = min(int(_BATCH_MEMORY_SHARE * plan.device.memory_bytes), _BATCH_MEMORY_BYTES)
    in_all = budget // sum(memory.nbytes * memory.copies for memory in per_frame)
    in_one_buffer = plan.device.largest_buffer // max(memory.nbytes for memory in per_frame)
    return max(min(most_frames, in_all, in_one_buffer), 1)


def _resolve(argument: Argument, slot: int) -> Any:
    match argument:
        case Memory():
            return argument.in_slot(slot)
        case Stride(memory):
            return np.uint32(memory.stride if memory else 0)
        case int():
            return np.int32(argument)
        case float():
            return np.float32(argument)
        case None:
            return np.uintp(0)  # a null buffer; some releases of pyopencl refuse None itself
    return argument
