"""Opens the file that an export, a report or another output goes into."""

import contextlib
import fnmatch
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from framescope.base.files import atomic_write
from framescope.capture.images.formats import has_image_suffix
from framescope.config.files import file_settings
from framescope.config.tables import Tables
from framescope.errors import RecordingError, SettingsError
from framescope.functions.files import StoredFile
from framescope.recording.format import layout
from framescope.recording.format.manifest import Manifest
from framescope.recording.origin import possible_paths


@dataclass(frozen=True)
class CopiedInput:
    """A model or other file that a recording was made with. It holds no path for one, so its contents identify it."""

    file_type: type[StoredFile]
    stored_name: str

    def is_at(self, path: Path) -> bool:
        try:
            return self.file_type.load(path).stored_name == self.stored_name
        except ValueError:  # there is no such file, or it is of another kind
            return False


Input = layout.PathLike | CopiedInput  # a path may also be a folder or a pattern of images


@contextlib.contextmanager
def replacing(path: Path, inputs: Iterable[Input] = ()) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete, and never that of one of the `inputs`."""
    if path.is_dir():
        raise SettingsError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as file:
            yield file
        return
    refuse_inputs(path, inputs)
    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(target) as file:
            yield file
    except OSError as error:
        raise RecordingError(f"cannot write {path}: {error.strerror or error}") from None


def refuse_inputs(path: Path, inputs: Iterable[Input]) -> None:
    """Raise if writing `path` would change one of these inputs, a recording, or a settings file."""
    target = Path(os.path.realpath(path))
    if layout.is_recording(target.parent) and layout.is_our_name(target.name):
        raise SettingsError(f"cannot write {path}: that name belongs to the recording")
    # A recording does not say which file its settings came from, and no output is TOML.
    if target.suffix.lower() == ".toml" and target.is_file():
        raise SettingsError(f"cannot write {path}: that would replace a settings file; choose another place")
    for one in inputs:
        if isinstance(one, CopiedInput):
            if one.is_at(target):
                raise SettingsError(f"cannot write {path}: the recording was made with that file; choose another place")
        elif _belongs_to(path, os.fspath(one)):
            raise SettingsError(f"cannot write {path}: that would change the source {one}; choose another place")


def inputs_of_recording(folder: Path) -> list[Input]:
    """Where its original may be, and the files that its settings named. Nothing, if the recording does not open."""
    try:
        manifest = Manifest.read(folder)
    except RecordingError:
        return []
    inputs: list[Input] = [*possible_paths(manifest.source, folder)]
    for change in manifest.settings:
        inputs += [CopiedInput(file_type, name) for name, file_type in _named_files(change.tables)]
    return list(dict.fromkeys(inputs))


def inputs_of_settings(tables: Tables) -> list[Input]:
    """The paths of the models and other files that these settings name."""
    return [os.path.expanduser(name) for name, _ in _named_files(tables)]


def _named_files(tables: Tables) -> Iterator[tuple[str, type[StoredFile]]]:
    for table, key, file_type in file_settings(tables):
        for name in table[key] if isinstance(table[key], list) else [table[key]]:
            if isinstance(name, str) and name not in file_type.built_in:
                yield name, file_type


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
