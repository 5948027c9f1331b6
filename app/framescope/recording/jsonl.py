"""The one way a result becomes a line of JSON, so that `record` and `export` print the same bytes."""

import json
import math
from typing import Any

from framescope.fields import fields_of
from framescope.results import Result

_ENCODE = json.JSONEncoder(allow_nan=False, check_circular=False, separators=(",", ":")).encode


def json_line(result: Result) -> str:
    plain = result.to_dict()
    plain["time"] = float(result.time)
    for name, part in result.parts.items():
        for key, info in fields_of(part.__class__).items():
            # A recording holds the declared type, whichever kind of number the function gave.
            if info.kind == "scalar" and plain[name].get(key) is not None:
                plain[name][key] = info.dtype.type(plain[name][key]).item()
    try:
        return _ENCODE(plain) + "\n"
    except ValueError:
        return _ENCODE(_finite(plain)) + "\n"


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_finite(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
