"""Small facts about drivers, kept between runs. Losing them costs time and nothing else."""

import contextlib
import os
import tempfile
from pathlib import Path

import platformdirs
import pyopencl as cl


def driver_key(hardware: cl.Device) -> str:
    """Changes whenever the device or its driver does."""
    platform = hardware.platform
    return "|".join([platform.name, platform.version, hardware.name, hardware.version, hardware.driver_version])


def read(name: str) -> str | None:
    try:
        return (_folder() / name).read_text(encoding="utf-8")
    except (OSError, UnicodeDecodeError):
        return None


def write(name: str, text: str) -> None:
    with contextlib.suppress(OSError):
        _folder().mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=_folder(), delete=False) as file:
            file.write(text)
        os.replace(file.name, _folder() / name)


def forget(name: str) -> None:
    with contextlib.suppress(OSError):
        (_folder() / name).unlink()


def _folder() -> Path:
    return platformdirs.user_cache_path("framescope")
