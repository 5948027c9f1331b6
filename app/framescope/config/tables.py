"""Settings as plain tables: which tables there are, what declares each, and how layers of them are merged."""

from collections.abc import Mapping
from typing import Any

from framescope.analysis.settings import LineSettings, RuleSettings, TrackSettings, ZoneSettings
from framescope.base.settings import Settings
from framescope.capture.settings import CameraSettings, SourceSettings, StreamSettings
from framescope.errors import SettingsError
from framescope.functions import registry
from framescope.functions.base import AnyFunction

Tables = dict[str, Any]

MAX_DEPTH = 20  # of tables and lists; a zone's corners, the deepest setting, are at 5

# The tables that belong to no function. Those of the source cannot be switched off, and entries come as lists.
SOURCE_TYPES: Mapping[str, type[Settings]] = {
    "source": SourceSettings,
    "camera": CameraSettings,
    "stream": StreamSettings,
}
ENTRY_TYPES: Mapping[str, type[Settings]] = {"line": LineSettings, "zone": ZoneSettings, "rule": RuleSettings}
FIXED_TYPES: Mapping[str, type[Settings]] = {**SOURCE_TYPES, "track": TrackSettings, **ENTRY_TYPES}


def function_of(name: str, table: object) -> AnyFunction | None:
    """The function that a table belongs to, by the table's name or else by its `function` key."""
    if name in registry():
        return registry()[name]
    if isinstance(table, dict) and "function" in table:
        return registry().get(str(table["function"]).lower())
    return None


def type_of(name: str, table: object) -> type[Settings] | None:
    """The declaration of a table, or of each entry of a list of tables. None if the table is unknown."""
    if name in FIXED_TYPES:
        return FIXED_TYPES[name]
    function = function_of(name, table)
    return None if function is None else function.Settings


def is_list_of_tables(value: object) -> bool:
    """Whether the value has the shape of the lines, zones or rules."""
    return isinstance(value, list | tuple) and all(isinstance(entry, dict) for entry in value)


def functions_in(tables: Tables) -> dict[str, AnyFunction]:
    """Every installed function by its own name, each followed by its further instances among these tables."""
    found: dict[str, AnyFunction] = {}
    for name, function in registry().items():
        found[name] = function
        found |= {other: function for other, table in tables.items() if function_of(other, table) is function}
    return found


def table_types(tables: Tables) -> dict[str, type[Settings]]:
    """The declaration of every table that is not a list, in the order they are shown."""
    functions = {name: function.Settings for name, function in functions_in(tables).items()}
    return {**functions, "track": TrackSettings, **SOURCE_TYPES}


def defaults(settings_type: type[Settings]) -> dict[str, Any]:
    """The default of each setting, as a plain value. A setting that must be given is left out."""
    return settings_type.model_construct().model_dump(mode="json")


def merge(earlier: Tables, later: Tables) -> Tables:
    """Lay `later` over `earlier`. Tables merge; everything else, lists too, is replaced."""
    merged = dict(earlier)
    for key, value in later.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both_tables else value
    return merged


def lower_keys(tables: Mapping[str, Any], depth: int = 0) -> Tables:
    """A copy with the names of tables and settings in lower case. Refuses what is too deep or too long to print."""

    def lowered(key: str, value: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise SettingsError(f"'{key}' is nested too deeply; the limit is {MAX_DEPTH} levels")
        if isinstance(value, int) and value.bit_length() > 64:
            raise SettingsError(f"'{key}' holds a whole number of more than 64 bits")
        if isinstance(value, Mapping):
            return lower_keys(value, depth)
        return [lowered(key, entry, depth + 1) for entry in value] if isinstance(value, list | tuple) else value

    result: Tables = {}
    for key, value in tables.items():
        if str(key).lower() in result:
            raise SettingsError(f"'{key}' is given twice, in different letter cases")
        result[str(key).lower()] = lowered(key, value, depth + 1)
    return result
