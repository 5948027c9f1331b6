"""Makes the lines that `json_line` gives from stored columns, since a day has too many frames for a Result each."""

import itertools
import json

import numpy as np
import orjson
import pyarrow as pa

from framescope.base.fields import FieldInfo, fields_of
from framescope.recording.format.columns import HEADER, ResultColumns, to_list
from framescope.results import to_plain


def json_lines(batch: ResultColumns, rows: range) -> bytes:
    """Fill one template of a line with the text of each frame's values."""
    header = {name: _scalars(batch.scalars(name, kind)) for name, kind in HEADER.items()}
    captured = [b"" if text == b"null" else b',"captured":' + text for text in header.pop("captured")]
    names = batch.files or [None] * len(batch.frames)
    files = [b"" if name is None else b',"file":' + json.dumps(name).encode() for name in names]
    template = b"{" + b",".join(_key(name) + b"%b" for name in header) + b"%b%b"
    columns = [*header.values(), captured, files]
    for name, part_type in batch.part_types.items():
        fields = {key: info for key, info in fields_of(part_type).items() if info.in_json}
        template += b"," + _key(name) + b"{" + b",".join(_key(key) + b"%b" for key in fields) + b"}"
        columns += [_values(batch, f"{name}.{key}", info) for key, info in fields.items()]
    template += b"}\n"
    return b"".join([template % row for row in itertools.islice(zip(*columns, strict=True), rows.start, rows.stop)])


def _key(name: str) -> bytes:
    """Names hold only letters, digits, _ and -, so none disturbs the template."""
    return orjson.dumps(name) + b":"


def _scalars(column: pa.Array) -> list[bytes]:
    """The text of each value. orjson writes a number that is not finite as null."""
    return orjson.dumps(to_list(column))[1:-1].split(b",")


def _values(batch: ResultColumns, name: str, info: FieldInfo) -> list[bytes]:
    if info.kind == "scalar":
        return _scalars(batch.scalars(name, pa.from_numpy_dtype(info.dtype)))
    starts, stored = batch.entries(name, info)
    entries = np.ascontiguousarray(stored, np.float64 if info.dtype.kind == "f" else info.dtype)
    values = to_plain(entries, info) if info.whole else entries
    return [
        orjson.dumps(values[start:stop], option=orjson.OPT_SERIALIZE_NUMPY) if stop > start else b"[]"
        for start, stop in itertools.pairwise(starts.tolist())
    ]
