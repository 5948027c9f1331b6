"""A complete set of settings, and how it is put together from presets, files and flags."""

import functools
import os
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

from framescope.analysis.parts import RulesResult, TrackResult
from framescope.analysis.settings import (
    CLEAN_BOX_DEFAULTS,
    AnalysisSettings,
    LineSettings,
    RuleSettings,
    TrackSettings,
    ZoneSettings,
)
from framescope.base.notices import Notice
from framescope.base.settings import FunctionSettings, Settings
from framescope.base.words import nearest
from framescope.capture.settings import CameraSettings, SourceSettings, StreamSettings
from framescope.config.check import check_config
from framescope.config.files import parse_assignment, read_file, read_preset
from framescope.config.tables import FIXED_TYPES, SOURCE_TYPES, Tables, is_list_of_tables, lower_keys, merge
from framescope.errors import FramescopeWarning, SettingsError
from framescope.functions import CORE, registry
from framescope.functions.base import AnyFunction
from framescope.functions.installed import TAKEN_NAMES
from framescope.functions.instances import Instance

T = TypeVar("T", bound=Settings)

_INSTANCE_HINT = ' (for a further instance of a function, add function = "NAME")'
_INSTANCE_NAME = re.compile(r"[^\W\d_][\w-]{0,99}")


def _core_functions() -> dict[str, FunctionSettings]:
    return {name: registry()[name].Settings() for name in CORE}


@dataclass(frozen=True, kw_only=True)
class Config:
    """Which functions run, with what settings. `Config()` runs the five core functions with their defaults.

    A function's settings are an attribute, such as `config.fast.threshold`; None when it does not run. So are those
    of a further instance, such as `config.left.region`.
    """

    functions: Mapping[str, FunctionSettings] = field(default_factory=_core_functions)
    source: SourceSettings = field(default_factory=SourceSettings)
    camera: CameraSettings = field(default_factory=CameraSettings)
    stream: StreamSettings = field(default_factory=StreamSettings)
    track: TrackSettings | None = None
    lines: tuple[LineSettings, ...] = ()
    zones: tuple[ZoneSettings, ...] = ()
    rules: tuple[RuleSettings, ...] = ()

    def __post_init__(self) -> None:
        if not all(isinstance(settings, FunctionSettings) for settings in self.functions.values()):
            raise TypeError("functions must hold checked settings; for plain tables, use Config.from_dict({...})")

    def __getattr__(self, name: str) -> Any:
        if name != "functions" and (name in registry() or name in self.functions):
            return self.functions.get(name)
        raise AttributeError(f"a Config has no '{name}'")

    @functools.cached_property
    def instances(self) -> Mapping[str, Instance]:
        """Each function that runs, by the name of its table."""
        return {name: Instance.of(name, settings) for name, settings in self.functions.items()}

    @functools.cached_property
    def part_types(self) -> Mapping[str, type]:
        """The parts that each result has, in order."""
        parts: dict[str, type] = {name: instance.function.Result for name, instance in self.instances.items()}
        if self.track is not None:
            parts["track"] = TrackResult
        if self.rules:
            parts["rules"] = RulesResult
        return parts

    @functools.cached_property
    def analysis(self) -> AnalysisSettings:
        track = self._tracking_among(self.functions)
        followed = self.instances.get(str(track.source)) if track else None
        rough_boxes = followed is not None and followed.function.rough_boxes
        return AnalysisSettings(track, self.lines, self.zones, self.rules, rough_boxes)

    @classmethod
    def from_dict(cls, tables: Mapping[str, Any]) -> Self:
        """Check the tables of a settings file, and make a Config of them."""
        if not isinstance(tables, Mapping):
            raise TypeError(f"tables must be a dict of settings tables, not {type(tables).__name__}")
        config = cls._parse(_with_default_functions(lower_keys(tables)))
        check_config(config)
        return config._with_track_defaults()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a TOML settings file."""
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"path must name a settings file, not be {type(path).__name__}")
        return cls.combine(file=path)

    @classmethod
    def combine(
        cls,
        *,
        base: "Config | None" = None,
        preset: str | None = None,
        file: str | os.PathLike[str] | None = None,
        assignments: Iterable[str] = (),
        only: Iterable[str] | None = None,
    ) -> Self:
        """Merge settings as the command line does. Later wins: `base` or defaults, preset, file, `--set`, `--only`."""
        tables = base.to_dict() if base else {}
        if preset is not None:
            tables = merge(tables, _switched_on(read_preset(preset)))
        if file is not None:
            tables = merge(tables, _switched_on(read_file(file)))
            try:
                cls._parse(tables)
            except SettingsError as error:
                raise SettingsError(f"{file}: {error}") from None
        tables = _with_default_functions(tables)
        for assignment in assignments:
            tables = merge(tables, _switched_on(parse_assignment(assignment)))
        names = None if only is None else list(dict.fromkeys(name.strip().lower() for name in only))
        config = cls._parse(_with_functions(tables, names or []))
        try:
            # --only may leave just one of several detectors to track.
            check_config(replace(config, track=config._tracking_among(names)) if names else config)
        except SettingsError as error:
            raise SettingsError(f"{file}: {error}" if file else str(error)) from None
        return (config if names is None else config._only(names))._with_track_defaults()

    def to_dict(self) -> Tables:
        """Every setting that has a value, as tables that `from_dict` and TOML both accept."""

        def dump(settings: Settings) -> dict[str, Any]:
            return settings.model_dump(mode="json", exclude_none=True)

        tables: Tables = {"source": dump(self.source), "camera": dump(self.camera), "stream": dump(self.stream)}
        tables |= {name: dump(settings) for name, settings in self.functions.items()}
        if not self.functions:
            tables |= {name: {"enabled": False} for name in CORE}
        if self.track is not None:
            tables["track"] = dump(self.track)
        for name, entries in (("line", self.lines), ("zone", self.zones), ("rule", self.rules)):
            if entries:
                tables[name] = [dump(entry) for entry in entries]
        return tables

    def _tracking_among(self, names: Iterable[str]) -> TrackSettings | None:
        """The tracker's settings, with their source filled in if just one of these functions gives boxes."""
        detectors = [name for name in names if self.instances[name].function.gives_boxes]
        if self.track is None or self.track.source is not None or len(detectors) != 1:
            return self.track
        return self.track.model_copy(update={"source": detectors[0]})

    def _with_track_defaults(self) -> Self:
        """Fill in the tracker's unset settings as they suit the detector that it follows."""
        if self.track is None or self.analysis.rough_boxes:
            return self
        unset = {key: value for key, value in CLEAN_BOX_DEFAULTS.items() if key not in self.track.model_fields_set}
        return replace(self, track=self.track.model_copy(update=unset))

    def _only(self, names: list[str]) -> Self:
        """Keep only these functions. Tracking and rules that rest on the others are dropped, with a warning."""
        config = replace(self, functions={name: self.functions[name] for name in self.functions if name in names})
        lost = []
        track = self._tracking_among(names)
        if track is not None and track.source not in names:
            config = replace(config, track=None, lines=(), zones=())
            lost.append("tracking, lines and zones" if self.lines or self.zones else "tracking")
        running = {*names, *(["track"] if config.track else [])}
        dropped = {rule.name for rule in self.rules if rule.measure.partition(".")[0] not in running}
        # A rule would fire where it should not, if one that it names were gone.
        named = {rule.name: set().union(*rule.named.values()) for rule in self.rules}
        while more := {name for name, others in named.items() if others & dropped} - dropped:
            dropped |= more
        lost += [f"rule {rule.name!r}" for rule in self.rules if rule.name in dropped]
        if lost:
            warnings.warn(
                FramescopeWarning(Notice("ignored", f"--only also switches off {', '.join(lost)}")), stacklevel=3
            )
        return replace(config, rules=tuple(rule for rule in self.rules if rule.name not in dropped))

    @classmethod
    def _parse(cls, tables: Tables) -> Self:
        functions = {name: _optional(function.Settings, tables, name) for name, function in _functions(tables).items()}
        lines, zones = _entries(LineSettings, tables, "line"), _entries(ZoneSettings, tables, "zone")
        track = _optional(TrackSettings, tables, "track")
        if track is None and (lines or zones):
            if "track" in tables:
                raise SettingsError("lines and zones need tracking; remove them, or track.enabled = false")
            track = TrackSettings()
        return cls(
            functions={name: settings for name, settings in functions.items() if settings is not None},
            source=SourceSettings.parse(_table(tables, "source"), "source"),
            camera=CameraSettings.parse(_table(tables, "camera"), "camera"),
            stream=StreamSettings.parse(_table(tables, "stream"), "stream"),
            track=track,
            lines=lines,
            zones=zones,
            rules=_entries(RuleSettings, tables, "rule"),
        )


def _functions(tables: Tables) -> dict[str, AnyFunction]:
    """The function behind each table that has one: those under their own names first, then the further instances."""
    found = {name: function for name, function in registry().items() if name in tables}
    for name, table in tables.items():
        wanted = table.get("function") if isinstance(table, dict) else None
        if name in found:
            if wanted is not None and str(wanted).lower() != name and found[name].Settings.has_plain_function_key():
                raise SettingsError(f"[{name}] is itself a function; give this instance of {wanted!s:.80} another name")
        elif name not in FIXED_TYPES:
            found[name] = _function_of_instance(name, wanted)
    return found


def _function_of_instance(name: str, wanted: object) -> AnyFunction:
    if wanted is None:
        hint = nearest(name, [*registry(), *FIXED_TYPES])
        raise SettingsError(f"unknown table [{name}]; {hint}" + _INSTANCE_HINT)
    if name in TAKEN_NAMES or not _INSTANCE_NAME.fullmatch(name):
        cause = "is in use" if name in TAKEN_NAMES else "must be a letter followed by letters, digits, _ or -"
        raise SettingsError(f"the name of the table [{name:.100}] {cause}; choose another")
    if str(wanted).lower() not in registry():
        raise SettingsError(f"{name}.function = {wanted!r:.80} is not valid: {nearest(str(wanted), registry())}")
    return registry()[str(wanted).lower()]


def _table(tables: Tables, name: str) -> dict[str, Any]:
    table = tables.get(name, {})
    if not isinstance(table, dict):
        raise SettingsError(f"{name} must be a table, written [{name}]")
    return table


def _enabled(tables: Tables, name: str) -> bool:
    enabled = _table(tables, name).get("enabled", name in tables)
    if not isinstance(enabled, bool):
        raise SettingsError(f"{name}.enabled = {enabled!r:.80} is not valid: it must be true or false")
    return enabled


def _optional(settings_type: type[T], tables: Tables, name: str) -> T | None:
    """Parse a table; None if it is absent or switched off. It is checked even when off, to show a mistake early."""
    if name not in tables:
        return None
    values = {key: value for key, value in _table(tables, name).items() if key != "enabled"}
    settings = settings_type.parse(values, name, other_keys=["enabled"])
    return settings if _enabled(tables, name) else None


def _entries(settings_type: type[T], tables: Tables, name: str) -> tuple[T, ...]:
    entries = tables.get(name, [])
    if not is_list_of_tables(entries):
        raise SettingsError(f"{name} must be a list of tables, each written [[{name}]]")
    return tuple(settings_type.parse(entry, f"{name}[{index}]") for index, entry in enumerate(entries))


def _switched_on(layer: Tables) -> Tables:
    """Enable what this layer has a table for, unless it says otherwise. That overrides an earlier layer's switch."""
    return {
        name: {"enabled": True} | table if name not in SOURCE_TYPES and isinstance(table, dict) else table
        for name, table in layer.items()
    }


def _with_default_functions(tables: Tables) -> Tables:
    """When no function is asked for, the core functions run, apart from those that are switched off."""
    if any(_enabled(tables, name) for name in _functions(tables)):
        return tables
    return {name: {} for name in CORE} | tables


def _with_functions(tables: Tables, names: list[str]) -> Tables:
    """Enable the functions that --only names."""
    known = [*registry(), *(name for name in _functions(tables) if name not in registry())]
    for name in names:
        if name not in known:
            raise SettingsError(f"--only names an unknown function '{name}'; {nearest(name, known)}")
    return merge(tables, {name: {"enabled": True} for name in names})
