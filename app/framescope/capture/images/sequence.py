"""Reads stills: one image, a folder, a glob or a numbered pattern."""

import glob
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from framescope.capture.images.still import UnreadableImageError, looks_whole, pages_of, read_still
from framescope.capture.protocol import DEFAULT_FPS, Picture, ReaderContext, ReadOptions, SourceInfo, past_the_end
from framescope.errors import SourceError

SUFFIXES = {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm", ".pnm", ".pbm"}
NEAR_BYTES = 20_000_000  # of skipped images that are decoded in full; after that a look at each file must do
_NUMBER = re.compile(r"%0?(\d{0,2})d")
_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?")  # its jump at a month's end is no gap


def is_still(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in SUFFIXES


def is_pattern(name: str) -> bool:
    return bool(_NUMBER.search(os.path.basename(name)) or re.search(r"[*?]|\[.+]", name))


def expand(pattern: str) -> list[str]:
    """The paths that a glob matches. Brackets are a set of characters only where no name has them as written."""
    folder = pattern
    while folder and not os.path.isdir(folder) and os.path.dirname(folder) != folder:
        folder = os.path.dirname(folder)
    existing, rest = glob.escape(folder), pattern[len(folder) :]
    as_written = glob.glob(existing + rest.replace("[", "[[]"), recursive=True) if "[" in rest else []
    return sorted(as_written or glob.glob(existing + rest, recursive=True))


class ImageReader:
    def __init__(self, name: str, options: ReadOptions, context: ReaderContext) -> None:
        self._context, self._start = context, options.frames[0]
        self._fps = options.fps or DEFAULT_FPS
        paths = _find(name, context)
        # A stack of pages in one file is a clip of its own.
        pages = pages_of(paths[0], context) if len(paths) == 1 else [None]
        self._items = [(path, page) for path in paths for page in pages]
        self._slots = range(len(pages)) if len(paths) == 1 else _slots(paths, name, context)
        self._folder = os.path.commonpath([path.parent for path in paths])
        self._is_stack = len(pages) > 1
        self.info = SourceInfo(name, "images", "opencv", seekable=True, fps=self._fps, frame_count=len(self._items))

    def pictures(self) -> Iterator[Picture]:
        number, origin, decoded_bytes = 0, 0, 0
        problems: list[str] = []
        for (path, page), slot in zip(self._items, self._slots, strict=True):
            if self._context.stopped:
                return
            still = None
            # An unreadable image takes no number, so those before the range count too.
            if number >= self._start or decoded_bytes < NEAR_BYTES or not (page or looks_whole(path)):
                try:
                    still = read_still(path, page, self._context)
                except UnreadableImageError as error:
                    problems.append(str(error))
                    continue
                decoded_bytes += still.pixels.nbytes
            self._report(problems, number)
            origin = origin if number else slot
            if still is not None:
                yield Picture(still.pixels, number, (slot - origin) / self._fps, still.bits, file=self._name_of(path))
            number += 1
        if number == 0:
            raise SourceError(problems[0])
        self._report(problems, number)
        if number <= self._start:
            raise past_the_end(self._start, self.info.name, number)

    def close(self) -> None:
        pass

    def _name_of(self, path: Path) -> str | None:
        """The name below the folder that all the images share, as valid Unicode. A stack's pages have none."""
        if self._is_stack:
            return None
        return os.fsencode(path.relative_to(self._folder).as_posix()).decode(errors="backslashreplace")

    def _report(self, problems: list[str], number: int) -> None:
        if problems:
            self._context.warn(
                f"{self.info.name} is damaged: {problems[0]}; such images are left out",
                once="unreadable",
                kind="damage",
                frame=number,
            )
            problems.clear()


def _find(name: str, context: ReaderContext) -> list[Path]:
    """The images that a name stands for, in natural order."""
    folder, base = os.path.split(name)
    if os.path.isdir(name):
        paths = [path for path in _list(name) if is_still(path.name)]
    elif os.path.exists(name):
        return [Path(name)]
    elif number := _NUMBER.search(base):
        before, after = (re.escape(part.replace("%%", "%")) for part in (base[: number.start()], base[number.end() :]))
        pattern = re.compile(rf"{before}[0-9]{{{int(number[1] or 1)},}}{after}")
        paths = [path for path in _list(folder or ".") if pattern.fullmatch(path.name)]
    else:
        found = [Path(path) for path in expand(name) if os.path.isfile(path)]
        paths = [path for path in found if is_still(path.name)]
        if found and not paths:
            raise SourceError(f"{name} matches no images; for several videos, use framescope batch")
    if not paths:
        if os.path.isfile(os.path.join(name, "recording.json")):
            raise SourceError(f"{name} is a recording, not a video; use it with view, replay or export")
        problem = "the folder holds no images" if os.path.isdir(name) else "no such file, and no image matches it"
        raise SourceError(f"cannot read '{name}': {problem}")
    if len({path.suffix.lower() for path in paths}) > 1:
        context.warn(f"{name} mixes several types of image; all are read, in order of name", kind="ambiguity")
    return sorted(paths, key=_natural)


def _list(folder: str) -> list[Path]:
    """Without hidden files, such as the ._ twins that macOS leaves on other file systems."""
    try:
        return [path for path in Path(folder).iterdir() if not path.name.startswith(".") and not path.is_dir()]
    except OSError as error:
        raise SourceError(f"cannot read the folder {folder}: {error.strerror}") from None


def _natural(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], str(path)


def _counter(paths: list[Path]) -> list[int]:
    """The number in each name, if the names differ in that alone. Others may follow it, as in t0007_ch1.tif."""
    names = [re.split(r"([0-9]+)", str(path.with_suffix(""))) for path in paths]
    if len(set(map(len, names))) > 1:
        return []
    varying = [place for place, parts in enumerate(zip(*names, strict=True)) if len(set(parts)) > 1]
    numbers = [name[varying[0]] for name in names] if len(varying) == 1 and varying[0] % 2 else []
    return [] if all(map(_DATE.fullmatch, numbers)) else list(map(int, numbers))


def _slots(paths: list[Path], name: str, context: ReaderContext) -> range | list[int]:
    """Each image's place in time, in frames. Missing numbers are reported, and leave a gap in time."""
    numbers = _counter(paths)
    steps = [after - before for before, after in itertools.pairwise(numbers)]
    if not steps or min(steps) < 1:
        return range(len(paths))
    # Every nth frame may have been saved on purpose.
    step = min(steps)
    if len(steps) < 2 or any(other % step for other in steps):
        step = 1
    gaps = [(before + step, after - step) for before, after in itertools.pairwise(numbers) if after > before + step]
    if gaps:
        listed = ", ".join(str(first) if first == last else f"{first} to {last}" for first, last in gaps[:5])
        context.warn(
            f"{name} has gaps in its numbering: {listed}{' and more' if len(gaps) > 5 else ''} missing", kind="missing"
        )
    # Numbers that mostly jump are dates or clock readings rather than frame numbers.
    return [number // step for number in numbers] if 2 * steps.count(step) >= len(steps) else range(len(paths))
