"""NVIDIA's video decoders. FFmpeg drives them, and the CUDA driver copies each picture's luma to the host."""

import contextlib
import ctypes
import functools
import sys
from collections.abc import Iterator
from ctypes import byref, c_int, c_size_t, c_ubyte, c_uint, c_uint64, c_ushort, c_void_p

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
        self._stream = c_void_p()
        # FFmpeg refuses the device's primary context if that is running with other flags than these.
        self._cuda.cuDevicePrimaryCtxSetFlags_v2(0, _CONTEXT_BLOCKING_SYNC)
        _check(self._cuda.cuDevicePrimaryCtxRetain(byref(self._context), 0), "open the GPU")
        capabilities = _Capabilities(codec=CODECS[codec], chroma=_CHROMA_420)
        with self._current():
            status = decoders.cuvidGetDecoderCaps(byref(capabilities))
            _check(self._cuda.cuStreamCreate(byref(self._stream), _STREAM_NON_BLOCKING), "make a stream")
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

    def wait_for_decoding(self) -> None:
        """Wait until the frames that FFmpeg has given so far are complete. It finishes them on the default stream."""
        self.wait_for(self._mark(None))

    def start_download(self, frames: list[av.VideoFrame], targets: list[NDArray[np.uint8]]) -> c_void_p:
        """Copy complete frames' luma into C-contiguous arrays. Keep both until `wait_for` has had what this returns.

        CUDA and OpenCL take turns on the GPU. A copy on the default stream, or on one that is tied to it, waits for
        CUDA's turn and holds up every decoder. So this copies on a stream that is free of it.
        """
        width, height = frames[0].width, frames[0].height
        copy = _Copy(_Side(memory_type=_DEVICE), _Side(memory_type=_HOST, pitch=width), width, height)
        source, target, reference = copy.source, copy.target, byref(copy)
        with self._current():
            for frame, array in zip(frames, targets, strict=True):
                plane = frame.planes[0]
                source.device, source.pitch, target.host = plane.buffer_ptr, plane.line_size, array.ctypes.data
                _check(self._quick.cuMemcpy2DAsync_v2(reference, self._stream), "copy a picture")
        return self._mark(self._stream)

    def wait_for(self, event: c_void_p) -> None:
        with self._current():
            try:
                if self._quick.cuEventQuery(event):
                    _check(self._cuda.cuEventSynchronize(event), "decode")
            finally:
                self._quick.cuEventDestroy_v2(event)

    def download(self, frame: av.VideoFrame) -> NDArray[np.uint8]:
        """One frame's luma, at once."""
        luma = np.empty((frame.height, frame.width), np.uint8)
        self.wait_for_decoding()
        self.wait_for(self.start_download([frame], [luma]))
        return luma

    def close(self) -> None:
        with self._current():
            self._cuda.cuStreamSynchronize(self._stream)
            self._cuda.cuStreamDestroy_v2(self._stream)
            while self._registered:
                self._cuda.cuMemHostUnregister(c_void_p(self._registered.pop().ctypes.data))
        self._cuda.cuDevicePrimaryCtxRelease_v2(0)

    def _mark(self, stream: c_void_p | None) -> c_void_p:
        """An event that follows all that is on the stream now."""
        event = c_void_p()
        with self._current():
            _check(self._quick.cuEventCreate(byref(event), _EVENT_BLOCKING_WITHOUT_TIMING), "make an event")
            _check(self._quick.cuEventRecord(event, stream), "decode")
        return event

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        _check(self._quick.cuCtxPushCurrent_v2(self._context), "use the GPU")
        try:
            yield
        finally:
            self._quick.cuCtxPopCurrent_v2(byref(c_void_p()))
