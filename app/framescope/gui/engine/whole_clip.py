"""Passes over a whole source in the background: analysing it at full speed, or reading a recording's results."""

import contextlib
import shutil
import tempfile
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PyQt6.QtCore import QObject

from framescope.config.model import Config
from framescope.engine.pipeline import Pipeline
from framescope.engine.run import Run
from framescope.gui.engine.findings import ClipFindings
from framescope.gui.engine.sources import OpenedSource
from framescope.gui.messages import describe_error
from framescope.gui.qt import Signal, present
from framescope.opencl.devices import DeviceChoice
from framescope.recording.options import RecordOptions
from framescope.recording.pixel_work import same_pixel_work
from framescope.results import Result

if TYPE_CHECKING:
    from framescope.recording.reader import Recording


class ClipPass(QObject):
    """Adds every frame of a source to its history, on a thread of its own."""

    ended = Signal()  # by reaching the end, by an error or by `cancel`
    activity = ""  # for the progress bar

    def __init__(self, opened: OpenedSource) -> None:
        super().__init__()
        self.opened = opened
        self.frames = 0  # taken so far
        self.cancelled = self.succeeded = False
        self.error: str | None = None
        self._first_at = 0.0
        self._thread = threading.Thread(target=self._work, name="framescope-clip")

    @property
    def running(self) -> bool:
        return self._thread.is_alive() and not (self.cancelled or self.succeeded or self.error)

    @property
    def seconds_left(self) -> float | None:
        expected = self.opened.expected_frames
        if expected is None or not 1 < self.frames < expected:
            return None
        return (time.monotonic() - self._first_at) / (self.frames - 1) * (expected - self.frames)

    def start(self) -> None:
        self._thread.start()

    def cancel(self) -> None:
        self.cancelled = True

    def _work(self) -> None:
        try:
            self._run()
            self.succeeded = not self.cancelled
        except Exception as error:
            self.error = describe_error(error)
        with contextlib.suppress(RuntimeError):  # the window was closed meanwhile
            self.ended.emit()

    def _run(self) -> None:
        raise NotImplementedError

    def _take(self, result: Result, config: Config, used: Config | None = None) -> None:
        self._first_at = self._first_at or time.monotonic()
        self.opened.history.add(result, config, used)
        self.frames += 1


class WholeClipAnalysis(ClipPass):
    """Analyses every frame, with a pipeline of its own. It also writes a temporary recording, for the report."""

    activity = "Analysing"

    def __init__(self, opened: OpenedSource, config: Config, device: DeviceChoice) -> None:
        super().__init__(opened)
        self.config, self._device = config, device
        self.folder: Path | None = None  # of the recording
        self.readers: list[threading.Thread] = []  # of that recording, which stays until they have ended
        self._current_run: Run | None = None

    def covers(self, config: Config) -> bool:
        """Whether its results hold for these settings, which may differ in tracking, lines, zones and rules."""
        return same_pixel_work(config, self.config)

    def cancel(self) -> None:
        super().cancel()
        if run := self._current_run:
            run.stop()

    def discard(self) -> None:
        """Cancel it, and delete its recording once it has stopped."""

        def delete() -> None:
            for thread in (self._thread, *self.readers):
                thread.join()
            if self.folder is not None:
                shutil.rmtree(self.folder.parent, ignore_errors=True)

        self.cancel()
        threading.Thread(target=delete, name="framescope-clip").start()

    def _run(self) -> None:
        from framescope.recording.headless import run_headless  # loads Arrow
        from framescope.recording.pictures import uses_kept_frames

        opened, history = self.opened, self.opened.history
        if not opened.has_holes:  # which no recording can have
            self.folder = Path(tempfile.mkdtemp(prefix="framescope-")) / "analysis"
        # Of pictures that are in a file, no copy is made.
        options = RecordOptions("all" if opened.recording and uses_kept_frames(opened.recording) else "none")
        with Pipeline(opened.with_choices(self.config), self._device) as pipeline:
            outcome = run_headless(
                pipeline,
                opened.source,
                self.folder,
                options,
                on_start=self._watch,
                on_result=self._take_analysed,
                **opened.run_options(),
            )
        self._current_run = None
        for notice in outcome.run.notices:
            history.note(notice)
        if outcome.run.reached_end and self.frames and opened.recording is None:
            history.end_at(history.first + self.frames - 1)

    def _take_analysed(self, result: Result) -> None:
        """The first frame after a hole lacks its frame before, so its values would mislead."""
        opened = self.opened
        if opened.has_picture(result.frame - 1) or result.frame == opened.frames[0]:
            self._take(result, self.config, present(self._current_run).config)

    def _watch(self, run: Run) -> None:
        self._current_run = run
        if self.cancelled:
            run.stop()


class RecordingPass(ClipPass):
    """Reads a recording's results, and the answers that it stored."""

    activity = "Reading the recording"

    def _run(self) -> None:
        from framescope.recording.summarise import summary_of

        opened, recording = self.opened, present(self.opened.recording)
        tracks = {}
        for result in recording.results(*opened.frames):
            if self.cancelled:
                return
            self._take(result, recording.config(result.settings_id))
            if track := result.parts.get("track"):
                tracks[result.frame] = track.tracks
        coverage = f"as recorded: {len(recording):,} frames"
        opened.recorded_findings = ClipFindings(
            opened.history,
            recording.config(),
            summary_of(recording),
            _columns(recording),
            tracks,
            coverage,
            complete=True,
            as_recorded=True,
        )
        opened.history.on_change()


def _columns(recording: "Recording") -> dict[str, np.ndarray]:
    table = recording.table("frames")
    measures = [name for name in table.column_names if "." in name and not name.startswith("rules.")]
    columns = {name: table[name].cast("float64").to_numpy() for name in ("time", *measures)}
    return {"frame": table["frame"].to_numpy()} | columns
