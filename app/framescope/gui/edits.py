"""Changes to the settings that touch several tables at once. Each alters plain tables, for `Document.edit`."""

import itertools
from collections.abc import Collection, Iterable
from pathlib import Path

from framescope.config.model import Config
from framescope.config.tables import Tables, defaults, functions_in, table_types
from framescope.errors import SettingsError
from framescope.functions import registry

_OF_ONE_PICTURE = ("region", "height", "offset", "range")  # settings in its pixels, or in its greys


def unused_name(stem: str, taken: Collection[str], first: int = 1) -> str:
    """The first of stem1, stem2 and so on that is not taken."""
    return next(name for number in itertools.count(first) if (name := f"{stem}{number}") not in taken)


def add_entry(tables: Tables, kind: str, **values: object) -> None:
    """Append a line, zone or rule under a new name."""
    entries = tables.setdefault(kind, [])
    entries.append({"name": unused_name(kind, [entry["name"] for entry in entries]), **values})


def running_detectors(tables: Tables) -> list[str]:
    return [name for name, function in functions_in(tables).items() if function.gives_boxes and tables[name]["enabled"]]


def watched_by(rules: Iterable[Tables]) -> set[str]:
    """The functions whose measures these rules judge. "track" counts as one."""
    return {rule["measure"].partition(".")[0] for rule in rules}


def start_tracking(tables: Tables) -> None:
    """Switch on the tracker, and a detector for it if none runs."""
    if not running_detectors(tables):
        first = next(name for name, function in registry().items() if function.gives_boxes)
        tables[tables["track"].get("source", first)]["enabled"] = True
    tables["track"]["enabled"] = True
    if len(detectors := running_detectors(tables)) > 1:
        tables["track"].setdefault("source", detectors[0])


def switch(tables: Tables, name: str, on: bool) -> None:
    """Switch a function or the tracker on or off. The tracker keeps to its detector while that runs."""
    tracked = running_detectors(tables)[:1]
    tables[name]["enabled"] = on
    if name == "track" and on:
        start_tracking(tables)
    elif tables["track"]["enabled"] and len(running_detectors(tables)) > 1:
        tables["track"].setdefault("source", tracked[0])
    if not on and tables["track"].get("source") == name:
        del tables["track"]["source"]


def add_instance(tables: Tables, original: str, name: str | None = None) -> str:
    """Run the function of the table `original` once more, with a copy of its settings. Return the new table's name."""
    function = functions_in(tables)[original]
    name = name or unused_name(function.name, tables, first=2)
    if function.gives_boxes and tables["track"]["enabled"]:
        tables["track"].setdefault("source", running_detectors(tables)[0])  # the tracker stays with its detector
    tables[name] = tables[original] | {"function": function.name, "enabled": True}
    return name


def add_named_region(tables: Tables, function: str, region: list[int]) -> str:
    """Run a function over one more region, and return its name. The first takes the place of the whole picture."""
    name = add_instance(tables, function, unused_name("region", tables))
    tables[name]["region"] = region
    watched = function in watched_by(tables.get("rule", []))
    if not watched and "region" not in tables[function]:
        tables[function]["enabled"] = False
    return name


def region_owners(config: Config) -> dict[tuple[int, int, int, int], tuple[str, ...]]:
    """Each region, with the instances that have it."""
    owners: dict[tuple[int, int, int, int], tuple[str, ...]] = {}
    for name, settings in config.functions.items():
        if settings.region is not None:
            owners[settings.region] = (*owners.get(settings.region, ()), name)
    return owners


def remove_region(tables: Tables, owners: tuple[str, ...]) -> None:
    """Delete a region. A further instance that has it alone goes with it, since the region is what it is for."""
    if len(owners) == 1 and owners[0] not in registry():
        remove_instance(tables, owners[0])
        return
    for name in owners:
        del tables[name]["region"]


def forget_source(tables: Tables, saved: Tables) -> list[str]:
    """Put the settings that describe one source's picture back to those of `saved`. Return those that changed."""
    changed = []
    for name in functions_in(tables):
        watched = name in watched_by(tables.get("rule", []))
        if name not in registry() and name not in saved and "region" in tables[name] and not watched:
            changed.append(f"the region {name}")
            remove_instance(tables, name)
    keys = [(name, key) for name in functions_in(tables) for key in _OF_ONE_PICTURE if key in tables[name]]
    for name, key in keys + [("source", key) for key in tables["source"]]:
        value, before = tables[name][key], saved.get(name, {}).get(key)
        if before is None:
            before = defaults(table_types(tables)[name]).get(key)
        if value != before and value != "auto":
            changed.append(f"{name}.{key}")
            tables[name][key] = before
            if before is None:
                del tables[name][key]
    return changed


def detectors_with_height(tables: Tables) -> list[str]:
    """The running detectors that can be told how tall their objects are."""
    return [name for name in running_detectors(tables) if "height" in functions_in(tables)[name].Settings.model_fields]


def use_model(tables: Tables, kind: type, path: Path, heights: list[int]) -> None:
    """Give a model file of this kind to a detector that takes such files, one that runs if there is one."""
    takers = [
        (name, key)
        for name, function in functions_in(tables).items()
        for key in function.files
        if function.files[key] is kind
    ]
    name, key = max(takers, key=lambda taker: tables[taker[0]]["enabled"])
    if tables["track"]["enabled"]:
        tables["track"].setdefault("source", running_detectors(tables)[0])
    tables[name] |= {"enabled": True, key: [str(path)], "height": heights}


def own_models(tables: Tables) -> dict[tuple[str, str], list[str]]:
    """The model files that running detectors have in place of their built-in ones, by table and key."""
    found = {}
    for name in running_detectors(tables):
        function = functions_in(tables)[name]
        built_in = defaults(function.Settings)
        for key in function.files:
            if isinstance(built_in.get(key), list) and tables[name].get(key, built_in[key]) != built_in[key]:
                found[name, key] = tables[name][key]
    return found


def rules_named_by(rule: Tables) -> list[str]:
    """The other rules that a rule names, such as in `unless`."""
    return [name for key in _naming_keys(rule) for name in rule[key]]


def _naming_keys(rule: Tables) -> list[str]:
    return [
        key for key, value in rule.items() if isinstance(value, list) and all(isinstance(one, str) for one in value)
    ]


def remove_instance(tables: Tables, name: str) -> None:
    """Delete a further instance, unless a rule still measures it."""
    for rule in tables.get("rule", []):
        if rule["measure"].partition(".")[0] == name:
            raise SettingsError(f"the rule {rule['name']!r} measures {name}; change or delete that rule first")
    removed = tables.pop(name)
    functions = functions_in(tables)
    running = {function for other, function in functions.items() if tables[other]["enabled"]}
    was_last_region = removed["enabled"] and "region" in removed and functions[removed["function"]] not in running
    if was_last_region or not running:
        tables[removed["function"]]["enabled"] = True  # the job goes on, over the whole picture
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
    """Rename a rule, also where others name it."""
    old = tables["rule"][index]["name"]
    tables["rule"][index]["name"] = new
    for rule in tables["rule"]:
        for key in _naming_keys(rule):
            rule[key] = [new if name == old else name for name in rule[key]]


def remove_entry(tables: Tables, kind: str, index: int) -> None:
    """Delete a line, zone or rule. A deleted rule no longer silences others."""
    removed = tables[kind].pop(index)
    if kind == "rule":
        for rule in tables["rule"]:
            for key in _naming_keys(rule):
                rule[key] = [name for name in rule[key] if name != removed["name"]]
