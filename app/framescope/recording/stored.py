"""Reads the results and settings of a recording. Its tables and pictures are built on this."""

import bisect
import functools
import operator
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, get_args, overload

import numpy as np
import pyarrow as pa

from framescope.base.notices import Notice, NoticeKind
from framescope.base.ranges import joined
from framescope.config.model import Config
from framescope.errors import RecordingError
from framescope.recording.format import layout
from framescope.recording.format.columns import FILE, HEADER_AND_DIGEST, ResultColumns, declared_columns
from framescope.recording.format.kept import kept_files
from framescope.recording.format.logs import cut_logs, read_log
from framescope.recording.format.manifest import Manifest
from framescope.recording.format.settings import LoadedFiles, load_config, without_unknown
from framescope.recording.format.streams import StoredBatch, find_batches
from framescope.results import Result


class StoredResults:
    """The results of a run, as a sequence. They are read from disk as they are asked for, from any thread."""

    folder: Path
    manifest: Manifest  # recording.json
    frames: range  # the frames' numbers
    notices: list[Notice]  # what the run warned of
    finished: bool  # the run ended cleanly, and all that it wrote is there
    incomplete: str | None  # why the results do not cover the whole source, if they do not

    def __init__(self, folder: layout.PathLike) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise TypeError(f"folder must be the path of a recording, not {folder!r}")
        self.folder = Path(folder).absolute()
        try:
            self.manifest = manifest = Manifest.read(self.folder)
            self._batches = find_batches(self.folder, manifest.first_frame)
            if not manifest.finished:  # it may still be growing, and settings are written before their results
                manifest.settings = Manifest.read(self.folder).settings
            cut = cut_logs(self.folder, manifest)
            self.notices = read_log(self.folder, manifest, layout.NOTICE_LOG, _parse_notice)
        except OSError as error:
            raise RecordingError(f"cannot read the recording {folder}: {error.strerror}") from None
        self.notices = self.notices or [Notice("other", text) for text in manifest.warnings]  # format 1 has no log
        count = sum(batch.rows for batch in self._batches)
        if manifest.frames is not None and count > manifest.frames:
            raise RecordingError(f"{folder} is damaged: it holds {count} frames, but {manifest.frames} were written")
        self.frames = range(manifest.first_frame, manifest.first_frame + count)
        self.finished = manifest.finished and count == manifest.frames and not cut
        self.incomplete = _why_incomplete(Path(folder), manifest, count, cut)
        self._tables = {change.settings_id: change.tables for change in manifest.settings}
        self._configs: dict[int, Config] = {}
        self._files: LoadedFiles = {}
        self._latest: tuple[StoredBatch, ResultColumns] | None = None
        self.ignored_settings: set[str] = set()  # those of a later release, among the settings loaded so far
        self.config()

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

    def results(self, start: int = 0, stop: int | None = None) -> Iterator[Result]:
        """The results whose frame numbers are from `start` up to, not including, `stop`."""
        for columns, rows in self.batches(start, stop):
            yield from map(columns.result, rows)

    def batches(
        self, start: int = 0, stop: int | None = None, wanted: Collection[str] | None = None
    ) -> Iterator[tuple[ResultColumns, range]]:
        """The batches that hold these frames, each with the rows that do.

        With `wanted`, only the header and those columns are unpacked, which is much quicker beside long lists.
        """
        stop = self.frames.stop if stop is None else stop
        first = bisect.bisect_right(self._batches, start, key=lambda batch: batch.stop)
        for place in range(first, len(self._batches)):
            batch, latest = self._batches[place], self._latest
            if batch.first_frame >= stop:
                return
            columns = latest[1] if latest is not None and latest[0] is batch else self._decode(batch, wanted)
            if wanted is None:
                self._latest = (batch, columns)
            yield columns, range(max(start - batch.first_frame, 0), min(stop - batch.first_frame, batch.rows))

    def config(self, settings_id: int | None = None) -> Config:
        """The settings behind a result's `settings_id`; unset, those at the start."""
        if settings_id is None:
            settings_id = self.manifest.settings[0].settings_id
        if settings_id not in self._configs:
            if settings_id not in self._tables:
                raise RecordingError(f"{self.folder} has no settings with the id {settings_id}")
            tables, ignored = without_unknown(self._tables[settings_id], self._has_part)
            self._configs[settings_id] = load_config(tables, self.folder, self._files)
            self.ignored_settings |= ignored
        return self._configs[settings_id]

    def config_at(self, frame: int) -> Config:
        """The settings that were in force at this frame."""
        changes = self.manifest.settings
        place = max(bisect.bisect_right(changes, frame, key=lambda change: change.first_frame) - 1, 0)
        return self.config(changes[place].settings_id)

    def configs(self) -> list[Config]:
        """All the settings that the run had, in order."""
        return [self.config(change.settings_id) for change in self.manifest.settings]

    @functools.cached_property
    def kept(self) -> list[range]:
        """The frames whose pixels the recording holds."""
        if self.manifest.may_have_holes:
            return joined(kept_files(self.folder, self.manifest, self.frames))
        return joined([self.frames]) if self.manifest.kept_frames else []

    @functools.cached_property
    def stored_columns(self) -> set[str]:
        """The names of the columns that any frame has."""
        schemas = {batch.schema for batch in self._batches}
        return {name for schema in schemas for name in schema.columns}

    def unstored_columns(self) -> set[str]:
        """The fields that a later release added to the recording's functions. They read as missing or empty."""
        unstored: set[str] = set()
        for schema, frame in {batch.schema: batch.first_frame for batch in self._batches}.items():
            unstored |= declared_columns(self.config_at(frame).part_types).keys() - schema.columns.keys()
        return unstored

    def _has_part(self, name: str) -> bool:
        return any(column.startswith(f"{name}.") for column in self.stored_columns)

    def _decode(self, batch: StoredBatch, wanted: Collection[str] | None) -> ResultColumns:
        arrow = batch.read(None if wanted is None else {*HEADER_AND_DIGEST, FILE, *wanted})
        try:
            columns = ResultColumns(arrow, batch.schema.columns, lambda id_: self.config(id_).part_types, wanted)
        except RecordingError:
            raise
        except (ValueError, MemoryError, pa.ArrowException) as error:
            raise batch.damaged(str(error)) from None
        if not np.array_equal(columns.frames, np.arange(batch.first_frame, batch.stop)):
            raise batch.damaged("its frames have other numbers than the file's name says")
        return columns


def _parse_notice(entry: dict[str, Any]) -> Notice:
    is_known = entry["kind"] in get_args(NoticeKind)  # a later release may have more kinds
    kind: NoticeKind = entry["kind"] if is_known else "other"
    frame = entry.get("frame")
    return Notice(kind, str(entry["text"]), None if frame is None else operator.index(frame))


def _why_incomplete(folder: Path, manifest: Manifest, count: int, cut_logs: list[str]) -> str | None:
    if not manifest.finished:
        cause = f"failed ({manifest.error!r:.300})" if manifest.error else "was cut off, or is still going"
        return f"{folder} is unfinished: its run {cause}; it holds {count} frames"
    if count != manifest.frames:
        return f"{folder} is damaged: it is cut short, and holds {count} of the {manifest.frames} frames written"
    if cut_logs:
        return f"{folder} is damaged: its {cut_logs[0]} is cut short or missing"
    if manifest.ended == "stopped" and not manifest.source.live:
        return f"{folder} is incomplete: its run was stopped before the end of the source; it holds {count} frames"
    return None
