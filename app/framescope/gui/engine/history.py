"""The measures and events of the frames that were played. The player adds to it; the GUI thread reads."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.base.fields import measures_of
from framescope.config.model import Config
from framescope.results import Result

# Over two hours at 30 frames a second. Beyond it the oldest frames give way, so a day of live video costs no more.
CAPACITY = 1 << 18
_MAX_PASSES = 64


@dataclass(frozen=True, order=True)
class EventSpan:
    first: int  # both frames are included
    last: int
    name: str


@dataclass(frozen=True)
class PlotData:
    frames: NDArray[np.int64]  # rising, with gaps where nothing was played
    values: NDArray[np.float64]  # NaN where missing
    current: NDArray[np.bool_]  # False where the function's settings have changed since


def measure_names(config: Config) -> list[str]:
    """The measures that these settings produce, such as "left.mean"."""
    return list(measures_of({name: part for name, part in config.part_types.items() if name != "rules"}))


def headline_measures(config: Config) -> list[str]:
    """The measures that the running functions declare as most telling, those of detectors first."""
    instances = sorted(config.instances.values(), key=lambda instance: not instance.function.gives_boxes)
    return [f"{each.name}.{headline.field}" for each in instances for headline in each.function.headlines]


def focus_measures(config: Config) -> list[str]:
    """The measures that rise with sharpness. Functions with headline measures come first, as the more telling."""
    instances = sorted(config.instances.values(), key=lambda instance: not instance.function.headlines)
    return [f"{each.name}.{each.function.focus_field}" for each in instances if each.function.focus_field]


def focus_measure(config: Config) -> str | None:
    return next(iter(focus_measures(config)), None)


class History:
    def __init__(self) -> None:
        self.version = 0  # rises with every change
        self.events: tuple[EventSpan, ...] = ()
        self.peak: tuple[float, int] | None = None  # of the focus measure, and its frame
        self._lock = threading.Lock()
        self._frames = np.full(CAPACITY, -1, np.int64)  # frame n is kept at n % CAPACITY
        self._values: dict[str, NDArray[np.float64]] = {}
        self._current: dict[str, NDArray[np.bool_]] = {}  # by function
        self._passes: dict[tuple[int, int], list[EventSpan]] = {}
        self._config: Config | None = None
        self._measures: list[str] = []
        self._focus: str | None = None

    def add(self, result: Result, config: Config) -> None:
        with self._lock:
            self._follow(config)
            slot = result.frame % CAPACITY
            self._take(slot, result.frame)
            for measure in self._measures:
                value = result.measure(measure)
                self._values[measure][slot] = np.nan if value is None else value
            for name in result.parts.keys() & self._current.keys():
                self._current[name][slot] = True
            sharpness = result.measure(self._focus) if self._focus else None
            if sharpness is not None and (self.peak is None or sharpness > self.peak[0]):
                self.peak = (sharpness, result.frame)
            self.version += 1

    def add_stored(
        self, frames: NDArray[Any], values: Mapping[str, NDArray[Any]], config: Config, current: bool
    ) -> None:
        """Many frames of a recording at once, with a column for each measure."""
        with self._lock:
            self._follow(config)
            slots = frames % CAPACITY
            self._frames[slots] = frames
            for measure in values.keys() & self._values.keys():
                self._values[measure][slots] = values[measure]
                self._current[measure.partition(".")[0]][slots] = current
            self.version += 1

    def set_events(self, events: Iterable[EventSpan], first: int, last: int) -> None:
        """What one unbroken pass has found between these frames.

        Where passes overlap the longer one counts, since a relative rule knows only the frames of its own pass.
        """
        with self._lock:
            passes = {span: found for span, found in self._passes.items() if not first <= span[0] <= span[1] <= last}
            passes[first, last] = [event for event in events if event.first >= first]
            longest = sorted(passes, key=lambda span: span[0] - span[1])[:_MAX_PASSES]
            self._passes = {span: passes[span] for span in longest}
            merged = _joined(
                event
                for rank, span in enumerate(longest)
                for event in passes[span]
                if not any(start <= event.first and event.last <= end for start, end in longest[:rank])
            )
            if merged != self.events:
                self.events = merged
                self.version += 1

    def clear(self) -> None:
        with self._lock:
            self._frames[:] = -1
            for values in self._values.values():
                values[:] = np.nan
            self.events, self._passes, self.peak = (), {}, None
            self.version += 1

    def reset_peak(self) -> None:
        with self._lock:
            self.peak = None

    def series(self, measure: str) -> PlotData:
        with self._lock:
            slots = np.flatnonzero(self._frames >= 0) if measure in self._values else np.empty(0, np.int64)
            frames = self._frames[slots]
            values = self._values.get(measure, np.empty(0))[slots]
            current = self._current.get(measure.partition(".")[0], np.empty(0, bool))[slots]
        order = np.argsort(frames, kind="stable")
        return PlotData(frames[order], values[order], current[order])

    def _take(self, slot: int, frame: int) -> None:
        if self._frames[slot] not in (frame, -1):
            for values in self._values.values():
                values[slot] = np.nan
        self._frames[slot] = frame

    def _follow(self, config: Config) -> None:
        """What was measured or found under other settings must not pass for current."""
        old = self._config
        if config is old:
            return
        self._config, self._measures = config, measure_names(config)
        for measure in set(self._measures).difference(self._values):
            self._values[measure] = np.full(CAPACITY, np.nan)
        before = _settings_by_part(old) if old else {}
        changed = {name for name, settings in _settings_by_part(config).items() if before.get(name) != settings}
        self._current |= {name: np.zeros(CAPACITY, bool) for name in changed}
        focus = focus_measure(config)
        if focus != self._focus or (focus and focus.partition(".")[0] in changed):
            self._focus, self.peak = focus, None
        if old is not None and event_settings(old) != event_settings(config):
            self.events, self._passes = (), {}


def _joined(events: Iterable[EventSpan]) -> tuple[EventSpan, ...]:
    """An event that two passes each saw a part of becomes one."""
    joined: list[EventSpan] = []
    for event in sorted(events, key=lambda event: (event.name, event.first)):
        if joined and joined[-1].name == event.name and event.first <= joined[-1].last + 1:
            joined[-1] = EventSpan(joined[-1].first, max(joined[-1].last, event.last), event.name)
        else:
            joined.append(event)
    return tuple(sorted(joined))


def _settings_by_part(config: Config) -> dict[str, object]:
    """What each part of a result depends on."""
    parts: dict[str, object] = {name: (settings, config.source) for name, settings in config.functions.items()}
    if track := config.analysis.track:
        parts["track"] = (track, parts[str(track.source)])
    return parts


def event_settings(config: Config) -> object:
    """All that events depend on."""
    parts = _settings_by_part(config)
    return config.rules, [parts[rule.measure.partition(".")[0]] for rule in config.rules]
