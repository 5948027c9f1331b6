"""Writes a recording again with other tracking, lines, zones and rules. No pixel is read."""

import contextlib
import dataclasses
import functools
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from framescope.analysis.analyser import Analyser
from framescope.config.check import check_config
from framescope.config.model import Config
from framescope.errors import RecordingError
from framescope.recording.derived import analysed
from framescope.recording.format import layout
from framescope.recording.format.encoder import array_bytes
from framescope.recording.format.folder import check_folder, writing_to
from framescope.recording.format.kept import file_entry, kept_files
from framescope.recording.format.manifest import FORMAT_VERSION, Change
from framescope.recording.format.settings import portable_tables
from framescope.recording.origin import locate, relative_to
from framescope.recording.reader import Recording
from framescope.recording.writer import BATCH_BYTES, BATCH_ROWS, Writer


def reanalyse(
    recording: Recording, folder: layout.PathLike, change: Callable[[Config], Config], *, force: bool = False
) -> Analyser:
    """Write the new recording. `change` is called with each recorded Config; only its analysis settings are used."""
    folder = Path(folder)

    @functools.cache
    def config_of(settings_id: int) -> Config:
        old = recording.config(settings_id)
        new = change(old)
        config = dataclasses.replace(old, track=new.track, lines=new.lines, zones=new.zones, rules=new.rules)
        check_config(config)
        return config

    for entry in recording.manifest.settings:  # check them all now, so that a mistake leaves the folder untouched
        config_of(entry.settings_id)
    settings_id = recording.manifest.settings[0].settings_id
    config = config_of(settings_id)
    first = Change(settings_id=settings_id, first_frame=recording.frames.start, tables=portable_tables(config))
    origin = recording.manifest.source.model_copy()
    with contextlib.suppress(RecordingError):
        origin.path = locate(origin, recording.folder)
        origin.relative_path = relative_to(origin.path, folder)
    if origin.path is not None:
        check_folder(folder, force=force, source=origin.path)
    old = recording.manifest
    manifest = old.model_copy(update={"format_version": FORMAT_VERSION, "settings": [first], "source": origin})
    manifest.finished, manifest.ended, manifest.error, manifest.frames = False, None, None, None
    manifest.warnings, manifest.logs = [], {}

    analyser = Analyser(config.analysis, origin.live)
    with writing_to(folder):
        source = recording.folder / layout.MANIFEST
        writer = Writer(folder, manifest, config, force=force, source=source, omit=recording.unstored_columns())
        try:
            writer.add_notices(recording.notices)
            _share_kept_frames(recording, folder, writer)
            unflushed = 0
            for count, result in enumerate(recording, 1):
                if result.settings_id != settings_id:
                    settings_id = result.settings_id
                    writer.change_settings(result, config_of(settings_id))
                writer.add(analysed(result, config_of(settings_id), analyser))
                unflushed += array_bytes(result)
                if unflushed >= BATCH_BYTES or count % BATCH_ROWS == 0:
                    writer.flush()
                    unflushed = 0
            writer.add_rows(analyser.settled, analyser.provisional())
        except BaseException as error:
            writer.abandon(error)
            raise
        # It ends as the old one did, and promises as many frames, so that what was incomplete stays so.
        if old.finished and not recording.finished and len(recording) == old.frames:
            writer.finish("error", recording.incomplete)
        else:
            writer.finish((old.ended or "end") if old.finished else old.ended, old.error, frames=old.frames)
    return analyser


def _share_kept_frames(recording: Recording, folder: Path, writer: Writer) -> None:
    """Make hard links where the disk has them, since kept frames are large and never change."""
    paths = [path for _, path in layout.numbered(recording.folder, layout.KEPT)]
    if recording.manifest.may_have_holes:
        files = kept_files(recording.folder, recording.manifest, recording.frames)
        paths = [recording.folder / layout.kept_name(frames.start) for frames in files]
        writer.logs[layout.KEPT_LOG].append(map(file_entry, files))
    for path in paths:
        with layout.open_regular(path) as file:
            try:
                os.link(path.resolve(), folder / path.name)
            except OSError:
                with (folder / path.name).open("xb") as copy:
                    shutil.copyfileobj(file, copy)
