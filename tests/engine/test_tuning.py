import logging

import cv2
import numpy as np
import pytest

import framescope as fs
from framescope.engine.tuning import SAMPLE_FRAMES
from framescope.functions.hog.heights import HeightTuner
from tests.recording.making import recorded, write_clip
from tests.summary.running import summarised

AUTO = {"hog": {"height": "auto", "padding": 16}}


@pytest.fixture(scope="module")
def person(opencl):
    """A small picture of one of the demo's walkers, and their height."""
    with fs.Pipeline(fs.Config.from_dict({"hog": {"height": [90, 150]}}), opencl) as pipeline:
        [result] = pipeline.run("demo", "image", frames=(0, 1))
    x, y, width, height = result.hog.detections[0, :4]
    return cv2.getRectSubPix(result.image, (96, 200), (x + width / 2, y + height / 2)), height


def test_a_file_is_sampled_once_and_its_choice_is_printed_and_stored(tmp_path, opencl, person, caplog, monkeypatch):
    image, height = person
    clip = write_clip(tmp_path / "a.mkv", [np.zeros_like(image)] * 8 + [image] * 16)
    seen, see = [], HeightTuner.see
    monkeypatch.setattr(HeightTuner, "see", lambda tuner, result: (seen.append(result), see(tuner, result)))
    caplog.set_level(logging.INFO, "framescope")
    with fs.Pipeline(fs.Config.from_dict({"door": AUTO["hog"] | {"function": "hog"}}), opencl) as pipeline:
        chosen = []
        for start in (0, 20):
            run = pipeline.run(clip, frames=(start, None))
            next(run)
            chosen.append(run.config.door.height)
            run.close()
        assert pipeline.config.door.height == "auto"
    (least, greatest), again = chosen
    assert height / 1.6 < least < height < greatest
    assert again == (least, greatest)
    assert len(seen) == SAMPLE_FRAMES
    assert [message.partition(":")[0] for message in caplog.messages] == [f"door.height = [{least:g}, {greatest:g}]"]


def test_first_moments_narrow_the_range_and_the_recording_replays(tmp_path, opencl, person):
    image, height = person
    recording = recorded(tmp_path, ((float(second), image) for second in range(14)), AUTO, device=opencl)
    wide, narrow = (config.hog.height for config in recording.configs())
    assert wide == (48, 200)
    assert 48 < narrow[0] < height < narrow[1]
    assert [result.settings_id for result in recording] == [0] * 12 + [1] * 2
    fs.testing.assert_replays(tmp_path, opencl)


def test_an_empty_scene_is_searched_at_every_height(opencl):
    _, summary = summarised(fs.Config.from_dict(AUTO), [np.zeros((150, 100), np.uint8)], opencl)
    assert summary.text() == [
        "detections: none",
        "heights: [48, 150] pixels; smaller and taller objects are not looked for",
    ]


def test_heights_that_the_picture_cannot_hold_are_named():
    _, summary = summarised(fs.Config.from_dict({"hog": {"height": [96, 140]}}), [np.zeros((150, 100), np.uint8)])
    assert summary.text()[-1].startswith("not searched: heights over 111 pixels")


@pytest.mark.parametrize("height", ["tall", 5, [5], [9, 5], [0, 5]])
def test_other_heights_are_refused(height):
    with pytest.raises(fs.FramescopeError, match=r"hog\.height = .* is not valid"):
        fs.Config.from_dict({"hog": {"height": height}})
