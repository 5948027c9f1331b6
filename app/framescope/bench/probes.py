"""Figures that have no peer: latency at camera rate, overlap, worst cases, and the cost of decoding."""

import itertools
import time
import warnings
from collections import deque
from collections.abc import Callable

import numpy as np

from framescope.bench.compare import ROUNDS, Frames, config_of, latencies, throughput
from framescope.capture.frame import GreyImage
from framescope.engine.pipeline import Pipeline
from framescope.engine.stage import OpenCLJob, OpenCLStage, open_stage
from framescope.errors import FramescopeWarning
from framescope.opencl.devices import DeviceChoice

Figures = dict[str, float]


def camera_rate(pipeline: Pipeline, frames: Frames, seconds: float) -> Figures:
    """All five at 30 frames a second, or as near as the device gets."""
    pipeline.update(config_of("all five"))
    deque(pipeline.run(frames[:2]), 0)
    wall, cpu = time.perf_counter(), time.process_time()
    waits = latencies(pipeline, frames, seconds, period=1 / 30)
    cores = (time.process_time() - cpu) / (time.perf_counter() - wall)
    median, p99 = (1e3 * np.percentile(waits, [50, 99])).tolist()
    return {"frames": len(waits), "latency_median_ms": median, "latency_p99_ms": p99, "cores_used": cores}


def worst_cases(pipeline: Pipeline, frames: Frames, seconds: float) -> Figures:
    """Milliseconds a frame for the light four on noise, which is all corners, and on flat grey, all extremes."""
    pipeline.update(config_of("light four"))
    noise = np.random.default_rng(0).integers(0, 256, frames[0].shape, np.uint8)
    kinds = {"footage_ms": frames, "noise_ms": [noise], "flat_ms": [np.full_like(noise, 128)]}
    with warnings.catch_warnings(action="ignore", category=FramescopeWarning):  # noise overflows fast.capacity
        rounds = [[throughput(pipeline, kind, seconds / ROUNDS)[0] for kind in kinds.values()] for _ in range(ROUNDS)]
    return dict(zip(kinds, (1e3 * np.median(rounds, axis=0)).tolist(), strict=True))


def overlap(device: DeviceChoice, frames: Frames, count: int) -> Figures:
    """By the device's own clock: the share of uploads that were done before the previous frame's kernels had ended.

    The results are not read. Reading them, on top of timing every frame, would let a fast GPU run out of work.
    """
    stage = open_stage(device).worker
    if not isinstance(stage, OpenCLStage):
        return {}
    pinned = [stage.allocate(frame.nbytes).reshape(frame.shape) for frame in frames[:2]]
    for buffer, frame in zip(pinned, frames, strict=False):
        buffer[:] = frame
    functions = config_of("all five").functions
    jobs: deque[OpenCLJob] = deque()
    spans = []
    for index in range(count + 1):
        if index < count:
            stage.time_next_batch()
            jobs.append(stage.submit([GreyImage(pinned[index % len(pinned)], 8)], functions, frozenset()))
        if index:
            job = jobs.popleft()
            job.abandon()
            if "device" in job.seconds():  # its clock does not work
                return {}
            spans.append(job.spans())
    ends = [max(end for name, (_, end) in each.items() if name != "upload") for each in spans]
    uploads = [each["upload"] for each in spans[1:]]
    return {
        "upload_ms": float(np.median([end - start for start, end in uploads])) * 1e-6,
        "uploads_hidden": float(np.mean([end <= busy for (_, end), busy in zip(uploads, ends, strict=False)])),
    }


def decoding(pipeline: Pipeline, path: str) -> Figures:
    """Frames a second through a whole file: PyAV decoding it and nothing more, then all five."""
    from framescope.bench.file_peers import decode  # loads PyAV

    pipeline.update(config_of("all five"))
    deque(pipeline.run(path, frames=(0, 1)), 0)
    sides: dict[str, Callable[[], int]] = {
        "decoding_alone_fps": lambda: sum(1 for _ in decode(path)),
        "all_five_fps": lambda: sum(1 for _ in pipeline.run(path)),
    }
    rates: dict[str, list[float]] = {name: [] for name in sides}
    for _, (name, side) in itertools.product(range(3), sides.items()):
        started = time.perf_counter()
        rates[name].append(side() / (time.perf_counter() - started))
    return {name: float(np.median(values)) for name, values in rates.items()}
