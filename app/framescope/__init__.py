"""framescope: an oscilloscope for video."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from framescope import testing
    from framescope.calls import (
        fast_corners,
        histogram,
        hog,
        hog_blocks,
        hog_detect,
        min_max_location,
        sobel7x7,
        track_points,
    )
    from framescope.config.model import Config
    from framescope.engine.pipeline import Pipeline
    from framescope.engine.run import Run
    from framescope.errors import FramescopeError, FramescopeWarning
    from framescope.functions.hog.model import HogModel
    from framescope.recording.headless import record
    from framescope.recording.reader import Recording
    from framescope.results import Result
    from framescope.training import train

__all__ = [
    "Config",
    "FramescopeError",
    "FramescopeWarning",
    "HogModel",
    "Pipeline",
    "Recording",
    "Result",
    "Run",
    "fast_corners",
    "histogram",
    "hog",
    "hog_blocks",
    "hog_detect",
    "min_max_location",
    "record",
    "sobel7x7",
    "testing",
    "track_points",
    "train",
]

# Names are imported on first use, so that `framescope --help` loads neither NumPy nor OpenCL. The rest are in `calls`.
_MODULES = {
    "Config": "config.model",
    "FramescopeError": "errors",
    "FramescopeWarning": "errors",
    "HogModel": "functions.hog.model",
    "Pipeline": "engine.pipeline",
    "Recording": "recording.reader",
    "Result": "results",
    "Run": "engine.run",
    "record": "recording.headless",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'framescope' has no attribute '{name}'")
    if name == "testing":
        return importlib.import_module("framescope.testing")
    return getattr(importlib.import_module(f"framescope.{_MODULES.get(name, 'calls')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
