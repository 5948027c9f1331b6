from xml.etree import ElementTree

import numpy as np

from tests.recording.making import LIGHT, noise, record, write_clip


def test_replay_says_equal_or_why_not(framescope, tmp_path):
    record(tmp_path / "run", noise(3))
    assert framescope("replay", "run", "--device", "reference", "--only", "fast").stdout == "equal: 3 frames\n"
    options = ("--device", "reference", "--set", "fast.threshold=60", "--junit", "out/replay.xml")
    first_line = framescope("replay", "run", *options, status=1).stdout.splitlines()[0]
    assert first_line.startswith("fast.threshold 20 → 60: 3 of 3 frames differ, first at 0: ")
    suite = ElementTree.parse(tmp_path / "out" / "replay.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("6", "1", "0")
    assert suite.find("testcase[@name='fast']/failure").get("message") == first_line


def test_diff_compares_two_recordings(framescope, tmp_path):
    record(tmp_path / "a", noise(3))
    record(tmp_path / "b", noise(3), changes={2: LIGHT | {"sobel": {"axes": "x"}}})
    assert framescope("diff", "a", "a").stdout == "equal: 3 frames\n"
    assert framescope("diff", "a", "b", status=1).stdout.startswith(
        "sobel.axes xy → x: 1 of 3 frames differ, first at 2"
    )
    assert "not a recording" in framescope("diff", "a", "none", "--junit", "diff.xml", status=2).stderr
    assert ElementTree.parse(tmp_path / "diff.xml").find("testsuite").get("errors") == "1"


def test_replay_reads_the_original_another_way(framescope, tmp_path):
    clip = write_clip(tmp_path / "deep.mkv", noise(3, dtype=np.uint16), format="gray16le")
    record(tmp_path / "run", clip, {"minmax": {}})
    said = framescope("replay", "run", "--device", "reference", "--reader", "opencv", status=1).stdout
    assert "input changed (reader native → opencv)" in said
    record(tmp_path / "kept", clip, {"minmax": {}}, keep_frames=True)
    assert "--source" in framescope("replay", "kept", "--device", "reference", "--fps", "5", status=2).stderr


def test_replay_names_a_function_that_was_not_recorded(framescope, tmp_path):
    record(tmp_path / "run", noise(2), {"fast": {}})
    said = framescope("replay", "run", "--device", "reference", "--only", "sobel", status=1).stdout
    assert said.startswith("sobel.enabled false → true: 2 of 2 frames differ")
