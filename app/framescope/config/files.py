"""Reads settings as plain tables: from TOML files, presets and `--set` assignments. `Config` validates them."""

import contextlib
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from framescope.base.paths import data_folder
from framescope.base.text import read_text
from framescope.base.words import nearest
from framescope.config.tables import MAX_DEPTH, Tables, function_of, lower_keys
from framescope.errors import SettingsError
from framescope.functions.files import StoredFile

MAX_FILE_BYTES = 1 << 20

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
    anchor_paths(tables, Path(path).parent)
    return tables


def parse_assignment(assignment: str) -> Tables:
    """The tables that `table.key=value` sets. The value is in TOML's syntax, except that bare words are strings."""
    name, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals or not name:
        raise SettingsError(f"--set takes table.key=value, such as fast.threshold=30, not '{assignment}'")
    if len(assignment) > MAX_FILE_BYTES:  # tomllib takes over 100 bytes of memory for each digit of a number
        raise SettingsError(f"the value of {name:.80} is too long; the limit is {MAX_FILE_BYTES >> 20} MiB")
    table, _, key = name.partition(".")
    value = _parse_value(text)
    return lower_keys({table: {key: value} if key else value})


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


def file_settings(tables: Tables) -> Iterator[tuple[dict[str, Any], str, type[StoredFile]]]:
    """Each setting in these tables that names files: its table, its key, and the type of file."""
    for name, table in tables.items():
        if not isinstance(table, dict):
            continue
        if function := function_of(name, table):
            yield from ((table, key, file_type) for key, file_type in function.files.items() if key in table)


def map_files(tables: Tables, change: Callable[[Any, type[StoredFile]], Any]) -> None:
    """Replace each file that the tables name with `change(name, type of file)`."""
    for table, key, file_type in file_settings(tables):
        value = table[key]
        table[key] = (
            [change(name, file_type) for name in value] if isinstance(value, list) else change(value, file_type)
        )


def anchor_paths(tables: Tables, folder: Path) -> None:
    """Make each path in the tables absolute if it names a file in `folder`, so that it is found from elsewhere."""
    for table, key, built_in in path_settings(tables):
        value = table[key]
        names = value if isinstance(value, list) else [value]
        paths = [_anchored(name, folder, built_in) for name in names]
        table[key] = paths if isinstance(value, list) else paths[0]


def path_settings(tables: Tables) -> Iterator[tuple[dict[str, Any], str, tuple[str, ...]]]:
    """Each setting that holds paths: its table, its key, and the names that stand for files of framescope's own."""
    for table, key, file_type in file_settings(tables):
        yield table, key, file_type.built_in
    # Certificates are no StoredFile, since a recording needs no copy of them.
    if isinstance(stream := tables.get("stream"), dict) and "ca_file" in stream:
        yield stream, "ca_file", ()


def _anchored(name: Any, folder: Path, built_in: tuple[str, ...]) -> Any:
    is_there = isinstance(name, str) and name.lower() not in built_in and os.path.isfile(folder / name)
    return str((folder / name).absolute()) if is_there else name
