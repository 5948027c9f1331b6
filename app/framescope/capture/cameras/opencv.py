"""Webcams and other cameras that cv2.VideoCapture opens."""

import contextlib
import os
import threading
import time
from queue import Empty, SimpleQueue
from typing import Any

import cv2
from numpy.typing import NDArray

from framescope.capture.cameras.abilities import CameraAbilities
from framescope.capture.cameras.camera import ActiveMode, CameraImage
from framescope.capture.cameras.controls import ControlState, MediaFoundationControls, V4l2Controls
from framescope.capture.cameras.formats import DEEP_GREY_BITS, JPEG, decode
from framescope.capture.cameras.listing import CameraFinder, backend, why_unusable
from framescope.capture.cameras.modes import set_size_and_rate, set_v4l2_mode
from framescope.capture.cameras.v4l2 import V4l2Device
from framescope.capture.settings import CameraSettings
from framescope.errors import SourceError

# Some cameras fail their first reads, or send a broken picture now and then. One that only fails for this long is gone.
FAILING_SECONDS = 2.0
_WAITED_SECONDS = 0.5  # a read that fails after this long has timed out, which says only that the camera is silent
_RETRY_SECONDS = 0.01
_RELEASE_SECONDS = 1.2  # longer than a read waits on Linux and macOS, and shorter than a closing capture waits


class OpenCvCamera:
    reader = "opencv"

    def __init__(self, source: str) -> None:
        self.abilities = CameraAbilities()
        self._finder = CameraFinder(source)
        self._number = 0
        self._handle: _Handle | None = None
        self._controls: V4l2Controls | MediaFoundationControls | None = None
        # How the camera was first found. After an outage it may still have the values that were set here.
        self._own_mode: ActiveMode | None = None
        self._saved_mode: dict[int, bytes] = {}
        self._saved_controls: dict[str, ControlState] = {}

    def open(self, settings: CameraSettings) -> ActiveMode:
        self._number = self._finder.number()
        device = self._open_device()
        listed = device.abilities() if device else CameraAbilities()
        self._handle = handle = _Handle(cv2.VideoCapture(self._number, backend()), device, self._saved_mode)
        if not handle.video.isOpened():
            raise SourceError(why_unusable(self._number))
        if backend() == cv2.CAP_V4L2:
            mode = set_v4l2_mode(handle.video, settings, self._own_mode, listed.modes)
            self._controls = V4l2Controls(handle.video, device)
        else:
            mode = set_size_and_rate(handle.video, settings)
            # OpenCV passes no control on to AVFoundation.
            self._controls = MediaFoundationControls(handle.video) if backend() == cv2.CAP_MSMF else None
        found = self._controls.find() if self._controls else {}
        self.abilities = CameraAbilities(listed.modes, {**found, **listed.controls})
        handle.prepare(mode)
        return mode

    def read(self, seconds: float) -> CameraImage | None:
        assert self._handle is not None
        return self._handle.read(seconds)

    def why_silent(self) -> str:
        return "it delivers no frames; it may be busy in another program, or have no signal"

    def get_control(self, key: str) -> float | None:
        assert self._controls is not None
        return self._controls.get(key)

    def set_control(self, key: str, value: float) -> bool:
        assert self._controls is not None
        if key not in self._saved_controls:
            self._saved_controls[key] = self._controls.state(key)
        return self._controls.set(key, value)

    def restore_control(self, key: str) -> None:
        if self._controls is not None and key in self._saved_controls:
            self._controls.restore(key, self._saved_controls[key])

    def close(self) -> None:
        try:
            # Drivers keep these for the next program, which would find them stuck on manual.
            for key in self._saved_controls:
                self.restore_control(key)
        finally:
            handle, self._handle, self._controls = self._handle, None, None
            if handle is not None:
                handle.close()

    def _open_device(self) -> V4l2Device | None:
        """The driver itself, on Linux. It comes first, since OpenCV changes the mode as it opens the camera."""
        if backend() != cv2.CAP_V4L2:
            return None
        # OpenCV would wait 10 s for a silent camera, which can neither be closed nor opened again meanwhile.
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "1")
        try:
            device = V4l2Device(f"/dev/video{self._number}")
        except OSError:
            return None  # OpenCV fails next, and then the reason is looked for
        if not self._saved_mode:
            self._own_mode, self._saved_mode = device.mode(), device.save_mode()
        return device


class _Handle:
    """One opening of a camera. A thread of its own reads it, since a read cannot be interrupted and may last 10 s."""

    def __init__(self, video: cv2.VideoCapture, device: V4l2Device | None, saved_mode: dict[int, bytes]) -> None:
        self.video, self._device, self._saved_mode = video, device, saved_mode
        self._raw: ActiveMode | None = None  # the mode, if its buffers are taken raw
        self._row_bytes = 0
        self._requests: SimpleQueue[None] = SimpleQueue()
        self._answers: SimpleQueue[CameraImage | Exception] = SimpleQueue()
        self._reading = self._closing = False
        self._thread = threading.Thread(target=self._serve, name="framescope-camera", daemon=True)
        self._thread.start()

    def prepare(self, mode: ActiveMode) -> None:
        if mode.format in (*DEEP_GREY_BITS, *JPEG):
            self.video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
            self._raw, self._row_bytes = mode, self._device.row_bytes() if self._device else 0

    def read(self, seconds: float) -> CameraImage | None:
        if not self._reading:
            self._reading = True
            self._requests.put(None)
        try:
            answer = self._answers.get(timeout=seconds)
        except Empty:
            return None
        self._reading = False
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        """If a read is stuck, the thread releases the camera when that returns."""
        self._closing = True
        self._requests.put(None)
        self._thread.join(_RELEASE_SECONDS)

    def _serve(self) -> None:
        try:
            self._requests.get()
            while not self._closing:
                try:
                    if (image := self._next_image()) is not None:
                        self._answers.put(image)
                except Exception as error:
                    self._answers.put(error)
                self._requests.get()
        finally:
            self.video.release()
            if self._device is not None:
                with contextlib.closing(self._device):
                    self._device.restore_mode(self._saved_mode)

    def _next_image(self) -> CameraImage | None:
        """Read until an image comes. None if the handle is closed first."""
        failing_since = time.monotonic()
        while not self._closing:
            began = time.monotonic()
            if (image := self._try_to_read()) is not None:
                return image
            if self._device is not None and self._device.is_unplugged():
                raise SourceError("it was unplugged")
            now = time.monotonic()
            if now - began > _WAITED_SECONDS:
                failing_since = now
            elif now - failing_since > FAILING_SECONDS:
                raise SourceError("every read fails; it may be unplugged, busy, or sending broken pictures")
            time.sleep(_RETRY_SECONDS)
        return None

    def _try_to_read(self) -> CameraImage | None:
        pixels: NDArray[Any] | None
        bits = None
        try:
            delivered, pixels = self.video.read()
            if delivered and pixels is not None and self._raw and self._raw.format:
                pixels = decode(pixels, self._raw.format, self._raw.size, self._row_bytes)
                bits = DEEP_GREY_BITS.get(self._raw.format)
        except cv2.error:  # an empty or broken buffer
            return None
        if not delivered or pixels is None:
            return None
        milliseconds = self.video.get(cv2.CAP_PROP_POS_MSEC)
        return CameraImage(pixels, bits, milliseconds / 1000 if milliseconds > 0 else None)
