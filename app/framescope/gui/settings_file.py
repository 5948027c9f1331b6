"""Writes settings as TOML. In an existing file only what differs is changed, so comments and layout stay."""

import os
import shutil
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from framescope.analysis.settings import LineSettings, RuleSettings, TrackSettings, ZoneSettings
from framescope.capture.settings import CameraSettings, SourceSettings
from framescope.config import Config
from framescope.config_file import MAX_FILE_BYTES, read_file
from framescope.errors import SettingsError
from framescope.functions import registry
from framescope.settings import Settings
from framescope.text import read_text

Table = MutableMapping[str, Any]

ENTRY_TYPES: Mapping[str, type[Settings]] = {"line": LineSettings, "zone": ZoneSettings, "rule": RuleSettings}


def table_types() -> dict[str, type[Settings]]:
    """The declaration of every table that is not a list, in the order they are shown."""
    functions: dict[str, type[Settings]] = {name: function.Settings for name, function in registry().items()}
    return functions | {"track": TrackSettings, "source": SourceSettings, "camera": CameraSettings}


def defaults(settings_type: type[Settings]) -> dict[str, Any]:
    """As plain values. A setting that must be given is left out."""
    return settings_type.model_construct().model_dump(mode="json")


def save(config: Config, path: Path, template: Path | None = None) -> None:
    """Write `config` to `path`, as an edit of the text of `template` if there is one."""
    document, before = tomlkit.document(), {}
    if template is not None and template.exists():
        try:
            before = read_file(template)
            document = tomlkit.parse(read_text(template, MAX_FILE_BYTES, "settings file"))
        except (SettingsError, TOMLKitError) as error:
            raise SettingsError(f"not saved, since the file's comments would be lost: {error}") from None
        if template.resolve().parent != path.resolve().parent:
            before.get("hog", {}).pop("models", None)  # paths relative to the old folder must be written afresh

    wanted = config.to_dict()
    if "hog" in wanted and "models" in wanted["hog"]:
        wanted["hog"]["models"] = [_findable(model) for model in wanted["hog"]["models"]]
    for name, settings_type in table_types().items():
        _update_table(document, name, wanted.get(name), before.get(name, {}), defaults(settings_type))
    for name, settings_type in ENTRY_TYPES.items():
        _update_entries(document, name, wanted.get(name, []), defaults(settings_type))
    _replace_file(path, tomlkit.dumps(document).lstrip("\n"))


def _findable(model: str) -> str:
    """A model file that was named relative to the working directory must be found from any other."""
    return os.path.abspath(model) if model.lower() != "people" and os.path.isfile(model) else model


def _spelling(table: Table, key: str) -> str:
    """The key as the file spells it: letter case does not count."""
    return next((written for written in table if written.lower() == key), key)


def _update_table(
    document: Table, name: str, wanted: dict[str, Any] | None, before: dict[str, Any], usual: dict[str, Any]
) -> None:
    key = _spelling(document, name)
    if key not in document:
        is_switch = name not in ("source", "camera")
        if wanted is None or not (is_switch or any(usual[k] != value for k, value in wanted.items())):
            return
        document[key] = tomlkit.table()
    table = document[key]
    if not isinstance(table, MutableMapping):
        raise SettingsError(f"not saved: the file's '{key}' is not a table")
    if wanted is None or wanted.get("enabled") is False:
        table[_spelling(table, "enabled")] = False
    else:
        _update_values(table, wanted | {"enabled": True}, before, usual | {"enabled": True})


def _update_values(table: Table, wanted: dict[str, Any], before: Mapping[str, Any], usual: dict[str, Any]) -> None:
    for key in [key for key in table if key.lower() not in wanted]:
        del table[key]
    for name, value in wanted.items():
        key = _spelling(table, name)
        if value != (before if key in table else usual).get(name):
            table[key] = _tidy(value)


def _tidy(value: Any) -> Any:
    """Coordinates are declared as floats, and read better as the integers that they are."""
    if isinstance(value, list):
        return [int(entry) if isinstance(entry, float) and entry.is_integer() else _tidy(entry) for entry in value]
    return value


def _update_entries(document: Table, name: str, wanted: list[dict[str, Any]], usual: dict[str, Any]) -> None:
    """An entry is known again by its name or, when renamed, by its place; so its comments stay with it."""
    key = _spelling(document, name)
    old = list(document.get(key, []))
    values = [{k.lower(): value for k, value in entry.unwrap().items()} for entry in old]
    old_names, names = [entry.get("name") for entry in values], [entry["name"] for entry in wanted]
    entries = tomlkit.aot()
    for place, entry in enumerate(wanted):
        renamed = place < len(old) and old_names[place] not in names
        index = old_names.index(entry["name"]) if entry["name"] in old_names else place if renamed else None
        kept = index is not None and isinstance(old[index], tomlkit.items.Table)
        table, before = (old[index], values[index]) if kept and index is not None else (tomlkit.table(), {})
        _update_values(table, entry, before, usual)
        entries.append(table)
    if wanted:
        document[key] = entries
    elif old:
        del document[key]


def _replace_file(path: Path, text: str) -> None:
    """Through a second file, so that a full disk leaves the old one whole."""
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        partial.write_text(text, encoding="utf-8")
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise SettingsError(f"cannot save {path}: {error.strerror}") from None
