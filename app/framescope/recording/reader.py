"""Opens a recording. Reading one runs none of its contents, opens no camera or address, and writes nothing."""

import bisect
import operator
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self, overload

import pyarrow as pa
from numpy.typing import NDArray

from framescope.capture import Source
from framescope.config.model import Config
from framescope.errors import FramescopeWarning, RecordingError
from framescope.recording.format import folder as layout
from framescope.recording.format.columns import ResultColumns
from framescope.recording.format.manifest import Manifest
from framescope.recording.format.settings import LoadedFiles, load_config
from framescope.recording.format.streams import StoredBatch, find_batches
from framescope.results import Result


class Recording:
    """The results of a run, as a sequence. They are read from disk as they are asked for, from any thread."""

    folder: Path
    frames: range  # the frames' numbers
    finished: bool  # the run ended cleanly, and all that it wrote is there
    warnings: list[str]  # what the run warned of, and what is wrong with the recording
    manifest: Manifest  # recording.json

    def __init__(self, folder: layout.PathLike) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise TypeError(f"folder must be the path of a recording, not {folder!r}")
        self.folder = Path(folder).absolute()
        try:
            self.manifest = manifest = Manifest.read(self.folder)
            self._batches = find_batches(self.folder, manifest.first_frame)
            if not manifest.finished:  # it may still be growing, and settings are written before their results
                manifest.settings = Manifest.read(self.folder).settings
        except OSError as error:
            raise RecordingError(f"cannot read the recording {folder}: {error.strerror}") from None
        count = sum(batch.rows for batch in self._batches)
        if manifest.frames is not None and count > manifest.frames:
            raise RecordingError(f"{folder} is damaged: it holds {count} frames, but {manifest.frames} were written")
        self.frames = range(manifest.first_frame, manifest.first_frame + count)
        self.finished = manifest.finished and count == manifest.frames
        self.warnings = list(manifest.warnings)
        if not self.finished:
            self.warnings.append(_why_incomplete(Path(folder), manifest, count))
            warnings.warn(self.warnings[-1], FramescopeWarning, stacklevel=3)
        self._tables = {change.settings_id: change.tables for change in manifest.settings}
        self._configs: dict[int, Config] = {}
        self._files: LoadedFiles = {}
        self._latest: tuple[StoredBatch, ResultColumns] | None = None
        self._unstored: set[str] = set()  # fields that the batches read so far are too old to have
        self.config()

    @classmethod
    def open(cls, folder: layout.PathLike) -> Self:
        """Raises RecordingError, here or on reaching the place, if the recording is damaged before its end."""
        return cls(folder)

    def __len__(self) -> int:
        return len(self.frames)

    def __iter__(self) -> Iterator[Result]:
        return self.results()

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> list[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | list[Result]:
        """By position, as in a list. That is the frame's number when the recording starts at frame 0."""
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no result {index}: the recording has {len(self)}")
        return next(self.results(self.frames[index]))

    def __repr__(self) -> str:
        return f"<Recording {str(self.folder)!r}: {len(self)} frames{'' if self.finished else ', unfinished'}>"

    def results(self, start: int = 0, stop: int | None = None) -> Iterator[Result]:
        """The results whose frame numbers are from `start` up to, not including, `stop`."""
        for decoded, rows in self._decoded(start, stop):
            yield from map(decoded.result, rows)

    def config(self, settings_id: int | None = None) -> Config:
        """The settings behind a result's `settings_id`; unset, those at the start."""
        if settings_id is None:
            settings_id = self.manifest.settings[0].settings_id
        if settings_id not in self._configs:
            if settings_id not in self._tables:
                raise RecordingError(f"{self.folder} has no settings with the id {settings_id}")
            self._configs[settings_id] = load_config(self._tables[settings_id], self.folder, self._files)
        return self._configs[settings_id]

    def table(self, name: str = "frames") -> pa.Table:
        """frames, corners, detections, tracks, crossings, visits, events, or any list by its full name."""
        from framescope.recording.tables import read_table

        schema, batches = read_table(self, name)
        return pa.Table.from_batches(list(batches), schema)

    def image(self, frame: int) -> NDArray[Any]:
        """The grey image that was analysed, by frame number: a kept frame, or else read from the source again."""
        from framescope.recording.pictures import images

        [(_, image)] = images(self, [frame])
        return image

    def source(self) -> Source:
        """The recorded frames, for `Pipeline.run`. Raises RecordingError if they are neither kept nor to be found."""
        from framescope.recording.pictures import source_of

        return source_of(self)

    def _decoded(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[ResultColumns, range]]:
        """The batches that hold these frames, each with the rows that do."""
        stop = self.frames.stop if stop is None else stop
        place = bisect.bisect_right(self._batches, start, key=lambda batch: batch.first_frame + batch.rows)
        for batch in map(self._batches.__getitem__, range(place, len(self._batches))):
            if batch.first_frame >= stop:
                return
            latest = self._latest
            if latest is None or latest[0] is not batch:
                latest = self._latest = (batch, self._decode(batch))
            yield latest[1], range(max(start - batch.first_frame, 0), min(stop - batch.first_frame, batch.rows))

    def _decode(self, batch: StoredBatch) -> ResultColumns:
        columns = batch.read()
        try:
            decoded = ResultColumns(columns, lambda settings_id: self.config(settings_id).part_types)
        except RecordingError:
            raise
        except (ValueError, MemoryError, pa.ArrowException) as error:
            raise batch.damaged(str(error)) from None
        if decoded.frames != list(range(batch.first_frame, batch.first_frame + batch.rows)):
            raise batch.damaged("its frames have other numbers than the file's name says")
        self._unstored |= decoded.unstored
        return decoded


def _why_incomplete(folder: Path, manifest: Manifest, count: int) -> str:
    if manifest.finished:
        return f"{folder} is damaged: it is cut short, and holds {count} of the {manifest.frames} frames written"
    cause = f"failed ({manifest.error!r:.300})" if manifest.error else "was cut off, or is still going"
    return f"{folder} is unfinished: its run {cause}; it holds {count} frames"
