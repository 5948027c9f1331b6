"""Ends a command cleanly on Ctrl-C and other signals."""

import contextlib
import select
import signal
import sys
from collections.abc import Callable, Iterator
from typing import TextIO

from framescope.cli.terminal import discard, tell

_STALL_SECONDS = 3.0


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


@contextlib.contextmanager
def stalled_output_timeout() -> Iterator[Callable[[], None]]:
    """Gives a function for a signal handler. After it, output that nobody reads for a few seconds is discarded.

    Otherwise a run that was asked to stop would wait for ever in a write to a full pipe. Windows has no such alarm.
    """
    if sys.platform == "win32":
        yield lambda: None
        return

    def give_up(number: int, _: object) -> None:
        for stream in (sys.stdout, sys.stderr):
            if not select.select([], [stream.fileno()], [], 0)[1]:
                discard(stream)  # Python then tries the interrupted write again, and it succeeds
                stalled.append(stream)

    def start() -> None:
        if not signal.getitimer(signal.ITIMER_REAL)[1]:
            signal.setitimer(signal.ITIMER_REAL, _STALL_SECONDS, _STALL_SECONDS)

    stalled: list[TextIO] = []
    earlier = signal.signal(signal.SIGALRM, give_up)
    try:
        yield start
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
        if stalled:
            tell("warning: the reader of the output had stalled, so its end is lost and its last line may be cut")
