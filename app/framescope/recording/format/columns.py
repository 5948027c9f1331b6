"""Results as Arrow columns, and back. A part's columns follow from its declaration, as `part.field`."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from framescope.analysis.parts import RulesResult, TrackResult
from framescope.base.fields import FieldInfo, fields_of
from framescope.base.limits import check_frame_size
from framescope.results import Result

# In the order of Result's own fields.
HEADER = {
    "frame": pa.int64(),
    "time": pa.float64(),
    "width": pa.int32(),
    "height": pa.int32(),
    "bits": pa.int32(),
    "dropped": pa.int64(),
    "settings_id": pa.int64(),
    "captured": pa.float64(),
}
DIGEST = "digest"
ANALYSIS_PARTS: dict[str, type] = {"track": TrackResult, "rules": RulesResult}
MAX_SECONDS = 9e9  # kept frames are timed in nanoseconds, in 64 bits

_NARROW = np.iinfo(np.int16)
_WORTH_RELEASING = 16 << 10  # bytes in an array; below that, wrapping it for Arrow takes longer than copying it


def array_bytes(result: Result) -> int:
    """About how much memory a result's parts hold, with what is not stored."""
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
    """Turns results with the same parts into one batch.

    It shares the interpreter with the pipeline, which has to wait each time this thread takes the GIL back. So it
    works a column at a time, builds columns from buffers (`pa.array` and `np.concatenate` release the GIL for every
    piece), and releases it only for the few large copies. Rows of int32 are nearly always pixel coordinates, and are
    stored in half the space until a value comes that does not fit.
    """

    def __init__(self) -> None:
        self._wide: set[str] = set()

    def encode(self, results: Sequence[Result]) -> pa.RecordBatch:
        header = HEADER | {DIGEST: pa.uint64()}
        columns = {name: _scalars(results, name, kind.to_pandas_dtype()) for name, kind in header.items()}
        for part_name, first in results[0].parts.items():
            parts = [result.parts[part_name] for result in results]
            for field, info in fields_of(first.__class__).items():
                name = f"{part_name}.{field}"
                if info.kind == "scalar":
                    columns[name] = _scalars(parts, field, info.dtype)
                else:
                    columns[name] = self._lists(name, list(map(attrgetter(field), parts)), info)
        return pa.RecordBatch.from_pydict(columns)

    def _lists(self, name: str, arrays: list[NDArray[Any]], info: FieldInfo) -> pa.Array:
        offsets = np.array([0, *itertools.accumulate(map(len, arrays))], np.int32)
        rows, width = int(offsets[-1]), len(info.columns)
        flat = _joined([np.ascontiguousarray(array, info.dtype) for array in arrays], rows * (width or 1), info.dtype)
        if width and info.dtype == np.int32 and name not in self._wide:
            if flat.min(initial=0) >= _NARROW.min and flat.max(initial=0) <= _NARROW.max:
                flat = flat.astype(np.int16)
            else:
                self._wide.add(name)
        entries = _plain(flat)
        if width:
            entries = pa.Array.from_buffers(pa.list_(entries.type, width), rows, [None], children=[entries])
        return pa.Array.from_buffers(
            pa.list_(entries.type), len(arrays), [None, pa.py_buffer(offsets)], children=[entries]
        )


def _joined(arrays: list[NDArray[Any]], count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    if count * dtype.itemsize < _WORTH_RELEASING * len(arrays):
        data = b"".join([array.data for array in arrays if array.size])
    else:
        pieces = [pa.Array.from_buffers(pa.uint8(), array.nbytes, [None, pa.py_buffer(array)]) for array in arrays]
        data = pa.concat_arrays(pieces).buffers()[1]
    flat = np.frombuffer(data, dtype)
    if len(flat) != count:
        raise ValueError("a result's array does not have the columns that its function declares")
    return flat


def _scalars(holders: Sequence[Any], name: str, dtype: DTypeLike) -> pa.Array:
    values = list(map(attrgetter(name), holders))
    if None not in values:
        return _plain(np.array(values, dtype))
    known = np.packbits([value is not None for value in values], bitorder="little")
    return _plain(np.array([0 if value is None else value for value in values], dtype), pa.py_buffer(known))


def _plain(values: NDArray[Any], known: pa.Buffer | None = None) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [known, pa.py_buffer(data)])


class ResultColumns:
    """One batch, checked against the parts' declarations. Raises ValueError when it does not match them.

    `part_types_of` gives the parts that results have under a settings id.
    """

    def __init__(self, batch: pa.RecordBatch, part_types_of: Callable[[int], Mapping[str, type]]) -> None:
        self._batch = batch
        names = batch.schema.names
        if len(set(names)) < len(names):
            raise ValueError("a column is there twice")
        self._header = [self._column(name, kind).to_pylist() for name, kind in HEADER.items()]
        self._digests = self._column(DIGEST, pa.uint64()).to_pylist()
        self.frames, self.settings_ids = self._header[0], self._header[6]
        self._check_header()
        self.unstored: set[str] = set()  # fields that a later release added; they read as missing or empty
        settings_id, *other_ids = set(self.settings_ids)
        part_types = part_types_of(settings_id)
        if other_ids or {name.partition(".")[0] for name in names if "." in name} != set(part_types):
            raise ValueError("its results are not those of its settings")
        self._parts: dict[str, tuple[type, dict[str, Callable[[int], Any]]]] = {}
        for name, part_type in part_types.items():
            readers = {key: self._reader(f"{name}.{key}", info) for key, info in fields_of(part_type).items()}
            self._parts[name] = (part_type, readers)

    def result(self, row: int) -> Result:
        parts = {
            name: part_type(**{key: read(row) for key, read in readers.items()})
            for name, (part_type, readers) in self._parts.items()
        }
        header: list[Any] = [column[row] for column in self._header]
        result = Result(*header)
        result.parts, result.digest = parts, self._digests[row]
        return result

    def scalars(self, name: str, kind: pa.DataType) -> pa.Array:
        """A column of single values; missing ones where its function did not run."""
        return self._column(name, kind) if name in self._batch.schema.names else pa.nulls(len(self.frames), kind)

    def entries(self, name: str, info: FieldInfo) -> tuple[NDArray[np.int64], NDArray[Any]]:
        """A column of arrays: where each frame's entries start, and all entries in the type they are stored in."""
        shape = (-1, len(info.columns)) if info.columns else (-1,)
        if name not in self._batch.schema.names:
            return np.zeros(len(self.frames) + 1, np.int64), np.empty((0, *shape[1:]), info.dtype)
        column = self._batch.column(name)
        if not pa.types.is_list(column.type) or column.null_count:
            raise ValueError(f"the column {name} does not hold lists")
        flat = column.flatten()
        if getattr(flat.type, "list_size", 0) != len(info.columns) or flat.null_count:
            raise ValueError(f"the column {name} has rows of the wrong length")
        flat = flat.flatten() if info.columns else flat
        if flat.null_count or not np.can_cast((values := flat.to_numpy(zero_copy_only=False)).dtype, info.dtype):
            raise ValueError(f"the column {name} does not hold {info.dtype}")
        values = values.reshape(shape)
        if not all(np.all(abs(values[:, info.columns.index(key)]) < np.float64(2**53)) for key in info.whole):
            raise ValueError(f"the column {name} lacks a whole number")
        offsets = column.offsets.to_numpy().astype(np.int64)
        return offsets - offsets[0], values

    def _reader(self, name: str, info: FieldInfo) -> Callable[[int], Any]:
        if name not in self._batch.schema.names:
            self.unstored.add(name)
        if info.kind == "scalar":
            values: list[Any] = self.scalars(name, pa.from_numpy_dtype(info.dtype)).to_pylist()
            return values.__getitem__
        offsets, entries = self.entries(name, info)
        starts = offsets.tolist()
        # A copy, so that a result that is held on to does not hold its whole batch.
        return lambda row: entries[starts[row] : starts[row + 1]].astype(info.dtype)

    def _column(self, name: str, kind: pa.DataType) -> pa.Array:
        if name not in self._batch.schema.names:
            raise ValueError(f"the column {name} is missing")
        column = self._batch.column(name)
        if column.type != kind:
            raise ValueError(f"the column {name} holds {column.type}, not {kind}")
        return column

    def _check_header(self) -> None:
        _, times, widths, heights, bits, _, _, captured = self._header
        if any(None in column for column in (*self._header[:-1], self._digests)):
            raise ValueError("a frame lacks its number, time, size or digest")
        if not all(0 <= time < MAX_SECONDS for time in times) or not all(map(math.isfinite, filter(None, captured))):
            raise ValueError("a frame has an impossible time")
        for width, height, depth in set(zip(widths, heights, bits, strict=True)):
            check_frame_size(width, height, "a frame")
            if not 8 <= depth <= 16:
                raise ValueError(f"a frame has {depth} bits")
