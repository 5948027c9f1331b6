"""What the commands that read recordings share: opening one, and reporting a comparison."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framescope.cli.terminal import say, warn
from framescope.errors import FramescopeError

if TYPE_CHECKING:
    from framescope.export.output import Input
    from framescope.recording.reader import Recording
    from framescope.replay.differences import ComparisonReport

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A recording.", show_default=False)]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the answer as JUnit XML.")]


def open_recording(folder: Path) -> "Recording":
    """Open a recording, and warn if its run was stopped early. Opening itself warns of an unfinished one."""
    from framescope.recording.reader import Recording

    recording = Recording.open(folder)
    if recording.incomplete and recording.finished:
        warn(recording.incomplete)
    return recording


def report_comparison(
    name: str,
    compare: Callable[[], "ComparisonReport"],
    junit: Path | None,
    folders: Sequence[Path],
    inputs: Sequence["Input"] = (),
) -> None:
    """Print a comparison of these recordings, and write it as JUnit XML, but not over their inputs or those given."""
    from framescope.export.output import inputs_of_recording, refuse_inputs, replacing

    if junit is not None:
        refuse_inputs(junit, [*inputs, *(one for folder in folders for one in inputs_of_recording(folder))])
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
