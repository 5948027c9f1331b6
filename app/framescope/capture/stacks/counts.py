"""From stored numbers of any type to unsigned counts of up to 16 bits, without loss or not at all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.errors import SourceError

_LARGEST = 65_535


def as_counts(values: NDArray[Any], name: str) -> NDArray[Any]:
    """The same values as uint8 or uint16. Two-level images become 0 and 255. `name` says where they came from."""
    kind = values.dtype.kind
    if kind == "b":
        return np.where(values, np.uint8(255), np.uint8(0))
    if kind not in "uif":
        raise SourceError(f"{name} holds {values.dtype.name} values, which are not counts")
    if (kind != "u" or values.itemsize > 2) and (cause := _what_would_be_lost(values)):
        sort = {"u": "unsigned", "i": "signed", "f": "floating-point"}[kind]
        raise SourceError(
            f"{name} holds {8 * values.itemsize}-bit {sort} values, {cause}; only whole numbers from 0 to "
            f"{_LARGEST:,} can be read without loss, so scale them to that range and save them again"
        )
    return values.astype(np.uint8 if values.itemsize == 1 else np.uint16, copy=False)


def _what_would_be_lost(values: NDArray[Any]) -> str | None:
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        return "some of them NaN or infinite"
    if low < 0:
        return f"some of them negative (down to {low:g})"
    if high > _LARGEST:
        return f"some of them too large for 16 bits (up to {high:g})"
    if values.dtype.kind == "f" and (values != np.rint(values)).any():
        return f"some of them fractions (between {low:g} and {high:g})"
    return None
