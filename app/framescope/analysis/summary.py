"""The answers of a run, as lines of plain text."""

import math
from collections import Counter
from collections.abc import Iterable

from framescope.analysis.parts import Crossing, Event, Visit
from framescope.results import Result

EVENTS_SHOWN = 20  # for each rule


class _Tally:
    """One measure over a run."""

    def __init__(self) -> None:
        self.count, self.total = 0, 0.0
        self.low, self.low_frame = math.inf, 0
        self.high, self.high_frame = -math.inf, 0

    def add(self, value: float | None, frame: int) -> None:
        if value is None:
            return
        self.count += 1
        self.total += value
        if value < self.low:
            self.low, self.low_frame = value, frame
        if value > self.high:
            self.high, self.high_frame = value, frame


class Totals:
    """The few measures that answer a job by themselves."""

    def __init__(self) -> None:
        self._sharpness, self._coverage, self._corners = _Tally(), _Tally(), _Tally()
        self._found, self._saturated = _Tally(), _Tally()
        self.size = (0, 0)  # the greatest width and height of any frame

    def add(self, result: Result) -> None:
        parts, frame = result.parts, result.frame
        self.size = max(self.size[0], result.width), max(self.size[1], result.height)
        if measures := parts.get("measures"):
            self._sharpness.add(measures.sharpness, frame)
        if fast := parts.get("fast"):
            self._coverage.add(fast.coverage, frame)
            self._corners.add(fast.count, frame)
        if spot := parts.get("spot"):
            self._found.add(spot.found, frame)
            self._saturated.add(bool(spot.saturated), frame)

    def lines(self) -> list[str]:
        lines = []
        if (sharpness := self._sharpness).count:
            lines.append(f"sharpness: peak {sharpness.high:,.0f} in frame {sharpness.high_frame}")
        if (coverage := self._coverage).count:
            lines.append(
                f"corners: {self._corners.total / coverage.count:,.0f} a frame; coverage "
                f"{coverage.total / coverage.count:.0%} on average, lowest {coverage.low:.0%} in frame "
                f"{coverage.low_frame}"
            )
        if (found := self._found).count:
            lines.append(
                f"spot: found in {found.total:.0f} of {counted(found.count, 'frame')} "
                f"({found.total / found.count:.0%}), saturated in {self._saturated.total:.0f}"
            )
        return lines


def rule_line(name: str, events: Iterable[Event], measured: bool) -> str:
    ranges = [_frames_of(event) for event in events if event.rule == name]
    if not ranges:
        return f"rule {_printable(name)}: {'no events' if measured else 'not checked; its measure never had a value'}"
    rest = f", and {len(ranges) - EVENTS_SHOWN} more" if len(ranges) > EVENTS_SHOWN else ""
    return f"rule {_printable(name)}: {counted(len(ranges), 'event')}, frames {', '.join(ranges[:EVENTS_SHOWN])}{rest}"


def crossing_line(name: str, directions: Iterable[str], crossings: Iterable[Crossing]) -> str:
    counts: Counter[str] = Counter(dict.fromkeys(directions, 0))
    counts.update(crossing.direction for crossing in crossings if crossing.line == name)
    return f"line {_printable(name)}: " + ", ".join(f"{count} {direction}" for direction, count in counts.items())


def visit_line(name: str, visits: Iterable[Visit]) -> str:
    seconds = [visit.seconds for visit in visits if visit.zone == name]
    dwell = f", dwell {sum(seconds) / len(seconds):.1f} s on average, longest {max(seconds):.1f} s" if seconds else ""
    return f"zone {_printable(name)}: {counted(len(seconds), 'visit')}{dwell}"


def outside_line(kind: str, name: str, size: tuple[int, int]) -> str:
    return f"{kind} {_printable(name)} lies outside the {size[0]}×{size[1]} picture, so nobody can reach it"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _frames_of(event: Event) -> str:
    if event.first_frame == event.last_frame:
        return f"{event.first_frame} ({event.start:.2f} s)"
    return f"{event.first_frame}–{event.last_frame} ({event.start:.2f}–{event.end:.2f} s)"


def _printable(name: str) -> str:
    """A name must not break the line or steer the terminal."""
    return name if name.isprintable() else repr(name)
