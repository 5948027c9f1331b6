"""How the parts of a result are declared.

A part is a dataclass whose fields are declared with `scalar`, `array` or `transient`. JSON, a recording's columns,
the measures that rules and plots can use, and the default comparison all follow from that declaration.
"""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike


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


def measures_of(part_types: Mapping[str, type]) -> dict[str, FieldInfo]:
    """The scalars of these parts by their full names, such as "fast.count"."""
    fields = ((f"{name}.{key}", info) for name, part in part_types.items() for key, info in fields_of(part).items())
    return {name: info for name, info in fields if info.kind == "scalar"}
