"""Reads any camera: applies the settings and reads them back, counts lost frames, and reconnects."""

import dataclasses
import time
from collections.abc import Iterator
from typing import Any

from framescope.capture.cameras.abilities import CONTROLS, RATE_TOLERANCE, CameraControl
from framescope.capture.cameras.camera import Camera, CameraImage
from framescope.capture.cameras.clock import CameraClock
from framescope.capture.cameras.genicam import GenicamCamera
from framescope.capture.cameras.opencv import OpenCvCamera
from framescope.capture.outages import Outages
from framescope.capture.protocol import Picture, ReaderContext, ReadOptions, SourceInfo
from framescope.capture.settings import CameraSettings
from framescope.errors import SourceError

_SLICE_SECONDS = 0.1  # of waiting for a picture, between looks at the settings and at whether to stop
_MODE_KEYS = ("size", "fps", "format")
_MANY_LOST_FRAMES = 10


class CameraReader:
    def __init__(self, name: str, options: ReadOptions, context: ReaderContext) -> None:
        self._camera: Camera = GenicamCamera(name) if name.lower().startswith("genicam:") else OpenCvCamera(name)
        if options.reader not in ("auto", self._camera.reader):
            raise SourceError(f"{name} has only the {self._camera.reader} reader; leave out --reader {options.reader}")
        if options.fps is not None:
            context.warn(
                "a camera has times of its own, so --fps is not used; camera.fps asks it for a rate", kind="ignored"
            )
        self.info = SourceInfo(name, "camera", self._camera.reader, live=True)
        self._name, self._context, self._timeout = name, context, options.stream.timeout
        self._outages = Outages(name, options.stream, context)
        self._clock = CameraClock()
        self._asked = CameraSettings()
        self._refusals: dict[str, str] = {}  # the latest for each setting, so that reconnecting does not repeat it
        self._count = self._lost = 0
        try:
            self._open()
        except BaseException as error:
            self.close()
            if isinstance(error, SourceError):
                raise SourceError(f"cannot open {name}: {error}") from None
            raise

    def pictures(self) -> Iterator[Picture]:
        is_open = True
        while not self._context.stopped:
            try:
                if not is_open:
                    self._open()
                yield from self._pictures_in_one_mode()
                self.close()  # drivers take a new size, rate or format only while they do not stream
            except SourceError as error:
                if self._count == 0:
                    raise SourceError(f"no picture came from {self._name}: {error}") from None
                self._outages.report(str(error))  # first, since closing a lost camera can take seconds
                self.close()
                self._outages.wait(str(error))
            is_open = False

    def close(self) -> None:
        self._camera.close()

    def _open(self) -> None:
        settings = self._context.camera
        mode = self._camera.open(settings)
        self._clock.restart(mode.fps)
        self.info = dataclasses.replace(self.info, fps=mode.fps, abilities=self._camera.abilities)
        self._report({"size": list(mode.size), "fps": mode.fps, "format": mode.format})
        self._asked = settings.model_copy(update=dict.fromkeys(CONTROLS))
        self._check_mode()
        self._set_controls(settings)

    def _pictures_in_one_mode(self) -> Iterator[Picture]:
        """Ends when the capture stops or the settings ask for another mode. Raises when the camera is lost."""
        patience, silent, delivered = self._outages.seconds_to_open(), 0.0, False
        while not self._context.stopped:
            if (settings := self._context.camera) is not self._asked:
                if any(getattr(settings, key) != getattr(self._asked, key) for key in _MODE_KEYS):
                    return
                self._set_controls(settings)
            began = time.perf_counter()
            image = self._camera.read(_SLICE_SECONDS)
            if image is not None:
                yield self._picture(image)
                # A slow camera is not lost between two of its frames.
                patience, silent, delivered = max(self._timeout, 2 / (self.info.fps or float("inf"))), 0.0, True
                continue
            silent += min(time.perf_counter() - began, 5 * _SLICE_SECONDS)  # any longer, and this process was asleep
            if silent > patience:
                raise SourceError(f"no picture came for {patience:g} s" if delivered else self._camera.why_silent())

    def _picture(self, image: CameraImage) -> Picture:
        before = self._clock.time
        lost = self._clock.advance(image, time.perf_counter())
        if self._context.lost:
            self._outages.end(self._clock.time - before, self._clock.time)
        height, width = image.pixels.shape[:2]
        if [width, height] != self.info.camera["size"]:  # some drivers report one size, and deliver another
            self._report({"size": [width, height]})
            self._check_mode()
        self._count += 1
        self._count_lost(lost)
        return Picture(image.pixels, self._count - 1, self._clock.time, image.bits, dropped=lost, captured=time.time())

    def _count_lost(self, lost: int) -> None:
        """Warn once when the camera loses many frames. `dropped` alone would suggest that the analysis is too slow."""
        self._lost += lost
        if lost and self._lost >= max(_MANY_LOST_FRAMES, self._count / 10):
            self._context.warn(
                f"{self._name} delivered only {self._count} of its first {self._count + self._lost} frames, and the "
                "rest count as dropped; its connection may be too slow, or its exposure too long for the rate",
                once="lost frames",
            )

    def _check_mode(self) -> None:
        asked, actual = self._asked, self.info.camera
        agrees = {
            "size": list(asked.size or ()) == actual["size"],
            "fps": _is_near(actual["fps"], asked.fps or 0, RATE_TOLERANCE),
            "format": (asked.format or "").casefold() == (actual["format"] or "").casefold(),
        }
        for key in _MODE_KEYS:
            wanted = getattr(asked, key)
            if wanted is None or agrees[key]:
                self._refusals.pop(key, None)
                continue
            reason = "this system does not offer it" if actual[key] is None else f"it reports {_shown(actual[key])}"
            if key == "format" and (formats := self._camera.abilities.formats()):
                reason += f", and has {', '.join(formats)}"
            self._refuse(key, wanted, reason)

    def _set_controls(self, settings: CameraSettings) -> None:
        """Ask for what changed, then read everything back: a driver may accept a value and still do something else."""
        controls = self._camera.abilities.controls
        taken = {}
        for key in CONTROLS:
            value = getattr(settings, key)
            if value == getattr(self._asked, key):
                continue
            if value is None:
                self._camera.restore_control(key)
                self._refusals.pop(key, None)
            elif key in controls:
                taken[key] = self._camera.set_control(key, controls[key].nearest(value))
            else:
                self._refuse(key, value, "it has no such control")
        self._asked = settings
        self._report({key: self._camera.get_control(key) if key in controls else None for key in CONTROLS})
        for key, accepted in taken.items():
            self._check_control(key, controls[key], accepted)

    def _check_control(self, key: str, control: CameraControl, accepted: bool) -> None:
        wanted, actual = getattr(self._asked, key), self.info.camera[key]
        # A control without steps is still rounded inside the camera, as an exposure is to whole rows.
        if accepted and (actual is None or _is_near(actual, wanted, 1e-6 if control.step else 0.005)):
            self._refusals.pop(key, None)
            return
        reason = f"it reports {_shown(actual)}" if accepted else "the driver does not take it"
        self._refuse(key, wanted, f"{reason}, and its range is {control.range()}" if control.range() else reason)

    def _report(self, values: dict[str, Any]) -> None:
        self.info = dataclasses.replace(self.info, camera={**self.info.camera, **values})

    def _refuse(self, key: str, wanted: Any, reason: str) -> None:
        message = f"{self._name} refused camera.{key} = {_shown(wanted)}; {reason}"
        if self._refusals.get(key) != message:
            self._refusals[key] = message
            self._context.warn(message, kind="ignored")


def _is_near(actual: float | None, wanted: float, share: float) -> bool:
    return actual is not None and abs(actual - wanted) <= share * abs(wanted)


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"{value[0]}×{value[1]}"
    return value if isinstance(value, str) else f"{value:.10g}"
