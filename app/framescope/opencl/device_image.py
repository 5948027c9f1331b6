"""A frame's pixels kept on the device after its slot has moved on, so that showing it needs no second upload."""

import weakref
from dataclasses import dataclass

import pyopencl as cl

from framescope.opencl.device import Device


@dataclass(frozen=True, eq=False)
class DeviceImage:
    buffer: cl.Buffer  # the analysed grey, row after row


class DeviceImagePool:
    """Reuses the buffer of an image that nobody holds any more. A GPU allocates more slowly than it uploads."""

    def __init__(self, device: Device, nbytes: int) -> None:
        self._device, self._nbytes = device, nbytes
        self._free: list[cl.Buffer] = []

    def take(self) -> DeviceImage:
        image = DeviceImage(self._free.pop() if self._free else self._device.buffer(self._nbytes))
        weakref.finalize(image, self._free.append, image.buffer).atexit = False
        return image
