"""`measures` as a function: its launches, and its hooks."""

import numpy as np
from numpy.typing import NDArray

from framescope.base.answers import Row
from framescope.functions.base import CheckCase, Function, Headline, HostFrame
from framescope.functions.histogram import Histogram, HistogramSettings, declare_counts
from framescope.functions.measurements import Measurements
from framescope.functions.measures import footage
from framescope.functions.measures.exposure import exposures_of
from framescope.functions.measures.result import MeasuresResult, MeasuresSettings, result_of
from framescope.functions.sobel import Sobel, SobelSettings
from framescope.opencl.memory import Output
from framescope.opencl.plan import Plan, View
from framescope.opencl.sizes import divide_up
from framescope.reference.measures import BLOCK, cells_of, grid_of
from framescope.reference.scene import Scene, scene_of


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
        return result_of(exposure, energy, scene, self._region, self._plan.bits, self._plan.interval, previous)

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
        return result_of(exposure, sobel.energy, scene, region, frame.bits, interval, previous)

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
        index = int(np.searchsorted(measured.frames, peak.frame))
        for beside in (index - 1, index + 1):
            if 0 <= beside < len(measured) and measured["focus"][beside] == 0:
                name = measured.frame_name(int(measured.frames[beside]))
                return [f"{name}, beside the peak, looks like noise alone; if it is a fine texture, it may be sharper"]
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
