"""The centre of the brightest spot, to a fraction of a pixel."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from framescope.base.answers import AnswerItem, Curve, Plot, Row, counted
from framescope.base.fields import scalar
from framescope.base.settings import FunctionSettings
from framescope.base.shapes import Points, Shape
from framescope.functions.base import Function, Headline, HostFrame
from framescope.functions.measurements import Measurements
from framescope.opencl.plan import Plan
from framescope.opencl.sizes import divide_up
from framescope.reference import spot as reference
from framescope.reference.spot import PATCH, Place

Floats = NDArray[np.float64]

_FWHM_PER_SIGMA = 2 * math.sqrt(2 * math.log(2))
_LEAST_NOISE = 0.5  # counts; a picture without noise still has rounding
_ROUNDING = 1e-3  # by which the floating-point sums of two machines may differ, with room to spare


class SpotSettings(FunctionSettings):
    """The centre of the brightest spot."""

    min_snr: float = Field(default=4.0, gt=0, le=1e6, description="A spot with less signal-to-noise is not found.")


@dataclass(frozen=True, eq=False)
class SpotResult:
    found: bool = scalar(bool, "Whether a spot stands out from the noise.")
    x: float | None = scalar(float, "Its centre. None when it is not found.", tolerance=_ROUNDING)
    y: float | None = scalar(float, "Its centre. None when it is not found.", tolerance=_ROUNDING)
    peak: int | None = scalar(int, "Its highest pixel, in raw counts. Hot pixels are left out.")
    background: float = scalar(float, "The level around it, in raw counts.", tolerance=_ROUNDING)
    snr: float = scalar(float, "The highest 3×3 median above the background, over the noise.", tolerance=_ROUNDING)
    width: float | None = scalar(float, "The full width at half height of a matching Gaussian.", tolerance=_ROUNDING)
    saturated: int = scalar(int, "Its pixels at the top of the range. With any, peak and width are not its own.")


class Spot(Function[SpotSettings, SpotResult]):
    name = "spot"
    Settings = SpotSettings
    Result = SpotResult
    headlines = (Headline("x"), Headline("y"), Headline("snr", key_frame="Strongest spot"))
    answer_fields = ("found", "saturated")

    def __init__(self, settings: SpotSettings, plan: Plan) -> None:
        view = plan.pixels(settings)
        self._settings, self._region = settings, (view.x, view.y, view.width, view.height)
        program = plan.program("spot", PIXEL=view.type_name)
        count = divide_up(view.width, program.constant("SEGMENT")) * view.height
        segments = plan.scratch(8 * count)
        found = self._found = plan.output(np.int32, len(Place._fields) + 3 * PATCH * PATCH)
        full_scale = (1 << plan.bits) - 1
        plan.launch(program, "search_segments", plan.items(count), view=view, segments=segments)
        plan.launch(program, "locate", plan.items(1), view=view, segments=segments, found=found)
        plan.launch(program, "cut_patch", plan.items(PATCH * PATCH), view=view, full_scale=full_scale, found=found)

    def collect(self, place: int, previous: SpotResult | None) -> SpotResult:
        header = self._found.header(place)
        where, patch = header[: len(Place._fields)], header[len(Place._fields) :]
        return _measure(Place(*where.tolist()), patch.reshape(3, PATCH, PATCH), self._region, self._settings)

    @staticmethod
    def reference(settings: SpotSettings, frame: HostFrame, previous: SpotResult | None) -> SpotResult:
        pixels, x, y = frame.pixels(settings)
        place = reference.locate(pixels)
        patch = reference.patch(pixels, place, (1 << frame.bits) - 1)
        return _measure(place, patch, (x, y, pixels.shape[1], pixels.shape[0]), settings)

    @classmethod
    def answer(cls, settings: SpotSettings, measured: Measurements) -> list[AnswerItem]:
        found = measured.known("found")
        text = (
            f"found in {found.sum():.0f} of {counted(len(found), 'frame')} ({found.mean():.0%}), "
            f"saturated in {np.count_nonzero(measured.known('saturated'))}"
        )
        items: list[AnswerItem] = [Row("spot", text, value=float(found.mean()))]
        if found.sum() > 1:
            items.append(Plot("Drift", "x (px)", "y (px)", [Curve(measured["x"], measured["y"])], spatial=True))
        return items

    @staticmethod
    def shapes(settings: SpotSettings, result: SpotResult, width: int, height: int) -> list[Shape]:
        if not result.found:
            return []
        label = f"{result.x:.2f}, {result.y:.2f}{' saturated' if result.saturated else ''}"
        return [Points("spot", (255, 140, 0), np.array([[result.x, result.y]]), "ring", label)]


def _measure(
    place: Place, patch: NDArray[np.int32], region: tuple[int, int, int, int], settings: SpotSettings
) -> SpotResult:
    left, top, width, height = region
    sums, highest, saturated = patch
    xs, ys = reference.cell_edges(place.x, place.cell, width), reference.cell_edges(place.y, place.cell, height)
    areas = np.outer(np.diff(ys), np.diff(xs))
    # The middle of each cell, from the pixel that the patch is centred on.
    dx, dy = (xs[:-1] + xs[1:] - 1) / 2 - place.x, (ys[:-1] + ys[1:] - 1) / 2 - place.y
    distances = np.where(areas > 0, dx**2 + dy[:, None] ** 2, -1)  # squared

    rim = distances >= min((3 * place.radius) ** 2, distances.max() / 2)  # nearer, in a tight region
    background, noise = _level_and_noise(sums[rim], areas[rim])
    snr = (place.top - background) / noise
    signal = sums - background * areas
    fit = _centre(signal, dx, dy, place) if snr >= settings.min_snr else None
    if fit is None:
        return SpotResult(False, None, None, None, background, snr, None, 0)
    x, y, sigma = fit
    core = distances <= (2 * place.radius) ** 2
    if saturated[core].any():
        # A flat top holds no position, and noise hardly matters, so weigh the flanks evenly.
        near = signal * ((dx - x) ** 2 + (dy[:, None] - y) ** 2 <= (2 * place.radius + 1) ** 2)
        if (total := near.sum()) > 0:
            x, y = float(near.sum(axis=0) @ dx / total), float(near.sum(axis=1) @ dy / total)
    return SpotResult(
        True,
        left + place.x + x,
        top + place.y + y,
        int(highest[core].max()),
        background,
        snr,
        sigma * _FWHM_PER_SIGMA,
        int(saturated[core].sum()),
    )


def _level_and_noise(sums: NDArray[np.int32], areas: NDArray[np.int64]) -> tuple[float, float]:
    """The mean and the standard deviation of one pixel, without outliers such as another spot."""
    means, middle = sums / areas, len(sums) // 2
    deviations = np.abs(means - np.partition(means, middle)[middle]) * np.sqrt(areas)
    usual = deviations <= 6 * max(np.partition(deviations, middle)[middle], 1)  # four sigma of normal noise
    means, areas = means[usual], areas[usual]
    level = float(means @ areas / areas.sum())
    return level, max(math.sqrt((means - level) ** 2 @ areas / len(means)), _LEAST_NOISE)


def _centre(signal: Floats, dx: Floats, dy: Floats, place: Place) -> tuple[float, float, float] | None:
    """x, y and sigma from a centroid under a Gaussian window that moves and grows until it matches the spot.

    A plain centroid gives far pixels, which hold only noise, the longest lever. This one is as good as a fit.
    """
    x, y, variance = 0.0, 0.0, max((place.radius / 1.4) ** 2, 0.5)
    for _ in range(50):
        u, v = dx - x, dy - y
        wx, wy = np.exp(u * u / (-2 * variance)), np.exp(v * v / (-2 * variance))
        columns, rows = (wy @ signal) * wx, (signal @ wx) * wy
        total = float(columns.sum())
        if total <= 0:
            return None
        shift_x, shift_y = float(columns @ u) / total, float(rows @ v) / total
        spread = (float(columns @ (u * u) + rows @ (v * v)) / total - shift_x**2 - shift_y**2) / 2
        # A matched window halves both a Gaussian's offset and its variance.
        x, y = x + 2 * shift_x, y + 2 * shift_y
        if math.hypot(x, y) > 2 * place.radius:
            return None
        share = min(max(spread / variance, 0.25), 0.7)
        before, variance = variance, min(max(variance * share / (1 - share), 0.5), (2.0 * place.radius) ** 2)
        if math.hypot(shift_x, shift_y) < 1e-5 and abs(variance / before - 1) < 1e-5:
            break
    return x, y, math.sqrt(max(variance - (place.cell**2 - 1) / 12, 0))
