"""Changes to the settings that touch several tables at once. Each alters plain tables, for `Document.edit`."""

import itertools
from collections.abc import Collection

from framescope.config.files import Tables
from framescope.config.save import functions_in
from framescope.errors import SettingsError
from framescope.functions import registry


def unused_name(stem: str, taken: Collection[str], first: int = 1) -> str:
    """The first of stem1, stem2 and so on that is not taken."""
    return next(name for number in itertools.count(first) if (name := f"{stem}{number}") not in taken)


def add_entry(tables: Tables, kind: str, **values: object) -> None:
    """Append a line, zone or rule under a new name."""
    entries = tables.setdefault(kind, [])
    entries.append({"name": unused_name(kind, [entry["name"] for entry in entries]), **values})


def running_detectors(tables: Tables) -> list[str]:
    return [name for name, function in functions_in(tables).items() if function.gives_boxes and tables[name]["enabled"]]


def start_tracking(tables: Tables) -> None:
    """Switch on the tracker, and a detector for it if none runs."""
    if not running_detectors(tables):
        first = next(name for name, function in registry().items() if function.gives_boxes)
        tables[tables["track"].get("source", first)]["enabled"] = True
    tables["track"]["enabled"] = True
    if len(detectors := running_detectors(tables)) > 1:
        tables["track"].setdefault("source", detectors[0])


def add_instance(tables: Tables, original: str, name: str | None = None) -> str:
    """Run the function of the table `original` once more, with a copy of its settings. Return the new table's name."""
    function = functions_in(tables)[original]
    name = name or unused_name(function.name, tables, first=2)
    if function.gives_boxes and tables["track"]["enabled"]:
        tables["track"].setdefault("source", running_detectors(tables)[0])  # the tracker stays with its detector
    tables[name] = tables[original] | {"function": function.name, "enabled": True}
    return name


def remove_instance(tables: Tables, name: str) -> None:
    """Delete a further instance, unless a rule still measures it."""
    for rule in tables.get("rule", []):
        if rule["measure"].partition(".")[0] == name:
            raise SettingsError(f"the rule {rule['name']!r} measures {name}; change or delete that rule first")
    del tables[name]
    if tables["track"].get("source") == name:
        del tables["track"]["source"]


def rename_instance(tables: Tables, old: str, new: str) -> None:
    """Rename a further instance. Its rules and the tracker follow it."""
    new = "_".join(new.lower().split())
    if new == old:
        return
    if new in tables or new in ("line", "zone", "rule"):
        raise SettingsError(f"the name {new!r} is in use; choose another")
    renamed = {new if name == old else name: table for name, table in tables.items()}
    tables.clear()
    tables.update(renamed)
    for rule in tables.get("rule", []):
        owner, _, field = rule["measure"].partition(".")
        if owner == old:
            rule["measure"] = f"{new}.{field}"
    if tables["track"].get("source") == old:
        tables["track"]["source"] = new


def rename_rule(tables: Tables, index: int, new: str) -> None:
    """Rename a rule, also where others name it in `unless`."""
    old = tables["rule"][index]["name"]
    tables["rule"][index]["name"] = new
    for rule in tables["rule"]:
        rule["unless"] = [new if name == old else name for name in rule.get("unless", [])]


def remove_entry(tables: Tables, kind: str, index: int) -> None:
    """Delete a line, zone or rule. A deleted rule no longer silences others."""
    removed = tables[kind].pop(index)
    if kind == "rule":
        for rule in tables["rule"]:
            rule["unless"] = [name for name in rule.get("unless", []) if name != removed["name"]]
