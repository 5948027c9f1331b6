"""Records a run's results from a thread of its own."""

import datetime
import importlib
import logging
import shutil
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import Self

from framescope.analysis.analyser import Analyser
from framescope.base.shapes import Shape
from framescope.capture import SourceInfo
from framescope.capture.protocol import DEFAULT_FPS
from framescope.config.model import Config
from framescope.errors import RecordingError
from framescope.overlay.gather import shapes_of
from framescope.recording.derived import analysed
from framescope.recording.format import folder as layout
from framescope.recording.format.columns import MAX_SECONDS, array_bytes
from framescope.recording.format.manifest import Change, Manifest, Origin, library_versions
from framescope.recording.format.settings import portable_tables
from framescope.recording.origin import can_be_read_again, describe_origin
from framescope.recording.writer import Writer
from framescope.results import Result

# A crash loses what waits for the writer, what the writer has taken, and what it has not flushed: under a second.
FLUSH_SECONDS = 0.4
BACKLOG_SECONDS = 0.15
BATCH_BYTES, BATCH_ROWS = 8 << 20, 1024  # enough work to be worth waking the writer for
BACKLOG_BYTES, BACKLOG_ROWS, BACKLOG_PICTURES = 48 << 20, 4096, 32

_Entry = tuple[Result, Config, Sequence[Shape] | None, int]  # the last is the bytes that its parts hold


def names_to_keep(source: object, *, keep_frames: bool = False, video: bool = False) -> frozenset[str]:
    """What `Pipeline.run(source, keep=...)` must keep for a Recorder with these options."""
    image = keep_frames or video or not can_be_read_again(source)
    return frozenset(["digest", *["image"] * image, *["colour"] * video])


class Recorder:
    """Takes consecutive results of one run. The folder is left as it is until the first one comes.

    Frames are kept, whatever `keep_frames` says, when the source cannot be read again. `fps` is the one given to
    `Pipeline.run`. `midway` says that the run analysed frames before the first one added; unset, that is assumed
    unless it is frame 0.
    """

    def __init__(
        self,
        folder: layout.PathLike,
        info: SourceInfo,
        source: object,
        device_name: str,
        *,
        keep_frames: bool = False,
        video: bool = False,
        force: bool = False,
        fps: float | None = None,
        midway: bool | None = None,
    ) -> None:
        self.folder = Path(folder)
        layout.check_folder(folder, force=force, source=source)
        self.keep_frames = keep_frames or info.live or not can_be_read_again(source)
        self.video = video
        self.frames = 0  # added so far
        self._origin = describe_origin(info, source, self.folder, fps)
        self._source, self._device_name, self._force, self._midway = source, device_name, force, midway
        self._pictures = self.keep_frames or video
        self._next_frame: int | None = None

        self._changed = threading.Condition()
        self._waiting: list[_Entry] = []
        self._waiting_bytes = 0
        self._most_rows = BACKLOG_PICTURES if self.keep_frames and not video else 4 if video else BACKLOG_ROWS
        self._ending: tuple[Sequence[str], str | None] | None = None
        self._failure: BaseException | None = None
        self._thread = threading.Thread(target=self._run, name="framescope-recorder", daemon=True)
        self._thread.start()

    @property
    def keep(self) -> frozenset[str]:
        """The names that the run must keep."""
        return names_to_keep(self._source, keep_frames=self.keep_frames, video=self.video)

    def add(self, result: Result, config: Config, shapes: Sequence[Shape] | None = None) -> None:
        """Hand over a result and the settings that made it. Waits while the writer is behind, and raises its error.

        `shapes` are all the marks for the video; unset, those of the functions.
        """
        if result.digest is None or (self._pictures and result.image is None):
            raise ValueError(f"a recorded run must keep {', '.join(sorted(self.keep))}")
        if self._next_frame not in (None, result.frame):
            raise RecordingError(f"a recording cannot jump: frame {self._next_frame} must be next, not {result.frame}")
        if not 0 <= result.time < MAX_SECONDS:
            raise RecordingError(f"frame {result.frame} is at {result.time:g} s; times must be 0 to {MAX_SECONDS:g} s")
        size = array_bytes(result)
        with self._changed:
            while self._failure is None and self._is_full():
                self._changed.wait(0.1)  # in slices, since Windows delivers Ctrl-C only between them
            if self._failure is not None:
                raise self._failure
            if self._ending is not None:
                raise ValueError("this recorder is closed")
            self._waiting.append((result, config, shapes, size))
            self._waiting_bytes += size + (0 if result.image is None else result.image.nbytes)
            if self._has_a_batch() or not self.frames:
                self._changed.notify_all()
        self._next_frame = result.frame + 1
        self.frames += 1

    def close(self, warnings: Sequence[str] = (), error: str | None = None) -> None:
        """Write the rest, and raise if anything failed. With `error`, the recording stays unfinished and says why."""
        with self._changed:
            if self._ending is not None:
                return
            self._ending = (list(warnings), error)
            self._changed.notify_all()
        self._thread.join()
        if self._failure is not None:
            raise self._failure

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close(error=None if error is None else str(error) or type(error).__name__)

    def _is_full(self) -> bool:
        return len(self._waiting) >= self._most_rows or self._waiting_bytes >= BACKLOG_BYTES

    def _has_a_batch(self) -> bool:
        return len(self._waiting) >= (1 if self._pictures else BATCH_ROWS) or self._waiting_bytes >= BATCH_BYTES

    # Everything below runs on the writer's thread.

    def _run(self) -> None:
        self._writer: Writer | None = None
        try:
            with layout.writing_to(self.folder):
                self._write_until_closed()
        except BaseException as failure:
            if self._writer is not None:
                self._writer.abandon()
            with self._changed:
                self._failure, self._waiting = failure, []
                self._changed.notify_all()

    def _write_until_closed(self) -> None:
        due, unflushed, settings_id = time.monotonic() + FLUSH_SECONDS, 0, -1
        while True:
            entries, ending = self._take(due)
            for result, config, shapes, size in entries:
                if self._writer is None:
                    self._writer, due = self._start(result, config), 0  # the first result is flushed at once
                elif result.settings_id != settings_id:
                    self._writer.change_settings(result, config)
                settings_id = result.settings_id
                if self._pictures:
                    self._write_pictures(self._writer, result, config, shapes)
                self._writer.add(result if self._analyser is None else analysed(result, config, self._analyser))
                unflushed += size
                if self._pictures and (unflushed >= BATCH_BYTES or time.monotonic() >= due):
                    self._writer.flush()
                    due, unflushed = time.monotonic() + FLUSH_SECONDS, 0
            if not self._pictures or time.monotonic() >= due:
                due, unflushed = time.monotonic() + FLUSH_SECONDS, 0
                if self._writer is not None:
                    self._writer.flush()
            if ending is not None:
                if self._writer is not None:
                    self._writer.finish(*ending)
                return

    def _take(self, due: float) -> tuple[list[_Entry], tuple[Sequence[str], str | None] | None]:
        with self._changed:
            if self._ending is None and not self._has_a_batch():
                self._changed.wait(max(due - time.monotonic(), 0))
            entries, self._waiting, self._waiting_bytes = self._waiting, [], 0
            self._changed.notify_all()
            return entries, self._ending

    def _write_pictures(self, writer: Writer, result: Result, config: Config, shapes: Sequence[Shape] | None) -> None:
        started = time.monotonic()
        if self.keep_frames:
            writer.keep_picture(result)
        if self.video:
            writer.annotate(result, shapes_of(result, config) if shapes is None else shapes)
        # Averaged, so that one slow write does not shrink the backlog just when it is needed.
        self._picture_seconds += (time.monotonic() - started - self._picture_seconds) / 16
        self._most_rows = min(max(int(BACKLOG_SECONDS / self._picture_seconds), 1), BACKLOG_PICTURES)

    def _start(self, first: Result, config: Config) -> Writer:
        self._picture_seconds = BACKLOG_SECONDS / self._most_rows
        manifest = Manifest(
            finished=False,
            first_frame=first.frame,
            midway=bool(first.frame or first.settings_id) if self._midway is None else self._midway,
            kept_frames=self.keep_frames,
            created=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            source=self._origin,
            device=self._device_name,
            versions=library_versions(),
            settings=[Change(settings_id=first.settings_id, first_frame=first.frame, tables=portable_tables(config))],
        )
        # Tracks and rules start afresh with the recording, so that they follow from its own frames alone.
        self._analyser = Analyser(config.analysis, self._origin.live) if manifest.midway else None
        writer = Writer(self.folder, manifest, config, force=self._force, source=self._source)
        if self._origin.live:
            logging.getLogger(__name__).info(_disk_forecast(self.folder, first, self._origin.fps or DEFAULT_FPS))
        return writer


def prepare(keep: frozenset[str]) -> None:
    """Load what the writer needs before a live source starts, whose frames would be dropped meanwhile."""
    for model in (Origin, Change, Manifest):
        model.model_rebuild()
    if "image" in keep:
        importlib.import_module("framescope.recording.format.frames")
    if "colour" in keep:
        importlib.import_module("framescope.recording.annotated")


def _disk_forecast(folder: Path, first: Result, fps: float) -> str:
    rate = first.width * first.height * (1 if first.bits == 8 else 2) * fps
    free = shutil.disk_usage(folder).free
    return (
        f"keeping the frames fills the disk at up to {rate / 1e6:.3g} MB/s ({rate * 3600 / 1e9:,.1f} GB an hour, "
        f"typically half that); the {free / 1e9:,.1f} GB free last at least {free / rate / 3600:,.1f} hours"
    )
