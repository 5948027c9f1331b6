"""What is known of a source under one set of settings, and the marks that follow from it."""

import bisect
import functools
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.analysis.marks import line_mark, track_marks, zone_mark
from framescope.analysis.places import directions_of
from framescope.analysis.tracker import TRAIL_FRAMES
from framescope.base.answers import Answer, AnswerItem, Row
from framescope.base.shapes import Shape
from framescope.base.words import counted
from framescope.config.model import Config
from framescope.gui.engine.history import History, Trace
from framescope.summary import Summary

MeasureColumns = Mapping[str, NDArray[Any]]  # "frame", "time", and each measure by its full name
Tracks = Mapping[int, NDArray[np.float64]]  # by frame: rows of track, x, y, width, height


@dataclass(frozen=True)
class EventSpan:
    """An event or a crossing, as the timeline and the plots mark it."""

    first: int  # both frames are included
    last: int
    name: str
    is_event: bool = False


class Spans(list[EventSpan]):
    """Spans in order, with their frames as arrays, since a long clip has too many to go through for each repaint."""

    def __init__(self, spans: Iterable[EventSpan] = ()) -> None:
        super().__init__(sorted(spans, key=lambda span: span.first))
        self.firsts = np.array([span.first for span in self], np.int64)
        self.lasts = np.array([span.last for span in self], np.int64)

    def bands(self, origin: float, step: float, width: float) -> list[tuple[float, float, EventSpan]]:
        """The left and right edges of the spans that show, with frame 0 at `origin` and `step` pixels to a frame.

        A span that adds no pixel to those before it is left out, and thin ones that touch become one band.
        """
        lefts, rights = origin + (self.firsts - 0.5) * step, origin + (self.lasts + 0.5) * step
        adds = np.diff(np.maximum.accumulate(np.floor(rights)), prepend=-np.inf) > 0
        shown = np.flatnonzero(adds & (rights > 0) & (lefts < width))
        if not len(shown):
            return []
        lefts, rights = lefts[shown], rights[shown]
        thin = rights - lefts < 1
        apart = ~(thin[1:] & thin[:-1]) | (lefts[1:] - rights[:-1] > 2)
        firsts, lasts = np.append(True, apart), np.append(apart, True)
        names = [self[index] for index in shown[firsts]]
        return list(zip(lefts[firsts].tolist(), rights[lasts].tolist(), names, strict=True))


NO_SPANS = Spans()


@dataclass(frozen=True, eq=False)
class ClipFindings:
    history: History  # of the source that they are about
    config: Config
    summary: Summary
    columns: MeasureColumns
    tracks: Tracks
    coverage: str  # such as "checked 32 of 150 frames"
    complete: bool  # they cover every frame of the source
    used: Config | None = None  # the settings with the values that were chosen from the footage
    as_recorded: bool = False  # they are a recording's own, and were not worked out again

    @functools.cached_property
    def spans(self) -> Spans:
        tables = self.summary.tables
        events = [EventSpan(event.first_frame, event.last_frame, event.rule, is_event=True) for event in tables.events]
        return Spans(events + [EventSpan(one.frame, one.frame, one.line) for one in tables.crossings])

    @functools.cached_property
    def answers(self) -> list[Answer]:
        """The counts and events first, since whoever has lines or rules is asking for those."""
        return [self.summary.counts(), self._checks(), *self.summary.functions.values()]

    def _checks(self) -> Answer:
        """The table lists every event, so a rule's own row need only count them. Rules without any share one row."""
        checks, rules = self.summary.checks(), self.summary.rules
        items: list[AnswerItem] = [item for item in checks.items if not isinstance(item, Row)]
        quiet = []
        for rule, row in zip(rules, checks.rows, strict=False):
            if rule.checked and not rule.events:
                quiet.append(rule.settings.name)
            elif rule.events and not rule.in_titles:
                items.append(replace(row, text=counted(len(rule.events), "event")))
            else:
                items.append(row)
        items += checks.rows[len(rules) :]  # such as that the source is damaged
        if quiet:
            items.append(Row("no events" if self.complete else "no events yet", ", ".join(quiet)))
        return replace(checks, items=items)

    def trace(self, measure: str) -> Trace | None:
        return Trace(self.columns["frame"], self.columns[measure]) if measure in self.columns else None

    def firing(self, frame: int) -> list[str]:
        """The rules that have an event in this frame."""
        covering = np.flatnonzero((self.spans.firsts <= frame) & (frame <= self.spans.lasts))
        return [self.spans[index].name for index in covering if self.spans[index].is_event]

    def shapes(self, frame: int, config: Config) -> list[Shape]:
        """The zones, lines and tracks of `config`, as a run from the start has them at this frame."""
        tables = self.summary.tables
        present = Counter(visit.zone for visit in tables.visits if visit.first_frame <= frame <= visit.last_frame)
        shapes: list[Shape] = [zone_mark(zone, present[zone.name]) for zone in config.zones]
        so_far = tables.crossings[: bisect.bisect_right(tables.crossings, frame, key=lambda crossing: crossing.frame)]
        crossed = Counter((crossing.line, crossing.direction) for crossing in so_far)
        for line in config.lines:
            shapes.append(line_mark(line, {way: crossed[line.name, way] for way in directions_of(line).values()}))
        if config.track is not None:
            shapes += self._track_shapes(frame)
        return shapes

    def _track_shapes(self, frame: int) -> list[Shape]:
        shown = self.tracks.get(frame, np.empty((0, 5)))
        recent = [
            rows
            for before in range(frame - TRAIL_FRAMES + 1, frame + 1)
            if (rows := self.tracks.get(before)) is not None
        ]
        numbers, x, y, width, height = np.vstack([np.empty((0, 5)), *recent]).T
        feet = np.column_stack([x + width / 2, y + height])
        trails = [feet[numbers == number] for number in shown[:, 0]]
        return track_marks(shown[:, 0].astype(int).tolist(), shown[:, 1:], trails)
