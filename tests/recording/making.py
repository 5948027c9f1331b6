"""Small recordings and clips for tests."""

import json
import os
import time
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from framescope import Config, Pipeline, Recording
from framescope.base import files
from framescope.recording.options import RecordOptions
from framescope.recording.recorder import Recorder

VERSION_1 = Path(__file__).parent / "version-1"
LIGHT = {"histogram": {"bins": 8}, "minmax": {}, "sobel": {}, "fast": {}, "measures": {}}
BRIGHT = {"minmax": {}, "measures": {}, "rule": [{"name": "bright", "measure": "minmax.max", "above": 150}]}


def flashes(count, bright, shape=(16, 16)):
    """Noisy frames, of which those in `bright` fire the rule of BRIGHT."""
    return [image // 4 + (160 if number in bright else 40) for number, image in enumerate(noise(count, shape))]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def noise(count, shape=(24, 32), dtype=np.uint8, seed=0):
    return list(np.random.default_rng(seed).integers(0, np.iinfo(dtype).max + 1, (count, *shape), dtype))


def record(folder, source, tables=LIGHT, changes=None, *, skip=0, device="reference", run=None, **options):
    """Record as the window does. `changes` gives new tables by the first frame they apply to. Returns the results."""
    options = RecordOptions.parse(**options)
    results = []
    with Pipeline(Config.from_dict(tables), device) as pipeline:
        running = pipeline.run(source, options.run_keeps(source), **(run or {}))
        with Recorder(folder, running, source, pipeline.device_name, options, midway=skip > 0) as recorder:
            for result in running:
                if result.frame >= skip:
                    recorder.add(result, running.config)
                    results.append(result)
                if changes and result.frame + 1 in changes:
                    pipeline.update(Config.from_dict(changes[result.frame + 1]))
    return results


def recorded(folder, *arguments, **options):
    record(folder, *arguments, **options)
    return Recording.open(folder)


def write_clip(path, images, milliseconds=None, format="gray"):
    """Lossless grey video, at 25 frames a second unless times are given."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", 25)
        stream.codec_context.height, stream.codec_context.width = images[0].shape
        stream.codec_context.pix_fmt = format
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, format=format)
            frame.pts = milliseconds[number] if milliseconds else 40 * number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def edit_manifest(folder, edit):
    path = folder / "recording.json"
    manifest = json.loads(path.read_text())
    edit(manifest)
    path.write_text(json.dumps(manifest))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def plain(results):
    return [result.to_dict() for result in results]


def tree(folder):
    """Everything below a folder: the bytes of each file, and None for each folder."""
    paths = folder.rglob("*")
    return {path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None for path in paths}


def hold(monkeypatch, path, movable=False):
    """Refuse what Windows refuses while another program has the file open. Some programs let it be moved."""
    held = path.stat()

    def refusing(operation):
        def attempt(*paths, **options):
            if any(os.path.exists(each) and os.path.samestat(os.stat(each), held) for each in paths):
                raise PermissionError(13, "The file is being used by another process")
            operation(*paths, **options)

        return attempt

    for name in ["unlink"] if movable else ["unlink", "rename", "replace"]:
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    monkeypatch.setattr(files, "_PAUSES", (0,))
