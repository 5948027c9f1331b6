"""Puts a recording's files on disk, in an order that leaves it readable at every moment."""

import contextlib
import dataclasses
import itertools
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from framescope.analysis.parts import AnalysisRow
from framescope.base.files import atomic_write
from framescope.base.messages import redact
from framescope.base.notices import Notice
from framescope.base.shapes import Shape
from framescope.capture.protocol import DEFAULT_FPS
from framescope.config.model import Config
from framescope.recording.format import layout
from framescope.recording.format.encoder import Encoder
from framescope.recording.format.folder import replace_manifest, taking_folder
from framescope.recording.format.kept import FILES_IN_LIMIT, FrameStore
from framescope.recording.format.logs import LogWriter, as_lines
from framescope.recording.format.manifest import MOST_WARNINGS, Change, Ending, Manifest, describe_failure
from framescope.recording.format.results import FULL_BYTES, MOST_ROWS_AT_ONCE, ResultsWriter
from framescope.recording.format.settings import portable_tables, save_files
from framescope.recording.rows import log_entries
from framescope.results import Result

if TYPE_CHECKING:
    from framescope.recording.annotated import VideoWriter

BATCH_BYTES, BATCH_ROWS = 8 << 20, 1024  # enough results to be worth a flush
_ENDING_BYTES = 1024  # more than the manifest and the logs grow by when the run ends


class Writer:
    """Writes what a result refers to before the result: copied files, then settings, then its picture.

    Making one takes the folder over, and locks it. `config` made the first result, and is the only entry of
    `manifest.settings`. `warn` gets the writer's own notices, to show them and to pass them to `add_notices`.
    """

    def __init__(
        self,
        folder: Path,
        manifest: Manifest,
        config: Config,
        *,
        force: bool,
        source: object,
        warn: Callable[[Notice], None] = lambda notice: None,
        omit: Collection[str] = (),
    ) -> None:
        self._folder, self._manifest = folder, manifest
        self._encoder = Encoder(omit)
        limit = manifest.max_size
        self._results = ResultsWriter(folder, min(FULL_BYTES, limit // FILES_IN_LIMIT) if limit else FULL_BYTES)
        # At thousands of frames a second, one batch is compressed while the next is encoded.
        self._compressor = ThreadPoolExecutor(1, "framescope-compress")
        self._compressing: Future[None] | None = None
        self.logs = {name: LogWriter(folder, name) for name in layout.LOGS}
        self.frames = FrameStore(folder, manifest, self.logs[layout.KEPT_LOG], warn)
        self._video: VideoWriter | None = None
        self._pending: list[Result] = []
        self._provisional: Sequence[AnalysisRow] = []
        self._warnings: list[str] = []
        self._settings_saved = True
        self._count = 0
        with contextlib.ExitStack() as lock:
            lock.enter_context(taking_folder(folder, manifest.to_bytes(), force=force, source=source))
            self._copies = save_files(config, folder)
            self._keep_within_limit()
            self._lock = lock.pop_all()

    def change_settings(self, first: Result, config: Config) -> None:
        self._copies |= save_files(config, self._folder)
        change = Change(settings_id=first.settings_id, first_frame=first.frame, tables=portable_tables(config))
        self._manifest.settings.append(change)
        self._settings_saved = False

    def annotate(self, result: Result, shapes: Iterable[Shape]) -> None:
        if self._video is None:
            from framescope.recording.annotated import VideoWriter

            source = self._manifest.source
            fps = source.fps or DEFAULT_FPS
            self._video = VideoWriter(self._folder / layout.VIDEO, result, fps, source.pixel_aspect, source.live)
        self._video.write(result, shapes)

    def add(self, result: Result) -> None:
        """Hold a result in memory until `flush`."""
        has_picture = result.image is not None or result.colour is not None
        self._pending.append(dataclasses.replace(result, image=None, colour=None) if has_picture else result)

    def add_notices(self, notices: Sequence[Notice]) -> None:
        self.logs[layout.NOTICE_LOG].append(map(dataclasses.asdict, notices))
        self._warnings += [notice.text for notice in notices[: MOST_WARNINGS - len(self._warnings)]]

    def add_rows(self, settled: Sequence[AnalysisRow], provisional: Sequence[AnalysisRow]) -> None:
        """Store the crossings, visits and events that have become final, and replace those that can still change."""
        self.logs[layout.ROW_LOG].append(log_entries(settled))
        if provisional != self._provisional:
            with atomic_write(self._folder / layout.PROVISIONAL_ROWS) as file:
                file.write(as_lines(log_entries(provisional)))
            self._provisional = provisional

    def flush(self, *, wait: bool = True) -> None:
        """Write the results. Without `wait`, the last batch may be on its way; the next flush raises its error."""
        pending, self._pending = self._pending, []
        if not self._settings_saved:
            replace_manifest(self._folder, self._manifest.to_bytes())
            self._settings_saved = True
        for _, group in itertools.groupby(pending, lambda result: (result.settings_id, *result.parts)):
            while rows := list(itertools.islice(group, MOST_ROWS_AT_ONCE)):
                batch = self._encoder.encode(rows)
                self._wait_for_compressor()
                self._compressing = self._compressor.submit(
                    self._results.write, batch, rows[0].frame, rows[0].settings_id
                )
                self._count += len(rows)
        if wait:
            self._wait_for_compressor()
        self._keep_within_limit()

    def finish(self, ending: Ending | None, error: str | None = None, *, frames: int | None = None) -> None:
        """Complete the files, and say in the manifest how the run ended. `frames` is a count to state instead."""
        with self._lock:
            self.flush()
            self._close_files()
            self.logs[layout.ROW_LOG].append(log_entries(self._provisional))
            manifest = self._manifest
            self._state_ending(ending, error)
            manifest.frames, manifest.warnings = frames or self._count, self._warnings
            self._keep_within_limit(sum(map(len, self._warnings)))
            manifest.logs = {name: log.seal() for name, log in self.logs.items() if log.size}
            replace_manifest(self._folder, manifest.to_bytes())
            (self._folder / layout.PROVISIONAL_ROWS).unlink(missing_ok=True)

    def abandon(self, failure: BaseException) -> None:
        """After a failure of its own: save what still can be, and leave the recording unfinished."""
        with self._lock:
            with contextlib.suppress(Exception):
                self.flush()
            with contextlib.suppress(Exception):
                self._close_files()
            with contextlib.suppress(Exception):
                self._state_ending("error", describe_failure(failure))
                replace_manifest(self._folder, self._manifest.to_bytes())

    def _state_ending(self, ending: Ending | None, error: str | None) -> None:
        self._manifest.finished = ending in ("end", "stopped")
        self._manifest.ended = ending
        self._manifest.error = error and redact(error)  # another library's error may quote a URL with its password

    def _wait_for_compressor(self) -> None:
        compressing, self._compressing = self._compressing, None
        if compressing is not None:
            compressing.result()

    def _keep_within_limit(self, spare_bytes: int = 0) -> None:
        if self._manifest.max_size is not None:
            paths = [self._folder / name for name in (layout.MANIFEST, layout.VIDEO, layout.PROVISIONAL_ROWS)]
            files = sum(os.path.getsize(path) for path in (*paths, *self._copies) if path.exists())
            logs = sum(log.size for log in self.logs.values())
            self.frames.leave_room_for(self._results.size + files + logs + _ENDING_BYTES + spare_bytes)

    def _close_files(self) -> None:
        self._compressor.shutdown()
        with contextlib.ExitStack() as closing:
            if self._video is not None:
                closing.callback(self._video.close)
                self._video = None
            closing.callback(self.frames.close)
            closing.callback(self._results.close)
