"""A recording's frames, from those that it keeps or from its original: as a source for a pipeline, and one by one."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.base.ranges import describe_frames, holds, overlaps
from framescope.base.words import size_words
from framescope.capture import Capture, Picture, Reader, ReaderContext, ReadOptions, Source, SourceInfo
from framescope.capture.protocol import Kind
from framescope.errors import RecordingError, SettingsError
from framescope.recording.format.digests import digest_of
from framescope.recording.format.layout import PathLike
from framescope.recording.format.manifest import Origin
from framescope.recording.origin import OriginalReader, can_be_read_again, locate
from framescope.recording.stored import StoredResults
from framescope.results import Result

_WORTH_A_SEEK = 100  # frames; a seek opens the source again, and decodes from a key frame
_RANGES_NAMED = 5


def uses_kept_frames(recording: StoredResults) -> bool:
    """Whether `source_of` gives the kept frames: they are all the frames, or the original cannot fill their holes."""
    if not recording.kept:
        return False
    return recording.kept == [recording.frames] or not _has_original(recording)


def available_frames(recording: StoredResults) -> list[range]:
    """The frames whose pixels are kept, or can be read from the original."""
    if recording.kept != [recording.frames] and _has_original(recording):
        return [recording.frames]
    return recording.kept


def what_is_kept(recording: StoredResults) -> str:
    """A sentence on which frames have pixels, and why the others have none."""
    manifest, kept = recording.manifest, recording.kept
    options = [f"--keep {manifest.keep}"] if manifest.keep in ("events", "none") else []
    if manifest.max_size is not None and manifest.kept_frames:
        options.append(f"--max-size {size_words(manifest.max_size, space='')}")
    cause = f" (recorded with {' and '.join(options)})" if options else ""
    if not kept:
        return f"{recording.folder} has no kept frames{cause}"
    named = ", ".join(f"{part[0]} to {part[-1]}" for part in kept[:_RANGES_NAMED])
    if len(kept) > _RANGES_NAMED:
        named += f" and {len(kept) - _RANGES_NAMED} more stretches"
    count = sum(map(len, kept))
    return f"{recording.folder} has kept only {count} of its {len(recording)} frames{cause}: {named}"


def source_of(recording: StoredResults, moved_to: PathLike | None = None, origin: Origin | None = None) -> Source:
    """The kept frames or the original, whichever has more.

    `moved_to` is the user's word on where the original is now, and `origin` another way to read it.
    """
    origin = origin or recording.manifest.source
    if moved_to is not None:
        if not can_be_read_again(os.path.abspath(moved_to)):
            raise RecordingError(f"{moved_to} is not a file or a folder of images")
        return _OriginalSource(origin, os.path.abspath(moved_to), recording.frames)
    if uses_kept_frames(recording):
        if origin != recording.manifest.source:
            raise SettingsError("--reader and --fps do not apply to kept frames; name the original with --source")
        return _KeptSource(recording)
    return _original(recording, origin)


def images(recording: StoredResults, frames: Iterable[int]) -> Iterator[tuple[Result, NDArray[Any]]]:
    """The analysed grey of each frame, checked against its digest. Quickest with rising numbers."""
    with contextlib.ExitStack() as opened:
        kept, original = None, opened.enter_context(contextlib.closing(_OriginalImages(recording)))
        for frame in frames:
            if frame not in recording.frames:
                held = describe_frames(recording.frames)
                raise RecordingError(f"there is no frame {frame}: {recording.folder} holds {held}")
            result = recording[frame - recording.frames.start]
            if holds(recording.kept, frame):
                from framescope.recording.format.frames import KeptReader  # loads FFmpeg

                if kept is None:
                    kept = KeptReader(recording.folder, recording.manifest.digest)
                    opened.callback(kept.close)
                yield result, kept.read(result)
            else:
                yield result, original.read(result)


def _original(recording: StoredResults, origin: Origin) -> Source:
    path = None if origin.kind == "demo" else locate(origin, recording.folder, what_is_kept(recording))
    return _OriginalSource(origin, path, recording.frames)


def _has_original(recording: StoredResults) -> bool:
    try:
        _original(recording, recording.manifest.source)
    except RecordingError:
        return False
    return True


class _OriginalImages:
    """Reads single frames from the original, and opens it anew only to go back or far ahead."""

    def __init__(self, recording: StoredResults) -> None:
        self._recording, self._origin = recording, recording.manifest.source
        self._capture: Capture | None = None
        self._position = 0
        self._settings: object = None

    def read(self, result: Result) -> NDArray[Any]:
        recording, origin = self._recording, self._origin
        settings = recording.config(result.settings_id).source
        seeks_quickly = origin.kind != "file" or origin.reader != "opencv"
        is_far = seeks_quickly and result.frame > self._position + _WORTH_A_SEEK
        if self._capture is None or result.frame < self._position or is_far or settings != self._settings:
            self.close()
            options = ReadOptions(frames=(result.frame, None), source=settings)
            self._capture = Capture(_original(recording, origin), options, lambda size: np.empty(size, np.uint8))
            self._settings = settings
        while (frame := self._capture.get(block=True)) is not None and frame.number < result.frame:
            frame.release()
        if frame is None or digest_of(frame.image, recording.manifest.digest) != result.digest:
            raise RecordingError(f"{origin.name} has changed: its frame {result.frame} is not the one analysed")
        image, self._position = frame.image.copy(), frame.number + 1
        frame.release()
        return image

    def close(self) -> None:
        if self._capture is not None:
            self._capture.close()
            self._capture = None


@dataclass(frozen=True)
class _OriginalSource:
    origin: Origin
    path: str | None
    frames: range
    kind: Kind = "recording"

    def open(self, options: ReadOptions, context: ReaderContext) -> Reader:
        return OriginalReader(self.origin, self.path, self.frames, options, context)


@dataclass(frozen=True)
class _KeptSource:
    recording: StoredResults
    kind: Kind = "recording"

    def open(self, options: ReadOptions, context: ReaderContext) -> Reader:
        return _KeptFramesReader(self.recording, options.frames[0])


class _KeptFramesReader:
    """Gives the kept frames from `start` on, under their own numbers, which jump at each hole."""

    def __init__(self, recording: StoredResults, start: int) -> None:
        from framescope.recording.format.frames import KeptReader  # loads FFmpeg

        self._recording = recording
        self._wanted = range(start, recording.frames.stop)
        self._kept = KeptReader(recording.folder, recording.manifest.digest)
        origin = recording.manifest.source
        self.info = SourceInfo(
            str(recording.folder),
            "recording",
            "native",
            seekable=True,
            fps=origin.fps,
            frame_count=recording.frames.stop,
            pixel_aspect=origin.pixel_aspect,
            timecode=origin.timecode,
        )

    def pictures(self) -> Iterator[Picture]:
        for frames in overlaps(self._recording.kept, self._wanted):
            for result in self._recording.results(frames.start, frames.stop):
                yield Picture(
                    self._kept.read(result),
                    result.frame,
                    result.time,
                    result.bits,
                    dropped=result.dropped,
                    captured=result.captured,
                    file=result.file,
                )

    def close(self) -> None:
        self._kept.close()
