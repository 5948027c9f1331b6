"""The sizes at which a picture is searched."""

from typing import NamedTuple

from framescope.base.limits import MAX_SIDE
from framescope.errors import SettingsError
from framescope.functions.hog.model import HogModel
from framescope.functions.hog.settings import HogSettings

MAX_LEVELS = 1000


class Level(NamedTuple):
    scale: float  # frame pixels to one pixel of this level
    width: int
    height: int


def levels(width: int, height: int, model: HogModel, settings: HogSettings) -> list[Level]:
    """Largest first, down to the last that holds a window. Empty when none does."""
    window_width, window_height = model.geometry.window
    scale, last_scale = 1.0, float("inf")
    if settings.height is not None:
        scale, last_scale = (pixels / (window_height * model.object_share[1]) for pixels in settings.height)
        last_scale *= 1 + 1e-9  # rounding must not lose a level that lands on the greatest height
    found: list[Level] = []
    while scale <= last_scale:
        level = Level(scale, round(width / scale), round(height / scale))
        if level.width < window_width or level.height < window_height:
            break
        if max(level.width, level.height) > MAX_SIDE:
            raise SettingsError(
                f"hog.height enlarges the {width}×{height} picture to {level.width}×{level.height}, beyond the limit "
                f"of {MAX_SIDE} a side; raise the least height, or set hog.region"
            )
        if len(found) == MAX_LEVELS:
            raise SettingsError(f"hog.scale_step = {settings.scale_step} needs over {MAX_LEVELS} levels; raise it")
        found.append(level)
        if settings.scale_step == 1:
            break
        scale *= settings.scale_step
    return found
