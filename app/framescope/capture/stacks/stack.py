"""What the readers of stacks share. Each is a function from a `StackFile` to a `Stack`.

A reader looks only at headers. Pixels are read one plane at a time, when the plane is asked for, so a stack may be
larger than memory. An intact file that cannot be analysed raises `SourceError`; a broken one `UnreadableImageError`.
"""

import logging
import math
import os
import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from framescope.capture.protocol import ReaderContext
from framescope.capture.settings import SourceSettings
from framescope.errors import SourceError

ENDS_EARLY = "it ends early"
# Times are rounded to a picosecond, and no run lasts for centuries. What lies beyond these is a broken header's.
SHORTEST_INTERVAL, LONGEST_SPAN = 1e-11, 1e10
SECONDS_IN = {
    **dict.fromkeys(("ns", "nsec"), 1e-9),
    **dict.fromkeys(("us", "usec", "µs", "μs", "µsec", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86400.0),
}
_DEMOSAIC = {
    "RGGB": cv2.COLOR_BayerRGGB2BGR,
    "GRBG": cv2.COLOR_BayerGRBG2BGR,
    "GBRG": cv2.COLOR_BayerGBRG2BGR,
    "BGGR": cv2.COLOR_BayerBGGR2BGR,
}


class UnreadableImageError(Exception):
    """A file or one of its planes is no image, or is broken."""


class PlanePixels(NamedTuple):
    pixels: NDArray[Any]  # upright grey or BGR, in the type of number that the file stores
    bits: int | None = None  # the stated depth, if the type has room for more


class Plane(NamedTuple):
    """One frame that has not been read yet."""

    read: Callable[[], PlanePixels]
    time: float | None = None  # seconds after the stack's first plane
    looks_whole: Callable[[], bool] = lambda: True  # judged without decoding, for skipping far ahead


@dataclass(frozen=True)
class Stack:
    planes: Iterable[Plane]  # to be gone through once
    count: int  # a hint: it may include thumbnails and broken planes
    interval: float | None = None  # the usual seconds between planes, if the file has times
    start: Decimal | None = None  # the first plane's date in seconds, to compare with other files of its format
    playing_rate: float | None = None  # frames a second, for a file without times and a user without --fps
    files: frozenset[Path] = frozenset()  # the absolute paths of all its parts, if it is spread over several


class StackFile:
    """An open file, with the user's settings and the means to warn or refuse."""

    def __init__(self, path: Path, file: BinaryIO, settings: SourceSettings, context: ReaderContext) -> None:
        self.path, self.file, self.settings, self.context = path, file, settings, context
        self.size = os.fstat(file.fileno()).st_size
        self.has_channels = self.has_tracks = False

    def choose_channel(self, count: int, names: str = "") -> int:
        """Which of `count` channels to read. The user hears of a choice that was made for them."""
        self.has_channels = True
        return self._choose("channel", self.settings.channel, count, f"channels{names}")

    def choose_colour(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """In a file without channels, `source.channel` counts red, green and blue."""
        channel = self._choose("channel", self.settings.channel, 3 if pixels.ndim == 3 else 1, "colours")
        return pixels[..., 2 - channel] if pixels.ndim == 3 else pixels

    def choose_track(self, count: int) -> int:
        self.has_tracks = True
        return self._choose("track", self.settings.track, count, "series or stage positions")

    def read_array(self, offset: int, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
        """Raw values. Nothing is allocated for those that the file is too short to hold."""
        if not 0 <= offset <= self.size - math.prod(shape) * np.dtype(dtype).itemsize:
            raise self.broken(ENDS_EARLY)
        values = np.empty(shape, dtype)
        self.file.seek(offset)
        if self.file.readinto(values.reshape(-1).view(np.uint8)) != values.nbytes:  # type: ignore[attr-defined]
            raise self.broken(ENDS_EARLY)
        return values

    def unpack(self, layout: struct.Struct, offset: int) -> tuple[Any, ...]:
        return layout.unpack(self.read_array(offset, np.uint8, layout.size).tobytes())

    def whole_planes(self, stated: int, room: int, plane_bytes: int) -> int:
        """How many of the `stated` planes lie whole in `room` bytes. Fewer is damage."""
        count = min(stated, room // plane_bytes)
        if count < 1:
            raise self.broken(ENDS_EARLY if stated > 0 else "it holds no frames")
        if count < stated:
            self.warn_of_damage(f"{ENDS_EARLY}, after {count} of {stated} planes")
        return count

    def rising_times(self, stamps: ArrayLike) -> NDArray[np.float64] | None:
        """Seconds from the first of these stamps, or None if they tell nothing.

        A coarse clock gives several planes one stamp. Those are spread evenly up to the next.
        """
        times = np.asarray(stamps, np.float64)
        if len(times) < 2 or not np.isfinite(times).all() or (times == times[0]).all():
            return None
        if (times[1:] < times[:-1]).any():
            self.context.warn(f"the timestamps of {self.path} go back, so they are not used", "stamps", kind="clock")
            return None
        distinct, places = np.unique(times - times[0], return_index=True)
        if not are_plausible_times(distinct):
            self.warn("has timestamps that cannot be true, so they are not used", "stamps")
            return None
        beyond = distinct[-1] * len(times) / places[-1]
        return np.asarray(np.interp(np.arange(len(times)), np.append(places, len(times)), np.append(distinct, beyond)))

    def seconds(self, value: object, unit: object) -> float | None:
        """A stated interval in seconds; None if there is none."""
        if not isinstance(value, int | float) or not 0 < value < math.inf:
            return None
        if (scale := SECONDS_IN.get(str(unit).strip().lower())) is None:
            self.warn(f"states its frame interval in the unknown unit {unit!r}, so it is not used", "unit")
            return None
        if not SHORTEST_INTERVAL / scale <= value <= LONGEST_SPAN / scale:
            self.warn(f"states a frame interval of {value!s:.20} {unit}, which cannot be true and is not used", "unit")
            return None
        return value * scale

    def demosaic(self, mosaic: NDArray[Any], pattern: str) -> NDArray[Any]:
        self.warn(f"holds a Bayer mosaic ({pattern}); its colours are interpolated, and then made grey", "mosaic")
        return cv2.cvtColor(np.ascontiguousarray(mosaic, mosaic.dtype.newbyteorder("=")), _DEMOSAIC[pattern])

    def warn(self, doubt: str, topic: str) -> None:
        """Say once, for the whole source, how a file that can be read in several ways is read."""
        self.context.warn(f"{self.path} {doubt}", once=topic, kind="ambiguity")

    def warn_of_damage(self, fault: str) -> None:
        self.context.warn_of_damage(str(self.path), f"{fault}; what can be decoded is used")

    def broken(self, fault: str) -> UnreadableImageError:
        return UnreadableImageError(f"cannot read {self.path}: {fault}")

    def refused(self, cause: str) -> SourceError:
        return SourceError(f"cannot read {self.path}: {cause}")

    def _choose(self, setting: str, chosen: int | None, count: int, things: str) -> int:
        if chosen is None:
            if count > 1:
                self.warn(f"has {count} {things}; only the first is read, and source.{setting} chooses", setting)
            return 0
        if chosen >= count:
            has = f"only {setting} 0" if count == 1 else f"{setting}s 0 to {count - 1}"
            raise SourceError(f"source.{setting} is {chosen}, but {self.path} has {has}")
        return chosen


def is_logged_by_others(record: logging.LogRecord) -> bool:
    """A filter for a library's logger. It drops what is logged on our threads, since damage gets a warning of ours."""
    return not str(record.threadName).startswith("framescope")


def are_plausible_times(seconds: ArrayLike) -> bool:
    """Whether at least two rising times lie neither too close together nor too far apart."""
    steps = np.diff(seconds)
    return bool(steps.min() >= SHORTEST_INTERVAL and steps.sum() <= LONGEST_SPAN)


def usual_interval(times: ArrayLike | None) -> float | None:
    """The median step from each time to the next."""
    return None if times is None else float(np.median(np.diff(times)))
