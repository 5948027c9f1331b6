"""Brings a camera that OpenCV has opened to a size, rate and pixel format. OpenCV itself starts at 640×480."""

import cv2

from framescope.capture.cameras.abilities import RATE_TOLERANCE, CameraMode
from framescope.capture.cameras.camera import ActiveMode
from framescope.capture.cameras.formats import READABLE, choose_format, fourcc_of, name_of
from framescope.capture.settings import CameraSettings

USUAL_FPS = 30.0
# Windows and macOS do not tell a camera's own size, so it gets the first of these at which it keeps its rate.
_USUAL_SIZES = ((1920, 1080), (1280, 720), (640, 480))


def set_v4l2_mode(
    video: cv2.VideoCapture, settings: CameraSettings, own: ActiveMode | None, modes: tuple[CameraMode, ...]
) -> ActiveMode:
    """Set the mode on Linux. `own` is the mode before OpenCV opened the camera; `modes` are those that it lists."""
    opened = _v4l2_mode(video)
    size = settings.size or (own or opened).size
    fps = settings.fps or (_default_rate(own, size, modes) if own else opened.fps or USUAL_FPS)
    wanted = (settings.format or "").upper()
    if wanted in READABLE and (mode := _try_v4l2_mode(video, wanted, size, fps)).format == wanted:
        return mode
    if opened.format not in READABLE:  # OpenCV knows more formats than are chosen among here
        return _try_v4l2_mode(video, opened.format, size, fps)
    if not modes:
        modes = _modes_by_trial(video, opened.format, size, fps)
    return _try_v4l2_mode(video, choose_format(modes, size, fps, opened.format), size, fps)


def set_size_and_rate(video: cv2.VideoCapture, settings: CameraSettings) -> ActiveMode:
    """Set the mode on Windows and macOS, which choose the camera's format themselves and convert it to 8 bits."""
    fps = settings.fps or _rate(video) or USUAL_FPS
    for size in [settings.size] if settings.size else _USUAL_SIZES:
        # Media Foundation jumps to the nearest mode after the width alone, and that can lead the height astray.
        _set_size(video, size)
        _set_size(video, size)
        if _rate(video) != fps:
            video.set(cv2.CAP_PROP_FPS, fps)
        if (_rate(video) or fps) >= fps * (1 - RATE_TOLERANCE):
            break
    return ActiveMode(_size(video), _rate(video), None)


def _default_rate(own: ActiveMode, size: tuple[int, int], modes: tuple[CameraMode, ...]) -> float:
    """The camera's own rate, unless that is low only because its format goes no faster."""
    if own.fps is None or size != own.size:
        return USUAL_FPS
    rates = [rate for mode in modes if (mode.format, mode.size) == (own.format, own.size) for rate in mode.rates]
    return own.fps if own.fps < max(rates, default=0) else max(own.fps, USUAL_FPS)


def _modes_by_trial(video: cv2.VideoCapture, first: str, size: tuple[int, int], fps: float) -> tuple[CameraMode, ...]:
    """What the camera makes of the size and rate in the format that OpenCV chose and, if that falls short, as MJPEG."""
    modes = []
    for name in (first, "MJPG"):
        got = _try_v4l2_mode(video, name, size, fps)
        modes.append(CameraMode(name if got.format == name else first, got.size, (got.fps,) if got.fps else ()))
        if modes[-1].misses(size, fps) == (0, 0):
            break
    return tuple(modes)


def _try_v4l2_mode(video: cv2.VideoCapture, name: str | None, size: tuple[int, int], fps: float) -> ActiveMode:
    """Set the format, the size and then the rate, since each can change the later ones. Returns what came of it."""
    if name is not None and name != _v4l2_mode(video).format:
        video.set(cv2.CAP_PROP_FOURCC, fourcc_of(name))
    _set_size(video, size)
    video.set(cv2.CAP_PROP_FPS, max(fps, 1))  # OpenCV rounds it to a whole number
    return _v4l2_mode(video)


def _v4l2_mode(video: cv2.VideoCapture) -> ActiveMode:
    fourcc = int(video.get(cv2.CAP_PROP_FOURCC))
    return ActiveMode(_size(video), _rate(video), None if fourcc in (0, -1) else name_of(fourcc))


def _set_size(video: cv2.VideoCapture, size: tuple[int, int]) -> None:
    if size != _size(video):
        video.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        video.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])


def _size(video: cv2.VideoCapture) -> tuple[int, int]:
    return int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT))


def _rate(video: cv2.VideoCapture) -> float | None:
    fps = video.get(cv2.CAP_PROP_FPS)
    return fps if 0 < fps < float("inf") else None
