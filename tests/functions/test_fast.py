import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import framescope as fs
from framescope.functions.fast import Fast, FastSettings
from tests.images import crop, images, picture, regions


@given(
    images(),
    st.sampled_from([1, 5, 20, 90, 254, 255]),
    st.booleans(),
    st.sampled_from(["opencv", "openvx"]),
    st.sampled_from([0, 1, 7, 100_000]),
    st.sampled_from([(8, 6), (1, 1), (256, 3), (5, 256)]),
    st.data(),
)
def test_kernels_equal_the_reference(device, image, threshold, nonmax, ties, capacity, grid, data):
    arguments = (image, threshold, nonmax, ties, capacity)
    region = data.draw(regions(image))
    found = fs.fast_corners(*arguments, grid=grid, region=region, device=device)
    expected = fs.fast_corners(*arguments, grid=grid, region=region, device="reference")
    assert (found.count, found.coverage) == (expected.count, expected.coverage)
    assert_array_equal(found.corners, expected.corners, strict=True)
    assert_array_equal(found.cells, expected.cells, strict=True)


@given(images(), st.integers(1, 254), st.booleans(), st.data())
def test_the_reference_equals_opencv_on_the_region(image, threshold, nonmax, data):
    region = data.draw(regions(image))
    pixels, x, y = crop(image, region)
    points = cv2.FastFeatureDetector.create(threshold, nonmax).detect(pixels)
    corners = fs.fast_corners(image, threshold, nonmax, region=region, device="reference").corners
    assert corners[:, :2].tolist() == [[point.pt[0] + x, point.pt[1] + y] for point in points]
    if nonmax:  # without suppression OpenCV reports no strength
        assert corners[:, 2].tolist() == [point.response for point in points]


@pytest.mark.parametrize(("ties", "expected"), [("opencv", []), ("openvx", [[9, 8, 199]])])
def test_equal_neighbours(device, ties, expected):
    image = np.zeros((16, 20), np.uint8)
    image[8, 8:10] = 200
    assert fs.fast_corners(image, ties=ties, device=device).corners.tolist() == expected


@pytest.mark.parametrize("size", [(16_384, 9), (9, 16_384), (700, 300)])
def test_long_rows_columns_and_lists(device, size):
    image = picture(*size, kind="noise")
    found, expected = (fs.fast_corners(image, 1, False, device=d) for d in (device, "reference"))
    assert found.count == expected.count > 10_000
    assert_array_equal(found.corners, expected.corners)


def test_a_difference_counts_lost_and_new_corners():
    old, new = (fs.fast_corners(picture(90, 60), threshold, device="reference") for threshold in (20, 60))
    settings = FastSettings()
    lost = old.count - new.count
    assert Fast.compare(old, new, settings, settings) == f"{old.count} → {new.count} corners ({lost} lost, 0 new)"
    assert Fast.compare(old, old, settings, settings) is None
