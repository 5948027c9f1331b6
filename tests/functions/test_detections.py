import numpy as np
import pytest

import framescope as fs
from framescope.recording.summarise import summary_of
from tests.recording.making import recorded
from tests.summary.running import summarised

FRAMES = [np.zeros((120, 200), np.uint8)] * 20
GATE = {"name": "gate", "points": [[100, 0], [100, 120]]}


def walker(folder, score=0.9, extra=""):
    path = folder / "det.txt"
    path.write_text("".join(f"{n + 1},-1,{41 + 5 * n},21,20,60,{score},-1,-1,-1\n" for n in range(20)) + extra)
    return str(path)


def test_boxes_are_counted_and_the_recording_replays_without_their_file(tmp_path, opencl):
    recording = recorded(tmp_path / "run", FRAMES, {"detections": {"file": walker(tmp_path)}, "line": [GATE]})
    (tmp_path / "det.txt").unlink()
    assert recording[0].detections.detections.tolist() == [[40, 20, 20, 60, 0.9, 0]]
    assert [result.track.count for result in recording] == [1] * 20
    assert recording.table("crossings")["direction"].to_pylist() == ["right"]
    fs.testing.assert_replays(tmp_path / "run", opencl)


def test_a_region_and_a_threshold_choose_boxes(tmp_path):
    table = {"file": walker(tmp_path, extra="1,-1,1,1,9,9,0.2\n"), "region": [0, 0, 60, 120], "threshold": 0.5}
    results, _ = summarised(fs.Config.from_dict({"detections": table}), FRAMES)
    assert [result.detections.count for result in results] == [1, 1] + [0] * 18


def test_a_file_that_does_not_fit_is_pointed_out(tmp_path):
    file = walker(tmp_path, score=0.3, extra="99,-1,900,1,9,9,0.2\n")
    tables = {"detections": {"file": file}, "track": {}}
    _, summary = summarised(fs.Config.from_dict(tables), FRAMES)
    assert summary_of(recorded(tmp_path / "run", FRAMES, tables)).text() == summary.text()
    assert summary.text()[-3:] == [
        "detections.file has 1 of its boxes outside the 200×120 picture",
        "detections.file goes on to its frame 99, and this run ended at 20",
        "no box could start a track: the best score is 0.3, and track.start_score is 0.6",
    ]


def test_the_trackers_defaults_suit_the_detector(tmp_path):
    assignments = [f"detections.file={walker(tmp_path)}", "track.start_score=0.7"]
    tracks = [
        fs.Config.combine(preset="people", assignments=assignments, only=[name]).track for name in ("hog", "detections")
    ]
    assert [(track.start_score, track.min_frames) for track in tracks] == [(0.7, 4), (0.7, 1)]


def test_without_a_file_it_says_so():
    with pytest.raises(fs.FramescopeError, match=r"detections\.file is not set"):
        summarised(fs.Config.from_dict({"detections": {}}), FRAMES)
