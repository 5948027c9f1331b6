"""Writes the window's answers as CSV and as a report, with the code of `export` and `report`. Both load Arrow."""

import contextlib
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from framescope.base.fields import measures_of
from framescope.config.model import Config
from framescope.errors import RecordingError
from framescope.export.output import inputs_of_recording, inputs_of_settings, refuse_inputs, replacing
from framescope.gui.engine.findings import ClipFindings

if TYPE_CHECKING:
    from framescope.recording.reader import Recording


def tables_of(config: Config) -> dict[str, str]:
    """The tables that these settings fill, with their titles. The first is the likeliest answer."""
    asked_for = (("crossings", config.lines), ("visits", config.zones), ("events", config.rules))
    return {name: name.capitalize() for name, entries in asked_for if entries} | {"frames": "Measures of each frame"}


def check_destination(path: Path, source: object, config: Config, settings_file: Path | None) -> None:
    """Raise if writing `path` would replace the source, a recording's original, or a file behind the settings."""
    inputs = inputs_of_settings(config.to_dict())
    if settings_file is not None:
        inputs.append(settings_file)
    if isinstance(source, str | Path):
        inputs += [source, *inputs_of_recording(Path(source))]
    refuse_inputs(path, inputs)


def write_csv(findings: ClipFindings, name: str, path: Path) -> int:
    """Write one table, and return its number of rows."""
    import pyarrow as pa

    from framescope.analysis.tables import table_of_rows
    from framescope.export.files import write_batches_as_csv

    if name == "frames":
        frames = findings.columns["frame"]
        columns = {"frame": pa.array(frames), "time": pa.array(findings.columns["time"])}
        declared = measures_of(findings.config.part_types)
        for measure, values in findings.columns.items():
            if "." in measure:
                dtype = declared[measure].dtype if measure in declared else np.float64
                columns[measure] = pa.array(np.nan_to_num(values).astype(dtype), mask=~np.isfinite(values))
        if files := findings.history.files:
            columns["file"] = pa.array([files.get(frame) for frame in frames.tolist()], pa.string())
        table = pa.table(columns)
    else:
        table = table_of_rows(name, getattr(findings.summary.tables, name))
    with replacing(path) as file:
        write_batches_as_csv(table.schema, table.to_batches(1 << 16), file)
    return int(table.num_rows)


def write_report(folder: Path, config: Config | None, path: Path, made_from: "Recording | None" = None) -> Path:
    """Write the report of a recording, with the tracking, lines, zones and rules of `config` if that is given.

    `made_from` is the recording whose frames were analysed again to make this one.
    """
    from framescope.recording.origin import locate
    from framescope.recording.reader import Recording
    from framescope.recording.reanalyse import reanalyse
    from framescope.report import render

    recording = Recording.open(folder)
    if made_from is not None:
        origin = recording.manifest.source = made_from.manifest.source.model_copy()
        with contextlib.suppress(RecordingError):  # then the pictures are among the kept frames
            origin.path = locate(origin, made_from.folder)
        recording.incomplete = made_from.incomplete
    with tempfile.TemporaryDirectory(prefix="framescope-", ignore_cleanup_errors=True) as scratch:
        if config is not None and config.analysis != recording.config().analysis:
            reanalyse(recording, Path(scratch, folder.name), lambda _: config)
            recording = Recording.open(Path(scratch, folder.name))
        page = render(recording)
    with replacing(path) as file:
        file.write(page)
    return path
