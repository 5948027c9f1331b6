"""Compares one rule's measure with its limit: frame by frame as results come, or over a whole clip in hindsight."""

import bisect
import itertools
import math
from array import array
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from framescope.analysis.settings import RuleSettings
from framescope.results import Result

RUNNING_MEDIAN_FRAMES = 3000  # two minutes at 25 frames a second
_WINDOWS_AT_ONCE = 4096  # bounds the memory that sorting them takes


class Condition:
    """A missing value passes no limit, and is no part of a median. `breaks` are the conditions that end a shot."""

    def __init__(self, rule: RuleSettings, breaks: Sequence["Condition"] = ()) -> None:
        self.rule, self.breaks = rule, breaks
        self.is_relative = rule.relative
        self.keeps_values = False  # `over_clip` needs them
        self.value: float | None = None  # in the latest frame
        self.holds = False  # in that frame, as far as is known now
        self._limit: float = rule.below or rule.above or 0
        self._values = array("d")
        self._recent: deque[float] = deque()
        self._recent_sorted: list[float] = []
        self._judged: NDArray[np.bool_] = np.zeros(0, bool)

    def step(self, result: Result) -> None:
        """Take the next frame, after the conditions in `breaks` have."""
        value = self.value = result.measure(self.rule.measure)
        if self.keeps_values:
            self._values.append(math.nan if value is None else value)
        between_shots = False
        for condition in self.breaks:
            between_shots |= condition.holds
        if between_shots:
            self._recent.clear()
            self._recent_sorted.clear()
        if value is None:
            self.holds = False
            return
        limit = self._limit
        if self.is_relative:
            limit *= value if between_shots else self._running_unit(value)
            if bounds := self.rule.bounds:
                limit = min(max(limit, bounds[0]), bounds[1])
        self.holds = self._beyond(value, limit)

    def confirms(self, value: Any) -> Any:
        return self.rule.confirm is None or self._beyond(value, self.rule.confirm)

    def values(self, count: int) -> NDArray[np.float64]:
        return np.array(self._values[:count])

    def over_clip(self, count: int) -> NDArray[np.bool_]:
        """Where it holds in the first `count` frames, if the clip ended there."""
        judged = self._judged
        if len(judged) != count:
            values = self.values(count)
            limit: Any = self._limit * self._units(values) if self.is_relative else self._limit
            if bounds := self.rule.bounds:
                limit = np.clip(limit, bounds[0], bounds[1])
            judged = self._judged = self._beyond(values, limit)
        return judged

    def _beyond(self, value: Any, limit: Any) -> Any:
        if self.rule.below is not None:
            return value < limit
        return (abs(value) if self.rule.swings else value) > limit

    def _running_unit(self, value: float) -> float:
        """What a relative limit is a multiple of, from the past alone."""
        ordered, nearby = self._recent_sorted, self.rule.nearby
        if len(ordered) == (2 * nearby + 1 if nearby else RUNNING_MEDIAN_FRAMES):
            del ordered[bisect.bisect_left(ordered, self._recent.popleft())]
        self._recent.append(value)
        bisect.insort(ordered, value)
        last = len(ordered) - 1
        return ordered[3 * last // 4] if nearby else (ordered[last // 2] + ordered[(last + 1) // 2]) / 2

    def _units(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """What a relative limit is a multiple of, in each frame."""
        units, known = np.ones(len(values)), ~np.isnan(values)
        if self.rule.nearby:
            units[known] = _upper_quartiles(values[known], self.rule.nearby)
            return units
        between_shots = np.zeros(len(values), bool)
        for condition in self.breaks:
            between_shots |= condition.over_clip(len(values))
        starts = np.flatnonzero(between_shots[1:] & ~between_shots[:-1]) + 1
        for start, stop in itertools.pairwise([0, *starts.tolist(), len(values)]):
            shot, usable = values[start:stop], known[start:stop]
            inside = usable & ~between_shots[start:stop]
            if usable.any():
                units[start:stop] = np.median(shot[inside if inside.any() else usable])
        return units


def _upper_quartiles(values: NDArray[np.float64], reach: int) -> NDArray[np.float64]:
    """For each value, that of the values within `reach` of it. Near an end, the window stays whole and stops moving."""
    size = min(2 * reach + 1, len(values))
    if not size:
        return values
    windows = sliding_window_view(values, size)
    pieces = (windows[start : start + _WINDOWS_AT_ONCE] for start in range(0, len(windows), _WINDOWS_AT_ONCE))
    quartiles = np.concatenate([np.sort(piece)[:, 3 * (size - 1) // 4].copy() for piece in pieces])
    return quartiles[np.clip(np.arange(len(values)) - reach, 0, len(quartiles) - 1)]
