"""Makes the lines that `json_line` gives from stored columns, since a day has too many frames for a Result each."""

import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from framescope.base.fields import FieldInfo, fields_of
from framescope.recording.format.columns import HEADER, ResultColumns, to_list
from framescope.results import to_plain

_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE


def json_lines(batch: ResultColumns, rows: range) -> bytes:
    columns: dict[str, Iterable[Any]] = {name: to_list(batch.scalars(name, kind)) for name, kind in HEADER.items()}
    files = batch.files or [None] * len(batch.frames)
    columns["file"] = [None if name is None else orjson.Fragment(json.dumps(name)) for name in files]
    for name, part_type in batch.part_types.items():
        fields = {key: info for key, info in fields_of(part_type).items() if info.in_json}
        columns[name] = _records({key: _values(batch, f"{name}.{key}", info) for key, info in fields.items()})
    lines = []
    for record in itertools.islice(_records(columns), rows.start, rows.stop):
        for key in ("captured", "file"):
            if record[key] is None:
                del record[key]
        lines.append(orjson.dumps(record, option=_OPTIONS))
    return b"".join(lines)


def _records(columns: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A dict for each frame. Without columns they are empty, and never end."""
    keys = list(columns)
    rows = zip(*columns.values(), strict=False) if columns else itertools.repeat(())
    return (dict(zip(keys, row, strict=False)) for row in rows)


def _values(batch: ResultColumns, name: str, info: FieldInfo) -> Iterable[Any]:
    """Each frame's value of a field. orjson writes a number that is not finite as null."""
    if info.kind == "scalar":
        return to_list(batch.scalars(name, pa.from_numpy_dtype(info.dtype)))
    starts, stored = batch.entries(name, info)
    entries = np.ascontiguousarray(stored, np.float64 if info.dtype.kind == "f" else info.dtype)
    values = to_plain(entries, info) if info.whole else entries
    return (values[start:stop] for start, stop in itertools.pairwise(starts.tolist()))
