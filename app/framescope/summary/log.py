"""Gathers what a summary needs, from results as they come or from stored columns."""

import math
from array import array
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from framescope.analysis.parts import AnalysisTables
from framescope.base.answers import Answer
from framescope.base.fields import fields_of
from framescope.config.model import Config
from framescope.functions.instances import Instance
from framescope.functions.measurements import Measurements
from framescope.results import Result
from framescope.summary.assemble import UNKNOWN_SOURCE, assemble, measurement_context
from framescope.summary.checks import SourceFacts
from framescope.summary.model import Summary
from framescope.summary.running import ExampleFrame, RunningMean

# A live run may never end. At this many frames its functions' answers forget the older half, and say so.
MOST_LIVE_FRAMES = 1 << 17

_TRACKS = "track.tracks"


class StoredColumns(Protocol):
    """The results of consecutive frames under one Config, by column."""

    frames: NDArray[np.int64]
    times: NDArray[np.float64]
    sizes: set[tuple[int, int]]
    files: list[Any] | None

    def floats(self, name: str) -> NDArray[np.float64]:
        """A scalar of each frame, with NaN where it is missing."""

    def lists(self, name: str) -> tuple[NDArray[np.int64], NDArray[Any]]:
        """Where each frame's entries of an array start, and the entries of all frames."""


class RunLog:
    """Give it every result of a run, in order. It keeps 8 bytes a frame for each measure that an answer needs."""

    def __init__(self, live: bool = False) -> None:
        self._live = live
        self._configs: dict[int, Config] = {}  # by their first frames
        self._config: Config | None = None
        self._instances: dict[str, _InstanceLog] = {}
        self._sizes: set[tuple[int, int]] = set()
        self._files: dict[int, str] = {}
        self._known: set[str] = set()  # the rules' measures that had a value
        self._awaited: set[str] = set()  # and those that had none yet
        self._tracks = 0
        self._best_score = -math.inf  # of the tracked boxes, while there is no track

    def add(self, result: Result, config: Config) -> None:
        """`config` holds the settings that made the result."""
        if config is not self._config:
            self._follow(config, result.frame)
        self._sizes.add((result.width, result.height))
        if result.file is not None:
            self._files[result.frame] = result.file
        for name, part in result.parts.items():
            if log := self._instances.get(name):
                log.add(part, result.frame, result.time)
                if self._live and len(log.frames) >= MOST_LIVE_FRAMES:
                    log.forget_older_half()
        if self._awaited:
            self._known.update(measure for measure in self._awaited if result.measure(measure) is not None)
            self._awaited -= self._known
        if (track := result.parts.get("track")) and len(track.tracks):
            self._tracks = max(self._tracks, int(track.tracks[:, 0].max()))  # they are numbered from 1
        if not self._tracks and (tracking := config.analysis.track) and tracking.source in result.parts:
            scores = result.parts[str(tracking.source)].detections[:, 4]
            self._best_score = max([self._best_score, *scores.tolist()])

    def add_columns(self, stored: StoredColumns, config: Config) -> None:
        """Like `add`, for many frames at once. They need only `columns_needed`. Call `load_examples` after the last."""
        if config is not self._config:
            self._follow(config, int(stored.frames[0]))
        self._sizes |= stored.sizes
        if stored.files is not None:
            self._files.update(zip(stored.frames.tolist(), stored.files, strict=True))
        for name, log in self._instances.items():
            if name in config.instances:
                log.add_columns(stored)
        self._known.update(measure for measure in self._awaited if not np.isnan(stored.floats(measure)).all())
        self._awaited -= self._known
        if config.track is not None:
            self._tracks = max(self._tracks, int(stored.lists(_TRACKS)[1][:, 0].max(initial=0)))
        if not self._tracks and (tracking := config.analysis.track):
            scores = stored.lists(f"{tracking.source}.detections")[1][:, 4]
            self._best_score = max([self._best_score, *scores.tolist()])

    @staticmethod
    def columns_needed(config: Config) -> set[str]:
        fields = {f"{name}.{key}" for name, instance in config.instances.items() for key in _fields_needed(instance)}
        if tracking := config.analysis.track:
            fields.add(f"{tracking.source}.detections")
        return fields | {rule.measure for rule in config.rules} | {_TRACKS}

    def load_examples(self, result_of: Callable[[int], Result]) -> None:
        """Fetch the whole result of the frame that each answer shows."""
        for name, log in self._instances.items():
            if log.example.frame is not None:
                log.example.part = result_of(log.example.frame).parts[name]

    def summary(
        self, tables: AnalysisTables, incomplete: str | None = None, source: SourceFacts = UNKNOWN_SOURCE
    ) -> Summary:
        """The answers so far. `incomplete` is a sentence on why they do not cover the whole source."""
        answers = {}
        for name, log in self._instances.items():
            if log.frames:
                context = measurement_context(name, log.config)
                measured = Measurements(**log.gathered(), files=self._files, sizes=self._sizes, **context)
                answer = log.instance.answer(measured)
                if log.forgot and answer.items:
                    note = f"the answer of {name} covers the run from frame {log.frames[0]}; a report covers all of it"
                    answer = Answer(answer.title, answer.items, [*answer.advice, note])
                answers[name] = answer
        return assemble(
            self._configs,
            answers,
            tables,
            tracks=self._tracks,
            best_score=self._best_score,
            known=self._known,
            sizes=self._sizes,
            incomplete=incomplete,
            source=source,
        )

    def _follow(self, config: Config, frame: int) -> None:
        self._config = self._configs[frame] = config
        self._awaited = {rule.measure for rule in config.rules} - self._known
        for name, instance in config.instances.items():
            log = self._instances.get(name)
            if log is not None and log.instance.function is instance.function:
                log.instance, log.config = instance, config
            elif instance.function.headlines or instance.function.answer_fields:
                self._instances[name] = _InstanceLog(instance, config)
            elif log is not None:  # its name has passed to a function without an answer
                del self._instances[name]


def _fields_needed(instance: Instance) -> list[str]:
    return [*(headline.field for headline in instance.function.headlines), *instance.function.answer_fields]


class _InstanceLog:
    """The fields that one instance's answer needs."""

    def __init__(self, instance: Instance, config: Config) -> None:
        self.instance, self.config = instance, config
        self.frames, self._times = array("q"), array("d")
        self.forgot = False
        function = instance.function
        result_type: Any = function.Result
        declared = fields_of(result_type)
        wanted = _fields_needed(instance)
        self._columns = {key: array("d") for key in wanted if declared[key].kind == "scalar"}
        self._means = {key: RunningMean() for key in wanted if declared[key].kind == "array"}
        self.example = ExampleFrame(function.headlines)

    def add(self, part: Any, frame: int, time: float) -> None:
        self.frames.append(frame)
        self._times.append(time)
        for key, column in self._columns.items():
            value = getattr(part, key)
            column.append(value if value is not None and math.isfinite(value) else math.nan)
        for key, mean in self._means.items():
            mean.add(getattr(part, key))
        self.example.add(part, frame)

    def add_columns(self, stored: StoredColumns) -> None:
        name = self.instance.name
        self.frames.frombytes(stored.frames.tobytes())
        self._times.frombytes(stored.times.tobytes())
        for key, column in self._columns.items():
            column.frombytes(stored.floats(f"{name}.{key}").tobytes())
        for key, mean in self._means.items():
            mean.add_lists(*stored.lists(f"{name}.{key}"))
        headline = self.example.headline
        self.example.add_column(stored.frames, stored.floats(f"{name}.{headline.field}") if headline else None)

    def forget_older_half(self) -> None:
        half = len(self.frames) // 2
        del self.frames[:half]
        for column in (self._times, *self._columns.values()):
            del column[:half]
        self.forgot = True

    def gathered(self) -> dict[str, Any]:
        """The fields of Measurements that come from the results."""
        return {
            "frames": np.array(self.frames),
            "times": np.array(self._times),
            "columns": {key: np.array(column) for key, column in self._columns.items()},
            "means": {key: mean.value() for key, mean in self._means.items() if mean.counts.size},
            "example": self.example.part,
            "example_frame": self.example.frame,
        }
