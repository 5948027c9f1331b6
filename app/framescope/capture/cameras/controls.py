"""Exposure, gain and focus through OpenCV, whose back ends give the same properties different meanings."""

import cv2

from framescope.capture.cameras.abilities import CameraControl
from framescope.capture.cameras.v4l2 import AUTOGAIN, V4l2Device

_VALUES = {"exposure": cv2.CAP_PROP_EXPOSURE, "gain": cv2.CAP_PROP_GAIN, "focus": cv2.CAP_PROP_FOCUS}
_AUTOMATIC = {"exposure": cv2.CAP_PROP_AUTO_EXPOSURE, "focus": cv2.CAP_PROP_AUTOFOCUS}
_ABSENT = -1

# A control's value, and its automatic mode if it has one.
ControlState = tuple[float, float | None]


class V4l2Controls:
    """Values and automatic modes can be read, so a control is put back as it was."""

    def __init__(self, video: cv2.VideoCapture, device: V4l2Device | None) -> None:
        self._video, self._device = video, device

    def find(self) -> dict[str, CameraControl]:
        return {key: CameraControl(step=1) for key, code in _VALUES.items() if self._video.get(code) != _ABSENT}

    def get(self, key: str) -> float | None:
        return self._video.get(_VALUES[key])

    def state(self, key: str) -> ControlState:
        if key == "gain":  # OpenCV has no property for automatic gain
            automatic = self._device.get(AUTOGAIN) if self._device else None
        else:
            automatic = int(self._video.get(_AUTOMATIC[key]))
        return self._video.get(_VALUES[key]), None if automatic == _ABSENT else automatic

    def set(self, key: str, value: float) -> bool:
        self._set_automatic(key, 1 if key == "exposure" else 0)  # exposure has a menu, in which 1 is manual
        return self._video.set(_VALUES[key], value)

    def restore(self, key: str, state: ControlState) -> None:
        value, automatic = state
        self.set(key, value)  # a driver takes a value only while it is on manual
        if automatic is not None:
            self._set_automatic(key, automatic)

    def _set_automatic(self, key: str, mode: float) -> None:
        if key != "gain":
            self._video.set(_AUTOMATIC[key], mode)
        elif self._device:
            self._device.set(AUTOGAIN, int(mode))


class MediaFoundationControls:
    """OpenCV reads only a control's default here, never its value or mode. So it goes back to that, on automatic."""

    def __init__(self, video: cv2.VideoCapture) -> None:
        self._video = video
        self._taken: dict[str, float] = {}

    def find(self) -> dict[str, CameraControl]:
        # An exposure of -1 is half a second, so its absence shows only in the automatic property, which is 0 or 1.
        return {
            key: CameraControl(step=1, default=self._video.get(code), unit="log2 s" if key == "exposure" else "")
            for key, code in _VALUES.items()
            if self._video.get(_AUTOMATIC.get(key, code)) != _ABSENT
        }

    def get(self, key: str) -> float | None:
        return self._taken.get(key)

    def state(self, key: str) -> ControlState:
        return self._video.get(_VALUES[key]), 1 if key in _AUTOMATIC else None

    def set(self, key: str, value: float) -> bool:
        """Setting a value switches to manual. Switching by the automatic property would also write 0 as the value."""
        accepted = self._video.set(_VALUES[key], value)
        if accepted:
            self._taken[key] = int(value)
        return accepted

    def restore(self, key: str, state: ControlState) -> None:
        value, automatic = state
        self._video.set(_VALUES[key], value)
        self._taken.pop(key, None)
        if automatic is not None:
            self._video.set(_AUTOMATIC[key], automatic)
