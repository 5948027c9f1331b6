"""What a function is: its settings, its result, its traits, and its work on the device or on the host."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from framescope.base.answers import AnswerItem, Row
from framescope.base.fields import fields_of
from framescope.base.settings import FunctionSettings
from framescope.base.shapes import Shape
from framescope.functions.files import StoredFile
from framescope.functions.measurements import Measurements
from framescope.functions.tuner import Tuner

if TYPE_CHECKING:
    from framescope.opencl.plan import Plan

S = TypeVar("S", bound=FunctionSettings)
R = TypeVar("R")


@dataclass(frozen=True)
class HostFrame:
    """A frame as host functions and references see it. The pixels are valid only during the call."""

    image: NDArray[Any]
    bits: int
    keep_planes: bool = False  # the caller wants whole planes in the result
    number: int = 0
    time: float = 0.0
    before: "HostFrame | None" = None  # with `needs_frame_before`: that frame, if it has the same size and depth

    def pixels(self, settings: FunctionSettings) -> tuple[NDArray[Any], int, int]:
        """The function's region at full depth, and the x, y of its first pixel."""
        x, y, width, height = settings.region_in(self.image.shape[1], self.image.shape[0])
        return self.image[y : y + height, x : x + width], x, y

    def pixels8(self, settings: FunctionSettings) -> tuple[NDArray[np.uint8], int, int]:
        """The same, reduced to its top eight bits."""
        pixels, x, y = self.pixels(settings)
        return (pixels >> (self.bits - 8)).astype(np.uint8, copy=False), x, y


@dataclass(frozen=True)
class Headline:
    """A measure that answers a user's question by itself. Plots and reports show it first."""

    field: str  # of the function's result
    key_frame: str = ""  # if set, the report shows the frame where the measure peaks, with this caption
    lowest: bool = False  # that peak is the lowest value, not the highest


@dataclass(frozen=True)
class CheckCase:
    """One case on which `devices --check` compares a function's kernels with its reference."""

    size: tuple[int, int]
    settings: Mapping[str, Any]
    pixels: str = "uint8"  # or uint16, int16, float32
    label: str = ""  # stands for the settings, if they are too long to print
    deep_bits: int = 12  # the depth that a uint16 frame claims; its values always fit 12
    frames: int = 1


class FunctionBase(ABC, Generic[S, R]):
    """What every function declares. Subclass `Function` for work on the device, or `HostFunction`.

    The rest of framescope goes by these declarations, never by a function's name.
    """

    name: ClassVar[str]
    Settings: type[S]
    Result: type[R]

    # Its result has `detections`, declared with `detection_rows()`. The tracker can follow them.
    gives_boxes: ClassVar[bool] = False
    # Many of those boxes are false, as a sliding window's are. The tracker is then slower to believe them.
    rough_boxes: ClassVar[bool] = False
    # Its result depends on the frame before as well: through `previous`, `Plan.remembered` or `HostFrame.before`.
    needs_frame_before: ClassVar[bool] = False
    # Its result is completed by `with_colour`. Runs without such a function do not pay for keeping the colour.
    needs_colour: ClassVar[bool] = False
    # The settings that hold a file, or a tuple of them, each with its type. Recordings take copies.
    files: ClassVar[Mapping[str, type[StoredFile]]] = {}
    headlines: ClassVar[tuple[Headline, ...]] = ()
    # A field that rises as the picture gets sharper, for the window's focus meter.
    focus_field: ClassVar[str | None] = None
    # Recordings of format 1 hold the results of an earlier method, which today's need not equal.
    revised_since_format_1: ClassVar[bool] = False
    # The fields that take the top of the range for white, and so mean little for HDR video.
    sdr_fields: ClassVar[tuple[str, ...]] = ()
    # The fields, beside the headlines, that `answer` and `advice` read. A run keeps only these.
    answer_fields: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def answer(cls, settings: S, measured: Measurements) -> Sequence[AnswerItem]:
        """What a run says about the user's question. By default, the mean and the peak of each headline."""
        rows = []
        for headline in cls.headlines:
            if peak := measured.peak(headline.field, lowest=headline.lowest):
                mean = float(measured.known(headline.field).mean())
                extreme = f"{'lowest' if headline.lowest else 'highest'} {peak.value:.6g}"
                text = f"{mean:.4g} on average, {extreme} in {measured.frame_name(peak.frame)}"
                rows.append(Row(f"{cls.name} {headline.field}", text, peak.frame, mean))
        return rows

    @classmethod
    def advice(cls, settings: S, measured: Measurements) -> Sequence[str]:
        """Sentences on why the answer may mislead, and what to set."""
        return []

    @staticmethod
    def tuner(settings: S) -> Tuner | None:
        """A new Tuner, if these settings leave something to be chosen from the footage."""
        return None

    @staticmethod
    def shapes(settings: S, result: R, width: int, height: int) -> list[Shape]:
        """The marks to draw over a frame of this size."""
        return []

    @staticmethod
    def with_colour(settings: S, result: R, colour: Callable[[], NDArray[np.uint8]]) -> R:
        """With `needs_colour`: the result, completed from the frame as 8-bit BGR. Not called for grey frames."""
        return result

    @staticmethod
    def capped(result: R) -> str | None:
        """A few words when a list holds fewer entries than were found."""
        return None

    @classmethod
    def compare(cls, old: R, new: R, old_settings: S, new_settings: S) -> str | None:
        """None when two runs agree on a frame, else a few words on how far they differ."""
        return compare_fields(old, new)


class Function(FunctionBase[S, R]):
    """A function with OpenCL kernels and a NumPy reference. An object of it serves one frame size and its settings.

    It keeps no state between frames, so that any frame can be analysed twice.
    """

    starts_first: ClassVar[bool] = False  # for slow kernels: the device works on them while the host enqueues the rest
    # Settings in place of the defaults when a simulator checks the kernels, if the defaults would take it too long.
    simulated_settings: ClassVar[Mapping[str, Any]] = {}

    @abstractmethod
    def __init__(self, settings: S, plan: "Plan") -> None:
        """Declare buffers and kernel launches on the plan. The stage enqueues them for every frame."""

    @abstractmethod
    def collect(self, place: int, previous: R | None) -> R:
        """Turn the outputs of the frame at this place on the device into a result.

        `previous` is the result of the frame before, or None. That frame may have had other settings or another size.
        """

    @staticmethod
    @abstractmethod
    def reference(settings: S, frame: HostFrame, previous: R | None) -> R:
        """The same result from plain NumPy."""

    @staticmethod
    def check_cases(small: bool) -> Sequence[CheckCase]:
        """Cases beyond the default settings. `small` keeps to what a simulator finishes in seconds."""
        return ()


class HostFunction(FunctionBase[S, R]):
    """A function that runs on the host and sees the pixels, such as a wrapper round a neural detector.

    An object of it lives until its settings change, so `__init__` is the place to load a model. Like every function,
    it must give the same result when it sees a frame again.
    """

    def __init__(self, settings: S) -> None:
        self.settings = settings

    @abstractmethod
    def analyse(self, frame: HostFrame, previous: R | None) -> R:
        """The result of one frame. `previous` is as for `Function.collect`."""


AnyFunction = type[FunctionBase[Any, Any]]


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
