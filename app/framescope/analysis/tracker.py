"""Links detections into tracks."""

import bisect
import math
import statistics
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from framescope.analysis.settings import TrackSettings

# Distances are in sizes of the object and times in seconds, so that these hold at any picture size and frame rate.
REACH_PER_SECOND = 0.4  # how the search for an object widens while it goes unseen
TOP_SPEED = 2.0  # how it widens for a new track, whose speed is unknown
TOP_STEP = 1.0  # how far a new track looks in the very next frame, for a box that could start a track itself
CLEAR_STEP = 0.15  # a first step of this length is motion, not the detector's noise
SIZE_COST = 0.5
POSITION_NOISE = 0.06  # of a detection
ACCELERATION = 0.5
NESTED = 0.7  # a box lies inside or around another when they share this much of the smaller
NESTED_SIZE_RATIO = 1.08  # such a box continues only a track that is this near its own height
PAUSE = 3  # an interval this many times the usual one is a pause, not a slow source
TRAIL_FRAMES = 50


@dataclass(frozen=True)
class Matching:
    """How readily a box is taken for a track's object."""

    reach: float  # how far from its predicted place an object is looked for
    vertical_weight: float  # of a distance along y
    max_size_ratio: float
    size_seconds: float  # over which the box's size is smoothed
    trial_gap: float  # a new track ends after this long unseen
    new_track_cost: float  # so that an established track has the first choice
    unseen_cost: float  # for each second, so that a track that was just seen has it
    expects_false_boxes: bool  # so nested and weak boxes, and those that appear where an object left, are distrusted


# A sliding window gives many false boxes, also on a person's legs or round them. A lenient match would chain them up.
ROUGH_BOXES = Matching(
    reach=0.25,
    vertical_weight=1.0,
    max_size_ratio=1.3,
    size_seconds=0.3,
    trial_gap=0.25,
    new_track_cost=math.inf,
    unseen_cost=0.0,
    expects_false_boxes=True,
)
# Other detectors give one box for each object. A tall box's errors are mostly along y, and so is a camera's bobbing.
CLEAN_BOXES = Matching(
    reach=0.3,
    vertical_weight=0.5,
    max_size_ratio=1.6,
    size_seconds=0.15,
    trial_gap=0.5,
    new_track_cost=0.1,
    unseen_cost=0.2,
    expects_false_boxes=False,
)


class _Box(NamedTuple):
    x: float  # of the centre
    y: float
    width: float
    height: float
    score: float
    class_index: float
    nested: bool = False  # it lies inside or around a better one


@dataclass(eq=False)
class Track:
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
    followed: float = 0.0  # seconds from frame to frame with a detection in both
    vx: float = 0.0
    vy: float = 0.0
    covariance: tuple[float, float, float] = (POSITION_NOISE**2, 0.0, 1.0)  # position, cross term, velocity
    trail: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=TRAIL_FRAMES))

    @property
    def foot(self) -> tuple[float, float]:
        return self.x, self.y + self.height / 2

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.x - self.width / 2, self.y - self.height / 2, self.width, self.height

    @property
    def is_established(self) -> bool:
        """It counts, and has a speed."""
        return self.number > 0 and self.detections > 1

    def predicted(self, time: float) -> tuple[float, float]:
        return self.x + self.vx * (time - self.time), self.y + self.vy * (time - self.time)

    def has_left(self, time: float, picture: tuple[int, int]) -> bool:
        """Whether it went unseen, and its course has taken its centre out of a picture of this size."""
        x, y = self.predicted(time)
        return self.missed > 0 and not (0 <= x <= picture[0] and 0 <= y <= picture[1])

    def correct(self, box: _Box, time: float, size_seconds: float) -> None:
        """Move the filter on to this time, and take a detection into it."""
        dt, noise = time - self.time, ACCELERATION**2
        position, cross, velocity = self.covariance
        step = math.hypot(box.x - self.x, box.y - self.y) / max(self.width, self.height)
        if self.detections == 1 and step > CLEAR_STEP and dt > 0:
            velocity = max(velocity, (step / dt) ** 2)  # or the filter would expect a walker's pace, and fall behind
        position += dt * (2 * cross + dt * (velocity + dt * noise / 3))
        cross += dt * (velocity + dt * noise / 2)
        velocity += dt * noise
        gain, speed_gain = position / (position + POSITION_NOISE**2), cross / (position + POSITION_NOISE**2)
        self.covariance = (position * (1 - gain), cross * (1 - gain), velocity - cross * speed_gain)
        x, y = self.predicted(time)
        self.x, self.y = x + gain * (box.x - x), y + gain * (box.y - y)
        self.vx += speed_gain * (box.x - x)
        self.vy += speed_gain * (box.y - y)
        self.detections += 1
        share = max(dt / (dt + size_seconds), 1 / self.detections)
        self.width += share * (box.width - self.width)
        self.height += share * (box.height - self.height)
        if self.missed <= 1:  # this frame is counted already
            self.followed += dt
        self.time, self.missed = time, 0


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self.total = 0  # of tracks that came to count
        # A long first interval is a pause or a slow source. Only the next one tells which.
        self.may_have_paused = False
        self.first_was_pause = False  # set in the step that tells
        self._time: float | None = None
        self._intervals: deque[float] = deque(maxlen=9)  # between the latest frames

    def step(
        self,
        detections: NDArray[np.float64],
        time: float,
        picture: tuple[int, int],
        settings: TrackSettings,
        matching: Matching,
    ) -> list[Track]:
        """Advance by one frame, and return the tracks that were seen in it. The detections come best first."""
        if self._follows_a_pause(time, settings.max_gap):
            self.tracks = []
        trial_gap = min(settings.max_gap, matching.trial_gap)
        # A track that missed no frame stays, however slow the source.
        self.tracks = [
            track
            for track in self.tracks
            if not track.missed or time - track.time <= (settings.max_gap if track.is_established else trial_gap)
        ]
        if matching.expects_false_boxes:
            self.tracks = [track for track in self.tracks if not track.has_left(time, picture)]
        boxes = _boxes_by_x(detections, matching.expects_false_boxes)
        pairs = self._pairs(boxes, time, settings.start_score, matching)
        for track in self.tracks:
            track.missed += 1
        taken = set()
        for *_, track_index, box_index in sorted(pairs):
            track = self.tracks[track_index]
            if track.missed and box_index not in taken:
                taken.add(box_index)
                track.correct(boxes[box_index], time, matching.size_seconds)
        for index, box in enumerate(boxes):
            if index not in taken and box.score >= settings.start_score and not box.nested:
                self.tracks.append(Track(box.x, box.y, box.width, box.height, box.class_index, time))

        seen = [track for track in self.tracks if not track.missed]
        for track in seen:
            track.trail.append(track.foot)
            if not track.number and track.detections >= settings.min_frames:
                self.total += 1
                track.number = self.total
        return seen

    def _follows_a_pause(self, time: float, max_gap: float) -> bool:
        """Whether the source stood still for longer than `max_gap`, and than it usually does between frames."""
        before, self._time = self._time, time
        if before is None:
            return False
        interval, earlier = time - before, list(self._intervals)
        self._intervals.append(interval)
        self.first_was_pause = self.may_have_paused and earlier[0] > PAUSE * interval
        self.may_have_paused = not earlier and interval > max_gap
        if self.first_was_pause:
            return True
        return bool(earlier) and interval > max(max_gap, PAUSE * statistics.median_low(earlier))

    def _pairs(
        self, boxes: list[_Box], time: float, start_score: float, matching: Matching
    ) -> list[tuple[float, float, int, int]]:
        """Every track and box that could belong together, in a form that sorts the likeliest first."""
        xs = [box.x for box in boxes]
        pairs = []
        for track_index, track in enumerate(self.tracks):
            x, y = track.predicted(time)
            size, unseen = max(track.width, track.height), time - track.time
            reach = size * (matching.reach + unseen * (TOP_SPEED if track.detections == 1 else REACH_PER_SECOND))
            sure_reach = max(reach, size * TOP_STEP) if track.detections == 1 and not track.missed else reach
            handicap = matching.unseen_cost * unseen + (0 if track.is_established else matching.new_track_cost)
            # A course foretells no longer a time than it was measured over. Past that, any box nearby would do.
            is_lost = matching.expects_false_boxes and track.missed and unseen > max(track.followed, matching.trial_gap)
            for index in range(bisect.bisect_left(xs, x - sure_reach), bisect.bisect_right(xs, x + sure_reach)):
                box = boxes[index]
                distance = math.hypot(box.x - x, (box.y - y) * matching.vertical_weight)
                ratio = max(box.height / track.height, track.height / box.height)
                # A nested box is a second person only if that person was being followed before the two met.
                if box.nested and not (track.is_established and ratio <= NESTED_SIZE_RATIO):
                    continue
                if is_lost and box.score < start_score:
                    continue
                is_near = distance <= (sure_reach if box.score >= start_score else reach)
                if box.class_index == track.class_index and is_near and ratio <= matching.max_size_ratio:
                    cost = distance / size + SIZE_COST * math.log(ratio)
                    pairs.append((cost + handicap, cost, track_index, index))
        return pairs


def _boxes_by_x(detections: NDArray[np.float64], mark_nested: bool) -> list[_Box]:
    """The detections that have a place and an area. A plug-in's detector may give others."""
    usable = detections[np.isfinite(detections).all(axis=1) & (detections[:, 2:4] > 0).all(axis=1)]
    boxes = [_Box(x + w / 2, y + h / 2, w, h, score, kind) for x, y, w, h, score, kind in usable.tolist()]
    if not mark_nested:
        return sorted(boxes)
    distinct: list[_Box] = []
    nested = []
    widest = 0.0
    for box in boxes:
        reach = (box.width + widest) / 2
        first, last = (bisect.bisect_left(distinct, (x,)) for x in (box.x - reach, box.x + reach))
        if any(_are_nested(box, better) for better in distinct[first:last]):
            nested.append(box._replace(nested=True))
        else:
            bisect.insort(distinct, box)
            widest = max(widest, box.width)
    return sorted(distinct + nested)


def _are_nested(a: _Box, b: _Box) -> bool:
    across = min((a.width + b.width) / 2 - abs(a.x - b.x), a.width, b.width)
    down = min((a.height + b.height) / 2 - abs(a.y - b.y), a.height, b.height)
    smaller = min(a.width * a.height, b.width * b.height)
    return a.class_index == b.class_index and max(across, 0) * down > NESTED * smaller
