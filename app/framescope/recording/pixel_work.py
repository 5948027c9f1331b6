"""Finds the changes of settings that need the pixels, and so cannot be applied to stored results."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from framescope.config.files import parse_assignment, read_file, read_preset
from framescope.config.model import Config
from framescope.config.tables import Tables
from framescope.errors import SettingsError
from framescope.recording.format.settings import portable_tables


def same_pixel_work(one: Config, other: Config) -> bool:
    """Whether the two give the same results from pixels. They may differ in tracking, lines, zones and rules."""
    return (one.functions, one.source) == (other.functions, other.source)


def require_same_pixel_work(recorded: Config, wanted: Config, waived: Collection[str] = ()) -> Config:
    """Return `wanted`, or raise if it differs in more than tracking, lines, zones, rules and the `waived` settings."""
    old, new = portable_tables(recorded), portable_tables(wanted)  # these name a model by its contents
    changes = []
    for name in {**recorded.functions, **wanted.functions, "source": None}:
        if name not in recorded.functions and name in wanted.functions:
            changes.append(f"{name} did not run")
        elif name in recorded.functions and name not in wanted.functions:
            changes.append(f"{name}.enabled was true, not false")
        else:
            a, b = old[name], new[name]
            # A setting such as "auto" stands for whatever was chosen from the footage.
            instance = wanted.instances.get(name)
            tuner = instance.function.tuner(instance.settings) if instance else None
            keys = [key for key in a | b if a.get(key) != b.get(key) and not (tuner and key in tuner.keys)]
            keys = [key for key in keys if f"{name}.{key}" not in waived]
            changes += [f"{name}.{key} was {_shown(a.get(key))}, not {_shown(b.get(key))}" for key in keys]
    if changes:
        raise SettingsError(
            f"analyse changes only tracking, lines, zones and rules, and in this recording {'; '.join(changes)}. "
            "That needs the pixels: use framescope record"
        )
    return wanted


def only_in_preset(preset: str | None, file: Path | None, assignments: Iterable[str]) -> set[str]:
    """The settings, as `table.key`, that the preset gives and the user does not.

    They say how the job is best recorded. A recording that was made otherwise can still be analysed for that job.
    """
    if preset is None:
        return set()
    names = _names(read_preset(preset))
    if file is not None:
        names -= _names(read_file(file))
    for assignment in assignments:
        names -= _names(parse_assignment(assignment))
    return names


def _names(tables: Tables) -> set[str]:
    return {f"{name}.{key}" for name, table in tables.items() if isinstance(table, dict) for key in table}


def _shown(value: Any) -> str:
    return "unset" if value is None else f"{json.dumps(value):.100}"
