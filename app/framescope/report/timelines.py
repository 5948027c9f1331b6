"""Measures and events as SVG paths, whose size does not grow with the length of the recording."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from framescope.base.timecode import clock
from framescope.recording.reader import Recording
from framescope.recording.tables import measures, read_table

WIDTH, HEIGHT = 1000, 100  # of a chart, in its own units; each unit across is one column
_NARROWEST_MARK = 2
_TICK_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class TimeAxis:
    start: float  # the times of the first and the last frame
    end: float
    frame_seconds: float

    @classmethod
    def of(cls, recording: Recording) -> "TimeAxis":
        start, end = recording[0].time, recording[-1].time
        return cls(start, end, (end - start) / max(len(recording) - 1, 1))

    def columns(self, times: Floats) -> NDArray[np.intp]:
        span = self.end - self.start
        shares = (times - self.start) / span if span > 0 else np.full(len(times), 0.5)
        return np.rint(np.clip(shares, 0, 1) * WIDTH).astype(np.intp)

    def ticks(self) -> list[tuple[float, str]]:
        """Each tick's place in per cent, and its label."""
        span = self.end - self.start
        if span <= 0:
            return [(50, clock(self.start))]
        step = next((step for step in _TICK_STEPS if span / step <= 8), 3600 * math.ceil(span / 8 / 3600))
        digits = max(-math.floor(math.log10(step)), 0)
        times = [n * step for n in range(math.ceil(self.start / step), math.floor(self.end / step) + 1)]
        return [(round(100 * (time - self.start) / span, 2), clock(time, digits)) for time in times]

    def bands(self, ranges: Iterable[tuple[float, float]]) -> str:
        """An SVG path that covers these ranges of time. Even the shortest gets a visible width."""
        times = np.array(list(ranges), np.float64).reshape(-1, 2)
        first = self.columns(times[:, 0] - self.frame_seconds / 2).clip(max=WIDTH - _NARROWEST_MARK)
        stop = np.maximum(self.columns(times[:, 1] + self.frame_seconds / 2), first + _NARROWEST_MARK)
        depth = np.cumsum(np.bincount(first, minlength=WIDTH + 1) - np.bincount(stop, minlength=WIDTH + 1))
        edges = np.flatnonzero(np.diff(depth > 0, prepend=False, append=False)).reshape(-1, 2)
        return "".join(f"M{a} 0H{b}V{HEIGHT}H{a}z" for a, b in edges.tolist())


class MeasureSeries:
    """One measure. Each column keeps its lowest and its highest value, so that a spike of one frame survives."""

    def __init__(self, name: str, help: str) -> None:
        self.name, self.help = name, help
        self.count, self.missing = 0, 0
        self.low, self.high = math.inf, -math.inf
        self.low_frame = self.high_frame = 0
        self._total = 0.0
        self._lows, self._highs = np.full(WIDTH + 1, np.nan), np.full(WIDTH + 1, np.nan)
        self._has_frames = np.zeros(WIDTH + 1, bool)

    @property
    def mean(self) -> float:
        return self._total / self.count

    def add(self, frames: NDArray[np.int64], columns: NDArray[np.intp], values: Floats) -> None:
        self._has_frames[columns] = True
        known = ~np.isnan(values)
        frames, columns, values = frames[known], columns[known], values[known]
        self.count, self.missing = self.count + len(values), self.missing + len(known) - len(values)
        if not len(values):
            return
        self._total += float(values.sum())
        np.fmin.at(self._lows, columns, values)
        np.fmax.at(self._highs, columns, values)
        if values.min() < self.low:
            self.low, self.low_frame = float(values.min()), int(frames[values.argmin()])
        if values.max() > self.high:
            self.high, self.high_frame = float(values.max()), int(frames[values.argmax()])

    def path(self) -> str:
        """The SVG path of a measure that varies. The line breaks where a column has frames but no value."""
        span = self.high / 2 - self.low / 2 or 1  # halved, so that no difference overflows
        tops, bottoms = (HEIGHT * (self.high / 2 - values / 2) / span for values in (self._highs, self._lows))
        steps: list[str] = []
        y: float | None = None
        for x in np.flatnonzero(self._has_frames).tolist():
            near, far = round(float(tops[x]), 1), round(float(bottoms[x]), 1)
            if math.isnan(near):
                y = None
                continue
            if y is not None and abs(far - y) < abs(near - y):
                near, far = far, near
            # h0 gives a lone value a length, and so a dot.
            steps.append(f"M{x} {near:g}h0" if y is None else f"L{x} {near:g}")
            if far != near:
                steps.append(f"V{far:g}")
            y = far
        return "".join(steps)


def read_series(recording: Recording, axis: TimeAxis) -> tuple[dict[str, MeasureSeries], int]:
    """Every measure, and the number of live frames that were dropped."""
    # rules.count is what was known at each frame; the events, judged over the whole clip, are shown instead.
    series = {
        name: MeasureSeries(name, info.help) for name, info in measures(recording).items() if name != "rules.count"
    }
    dropped = 0
    for batch in read_table(recording, "frames")[1]:
        dropped += int(batch["dropped"].to_numpy().sum())
        frames, columns = batch["frame"].to_numpy(), axis.columns(batch["time"].to_numpy())
        for name, one in series.items():
            one.add(frames, columns, batch[name].cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    return series, dropped
