"""What a function is: its settings, its result, its device work, its reference, its marks and how results compare."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from framescope.fields import fields_of
from framescope.settings import FunctionSettings
from framescope.shapes import Shape

if TYPE_CHECKING:
    from framescope.opencl.plan import Plan

S = TypeVar("S", bound=FunctionSettings)
R = TypeVar("R")


@dataclass(frozen=True)
class HostFrame:
    """A frame as the NumPy reference sees it. `Plan` offers kernels the same two views."""

    image: NDArray[Any]
    bits: int
    keep_planes: bool = False

    def pixels(self, settings: FunctionSettings) -> tuple[NDArray[Any], int, int]:
        """The function's region at full depth, and the x, y of its first pixel."""
        x, y, width, height = settings.region_in(self.image.shape[1], self.image.shape[0])
        return self.image[y : y + height, x : x + width], x, y

    def pixels8(self, settings: FunctionSettings) -> tuple[NDArray[np.uint8], int, int]:
        """The same, reduced to its top eight bits."""
        pixels, x, y = self.pixels(settings)
        return (pixels >> (self.bits - 8)).astype(np.uint8, copy=False), x, y


class Function(ABC, Generic[S, R]):
    """An instance is the function configured for one frame size and one set of settings.

    It keeps no state between frames: what it needs of the last frame comes as `previous`, its own last result.
    So any frame can be analysed twice.
    """

    name: ClassVar[str]
    Settings: type[S]
    Result: type[R]
    starts_first: ClassVar[bool] = False  # for slow kernels: the device works on them while the host enqueues the rest

    @abstractmethod
    def __init__(self, settings: S, plan: "Plan") -> None:
        """Declare buffers and kernel launches on the plan. The stage enqueues them for every frame."""

    @abstractmethod
    def collect(self, slot: int, previous: R | None) -> R:
        """Turn the outputs of a finished slot into a result."""

    @staticmethod
    @abstractmethod
    def reference(settings: S, frame: HostFrame, previous: R | None) -> R:
        """The same result from plain NumPy."""

    @staticmethod
    def shapes(settings: S, result: R, width: int, height: int) -> list[Shape]:
        """The marks to draw over a frame of this size."""
        return []

    @staticmethod
    def capped(result: R) -> str | None:
        """A few words when a list holds fewer entries than were found."""
        return None

    @classmethod
    def compare(cls, old: R, new: R, old_settings: S, new_settings: S) -> str | None:
        """None when two runs agree on a frame, else a few words on how far they differ."""
        return compare_fields(old, new)


def compare_fields(old: Any, new: Any) -> str | None:
    """Compare two parts by their declarations."""
    differences = []
    for name, info in fields_of(old.__class__).items():
        a, b = getattr(old, name), getattr(new, name)
        if info.kind == "scalar":
            # A NaN is neither near a number nor far from it, so it has to count as missing.
            missing = [value is None or math.isnan(value) for value in (a, b)]
            if a != b and not all(missing) and (any(missing) or abs(a - b) > info.tolerance):
                differences.append(f"{name} {_told_apart(a, b)}")
        elif a.shape != b.shape:
            differences.append(f"{name} {len(a)} → {len(b)} entries")
        elif not np.array_equal(a, b, equal_nan=a.dtype.kind == "f"):
            changed = ((a != b) & ~(np.isnan(a) & np.isnan(b))).reshape(len(a), -1).any(axis=1).sum()
            differences.append(f"{changed} of {len(a)} {name} differ")
    return ", ".join(differences) or None


def _told_apart(old: Any, new: Any) -> str:
    """Floats get 4 digits, or as many more as it takes to see a difference."""
    for digits in range(4, 18):
        texts = [f"{value:.{digits}g}" if isinstance(value, float) else str(value) for value in (old, new)]
        if texts[0] != texts[1]:
            break
    return " → ".join(texts)
