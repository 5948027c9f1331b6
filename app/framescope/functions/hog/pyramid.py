"""The sizes at which a picture is searched."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from framescope.base.limits import MAX_SIDE
from framescope.errors import SettingsError
from framescope.functions.hog.model import HogModel
from framescope.functions.hog.settings import HogSettings

MAX_LEVELS = 1000
_MOST_ENLARGED_PIXELS = 4_000_000


class Level(NamedTuple):
    scale: float  # frame pixels to one pixel of this level
    width: int  # of the resized picture
    height: int
    padding: int = 0  # copies of the edge pixel on each side of it

    @property
    def padded(self) -> tuple[int, int]:
        return self.width + 2 * self.padding, self.height + 2 * self.padding


def object_height(model: HogModel) -> float:
    """The height of the object that the model finds in a picture that is not resized."""
    return model.geometry.window[1] * model.object_share[1]


def most_enlargement(width: int, height: int) -> float:
    """How far a picture of this size is enlarged when nothing is known of the heights in it."""
    return min(max(math.sqrt(_MOST_ENLARGED_PIXELS / (width * height)), 1), 2, MAX_SIDE / max(width, height))


def widest_range(models: Sequence[HogModel], width: int, height: int) -> tuple[float, float]:
    """The heights to search when nothing is known: from half the models' own, if the picture is small, to its own."""
    enlargement = most_enlargement(width, height)
    # Rounded up and by the tallest model, so that no model's first level is enlarged by more than that.
    least = float(max(math.ceil(max(map(object_height, models)) / enlargement), 1))
    return least, max(float(height), least)


def levels(width: int, height: int, model: HogModel, settings: HogSettings) -> list[Level]:
    """Largest first, down to the last that holds a window. Empty when none does."""
    window_width, window_height = model.geometry.window
    scale, last_scale = 1.0, float("inf")
    if settings.height is not None:
        # A run replaces "auto" with numbers. For a lone image, and for a run's sample, it means every height.
        heights = widest_range(settings.models, width, height) if settings.height == "auto" else settings.height
        scale, last_scale = (pixels / object_height(model) for pixels in heights)
        last_scale *= 1 + 1e-9  # rounding must not lose a level that lands on the greatest height
    found: list[Level] = []
    while scale <= last_scale:
        level = Level(scale, round(width / scale), round(height / scale), settings.padding)
        # However wide the padding, the picture itself must fill half of the window.
        too_small = 2 * level.width < window_width or 2 * level.height < window_height
        if too_small or level.padded[0] < window_width or level.padded[1] < window_height:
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
