"""What analysis adds to a frame's result, and the rows of its tables."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from framescope.base.fields import array, scalar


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


@dataclass(frozen=True, slots=True)
class Crossing:
    frame: int  # in which the foot point cleared the dead band
    time: float
    line: str
    track: int
    sign: int  # +1: towards the right hand of someone who walks the line from its first point
    direction: Literal["left", "right", "up", "down"]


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
