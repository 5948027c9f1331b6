"""Refuses the changes of settings that need the pixels, and so cannot be applied to stored results."""

import json
from typing import Any

from framescope.config.model import Config
from framescope.errors import SettingsError
from framescope.recording.format.settings import portable_tables


def require_same_pixel_work(recorded: Config, wanted: Config) -> Config:
    """Return `wanted`, or raise if it differs in more than tracking, lines, zones and rules."""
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
            changes += [f"{name}.{key} was {_shown(a.get(key))}, not {_shown(b.get(key))}" for key in keys]
    if changes:
        raise SettingsError(
            f"analyse changes only tracking, lines, zones and rules, and in this recording {'; '.join(changes)}. "
            "That needs the pixels: use framescope record"
        )
    return wanted


def _shown(value: Any) -> str:
    return "unset" if value is None else f"{json.dumps(value):.100}"
