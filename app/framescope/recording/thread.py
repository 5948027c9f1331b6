"""The thread that writes a recording, and the bounded queue that holds the run back when the disk is too slow."""

import dataclasses
import logging
import shutil
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from framescope.analysis.parts import AnalysisRow
from framescope.base.notices import Notice
from framescope.base.shapes import Shape
from framescope.capture.protocol import DEFAULT_FPS
from framescope.config.model import Config
from framescope.recording.format.folder import writing_to
from framescope.recording.format.manifest import Ending, Manifest
from framescope.recording.hindsight import keep_missed_frames
from framescope.recording.options import RecordOptions
from framescope.recording.trigger import Cue, Trigger, spans_of
from framescope.recording.writer import BATCH_BYTES, BATCH_ROWS, Writer
from framescope.results import Result

# A crash loses what waits for the writer, what the writer has taken, and what it has not flushed: under a second.
FLUSH_SECONDS = 0.4
BACKLOG_SECONDS = 0.15
_PICTURE_BATCH_BYTES = 32 << 10  # enough to wake the writer for; only tiny pictures do not reach it alone
BACKLOG_BYTES, BACKLOG_ROWS, BACKLOG_PICTURES = 48 << 20, 4096, 32
_FIRST_VIDEO_BACKLOG = 4  # pictures, until the encoder's speed is known


class QueuedFrame(NamedTuple):
    result: Result
    config: Config
    size: int  # the bytes that the result's parts hold
    shapes: Sequence[Shape] | None  # for the video
    cue: Cue | None  # for the trigger


class WriterThread:
    """`notices` and `settled` are lists that the run appends to. The thread stores what is new in them at each flush.

    It does so even while no frame comes, which is when a lost stream is reported.
    """

    def __init__(
        self,
        folder: Path,
        manifest: Manifest,
        options: RecordOptions,
        source: object,
        notices: list[Notice],
        earlier_notices: int,
        settled: list[AnalysisRow],
    ) -> None:
        self.provisional: Sequence[AnalysisRow] = []  # the run replaces it now and then
        self.own_notices: list[Notice] = []  # what the writer noticed, for the run to show
        self._folder, self._manifest, self._options, self._source = folder, manifest, options, source
        self._notices, self._settled = notices, settled
        self._has_pictures = manifest.kept_frames or options.video

        self._changed = threading.Condition()  # guards this group
        self._waiting: list[QueuedFrame] = []
        self._waiting_bytes = 0
        self._most_waiting = BACKLOG_PICTURES if self._has_pictures else BACKLOG_ROWS
        if options.video:
            self._most_waiting = _FIRST_VIDEO_BACKLOG
        self._ending: tuple[Ending, str | None] | None = None
        self._failure: BaseException | None = None

        # The rest belongs to the thread.
        self._writer: Writer | None = None
        self._trigger: Trigger | None = None
        self._settings_id = manifest.settings[0].settings_id
        self._notices_stored = earlier_notices  # those are from before the recording began
        self._own_notices_stored = self._rows_stored = 0
        self._flush_due, self._unflushed_bytes = 0.0, 0  # the first result is flushed at once
        self._picture_seconds = BACKLOG_SECONDS / self._most_waiting
        self._thread = threading.Thread(target=self._run, name="framescope-recorder", daemon=True)
        self._thread.start()

    def put(self, frame: QueuedFrame) -> None:
        """Wait while the queue is full. Raises the error that ended the thread."""
        image = frame.result.image
        with self._changed:
            while self._failure is None and self._is_full():
                self._changed.wait(0.1)  # in slices, since Windows delivers Ctrl-C only between them
            if self._failure is not None:
                raise self._failure
            self._waiting.append(frame)
            self._waiting_bytes += frame.size + (0 if image is None else image.nbytes)
            if self._has_work():
                self._changed.notify_all()

    def finish(self, ending: Ending, error: str | None) -> None:
        with self._changed:
            self._ending = (ending, error)
            self._changed.notify_all()
        self._thread.join()
        if self._failure is not None:
            raise self._failure

    def _is_full(self) -> bool:
        return len(self._waiting) >= self._most_waiting or self._waiting_bytes >= BACKLOG_BYTES

    def _has_work(self) -> bool:
        if self._ending is not None or (self._waiting and self._writer is None):
            return True
        if self._has_pictures:
            return 2 * len(self._waiting) >= self._most_waiting or self._waiting_bytes >= _PICTURE_BATCH_BYTES
        return len(self._waiting) >= BATCH_ROWS or self._waiting_bytes >= BATCH_BYTES

    # Everything below runs on the thread.

    def _run(self) -> None:
        try:
            with writing_to(self._folder):
                self._write_until_finished()
        except BaseException as failure:
            if self._writer is not None:
                self._writer.abandon(failure)
            with self._changed:
                self._failure, self._waiting = failure, []
                self._changed.notify_all()

    def _write_until_finished(self) -> None:
        while True:
            frames, ending = self._take()
            if frames or self._writer is not None:
                writer = self._writer or self._start(frames[0])
                self._write(writer, frames)
                if ending is not None:
                    self._finish(writer, *ending)
            if ending is not None:
                return

    def _take(self) -> tuple[list[QueuedFrame], tuple[Ending, str | None] | None]:
        with self._changed:
            timeout = None if self._writer is None else max(self._flush_due - time.monotonic(), 0)
            self._changed.wait_for(self._has_work, timeout)
            frames, self._waiting, self._waiting_bytes = self._waiting, [], 0
            self._changed.notify_all()
            return frames, self._ending

    def _start(self, first: QueuedFrame) -> Writer:
        manifest, warn = self._manifest, self.own_notices.append
        fps = manifest.source.fps or DEFAULT_FPS
        self._writer = Writer(
            self._folder, manifest, first.config, force=self._options.force, source=self._source, warn=warn
        )
        if manifest.around is not None:
            self._trigger = Trigger(manifest.around, first.result, fps, warn)
        elif manifest.source.live and manifest.kept_frames and manifest.max_size is None:
            logging.getLogger(__name__).info(_disk_forecast(self._folder, first.result, fps))
        return self._writer

    def _write(self, writer: Writer, frames: list[QueuedFrame]) -> None:
        for frame in frames:
            result = frame.result
            if result.settings_id != self._settings_id:
                self._settings_id = result.settings_id
                writer.change_settings(result, frame.config)
            if self._has_pictures:
                self._write_with_pictures(writer, frame)
            else:
                writer.add(result)
        if time.monotonic() >= self._flush_due:
            self._flush(writer)
        elif not self._has_pictures:
            self._flush(writer, wait=False)
        # The lead-in of an event is written in spare time, so that no live frame is dropped for it.
        while not self._waiting and time.monotonic() < self._flush_due and self._keep_chosen_frame(writer):
            pass

    def _write_with_pictures(self, writer: Writer, frame: QueuedFrame) -> None:
        result, started = frame.result, time.monotonic()
        if self._trigger is not None and frame.cue is not None:
            self._trigger.add(dataclasses.replace(result, parts={}, colour=None), frame.cue)
            while self._keep_chosen_frame(writer) and self._trigger.is_overfull:
                pass
        elif self._manifest.kept_frames:
            writer.frames.write(result)
        if frame.shapes is not None and self._options.video:
            writer.annotate(result, frame.shapes)
        now = time.monotonic()
        # Averaged, so that one slow write does not shrink the backlog just when it is needed.
        self._picture_seconds += (now - started - self._picture_seconds) / 16
        pictures = BACKLOG_SECONDS / max(self._picture_seconds, BACKLOG_SECONDS / BACKLOG_PICTURES)
        self._most_waiting = max(round(pictures), 1)

        writer.add(result)
        self._unflushed_bytes += frame.size
        if self._unflushed_bytes >= BATCH_BYTES or now >= self._flush_due + BACKLOG_SECONDS:
            self._flush(writer)

    def _keep_chosen_frame(self, writer: Writer) -> bool:
        """Write the next frame that the trigger has chosen. False if there is none."""
        frame = self._trigger.take() if self._trigger else None
        if frame is not None:
            writer.frames.write(frame)
        return frame is not None

    def _flush(self, writer: Writer, *, wait: bool = True) -> None:
        self._store_notices(writer)
        provisional = self.provisional  # before the settled rows, so that one that settles now is in either
        settled = self._settled[self._rows_stored :]
        writer.add_rows(settled, provisional)
        self._rows_stored += len(settled)
        writer.flush(wait=wait)
        self._flush_due, self._unflushed_bytes = time.monotonic() + FLUSH_SECONDS, 0

    def _store_notices(self, writer: Writer) -> None:
        of_run, own = self._notices[self._notices_stored :], self.own_notices[self._own_notices_stored :]
        writer.add_notices([*of_run, *own])
        self._notices_stored += len(of_run)
        self._own_notices_stored += len(own)

    def _finish(self, writer: Writer, ending: Ending, error: str | None) -> None:
        self._flush(writer)
        if self._trigger is not None:
            self._trigger.end()
            while self._keep_chosen_frame(writer):
                pass
            if ending == "end" and not self._manifest.source.live:
                spans = spans_of([*self._settled, *self.provisional])
                keep_missed_frames(self._folder, writer.frames, spans, self.own_notices.append)
        self._store_notices(writer)
        writer.finish(ending, error)


def _disk_forecast(folder: Path, first: Result, fps: float) -> str:
    rate = first.width * first.height * (1 if first.bits == 8 else 2) * fps
    free = shutil.disk_usage(folder).free
    return (
        f"keeping the frames fills the disk at up to {rate / 1e6:.3g} MB/s ({rate * 3600 / 1e9:,.1f} GB an hour, "
        f"typically half that); the {free / 1e9:,.1f} GB free last at least {free / rate / 3600:,.1f} hours. "
        "See --keep and --max-size"
    )
