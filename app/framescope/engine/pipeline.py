"""The public pipeline: capture, stage and analysis joined."""

import contextlib
import threading
import weakref
from collections.abc import Iterable
from types import TracebackType
from typing import Any, Self

import numpy as np

from framescope.base.words import nearest
from framescope.capture import Capture, ReadOptions, is_live
from framescope.capture.frame import GreyImage
from framescope.config.model import Config
from framescope.engine.run import Run
from framescope.engine.stage import Stage, open_stage
from framescope.engine.tuning import ChoiceCache, Tuning
from framescope.errors import SettingsError, UsageError
from framescope.functions import registry
from framescope.opencl.devices import DeviceChoice, DeviceUser


class Pipeline:
    """Runs the configured functions over sources, one at a time, keeping its device and buffers between them."""

    def __init__(self, config: Config | None = None, device: DeviceChoice = "auto") -> None:
        self._config = _checked(Config() if config is None else config)
        self._stage: DeviceUser[Stage] | None = open_stage(device)
        self._device_name = self._stage.worker.device_name
        self._lock = threading.Lock()  # guards the settings
        self._choices: ChoiceCache = {}
        self._changing_runs = threading.RLock()
        self._run: weakref.ref[Run] | None = None  # weak, so that leaving a `for` loop early ends the run

    @property
    def config(self) -> Config:
        return self._config

    @property
    def device_name(self) -> str:
        stage = self._stage
        return self._device_name if stage is None else stage.worker.device_name

    @property
    def _is_on_gpu(self) -> bool:
        return self._stage is not None and self._stage.worker.is_gpu

    def run(
        self,
        source: Any,
        keep: Iterable[str] = (),
        *,
        frames: tuple[int, int | None] | None = None,
        reader: str = "auto",
        fps: float | None = None,
        duration: float | None = None,
        decoder_threads: int | None = None,
        retime: float | None = None,
        decoder: str = "auto",
    ) -> Run:
        """Start reading a SOURCE string, a path, or an iterable of grey or BGR arrays. Iterate for the results.

        `keep` names what else each result carries: "image", "colour", "digest", or a function for its whole planes.
        A run that is still going ends first.
        """
        if not isinstance(keep, Iterable):
            raise TypeError(f"keep must be names such as ('image', 'sobel'), not {keep!r}")
        kept = frozenset([keep] if isinstance(keep, str) else keep)
        choices = ["image", "colour", "digest", *registry(), *self._config.functions]
        for name in kept.difference(choices, ["device_image"]):  # which only the window asks for
            raise ValueError(f"keep has an unknown name '{name}'; {nearest(str(name), choices)}")
        with self._changing_runs:
            if self._stage is None:
                raise UsageError("this pipeline is closed; make a new one")
            if earlier := self._current_run():
                earlier._give_way()
            if is_live(source):
                _load_kernels(self._stage, self._config, kept)
            with self._lock:
                needs_colour = any(each.function.needs_colour for each in self._config.instances.values())
                options = ReadOptions(
                    reader=reader,
                    frames=frames or (0, None),
                    fps=fps,
                    duration=duration,
                    decoder_threads=decoder_threads,
                    retime=retime,
                    decoder=decoder,
                    on_gpu=self._is_on_gpu,
                    source=self._config.source,
                    camera=self._config.camera,
                    stream=self._config.stream,
                    colour="colour" in kept or needs_colour,
                )
                stage = self._stage.worker
                capture = Capture(source, options, stage.allocate, _batch_pixels(stage, kept))
                run = Run(capture, self._stage, self._config, kept, Tuning(source, options, self._stage, self._choices))
                self._run = weakref.ref(run)
        return run

    def update(self, config: Config) -> None:
        """Change the settings, from any thread. Called between two results, it applies to the very next one."""
        with self._lock:
            self._config = _checked(config)
            if run := self._current_run():
                run._update(config)

    def close(self) -> None:
        """End the run, if one is going, and free the device's memory."""
        with self._changing_runs:
            if run := self._current_run():
                advice = "take its results inside the `with` block, or call its stop() first"
                run._end_early(UsageError(f"the pipeline of this run was closed before the run had ended; {advice}"))
            self._device_name, self._stage = self.device_name, None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close()

    def _current_run(self) -> Run | None:
        return self._run() if self._run else None


def _batch_pixels(stage: Stage, keep: frozenset[str]) -> int:
    """Whole planes take too much memory for a batch. Whoever keeps pictures is slow, and needs only small batches."""
    if keep - {"digest", "image", "colour"}:
        return 0
    return stage.batch_pixels // 4 if keep - {"digest"} else stage.batch_pixels


def _load_kernels(stage: DeviceUser[Stage], config: Config, keep: frozenset[str]) -> None:
    """Build the kernels by running a blank frame, so that a live source does not drop frames while they compile."""
    everywhere = {name: settings.model_copy(update={"region": None}) for name, settings in config.functions.items()}
    blank = GreyImage(np.zeros((256, 256), np.uint8), 8, limited=True)
    with contextlib.suppress(SettingsError):  # what this frame is too small or shallow for says nothing of the source
        stage.do(lambda each: each.submit([blank], everywhere, keep)).abandon()


def _checked(config: Config) -> Config:
    if not isinstance(config, Config):
        raise TypeError(f"config must be a Config, such as Config.from_dict({{...}}), not {type(config).__name__}")
    return config
