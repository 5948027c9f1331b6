"""Replacing files that another program may have open. Windows lets no such file be moved, replaced or deleted."""

import os
import time
import warnings
from collections.abc import Iterable
from pathlib import Path

from framescope.errors import FramescopeWarning

# A virus scanner or a search index holds a new file for a moment. A player holds it for longer than anyone would wait.
_PAUSES = (0.01, 0.04, 0.15, 0.8)


def move(source: Path, target: Path) -> None:
    """`os.replace`, with a second's patience for a file in use, and then an error that names it."""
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
