"""Turns the files, folders and globs of a command line into a list of sources."""

import os
import stat
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from xxhash import xxh3_64

from framescope.base.messages import redact_url
from framescope.base.words import counted
from framescope.capture import classify, is_live
from framescope.capture.images.find import separate_stacks
from framescope.capture.images.formats import is_image
from framescope.capture.images.patterns import expand, is_pattern
from framescope.capture.pipes import is_standard_input
from framescope.errors import SourceError
from framescope.recording.format.layout import is_recording

DEMO = "demo"

# A file of any other type is tried, so that an unusual video is never passed over.
_NOT_VIDEO_SUFFIXES = (
    "txt md rst log json jsonl xml xmp yaml yml toml ini cfg csv tsv parquet html htm pdf rtf doc docx xls xlsx "
    "srt vtt ass ssa idx edl nfo gpx md5 sha1 sha256 sfv mhl db thm bim cpi mpl bdm lnk url py sh bat "
    "zip gz tar 7z rar wav mp3 aac flac m4a aif aiff opus wma"
)
_VIDEO_SUFFIXES = "mp4 m4v mov mkv webm avi mxf mts m2ts ts mpg mpeg wmv flv 3gp ogv dv y4m h264 h265 hevc"


@dataclass(frozen=True, slots=True)
class BatchSource:
    path: str  # absolute, or DEMO
    shown: str  # as the user would write it
    stem: str
    size: int = 0  # bytes
    state: str = ""  # changes when its files do
    problem: str | None = None  # why it cannot be read


class Search:
    """`sources` holds each source once, in the order given."""

    def __init__(self, names: Iterable[str]) -> None:
        self._found: dict[str, BatchSource] = {}
        self._skipped: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], str] = {}
        self._folders: set[str] = set()
        self._sightings = 0  # of sources, new or not
        for name in names:
            before = self._sightings
            self._take(name)
            if self._sightings == before:
                self._fail(name, "no video or image is there")

    @property
    def sources(self) -> list[BatchSource]:
        return list(self._found.values())

    def skipped(self) -> list[str]:
        """What was passed over, one kind a line."""
        return [
            f"skipped {counted(count, noun)}{where}{', such as' if count > 1 else ':'} {self._examples[noun, where]}"
            for (noun, where), count in self._skipped.items()
        ]

    def _take(self, name: str) -> None:
        kind = classify(name)
        if is_live(name) or _is_special(name) or is_standard_input(name):
            shown = redact_url(name) if kind == "stream" else name
            raise SourceError(f"{shown} is a live source, and batch takes only files; use framescope record")
        if kind == "demo":
            self._add(BatchSource(DEMO, DEMO, DEMO))
        elif os.path.isdir(name):
            self._walk(name)
        elif os.path.lexists(name) or not is_pattern(name):
            self._add_file(name)
        elif matches := expand(name):
            self._sort_out(matches, os.path.basename(name))
        elif "%" in os.path.basename(name):
            self._add_images(os.path.dirname(name), os.path.basename(name))

    def _walk(self, folder: str) -> None:
        if is_recording(folder):
            self._skip("recording", folder)
            return
        real = os.path.realpath(folder)
        if real in self._folders:  # given twice, or reached again through a link
            self._sightings += 1
            return
        self._folders.add(real)
        try:
            names = sorted(os.listdir(folder))
        except OSError as error:
            self._fail(folder, f"cannot read the folder: {error.strerror}")
            return
        self._sort_out([os.path.join(folder, name) for name in names], "")

    def _sort_out(self, paths: list[str], pattern: str) -> None:
        """The entries of a folder, or the matches of a glob whose last part is `pattern`."""
        stills: dict[str, list[str]] = {}
        with_videos = set()
        not_video, video = set(_NOT_VIDEO_SUFFIXES.split()), set(_VIDEO_SUFFIXES.split())
        for path in paths:
            folder, name = os.path.split(path.rstrip("/" + os.sep))
            suffix = os.path.splitext(name)[1][1:].lower()
            if name.startswith("."):
                self._skip("hidden item", path)
            elif os.path.isdir(path):
                self._walk(path)
            elif pattern and is_recording(folder):
                self._skip("file", path, " inside a recording")
            elif suffix in not_video or _is_special(path):
                self._skip("non-video file", path)
            elif is_image(path):
                stills.setdefault(folder, []).append(path)
            else:
                self._add_file(path)
                if suffix in video:
                    with_videos.add(folder)
        for folder, images in stills.items():
            stacks, others = separate_stacks([Path(path) for path in images])
            shown = {Path(path): path for path in images}
            for stack in stacks:
                self._add_file(shown[stack])
            if folder in with_videos:  # thumbnails and posters, most likely
                for other in others:
                    self._skip("image", shown[other], " beside videos")
            elif others:
                self._add_images(folder, "" if pattern in ("*", "**") else pattern)

    def _add_file(self, name: str) -> None:
        try:
            size, state = _state_of([name])
        except OSError as error:
            self._fail(name, f"cannot read it: {error.strerror}")
        else:
            self._add(BatchSource(_absolute(name), name, os.path.splitext(os.path.basename(name))[0], size, state))

    def _add_images(self, folder: str, pattern: str) -> None:
        real, shown = os.path.realpath(folder), os.path.join(folder, pattern) if pattern else folder or "."
        try:
            paths = [os.path.join(real, name) for name in sorted(os.listdir(real)) if not name.startswith(".")]
            size, state = _state_of([path for path in paths if is_image(path)])
        except OSError as error:
            self._fail(shown, f"cannot read {error.filename}: {error.strerror}")
        else:
            stem = os.path.basename(os.path.abspath(folder))
            self._add(BatchSource(os.path.join(real, pattern) if pattern else real, shown, stem, size, state))

    def _fail(self, name: str, problem: str) -> None:
        path = _absolute(name)
        self._add(BatchSource(path, name, os.path.splitext(os.path.basename(path))[0], problem=problem))

    def _add(self, source: BatchSource) -> None:
        self._sightings += 1
        self._found.setdefault(source.path, source)

    def _skip(self, noun: str, path: str, where: str = "") -> None:
        self._skipped[noun, where] += 1
        self._examples.setdefault((noun, where), path)


def _absolute(name: str) -> str:
    """As a recording stores it: the name itself may be a link, whose target has another suffix."""
    folder, base = os.path.split(name)
    return os.path.normpath(os.path.join(os.path.realpath(folder), base))


def _is_special(path: str) -> bool:
    """A pipe, socket or device: reading it might never end."""
    try:
        mode = os.stat(path).st_mode
    except OSError:
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


def _state_of(paths: list[str]) -> tuple[int, str]:
    size, state = 0, xxh3_64()
    for path in paths:
        facts = os.stat(path)
        size += facts.st_size
        state.update(ascii((os.path.basename(path), facts.st_size, facts.st_mtime_ns)).encode())
    return size, state.hexdigest()
