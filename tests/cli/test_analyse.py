import numpy as np
import pytest

from framescope import Config, HogModel, Recording
from framescope.errors import SettingsError
from framescope.recording.pixel_work import require_same_pixel_work
from tests.recording.making import contents, plain, record, write_clip

RULE = {"name": "black", "measure": "measures.dark", "above": 0.9, "fail": True}
SETTINGS = '[fast]\nthreshold = 30\n[[rule]]\nname = "black"\nmeasure = "measures.dark"\nabove = 0.9\nfail = true\n'
TABLES = {"measures": {}, "fast": {"threshold": 30}}


def test_new_rules_without_the_video(framescope, tmp_path):
    clip = write_clip(tmp_path / "a.mkv", [np.full((24, 32), grey, np.uint8) for grey in (99, 0, 0, 99)])
    record(tmp_path / "old", clip, TABLES)
    expected = record(tmp_path / "direct", clip, TABLES | {"rule": [RULE]})
    (tmp_path / "new.toml").write_text(SETTINGS)
    before = contents(tmp_path / "old")
    clip.rename(tmp_path / "away")

    done = framescope("analyse", "old", "-c", "new.toml", "-o", "new", status=1)
    assert "rule black: 1 event, frames 1–2" in done.stdout
    assert plain(Recording.open(tmp_path / "new")) == plain(expected)
    (tmp_path / "away").rename(clip)
    framescope("replay", "new", "--device", "reference")

    assert "--force" in framescope("analyse", "old", "--set", "rule=[]", "-o", "new", status=2).stderr
    assert "being read" in framescope("analyse", "old", "-c", "new.toml", "-o", "old", "--force", status=2).stderr
    done = framescope("analyse", "old", "--set", "fast.threshold=31", "-o", "new", "--force", status=2)
    assert "fast.threshold was 30, not 31" in done.stderr
    assert Recording.open(tmp_path / "new").config().rules
    framescope("analyse", "old", "--set", "rule=[]", "-o", "new", "--force")
    assert contents(tmp_path / "old") == before


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("hog.threshold=0.5", "hog.threshold was 0.0, not 0.5"),
        ("hog.height=[50,160]", r"hog.height was unset, not \[50"),
        ("source.levels=stored", "source.levels"),
        ("spot.enabled=true", "spot did not run"),
        ("fast.enabled=false", "fast.enabled was true"),
    ],
)
def test_pixel_work_is_refused_by_name(assignment, message):
    recorded = Config.from_dict({"hog": {}, "fast": {}})
    with pytest.raises(SettingsError, match=message):
        require_same_pixel_work(recorded, Config.combine(base=recorded, assignments=[assignment]))


def test_the_same_model_under_another_name_is_no_change(tmp_path):
    for name in "ab":
        HogModel.load("people").save(tmp_path / f"{name}.yml")
    old, new = (Config.from_dict({"hog": {"models": [str(tmp_path / f"{name}.yml")]}, "track": {}}) for name in "ab")
    assert require_same_pixel_work(old, new) is new


def test_a_preset_leaves_the_recorded_detector_as_it_was(framescope, tmp_path):
    clip = write_clip(tmp_path / "a.mkv", [np.zeros((24, 32), np.uint8)] * 2)
    record(tmp_path / "old", clip, {"hog": {"height": [90, 150]}})
    framescope("analyse", "old", "--preset", "people", "-o", "new")
    config = Recording.open(tmp_path / "new").config()
    assert (config.hog.padding, config.hog.height, config.track is None) == (0, (90, 150), False)
    done = framescope("analyse", "old", "--preset", "people", "--set", "hog.padding=16", "-o", "other", status=2)
    assert "hog.padding was 0, not 16" in done.stderr
