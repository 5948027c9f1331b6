"""Gathers what a summary needs, from results as they come or from stored columns."""

import math
from array import array
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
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
from framescope.summary import checks, counts
from framescope.summary.checks import SourceFacts
from framescope.summary.model import Summary

# A live run may never end. At this many frames its functions' answers forget the older half, and say so.
MOST_LIVE_FRAMES = 1 << 17

_TRACKS = "track.tracks"
_UNKNOWN_SOURCE = SourceFacts()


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
            if (frame := log.example[1]) is not None:
                log.example = (result_of(frame).parts[name], frame)

    def summary(
        self, tables: AnalysisTables, incomplete: str | None = None, source: SourceFacts = _UNKNOWN_SOURCE
    ) -> Summary:
        """The answers so far. `incomplete` is a sentence on why they do not cover the whole source."""
        answers = {}
        for name, log in self._instances.items():
            if log.frames:
                context = _context(name, log.config)
                measured = Measurements(**log.gathered(), files=self._files, sizes=self._sizes, **context)
                answer = log.instance.answer(measured)
                if log.forgot and answer.items:
                    note = f"the answer of {name} covers the run from frame {log.frames[0]}; a report covers all of it"
                    answer = Answer(answer.title, answer.items, [*answer.advice, note])
                answers[name] = answer
        summary = _summary(self._configs, answers, tables, self._tracks, self._known, self._sizes, incomplete, source)
        return _with_score_doubt(summary, self._config, self._best_score)

    def _follow(self, config: Config, frame: int) -> None:
        self._config = self._configs[frame] = config
        self._awaited = {rule.measure for rule in config.rules} - self._known
        for name, instance in config.instances.items():
            log = self._instances.get(name)
            if log is not None and log.instance.function is instance.function:
                log.instance, log.config = instance, config
            elif instance.function.headlines or instance.function.answer_fields:
                self._instances[name] = _InstanceLog(instance, config)


def summarise_columns(
    config: Config,
    columns: Mapping[str, NDArray[Any]],
    tables: AnalysisTables,
    *,
    tracks: int = 0,
    best_score: float = -math.inf,
    sizes: Collection[tuple[int, int]] = (),
    files: Mapping[int, str] | None = None,
    means: Mapping[str, Mapping[str, NDArray[np.float64]]] | None = None,
    examples: Mapping[str, tuple[Any, int | None]] | None = None,
    incomplete: str | None = None,
    source: SourceFacts = _UNKNOWN_SOURCE,
) -> Summary:
    """Summarise columns of floats by their full names, such as "left.mean", beside "frame" and "time".

    A column has NaN where its value is missing. `means` and `examples` go by instance; an example is one whole result,
    such as for a beam's profile, with its frame.
    """
    known = {name for name, values in columns.items() if not np.isnan(values).all()}
    answers = {}
    for name, instance in config.instances.items():
        own = {key.partition(".")[2]: values for key, values in columns.items() if key.startswith(f"{name}.")}
        if any(f"{name}.{key}" in known for key in own):
            example, example_frame = (examples or {}).get(name, (None, None))
            measured = Measurements(
                frames=columns["frame"].astype(np.int64),
                times=columns["time"],
                columns=own,
                means=(means or {}).get(name, {}),
                example=example,
                example_frame=example_frame,
                files=files or {},
                sizes=sizes,
                **_context(name, config),
            )
            answers[name] = instance.answer(measured)
    summary = _summary({0: config}, answers, tables, tracks, known, sizes, incomplete, source)
    return _with_score_doubt(summary, config, best_score)


def _with_score_doubt(summary: Summary, config: Config | None, best_score: float) -> Summary:
    """Say so if there were boxes, and no track because even the best of them scored too low."""
    tracking = config.track if config else None
    if not tracking or summary.tracks or not -math.inf < best_score < tracking.start_score:
        return summary
    scores = f"the best score is {best_score:.3g}, and track.start_score is {tracking.start_score:g}"
    return replace(summary, doubts=[*summary.doubts, f"no box could start a track: {scores}"])


def _context(name: str, config: Config) -> dict[str, Any]:
    """The fields of an instance's Measurements that come from the other settings."""
    track = config.analysis.track
    return {
        "pixel_size": config.source.pixel_size,
        "judged": any(rule.measure.partition(".")[0] == name for rule in config.rules),
        "tracked": track is not None and track.source == name,
    }


def _summary(
    configs: Mapping[int, Config],
    answers: Mapping[str, Answer],
    tables: AnalysisTables,
    tracks: int,
    known: Collection[str],
    sizes: Collection[tuple[int, int]],
    incomplete: str | None,
    source: SourceFacts,
) -> Summary:
    in_order = list(configs.values())
    rules = checks.rule_outcomes(configs, tables.events, known, source.last)
    return Summary(
        verdict=checks.verdict(rules, incomplete, source),
        functions={name: answer for name, answer in answers.items() if answer.items or answer.advice},
        tracks=tracks if any(config.track for config in in_order) else None,
        lines=counts.line_totals(in_order, tables.crossings),
        zones=counts.dwells(in_order, tables.visits),
        doubts=counts.out_of_reach(in_order[-1], sizes) if in_order else [],
        rules=rules,
        tables=tables,
        source=source,
    )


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
        self._key = next((headline for headline in function.headlines if headline.key_frame), None)
        self._best = -math.inf
        self.example: tuple[Any, int | None] = (None, None)

    def add(self, part: Any, frame: int, time: float) -> None:
        self.frames.append(frame)
        self._times.append(time)
        for key, column in self._columns.items():
            value = getattr(part, key)
            column.append(value if value is not None and math.isfinite(value) else math.nan)
        for key, mean in self._means.items():
            mean.add(getattr(part, key))
        if self._key is not None:
            value = self._columns[self._key.field][-1]
            merit = -value if self._key.lowest else value
            if merit > self._best:
                self._best, self.example = merit, (part, frame)
        if self._best == -math.inf:
            self.example = (part, frame)

    def add_columns(self, stored: StoredColumns) -> None:
        name = self.instance.name
        self.frames.frombytes(stored.frames.tobytes())
        self._times.frombytes(stored.times.tobytes())
        for key, column in self._columns.items():
            column.frombytes(stored.floats(f"{name}.{key}").tobytes())
        for key, mean in self._means.items():
            mean.add_lists(*stored.lists(f"{name}.{key}"))
        if self._key is not None:
            values = stored.floats(f"{name}.{self._key.field}")
            merits = np.nan_to_num(-values if self._key.lowest else values, nan=-math.inf)
            if merits.max() > self._best:
                self._best, self.example = float(merits.max()), (None, int(stored.frames[merits.argmax()]))
        if self._best == -math.inf:
            self.example = (None, int(stored.frames[-1]))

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
            "example": self.example[0],
            "example_frame": self.example[1],
        }


class RunningMean:
    """The mean of arrays, entry by entry. It skips empty arrays and NaNs, and starts again when the shape changes."""

    def __init__(self) -> None:
        self.totals: NDArray[np.float64] = np.zeros(0)
        self.counts: NDArray[np.float64] = np.zeros(0)

    def add(self, values: NDArray[Any]) -> None:
        if not values.size:
            return
        if values.shape != self.totals.shape:
            self.totals, self.counts = np.zeros(values.shape), np.zeros(values.shape)
        known = np.isfinite(values)
        self.totals += np.where(known, values, 0)
        self.counts += known

    def add_lists(self, starts: NDArray[np.int64], entries: NDArray[Any]) -> None:
        """Add the arrays of many frames, which lie end to end in `entries`."""
        lengths = np.diff(starts)
        lengths = lengths[lengths > 0]
        if not len(lengths):
            return
        others = np.flatnonzero(lengths != lengths[-1])
        count = len(lengths) - (int(others[-1]) + 1 if len(others) else 0)  # of the last arrays, which have one shape
        arrays = entries[len(entries) - count * int(lengths[-1]) :].reshape(count, -1, *entries.shape[1:])
        if len(others) or arrays.shape[1:] != self.totals.shape:
            self.totals, self.counts = np.zeros(arrays.shape[1:]), np.zeros(arrays.shape[1:])
        known = np.isfinite(arrays)
        self.totals += np.where(known, arrays, 0).sum(axis=0, dtype=np.float64)
        self.counts += known.sum(axis=0)

    def value(self) -> NDArray[np.float64]:
        return self.totals / np.where(self.counts > 0, self.counts, np.nan)
