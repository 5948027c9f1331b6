"""The part of a stage that runs on the host: host functions, and the NumPy reference of every function."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.base.settings import FunctionSettings
from framescope.capture.frame import GreyImage
from framescope.errors import SettingsError
from framescope.functions.base import Function, HostFrame, HostFunction
from framescope.functions.instances import Instance
from framescope.reference.digest import digest

Functions = Mapping[str, FunctionSettings]
Parts = dict[str, Any]  # each function's result, by its name


def checked_instances(functions: Functions, frame: GreyImage) -> list[Instance]:
    """The functions to run, after a check that each one's region lies in the frame."""
    height, width = frame.pixels.shape
    for name, settings in functions.items():
        try:
            settings.region_in(width, height)
        except SettingsError as error:
            raise SettingsError(f"{name}.{error}") from None
    return [Instance.of(name, settings) for name, settings in functions.items()]


@contextlib.contextmanager
def in_its_own_name(instance: Instance) -> Iterator[None]:
    """Make a function's complaints about its settings name this instance."""
    try:
        yield
    except SettingsError as error:
        raise SettingsError(instance.reword(str(error))) from None


def result_before(instance: Instance, previous: Parts) -> Any:
    """The instance's result for the frame before. None if it did not run, or the name was another function's then."""
    part = previous.get(instance.name)
    return part if isinstance(part, instance.function.Result) else None


class HostWork:
    """Analyses frames with one instance on the host. It lives until the instance's settings change."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self._analyse: Callable[[HostFrame, Any], Any]
        with in_its_own_name(instance):
            if issubclass(instance.function, HostFunction):
                self._analyse = instance.function(instance.settings).analyse
            else:
                assert issubclass(instance.function, Function)
                self._analyse = functools.partial(instance.function.reference, instance.settings)

    @classmethod
    def reused(cls, instance: Instance, earlier: Mapping[str, "HostWork"]) -> "HostWork":
        """The earlier one if its settings are the same, since making one may load a model."""
        work = earlier.get(instance.name)
        return work if work is not None and work.instance == instance else cls(instance)

    def analyse(self, frame: GreyImage, before: GreyImage | None, keep_planes: bool, previous: Parts) -> Any:
        wanted = before if self.instance.function.needs_frame_before else None
        earlier = (
            None if wanted is None else HostFrame(_read_only(wanted), wanted.bits, False, wanted.number, wanted.time)
        )
        host_frame = HostFrame(_read_only(frame), frame.bits, keep_planes, frame.number, frame.time, earlier)
        with in_its_own_name(self.instance):
            return self._analyse(host_frame, result_before(self.instance, previous))


def _read_only(frame: GreyImage) -> NDArray[Any]:
    """A function that drew on the pixels would change what the others see."""
    view = frame.image.view()
    view.flags.writeable = False
    return view


class ReferenceStage:
    """The stage's interface on plain NumPy."""

    device_name = "reference"
    is_gpu = False
    batch_pixels = 0

    def __init__(self) -> None:
        self._work: dict[str, HostWork] = {}

    def allocate(self, nbytes: int) -> NDArray[np.uint8]:
        return np.empty(nbytes, np.uint8)

    def time_next_batch(self) -> None:
        pass  # every frame is timed

    def submit(
        self,
        frames: Sequence[GreyImage],
        functions: Functions,
        keep: frozenset[str],
        before: GreyImage | None = None,
        most_frames: int = 1,
    ) -> "ReferenceJob":
        instances = checked_instances(functions, frames[0])
        self._work = {instance.name: HostWork.reused(instance, self._work) for instance in instances}
        return ReferenceJob(frames[0], before, self._work, keep)


class ReferenceJob:
    count = 1

    def __init__(
        self, frame: GreyImage, before: GreyImage | None, work: Mapping[str, HostWork], keep: frozenset[str]
    ) -> None:
        self._frame, self._before, self._work, self._keep = frame, before, work, keep
        self._seconds: dict[str, float] = {}

    def collect(self, index: int, previous: Parts) -> Parts:
        parts = {}
        for name, work in self._work.items():
            started = time.perf_counter()
            parts[name] = work.analyse(self._frame, self._before, name in self._keep, previous)
            self._seconds[name] = time.perf_counter() - started
        return parts

    def digest(self, index: int) -> int | None:
        return digest(self._frame.image) if "digest" in self._keep else None

    def device_image(self, index: int) -> None:
        return None

    def abandon(self) -> None:
        pass

    def seconds(self) -> dict[str, float]:
        return self._seconds
