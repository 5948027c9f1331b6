"""Records a run. The run's thread only hands results over; another thread encodes, compresses and writes them."""

import datetime
import importlib
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import Self

from framescope.analysis.analyser import Analyser
from framescope.base.shapes import Shape
from framescope.config.model import Config
from framescope.engine.run import Run
from framescope.errors import FramescopeWarning, RecordingError
from framescope.overlay.gather import shapes_of
from framescope.recording.derived import analysed
from framescope.recording.format import layout
from framescope.recording.format.columns import MAX_SECONDS
from framescope.recording.format.digests import PIPELINE_DIGEST
from framescope.recording.format.encoder import array_bytes
from framescope.recording.format.folder import check_folder
from framescope.recording.format.manifest import (
    Change,
    Ending,
    LogSeal,
    Manifest,
    Origin,
    describe_failure,
    library_versions,
)
from framescope.recording.format.settings import portable_tables
from framescope.recording.options import RecordOptions
from framescope.recording.origin import describe_origin
from framescope.recording.thread import FLUSH_SECONDS, QueuedFrame, WriterThread
from framescope.recording.trigger import Cue
from framescope.results import Result

_CHECKPOINT_SHARE = 0.02  # of the run's time at most; a relative rule judges the whole file so far at each one


class Recorder:
    """Takes consecutive results of one run. The folder is left as it is until the first one comes.

    `source` and `fps` are those given to `Pipeline.run`. `midway` says that the run analysed frames before the first
    one added. Tracks and rules then start afresh, so that they follow from the recorded frames alone.
    """

    def __init__(
        self,
        folder: layout.PathLike,
        run: Run,
        source: object,
        device_name: str,
        options: RecordOptions | None = None,
        *,
        midway: bool = False,
        fps: float | None = None,
    ) -> None:
        self.folder = Path(folder)
        self.frames = 0  # added so far
        self._options = options = options or RecordOptions()
        check_folder(folder, force=options.force, source=source)
        self._keep = options.keep_for(source)
        self._origin = describe_origin(run.info, source, self.folder, fps)
        self._source, self._device_name, self._run = source, device_name, run
        self._midway = midway
        self._thread: WriterThread | None = None
        self._analyser: Analyser
        self._next_frame: int | None = None
        self._rows_seen = 0  # of the analyser's settled ones, by the trigger
        self._checkpoint_due = 0.0
        self._notices_shown = 0
        self._closed = False

    def add(self, result: Result, config: Config, shapes: Sequence[Shape] | None = None) -> None:
        """Hand over a result and the settings that made it. Waits while the writer is behind, and raises its error.

        `shapes` are all the marks for the video; unset, those of the functions.
        """
        self._check(result)
        thread = self._thread or self._start(result, config)
        if self._midway:
            result = analysed(result, config, self._analyser)
        cue = None
        if self._keep == "events":
            cue, self._rows_seen = Cue.of(self._analyser, self._rows_seen), len(self._analyser.settled)
        if self._options.video and shapes is None:
            shapes = shapes_of(result, config)
        if (now := time.monotonic()) >= self._checkpoint_due:
            thread.provisional = self._analyser.provisional()
            self._checkpoint_due = now + max(FLUSH_SECONDS / 2, (time.monotonic() - now) / _CHECKPOINT_SHARE)
            self._show_notices(thread)
        thread.put(QueuedFrame(result, config, array_bytes(result), shapes, cue))
        self._next_frame = result.frame + 1
        self.frames += 1

    def close(self, *, error: str | None = None) -> None:
        """Write the rest, and raise if anything failed. With `error`, the recording stays unfinished and says why."""
        thread, self._thread, self._closed = self._thread, None, True
        if thread is None:
            return
        ending: Ending = "end" if self._run.reached_end else "stopped"
        thread.provisional = self._analyser.provisional()
        thread.finish(ending if error is None else "error", error)
        self._show_notices(thread)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close(error=None if error is None else describe_failure(error))

    def _check(self, result: Result) -> None:
        if self._closed:
            raise ValueError("this recorder is closed")
        if result.digest is None or (result.image is None and (self._keep != "none" or self._options.video)):
            raise ValueError(f"a recorded run must keep {', '.join(sorted(self._options.run_keeps(self._source)))}")
        if self._next_frame not in (None, result.frame):
            raise RecordingError(f"a recording cannot jump: frame {self._next_frame} must be next, not {result.frame}")
        if not 0 <= result.time < MAX_SECONDS:
            raise RecordingError(f"frame {result.frame} is at {result.time:g} s; times must be 0 to {MAX_SECONDS:g} s")

    def _start(self, first: Result, config: Config) -> WriterThread:
        run, options = self._run, self._options
        manifest = Manifest(
            finished=False,
            first_frame=first.frame,
            midway=self._midway,
            kept_frames=self._keep != "none",
            keep=self._keep,
            around=options.around if self._keep == "events" else None,
            max_size=options.max_size,
            digest=PIPELINE_DIGEST,
            created=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            source=self._origin,
            device=self._device_name,
            versions=library_versions(),
            settings=[Change(settings_id=first.settings_id, first_frame=first.frame, tables=portable_tables(config))],
        )
        self._analyser = Analyser(config.analysis, self._origin.live) if self._midway else run.analysis
        earlier = len(run.notices) if self._midway else 0
        self._thread = WriterThread(
            self.folder, manifest, options, self._source, run.notices, earlier, self._analyser.settled
        )
        return self._thread

    def _show_notices(self, thread: WriterThread) -> None:
        """Warn of what the writer noticed. That falls to this thread, where the caller's warning filters apply."""
        for notice in thread.own_notices[self._notices_shown :]:
            self._notices_shown += 1
            warnings.warn(FramescopeWarning(notice), stacklevel=3)


def prepare(keep: frozenset[str]) -> None:
    """Load what the writer needs before a live source starts, whose frames would be dropped meanwhile."""
    for model in (Origin, Change, LogSeal, Manifest):
        model.model_rebuild()
    if "image" in keep:
        importlib.import_module("framescope.recording.format.frames")
    if "colour" in keep:
        importlib.import_module("framescope.recording.annotated")
