"""Joins the first release's tracker, lines, zones and rules."""

from framescope.analysis.parts import AnalysisRow
from framescope.analysis.settings import AnalysisSettings, TrackSettings
from framescope.recording.version1.places import FrozenLine, FrozenZone
from framescope.recording.version1.rules import FrozenRule
from framescope.recording.version1.tracker import FrozenTracker
from framescope.results import Result


class FrozenAnalyser:
    """Give it every stored result in order, each with the settings that made it."""

    def __init__(self, live: bool) -> None:
        self._live = live
        self._settings = AnalysisSettings()
        self._tracker = FrozenTracker()
        self._lines: list[FrozenLine] = []
        self._zones: list[FrozenZone] = []
        self._rules: list[FrozenRule] = []
        self._ended: list[AnalysisRow] = []

    def step(self, result: Result, settings: AnalysisSettings) -> None:
        if settings is not self._settings:
            self._update(settings)
        if settings.track is not None:
            self._follow(result, settings.track)
        for rule in self._rules:
            rule.step(result)

    def rows(self) -> list[AnalysisRow]:
        visits = [visit for zone in self._zones for visit in zone.open_visits()]
        events = [event for rule in self._rules for event in rule.events()]
        return [*self._ended, *visits, *events]

    def _update(self, settings: AnalysisSettings) -> None:
        """What is unchanged carries on. What changed starts afresh, and what it found so far is kept."""
        self._settings = settings
        if settings.track is None:
            self._tracker.tracks = []

        lines = {line.settings: line for line in self._lines}
        self._lines = [lines.get(line) or FrozenLine(line) for line in settings.lines]

        zones = {zone.settings: zone for zone in self._zones}
        self._zones = [zones.pop(zone) if zone in zones else FrozenZone(zone) for zone in settings.zones]
        for zone in zones.values():
            self._ended += zone.open_visits()

        by_name = {rule.name: rule for rule in settings.rules}
        wanted = [(rule, tuple(by_name[name] for name in rule.unless)) for rule in settings.rules]
        rules = {(rule.settings, rule.unless): rule for rule in self._rules}
        self._rules = [rules.pop(key) if key in rules else FrozenRule(*key, self._live) for key in wanted]
        for rule in rules.values():
            self._ended += rule.events()

    def _follow(self, result: Result, settings: TrackSettings) -> None:
        seen = self._tracker.step(result.parts[str(settings.source)].detections, result.time, settings)
        alive = set(self._tracker.tracks)
        for line in self._lines:
            self._ended += line.step(seen, alive, result.frame, result.time)
        for zone in self._zones:
            self._ended += zone.step(seen, result.frame, result.time, settings.max_gap)
