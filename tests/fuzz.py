"""A seeded mutation fuzzer for the readers of settings, models and recordings.

    python -m tests.fuzz settings|model|recording SECONDS [--seed N] [--first CASE]

A reader may accept a changed file or raise a FramescopeError. A wrong answer, any other exception, a warning from a
library, a slow case, a hang or running out of memory is a finding, and sets exit status 1. A case depends only on the
seed and its number, so `0 --first CASE` runs just that one again. POSIX only, for the memory cap.
"""

import argparse
import faulthandler
import functools
import io
import itertools
import json
import re
import resource
import shutil
import sys
import tempfile
import time
import tomllib
import traceback
import warnings
from collections import Counter
from pathlib import Path
from random import Random

import pyarrow as pa
import tomlkit

from framescope import Config, FramescopeError, FramescopeWarning, HogModel, Recording, hog
from framescope.config.files import preset_names, read_preset
from framescope.export import files as export
from framescope.functions.hog.checks import random_model
from framescope.functions.hog.geometry import HogGeometry
from framescope.recording.format.streams import StreamWriter, find_batches
from framescope.recording.reanalyse import reanalyse
from tests.images import picture
from tests.recording.making import VERSION_1

MEMORY_CAP = 2 << 30
SLOW = 5  # seconds of processor time for one case
HUNG = 120  # seconds on the clock

NUMBERS = [0, 1, -1, 2, 3, 8, 16, 255, 256, 2048, 65_536, 2**31, 2**63, 10**17, 10**400, 0.5, -0.0, 1e-300, 1e30, 1e308]
VALUES = [
    *NUMBERS,
    float("nan"),
    float("inf"),
    True,
    False,
    "",
    "x",
    "\0",
    "é",
    "a" * 5000,
    "people",
    "~",
    [],
    [[]],
    {},
]
WORDS = [b"[", b"]", b"{", b"}", b'"', b"'", b"=", b":", b",", b".", b"#", b"<", b">", b"\n", b"\r", b"\0", b"\xff"]
WORDS += [b"\xef\xbb\xbf", b"\\ud800", b"1979-05-27", b"07:32:00", b"null", b"9" * 5000, b"0x" + b"f" * 5000, b"a."]

SETTINGS = """
source = {levels = "stored", bits = 12}
camera = {size = [640, 480], fps = 30, exposure = -5}
histogram = {bins = 16, offset = 8, range = 64}
minmax = {capacity = 4, enabled = false}
sobel = {axes = "x", border = "constant", border_value = 9}
fast = {threshold = 30, nonmax = true, ties = "openvx", grid = [4, 3]}
hog = {models = ["people"], window_stride = [8, 8], height = [60, 145], merge = "opencv"}
spot = {region = [1, 2, 30, 40]}
track = {max_gap = 2}
line = [{name = "gate", points = [[6, 0], [6, 57]], dead_band = 8}]
zone = [{name = "plaza", polygon = [[5, 2], [70, 2], [70, 40]]}]
rule = [{name = "few", measure = "fast.count", below = 0.5, relative = true, bounds = [1, 9], unless = ["lost"]},
        {name = "lost", measure = "spot.found", above = 0, fail = true}]
"""


def mutate_bytes(random, data):
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        start = random.randint(0, len(data))
        stop = min(start + random.choice([0, 1, 1, 4, 8, 40, 1000]), len(data))
        kind = random.randrange(7)
        if kind < 2 and (numbers := list(re.finditer(rb"-?\d[\d.e+-]*", data[:4000]))):
            start, stop = random.choice(numbers).span()
            new = str(random.choice(NUMBERS)).encode()
        elif kind == 2:
            new = random.choice(WORDS) * random.choice([1, 1, 1, 3, 2000])
        elif kind == 3:
            new = data[start:stop] * random.choice([0, 2, 50])
        elif kind == 4 and random.random() < 0.3:
            stop, new = len(data), b""
        else:
            new = random.choice([random.randbytes(stop - start), bytes(stop - start), b"\xff" * (stop - start)])
        data = data[:start] + new + data[stop:]
    return data


def mutate_tree(random, value):
    """A copy with one part replaced, removed, repeated or renamed. Such changes get past the syntax."""
    if not isinstance(value, dict | list) or not value or random.random() < 0.07:
        return random.choice(VALUES)
    changed = value.copy()
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    kind = random.randrange(20)
    if kind == 0:
        del changed[key]
    elif kind == 1 and isinstance(value, list):
        changed += [value[key]] * random.choice([1, 300])
    elif kind == 1:
        changed[random.choice([key.upper(), key[1:], "enabled", "region", ""])] = changed.pop(key)
    else:
        changed[key] = mutate_tree(random, value[key])
    return changed


@functools.cache
def settings_samples():
    return [tomllib.loads(SETTINGS)] * 4 + [read_preset(name) for name in preset_names()]


@functools.cache
def settings_texts():
    return [tomlkit.dumps(tables) for tables in settings_samples()]


def fuzz_settings(random, folder):
    path, assignments = folder / "settings.toml", []
    kind = random.randrange(4)
    if kind == 0:
        tables = mutate_tree(random, random.choice(settings_samples()))
        path.write_text(tomlkit.dumps(tables if isinstance(tables, dict) else {"fast": tables}), encoding="utf-8")
    elif kind == 1:
        path.write_text(SETTINGS, encoding="utf-8")
        line = random.choice(SETTINGS.strip().splitlines()).replace(" = {", ".", random.randrange(2))
        assignments = [mutate_bytes(random, line.split(", ")[0].encode()).decode(errors="surrogateescape")]
    else:
        text = random.choice(settings_texts())
        path.write_bytes(mutate_bytes(random, text.encode(random.choice(["utf-8"] * 8 + ["utf-8-sig", "utf-16"]))))
    config = Config.combine(file=path, assignments=assignments)
    assert Config.from_dict(json.loads(json.dumps(config.to_dict(), allow_nan=False))) == config


@functools.cache
def model_samples(folder):
    model = random_model(HogGeometry((8, 8), (4, 4), (4, 4), (4, 2), 2, True, False, 0.2, 1.0))
    for name in ("sample.yml", "sample.xml"):
        model.save(folder / name)
    return [(folder / name).read_bytes() for name in ("sample.yml", "sample.xml")]


def fuzz_model(random, folder):
    data = random.choice(model_samples(folder))
    if random.random() < 0.05:
        data = data.decode().encode("utf-16")
    (folder / "model").write_bytes(mutate_bytes(random, data))
    model = HogModel.load(folder / "model")
    model.save(copy := folder / random.choice(["copy.yml", "copy.xml"]))
    assert HogModel.load(copy) == model
    found = hog(picture(10, 9), model, threshold=-1e30, merge="none", scale_step=1, device="reference")
    json.dumps(found.detections.tolist(), allow_nan=False)


def forge_stream(random, path):
    """Changes a stream and writes checksums that match, so that the change reaches Arrow and the decoder."""
    batch = next(batch for batch in find_batches(path.parent, 0) if batch.message.path == path)
    columns = batch.read()
    messages = [batch.schema.data, batch.message.read()]
    if random.random() < 0.5:
        which = random.randrange(2)
        place = random.randrange(len(messages[which]))
        new = random.choice([random.randbytes(1), random.randbytes(4), bytes(4), b"\xff\xff\xff\x7f", b"\xff" * 8])
        messages[which] = messages[which][:place] + new + messages[which][place + len(new) :]
    else:
        index = random.randrange(columns.num_columns)
        field, values = columns.field(index), mutate_tree(random, columns.column(index).to_pylist())
        try:
            columns = columns.set_column(index, field.name, pa.array(values, random.choice([field.type] * 4 + [None])))
        except (ValueError, TypeError, OverflowError):
            columns = columns.remove_column(index)
        messages = [columns.schema.serialize().to_pybytes(), columns.serialize().to_pybytes()]
    path.unlink()
    path.with_suffix(".index").unlink()
    writer = StreamWriter(path, columns.schema)
    for message, rows in zip(messages, (0, batch.rows), strict=True):
        writer.append_message(pa.py_buffer(message), rows)
    writer.close()


@functools.cache
def recording_samples(folder):
    """A recording in each version of the format, with all that it exports."""
    reanalyse(Recording.open(VERSION_1), folder / "version-2", lambda config: config)
    return [(path, exports_of(Recording.open(path))) for path in (VERSION_1, folder / "version-2")]


def exports_of(recording):
    out = io.BytesIO()
    export.write_jsonl(recording, recording.frames, out)
    for table in ("frames", "corners", "detections", "tracks", "crossings", "visits", "events"):
        export.write_csv(recording, table, recording.frames, out)
    # Without kept frames, the pictures would come from a file that is no part of the recording.
    return out.getvalue(), list(export.pngs(recording, recording.frames)) if recording.manifest.kept_frames else []


def fuzz_recording(random, folder):
    shutil.rmtree(folder / "run", ignore_errors=True)
    sample, truth = random.choice(recording_samples(folder))
    run = shutil.copytree(sample, folder / "run")
    kind = random.randrange(4)
    if kind == 0:
        path = random.choice(sorted(run.iterdir()))
        path.write_bytes(mutate_bytes(random, path.read_bytes()))
        recording = Recording.open(run)
        if path.name != "recording.json" and recording.finished:  # the checksums cover all other files
            assert exports_of(recording) == truth, f"a change to {path.name} went unnoticed"
    elif kind == 1:
        path = run / "recording.json"
        manifest = json.loads(path.read_bytes())
        key = random.choice([*manifest, *["settings", "source"] * 6])
        path.write_text(json.dumps(manifest | {key: mutate_tree(random, manifest[key])}), encoding="utf-8")
    else:
        forge_stream(random, random.choice(sorted(run.glob("*.arrows"))))

    exports_of(Recording.open(run))


TARGETS = {"settings": fuzz_settings, "model": fuzz_model, "recording": fuzz_recording}


def outcome_of(target, random, folder):
    """The word accepted or refused, or the kind and place of a finding; and the details."""
    started = time.process_time()
    try:
        target(random, folder)
        outcome = "accepted"
    except FramescopeError:
        outcome = "refused"
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = [frame for frame in frames if "framescope" in Path(frame.filename).parts] or frames[1:2]
        return f"{type(error).__name__} at {Path(place[-1].filename).name}:{place[-1].lineno}", str(error)
    seconds = time.process_time() - started
    return ("slow", f"{seconds:.0f} s") if seconds > SLOW else (outcome, "")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--cases", type=int, default=1, help="run at least this many, however long they take")
    options = parser.parse_args()

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    faulthandler.enable()
    warnings.simplefilter("error", RuntimeWarning)
    warnings.simplefilter("ignore", FramescopeWarning)
    outcomes, end = Counter(), time.monotonic() + options.seconds
    with tempfile.TemporaryDirectory(prefix="framescope-fuzz-") as name:
        for case in itertools.count(options.first):
            # A crash or a hang leaves the folder behind, with the input and its number.
            Path(name, "case").write_text(str(case))
            faulthandler.dump_traceback_later(HUNG, exit=True)
            outcome, detail = outcome_of(TARGETS[options.target], Random(f"{options.seed} {case}"), Path(name))
            if outcome not in ("accepted", "refused", *outcomes):
                print(f"case {case}: {outcome}: {detail!a:.200}", flush=True)
            outcomes[outcome] += 1
            if outcomes.total() >= options.cases and time.monotonic() >= end:
                break
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    print(json.dumps({"cases": outcomes.total(), "peak_mib": peak, **outcomes}))
    return int(bool(outcomes.keys() - {"accepted", "refused"}))


if __name__ == "__main__":
    sys.exit(main())
