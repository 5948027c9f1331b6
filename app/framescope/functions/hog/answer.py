"""What the detector says about a run: how much it found, and which sizes it could not have found."""

from pathlib import Path

from framescope.base.answers import AnswerItem, Row
from framescope.functions.hog.pyramid import levels
from framescope.functions.hog.settings import HogSettings
from framescope.functions.measurements import Measurements


def answer(measured: Measurements) -> list[AnswerItem]:
    most = measured.peak("count")
    if most is None or not most.value:
        return [Row("detections", "none", value=0)]
    mean = float(measured.known("count").mean())
    text = f"{mean:,.1f} a frame, most {most.value:,.0f} in {measured.frame_name(most.frame)}"
    return [Row("detections", text, most.frame, mean)]


def advice(settings: HogSettings, measured: Measurements) -> list[str]:
    return [*_too_small_to_search(settings, measured), *_too_small_to_count(settings, measured)]


def _too_small_to_search(settings: HogSettings, measured: Measurements) -> list[str]:
    """Name a picture that holds no window. The detector then finds nothing, which looks like an empty scene."""
    for width, height in sorted(settings.region_in(*size)[2:] for size in measured.sizes):
        for model in settings.models:
            if not levels(width, height, model, settings):
                remedy = "a low hog.height enlarges them" if settings.height is None else "lower the least hog.height"
                name = Path(model.source).name
                return [f"not searched: the window of {name!r} does not fit into {width}×{height} pixels; {remedy}"]
    return []


def _too_small_to_count(settings: HogSettings, measured: Measurements) -> list[str]:
    """Name the least height that was searched. Most people in a street are smaller, yet the counts look plausible."""
    if not measured.tracked or settings.height is not None:
        return []
    least = min(model.geometry.window[1] * model.object_share[1] for model in settings.models)
    return [f"not looked for: anyone under {least:.0f} pixels tall; set hog.height, such as [50, 160]"]
