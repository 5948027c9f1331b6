"""Records a million tiny live frames, with outages, events and a limit on size.

    python -m tests.soak_recording [FRAMES] [--keep all|events] [--device NAME] [--folder DIR]

It samples memory, open files and the folder's size, and then reads the recording back. Prints the figures as JSON, and
exits with 1 if one of them grew, or the recording is not whole. POSIX only, for the count of files.
"""

import argparse
import contextlib
import json
import os
import statistics
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path

import numpy as np
import psutil

from framescope import Config, FramescopeWarning, Pipeline, Recording
from framescope.capture import Picture, SourceInfo
from framescope.recording.headless import run_headless
from framescope.recording.options import RecordOptions
from framescope.replay.run import replay_recording
from framescope.summary import RunLog

FPS = 30
OUTAGES = 20
EVENT_EVERY, EVENT_LENGTH = 300, 10  # frames
LIMIT_PER_FRAME = 60  # bytes: room for all the results, and for a tenth of the pixels
ALLOWED_GROWTH = {"mib": 10, "files": 3}  # the journal's two files and a file of kept frames come and go
SETTINGS = {"minmax": {"capacity": 1}, "rule": [{"name": "bright", "measure": "minmax.max", "above": 200}]}


class Camera:
    """Gives a frame as soon as the last one is taken, with the times of a real camera. Now and then it is lost."""

    kind = "camera"
    info = SourceInfo("camera:0", "camera", "opencv", live=True, fps=FPS)

    def __init__(self, count):
        self.count, self.taken = count, threading.Semaphore(0)

    def open(self, options, context):
        self.context = context
        return self

    def pictures(self):
        images = np.random.default_rng(0).integers(0, 128, (101, 16, 16), np.uint8)
        lost_seconds = 0
        for number in range(self.count):
            if number % (self.count // OUTAGES) == self.count // OUTAGES // 2:
                self.context.warn("the camera was lost", kind="connection")
                self.context.sleep(0.5)
                self.context.warn("the camera is back", kind="connection")
                lost_seconds += 60
            level = 127 if number % EVENT_EVERY < EVENT_LENGTH else 0
            seconds = number / FPS + lost_seconds
            yield Picture(images[number % len(images)] + level, number, seconds, captured=1e9 + seconds)
            while not (self.taken.acquire(timeout=1) or self.context.stopped):
                pass

    def close(self):
        pass


def size_of(folder):
    total = 0
    for entry in os.scandir(folder):
        with contextlib.suppress(FileNotFoundError):
            total += entry.stat().st_size
    return total


def record(folder, count, options, device):
    """As the command does, with its summary. Returns a hundred samples."""
    camera, config, log = Camera(count), Config.from_dict(SETTINGS), RunLog(live=True)
    process, samples = psutil.Process(), []

    def see(result):
        camera.taken.release()
        log.add(result, config)
        if (result.frame + 1) % (count // 100) == 0 and folder.exists():
            samples.append(
                {"mib": process.memory_info().rss / 2**20, "files": process.num_fds(), "bytes": size_of(folder)}
            )

    with Pipeline(config, device) as pipeline:
        run_headless(pipeline, camera, folder, options, on_result=see)
    return samples


def soak(folder, count, keep, device):
    limit = LIMIT_PER_FRAME * count
    started = time.process_time()
    samples = record(folder, count, RecordOptions(keep=keep, max_size=limit), device)
    seconds = time.process_time() - started
    early, late = samples[20:30], samples[-10:]
    growth = {
        key: statistics.median(s[key] for s in late) - statistics.median(s[key] for s in early)
        for key in ALLOWED_GROWTH
    }
    largest = max(size_of(folder), *(sample["bytes"] for sample in samples))

    recording = Recording.open(folder)
    last = recording.kept[-1]
    replayed = replay_recording(recording, device, frames=(max(last.start, last.stop - 1000), last.stop))
    checks = {
        "memory": growth["mib"] <= ALLOWED_GROWTH["mib"],
        "files": growth["files"] <= ALLOWED_GROWTH["files"],
        "size": largest <= 1.01 * limit,  # results are written first, and frames then give way
        "results": recording.finished and recording.table().num_rows == count,
        "notices": [notice.kind for notice in recording.notices] == ["connection"] * 2 * OUTAGES,
        "events": recording.table("events").num_rows == len(range(0, count, EVENT_EVERY)),
        "newest frames": recording.kept[0].start > 0 and last.stop > count - EVENT_EVERY and replayed.equal,
    }
    return {
        "frames": count,
        "processor_seconds": round(seconds),
        "mib": [round(sample["mib"], 1) for sample in samples[9::10]],
        "megabytes_on_disk": [round(sample["bytes"] / 1e6, 1) for sample in samples[9::10]],
        "largest_share_of_limit": round(largest / limit, 4),
        "frames_kept": sum(map(len, recording.kept)),
        "failed": [name for name, passed in checks.items() if not passed],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("frames", type=int, nargs="?", default=1_000_000, help="at least 10,000")
    parser.add_argument("--keep", choices=["all", "events"], default="all")
    parser.add_argument("--device", default="reference")
    parser.add_argument("--folder", type=Path, help="record here, and leave the recording")
    options = parser.parse_args()
    warnings.simplefilter("ignore", FramescopeWarning)
    with tempfile.TemporaryDirectory(prefix="framescope-soak-") as scratch:
        figures = soak(options.folder or Path(scratch, "run"), options.frames, options.keep, options.device)
    print(json.dumps(figures))
    return int(bool(figures["failed"]))


if __name__ == "__main__":
    sys.exit(main())
