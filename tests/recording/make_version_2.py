"""Makes the recordings of format 2, and their answers: `python -m tests.recording.make_version_2`.

Once a release has written format 2, they stand for its users' recordings. Do not make them again after that.
"""

import contextlib
import io
import shutil
import tempfile
import warnings
from pathlib import Path

import cv2
import numpy as np

from framescope import Recording
from framescope.export.files import write_csv
from framescope.functions.hog.geometry import HogGeometry
from framescope.functions.hog.model_file import ModelData, model_text
from tests.recording.making import BRIGHT, record
from tests.recording.stalling import stalled_run

VERSION_2 = Path(__file__).parent / "version-2"
ANSWERS = VERSION_2 / "answers"
TABLES = [
    *(
        ("whole", table)
        for table in ("frames", "left.corners", "detections", "tracks", "crossings", "visits", "events")
    ),
    *(("crashed", table) for table in ("frames", "detections", "events")),
    ("limited", "frames"),
]
MODEL_WEIGHTS = np.arange(36, dtype=np.float32) / 64
FRAMES = 30
FLASH = range(23, 26)
SETTINGS = {
    "histogram": {"bins": 8},
    "minmax": {},
    "sobel": {},
    "fast": {},
    "left": {"function": "fast", "region": [0, 0, 24, 24]},
    "measures": {},
    "spot": {"region": [64, 0, 64, 64]},
    "flow": {"region": [0, 0, 64, 64]},
    "detections": {"file": "boxes.txt"},
    "line": [{"name": "gate", "points": [[24, 0], [24, 48]]}],
    "zone": [{"name": "east", "polygon": [[36, 0], [64, 0], [64, 48], [36, 48]]}],
    "rule": [{"name": "flash", "measure": "minmax.max", "above": 220}],
}


def picture(frame):
    """Squares that drift to the right in the left half, and a slanted spot in the right half."""
    y, x = np.mgrid[:64, :128]
    u = x - frame
    shade = 40 + 13 * ((3 * (u // 11) + 5 * (y // 9)) % 7) + (5 * u + 7 * y) % 17  # uneven, so that no corners tie
    squares = shade * ((x < 64) & (u % 11 < 5) & (y % 9 < 4))
    across, down = x - 96.3, y - 30.6
    spot = (210 if frame in FLASH else 150) * np.exp(-(across**2 + across * down + 2 * down**2) / 40)
    return (20 + squares + spot).astype(np.uint8)


def deep_picture(frame):
    y, x = np.mgrid[:24, :32]
    return ((x * x * 977 + y * y * 6151 + x * y * 389 + frame * 4099) % 65536).astype(np.uint16)


def make_whole():
    """Images, most functions, a change of settings, a copied file, all three tables, and frames kept round events."""
    Path("shots").mkdir()
    for frame in range(FRAMES):
        number = frame if frame < 4 else frame + 1  # the gap gives a warning
        cv2.imwrite(f"shots/shot{number:02}.png", picture(frame))
    boxes = [f"{frame + 1},-1,{5 + 1.5 * frame},11,10,30,0.9,-1,-1,-1\n" for frame in range(FRAMES)]
    Path("boxes.txt").write_text("".join(boxes))
    record("whole", "shots", SETTINGS, {24: SETTINGS | {"fast": {"threshold": 22}}}, keep="events", around=0.1)
    manifest = Path("whole/recording.json")
    manifest.write_text(manifest.read_text().replace(str(Path.cwd()), "/footage"))
    shutil.copytree("whole", VERSION_2 / "whole")


def make_crashed():
    """A camera, a copied HOG model, a journal, an event that is still open, and a file of frames that is too."""
    geometry = HogGeometry((16, 16), (16, 16), (8, 8), (8, 8), bins=9, signed=False, gamma=True, clip=0.2, sigma=4.0)
    Path("tiny.yml").write_text(model_text(ModelData(geometry, MODEL_WEIGHTS, 1.0, (0.5, 1.0)), xml=False))
    tables = {"minmax": {}, "hog": {"models": ["tiny.yml"]}, "rule": BRIGHT["rule"]}
    with stalled_run(Path("live"), tables):
        shutil.copytree("live", VERSION_2 / "crashed")


def make_limited():
    """Frames of 16 bits, a start in the middle of a run, and a limit on size to which the oldest frames gave way."""
    record("limited", map(deep_picture, range(16)), {"minmax": {}}, skip=2, keep="all", max_size="16kB")
    shutil.copytree("limited", VERSION_2 / "limited")


def table_text(recording, table):
    out = io.BytesIO()
    write_csv(recording, table, recording.frames, out)
    return out.getvalue().decode()


def main():
    shutil.rmtree(VERSION_2, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), warnings.catch_warnings(action="ignore"):
        make_whole()
        make_crashed()
        make_limited()
        ANSWERS.mkdir()
        for name, table in TABLES:
            text = table_text(Recording.open(VERSION_2 / name), table)
            (ANSWERS / f"{name}-{table}.csv").write_bytes(text.encode())


if __name__ == "__main__":
    main()
