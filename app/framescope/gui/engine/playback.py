"""One open source on a pipeline: goes to frames, changes settings and records. Only the player's thread uses it."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from framescope.base.notices import Notice
from framescope.capture import SourceInfo
from framescope.config.model import Config
from framescope.engine.pipeline import Pipeline
from framescope.engine.run import Run
from framescope.errors import SourceError
from framescope.gui.engine.frames import AnalysedFrame
from framescope.gui.engine.history import EventSpan, event_settings
from framescope.gui.engine.sources import OpenedSource
from framescope.recording.format.folder import check_folder
from framescope.results import Result

if TYPE_CHECKING:
    from framescope.recording import Recorder

_KEEP = ("image", "colour")
_MAX_READ_AHEAD = 8  # frames; reading on that far is quicker than a seek, and keeps the tracks
_EVENT_SECONDS = 0.25


class Playback:
    """Steps through one source. `watch` is given each new run, so that another thread can stop one that is stalled."""

    def __init__(
        self, pipeline: Pipeline, opened: OpenedSource, watch: Callable[[Run], None], warn: Callable[[Notice], None]
    ) -> None:
        self.pipeline, self.opened = pipeline, opened
        self.first = opened.frames[0]
        self.last: int | None = None  # known once the end was reached
        self.position: int | None = None  # the latest frame that was analysed
        self.info: SourceInfo | None = None
        self.working_config: Config | None = None  # the latest settings that worked on this source
        self.dropped = 0
        self.seconds: dict[str, float] = {}
        self.frames_recorded = 0
        self._folder: Path | None = None  # of the recording that the run is for
        self._recorder: Recorder | None = None
        self._watch, self._warn = watch, warn
        self._run: Run | None = None
        self._warnings_read = 0
        self._pass_start: int | None = None
        self._events_due = 0.0
        self._farthest = 0

    @property
    def running(self) -> bool:
        return self._run is not None

    @property
    def live(self) -> bool:
        return self.info is not None and self.info.live

    @property
    def span(self) -> tuple[int, int] | None:
        """The first and last frame, as far as is known; None for a source without a timeline."""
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
        near = self.running and self.position is not None and 0 < frame - self.position <= _MAX_READ_AHEAD
        looks_back = any(instance.function.needs_frame_before for instance in self.pipeline.config.instances.values())
        lead = 1 if looks_back and frame > self.first else 0
        latest = self._pull() if near or self._folder else self._seek(frame - lead)
        while latest and latest.result.frame < frame and (following := self._pull()):
            latest = following
        return latest

    def reached_end(self) -> None:
        """Note that the latest frame was the last one."""
        if not self.live:
            self.last = self.position

    def apply(self, config: Config) -> AnalysedFrame | None:
        """Change the settings, and analyse the latest frame again. A failure leaves the run going, as it was."""
        if self._run is None or self._pass_start is None:
            self.pipeline.update(config)
            if self._folder is not None:
                return None
            return None if self.position is None or self.live else self.go_to(self.position)
        run, old = self._run, self.pipeline.config
        try:
            # First without the tables whose change cannot be taken back: a line's counts, a camera's mode.
            self.pipeline.update(replace(old, functions=config.functions, source=config.source))
            result = run.again()
        except Exception:
            self.pipeline.update(old)
            raise
        if self._folder is not None:
            # The next frame's `change` must see this one as it was recorded, or a replay would differ.
            self.pipeline.update(old)
            run.again()
        self.pipeline.update(config)
        if self._folder is None and config.analysis != old.analysis:
            result = run.again()
        if event_settings(config) != event_settings(old):
            self._pass_start = result.frame
        return self._analysed(run, result, config)

    def record(self, folder: Path) -> None:
        """Start recording from the frame on show. It is a run of its own, so that it starts as its replay will."""
        from framescope.recording.recorder import prepare  # loads Arrow

        check_folder(folder, force=False)
        prepare(frozenset({"image"}))
        self._start(self.first if self.position in (None, self.last) else self.position or 0, (*_KEEP, "digest"))
        self._folder, self.frames_recorded = folder, 0

    def stop(self, error: str | None = None) -> None:
        """End the run, and finish its recording. With `error`, the recording says that it failed."""
        run, recorder = self._run, self._recorder
        self._run = self._recorder = self._folder = None
        if run is None:
            return
        try:
            run.close()
        finally:
            if recorder is not None:
                recorder.close(error=error)
        self._pass_on_warnings(run)
        self._note_events(run)

    def update_events(self) -> None:
        """Bring the events up to date, before a pause."""
        if self._run is not None:
            self._note_events(self._run)

    def _start(self, frame: int, keep: tuple[str, ...] = _KEEP) -> Run:
        self.stop()
        request, (_, end) = self.opened.request, self.opened.frames
        frames = self.opened.frames if self.live else (frame, end)
        run = self._run = self.pipeline.run(
            self.opened.source, keep, frames=frames, reader=request.reader, fps=request.fps
        )
        self._warnings_read, self._pass_start = 0, None
        if self.live:  # its frames are numbered from the start again
            self.opened.history.clear()
        self._watch(run)
        return run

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
        try:
            result = next(run, None)
            if result is not None and self._folder is not None:
                self._write(run, result, self._folder)
        except Exception as error:
            self.stop(str(error))
            raise
        if result is None:
            self.stop()
            return None
        self.info, self.seconds = run.info, dict(run.timings.latest)
        self.dropped += result.dropped
        if self._pass_start is None:
            self._pass_start = result.frame
        analysed = self._analysed(run, result, run.config)
        if time.monotonic() >= self._events_due:
            self._note_events(run)
        return analysed

    def _write(self, run: Run, result: Result, folder: Path) -> None:
        if self._recorder is None:
            from framescope.recording import Recorder

            source, fps = self.opened.source, self.opened.request.fps
            self._recorder = Recorder(folder, run.info, source, self.pipeline.device_name, run=run, fps=fps)
        self._recorder.add(result, run.config)
        self.frames_recorded += 1

    def _analysed(self, run: Run, result: Result, config: Config) -> AnalysedFrame:
        self.position, self.working_config = result.frame, config
        self._farthest = max(self._farthest, result.frame)
        self.opened.history.add(result, config)
        self._pass_on_warnings(run)
        return AnalysedFrame(
            result, config, run.analysis.shapes(), self.opened, run.info.stretched, run.info.pixel_aspect
        )

    def _note_events(self, run: Run) -> None:
        if self._pass_start is None or self.position is None or not run.config.rules:
            return
        started = time.monotonic()
        events = [EventSpan(event.first_frame, event.last_frame, event.rule) for event in run.analysis.events]
        self.opened.history.set_events(events, self._pass_start, self.position)
        # Relative rules judge the whole pass afresh, so the longer that takes, the less often it is asked for.
        self._events_due = started + max(_EVENT_SECONDS, 50 * (time.monotonic() - started))

    def _pass_on_warnings(self, run: Run) -> None:
        new, self._warnings_read = run.notices[self._warnings_read :], len(run.notices)
        for notice in new:
            self._warn(notice)
