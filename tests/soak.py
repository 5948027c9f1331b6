"""Many small frames through one Pipeline, with random changes of settings, seeks and switches of source.

    python -m tests.soak FRAMES [--seed N] [--device NAME]

Between runs it samples resident memory, threads and open files, and now and then it checks a result against the
reference. Prints the figures as JSON, and exits with 1 after a leak. POSIX only, for the count of files.
"""

import argparse
import faulthandler
import json
import statistics
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path
from random import Random

import cv2
import numpy as np
import psutil

from framescope import Config, FramescopeWarning, Pipeline
from framescope.errors import SettingsError
from framescope.functions import registry
from framescope.functions.base import Function, HostFrame
from tests.capture import clips
from tests.images import picture

LENGTH = 300  # frames in each source
HUNG = 300  # seconds for one run, which may have to build every kernel
ALLOWED_GROWTH = {"mib": 20, "threads": 0, "files": 0}


def make_sources(folder):
    """All at least 64 by 48 pixels; one is large enough for the people model."""
    clips.write(folder / "h264.mp4", count=LENGTH)
    clips.write(folder / "deep.mkv", "ffv1", "yuv420p10le", count=LENGTH, size=(72, 136))
    (folder / "stills").mkdir()
    for number in range(LENGTH):
        cv2.imwrite(str(folder / "stills" / f"{number}.png"), picture(80, 50, number))
    changing = [picture(64 + number // 50, 48, number, dtype=np.uint16) for number in range(LENGTH)]
    noise = [picture(131, 97, number, "noise") for number in range(LENGTH)]
    sources = [folder / "h264.mp4", folder / "deep.mkv", folder / "stills", changing, noise]
    return [(source, "auto") for source in sources] + [(folder / "h264.mp4", "opencv")]


def random_config(random):
    tables = {
        "histogram": {"bins": random.randint(1, 256)},
        "minmax": {"capacity": random.choice([0, 5, 100_000])},
        "sobel": {"axes": random.choice(["x", "y", "xy"]), "border": random.choice(["replicate", "undefined"])},
        "fast": {"threshold": random.randint(1, 90), "nonmax": random.random() < 0.5},
        "hog": {"threshold": random.uniform(-4, 0), "merge": random.choice(["overlap", "distance", "opencv", "none"])},
        "measures": {},
        "spot": {},
    }
    tables = dict(random.sample(sorted(tables.items()), random.randint(1, len(tables))))
    if random.random() < 0.3:
        random.choice(list(tables.values()))["region"] = [random.randint(1, side) for side in (20, 20, 44, 28)]
    if "hog" in tables and random.random() < 0.5:
        tables |= {"track": {"start_score": -4}, "line": [{"name": "gate", "points": [[30, 0], [30, 200]]}]}
    if "fast" in tables and random.random() < 0.5:
        tables["rule"] = [{"name": "few", "measure": "fast.count", "below": 0.5, "relative": True}]
    return Config.from_dict(tables | {"source": {"levels": random.choice(["full", "stored"])}})


def check(result, config):
    assert config.functions.keys() <= result.parts.keys()
    for name in config.functions.keys() - {"measures"}:  # which also needs the frame before
        function, settings = registry()[name], config.functions[name]
        expected = function.reference(settings, HostFrame(result.image, result.bits), None)
        difference = function.compare(expected, result.parts[name], settings, settings)
        assert difference is None, f"{name} in frame {result.frame}: {difference}"


def one_run(pipeline, sources, random, counts):
    """Ends at the source's end, by an error, by being closed, or by being dropped."""
    source, reader = random.choice(sources)
    start = random.choice([0, random.randrange(LENGTH)])
    pipeline.update(random_config(random))
    run = pipeline.run(source, ["image", *["sobel"] * random.randrange(2)], frames=(start, None), reader=reader)
    counts.update(runs=1, seeks=start > 0)
    for number, result in enumerate(run, start):
        assert result.frame == number
        counts["frames"] += 1
        roll = random.random()
        if roll < 0.03:
            pipeline.update(random_config(random))
            counts["changes"] += 1
            if roll < 0.01:
                result = run.again()
        if roll < 0.005 or roll > 0.99:
            check(result, run.config)
            counts["checked"] += 1
        if 0.5 < roll < 0.51:
            return random.choice([run.close, lambda: None])()
        if 0.6 < roll < 0.601:
            pipeline.update(Config.from_dict({"fast": {"region": [0, 0, 5000, 5000]}}))
    assert number == LENGTH - 1
    return None


def soak(frames, seed, device):
    random, counts, samples, process = Random(seed), Counter(), [], psutil.Process()
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder, Pipeline(device=device) as pipeline:
        sources = make_sources(Path(folder))
        # The compiler's memory must not pass for a leak, so every kernel is built first.
        with_kernels = [name for name, function in registry().items() if issubclass(function, Function)]
        pipeline.update(Config.from_dict({name: {} for name in with_kernels}))
        for source, reader in sources:
            list(pipeline.run(source, frames=(0, 3), reader=reader))
        while counts["frames"] < frames:
            faulthandler.dump_traceback_later(HUNG, exit=True)
            try:
                one_run(pipeline, sources, random, counts)
            except SettingsError as error:
                if "reaches outside" not in str(error):
                    raise
                counts["refusals"] += 1
            samples.append((process.memory_info().rss >> 20, process.num_threads(), process.num_fds()))
    figures = {"device": pipeline.device_name, "seconds": round(time.monotonic() - started), **counts}
    for name, values in zip(ALLOWED_GROWTH, zip(*samples, strict=True), strict=True):
        figures[name] = [statistics.median_low(fifth.tolist()) for fifth in np.array_split(values, 5)]
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("frames", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    faulthandler.enable()
    warnings.simplefilter("ignore", FramescopeWarning)
    figures = soak(options.frames, options.seed, options.device)
    # Each list has a median for each fifth of the runs. Pools and caches fill in the first two.
    figures["leaks"] = [name for name, most in ALLOWED_GROWTH.items() if figures[name][4] - figures[name][2] > most]
    print(json.dumps(figures))
    return int(bool(figures["leaks"]))


if __name__ == "__main__":
    sys.exit(main())
