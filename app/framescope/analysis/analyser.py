"""Joins tracking, lines, zones and rules over a stream of results."""

import math

import numpy as np

from framescope.analysis.marks import line_mark, track_marks, zone_mark
from framescope.analysis.parts import (
    AnalysisRow,
    AnalysisTables,
    Crossing,
    Event,
    RulesResult,
    TrackResult,
    Visit,
    row_key,
)
from framescope.analysis.places import Line, Zone
from framescope.analysis.rules import RuleSet
from framescope.analysis.settings import AnalysisSettings, TrackSettings
from framescope.analysis.titles import LastFrame, in_titles
from framescope.analysis.tracker import CLEAN_BOXES, ROUGH_BOXES, Track, Tracker
from framescope.base.shapes import Shape
from framescope.results import Result


class Analyser:
    """Finds tracks, crossings, visits and events. Give it every result of a run, in order.

    Its lists read as they would if the source ended now.
    """

    def __init__(self, settings: AnalysisSettings, live: bool) -> None:
        self.settings = AnalysisSettings()
        self._live = live
        self._tracker = Tracker()
        self._shown: list[Track] = []
        self._lines: list[Line] = []
        self._zones: list[Zone] = []
        self._rule_set = RuleSet(live)
        self.film_end: LastFrame | None = None  # the latest frame. A live source is no film, and has no titles
        self.settled: list[AnalysisRow] = []  # the rows that are final, in the order that they became so
        self._failures_of_ended_rules: list[Event] = []
        self.update(settings)

    def update(self, settings: AnalysisSettings) -> None:
        """Take new settings. A line, zone or rule that changed starts afresh, and what it found so far is kept."""
        if settings == self.settings:
            return
        self.settings = settings
        if settings.track is None:
            self._tracker.tracks, self._shown = [], []

        lines = {line.settings: line for line in self._lines}
        self._lines = [lines.get(line) or Line(line) for line in settings.lines]

        zones = {zone.settings: zone for zone in self._zones}
        self._zones = [zones.pop(zone) if zone in zones else Zone(zone) for zone in settings.zones]
        for zone in zones.values():
            self.settled += zone.open_visits()

        for rule in self._rule_set.update(settings.rules):
            self.settled += rule.provisional()
            if rule.settings.fail:
                self._failures_of_ended_rules += rule.events()

    def step(self, result: Result) -> None:
        """Take the next result, and add its "track" and "rules" parts where those are configured."""
        if self.settings.track is not None:
            result.parts["track"] = self._follow(result, self.settings.track)
        if self._rule_set.rules:
            firing = self._rule_set.step(result)
            self.film_end = None if self._live else (result.frame, result.time)
            result.parts["rules"] = RulesResult(len(firing), np.array(firing, np.int32))
            self.settled += [event for rule in self._rule_set.rules for event in rule.just_ended]

    def finish(self) -> None:
        """The source has ended: judge the relative rules against the whole clip now, so that reading is cheap."""
        for rule in self._rule_set.rules:
            rule.events()

    def tables(self) -> AnalysisTables:
        return AnalysisTables.of([*self.settled, *self.provisional()])

    @property
    def crossings(self) -> list[Crossing]:
        return sorted((row for row in self.settled if isinstance(row, Crossing)), key=row_key)

    @property
    def visits(self) -> list[Visit]:
        settled = [row for row in self.settled if isinstance(row, Visit)]
        return sorted(settled + self._open_visits(), key=row_key)

    @property
    def events(self) -> list[Event]:
        settled = [row for row in self.settled if isinstance(row, Event)]
        return sorted(settled + self._provisional_events(), key=row_key)

    def provisional(self) -> list[AnalysisRow]:
        """The rows that later frames can still change. With `settled`, they make up the three tables."""
        return [*self._open_visits(), *self._provisional_events()]

    def open_events(self) -> list[Event]:
        """The events that are going on at the latest frame, as far as is known now."""
        return [event for rule in self._rule_set.rules for event in rule.open_event()]

    def undecided_since(self) -> float:
        """The earliest time at which a crossing or an event may yet be reported. Infinite if none is in doubt."""
        lines = (line.undecided_since() for line in self._lines)
        rules = (rule.undecided_since() for rule in self._rule_set.rules)
        return min([*lines, *rules], default=math.inf)

    @property
    def failures(self) -> list[Event]:
        """The events of rules with `fail = true`, apart from those in a film's titles."""
        events = [event for rule in self._rule_set.rules if rule.settings.fail for event in rule.events()]
        events += self._failures_of_ended_rules
        if not events or self.film_end is None:
            return events
        excused = in_titles(self.events, self.settings.rules, self.film_end)
        return [event for event in events if event not in excused]

    def shapes(self) -> list[Shape]:
        """The marks of the latest frame."""
        shapes: list[Shape] = [zone_mark(zone.settings, zone.present) for zone in self._zones]
        shapes += [line_mark(line.settings, line.counts) for line in self._lines]
        if self.settings.track is not None:
            boxes = np.array([track.box for track in self._shown]).reshape(-1, 4)
            trails = [np.array(track.trail) for track in self._shown]
            shapes += track_marks([track.number for track in self._shown], boxes, trails)
        return shapes

    def _open_visits(self) -> list[Visit]:
        return [visit for zone in self._zones for visit in zone.open_visits()]

    def _provisional_events(self) -> list[Event]:
        return [event for rule in self._rule_set.rules for event in rule.provisional()]

    def _follow(self, result: Result, settings: TrackSettings) -> TrackResult:
        boxes = result.parts[str(settings.source)].detections
        matching = ROUGH_BOXES if self.settings.rough_boxes else CLEAN_BOXES
        best_first = boxes[np.argsort(-boxes[:, 4], kind="stable")]
        seen = self._tracker.step(best_first, result.time, (result.width, result.height), settings, matching)
        alive = set(self._tracker.tracks)
        for line in self._lines:
            self.settled += line.step(seen, alive, result.frame, result.time, self._tracker.may_have_paused)
        for zone in self._zones:
            if self._tracker.first_was_pause:
                zone.cut_to_first_frame()
            self.settled += zone.step(seen, result.frame, result.time, settings.max_gap)
        self._shown = sorted((track for track in seen if track.number), key=lambda track: track.number)
        rows = np.array([(track.number, *track.box) for track in self._shown], np.float64).reshape(-1, 5)
        return TrackResult(len(rows), rows.round(2))
