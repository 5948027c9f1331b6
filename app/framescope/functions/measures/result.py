"""The settings and the result of `measures`, and how a frame's sums become that result."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from framescope.base.fields import scalar, transient
from framescope.base.settings import FunctionSettings, Region
from framescope.functions.measures import footage
from framescope.functions.measures.exposure import Exposure
from framescope.functions.measures.focus import focus_of
from framescope.reference.measures import BLOCK, grid_of
from framescope.reference.scene import Scene


class MeasuresSettings(FunctionSettings):
    """Exposure, focus and change."""


class _Survey(NamedTuple):
    """What the next frame is compared with."""

    region: Region
    bits: int
    scene: Scene
    has_pattern: bool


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
    focus: float | None = scalar(float, "Higher is sharper, whatever the exposure. 0 for a picture of noise alone.")
    blur: float | None = scalar(float, "The width of the sharper edges, as a Gaussian's sigma. About 1 when sharp.")
    plain: float | None = scalar(float, "The share of the picture, inside any bars, that has one even grey.")
    activity: float | None = scalar(float, "Motion, but hardly any if it keeps to a few rows, as a clock does.")
    novelty: float | None = scalar(float, "How unlike the frame before it is: 0 for the same picture, 1 for another.")
    brightening: float | None = scalar(
        float, "The share by which most of the picture got brighter; negative if darker."
    )
    contrast_change: float | None = scalar(float, "The share by which the grey's standard deviation rose or fell.")
    interval: float | None = scalar(float, "Seconds since the frame before.", tolerance=1e-6)
    survey: _Survey | None = transient()


def result_of(
    exposure: Exposure,
    energy: float | None,
    scene: Scene,
    region: Region,
    bits: int,
    interval: float | None,
    previous: MeasuresResult | None,
) -> MeasuresResult:
    """`interval` is None unless the frame before had this format. Only then does the scene compare the two."""
    _, _, width, height = region
    has_pattern = footage.has_pattern(scene, bits)
    before = previous.survey if previous and interval is not None else None

    change = motion = activity = novelty = brightening = contrast_change = None
    if previous and before and before.region == region and before.bits == bits:
        # A block's mean ignores the grain that compression adds to a frozen picture, yet sees one small thing move.
        block_pixels = min(width, BLOCK) * min(height, BLOCK)
        change = scene.change / block_pixels
        deviation, deviation_before = math.sqrt(exposure.variance), math.sqrt(previous.variance)
        if deviation:
            motion = change / deviation
            activity = footage.activity(motion, scene.widespread_change / block_pixels / deviation)
        if has_pattern and before.has_pattern:
            novelty = footage.novelty(scene)
        brightening = footage.brightening(scene)
        contrast_change = (deviation - deviation_before) / (max(deviation, deviation_before) or 1)

    return MeasuresResult(
        mean=exposure.mean,
        variance=exposure.variance,
        p01=exposure.p01,
        p99=exposure.p99,
        clipped_low=exposure.clipped_low,
        clipped_high=exposure.clipped_high,
        dark=exposure.dark,
        # Sobel sees only the top eight bits, so the variance that it is divided by must be theirs.
        sharpness=energy / exposure.variance8 if exposure.variance8 and energy is not None else None,
        change=change,
        motion=motion,
        focus=focus_of(scene, grid_of(width, height), exposure, bits),
        blur=footage.blur(scene, min(width, height)),
        plain=footage.plain(scene),
        activity=activity,
        novelty=novelty,
        brightening=brightening,
        contrast_change=contrast_change,
        interval=interval if before else None,
        survey=_Survey(region, bits, scene, has_pattern),
    )
