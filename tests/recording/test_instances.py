"""Several of one function, in a recording and in all that reads one."""

import pytest

import framescope as fs
from framescope.errors import SettingsError
from tests.images import picture
from tests.recording.making import plain, record

LEFT, RIGHT = [0, 0, 40, 140], [40, 0, 40, 140]
HALVES = {"left": {"function": "fast", "region": LEFT}, "right": {"function": "fast", "region": RIGHT}}
EVERY_WINDOW = {"function": "hog", "threshold": -100.0}
FRAMES = [picture(80, 140, seed) for seed in range(2)]


def test_each_has_its_own_columns_and_tables(tmp_path):
    results = record(tmp_path / "run", FRAMES, HALVES)
    recording = fs.Recording.open(tmp_path / "run")
    assert plain(recording) == plain(results)
    assert recording.table()["right.count"].to_pylist() == [result.right.count for result in results]
    assert (
        max(recording.table("left.corners")["x"].to_pylist()) < 40 <= recording.table("right.corners")["x"][0].as_py()
    )
    with pytest.raises(SettingsError, match=r"choose from left\.corners, right\.corners"):
        recording.table("corners")
    with pytest.raises(SettingsError, match=r"did you mean 'left\.corners'"):
        recording.table("left.corner")


def test_a_short_name_means_the_only_part_that_has_it(tmp_path):
    results = record(tmp_path / "run", FRAMES, {"left": HALVES["left"]})
    assert len(fs.Recording.open(tmp_path / "run").table("corners")) == sum(r.left.count for r in results) > 0


def test_replay_names_the_instance_that_differs(tmp_path, framescope):
    record(tmp_path / "run", FRAMES, HALVES)
    replay = ("replay", tmp_path / "run", "--device", "reference", "--set", "left.threshold=60")
    assert framescope(*replay, status=1).stdout.startswith("left.threshold 20 → 60: 2 of 2 frames differ")
    assert "equal: 2 frames" in framescope(*replay, "--only", "right").stdout


def test_a_detector_of_any_name_brings_its_model_and_exports_as_mot(tmp_path, framescope):
    fs.HogModel.load("people").save(tmp_path / "mine.yml")
    tables = {"mine": EVERY_WINDOW | {"models": [str(tmp_path / "mine.yml")]}, "other": EVERY_WINDOW}
    results = record(tmp_path / "run", FRAMES, tables)
    (tmp_path / "mine.yml").unlink()
    fs.testing.assert_replays(tmp_path / "run", "reference")
    export = ("export", tmp_path / "run", "--format", "mot")
    assert "choose from mine.detections, other.detections" in framescope(*export, status=2).stderr
    lines = framescope(*export, "--table", "mine.detections").stdout.splitlines()
    assert len(lines) == sum(result.mine.count for result in results) > 0
