"""Compares one rule's measure with its limit: frame by frame as results come, or over a whole clip in hindsight."""

import bisect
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
_INSERTIONS_WORTH_A_SORT = 200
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
        self._recent = _Recent(2 * rule.nearby + 1 if rule.nearby else RUNNING_MEDIAN_FRAMES)
        self._judged: NDArray[np.bool_] = np.zeros(0, bool)

    def step(self, result: Result) -> None:
        """Take the next frame, after the conditions in `breaks` have."""
        value = self.value = result.measure(self.rule.measure)
        if self.keeps_values:
            self._values.append(math.nan if value is None else value)
        if self.is_relative:
            between_shots = False
            for condition in self.breaks:
                between_shots |= condition.holds
            self.holds = self._holds_relative(value, between_shots)
        else:
            self.holds = value is not None and self._beyond(value, self._limit)

    def take_clip(self, values: NDArray[np.float64], live: bool) -> None:
        """Take all frames at once, in place of `step`. If they were `live`, each is judged by the past alone."""
        self._values = array("d", np.where(np.isfinite(values), values, np.nan).tobytes())
        if live and self.is_relative:
            known = [None if math.isnan(value) else value for value in self._values]
            self._judged = np.array(list(map(self._holds_relative, known, self._between_shots(len(known)).tolist())))

    def confirms(self, value: Any) -> Any:
        return self.rule.confirm is None or self._beyond(value, self.rule.confirm)

    def values(self, count: int) -> NDArray[np.float64]:
        return np.array(self._values[:count])

    def over_clip(self, count: int) -> NDArray[np.bool_]:
        """Where it holds in the first `count` frames, if the clip ended there."""
        judged = self._judged
        if len(judged) != count:
            values = self.values(count)
            limit: Any = self._limit * self._baselines(values) if self.is_relative else self._limit
            if bounds := self.rule.bounds:
                limit = np.clip(limit, bounds[0], bounds[1])
            judged = self._judged = self._beyond(values, limit)
        return judged

    def _beyond(self, value: Any, limit: Any) -> Any:
        if self.rule.below is not None:
            return value < limit
        return (abs(value) if self.rule.swings else value) > limit

    def _holds_relative(self, value: float | None, between_shots: bool) -> bool:
        """By the past alone."""
        if between_shots:
            self._recent.clear()
        if value is None:
            return False
        if not between_shots:
            self._recent.add(value)
        least, greatest = self.rule.bounds or (-math.inf, math.inf)
        holds: bool = self._beyond(value, least)
        if holds != self._beyond(value, greatest):  # in most frames, every limit within the bounds gives one answer
            baseline = value if between_shots else self._running_baseline()
            holds = self._beyond(value, min(max(self._limit * baseline, least), greatest))
        return holds

    def _running_baseline(self) -> float:
        return self._recent.upper_quartile() if self.rule.nearby else self._recent.percentile(self.rule.percentile)

    def _between_shots(self, count: int) -> NDArray[np.bool_]:
        between_shots = np.zeros(count, bool)
        for condition in self.breaks:
            between_shots |= condition.over_clip(count)
        return between_shots

    def _baselines(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """What a relative limit is a multiple of, in each frame."""
        baselines, known = np.ones(len(values)), ~np.isnan(values)
        if self.rule.nearby:
            baselines[known] = _upper_quartiles(values[known], self.rule.nearby)
            return baselines
        between_shots = self._between_shots(len(values))
        starts_shot = np.diff(between_shots, prepend=between_shots[:1]) & between_shots
        shots, inside = np.cumsum(starts_shot.astype(np.intp)), known & ~between_shots
        # A shot without a value of its own takes those of the break that starts it.
        counted = inside | (known & ~np.isin(shots, shots[inside]))
        baselines[known] = _percentiles(values[counted], shots[counted], shots[known], self.rule.percentile)
        return baselines


class _Recent:
    """The latest values. They are kept in order of size only for as long as that is asked for."""

    def __init__(self, most: int) -> None:
        self._values: deque[float] = deque(maxlen=most)
        self._sorted: list[float] = []
        self._stays_sorted_for = 0  # more values

    def clear(self) -> None:
        self._values.clear()
        self._stays_sorted_for = 0

    def add(self, value: float) -> None:
        self._stays_sorted_for -= 1
        if self._stays_sorted_for > 0:
            if len(self._values) == self._values.maxlen:
                del self._sorted[bisect.bisect_left(self._sorted, self._values[0])]
            bisect.insort(self._sorted, value)
        self._values.append(value)

    def percentile(self, percent: int) -> float:
        """Between the two nearest values, as NumPy gives it."""
        ordered = self._in_order()
        index, rest = divmod(percent * (len(ordered) - 1), 100)
        return float(_between(ordered[index], ordered[index + 1], rest)) if rest else ordered[index]

    def upper_quartile(self) -> float:
        ordered = self._in_order()
        return ordered[3 * (len(ordered) - 1) // 4]

    def _in_order(self) -> list[float]:
        if self._stays_sorted_for <= 0:
            self._sorted = sorted(self._values)
        self._stays_sorted_for = _INSERTIONS_WORTH_A_SORT
        return self._sorted


def _percentiles(
    values: NDArray[np.float64], groups: NDArray[np.intp], wanted: NDArray[np.intp], percent: int
) -> NDArray[np.float64]:
    """The percentile of each wanted group of values. `groups` holds each value's group, and never falls."""
    ordered = values[np.lexsort((values, groups))]
    starts, stops = np.searchsorted(groups, wanted, "left"), np.searchsorted(groups, wanted, "right")
    index, rest = np.divmod(percent * (stops - starts - 1), 100)
    return np.asarray(_between(ordered[starts + index], ordered[starts + index + (rest > 0)], rest))


def _between(lower: Any, upper: Any, percent: Any) -> Any:
    """At 50, this is exactly the mean of the two, as a median needs."""
    share = percent / 100
    return lower * (1 - share) + upper * share


def _upper_quartiles(values: NDArray[np.float64], reach: int) -> NDArray[np.float64]:
    """For each value, that of the values within `reach` of it. Near an end, the window stays whole and stops moving."""
    size = min(2 * reach + 1, len(values))
    if not size:
        return values
    windows = sliding_window_view(values, size)
    pieces = (windows[start : start + _WINDOWS_AT_ONCE] for start in range(0, len(windows), _WINDOWS_AT_ONCE))
    quartiles = np.concatenate([np.sort(piece)[:, 3 * (size - 1) // 4].copy() for piece in pieces])
    return quartiles[np.clip(np.arange(len(values)) - reach, 0, len(quartiles) - 1)]
