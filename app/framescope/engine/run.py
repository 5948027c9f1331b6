"""One pass of a pipeline over a source: turns each analysed frame into a result, and adds tracks and rules."""

import contextlib
import threading
import time
import warnings
import weakref
from typing import TYPE_CHECKING, Self

from framescope.analysis.analyser import Analyser
from framescope.base.notices import Notice
from framescope.capture import Capture, SourceInfo
from framescope.capture.protocol import SourceState
from framescope.config.model import Config
from framescope.engine.feeder import Analysed, Feeder
from framescope.engine.stage import Stage
from framescope.engine.timings import Timings
from framescope.engine.tuning import Tuning
from framescope.errors import DeviceError, FramescopeWarning, UsageError
from framescope.opencl import forks
from framescope.opencl.devices import DeviceUser
from framescope.results import Result

if TYPE_CHECKING:
    import pyarrow as pa


class Run:
    """An iterator over results, in order. The thread that iterates is the one that drives the device.

    An error ends the run, after every result that came before it. So does dropping the last reference.
    """

    def __init__(
        self, capture: Capture, stage: DeviceUser[Stage], config: Config, keep: frozenset[str], tuning: Tuning
    ) -> None:
        self.config = config  # the settings that made the latest result
        self.notices: list[Notice] = []
        self.warnings: list[str] = []  # the notices' texts
        self.timings = Timings()
        self.lost_frames = 0  # of those dropped so far, the ones that the source never delivered
        self.reached_end = False  # it gave every frame that was asked for, and was not stopped before
        self._capture, self._keep = capture, keep
        self._feeder = Feeder(capture, stage, keep)
        self._wanted = config
        self._tuning = tuning
        self._resolved: tuple[Config, Config] | None = None  # the wanted settings, and those with plain values
        self._settings_id = 0
        self._analyser: Analyser | None = None
        self._checked_for_hdr: Config | None = None
        self._reported_caps: set[str] = set()
        self._stopped = self._closed = False
        self._driving = threading.RLock()
        self._owner = forks.Owner("this run")
        self._thread = threading.get_ident()  # that made the run, or last asked for a result
        self._cut_short: Warning | UsageError | None = None  # what to tell whoever asks for more results
        # A lost source is reported at once, not with its next frame. Weak, so that dropping the run still ends it.
        this = weakref.proxy(self)
        capture.while_waiting = lambda: this._pass_on_warnings()

    @property
    def info(self) -> SourceInfo:
        """What is known of the source. Waits until it is open."""
        return self._capture.info

    @property
    def source_state(self) -> SourceState:
        """Whether the source is "opening", "running", "lost" or "ended". Never waits, and is safe in any thread."""
        return self._capture.state

    @property
    def analysis(self) -> Analyser:
        """Tracks, crossings, visits and events so far; final once the run has ended."""
        if self._analyser is None:
            self._analyser = Analyser(self.config.analysis, self.info.live)
        return self._analyser

    def table(self, name: str) -> "pa.Table":
        """The crossings, visits or events, as they would be if the source ended now."""
        from framescope.analysis.tables import table_so_far  # loads Arrow

        with self._driving:
            return table_so_far(self.analysis, name)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Result:
        self._owner.refuse_if_forked()
        with self._driving:
            self._thread = threading.get_ident()
            try:
                result = None if self._stopped else self._advance()
                self._pass_on_warnings()
            except BaseException:
                self.close()
                raise
            if result is None:
                self.reached_end |= not self._stopped
                self.close()
                if isinstance(self._cut_short, Warning):
                    warnings.warn(self._cut_short, stacklevel=2)
                elif self._cut_short is not None:
                    raise self._cut_short
                raise StopIteration
            return result

    def again(self) -> Result:
        """Analyse the latest frame once more with the current settings. Tracks and rules do not advance."""
        self._owner.refuse_if_forked()
        with self._driving:
            config = self._config_to_use()
            return self._result(self._feeder.again(config), config)

    def stop(self) -> None:
        """Make the iteration end soon. Safe in any thread and in a signal handler."""
        self._stopped = True
        self._tuning.stop()
        self._capture.stop()

    def close(self) -> None:
        """End the run and its capture thread."""
        if self._owner.is_another_process:
            forks.never_free(self)
            return
        self.stop()
        with self._driving:
            if self._closed:
                return
            self._closed = True
            with contextlib.suppress(DeviceError):  # a broken device must not keep the source open
                self._feeder.abandon_jobs()
            self._feeder.forget_frames()
            self._capture.close()
            if self._analyser is not None:
                self._analyser.finish()
            self._pass_on_warnings()

    def __del__(self) -> None:
        self.close()

    def _give_way(self) -> None:
        """End the run because its pipeline starts another."""
        cause = "this run was ended by a later one, since a Pipeline has one run at a time"
        if threading.get_ident() == self._thread:
            self._end_early(FramescopeWarning(Notice("incomplete", f"{cause}; for two at once, use two Pipelines")))
        else:
            self._end_early(UsageError(f"{cause}; give each thread a Pipeline of its own"))

    def _end_early(self, reason: Warning | UsageError) -> None:
        """Close the run. Its results must not pass for all that the source has, so asking for more gives `reason`."""
        if not self._stopped:
            self._cut_short = reason
        self.close()

    def _update(self, config: Config) -> None:
        if config != self._wanted:
            self._wanted = config
            self._capture.update(config.source, config.camera)

    def _config_to_use(self) -> Config:
        """The wanted settings, with whatever they leave open chosen from the footage."""
        wanted = self._wanted
        if self._resolved is None or self._resolved[0] is not wanted:
            if not wanted.source.picks_same_pictures(self.config.source):
                raise UsageError("source.channel and source.track cannot change during a run; start a new one")
            frame = self._feeder.any_frame() if Tuning.is_needed(wanted) and not self._closed else None
            self._resolved = wanted, self._tuning.resolve(wanted, self.info, frame)
        return self._resolved[1]

    def _advance(self) -> Result | None:
        config = self._config_to_use()
        analysed = self._feeder.next(config)
        if analysed is None:
            return None
        result = self._result(analysed, config)
        if self._tuning.watch(result):
            self._resolved = None
        started = time.perf_counter()
        self.lost_frames += analysed.frame.lost
        self.analysis.step(result)
        self.timings.add(analysed.frame.read_seconds, analysed.seconds, time.perf_counter() - started)
        return result

    def _result(self, analysed: Analysed, config: Config) -> Result:
        frame, parts, digest, _, device_image = analysed
        if config is not self.config:
            # The first result has id 0 even if the settings changed before it.
            if self.timings.frames and config != self.config:
                self._settings_id += 1
            self.config = config
            self.analysis.update(config.analysis)
        if config is not self._checked_for_hdr:
            self._warn_of_hdr(config)
        parts = dict(parts)
        for name, part in parts.items():
            instance = config.instances[name]
            if frame.colour is not None and instance.function.needs_colour:
                parts[name] = instance.function.with_colour(instance.settings, part, frame.colour)
            if name not in self._reported_caps and (capped := instance.function.capped(part)):
                self._reported_caps.add(name)
                text = f"{instance.reword(capped)} in frame {frame.number}; raise it to keep them all"
                self._warn(Notice("capped", text, frame.number))
        height, width = frame.pixels.shape
        return Result(
            frame.number,
            frame.time,
            width,
            height,
            frame.bits,
            frame.dropped,
            self._settings_id,
            frame.captured,
            parts=parts,
            image=frame.copy_image() if "image" in self._keep else None,
            digest=digest,
            colour=frame.colour if "colour" in self._keep else None,
            file=frame.file,
            _device_image=device_image,
        )

    def _warn_of_hdr(self, config: Config) -> None:
        self._checked_for_hdr = config
        unfit = {f"{name}.{key}" for name, each in config.instances.items() for key in each.function.sdr_fields}
        for rule in config.rules:
            if self.info.hdr and rule.measure in unfit:
                text = f"the source is HDR, which clips below the top of its range, so rule {rule.name} can miss faults"
                if text not in self.warnings:
                    self._warn(Notice("unchecked", text))

    def _pass_on_warnings(self) -> None:
        for notice in self._capture.take_notices():
            self._warn(notice)

    def _warn(self, notice: Notice) -> None:
        self.notices.append(notice)
        self.warnings.append(notice.text)
        warnings.warn(FramescopeWarning(notice), stacklevel=4)
