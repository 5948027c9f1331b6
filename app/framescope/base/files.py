"""Replaces a file in one step, so that a crash or a full disk leaves the old one whole."""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

# What `atomic_write` and `temporary_name` leave behind when the process is killed.
TEMPORARY = re.compile(r"\.framescope-[0-9a-f]{12}")

# A virus scanner or a search index holds a new file for a moment. A player holds it for longer than anyone would wait.
_PAUSES = (0.01, 0.04, 0.15, 0.8)


@contextlib.contextmanager
def atomic_write(path: Path, *, sync: bool = False) -> Iterator[BinaryIO]:
    """Open a new file that takes the place and permissions of `path` when the block ends without an error.

    With `sync`, its contents reach the disk first, so that even a power cut leaves one whole version or the other.
    """
    partial = temporary_name(path.parent)
    try:
        with partial.open("xb") as file:
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        with contextlib.suppress(OSError):  # there may be no old file, and some disks have no permissions
            shutil.copymode(path, partial)
        move(partial, path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def temporary_name(folder: Path) -> Path:
    """An unused, hidden name in the folder."""
    return folder / f".framescope-{os.urandom(6).hex()}"


def move(source: Path, target: Path) -> None:
    """Like `os.replace`, but wait up to a second for a file in use, which Windows lets nobody move or replace."""
    for pause in (0, *_PAUSES):
        time.sleep(pause)
        try:
            os.replace(source, target)
        except PermissionError as error:
            refusal = error
        else:
            return
    held = target if os.path.lexists(target) else source
    what = f"a file in {held.name}" if held.is_dir() else held.name
    cause = f"{what} is open in another program, or is protected ({refusal.strerror})"
    raise PermissionError(refusal.errno, cause) from refusal
