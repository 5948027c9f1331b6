"""A progress bar on standard error, when that is a terminal."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

_REDRAW_SECONDS = 0.2


@contextlib.contextmanager
def progress_bar(wanted: bool = True) -> Iterator[Callable[[int, int | None], None]]:
    """Gives a function to call with the frames done and the frames expected. It is cheap enough for every frame."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "frames",
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("", total=None)
    due = 0.0

    def show(done: int, total: int | None) -> None:
        nonlocal due
        if time.monotonic() >= due:
            # Headers can promise too few frames.
            bar.update(task, completed=done, total=total and max(total, done), refresh=True)
            due = time.monotonic() + _REDRAW_SECONDS

    with bar:
        yield show
