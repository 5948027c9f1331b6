"""The cases on which `devices --check` tries each of HOG's kernels."""

from dataclasses import replace

import numpy as np

from framescope.functions.base import CheckCase
from framescope.functions.hog.geometry import HogGeometry
from framescope.functions.hog.model import HogModel


def cases(small: bool) -> list[CheckCase]:
    """Every window is a hit, so that every score is compared."""
    every = {"threshold": -100.0, "merge": "none", "scale_step": 1.0 if small else 1.2}
    tuned = random_model(HogGeometry((24, 16), (16, 16), (8, 8), (8, 8), 9, False, False, 0.2, 4.0))
    general = random_model(HogGeometry((15, 12), (10, 6), (5, 3), (5, 3), 7, True, True, 0.3, 2.5))
    shifted = every | {"models": (tuned,), "window_stride": (4, 8), "padding": 3}
    merged = every | {"models": (tuned,), "merge": "overlap"}
    size = (29, 19) if small else (300, 100)
    return [
        CheckCase((66, 129) if small else (333, 250), every),
        CheckCase(size, shifted, label="small window, stride 4×8, padded"),
        CheckCase(size, every | {"models": (general,)}, label="general geometry"),
        CheckCase((49, 25) if small else (200, 100), merged, label="small window, merged by overlap"),
    ]


def random_model(geometry: HogGeometry, seed: int = 0) -> HogModel:
    """A model of this geometry with random weights, the same on every machine."""
    shape = (*geometry.window_blocks, geometry.features)
    weights = np.random.RandomState(seed).uniform(-0.2, 0.2, shape).astype(np.float32)
    return replace(HogModel.load("people"), geometry=geometry, _weights=weights.tobytes(), object_share=(1, 1))
