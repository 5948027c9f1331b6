"""One frame's result, and how the parts inside it are declared.

A part is a dataclass whose fields are declared with `scalar`, `array` or `transient`. JSON, a recording's columns,
the measures that rules and plots can use, and the default comparison all follow from that declaration.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray


@dataclass(frozen=True)
class FieldInfo:
    kind: Literal["scalar", "array"]
    dtype: np.dtype[Any]
    help: str
    columns: tuple[str, ...] = ()  # an array's columns; none for a 1-D array
    table: str = ""  # the name under which an array is exported as a table
    whole: tuple[str, ...] = ()  # columns of a float array that hold integers, and are written as such
    in_json: bool = True
    tolerance: float = 0.0  # how far two runs may differ and still be equal


def scalar(dtype: type[bool | int | float], help: str, *, tolerance: float = 0.0) -> Any:
    """A single number or flag. None stands for a missing value."""
    return field(metadata={"info": FieldInfo("scalar", np.dtype(dtype), help, tolerance=tolerance)})


def array(
    dtype: DTypeLike,
    help: str,
    columns: tuple[str, ...] = (),
    *,
    table: str = "",
    whole: tuple[str, ...] = (),
    in_json: bool = True,
) -> Any:
    """A NumPy array with one row per entry."""
    return field(metadata={"info": FieldInfo("array", np.dtype(dtype), help, columns, table, whole, in_json)})


def transient() -> Any:
    """Something too large or too private to store, such as a whole plane. None in a recording."""
    return field(default=None, repr=False)


@functools.cache
def fields_of(part_type: Any) -> dict[str, FieldInfo]:
    """The stored fields of a part, in order."""
    return {f.name: f.metadata["info"] for f in dataclasses.fields(part_type) if "info" in f.metadata}


@dataclass(slots=True, eq=False)
class Result:
    """What was found in one frame. Each function's part is an attribute, None when it did not run."""

    frame: int
    time: float
    width: int
    height: int
    bits: int
    dropped: int = 0
    settings_id: int = 0
    captured: float | None = None  # Unix seconds, for live sources
    parts: dict[str, Any] = field(default_factory=dict)  # by the name of the function or analysis
    image: NDArray[Any] | None = field(default=None, repr=False)  # keep="image": the analysed grey
    digest: int | None = field(default=None, repr=False)  # keep="digest": xxh3-64 of the analysed grey
    # keep="colour": converts the picture to upright 8-bit BGR when called. None for a grey source.
    colour: Callable[[], NDArray[np.uint8]] | None = field(default=None, repr=False)

    def __getattr__(self, name: str) -> Any:
        if name != "parts" and (name in self.parts or name in _BUILT_IN_PARTS):
            return self.parts.get(name)
        raise AttributeError(f"this result has no '{name}'")

    def measure(self, name: str) -> float | None:
        """A scalar by its full name, such as "fast.count". None when it is missing or its function did not run."""
        part_name, _, field_name = name.partition(".")
        part = self.parts.get(part_name)
        return None if part is None else _finite(getattr(part, field_name))

    def to_dict(self) -> dict[str, Any]:
        """The result in plain Python values, as it is written to JSON."""
        plain = {key: getattr(self, key) for key in _HEADER}
        if self.captured is not None:
            plain["captured"] = self.captured
        for name, part in self.parts.items():
            stored = fields_of(part.__class__).items()
            plain[name] = {key: _to_plain(getattr(part, key), info) for key, info in stored if info.in_json}
        return plain


_HEADER = ("frame", "time", "width", "height", "bits", "dropped", "settings_id")
_BUILT_IN_PARTS = frozenset({"histogram", "minmax", "sobel", "fast", "hog", "measures", "spot", "track", "rules"})


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _to_plain(value: Any, info: FieldInfo) -> Any:
    if info.kind == "scalar":
        return _finite(value)
    rows = value.tolist()
    for column in map(info.columns.index, info.whole):
        for row in rows:
            row[column] = int(row[column])
    return rows
