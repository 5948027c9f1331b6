"""Chooses the frames around events and crossings, as an oscilloscope's trigger does."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from framescope.analysis.analyser import Analyser
from framescope.analysis.parts import AnalysisRow, Crossing, Event
from framescope.base.notices import Notice
from framescope.results import Result

MAX_HELD_BYTES = 2 << 30
MAX_LATE_SECONDS = 30.0  # how long frames are held for an event or crossing that is still in doubt
_WORTH_STATING = 100e6  # bytes
_FRAME_OVERHEAD = 512  # bytes of Python objects, which count when frames are tiny
_EPSILON = 1e-6  # seconds; times are sums of fractions

Span = tuple[float, float]  # seconds, both ends included


class Cue(NamedTuple):
    """What the analysis knew at one frame."""

    spans: Sequence[Span]  # of the crossings that it has just reported, and of the events that are going on
    undecided_since: float

    @classmethod
    def of(cls, analyser: Analyser, rows_seen: int) -> "Cue":
        return cls(spans_of([*analyser.settled[rows_seen:], *analyser.open_events()]), analyser.undecided_since())


def spans_of(rows: Iterable[AnalysisRow]) -> list[Span]:
    """The times of the events and crossings among these rows."""
    triggers = (row for row in rows if isinstance(row, Crossing | Event))
    return [(row.time, row.time) if isinstance(row, Crossing) else (row.start, row.end) for row in triggers]


def widened(span: Span, around: float) -> Span:
    return span[0] - around - _EPSILON, span[1] + around + _EPSILON


class Trigger:
    """Holds the latest frames in memory until it is clear whether they are to be kept. Those come out in order."""

    def __init__(self, around: float, first: Result, fps: float, warn: Callable[[Notice], None]) -> None:
        self._around, self._warn = around, warn
        self._undecided: deque[Result] = deque()
        self._chosen: deque[Result] = deque()
        self._bytes = 0  # in both
        self._wanted: dict[float, float] = {}  # the spans to keep: each one's end by its start
        self._lost_until = -math.inf  # the time of the last frame that was let go while it was in doubt
        self._last_spans: Sequence[Span] = ()
        self._warned = False
        lead_in = (around * fps + 1) * _size_of(first)
        self._stated = max(2 * lead_in, _WORTH_STATING)
        if lead_in > MAX_HELD_BYTES:
            seconds = MAX_HELD_BYTES / _size_of(first) / fps
            self._cut(f"the lead-in is limited to {MAX_HELD_BYTES >> 30} GiB of memory, which is about {seconds:.3g} s")
        elif lead_in >= _WORTH_STATING:
            logging.getLogger(__name__).info(
                f"the lead-in of {around:g} s takes about {lead_in / 1e6:,.0f} MB of memory"
            )

    @property
    def is_overfull(self) -> bool:
        """Whether the chosen frames must be taken before the next one is added."""
        return self._bytes > MAX_HELD_BYTES and bool(self._chosen)

    def add(self, frame: Result, cue: Cue) -> None:
        self._undecided.append(frame)
        self._bytes += _size_of(frame)
        for span in cue.spans:
            start, end = widened(span, self._around)
            self._wanted[start] = max(end, self._wanted.get(start, end))
            if start <= self._lost_until and span not in self._last_spans:  # a pausing event repeats its span
                self._cut(
                    f"the frames kept for the event or crossing at {span[0]:.2f} s begin late or have a hole: the "
                    f"lead-in holds at most {MAX_HELD_BYTES >> 30} GiB, and waits at most {MAX_LATE_SECONDS:g} s "
                    "for one in doubt"
                )
        self._last_spans = cue.spans
        needed_from = min(frame.time, cue.undecided_since) - self._around - _EPSILON
        self._decide(needed_from, frame.time - self._around - MAX_LATE_SECONDS)
        if self._bytes > self._stated:
            self._stated = math.inf
            limit = f"{MAX_HELD_BYTES >> 30} GiB"
            logging.getLogger(__name__).info(f"the lead-in now takes {self._bytes / 1e6:,.0f} MB of memory, of {limit}")

    def end(self) -> None:
        """No more frames will come, so none is in doubt."""
        self._decide(math.inf, math.inf)

    def take(self) -> Result | None:
        """The next frame that is to be kept."""
        if not self._chosen:
            return None
        self._bytes -= _size_of(self._chosen[0])
        return self._chosen.popleft()

    def _decide(self, needed_from: float, held_from: float) -> None:
        while self._undecided:
            time = self._undecided[0].time
            self._wanted = {start: end for start, end in self._wanted.items() if end >= time}
            if any(start <= time for start in self._wanted):
                self._chosen.append(self._undecided.popleft())
                continue
            if time >= needed_from:
                if time >= held_from and (self._bytes <= MAX_HELD_BYTES or self._chosen):
                    return
                self._lost_until = time
            self._bytes -= _size_of(self._undecided.popleft())

    def _cut(self, text: str) -> None:
        if not self._warned:
            self._warned = True
            self._warn(Notice("capped", text))


def _size_of(frame: Result) -> int:
    assert frame.image is not None
    return frame.image.nbytes + _FRAME_OVERHEAD
