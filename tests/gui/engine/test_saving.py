"""What the window saves never replaces one of its inputs."""

import pytest

from framescope import Config
from framescope.errors import SettingsError
from framescope.gui.engine import saving
from tests.recording.making import record


@pytest.fixture
def boxes(tmp_path):
    (tmp_path / "boxes.csv").write_text("1,-1,2,2,5,5,1\n")
    return tmp_path / "boxes.csv"


def test_no_input_of_a_clip_or_of_its_recording_is_a_destination(tmp_path, clip, boxes):
    tables, settings_file = {"detections": {"file": str(boxes)}}, tmp_path / "job.txt"
    settings_file.touch()
    record(tmp_path / "run", clip, tables, run={"frames": (0, 1)})
    for source, config in ((clip, Config.from_dict(tables)), (tmp_path / "run", Config())):
        for path in (clip, boxes, settings_file):
            with pytest.raises(SettingsError, match="choose another place"):
                saving.check_destination(path, source, config, settings_file)
        saving.check_destination(tmp_path / "events.csv", source, config, settings_file)


def test_the_window_refuses_before_it_analyses_the_clip(start, clip, boxes, monkeypatch):
    user = start(clip, {"detections": {"file": str(boxes)}})
    user.until(lambda: user.window.clip.opened)
    monkeypatch.setattr(user.window.files, "ask_to_save", lambda _, names, then: then(boxes, next(iter(names))))
    for save in (user.window.clip.export_csv, user.window.clip.report):
        user.window.banner.hide()
        save()
        assert "choose another place" in user.message
        assert user.window.clip.active is None
