"""NVIDIA's video decoders. FFmpeg drives them, and the CUDA driver copies each picture's luma to the host."""

import contextlib
import ctypes
import functools
import sys
import threading
from collections.abc import Iterator
from ctypes import byref, c_int, c_size_t, c_ubyte, c_uint, c_uint64, c_ushort, c_void_p
from typing import Any

import av
import numpy as np
from av.codec.hwaccel import HWAccel, hwdevices_available
from numpy.typing import NDArray

from framescope.errors import DeviceError

# The codecs whose luma was compared with the software decoders', at 8 bits and 4:2:0, with NVIDIA's number for each.
CODECS = {"h264": 4, "hevc": 8, "vp9": 10}
PIXEL_FORMATS = ("yuv420p", "yuvj420p")

_CHROMA_420 = 1
_HOST, _DEVICE = 1, 2
_STREAM_NON_BLOCKING = 1
_EVENT_BLOCKING_WITHOUT_TIMING = 1 | 2  # a thread that waits for it sleeps, and does not spin
_CONTEXT_BLOCKING_SYNC = 4


class _Capabilities(ctypes.Structure):
    """CUVIDDECODECAPS."""

    _fields_ = (
        ("codec", c_int),
        ("chroma", c_int),
        ("bits_above_8", c_uint),
        ("reserved", c_uint * 3),
        ("is_supported", c_ubyte),
        ("engines", c_ubyte),
        ("output_formats", c_ushort),
        ("others", c_uint * 15),
    )


class _Side(ctypes.Structure):
    _fields_ = (
        ("x", c_size_t),
        ("y", c_size_t),
        ("memory_type", c_int),
        ("host", c_void_p),
        ("device", c_uint64),
        ("array", c_void_p),
        ("pitch", c_size_t),
    )


class _Copy(ctypes.Structure):
    """CUDA_MEMCPY2D."""

    _fields_ = (("source", _Side), ("target", _Side), ("width", c_size_t), ("height", c_size_t))


@functools.cache
def _libraries() -> tuple[ctypes.CDLL, ctypes.PyDLL, ctypes.CDLL]:
    """The CUDA driver, the same for calls too quick to be worth releasing the interpreter's lock, and the decoders'."""
    cuda, decoders = ("nvcuda.dll", "nvcuvid.dll") if sys.platform == "win32" else ("libcuda.so.1", "libnvcuvid.so.1")
    return ctypes.CDLL(cuda), ctypes.PyDLL(cuda), ctypes.CDLL(decoders)


def _check(status: int, what: str) -> None:
    if status:
        raise DeviceError(f"NVIDIA's driver could not {what} (CUDA error {status})")


class Nvdec:
    """The first CUDA device's decoders for one codec. Raises DeviceError if there are none."""

    def __init__(self, codec: str) -> None:
        if "cuda" not in hwdevices_available():
            raise DeviceError("this build of PyAV has no CUDA decoder")
        try:
            self._cuda, self._quick, decoders = _libraries()
        except OSError:
            raise DeviceError("there is no NVIDIA driver with video decoders") from None
        _check(self._cuda.cuInit(0), "start")
        self._context = c_void_p()
        self._registered: list[NDArray[np.uint8]] = []
        self._threads = threading.local()
        # FFmpeg refuses the device's primary context if that is running with other flags than these.
        self._cuda.cuDevicePrimaryCtxSetFlags_v2(0, _CONTEXT_BLOCKING_SYNC)
        _check(self._cuda.cuDevicePrimaryCtxRetain(byref(self._context), 0), "open the GPU")
        capabilities = _Capabilities(codec=CODECS[codec], chroma=_CHROMA_420)
        with self._current():
            status = decoders.cuvidGetDecoderCaps(byref(capabilities))
        if status or not capabilities.is_supported:
            self.close()
            raise DeviceError(f"the GPU has no decoder for {codec}")
        self.engines: int = max(capabilities.engines, 1)  # old drivers do not say

    def accelerator(self) -> HWAccel:
        """For a codec context whose frames stay on the GPU."""
        return HWAccel("cuda", allow_software_fallback=False, is_hw_owned=True)

    def register(self, memory: NDArray[np.uint8]) -> None:
        """Let the GPU write to this memory directly, until `close`. Copies to other memory work too, more slowly."""
        with self._current():
            if not self._cuda.cuMemHostRegister_v2(c_void_p(memory.ctypes.data), c_size_t(memory.nbytes), 0):
                self._registered.append(memory)

    def download(self, frames: list[av.VideoFrame], targets: list[NDArray[np.uint8]]) -> None:
        """Copy each frame's luma into a C-contiguous array of its size.

        CUDA and OpenCL take turns on the GPU. A copy on the default stream, or on one that is tied to it, waits for
        CUDA's turn and holds up every decoder. So this waits for FFmpeg's work there, and copies on a free stream.
        """
        with self._current():
            stream, event = self._stream_and_event()
            self._wait_for(None, event)
            for frame, target in zip(frames, targets, strict=True):
                plane = frame.planes[0]
                copy = _Copy(
                    _Side(memory_type=_DEVICE, device=plane.buffer_ptr, pitch=plane.line_size),
                    _Side(memory_type=_HOST, host=target.ctypes.data, pitch=frame.width),
                    frame.width,
                    frame.height,
                )
                _check(self._quick.cuMemcpy2DAsync_v2(byref(copy), stream), "copy a picture")
            self._wait_for(stream, event)

    def close(self) -> None:
        with self._current():
            while self._registered:
                self._cuda.cuMemHostUnregister(c_void_p(self._registered.pop().ctypes.data))
        self._cuda.cuDevicePrimaryCtxRelease_v2(0)

    def _wait_for(self, stream: c_void_p | None, event: c_void_p) -> None:
        _check(self._cuda.cuEventRecord(event, stream), "decode")
        _check(self._cuda.cuEventSynchronize(event), "decode")

    def _stream_and_event(self) -> Any:
        """This thread's own. They end with the context."""
        if not hasattr(self._threads, "handles"):
            stream, event = c_void_p(), c_void_p()
            _check(self._cuda.cuStreamCreate(byref(stream), _STREAM_NON_BLOCKING), "make a stream")
            _check(self._cuda.cuEventCreate(byref(event), _EVENT_BLOCKING_WITHOUT_TIMING), "make an event")
            self._threads.handles = stream, event
        return self._threads.handles

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        _check(self._quick.cuCtxPushCurrent_v2(self._context), "use the GPU")
        try:
            yield
        finally:
            self._quick.cuCtxPopCurrent_v2(byref(c_void_p()))
