"""Writes settings as TOML. In an existing file only what differs is changed, so comments and layout stay."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit import TOMLDocument
from tomlkit.exceptions import TOMLKitError

from framescope.analysis.settings import CLEAN_BOX_DEFAULTS
from framescope.base.files import atomic_write
from framescope.base.text import read_text
from framescope.config.files import MAX_FILE_BYTES, anchor_paths, path_settings, read_file
from framescope.config.model import Config
from framescope.config.tables import (
    ENTRY_TYPES,
    SOURCE_TYPES,
    Tables,
    defaults,
    functions_in,
    is_list_of_tables,
    lower_keys,
    table_types,
)
from framescope.errors import SettingsError
from framescope.functions import registry

TomlTable = MutableMapping[str, Any]

_HEADER = re.compile(r"""\s*\[\[?\s*["']?[^\W\d]""")


def save(config: Config, path: Path, template: Path | None = None, switched_off: Collection[str] = ()) -> None:
    """Write `config` to `path`, as an edit of the text of `template` if there is one.

    The table of a further instance that no longer runs is deleted, unless it is only `switched_off`.
    """
    blocks, before = [tomlkit.document()], {}
    if template is not None and os.path.exists(template):
        try:
            before = read_file(template)
            blocks = _blocks(read_text(template, MAX_FILE_BYTES, "settings file"))
        except (SettingsError, TOMLKitError) as error:
            raise SettingsError(f"not saved, since the file's comments would be lost: {error}") from None
        _check_shapes(before)
        anchor_paths(before, Path())  # as `wanted` will be, so that an unchanged path is left as it was written
        if template.resolve().parent != path.resolve().parent:
            for table, key, _ in list(path_settings(before)):
                del table[key]  # a path relative to the old folder must be written afresh

    wanted = config.to_dict()
    wanted["stream"] = config.stream.model_dump(exclude_none=True)  # unlike JSON, TOML has inf
    anchor_paths(wanted, Path())
    for name in functions_in(before).keys() - registry().keys() - wanted.keys():
        if before[name].get("enabled", True) and name not in switched_off:
            _delete_table(blocks, name)
    for name, settings_type in table_types(before | wanted).items():
        usual = defaults(settings_type)
        if name == "track" and not config.analysis.rough_boxes:
            usual |= CLEAN_BOX_DEFAULTS
        _update_table(blocks, name, wanted.get(name), before.get(name, {}), usual)
    for name, settings_type in ENTRY_TYPES.items():
        _update_entries(blocks, name, wanted.get(name, []), defaults(settings_type))
    _replace_file(path, _joined(blocks))


def _check_shapes(tables: Tables) -> None:
    """The file may have been edited since it was loaded. Its values are about to be replaced, but not its tables."""
    for name in table_types(tables):
        if not isinstance(tables.get(name, {}), dict):
            raise SettingsError(f"not saved: the file's '{name}' is not a table")
    for name in ENTRY_TYPES:
        if not is_list_of_tables(tables.get(name, [])):
            raise SettingsError(f"not saved: the file's '{name}' is not a list of tables; write each as [[{name}]]")


def _blocks(text: str) -> list[TOMLDocument]:
    """Split a file into what comes before the first header, then each table with the comments just above it.

    In one document tomlkit counts those comments to the table before, and would delete or strand them with it.
    """
    blocks: list[list[str]] = [[]]
    for line in text.removesuffix("\n").split("\n"):
        if _HEADER.match(line) and _is_complete(blocks[-1]):
            above: list[str] = []
            while len(blocks) > 1 and blocks[-1][-1].lstrip().startswith("#"):
                above.insert(0, blocks[-1].pop())
            blocks.append(above)
        blocks[-1].append(line + "\n")
    return [tomlkit.parse("".join(block)) for block in blocks]


def _is_complete(lines: list[str]) -> bool:
    """False inside a list or string of several lines, where a bracket starts no header."""
    try:
        tomllib.loads("".join(lines))
    except tomllib.TOMLDecodeError:
        return False
    return True


def _joined(blocks: list[TOMLDocument]) -> str:
    return "".join(map(tomlkit.dumps, blocks)).strip("\n") + "\n"


def _insert(blocks: list[TOMLDocument], place: int, header: str) -> Any:
    """Insert and return a new block, with a blank line on either side."""
    if (text := tomlkit.dumps(blocks[place - 1])).strip() and not text.endswith("\n\n"):
        blocks[place - 1] = tomlkit.parse(text + "\n")
    blocks.insert(place, tomlkit.parse(f"{header}\n\n"))
    return blocks[place]


def _delete_table(blocks: list[TOMLDocument], name: str) -> None:
    if (key := _spelling(blocks[0], name)) in blocks[0]:  # written inline, before the first header
        del blocks[0][key]
    blocks[1:] = [block for block in blocks[1:] if _spelling(block, name) not in block]


def _spelling(table: TomlTable, key: str) -> str:
    """The key as the file spells it: letter case does not count."""
    return next((written for written in table if written.lower() == key), key)


def _update_table(
    blocks: list[TOMLDocument],
    name: str,
    wanted: dict[str, Any] | None,
    before: dict[str, Any],
    default_values: dict[str, Any],
) -> None:
    block: Any = next((block for block in blocks if _spelling(block, name) in block), None)
    if block is None:
        is_switch = name not in SOURCE_TYPES
        if wanted is None or not (is_switch or any(default_values[key] != value for key, value in wanted.items())):
            return
        block = _insert(blocks, len(blocks), f"[{tomlkit.key(name).as_string()}]")
    table = block[_spelling(block, name)]
    if wanted is None or wanted.get("enabled") is False:
        table[_spelling(table, "enabled")] = False
    else:
        _update_values(table, wanted | {"enabled": True}, before, default_values | {"enabled": True})


def _update_values(
    table: TomlTable, wanted: dict[str, Any], before: Mapping[str, Any], default_values: dict[str, Any]
) -> None:
    for key in [key for key in table if key.lower() not in wanted]:
        del table[key]
    for name, value in wanted.items():
        key = _spelling(table, name)
        if value != (before if key in table else default_values).get(name):
            table[key] = _tidy(value)


def _tidy(value: Any) -> Any:
    """Write whole numbers in lists without a decimal point: coordinates are declared as floats."""
    if isinstance(value, list):
        return [int(entry) if isinstance(entry, float) and entry.is_integer() else _tidy(entry) for entry in value]
    return value


def _update_entries(
    blocks: list[TOMLDocument], name: str, wanted: list[dict[str, Any]], default_values: dict[str, Any]
) -> None:
    """Rewrite the lines, zones or rules. An entry keeps its comments: it is matched by name, or else by position."""
    if (key := _spelling(blocks[0], name)) in blocks[0]:  # written as one inline list
        written = lower_keys(blocks[0].unwrap())[name]
        if [default_values | entry for entry in written] == [default_values | entry for entry in wanted]:
            return
        del blocks[0][key]
    places = [place for place, block in enumerate(blocks) if _spelling(block, name) in block]
    old = [blocks[place] for place in places]
    old_names = [lower_keys(block.unwrap())[name][0].get("name") for block in old]
    names = [entry["name"] for entry in wanted]
    while len(places) > len(wanted):
        del blocks[places.pop()]
    while len(places) < len(wanted):
        places.append(places[-1] + 1 if places else len(blocks))
        _insert(blocks, places[-1], f"[[{name}]]")
    for index, (place, entry) in enumerate(zip(places, wanted, strict=True)):
        if entry["name"] in old_names:
            text = tomlkit.dumps(old[old_names.index(entry["name"])])
        elif index < len(old) and old_names[index] not in names:
            text = tomlkit.dumps(old[index])
        else:
            text = f"[[{name}]]\n"
        block: Any = tomlkit.parse(text)
        _update_values(block[_spelling(block, name)][0], entry, lower_keys(block.unwrap())[name][0], default_values)
        blocks[place] = tomlkit.parse(tomlkit.dumps(block).rstrip("\n") + "\n\n")


def _replace_file(path: Path, text: str) -> None:
    path = path.resolve()
    try:
        if path.exists() and not os.access(path, os.W_OK):
            raise SettingsError(f"cannot save {path}: it is read-only")
        with atomic_write(path) as file:
            file.write(text.replace("\n", os.linesep).encode())
    except OSError as error:
        raise SettingsError(f"cannot save {path}: {error.strerror}") from None
