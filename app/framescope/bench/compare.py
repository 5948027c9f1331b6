"""Times one set of functions at one size, on both sides."""

import itertools
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from framescope.bench import flow, peer
from framescope.config.model import Config
from framescope.engine.pipeline import Pipeline
from framescope.functions import CORE

Frames = list[NDArray[np.uint8]]

LIGHT = tuple(name for name in CORE if name != "hog")
WORKLOADS = {name: (name,) for name in CORE} | {"light four": LIGHT, "all five": CORE, "flow": ("flow",)}
ROUNDS = 5


@dataclass(frozen=True)
class Spread:
    """Milliseconds a frame, over the rounds."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, seconds: list[float]) -> Self:
        return cls(*(1e3 * float(value) for value in np.percentile(seconds, [50, 0, 100])))


@dataclass
class SpeedComparison:
    size: str
    workload: str
    wall_ms: Spread
    device_ms: float
    latency_p99_ms: float
    latency_samples: int
    opencv_ms: dict[str, Spread] = field(default_factory=dict)  # by path
    ratio: float | None = None  # against the faster of the paths that found the same things
    ratio_path: str | None = None
    notes: list[str] = field(default_factory=list)


def config_of(workload: str) -> Config:
    return Config.from_dict({name: flow.SETTINGS if name == "flow" else {} for name in WORKLOADS[workload]})


def compare(pipeline: Pipeline, frames: Frames, workload: str, seconds: float, umat: bool) -> SpeedComparison:
    """`seconds` is roughly how long each side is timed for."""
    functions = WORKLOADS[workload]
    pipeline.update(config_of(workload))
    has_peer = peer.HAS_HOG or "hog" not in functions
    peers = [peer.Peer(functions, on_device) for on_device in ([False, True] if umat else [False]) if has_peer]

    # Checking also warms both sides up. OpenCV's HOG takes seconds, so it gets one frame.
    checked = frames[:1] if "hog" in functions else frames
    ours = list(pipeline.run(checked))
    problems = {each.path: next(filter(None, map(each.disagreement, checked, ours)), None) for each in peers}

    walls, device_times = [], []
    theirs: dict[str, list[float]] = {each.path: [] for each in peers}
    for _ in range(ROUNDS):
        wall, device_time = throughput(pipeline, frames, seconds / ROUNDS)
        walls.append(wall)
        device_times.append(device_time)
        for each in peers:
            theirs[each.path].append(_time_peer(each, frames, seconds / ROUNDS))

    waits = latencies(pipeline, frames, seconds)
    height, width = frames[0].shape
    result = SpeedComparison(
        f"{width}x{height}",
        workload,
        Spread.of(walls),
        1e3 * float(np.median(device_times)),
        1e3 * float(np.percentile(waits, 99)),
        len(waits),
        {path: Spread.of(times) for path, times in theirs.items()},
        notes=[f"no ratio against OpenCV's {path} path: {problem}" for path, problem in problems.items() if problem],
    )
    if not has_peer:
        result.notes.append(peer.NO_HOG)
    if agreeing := [path for path, problem in problems.items() if problem is None]:
        result.ratio_path = min(agreeing, key=lambda path: result.opencv_ms[path].median)
        result.ratio = result.opencv_ms[result.ratio_path].median / result.wall_ms.median
    return result


def throughput(pipeline: Pipeline, frames: Frames, seconds: float) -> tuple[float, float]:
    """Wall and device seconds a frame, from the first frame handed in to the last result out."""
    started = 0.0

    def feed() -> Iterator[NDArray[np.uint8]]:
        nonlocal started
        started = time.perf_counter()
        for frame in itertools.cycle(frames):
            yield frame
            if time.perf_counter() - started > seconds:
                return

    run = pipeline.run(feed())
    finished = max(time.perf_counter() for _ in run)
    means = run.timings.mean()
    return (finished - started) / run.timings.frames, sum(means.get(name, 0) for name in pipeline.config.functions)


def latencies(pipeline: Pipeline, frames: Frames, seconds: float, period: float = 0.0) -> list[float]:
    """Seconds from handing a frame in to its result, one frame at a time and at most one each `period`."""
    handed_in: list[float] = []
    answered = threading.Semaphore(0)

    def feed() -> Iterator[NDArray[np.uint8]]:
        deadline = time.perf_counter() + seconds
        for frame in itertools.cycle(frames):
            handed_in.append(time.perf_counter())
            yield frame
            answered.acquire(timeout=60)
            if time.perf_counter() > deadline and len(handed_in) > 3:
                return
            if period:
                time.sleep(max(handed_in[-1] + period - time.perf_counter(), 0))

    waits = []
    for result in pipeline.run(feed()):
        waits.append(time.perf_counter() - handed_in[result.frame])
        answered.release()
    return waits[1:]  # the first also waits for the run's buffers


def _time_peer(run: peer.Peer, frames: Frames, seconds: float) -> float:
    started, count = time.perf_counter(), 0
    while not count or time.perf_counter() - started < seconds:
        run(frames[count % len(frames)])
        count += 1
    return (time.perf_counter() - started) / count
