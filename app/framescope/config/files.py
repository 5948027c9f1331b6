"""Reads settings as plain tables: from TOML files, presets and `--set` assignments. `config` validates them."""

import contextlib
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from framescope.base.paths import data_folder
from framescope.base.settings import nearest
from framescope.base.text import read_text
from framescope.errors import SettingsError
from framescope.functions import registry
from framescope.functions.files import StoredFile

Tables = dict[str, Any]

MAX_FILE_BYTES = 1 << 20
MAX_DEPTH = 20  # of tables and lists; a zone's corners, the deepest setting, are at 5

# tomllib takes quadratic time and memory over a key such as a.a.a.a, so a long one must not reach it.
_DEEP_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{10 * MAX_DEPTH}}}""")


def preset_names() -> list[str]:
    return sorted(path.stem for path in (data_folder("resources") / "presets").glob("*.toml"))


def read_preset(name: str) -> Tables:
    if name.lower() not in preset_names():
        raise SettingsError(f"unknown preset '{name}'; {nearest(name, preset_names())}")
    return read_file(data_folder("resources") / "presets" / f"{name.lower()}.toml")


def read_earlier_preset(name: str) -> Tables:
    """A preset's rules from before their measures were replaced. Empty if it has none."""
    path = data_folder("resources") / "presets" / "earlier" / f"{name.lower()}.toml"
    return read_file(path) if path.is_file() else {}


def read_file(path: str | os.PathLike[str]) -> Tables:
    text = read_text(Path(path), MAX_FILE_BYTES, "settings file")
    try:
        tables = lower_keys(_parse_toml(text))
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from None
    except ValueError as error:
        raise SettingsError(f"{path}: {error}") from None
    _anchor_files(tables, Path(path).parent)
    _anchor_ca_file(tables, Path(path).parent)
    return tables


def parse_assignment(assignment: str) -> Tables:
    """`table.key=value`, with the value in TOML's syntax, except that bare words are strings."""
    name, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals or not name:
        raise SettingsError(f"--set takes table.key=value, such as fast.threshold=30, not '{assignment}'")
    if len(assignment) > MAX_FILE_BYTES:  # tomllib takes over 100 bytes of memory for each digit of a number
        raise SettingsError(f"the value of {name:.80} is too long; the limit is {MAX_FILE_BYTES >> 20} MiB")
    table, _, key = name.partition(".")
    value = _parse_value(text)
    return lower_keys({table: {key: value} if key else value})


def merge(earlier: Tables, later: Tables) -> Tables:
    """Tables merge; everything else, lists too, is replaced."""
    merged = dict(earlier)
    for key, value in later.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both_tables else value
    return merged


def lower_keys(tables: Mapping[str, Any], depth: int = 0) -> Tables:
    """Names of tables and settings count in any letter case. Refuses what is too deep or too long to print."""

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


def _parse_toml(text: str) -> Tables:
    with contextlib.suppress(RecursionError):
        if not _DEEP_KEY.search(text):
            return tomllib.loads(text)
    raise SettingsError(f"its keys or brackets are nested too deeply; the limit is {MAX_DEPTH} levels")


def _parse_value(text: str) -> Any:
    try:
        (value,) = _parse_toml(f"value = {text}").values()  # a second line must not be dropped unseen
        return value
    except ValueError:
        # A shell strips the quotes from ["people", "b.yml"], so bare words count inside a flat list too.
        if text.startswith("[") and text.endswith("]") and "[" not in text[1:]:
            return [_parse_value(word.strip()) for word in text[1:-1].split(",")]
        return {"true": True, "false": False}.get(text.lower(), text)


def _anchor_ca_file(tables: Tables, folder: Path) -> None:
    """Certificates beside the settings file are found from any working directory."""
    stream = tables.get("stream")
    name = stream.get("ca_file") if isinstance(stream, dict) else None
    if isinstance(name, str) and os.path.isfile(folder / name):
        tables["stream"]["ca_file"] = str(folder / name)


def file_settings(tables: Tables) -> Iterator[tuple[dict[str, Any], str, type[StoredFile]]]:
    """Each setting in these tables that names files: its table, its key, and the type of file."""
    for name, table in tables.items():
        if not isinstance(table, dict):
            continue
        function = registry().get(name) or registry().get(str(table.get("function")).lower())
        for key, file_type in function.files.items() if function else ():
            if key in table:
                yield table, key, file_type


def map_files(tables: Tables, change: Callable[[Any, type[StoredFile]], Any]) -> None:
    """Replace each file that the tables name with `change(name, type of file)`."""
    for table, key, file_type in file_settings(tables):
        value = table[key]
        table[key] = (
            [change(name, file_type) for name in value] if isinstance(value, list) else change(value, file_type)
        )


def _anchor_files(tables: Tables, folder: Path) -> None:
    """Make a file beside the settings file be found from any working directory."""

    def anchored(name: Any, file_type: type[StoredFile]) -> Any:
        beside = isinstance(name, str) and name.lower() not in file_type.built_in and os.path.isfile(folder / name)
        return str(folder / name) if beside else name

    map_files(tables, anchored)
