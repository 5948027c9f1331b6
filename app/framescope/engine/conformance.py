"""Runs a fixed set of cases on a device and compares each with the NumPy reference."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.capture.frame import GreyImage
from framescope.engine.display import Display, DisplayOptions
from framescope.engine.host import Functions, Parts, ReferenceStage
from framescope.engine.stage import OpenCLStage, Stage
from framescope.errors import DeviceError
from framescope.functions import registry
from framescope.functions.base import CheckCase, Function
from framescope.opencl.device import Device


@dataclass(frozen=True, kw_only=True)
class Case(CheckCase):
    function: str  # or "views" for the window's kernels, or "prepare" for stretching and the digest

    @property
    def bits(self) -> int:
        return 8 if self.pixels == "uint8" else self.deep_bits

    def describe(self) -> str:
        settings = self.label or " ".join(f"{key}={value}" for key, value in self.settings.items())
        frames = f"{self.frames} frames of " if self.frames > 1 else ""
        return f"{frames}{self.size[0]}×{self.size[1]} {self.pixels} {settings}".strip()

    def images(self) -> list[NDArray[Any]]:
        """The case's frames. Each is the one before, moved two pixels right and one down."""
        image = self.image()
        return [np.roll(image, (index, 2 * index), (0, 1)) for index in range(self.frames)]

    def image(self) -> NDArray[Any]:
        """Noise over flat patches, so that there are ties as well as corners. The same on every machine."""
        width, height = self.size
        random = np.random.RandomState(width * height)
        patches = random.randint(0, 4, (height // 5 + 1, width // 7 + 1)).repeat(5, 0).repeat(7, 1)[:height, :width]
        grey = np.where(random.rand(height, width) < 0.3, random.randint(0, 256, (height, width)), patches * 85)
        if self.pixels == "float32":
            return np.where(grey % 17 == 1, np.nan, (grey - 128) / 3).astype(np.float32)
        scaled = {"uint8": grey, "uint16": grey * 16 + grey % 16, "int16": grey * 257 - 32768}[self.pixels]
        return np.asarray(scaled, self.pixels)


def cases(*, small: bool = False) -> Iterator[Case]:
    """Sizes just beside the kernels' tiles and vectors. `small` keeps to what a simulator finishes in seconds."""
    sizes = [(1, 1), (67, 35)] + ([] if small else [(7, 300), (641, 479)])
    for name, function in registry().items():
        if issubclass(function, Function):
            settings = function.simulated_settings if small else {}
            yield from (Case(size, settings, function=name) for size in sizes)
            in_region = {**settings, "region": (3, 2, 37, 33)}
            yield Case((41, 35), in_region, "uint16", frames=2 if small else 5, function=name)
            yield from (Case(**vars(case), function=name) for case in function.check_cases(small))
    size = (41, 9) if small else (333, 277)
    yield from (Case(size, {}, pixels, frames=3, function="prepare") for pixels in ("uint8", "uint16"))
    size = (41, 9) if small else (333, 77)
    scopes = {"zebra": True, "waveform": True, "colour_counts": True, "levels": (16, 235)}
    yield Case(size, scopes | {"mode": "peaking"}, label="peaking in colour, zebra, scopes", function="views")
    grey = scopes | {"mode": "magnitude", "in_colour": False}
    yield Case(size, grey, "uint16", "magnitude, zebra, scopes", function="views")


def difference(case: Case, device: Device) -> str | None:
    """None when the device agrees with the reference."""
    try:
        check = {"views": _view_difference, "prepare": _prepare_difference}.get(case.function, _function_difference)
        return check(case, device)
    except DeviceError as error:
        return str(error)


def _function_difference(case: Case, device: Device) -> str | None:
    function = registry()[case.function]
    settings = function.Settings.parse(case.settings)
    frames = [GreyImage(image, case.bits) for image in case.images()]
    functions, keep = {case.function: settings}, frozenset([case.function])
    runs = (_analyse(stage, frames, functions, keep) for stage in (ReferenceStage(), OpenCLStage(device)))
    for (expected_parts, _), (found_parts, _) in zip(*runs, strict=True):
        expected, found = expected_parts[case.function], found_parts[case.function]
        if problem := _plane_difference(expected, found) or function.compare(expected, found, settings, settings):
            return problem
    return None


def _prepare_difference(case: Case, device: Device) -> str | None:
    frames = [GreyImage(image, case.bits, limited=True) for image in case.images()]
    expected, found = (
        list(_analyse(stage, frames, {}, frozenset(["digest"]))) for stage in (ReferenceStage(), OpenCLStage(device))
    )
    return None if expected == found else "the digest of the stretched frame differs"


def _analyse(
    stage: Stage, frames: list[GreyImage], functions: Functions, keep: frozenset[str]
) -> Iterator[tuple[Parts, int | None]]:
    """Each frame's results and digest. Up to three frames share a slot."""
    parts: Parts = {}
    done = 0
    while done < len(frames):
        job = stage.submit(frames[done:], functions, keep, frames[done - 1] if done else None, min(len(frames), 3))
        for index in range(job.count):
            parts = job.collect(index, parts)
            yield parts, job.digest(index)
        done += job.count


def _view_difference(case: Case, device: Device) -> str | None:
    image = case.image()
    colour = np.dstack([image, image[::-1], image[:, ::-1]]).astype(np.uint8)
    request = (image, case.bits, colour, DisplayOptions(**case.settings))
    return _plane_difference(Display("reference").render(*request), Display(device).render(*request))


def _plane_difference(expected: Any, found: Any) -> str | None:
    """Compares the arrays that a recording does not store, and that `Function.compare` therefore leaves out."""
    for field in fields(expected):
        planes = getattr(expected, field.name), getattr(found, field.name)
        if "info" in field.metadata or planes[0] is None:
            continue
        if is_dataclass(planes[0]) and (problem := _plane_difference(*planes)):
            return problem
        if isinstance(planes[0], np.ndarray) and not np.array_equal(*planes):
            return f"the plane {field.name} differs"
    return None
