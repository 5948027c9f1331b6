"""Real and awkward sample clips, when they lie beside the repository."""

import json
from pathlib import Path

import numpy as np
import pytest

from framescope.errors import SourceError
from tests.capture.reading import read

SAMPLES = Path(__file__).parents[3] / "shared"
MANIFEST = SAMPLES / "awkward" / "manifest.json"
CLIPS = json.loads(MANIFEST.read_text(encoding="utf-8"))["clips"] if MANIFEST.exists() else []

pytestmark = pytest.mark.skipif(not CLIPS, reason="the sample clips are not here")


def marker(image):
    y, x = np.nonzero(image > 0.7 * image.max())
    return x.mean(), y.mean()


@pytest.mark.parametrize("threads", [1, 16])
@pytest.mark.parametrize("clip", CLIPS, ids=lambda clip: clip["file"])
def test_awkward_clip(clip, threads):
    path = SAMPLES / "awkward" / clip["file"]
    if clip["expect"] == "refuse":
        for reader in ("native", "opencv"):
            with pytest.raises(SourceError, match=clip["file"]):
                read(path, reader=reader)
        return
    got = read(path, colour=True, decoder_threads=threads)
    assert got.damaged == (clip["expect"] == "damaged")
    assert clip.get("min_frames", clip["frames"]) <= len(got.images) <= clip["frames"]
    assert got.info.pixel_aspect == clip["pixel_aspect"]
    times = np.array(clip["timestamps"] or np.arange(clip["frames"]) / 25)
    for frame, image in zip(got.frames, got.images, strict=True):
        index = np.abs(times - frame.time).argmin() if got.damaged else frame.number
        assert frame.time == pytest.approx(times[index], abs=0.002)
        assert marker(image) == pytest.approx(clip["markers"][index], abs=4)
        width, height = clip["sizes"][index] if "sizes" in clip else (clip["width"], clip["height"])
        assert image.shape == (height, width)
        assert np.median(image) / 2 ** (frame.bits - 8) == pytest.approx(40, abs=5)
    if colour := got.frames[0].colour:
        assert marker(colour()[..., 1]) == pytest.approx(clip["markers"][0], abs=4)
    if "patch_rgb" in clip:
        assert colour()[-8, -8, ::-1].tolist() == pytest.approx(clip["patch_rgb"], abs=5)


@pytest.mark.parametrize(
    ("name", "count", "damaged"),
    [
        ("vtest.avi", 795, False),
        ("box.mp4", 455, None),
        ("Megamind.avi", 270, False),
        ("Megamind_bugy.avi", 270, None),
        ("tree.avi", 68, False),
    ],
)
def test_real_clip(name, count, damaged):
    whole = read(SAMPLES / "clips" / name, digest=True)
    assert len(whole.frames) == count
    assert whole.times[0] == 0
    assert np.diff(whole.times).min() > 0.02
    assert damaged in (None, whole.damaged)
    part = read(SAMPLES / "clips" / name, digest=True, frames=(count - 5, None))
    assert [(f.number, f.time, f.digest) for f in part.frames] == [
        (f.number, f.time, f.digest) for f in whole.frames[-5:]
    ]
