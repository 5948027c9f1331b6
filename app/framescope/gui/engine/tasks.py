"""Slow work that is not the player's, such as listing devices or saving a snapshot, done off the GUI thread."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

from PyQt6.QtCore import QObject

from framescope.gui.messages import describe_error
from framescope.gui.qt import Signal, any_kind


class BackgroundTask(QObject):
    """Runs work on a thread, and answers on the GUI thread."""

    done = Signal(object)
    failed = Signal(str)

    def __init__(self, parent: QObject, done: Callable[[Any], None], failed: Callable[[str], None]) -> None:
        super().__init__(any_kind(parent))
        self.done.connect(done)
        self.failed.connect(failed)

    def start(self, work: Callable[[], object], daemon: bool = True) -> threading.Thread:
        """Start `work` on a new thread. Work that writes a file must not be a daemon, or quitting would end it."""
        thread = threading.Thread(target=self._run, args=(work,), name="framescope-job", daemon=daemon)
        thread.start()
        return thread

    def _run(self, work: Callable[[], object]) -> None:
        with contextlib.suppress(RuntimeError):  # the window was closed meanwhile, and took this object with it
            try:
                answer = work()
            except Exception as error:
                self.failed.emit(describe_error(error))
            else:
                self.done.emit(answer)
