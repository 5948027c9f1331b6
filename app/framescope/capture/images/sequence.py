"""Reads stills and stacks: one file, a folder, a glob or a numbered pattern."""

import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from framescope.capture.images.clock import ImageClock
from framescope.capture.images.find import choose_series, common_folder, find_images
from framescope.capture.images.opening import open_stack, read_header
from framescope.capture.protocol import Picture, ReaderContext, ReadOptions, SourceInfo, past_the_end
from framescope.capture.stacks.counts import as_counts
from framescope.capture.stacks.stack import Plane, PlanePixels, Stack, StackFile, UnreadableImageError
from framescope.errors import SourceError

NEAR_BYTES = 20_000_000  # of skipped images that are decoded in full; after that a look at each file must do
MOST_BROKEN_IN_A_ROW = 1000  # planes of one file. A broken header may promise billions
_HEADERS_TO_READ = 5  # enough to see whether their dates rise, and how fast


class ImageReader:
    def __init__(self, name: str, options: ReadOptions, context: ReaderContext) -> None:
        self._context, self._start = context, options.frames[0]
        series, channel = choose_series(find_images(name), name, options.source.channel, context)
        self._settings = options.source.model_copy(update={"channel": channel})
        self._paths, self._folder = series.paths, common_folder(series.paths)
        if sum(not suffix[1:].isdecimal() for suffix in {path.suffix.lower() for path in self._paths}) > 1:
            context.warn(f"{name} mixes several types of image; all are read, in order of name", kind="ambiguity")
        self._problems: list[str] = []
        self._broken_in_a_row = 0
        self._exceeds_depth = False

        # The first file stays open, since opening a stack of many pages takes a while.
        self._stacks = self._open_each()
        self._first = next(self._stacks, None)
        if self._first is None:
            raise SourceError(self._problems[0])
        try:
            index, _, stack = self._first
            later = self._paths[index + 1 :]
            if stack.count > 1:
                others = self._distinct(later, set(stack.files))
                count = stack.count + sum(other.count for other in others)
            else:
                others = [] if stack.start is None else self._distinct(later[: _HEADERS_TO_READ - 1], set())
                count = len(self._paths)
            self._is_one_stack = stack.count > 1 and not others
            self._clock = ImageClock(series, [stack, *others], name, options, context)
        except BaseException:
            self.close()
            raise
        self.info = SourceInfo(
            name,
            "images",
            "opencv",
            seekable=True,
            fps=self._clock.fps,
            frame_count=count,
            own_times=self._clock.own_times,
        )

    def pictures(self) -> Iterator[Picture]:
        number, decoded_bytes = 0, 0
        for source, plane in self._planes():
            if self._context.stopped:
                return
            self._clock.pass_plane(plane.time)
            decoded = None
            # An unreadable image takes no number, so those before the range count too.
            if number >= self._start or decoded_bytes < NEAR_BYTES or not plane.looks_whole():
                try:
                    decoded = plane.read()
                except (UnreadableImageError, OSError) as error:
                    self._problems.append(str(error))
                    self._broken_in_a_row += 1
                    continue
                decoded_bytes += decoded.pixels.nbytes
            self._broken_in_a_row = 0
            self._report_problems(number)
            time = self._clock.time()
            if decoded is not None and number >= self._start:
                pixels, bits = self._counts(source, decoded, number)
                yield Picture(pixels, number, time, bits, file=self._name_of(source.path))
            number += 1
        if self._context.stopped:
            return
        if number == 0:
            raise SourceError(self._problems[0] if self._problems else f"{self.info.name} holds no pictures")
        self._report_problems(number)
        if number <= self._start:
            raise past_the_end(self._start, self.info.name, number)

    def close(self) -> None:
        self._stacks.close()

    def _open_each(self) -> Generator[tuple[int, StackFile, Stack], None, None]:
        """Open each file, until the next is asked for. A stack that is spread over several files comes once."""
        seen: set[Path] = set()
        for index, path in enumerate(self._paths):
            if seen and path.resolve() in seen:
                continue
            try:
                with open_stack(path, self._settings, self._context) as (source, stack):
                    seen |= stack.files
                    yield index, source, stack
            except UnreadableImageError as error:
                self._problems.append(str(error))

    def _distinct(self, paths: list[Path], seen: set[Path]) -> list[Stack]:
        """The headers of these files, without those that are further parts of a stack that was seen already."""
        stacks = []
        for path in paths:
            if not self._context.stopped and path.resolve() not in seen:
                stacks.append(read_header(path, self._settings))
                seen |= stacks[-1].files
        return stacks

    def _planes(self) -> Iterator[tuple[StackFile, Plane]]:
        opened, self._first = self._first, None
        while opened is not None:
            index, source, stack = opened
            self._clock.begin_file(index, stack)
            self._broken_in_a_row = 0
            for plane in stack.planes:
                if self._broken_in_a_row == MOST_BROKEN_IN_A_ROW:
                    fault = f"{MOST_BROKEN_IN_A_ROW:,} planes in a row cannot be read, so its later ones are not tried"
                    self._context.warn(f"{source.path} is damaged: {fault}", kind="damage")
                    break
                yield source, plane
            opened = next(self._stacks, None)

    def _counts(self, source: StackFile, decoded: PlanePixels, number: int) -> tuple[NDArray[Any], int | None]:
        """The pixels to analyse, and their depth."""
        pixels, bits = decoded
        if self._settings.track and not source.has_tracks:
            raise SourceError(f"source.track is {self._settings.track}, but {source.path} has only track 0")
        if self._settings.channel is not None and not source.has_channels:
            pixels = source.choose_colour(pixels)
        pixels = as_counts(pixels, f"frame {number} of {source.path}" if self._is_one_stack else str(source.path))
        if bits and bits < 8 * pixels.itemsize and (self._exceeds_depth or int(pixels.max()) >> bits):
            source.warn(f"states {bits} bits but holds larger values, so it is read as 16 bits", "depth")
            bits, self._exceeds_depth = None, True
        return pixels, bits

    def _name_of(self, path: Path) -> str | None:
        """The name below the folder that all the images share, as valid Unicode. A lone stack's pages have none."""
        if self._is_one_stack:
            return None
        return os.fsencode(path.relative_to(self._folder).as_posix()).decode(errors="backslashreplace")

    def _report_problems(self, number: int) -> None:
        """Warn of the unreadable images that came before frame `number`."""
        if self._problems:
            self._context.warn(
                f"{self.info.name} is damaged: {self._problems[0]}; such images are left out",
                once="unreadable",
                kind="damage",
                frame=number,
            )
            self._problems.clear()
