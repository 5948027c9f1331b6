"""The one way a result becomes a line of JSON, so that `record` and `export` print the same bytes."""

import json

from framescope.results import Result

_ENCODE = json.JSONEncoder(allow_nan=False, check_circular=False, separators=(",", ":")).encode


def json_line(result: Result) -> str:
    return _ENCODE(result.to_dict()) + "\n"
