"""What an answer needs of a function's whole results, kept up to date frame by frame in constant memory."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.functions.base import Headline


class ExampleFrame:
    """The one result that an answer shows: where the headline with a key frame peaks, or else the latest."""

    def __init__(self, headlines: Iterable[Headline]) -> None:
        self.part: Any = None
        self.frame: int | None = None
        self.headline = next((headline for headline in headlines if headline.key_frame), None)
        self._best = -math.inf

    def add(self, part: Any, frame: int) -> None:
        value = getattr(part, self.headline.field) if self.headline else None
        if self.headline and value is not None and math.isfinite(value):
            merit = -float(value) if self.headline.lowest else float(value)
            if merit > self._best:
                self._best, self.part, self.frame = merit, part, frame
        if self._best == -math.inf:
            self.part, self.frame = part, frame

    def add_column(self, frames: NDArray[np.int64], values: NDArray[np.float64] | None) -> None:
        """Like `add`, from the headline's values in many frames. That chooses `frame`, and leaves `part` to be set."""
        if self.headline and values is not None:
            merits = np.nan_to_num(-values if self.headline.lowest else values, nan=-math.inf)
            if merits.max() > self._best:
                self._best, self.frame = float(merits.max()), int(frames[merits.argmax()])
        if self._best == -math.inf:
            self.frame = int(frames[-1])


class RunningMean:
    """The mean of arrays, entry by entry. It skips empty arrays and NaNs, and starts again when the shape changes."""

    def __init__(self) -> None:
        self.totals: NDArray[np.float64] = np.zeros(0)
        self.counts: NDArray[np.float64] = np.zeros(0)

    def add(self, values: NDArray[Any]) -> None:
        if not values.size:
            return
        if values.shape != self.totals.shape:
            self.totals, self.counts = np.zeros(values.shape), np.zeros(values.shape)
        known = np.isfinite(values)
        self.totals += np.where(known, values, 0)
        self.counts += known

    def add_lists(self, starts: NDArray[np.int64], entries: NDArray[Any]) -> None:
        """Add the arrays of many frames, which lie end to end in `entries`."""
        lengths = np.diff(starts)
        lengths = lengths[lengths > 0]
        if not len(lengths):
            return
        others = np.flatnonzero(lengths != lengths[-1])
        count = len(lengths) - (int(others[-1]) + 1 if len(others) else 0)  # of the last arrays, which have one shape
        arrays = entries[len(entries) - count * int(lengths[-1]) :].reshape(count, -1, *entries.shape[1:])
        if len(others) or arrays.shape[1:] != self.totals.shape:
            self.totals, self.counts = np.zeros(arrays.shape[1:]), np.zeros(arrays.shape[1:])
        known = np.isfinite(arrays)
        self.totals += np.where(known, arrays, 0).sum(axis=0, dtype=np.float64)
        self.counts += known.sum(axis=0)

    def value(self) -> NDArray[np.float64]:
        return self.totals / np.where(self.counts > 0, self.counts, np.nan)
