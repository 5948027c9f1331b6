"""Built programs and small facts about drivers, kept between runs. Losing them costs time and nothing else."""

import contextlib
import functools
import hashlib
import os
import stat
import sys
import tempfile
from pathlib import Path

import platformdirs
import pyopencl as cl

from framescope.base.files import atomic_write

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def driver_key(hardware: cl.Device) -> str:
    """Changes whenever the device or its driver does."""
    platform = hardware.platform
    return "|".join([platform.name, platform.version, hardware.name, hardware.version, hardware.driver_version])


def read(name: str) -> bytes | None:
    """None if the entry is missing or damaged."""
    try:
        stored = (_folder() / name).read_bytes()
    except OSError:
        return None
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if hashlib.sha256(content).digest() == checksum else None


def write(name: str, content: bytes = b"") -> None:
    with contextlib.suppress(OSError), atomic_write(_folder() / name) as file:
        file.write(hashlib.sha256(content).digest() + content)


def forget(name: str) -> None:
    with contextlib.suppress(OSError):
        (_folder() / name).unlink()


def writable_folder(usual: Path, name: str) -> Path:
    """`usual` if it can be written, else the folder `name` in this user's temporary cache. OSError if neither can."""
    try:
        _prepare(usual)
    except OSError:
        substitute = _temporary_cache() / name
        _prepare(substitute)
        return substitute
    return usual


def _folder() -> Path:
    try:
        usual = platformdirs.user_cache_path("framescope")
    except RuntimeError:  # no home folder; older releases leave the "~" in the path instead
        usual = Path("~")
    return writable_folder(usual, "framescope")


def _prepare(folder: Path) -> None:
    if folder.parts[:1] == ("~",):
        raise FileNotFoundError("this user has no home folder")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK | os.X_OK):
        raise PermissionError(f"{folder} cannot be written")


@functools.cache
def _temporary_cache() -> Path:
    """It has a fixed name, so that later runs find it. It holds code that we run, so nobody else may write there."""
    if sys.platform == "win32":  # where each user has a temporary folder of their own
        return Path(tempfile.gettempdir(), "framescope-cache")
    folder = Path(tempfile.gettempdir(), f"framescope-cache-{os.getuid()}")
    with contextlib.suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    found = folder.lstat()
    if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077:
        return folder
    return Path(tempfile.mkdtemp(prefix=f"{folder.name}-"))
