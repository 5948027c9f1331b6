"""`framescope export`."""

import contextlib
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, TextIO

import typer

from framescope.base.ranges import between, describe_frames, overlaps
from framescope.cli import options
from framescope.cli.reading import Folder, open_recording
from framescope.cli.terminal import is_standard_output, output_bytes, say, warn
from framescope.errors import SettingsError

if TYPE_CHECKING:
    from framescope.export.output import Input
    from framescope.recording.reader import Recording

FORMATS = ("jsonl", "csv", "parquet", "mot", "png")
_SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def export(
    folder: Folder,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="jsonl, csv, parquet, mot or png. Unset: by PATH, else jsonl (csv for --table)."
        ),
    ] = None,
    table: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="frames, corners, detections, tracks, crossings, visits, events, or a list such as left.corners.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="PATH", help="A file; for several PNGs, a folder.")
    ] = None,
    frames: options.Frames = None,
    best: Annotated[
        str | None, typer.Option(metavar="MEASURE", help="For png: the frame where this measure is highest.")
    ] = None,
    every: Annotated[
        str | None, typer.Option(metavar="TIME", help="With --best: one frame from each interval, such as 1s.")
    ] = None,
    timecode: Annotated[
        bool, typer.Option("--timecode", help="For the events table as csv: add start_timecode and end_timecode.")
    ] = False,
) -> None:
    """Write a recording's results or frames for other programs, to standard output unless -o is given."""
    output = None if is_standard_output(output) else output
    format = _format(format, output, usual="jsonl" if table is None else "csv")
    if table is not None and format in ("jsonl", "png"):
        raise SettingsError(f"--table goes with csv, parquet or mot, not with {format}")
    if best is not None and format != "png":
        raise SettingsError("--best goes with --format png")
    if every is not None and best is None:
        raise SettingsError("--every needs --best MEASURE")
    if timecode and (table, format) != ("events", "csv"):
        raise SettingsError("--timecode goes with --table events, as csv")
    interval = None if every is None else _seconds(every)
    start, stop = options.parse_frames(frames)

    from framescope.export import files
    from framescope.export.output import inputs_of_recording

    recording = open_recording(folder)
    whole = recording.frames
    wanted = between(whole, start, stop)
    if frames is not None and not wanted:
        raise SettingsError(f"--frames {frames} is outside the recording, which holds {describe_frames(whole)}")
    inputs = inputs_of_recording(folder)
    if format == "png":
        parts = _with_pixels(recording, wanted)
        numbers = (
            files.best_frames(recording, best, interval, parts) if best else [frame for part in parts for frame in part]
        )
        _write_pngs(recording, numbers, output, inputs)
        if best:
            _name_files(recording, numbers, best, sys.stderr if output is None else sys.stdout)
        return
    with _opened(output, inputs, binary=format == "parquet") as out:
        if format == "jsonl":
            files.write_jsonl(recording, wanted, out)
        elif format == "mot":
            files.write_mot(recording, table, wanted, out)
        elif timecode:
            files.write_events_with_timecode(recording, wanted, out)
        elif format == "csv":
            files.write_csv(recording, table or "frames", wanted, out)
        else:
            files.write_parquet(recording, table or "frames", wanted, out)


def _with_pixels(recording: "Recording", wanted: range) -> list[range]:
    """Those of the wanted frames whose pixels can be had. Warns if they are not all."""
    from framescope.recording.pictures import available_frames, what_is_kept

    parts = overlaps(available_frames(recording), wanted)
    if not parts:
        return [wanted]  # reading the first will say why it cannot be had
    if parts != [wanted]:
        warn(f"frames without pixels are left out: {what_is_kept(recording)}")
    return parts


def _write_pngs(recording: "Recording", frames: Sequence[int], output: Path | None, inputs: list["Input"]) -> None:
    from framescope.export.files import pngs

    if not frames:
        raise SettingsError("there is no frame to export: the recording is empty, or the measure never has a value")
    one_file = output is None or (output.suffix.lower() == ".png" and not output.is_dir())
    if one_file and len(frames) > 1:
        raise SettingsError(f"{len(frames)} frames need a folder: give -o DIR")
    for frame, data in pngs(recording, frames):
        path = output if one_file or output is None else output / f"frame-{frame:06d}.png"
        with _opened(path, inputs, binary=True) as out:
            out.write(data)


def _name_files(recording: "Recording", frames: Sequence[int], measure: str, stream: TextIO) -> None:
    """For a sequence of images, say which of them the best frames are."""
    for frame in frames:
        file = next(recording.results(frame)).file
        if file is None:
            return
        say(f"best {measure}: frame {frame} ({file})", stream=stream)


def _opened(output: Path | None, inputs: list["Input"], binary: bool) -> contextlib.AbstractContextManager[BinaryIO]:
    from framescope.export.output import replacing

    if output is not None:
        return replacing(output, inputs)
    if binary and sys.stdout.isatty():
        raise SettingsError("this format is not text; give -o PATH, or redirect standard output")
    return contextlib.nullcontext(output_bytes())


def _format(name: str | None, output: Path | None, usual: str) -> str:
    from framescope.base.words import nearest

    if name is None:
        suffix = output.suffix.lower().removeprefix(".") if output else ""
        return suffix if suffix in FORMATS else usual
    if name.lower() not in FORMATS:
        raise SettingsError(f"unknown format '{name}'; {nearest(name, FORMATS)}")
    return name.lower()


def _seconds(text: str) -> float:
    match = re.fullmatch(r"([0-9]{0,18}\.?[0-9]{1,18}) ?([a-z]*)", text.strip().lower())
    if not match or match[2] not in _SECONDS or float(match[1]) < 1e-9:
        raise SettingsError(f"--every takes a time above 0, such as 500ms, 1s or 2min, not '{text}'")
    return float(match[1]) * _SECONDS[match[2]]
