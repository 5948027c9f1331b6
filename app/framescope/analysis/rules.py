"""Turns measures into events."""

import math
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.analysis.conditions import Condition
from framescope.analysis.parts import Event
from framescope.analysis.settings import RuleSettings
from framescope.results import Result

SETTLING_FRAMES = 5  # compression goes on refining a still picture after a cut, so it is found to be still this late


@dataclass(slots=True)
class _Run:
    """Frames in which a rule holds, with no pause between them that is too long."""

    first: tuple[int, float]  # frame and time
    last: tuple[int, float]
    length: int = 0  # in frames, with the pauses
    pause: int = 0  # the frames since the last
    confirmed: bool = False
    swings: int = 0
    is_positive: bool = False  # the measure, in the last frame


class Rule:
    """One rule, with the conditions that silence it and the rules that it must not follow."""

    def __init__(self, own: Condition, unless: Sequence[Condition], after: Sequence["Rule"], live: bool) -> None:
        self.settings = own.rule
        self._own, self._unless, self._after = own, unless, after
        direct = [each for condition in (own, *unless) for each in (*condition.breaks, condition)]
        # All that must take a frame before this rule does, each behind those that it rests on.
        self.conditions: list[Condition] = [*direct, *(each for rule in after for each in rule.conditions)]
        # A file's median is known only at its end, so such a rule keeps its values and judges them when asked.
        self._in_hindsight = not live and any(condition.is_relative for condition in self.conditions)
        if self._in_hindsight:
            for condition in self.conditions:
                condition.keeps_values = True
        self._frames, self._times = array("q"), array("d")
        self._judged = 0
        self._events: list[Event] = []
        self._run: _Run | None = None
        self._last_held: int | None = None  # the frame in which its own condition last held, or else the first frame
        self._ended: Event | None = None  # by the latest frame, as far as is known now
        self.just_ended: list[Event] = []  # the event that the latest frame made final, if any

    def step(self, result: Result) -> bool:
        """Whether the rule fires in this frame, as far as is known now."""
        if self._in_hindsight:
            self._frames.append(result.frame)
            self._times.append(result.time)
        fires = self._advance(result)
        if self._ended and not self._in_hindsight:
            self.just_ended = [self._ended]
            self._events.append(self._ended)
        elif self.just_ended:
            self.just_ended = []
        return fires

    def events(self) -> list[Event]:
        """As they would be if the source ended now."""
        if not self._in_hindsight:
            return self._events + self.open_event()
        count = len(self._times)  # another thread may be adding a frame; its time is added last
        if self._judged != count:
            self._events = self.events_over_clip(self._frames, self._times, count)
            self._judged = count
        return self._events

    def events_over_clip(self, frames: Sequence[int], times: Sequence[float], count: int) -> list[Event]:
        """The events in the first `count` frames, from the values that its conditions keep."""
        return [
            Event(self.settings.name, frames[first], frames[last], times[first], times[last])
            for first, last in self._ranges_over_clip(count)
        ]

    def provisional(self) -> list[Event]:
        """Those of `events` that later frames can still change."""
        return self.events() if self._in_hindsight else self.open_event()

    def undecided_since(self) -> float:
        """The time of the first frame that may yet turn out to be in an event. Infinite if there is none."""
        run = self._run
        if run is None or run.length > (self.settings.max_frames or math.inf):
            return math.inf
        if self._is_event(run):
            return run.last[1] if run.pause else math.inf  # a pause joins the event only if that goes on
        return run.first[1]

    def open_event(self) -> list[Event]:
        """The event that is going on at the latest frame, if any, as far as is known now."""
        run = self._run
        if run is None or not self._is_event(run):
            return []
        return [Event(self.settings.name, run.first[0], run.last[0], run.first[1], run.last[1])]

    def _advance(self, result: Result) -> bool:
        holds = self._own.holds
        if self._after:
            holds = not self._follows_event(result) and holds
        self._ended = None
        if holds and not any(condition.holds for condition in self._unless):
            return self._is_event(self._extend(result))
        run = self._run
        if run is None:
            return False
        run.pause += 1
        if run.pause <= self.settings.max_pause:
            return self._is_event(run)
        self._ended, self._run = next(iter(self.open_event()), None), None
        return False

    def _extend(self, result: Result) -> _Run:
        here, value = (result.frame, result.time), self._own.value or 0
        run = self._run = self._run or _Run(here, here, is_positive=value > 0)
        run.last, run.length, run.pause = here, run.length + run.pause + 1, 0
        run.confirmed = run.confirmed or self._own.confirms(value)
        run.swings += run.is_positive != (value > 0)
        run.is_positive = value > 0
        return run

    def _follows_event(self, result: Result) -> bool:
        """Advance the rules in `after`. An event that began where this rule held is a whole shot, and is ignored."""
        last_held = result.frame if self._last_held is None else self._last_held
        self._last_held = result.frame if self._own.holds else last_held
        follows = False
        for rule in self._after:
            rule._advance(result)
            follows |= rule._ended is not None and rule._ended.first_frame > last_held + SETTLING_FRAMES
        return follows

    def _is_event(self, run: _Run) -> bool:
        rule = self.settings
        fits = rule.min_frames <= run.length and (rule.max_frames is None or run.length <= rule.max_frames)
        return fits and run.confirmed and run.swings >= rule.swings

    def _ranges_over_clip(self, count: int) -> list[tuple[int, int]]:
        """The first and last index of each event in the first `count` frames. It mirrors `_advance`."""
        rule, own = self.settings, self._own.over_clip(count)
        holds = own.copy()
        for condition in self._unless:
            holds &= ~condition.over_clip(count)
        for other in self._after:
            for first, last in other._ranges_over_clip(count):
                ending = last + other.settings.max_pause + 1
                if ending < count and first > SETTLING_FRAMES and not own[first - SETTLING_FRAMES : ending].any():
                    holds[ending] = False
        held = np.flatnonzero(holds)
        if not len(held):
            return []
        starts = np.flatnonzero(np.diff(held, prepend=held[0] - rule.max_pause - 2) > rule.max_pause + 1)
        firsts, lasts = held[starts], held[np.append(starts[1:], len(held)) - 1]
        values, lengths = self._own.values(count)[held], lasts - firsts + 1
        chosen = (lengths >= rule.min_frames) & (lengths <= (rule.max_frames or count))
        chosen &= _swings(values, starts) >= rule.swings
        if rule.confirm is not None:
            chosen &= np.logical_or.reduceat(self._own.confirms(values), starts)
        return list(zip(firsts[chosen].tolist(), lasts[chosen].tolist(), strict=True))


def _swings(values: NDArray[np.float64], starts: NDArray[np.intp]) -> NDArray[np.intp]:
    """How often the sign changes within each run of values."""
    changes = np.diff(values > 0, prepend=False)
    changes[starts] = False
    return np.add.reduceat(changes.astype(np.intp), starts)


class RuleSet:
    """The rules of a run. Those that start together share their conditions, so that each is tested once a frame."""

    def __init__(self, live: bool) -> None:
        self.rules: list[Rule] = []
        self._live = live
        self._by_settings: dict[tuple[RuleSettings, ...], Rule] = {}
        self._conditions: list[Condition] = []

    def update(self, settings: Sequence[RuleSettings]) -> list[Rule]:
        """A rule carries on if neither it nor any that it names has changed. Returns those that do not."""
        by_name = {rule.name: rule for rule in settings}
        shared: dict[str, Condition] = {}

        def condition(name: str) -> Condition:
            if name not in shared:
                shared[name] = Condition(by_name[name], [condition(other) for other in by_name[name].shots])
            return shared[name]

        def new_rule(name: str) -> Rule:
            unless, after = map(condition, by_name[name].unless), map(new_rule, by_name[name].after)
            return Rule(condition(name), list(unless), list(after), self._live)

        old, keys = self._by_settings, [_rests_on(rule, by_name) for rule in settings]
        self._by_settings = {key: old.pop(key) if key in old else new_rule(key[0].name) for key in keys}
        self.rules = list(self._by_settings.values())
        self._conditions = list(dict.fromkeys(each for rule in self.rules for each in rule.conditions))
        return list(old.values())

    def step(self, result: Result) -> list[int]:
        """The positions of the rules that fire in this frame, as far as is known now."""
        for condition in self._conditions:
            condition.step(result)
        return [index for index, rule in enumerate(self.rules) if rule.step(result)]


def events_of_columns(settings: Sequence[RuleSettings], columns: Mapping[str, NDArray[Any]], live: bool) -> list[Event]:
    """The events that stepping through these consecutive frames would give, found many times faster.

    `columns` hold "frame", "time" and each rule's measure.
    """
    rule_set = RuleSet(live)
    rule_set.update(settings)
    for condition in dict.fromkeys(each for rule in rule_set.rules for each in rule.conditions):
        condition.take_clip(columns[condition.rule.measure], live)
    frames, times = columns["frame"].tolist(), columns["time"].tolist()
    events = [event for rule in rule_set.rules for event in rule.events_over_clip(frames, times, len(frames))]
    return sorted(events, key=lambda event: (event.first_frame, event.rule))


def _rests_on(rule: RuleSettings, by_name: Mapping[str, RuleSettings]) -> tuple[RuleSettings, ...]:
    """A rule's settings, and those of the others that decide its events."""
    direct = [rule, *(by_name[name] for name in rule.unless)]
    breaks = [by_name[name] for each in direct for name in each.shots]
    return (*direct, *breaks, *(each for name in rule.after for each in _rests_on(by_name[name], by_name)))
