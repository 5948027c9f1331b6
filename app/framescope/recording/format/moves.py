"""Replaces a recording's files all together or not at all, since on Windows one that is in use cannot be moved."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from framescope.base.files import move
from framescope.errors import FramescopeWarning


def move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    """Make every move, each from a source to a target, or none: when one fails, the earlier ones are undone."""
    done = []
    try:
        for source, target in moves:
            move(source, target)
            done.append((source, target))
    except OSError:
        for source, target in reversed(done):
            move(target, source)
        raise


def delete_replaced(folder: Path, names: Iterable[str]) -> None:
    """Delete the files that were moved aside, and their folder. The new ones are in place, so a failure only warns."""
    try:
        for name in names:
            (folder / name).unlink()
        if folder.is_symlink():
            folder.unlink()
        else:
            folder.rmdir()
    except OSError as error:
        message = f"cannot delete the replaced recording in {folder}: {error.strerror}; delete it yourself"
        warnings.warn(message, FramescopeWarning, stacklevel=1)


def aside_in(folder: Path) -> Path:
    """An unused, hidden name for what is being replaced."""
    return folder / f".replaced-{os.urandom(6).hex()}"
