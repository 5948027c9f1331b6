"""What the window saves never replaces the original of the recording that it shows."""

from types import SimpleNamespace

import pytest

from framescope import Recording
from framescope.errors import SettingsError
from framescope.gui.engine import saving
from tests.recording.making import noise, record, write_clip


def test_neither_a_table_nor_a_report_replaces_the_original(tmp_path):
    clip = write_clip(tmp_path / "clip.mkv", noise(2))
    record(tmp_path / "run", clip, {"minmax": {}})
    record(tmp_path / "again", noise(2), {"minmax": {}})
    findings = SimpleNamespace(summary=SimpleNamespace(tables=SimpleNamespace(events=[])))
    for source in (clip, tmp_path / "run"):
        with pytest.raises(SettingsError, match="would change the source"):
            saving.write_csv(findings, "events", tmp_path / "clip.mkv", source)
    with pytest.raises(SettingsError, match="would change the source"):
        saving.write_report(tmp_path / "again", None, tmp_path / "clip.mkv", Recording.open(tmp_path / "run"))
    assert saving.write_csv(findings, "events", tmp_path / "events.csv", "camera:0") == 0
