"""Ends a worker's run whose file has stopped giving frames, as on storage that hangs."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator

from framescope.batch.job import RUNNING, Task
from framescope.engine.run import Run
from framescope.errors import FramescopeError

NOTE_SECONDS = 30.0
GIVE_UP_SECONDS = 300.0
_SKIP_SECONDS = 0.1  # allowed for each frame before --frames, since a seek may have to decode them all
_TICK_SECONDS = 0.25


class Watchdog:
    """For one run. `tell` passes a note to the command, and is called in another thread."""

    def __init__(self, task: Task, tell: Callable[[str], None]) -> None:
        self.run: Run | None = None
        self.frames = 0  # the owner counts them here
        self._task, self._tell = task, tell
        self._ended = threading.Event()
        self._reason: str | None = None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Raises if it had to end the run, which would otherwise pass for a shorter, finished one."""
        threading.Thread(target=self._watch, name="framescope-watchdog", daemon=True).start()
        try:
            yield
        finally:
            self._ended.set()
        if self._reason is not None:
            raise FramescopeError(self._reason)

    def _watch(self) -> None:
        started = time.monotonic()
        frames, silent, told = 0, 0.0, False
        skipping = _SKIP_SECONDS * self._task.job.read.frames[0]
        limit = GIVE_UP_SECONDS + skipping
        while not self._ended.wait(_TICK_SECONDS):
            silent += _TICK_SECONDS  # not by the clock, so that the time a batch is suspended does not count
            if self.frames != frames:
                # After its last frame, a file is searched for damage. That is no slower than reading all of it.
                frames, silent = self.frames, 0.0
                limit = max(GIVE_UP_SECONDS, time.monotonic() - started) + skipping
            if silent >= NOTE_SECONDS and not told:
                told = True
                self._tell(f"no frame for {silent:.0f} s; it is given up after {limit:,.0f} s without one")
            if silent >= limit:
                self._reason = f"given up: no frame came for {limit:,.0f} s; its storage may not be answering"
            elif not os.path.exists(os.path.join(self._task.work_folder, RUNNING)):
                self._reason = "the batch was stopped"
            if self._reason is not None and self.run is not None:
                self.run.stop()
                return
