"""Replaces settings such as `hog.height = "auto"` with values chosen from the footage.

A run only ever analyses with plain values, and those are what a recording stores. So a replay is exact.
"""

import contextlib
import dataclasses
import logging
import os
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from framescope.base.settings import FunctionSettings
from framescope.capture import Capture, Frame, ReadOptions, SourceInfo
from framescope.config.model import Config
from framescope.engine.stage import Stage, analyse_one
from framescope.errors import SourceError
from framescope.functions.instances import Instance
from framescope.functions.tuner import Tuner
from framescope.opencl.devices import DeviceUser
from framescope.results import Result

SAMPLE_FRAMES = 12
LONGEST_SAMPLED = 30_000  # frames. Reaching further into a file can mean reading all that comes before
WATCH_SECONDS = 0.25  # between the frames that count as evidence, since neighbours show the same


@dataclass
class _Choice:
    tuner: Tuner
    sizes: set[tuple[int, int]] = field(default_factory=set)
    values: dict[str, Any] = field(default_factory=dict)
    is_sampled: bool = False
    is_final: bool = False

    def make(self, instance: Instance) -> None:
        self.values, sentence = self.tuner.choose(self.sizes, self.is_sampled)
        logging.getLogger(__name__).info(instance.reword(sentence))


# The choices for a pipeline's latest file, by the tuner's probe. With them, a seek or a moved slider samples nothing.
ChoiceCache = dict[Hashable, dict[FunctionSettings, _Choice]]


class Tuning:
    """The choices of one run."""

    def __init__(self, source: Any, options: ReadOptions, stage: DeviceUser[Stage], cache: ChoiceCache) -> None:
        self._source, self._options, self._stage = source, options, stage
        identity = _identity(source, options)
        self._choices = {probe: choice for probe, choice in cache.get(identity, {}).items() if choice.is_sampled}
        cache.clear()
        if identity is not None:
            cache[identity] = self._choices
        self._watching: dict[str, tuple[Instance, _Choice]] = {}
        self._next_look = -np.inf
        self._sampling: Capture | None = None
        self._stopped = False

    @staticmethod
    def is_needed(config: Config) -> bool:
        return any(instance.function.tuner(instance.settings) for instance in config.instances.values())

    def resolve(self, config: Config, info: SourceInfo, frame: Frame | None) -> Config:
        """The settings with plain values, or as they are without a frame of the source. The stage must hold no job."""
        self._watching = {}
        if frame is None:
            return config
        functions = dict(config.functions)
        for name, instance in config.instances.items():
            if tuner := instance.function.tuner(instance.settings):
                choice = self._choices.get(tuner.probe) or self._choose(instance, tuner, config, info, frame)
                functions[name] = instance.settings.model_copy(update=choice.values)
                if not choice.is_final:
                    self._watching[name] = instance, choice
        return dataclasses.replace(config, functions=functions)

    def watch(self, result: Result) -> bool:
        """Take a result of the source's first moments. Returns whether a choice has changed."""
        if not self._watching or result.time < self._next_look:
            return False
        self._next_look = result.time + WATCH_SECONDS
        choices = {id(choice): (name, instance, choice) for name, (instance, choice) in self._watching.items()}
        changed = False
        for name, instance, choice in choices.values():  # instances with one probe share a choice
            choice.sizes.add((result.width, result.height))
            choice.tuner.see(result.parts[name])
            if choice.tuner.has_seen_enough():
                choice.make(instance)
                choice.is_final = changed = True
        return changed

    def stop(self) -> None:
        """End the sampling soon. Safe in any thread and in a signal handler."""
        self._stopped = True
        if capture := self._sampling:
            capture.stop()

    def _choose(self, instance: Instance, tuner: Tuner, config: Config, info: SourceInfo, frame: Frame) -> _Choice:
        choice = _Choice(tuner, {frame.pixels.shape[::-1]})
        numbers = self._sample_numbers(info)
        for sample in self._frames(numbers, config):
            parts = self._analyse(sample, {instance.name: tuner.probe})
            choice.sizes.add(sample.pixels.shape[::-1])
            tuner.see(parts[instance.name])
        if self._stopped:
            choice.values, _ = tuner.choose(choice.sizes, sampled=False)  # not announced or kept: the run is over
            return choice
        choice.is_sampled = choice.is_final = bool(numbers)
        choice.make(instance)
        self._choices[tuner.probe] = choice
        return choice

    def _analyse(self, frame: Frame, functions: dict[str, FunctionSettings]) -> dict[str, Any]:
        return self._stage.do(lambda stage: analyse_one(stage, frame, functions, frozenset()))

    def _sample_numbers(self, info: SourceInfo) -> list[int]:
        """Frames spread over the part that is asked for, or over all if that part has no end. Empty if none can be."""
        if info.live or not info.frame_count or not (info.seekable or isinstance(self._source, Sequence | np.ndarray)):
            return []
        start, stop = self._options.frames
        if self._options.duration and info.fps:
            stop = min(stop or info.frame_count, start + 1 + int(min(self._options.duration * info.fps, 1e15)))
        if stop is None:
            start, stop = 0, info.frame_count
        count = min(min(stop, info.frame_count) - start, LONGEST_SAMPLED)
        return sorted({start + (2 * i + 1) * count // (2 * SAMPLE_FRAMES) for i in range(SAMPLE_FRAMES) if count > 0})

    def _frames(self, numbers: list[int], config: Config) -> Iterator[Frame]:
        for number in numbers:
            options = dataclasses.replace(
                self._options, frames=(number, number + 1), duration=None, colour=False, source=config.source
            )
            self._sampling = capture = Capture(self._source, options, self._stage.worker.allocate)
            with contextlib.closing(capture):
                try:
                    frame = None if self._stopped else capture.get(block=True)
                    if frame is not None:
                        frame.apply(config.source)
                except SourceError:
                    # Headers promise too many frames, and files have damage. The run itself reports what it meets.
                    continue
                if frame is not None:
                    yield frame
        self._sampling = None


def _identity(source: Any, options: ReadOptions) -> Hashable | None:
    """Equal for two runs that would take the same sample. None unless the source is a file, a folder or the demo."""
    if not isinstance(source, str | os.PathLike) or not (os.path.exists(source) or source == "demo"):
        return None
    request = options.keywords()
    version = (os.path.getsize(source), os.path.getmtime(source)) if os.path.exists(source) else None
    if options.frames[1] is None and options.duration is None:
        del request["frames"]
    return os.path.abspath(source), version, tuple(request.items()), options.source
