"""One kernel launch, checked against the limits that the driver states for it."""

from dataclasses import dataclass

import pyopencl as cl

from framescope.errors import KernelError

# What a driver answers when a kernel needs more than the device has.
_REFUSALS: dict[object, str] = {
    getattr(cl.status_code, name): name
    for name in ("INVALID_WORK_GROUP_SIZE", "INVALID_WORK_ITEM_SIZE", "OUT_OF_RESOURCES")
}


@dataclass(frozen=True)
class KernelLimits:
    items: int  # the most that a work-group of this kernel may have
    local_bytes_needed: int
    local_bytes: int  # what the device has


def limits_of(kernel: cl.Kernel, hardware: cl.Device) -> KernelLimits:
    """Ask the driver. A kernel that uses many registers may be allowed fewer items than the device as a whole."""
    items = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, hardware)
    needed = kernel.get_work_group_info(cl.kernel_work_group_info.LOCAL_MEM_SIZE, hardware)
    return KernelLimits(min(items, hardware.max_work_item_sizes[0]), needed, hardware.local_mem_size)


def check_limits(kernel: cl.Kernel, items: int, hardware: cl.Device) -> None:
    """Raise a KernelError unless the device can run the kernel with `items` in each work-group."""
    limits = limits_of(kernel, hardware)
    if items > limits.items:
        raise _cannot_launch(kernel, f"it needs work-groups of {items} items, and the limit is {limits.items}")
    if limits.local_bytes_needed > limits.local_bytes:
        needed = f"{limits.local_bytes_needed:,} bytes of local memory"
        raise _cannot_launch(kernel, f"it needs {needed}, and the limit is {limits.local_bytes:,}")


def enqueue_kernel(
    queue: cl.CommandQueue,
    kernel: cl.Kernel,
    size: tuple[int, ...],
    local_size: tuple[int, ...],
    wait_for: list[cl.Event] | None,
) -> cl.Event:
    """Enqueue a kernel. A driver may refuse one that is within its stated limits, and that is a KernelError too."""
    try:
        return cl.enqueue_nd_range_kernel(queue, kernel, size, local_size, wait_for=wait_for)
    except cl.Error as error:
        if error.code not in _REFUSALS:
            raise
        limits = limits_of(kernel, queue.device)
        raise _cannot_launch(
            kernel,
            f"the driver answers {_REFUSALS[error.code]} to work-groups of {local_size[0]} items "
            f"with {limits.local_bytes_needed:,} bytes of local memory; "
            f"its stated limits are {limits.items} and {limits.local_bytes:,}",
        ) from error


def _cannot_launch(kernel: cl.Kernel, reason: str) -> KernelError:
    return KernelError(f"the kernel {kernel.function_name} cannot launch: {reason}")
