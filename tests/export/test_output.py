"""No output replaces an input."""

import cv2
import pytest

from framescope import HogModel
from framescope.errors import SettingsError
from framescope.export.output import inputs_of_recording, replacing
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
    sources = inputs_of_recording(tmp_path / "run")
    for name in ("frame-000000.png", "frame-000001.png"):
        with pytest.raises(SettingsError, match="would change"), replacing(tmp_path / "stills" / name, sources):
            pass
    for name in ("stills/table.csv", "other/a.png"):
        with replacing(tmp_path / name, sources) as file:
            file.write(b"fine")
        assert (tmp_path / name).read_bytes() == b"fine"


def test_a_recording_knows_its_boxes_and_its_model_wherever_they_are(tmp_path):
    boxes, model = tmp_path / "boxes.txt", tmp_path / "model.xml"
    boxes.write_text("1,-1,2,2,5,5,1\n")
    HogModel.load("people").save(model)
    later = {"detections": {"file": str(boxes)}, "left": {"function": "hog", "models": ["people", str(model)]}}
    record(tmp_path / "run", noise(2, (128, 64)), {"minmax": {}}, changes={1: later})
    (tmp_path / "job.toml").touch()
    (tmp_path / "other.txt").write_text("1,-1,3,3,5,5,1\n")
    inputs = inputs_of_recording(tmp_path / "run")
    for path in (boxes.rename(tmp_path / "moved.txt"), model, tmp_path / "job.toml"):
        with pytest.raises(SettingsError, match="choose another place"), replacing(path, inputs):
            pass
    with replacing(tmp_path / "other.txt", inputs) as file:
        file.write(b"fine")
    assert (tmp_path / "other.txt").read_bytes() == b"fine"


@pytest.mark.parametrize(
    "command",
    [
        "export run --format mot -o boxes.txt",
        "replay run --set detections.file=summary.csv --junit summary.csv",
        "replay run -c job.toml --junit summary.csv",
        "batch clip.mkv -c job.toml -o .",
        "bench clip.mkv --chart clip.mkv",
    ],
)
def test_no_command_writes_over_a_file_that_its_arguments_or_settings_name(framescope, tmp_path, command):
    (tmp_path / "boxes.txt").write_text("1,-1,2,2,5,5,1\n")
    (tmp_path / "summary.csv").write_text("1,-1,3,3,5,5,1\n")
    (tmp_path / "job.toml").write_text("detections.file = 'summary.csv'")
    clip = write_clip(tmp_path / "clip.mkv", noise(1))
    record(tmp_path / "run", clip, {"detections": {"file": str(tmp_path / "boxes.txt")}})
    before = tree(tmp_path)
    assert "choose another place" in framescope(*command.split(), status=2).stderr
    assert tree(tmp_path) == before
