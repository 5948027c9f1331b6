import numpy as np
import pytest

import framescope as fs
from framescope.errors import FramescopeWarning, SettingsError
from framescope.functions.hog.pyramid import most_enlargement
from framescope.training.examples import examples_of, overlaps
from framescope.training.geometry import window_for
from tests.training.scenes import belt

IMAGE = belt(0)[0]


def test_a_model_finds_later_views_and_reports_on_held_out_boxes(opencl, tmp_path):
    images, boxes = zip(*map(belt, range(11)), strict=True)
    model = fs.train(images, [[box] for box in boxes], device=opencl)
    assert (model.training.held_out, model.training.recall, model.training.precision) == (5, 1, 1)
    model.save(tmp_path / "part.yml")
    assert fs.HogModel.load(tmp_path / "part.yml") == model
    for image, box in map(belt, (18, 24)):
        found = fs.hog(image, model, height=(24, 80), padding=16, device=opencl).detections
        [best] = found[found[:, 4] >= 0.8]
        assert overlaps(best[None], np.array([box])) > 0.7


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([[], []], "no boxes"),
        ([[[0, 0, 40, 40]]], "differ in length"),
        ([[[300, 0, 40, 40]], []], "in image 0 lies outside the 200×120 picture"),
        ([[], [[180, 0, 40, 40]]], "in image 1 lies partly outside"),
        ([[[0, 0, 40, -4]], []], "too small"),
        ([[[0, 0, 80, 40]], [[0, 0, 40, 80]]], "mixed shapes, from 40×80 in image 1 to 80×40 in image 0"),
        ([[[0, 0, 40]], []], "four finite numbers"),
        ([[[0, 0, 40, np.nan]], []], "four finite numbers"),
        ([[[0, 0, 190, 9]], []], "too thin"),
    ],
)
def test_bad_boxes_are_named(boxes, message):
    with pytest.raises(SettingsError, match=message):
        fs.train([IMAGE, IMAGE], boxes)


def test_a_box_on_nothing_gives_no_model(opencl):
    with pytest.raises(SettingsError, match="cannot be told from the background"):
        fs.train([np.zeros_like(IMAGE)], [[belt(0)[1]]], device=opencl)


@pytest.mark.parametrize(("width", "height", "side"), [(400, 200, 12), (1920, 1080, 18), (3840, 2160, 40)])
def test_the_window_lets_the_preset_reach_small_objects(width, height, side):
    geometry, share = window_for(list(examples_of([np.zeros((height, width), np.uint8)], [[0, 0, side, side]])))
    assert geometry.window[1] * share[1] / most_enlargement(width, height) < side


def test_objects_below_every_searched_height_are_pointed_out(opencl):
    with pytest.warns(FramescopeWarning, match=r"use hog.height = \[7, 12\]"), pytest.raises(SettingsError):
        fs.train([np.zeros((16, 16384), np.uint8)], [[0, 0, 8, 8]], device=opencl)
