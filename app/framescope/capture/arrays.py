"""Reads any iterable of grey or BGR arrays."""

from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.capture.protocol import DEFAULT_FPS, Picture, ReadOptions, SourceInfo
from framescope.errors import SourceError


class ArrayReader:
    def __init__(self, arrays: Iterable[Any], options: ReadOptions) -> None:
        # Iterating over one image would pass its rows off as frames.
        if isinstance(arrays, np.ndarray) and (arrays.ndim < 3 or (arrays.ndim == 3 and arrays.shape[2] in (3, 4))):
            raise SourceError(f"source is one array of shape {arrays.shape}; pass a list of frames, such as [image]")
        self._arrays = arrays
        self._fps = options.fps or DEFAULT_FPS
        count = len(arrays) if isinstance(arrays, Sized) else None
        self.info = SourceInfo("arrays", "arrays", "native", fps=self._fps, frame_count=count)

    def pictures(self) -> Iterator[Picture]:
        for number, array in enumerate(self._arrays):
            yield Picture(_checked(array, number), number, number / self._fps)

    def close(self) -> None:
        """The iterable is the caller's, who may want to go on with it."""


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
