"""`framescope diff`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framescope.cli.reading import Junit, report_comparison

if TYPE_CHECKING:
    from framescope.replay.differences import ComparisonReport


def diff(
    old: Annotated[Path, typer.Argument(metavar="DIR", help="The first recording.", show_default=False)],
    new: Annotated[Path, typer.Argument(metavar="DIR", help="The second recording.", show_default=False)],
    junit: Junit = None,
) -> None:
    """Say where and why the results of two recordings differ."""

    def compare() -> "ComparisonReport":
        from framescope.recording.reader import Recording
        from framescope.replay.diff import diff_recordings

        return diff_recordings(Recording.open(old), Recording.open(new))

    report_comparison(f"diff {old} {new}", compare, junit, [old, new])
