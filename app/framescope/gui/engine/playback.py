"""One open source on a pipeline: goes to frames, changes settings and records. Only the player's thread uses it."""

import time
from collections.abc import Callable
from dataclasses import replace

from framescope.base.notices import Notice
from framescope.capture import SourceInfo, is_live
from framescope.config.model import Config
from framescope.engine.pipeline import Pipeline
from framescope.engine.run import Run
from framescope.errors import SourceError
from framescope.gui.engine.frames import AnalysedFrame
from framescope.gui.engine.recordings import WindowRecording, prepare_to_record
from framescope.gui.engine.sources import OpenedSource
from framescope.results import Result

_KEEP = ("image", "colour", "device_image")
_MAX_READ_AHEAD = 8  # frames; reading on that far is quicker than a seek, and keeps the tracks


class Playback:
    """Steps through one source. `watch` is given each new run, so that another thread can stop one that is stalled."""

    def __init__(
        self, pipeline: Pipeline, opened: OpenedSource, watch: Callable[[Run], None], warn: Callable[[Notice], None]
    ) -> None:
        self.pipeline, self.opened = pipeline, opened
        self.first = opened.available[0][0] if opened.available else opened.frames[0]
        self.config = pipeline.config  # the user's; an untouched recording runs with its own for each frame
        self.position: int | None = None  # the latest frame that was analysed
        self.working_config: Config | None = None  # the latest settings that worked on this source
        self.dropped = 0
        self.seconds: dict[str, float] = {}
        self._recording: WindowRecording | None = None
        self._watch, self._warn = watch, warn
        self._run: Run | None = None
        self._warnings_read = 0
        self._run_start: int | None = None  # the run's first frame, once it has come
        self._farthest = 0
        self._offset = (0, 0.0)  # frames and seconds of a live source's earlier runs
        self._latest_time = (0.0, 0.0)  # of the latest frame: the source's, and this machine's

    @property
    def info(self) -> SourceInfo | None:
        return self.opened.info

    @property
    def last(self) -> int | None:
        """Known once the end was reached."""
        return self.opened.available[-1][-1] if self.opened.available else self.opened.history.last

    @property
    def recording(self) -> bool:
        return self._recording is not None and not self._recording.finished

    @property
    def running(self) -> bool:
        return self._run is not None

    @property
    def live(self) -> bool:
        return self.info is not None and self.info.live

    @property
    def lost(self) -> bool:
        """Whether a live source has reported a loss, and sent no picture since. Safe in any thread."""
        run = self._run
        return run is not None and run.source_state == "lost"

    @property
    def span(self) -> tuple[int, int] | None:
        """The first and last frame, as far as is known; None for a source without a timeline."""
        if self.opened.recording is not None:
            return self.opened.frames[0], self.opened.history.last or 0
        if self.info is None or self.position is None or not self.info.seekable:
            return None
        guesses = [count - 1 for count in (self.info.frame_count, self.opened.frames[1]) if count]
        return self.first, max(min(guesses, default=0), self._farthest) if self.last is None else self.last

    def advance(self) -> AnalysedFrame | None:
        """The next frame; None at the end, or when the run was stopped."""
        if self._run is None:
            # From the frame on show, since the one after it may not exist.
            self._start(self.first if self.position is None else self.position)
            if self.position is not None and not self.live:
                self._pull()
        return self._pull()

    def go_to(self, frame: int) -> AnalysedFrame | None:
        """That frame, or the last one if the source turns out to be shorter. A live source gives its next."""
        if self.live:
            return self.advance()
        frame = max(self.first, min(frame, frame if self.last is None else self.last))
        if self.opened.frames[1] is not None:
            frame = min(frame, self.opened.frames[1] - 1)
        frame = self.opened.nearest_picture(frame, backwards=frame < (self.position or 0))
        near = self.running and self.position is not None and 0 < frame - self.position <= _MAX_READ_AHEAD
        lead = 1 if _looks_back(self.opened.config_at(frame, self.config)) and frame > self.first else 0
        if not self.opened.has_picture(frame - lead):
            lead = 0
        latest = self._pull() if near or self.recording else self._seek(frame - lead)
        while latest and latest.result.frame < frame and (following := self._pull()):
            latest = following
        return latest

    def reached_end(self) -> None:
        """Note that the latest frame was the last one."""
        if not self.live and self.position is not None and self.opened.recording is None:
            self.opened.history.end_at(self.position)

    def apply(self, config: Config) -> AnalysedFrame | None:
        """Change the settings, and analyse the latest frame again. A failure leaves the run going, as it was."""
        reopens = not config.source.picks_same_pictures(self.config.source)
        if reopens and self.position is not None and not (self.recording or self.live):
            return self._reopen(config, self.position)
        if self._run is None or self._run_start is None or self.position is None:
            self.config = config
            self.pipeline.update(config)
            return None if self.recording or self.position is None or self.live else self.go_to(self.position)
        asked = self.opened.config_at(self.position, config)
        run, old, new = self._run, self.pipeline.config, self.opened.with_choices(asked)
        try:
            # First without the tables whose change cannot be taken back: a line's counts, a camera's mode.
            self.pipeline.update(replace(old, functions=new.functions, source=new.source))
            result, used = run.again(), run.config
        except Exception:
            self.pipeline.update(old)
            raise
        if self.recording:
            # The next frame's `change` must see this one as it was recorded, or a replay would differ.
            self.pipeline.update(old)
            run.again()
        self.pipeline.update(new)
        if not self.recording and new.analysis != old.analysis:
            result = run.again()
        self.config = config
        self._number_on(result)
        return self._analysed(run, result, asked, used)

    def _reopen(self, config: Config, position: int) -> AnalysedFrame | None:
        """Show this frame of another channel or track. If there is none, the settings stay as they were."""
        old, self.config = self.config, config
        self.stop()
        self.pipeline.update(config)
        try:
            return self.go_to(position)
        except Exception:
            self.config = old
            self.pipeline.update(old)
            raise

    def record(self, recording: WindowRecording) -> None:
        """Start recording. A live run goes on, with its connection and its counts.

        A clip starts a run of its own at the frame on show, so that the recording starts as its replay will.
        """
        recording.prepare()
        if not (self.live and self.running):
            self._start(self.first if self.position in (None, self.last) else self.position or 0, recorded=True)
        self._recording = recording

    def stop(self, error: str | None = None) -> None:
        """End the run, and finish its recording. With `error`, the recording says that it failed."""
        run, recording = self._run, self._recording
        self._run = self._recording = None
        if run is None:
            return
        try:
            run.close()
        finally:
            if recording is not None:
                recording.finish(error)
        self._pass_on_warnings(run)

    def _start(self, frame: int, recorded: bool = False) -> None:
        self.stop()
        opened = self.opened
        # A live run may be recorded at any moment, and would drop frames while the recorder loads.
        recorded = recorded or is_live(opened.source)
        if recorded:
            prepare_to_record()
        self.pipeline.update(opened.with_choices(opened.config_at(frame, self.config)))
        keep = (*_KEEP, "digest") if recorded else _KEEP
        self._run = self.pipeline.run(opened.source, keep, **opened.run_options(None if self.live else frame))
        self._warnings_read, self._run_start = 0, None
        self._watch(self._run)

    def _seek(self, frame: int) -> AnalysedFrame | None:
        """Start a run at this frame, or at an earlier one if it is past the end: a header's count is only a guess."""
        seen, step = self.position, 1
        while True:
            self._start(frame)
            try:
                return self._pull()
            except SourceError:
                if seen is None or frame <= seen:
                    raise
                frame, step = max(frame - step, seen), 2 * step

    def _pull(self) -> AnalysedFrame | None:
        run = self._run
        if run is None:
            return None
        if self.opened.is_as_recorded(self.config) and self._run_start is not None and self.position is not None:
            self.pipeline.update(
                self.opened.config_at(self.opened.nearest_picture(self.position + 1, False), self.config)
            )
        try:
            result = next(run, None)
            if result is not None:
                self._number_on(result)
            if result is not None and self._recording is not None:
                self._recording.add(
                    run,
                    result,
                    self.opened,
                    self.pipeline.device_name,
                    midway=self._run_start is not None or any(self._offset),
                )
        except Exception as error:
            self.stop(str(error))
            raise
        if result is None:
            self.stop()
            return None
        self.opened.info, self.seconds = run.info, dict(run.timings.latest)
        self.dropped += result.dropped
        self.opened.history.live = self.live
        if self._run_start is None:
            self._run_start = result.frame
        return self._analysed(run, result, self.opened.config_at(result.frame, self.config), run.config)

    def _number_on(self, result: Result) -> None:
        """Carry a live source's numbers and times on when it is opened again, so that its results stay."""
        if self.live and self._run_start is None and self.position is not None:
            seconds, at = self._latest_time
            self._offset = (self.position + 1 - result.frame, seconds + time.monotonic() - at - result.time)
        result.frame += self._offset[0]
        result.time += self._offset[1]
        self._latest_time = (result.time, time.monotonic())

    def _analysed(self, run: Run, result: Result, config: Config, used: Config) -> AnalysedFrame:
        """`used` is `config` with the values that the run chose from the footage."""
        self.position, self.working_config = result.frame, self.config
        self._farthest = max(self._farthest, result.frame)
        self.opened.keep_choices(config, used)
        # The first frame after a seek lacks the frame before, so it is not what a run from the start would give.
        follows_on = result.frame != self._run_start and self.opened.has_picture(result.frame - 1)
        starts_source = result.frame == self.opened.frames[0]
        if self.live or follows_on or starts_source or not _looks_back(config):
            self.opened.history.add(result, config, used)
        self._pass_on_warnings(run)
        return AnalysedFrame(
            result, config, run.analysis.shapes(), self.opened, run.info.stretched, run.info.pixel_aspect
        )

    def _pass_on_warnings(self, run: Run) -> None:
        new, self._warnings_read = run.notices[self._warnings_read :], len(run.notices)
        for notice in new:
            if not self.live:
                self.opened.history.note(notice)
            self._warn(notice)


def _looks_back(config: Config) -> bool:
    return any(instance.function.needs_frame_before for instance in config.instances.values())
