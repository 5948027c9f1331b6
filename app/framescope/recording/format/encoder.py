"""Turns results into Arrow columns. A part's columns follow from its declaration, and are named `part.field`."""

import dataclasses
import functools
import itertools
from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from framescope.base.fields import FieldInfo, fields_of
from framescope.recording.format.columns import FILE, HEADER_AND_DIGEST
from framescope.results import Result

_INT16 = np.iinfo(np.int16)
_WORTH_RELEASING = 16 << 10  # bytes in an array; below that, wrapping it for Arrow takes longer than copying it


def array_bytes(result: Result) -> int:
    """About how much memory a result's parts hold, including what is not stored."""
    return sum(map(_bytes_in, result.parts.values()))


def _bytes_in(holder: Any) -> int:
    total = 0
    for name in _large_fields(holder.__class__):
        value = getattr(holder, name)
        total += value.nbytes if isinstance(value, np.ndarray) else _bytes_in(value)
    return total


@functools.cache
def _large_fields(holder_type: Any) -> list[str]:
    if not hasattr(holder_type, "__dataclass_fields__"):
        return []
    scalars = [name for name, info in fields_of(holder_type).items() if info.kind == "scalar"]
    return [field.name for field in dataclasses.fields(holder_type) if field.name not in scalars]


class Encoder:
    """Turns results that have the same parts into one batch, without the columns named in `omit`.

    It shares the interpreter with the pipeline, which has to wait each time this thread takes the GIL back. So it
    works a column at a time, builds columns from buffers (`pa.array` and `np.concatenate` release the GIL for every
    piece), and releases it only for the few large copies.
    """

    def __init__(self, omit: Collection[str] = ()) -> None:
        self._omit = omit
        # A column whose value did not fit its usual type keeps the wider one, since each change starts a new stream.
        self._widened: set[str] = set()

    def encode(self, results: Sequence[Result]) -> pa.RecordBatch:
        columns = {name: _scalars(results, name, kind.to_pandas_dtype()) for name, kind in HEADER_AND_DIGEST.items()}
        if results[0].file is not None:
            columns[FILE] = pa.array([result.file for result in results], pa.string())
        for part_name, first in results[0].parts.items():
            parts = [result.parts[part_name] for result in results]
            for field, info in fields_of(first.__class__).items():
                name = f"{part_name}.{field}"
                if name in self._omit:
                    continue
                if info.kind == "scalar":
                    columns[name] = _scalars(parts, field, info.dtype)
                else:
                    columns[name] = self._lists(name, list(map(attrgetter(field), parts)), info)
        return pa.RecordBatch.from_pydict(columns)

    def _lists(self, name: str, arrays: list[NDArray[Any]], info: FieldInfo) -> pa.Array:
        offsets = np.array([0, *itertools.accumulate(map(len, arrays))], np.int32)
        count = int(offsets[-1]) * (len(info.columns) or 1)
        values = _joined([np.ascontiguousarray(array, info.dtype) for array in arrays], count, info.dtype)
        entries = self._rows(name, values, info) if info.columns else _plain(values)
        buffers = [None, pa.py_buffer(offsets)]
        return pa.Array.from_buffers(pa.list_(entries.type), len(arrays), buffers, children=[entries])

    def _rows(self, name: str, values: NDArray[Any], info: FieldInfo) -> pa.Array:
        """Rows as a struct, so that each of their columns lies together: that compresses a fifth better.

        Rows of int32 are nearly always pixel coordinates, so they are stored as int16 until a value does not fit.
        """
        dtype = info.dtype
        if dtype == np.int32 and name not in self._widened:
            if values.min(initial=0) >= _INT16.min and values.max(initial=0) <= _INT16.max:
                dtype = np.dtype(np.int16)
            else:
                self._widened.add(name)
        # One column at a time is three times as quick as transposing them all.
        columns = [column.astype(dtype, order="C") for column in values.reshape(-1, len(info.columns)).T]
        return pa.StructArray.from_arrays([_plain(column) for column in columns], info.columns)


def _joined(arrays: list[NDArray[Any]], count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    if count * dtype.itemsize < _WORTH_RELEASING * len(arrays):
        data = b"".join([array.data for array in arrays if array.size])
    else:
        pieces = [pa.Array.from_buffers(pa.uint8(), array.nbytes, [None, pa.py_buffer(array)]) for array in arrays]
        data = pa.concat_arrays(pieces).buffers()[1]
    values = np.frombuffer(data, dtype)
    if len(values) != count:
        raise ValueError("a result's array does not have the columns that its function declares")
    return values


def _scalars(holders: Sequence[Any], name: str, dtype: DTypeLike) -> pa.Array:
    values = list(map(attrgetter(name), holders))
    if None not in values:
        return _plain(np.array(values, dtype))
    known = np.packbits([value is not None for value in values], bitorder="little")
    return _plain(np.array([0 if value is None else value for value in values], dtype), pa.py_buffer(known))


def _plain(values: NDArray[Any], known: pa.Buffer | None = None) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [known, pa.py_buffer(data)])
