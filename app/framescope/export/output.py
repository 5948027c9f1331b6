"""Opens the file that an export, a report or another output goes into."""

import contextlib
import fnmatch
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from framescope.base.files import atomic_write
from framescope.capture.images.formats import has_image_suffix
from framescope.errors import RecordingError, SettingsError
from framescope.recording.format import folder as layout
from framescope.recording.format.manifest import Manifest
from framescope.recording.origin import possible_paths


@contextlib.contextmanager
def replacing(path: Path, sources: Iterable[layout.PathLike] = ()) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete, and never that of one of the `sources`."""
    if path.is_dir():
        raise SettingsError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as file:
            yield file
        return
    refuse_sources(path, sources)
    target = Path(os.path.realpath(path))
    if layout.is_recording(target.parent) and layout.is_our_name(target.name):
        raise SettingsError(f"cannot write {path}: that name belongs to the recording")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(target) as file:
            yield file
    except OSError as error:
        raise RecordingError(f"cannot write {path}: {error.strerror or error}") from None


def sources_of(folder: Path) -> list[str]:
    """Where the original of a recording may be. Nowhere, if the recording does not open."""
    try:
        return possible_paths(Manifest.read(folder).source, folder)
    except RecordingError:
        return []


def refuse_sources(path: Path, sources: Iterable[layout.PathLike]) -> None:
    """Raise if writing `path` would replace one of these files, or change one of these sequences of images."""
    for source in sources:
        if _belongs_to(path, os.fspath(source)):
            raise SettingsError(f"cannot write {path}: that would change the source {source}; choose another place")


def _belongs_to(path: Path, source: str) -> bool:
    if os.path.isfile(source):
        return path.exists() and path.samefile(source)
    # An image may be a link, so both its own place and its target's count.
    places = [Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path))]
    images = [place for place in places if has_image_suffix(place.name)]
    if os.path.isdir(source):
        return any(image.parent.is_dir() and image.parent.samefile(source) for image in images)
    pattern = re.sub(r"%[0-9]*d", "*", os.path.abspath(source)).replace(f"**{os.sep}", "*")
    return any(fnmatch.fnmatch(str(image), each) for image in images for each in (pattern, pattern.replace("[", "[[]")))
