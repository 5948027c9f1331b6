"""One frame's result."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.base.fields import FieldInfo, fields_of
from framescope.functions import registry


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
    digest: int | None = field(default=None, repr=False)  # keep="digest": that of the analysed grey; see docs/format.md
    # keep="colour": converts the picture to upright 8-bit BGR when called. None for a grey source.
    colour: Callable[[], NDArray[np.uint8]] | None = field(default=None, repr=False)
    file: str | None = None  # the image's name, for sequences
    _device_image: Any = field(default=None, repr=False)  # for the window: the analysed grey, still on a GPU

    def __getattr__(self, name: str) -> Any:
        if name != "parts" and (name in self.parts or name in registry() or name in _ANALYSIS_PARTS):
            return self.parts.get(name)
        raise AttributeError(f"this result has no '{name}'")

    def measure(self, name: str) -> float | None:
        """A scalar by its full name, such as "fast.count". None when it is missing or its function did not run."""
        part_name, _, field_name = name.partition(".")
        part = self.parts.get(part_name)
        return None if part is None else _finite(getattr(part, field_name))

    def to_dict(self) -> dict[str, Any]:
        """The result in plain Python values, as it is written to JSON."""
        return plain_values(self, to_plain)


_HEADER = ("frame", "time", "width", "height", "bits", "dropped", "settings_id")
_ANALYSIS_PARTS = ("track", "rules")


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def plain_values(result: Result, convert: Callable[[Any, FieldInfo], Any]) -> dict[str, Any]:
    """The keys of a result's JSON, with each field of its parts passed through `convert`."""
    values = {key: getattr(result, key) for key in _HEADER} | {"time": float(result.time)}
    if result.captured is not None:
        values["captured"] = float(result.captured)
    if result.file is not None:
        values["file"] = result.file
    for name, part in result.parts.items():
        stored = fields_of(part.__class__).items()
        values[name] = {key: convert(getattr(part, key), info) for key, info in stored if info.in_json}
    return values


def to_plain(value: Any, info: FieldInfo) -> Any:
    """A field as Python numbers and lists, with None for what is missing or not finite."""
    if info.kind == "scalar":
        # A recording holds the declared type, whichever kind of number the function gave.
        return None if _finite(value) is None else _finite(info.dtype.type(value).item())
    if value.dtype.kind == "f" and not (finite := np.isfinite(value)).all():
        value = np.where(finite, value.astype(object), np.array(None))
    rows = value.tolist()
    for column in map(info.columns.index, info.whole):
        for row in rows:
            row[column] = int(row[column])
    return rows
