from xml.etree import ElementTree

from tests.recording.making import LIGHT, noise, record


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
