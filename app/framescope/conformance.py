"""Runs a fixed set of cases on a device and compares each with the NumPy reference."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.errors import DeviceError
from framescope.functions import registry
from framescope.functions.hog.model import HogModel
from framescope.opencl.device import Device
from framescope.reference.geometry import HogGeometry
from framescope.stage import OpenCLStage, ReferenceStage
from framescope.views import View, Viewer


@dataclass(frozen=True)
class Case:
    function: str  # or "views", for the window's kernels
    size: tuple[int, int]
    settings: dict[str, Any]
    pixels: str = "uint8"  # or uint16, int16, float32
    label: str = ""
    deep_bits: int = 12  # the depth that a uint16 frame claims; its values always fit 12

    @property
    def bits(self) -> int:
        return 8 if self.pixels == "uint8" else self.deep_bits

    def describe(self) -> str:
        settings = self.label or " ".join(f"{key}={value}" for key, value in self.settings.items())
        return f"{self.size[0]}×{self.size[1]} {self.pixels} {settings}".strip()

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
    for size in sizes:
        for name in registry():
            yield Case(name, size, {})
    region = {"region": (3, 2, 37, 33)}
    for name in registry():
        yield Case(name, (41, 35), region, "uint16")
    size = (41, 9) if small else (333, 77)
    yield Case("fast", size, {"threshold": 1, "ties": "openvx", "capacity": 10})
    yield Case("fast", size, {"nonmax": False, "grid": (3, 256)})
    yield Case("sobel", size, {"border": "constant", "border_value": 200})
    yield Case("sobel", size, {"border": "undefined", "axes": "y"})
    yield Case("histogram", size, {"bins": 7, "offset": 9, "range": 200})
    yield Case("histogram", size, {"bins": 5000}, "uint16", "bins=5000 of 16 bits", deep_bits=16)
    for pixels in ("int16", "float32"):
        yield Case("minmax", size, {"capacity": 9}, pixels)
    scopes = {"zebra": True, "waveform": True, "colour_counts": True, "levels": (16, 235)}
    yield Case("views", size, scopes | {"mode": "peaking"}, label="peaking in colour, zebra, scopes")
    yield Case("views", size, scopes | {"mode": "magnitude", "in_colour": False}, "uint16", "magnitude, zebra, scopes")

    every = {"threshold": -100.0, "merge": "none", "scale_step": 1.0 if small else 1.2}
    yield Case("hog", (66, 129) if small else (333, 250), every)
    tuned = HogGeometry((24, 16), (16, 16), (8, 8), (8, 8), 9, False, False, 0.2, 4.0)
    general = HogGeometry((15, 12), (10, 6), (5, 3), (5, 3), 7, True, True, 0.3, 2.5)
    for label, geometry, stride in (("small window, stride 4×8", tuned, (4, 8)), ("general geometry", general, None)):
        settings = every | {"models": (random_model(geometry),), "window_stride": stride}
        yield Case("hog", (29, 19) if small else (300, 100), settings, label=label)
    merged = every | {"models": (random_model(tuned),), "merge": "overlap"}
    yield Case("hog", (49, 25) if small else (200, 100), merged, label="small window, merged by overlap")


def random_model(geometry: HogGeometry, seed: int = 0) -> HogModel:
    shape = (*geometry.window_blocks, geometry.features)
    weights = np.random.RandomState(seed).uniform(-0.2, 0.2, shape).astype(np.float32)
    return replace(HogModel.load("people"), geometry=geometry, _weights=weights.tobytes(), object_share=(1, 1))


def difference(case: Case, device: Device) -> str | None:
    """None when the device agrees with the reference."""
    try:
        return _view_difference(case, device) if case.function == "views" else _function_difference(case, device)
    except DeviceError as error:
        return str(error)


def _function_difference(case: Case, device: Device) -> str | None:
    function = registry()[case.function]
    settings = function.Settings.parse(case.settings)
    request = (case.image(), case.bits, {case.function: settings}, frozenset([case.function]))
    expected, found = (
        stage.submit(*request).collect({})[case.function] for stage in (ReferenceStage(), OpenCLStage(device))
    )
    return _plane_difference(expected, found) or function.compare(expected, found, settings, settings)


def _view_difference(case: Case, device: Device) -> str | None:
    image = case.image()
    colour = np.dstack([image, image[::-1], image[:, ::-1]]).astype(np.uint8)
    request = (image, case.bits, colour, View(**case.settings))
    return _plane_difference(Viewer("reference").render(*request), Viewer(device).render(*request))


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
