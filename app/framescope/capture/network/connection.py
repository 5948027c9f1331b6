"""This process's end of `relay.py`."""

import contextlib
import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from framescope.capture.protocol import ReaderContext


class Connection:
    """One connection to a stream. `header` is None if it failed; `error` says why it failed or ended, if known."""

    def __init__(
        self, url: str, reader: str, tls: dict[str, str], context: ReaderContext, open_seconds: float, timeout: float
    ) -> None:
        """It may be silent for `open_seconds` until its first packet, and then for `timeout`."""
        self.header: dict[str, Any] | None = None
        self.error: str | None = None
        self.reach: tuple[float, float] | None = None  # at a file's end: the seconds that came, and that it states
        self.arrived = 0.0  # when the latest message reached this machine, by time.perf_counter
        self._context = context
        # -P keeps the script's own folder off the import path. Ctrl-C is for the parent alone to act on.
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("relay.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._requests, self._answers = self._process.stdin, self._process.stdout
        context.interrupt = self._process.kill
        with contextlib.suppress(OSError):  # it was ended already
            pickle.dump((url, reader, tls, open_seconds, timeout), self._requests)
            self._requests.flush()
        for (header,) in self.messages():
            self.header = header
            break

    def messages(self) -> Iterator[list[Any]]:
        """The content of each message, until the connection ends."""
        while not self._context.stopped:
            sent, kind, *content = self._receive()
            if kind in ("error", "end"):
                self.error = str(content[0]) if content else None
                return
            if kind == "reach":
                self.reach = content[0], content[1]
                continue
            self.arrived = min(sent, time.perf_counter())  # that clock is shared by all processes
            yield content

    def close(self) -> None:
        self._context.interrupt = None
        self._process.kill()
        self._process.wait()
        self._answers.close()
        with contextlib.suppress(OSError):
            self._requests.close()

    def _receive(self) -> Any:
        try:
            return pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError):
            return time.perf_counter(), "error", "the process that reads it ended"
