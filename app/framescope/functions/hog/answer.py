"""What the detector says about a run: how much it found, and which sizes it could not have found."""

from pathlib import Path

from framescope.base.answers import AnswerItem, Row
from framescope.functions.boxes import count_row
from framescope.functions.hog.pyramid import levels, object_height
from framescope.functions.hog.settings import HogSettings
from framescope.functions.measurements import Measurements

_NEAR_ENOUGH = 1.06  # an object is still found when it is this much taller than a level's window expects


def answer(settings: HogSettings, measured: Measurements) -> list[AnswerItem]:
    items: list[AnswerItem] = [count_row(measured)]
    if isinstance(settings.height, tuple):
        least, greatest = settings.height
        items.append(Row("heights", f"[{least:g}, {greatest:g}] pixels; smaller and taller objects are not looked for"))
    return items


def advice(settings: HogSettings, measured: Measurements) -> list[str]:
    return [*_not_searched(settings, measured), *_too_small_to_count(settings, measured)]


def _not_searched(settings: HogSettings, measured: Measurements) -> list[str]:
    """Name the heights that the picture is too small for. Finding nothing there looks like an empty scene."""
    for width, height in sorted((settings.region_in(*size)[2:] for size in measured.sizes), key=lambda size: size[1]):
        for model in settings.models:
            pyramid, picture = levels(width, height, model, settings), f"{width}×{height} pixels"
            if not pyramid:
                remedy = "a low hog.height enlarges them" if settings.height is None else "lower the least hog.height"
                return [
                    f"not searched: the window of {Path(model.source).name!r} does not fit into {picture}; {remedy}"
                ]
            tallest = pyramid[-1].scale * object_height(model)
            reach = tallest * max(settings.scale_step, _NEAR_ENOUGH)
            if isinstance(settings.height, tuple) and reach < settings.height[1]:
                if settings.scale_step == 1:
                    cause = "since hog.scale_step is 1"
                else:
                    remedy = "; hog.padding = 16 makes room" if settings.padding < 16 else ""
                    cause = f"whose window does not fit into {picture}{remedy}"
                return [f"not searched: heights over {tallest:.0f} pixels, {cause}"]
    return []


def _too_small_to_count(settings: HogSettings, measured: Measurements) -> list[str]:
    """Name the least height that was searched. Most people in a street are smaller, yet the counts look plausible."""
    if not measured.tracked or settings.height is not None:
        return []
    least = min(map(object_height, settings.models))
    return [f'not looked for: anyone under {least:.0f} pixels tall; hog.height = "auto" chooses from the footage']
