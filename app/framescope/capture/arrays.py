"""Reads any iterable of grey or BGR arrays, or of (seconds, array) pairs."""

import dataclasses
import math
from collections.abc import Iterable, Iterator, Sized
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.capture.protocol import DEFAULT_FPS, Picture, ReaderContext, ReadOptions, SourceInfo
from framescope.errors import SourceError


class ArrayReader:
    def __init__(self, arrays: Iterable[Any], options: ReadOptions, context: ReaderContext) -> None:
        # Iterating over one image would pass its rows off as frames.
        if isinstance(arrays, np.ndarray) and (arrays.ndim < 3 or (arrays.ndim == 3 and arrays.shape[2] in (3, 4))):
            raise SourceError(f"source is one array of shape {arrays.shape}; pass a list of frames, such as [image]")
        self._arrays, self._context = arrays, context
        self._fps_given = options.fps is not None
        self._fps = options.fps or DEFAULT_FPS
        count = len(arrays) if isinstance(arrays, Sized) else None
        self.info = SourceInfo("arrays", "arrays", "native", fps=self._fps, frame_count=count)

    def pictures(self) -> Iterator[Picture]:
        latest: float | None = None  # the time that the frame before brought
        for number, item in enumerate(self._arrays):
            timed = isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], Real)
            if number and timed != (latest is not None):
                raise SourceError(f"frame {number} of the source differs from frame 0: give all a time, or none")
            if not timed:
                yield Picture(_checked(item, number), number, number / self._fps)
                continue
            if not number:
                self.info = dataclasses.replace(self.info, fps=None)
                if self._fps_given:
                    self._context.warn("fps is not used: the frames bring their own times", kind="ignored")
            latest = _checked_time(float(item[0]), latest, number)
            yield Picture(_checked(item[1], number), number, latest)

    def close(self) -> None:
        """The iterable is the caller's, who may want to go on with it."""


def _checked_time(seconds: float, latest: float | None, number: int) -> float:
    if not math.isfinite(seconds):
        raise SourceError(f"frame {number} of the source has the time {seconds}; it must be a finite number of seconds")
    if latest is not None and seconds < latest:
        raise SourceError(f"frame {number} of the source goes back in time, from {latest} s to {seconds} s")
    return seconds


def _checked(array: object, number: int) -> NDArray[Any]:
    if not hasattr(array, "__array__") and not hasattr(array, "__array_interface__"):
        raise TypeError(f"frame {number} of the source is a {type(array).__name__}; it must be a NumPy array")
    pixels = np.asarray(array)
    if pixels.dtype.kind != "u" or pixels.itemsize > 2:
        raise TypeError(f"frame {number} of the source has dtype {pixels.dtype}; it must be uint8 or uint16")
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    if pixels.ndim != 2 and pixels.shape[2:] != (3,):
        raise SourceError(
            f"frame {number} of the source has shape {pixels.shape}; it must be grey (height, width) "
            "or BGR (height, width, 3)"
        )
    if not (pixels.dtype.isnative and pixels.flags.aligned):
        pixels = pixels.astype(np.uint16)
    # OpenCV takes some broadcast and overlapping layouts for others.
    return np.ascontiguousarray(pixels) if pixels.ndim == 3 else pixels
