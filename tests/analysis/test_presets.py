"""Each job, from a generated clip with a known answer."""

import av
import cv2
import numpy as np
import pytest

import framescope as fs
from tests.functions.hog.peer import texture
from tests.summary.running import summarised

FAULTS = {"blur": (8, 14), "clipped": (20, 25), "black": (31, 33), "frozen": (40, 48)}


def run(preset, source, *assignments):
    return summarised(fs.Config.combine(preset=preset, assignments=assignments), source)


def panning(count):
    scene = texture(160 + 2 * count, 120)
    scene[:12] = 255  # a white sky
    return [scene[:, 2 * i : 2 * i + 160].copy() for i in range(count)]


def with_faults(frames):
    spoil = {
        "blur": lambda i: cv2.GaussianBlur(frames[i], (0, 0), 4),
        "clipped": lambda i: cv2.convertScaleAbs(frames[i], alpha=2),
        "black": lambda i: frames[i] // 40,
        "frozen": lambda i: frames[FAULTS["frozen"][0] - 1],
        "dim": lambda i: frames[i] // 3,
    }
    kinds = {i: kind for kind, (a, b) in (FAULTS | {"dim": (54, 62)}).items() for i in range(a, b + 1)}
    return [spoil[kinds[i]](i) if i in kinds else frame for i, frame in enumerate(frames)]


def as_h264(frames, path):
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 25, {"preset": "veryfast", "crf": "23"}, width=160, height=120)
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB), "rgb24")))
        file.mux(stream.encode())
    return path


@pytest.mark.parametrize("form", ["h264", "16-bit"])
def test_qc_finds_exactly_the_faults(tmp_path, form):
    frames = with_faults(panning(70))
    source = as_h264(frames, tmp_path / "a.mp4") if form == "h264" else [f.astype(np.uint16) * 257 for f in frames]
    _, summary = run("qc", source)
    assert [(e.rule, (e.first_frame, e.last_frame)) for e in summary.tables.events] == list(FAULTS.items())
    assert summary.verdict.kind == "failed"


def test_qc_passes_sound_footage(tmp_path):
    _, summary = run("qc", as_h264(panning(30), tmp_path / "a.mp4"))
    assert (summary.tables.events, summary.verdict.kind) == ([], "passed")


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
