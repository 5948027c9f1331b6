import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import framescope as fs
from tests.images import images, regions

ODD_FLOATS = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e-45, 3.4e38, -1.5], np.float32)


@given(st.sampled_from(["uint8", "uint16", "int16", "float32"]), st.sampled_from([0, 1, 64, 10**6]), st.data())
def test_kernels_equal_the_reference(device, dtype, capacity, data):
    if dtype == "float32":
        values = ODD_FLOATS[data.draw(st.lists(st.integers(0, len(ODD_FLOATS) - 1), min_size=1, max_size=4))]
        image = values[data.draw(images()) % len(values)]
    else:
        image = data.draw(images(np.dtype(dtype)))
    region = data.draw(regions(image))
    found, expected = (fs.min_max_location(image, capacity, region=region, device=d) for d in (device, "reference"))
    assert repr((found.min, found.max)) == repr((expected.min, expected.max))  # also tells NaN, −0 and 1.0 from 1
    assert (found.min_count, found.max_count) == (expected.min_count, expected.max_count)
    assert_array_equal(found.min_locations, expected.min_locations, strict=True)
    assert_array_equal(found.max_locations, expected.max_locations, strict=True)


@given(images())
def test_the_reference_finds_what_opencv_does(image):
    low, high, first_low, first_high = cv2.minMaxLoc(np.ascontiguousarray(image))
    found = fs.min_max_location(image, device="reference")
    assert (found.min, found.max) == (low, high)
    assert (tuple(found.min_locations[0]), tuple(found.max_locations[0])) == (first_low, first_high)


def test_a_flat_image_is_in_both_lists(device):
    found = fs.min_max_location(np.full((600, 700), 9, np.uint8), capacity=10**6, device=device)
    assert found.min_count == found.max_count == 420_000
    assert_array_equal(found.min_locations[:, 1] * 700 + found.min_locations[:, 0], np.arange(420_000))
    assert_array_equal(found.min_locations, found.max_locations)


@pytest.mark.parametrize(
    ("values", "expected"),
    [([np.nan, 2, -1], (-1, 2, 1, 1)), ([np.inf, np.inf], (np.inf, np.inf, 2, 2)), ([-0.0, 0.0], (0, 0, 2, 2))],
)
def test_odd_floats(device, values, expected):
    found = fs.min_max_location(np.array([values], np.float32), device=device)
    assert (found.min, found.max, found.min_count, found.max_count) == expected
    assert math.copysign(1, found.max) == 1


def test_all_nan(device):
    found = fs.min_max_location(np.full((3, 3), np.nan, np.float32), device=device)
    assert math.isnan(found.min)
    assert (found.min_count, found.min_locations.shape) == (0, (0, 2))
