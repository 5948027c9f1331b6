"""A recording as flat tables, a batch at a time."""

import dataclasses
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from framescope.analysis.parts import Crossing, Event, Visit
from framescope.base.fields import FieldInfo, fields_of, measures_of
from framescope.base.settings import nearest
from framescope.config.model import Config
from framescope.errors import FramescopeWarning, SettingsError
from framescope.functions import registry
from framescope.recording.derived import analysis_of
from framescope.recording.format.columns import ANALYSIS_PARTS, HEADER
from framescope.recording.reader import Recording

Batches = Iterator[pa.RecordBatch]

# By the Analyser's list: the type of its rows, and the Config attribute that asks for it.
_FROM_ANALYSIS = {"crossings": (Crossing, "lines"), "visits": (Visit, "zones"), "events": (Event, "rules")}


def read_table(recording: Recording, name: str, start: int = 0, stop: int | None = None) -> tuple[pa.Schema, Batches]:
    """The rows that concern the frames from `start` up to `stop`."""
    if name == "frames":
        scalars = {key: pa.from_numpy_dtype(info.dtype) for key, info in measures(recording).items()}
        schema = pa.schema({key: HEADER[key] for key in ("frame", "time")} | scalars | HEADER)
        return schema, _frames(recording, schema, start, stop)
    if name in _FROM_ANALYSIS:
        return _from_analysis(recording, name, start, stop)
    column, info = find_list(recording, name)
    owner = column.partition(".")[0]
    if owner not in parts_that_ran(recording):
        warnings.warn(f"the table {name} is empty: {owner} did not run", FramescopeWarning, stacklevel=3)
    kind = pa.from_numpy_dtype(info.dtype)
    columns = {key: pa.int64() if key in info.whole else kind for key in info.columns}
    schema = pa.schema({"frame": pa.int64()} | (columns or {"position": pa.int64(), "value": kind}))
    return schema, _entries(recording, column, info, schema, start, stop)


def measures(recording: Recording) -> dict[str, FieldInfo]:
    """The scalars that the recording holds, by their full names."""
    return measures_of(parts_that_ran(recording))


def parts_that_ran(recording: Recording) -> dict[str, type]:
    """The type of each part that any result has: functions under their own names, further instances, then analysis."""
    ran = {name: part for config in _configs(recording) for name, part in config.part_types.items()}
    instances = [name for name in ran if name not in registry() and name not in ANALYSIS_PARTS]
    return {name: ran[name] for name in (*registry(), *instances, *ANALYSIS_PARTS) if name in ran}


def find_list(recording: Recording, name: str) -> tuple[str, FieldInfo]:
    """The full name and declaration of a list. A short name, such as corners, means the only part that has it."""
    ran = _lists_of(parts_that_ran(recording))
    possible = _lists_of({key: function.Result for key, function in registry().items()} | ANALYSIS_PARTS)
    meant = [column for column, info in ran.items() if name == column or (info.table and name == info.table)]
    if len(meant) > 1:
        raise SettingsError(f"several functions have the table {name}; choose from {', '.join(meant)}")
    if meant:
        return meant[0], ran[meant[0]]
    for column, info in possible.items():
        if name == column or (info.table and name == info.table):
            return column, info
    short_names = sorted({info.table for info in (possible | ran).values() if info.table})
    choices = list(ran) if "." in name and ran else ["frames", *short_names, *_FROM_ANALYSIS]
    raise SettingsError(f"unknown table '{name}'; {nearest(name, choices)}")


def _configs(recording: Recording) -> list[Config]:
    return [recording.config(change.settings_id) for change in recording.manifest.settings]


def _lists_of(part_types: Mapping[str, type]) -> dict[str, FieldInfo]:
    fields = ((f"{name}.{key}", info) for name, part in part_types.items() for key, info in fields_of(part).items())
    return {column: info for column, info in fields if info.kind == "array"}


def _frames(recording: Recording, schema: pa.Schema, start: int, stop: int | None) -> Batches:
    for decoded, rows in recording._decoded(start, stop):
        columns = [_missing_as_null(decoded.scalars(field.name, field.type)) for field in schema]
        yield pa.RecordBatch.from_arrays(columns, schema=schema).slice(rows.start, len(rows))


def _missing_as_null(column: pa.Array) -> pa.Array:
    if not pa.types.is_floating(column.type):
        return column
    values = column.to_numpy(zero_copy_only=False)
    return pa.array(values, mask=~np.isfinite(values))


def _entries(
    recording: Recording, column: str, info: FieldInfo, schema: pa.Schema, start: int, stop: int | None
) -> Batches:
    for decoded, rows in recording._decoded(start, stop):
        offsets, entries = decoded.entries(column, info)
        offsets = offsets[rows.start : rows.stop + 1]
        entries, counts = entries[offsets[0] : offsets[-1]], np.diff(offsets)
        frames = np.repeat(decoded.frames[rows.start : rows.stop], counts)
        if info.columns:
            values = list(entries.T)
        else:
            values = [np.arange(offsets[0], offsets[-1]) - np.repeat(offsets[:-1], counts), entries]
        typed = [
            array.astype(kind.to_pandas_dtype()) for array, kind in zip([frames, *values], schema.types, strict=True)
        ]
        if len(frames):
            yield pa.RecordBatch.from_arrays(typed, schema=schema)


def _from_analysis(recording: Recording, name: str, start: int, stop: int | None) -> tuple[pa.Schema, Batches]:
    row_type, setting = _FROM_ANALYSIS[name]
    kinds: dict[Any, pa.DataType] = {int: pa.int64(), float: pa.float64()}
    schema = pa.schema({field.name: kinds.get(field.type, pa.string()) for field in dataclasses.fields(row_type)})
    if not any(getattr(config, setting) for config in _configs(recording)):
        warnings.warn(f"the table {name} is empty: the settings have no {setting}", FramescopeWarning, stacklevel=4)
        return schema, iter(())
    first, last = ("frame", "frame") if "frame" in schema.names else ("first_frame", "last_frame")
    rows = map(dataclasses.asdict, getattr(analysis_of(recording), name))
    wanted = [row for row in rows if row[last] >= start and (stop is None or row[first] < stop)]
    return schema, iter([pa.RecordBatch.from_pylist(wanted, schema)])
