"""A Config as a recording holds it: plain tables, with copies of the files that they name."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from framescope.base.settings import Settings
from framescope.config.files import map_files
from framescope.config.model import Config
from framescope.config.tables import Tables, lower_keys, type_of
from framescope.errors import RecordingError, SettingsError
from framescope.functions.files import StoredFile
from framescope.recording.format import layout

LoadedFiles = dict[tuple[type[StoredFile], str], StoredFile]


def portable_tables(config: Config) -> Tables:
    """The settings with each file named by its contents, so that they mean the same on any machine."""
    tables = config.to_dict()
    for name, instance in config.instances.items():
        for key in instance.function.files:
            value = getattr(instance.settings, key)
            if value is not None:
                tables[name][key] = list(map(_name_of, value)) if isinstance(value, tuple) else _name_of(value)
    return tables


def save_files(config: Config, folder: Path) -> set[Path]:
    """Copy the files that the settings name into the recording, unless they are built in or already there."""
    copies = set()
    for instance in config.instances.values():
        for file in instance.files():
            if file.source in file.built_in:
                continue
            name = file.stored_name
            if not layout.COPIED_FILES.fullmatch(name):
                raise RecordingError(f"{instance.name} would store a file as {name!r:.80}, not as file-HASH.SUFFIX")
            if not (folder / name).exists():
                file.save(folder / name)
            copies.add(folder / name)
    return copies


def without_unknown(tables: Tables, has_results: Callable[[str], bool]) -> tuple[Tables, set[str]]:
    """Leave out the tables and keys that a later release added, and name them.

    An unknown table that has results is a function that is not installed. Those cannot be read, so that raises.
    """
    known: Tables = {}
    ignored: set[str] = set()

    def known_keys(name: str, table: Any, settings_type: type[Settings]) -> Any:
        if not isinstance(table, dict):
            return table
        unknown = {key for key in table if key.lower() not in (*settings_type.model_fields, "enabled")}
        ignored.update(f"{name}.{key}" for key in unknown)
        return {key: value for key, value in table.items() if key not in unknown}

    for name, table in tables.items():
        settings_type = type_of(name.lower(), table)
        if settings_type is None and has_results(name.lower()):
            function = table.get("function", name) if isinstance(table, dict) else name
            raise RecordingError(
                f"the recording holds results of the unknown function {function!r:.80}; "
                "if that is from another package, install it, or else upgrade framescope"
            )
        if settings_type is None:
            ignored.add(name)
        elif isinstance(table, list):
            known[name] = [known_keys(name, entry, settings_type) for entry in table]
        else:
            known[name] = known_keys(name, table, settings_type)
    return known, ignored


def load_config(tables: Tables, folder: Path, loaded: LoadedFiles) -> Config:
    """The Config of stored tables. `loaded` remembers the files that were read for earlier ones."""
    try:
        tables = lower_keys(tables)  # as Config would, so that no spelling gets past the check on files
        map_files(tables, lambda name, file_type: _load_file(name, file_type, folder, loaded))
        return Config.from_dict(tables)
    except (SettingsError, RecursionError) as error:
        raise RecordingError(f"the settings of the recording {folder} cannot be used: {error}") from None


def _name_of(file: StoredFile) -> str:
    return file.source if file.source in file.built_in else file.stored_name


def _load_file(name: Any, file_type: type[StoredFile], folder: Path, loaded: LoadedFiles) -> StoredFile:
    """Load a built-in file or a copy in the folder. A recording may come from anyone, so it can name no other."""
    if not isinstance(name, str) or not (name in file_type.built_in or layout.COPIED_FILES.fullmatch(name)):
        raise SettingsError(f"the file {name!r:.80} is neither built in nor one of the recording's own files")
    if (file_type, name) not in loaded:
        path = Path(os.path.realpath(folder), name)
        if name not in file_type.built_in and (path.is_symlink() or not path.is_file()):
            raise SettingsError(f"its file {name} is missing, or is a link")
        try:
            loaded[file_type, name] = file_type.load(name if name in file_type.built_in else path)
        except ValueError as error:
            raise SettingsError(str(error)) from None
    return loaded[file_type, name]
