"""A Config as a recording holds it: plain tables, with the model files copied in."""

import os
from pathlib import Path
from typing import Any

from framescope.config.files import Tables, lower_keys
from framescope.config.model import Config
from framescope.errors import RecordingError, SettingsError
from framescope.functions.hog.model import HogModel
from framescope.recording.format import folder as layout


def portable_tables(config: Config) -> Tables:
    """The settings with each model file named by its contents, so that they mean the same on any machine."""
    tables = config.to_dict()
    if config.hog is not None:
        tables["hog"]["models"] = [_name_of(model) for model in config.hog.models]
    return tables


def save_models(config: Config, folder: Path) -> None:
    for model in config.hog.models if config.hog is not None else ():
        path = folder / _name_of(model)
        if model.source not in HogModel.built_in and not path.exists():
            model.save(path)


def load_config(tables: Tables, folder: Path, models: dict[str, HogModel]) -> Config:
    """`models` remembers the files that were loaded before."""
    try:
        tables = lower_keys(tables)  # as Config would, so that no spelling gets past the check on models
        hog = tables.get("hog")
        if isinstance(hog, dict) and "models" in hog:
            names = hog["models"] if isinstance(hog["models"], list) else [hog["models"]]
            hog["models"] = [_load_model(name, folder, models) for name in names]
        return Config.from_dict(tables)
    except (SettingsError, RecursionError) as error:
        hint = " (if that is a function from another package, install it)" if "unknown table" in str(error) else ""
        raise RecordingError(f"the settings of the recording {folder} cannot be used: {error}{hint}") from None


def _name_of(model: HogModel) -> str:
    return model.source if model.source in model.built_in else model.stored_name


def _load_model(name: Any, folder: Path, models: dict[str, HogModel]) -> HogModel:
    if not isinstance(name, str) or not (name in HogModel.built_in or layout.MODELS.fullmatch(name)):
        raise SettingsError(f"the model {name!r:.80} is neither built in nor one of the recording's own files")
    if name not in models:
        path = Path(os.path.realpath(folder), name)
        if name not in HogModel.built_in and (path.is_symlink() or not path.is_file()):
            raise SettingsError(f"its model file {name} is missing, or is a link")
        models[name] = HogModel.load(name if name in HogModel.built_in else path)
    return models[name]
