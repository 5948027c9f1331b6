import cv2
import numpy as np
import pytest

from framescope.functions.hog.geometry import HogGeometry
from framescope.functions.hog.model import HogModel
from framescope.reference import hog
from tests.functions.hog.peer import descriptor_for, needs_opencv_hog, texture

PEOPLE = HogGeometry((64, 128), (16, 16), (8, 8), (8, 8), 9, False, True, 0.2, 4.0)
GEOMETRIES = [
    PEOPLE,
    HogGeometry((32, 24), (12, 8), (4, 8), (4, 4), 12, True, False, 0.2, 2.5),
    HogGeometry((25, 22), (15, 12), (5, 2), (5, 6), 5, False, True, 0.2, 7.0),
    HogGeometry((16, 16), (8, 8), (8, 8), (8, 8), 4, False, False, 0.2, 2.0),  # OpenCV crashes on fewer features
]


def test_resize_gives_opencvs_bits():
    random = np.random.default_rng(0)
    sizes = [(64, 48, 32, 24), (1, 1, 5, 3), (768, 4, 1475, 7), (3, 7, 768, 1792), (257, 9, 256, 256)]
    for width, height, *size in sizes + random.integers(1, 300, (150, 4)).tolist():
        image = random.integers(0, 256, (height, width), np.uint8)
        assert np.array_equal(hog.resize(image, *size), cv2.resize(image, size, interpolation=cv2.INTER_LINEAR_EXACT))


@needs_opencv_hog
@pytest.mark.parametrize("offset", [(0, 0), (3, 5)])
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_blocks_equal_opencvs(geometry, offset):
    image = texture(83, 141)
    columns, rows = geometry.window_blocks
    ours = hog.hog_blocks(image, geometry, offset)[:rows, :columns].transpose(1, 0, 2).ravel()
    theirs = descriptor_for(geometry).compute(image, (1, 1), (0, 0), [offset]).ravel()
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


@needs_opencv_hog
def test_scores_equal_opencvs():
    image, model, peer = texture(131, 170), HogModel.load("people"), descriptor_for(PEOPLE)
    peer.setSVMDetector(peer.getDefaultPeopleDetector())
    _, theirs = peer.detect(image, hitThreshold=-100)
    ours = hog.window_scores(hog.hog_blocks(image, PEOPLE), PEOPLE, model.weights, model.bias)
    np.testing.assert_allclose(ours.ravel(), np.ravel(theirs), atol=1e-5)


def test_a_ramp_down_the_picture_votes_for_the_middle_bin():
    ramp = np.tile(np.arange(10, 170, 5, dtype=np.uint8)[:, None], 32)
    cells = hog.hog_blocks(ramp, PEOPLE)[1, 1].reshape(4, 9)
    np.testing.assert_allclose(cells, np.tile(np.eye(9)[4] * 0.2 / 0.401, (4, 1)), atol=1e-5)


def test_working_in_bands_changes_nothing(monkeypatch):
    image = texture(50, 99)
    whole = hog.hog_blocks(image, PEOPLE, (2, 1))
    monkeypatch.setattr(hog, "_VOTES_AT_ONCE", 12_000)
    np.testing.assert_allclose(hog.hog_blocks(image, PEOPLE, (2, 1)), whole, atol=1e-6)


@pytest.mark.parametrize(("size", "grid"), [((1, 1), (0, 0)), ((15, 40), (4, 0)), ((63, 128), (15, 6))])
def test_small_images_give_no_scores(size, grid):
    blocks = hog.hog_blocks(texture(*size), PEOPLE)
    assert blocks.shape == (*grid, 36)
    assert hog.window_scores(blocks, PEOPLE, HogModel.load("people").weights, 0).size == 0
