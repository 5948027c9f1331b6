"""The histogram of pixel values."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from framescope.base.fields import array
from framescope.base.settings import FunctionSettings
from framescope.errors import SettingsError
from framescope.functions.base import CheckCase, Function, HostFrame
from framescope.opencl.memory import Output
from framescope.opencl.plan import Plan, View
from framescope.reference import histogram as reference


class HistogramSettings(FunctionSettings):
    """The histogram of pixel values."""

    bins: int = Field(default=256, ge=1, le=65_536, description="How many bins share the range.")
    offset: int = Field(default=0, ge=0, le=65_535, description="The lowest value that is counted.")
    range: int | None = Field(
        default=None,
        ge=1,
        le=65_536,
        description="How many values are counted. Unset: from offset to the top of the source's depth.",
    )

    def span(self, bits: int) -> int:
        """The range that applies to a source of this depth."""
        levels = 1 << bits
        span = levels - self.offset if self.range is None else self.range
        if self.offset >= levels:
            raise SettingsError(f"histogram.offset = {self.offset} is above {levels - 1}, the top of {bits} bits")
        if self.offset + span > levels:
            raise SettingsError(f"histogram.offset + range = {self.offset + span} exceeds {levels} for {bits} bits")
        if self.bins > span:
            raise SettingsError(f"histogram.bins = {self.bins} exceeds the range of {span} values; use at most {span}")
        return span


@dataclass(frozen=True, eq=False)
class HistogramResult:
    counts: NDArray[np.int64] = array(np.int64, "Pixels in each bin.")


def declare_counts(plan: Plan, view: View, bins: int, offset: int, span: int) -> Output:
    program, bands = plan.program("histogram", PIXEL=view.type_name), plan.bands(view)
    counts = plan.output(np.uint32, bins, zeroed=True)
    tallies = {"scratch": plan.scratch(4 * bands.count * program.constant("ITEM_WORDS"))} if plan.style == "cpu" else {}
    plan.launch(program, "histogram", bands, view=view, bins=bins, offset=offset, span=span, counts=counts, **tallies)
    return counts


def _widened(counts: NDArray[np.uint32]) -> NDArray[np.int64]:
    return counts.astype(np.int64)


class Histogram(Function[HistogramSettings, HistogramResult]):
    name = "histogram"
    Settings = HistogramSettings
    Result = HistogramResult

    def __init__(self, settings: HistogramSettings, plan: Plan) -> None:
        view = plan.pixels(settings)
        self._counts = plan.shared(declare_counts, view, settings.bins, settings.offset, settings.span(plan.bits))

    def collect(self, place: int, previous: HistogramResult | None) -> HistogramResult:
        return HistogramResult(self._counts.from_headers(place, _widened))

    @staticmethod
    def reference(settings: HistogramSettings, frame: HostFrame, previous: HistogramResult | None) -> HistogramResult:
        pixels, _, _ = frame.pixels(settings)
        return HistogramResult(reference.counts(pixels, settings.bins, settings.offset, settings.span(frame.bits)))

    @staticmethod
    def check_cases(small: bool) -> list[CheckCase]:
        size = (41, 9) if small else (333, 77)
        return [
            CheckCase(size, {"bins": 7, "offset": 9, "range": 200}),
            CheckCase(size, {"bins": 5000}, "uint16", "bins=5000 of 16 bits", deep_bits=16),
        ]
