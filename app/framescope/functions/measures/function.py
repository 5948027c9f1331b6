"""The function `measures`: its result, and its work on the device."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from framescope.base.answers import Row
from framescope.base.fields import scalar, transient
from framescope.base.settings import FunctionSettings, Region
from framescope.functions.base import CheckCase, Function, Headline, HostFrame
from framescope.functions.histogram import Histogram, HistogramSettings, declare_counts
from framescope.functions.measurements import Measurements
from framescope.functions.measures import footage
from framescope.functions.measures.exposure import Exposure, exposures_of
from framescope.functions.measures.focus import focus_of
from framescope.functions.sobel import Sobel, SobelSettings
from framescope.opencl.memory import Output
from framescope.opencl.plan import Plan, View
from framescope.opencl.sizes import divide_up
from framescope.reference.measures import BLOCK, cells_of, grid_of
from framescope.reference.scene import Scene, scene_of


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


class Measures(Function[MeasuresSettings, MeasuresResult]):
    name = "measures"
    Settings = MeasuresSettings
    Result = MeasuresResult
    needs_frame_before = True
    headlines = (Headline("focus", key_frame="Sharpest frame"),)
    focus_field = "focus"
    sdr_fields = ("clipped_high",)

    def __init__(self, settings: MeasuresSettings, plan: Plan) -> None:
        view = plan.pixels(settings)
        self._plan, self._region = plan, (view.x, view.y, view.width, view.height)
        self._counts = plan.shared(declare_counts, view, 1 << plan.bits, 0, 1 << plan.bits)
        self._sobel = Sobel(SobelSettings(region=settings.region), plan)
        self._scene = plan.shared(_declare_scene, view)

    def collect(self, place: int, previous: MeasuresResult | None) -> MeasuresResult:
        exposure, scene = self._counts.from_headers(place, exposures_of), self._scene.from_headers(place, _scenes_of)
        energy = self._sobel.collect(place, None).energy
        return _result(exposure, energy, scene, self._region, self._plan.bits, self._plan.interval, previous)

    @staticmethod
    def reference(settings: MeasuresSettings, frame: HostFrame, previous: MeasuresResult | None) -> MeasuresResult:
        pixels, x, y = frame.pixels(settings)
        histogram = Histogram.reference(HistogramSettings(region=settings.region, bins=1 << frame.bits), frame, None)
        sobel = Sobel.reference(SobelSettings(region=settings.region), frame, None)
        cells = cells_of(pixels, frame.bits, frame.before.pixels(settings)[0] if frame.before else pixels)
        scene = scene_of(cells, *footage.block_limits(frame.bits))
        region = (x, y, pixels.shape[1], pixels.shape[0])
        interval = frame.time - frame.before.time if frame.before else None
        (exposure,) = exposures_of(histogram.counts[None])
        return _result(exposure, sobel.energy, scene, region, frame.bits, interval, previous)

    @classmethod
    def answer(cls, settings: MeasuresSettings, measured: Measurements) -> list[Row]:
        peak = measured.peak("focus")
        if peak is None:
            return []
        # Where rules judge the picture's quality, its best focus says little: a clipped frame often has it.
        if not peak.value:
            return [Row("focus", "no frame has more detail than noise", secondary=measured.judged)]
        text = f"peak {peak.value:.4g} in {measured.frame_name(peak.frame)}"
        return [Row("focus", text, peak.frame, peak.value, secondary=measured.judged)]

    @classmethod
    def advice(cls, settings: MeasuresSettings, measured: Measurements) -> list[str]:
        peak = measured.peak("focus")
        if measured.judged or len(measured) < 3 or peak is None or not peak.value > measured.known("focus").min():
            return []
        end = {measured.frames[0]: "first", measured.frames[-1]: "last"}.get(peak.frame)
        return [f"the sharpest frame is the {end} one, so the best focus may lie outside this sweep"] if end else []

    @staticmethod
    def check_cases(small: bool) -> list[CheckCase]:
        if small:
            return [CheckCase((29, 133), {}, frames=2)]
        return [
            CheckCase((12, 13), {}, frames=2),
            CheckCase((11, 45), {}, frames=2),
            CheckCase((333, 277), {}, frames=4),
            CheckCase((333, 277), {}, "uint16", "16 bits", deep_bits=16, frames=2),
        ]


def _declare_scene(plan: Plan, view: View) -> Output:
    grid = grid_of(view.width, view.height)
    block_rows = divide_up(view.height, BLOCK)
    blocks = divide_up(view.width, BLOCK) * block_rows
    dark, tolerance = footage.block_limits(plan.bits)
    bin_type, energy, energy_bytes = ("short", "int", 4) if view.type_name == "uchar" else ("int", "long", 8)
    program = plan.program("blocks", PIXEL=view.type_name, BIN=bin_type, ENERGY=energy)
    groups = plan.groups(block_rows) if plan.style == "cpu" else plan.items(blocks)
    sums, energies = plan.remembered(4 * blocks), plan.scratch(4 * energy_bytes * blocks)
    scene = plan.output(np.int64, len(Scene._fields))
    plan.launch(program, "measure_blocks", groups, view=view, sums=sums, energies=energies)
    plan.launch(
        plan.program("scene", ENERGY=energy),
        "measure_scene",
        plan.items(grid.columns * grid.rows),
        view=view,
        sums=sums,
        energies=energies,
        across=grid.across,
        down=grid.down,
        columns=grid.columns,
        rows=grid.rows,
        bits=plan.bits,
        dark=dark,
        tolerance=tolerance,
        scene=scene,
    )
    return scene


def _scenes_of(headers: NDArray[np.int64]) -> list[Scene]:
    return list(map(Scene._make, headers.tolist()))


def _result(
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
