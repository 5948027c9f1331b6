"""FITS, through astropy: images, cubes and extensions, plain or compressed.

Rows stay in their stored order, so a result's x and y are astropy's column and row.
"""

import contextlib
import functools
import gzip
import io
import itertools
import logging
import math
import re
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from framescope.base.limits import check_frame_size
from framescope.capture.stacks.stack import (
    ENDS_EARLY,
    Plane,
    PlanePixels,
    Stack,
    StackFile,
    is_logged_by_others,
    usual_interval,
)

_UNNAMED = ("PRIMARY", "COMPRESSED_IMAGE")  # what astropy calls a part without a name
_TIME_AXES = ("TIME", "UTC", "TAI", "TT", "TDB", "GPS")
_OTHER_AXES = ("RGB", "COLO", "STOK")  # the starts of the names of axes that hold channels
_INTERVAL_KEYS = ("TIMEDEL", "FRAMETIM", "KCT")  # the standard's, a common one, and Andor's kinetic cycle time
_DAYS_TO_1970 = {"MJD-OBS": "40587", "MJD": "40587", "JD": "2440587.5"}
_LISTS = ("NAXIS", "ZNAXIS", "TFIELDS")  # each counts further cards, of which the standard allows 999
_COUNTS = re.compile(r"Z?NAXIS\d*|TFIELDS|[PG]COUNT")
_MOST_PACKING = 1 << 20  # pixels to a byte. Even a blank image is not compressed so far


class _Layout(NamedTuple):
    parts: int  # those whose header is whole, and whose table of tiles if they have one
    size: int  # bytes, once a .gz is unpacked
    ends_early: bool


@np.errstate(all="ignore")  # astropy divides by sizes that a header may leave at 0
def read_stack(source: StackFile) -> Stack:
    try:
        from astropy.io import fits
    except ImportError:
        raise source.refused(
            "FITS needs astropy, which comes with the extra framescope[fits]: in a clone, run pip install '.[fits]'"
        ) from None
    logging.getLogger("astropy").addFilter(is_logged_by_others)  # only now, since astropy must make its own logger
    try:
        layout = _walk(source)
        parts = list(itertools.islice(fits.open(source.file, memmap=False), max(layout.parts, 1)))
        images = [part for part in parts if part.is_image and len(part.shape) >= 2 and 0 not in part.shape]
    except Exception as error:  # astropy lets many kinds out of a broken header
        raise source.broken(f"its header is broken ({error})") from None
    if layout.ends_early or len(parts) < layout.parts:
        if not images:
            raise source.broken(f"{ENDS_EARLY}, before any image")
        source.warn_of_damage(ENDS_EARLY)
    if not images:
        raise source.refused("it is a FITS file with no image in it, only tables or spectra")
    images = _of_one_kind(source, images)
    frames = [_frames_of(source, image, layout.size) for image in images]
    primary = parts[0].header
    if any("BAYERPAT" in header for header in (primary, images[0].header)):
        source.warn("holds a Bayer mosaic, whose counts are analysed as they are", "mosaic")

    count = sum(math.prod(map(len, ranges)) for ranges in frames)
    dates = [_date(image.header) for image in images]
    start, times = dates[0] or _date(primary), None
    if start is not None and count == len(images):
        times = source.rising_times([math.nan if date is None else float(date - start) for date in dates])
    interval = usual_interval(times)
    if count > 1:
        interval = interval or _interval(source, images[0].header) or _interval(source, primary)

    def planes() -> Iterator[Plane]:
        for number, (image, ranges) in enumerate(zip(images, frames, strict=True)):
            lengths = [len(places) for places in ranges]
            for frame in range(math.prod(lengths)):
                place = tuple(axis[at] for axis, at in zip(ranges, np.unravel_index(frame, lengths), strict=True))
                plane = Plane(functools.partial(_read, source, image, place))
                yield plane if times is None else plane._replace(time=float(times[number]))

    # A cube's date alone does not give its frames times.
    return Stack(planes(), count, interval, start if count == 1 or interval else None)


@np.errstate(all="ignore")  # what BSCALE makes infinite is refused later
def _read(source: StackFile, image: Any, place: tuple[int, ...]) -> PlanePixels:
    try:
        # A section reads only what is asked for, and applies BZERO and BSCALE.
        return PlanePixels(np.asarray(image.section[(*place, slice(None), slice(None))]).reshape(image.shape[-2:]))
    except Exception as error:  # each kind of compression has errors of its own
        raise source.broken(f"a plane is cut short or does not unpack ({error})") from None


def _walk(source: StackFile) -> _Layout:
    """Step from header to header. astropy does not tell where it stopped, and trusts counts that would hang it."""
    from astropy.io.fits import Header

    is_gzip = source.read_array(0, np.uint8, 2).tobytes() == b"\x1f\x8b"
    source.file.seek(0)
    parts, start, data_end = 0, 0, 0  # `start` is that of the next header
    with gzip.open(source.path) if is_gzip else source.path.open("rb") as file:
        while True:
            try:
                if not file.peek(1)[:1].strip(b"\0"):  # the end, or a filling of zeros
                    break
                header = Header.fromfile(file)
            except (OSError, EOFError, ValueError, zlib.error):
                return _Layout(parts, start, ends_early=True)
            for card in header.cards:
                if not _COUNTS.fullmatch(card.keyword):
                    continue
                if not (type(card.value) is int and 0 <= card.value <= (999 if card.keyword in _LISTS else 2**62)):
                    raise ValueError(f"{card.keyword} is {card.value!r}")
                if card.value != header[card.keyword]:  # astropy takes now the first of two, and now the last
                    raise ValueError(f"{card.keyword} is both {header[card.keyword]} and {card.value}")
            data_end, start = file.tell() + header.data_size, file.tell() + header.data_size_padded
            # astropy makes room for a compressed image's whole table of tiles, however little of it is there.
            table_end = data_end - header.get("PCOUNT", 0) if "ZIMAGE" in header else 0
            reached = _advance(file, start) if is_gzip else file.seek(min(start, source.size))
            parts += reached >= table_end
            if reached < start:  # some writers leave the last block unfilled
                return _Layout(parts, reached, ends_early=reached != data_end)
    return _Layout(parts, start, ends_early=False)


def _advance(file: io.BufferedIOBase, place: int) -> int:
    """How far towards this place a gzip file can be unpacked."""
    with contextlib.suppress(OSError, EOFError, zlib.error):
        while file.tell() < place and file.read1(min(place - file.tell(), 1 << 20)):
            pass
    return file.tell()


def _of_one_kind(source: StackFile, images: list[Any]) -> list[Any]:
    """The extensions of one channel. SCI, ERR and DQ are channels; names that differ only by a number are frames."""
    kinds: dict[str, list[Any]] = {}
    for image in images:
        name = str(_value(image.header, "EXTNAME") or "").upper()
        name = "" if name in _UNNAMED else re.sub(r"[-_ ]?\d+", "", name)
        kinds.setdefault(name, []).append(image)
    if len(kinds) == 1:
        return images
    names = ", ".join(name or "unnamed" for name in kinds)
    return list(kinds.values())[source.choose_channel(len(kinds), f" ({names})")]


def _frames_of(source: StackFile, image: Any, file_size: int) -> list[range]:
    """For each axis before the rows and columns, the places along it that are read."""
    *lengths, height, width = image.shape
    check_frame_size(width, height, str(source.path))
    ranges = [range(length) for length in lengths]
    long_axes = [axis for axis, length in enumerate(lengths) if length > 1]
    # FITS counts its axes from 1, and from the other end.
    names = {axis: str(_value(image.header, f"CTYPE{len(image.shape) - axis}") or "").upper() for axis in long_axes}
    channel_axes = [axis for axis in long_axes if names[axis].startswith(_OTHER_AXES)]
    if not channel_axes and len(long_axes) > 1:
        channel_axes = [axis for axis in long_axes if names[axis] not in _TIME_AXES][-1:]
    elif lengths == [3] and not names[0]:
        if source.settings.channel is not None and not source.has_channels:
            channel_axes = [0]
        else:
            source.warn("has 3 planes, which are read as frames; if they are colours, set source.channel", "planes")
    for axis in channel_axes:
        channel = source.choose_channel(lengths[axis])
        ranges[axis] = range(channel, channel + 1)
    # A header may promise far more than the file holds.
    if hasattr(image, "compression_type"):
        if math.prod(image.shape) > _MOST_PACKING * file_size:
            raise source.broken("its header states a far larger image than it can hold")
        return ranges
    held = file_size - image.fileinfo()["datLoc"]
    for axis, places in enumerate(ranges):
        step_bytes = image.size // math.prod(lengths[: axis + 1])
        ranges[axis] = range(places.start, min(places.stop, max(math.ceil(held / step_bytes), 1)))
    return ranges


def _date(header: Any) -> Decimal | None:
    """When the exposure began, in seconds since 1970."""
    text = str(_value(header, "DATE-BEG") or _value(header, "DATE-OBS") or "").strip()
    if "T" not in text:
        text += f"T{_value(header, 'TIME-OBS')}"
    with contextlib.suppress(ValueError):
        date = datetime.fromisoformat(text)
        whole_seconds = date.replace(microsecond=0, tzinfo=date.tzinfo or UTC).timestamp()
        return int(whole_seconds) + Decimal(date.microsecond).scaleb(-6)
    for key, origin in _DAYS_TO_1970.items():
        if isinstance(days := _value(header, key), int | float) and not isinstance(days, bool) and math.isfinite(days):
            return (Decimal(str(days)) - Decimal(origin)) * 86_400
    return None


def _interval(source: StackFile, header: Any) -> float | None:
    unit = _value(header, "TIMEUNIT") or "s"
    for axis in (3, 4):
        if str(_value(header, f"CTYPE{axis}")).upper() in _TIME_AXES:
            step = _value(header, f"CDELT{axis}") or _value(header, f"CD{axis}_{axis}")
            return source.seconds(step, _value(header, f"CUNIT{axis}") or unit)
    return next(filter(None, (source.seconds(_value(header, key), unit) for key in _INTERVAL_KEYS)), None)


def _value(header: Any, key: str) -> object:
    """None if the card is missing or cannot be parsed."""
    from astropy.io.fits import VerifyError

    try:
        return header.get(key)
    except VerifyError:
        return None
