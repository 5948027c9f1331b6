from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import framescope as fs
from framescope.reference.flow import pyramid
from tests.functions.flow.scenes import scene, wall
from tests.images import images, picture


def corners():
    return cv2.goodFeaturesToTrack(scene()[40:-40, 40:-40], 100, 0.05, 5).reshape(-1, 2) + 40


@settings(max_examples=25)
@given(images(), st.integers(-5, 5), st.integers(-5, 5), st.integers(1, 8), st.booleans())
def test_kernels_equal_the_reference(device, image, dx, dy, levels, is_related):
    height, width = image.shape
    after = np.roll(image, (dy, dx), (0, 1)) if is_related else picture(width, height, 1000)
    points = np.random.default_rng(0).uniform(-2, (width + 1, height + 1), (20, 2))
    points[:2] = (-0.5, -0.5), (width - 0.5, height - 0.5)
    found, expected = (fs.track_points(image, after, points, levels=levels, device=d) for d in (device, "reference"))
    assert_array_equal(found.points, expected.points, strict=True)
    assert_array_equal(found.found, expected.found, strict=True)


def test_the_steepest_gradients_do_not_overflow(device):
    stripes = np.tile(np.array([0, 0, 255, 255], np.uint8), (50, 13))
    stripes[24:26] = 255 - stripes[24:26]
    for image in (stripes, stripes.T):
        arguments = (image, np.roll(image, 1, 0), [(25, 25), (20.5, 30.5)])
        assert_array_equal(*(fs.track_points(*arguments, device=d).points for d in (device, "reference")))


def test_the_pyramid_is_that_of_opencv():
    levels = pyramid(picture(181, 95), 8)
    assert [level.shape for level in levels] == [(95, 181), (48, 91), (24, 46)]
    assert_array_equal(levels[1][1:-1, 1:-1], cv2.pyrDown(levels[0])[1:-1, 1:-1])


@pytest.mark.parametrize("offset", [0, 0.37])
def test_it_agrees_with_opencv(opencl, offset):
    before, after, points = scene(), scene(4.3, -2.6, 1, 1.01), corners() + np.float32(offset)
    theirs = cv2.calcOpticalFlowPyrLK(before, after, points, None)[0]
    ours = fs.track_points(before, after, points.reshape(-1, 1, 2), device=opencl)
    assert ours.found.all()
    assert np.median(np.linalg.norm(ours.points - theirs, axis=1)) < (0.05 if offset else 0.005)


@pytest.mark.parametrize("shift", [(0, 0), (0.25, -0.5), (20, 0), (-13.75, 14.5)])
def test_known_shifts_come_back(opencl, shift):
    moved = fs.track_points(scene(), scene(*shift), corners(), device=opencl)
    assert moved.found.mean() > 0.95
    assert np.median(np.linalg.norm(moved.points - corners() - shift, axis=1)) < 0.05


def test_what_cannot_be_followed_is_not_found(opencl):
    flat = np.full_like(scene(), 90)
    edge = flat.copy()
    edge[:, 100:] = 200
    for before, after in [(flat, flat), (edge, edge), (scene(), flat), (wall(0), wall(1))]:
        assert not fs.track_points(before, after, corners(), device=opencl).found.any()
    leaving = corners()[corners()[:, 0] < 50] - (40, 0)
    assert not fs.track_points(scene(-40), scene(-55), leaving, device=opencl).found.any()


def test_points_outside_come_back_unchanged(opencl):
    points = [(-1, 5), (np.nan, 5), (5, np.inf), (1e30, 0), tuple(corners()[0])]
    moved = fs.track_points(scene(), scene(), points, device=opencl)
    assert moved.found.tolist() == [False] * 4 + [True]
    assert_array_equal(moved.points, points)
    assert fs.track_points(scene(), scene(), [], device=opencl).points.shape == (0, 2)


def test_threads_do_not_disturb_each_other(opencl):
    points = corners()

    def shift_found(dx):
        some = np.tile(points, (dx, 1))  # so that the plan changes too
        return np.median(fs.track_points(scene(), scene(dx), some, device=opencl).points - some, axis=0)[0]

    with ThreadPoolExecutor(3) as pool:
        assert_allclose(list(pool.map(shift_found, range(1, 7))), range(1, 7), atol=0.02)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"after": np.zeros((9, 8), np.uint8)}, ValueError, "one shape"),
        ({"before": np.zeros((8, 8), np.uint16)}, TypeError, "uint8"),
        ({"points": [1, 2]}, ValueError, "rows of x, y"),
        ({"points": [(1, 2, 3)]}, ValueError, "rows of x, y"),
        ({"points": [("1", "2")]}, TypeError, "numbers"),
        ({"levels": 0}, ValueError, "levels"),
    ],
)
def test_wrong_arguments_are_named(change, error, words):
    image = np.zeros((8, 8), np.uint8)
    with pytest.raises(error, match=words):
        fs.track_points(**{"before": image, "after": image, "points": [(1, 1)], "device": "reference"} | change)
