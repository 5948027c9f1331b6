"""Exposure, sharpness and change: the numbers that footage checks and focusing rest on."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from framescope.base.answers import Row
from framescope.base.fields import scalar, transient
from framescope.base.settings import FunctionSettings
from framescope.functions.base import Function, Headline, HostFrame
from framescope.functions.histogram import Histogram, HistogramSettings
from framescope.functions.measurements import Measurements
from framescope.functions.sobel import Sobel, SobelSettings
from framescope.opencl.plan import Plan
from framescope.opencl.sizes import divide_up
from framescope.reference.measures import BLOCK, block_sums

# Shares of the full range. Compression scatters clipped pixels a few levels, and lifts black further.
CLIPPED_WITHIN = 0.02
DARK_WITHIN = 0.08


class MeasuresSettings(FunctionSettings):
    """Exposure, sharpness and change."""


@dataclass(frozen=True, eq=False)
class _Blocks:
    sums: NDArray[np.int32]
    region: tuple[int, int, int, int]
    bits: int


@dataclass(frozen=True, eq=False)
class MeasuresResult:
    mean: float = scalar(float, "The mean grey.")
    variance: float = scalar(float, "The variance of the grey.")
    p01: int = scalar(int, "The lowest grey with at least 1% of the pixels at or below it.")
    p99: int = scalar(int, "The lowest grey with at least 99% of the pixels at or below it.")
    clipped_low: float = scalar(float, "The share of pixels in the lowest 2% of the range.")
    clipped_high: float = scalar(float, "The share of pixels in the highest 2% of the range.")
    dark: float = scalar(float, "The share of pixels in the lowest 8% of the range.")
    sharpness: float | None = scalar(float, "Sobel energy over grey variance, both at 8 bits. None for a flat picture.")
    change: float | None = scalar(float, "The largest change in the mean of an 8×8 block since the frame before.")
    motion: float | None = scalar(float, "Change over the grey's standard deviation, so that dimming leaves it alone.")
    blocks: _Blocks | None = transient()


class Measures(Function[MeasuresSettings, MeasuresResult]):
    name = "measures"
    Settings = MeasuresSettings
    Result = MeasuresResult
    needs_frame_before = True
    headlines = (Headline("sharpness", key_frame="Sharpest frame"),)
    focus_field = "sharpness"

    def __init__(self, settings: MeasuresSettings, plan: Plan) -> None:
        view = plan.pixels(settings)
        self._region, self._bits = (view.x, view.y, view.width, view.height), plan.bits
        self._histogram = Histogram(HistogramSettings(region=settings.region, bins=1 << plan.bits), plan)
        self._sobel = Sobel(SobelSettings(region=settings.region), plan)
        count = divide_up(view.width, BLOCK) * divide_up(view.height, BLOCK)
        self._sums = plan.output(np.int32, count)
        program = plan.program("measures", PIXEL=view.type_name)
        plan.launch(program, "sum_blocks", plan.items(count), view=view, sums=self._sums)

    def collect(self, place: int, previous: MeasuresResult | None) -> MeasuresResult:
        counts, energy = self._histogram.collect(place, None).counts, self._sobel.collect(place, None).energy
        return _result(counts, energy, _Blocks(self._sums.header(place), self._region, self._bits), previous)

    @staticmethod
    def reference(settings: MeasuresSettings, frame: HostFrame, previous: MeasuresResult | None) -> MeasuresResult:
        pixels, x, y = frame.pixels(settings)
        histogram = Histogram.reference(HistogramSettings(region=settings.region, bins=1 << frame.bits), frame, None)
        sobel = Sobel.reference(SobelSettings(region=settings.region), frame, None)
        blocks = _Blocks(block_sums(pixels), (x, y, pixels.shape[1], pixels.shape[0]), frame.bits)
        return _result(histogram.counts, sobel.energy, blocks, previous)

    @classmethod
    def answer(cls, settings: MeasuresSettings, measured: Measurements) -> list[Row]:
        peak = measured.peak("sharpness")
        if peak is None:
            return []
        text = f"peak {peak.value:,.0f} in {measured.frame_name(peak.frame)}"
        # Where rules judge the picture's quality, its peak sharpness says little: a clipped frame often has it.
        return [Row("sharpness", text, peak.frame, peak.value, secondary=measured.judged)]


def _result(
    counts: NDArray[np.int64], energy: float | None, blocks: _Blocks, previous: MeasuresResult | None
) -> MeasuresResult:
    at_or_below = counts.cumsum()
    total, top = int(at_or_below[-1]), len(counts) - 1
    mean, variance = _mean_and_variance(counts)
    # Sobel sees only the top eight bits, so the variance that it is divided by must be theirs.
    variance8 = variance if top == 255 else _mean_and_variance(counts.reshape(256, -1).sum(axis=1))[1]
    p01, p99 = at_or_below.searchsorted([divide_up(total, 100), divide_up(99 * total, 100)]).tolist()
    margin = int(CLIPPED_WITHIN * top)
    change = _change(blocks, previous.blocks if previous else None)
    return MeasuresResult(
        mean,
        variance,
        p01,
        p99,
        clipped_low=int(at_or_below[margin]) / total,
        clipped_high=(total - int(at_or_below[top - margin - 1])) / total,
        dark=int(at_or_below[int(DARK_WITHIN * top)]) / total,
        sharpness=energy / variance8 if variance8 and energy is not None else None,
        change=change,
        motion=change / math.sqrt(variance) if variance and change is not None else None,
        blocks=blocks,
    )


def _mean_and_variance(counts: NDArray[np.int64]) -> tuple[float, float]:
    """In integers until the last division, so that a flat picture has a variance of exactly 0."""
    greys = np.arange(len(counts), dtype=np.int64)
    weighted = counts * greys
    total, first, second = int(counts.sum()), int(weighted.sum()), int(weighted @ greys)  # at most 2²⁸ · 2³²
    return first / total, (second * total - first * first) / total**2


def _change(now: _Blocks, before: _Blocks | None) -> float | None:
    """A block's mean ignores the grain that compression adds to a frozen picture, yet sees one small thing move."""
    if before is None or (before.region, before.bits) != (now.region, now.bits):
        return None
    _, _, width, height = now.region
    return int(np.abs(now.sums - before.sums).max()) / (min(width, BLOCK) * min(height, BLOCK))
