"""For your own test suite."""

import os

from framescope.recording.reader import Recording
from framescope.replay.run import replay_recording

__all__ = ["assert_replays"]


def assert_replays(folder: str | os.PathLike[str] | Recording, device: str | int = "auto") -> None:
    """Run a recording's frames again. Raises AssertionError, saying where and why, unless the results are equal.

    A recording that cannot be replayed raises a FramescopeError.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    recording = folder if isinstance(folder, Recording) else Recording.open(folder)
    report = replay_recording(recording, device)
    if not report.equal:
        raise AssertionError("\n".join([f"{recording.folder} does not replay:", *report.lines()]))
