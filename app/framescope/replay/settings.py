"""Words how two sets of settings differ."""

import json
from collections.abc import Iterable, Mapping
from typing import Any


def changed_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, list[str]]:
    """Phrases such as "fast.threshold 20 → 21", by table. What a camera or stream was asked for shows in its pixels."""
    changes = {}
    for name in {**old, **new}:
        a, b = (None if _is_off(table) else table for table in (old.get(name), new.get(name)))
        if a == b or name in ("camera", "stream"):
            continue
        if isinstance(a or b, list):
            changes[name] = list(_changed_entries(name, a or [], b or []))
        elif a is None or b is None:
            changes[name] = [f"{name}.enabled {_shown(a is not None)} → {_shown(b is not None)}"]
        else:
            changes[name] = _changed_keys(name, a, b)
    return changes


def _is_off(table: Any) -> bool:
    return isinstance(table, dict) and table.get("enabled") is False


def _changed_entries(kind: str, old: list[dict[str, Any]], new: list[dict[str, Any]]) -> Iterable[str]:
    before, after = ({entry["name"]: entry for entry in entries} for entries in (old, new))
    if before == after:
        yield f"{kind}s in another order"
    for name in before | after:
        if name in before and name in after:
            yield from _changed_keys(f"{kind}[{name}]", before[name], after[name])
        else:
            yield f"{kind}[{name}] {'removed' if name in before else 'added'}"


def _changed_keys(table: str, old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    keys = [key for key in old | new if old.get(key) != new.get(key)]
    return [f"{table}.{key} {_shown(old.get(key))} → {_shown(new.get(key))}" for key in keys]


def _shown(value: Any) -> str:
    return "unset" if value is None else value if isinstance(value, str) else f"{json.dumps(value):.100}"
