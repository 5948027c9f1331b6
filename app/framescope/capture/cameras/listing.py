"""Lists the cameras that OpenCV can open, and finds the one that a SOURCE means."""

import contextlib
import os
import sys
from typing import NamedTuple

import cv2

from framescope.capture.cameras.abilities import CameraAbilities
from framescope.capture.cameras.v4l2 import V4l2Device
from framescope.errors import SourceError


class ListedCamera(NamedTuple):
    number: int  # the N of camera:N
    name: str
    path: str


def backend() -> int:
    """One back end for listing and opening, since each numbers the cameras in its own way."""
    backends = {"linux": cv2.CAP_V4L2, "win32": cv2.CAP_MSMF, "darwin": cv2.CAP_AVFOUNDATION}
    return backends.get(sys.platform, cv2.CAP_ANY)


def list_cameras() -> list[ListedCamera]:
    try:
        from cv2_enumerate_cameras import enumerate_cameras

        found = enumerate_cameras(backend())
        return sorted(ListedCamera(camera.index, camera.name, camera.path or "") for camera in found)
    except (ImportError, OSError, RuntimeError) as error:
        raise SourceError(f"cannot list the cameras: {error}") from None


def abilities_of(camera: ListedCamera) -> CameraAbilities:
    """What the system tells without starting the camera. Raises if it tells nothing."""
    if backend() != cv2.CAP_V4L2:
        raise SourceError("OpenCV does not list them on this system")
    try:
        with contextlib.closing(V4l2Device(camera.path)) as device:
            return device.abilities()
    except OSError as error:
        raise SourceError(f"cannot open {camera.path}: {error.strerror}") from None


class CameraFinder:
    """Finds a camera's number, and later that same camera again: numbers change when cameras come and go."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._first: ListedCamera | None = None
        self._others: list[ListedCamera] = []

    def number(self) -> int:
        try:
            cameras = list_cameras()
        except SourceError:
            cameras = []  # a number needs no list, and a name fails with the cause below
        if self._first is None:
            number = _number_of(self._source)
            self._first = next((camera for camera in cameras if camera.number == number), None)
            self._others = [camera for camera in cameras if camera.number != number]
            return number
        taken = {camera.path for camera in self._others if camera.path and camera.name == self._first.name}
        namesakes = [camera for camera in cameras if camera.name == self._first.name and camera.path not in taken]
        if not namesakes:
            raise SourceError("it is not connected")
        return next((camera for camera in namesakes if camera.path == self._first.path), namesakes[0]).number


def why_unusable(number: int) -> str:
    """OpenCV gives no reason, so look at what the system lists."""
    try:
        cameras = list_cameras()
    except SourceError:
        return "it is missing, or busy in another program"
    camera = next((camera for camera in cameras if camera.number == number), None)
    if camera is None:
        return f"no such camera was found{_choices(cameras)}"
    if backend() == cv2.CAP_AVFOUNDATION:  # the first attempt only makes macOS ask, and fails
        return (
            f"{camera.name} is busy, or macOS has not allowed it yet; answer its question, or allow this program "
            "under Privacy & Security > Camera, and try again"
        )
    if backend() == cv2.CAP_V4L2 and os.path.exists(camera.path) and not os.access(camera.path, os.R_OK | os.W_OK):
        return f"no permission for {camera.path} ({camera.name}); join the group 'video'"
    return f"{camera.name} is busy in another program, access to it is blocked, or OpenCV reads none of its formats"


def _number_of(source: str) -> int:
    """From camera:N, camera:part of a name, or a path that leads to /dev/videoN."""
    if os.path.exists(source):
        return int(os.path.realpath(source).removeprefix("/dev/video"))
    wanted = source.partition(":")[2].strip()
    # From 100 on, OpenCV reads the number as a back end plus an index.
    if wanted.isdecimal() and len(wanted) <= 2:
        return int(wanted)
    cameras = list_cameras()
    matches = [camera for camera in cameras if wanted and wanted.casefold() in camera.name.casefold()]
    if len(matches) > 1:
        raise SourceError(f"the name fits several cameras{_choices(matches)}")
    if not matches:
        raise SourceError(f"no such camera was found{_choices(cameras)}")
    return matches[0].number


def _choices(cameras: list[ListedCamera]) -> str:
    listed = ", ".join(f"camera:{camera.number} ({camera.name})" for camera in cameras)
    return f"; choose from {listed}" if cameras else "; none is connected"
