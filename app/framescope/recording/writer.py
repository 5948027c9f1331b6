"""Puts a recording's files on disk, in an order that leaves it readable at every moment."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from framescope.base.shapes import Shape
from framescope.capture.protocol import DEFAULT_FPS
from framescope.config.model import Config
from framescope.recording.format import folder as layout
from framescope.recording.format.columns import Encoder
from framescope.recording.format.manifest import Change, Manifest
from framescope.recording.format.settings import portable_tables, save_files
from framescope.recording.format.streams import MAX_BATCH_ROWS, StreamWriter
from framescope.results import Result

if TYPE_CHECKING:
    from framescope.recording.annotated import VideoWriter
    from framescope.recording.format.frames import KeptWriter


class Writer:
    """What a result refers to is always written before it: models, then settings, then its picture."""

    def __init__(self, folder: Path, manifest: Manifest, config: Config, *, force: bool, source: object) -> None:
        """Takes the folder over. `config` made the first result, and is the only entry of `manifest.settings`."""
        self._folder, self._manifest = folder, manifest
        self._fps = manifest.source.fps or DEFAULT_FPS
        self._encoder = Encoder()
        self._stream: StreamWriter | None = None
        self._stream_settings = -1
        self._kept: KeptWriter | None = None
        self._video: VideoWriter | None = None
        self._pending: list[Result] = []
        self._settings_saved = True
        self._frames = 0
        layout.take_folder(folder, manifest.to_bytes(), force=force, source=source)
        save_files(config, folder)

    def change_settings(self, first: Result, config: Config) -> None:
        save_files(config, self._folder)
        change = Change(settings_id=first.settings_id, first_frame=first.frame, tables=portable_tables(config))
        self._manifest.settings.append(change)
        self._settings_saved = False

    def keep_picture(self, result: Result) -> None:
        if self._kept is None or not self._kept.fits(result):
            from framescope.recording.format.frames import KeptWriter

            earlier, self._kept = self._kept, None
            if earlier is not None:
                earlier.close()
            self._kept = KeptWriter(self._folder, result, self._fps)
        self._kept.write(result)

    def annotate(self, result: Result, shapes: Iterable[Shape]) -> None:
        if self._video is None:
            from framescope.recording.annotated import VideoWriter

            source = self._manifest.source
            self._video = VideoWriter(self._folder / layout.VIDEO, result, self._fps, source.pixel_aspect, source.live)
        self._video.write(result, shapes)

    def add(self, result: Result) -> None:
        """Held in memory until `flush`."""
        has_picture = result.image is not None or result.colour is not None
        self._pending.append(dataclasses.replace(result, image=None, colour=None) if has_picture else result)

    def flush(self) -> None:
        pending, self._pending = self._pending, []
        if not self._settings_saved:
            layout.replace_manifest(self._folder, self._manifest.to_bytes())
            self._settings_saved = True
        for _, group in itertools.groupby(pending, lambda result: (result.settings_id, *result.parts)):
            while rows := list(itertools.islice(group, MAX_BATCH_ROWS)):
                self._write(rows)

    def finish(self, warnings: Sequence[str], error: str | None) -> None:
        self.flush()
        self._close_files(complete=True)
        manifest = self._manifest
        manifest.finished, manifest.frames = error is None, self._frames
        manifest.warnings, manifest.error = [*manifest.warnings, *warnings], error
        layout.replace_manifest(self._folder, manifest.to_bytes())

    def abandon(self) -> None:
        """After a failure: save what still can be, and leave the recording unfinished."""
        with contextlib.suppress(Exception):
            self.flush()
        with contextlib.suppress(Exception):
            self._close_files(complete=False)

    def _write(self, rows: list[Result]) -> None:
        batch, first = self._encoder.encode(rows), rows[0]
        if self._stream is None or first.settings_id != self._stream_settings or batch.schema != self._stream.schema:
            earlier, self._stream = self._stream, None
            if earlier is not None:
                earlier.close()
            self._stream = StreamWriter(self._folder, first.frame, batch.schema)
            self._stream_settings = first.settings_id
        self._stream.write(batch)
        self._frames += len(rows)

    def _close_files(self, complete: bool) -> None:
        with contextlib.ExitStack() as closing:
            for pictures in (self._video, self._kept):
                if pictures is not None:
                    closing.callback(pictures.close)
            if self._stream is not None:
                closing.callback(self._stream.close, complete=complete)
            self._video = self._kept = self._stream = None
