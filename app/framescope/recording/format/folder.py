"""Takes a folder over for a new recording, without harming what else is in it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import locket

from framescope.base.files import TEMPORARY, atomic_write, move, temporary_name
from framescope.errors import RecordingError
from framescope.recording.format.layout import (
    FORMAT_NAME,
    INDEXES,
    LOCK,
    MANIFEST,
    NEW_MANIFEST,
    PathLike,
    is_our_name,
    is_recording,
    numbered,
    open_regular,
)
from framescope.recording.format.moves import aside_in, delete_replaced, move_all


@contextlib.contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Report a failed write, such as on a full disk, as a RecordingError."""
    try:
        yield
    except Exception as error:
        if not hasattr(error, "strerror"):  # the mark of both OSError and PyAV's errors
            raise
        raise RecordingError(f"cannot write the recording {folder}: {error.strerror or error}") from error


def check_folder(folder: PathLike, *, force: bool, source: object = None) -> None:
    """Raise unless a recording may be written here. Changes nothing."""
    folder = Path(folder)
    with writing_to(folder):
        if os.path.isfile(folder / LOCK) and not os.path.islink(folder / LOCK):
            _acquire_lock(folder).release()
    _old_files(folder, force=force, source=source)


def _old_files(folder: Path, *, force: bool, source: object) -> list[Path]:
    """The files of the recording that would be replaced. Raises if that is not allowed."""
    with writing_to(folder):
        existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        if not existing.is_dir():
            raise RecordingError(f"cannot write the recording {folder}: {existing} is not a folder")
        if not os.access(existing, os.W_OK | os.X_OK):
            raise RecordingError(f"cannot write the recording {folder}: no permission to write in {existing}")
        names = [name for name in os.listdir(folder) if name != LOCK] if existing == folder else []
        if not names:
            return []
        ours = _holds_our_recording(folder, names)
    if not force:
        advice = "already holds a recording; add --force to replace it"
        raise RecordingError(f"{folder} {advice if ours else 'is not empty; add --force to write beside its files'}")
    old = [folder / name for name in sorted(names, reverse=True) if is_our_name(name)]
    if old and not ours:
        raise RecordingError(f"{old[0]} is not part of a recording and would be overwritten; choose another folder")
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):
        for path in old:
            if path.exists() and path.samefile(source):
                raise RecordingError(f"{source} is part of the recording that would be replaced; choose another folder")
    return old


@contextlib.contextmanager
def taking_folder(folder: Path, manifest: bytes, *, force: bool, source: object = None) -> Iterator[None]:
    """Start a recording, and lock its folder until the block ends.

    The steps come in such an order that the folder opens as a recording wherever the process is killed.
    """
    check_folder(folder, force=force, source=source)
    is_new = not folder.exists()
    if is_new:
        _create_recording(folder, manifest)
    if os.path.islink(folder / LOCK) or not os.path.isfile(folder / LOCK):
        (folder / LOCK).unlink(missing_ok=True)  # locking would write through a link, and wait at a pipe
    lock = _acquire_lock(folder)
    try:
        if not is_new:
            old = _old_files(folder, force=force, source=source)  # again, now that no other run can add to them
            _replace_recording(folder, manifest, [one.name for one in old if one.name not in (MANIFEST, NEW_MANIFEST)])
        yield
    finally:
        lock.release()
        with contextlib.suppress(OSError):
            (folder / LOCK).unlink()


def _acquire_lock(folder: Path) -> Any:
    """Lock the folder, or raise. The system frees a lock when its process dies, so a crash leaves none behind."""
    lock = locket.lock_file(os.path.realpath(folder / LOCK), timeout=0)
    try:
        lock.acquire()
    except locket.LockError:
        raise RecordingError(
            f"{folder} is being recorded by another run; stop that, or choose another folder"
        ) from None
    return lock


def _create_recording(folder: Path, manifest: bytes) -> None:
    starting = temporary_name(folder.parent)
    starting.mkdir(parents=True)
    try:
        replace_manifest(starting, manifest)
        move(starting, folder)
    except OSError:
        (starting / MANIFEST).unlink(missing_ok=True)
        starting.rmdir()
        raise


def replace_manifest(folder: Path, manifest: bytes) -> None:
    with atomic_write(folder / MANIFEST, sync=True) as file:
        file.write(manifest)


def _replace_recording(folder: Path, manifest: bytes, old_names: list[str]) -> None:
    """Move all the old files aside, and only then delete them, so that a failure leaves the old recording whole."""
    with atomic_write(folder / NEW_MANIFEST, sync=True) as file:
        file.write(manifest)
    aside = aside_in(folder)
    moves = [(folder / name, aside / name) for name in old_names]
    try:
        aside.mkdir()
        move_all([*moves, (folder / NEW_MANIFEST, folder / MANIFEST)])
    except OSError:
        with contextlib.suppress(OSError):
            (folder / NEW_MANIFEST).unlink()
            aside.rmdir()
        raise
    delete_replaced(aside, old_names)


def _holds_our_recording(folder: Path, names: list[str]) -> bool:
    """Whether the folder holds a recording, even a damaged one, and not another program's recording.json."""
    if numbered(folder, INDEXES) or all(name == NEW_MANIFEST or TEMPORARY.fullmatch(name) for name in names):
        return True
    if not is_recording(folder):
        return False
    with open_regular(folder / MANIFEST) as file:
        return FORMAT_NAME.encode() in file.read(256)
