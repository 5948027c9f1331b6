"""Reads a camera with cv2.VideoCapture, and lists cameras by name."""

import dataclasses
import os
import sys
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2

from framescope.capture.protocol import Picture, ReaderContext, ReadOptions, SourceInfo
from framescope.capture.settings import CameraSettings
from framescope.errors import SourceError

# Some cameras fail their first reads, or one after a change of mode. One that fails for this long is gone.
PATIENCE_SECONDS = 2.0

_PROPERTIES = {
    "fps": cv2.CAP_PROP_FPS,
    "exposure": cv2.CAP_PROP_EXPOSURE,
    "gain": cv2.CAP_PROP_GAIN,
    "focus": cv2.CAP_PROP_FOCUS,
}


class Camera(NamedTuple):
    number: int  # the N of camera:N
    name: str
    path: str


def _backend() -> int:
    """One back end for listing and opening, since each numbers the cameras in its own way."""
    backends = {"linux": cv2.CAP_V4L2, "win32": cv2.CAP_MSMF, "darwin": cv2.CAP_AVFOUNDATION}
    return backends.get(sys.platform, cv2.CAP_ANY)


def list_cameras() -> list[Camera]:
    try:
        from cv2_enumerate_cameras import enumerate_cameras

        return sorted(Camera(found.index, found.name, found.path or "") for found in enumerate_cameras(_backend()))
    except (ImportError, OSError, RuntimeError) as error:
        raise SourceError(f"cannot list the cameras: {error}") from None


class CameraReader:
    def __init__(self, name: str, options: ReadOptions, context: ReaderContext) -> None:
        if options.reader == "native":
            raise SourceError("cameras are read with OpenCV; leave out --reader native")
        if options.fps is not None:
            context.warn(
                "a camera has times of its own, so --fps is not used; camera.fps asks it for a rate", kind="ignored"
            )
        self._name, self._context = name, context
        self._number = _number_of(name)
        self._asked = CameraSettings()
        self._before: dict[int, float] = {}  # the values that were changed, as the camera had them
        self._video = cv2.VideoCapture(self._number, _backend())
        try:
            if not self._video.isOpened():
                raise SourceError(self._why_not())
            self.info = SourceInfo(name, "camera", "opencv", live=True)
            self._configure(context.camera)
        except BaseException:
            self._video.release()
            raise

    def pictures(self) -> Iterator[Picture]:
        number, origin, last = 0, 0.0, -1.0
        failing_since = None
        while not self._context.stopped:
            if (settings := self._context.camera) != self._asked:
                self._configure(settings)
            try:
                delivered, pixels = self._video.read()
            except cv2.error:  # a camera's broken JPEG
                delivered = False
            now, captured = time.perf_counter(), time.time()
            if not delivered or pixels is None:
                failing_since = failing_since or now
                if now - failing_since > PATIENCE_SECONDS:
                    gone = f"{self._name} stopped delivering after {number} frames; was it unplugged?"
                    raise SourceError(gone if number else self._why_not())
                self._context.sleep(0.02)
                continue
            failing_since = None
            self._check_size(pixels.shape[1], pixels.shape[0])
            origin = origin if number else now
            last = max(now - origin, last + 1e-6)
            yield Picture(pixels, number, last, captured=captured)
            number += 1

    def close(self) -> None:
        try:
            # Drivers keep exposure, gain and focus for the next program, which would find them stuck on manual.
            for key in ("exposure", "gain", "focus"):
                self._restore(key)
        finally:
            self._video.release()

    def _configure(self, settings: CameraSettings) -> None:
        """Ask for what changed, then read everything back: `set` may succeed and still do something else."""
        changed = [key for key in CameraSettings.model_fields if getattr(settings, key) != getattr(self._asked, key)]
        if "size" in changed and settings.fps is not None and "fps" not in changed:
            changed.append("fps")  # a new size resets the rate
        self._asked = settings
        taken = {}
        for key in changed:
            if (value := getattr(settings, key)) is None:
                self._restore(key)
            else:
                taken[key] = self._ask(key, value)
        actual: dict[str, Any] = {key: self._video.get(code) for key, code in _PROPERTIES.items()}
        actual["size"] = [int(self._video.get(code)) for code in _codes("size")]
        for key, accepted in taken.items():
            wanted = getattr(settings, key)
            if not _agrees(key, wanted, actual[key]):
                self._refusal(key, wanted, f"it reports {_shown(actual[key])}")
            elif not accepted and key not in ("size", "fps"):  # 0 is also what an unsupported property reads as
                self._refusal(key, wanted, "it has no such control")
        self.info = dataclasses.replace(self.info, fps=actual["fps"] if actual["fps"] > 0 else None, camera=actual)

    def _ask(self, key: str, value: Any) -> bool:
        # V4L2's menu has 1 for manual exposure; the other back ends take 0 for "not automatic".
        manual = {"exposure": [1 if _backend() == cv2.CAP_V4L2 else 0], "focus": [0]}.get(key, [])
        accepted = False
        for code, number in zip(_codes(key), value if key == "size" else [*manual, value], strict=True):
            self._before.setdefault(code, self._video.get(code))
            accepted = self._video.set(code, number)
        return accepted

    def _restore(self, key: str) -> None:
        # A manual value can be set only before its automatic mode is switched back on.
        for code in _codes(key) if key == "size" else reversed(_codes(key)):
            if code in self._before:
                self._video.set(code, self._before.pop(code))

    def _check_size(self, width: int, height: int) -> None:
        """Some drivers report the size that was asked for, and deliver another."""
        if [width, height] != self.info.camera["size"]:
            if self._asked.size is not None and list(self._asked.size) == self.info.camera["size"]:
                self._refusal("size", self._asked.size, f"it delivers {width}×{height}")
            self.info = dataclasses.replace(self.info, camera={**self.info.camera, "size": [width, height]})

    def _refusal(self, key: str, wanted: Any, reason: str) -> None:
        self._context.warn(f"{self._name} refused camera.{key} = {_shown(wanted)}; {reason}", kind="ignored")

    def _why_not(self) -> str:
        """OpenCV gives no reason, so look at what the system lists."""
        try:
            cameras = list_cameras()
        except SourceError:
            return f"cannot read {self._name}: it is missing, or busy in another program"
        camera = next((camera for camera in cameras if camera.number == self._number), None)
        if camera is None and self._video.isOpened():
            return f"{self._name} delivers no frames; it may be busy in another program, or unplugged"
        if camera is None:
            return f"cannot open {self._name}: no such camera was found{_choices(cameras)}"
        if sys.platform == "linux" and os.path.exists(camera.path) and not os.access(camera.path, os.R_OK | os.W_OK):
            return f"cannot open {self._name} ({camera.name}): no permission for {camera.path}; join the group 'video'"
        return f"cannot read {self._name} ({camera.name}): it is busy in another program, or access to it is blocked"


def _codes(key: str) -> list[int]:
    """The properties behind a setting, in the order in which they are set."""
    if key == "size":
        return [cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT]
    automatic = {"exposure": [cv2.CAP_PROP_AUTO_EXPOSURE], "focus": [cv2.CAP_PROP_AUTOFOCUS]}.get(key, [])
    return [*automatic, _PROPERTIES[key]]


def _agrees(key: str, wanted: Any, actual: Any) -> bool:
    if key == "size":
        return bool(list(wanted) == actual)
    return bool(abs(actual - wanted) <= (0.005 if key == "fps" else 1e-6) * abs(wanted))  # 29.97 will do for 30


def _shown(value: Any) -> str:
    return f"{value[0]}×{value[1]}" if isinstance(value, list | tuple) else f"{value:g}"


def _number_of(name: str) -> int:
    """From camera:N, camera:part of a name, or a path that leads to /dev/videoN."""
    if os.path.exists(name):
        return int(os.path.realpath(name).removeprefix("/dev/video"))
    wanted = name.partition(":")[2].strip()
    # From 100 on, OpenCV reads the number as a back end plus an index.
    if wanted.isdecimal() and len(wanted) <= 2:
        return int(wanted)
    cameras = list_cameras()
    matches = [camera for camera in cameras if wanted and wanted.casefold() in camera.name.casefold()]
    if len(matches) > 1:
        raise SourceError(f"{name} fits several cameras{_choices(matches)}")
    if not matches:
        raise SourceError(f"cannot open {name}: no such camera was found{_choices(cameras)}")
    return matches[0].number


def _choices(cameras: list[Camera]) -> str:
    listed = ", ".join(f"camera:{camera.number} ({camera.name})" for camera in cameras)
    return f"; choose from {listed}" if cameras else "; none is connected"
