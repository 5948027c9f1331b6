"""What the terminal sees while a batch runs."""

import contextlib
import datetime
import sys
import time
from collections.abc import Callable, Iterator, Sequence

from rich import progress
from rich.console import Console

from framescope.base.messages import printable
from framescope.batch.sources import BatchSource
from framescope.batch.summary import Item

_REDRAW_SECONDS = 0.2
_LOG_SECONDS = 10  # between lines, when there is no terminal to draw a bar on
_SETTLE_SECONDS = 30
_FILE_BYTES = 200_000  # opening a file and closing its recording take about as long as decoding this much


class Progress:
    """Shows a batch's progress. The time left goes by bytes, since a file's length is unknown until it is opened."""

    def __init__(self, sources: Sequence[BatchSource], tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._files, self._ended = len(sources), 0
        self._bytes, self._bytes_done = sum(map(_weight, sources)), 0
        self._started = time.monotonic()
        self._due = self._started + (0 if sys.stderr.isatty() else _LOG_SECONDS)
        self._expected_end: float | None = None
        self._bar: progress.Progress | None = None

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        if not sys.stderr.isatty():
            yield
            return
        columns = progress.BarColumn(), progress.TextColumn("{task.description}")
        console = Console(stderr=True, soft_wrap=True)
        self._bar = progress.Progress(*columns, console=console, auto_refresh=False, transient=True)
        self._task = self._bar.add_task("starting the workers", total=None)
        with self._bar:
            yield

    def see(self, item: Item | None) -> None:
        now = time.monotonic()
        if item is not None:
            for message in _messages(item):
                self._tell(message)
            self._ended += 1
            if item.status == "done" and item.outcome is not None:
                if not self._bytes_done:  # leave out the time that the workers took to start
                    self._started = now - item.outcome.seconds
                self._bytes_done += _weight(item.source)
            else:  # it took next to no time, whatever its size
                self._bytes -= _weight(item.source)
            # The first files also build the kernels, so they say little about the rest.
            if self._bytes_done and (self._bytes_done > self._bytes / 50 or now - self._started > _SETTLE_SECONDS):
                self._expected_end = self._started + (now - self._started) * self._bytes / self._bytes_done
        if now < self._due:
            return
        text = f"{self._ended:,} of {self._files:,} sources"
        if self._expected_end is not None and self._expected_end > now:
            text += f", about {datetime.timedelta(seconds=round(self._expected_end - now))} left"
        if self._bar is not None:
            self._bar.update(self._task, description=text, completed=self._bytes_done, total=self._bytes, refresh=True)
            self._due = now + _REDRAW_SECONDS
        elif item is not None:
            self._tell(f"note: {text}")
            self._due = now + _LOG_SECONDS


def _weight(source: BatchSource) -> int:
    return source.size + _FILE_BYTES


def _messages(item: Item) -> Iterator[str]:
    assert item.outcome is not None
    error, source = item.outcome.error, item.source
    messages = [("error", error)] if error else []
    messages += [("warning", text) for text in item.outcome.warnings]
    for kind, text in messages:
        named = text.replace(source.path, source.shown) if source.path in text else f"{source.shown}: {text}"
        yield printable(f"{kind}: {named}")
