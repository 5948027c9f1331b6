"""Where a recording's frames came from, and how to read them from there again without trusting the recording."""

import dataclasses
import os
import re
from collections.abc import Iterator
from pathlib import Path

from framescope.capture import Picture, Reader, ReaderContext, ReadOptions, SourceInfo, classify, open_reader
from framescope.capture.demo import DemoReader
from framescope.capture.images.formats import is_image
from framescope.capture.pipes import is_standard_input
from framescope.errors import RecordingError
from framescope.recording.format.manifest import Origin


class SourceMovedError(RecordingError):
    """The original is not where the recording looks for it."""


def can_be_read_again(source: object) -> bool:
    """Whether the source is a file, images or the demo, and not a camera, stream, pipe or Python object."""
    if not isinstance(source, str | os.PathLike) or is_standard_input(os.fsdecode(source)):
        return False
    kind = classify(source)
    return kind in ("demo", "images") or (kind == "file" and (os.path.isfile(source) or not os.path.exists(source)))


def describe_origin(info: SourceInfo, source: object, folder: Path, given_fps: float | None) -> Origin:
    path = None
    if info.kind in ("file", "images") and isinstance(source, str | os.PathLike) and can_be_read_again(source):
        # The name itself may be a link, whose target need not have the suffix that says what it holds.
        parent, name = os.path.split(os.fsdecode(source))
        path = os.path.normpath(os.path.join(os.path.realpath(parent), name))
    return Origin.model_validate(
        {
            "name": info.name,
            "kind": info.kind,
            "live": info.live,
            "reader": info.reader,
            "path": path,
            "relative_path": relative_to(path, folder),
            "fps": info.fps and float(info.fps),
            "timecode": info.timecode,
            "given_fps": given_fps and float(given_fps),
            "own_times": info.own_times,
            "retime": info.retime and float(info.retime),
            "pixel_aspect": min(max(float(info.pixel_aspect), 1e-3), 1e3),
            "decoder_threads": info.decoder_threads,
            "camera": dict(info.camera),
        }
    )


def relative_to(path: str | None, folder: Path) -> str | None:
    try:
        return path and Path(os.path.relpath(path, os.path.realpath(folder))).as_posix()
    except ValueError:  # on another drive
        return None


def locate(origin: Origin, folder: Path, why_needed: str = "") -> str:
    """The path of the original file or images. One that moved along with the recording comes first.

    `why_needed` starts the message if it cannot be found.
    """
    if origin.kind not in ("file", "images") or origin.live or origin.path is None:
        raise RecordingError(f"{why_needed}, and its source cannot be read again")
    for path in possible_paths(origin, folder):
        if _is_local_footage(path):
            return path
    raise SourceMovedError(
        f"{why_needed}, and its source {origin.path} is not a file or folder of images here; "
        "put it back there, or a link to it"
    )


def possible_paths(origin: Origin, folder: Path) -> list[str]:
    """The places on this machine where the original may be: beside the recording as it was then, or where it was."""
    paths = [] if origin.path is None else [origin.path]
    if origin.relative_path:
        paths.insert(0, os.path.normpath(os.path.join(os.path.realpath(folder), origin.relative_path)))
    # On Windows, even looking at \\host\share contacts the host.
    return [path for path in paths if os.path.isabs(path) and not re.match(r"[\\/][\\/?]", path) and "\0" not in path]


def _is_local_footage(path: str) -> bool:
    if os.path.isfile(path):
        return True
    # A pattern may vary in its last part only, or it could walk the whole disk.
    folder = path if os.path.exists(path) else os.path.dirname(path)
    if not os.path.isdir(folder) or classify(path) != "images" or "**" in os.path.basename(path):
        return False
    try:
        stills = [entry for entry in Path(folder).iterdir() if is_image(str(entry))]
    except OSError:
        return False
    return bool(stills) and all(entry.is_file() or entry.is_dir() for entry in stills)


class OriginalReader:
    """Reads the recorded range of the original source as it was read then. `path` is None for the demo."""

    def __init__(
        self, origin: Origin, path: str | None, frames: range, options: ReadOptions, context: ReaderContext
    ) -> None:
        self._stop = frames.stop
        follows_fps = origin.kind == "images" and not (origin.own_times or origin.retime)
        options = dataclasses.replace(
            options,
            reader=origin.reader,
            frames=(max(options.frames[0], frames.start), None),
            fps=origin.fps if follows_fps else origin.given_fps,
            retime=origin.retime,
            decoder_threads=origin.decoder_threads,
        )
        self._start = options.frames[0]
        self._reader: Reader = DemoReader(options) if path is None else open_reader(path, options, context)

    @property
    def info(self) -> SourceInfo:
        return dataclasses.replace(self._reader.info, frame_count=self._stop)

    def pictures(self) -> Iterator[Picture]:
        if self._start >= self._stop:
            return
        for picture in self._reader.pictures():
            if picture.number >= self._start:
                yield picture
            if picture.number + 1 >= self._stop:
                return

    def close(self) -> None:
        self._reader.close()
