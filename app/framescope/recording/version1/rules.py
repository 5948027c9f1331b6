"""The first release's rules."""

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

RUNNING_MEDIAN_FRAMES = 3000


class FrozenRule:
    """Gathers the measures of one rule and of those that silence it, and judges them all at the end."""

    def __init__(self, settings: RuleSettings, unless: tuple[RuleSettings, ...], live: bool) -> None:
        self.settings, self.unless, self._live = settings, unless, live
        self._frames, self._times = array("q"), array("d")
        self._values = {rule.measure: array("d") for rule in (settings, *unless)}

    def step(self, result: Result) -> None:
        self._frames.append(result.frame)
        self._times.append(result.time)
        for measure, values in self._values.items():
            value = result.measure(measure)
            values.append(math.nan if value is None else value)

    def events(self) -> list[Event]:
        rule, frames, times = self.settings, self._frames, self._times
        holds = self._passes(rule)
        for other in self.unless:
            holds &= ~self._passes(other)
        confirms = holds if rule.confirm is None else _beyond(rule, np.array(self._values[rule.measure]), rule.confirm)
        runs = np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2).tolist()
        return [
            Event(rule.name, frames[start], frames[stop - 1], times[start], times[stop - 1])
            for start, stop in runs
            if stop - start >= rule.min_frames and confirms[start:stop].any()
        ]

    def _passes(self, rule: RuleSettings) -> NDArray[np.bool_]:
        """In which frames the measure passes the limit. A missing value passes none, and is no part of a median."""
        values = np.array(self._values[rule.measure])
        known = values[~np.isnan(values)]
        limit: Any = rule.below or rule.above or 0
        if rule.relative and len(known):
            limit = limit * (_running_medians(values) if self._live else np.median(known))
        if rule.bounds is not None:
            limit = np.clip(limit, *rule.bounds)
        return _beyond(rule, values, limit)


def _beyond(rule: RuleSettings, values: NDArray[np.float64], limit: Any) -> NDArray[np.bool_]:
    return np.asarray(values > limit if rule.below is None else values < limit)


def _running_medians(values: NDArray[np.float64]) -> NDArray[np.float64]:
    medians = np.full(len(values), np.nan)
    recent: deque[float] = deque()
    ordered: list[float] = []
    for index, value in enumerate(values.tolist()):
        if math.isnan(value):
            continue
        if len(recent) == RUNNING_MEDIAN_FRAMES:
            del ordered[bisect.bisect_left(ordered, recent.popleft())]
        recent.append(value)
        bisect.insort(ordered, value)
        medians[index] = (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
    return medians
