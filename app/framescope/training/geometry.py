"""Chooses the window and the descriptor that suit the labelled boxes."""

import math
from collections.abc import Sequence

import numpy as np

from framescope.functions.hog.geometry import HogGeometry
from framescope.functions.hog.pyramid import most_enlargement
from framescope.training.examples import Example, box_sizes, usual_aspect

CELL = 8
_MARGIN = 8  # window pixels round the object, so that its outline is part of the model
_OBJECT_SIDES = (32, 56)  # the least and the greatest side, in the window, of a square object
_SPARE_REACH = 1.1  # later views may be a little smaller than the boxes


def window_for(examples: Sequence[Example]) -> tuple[HogGeometry, tuple[float, float]]:
    """The descriptor, and the share of its window that the object fills."""
    sizes = box_sizes(examples)
    aspect = usual_aspect(sizes)
    sides = np.sqrt(sizes.prod(axis=1))  # of squares with the boxes' areas
    side = float(np.clip(np.median(sides), *_OBJECT_SIDES))
    # A search of every height enlarges the picture only so far, and has to reach the small boxes too.
    enlargement = min(most_enlargement(*example.image.shape[::-1]) for example in examples)
    side = min(side, float(np.quantile(sides, 0.1)) * enlargement / _SPARE_REACH)
    side = max(side, 2 * CELL * math.sqrt(max(aspect, 1 / aspect)))  # a thin object still spans one block
    inner = side * math.sqrt(aspect), side / math.sqrt(aspect)
    width, height = (CELL * round((length + 2 * _MARGIN) / CELL) for length in inner)
    geometry = HogGeometry(
        window=(width, height),
        block=(2 * CELL, 2 * CELL),
        block_stride=(CELL, CELL),
        cell=(CELL, CELL),
        bins=9,
        signed=False,
        gamma=True,
        clip=0.2,
        sigma=4.0,
    )
    return geometry, (round(inner[0] / width, 4), round(inner[1] / height, 4))
