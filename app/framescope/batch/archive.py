"""The output folder: which recording is whose, which are finished, and putting a new one in its place."""

import contextlib
import dataclasses
import json
import os
import shutil
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import locket
from pydantic import TypeAdapter
from xxhash import xxh3_64_hexdigest

from framescope.base.files import move
from framescope.batch.job import RUNNING, SourceOutcome
from framescope.batch.sources import DEMO, BatchSource
from framescope.errors import RecordingError
from framescope.recording.format import layout
from framescope.recording.format.folder import writing_to
from framescope.recording.format.manifest import MAX_BYTES, Manifest
from framescope.recording.format.moves import aside_in, delete_replaced, move_all
from framescope.recording.origin import relative_to

STAMP = "batch.json"
SUMMARY = "summary.csv"
_WORK, _LOCK = ".batch", ".batch.lock"
_LONGEST_STEM = 200  # bytes; leaves room for a suffix within the 255 that file systems allow


@dataclass(frozen=True)
class _Stamp:
    """What a recording was made from. It is batch.json inside that recording, so that the two appear together."""

    source: str
    relative_source: str | None  # from the output folder
    source_state: str
    job: str
    contents: str
    findings: SourceOutcome  # under this name in the stamps of earlier releases too


class Archive:
    """A batch's output folder. Apart from the work folder, only the command writes here, within `locked`."""

    def __init__(self, folder: layout.PathLike, job_fingerprint: str) -> None:
        self.folder = Path(os.path.realpath(folder))
        self.work_folder = self.folder / _WORK / os.urandom(6).hex()
        self._job = job_fingerprint
        self._stamps = TypeAdapter(_Stamp)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        if layout.is_recording(self.folder):
            raise RecordingError(f"{self.folder} is a recording; batch needs a folder to put recordings in")
        with contextlib.ExitStack() as stack:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(locket.lock_file(str(self.folder / _LOCK), timeout=0))
                self._clear_work()  # of a run that was killed
                stack.callback(self._clear_work)
                self.work_folder.mkdir(parents=True)
                (self.work_folder / RUNNING).touch()
            except locket.LockError:
                raise RecordingError(f"another batch is writing to {self.folder}") from None
            except OSError as error:
                cause = "it is not a folder" if os.path.isfile(self.folder) else error.strerror
                raise RecordingError(f"cannot write to {self.folder}: {cause}") from None
            yield

    def stop_workers(self) -> None:
        (self.work_folder / RUNNING).unlink(missing_ok=True)

    def names(self, sources: Sequence[BatchSource]) -> list[str]:
        """Name each source's recording. An old source keeps its name; a new one gets its stem, if that is free."""
        entries = sorted(os.listdir(self.folder))
        owned = {owner: name for name in reversed(entries) if (owner := self._owner(name))}
        taken = {_folded(name) for name in (*entries, SUMMARY) if not _is_empty(self.folder / name)}
        wanted = Counter(_folded(_plain(source.stem)) for source in sources if source.path not in owned)
        names = []
        for source in sources:
            name = owned.get(source.path)
            if name is None:
                name = stem = _plain(source.stem)
                seed = 0
                # The stem is wanted once by this source itself. Any other name must be wanted by none.
                while _folded(name) in taken or wanted[_folded(name)] > (1 if name == stem else 0):
                    name, seed = f"{stem}-{xxh3_64_hexdigest(os.fsencode(source.path), seed)[:8]}", seed + 1
                taken.add(_folded(name))
            names.append(name)
        return names

    def finished(self, source: BatchSource, name: str) -> SourceOutcome | None:
        """What was found before, if the source, the settings and the recording are all as they were."""
        stamp = self._stamp(name)
        if stamp is None or (stamp.source_state, stamp.job) != (source.state, self._job):
            return None
        with contextlib.suppress(OSError):
            if stamp.contents == _contents(self.folder / name):
                return stamp.findings
        return None

    def publish(self, recording: Path, source: BatchSource, name: str, outcome: SourceOutcome) -> None:
        """Move a whole recording in. Files that the user put into the one it replaces are carried over."""
        target = self.folder / name
        with writing_to(target):
            relative = None if source.path == DEMO else relative_to(source.path, self.folder)
            stamp = _Stamp(source.path, relative, source.state, self._job, _contents(recording), outcome)
            with (recording / STAMP).open("w", encoding="ascii") as file:
                json.dump(dataclasses.asdict(stamp), file, indent=1)
                file.flush()
                os.fsync(file.fileno())
            if _is_empty(target):
                target.rmdir()
            if not os.path.lexists(target):
                move(recording, target)
                return
            if self._owner(name) != source.path:
                raise RecordingError(f"{target} appeared during the run and is not this source's recording")
            # Outside the work folder, which is deleted unseen after a crash.
            old = aside_in(self.folder)
            names = os.listdir(target)
            ours = [name for name in names if name == STAMP or layout.is_our_name(name)]
            carried_over = [(old / name, target / name) for name in names if name not in ours]
            move_all([(target, old), (recording, target), *carried_over])
            delete_replaced(old, ours)

    def _owner(self, name: str) -> str | None:
        stamp = None if name.startswith(".") else self._stamp(name)
        if stamp is None:
            return None
        with contextlib.suppress(RecordingError, OSError):  # a damaged recording is still its source's
            if (Manifest.read(self.folder / name).source.path or DEMO) != stamp.source:
                return None  # something else was recorded over it
        if stamp.relative_source and not os.path.exists(stamp.source):
            moved = os.path.normpath(self.folder / stamp.relative_source)  # along with the output folder
            if os.path.exists(moved):
                return moved
        return stamp.source

    def _stamp(self, name: str) -> _Stamp | None:
        try:
            with layout.open_regular(self.folder / name / STAMP) as file:
                return self._stamps.validate_python(json.loads(file.read(MAX_BYTES)))
        except (ValueError, OSError, RecursionError):
            return None

    def _clear_work(self) -> None:
        shutil.rmtree(self.folder / _WORK, ignore_errors=True)


def _contents(recording: Path) -> str:
    """A hash that changes when one of the recording's files is removed or cut, or its manifest is edited."""
    sizes = sorted((path.name, path.stat().st_size) for path in recording.iterdir() if layout.is_our_name(path.name))
    return xxh3_64_hexdigest(ascii(sizes).encode() + (recording / layout.MANIFEST).read_bytes())


def _is_empty(path: Path) -> bool:
    try:
        return not path.is_symlink() and not os.listdir(path)
    except OSError:
        return False


def _plain(stem: str) -> str:
    """The stem as a folder's name that is not hidden, empty or too long."""
    stem = stem.lstrip(".") or "source"
    while len(os.fsencode(stem)) > _LONGEST_STEM:
        stem = stem[:-1]
    return stem


def _folded(name: str) -> str:
    """Fold a name, so that it equals those that macOS or Windows would take for the same."""
    return unicodedata.normalize("NFC", name).casefold().rstrip(". ")
