"""Gathers the marks of one frame's functions, for the window and the annotated video."""

import numpy as np

from framescope.base.shapes import Boxes, Shape
from framescope.config.model import Config
from framescope.results import Result


def shapes_of(result: Result, config: Config) -> list[Shape]:
    """`config` is the one that made the result. Tracks, lines and zones come from `Analyser.shapes`."""
    shapes: list[Shape] = []
    for name, instance in config.instances.items():
        settings = instance.settings
        if settings.region is not None:
            shapes.append(Boxes("regions", (220, 220, 220), np.array([settings.region]), (name,)))
        shapes += instance.function.shapes(settings, result.parts[name], result.width, result.height)
    return shapes
