"""A recording's crossings, visits and events. Format 2 stores them, so that no later release changes its answers."""

import dataclasses
import functools
import weakref
from collections.abc import Iterable
from typing import Any

from pydantic import TypeAdapter

from framescope.analysis.parts import ROW_TYPES, AnalysisRow, AnalysisTables, Event, Visit, frames_of, row_key
from framescope.recording.derived import stored_values
from framescope.recording.format import layout
from framescope.recording.format.logs import read_log
from framescope.recording.stored import StoredResults
from framescope.recording.version1 import FrozenAnalyser

_TABLE_OF = {row_type: table for table, row_type in ROW_TYPES.items()}
_READ: weakref.WeakKeyDictionary[StoredResults, AnalysisTables] = weakref.WeakKeyDictionary()


def log_entries(rows: Iterable[AnalysisRow]) -> list[dict[str, Any]]:
    """Rows as the log holds them."""
    return [{"table": _TABLE_OF[type(row)], **dataclasses.asdict(row)} for row in rows]


def read_rows(recording: StoredResults) -> AnalysisTables:
    """The three tables. They are read once for a recording, since those of format 1 take a pass over its results."""
    if recording not in _READ:
        rows = _recomputed(recording) if recording.manifest.format_version == 1 else _stored(recording)
        _READ[recording] = AnalysisTables.of(rows)
    return _READ[recording]


def _recomputed(recording: StoredResults) -> list[AnalysisRow]:
    if not any(config.lines or config.zones or config.rules for config in recording.configs()):
        return []
    analyser = FrozenAnalyser(recording.manifest.source.live)
    for result in recording:
        settings = recording.config(result.settings_id).analysis
        with stored_values(result.frame):
            analyser.step(result, settings)
    return analyser.rows()


def _stored(recording: StoredResults) -> list[AnalysisRow]:
    # The provisional rows are read first: if a run that is still going settles one meanwhile, the log has it by then.
    names = [layout.ROW_LOG] if recording.manifest.finished else [layout.PROVISIONAL_ROWS, layout.ROW_LOG]
    read = [row for name in names for row in read_log(recording.folder, recording.manifest, name, _parse_row)]
    latest = {row_key(row): row for row in read if row is not None}
    return [_within(row, recording) for row in latest.values() if frames_of(row).start in recording.frames]


def _within(row: AnalysisRow, recording: StoredResults) -> AnalysisRow:
    """Rows are written before results, so after a crash one can reach past the last frame. It then ends there."""
    if frames_of(row).stop <= recording.frames.stop:
        return row
    last = recording[-1]
    if isinstance(row, Event):
        return dataclasses.replace(row, last_frame=last.frame, end=last.time)
    assert isinstance(row, Visit)
    seconds = round(last.time - next(recording.results(row.first_frame)).time, 9)
    return dataclasses.replace(row, last_frame=last.frame, seconds=seconds)


def _parse_row(entry: dict[str, Any]) -> AnalysisRow | None:
    """None for a table of a later release."""
    if entry["table"] not in ROW_TYPES:
        return None
    row = _validator(entry["table"]).validate_python(entry)
    for field in dataclasses.fields(row):
        value = getattr(row, field.name)
        if isinstance(value, str):
            value.encode()  # Arrow takes only valid Unicode
        elif value is not None and not abs(value) < 2**63:
            raise ValueError(f"{field.name} is out of range")
    if not frames_of(row):
        raise ValueError("it ends before it starts")
    return row


@functools.cache
def _validator(table: str) -> TypeAdapter[AnalysisRow]:
    return TypeAdapter(ROW_TYPES[table])
