"""TIFF and its kin, through tifffile: decides which pages are frames, and in what order."""

import contextlib
import functools
import itertools
import logging
import math
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from tifffile import TiffFile, TiffFrame, TiffPage

from framescope.capture.foreign import RAW_SENSOR
from framescope.capture.stacks import tiff_pixels, tiff_times
from framescope.capture.stacks.stack import (
    ENDS_EARLY,
    Plane,
    PlanePixels,
    Stack,
    StackFile,
    UnreadableImageError,
    is_logged_by_others,
    usual_interval,
)
from framescope.capture.stacks.tiff_pieces import is_all_there
from framescope.capture.stacks.tiff_series import TiffSeries, described_series, series_of_page

_POSITION_AXES = "RPM"  # tifffile's letters for the places of a stage, and the tiles of a mosaic
_AXIS_NAMES = {"T": "times", "Z": "slices"}
_SMALLEST_PAGE_BYTES = 30
_FEW_PAGES = 8
_DNG_VERSION = 50706

logging.getLogger("tifffile").addFilter(is_logged_by_others)


@np.errstate(all="ignore")  # tifffile divides by numbers that a header may leave at 0
def read_stack(source: StackFile) -> Stack:
    try:
        tiff = TiffFile(source.file)
        first = tiff.pages.first
        count = _count_pages(source, tiff)
        if _has_lost_tags(tiff):
            source.warn_of_damage("part of its header is missing, which may have told of its channels or times")
        is_raw = _DNG_VERSION in first.tags or any(map(tiff_pixels.is_mosaic, [first, *(first.pages or ())]))
    except (ValueError, TypeError, LookupError, ArithmeticError, RuntimeError, struct.error) as error:
        raise source.broken(f"its TIFF header is cut short or broken ({error})") from None
    if is_raw:
        raise source.refused(RAW_SENSOR)
    tiff_pixels.check_page(source, first)
    described = described_series(source, tiff)
    if not described:
        pages: Iterable[Stack] = _plain_pages(source, tiff, count)
        if count <= _FEW_PAGES:  # one image with its thumbnails must not pass for a stack
            pages = list(pages)
            count = sum(page.count for page in pages)
        return Stack(itertools.chain.from_iterable(page.planes for page in pages), count)
    if tiff.is_shaped or (len(described) > 1 and all(_frame_count(series) == 1 for series in described)):
        # These were written one after another, and do not stand side by side.
        planes = itertools.chain.from_iterable(_planes(source, series, {}) for series in described)
        return Stack(planes, sum(map(_frame_count, described)))

    series, position = _choose_track(source, tiff, described)
    count = _frame_count(series, position)
    moments = series.length("T") if "T" in series.axes else count
    times, interval = tiff_times.stated_times(source, tiff, series, moments)
    planes_a_moment = max(count // moments, 1)
    interval = usual_interval(times) or interval
    if times is not None:  # the slices of one moment share the time up to the next
        places = np.arange(count) / planes_a_moment
        times = np.interp(places, np.arange(moments + 1), [*times, times[-1] + interval])
    return Stack(
        _planes(source, series, position, None if times is None else times.tolist()),
        count,
        interval and interval / planes_a_moment,
        playing_rate=tiff_times.playing_rate(tiff),
        files=frozenset(Path(file.filehandle.path).resolve() for file in _files_of(series, position)),
    )


def _count_pages(source: StackFile, tiff: TiffFile) -> int:
    """Count the pages, and check their chain: tifffile stops at a bad pointer in silence, and misses long loops."""
    try:
        tiff.pages[source.size // _SMALLEST_PAGE_BYTES]
    except IndexError:
        pointer_at, pointer_bytes = tiff.pages.next_page_offset, tiff.tiff.offsetsize
    else:
        raise source.broken("its pages form a loop")
    tiff.filehandle.seek(pointer_at or 0)
    if tiff.filehandle.read(pointer_bytes) != bytes(pointer_bytes) and not tiff.is_scanimage:
        source.warn_of_damage(ENDS_EARLY)
    return len(tiff.pages)


def _has_lost_tags(tiff: TiffFile) -> bool:
    """Whether tifffile dropped a tag that lies past the end of a cut file, as OME's description often does."""
    tiff.filehandle.seek(tiff.pages.first.offset)
    (stated,) = struct.unpack(tiff.tiff.tagnoformat, tiff.filehandle.read(tiff.tiff.tagnosize))
    return bool(len(tiff.pages.first.tags) < stated) and not tiff.pages.first.description


def _plain_pages(source: StackFile, tiff: TiffFile, count: int) -> Iterator[Stack]:
    """The planes of every page that is no thumbnail or mask. Each is looked at only when its turn comes."""
    first_few = []
    with contextlib.suppress(UnreadableImageError):  # a broken page is reported in its turn
        for number in range(min(count, _FEW_PAGES)):
            first_few.append(_page_series(source, tiff, number).keyframe)
    all_marked = all(page.is_reduced for page in first_few)  # some writers mark every page as a thumbnail
    # Pages like the first can then be passed at a glance, which makes a seek several times quicker.
    is_regular = count > _FEW_PAGES and not any(
        page.is_reduced or page.is_mask or page.is_volumetric or page.is_subifd for page in first_few
    )
    tiff.pages.cache = False
    tiff.pages.useframes = True
    shape = first_few[0].shape if is_regular and first_few else None
    for number in range(count):
        if is_regular and (frame := _like_the_first(tiff, number)) is not None:
            read = functools.partial(_read_page, source, tiff, number)
            yield Stack([Plane(read, None, functools.partial(is_all_there, frame))], 1)
            continue
        try:
            series = _page_series(source, tiff, number)
        except UnreadableImageError:
            yield Stack([Plane(functools.partial(_read_page, source, tiff, number), None, lambda: False)], 1)
            continue
        page = series.keyframe
        if page.is_mask or (page.is_reduced and not all_marked):
            continue
        if shape not in (None, page.shape):
            source.warn("has pages of different sizes; all are read, in their order", "sizes")
        shape = page.shape
        yield Stack(_planes(source, series, {}), _frame_count(series))


def _like_the_first(tiff: TiffFile, number: int) -> TiffPage | TiffFrame | None:
    """The page, read only for where its pixels lie. None if its width or strips differ, or it is broken."""
    try:
        return tiff.pages[number]
    except Exception:
        return None


def _page_series(source: StackFile, tiff: TiffFile, number: int) -> TiffSeries:
    try:
        page = tiff.pages.get(number, aspage=True).aspage()
        if page.is_reduced:  # as in TIFF/EP, the picture itself may hang below its thumbnail
            if len(page.pages or ()) < len(page.subifds or ()):
                raise ValueError("the picture below it is missing")
            below = (each.aspage() for each in page.pages or ())
            page = next((each for each in below if not (each.is_reduced or each.is_mask)), page)
        return series_of_page(page)
    except Exception as error:  # tifffile lets many kinds out of a broken page
        raise source.broken(f"page {number} is broken ({error})") from None


def _read_page(source: StackFile, tiff: TiffFile, number: int) -> PlanePixels:
    return next(_planes(source, _page_series(source, tiff, number), {})).read()


def _choose_track(source: StackFile, tiff: TiffFile, described: list[TiffSeries]) -> tuple[TiffSeries, dict[int, int]]:
    """One series, and one place along each of its axes of positions. Other files' positions are theirs to give."""
    tracks = []
    for series in described:
        axes = [axis for axis, letter in enumerate(series.axes) if letter in _POSITION_AXES]
        for place in itertools.product(*(range(series.shape[axis]) for axis in axes)):
            tracks.append((series, dict(zip(axes, place, strict=True))))
    tracks = [track for track in tracks if tiff in _files_of(*track)] or tracks
    return tracks[source.choose_track(len(tracks))]


def _files_of(series: TiffSeries, position: dict[int, int]) -> set[TiffFile]:
    if not isinstance(series.pages, list):
        return {series.keyframe.parent}
    outer = series.shape[: series.first_axis_in_page]
    numbers = np.arange(math.prod(outer)).reshape(outer)
    numbers = numbers[tuple(position.get(axis, slice(None)) for axis in range(len(outer)))]
    pages = (series.pages[number] for number in np.ravel(numbers) if number < len(series.pages))
    return {page.parent for page in pages if page is not None}


def _frame_axes(series: TiffSeries, position: dict[int, int]) -> list[int]:
    """The axes along which frames follow one another. Time goes round most slowly, however the file is ordered."""
    axes = [axis for axis, letter in enumerate(series.axes) if letter not in "YXSC" and axis not in position]
    return sorted(axes, key=lambda axis: series.axes[axis] != "T")


def _frame_count(series: TiffSeries, position: dict[int, int] | None = None) -> int:
    return math.prod(series.shape[axis] for axis in _frame_axes(series, position or {}))


def _planes(
    source: StackFile, series: TiffSeries, position: dict[int, int], times: list[float] | None = None
) -> Iterator[Plane]:
    place: list[int | slice] = [position.get(axis, slice(None)) for axis in range(len(series.axes))]
    for axis, channel in _choose_channel(source, series).items():
        place[axis] = channel
    axes = _frame_axes(series, position)
    lengths = [series.shape[axis] for axis in axes]
    if len(axes) > 1:
        listed = " of ".join(f"{series.shape[a]} {_AXIS_NAMES.get(series.axes[a], 'planes')}" for a in axes)
        source.warn(f"holds {listed}; all are read as frames, one after another", "axes")
    for number in range(math.prod(lengths)):
        for axis, index in zip(axes, np.unravel_index(number, lengths), strict=True):
            place[axis] = int(index)
        yield Plane(
            functools.partial(tiff_pixels.read_plane, source, series, tuple(place)),
            None if times is None else times[number],
            functools.partial(tiff_pixels.looks_whole, series, tuple(place)),
        )


def _choose_channel(source: StackFile, series: TiffSeries) -> dict[int, int]:
    """The place along each axis of channels. The samples of a pixel are channels too, unless they are colours."""
    lengths = {axis: series.shape[axis] for axis, letter in enumerate(series.axes) if letter == "C"}
    if "S" in series.axes and not tiff_pixels.is_colour(series.keyframe):
        lengths[series.axes.index("S")] = series.length("S") - tiff_pixels.alpha_samples(series.keyframe)
    elif series.axes.endswith("SYX") and series.keyframe.is_shaped and source.settings.channel is None:
        # tifffile saves an array of three or four grey frames this way, unless it is told otherwise.
        source.warn("is marked as RGB; if its planes are frames, save it with photometric='minisblack'", "planar")
    if not lengths:
        return {}
    channel = source.choose_channel(math.prod(lengths.values()))
    return dict(zip(lengths, map(int, np.unravel_index(channel, list(lengths.values()))), strict=True))
