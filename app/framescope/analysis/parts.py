"""What analysis adds to a frame's result, and the rows of its tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from framescope.base.fields import array, scalar

Direction = Literal["left", "right", "up", "down"]


@dataclass(frozen=True, eq=False)
class TrackResult:
    count: int = scalar(int, "Tracks seen in this frame.")
    tracks: NDArray[np.float64] = array(
        np.float64,
        "Their smoothed boxes, by track number.",
        ("track", "x", "y", "width", "height"),
        table="tracks",
        whole=("track",),
    )


@dataclass(frozen=True, eq=False)
class RulesResult:
    """As known at this frame: an event shows once it is long enough, and a relative rule uses a running median."""

    count: int = scalar(int, "Rules that fire in this frame.")
    firing: NDArray[np.int32] = array(np.int32, "Their positions in the list of rules, from 0.")


ANALYSIS_PARTS: dict[str, type] = {"track": TrackResult, "rules": RulesResult}


@dataclass(frozen=True, slots=True)
class Crossing:
    frame: int  # in which the foot point cleared the dead band
    time: float
    line: str
    track: int
    sign: int  # +1: towards the right hand of someone who walks the line from its first point
    direction: Direction


@dataclass(frozen=True, slots=True)
class Visit:
    zone: str
    track: int
    first_frame: int
    last_frame: int
    seconds: float  # from the time of the first frame to that of the last


@dataclass(frozen=True, slots=True)
class Event:
    rule: str
    first_frame: int
    last_frame: int
    start: float  # the times of those two frames
    end: float


AnalysisRow = Crossing | Visit | Event
ROW_TYPES: dict[str, type[AnalysisRow]] = {"crossings": Crossing, "visits": Visit, "events": Event}  # by table


@dataclass(frozen=True)
class AnalysisTables:
    """The crossings, visits and events of a run. The fields have the names of the tables."""

    crossings: Sequence[Crossing] = ()
    visits: Sequence[Visit] = ()
    events: Sequence[Event] = ()

    @classmethod
    def of(cls, rows: Iterable[AnalysisRow]) -> Self:
        """Sort rows of any kind into their tables."""
        ordered = sorted(rows, key=row_key)
        return cls(
            crossings=[row for row in ordered if isinstance(row, Crossing)],
            visits=[row for row in ordered if isinstance(row, Visit)],
            events=[row for row in ordered if isinstance(row, Event)],
        )


def row_key(row: AnalysisRow) -> tuple[int, str, int, str]:
    """What identifies a row, and stays the same while a visit or an event grows. Each table is sorted by it."""
    if isinstance(row, Crossing):
        return row.frame, row.line, row.track, "crossing"
    if isinstance(row, Visit):
        return row.first_frame, row.zone, row.track, "visit"
    return row.first_frame, row.rule, 0, "event"


def frames_of(row: AnalysisRow) -> range:
    return range(row.frame, row.frame + 1) if isinstance(row, Crossing) else range(row.first_frame, row.last_frame + 1)
