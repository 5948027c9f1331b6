"""Follows the foot points of tracks over lines and through zones.

A track's first steps are watched before it counts, and reported only if it comes to count.
"""

import math
from dataclasses import dataclass

from framescope.analysis.parts import Crossing, Direction, Visit
from framescope.analysis.settings import LineSettings, ZoneSettings
from framescope.analysis.tracker import Track


def directions_of(line: LineSettings) -> dict[int, Direction]:
    """The direction of a crossing, by its sign."""
    (x0, y0), (x1, y1) = line.points
    dx, dy = x1 - x0, y1 - y0
    # With y down, the walker's right hand points along (−dy, dx).
    if abs(dy) > abs(dx):
        return {1: "left", -1: "right"} if dy > 0 else {-1: "left", 1: "right"}
    return {1: "down", -1: "up"} if dx > 0 else {-1: "down", 1: "up"}


@dataclass
class _Walk:
    """One track, seen from a line."""

    along: float  # pixels from the first point
    across: float  # pixels to the right of the line
    side: int = 0  # where it last stood outside the dead band
    through: bool = False  # it last changed sides between the line's ends, not around them


class Line:
    def __init__(self, settings: LineSettings) -> None:
        self.settings = settings
        self._directions = directions_of(settings)
        self.counts: dict[str, int] = dict.fromkeys(self._directions.values(), 0)
        (x0, y0), (x1, y1) = settings.points
        self._length = math.hypot(x1 - x0, y1 - y0)
        self._unit = (x1 - x0) / self._length, (y1 - y0) / self._length
        self._walks: dict[Track, _Walk] = {}
        self._unreported: list[tuple[Track, int, float, int]] = []

    def step(self, seen: list[Track], alive: set[Track], frame: int, time: float, wait: bool = False) -> list[Crossing]:
        """Advance by one frame, and return the crossings that became certain in it.

        With `wait`, none does: they are reported in the next step, if their tracks are still alive then.
        """
        self._walks = {track: walk for track, walk in self._walks.items() if track in alive}
        for track in seen:
            if sign := self._move(track):
                self._unreported.append((track, frame, time, sign))
        if wait:
            return []
        self._unreported = [entry for entry in self._unreported if entry[0] in alive]
        crossings = [
            Crossing(at_frame, at_time, self.settings.name, track.number, sign, self._directions[sign])
            for track, at_frame, at_time, sign in self._unreported
            if track.number
        ]
        self._unreported = [entry for entry in self._unreported if not entry[0].number]
        for crossing in crossings:
            self.counts[crossing.direction] += 1
        return crossings

    def undecided_since(self) -> float:
        """The time of the first crossing by a track that may yet come to count. Infinite if there is none."""
        return min((time for _, _, time, _ in self._unreported), default=math.inf)

    def _move(self, track: Track) -> int:
        """The sign of the crossing that this step completes, or 0."""
        (x0, y0), (dx, dy), (x, y) = self.settings.points[0], self._unit, track.foot
        along, across = (x - x0) * dx + (y - y0) * dy, (y - y0) * dx - (x - x0) * dy
        walk = self._walks.setdefault(track, _Walk(along, across))
        if (across > 0) != (walk.across > 0):
            met = walk.along + (along - walk.along) * walk.across / (walk.across - across)
            walk.through = 0 <= met <= self._length
        walk.along, walk.across = along, across
        if across == 0 or abs(across) < self.settings.dead_band:
            return 0
        before, walk.side = walk.side, 1 if across > 0 else -1
        return walk.side if before == -walk.side and walk.through else 0


@dataclass
class _Stay:
    first_frame: int
    start: float
    last_frame: int
    end: float


class Zone:
    def __init__(self, settings: ZoneSettings) -> None:
        self.settings = settings
        self.present = 0  # tracks inside in the latest frame
        self._edges = list(zip(settings.polygon, settings.polygon[1:] + settings.polygon[:1], strict=True))
        self._stays: dict[Track, _Stay] = {}

    def step(self, seen: list[Track], frame: int, time: float, max_gap: float) -> list[Visit]:
        """The visits that ended. One outlasts a gap of `max_gap` seconds, so standing on the edge is one visit."""
        inside = [track for track in seen if self._holds(*track.foot)]
        self.present = sum(1 for track in inside if track.number)
        for track in inside:
            stay = self._stays.setdefault(track, _Stay(frame, time, frame, time))
            stay.last_frame, stay.end = frame, time
        ended = {track: stay for track, stay in self._stays.items() if time - stay.end > max_gap}
        for track in ended:
            del self._stays[track]
        return self._visits(ended)

    def cut_to_first_frame(self) -> None:
        """End each stay where it began, because what followed that frame turned out to be a pause."""
        for stay in self._stays.values():
            stay.last_frame, stay.end = stay.first_frame, stay.start

    def open_visits(self) -> list[Visit]:
        return self._visits(self._stays)

    def _visits(self, stays: dict[Track, _Stay]) -> list[Visit]:
        name = self.settings.name
        return [
            # Rounded, or 75.2 − 70.8 would be exported as 4.400000000000006.
            Visit(name, track.number, stay.first_frame, stay.last_frame, round(stay.end - stay.start, 9))
            for track, stay in stays.items()
            if track.number
        ]

    def _holds(self, x: float, y: float) -> bool:
        """Whether the point is inside: a ray from there to the right meets an odd number of edges."""
        met = sum(
            (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0) for (x0, y0), (x1, y1) in self._edges
        )
        return met % 2 == 1
