"""Recordings: writing, reading, comparing and exporting them. docs/format.md describes the files."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from framescope.recording.format.folder import is_recording
    from framescope.recording.headless import run_headless
    from framescope.recording.reader import Recording
    from framescope.recording.recorder import Recorder

__all__ = ["Recorder", "Recording", "is_recording", "run_headless"]

# Imported on first use, so that a run that writes no recording does not wait for Arrow to load.
_MODULES = {"Recording": "reader", "is_recording": "format.folder", "run_headless": "headless"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES.get(name, 'recorder')}"), name)
