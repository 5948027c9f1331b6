"""The jobs that the window offers, as resources/jobs.toml declares them, and changing from one to another."""

import functools
import tomllib
from dataclasses import dataclass, field

from framescope.base.paths import data_folder
from framescope.config.files import read_preset
from framescope.config.model import Config
from framescope.config.tables import Tables, functions_in
from framescope.functions import registry
from framescope.functions.base import AnyFunction
from framescope.gui import edits


@dataclass(frozen=True)
class MainSetting:
    """One of the few settings that matter to a job."""

    key: str  # such as "fast.threshold"
    label: str
    unit: str = ""
    unset: str = "unset"  # what an empty box means


@dataclass(frozen=True, eq=False)
class WindowJob:
    title: str
    summary: str
    steps: str
    preset: str | None = None  # None: the default settings
    tools: list[str] = field(default_factory=list)
    settings: list[MainSetting] = field(default_factory=list)
    named_regions: bool = False  # each region that is drawn is measured by itself

    @functools.cached_property
    def config(self) -> Config:
        return Config.combine(preset=self.preset)

    @property
    def functions(self) -> set[AnyFunction]:
        return {instance.function for instance in self.config.instances.values()}


OWN_JOB = WindowJob(
    "Your own settings", "", "All settings are under Advanced.", tools=["region", "line", "zone", "height", "example"]
)


@functools.cache
def jobs() -> list[WindowJob]:
    declared = tomllib.loads((data_folder("resources") / "jobs.toml").read_text(encoding="utf-8"))["job"]
    return [
        WindowJob(**job | {"settings": [MainSetting(**setting) for setting in job.get("settings", [])]})
        for job in declared
    ]


def job_of(config: Config, chosen: WindowJob | None = None) -> WindowJob:
    """The job that these settings do: the `chosen` one while its functions run, or else the one that fits best."""
    running = {instance.function for instance in config.instances.values()}
    rules = {rule.name for rule in config.rules}

    def fit(job: WindowJob) -> tuple[int, int]:
        """More functions fit better. Then more of its rules in use, and of jobs with none in use, fewer rules."""
        brought = {rule.name for rule in job.config.rules}
        return len(job.config.instances), len(brought & rules) or -len(brought)

    possible = [job for job in jobs() if running >= job.functions]
    if chosen is not None and chosen in possible:
        return chosen
    return max(possible, key=fit, default=OWN_JOB)


def switch_job(tables: Tables, job: WindowJob) -> None:
    """Take away what other jobs brought, and add what this one brings.

    Nothing that the user made is lost. A function that is switched off remembers its values, and lines, zones and
    the user's own rules stay, with the functions that they need.
    """
    rules = _own_rules(tables)
    functions = functions_in(tables)
    needed = edits.watched_by(rules)
    if tables.get("line") or tables.get("zone") or "track" in needed:
        detectors = edits.running_detectors(tables)
        needed |= {"track", tables["track"].get("source", detectors[0])}
    for other in jobs():
        for name, key, value in _preset_values(other):
            if name not in needed and tables[name].get(key) == value:
                del tables[name][key]

    regions = {function for name, function in functions.items() if name not in registry()}
    for name, function in functions.items():
        replaced = job.named_regions and name in registry() and function in regions and not tables[name]["enabled"]
        tables[name]["enabled"] = name in needed or (function in job.functions and not replaced)
    tables["track"]["enabled"] = "track" in needed or job.config.track is not None
    if tables["track"]["enabled"]:
        detectors = edits.running_detectors(tables)
        if tables["track"].get("source") not in detectors:
            tables["track"].pop("source", None)
        if len(detectors) > 1:
            tables["track"].setdefault("source", detectors[0])

    for name, key, value in _preset_values(job):
        default = functions[name].Settings.model_fields[key].default if name in functions else None
        if tables[name].get(key, default) == default:
            tables[name][key] = value
    own = {rule["name"]: rule for rule in rules}
    tables["rule"] = [own.pop(rule["name"], rule) for rule in job.config.to_dict().get("rule", [])]
    tables["rule"] += own.values()


def stop_counting(tables: Tables, job: WindowJob) -> None:
    """Switch off the tracker and its detector, which lines and zones brought, unless the job or a rule needs them."""
    watched = edits.watched_by(tables.get("rule", []))
    if job is OWN_JOB or job.config.track is not None or "track" in watched or not tables["track"]["enabled"]:
        return
    tables["track"]["enabled"] = False
    for name in edits.running_detectors(tables):
        if name not in watched and functions_in(tables)[name] not in job.functions:
            edits.switch(tables, name, on=False)


def kept_from_before(config: Config, job: WindowJob) -> list[str]:
    """Name the lines, zones and rules that these settings have beyond the job's own."""
    brought = {rule.name for rule in job.config.rules}
    kept = [f"rule {rule.name}" for rule in config.rules if rule.name not in brought]
    if job.config.track is None:
        kept += [f"line {line.name}" for line in config.lines] + [f"zone {zone.name}" for zone in config.zones]
    return kept


def _preset_values(job: WindowJob) -> list[tuple[str, str, object]]:
    """The table, key and value of each setting that the job's preset spells out."""
    tables = read_preset(job.preset) if job.preset else {}
    return [
        (name, key, value) for name, table in tables.items() if isinstance(table, dict) for key, value in table.items()
    ]


def _own_rules(tables: Tables) -> list[Tables]:
    """The rules that the user added or changed, and those that they name."""
    brought = [rule for job in jobs() for rule in job.config.to_dict().get("rule", [])]
    rules = tables.get("rule", [])
    names = {rule["name"] for rule in rules if rule not in brought}
    while more := {name for rule in rules if rule["name"] in names for name in edits.rules_named_by(rule)} - names:
        names |= more
    return [rule for rule in rules if rule["name"] in names]
