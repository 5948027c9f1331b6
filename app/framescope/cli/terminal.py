"""What a command does about signals, and about a reader of its output that leaves."""

import contextlib
import os
import signal
import sys
from collections.abc import Callable, Iterator
from typing import TextIO


@contextlib.contextmanager
def stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    def handle(number: int, _: object) -> None:
        if number == signal.SIGINT:
            signal.signal(number, signal.SIG_DFL)  # a second Ctrl-C ends even a run that is stuck
        stop()

    with contextlib.ExitStack() as restore:
        for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", None)):
            # nohup asks for its signal to be ignored.
            if number == signal.SIGINT or (number and signal.getsignal(number) != signal.SIG_IGN):
                restore.callback(signal.signal, number, signal.signal(number, handle))
        yield


def say(*lines: str, stream: TextIO | None = None) -> None:
    """Print, and go on if the reader has left, as `grep -q` does: the work and its exit status must not change."""
    stream = stream or sys.stdout
    try:
        print("\n".join(lines), file=stream, flush=True)
    except BrokenPipeError:
        discard(stream)


def tell(message: str) -> None:
    # Looked up each time, since a progress bar swaps sys.stderr to keep messages above itself.
    say(message, stream=sys.stderr)


def discard(stream: TextIO) -> None:
    """For a stream whose reader has left. Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
