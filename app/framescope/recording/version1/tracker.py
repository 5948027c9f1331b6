"""The first release's tracker."""

import bisect
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from framescope.analysis.settings import TrackSettings

# Distances are in heights of the object and times in seconds, so that these hold at any picture size and frame rate.
REACH = 0.25  # how far from its predicted place an object is looked for
REACH_PER_SECOND = 0.4  # how that grows while it goes unseen
TOP_SPEED = 2.0  # how it grows for a new track, whose speed is unknown
MAX_SIZE_RATIO = 1.3
SIZE_COST = 0.5
POSITION_NOISE = 0.06  # of a detection
ACCELERATION = 0.5
SIZE_SECONDS = 0.3  # over which the box's size is smoothed
TRIAL_GAP = 0.25  # a track that does not count yet ends after this long unseen
NESTED = 0.7  # two boxes are one object when they share this much of the smaller

Box = tuple[float, float, float, float, float, float]  # centre x, centre y, width, height, score, class


@dataclass(eq=False)
class FrozenTrack:
    """A Kalman filter of constant velocity on the box's centre. Both axes share one covariance."""

    x: float
    y: float
    width: float
    height: float
    class_index: float
    time: float  # of the last detection
    number: int = 0  # from 1; 0 while it has too few detections to count
    detections: int = 1
    missed: int = 0  # frames since the last detection
    vx: float = 0.0
    vy: float = 0.0
    covariance: tuple[float, float, float] = (POSITION_NOISE**2, 0.0, 1.0)  # position, cross term, velocity

    @property
    def foot(self) -> tuple[float, float]:
        return self.x, self.y + self.height / 2

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.x - self.width / 2, self.y - self.height / 2, self.width, self.height

    def predicted(self, time: float) -> tuple[float, float]:
        return self.x + self.vx * (time - self.time), self.y + self.vy * (time - self.time)

    def correct(self, x: float, y: float, width: float, height: float, time: float) -> None:
        dt, noise = time - self.time, ACCELERATION**2
        pp, pv, vv = self.covariance
        pp += dt * (2 * pv + dt * (vv + dt * noise / 3))
        pv += dt * (vv + dt * noise / 2)
        vv += dt * noise
        gain, speed_gain = pp / (pp + POSITION_NOISE**2), pv / (pp + POSITION_NOISE**2)
        self.covariance = (pp * (1 - gain), pv * (1 - gain), vv - pv * speed_gain)
        px, py = self.predicted(time)
        self.x, self.y = px + gain * (x - px), py + gain * (y - py)
        self.vx += speed_gain * (x - px)
        self.vy += speed_gain * (y - py)
        self.detections += 1
        share = max(dt / (dt + SIZE_SECONDS), 1 / self.detections)
        self.width += share * (width - self.width)
        self.height += share * (height - self.height)
        self.time, self.missed = time, 0


class FrozenTracker:
    def __init__(self) -> None:
        self.tracks: list[FrozenTrack] = []
        self.total = 0  # of tracks that came to count

    def step(self, detections: NDArray[np.float64], time: float, settings: TrackSettings) -> list[FrozenTrack]:
        """Advance by one frame, and return the tracks that were seen in it."""
        # A track that missed no frame stays, however slow the source.
        self.tracks = [
            track
            for track in self.tracks
            if not track.missed or time - track.time <= min(settings.max_gap, math.inf if track.number else TRIAL_GAP)
        ]
        boxes = _distinct(detections)
        pairs = self._pairs(boxes, time)
        for track in self.tracks:
            track.missed += 1
        taken = set()
        for *_, track_index, box_index in sorted(pairs):
            track = self.tracks[track_index]
            if track.missed and box_index not in taken:
                taken.add(box_index)
                track.correct(*boxes[box_index][:4], time)
        for index, (x, y, width, height, score, kind) in enumerate(boxes):
            if index not in taken and score >= settings.start_score:
                self.tracks.append(FrozenTrack(x, y, width, height, kind, time))

        seen = [track for track in self.tracks if not track.missed]
        for track in seen:
            if not track.number and track.detections >= settings.min_frames:
                self.total += 1
                track.number = self.total
        return seen

    def _pairs(self, boxes: list[Box], time: float) -> list[tuple[bool, float, int, int]]:
        """Every track and box that could belong together, in a form that sorts the likeliest first."""
        xs = [box[0] for box in boxes]
        pairs = []
        for track_index, track in enumerate(self.tracks):
            px, py = track.predicted(time)
            growth = TOP_SPEED if track.detections == 1 else REACH_PER_SECOND
            reach = track.height * (REACH + growth * (time - track.time))
            for index in range(bisect.bisect_left(xs, px - reach), bisect.bisect_right(xs, px + reach)):
                x, y, _, height, _, kind = boxes[index]
                distance = math.hypot(x - px, y - py)
                ratio = max(height / track.height, track.height / height)
                if kind == track.class_index and distance <= reach and ratio <= MAX_SIZE_RATIO:
                    cost = distance / track.height + SIZE_COST * (ratio - 1)
                    pairs.append((not track.number, cost, track_index, index))
        return pairs


def _distinct(detections: NDArray[np.float64]) -> list[Box]:
    """The detections by x, without those that lie inside or around a better one.

    HOG often adds a box around a person, or on their legs. The overlap of the two is too small for merging.
    """
    kept: list[Box] = []
    widest = 0.0
    for left, top, width, height, score, kind in detections.tolist():  # best first
        x, y, reach = left + width / 2, top + height / 2, (width + widest) / 2
        for x2, y2, width2, height2, _, kind2 in kept[
            bisect.bisect_left(kept, (x - reach,)) : bisect.bisect_left(kept, (x + reach,))
        ]:
            across = min((width + width2) / 2 - abs(x - x2), width, width2)
            down = min((height + height2) / 2 - abs(y - y2), height, height2)
            if kind == kind2 and max(across, 0) * down > NESTED * min(width * height, width2 * height2):
                break
        else:
            bisect.insort(kept, (x, y, width, height, score, kind))
            widest = max(widest, width)
    return kept
