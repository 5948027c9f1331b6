"""`framescope report`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from framescope.cli.reading import Folder, open_recording
from framescope.cli.terminal import is_standard_output, output_bytes, say


def report(
    folder: Folder,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE.html", help="Unset: DIR-report.html, beside the recording."),
    ] = None,
) -> None:
    """Write a recording's verdict, timelines, pictures and counts as one self-contained HTML page."""
    from framescope.export.output import inputs_of_recording, replacing
    from framescope.report import render

    recording = open_recording(folder)
    if is_standard_output(output):
        output_bytes().write(render(recording))
        return
    if output is None:
        # Not inside: there it would outlive a recording that is replaced, and pass for the new one's report.
        named = Path(os.path.abspath(folder)) if folder.name in ("", "..") else folder
        output = named.with_name(f"{named.name}-report.html")
    with replacing(output, inputs_of_recording(folder)) as file:
        file.write(render(recording))
    say(f"report: {output}")
