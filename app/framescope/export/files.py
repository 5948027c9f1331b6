"""Writes a recording in other programs' formats. Nothing here holds more than a few batches in memory."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import pyarrow as pa

from framescope.base.messages import csv_text
from framescope.base.timecode import Timecoder
from framescope.base.words import nearest
from framescope.errors import RecordingError, SettingsError
from framescope.export.json_batches import json_lines
from framescope.recording.pictures import images
from framescope.recording.reader import Recording
from framescope.recording.tables import Batches, find_list, measures, parts_that_ran, read_table

_ROW_GROUP_BYTES = 16 << 20


def write_jsonl(recording: Recording, frames: range, out: BinaryIO) -> None:
    for batch, rows in recording.batches(frames.start, frames.stop):
        out.write(json_lines(batch, rows))


def write_csv(recording: Recording, table: str, frames: range, out: BinaryIO) -> None:
    schema, batches = read_table(recording, table, frames.start, frames.stop)
    write_batches_as_csv(schema, batches, out)


def write_events_with_timecode(recording: Recording, frames: range, out: BinaryIO) -> None:
    """As CSV. The further columns are on request only, since scripts rely on those of the plain table."""
    origin = recording.manifest.source
    if origin.live or not origin.fps:
        raise SettingsError(f"{recording.folder} has no timecode, since its source is live or has no frame rate")
    timecoder = Timecoder(origin.fps, origin.timecode)
    schema, batches = read_table(recording, "events", frames.start, frames.stop)
    events = pa.Table.from_batches(list(batches), schema)
    for name in ("start", "end"):
        timecodes = [timecoder.at(seconds) for seconds in events[name].to_pylist()]
        events = events.append_column(f"{name}_timecode", pa.array(timecodes, pa.string()))
    write_batches_as_csv(events.schema, events.to_batches(), out)


def write_batches_as_csv(schema: pa.Schema, batches: Iterable[pa.RecordBatch], out: BinaryIO) -> None:
    from pyarrow import csv

    out.write(",".join(schema.names).encode() + b"\n")  # Arrow would quote the names
    for batch in batches:
        text = pa.BufferOutputStream()
        columns = [_as_text(column) if column.type == pa.string() else column for column in batch.columns]
        csv.write_csv(pa.RecordBatch.from_arrays(columns, schema=schema), text, csv.WriteOptions(include_header=False))
        out.write(text.getvalue())


def _as_text(names: pa.Array) -> pa.Array:
    return pa.array([name and csv_text(name) for name in names.to_pylist()], pa.string())


def write_parquet(recording: Recording, table: str, frames: range, out: BinaryIO) -> None:
    from pyarrow import parquet

    schema, batches = read_table(recording, table, frames.start, frames.stop)
    with parquet.ParquetWriter(out, schema) as writer:
        for group in _row_groups(batches):
            writer.write_table(pa.Table.from_batches(group, schema))


def _row_groups(batches: Batches) -> Iterator[list[pa.RecordBatch]]:
    group, size = [], 0
    for batch in batches:
        group.append(batch)
        size += batch.nbytes + 1024 * batch.num_columns  # a small batch costs more than its data
        if size >= _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def write_mot(recording: Recording, table: str | None, frames: range, out: BinaryIO) -> None:
    """Write MOTChallenge text, whose frames and pixels count from 1. Detections have the identity −1."""
    ran = parts_that_ran(recording)
    table = table or ("tracks" if "track" in ran else "detections")
    if table.rpartition(".")[2] not in ("tracks", "detections"):
        raise SettingsError(f"the mot format takes the table tracks or detections, not '{table}'")
    configs = recording.configs()
    detectors = [name for config in configs for name, one in config.instances.items() if one.function.gives_boxes]
    if not detectors:
        raise SettingsError(f"the mot format needs detections, but no detector ran in {recording.folder}")
    owner = find_list(recording, table)[0].partition(".")[0]
    if owner not in (*detectors, "track"):
        raise SettingsError(f"the mot format needs boxes, and {owner} gave none in {recording.folder}")
    for batch in read_table(recording, table, frames.start, frames.stop)[1]:
        for row in batch.to_pylist():
            box = ",".join(f"{value:.2f}" for value in (row["x"] + 1, row["y"] + 1, row["width"], row["height"]))
            out.write(f"{row['frame'] + 1},{row.get('track', -1)},{box},{row.get('score', 1):.6g},-1,-1,-1\n".encode())


def best_frames(recording: Recording, measure: str, every: float | None, frames: Iterable[range]) -> list[int]:
    """The frame with the highest measure in each interval of `every` seconds; the earliest, of equals."""
    if measure not in (known := measures(recording)):
        hint = nearest(measure, known) if known else "it holds no measures"
        raise SettingsError(f"{recording.folder} has no measure '{measure}'; {hint}")
    batches = (batch for part in frames for batch in read_table(recording, "frames", part.start, part.stop)[1])
    rows = (row for batch in batches for row in batch.select(["frame", "time", measure]).to_pylist())
    measured = (row for row in rows if row[measure] is not None)
    # A time such as 0.3 is a hair under three intervals of 0.1.
    intervals = itertools.groupby(measured, lambda row: math.floor((row["time"] + 1e-9) / every) if every else 0)
    return [max(group, key=lambda row: row[measure])["frame"] for _, group in intervals]


def pngs(recording: Recording, frames: Iterable[int]) -> Iterator[tuple[int, bytes]]:
    """The analysed grey of each frame, with its values as they are: 8 bits, or 16 for anything deeper."""
    import cv2

    for result, image in images(recording, frames):
        encoded, data = cv2.imencode(".png", image)
        if not encoded:
            raise RecordingError(f"OpenCV cannot write frame {result.frame} as PNG")
        yield result.frame, data.tobytes()
