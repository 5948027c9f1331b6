"""Finds the images that a folder, a glob or a numbered pattern stands for, and leaves out those that do not belong."""

import os
import re
from pathlib import Path

from framescope.base.words import some_of
from framescope.capture.foreign import foreign_cause
from framescope.capture.images.formats import has_still_suffix, is_image
from framescope.capture.images.opening import open_stack, read_header
from framescope.capture.images.patterns import NUMBER_FIELD, expand
from framescope.capture.images.series import ImageSeries, as_one_series, split_into_series
from framescope.capture.protocol import ReaderContext
from framescope.capture.settings import SourceSettings
from framescope.capture.stacks.stack import Stack, UnreadableImageError
from framescope.errors import SourceError

_ALIKE = 0.75  # of the longest series' length: one that is as long as this ran beside it, and is no stray


def find_images(name: str) -> list[Path]:
    """All the images and stacks that a name stands for, in no order."""
    folder, base = os.path.split(name)
    if os.path.isdir(name):
        found = _list(name)
    elif os.path.exists(name):
        return [Path(name)]
    elif number := NUMBER_FIELD.search(base):
        before, after = (re.escape(part.replace("%%", "%")) for part in (base[: number.start()], base[number.end() :]))
        # As in printf, a minus sign counts towards the width.
        width = max(int(number[1] or 1), 1)
        pattern = re.compile(rf"{before}([0-9]{{{width},}}|-[0-9]{{{max(width - 1, 1)},}}){after}")
        if paths := [path for path in _list(folder or ".") if pattern.fullmatch(path.name)]:
            return paths
        found = []
    else:
        found = [Path(path) for path in expand(name) if os.path.isfile(path)]
    if paths := [path for path in found if is_image(str(path))]:
        return paths
    if os.path.isfile(os.path.join(name, "recording.json")):
        raise SourceError(f"{name} is a recording, not a video; use it with view, replay or export")
    for path in sorted(found):
        if cause := foreign_cause(path.name, b""):
            raise SourceError(f"cannot read {path}: {cause}")
    if found and not os.path.isdir(name):
        raise SourceError(f"{name} matches no images; for several videos, use framescope batch")
    problem = "the folder holds no images" if os.path.isdir(name) else "no such file, and no image matches it"
    raise SourceError(f"cannot read '{name}': {problem}")


def common_folder(paths: list[Path]) -> Path:
    return Path(os.path.commonpath(set(map(os.path.dirname, paths))))


def choose_series(
    paths: list[Path], name: str, channel: int | None, context: ReaderContext
) -> tuple[ImageSeries, int | None]:
    """The images to read, in order; and the channel to read of each, which is None if it has chosen the series."""
    if len(set(map(os.path.dirname, paths))) > 1:  # only a glob that asks for them reaches several folders
        return as_one_series(paths, common_folder(paths)), channel
    arrays = [path for path in paths if path.suffix.lower() == ".npy"]
    if arrays and 2 * len(arrays) <= len(paths):  # beside images, these are labels or calibration
        _report_strays(sorted(path.name for path in arrays), name, context)
        paths = [path for path in paths if path.suffix.lower() != ".npy"]
    found = split_into_series(paths)
    if len(found) == 1:
        return found[0], channel
    longest = max(len(series.paths) for series in found)
    main = [series for series in found if len(series.paths) >= _ALIKE * longest]
    strays = [series for series in found if len(series.paths) < _ALIKE * longest]
    if read_header(main[0].paths[0]).count > 1 or longest == 1:
        return _all_stacks(found, name, context), channel
    if 2 * sum(len(series.paths) for series in main) <= len(paths) or _vary_in_size(main[0].paths[:3]):
        context.warn(f"{name} holds images with several kinds of name; all are read, in order", kind="ambiguity")
        return as_one_series(paths, paths[0].parent), channel
    _report_strays(strays, name, context)
    if len(main) == 1:
        return main[0], channel
    if channel is None:
        context.warn(
            f"{name} holds {len(main)} series: {some_of(main)}; only the first is read, and source.channel or a "
            "pattern chooses",
            kind="ambiguity",
        )
    elif channel >= len(main):
        raise SourceError(f"source.channel is {channel}, but {name} has series 0 to {len(main) - 1}: {some_of(main)}")
    return main[channel or 0], None


def separate_stacks(paths: list[Path]) -> tuple[list[Path], list[Path]]:
    """Of one folder's images: those that are clips of their own, and the rest, which make one sequence.

    Of a stack that is spread over several files, only the first is given. Where there are stacks, single images are
    clips of their own too, unless the folder is mainly their sequence.
    """
    stacks: list[Path] = []
    singles: list[Path] = []
    seen: set[Path] = set()
    for path in paths:
        if seen and path.resolve() in seen:
            continue
        stack = Stack([], 1) if has_still_suffix(path.name) else read_header(path)
        seen |= stack.files if stack.count > 1 else set()
        (stacks if stack.count > 1 else singles).append(path)
    if not stacks or not singles:
        return stacks, singles
    sequence = set(choose_series(paths, "", None, ReaderContext())[0].paths)
    if len(sequence.intersection(singles)) <= len(stacks):
        return stacks + singles, []
    return [path for path in stacks if path not in sequence], singles


def _all_stacks(found: list[ImageSeries], name: str, context: ReaderContext) -> ImageSeries:
    """Join the stacks into one series, whatever their names. Without stacks, join all the images."""
    stacks = [series for series in found if read_header(series.paths[0]).count > 1]
    if stacks:
        _report_strays([series for series in found if series not in stacks], name, context)
    if sum(len(series.paths) > 1 for series in stacks) > 1:
        doubt = f"{name} holds {len(stacks)} series of stacks: {some_of(stacks)}; all are read, and a pattern chooses"
        context.warn(doubt, kind="ambiguity")
    paths = [path for series in stacks or found for path in series.paths]
    return as_one_series(paths, paths[0].parent)


def _report_strays(strays: list[ImageSeries] | list[str], name: str, context: ReaderContext) -> None:
    if strays:
        context.warn(f"{name} also holds {some_of(strays)}, left out as no part of its series", kind="ambiguity")


def _vary_in_size(paths: list[Path]) -> bool:
    """Whether the images differ in size, as photos do and the frames of one camera do not."""
    sizes = set()
    for path in paths:
        try:
            with open_stack(path, SourceSettings(), ReaderContext()) as (_, stack):
                sizes.add(next(iter(stack.planes)).read().pixels.shape[:2])
        except (UnreadableImageError, SourceError):
            continue  # reading it in its turn will say why
    return len(sizes) > 1


def _list(folder: str) -> list[Path]:
    """The files in a folder. Hidden ones are left out, such as the ._ twins that macOS leaves on other file systems."""
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in entries if not entry.name.startswith(".") and not entry.is_dir()]
        return list(map(Path(folder).joinpath, names))
    except OSError as error:
        raise SourceError(f"cannot read the folder {folder}: {error.strerror}") from None
