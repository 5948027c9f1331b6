"""The stored results of one source. They belong to the source, so no seek or change of rules loses them.

Playing, analysing the whole clip and reading a recording all add to it, each from its own thread.
"""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.base.fields import fields_of
from framescope.base.notices import Notice
from framescope.config.model import Config
from framescope.functions.instances import Instance
from framescope.results import Result
from framescope.summary.running import ExampleFrame, RunningMean

# Over two hours at 30 frames a second. A live source then forgets the older half, so that a week costs no more.
MOST_LIVE_FRAMES = 1 << 18
_SPARE_LOGS = 8  # of settings that are no longer in use, for Undo and for the plots' grey traces
_FIRST_SIZE = 1024


@dataclass(frozen=True)
class Trace:
    frames: NDArray[np.int64]  # rising, with gaps where nothing was analysed
    values: NDArray[np.float64]  # NaN where missing


@dataclass(frozen=True)
class StoredValues:
    """The frames that every running function has analysed, as `summarise_columns` takes them."""

    columns: dict[str, NDArray[Any]]  # "frame", "time", and each measure by its full name
    means: dict[str, dict[str, NDArray[np.float64]]]  # by instance, then by field
    examples: dict[str, tuple[Any, int | None]]  # by instance: one whole result, and its frame
    sizes: set[tuple[int, int]]
    config: Config  # with the values that were chosen from the footage, in place of such as "auto"


class PartLog:
    """What one function gave under one set of settings: a row of scalars for each frame, and a detector's boxes."""

    def __init__(self, key: object, instance: Instance, size: int, live: bool) -> None:
        function = instance.function
        result_type: Any = function.Result
        declared = fields_of(result_type)
        self.key, self.function = key, function
        self.chosen: dict[str, Any] = {}  # the values that a run chose for settings such as "auto"
        self.names: set[str] = set()  # of the instances that it has served
        self.fields = [name for name, info in declared.items() if info.kind == "scalar"]
        self.values = np.zeros((size, len(self.fields)))
        self.seen = np.zeros(size, bool)
        self.count = 0
        self.boxes: dict[int, NDArray[Any]] = {}  # by frame
        self.means = {name: RunningMean() for name in function.answer_fields if declared[name].kind == "array"}
        self.example = ExampleFrame(() if live else function.headlines)  # a live view shows the latest

    def add(self, part: Any, frame: int, row: int) -> None:
        self.values[row] = [math.nan if (value := getattr(part, name)) is None else value for name in self.fields]
        self.seen[row] = True
        self.count += 1
        if self.function.gives_boxes:
            self.boxes[frame] = part.detections
        for name, mean in self.means.items():
            mean.add(getattr(part, name))
        self.example.add(part, frame)


class History:
    """A frame's values are kept for the settings that made them, and are never overwritten."""

    def __init__(self, first: int = 0) -> None:
        self.first = first
        self.last: int | None = None  # known once the end was reached
        self.live = False
        self.notices: list[Notice] = []
        self.files: dict[int, str] = {}  # each image's name by its frame
        self.on_change: Callable[[], None] = lambda: None
        self._lock = threading.RLock()
        self._base = first  # the frame in row 0
        self._times = np.zeros(_FIRST_SIZE)
        self._sizes: set[tuple[int, int]] = set()
        self._format = (0, 0, 8)  # width, height and bits of the latest frame
        self._logs: list[PartLog] = []
        self._used: Config | None = None
        self._by_config: list[tuple[Config, dict[str, PartLog]]] = []  # spares a comparison of settings for each frame

    def add(self, result: Result, config: Config, used: Config | None = None) -> None:
        """`config` holds the settings that were asked for, and `used` those that the run made of them."""
        with self._lock:
            if self.live and result.frame - self._base >= MOST_LIVE_FRAMES:
                self._forget_older_half()
            row = result.frame - self._base
            if row < 0:
                return
            if row >= len(self._times):
                self._resize(0, 2 * row)
            self._times[row] = result.time
            self._format = (result.width, result.height, result.bits)
            self._sizes.add((result.width, result.height))
            if result.file is not None:
                self.files[result.frame] = result.file
            logs = self.logs(config)
            if used is not None and used is not self._used:
                self._used = used
                for name, log in logs.items():
                    asked = config.functions[name]
                    log.chosen = {key: value for key, value in used.functions[name] if value != getattr(asked, key)}
            for name, log in logs.items():
                if not log.seen[row]:
                    log.add(result.parts[name], result.frame, row)
        self.on_change()

    def note(self, notice: Notice) -> None:
        """Keep a warning of the source's, which may bear on the verdict."""
        if notice not in self.notices:
            self.notices = [*self.notices, notice]
            self.on_change()

    def end_at(self, frame: int) -> None:
        """A run that began at a seek may end sooner than one from the start, in a damaged file."""
        self.last = max(frame, self.last or 0)
        self.on_change()

    def logs(self, config: Config) -> dict[str, PartLog]:
        """The log of each instance under these settings."""
        with self._lock:
            for known, logs in self._by_config:
                if known is config:
                    return logs
            logs = {name: self._log_for(instance, config) for name, instance in config.instances.items()}
            self._by_config = [(config, logs), *self._by_config[:3]]
            in_use = [log for _, each in self._by_config for log in each.values()]
            spare = sorted((log for log in self._logs if log not in in_use), key=lambda log: -log.count)
            self._logs = [log for log in self._logs if log not in spare[_SPARE_LOGS:]]
            return logs

    def stretches(self, config: Config) -> list[range]:
        """The unbroken ranges of frames that were analysed with these settings."""
        with self._lock:
            edges = np.flatnonzero(np.diff(self._checked(config), prepend=False, append=False)) + self._base
        return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]

    def result(self, frame: int, config: Config) -> Result | None:
        """A frame's scalars and boxes, which is all that tracking and rules read. None if it is no longer held."""
        with self._lock:
            row, parts = frame - self._base, {}
            for name, log in self.logs(config).items():
                if row < 0 or not log.seen[row]:
                    return None
                values = dict(zip(log.fields, log.values[row].tolist(), strict=True))
                if log.function.gives_boxes:
                    values["detections"] = log.boxes[frame]
                parts[name] = SimpleNamespace(**values)
            return Result(frame, float(self._times[row]), *self._format, parts=parts)

    def values(self, config: Config) -> StoredValues:
        with self._lock:
            rows = np.flatnonzero(self._checked(config))
            chosen = _as_slice(rows)
            columns = {"frame": rows + self._base, "time": self._times[chosen]}
            means, examples, functions = {}, {}, dict(config.functions)
            for name, log in self.logs(config).items():
                columns |= zip((f"{name}.{key}" for key in log.fields), log.values[chosen].T, strict=True)
                means[name] = {key: mean.value() for key, mean in log.means.items() if mean.counts.size}
                examples[name] = (log.example.part, log.example.frame)
                if config.instances[name].function.tuner(functions[name]):
                    functions[name] = functions[name].model_copy(update=log.chosen)
            return StoredValues(columns, means, examples, set(self._sizes), replace(config, functions=functions))

    def earlier(self, measure: str, config: Config) -> Trace | None:
        """The fullest trace of this measure under other settings, unless the present ones have as many frames."""
        name, _, field = measure.partition(".")
        with self._lock:
            present = self.logs(config).get(name)
            if present is None:
                return None
            alike = [log for log in self._logs if name in log.names and log.function is present.function]
            fullest = max([present, *alike], key=lambda log: log.count)
            if fullest is present:
                return None
            rows = np.flatnonzero(fullest.seen)
            return Trace(rows + self._base, fullest.values[_as_slice(rows), fullest.fields.index(field)])

    def _log_for(self, instance: Instance, config: Config) -> PartLog:
        # A live frame cannot be analysed again, so there a count carries on when a threshold changes.
        settings = (instance.name, instance.settings.region) if self.live else instance.settings
        key = (instance.function, settings, config.source.model_copy(update={"pixel_size": None}))
        log = next((log for log in self._logs if log.key == key), None)
        if log is None:
            log = PartLog(key, instance, len(self._times), self.live)
            self._logs.append(log)
        log.names.add(instance.name)
        return log

    def _checked(self, config: Config) -> NDArray[np.bool_]:
        seen = [log.seen for log in self.logs(config).values()]
        return np.asarray(np.logical_and.reduce(seen)) if seen else np.zeros(0, bool)

    def _forget_older_half(self) -> None:
        self._base += MOST_LIVE_FRAMES // 2
        self._resize(MOST_LIVE_FRAMES // 2, MOST_LIVE_FRAMES)
        for log in self._logs:
            log.boxes = {frame: boxes for frame, boxes in log.boxes.items() if frame >= self._base}
            log.count = int(log.seen.sum())

    def _resize(self, start: int, size: int) -> None:
        """Move the rows from `start` into new arrays. The old ones stay valid for whoever still reads them."""

        def moved(old: NDArray[Any]) -> NDArray[Any]:
            new, kept = np.zeros((size, *old.shape[1:]), old.dtype), old[start : start + size]
            new[: len(kept)] = kept
            return new

        self._times = moved(self._times)
        for log in self._logs:
            log.values, log.seen = moved(log.values), moved(log.seen)


def _as_slice(rows: NDArray[np.intp]) -> slice | NDArray[np.intp]:
    """Rows without a gap as a slice, which selects them without a copy."""
    return slice(rows[0], rows[-1] + 1) if len(rows) and rows[-1] - rows[0] + 1 == len(rows) else rows
