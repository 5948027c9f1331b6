"""The one way a result becomes a line of JSON, so that `record` and `export` print the same bytes."""

import functools
import json
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
from numpy.typing import NDArray

from framescope.base.fields import FieldInfo
from framescope.base.limits import MAX_SIDE
from framescope.results import Result, plain_values, to_plain

if TYPE_CHECKING:
    import pyarrow as pa

_MANY_ROWS = 1000
_NUMBERS = MAX_SIDE + 1  # those that have their text ready: any pixel's coordinates


def json_line(result: Result) -> bytes:
    """What `result.to_dict()` holds, in ASCII. Arrays are written from their memory, without becoming lists."""
    values = plain_values(result, _for_orjson)
    if result.file is not None:
        values["file"] = orjson.Fragment(json.dumps(result.file))  # orjson refuses a name that is not Unicode
    return orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)


def _for_orjson(value: Any, info: FieldInfo) -> Any:
    if info.kind == "scalar" or info.whole:
        return to_plain(value, info)
    if value.dtype == np.int32 and len(value) >= _MANY_ROWS and len(info.columns) > 1 and _are_small(value):
        return orjson.Fragment(_rows_of_small_numbers(value))
    # It would give a float32 its own shortest digits, which Python reads back as another number.
    return np.ascontiguousarray(value, np.float64 if value.dtype.kind == "f" else value.dtype.newbyteorder("="))


def _are_small(values: NDArray[np.int32]) -> bool:
    return bool(values.view(np.uint32).max() < _NUMBERS)  # a negative number looks huge


def _rows_of_small_numbers(rows: NDArray[np.int32]) -> bytes:
    """The JSON of a long list such as the corners, five times sooner than orjson makes it.

    Arrow stores strings end to end, so picking each number's text from a table leaves the whole list in one buffer.
    """
    import pyarrow as pa

    places = rows.copy()
    places[:, 0] += _NUMBERS
    places[:, -1] += 2 * _NUMBERS
    texts = _number_texts().take(pa.Array.from_buffers(pa.int32(), places.size, [None, pa.py_buffer(places)]))
    _, offsets, data = texts.buffers()
    length = int(np.frombuffer(offsets, np.int32)[len(texts)])
    return b"".join([b"[", data[: length - 1], b"]"])


@functools.cache
def _number_texts() -> "pa.Array":
    """Each number as it stands in the middle of a row, then as it begins one, then as it ends one."""
    import pyarrow as pa

    texts = [form % number for form in (b"%d,", b"[%d,", b"%d],") for number in range(_NUMBERS)]
    offsets = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    # `pa.array` would import pandas, where that is installed.
    return pa.Array.from_buffers(pa.binary(), len(texts), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(texts))])
