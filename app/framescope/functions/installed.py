"""Loads the functions of other packages, and refuses those that would not fit in."""

import dataclasses
import inspect
import re
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

from framescope.base.fields import fields_of
from framescope.base.settings import FunctionSettings
from framescope.errors import FramescopeError
from framescope.functions.base import AnyFunction, Function, HostFunction
from framescope.functions.boxes import COLUMNS

_Functions = Mapping[str, AnyFunction]

# The name of a function or an instance is also a settings table, an attribute of Config and of Result, and a step in
# timings. So it cannot be one of these.
TAKEN_NAMES = frozenset(
    {"source", "camera", "stream", "track", "line", "zone", "rule"}
    | {"functions", "instances", "part_types", "lines", "zones", "rules", "analysis", "load", "combine", "from_dict"}
    | {"frame", "time", "width", "height", "bits", "dropped", "settings_id", "captured", "file"}
    | {"parts", "image", "digest", "colour", "measure", "to_dict"}
    | {"read", "upload", "prepare", "device", "device_image", "views", "recording", "json"}
)
_TAKEN_TABLES = ("frames", "tracks", "crossings", "visits", "events")
_NAME = re.compile(r"[a-z][a-z0-9_]*")


def add_installed(functions: dict[str, AnyFunction]) -> None:
    """Add those of the `framescope.functions` entry point, in the order of their names."""
    for entry in sorted(entry_points(group="framescope.functions"), key=lambda entry: entry.name):
        try:
            function = entry.load()
            problem = _problem_with(function, functions)
        except Exception as error:
            problem = f"it does not load ({type(error).__name__}: {error})"
        if problem:
            package = entry.dist.name if entry.dist else "its package"
            raise FramescopeError(f"the function {entry.value} cannot be used: {problem}; mend or uninstall {package}")
        functions[function.name] = function


def _problem_with(function: Any, others: _Functions) -> str | None:
    if not (isinstance(function, type) and issubclass(function, Function | HostFunction)):
        return "it is not a subclass of Function or HostFunction"
    missing = [name for name in ("name", "Settings", "Result") if not hasattr(function, name)]
    if missing or inspect.isabstract(function):
        return f"it lacks {', '.join([*missing, *sorted(function.__abstractmethods__)])}"
    if not _NAME.fullmatch(function.name):
        return f"its name {function.name!r} is not a word in lower case"
    if function.name in others or function.name in TAKEN_NAMES:
        return f"its name '{function.name}' is in use"
    problem = _problem_with_settings(function.Settings) or _problem_with_result(function.Result, others)
    return problem or _problem_with_traits(function)


def _problem_with_traits(function: AnyFunction) -> str | None:
    result: Any = function.Result
    fields = fields_of(result)
    if function.gives_boxes and ("detections" not in fields or fields["detections"].columns != COLUMNS):
        return "it gives boxes, but its result has no field 'detections' declared with detection_rows()"
    for key in [*(headline.field for headline in function.headlines), function.focus_field]:
        if key is not None and (key not in fields or fields[key].kind != "scalar"):
            return f"it names '{key}' as a measure, but its result has no such scalar"
    if unknown := [key for key in function.answer_fields if key not in fields]:
        return f"its answer reads '{unknown[0]}', but its result has no such field"
    if unknown := [key for key in function.files if key not in function.Settings.model_fields]:
        return f"it names '{unknown[0]}' as a file, but has no such setting"
    return None


def _problem_with_settings(settings: type[object]) -> str | None:
    if not issubclass(settings, FunctionSettings):
        return "its Settings is not a subclass of FunctionSettings"
    for key, field in settings.model_fields.items():
        if key == "enabled" or not _NAME.fullmatch(key):
            return f"its setting '{key}' must be a word in lower case, other than 'enabled'"
        if field.is_required():
            return f"its setting '{key}' has no default"
    return None


def _problem_with_result(result: type, others: _Functions) -> str | None:
    if not dataclasses.is_dataclass(result) or not fields_of(result):
        return "its Result is not a dataclass with a scalar or an array"
    for field in dataclasses.fields(result):
        if field.name not in fields_of(result) and field.default is dataclasses.MISSING:
            return f"its result's field '{field.name}' is not declared with scalar or array"
    results: list[type] = [other.Result for other in others.values()]
    tables = [*_TAKEN_TABLES, *(info.table for other in results for info in fields_of(other).values())]
    for info in fields_of(result).values():
        if info.table and info.table in tables and info.columns != COLUMNS:  # every detector has "detections"
            return f"its table '{info.table}' is in use"
        tables.append(info.table)
    return None
