"""`framescope replay`, and how it and `diff` report."""

import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framescope.base.notices import Notice
from framescope.cli import options
from framescope.cli.progress import progress_bar
from framescope.cli.terminal import say
from framescope.errors import FramescopeError, FramescopeWarning

if TYPE_CHECKING:
    from framescope.recording.reader import Recording
    from framescope.replay.compare import ComparisonReport

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A recording.", show_default=False)]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the answer as JUnit XML.")]


def open_recording(folder: Path) -> "Recording":
    """Open a recording, and warn if its run was stopped early. Opening itself warns of an unfinished one."""
    from framescope.recording.reader import Recording

    recording = Recording.open(folder)
    if recording.incomplete and recording.finished:
        warnings.warn(FramescopeWarning(Notice("incomplete", recording.incomplete)), stacklevel=1)
    return recording


def replay(
    folder: Folder,
    junit: Junit = None,
    source: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Where the original file or images are, if they have moved.")
    ] = None,
    config: options.ConfigFile = None,
    preset: options.Preset = None,
    only: options.Only = None,
    assignments: options.Assignments = None,
    device: options.Device = "auto",
    frames: options.Frames = None,
    reader: options.Reader = "auto",
    fps: options.Fps = None,
) -> None:
    """Run a recording's frames again, and say where and why the results differ."""

    def compare() -> "ComparisonReport":
        from framescope.recording.origin import SourceMovedError
        from framescope.recording.reader import Recording
        from framescope.replay.run import replay_recording

        changed = any(option is not None for option in (config, preset, only, assignments))
        try:
            with progress_bar() as show_progress:
                return replay_recording(
                    Recording.open(folder),
                    device,
                    change=(lambda old: options.build_config(config, preset, only, assignments, old))
                    if changed
                    else None,
                    only=None if only is None else [name.strip().lower() for name in only.split(",")],
                    frames=options.parse_frames(frames),
                    moved_to=source,
                    reader=reader,
                    fps=fps,
                    on_frame=show_progress,
                )
        except SourceMovedError as error:
            raise SourceMovedError(f"{error}, or give its new place with --source") from None

    report_comparison(f"replay {folder}", compare, junit, [folder], [path for path in (source, config) if path])


def report_comparison(
    name: str,
    compare: Callable[[], "ComparisonReport"],
    junit: Path | None,
    folders: Sequence[Path],
    inputs: Sequence[Path] = (),
) -> None:
    """Print a comparison of these recordings, and write it as JUnit XML, but not over a source or another input."""
    from framescope.export.output import refuse_sources, replacing, sources_of

    if junit is not None:
        refuse_sources(junit, [*inputs, *(path for folder in folders for path in sources_of(folder))])
    started = time.monotonic()

    def write_junit(outcome: "ComparisonReport | Exception") -> None:
        if junit is not None:
            from framescope.replay.junit import junit_xml

            with replacing(junit) as file:
                file.write(junit_xml(name, outcome, time.monotonic() - started))

    try:
        report = compare()
    except FramescopeError as error:
        write_junit(error)  # or CI would show the last run's file
        raise
    say(*report.lines())
    write_junit(report)
    if not report.equal:
        raise typer.Exit(1)
