"""Finds the kernels and resources that ship with the package."""

from pathlib import Path
from typing import Literal


def data_folder(name: Literal["kernels", "resources"]) -> Path:
    """A wheel holds these folders inside the package; a checkout holds them beside `app/`."""
    package = Path(__file__).resolve().parents[1]
    installed = package / name
    return installed if installed.is_dir() else package.parent.parent / name
