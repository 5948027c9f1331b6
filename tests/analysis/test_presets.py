"""Each job, from a generated clip with a known answer."""

import cv2
import numpy as np

import framescope as fs
from tests.functions.hog.peer import texture
from tests.summary.running import summarised


def run(preset, source, *assignments):
    return summarised(fs.Config.combine(preset=preset, assignments=assignments), source)


def test_focus_peaks_where_its_region_is_sharpest():
    scene = texture(160, 120)
    blurred = [cv2.GaussianBlur(scene, (0, 0), 0.3 + 0.4 * i) for i in range(12)]
    frames = [np.hstack([blurred[abs(i - 7)], blurred[i]]) for i in range(12)]
    results, summary = run("focus", frames, "measures.region=[0,0,160,120]")
    assert np.sign(np.diff([r.measures.focus for r in results])).tolist() == [1] * 7 + [-1] * 4
    assert summary.text()[0].endswith("in frame 7")


def test_features_tells_crowded_corners_from_spread_ones():
    spread = np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8)
    crowded = np.full_like(spread, 128)
    crowded[4:56, 4:76] = spread[4:56, 4:76]
    _, summary = run("features", [spread, crowded])
    assert summary.text()[0].endswith("lowest 25% in frame 1")


def test_spot_says_how_often_it_was_found():
    dark = np.full((40, 40), 30, np.uint8)
    _, summary = run("spot", [dark, *(cv2.circle(dark.copy(), (20, 20), 4, grey, -1) for grey in (99, 200, 255))])
    assert summary.text()[0] == "spot: found in 3 of 4 frames (75%), saturated in 1"


def test_people_counts_the_demos_walkers(opencl):
    line = "line=[{name='gate',points=[[384,200],[384,431]]}]"
    config = fs.Config.combine(preset="people", assignments=["hog.height=[96,140]", line])
    with fs.Pipeline(config, device=opencl) as pipeline:
        running = pipeline.run("demo", frames=(55, 105))
        assert max(result.track.count for result in running) == 4
    assert [crossing.direction for crossing in running.analysis.crossings] == ["right", "left"]
