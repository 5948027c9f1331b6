"""Gives each picture a time, from 0 and strictly increasing, whatever the timestamps do.

Three steps: `Stamper` splits the packets' timestamps into runs wherever the clock restarts; `in_order` gives the
decoded pictures those stamps in rising order; `Clock` turns stamps into seconds and fills in the missing ones.
`rising_times` does what it can of all three for OpenCV, which shows no packets.
"""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple, TypeVar

T = TypeVar("T")

MAX_REORDER = 16  # H.264 and HEVC show no picture further than this from its place in the file
JUMP_SECONDS = 10


class Stamp(NamedTuple):
    run: int  # rises with each restart of the clock
    ticks: int


class Stamper:
    """Sees the packets in file order. `may_jump`: in this format a leap forwards is a new clock, not a pause."""

    def __init__(self, time_base: Fraction, may_jump: bool) -> None:
        self.run = 0
        self._jump = float(JUMP_SECONDS / time_base) if may_jump else None
        self._recent: deque[int] = deque(maxlen=2 * MAX_REORDER)
        self._after_keyframe = True

    def stamp(self, ticks: int | None, keyframe: bool) -> Stamp | None:
        if ticks is None:
            return None
        if self._recent and self._restarts(ticks, keyframe):
            self.run += 1
            self._recent.clear()
        self._recent.append(ticks)
        self._after_keyframe = keyframe
        return Stamp(self.run, ticks)

    def _restarts(self, ticks: int, keyframe: bool) -> bool:
        recent = self._recent
        latest = max(recent)
        if ticks > latest:
            if self._jump is None or len(recent) < 2:
                return False
            return ticks - latest > max(self._jump, 10 * (latest - min(recent)) / (len(recent) - 1))
        if not keyframe:
            return len(recent) == recent.maxlen and ticks < min(recent)
        # A keyframe is shown after all that precedes it. But where all are keyframes, neighbours may be swapped.
        return ticks < latest and (not self._after_keyframe or ticks <= min(list(recent)[-4:]))


def in_order(pictures: Iterable[tuple[T, Stamp | None]], awaited: dict[int, Stamp]) -> Iterator[tuple[T, Stamp | None]]:
    """Decoders give pictures in display order even where the stamps are in file order, so sort the stamps alone.

    `awaited` has the stamps of packets whose pictures have not come yet. A picture is held only while one of those
    is lower than the stamp it would get, which in a healthy file is never.
    """
    held: deque[tuple[T, bool]] = deque()
    stamps: list[Stamp] = []
    for picture, stamp in pictures:
        held.append((picture, stamp is not None))
        if stamp is not None:
            heapq.heappush(stamps, stamp)
        while held:
            if held[0][1] and awaited and min(awaited.values()) < stamps[0]:
                if len(held) <= MAX_REORDER + 1:
                    break
                for lost in [key for key, value in awaited.items() if value < stamps[0]]:
                    del awaited[lost]
            first, stamped = held.popleft()
            yield first, heapq.heappop(stamps) if stamped else None
    for picture, stamped in held:
        yield picture, heapq.heappop(stamps) if stamped else None


def rising_times(pictures: Iterable[tuple[T, float]], fps: float) -> Iterator[tuple[T, float]]:
    """Seconds from the first picture, given stamps in seconds that may be in file order, missing or repeated.

    A picture is held only while its stamp leaves room for another before it, which at a steady rate is never.
    """
    held: deque[tuple[T, bool]] = deque()
    stamps: list[float] = []
    origin, time = None, 0.0

    def release() -> tuple[T, float]:
        nonlocal time
        picture, stamped = held.popleft()
        stamp = heapq.heappop(stamps) if stamped else time
        time = stamp if stamp > time + 1e-6 else time + 1 / fps
        return picture, round(time, 9)

    for picture, seconds in pictures:
        if origin is None:
            origin = seconds
            yield picture, 0.0
            continue
        usable = seconds - origin > time + 1e-6
        held.append((picture, usable))
        if usable:
            heapq.heappush(stamps, seconds - origin)
        while held and (len(held) > MAX_REORDER or not held[0][1] or stamps[0] < time + 1.5 / fps):
            yield release()
    while held:
        yield release()


def falls_short(end: float, stated: float, fps: float) -> bool:
    """Whether a video that ended at `end` seconds is shorter than it says, by more than rounding explains."""
    return end < stated - max(0.25, 5 / fps)


class Clock:
    """Seconds from the first picture. `on_restart` hears the time at which the source's clock started anew."""

    def __init__(self, time_base: Fraction, fps: float, on_restart: Callable[[float], None]) -> None:
        self._numerator, self._denominator = time_base.numerator, time_base.denominator
        self._on_restart = on_restart
        self._step = 1 / fps
        self._time: float | None = None
        self._anchor: tuple[Stamp, float] | None = None  # the first stamp of this run, and its time
        self._measured = False

    def time(self, stamp: Stamp | None, following: Stamp | None = None) -> float:
        """`following`, the next picture's stamp, helps to place a picture whose own is missing or repeated."""
        last = self._time
        guess = 0.0 if last is None else last + self._step
        if stamp is not None and (self._anchor is None or self._anchor[0].run != stamp.run):
            if self._anchor is not None:
                self._on_restart(guess)
            self._anchor, self._measured = (stamp, guess), False
        time = self._seconds(stamp)
        if time is None or (last is not None and time <= last):
            after = self._seconds(following)
            time = guess if last is None or after is None or after <= last + 1e-6 else min(guess, (last + after) / 2)
            self._measured = False
        else:
            if self._measured and last is not None:
                self._step = time - last
            self._measured = True
        self._time = time
        return time

    def _seconds(self, stamp: Stamp | None) -> float | None:
        if stamp is None or self._anchor is None or self._anchor[0].run != stamp.run:
            return None
        return self._anchor[1] + (stamp.ticks - self._anchor[0].ticks) * self._numerator / self._denominator
