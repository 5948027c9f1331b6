"""Turns measures into events."""

import bisect
import math
from array import array
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.analysis.parts import Event
from framescope.analysis.settings import RuleSettings
from framescope.results import Result

RUNNING_MEDIAN_FRAMES = 3000  # two minutes at 25 frames a second


class Rule:
    """One rule, with the rules that silence it."""

    def __init__(self, settings: RuleSettings, unless: tuple[RuleSettings, ...], live: bool) -> None:
        self.settings, self.unless = settings, unless
        # A file's median is known only at its end, so such a rule keeps its values and judges them when asked.
        self._in_hindsight = not live and any(rule.relative for rule in (settings, *unless))
        self._tests = [_Test(rule) for rule in (settings, *unless)]
        self._frames, self._times = array("q"), array("d")
        self._judged = 0
        self._events: list[Event] = []
        self._run = 0  # frames in a row, up to the latest, in which the rule held
        self._confirmed = False  # that run
        self._first = self._last = (0, 0.0)  # frame and time of that run's ends
        self.just_ended: list[Event] = []  # the event that the latest frame made final, if any

    def step(self, result: Result) -> bool:
        """Whether the rule fires in this frame, as far as is known now."""
        passed, *silenced = [test.step(result, self._in_hindsight) for test in self._tests]
        self.just_ended = []
        if self._in_hindsight:
            self._frames.append(result.frame)
            self._times.append(result.time)
        if passed and not any(silenced):
            self._last = result.frame, result.time
            if not self._run:
                self._first, self._confirmed = self._last, False
            self._run += 1
            self._confirmed = self._confirmed or self._tests[0].confirms(result.measure(self.settings.measure))
        elif self._run:
            if not self._in_hindsight:
                self.just_ended = self.open_event()
                self._events += self.just_ended
            self._run = 0
        return self._firing()

    def events(self) -> list[Event]:
        """As they would be if the source ended now."""
        if not self._in_hindsight:
            return self._events + self.open_event()
        count = len(self._times)  # another thread may be adding a frame; its time is added last
        if self._judged != count:
            own, *others = self._tests
            holds, values = own.over_clip(count), own.values(count)
            for test in others:
                holds &= ~test.over_clip(count)
            runs = np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2).tolist()
            self._events = [
                Event(self.settings.name, self._frames[a], self._frames[b - 1], self._times[a], self._times[b - 1])
                for a, b in runs
                if b - a >= self.settings.min_frames and np.any(own.confirms(values[a:b]))
            ]
            self._judged = count
        return self._events

    def provisional(self) -> list[Event]:
        """Those of `events` that later frames can still change."""
        return self.events() if self._in_hindsight else self.open_event()

    def undecided_since(self) -> float:
        """The time of the first frame that may yet turn out to start an event. Infinite if there is none."""
        return self._first[1] if self._run and not self._firing() else math.inf

    def _firing(self) -> bool:
        return self._confirmed and self._run >= self.settings.min_frames

    def open_event(self) -> list[Event]:
        """The event that is going on at the latest frame, if any, as far as is known now."""
        if not self._firing():
            return []
        return [Event(self.settings.name, self._first[0], self._last[0], self._first[1], self._last[1])]


class _Test:
    """Compares a rule's measure with its limit. A missing value passes no limit and is no part of a median."""

    def __init__(self, rule: RuleSettings) -> None:
        self._rule = rule
        self._values = array("d")
        self._recent: deque[float] = deque()
        self._recent_sorted: list[float] = []

    def step(self, result: Result, keep: bool) -> bool | None:
        value = result.measure(self._rule.measure)
        if keep:
            self._values.append(math.nan if value is None else value)
        if value is None:
            return None
        return bool(self._passes(value, self._running_median(value) if self._rule.relative else 1))

    def confirms(self, value: Any) -> Any:
        return self._rule.confirm is None or self._beyond(value, self._rule.confirm)

    def values(self, count: int) -> NDArray[np.float64]:
        return np.array(self._values[:count])

    def over_clip(self, count: int) -> Any:
        values = self.values(count)
        known = values[~np.isnan(values)]
        return self._passes(values, float(np.median(known)) if self._rule.relative and len(known) else 1)

    def _passes(self, value: Any, unit: float) -> Any:
        rule = self._rule
        limit = unit * (rule.below or rule.above or 0)
        if rule.bounds is not None:
            limit = min(max(limit, rule.bounds[0]), rule.bounds[1])
        return self._beyond(value, limit)

    def _beyond(self, value: Any, limit: float) -> Any:
        return value > limit if self._rule.below is None else value < limit

    def _running_median(self, value: float) -> float:
        ordered = self._recent_sorted
        if len(self._recent) == RUNNING_MEDIAN_FRAMES:
            del ordered[bisect.bisect_left(ordered, self._recent.popleft())]
        self._recent.append(value)
        bisect.insort(ordered, value)
        return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
