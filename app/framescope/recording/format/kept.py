"""Which frames a recording keeps: writing them within a limit on size, and finding out which are there."""

import bisect
import operator
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framescope.base.notices import Notice
from framescope.base.ranges import overlaps
from framescope.base.words import size_words
from framescope.capture.protocol import DEFAULT_FPS
from framescope.recording.format import layout
from framescope.recording.format.logs import LogWriter, read_log
from framescope.recording.format.manifest import Manifest
from framescope.results import Result

if TYPE_CHECKING:
    from framescope.recording.format.frames import KeptWriter

# FFmpeg holds 200 bytes for every frame of an open file, so a file must end long before a week does.
FILE_FRAMES = 16_384
FILE_BYTES = 256 << 20
FILES_IN_LIMIT = 16  # frames give way a file at a time, so this is how finely a limit on size is used
_HEADER_BYTES = 2048  # more than a file's start and end take


class FrameStore:
    """Writes kept frames into files of consecutive ones. Under the manifest's `max_size`, the oldest files give way."""

    def __init__(self, folder: Path, manifest: Manifest, log: LogWriter, warn: Callable[[Notice], None]) -> None:
        self._folder, self._warn = folder, warn
        self._log = log if manifest.may_have_holes else None
        self._fps = manifest.source.fps or DEFAULT_FPS
        self._limit = manifest.max_size
        self._file_bytes = min(FILE_BYTES, self._limit // FILES_IN_LIMIT) if self._limit else FILE_BYTES
        self._open: KeptWriter | None = None
        self._closed: list[tuple[int, int, int]] = []  # under a limit: each file's first frame, stop and bytes
        self._closed_bytes = 0
        self._other_bytes = 0
        self._is_full = False
        self.gave_way_before = 0  # no frame before this one is worth writing any more

    def write(self, result: Result) -> None:
        from framescope.recording.format.frames import KeptWriter  # loads FFmpeg

        assert result.image is not None
        if not self._make_room(result.image.nbytes + _HEADER_BYTES):
            self.gave_way_before = max(self.gave_way_before, result.frame + 1)
            return
        file = self._open
        if file is None or not file.takes(result) or len(file.frames) >= FILE_FRAMES or file.size >= self._file_bytes:
            self.close()
            file = self._open = KeptWriter(self._folder, result, self._fps)
        file.write(result)

    def leave_room_for(self, other_bytes: int) -> None:
        """Say how large the recording's other files are now. They never give way."""
        self._other_bytes = other_bytes
        self._make_room(0)

    def close(self) -> None:
        file, self._open = self._open, None
        if file is None:
            return
        file.close()
        if self._log is not None:
            self._log.append([file_entry(file.frames)])
        if self._limit is not None:
            bisect.insort(self._closed, (file.frames.start, file.frames.stop, file.size))
            self._closed_bytes += file.size

    def _make_room(self, wanted: int) -> bool:
        """Delete the oldest files until that many more bytes fit within the limit. False if they cannot."""
        if self._limit is None:
            return True
        room = self._limit - self._other_bytes - wanted
        while self._closed_bytes + (self._open.size + _HEADER_BYTES if self._open else 0) > max(room, 0):
            if not self._closed:
                self.close()
            self._delete_oldest()
        if room < 0 and not self._is_full:
            self._is_full = True
            limit = size_words(self._limit, space="")
            text = f"--max-size {limit} leaves no room for frames beside the results, which go on"
            self._warn(Notice("capped", text))
        return room >= 0

    def _delete_oldest(self) -> None:
        assert self._log is not None
        first, stop, size = self._closed.pop(0)
        self._closed_bytes -= size
        self.gave_way_before = max(self.gave_way_before, stop)
        self._log.append([{"removed": first}])
        try:
            (self._folder / layout.kept_name(first)).unlink(missing_ok=True)
        except PermissionError:  # Windows refuses while a reader has it open
            self._warn(Notice("other", f"{layout.kept_name(first)} is in use, so it stays beyond --max-size"))


def file_entry(frames: range) -> dict[str, int]:
    """The log's entry for a file that holds these frames."""
    return {"first": frames.start, "stop": frames.stop}


def kept_files(folder: Path, manifest: Manifest, frames: range) -> list[range]:
    """The frames in each file of a recording that may have holes, in order, as far as it has their results."""
    files: dict[int, range] = {}
    for first, stop in read_log(folder, manifest, layout.KEPT_LOG, _parse_entry):
        files[first] = range(first, stop)
    if not manifest.finished:  # the file that was being written is not in the log
        for first, path in layout.numbered(folder, layout.KEPT):
            if first not in files:
                from framescope.recording.format.frames import count_frames

                files[first] = range(first, first + count_frames(path))
    return overlaps((files[first] for first in sorted(files)), frames)


def _parse_entry(entry: dict[str, Any]) -> tuple[int, int]:
    """A file's first frame and stop. One that was removed holds no frames."""
    if "removed" in entry:
        return operator.index(entry["removed"]), 0
    return operator.index(entry["first"]), operator.index(entry["stop"])
