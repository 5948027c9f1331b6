"""No output replaces a source."""

import cv2
import pytest

from framescope.errors import SettingsError
from framescope.export.output import replacing, sources_of
from tests.recording.making import noise, record, tree, write_clip


def test_no_command_writes_over_the_recorded_clip(framescope, tmp_path):
    record(tmp_path / "run", write_clip(tmp_path / "clip.mkv", noise(2)), {"minmax": {}})
    before = tree(tmp_path)
    for command in ("export run -o", "report run -o", "diff run run --junit"):
        assert "would change the source" in framescope(*command.split(), "run/../clip.mkv", status=2).stderr
    assert tree(tmp_path) == before


@pytest.mark.parametrize("source", ["stills", "stills/frame-%06d.png", "stills/f*.png", "**/f*.png"])
def test_no_image_replaces_or_joins_the_recorded_sequence(tmp_path, source):
    (tmp_path / "stills").mkdir()
    cv2.imwrite(str(tmp_path / "stills/frame-000000.png"), noise(1)[0])
    record(tmp_path / "run", tmp_path / source, {"minmax": {}})
    sources = sources_of(tmp_path / "run")
    for name in ("frame-000000.png", "frame-000001.png"):
        with pytest.raises(SettingsError, match="would change"), replacing(tmp_path / "stills" / name, sources):
            pass
    for name in ("stills/table.csv", "other/a.png"):
        with replacing(tmp_path / name, sources) as file:
            file.write(b"fine")
        assert (tmp_path / name).read_bytes() == b"fine"
