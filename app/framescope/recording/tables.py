"""A recording as flat tables, a batch at a time."""

import warnings
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from framescope.analysis.parts import ANALYSIS_PARTS, ROW_TYPES, frames_of
from framescope.analysis.tables import table_of_rows
from framescope.base.fields import FieldInfo, measures_of
from framescope.base.words import nearest
from framescope.errors import FramescopeWarning, SettingsError
from framescope.functions import registry
from framescope.recording.format.columns import FILE, HEADER, declared_columns
from framescope.recording.rows import read_rows
from framescope.recording.stored import StoredResults

Batches = Iterator[pa.RecordBatch]

_SETTING_OF = {"crossings": "lines", "visits": "zones", "events": "rules"}  # the Config attribute that asks for each


def read_table(
    recording: StoredResults, name: str, start: int = 0, stop: int | None = None
) -> tuple[pa.Schema, Batches]:
    """The rows that concern the frames from `start` up to `stop`."""
    if name == "frames":
        scalars = {key: pa.from_numpy_dtype(info.dtype) for key, info in measures(recording).items()}
        schema = pa.schema({key: HEADER[key] for key in ("frame", "time")} | scalars | HEADER)
        if FILE in recording.stored_columns:
            schema = schema.append(pa.field(FILE, pa.string()))
        return schema, _frames(recording, schema, start, stop)
    if name in ROW_TYPES:
        return _from_analysis(recording, name, start, stop)
    column, info = find_list(recording, name)
    owner = column.partition(".")[0]
    if owner not in parts_that_ran(recording):
        warnings.warn(f"the table {name} is empty: {owner} did not run", FramescopeWarning, stacklevel=3)
    kind = pa.from_numpy_dtype(info.dtype)
    columns = {key: pa.int64() if key in info.whole else kind for key in info.columns}
    schema = pa.schema({"frame": pa.int64()} | (columns or {"position": pa.int64(), "value": kind}))
    return schema, _entries(recording, column, info, schema, start, stop)


def measures(recording: StoredResults) -> dict[str, FieldInfo]:
    """The scalars that the recording holds, by their full names."""
    return measures_of(parts_that_ran(recording))


def parts_that_ran(recording: StoredResults) -> dict[str, type]:
    """The type of each part that any result has: functions under their own names, further instances, then analysis."""
    ran = {name: part for config in recording.configs() for name, part in config.part_types.items()}
    instances = [name for name in ran if name not in registry() and name not in ANALYSIS_PARTS]
    return {name: ran[name] for name in (*registry(), *instances, *ANALYSIS_PARTS) if name in ran}


def find_list(recording: StoredResults, name: str) -> tuple[str, FieldInfo]:
    """The full name and declaration of a list. A short name, such as corners, means the only part that has it."""
    ran = _lists_of(parts_that_ran(recording))
    possible = _lists_of({key: function.Result for key, function in registry().items()} | ANALYSIS_PARTS)
    meant = _named(name, ran) or _named(name, possible)[:1]
    if len(meant) > 1:
        raise SettingsError(f"several functions have the table {name}; choose from {', '.join(meant)}")
    if meant:
        return meant[0], (possible | ran)[meant[0]]
    short_names = sorted({info.table for info in (possible | ran).values() if info.table})
    choices = list(ran) if "." in name and ran else ["frames", *short_names, *ROW_TYPES]
    raise SettingsError(f"unknown table '{name}'; {nearest(name, choices)}")


def _named(name: str, lists: Mapping[str, FieldInfo]) -> list[str]:
    """The lists that have this full or short name."""
    return [column for column, info in lists.items() if name == column or (info.table and name == info.table)]


def _lists_of(part_types: Mapping[str, type]) -> dict[str, FieldInfo]:
    return {column: info for column, info in declared_columns(part_types).items() if info.kind == "array"}


def _frames(recording: StoredResults, schema: pa.Schema, start: int, stop: int | None) -> Batches:
    kinds = dict(zip(schema.names, schema.types, strict=True))
    for batch, rows in recording.batches(start, stop, wanted=kinds):
        columns = [_missing_as_null(batch.scalars(name, kind)) for name, kind in kinds.items()]
        yield pa.RecordBatch.from_arrays(columns, schema=schema).slice(rows.start, len(rows))


def _missing_as_null(column: pa.Array) -> pa.Array:
    if not pa.types.is_floating(column.type):
        return column
    values = column.to_numpy(zero_copy_only=False)
    finite = np.isfinite(values)
    return column if np.count_nonzero(~finite) == column.null_count else pa.array(values, mask=~finite)


def _entries(
    recording: StoredResults, column: str, info: FieldInfo, schema: pa.Schema, start: int, stop: int | None
) -> Batches:
    for batch, rows in recording.batches(start, stop, wanted=[column]):
        offsets, entries = batch.entries(column, info)
        offsets = offsets[rows.start : rows.stop + 1]
        entries, counts = entries[offsets[0] : offsets[-1]], np.diff(offsets)
        frames = np.repeat(batch.frames[rows.start : rows.stop], counts)
        if info.columns:
            values = list(entries.T)
        else:
            values = [np.arange(offsets[0], offsets[-1]) - np.repeat(offsets[:-1], counts), entries]
        typed = [
            array.astype(kind.to_pandas_dtype()) for array, kind in zip([frames, *values], schema.types, strict=True)
        ]
        if len(frames):
            yield pa.RecordBatch.from_arrays(typed, schema=schema)


def _from_analysis(recording: StoredResults, name: str, start: int, stop: int | None) -> tuple[pa.Schema, Batches]:
    setting = _SETTING_OF[name]
    if not any(getattr(config, setting) for config in recording.configs()):
        warnings.warn(f"the table {name} is empty: the settings have no {setting}", FramescopeWarning, stacklevel=4)
    stop = recording.frames.stop if stop is None else stop
    rows = [
        row
        for row in getattr(read_rows(recording), name)
        if frames_of(row).stop > start and frames_of(row).start < stop
    ]
    table = table_of_rows(name, rows)
    return table.schema, iter(table.to_batches())
