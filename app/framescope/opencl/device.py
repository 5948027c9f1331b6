"""An open OpenCL device: its queues, memory and built programs."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from framescope.errors import DeviceError
from framescope.opencl.programs import Program, Programs
from framescope.opencl.runtimes import refuse_if_forked

Style = Literal["gpu", "cpu"]

# NVIDIA's driver spins a whole core in a blocking wait. Waits longer than this poll and sleep instead.
_LONG_WAIT = 1e-3
_POLL_INTERVAL = 1e-4


@contextlib.contextmanager
def device_errors(name: str) -> Iterator[None]:
    """Turn the driver's errors into ones that a user can act on."""
    refuse_if_forked()
    try:
        yield
    except cl.MemoryError as error:
        raise DeviceError(f"{name} cannot hold this frame size with these settings: out of memory ({error})") from error
    except cl.Error as error:
        raise DeviceError(f"{name} failed: {error}") from error


class Device:
    """Queues of its own, on a context and programs that it may share with others."""

    def __init__(self, programs: Programs, style: Style | None = None, float_lanes: int | None = None) -> None:
        refuse_if_forked()
        self._programs = programs
        self._context = programs.context
        hardware = self._context.devices[0]
        self.name: str = hardware.name.strip()
        self.is_cpu = bool(hardware.type & cl.device_type.CPU)
        self.style: Style = style or ("cpu" if self.is_cpu else "gpu")
        # The floats in a vector of the CPU style.
        self.float_lanes = float_lanes or (16 if hardware.native_vector_width_float >= 16 else 8)
        self.compute_units: int = hardware.max_compute_units
        self.largest_buffer: int = hardware.max_mem_alloc_size
        self.memory_bytes: int = hardware.global_mem_size
        profiled = cl.command_queue_properties.PROFILING_ENABLE
        self.transfer, self.compute, self.download = (cl.CommandQueue(self._context) for _ in range(3))
        # Time stamps cost as much as a small kernel, so only frames that are being timed go through these two.
        self.timed_transfer, self.timed_compute = (cl.CommandQueue(self._context, None, profiled) for _ in range(2))
        # Mapping waits for its queue, so it has one that is always empty.
        self._mapping = cl.CommandQueue(self._context)
        self._last_wait = 0.0

    def with_style(self, style: Style | None, float_lanes: int | None = None) -> Self:
        """The same hardware with new queues. Tests force a kernel style, or a width of vector, this way."""
        return type(self)(self._programs, style, float_lanes or self.float_lanes)

    def program(self, name: str, folder: Path | None, defines: Mapping[str, int | str]) -> Program:
        return self._programs.get(name, self.style, folder, defines)

    def buffer(self, nbytes: int) -> cl.Buffer:
        if nbytes > self.largest_buffer:
            raise DeviceError(
                f"{self.name} cannot hold this frame size with these settings: "
                f"they need a buffer of {nbytes >> 20} MiB, and its largest is {self.largest_buffer >> 20} MiB"
            )
        return cl.Buffer(self._context, cl.mem_flags.READ_WRITE, max(nbytes, 4))

    def pinned(self, nbytes: int) -> NDArray[np.uint8]:
        """Host memory that the device copies to and from directly. Freed with the last view of the array."""
        if self.is_cpu:
            return np.empty(nbytes, np.uint8)
        buffer = cl.Buffer(self._context, cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR, nbytes)
        access = cl.map_flags.READ | cl.map_flags.WRITE
        mapped = cl.enqueue_map_buffer(self._mapping, buffer, access, 0, (nbytes,), np.dtype(np.uint8))  # type: ignore[arg-type]
        return np.asarray(mapped[0])

    def wait(self, events: list[cl.Event]) -> None:
        """Wait for all of them, and raise if one failed: some drivers report a failed kernel nowhere else."""
        if not events:
            return
        started = time.perf_counter()
        if not self.is_cpu and self._last_wait > _LONG_WAIT:
            events[-1].command_queue.flush()
            while events[-1].command_execution_status > cl.command_execution_status.COMPLETE:
                time.sleep(_POLL_INTERVAL)
        cl.wait_for_events(events)
        self._last_wait = time.perf_counter() - started
