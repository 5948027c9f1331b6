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
from framescope.recording.format import folder as layout
from framescope.recording.format.columns import array_bytes
from framescope.recording.format.manifest import Change
from framescope.recording.format.settings import portable_tables
from framescope.recording.origin import locate, relative_to
from framescope.recording.reader import Recording
from framescope.recording.recorder import BATCH_BYTES, BATCH_ROWS
from framescope.recording.writer import Writer


def reanalyse(
    recording: Recording, folder: layout.PathLike, change: Callable[[Config], Config], *, force: bool = False
) -> Analyser:
    """`change` is called with each recorded Config; only the analysis settings of its answer are used."""
    folder = Path(folder)

    @functools.cache
    def config_of(settings_id: int) -> Config:
        old = recording.config(settings_id)
        new = change(old)
        config = dataclasses.replace(old, track=new.track, lines=new.lines, zones=new.zones, rules=new.rules)
        check_config(config)
        return config

    # All of them now, so that a mistake leaves the folder untouched.
    config, *_ = [config_of(entry.settings_id) for entry in recording.manifest.settings]
    settings_id = recording.manifest.settings[0].settings_id
    first = Change(settings_id=settings_id, first_frame=recording.frames.start, tables=portable_tables(config))
    origin = recording.manifest.source.model_copy()
    with contextlib.suppress(RecordingError):
        origin.path = locate(origin, recording.folder)
        origin.relative_path = relative_to(origin.path, folder)
    manifest = recording.manifest.model_copy(
        update={"finished": False, "frames": None, "settings": [first], "source": origin, "warnings": []}
    )

    analyser = Analyser(config.analysis, origin.live)
    with layout.writing_to(folder):
        writer = Writer(folder, manifest, config, force=force, source=recording.folder / layout.MANIFEST)
        try:
            _share_kept_frames(recording.folder, folder)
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
            writer.finish(recording.warnings, None)
        except BaseException:
            writer.abandon()
            raise
    analyser.finish()
    return analyser


def _share_kept_frames(old: Path, new: Path) -> None:
    """Hard links where the disk has them: kept frames are large, and never change."""
    for _, path in layout.numbered(old, layout.KEPT):
        with layout.open_regular(path) as file:
            try:
                os.link(path.resolve(), new / path.name)
            except OSError:
                with (new / path.name).open("xb") as copy:
                    shutil.copyfileobj(file, copy)
