"""The one way a result becomes a line of JSON, so that `record` and `export` print the same bytes."""

import json
from typing import Any

import numpy as np
import orjson

from framescope.base.fields import FieldInfo
from framescope.results import Result, plain_values, to_plain


def json_line(result: Result) -> bytes:
    """What `result.to_dict()` holds, in ASCII. Arrays are written from their memory, without becoming lists."""
    values = plain_values(result, _for_orjson)
    if result.file is not None:
        values["file"] = orjson.Fragment(json.dumps(result.file))  # orjson refuses a name that is not Unicode
    return orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)


def _for_orjson(value: Any, info: FieldInfo) -> Any:
    if info.kind == "scalar" or info.whole:
        return to_plain(value, info)
    # It would give a float32 its own shortest digits, which Python reads back as another number.
    return np.ascontiguousarray(value, np.float64 if value.dtype.kind == "f" else value.dtype.newbyteorder("="))
