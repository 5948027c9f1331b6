"""The columns of a batch of results: their names, and reading them back with every value checked."""

import functools
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from framescope.analysis.parts import ANALYSIS_PARTS
from framescope.base.fields import FieldInfo, fields_of
from framescope.base.limits import check_frame_size
from framescope.functions import registry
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
HEADER_AND_DIGEST = HEADER | {DIGEST: pa.uint64()}
FILE = "file"
MAX_SECONDS = 9e9  # kept frames are timed in nanoseconds, in 64 bits

Entries = tuple[NDArray[np.int64], NDArray[Any]]  # where each frame's entries start, and the entries of all frames


class ResultColumns:
    """One batch, checked against the parts' declarations. Raises ValueError when it does not match them.

    `stored` names all the columns of its stream. `batch` may hold just some, those that `wanted` names, but `result`
    needs them all. `part_types_of` gives the parts that results have under a settings id.
    """

    def __init__(
        self,
        batch: pa.RecordBatch,
        stored: Collection[str],
        part_types_of: Callable[[int], Mapping[str, type]],
        wanted: Collection[str] | None = None,
    ) -> None:
        self._columns = dict(zip(batch.schema.names, batch.columns, strict=True))
        self._stored = stored
        self.sizes: set[tuple[int, int]] = set()  # each width and height that a frame has
        self._check_header()
        self.frames: NDArray[np.int64] = self._columns["frame"].to_numpy()
        self.times: NDArray[np.float64] = self._columns["time"].to_numpy()
        settings_ids = self._columns["settings_id"].to_numpy()
        self.settings_id = int(settings_ids[0])
        self.part_types = part_types_of(self.settings_id)
        # A part that neither the settings nor this release know of was added by a later one.
        known_parts = {*self.part_types, *registry(), *ANALYSIS_PARTS}
        stored_parts = {name.partition(".")[0] for name in stored if "." in name} & known_parts
        if (settings_ids != self.settings_id).any() or stored_parts != set(self.part_types):
            raise ValueError("its results are not those of its settings")
        # None unless the source was a sequence of images.
        self.files = to_list(self._column(FILE, pa.string())) if FILE in stored else None
        self._entries: dict[str, Entries] = {}
        self._declared = declared_columns(self.part_types)
        for name, info in self._declared.items():
            if name not in stored or (wanted is not None and name not in wanted):
                continue
            if info.kind == "scalar":
                self._column(name, pa.from_numpy_dtype(info.dtype))
            else:
                self._entries[name] = self._read_entries(name, info)

    def result(self, row: int) -> Result:
        parts = {
            name: part_type(**{key: read(row) for key, read in readers.items()})
            for name, part_type, readers in self._part_readers
        }
        *header, digest = self._header_rows[row]
        result = Result(*header)
        result.parts, result.digest = parts, digest
        if self.files is not None:
            result.file = self.files[row]
        return result

    def scalars(self, name: str, kind: pa.DataType) -> pa.Array:
        """A column of single values. They are all missing if its function did not run, or had no such field."""
        column = self._columns.get(name)
        return column if column is not None and column.type == kind else pa.nulls(len(self.frames), kind)

    def entries(self, name: str, info: FieldInfo) -> Entries:
        """A column of arrays, in the type that it is stored in. They are all empty where `scalars` would be missing."""
        if name in self._entries:
            return self._entries[name]
        shape = (0, len(info.columns)) if info.columns else (0,)
        return np.zeros(len(self.frames) + 1, np.int64), np.empty(shape, info.dtype)

    def floats(self, name: str) -> NDArray[np.float64]:
        """A scalar that its settings declare, with NaN where it is missing or not finite."""
        column = self.scalars(name, pa.from_numpy_dtype(self._declared[name].dtype))
        values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return np.where(np.isfinite(values), values, np.nan)

    def lists(self, name: str) -> Entries:
        """An array that its settings declare."""
        return self.entries(name, self._declared[name])

    @functools.cached_property
    def _header_rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*(to_list(self._columns[name]) for name in HEADER_AND_DIGEST), strict=True))

    @functools.cached_property
    def _part_readers(self) -> list[tuple[str, type, dict[str, Callable[[int], Any]]]]:
        return [
            (name, part_type, {key: self._reader(f"{name}.{key}", info) for key, info in fields_of(part_type).items()})
            for name, part_type in self.part_types.items()
        ]

    def _reader(self, name: str, info: FieldInfo) -> Callable[[int], Any]:
        if info.kind == "scalar":
            return to_list(self.scalars(name, pa.from_numpy_dtype(info.dtype))).__getitem__
        offsets, entries = self.entries(name, info)
        starts = offsets.tolist()
        # A copy, so that a result that is held on to does not hold its whole batch.
        return lambda row: entries[starts[row] : starts[row + 1]].astype(info.dtype)

    def _read_entries(self, name: str, info: FieldInfo) -> Entries:
        column = self._columns.get(name)
        if column is None or not pa.types.is_list(column.type) or column.null_count:
            raise ValueError(f"the column {name} does not hold lists")
        items = column.flatten()
        if pa.types.is_struct(items.type) and info.columns:  # by name, since a later release may add fields
            by_name = dict(zip(items.type.names, items.flatten(), strict=True))
            leaves = [by_name[key] for key in info.columns if key in by_name]
            width = len(leaves)
        elif pa.types.is_fixed_size_list(items.type):  # as format 1 stores rows
            width, leaves = items.type.list_size, [items.flatten()]
        else:
            width, leaves = 0, [items]
        if width != len(info.columns) or items.null_count:
            raise ValueError(f"the column {name} has rows of the wrong length")
        arrays = [leaf.to_numpy(zero_copy_only=False) for leaf in leaves]
        if any(leaf.null_count for leaf in leaves) or not all(np.can_cast(a.dtype, info.dtype) for a in arrays):
            raise ValueError(f"the column {name} does not hold {info.dtype}")
        values = np.stack(arrays, axis=1).reshape(-1, width) if width else arrays[0]
        if not all(np.all(abs(values[:, info.columns.index(key)]) < np.float64(2**53)) for key in info.whole):
            raise ValueError(f"the column {name} lacks a whole number")
        offsets = column.offsets.to_numpy().astype(np.int64)
        return offsets - offsets[0], values

    def _column(self, name: str, kind: pa.DataType) -> pa.Array:
        if name not in self._stored:
            raise ValueError(f"the column {name} is missing")
        if name not in self._columns or self._columns[name].type != kind:
            raise ValueError(f"the column {name} does not hold {kind}")
        return self._columns[name]

    def _check_header(self) -> None:
        header = {name: self._column(name, kind) for name, kind in HEADER_AND_DIGEST.items()}
        if any(column.null_count for name, column in header.items() if name != "captured"):
            raise ValueError("a frame lacks its number, time, size or digest")
        times, captured = header["time"].to_numpy(), header["captured"].to_numpy(zero_copy_only=False)
        lacking = np.count_nonzero(~np.isfinite(captured))
        if not np.all((times >= 0) & (times < MAX_SECONDS)) or lacking != header["captured"].null_count:
            raise ValueError("a frame has an impossible time")
        sizes = np.stack([header[name].to_numpy() for name in ("width", "height", "bits")], axis=1)
        changes = np.flatnonzero((sizes[1:] != sizes[:-1]).any(axis=1)) + 1
        for width, height, bits in sizes[[0, *changes]].tolist():
            check_frame_size(width, height, "a frame")
            self.sizes.add((width, height))
            if not 8 <= bits <= 16:
                raise ValueError(f"a frame has {bits} bits")


def declared_columns(part_types: Mapping[str, type]) -> dict[str, FieldInfo]:
    """The stored fields of these parts, by the names of their columns."""
    return {f"{name}.{key}": info for name, part in part_types.items() for key, info in fields_of(part).items()}


def to_list(column: pa.Array) -> list[Any]:
    """Like `to_pylist`, which is many times slower than NumPy."""
    if column.null_count == len(column):
        return [None] * len(column)
    values: list[Any] = column.to_pylist() if column.null_count else column.to_numpy(zero_copy_only=False).tolist()
    return values
