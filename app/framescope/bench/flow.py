"""Flow in the benchmark: the same work with OpenCV, and the times of tracking alone."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from framescope.calls import track_points
from framescope.capture.frame import GreyImage
from framescope.engine.stage import OpenCLStage, open_stage
from framescope.functions.flow.settings import FlowSettings
from framescope.opencl.devices import DeviceChoice
from framescope.reference.flow import ONE_PIXEL, choose_corners
from framescope.results import Result

Frame = NDArray[np.uint8]

POINTS = 1000
SETTINGS = {"per_cell": 21}  # up to 1,008 corners on the default grid
_AGREEMENT = 0.05  # pixels, in the median


class FlowPeer:
    """Follows each frame's corners to the next frame and back, and fits their motion.

    OpenCV has no call that chooses corners by cell, so it gets them for nothing: they are found once for each frame.
    """

    def __init__(self) -> None:
        self._corners: dict[int, tuple[Frame, Any]] = {}  # by the frame's id, which stays its own while it is held
        self._before: tuple[Any, Any] | None = None

    def __call__(self, frame: Frame, image: Any) -> NDArray[np.float32]:
        """Rows of x0, y0, x1, y1. `image` is the frame as an array or a UMat."""
        if id(frame) not in self._corners:
            self._corners[id(frame)] = frame, _corners_of(frame)
        earlier, self._before = self._before, (image, self._corners[id(frame)][1])
        if earlier is None or not len(earlier[1]):
            return np.empty((0, 4), np.float32)
        before, starts = earlier
        ends = _follow(before, image, starts)
        came_back = np.linalg.norm(_follow(image, before, ends) - starts, axis=1) <= 1
        if np.count_nonzero(came_back) >= 2:
            cv2.estimateAffinePartial2D(starts[came_back], ends[came_back], ransacReprojThreshold=1)
        return np.hstack([starts, ends])


def same_tracks(theirs: NDArray[np.float32], ours: Result) -> bool:
    ends = {(x0, y0): (x1, y1) for x0, y0, x1, y1 in theirs.tolist()}
    points = ours.flow.points
    misses = [np.hypot(*(row[2:] - ends.get(tuple(row[:2].tolist()), (np.inf, np.inf)))) for row in points]
    return not misses or bool(np.median(misses) <= _AGREEMENT)


def tracking(device: DeviceChoice, frames: list[Frame], seconds: float) -> dict[str, float]:
    """Milliseconds for one call of `track_points`, and of OpenCV's tracker, which goes forwards only."""
    before, after = frames[0], frames[1 % len(frames)]
    points: Any = cv2.goodFeaturesToTrack(before, POINTS, 0.001, 5)
    if points is None:
        return {}
    sides: dict[str, Callable[[], object]] = {
        "track_points_ms": lambda: track_points(before, after, points, device=device),
        "opencv_ms": lambda: _follow(before, after, points),
    }
    times: dict[str, list[float]] = defaultdict(list)
    deadline = time.perf_counter() + 2 * seconds
    while len(times["opencv_ms"]) < 4 or time.perf_counter() < deadline:
        for name, side in sides.items():
            started = time.perf_counter()
            side()
            times[name].append(time.perf_counter() - started)
    medians = {name: 1e3 * float(np.median(times[name][1:])) for name in sides}  # the first call sets up
    return {"points": len(points), **medians, "ratio": medians["opencv_ms"] / medians["track_points_ms"]}


def kernel_times(device: DeviceChoice, frames: list[Frame]) -> dict[str, float]:
    """By the device's own clock: the milliseconds of each of flow's kernels, with one frame in each launch."""
    stage = open_stage(device).worker
    if not isinstance(stage, OpenCLStage):
        return {}
    functions = {"flow": FlowSettings.parse(SETTINGS)}
    images = [GreyImage(frame, 8) for frame in frames]
    pairs = list(zip(images, images[1:] or images, strict=False))
    samples = []
    for before, image in 3 * pairs:
        stage.time_next_batch()
        job = stage.submit([image], functions, frozenset(), before)
        chosen = job.collect(0, {})["flow"].chosen
        if "device" in job.seconds():  # its clock does not work
            return {}
        sample: dict[str, float] = defaultdict(float, points=chosen)
        for launch, event in zip(job.setup.loaded.plan.launches, job.events["flow"], strict=True):
            for name in (f"{launch.kernel}_ms", "all_ms"):
                sample[name] += (event.profile.end - event.profile.start) * 1e-6
        samples.append(sample)
    return {name: float(np.median([sample[name] for sample in samples])) for name in samples[0]}


def _corners_of(frame: Frame) -> NDArray[np.float32]:
    settings = FlowSettings.parse(SETTINGS)
    keypoints = cv2.FastFeatureDetector.create(settings.threshold).detect(frame)
    corners = np.array([(*point.pt, point.response) for point in keypoints], np.int32).reshape(-1, 3)
    points = choose_corners(corners, (frame.shape[1], frame.shape[0]), settings.grid, settings.per_cell)
    return (points[points[:, 0] >= 0] / ONE_PIXEL).astype(np.float32)


def _follow(before: Any, after: Any, points: Any) -> Any:
    no_guess: Any = None
    ends: Any = cv2.calcOpticalFlowPyrLK(before, after, points, no_guess)[0]
    return (ends.get() if isinstance(ends, cv2.UMat) else ends).reshape(-1, 2)
