"""A recording that the window makes."""

import contextlib
import os
import threading
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from framescope.engine.run import Run
from framescope.gui.engine.sources import OpenedSource
from framescope.recording.format.folder import check_folder
from framescope.recording.options import RecordOptions
from framescope.results import Result

if TYPE_CHECKING:
    from framescope.recording.recorder import Recorder


def prepare_to_record() -> None:
    from framescope.recording.recorder import prepare  # loads Arrow

    prepare(frozenset({"image"}))


class WindowRecording:
    """The player adds to it. Any thread may finish it, since the player's may be waiting for a lost source."""

    def __init__(self, folder: Path, options: RecordOptions) -> None:
        self.folder, self.options = folder, options
        self.frames = 0
        self.seconds = 0.0  # of the source's time
        self.finished = False
        self._lock = threading.Lock()
        self._recorder: Recorder | None = None
        self._first_time = 0.0
        self._announced = False

    def prepare(self) -> None:
        check_folder(self.folder, force=False)
        prepare_to_record()

    def add(self, run: Run, result: Result, opened: OpenedSource, device_name: str, midway: bool) -> None:
        """`midway` says that the run has analysed frames before this one."""
        from framescope.recording.recorder import Recorder

        with self._lock:
            if self.finished:
                return
            if self._recorder is None:
                self.options = replace(self.options, keep=self.options.keep_for(opened.source))  # for the badge
                fps = opened.request.read.fps
                self._recorder = Recorder(
                    self.folder, run, opened.source, device_name, self.options, midway=midway, fps=fps
                )
                self._first_time = result.time
            self._recorder.add(result, run.config)
            self.frames, self.seconds = self.frames + 1, result.time - self._first_time

    def finish(self, error: str | None = None) -> None:
        """Write the rest, and raise if anything failed. With `error`, the recording says that it failed."""
        with self._lock:
            recorder, self._recorder, self.finished = self._recorder, None, True
            if recorder is not None:
                try:
                    recorder.close(error=error)
                except BaseException:
                    self._announced = True  # by the error
                    raise

    def announce(self) -> bool:
        """True for the first who asks, who then tells the user that it is finished."""
        with self._lock:
            first, self._announced = not self._announced, True
        return first

    def size(self) -> int:
        """The bytes written so far."""
        total = 0
        with contextlib.suppress(OSError), os.scandir(self.folder) as entries:  # files come and go meanwhile
            for entry in entries:
                total += entry.stat().st_size
        return total
