"""A recording's frames: as a source for a pipeline, and one by one."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from framescope.capture import Capture, Picture, Reader, ReaderContext, ReadOptions, Source, SourceInfo
from framescope.capture.protocol import Kind
from framescope.errors import RecordingError, SettingsError
from framescope.recording.format.folder import PathLike
from framescope.recording.format.manifest import Origin
from framescope.recording.origin import OriginalReader, can_be_read_again, locate
from framescope.recording.reader import Recording
from framescope.results import Result

_WORTH_A_SEEK = 100  # frames; a seek opens the source again, and decodes from a key frame


def source_of(recording: Recording, moved_to: PathLike | None = None, origin: Origin | None = None) -> Source:
    """The kept frames, else the original.

    `moved_to` is the user's word on where the original is now, and `origin` another way to read it.
    """
    manifest = recording.manifest
    origin = origin or manifest.source
    if moved_to is not None:
        if not can_be_read_again(os.path.abspath(moved_to)):
            raise RecordingError(f"{moved_to} is not a file or a folder of images")
        return _Original(origin, os.path.abspath(moved_to), recording.frames)
    if manifest.kept_frames:
        if origin != manifest.source:
            raise SettingsError("--reader and --fps do not apply to kept frames; name the original with --source")
        return _Kept(recording)
    return _Original(origin, None if origin.kind == "demo" else locate(origin, recording.folder), recording.frames)


def images(recording: Recording, frames: Iterable[int]) -> Iterator[tuple[Result, NDArray[Any]]]:
    """The analysed grey of each frame, checked against its digest. Quickest with rising numbers."""
    results = (_result_of(recording, frame) for frame in frames)
    if not recording.manifest.kept_frames:
        yield from _read_again(recording, results)
        return
    from framescope.recording.format.frames import KeptReader

    with contextlib.closing(KeptReader(recording.folder)) as kept:
        for result in results:
            yield result, kept.read(result)


def _result_of(recording: Recording, frame: int) -> Result:
    if frame not in recording.frames:
        raise RecordingError(f"there is no frame {frame}: {recording.folder} holds {describe(recording.frames)}")
    return recording[frame - recording.frames.start]


def describe(frames: range) -> str:
    return f"frames {frames[0]} to {frames[-1]}" if frames else "no frames"


def _read_again(recording: Recording, results: Iterable[Result]) -> Iterator[tuple[Result, NDArray[Any]]]:
    source, origin = source_of(recording), recording.manifest.source
    seeks_quickly = origin.kind != "file" or origin.reader != "opencv"
    capture, position, settings = None, 0, None
    with contextlib.ExitStack() as opened:
        for result in results:
            wanted = recording.config(result.settings_id).source
            far = seeks_quickly and result.frame > position + _WORTH_A_SEEK
            if capture is None or result.frame < position or far or wanted != settings:
                opened.close()
                options = ReadOptions(frames=(result.frame, None), source=wanted)
                capture, settings = Capture(source, options, lambda size: np.empty(size, np.uint8)), wanted
                opened.callback(capture.close)
            while (frame := capture.get(block=True)) is not None and frame.number < result.frame:
                frame.release()
            if frame is None or xxh3_64_intdigest(frame.image.data) != result.digest:
                raise RecordingError(f"{origin.name} has changed: its frame {result.frame} is not the one analysed")
            image, position = frame.image.copy(), frame.number + 1
            frame.release()
            yield result, image


@dataclass(frozen=True)
class _Original:
    origin: Origin
    path: str | None
    frames: range
    kind: Kind = "recording"

    def open(self, options: ReadOptions, context: ReaderContext) -> Reader:
        return OriginalReader(self.origin, self.path, self.frames, options, context)


@dataclass(frozen=True)
class _Kept:
    recording: Recording
    kind: Kind = "recording"

    def open(self, options: ReadOptions, context: ReaderContext) -> Reader:
        return _KeptFrames(self.recording, options.frames[0])


class _KeptFrames:
    def __init__(self, recording: Recording, start: int) -> None:
        from framescope.recording.format.frames import KeptReader

        self._results, self._kept = recording.results(start), KeptReader(recording.folder)
        origin = recording.manifest.source
        self.info = SourceInfo(
            str(recording.folder),
            "recording",
            "native",
            seekable=True,
            fps=origin.fps,
            frame_count=recording.frames.stop,
            pixel_aspect=origin.pixel_aspect,
        )

    def pictures(self) -> Iterator[Picture]:
        for result in self._results:
            image = self._kept.read(result)
            yield Picture(
                image, result.frame, result.time, result.bits, dropped=result.dropped, captured=result.captured
            )

    def close(self) -> None:
        self._kept.close()
