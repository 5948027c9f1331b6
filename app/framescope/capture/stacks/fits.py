"""FITS, through astropy: images, cubes and extensions, plain or compressed.

Rows stay in their stored order, so a result's x and y are astropy's column and row.
"""

import contextlib
import functools
import logging
import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import numpy as np

from framescope.base.limits import check_frame_size
from framescope.capture.stacks.stack import ENDS_EARLY, Plane, Stack, StackFile, Still, usual_interval

_UNNAMED = ("PRIMARY", "COMPRESSED_IMAGE")  # what astropy calls a part without a name
_TIME_AXES = ("TIME", "UTC", "TAI", "TT", "TDB", "GPS")
_OTHER_AXES = ("RGB", "COLO", "STOK")  # the starts of the names of axes that hold channels
_INTERVAL_KEYS = ("TIMEDEL", "FRAMETIM", "KCT")  # the standard's, a common one, and Andor's kinetic cycle time
_DAYS_TO_1970 = {"MJD-OBS": "40587", "MJD": "40587", "JD": "2440587.5"}


def read_stack(source: StackFile) -> Stack:
    try:
        from astropy.io import fits
    except ImportError:
        raise source.refused(
            "FITS needs astropy, which comes with the extra framescope[fits]: in a clone, run pip install '.[fits]'"
        ) from None
    logging.getLogger("astropy").addFilter(_is_not_ours)  # only now, since astropy must make its own logger
    try:
        parts = list(fits.open(source.file, memmap=False))
        ends_early = _ends_early(source, parts[-1])
        images = [part for part in parts if part.is_image and len(part.shape) >= 2 and 0 not in part.shape]
    except Exception as error:  # astropy lets many kinds out of a broken header
        raise source.broken(f"its header is broken ({error})") from None
    if ends_early:
        source.warn_of_damage(ENDS_EARLY)
    if not images:
        raise source.refused("it is a FITS file with no image in it, only tables or spectra")
    images = _of_one_kind(source, images)
    frames = [_frames_of(source, image) for image in images]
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


def _is_not_ours(record: logging.LogRecord) -> bool:
    """astropy calls a sound file with an unfilled last block truncated. True damage gets a warning of ours."""
    return not str(record.threadName).startswith("framescope")


def _read(source: StackFile, image: Any, place: tuple[int, ...]) -> Still:
    try:
        # A section reads only what is asked for, and applies BZERO and BSCALE.
        return Still(np.asarray(image.section[(*place, slice(None), slice(None))]).reshape(image.shape[-2:]))
    except Exception as error:  # each kind of compression has errors of its own
        raise source.broken(f"a plane is cut short or does not unpack ({error})") from None


def _is_gzip(source: StackFile) -> bool:
    return source.read_array(0, np.uint8, 2).tobytes() == b"\x1f\x8b"


def _ends_early(source: StackFile, last: Any) -> bool:
    """astropy stops at a cut or broken header as it does at the end. Some writers leave the last block unfilled."""
    facts = last.fileinfo()
    end = facts["datLoc"] + facts["datSpan"]
    if _is_gzip(source) or source.size in (end, facts["datLoc"] + last.size):
        return False
    return source.size < end or bool(source.read_array(end, np.uint8, 1)[0])


def _of_one_kind(source: StackFile, images: list[Any]) -> list[Any]:
    """Extensions named SCI, ERR and DQ are channels. Those that differ only by a number are frames."""
    kinds: dict[str, list[Any]] = {}
    for image in images:
        name = "" if image.name in _UNNAMED else re.sub(r"[-_ ]?\d+", "", image.name)
        kinds.setdefault(name, []).append(image)
    if len(kinds) == 1:
        return images
    names = ", ".join(name or "unnamed" for name in kinds)
    return list(kinds.values())[source.choose_channel(len(kinds), f" ({names})")]


def _frames_of(source: StackFile, image: Any) -> list[range]:
    """For each axis before the rows and columns, the places along it that are read."""
    *lengths, height, width = image.shape
    check_frame_size(width, height, str(source.path))
    ranges = [range(length) for length in lengths]
    long_axes = [axis for axis, length in enumerate(lengths) if length > 1]
    # FITS counts its axes from 1, and from the other end.
    names = {axis: str(image.header.get(f"CTYPE{len(image.shape) - axis}", "")).upper() for axis in long_axes}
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
    if ranges and not _is_gzip(source) and not hasattr(image, "compression_type"):
        # A header may promise far more than the file holds.
        slice_bytes = image.size // lengths[0]
        held = math.ceil((source.size - image.fileinfo()["datLoc"]) / slice_bytes)
        ranges[0] = range(ranges[0].start, min(ranges[0].stop, max(held, 1)))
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
        if type(days := _value(header, key)) in (int, float):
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
